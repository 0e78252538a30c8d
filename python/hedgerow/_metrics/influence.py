"""Metrics as losses with influence functions, for many sets of predictions at once. Lower is better for all of them.

Predictions have shape (n_rows, n_cases, n_channels). A case is one set of predictions, such as those with one column
permuted. A channel is an output of a regressor, or one class of one output of a classifier.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hedgerow._metrics.delong import compute_misranked_fractions
from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import FloatArray

_MIN_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn's log_loss


class WeightedTargets(NamedTuple):
    y: FloatArray  # (n_rows, n_outputs): values, or the channel of each true class
    weights: FloatArray  # they sum to 1
    n_classes: list[int]  # of each output; empty for regression
    scale: float  # errors are divided by it before they are squared, to avoid overflow and underflow


class LossInfluence(NamedTuple):
    losses: FloatArray  # (n_cases,)
    influence: FloatArray  # (n_rows, n_cases), up to an additive constant


type InfluenceFunction = Callable[[WeightedTargets, FloatArray], LossInfluence]


def compute_mse_influence(targets: WeightedTargets, predictions: FloatArray) -> LossInfluence:
    squared_errors = _compute_scaled_squared_errors(targets, predictions)
    return _average_row_losses(targets, squared_errors.mean(axis=2) * targets.scale * targets.scale)


def compute_rmse_influence(targets: WeightedTargets, predictions: FloatArray) -> LossInfluence:
    squared_errors = _compute_scaled_squared_errors(targets, predictions)
    roots = np.sqrt(_average_rows(targets, squared_errors))
    influence = squared_errors / np.maximum(2 * roots, MIN_SCALE)
    return LossInfluence(targets.scale * roots.mean(axis=1), targets.scale * influence.mean(axis=2))


def compute_mae_influence(targets: WeightedTargets, predictions: FloatArray) -> LossInfluence:
    return _average_row_losses(targets, np.abs(predictions - targets.y[:, None]).mean(axis=2))


def compute_fvu_influence(targets: WeightedTargets, predictions: FloatArray) -> LossInfluence:
    """The loss is the fraction of variance unexplained, 1 - R^2."""
    squared_deviations = _compute_scaled_squared_errors(targets, _average_rows(targets, targets.y))
    variances = _average_rows(targets, squared_deviations)
    if not np.ptp(targets.y, axis=0).all():
        raise ValueError("y is constant, so R^2 is not defined. Use metric='mse'.")
    row_losses = _compute_scaled_squared_errors(targets, predictions) / variances
    unexplained = _average_rows(targets, row_losses)
    influence = row_losses - unexplained * squared_deviations / variances
    return LossInfluence(unexplained.mean(axis=1), influence.mean(axis=2))


def compute_brier_influence(targets: WeightedTargets, probabilities: FloatArray) -> LossInfluence:
    """As in scikit-learn, the Brier score of two classes counts only one of them."""
    output_weights = np.where(np.array(targets.n_classes) == 2, 0.5, 1) / len(targets.n_classes)
    channel_weights = np.repeat(output_weights, targets.n_classes)
    squares = np.einsum("ngc,ngc,c->ng", probabilities, probabilities, channel_weights)
    true_class_terms = (1 - 2 * _select_true_class(targets, probabilities)) * output_weights
    return _average_row_losses(targets, squares + true_class_terms.sum(axis=2))


def compute_log_loss_influence(targets: WeightedTargets, probabilities: FloatArray) -> LossInfluence:
    true_class_probabilities = np.maximum(_select_true_class(targets, probabilities), _MIN_PROBABILITY)
    return _average_row_losses(targets, -np.log(true_class_probabilities).mean(axis=2))


def compute_accuracy_influence(targets: WeightedTargets, probabilities: FloatArray) -> LossInfluence:
    """The loss is the error rate. A row is an error if any of its outputs is misclassified."""
    first_channels = np.cumsum([0, *targets.n_classes[:-1]])
    probabilities_by_output = np.split(probabilities, first_channels[1:], axis=2)
    predicted_classes = np.stack([output.argmax(axis=2) for output in probabilities_by_output], axis=2)
    is_error = (predicted_classes + first_channels != targets.y[:, None]).any(axis=2)
    return _average_row_losses(targets, is_error.astype(np.float64))


def compute_roc_auc_influence(targets: WeightedTargets, probabilities: FloatArray) -> LossInfluence:
    """The loss is 1 - AUC. A row's influence follows from its DeLong placement value."""
    is_positive = targets.y[:, 0] == 1
    if targets.n_classes != [2] or len(np.unique(is_positive)) < 2:
        raise ValueError("metric='roc_auc' needs y to have two classes. For more, use 'roc_auc_ovr'.")
    weights = targets.weights
    class_weights = np.where(is_positive, weights[is_positive].sum(), weights[~is_positive].sum())
    weights_within_class = weights / class_weights
    misranked = np.empty(probabilities.shape[:2])
    for case, scores in enumerate(probabilities[..., 1].T):
        misranked[:, case] = compute_misranked_fractions(scores, is_positive, weights_within_class)
    losses = _average_rows(targets, misranked / (2 * class_weights[:, None]))
    return LossInfluence(losses, (misranked - losses) / class_weights[:, None])


def _average_rows(targets: WeightedTargets, values: FloatArray) -> FloatArray:
    means: FloatArray = np.einsum("n,n...->...", targets.weights, values)
    return means


def _average_row_losses(targets: WeightedTargets, row_losses: FloatArray) -> LossInfluence:
    """A row's influence on a mean is its loss."""
    return LossInfluence(_average_rows(targets, row_losses), row_losses)


def _select_true_class(targets: WeightedTargets, probabilities: FloatArray) -> FloatArray:
    return np.take_along_axis(probabilities, targets.y.astype(np.intp)[:, None], axis=2)


def _compute_scaled_squared_errors(targets: WeightedTargets, predictions: FloatArray) -> FloatArray:
    return ((predictions - targets.y[:, None]) / targets.scale) ** 2
