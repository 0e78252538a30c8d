"""Uncertainty for queries with an unknown label, unseen or missing, of a kind that was rare in training.

Trees route such a row to the larger child, and the out-of-bag residuals do not measure the resulting error. So its
intervals, standard deviations and sets are computed over training labels substituted for the unknown one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hedgerow._data import Table
from hedgerow._data.feature_matrix import get_columns
from hedgerow._data.imputation import fill_missing, find_missing_masks
from hedgerow._data.third_party import make_indexable, take_subset
from hedgerow._ensemble.sampling import Sampling
from hedgerow._utils.types import BoolArray, FloatArray, IntArray, TableLike
from hedgerow._utils.warnings import warn

# All of these are heuristics.
# A column is important from this fraction of the total impurity decrease.
_MIN_IMPORTANCE = 0.02
# From these frequencies in training, the out-of-bag rows already calibrate missing and unseen labels, respectively.
_MAX_MISSING_COUNT = 20
_MAX_SINGLETON_FRACTION = 0.1
# In a smaller query, all labels of a column may be unknown by coincidence.
MIN_WARNING_ROW_COUNT = 10
# Each substitution costs one prediction.
_MAX_SUBSTITUTION_COUNT = 16


class LabelStatistics(NamedTuple):
    """Counts of the training rows, for one column of labels."""

    row_count: int
    missing_count: int
    singleton_count: int  # rows whose label occurs in no other row or group, which estimates the rate of unseen labels


def compute_label_statistics(table: Table, sampling: Sampling) -> dict[int, LabelStatistics]:
    """Return the statistics of each column of labels, by column index."""
    groups = sampling.get_group_indices(np.arange(table.n_rows)) if table.schema.encodings else None
    statistics = {}
    for column, encoding in table.schema.encodings.items():
        if not encoding.is_categorical:
            continue
        values = get_columns(table.features)[column]
        is_observed = values >= 0
        codes = values[is_observed].astype(np.intp)
        statistics[column] = LabelStatistics(
            row_count=table.n_rows,
            missing_count=table.n_rows - len(codes),
            singleton_count=_count_singletons(codes, None if groups is None else groups[is_observed]),
        )
    return statistics


def _count_singletons(codes: IntArray, groups: IntArray | None) -> int:
    counts = np.bincount(codes)
    if groups is None:
        is_singleton = counts == 1
    else:
        last_groups = np.zeros(len(counts), np.intp)  # for each label
        last_groups[codes] = groups
        is_singleton = np.bincount(codes, last_groups[codes] != groups) == 0
    return int(counts[is_singleton].sum())


def find_unknown_columns(table: Table, statistics: dict[int, LabelStatistics]) -> list[int]:
    """Return the columns in which every query label is unknown, although most training rows had a recurring label."""
    columns = get_columns(table.features)
    unknown_columns = []
    for column, (row_count, missing_count, singleton_count) in statistics.items():
        codes = columns[column]
        has_training_label = codes[0] >= 0 or (codes >= 0).any()  # the first row usually avoids a scan
        if not has_training_label and missing_count + singleton_count < row_count / 2:
            unknown_columns.append(column)
    return unknown_columns


def warn_unknown_columns(table: Table, columns: list[int], importances: FloatArray) -> None:
    for column in columns:
        if importances[column] >= _MIN_IMPORTANCE:
            warn(
                f"Every label in column {table.schema.format_column(column)} is missing or was not seen in training, "
                "so the predictions cannot use that column. Check the spelling: the training labels include "
                f"{table.schema.get_encoding(column).categories[0]!r}."
            )


def find_uncalibrated_labels(
    X: TableLike, table: Table, statistics: dict[int, LabelStatistics], importances: FloatArray
) -> dict[int, BoolArray]:
    """Return a row mask for each important column that has unknown labels of a kind that was rare in training."""
    columns = get_columns(table.features)
    unknown_masks = {column: ~(columns[column] >= 0) for column in statistics if importances[column] >= _MIN_IMPORTANCE}
    if not any(mask.any() for mask in unknown_masks.values()):
        return {}
    is_missing = find_missing_masks(X, table)
    masks = {}
    for column, is_unknown in unknown_masks.items():
        row_count, missing_count, singleton_count = statistics[column]
        is_missing_rare = missing_count < _MAX_MISSING_COUNT
        is_unseen_rare = singleton_count < _MAX_SINGLETON_FRACTION * row_count
        masks[column] = is_unknown & np.where(is_missing[column], is_missing_rare, is_unseen_rare)
    return {column: mask for column, mask in masks.items() if mask.any()}


def substitute_labels(X: TableLike, table: Table, masks: dict[int, BoolArray], rows: IntArray) -> Iterator[TableLike]:
    """Yield copies of `rows` of X with training labels at the masked entries, one label per column and copy."""
    subset = take_subset(make_indexable(X), rows)
    code_orders = {
        column: np.random.default_rng(column).permutation(len(table.schema.get_encoding(column).categories))
        for column in masks
    }
    n_substitutions = min(max(map(len, code_orders.values())), _MAX_SUBSTITUTION_COUNT)
    for index in range(n_substitutions):
        replacements = {}
        for column, mask in masks.items():
            codes = code_orders[column]
            replacements[column] = (mask[rows], np.full(np.count_nonzero(mask), codes[index % len(codes)]))
        yield fill_missing(subset, table.schema, replacements)


def combine_quantiles(quantiles: FloatArray, levels: FloatArray) -> FloatArray:
    """Reduce (n_substitutions, ..., n_levels) to each level's quantile across the substitutions."""
    ranks = np.minimum((levels * len(quantiles)).astype(np.intp), len(quantiles) - 1)
    indices = np.broadcast_to(ranks, quantiles.shape[1:])[None]
    return np.asarray(np.take_along_axis(np.sort(quantiles, axis=0), indices, axis=0)[0])
