"""Finding the missing values of a user's table, and writing imputed values into a copy with the same types."""

import copy
from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.arrays import as_array, find_missing
from hedgerow._data.column_table import ColumnTable, as_column_table, is_records
from hedgerow._data.containers import is_frame, is_series
from hedgerow._data.decoding import cast_like_objects, cast_like_series, decode_values, restore_labels
from hedgerow._data.encoding import Encoding
from hedgerow._data.feature_matrix import get_columns
from hedgerow._data.formatting import format_values
from hedgerow._data.frame_writers import get_column_writer
from hedgerow._data.schema import Schema
from hedgerow._data.source import TableSource, open_source
from hedgerow._data.table import Table
from hedgerow._utils.types import Array, BoolArray, TableLike, VectorLike

# A column's missing mask, and an encoded value for each missing row.
type ColumnImputation = tuple[BoolArray, Array]


def find_missing_masks(X: TableLike, table: Table) -> list[BoolArray]:
    """Return each column's missing mask. An unseen label is encoded as missing in `table`, but is not marked."""
    source = open_source(X, table.schema, "X")
    masks = []
    for column, values in enumerate(get_columns(table.features)):
        if table.schema.get_encoding(column).categories:
            masks.append(source.read_column(column, as_categories=True).values < 0)
        else:
            masks.append(find_missing(values))
    return masks


def fill_missing(X: TableLike, schema: Schema, imputations: Mapping[int, ColumnImputation]) -> TableLike:
    """Return a copy of the schema's columns of X, in X's container type, with the imputed values written in."""
    masks = {column: is_missing for column, (is_missing, _) in imputations.items()}
    values = {
        column: decode_values(encoded, schema.get_encoding(column)) for column, (_, encoded) in imputations.items()
    }
    source = open_source(X, schema, "X")
    strings = _format_text_columns(source, schema, values)
    if isinstance(table := as_column_table(X, "X"), ColumnTable):
        return _fill_column_table(X, table, source.names or (), schema, imputations)
    if is_frame(X):
        return _fill_frame(X, source, schema, masks=masks, values=values, strings=strings)
    return _fill_array(X, schema, masks=masks, values=values, strings=strings)


def _format_text_columns(source: TableSource, schema: Schema, values: dict[int, list[Any]]) -> dict[int, list[str]]:
    """Return the values as strings, for the columns that store numbers or times as text."""
    strings = {}
    for column, column_values in values.items():
        encoding = schema.get_encoding(column)
        if encoding.is_categorical:
            continue
        raw = source.read_column(column)
        if raw.is_text or raw.has_string_labels():
            strings[column] = format_values(column_values, encoding.kind, raw.labels)
    return strings


def _fill_array(
    X: TableLike,
    schema: Schema,
    *,
    masks: dict[int, BoolArray],
    values: dict[int, list[Any]],
    strings: dict[int, list[str]],
) -> Array:
    array = np.array(as_array(X, "X"))
    if array.dtype.kind == "f" and not all(isinstance(items[0], int | float) for items in values.values()):
        array = array.astype(object)
    if strings and array.dtype.kind in "US":  # fixed-width strings may need a wider dtype
        string_arrays = [np.array(items, array.dtype.kind) for items in strings.values()]
        array = array.astype(np.result_type(array, *string_arrays))
    for column, is_missing in masks.items():
        present_objects = array[~is_missing, column].tolist() if array.dtype == object else []
        if column in strings:
            array[is_missing, column] = strings[column]
        elif schema.get_encoding(column).categories:
            array[is_missing, column] = restore_labels(values[column], dict.fromkeys(present_objects))
        else:
            array[is_missing, column] = cast_like_objects(values[column], present_objects)
    return array


def _fill_frame(
    X: TableLike,
    source: TableSource,
    schema: Schema,
    *,
    masks: dict[int, BoolArray],
    values: dict[int, list[Any]],
    strings: dict[int, list[str]],
) -> TableLike:
    wrapped = nw.from_native(X, eager_only=True)
    all_series: list[Any] = [source.get_column(column) for column in range(schema.n_columns)]
    column_indices = [wrapped.columns.index(series.name) for series in all_series]
    frame = wrapped[:, column_indices].clone().to_native()
    write_column = get_column_writer(wrapped.implementation)
    for column, is_missing in masks.items():
        encoding = schema.get_encoding(column)
        try:
            new_values = strings.get(column) or cast_like_series(values[column], all_series[column], encoding)
            frame = write_column(frame, column, is_missing, new_values)
        except Exception as error:  # the frame libraries share no exception type
            raise TypeError(
                f"{source.describe_column(column)} cannot hold the value {values[column][0]!r}: {error}"
            ) from error
    return frame


def _fill_column_table(
    X: TableLike,
    table: ColumnTable,
    names: tuple[str, ...],
    schema: Schema,
    imputations: Mapping[int, ColumnImputation],
) -> TableLike:
    """Return a dict of columns or a list of records, whichever X is."""
    label_by_name = {str(label): label for label in table.columns}
    array_by_label = dict(zip(table.columns, table.arrays, strict=True))
    columns = {}
    for column, name in enumerate(names):
        label = label_by_name[name]
        original = [record.get(label) for record in X] if is_records(X) else X[label]
        if column in imputations:
            encoding = schema.get_encoding(column)
            columns[label] = _fill_vector(original, array_by_label[label], name, encoding, imputations[column])
        else:
            columns[label] = copy.copy(original)
    if is_records(X):
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return columns


def _fill_vector(
    original: VectorLike, converted: VectorLike, name: str, encoding: Encoding, imputation: ColumnImputation
) -> VectorLike:
    """Fill one column of a dict as a one-column table. `converted` is `original` as a ColumnTable holds it."""
    schema = Schema(1, None, {0: encoding})
    imputations = {0: imputation}
    if is_series(converted):
        frame = nw.from_native(converted, series_only=True).alias(name).to_frame().to_native()
        return fill_missing(frame, schema, imputations)[name]
    if isinstance(original, np.ndarray):
        return fill_missing(converted[:, None], schema, imputations)[:, 0]
    objects = np.fromiter(original, object, len(converted))
    return fill_missing(objects[:, None], schema, imputations)[:, 0].tolist()
