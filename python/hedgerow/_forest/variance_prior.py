"""The prior on a forest's variance ratio: the sampling variance of its prediction over the variance between its trees.

The prior is log-normal, with median `coefficient * overlap ** exponent`. Trees that agree on a row's neighbors have a
larger part of their variance in common.

The constants come from a fit to 230 simulated settings, in which the ratio ranged from 0.01 to 0.9. The fitted values
were then raised by half, because an underestimated standard error is more harmful than an overestimated one. The
script of that fit is not in the repository, so the values cannot be reproduced from it.
"""

import itertools

import numpy as np

from hedgerow._ensemble.fitted import VarianceRatioPrior
from hedgerow._utils.types import IntArray

# The overlap is estimated from the consecutive pairs among this many trees.
OVERLAP_TREE_COUNT = 4

_MEDIAN_COEFFICIENT = 0.55
_HONEST_MEDIAN_COEFFICIENT = 0.25
_OVERLAP_EXPONENT = 0.6
_LOG_STD = 0.75


def create_variance_ratio_prior(leaf_indices: IntArray, is_honest: bool) -> VarianceRatioPrior:
    """`leaf_indices` has shape (n_trees, n_rows), for the training rows of positive weight."""
    coefficient = _HONEST_MEDIAN_COEFFICIENT if is_honest else _MEDIAN_COEFFICIENT
    median = coefficient * compute_leaf_overlap(leaf_indices) ** _OVERLAP_EXPONENT
    return VarianceRatioPrior(median=median, log_std=_LOG_STD)


def compute_leaf_overlap(leaf_indices: IntArray) -> float:
    """Return the mean fraction of the other rows in a row's leaf that are also in its leaf of the next tree.

    Rows that are alone in their leaf are excluded. Pseudo-counts give 1/2 if all rows are.
    """
    fraction_sum = 1.0
    n_rows = 2.0
    for leaves, next_leaves in itertools.pairwise(leaf_indices.astype(np.int64)):
        leaf_sizes = np.bincount(leaves)
        leaf_pairs, pair_sizes = np.unique(leaves << 32 | next_leaves, return_counts=True)
        neighbor_counts = np.maximum(leaf_sizes[leaf_pairs >> 32] - 1, 1)
        fraction_sum += (pair_sizes * (pair_sizes - 1) / neighbor_counts).sum()
        n_rows += leaf_sizes[leaf_sizes > 1].sum()
    return fraction_sum / n_rows
