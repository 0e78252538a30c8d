"""Creating and validating the train/test splits of a cross-validation.

A sampling unit is a group, or a row if there are no groups. `unit_indices` has the unit of each row.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn import model_selection
from sklearn.model_selection import BaseCrossValidator, GroupKFold, StratifiedGroupKFold, check_cv

from hedgerow._metrics.metric import Metric
from hedgerow._metrics.registry import ROW_MEAN_METRICS
from hedgerow._utils.types import Array, IntArray, TableLike, VectorLike
from hedgerow._utils.validation import check_integer, is_integer

type CrossValidator = int | BaseCrossValidator | Iterable[tuple[VectorLike, VectorLike]]

MIN_NESTED_FOLDS = 3  # one outer test fold, one inner test fold and one training fold
_DEFAULT_N_FOLDS = 5
_MIN_UNSTRATIFIED_CLASS_SIZE = 2 * _DEFAULT_N_FOLDS  # heuristic: a rarer class could be absent from a training set
_MAX_RESAMPLE_ATTEMPTS = 1000
# These warn if they receive groups. Any other splitter, including a subclass, may use groups without declaring it.
_SPLITTERS_WITHOUT_GROUPS = (
    model_selection.KFold,
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
    model_selection.PredefinedSplit,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.ShuffleSplit,
    model_selection.StratifiedKFold,
    model_selection.StratifiedShuffleSplit,
    model_selection.TimeSeriesSplit,
)


class Split(NamedTuple):
    train: IntArray
    test: IntArray


def read_user_splits(
    cv: CrossValidator, X: TableLike, y: Array, groups: IntArray | None, is_classifier: bool
) -> list[Split]:
    """An integer `cv` has scikit-learn's meaning, except that it never divides a group."""
    if is_integer(cv) and groups is not None:
        splitter_type = StratifiedGroupKFold if is_classifier else GroupKFold
        cv = splitter_type(check_integer("cv", cv, 2))
    splitter = check_cv(cv, y, classifier=is_classifier)
    splitter_groups = None if type(splitter) in _SPLITTERS_WITHOUT_GROUPS else groups
    rows = np.arange(len(y))
    splits = [Split(rows[train], rows[test]) for train, test in splitter.split(X, y, splitter_groups)]
    if len(splits) < 2 or not all(len(split.train) and len(split.test) for split in splits):
        raise ValueError("cv must give at least two splits, each with rows on both sides. For one, use score_interval.")
    unit_indices = rows if groups is None else groups
    if any(np.isin(unit_indices[split.test], unit_indices[split.train]).any() for split in splits):
        unit_name = "row" if groups is None else "group"
        hint = "" if groups is None else " Use a splitter such as GroupKFold, or leave cv=None."
        raise ValueError(f"cv puts a {unit_name} in both training and testing, which would bias the score.{hint}")
    return splits


def create_kfold_splits(
    unit_indices: IntArray, class_codes: IntArray | None, metric: Metric, n_repeats: int, rng: np.random.Generator
) -> list[Split]:
    strata = _select_kfold_strata(class_codes, metric)
    return list(_iter_kfold_splits(unit_indices, strata, _DEFAULT_N_FOLDS, n_repeats, rng))


def create_nested_splits(
    unit_indices: IntArray, class_codes: IntArray | None, metric: Metric, n_repeats: int, rng: np.random.Generator
) -> list[Split]:
    """Return K-fold splits with at least two units in each fold, where there are enough units."""
    n_folds = min(_DEFAULT_N_FOLDS, max(_count_units(unit_indices) // 2, MIN_NESTED_FOLDS))
    strata = _select_kfold_strata(class_codes, metric)
    return list(_iter_kfold_splits(unit_indices, strata, n_folds, n_repeats, rng))


def create_bootstrap_splits(
    unit_indices: IntArray, class_codes: IntArray | None, metric: Metric, n_repeats: int, rng: np.random.Generator
) -> list[Split]:
    """Train on a bootstrap resample of the units, and test on the out-of-bag rows."""
    if class_codes is None or metric.name in ROW_MEAN_METRICS:
        class_codes = np.zeros(len(unit_indices), np.intp)
    return [_draw_bootstrap_split(unit_indices, class_codes, rng) for _ in range(n_repeats)]


def check_test_folds(splits: list[Split], class_codes: IntArray | None, metric: Metric) -> None:
    """Reject folds on which a built-in metric is degenerate, because their mean would not estimate the score."""
    if not metric.name or metric.name in ROW_MEAN_METRICS:
        return
    for split in splits:
        has_one_class = class_codes is not None and np.ptp(class_codes[split.test]) == 0
        if len(split.test) == 1 or has_one_class:
            raise ValueError(
                f"A test fold has only one row or one class, where {metric.display_name} is undefined or degenerate. "
                f"Use larger or stratified folds, or one of {', '.join(map(repr, ROW_MEAN_METRICS))}."
            )


def group_folds_by_repeat(splits: list[Split], n_rows: int) -> list[list[IntArray]]:
    """Return the test folds of each repeat of K-fold splits. Other splits are an error."""
    repeats = []
    folds = []
    for split in splits:
        folds.append(split.test)
        if sum(map(len, folds)) >= n_rows:
            repeats.append(folds)
            folds = []
    is_repeated_kfold = (
        not folds
        and all(len(repeat) == len(repeats[0]) >= MIN_NESTED_FOLDS for repeat in repeats)
        and all(np.array_equal(np.sort(np.concatenate(repeat)), np.arange(n_rows)) for repeat in repeats)
        and all(len(split.train) + len(split.test) == n_rows for split in splits)
    )
    if not is_repeated_kfold:
        raise ValueError(
            f"method='nested' needs a cv that partitions all the rows into {MIN_NESTED_FOLDS} or more folds, as "
            "RepeatedKFold does."
        )
    return repeats


def _count_units(unit_indices: IntArray) -> int:
    return int(unit_indices.max()) + 1


def _select_kfold_strata(class_codes: IntArray | None, metric: Metric) -> IntArray | None:
    """Stratify only where necessary, because it hides the variance that is due to the class proportions."""
    if class_codes is None:
        return None
    has_rare_class = np.bincount(class_codes).min() < _MIN_UNSTRATIFIED_CLASS_SIZE
    return class_codes if has_rare_class or metric.name not in ROW_MEAN_METRICS else None


def _iter_kfold_splits(
    unit_indices: IntArray, strata: IntArray | None, n_folds: int, n_repeats: int, rng: np.random.Generator
) -> Iterator[Split]:
    """Assign shuffled units to folds round-robin. A group's stratum is the rarest stratum among its rows."""
    n_units = _count_units(unit_indices)
    n_folds = min(n_folds, n_units)
    unit_strata = np.zeros(n_units, np.intp)  # ranked from the most frequent stratum to the rarest
    if strata is not None:
        rank_by_stratum = np.argsort(np.argsort(-np.bincount(strata)))
        np.maximum.at(unit_strata, unit_indices, rank_by_stratum[strata])
        if strata.max() == 1:  # with two classes, each fold needs a unit of the rarer one
            n_folds = min(n_folds, max(int(np.count_nonzero(unit_strata)), 2))
    if n_folds >= n_units:  # all repeats of leave-one-out are identical
        n_repeats = 1
    for _ in range(n_repeats):
        unit_order = np.lexsort((rng.random(n_units), unit_strata))
        fold_by_unit = np.empty(n_units, np.intp)
        fold_by_unit[unit_order] = np.arange(n_units) % n_folds
        fold_by_row = fold_by_unit[unit_indices]
        for fold in range(n_folds):
            yield Split(train=np.flatnonzero(fold_by_row != fold), test=np.flatnonzero(fold_by_row == fold))


def _draw_bootstrap_split(unit_indices: IntArray, class_codes: IntArray, rng: np.random.Generator) -> Split:
    """Draw until every class is both in bag and out of bag."""
    n_units = _count_units(unit_indices)
    for _ in range(_MAX_RESAMPLE_ATTEMPTS):
        unit_counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
        row_counts = unit_counts[unit_indices]
        is_in_bag = row_counts > 0
        if np.bincount(class_codes, weights=is_in_bag).all() and np.bincount(class_codes, weights=~is_in_bag).all():
            return Split(train=np.arange(len(unit_indices)).repeat(row_counts), test=np.flatnonzero(~is_in_bag))
    raise ValueError("A class of y is too rare to be both in and out of a bootstrap resample. Use method='corrected'.")
