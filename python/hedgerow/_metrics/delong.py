"""Placement values of the ROC AUC, and its standard error (DeLong, DeLong and Clarke-Pearson 1988).

Here a row's placement value is the weighted fraction of the other class that it is misranked against. Ties count half.
"""

import math

import numpy as np

from hedgerow._metrics.ranking_curve import RankedRows
from hedgerow._utils.types import BoolArray, FloatArray, IntArray


def compute_misranked_fractions(scores: FloatArray, is_positive: BoolArray, weights: FloatArray) -> FloatArray:
    """Return each row's placement value, from unsorted `scores`. The `weights` sum to 1 within each class."""
    _, ranks = np.unique(scores, return_inverse=True)

    def compute_weight_below(is_member: BoolArray) -> FloatArray:
        weight_by_rank = np.bincount(ranks, weights * is_member)
        return np.asarray((weight_by_rank.cumsum() - weight_by_rank / 2)[ranks])

    return np.where(is_positive, 1 - compute_weight_below(~is_positive), compute_weight_below(is_positive))


def compute_delong_influence(ranked: RankedRows, weights: FloatArray, clusters: IntArray | None) -> FloatArray:
    """Return each row's influence on 1 - AUC, scaled so that the squares of the units' sums add up to the variance."""
    influence = np.zeros(len(weights))
    rows_by_class = np.split(ranked.rows, [ranked.curve.n_negatives])
    for rows, placements in zip(rows_by_class, _compute_ranked_placements(ranked, weights), strict=True):
        n_units = len(rows) if clusters is None else len(np.unique(clusters[rows]))
        if n_units < 2:
            raise ValueError("method='delong' needs at least two rows, or groups, of each class.")
        class_weights = weights[rows] / weights[rows].sum()
        deviations = placements - (placements * class_weights).sum()
        influence[rows] = deviations * class_weights * math.sqrt(n_units / (n_units - 1))
    return influence


def compute_delong_error(influence: FloatArray, clusters: IntArray | None) -> float:
    """The influence values of a cluster are summed, as in Obuchowski (1997)."""
    unit_influence = influence if clusters is None else np.bincount(clusters, influence)
    return math.sqrt(np.square(unit_influence).sum())


def _compute_ranked_placements(ranked: RankedRows, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the placement values of the negatives and of the positives, from a curve's counts and without sorting."""
    curve = ranked.curve
    negative_rows, positive_rows = np.split(ranked.rows, [curve.n_negatives])
    n_above = curve.negatives_above.repeat(curve.positives_per_step)  # for each positive
    n_at_or_above = curve.negatives_at_or_above.repeat(curve.positives_per_step)
    negative_sums = np.concatenate([[0], weights[negative_rows].cumsum()])
    positive_placements = (negative_sums[n_above] + negative_sums[n_at_or_above]) / (2 * negative_sums[-1])
    # Twice the weight of the positives above each negative, plus once that of those tied with it.
    positive_weights = weights[positive_rows]
    increments = np.bincount(n_above, positive_weights, len(negative_sums))
    increments = increments + np.bincount(n_at_or_above, positive_weights, len(negative_sums))
    positive_sums = increments.cumsum()
    return 1 - positive_sums[:-1] / positive_sums[-1], positive_placements
