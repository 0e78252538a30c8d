"""A training table whose preprocessing several fits can share."""

from hedgerow import _core
from hedgerow._data import Table
from hedgerow._utils.types import Array


class PreparedTable:
    """The first fit that needs the columns' ranks or sort keys computes them, and later fits reuse them.

    They stay in memory while this object exists, and the table's arrays must not change during that time. It cannot be
    pickled. Trees that will join an existing forest must encode the columns as that forest does: pass it as
    `initial_forest`, or pass the "codings" of its state as `key_encodings`.
    """

    def __init__(
        self, table: Table, *, initial_forest: _core.Forest | None = None, key_encodings: Array | None = None
    ) -> None:
        encodings = table.schema.encodings
        self.table = table
        self.native = _core.PreparedTable(
            table.features,
            categorical_columns=[column for column, encoding in encodings.items() if encoding.uses_subset_splits],
            initial_forest=initial_forest,
            key_encodings=key_encodings,
        )
