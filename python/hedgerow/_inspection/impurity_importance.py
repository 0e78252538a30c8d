"""Corrected impurity importance: the impurity decrease of a column's splits, on rows that they were not fitted to."""

from collections.abc import Sequence

import numpy as np

from hedgerow._forest.fitted import FittedForest
from hedgerow._inspection.evaluation_data import EvaluationData
from hedgerow._inspection.results import ImportanceEstimates
from hedgerow._utils.numerics import compute_standard_error_of_sum

# Heuristic: enough blocks for a stable standard error, in an array of only n_columns * _N_BLOCKS sums.
_N_BLOCKS = 64


def compute_corrected_impurity(
    forest: FittedForest, data: EvaluationData, column_groups: Sequence[Sequence[int]], *, seed: int, n_threads: int
) -> ImportanceEstimates:
    """The standard errors come from the variation between random blocks of units."""
    blocks = data.assign_blocks(_N_BLOCKS, np.random.default_rng(seed))
    explainer = forest.get_explainer(n_threads)
    column_decreases = explainer.compute_corrected_impurity(
        data.table.features, data.targets.to_native(), data.tree_mask, blocks, n_threads
    )
    decreases = np.array([column_decreases[group].sum(axis=0) for group in column_groups])  # (n_groups, n_blocks)
    totals = decreases.sum(axis=1)
    block_weights = np.bincount(blocks, data.targets.weights)
    standard_errors = compute_standard_error_of_sum(decreases - np.outer(totals, block_weights))
    if data.is_out_of_bag:  # a training row also influences the splits on which the other rows are evaluated
        standard_errors *= np.sqrt(2)
    scale = data.targets.scale  # the core divides y by it; its square could overflow
    return ImportanceEstimates(totals * scale * scale, standard_errors * scale * scale)
