"""Aligning the arguments of one call: their rows with each other, and y's outputs and classes with the model's."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hedgerow._data.arrays import as_array
from hedgerow._data.column_table import ColumnTable, is_column_mapping
from hedgerow._data.containers import is_frame, is_pandas_like
from hedgerow._data.frames import get_column_labels
from hedgerow._data.labels import match_labels, normalize_categories
from hedgerow._utils.types import TableLike, VectorLike


def check_row_order(**arguments: TableLike) -> None:
    """Reject two pandas objects with the same index labels in different orders. Other pairs match by position."""
    row_indexes = []
    for name, data in arguments.items():
        if (row_index := _get_row_index(data)) is not None:
            row_indexes.append((name, row_index))
    for (first_name, first), (second_name, second) in itertools.combinations(row_indexes, 2):
        if len(first) == len(second) and not first.equals(second) and _have_same_labels(first, second):
            raise ValueError(
                f"{first_name} and {second_name} have the same index labels in different orders, so their rows may not "
                f"match. Align them, as with {second_name}.loc[{first_name}.index], or pass .to_numpy() to pair them "
                "by position."
            )


def check_same_index(arguments: Mapping[str, TableLike]) -> None:
    """Reject pandas objects whose indexes differ in any way."""
    row_indexes = [(name, data.index) for name, data in arguments.items() if is_pandas_like(data)]
    for (first_name, first), (second_name, second) in itertools.pairwise(row_indexes):
        if not first.equals(second):
            raise ValueError(
                f"{first_name} and {second_name} have different indexes, so their rows may not match. Align them, or "
                "pass .to_numpy() to pair them by position."
            )


def get_output_names(y: TableLike) -> list[str] | None:
    """Return the column names of a frame of several outputs."""
    names = list(map(str, get_column_labels(y))) if is_frame(y) else []
    return names if len(names) > 1 else None


def order_outputs(table: TableLike, expected_names: list[str] | None, argument: str) -> TableLike:
    """Order a frame's columns as `expected_names`. A frame with none of those names matches by position."""
    names = get_output_names(table)
    if names is None or expected_names is None or names == expected_names or set(names).isdisjoint(expected_names):
        return table
    if sorted(names) != sorted(expected_names) or len(set(names)) < len(names):
        raise ValueError(
            f"{argument} has the columns {names}, but the outputs are {expected_names}. Rename them, or pass an array."
        )
    return as_array(table, argument)[:, [names.index(name) for name in expected_names]]


def match_class_spelling(y: VectorLike, classes: object) -> VectorLike:
    """Return one output's text labels as `classes` spells them, matched by the rules for the categories of X."""
    if not isinstance(classes, np.ndarray) or not isinstance(classes[0], str):
        return y
    label_array = as_array(y, "y")
    labels = label_array.ravel().tolist()
    distinct_labels = list(set(labels))
    if set(map(type, distinct_labels)) != {str} or set(distinct_labels) <= set(classes.tolist()):
        return y
    categories = normalize_categories(classes.tolist())
    codes = match_labels(distinct_labels, categories, "y", normalizes=True, is_hashed=False)
    class_by_label = {
        label: str(classes[code]) for label, code in zip(distinct_labels, codes, strict=True) if code >= 0
    }
    matched_labels = [class_by_label.get(label, label) for label in labels]
    return np.array(matched_labels, dtype=object).reshape(label_array.shape)


def _get_row_index(data: TableLike) -> Any:
    """Return the index of a pandas object, or of the first series in a dict of columns.

    `as_column_table` checks that the series of one dict have equal indexes.
    """
    candidates: Iterable[Any]
    if is_column_mapping(data):
        candidates = data.values()
    elif isinstance(data, ColumnTable):
        candidates = data.arrays
    else:
        candidates = [data]
    return next((candidate.index for candidate in candidates if is_pandas_like(candidate)), None)


def _have_same_labels(first: Any, second: Any) -> bool:
    return bool(first.nlevels == second.nlevels and first.isin(second).all() and second.isin(first).all())
