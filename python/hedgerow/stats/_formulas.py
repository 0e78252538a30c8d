"""Statistics as smooth functions of sums over the rows, with their gradients for the delta method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

import numpy as np

from hedgerow._resampling.statistic import StabilizingTransform
from hedgerow._utils.numerics import round_down_to_power_of_two
from hedgerow._utils.types import FloatArray

type Total = float | FloatArray  # a number for the data, or one value per replicate
type Totals = Sequence[Total]  # one per term

# Heuristic: a difference below this fraction of its operands, about 500 machine epsilons, is only rounding error.
CANCELLATION_TOLERANCE = 1e-13
_MEDIAN_SUBSAMPLE_SIZE = 101  # heuristic: a shift only has to lie among the typical values


class Factor(NamedTuple):
    """A column x, standardized as x / scale - shift. `scale` is a power of two near max |x|, so powers stay finite."""

    column: int
    scale: float
    shift: float

    @classmethod
    def from_column(cls, column: int, values: FloatArray, is_centered: bool) -> Self:
        scale = round_down_to_power_of_two(max(values.max(), -values.min()))
        # A median, unlike the mean, is still a typical value in resamples that omit an outlier.
        subsample = values[:: max(1, len(values) // _MEDIAN_SUBSAMPLE_SIZE)]
        middle = len(subsample) // 2
        median = float(np.partition(subsample, middle)[middle])
        return cls(column, scale, median / scale if is_centered else 0.0)


class Term(NamedTuple):
    """A product of factors in one sample. An empty product is 1, so its total is the number of rows."""

    sample: int
    factors: tuple[Factor, ...]


@dataclass(frozen=True)
class Formula(ABC):
    """A function of the totals of `terms`. A subclass fills `terms` in `__post_init__`."""

    transform: ClassVar[StabilizingTransform | None] = None
    terms: list[Term] = field(init=False, default_factory=list, compare=False)

    @abstractmethod
    def compute_value(self, totals: Totals) -> Total:
        """Return the statistic, in the units of the data."""

    @abstractmethod
    def compute_gradient(self, totals: Totals) -> Totals:
        """Return the derivative of the value with respect to each total."""


@dataclass(frozen=True)
class ColumnFormula(Formula):
    """A formula of columns of one sample. totals[0] is the rows' count or weight, and PRODUCTS gives the rest."""

    sample: int
    factors: tuple[Factor, ...]
    weights: tuple[Factor, ...] = field(default=(), kw_only=True)  # empty, or one factor that multiplies every term

    PRODUCTS: ClassVar[tuple[tuple[int, ...], ...]]  # each is a tuple of indices into `factors`
    IS_CENTERED: ClassVar[bool] = True  # whether the factors may be shifted

    def __post_init__(self) -> None:
        for product in ((), *self.PRODUCTS):
            product_factors = [self.factors[index] for index in product]
            self.terms.append(Term(self.sample, (*self.weights, *product_factors)))


def compute_sum_of_squares(total: Total, total_of_squares: Total, n_rows: Total) -> FloatArray:
    """Return the sum of squares about the mean, or exactly 0 where it is only rounding error."""
    sum_of_squares = total_of_squares - total * total / n_rows
    return np.where(sum_of_squares > CANCELLATION_TOLERANCE * total_of_squares, sum_of_squares, 0.0)


class Mean(ColumnFormula):
    PRODUCTS: ClassVar[tuple[tuple[int, ...], ...]] = ((0,),)

    def compute_value(self, totals: Totals) -> Total:
        n_rows, sum_x = totals
        mean = sum_x / n_rows
        mean += self.factors[0].shift
        mean *= self.factors[0].scale
        return mean

    def compute_gradient(self, totals: Totals) -> Totals:
        n_rows, sum_x = totals
        d_sum_x = self.factors[0].scale / n_rows
        return sum_x * (-d_sum_x / n_rows), d_sum_x


@dataclass(frozen=True)
class Variance(ColumnFormula):
    ddof: int = 1

    PRODUCTS: ClassVar[tuple[tuple[int, ...], ...]] = ((0,), (0, 0))
    transform: ClassVar[StabilizingTransform | None] = StabilizingTransform(np.log, np.reciprocal, np.exp)

    def compute_value(self, totals: Totals) -> Total:
        scale = self.factors[0].scale
        return self._compute_scaled_variance(totals) * scale * scale

    def compute_gradient(self, totals: Totals) -> Totals:
        scale = self.factors[0].scale
        return [derivative * scale * scale for derivative in self._compute_scaled_gradient(totals)]

    def _compute_scaled_variance(self, totals: Totals) -> FloatArray:
        n_rows, sum_x, sum_xx = totals
        degrees_of_freedom: Total = np.maximum(n_rows - self.ddof, 0)
        return compute_sum_of_squares(sum_x, sum_xx, n_rows) / degrees_of_freedom

    def _compute_scaled_gradient(self, totals: Totals) -> Totals:
        n_rows, sum_x, _ = totals
        mean = sum_x / n_rows
        degrees_of_freedom = np.maximum(n_rows - self.ddof, 0)
        d_n_rows = (mean * mean - self._compute_scaled_variance(totals)) / degrees_of_freedom
        return d_n_rows, -2 * mean / degrees_of_freedom, 1 / degrees_of_freedom


class StandardDeviation(Variance):
    def compute_value(self, totals: Totals) -> Total:
        return np.sqrt(self._compute_scaled_variance(totals)) * self.factors[0].scale

    def compute_gradient(self, totals: Totals) -> Totals:
        scale = self.factors[0].scale
        twice_std = 2 * np.sqrt(self._compute_scaled_variance(totals))
        return [derivative / twice_std * scale for derivative in self._compute_scaled_gradient(totals)]


class Ratio(ColumnFormula):
    PRODUCTS: ClassVar[tuple[tuple[int, ...], ...]] = ((0,), (1,))
    IS_CENTERED: ClassVar[bool] = False

    def compute_value(self, totals: Totals) -> Total:
        _, numerator, denominator = totals
        return numerator / denominator * (self.factors[0].scale / self.factors[1].scale)

    def compute_gradient(self, totals: Totals) -> Totals:
        _, _, denominator = totals
        d_numerator = self.factors[0].scale / self.factors[1].scale / denominator
        return 0.0, d_numerator, -self.compute_value(totals) / denominator


def _compute_fisher_derivative(correlation: Total) -> Total:
    return 1 / (1 - correlation * correlation)


class Correlation(ColumnFormula):
    PRODUCTS: ClassVar[tuple[tuple[int, ...], ...]] = ((0,), (1,), (0, 0), (1, 1), (0, 1))
    transform: ClassVar[StabilizingTransform | None] = StabilizingTransform(
        np.arctanh, _compute_fisher_derivative, np.tanh
    )

    def compute_value(self, totals: Totals) -> Total:
        n_rows, sum_x, sum_y, sum_xx, sum_yy, sum_xy = totals
        x_sum_of_squares = compute_sum_of_squares(sum_x, sum_xx, n_rows)
        y_sum_of_squares = compute_sum_of_squares(sum_y, sum_yy, n_rows)
        denominator = np.sqrt(x_sum_of_squares * y_sum_of_squares)
        correlation = (sum_xy - sum_x * sum_y / n_rows) / denominator
        return np.where(denominator > 0, np.clip(correlation, -1, 1), np.nan)

    def compute_gradient(self, totals: Totals) -> Totals:
        n_rows, sum_x, sum_y, sum_xx, sum_yy, _ = totals
        correlation = self.compute_value(totals)
        x_sum_of_squares = compute_sum_of_squares(sum_x, sum_xx, n_rows)
        y_sum_of_squares = compute_sum_of_squares(sum_y, sum_yy, n_rows)
        mean_x = sum_x / n_rows
        mean_y = sum_y / n_rows
        d_sum_xx = -correlation / (2 * x_sum_of_squares)
        d_sum_yy = -correlation / (2 * y_sum_of_squares)
        d_sum_xy = 1 / np.sqrt(x_sum_of_squares * y_sum_of_squares)
        d_n_rows = d_sum_xx * mean_x * mean_x + d_sum_yy * mean_y * mean_y + d_sum_xy * mean_x * mean_y
        d_sum_x = -2 * mean_x * d_sum_xx - mean_y * d_sum_xy
        d_sum_y = -2 * mean_y * d_sum_yy - mean_x * d_sum_xy
        return d_n_rows, d_sum_x, d_sum_y, d_sum_xx, d_sum_yy, d_sum_xy


def compute_contrast(first: Total, second: Total, is_relative: bool) -> Total:
    return first / second - 1 if is_relative else first - second


@dataclass(frozen=True)
class Contrast(Formula):
    """The difference, or the relative difference, of two formulas."""

    first: Formula
    second: Formula
    is_relative: bool

    def __post_init__(self) -> None:
        self.terms.extend(self.first.terms + self.second.terms)

    def compute_value(self, totals: Totals) -> Total:
        first_totals, second_totals = self._split_totals(totals)
        first_value = self.first.compute_value(first_totals)
        second_value = self.second.compute_value(second_totals)
        return compute_contrast(first_value, second_value, self.is_relative)

    def compute_gradient(self, totals: Totals) -> Totals:
        first_totals, second_totals = self._split_totals(totals)
        first_gradient = self.first.compute_gradient(first_totals)
        second_gradient = self.second.compute_gradient(second_totals)
        if not self.is_relative:
            return [*first_gradient, *(-derivative for derivative in second_gradient)]
        second_value = self.second.compute_value(second_totals)
        ratio = self.compute_value(totals) + 1
        return [
            *(derivative / second_value for derivative in first_gradient),
            *(-derivative / second_value * ratio for derivative in second_gradient),
        ]

    def _split_totals(self, totals: Totals) -> tuple[Totals, Totals]:
        n_first_terms = len(self.first.terms)
        return totals[:n_first_terms], totals[n_first_terms:]
