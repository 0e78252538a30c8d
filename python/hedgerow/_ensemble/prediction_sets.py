"""Conformal prediction sets for classification (Sadinle, Lei and Wasserman, 2019)."""

import numpy as np
from scipy.sparse import csr_array

from hedgerow._ensemble.conformal import CalibrationSet, ScoreDistribution, warn_too_few_rows
from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import Array, BoolArray, FloatArray
from hedgerow._utils.warnings import warn

# The weight of the confusion rates in a score, which is small enough that they only break ties.
_TIE_BREAK_WEIGHT = 1e-6
# Equal probabilities can differ by rounding.
_SCORE_TOLERANCE = 1e-12
# Heuristic: sets are uninformative if they include more than this fraction of the classes with probability 0.
_MAX_ZERO_PROBABILITY_FRACTION = 0.6


class SetPredictor:
    """The prediction sets of one output. A set includes each class whose nonconformity score is within a threshold."""

    def __init__(self, oob_probabilities: FloatArray, y: FloatArray, calibration_set: CalibrationSet) -> None:
        probabilities = oob_probabilities[calibration_set.rows]
        n_rows, n_classes = probabilities.shape
        weights = calibration_set.weights
        true_classes = y[calibration_set.rows].astype(np.intp)
        predicted_classes = probabilities.argmax(axis=1)

        self._calibration_set = calibration_set
        self._true_classes = true_classes
        self._confusion = csr_array((weights, (predicted_classes, true_classes)), (n_classes, n_classes))
        predicted_totals = np.bincount(predicted_classes, weights, n_classes)
        self._tie_break_factors = _TIE_BREAK_WEIGHT / np.maximum(predicted_totals, MIN_SCALE)

        scores = self._compute_scores(probabilities)[np.arange(n_rows), true_classes]
        # Leave each row out of the confusion rate that breaks its tie.
        scores = scores + weights * self._tie_break_factors[predicted_classes]
        self._calibration_scores = np.where(predicted_classes == true_classes, 0, scores)
        self._marginal_distribution = ScoreDistribution(self._calibration_scores, calibration_set)

    def predict_sets(self, probabilities: FloatArray, level: float, by_class: bool, labels: Array) -> BoolArray:
        """Return a mask shaped like `probabilities`. `labels` names the classes in warnings."""
        if by_class:
            thresholds = [
                self._compute_class_threshold(index, label, level) for index, label in enumerate(labels.tolist())
            ]
        else:
            thresholds = [_compute_threshold(self._marginal_distribution, level, "Every set includes every class.")]
        sets = np.asarray(self._compute_scores(probabilities) <= np.add(thresholds, _SCORE_TOLERANCE))

        has_zero_probability = (probabilities == 0) & np.isfinite(thresholds)
        n_included = np.count_nonzero(sets & has_zero_probability)
        if n_included > _MAX_ZERO_PROBABILITY_FRACTION * np.count_nonzero(has_zero_probability):
            warn(
                "Too many out-of-bag rows have probability 0 for their true class, so the sets include classes with "
                "probability 0 and are uninformative. Raise n_estimators or min_samples_leaf, or bag an estimator that "
                "has predict_proba."
            )
        return sets

    def _compute_scores(self, probabilities: FloatArray) -> FloatArray:
        """Return 1 - probability, or 0 for the predicted class. Ties favor the classes most often confused with it."""
        predicted_classes = probabilities.argmax(axis=1)
        tie_breaks = self._confusion[predicted_classes].toarray() * self._tie_break_factors[predicted_classes, None]
        scores: FloatArray = 1 - probabilities - tie_breaks
        scores[np.arange(len(scores)), predicted_classes] = 0
        return scores

    def _compute_class_threshold(self, class_index: int, label: object, level: float) -> float:
        indices = np.flatnonzero(self._true_classes == class_index)
        distribution = None
        if len(indices):
            distribution = ScoreDistribution(
                self._calibration_scores[indices], self._calibration_set.select_rows(indices)
            )
        return _compute_threshold(distribution, level, "Every set includes that class.", f" of class {label!r}")


def _compute_threshold(
    distribution: ScoreDistribution | None, level: float, consequence: str, qualifier: str = ""
) -> float:
    """Return infinity, with a warning, if there are too few calibration rows for `level`."""
    if distribution is not None and distribution.supports_tail(1 - level):
        return distribution.compute_upper_bound(level)
    effective_size = 0 if distribution is None else distribution.effective_size
    warn_too_few_rows(effective_size, 1 - level, consequence, qualifier)
    return np.inf
