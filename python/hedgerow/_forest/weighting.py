"""How weights change the rows that each tree, or other member of an ensemble, is fitted on.

A weight cannot change the value of a pure leaf, so a full-depth tree reflects weights only through its sample. Units
are drawn uniformly, and each row is then retained with a probability that makes its inclusion proportional to its
weight. Inclusion is capped, so every row is out of bag in some trees. bench/accuracy/weights.py tunes the constants.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from hedgerow._data.classes import encode_labels
from hedgerow._ensemble.sampling import MAX_INT32, Sampling
from hedgerow._forest.targets import Targets
from hedgerow._utils.types import Array, FloatArray

_MAX_INCLUSION = 0.8
# This many rows of a class, and at most one in 20, are outliers whose weight does not lower the others' inclusion.
_MAX_OUTLIER_COUNT = 10
_ROWS_PER_OUTLIER = 20
# A rare class is in at most 80% of trees, so weights that depend on the class also shrink the sample in its favor:
# by this power of (effective sample size / rows), and to no less than this fraction.
_SHRINKAGE_EXPONENT = 0.35
_MIN_SHRINKAGE = 0.6
# A real target is divided into this many quantile bins. With at most this many values, it is treated as classes.
_TARGET_BIN_COUNT = 10
# Of the F test for an association between the weights and the target.
_SIGNIFICANCE_LEVEL = 1e-3
# The core requires positive retention probabilities, in float32.
_MIN_RETENTION = 1e-30


class WeightedSampling(NamedTuple):
    sampling: Sampling
    # Each row's expected copies for one draw of its unit. Empty if the weights are equal.
    multiplicities: FloatArray


def compute_weighted_sampling(sampling: Sampling, targets: Targets) -> WeightedSampling:
    """Return `sampling` with the number of draws that the largest weights need, and each row's multiplicity."""
    weights = _compute_sampling_weights(targets)
    is_positive = weights > 0
    if not len(weights) or np.ptp(weights[is_positive]) == 0:
        return WeightedSampling(sampling, np.empty(0))
    y = targets.y[is_positive]
    weights = weights[is_positive]
    classes = _encode_classes(y, targets.task.HAS_DISCRETE_TARGETS)
    strata = [classes] if classes is not None else [_bin_by_quantiles(output) for output in y.T]
    association = max(_compute_correlation_ratio(np.log(weights), codes) for codes in strata)
    if sampling.n_draws == 0:
        # Without the bootstrap no row is dropped for weights that are independent of the target.
        weights = weights**association
    trimmed = _trim_outliers(weights, np.zeros(len(y), np.intp) if classes is None else classes)
    reference_weight = trimmed.mean()
    if classes is not None:
        effective_fraction = 1 / np.square(trimmed / reference_weight).mean()
        reference_weight /= max(effective_fraction ** (_SHRINKAGE_EXPONENT * association), _MIN_SHRINKAGE)

    unweighted_inclusion = _compute_inclusion(sampling)
    row_inclusions = unweighted_inclusion * weights / reference_weight
    unit_inclusion = unweighted_inclusion
    if sampling.with_replacement and unweighted_inclusion < _MAX_INCLUSION:
        unit_inclusion = min(max(row_inclusions.max(), unweighted_inclusion), _MAX_INCLUSION)
        n_draws = round(-sampling.n_units * math.log1p(-unit_inclusion))
        sampling = sampling._replace(n_draws=min(max(n_draws, sampling.n_draws), MAX_INT32))
    multiplicities = np.zeros(len(is_positive))
    multiplicities[is_positive] = row_inclusions / unit_inclusion
    return WeightedSampling(sampling, multiplicities)


def apply_weights(sampling: Sampling, targets: Targets) -> Sampling:
    """Return a forest's sampling. The criterion gives a retained row its weight over its retention probability."""
    sampling, multiplicities = compute_weighted_sampling(sampling, targets)
    if not (multiplicities[multiplicities > 0] < 1).any():
        return sampling
    return sampling._replace(retention=multiplicities.clip(_MIN_RETENTION, 1).astype(np.float32))


def _compute_sampling_weights(targets: Targets) -> FloatArray:
    if not targets.balance_each_tree:
        return targets.weights
    weights = targets.weights if len(targets.weights) else np.ones(len(targets.y))
    for channels in targets.y.astype(np.intp).T:
        weights = weights / np.bincount(channels, weights > 0).clip(1)[channels]
    return weights


def _compute_inclusion(sampling: Sampling) -> float:
    """Return the probability that a tree draws a given unit."""
    if sampling.n_draws == 0:
        return 1.0
    draws_per_unit = sampling.n_draws / sampling.n_units
    return -math.expm1(-draws_per_unit) if sampling.with_replacement else draws_per_unit


def _encode_classes(y: FloatArray, is_classification: bool) -> Array | None:
    """Return each row's combination of classes. Real targets with few values count as classes, and others give None."""
    if not is_classification and len(np.unique(y)) > _TARGET_BIN_COUNT:
        return None
    classes = np.zeros(len(y), np.intp)
    for output in y.T:
        labels, codes = encode_labels(output.astype(np.intp) if is_classification else output, "y")
        classes = encode_labels(classes * len(labels) + codes, "y")[1]
    return classes


def _bin_by_quantiles(values: FloatArray) -> Array:
    """A value that equals an edge has a separate bin, so a common value is not pooled with its neighbors."""
    edges = np.quantile(values, np.arange(1, _TARGET_BIN_COUNT) / _TARGET_BIN_COUNT)
    return np.asarray(np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right"))


def _compute_correlation_ratio(values: FloatArray, strata: Array) -> float:
    """Return the square root of the fraction of variance that the strata explain, or 0 if an F test rejects them."""
    counts = np.bincount(strata)
    between_dof = np.count_nonzero(counts) - 1
    within_dof = len(values) - between_dof - 1
    centered = values - values.mean()
    total_sum_of_squares = float(np.square(centered).sum())
    if between_dof == 0 or within_dof == 0 or total_sum_of_squares == 0:
        return 0.0
    between_sum_of_squares = float((np.bincount(strata, centered) ** 2 / counts.clip(1)).sum())
    explained = min(between_sum_of_squares / total_sum_of_squares, 1)
    f_statistic = explained / between_dof / (max(1 - explained, 1e-300) / within_dof)
    pvalue = fdtrc(between_dof, within_dof, f_statistic)
    return math.sqrt(explained) if pvalue < _SIGNIFICANCE_LEVEL else 0.0


def _trim_outliers(weights: FloatArray, classes: Array) -> FloatArray:
    """Lower the few largest weights of a class to the next one. Only classes with the largest weights change."""
    trimmed = weights.copy()
    threshold_rank = -min(_MAX_OUTLIER_COUNT + 1, len(weights))
    threshold = np.partition(weights, threshold_rank)[threshold_rank]
    for code in np.unique(classes[weights > threshold]):
        is_member = classes == code
        class_weights = weights[is_member]
        rank = -1 - min(_MAX_OUTLIER_COUNT, len(class_weights) // _ROWS_PER_OUTLIER)
        trimmed[is_member] = np.minimum(class_weights, np.partition(class_weights, rank)[rank])
    return trimmed
