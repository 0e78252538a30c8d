"""Proper scoring rules for a predictive distribution that is specified by its quantiles.

The quantile function is interpolated and extrapolated linearly in the normal score z, so a normal distribution is
scored exactly. K knots divide the z axis into K + 1 segments, of which the first and last are the tails.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from hedgerow._utils.types import FloatArray, IntArray

_KNOT_SPACING = 0.25
NORMAL_SCORES = np.arange(-10, 11, dtype=np.float64) * _KNOT_SPACING
_MAX_NORMAL_SCORE = 40  # the normal density underflows to 0 here, so this is equivalent to infinity
_MAX_SQUARABLE = 1e150  # its square is finite


class ProperScores(NamedTuple):
    crps: FloatArray  # the continuous ranked probability score
    log_density: FloatArray


class _Segments(NamedTuple):
    """In each segment, quantile - y = intercept + slope * z. The shapes are (n_rows, n_knots + 1)."""

    intercepts: FloatArray
    slopes: FloatArray

    def take(self, segment_indices: IntArray) -> _Segments:
        """Return one segment for each row."""
        rows = np.arange(len(segment_indices))
        return _Segments(self.intercepts[rows, segment_indices], self.slopes[rows, segment_indices])


def compute_proper_scores(quantiles: FloatArray, knots: FloatArray, y: FloatArray) -> ProperScores:
    """Score each row. `quantiles` is (n_rows, n_knots), and `knots` is a symmetric range of NORMAL_SCORES.

    Where several quantiles equal y, the distribution has an atom, whose probability replaces the density.
    """
    differences = quantiles - y[:, None]
    segments = _fit_segments(differences, knots)
    y_segment_indices = (differences < 0).sum(axis=1)
    y_segments = segments.take(y_segment_indices)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        y_scores = -y_segments.intercepts / y_segments.slopes
        y_scores = np.nan_to_num(y_scores, posinf=_MAX_SQUARABLE, neginf=-_MAX_SQUARABLE)
        log_density = -y_scores * y_scores / 2 - np.log(y_segments.slopes * math.sqrt(2 * math.pi))
    tie_counts = (differences == 0).sum(axis=1)
    is_atom = tie_counts > 1
    log_density[is_atom] = np.log(_compute_atom_masses(knots, y_segment_indices[is_atom], tie_counts[is_atom]))
    return ProperScores(
        crps=_compute_crps(segments, knots, y_segment_indices, y_scores),
        log_density=np.where(np.isnan(log_density), -np.inf, log_density),
    )


def _compute_normal_density(z: FloatArray) -> FloatArray:
    return np.asarray(np.exp(-z * z / 2) / math.sqrt(2 * math.pi))


def _fit_segments(differences: FloatArray, knots: FloatArray) -> _Segments:
    inner_slopes = np.diff(differences, axis=1) / _KNOT_SPACING
    # A tail's slope is at least the mean slope of its half, because the quantiles may be flat at a bound of the data.
    medians = differences[:, len(knots) // 2]
    lower_half_slopes = (medians - differences[:, 0]) / -knots[0]
    upper_half_slopes = (differences[:, -1] - medians) / knots[-1]
    fallback_slopes = lower_half_slopes + upper_half_slopes
    min_lower_slopes = np.where(lower_half_slopes > 0, lower_half_slopes, fallback_slopes)
    min_upper_slopes = np.where(upper_half_slopes > 0, upper_half_slopes, fallback_slopes)
    lower_tail_slopes = np.maximum(inner_slopes[:, 0], min_lower_slopes)
    upper_tail_slopes = np.maximum(inner_slopes[:, -1], min_upper_slopes)
    slopes = np.column_stack([lower_tail_slopes, inner_slopes, upper_tail_slopes])
    knot_indices = np.maximum(np.arange(len(knots) + 1) - 1, 0)  # a knot on each segment
    intercepts = differences[:, knot_indices] - slopes * knots[knot_indices]
    return _Segments(intercepts, slopes)


def _compute_crps(
    segments: _Segments, knots: FloatArray, y_segment_indices: IntArray, y_scores: FloatArray
) -> FloatArray:
    """Return 2 * the integral over levels p of (1[q(p) > y] - p) * (q(p) - y), in closed form on each segment."""
    intercepts, slopes = segments
    edges = np.concatenate([[-_MAX_NORMAL_SCORE], knots, [_MAX_NORMAL_SCORE]])
    edge_cdf = ndtr(edges)
    edge_pdf = _compute_normal_density(edges)

    # The integral of q - y where q > y: the segments above y, and the upper end of the segment that contains y.
    segment_integrals = intercepts * np.diff(edge_cdf) - slopes * np.diff(edge_pdf)
    is_above_y = np.arange(len(knots) + 1) > y_segment_indices[:, None]
    full_integrals = np.where(is_above_y, segment_integrals, 0).sum(axis=1)
    y_segments = segments.take(y_segment_indices)
    upper_edge_indices = y_segment_indices + 1
    y_scores = y_scores.clip(edges[y_segment_indices], edges[upper_edge_indices])
    cdf_increments = edge_cdf[upper_edge_indices] - ndtr(y_scores)
    pdf_increments = edge_pdf[upper_edge_indices] - _compute_normal_density(y_scores)
    partial_integrals = y_segments.intercepts * cdf_increments - y_segments.slopes * pdf_increments

    # The integral of p * (q - y), from the antiderivatives of cdf * pdf and z * cdf * pdf.
    intercept_factors = np.diff(edge_cdf**2 / 2)
    slope_factors = np.diff(ndtr(math.sqrt(2) * edges) / (2 * math.sqrt(math.pi)) - edge_pdf * edge_cdf)
    weighted_integrals = (intercepts * intercept_factors + slopes * slope_factors).sum(axis=1)
    return np.asarray(2 * (full_integrals + partial_integrals - weighted_integrals))


def _compute_atom_masses(knots: FloatArray, first_knot_indices: IntArray, knot_counts: IntArray) -> FloatArray:
    """Return the probability of each run of equal quantiles. It extends halfway to the adjacent knots."""
    boundary_cdf = np.concatenate([[0], ndtr(knots[1:] - _KNOT_SPACING / 2), [1]])
    return np.asarray(boundary_cdf[first_knot_indices + knot_counts] - boundary_cdf[first_knot_indices])
