"""The design matrix of a regression."""

from typing import NamedTuple

import numpy as np

from hedgerow._data import read_table
from hedgerow._data.feature_matrix import get_columns
from hedgerow._data.labels import normalize_categories
from hedgerow._data.raw_column import Label, canonicalize_label
from hedgerow._data.source import open_source
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import Array, FloatArray, IntArray, TableLike

_BYTES_PER_INDICATOR_VALUE = 32.0  # a heuristic allowance of four float64 copies, up to the QR factorization


class DesignMatrix(NamedTuple):
    names: list[str]
    values: FloatArray  # (n_rows, n_coefficients)
    has_intercept: bool  # as column 0


def create_design_matrix(X: TableLike, fit_intercept: bool) -> DesignMatrix:
    """A categorical column gives an indicator for each category but its first.

    Without an intercept, the first categorical column keeps all its indicators.
    """
    table = read_table(X, categorical="from_dtype")
    names: list[str] = []
    columns: list[Array] = []
    if fit_intercept:
        names.append("intercept")
        columns.append(np.ones(table.n_rows))
    spans_constant = fit_intercept
    for index, values in enumerate(get_columns(table.features)):
        name = table.schema.names[index] if table.schema.names else f"x{index}"
        categories = table.schema.get_encoding(index).categories
        if not categories:
            names.append(name)
            columns.append(table.get_finite_column(index))
            continue
        _check_categorical_column(name, values, len(categories))
        codes: IntArray = np.unique(values).astype(np.intp)  # an ordered dtype can have categories that no row has
        codes = _sort_by_declared_order(codes, [categories[code] for code in codes], _read_declared_order(X, index))
        if spans_constant and len(codes) > 1:
            codes = codes[1:]
        names += [f"{name}[{categories[code]}]" for code in codes]
        columns += [np.asarray(values == code) for code in codes]
        spans_constant = True
    return DesignMatrix(names, np.array(columns, dtype=np.float64).T, fit_intercept)


def _check_categorical_column(name: str, codes: Array, n_categories: int) -> None:
    is_missing = ~(codes >= 0)
    if is_missing.any():
        raise ValueError(f"Column {name!r} of X has a missing label at row {is_missing.argmax()}. Drop the row.")
    n_bytes = _BYTES_PER_INDICATOR_VALUE * len(codes) * n_categories
    check_memory(n_bytes, f"Column {name!r}, with {n_categories:,} labels,", "Drop it.")


def _read_declared_order(X: TableLike, column_index: int) -> dict[Label, int]:
    """An unordered pandas categorical also lists its categories, and the first is the reference category."""
    column = open_source(X, None, "X").get_column(column_index)
    if isinstance(column, np.ndarray):
        return {}
    series = column.to_native()
    if not hasattr(series, "iloc") or series.dtype.name != "category":
        return {}
    labels = [canonicalize_label(label) for label in series.cat.categories.tolist()]
    return {label: rank for rank, label in enumerate(normalize_categories(labels))}


def _sort_by_declared_order(codes: IntArray, labels: list[Label], rank_by_label: dict[Label, int]) -> IntArray:
    return codes[np.argsort([rank_by_label.get(label, 0) for label in labels], kind="stable")]
