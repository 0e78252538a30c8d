"""The names and encodings of a model's input columns, and the arguments that refer to those columns."""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from hedgerow._data.arrays import NATIVE_DTYPES
from hedgerow._data.encoding import NUMERIC_ENCODING, Encoding
from hedgerow._utils.types import BoolArray, TableLike
from hedgerow._utils.validation import is_integer

# None, "from_dtype", or a list, mask or dict of columns. It is validated by `find_listed_columns`.
type CategoricalFeatures = Any

_MAX_FAST_PATH_SIZE = 2**31  # a smaller array cannot exceed the limit on columns


class Schema(NamedTuple):
    """The columns of a training table."""

    n_columns: int
    names: tuple[str, ...] | None
    encodings: dict[int, Encoding]  # of the columns that do not have NUMERIC_ENCODING
    has_integer_names: bool = False  # `names` are a frame's integer labels, as strings

    @property
    def nominal_columns(self) -> tuple[int, ...]:
        """The indices of the unordered categorical columns."""
        return tuple(column for column, encoding in self.encodings.items() if encoding.kind == "categories")

    def get_encoding(self, column: int) -> Encoding:
        return self.encodings.get(column, NUMERIC_ENCODING)

    def format_column(self, column: int) -> str:
        """Return a column's quoted name, or its index, for a message."""
        return repr(self.names[column]) if self.names else str(column)

    def find_column(self, column: object, argument: str) -> int:
        """Return the index of a column that `argument` specifies by name or index."""
        if is_integer(column) and -self.n_columns <= column < self.n_columns:
            return int(column) % self.n_columns
        if self.names and column in self.names:
            return self.names.index(column)
        available = list(self.names) if self.names else f"{self.n_columns} unnamed columns"
        raise ValueError(f"{argument} asks for column {column!r}, but X has {available}.")

    def redact_encodings(self, is_used: BoolArray) -> Schema:
        """Return a schema to store: identifiers are hashed, and unused columns have no categories or origin."""
        encodings = {
            column: encoding.hash_identifiers() if is_used[column] else Encoding(encoding.kind, is_unused=True)
            for column, encoding in self.encodings.items()
        }
        return self._replace(encodings=encodings)

    def accepts_without_conversion(self, X: TableLike) -> bool:
        return is_native_matrix(X) and X.shape[1] == self.n_columns and not self.encodings


def is_native_matrix(X: TableLike) -> bool:
    """Whether X is a non-empty 2-D array that the core reads in place."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in NATIVE_DTYPES and 0 < X.size < _MAX_FAST_PATH_SIZE


def is_from_dtype(categorical: CategoricalFeatures) -> bool:
    return isinstance(categorical, str) and categorical == "from_dtype"


def as_dict_by_name(argument: Any) -> dict[Hashable, Any] | None:
    """Return a mapping, or a series indexed by strings, as a dict. Return None for anything else."""
    if isinstance(argument, Mapping):
        return dict(argument.items())
    if hasattr(argument, "items") and all(isinstance(key, str) for key, _ in argument.items()):
        return dict(argument.items())
    return None


def find_listed_columns(categorical: CategoricalFeatures, schema: Schema) -> set[int]:
    """Return the indices of the columns that `categorical_features` lists explicitly."""
    if categorical is None or is_from_dtype(categorical):
        return set()
    if (flags := as_dict_by_name(categorical)) is not None:
        return {schema.find_column(column, "categorical_features") for column, flag in flags.items() if flag}
    if isinstance(categorical, str) or not hasattr(categorical, "__len__"):
        raise ValueError(f"categorical_features must be 'from_dtype', None, or a list of columns; got {categorical!r}.")
    if len(categorical) and all(isinstance(item, bool | np.bool_) for item in categorical):
        if len(categorical) != schema.n_columns:
            raise ValueError(f"categorical_features has {len(categorical)} flags for {schema.n_columns} columns.")
        return set(np.flatnonzero(categorical).tolist())
    return {schema.find_column(column, "categorical_features") for column in categorical}
