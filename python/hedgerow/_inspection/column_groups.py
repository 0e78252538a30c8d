"""The `column_groups` argument of `importance`."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hedgerow._data import Schema

type Column = str | int
type ColumnGroupLike = Column | Iterable[Column]
type ColumnGroupsLike = Mapping[Any, ColumnGroupLike] | Iterable[ColumnGroupLike]


class ColumnGroups(NamedTuple):
    names: list[str]
    columns: list[list[int]]  # the column indices of each group


def resolve_column_groups(column_groups: ColumnGroupsLike | None, schema: Schema) -> ColumnGroups:
    """None makes each column a group. Unnamed columns are called "x0", "x1" and so on."""
    column_names = schema.names or tuple(f"x{index}" for index in range(schema.n_columns))
    if column_groups is None:
        return ColumnGroups(list(column_names), [[index] for index in range(schema.n_columns)])
    if not isinstance(column_groups, Iterable) or isinstance(column_groups, str):
        raise TypeError(f"column_groups must be a dict of lists of columns, or a list of them; got {column_groups!r}.")

    named_schema = schema._replace(names=column_names)
    user_groups = column_groups.values() if isinstance(column_groups, Mapping) else column_groups
    groups = [_find_columns(group, named_schema) for group in user_groups]
    _check_groups(groups, schema)
    if isinstance(column_groups, Mapping):
        return ColumnGroups([str(name) for name in column_groups], groups)
    return ColumnGroups([" + ".join(column_names[index] for index in group) for group in groups], groups)


def _find_columns(group: ColumnGroupLike, schema: Schema) -> list[int]:
    is_single_column = isinstance(group, str) or not isinstance(group, Iterable)
    columns: Any = [group] if is_single_column else group
    return [schema.find_column(column, "column_groups") for column in columns]


def _check_groups(groups: list[list[int]], schema: Schema) -> None:
    if not groups or not all(groups):
        raise ValueError("column_groups needs at least one group, and each group at least one column.")
    column, count = Counter(column for group in groups for column in group).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"column_groups lists column {schema.format_column(column)} twice. Measure overlapping groups in separate "
            "calls."
        )
