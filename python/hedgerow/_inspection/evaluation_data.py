"""The rows on which importance is evaluated, and the trees that may predict each of them."""

from typing import NamedTuple

import numpy as np

from hedgerow._data import Table
from hedgerow._data.classes import encode_labels
from hedgerow._data.vectors import read_label_vector
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.row_matching import match_training_rows
from hedgerow._forest.targets import Targets
from hedgerow._utils.types import BoolArray, FloatArray, IntArray, VectorLike


class EvaluationData(NamedTuple):
    table: Table
    targets: Targets  # its weights are positive and sum to 1
    units: IntArray  # consecutive indices from 0; the rows of one unit are dependent
    tree_mask: BoolArray | None  # (n_trees, n_rows); None if every tree predicts every row
    predictions: FloatArray  # (n_rows, n_channels), by those trees

    @property
    def is_out_of_bag(self) -> bool:
        return self.tree_mask is not None

    def assign_blocks(self, max_blocks: int, rng: np.random.Generator) -> IntArray:
        """Partition the units at random into blocks of nearly equal size, and return each row's block index."""
        unit_blocks = rng.permutation(self.units.max() + 1) % max_blocks
        return np.asarray(unit_blocks[self.units])


def build_evaluation_data(
    forest: FittedForest,
    table: Table,
    targets: Targets,
    *,
    has_user_weights: bool,
    groups: VectorLike | None,
    out_of_bag: bool | None,
    n_threads: int,
) -> EvaluationData:
    """Training rows are predicted out of bag, and by default have the weights and groups of the fit."""
    weights = targets.weights if len(targets.weights) else np.ones(table.n_rows)
    training_rows = _find_training_rows(forest, table, targets, out_of_bag, n_threads)
    if training_rows is None:
        tree_mask = None
        predictions = forest.predict_mean(table.features, n_threads)
        units: IntArray = np.arange(table.n_rows)
    else:
        tree_mask, predictions = _predict_out_of_bag(forest, table, training_rows, n_threads)
        units = _get_training_units(forest, training_rows)
        if not has_user_weights and len(forest.row_weights):
            weights = np.where(training_rows < 0, forest.row_weights.mean(), forest.row_weights[training_rows])
    if groups is not None:
        _, units = encode_labels(read_label_vector(groups, "groups", table.n_rows), "groups")
    return _drop_unusable_rows(EvaluationData(table, targets._replace(weights=weights), units, tree_mask, predictions))


def _find_training_rows(
    forest: FittedForest, table: Table, targets: Targets, out_of_bag: bool | None, n_threads: int
) -> IntArray | None:
    """Return each row's index in the training set, with -1 for a new row, or None if all rows are new."""
    if out_of_bag is None:
        return match_training_rows(forest, table.features, targets.decode_y(), n_threads)
    if not out_of_bag:
        return None
    if table.n_rows != len(forest.y):
        raise ValueError(
            f"out_of_bag=True needs the {len(forest.y):,} training rows, in their order; X has {table.n_rows:,} rows."
        )
    return np.arange(table.n_rows)


def _predict_out_of_bag(
    forest: FittedForest, table: Table, training_rows: IntArray, n_threads: int
) -> tuple[BoolArray, FloatArray]:
    """Return the mask of the trees that did not draw each row, and their mean prediction."""
    if forest.sampling.n_draws == 0:
        raise ValueError(
            "X contains training rows, and with bootstrap=False every tree was fitted to them. "
            "Pass held-out rows, or fit with bootstrap=True."
        )
    is_new = training_rows < 0
    tree_mask = (forest.get_in_bag_counts(n_threads) == 0).take(training_rows, axis=1) | is_new
    predictions = forest.predict_out_of_bag(n_threads)[training_rows]
    if is_new.any():
        predictions[is_new] = forest.predict_mean(table.take_rows(is_new).features, n_threads)
    return tree_mask, predictions


def _get_training_units(forest: FittedForest, training_rows: IntArray) -> IntArray:
    """Return a training row's group or index in the fit, and a distinct negative number for each new row."""
    groups = forest.sampling.get_group_indices(training_rows)
    training_units = training_rows if groups is None else groups
    new_units = -1 - np.arange(len(training_rows))
    return np.where(training_rows < 0, new_units, training_units)


def _drop_unusable_rows(data: EvaluationData) -> EvaluationData:
    """Drop the rows with zero weight or no prediction, and then normalize the weights and renumber the units."""
    is_usable = (data.targets.weights > 0) & ~np.isnan(data.predictions[:, 0])
    _, units = np.unique(data.units[is_usable], return_inverse=True)
    if not units.any():
        raise ValueError(
            "importance needs at least two rows, or groups, that have positive weight and that some tree did not draw. "
            "Pass more rows, or raise n_estimators."
        )
    table = data.table
    tree_mask = data.tree_mask
    if not is_usable.all():
        table = table.take_rows(is_usable)
        if tree_mask is not None:
            tree_mask = tree_mask.compress(is_usable, axis=1)
    weights = data.targets.weights[is_usable]
    targets = data.targets._replace(y=data.targets.y[is_usable], weights=weights / weights.sum())
    return EvaluationData(table, targets, units, tree_mask, data.predictions[is_usable])
