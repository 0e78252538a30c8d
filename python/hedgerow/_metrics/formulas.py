"""Metrics as functions of sums over the rows, and their variance-stabilizing transforms."""

from dataclasses import dataclass

import numpy as np

from hedgerow._resampling.statistic import StabilizingTransform
from hedgerow.stats._formulas import ColumnFormula, Formula, Mean, Term, Total, Totals, compute_sum_of_squares


class RootMeanSquare(ColumnFormula):
    PRODUCTS = ((0, 0),)
    IS_CENTERED = False

    def compute_value(self, totals: Totals) -> Total:
        count, sum_of_squares = totals
        return np.sqrt(sum_of_squares / count) * self.factors[0].scale

    def compute_gradient(self, totals: Totals) -> Totals:
        count, sum_of_squares = totals
        half_value = self.compute_value(totals) / 2
        return -half_value / count, half_value / sum_of_squares


class Perplexity(Mean):
    def compute_value(self, totals: Totals) -> Total:
        return np.exp(super().compute_value(totals))

    def compute_gradient(self, totals: Totals) -> Totals:
        return [derivative * self.compute_value(totals) for derivative in super().compute_gradient(totals)]


class UnexplainedVariance(ColumnFormula):
    """The sum of squared errors over the total sum of squares. Its columns are (errors, y)."""

    PRODUCTS = ((0, 0), (1,), (1, 1))

    def compute_value(self, totals: Totals) -> Total:
        count, squared_errors, sum_y, sum_yy = totals
        total_sum_of_squares = compute_sum_of_squares(sum_y, sum_yy, count)
        fraction = np.where(total_sum_of_squares > 0, squared_errors / total_sum_of_squares, np.nan)
        return fraction * self._squared_scale_ratio

    def compute_gradient(self, totals: Totals) -> Totals:
        count, _, sum_y, sum_yy = totals
        total_sum_of_squares = compute_sum_of_squares(sum_y, sum_yy, count)
        mean = sum_y / count
        d_sum_yy = -self.compute_value(totals) / total_sum_of_squares
        d_squared_errors = self._squared_scale_ratio / total_sum_of_squares
        return d_sum_yy * mean * mean, d_squared_errors, -2 * d_sum_yy * mean, d_sum_yy

    @property
    def _squared_scale_ratio(self) -> float:
        return (self.factors[0].scale / self.factors[1].scale) ** 2


@dataclass(frozen=True)
class LinearCombination(Formula):
    """A constant plus multiples of other formulas: a mean over outputs, or a difference between models."""

    constant: float
    components: list[tuple[float, Formula]]  # (coefficient, formula)

    def __post_init__(self) -> None:
        self.terms[:] = dict.fromkeys(term for _, formula in self.components for term in formula.terms)

    def compute_value(self, totals: Totals) -> Total:
        return self.constant + sum(
            coefficient * formula.compute_value(self._select_totals(formula, totals))
            for coefficient, formula in self.components
        )

    def compute_gradient(self, totals: Totals) -> Totals:
        gradient: dict[Term, Total] = dict.fromkeys(self.terms, 0.0)
        for coefficient, formula in self.components:
            derivatives = formula.compute_gradient(self._select_totals(formula, totals))
            for term, derivative in zip(formula.terms, derivatives, strict=True):
                # The derivative of an RMSE of 0 is not finite, but it multiplies a variance of 0.
                gradient[term] = gradient[term] + coefficient * np.where(np.isfinite(derivative), derivative, 0)
        return list(gradient.values())

    def _select_totals(self, formula: Formula, totals: Totals) -> Totals:
        return [totals[self.terms.index(term)] for term in formula.terms]


# Pickles refer to these functions through schemas/results.py, so they cannot be lambdas.
def _transform_r2(r2: Total) -> Total:
    return -np.log1p(-r2)


def _differentiate_r2_transform(r2: Total) -> Total:
    return 1 / (1 - r2)


def _invert_r2_transform(transformed: Total) -> Total:
    return -np.expm1(-transformed)


def _transform_perplexity(perplexity: Total) -> Total:
    return np.log(np.log(perplexity))


def _differentiate_perplexity_transform(perplexity: Total) -> Total:
    return 1 / (perplexity * np.log(perplexity))


def _invert_perplexity_transform(transformed: Total) -> Total:
    return np.exp(np.exp(transformed))


LOG_TRANSFORM = StabilizingTransform(np.log, np.reciprocal, np.exp)
R2_TRANSFORM = StabilizingTransform(_transform_r2, _differentiate_r2_transform, _invert_r2_transform)
PERPLEXITY_TRANSFORM = StabilizingTransform(
    _transform_perplexity, _differentiate_perplexity_transform, _invert_perplexity_transform
)
