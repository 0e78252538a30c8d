"""The definitions of the metrics that are functions of sums of per-row losses."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hedgerow._metrics.formulas import (
    LOG_TRANSFORM,
    PERPLEXITY_TRANSFORM,
    R2_TRANSFORM,
    Perplexity,
    RootMeanSquare,
    UnexplainedVariance,
)
from hedgerow._resampling.statistic import StabilizingTransform
from hedgerow._utils.types import Array, FloatArray
from hedgerow.stats._formulas import ColumnFormula, Mean


@dataclass(frozen=True, kw_only=True)
class Loss:
    # From (predicted values, true values), or from (probabilities, the column of each row's true class).
    compute_row_losses: Callable[[Array, Array], FloatArray]
    # From (baseline, fractions): how much worse a perfect score gets if those fractions of the rows are mispredicted.
    # The baseline is the mean absolute deviation of y or, for probabilities, 1 / the true class's probability.
    compute_unseen_shift: Callable[[float, FloatArray], FloatArray]
    formula: type[ColumnFormula] = Mean
    transform: StabilizingTransform = LOG_TRANSFORM
    squares_row_losses: bool = False  # whether `formula` sums their squares
    is_complement: bool = False  # whether the metric is 1 - `formula`, so that higher is better
    exponent: float = 1  # the transformed metric is this times the logarithm of the summed losses, plus a constant


def _compute_errors(predicted: Array, true: Array) -> FloatArray:
    return np.asarray(predicted - true)


def _compute_absolute_errors(predicted: Array, true: Array) -> FloatArray:
    return np.asarray(np.abs(predicted - true))


def _compute_squared_errors(predicted: Array, true: Array) -> FloatArray:
    return np.asarray(np.square(predicted - true))


def _compute_log_losses(probabilities: Array, true_columns: Array) -> FloatArray:
    epsilon = np.finfo(probabilities.dtype).eps  # scikit-learn clips to the same range
    true_class_probabilities = probabilities[np.arange(len(true_columns)), true_columns].clip(epsilon, 1 - epsilon)
    return np.asarray(-np.log(true_class_probabilities.astype(np.float64)))


def _compute_brier_losses(probabilities: Array, true_columns: Array) -> FloatArray:
    """As in scikit-learn, the Brier score of two classes counts only one of them."""
    errors = probabilities.astype(np.float64)
    errors[np.arange(len(true_columns)), true_columns] -= 1
    divisor = 2 if errors.shape[1] == 2 else 1
    return np.asarray(np.einsum("nk,nk->n", errors, errors) / divisor)


LOG_LOSS = Loss(
    compute_row_losses=_compute_log_losses,
    compute_unseen_shift=lambda baseline, fractions: math.log(baseline) * fractions,
)
BRIER = Loss(compute_row_losses=_compute_brier_losses, compute_unseen_shift=lambda _, fractions: fractions / 2)
PERPLEXITY = Loss(
    compute_row_losses=_compute_log_losses,
    compute_unseen_shift=lambda baseline, fractions: baseline**fractions - 1,
    formula=Perplexity,
    transform=PERPLEXITY_TRANSFORM,
)
RMSE = Loss(
    compute_row_losses=_compute_errors,
    compute_unseen_shift=lambda baseline, fractions: baseline * np.sqrt(fractions),
    formula=RootMeanSquare,
    squares_row_losses=True,
    exponent=0.5,
)
MSE = Loss(
    compute_row_losses=_compute_squared_errors,
    compute_unseen_shift=lambda baseline, fractions: baseline * baseline * fractions,
)
MAE = Loss(
    compute_row_losses=_compute_absolute_errors, compute_unseen_shift=lambda baseline, fractions: baseline * fractions
)
FVU = Loss(
    compute_row_losses=_compute_errors,
    compute_unseen_shift=lambda _, fractions: fractions,
    formula=UnexplainedVariance,
    squares_row_losses=True,
)
R2 = replace(FVU, transform=R2_TRANSFORM, is_complement=True, exponent=-1)
