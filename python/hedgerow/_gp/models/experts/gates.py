"""Logistic gates, which weight the experts at each point, and the proposal of candidate gates."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hedgerow._utils.types import FloatArray, IntArray

_MIN_EXPERT_WEIGHT = 1e-6  # an expert with a smaller weight at a point is not evaluated there
_TIE_TOLERANCE = 1e-12  # relative to the range of the projections
# The remaining constants are heuristics.
_CATEGORICAL_GATE_WIDTH = 0.01  # makes the gate a step function of the 0/1 indicator
_MIN_SQUARED_RESIDUAL = 1e-6
_MAX_SQUARED_RESIDUAL = 12  # so that one outlier does not cause a split
_LOG_RESIDUAL_OFFSET = 0.02  # limits the influence of residuals near 0 on a regression of their logarithms
_JUMP_HALF_WINDOW = 2  # the rows on each side of a split whose residuals indicate a discontinuity
_SCORE_DECIMALS = 6  # rounding errors must not reorder tied candidates


class Gate(NamedTuple):
    """A logistic function of a linear combination of numeric columns, or of the indicator of one category."""

    columns: tuple[int, ...]
    centers: FloatArray
    weights: FloatArray
    category: float | None = None  # the code, for a categorical gate
    threshold: float = 0.0
    width: float = 1.0

    def project_points(self, points: FloatArray) -> FloatArray:
        values = points[:, self.columns]
        if self.category is not None:
            return np.where(values[:, 0] == self.category, 1.0, 0.0)
        return np.asarray(((values - self.centers) * self.weights).sum(axis=1))

    def compute_logits(self, points: FloatArray) -> FloatArray:
        return (self.project_points(points) - self.threshold) / self.width


type GatePath = list[tuple[Gate, int]]  # the gates from the root to a leaf, with the branch taken: -1 or 1


class GateTree(NamedTuple):
    """A binary tree of gates, whose leaves are the experts."""

    paths: list[GatePath]

    def compute_weights(self, points: FloatArray) -> FloatArray:
        """Return the mixture weights, of shape (n_experts, n_points)."""
        weights = np.ones((len(self.paths), len(points)))
        for expert_weights, path in zip(weights, self.paths, strict=True):
            for gate, branch in path:
                expert_weights *= expit(branch * gate.compute_logits(points))
        weights[weights < _MIN_EXPERT_WEIGHT] = 0
        return np.asarray(weights / weights.sum(axis=0))

    def partition_rows(self, points: FloatArray) -> Iterator[IntArray]:
        """Yield the rows that each expert receives if the gates are treated as hard splits."""
        for path in self.paths:
            is_inside = np.ones(len(points), dtype=bool)
            for gate, branch in path:
                is_inside &= (gate.compute_logits(points) > 0) == (branch > 0)
            yield np.flatnonzero(is_inside)


class SplitCandidates:
    """The thresholds along a gate's direction that leave at least `min_rows` rows on each side."""

    def __init__(self, gate: Gate, points: FloatArray, min_rows: int) -> None:
        projections = gate.project_points(points)
        self._gate = gate
        self._order = projections.argsort(kind="stable")
        self._projections = projections[self._order]
        left_counts = np.flatnonzero(np.diff(self._projections) > _TIE_TOLERANCE * np.ptp(projections)) + 1
        is_allowed = (left_counts >= min_rows) & (left_counts <= len(points) - min_rows)
        self.left_counts: IntArray = left_counts[is_allowed]  # the number of rows under each threshold

    def compute_left_sums(self, values: FloatArray, extra_rows: int = 0) -> FloatArray:
        """Return the sum of `values` over the first `left_counts + extra_rows` rows in projection order."""
        return np.asarray(values[self._order].cumsum()[self.left_counts - 1 + extra_rows])

    def create_gate(self, index: int) -> Gate:
        """Return the gate at a threshold. Its width is half the mean spacing of the six nearest rows."""
        left_count = self.left_counts[index]
        projections = self._projections
        mean_spacing = float(projections[left_count + 2] - projections[left_count - 3]) / 5
        return self._gate._replace(
            threshold=float(projections[left_count - 1] + projections[left_count]) / 2,
            width=mean_spacing / 2 if self._gate.category is None else _CATEGORICAL_GATE_WIDTH,
        )


def propose_gates(
    points: FloatArray, squared_residuals: FloatArray, categorical_columns: Sequence[int], min_rows: int
) -> list[Gate]:
    """Return two gates for each direction, in decreasing order of a likelihood ratio.

    `squared_residuals` are squared standardized leave-one-out residuals. Their mean changes where the noise or the
    smoothness does, and they peak at a discontinuity. One gate is proposed for each of these two alternatives.
    """
    squared_residuals = np.clip(squared_residuals, _MIN_SQUARED_RESIDUAL, _MAX_SQUARED_RESIDUAL)
    window_size = 2 * _JUMP_HALF_WINDOW
    scored_gates: list[tuple[float, Gate]] = []
    for direction in _iterate_directions(points, squared_residuals, categorical_columns, min_rows):
        splits = SplitCandidates(direction, points, min_rows)
        if not len(splits.left_counts):
            continue
        left_sums = splits.compute_left_sums(squared_residuals)
        window_sums = splits.compute_left_sums(squared_residuals, _JUMP_HALF_WINDOW)
        window_sums -= splits.compute_left_sums(squared_residuals, -_JUMP_HALF_WINDOW)
        change_scores = _score_variance_split(squared_residuals, left_sums, splits.left_counts)
        # The floor keeps a window of small residuals from scoring as a discontinuity.
        jump_scores = _score_variance_split(squared_residuals, np.maximum(window_sums, window_size), window_size)
        for scores in change_scores, jump_scores:
            scored_gates.append((scores.max(), splits.create_gate(int(scores.argmax()))))
    scored_gates.sort(key=lambda scored_gate: -round(scored_gate[0], _SCORE_DECIMALS))
    return [gate for _, gate in scored_gates]


def _score_variance_split(squared_residuals: FloatArray, sums: FloatArray, counts: IntArray | int) -> FloatArray:
    """Return twice the profile log likelihood, up to a constant, of separate variances for a subset and the rest."""
    other_sums = np.maximum(squared_residuals.sum() - sums, _MIN_SQUARED_RESIDUAL)
    other_counts = len(squared_residuals) - counts
    variances: FloatArray = sums / counts
    other_variances: FloatArray = other_sums / other_counts
    return np.asarray(-counts * np.log(variances) - other_counts * np.log(other_variances))


def _iterate_directions(
    points: FloatArray, squared_residuals: FloatArray, categorical_columns: Sequence[int], min_rows: int
) -> Iterator[Gate]:
    """Yield each frequent category, each numeric column, and the gradient of the log squared residuals."""
    for column in categorical_columns:
        codes, counts = np.unique(points[:, column], return_counts=True)
        frequent_codes = codes[counts >= min_rows]
        if len(codes) == 2:  # both categories give the same split
            frequent_codes = frequent_codes[:1]
        for code in frequent_codes:
            yield Gate((column,), centers=np.zeros(0), weights=np.zeros(0), category=float(code))
    columns = tuple(
        column
        for column, values in enumerate(points.T)
        if column not in categorical_columns and values.min() < values.max()
    )
    half_minima = points[:, columns].min(axis=0) / 2
    half_maxima = points[:, columns].max(axis=0) / 2
    centers = half_minima + half_maxima
    inverse_scales = 1 / (half_maxima - half_minima)
    for j, column in enumerate(columns):
        yield Gate((column,), centers[j : j + 1], inverse_scales[j : j + 1])
    if len(columns) > 1:
        design = np.column_stack([np.ones(len(points)), (points[:, columns] - centers) * inverse_scales])
        coefficients = np.linalg.lstsq(design, np.log(squared_residuals + _LOG_RESIDUAL_OFFSET))[0]
        yield Gate(columns, centers, inverse_scales * coefficients[1:])
