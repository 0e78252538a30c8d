"""Learning one schema for a distributed table from summaries of its partitions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow._data.encoding import NUMERIC_ENCODING, Encoding, sort_categories
from hedgerow._data.inference import infer_column, infer_noncategorical_column
from hedgerow._data.parsing import get_stripped_labels
from hedgerow._data.raw_column import MISSING_CODE, ColumnKind, Label, RawColumn
from hedgerow._data.schema import CategoricalFeatures, Schema, find_listed_columns, is_from_dtype
from hedgerow._data.source import open_source
from hedgerow._data.table import learn_column
from hedgerow._utils.types import TableLike

# Heuristic limit on network traffic: a text column of numbers or dates has about as many labels as rows.
_MAX_PARSED_LABELS = 1000


class TextSummary(NamedTuple):
    """One partition of a text column, whose kind is inferred from all partitions together."""

    labels: tuple[Label, ...]
    value_count: int
    has_missing: bool
    parsed_kind: ColumnKind | None  # set if `labels` was truncated, because all of them parse as this kind


class PartitionSummary(NamedTuple):
    schema: Schema  # without encodings for the text columns
    text_columns: dict[int, TextSummary]


def summarize_partition(X: TableLike, categorical: CategoricalFeatures) -> PartitionSummary:
    source = open_source(X, None, "X")
    summary = PartitionSummary(source.create_schema(), text_columns={})
    from_dtype = is_from_dtype(categorical)
    listed_columns = find_listed_columns(categorical, summary.schema)
    if source.numeric_matrix is not None and not listed_columns:
        return summary
    digits_are_numbers = source.names is None or not from_dtype
    for column in range(source.n_columns):
        is_listed = column in listed_columns
        raw = source.read_column(column, as_categories=is_listed)
        if raw.is_text and raw.labels and not is_listed:
            summary.text_columns[column] = _summarize_text(raw, source.describe_column(column), digits_are_numbers)
            continue
        _, encoding = learn_column(source, column, raw, is_listed=is_listed, from_dtype=from_dtype, shift_times=True)
        if encoding != NUMERIC_ENCODING:
            summary.schema.encodings[column] = encoding
    return summary


def join_partitions(summaries: Sequence[PartitionSummary], categorical: CategoricalFeatures) -> Schema:
    """Return the schema that would be learned from all the rows."""
    schema = summaries[0].schema._replace(encodings={})
    encoded_columns: set[int] = set()
    for summary in summaries:
        if summary.schema.n_columns != schema.n_columns or summary.schema.names != schema.names:
            raise ValueError("X's partitions do not all have the same columns.")
        encoded_columns.update(summary.schema.encodings, summary.text_columns)
    for column in sorted(encoded_columns):
        encoding = _join_column(summaries, column, is_from_dtype(categorical))
        if encoding != NUMERIC_ENCODING:
            schema.encodings[column] = encoding
    return schema


def _summarize_text(raw: RawColumn, name: str, digits_are_numbers: bool) -> TextSummary:
    value_count = raw.count_labeled_rows()
    summary = TextSummary(raw.labels, value_count, has_missing=value_count < len(raw.values), parsed_kind=None)
    if len(raw.labels) <= _MAX_PARSED_LABELS:
        return summary
    # Whether all-digit labels are numbers depends on how often they repeat across all partitions.
    if not digits_are_numbers and "".join(get_stripped_labels(raw)).isdigit():
        return summary
    kind = infer_column(raw, name, digits_are_numbers=digits_are_numbers).kind
    if kind == "categories":
        return summary
    # Sorting retains the earliest ISO date, which sets the origin.
    return summary._replace(labels=sort_categories(raw.labels)[:_MAX_PARSED_LABELS], parsed_kind=kind)


def _join_column(summaries: Sequence[PartitionSummary], column: int, from_dtype: bool) -> Encoding:
    schema = summaries[0].schema
    name = f"Column {schema.format_column(column)}"
    text_summaries = [summary.text_columns[column] for summary in summaries if column in summary.text_columns]
    encodings = [summary.schema.get_encoding(column) for summary in summaries if column not in summary.text_columns]
    if text_summaries:
        is_array = schema.names is None
        encodings.append(_learn_text_encoding(text_summaries, f"{name} of X", from_dtype=from_dtype, is_array=is_array))
    kinds = {encoding.kind for encoding in encodings if not encoding.was_all_missing}
    kinds.update(summary.parsed_kind for summary in text_summaries if summary.parsed_kind is not None)
    if len(kinds) > 1:
        raise ValueError(
            f"{name} holds {' in some partitions and '.join(sorted(kinds))} in others. Give it one dtype in all "
            "partitions."
        )
    return _join_encodings(encodings, name)


def _learn_text_encoding(summaries: list[TextSummary], name: str, *, from_dtype: bool, is_array: bool) -> Encoding:
    labels = tuple({label for summary in summaries for label in summary.labels})
    first_code = MISSING_CODE if any(summary.has_missing for summary in summaries) else 0
    raw = RawColumn("categories", np.arange(first_code, len(labels)), labels, is_text=True)
    value_count = sum(summary.value_count for summary in summaries)
    if from_dtype:
        raw = infer_column(raw, name, digits_are_numbers=is_array, value_count=value_count)
    else:
        raw = infer_noncategorical_column(raw, name)
    return Encoding.from_column(raw, shift_times=True, value_count=value_count)


def _join_encodings(encodings: list[Encoding], name: str) -> Encoding:
    observed_encodings = [encoding for encoding in encodings if not encoding.was_all_missing]
    if not observed_encodings:
        return Encoding(was_all_missing=True)
    first = observed_encodings[0]
    if not first.is_categorical:
        return first._replace(origin=min(encoding.origin for encoding in observed_encodings))
    if first.kind == "categories":
        categories = sort_categories(category for encoding in observed_encodings for category in encoding.categories)
    elif all(encoding.categories == first.categories for encoding in observed_encodings):
        categories = first.categories
    else:
        raise ValueError(
            f"{name} is an ordered categorical whose categories differ between partitions. Cast it to one "
            "CategoricalDtype that lists them all."
        )
    had_missing_labels = any(encoding.was_all_missing or encoding.had_missing_labels for encoding in encodings)
    return first._replace(categories=categories, had_missing_labels=had_missing_labels)
