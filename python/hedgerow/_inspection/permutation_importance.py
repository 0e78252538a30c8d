"""Permutation importance: the increase in loss when a group of columns is permuted, with its standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hedgerow import _core
from hedgerow._forest.fitted import FittedForest
from hedgerow._inspection.evaluation_data import EvaluationData
from hedgerow._inspection.losses import BlackBoxLoss, InfluenceLoss
from hedgerow._inspection.permutations import (
    Permutation,
    generate_conditional_permutations,
    generate_marginal_permutations,
)
from hedgerow._inspection.results import ImportanceEstimates
from hedgerow._utils.numerics import compute_standard_error_of_sum
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.types import BoolArray, FloatArray, IntArray

# Bounds the permuted predictions of one batch of column groups to 64 MiB.
_MAX_BATCH_VALUES = 2**23
# Heuristic: each block costs one more evaluation of the loss for each column group.
_N_JACKKNIFE_BLOCKS = 20
# Probabilities are rounded so that floating-point error does not break ties between classes.
_PROBABILITY_DECIMALS = 12


class _PermutedPredictions(NamedTuple):
    predictions: FloatArray  # (n_rows, n_groups, n_channels), with each group permuted in turn
    source_rows: IntArray  # as in `Permutation`


def compute_permutation_importance(
    forest: FittedForest,
    data: EvaluationData,
    column_groups: Sequence[Sequence[int]],
    loss: InfluenceLoss | BlackBoxLoss,
    *,
    is_conditional: bool,
    n_repeats: int,
    seed: int,
    n_threads: int,
    shows_progress: bool,
) -> ImportanceEstimates:
    """A group that no tree splits on has importance 0, and is not permuted."""
    if is_conditional:
        data = data._replace(table=data.table.to_dense())
    baseline = _round_probabilities(data.predictions, forest)
    is_column_used = forest.find_used_columns()
    used_indices = [index for index, group in enumerate(column_groups) if is_column_used[group].any()]
    batch_size = int(np.clip(_MAX_BATCH_VALUES // data.predictions.size, 1, _core.MAX_PERMUTATION_GROUPS))

    means = np.zeros(len(column_groups))
    standard_errors = np.zeros(len(column_groups))
    with open_progress_bar(shows_progress, len(used_indices), "column") as report_progress:
        for start in range(0, len(used_indices), batch_size):
            indices = used_indices[start : start + batch_size]
            batch = [column_groups[index] for index in indices]
            if is_conditional:
                permutations = generate_conditional_permutations(
                    data.table, batch, data.units, n_repeats=n_repeats, seed=seed, n_threads=n_threads
                )
            else:
                permutations = generate_marginal_permutations(data.table, n_repeats, seed)
            repeats = _predict_permuted(forest, data, batch, permutations, n_threads)
            if isinstance(loss, InfluenceLoss):
                estimates = _estimate_by_influence(loss, baseline, data, repeats)
            else:
                estimates = _estimate_by_jackknife(loss, baseline, data, repeats, seed)
            means[indices] = estimates.means
            standard_errors[indices] = estimates.standard_errors
            if report_progress:
                report_progress(start + len(batch))
    return ImportanceEstimates(means, standard_errors)


def _predict_permuted(
    forest: FittedForest,
    data: EvaluationData,
    column_groups: Sequence[Sequence[int]],
    permutations: Iterable[Permutation],
    n_threads: int,
) -> Iterator[_PermutedPredictions]:
    group_indices = np.full(data.table.n_columns, -1)  # for each column
    for index, group in enumerate(column_groups):
        group_indices[list(group)] = index
    tree_counts = forest.n_members if data.tree_mask is None else data.tree_mask.sum(axis=0)[:, None, None]
    for permutation in permutations:
        changes = _core.sum_permutation_changes(
            forest.trees, data.table.features, permutation.features, group_indices, data.tree_mask, n_threads
        )
        changes /= tree_counts
        predictions = forest.task.expand_channels(changes, 0) + data.predictions[:, None]
        yield _PermutedPredictions(_round_probabilities(predictions, forest), permutation.source_rows)


def _round_probabilities(predictions: FloatArray, forest: FittedForest) -> FloatArray:
    """Regression predictions are returned unchanged."""
    return predictions.round(_PROBABILITY_DECIMALS).clip(0, 1) if forest.n_classes else predictions


def _estimate_by_influence(
    loss: InfluenceLoss, baseline: FloatArray, data: EvaluationData, repeats: Iterable[_PermutedPredictions]
) -> ImportanceEstimates:
    """A row influences the increase twice: as the predicted row, and as the source of another row's values."""
    baseline_loss, baseline_influence = loss.evaluate(baseline[:, None])
    weights = data.targets.weights
    increases = []
    row_terms = np.zeros(1)  # (n_rows, n_groups) after the first repeat
    for predictions, source_rows in repeats:
        losses, influence = loss.evaluate(predictions)
        increases.append(losses - baseline_loss)
        terms = influence - baseline_influence
        terms -= np.einsum("n,ng->g", weights, terms)
        terms *= weights[:, None]
        row_terms = row_terms + terms + _sum_by_source_row(terms, source_rows)
    n_rows = len(weights)
    unit_membership = csr_array((np.ones(n_rows), (data.units, np.arange(n_rows))))
    unit_terms = np.asarray(unit_membership @ row_terms)
    return ImportanceEstimates(np.mean(increases, axis=0), compute_standard_error_of_sum(unit_terms.T) / len(increases))


def _sum_by_source_row(terms: FloatArray, source_rows: IntArray) -> FloatArray:
    """Add each `terms[row, group]` to `result[source_rows[row, group], group]`."""
    n_groups = terms.shape[1]
    flat_indices = np.broadcast_to(source_rows, terms.shape) * n_groups + np.arange(n_groups)
    return np.asarray(np.bincount(flat_indices.ravel(), terms.ravel(), terms.size).reshape(terms.shape))


def _estimate_by_jackknife(
    loss: BlackBoxLoss, baseline: FloatArray, data: EvaluationData, repeats: Iterable[_PermutedPredictions], seed: int
) -> ImportanceEstimates:
    """The variance over rows comes from a delete-a-block jackknife of the first repeat."""
    blocks = data.assign_blocks(_N_JACKKNIFE_BLOCKS, np.random.default_rng(seed))
    n_blocks = int(blocks.max()) + 1
    # A row is also deleted with the block of its source row, unless there are too few units to fill the blocks.
    deletes_by_source = n_blocks == _N_JACKKNIFE_BLOCKS
    all_rows = np.ones(len(baseline), dtype=bool)
    baseline_loss = loss.evaluate(baseline, all_rows)
    increases: list[list[float]] = []
    jackknife_values = []
    for predictions, source_rows in repeats:
        predictions_by_group = predictions.swapaxes(0, 1)
        is_first_repeat = not increases
        increases.append([loss.evaluate(permuted, all_rows) - baseline_loss for permuted in predictions_by_group])
        if is_first_repeat:
            for masks in _generate_jackknife_masks(data, blocks, source_rows, deletes_by_source):
                jackknife_values.append(_compute_masked_increases(loss.evaluate, baseline, predictions_by_group, masks))

    # Deleting by source removes twice as many rows, and counts the variance between permutations twice.
    n_roles = 2 if deletes_by_source else 1
    single_repeat_variances = (n_blocks - n_roles) ** 2 / (n_blocks - 1) * np.var(jackknife_values, axis=0)
    permutation_variances = n_roles * np.var(increases, axis=0, ddof=1) if len(increases) > 1 else 0
    row_variances = np.maximum(single_repeat_variances - permutation_variances, 0)
    variances = row_variances + permutation_variances / len(increases)
    return ImportanceEstimates(np.mean(increases, axis=0), np.sqrt(variances))


def _generate_jackknife_masks(
    data: EvaluationData, blocks: IntArray, source_rows: IntArray, deletes_by_source: bool
) -> Iterator[BoolArray]:
    """Yield the rows that remain when each block is deleted, with the shape of `source_rows.T`."""
    is_protected = np.zeros(len(blocks), dtype=bool)  # one row of each class, since a metric may need every class
    if data.targets.n_classes:
        _, first_rows = np.unique(data.targets.y[:, 0], return_index=True)
        is_protected[first_rows] = True
    source_blocks = blocks[source_rows.T]
    for block in range(blocks.max() + 1):
        is_deleted = (blocks == block) | ((source_blocks == block) & deletes_by_source)
        yield is_protected | ~is_deleted


def _compute_masked_increases(
    evaluate: Callable[[FloatArray, BoolArray], float],
    baseline: FloatArray,
    predictions_by_group: FloatArray,
    masks: BoolArray,
) -> FloatArray:
    """`masks` has one row for each column group, or a single row for all of them."""
    baseline_losses = [evaluate(baseline, mask) for mask in masks]
    group_masks = np.broadcast_to(masks, predictions_by_group.shape[:2])
    losses = [evaluate(permuted, mask) for permuted, mask in zip(predictions_by_group, group_masks, strict=True)]
    return np.asarray(np.subtract(losses, baseline_losses))
