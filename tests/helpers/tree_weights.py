"""The weight of each training row in each tree, for reference implementations."""

import numpy as np


def compute_tree_weights(forest, sample_weight):
    """Return in-bag count * weight / retention probability, with shape (n_trees, n_rows)."""
    counts = np.array([np.bincount(rows, minlength=len(sample_weight)) for rows in forest.estimators_samples_])
    retention = forest._fitted.sampling.retention
    if len(retention):
        return counts * (sample_weight / retention.astype(np.float64))
    return counts * sample_weight
