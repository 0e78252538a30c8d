"""The mergeable state of a streaming bootstrap."""

import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from hedgerow._utils.types import FloatArray
from hedgerow.stats._formulas import Factor, Formula, Term
from hedgerow.stats._sums import BoundSumStatistic

_MAX_SCALE_RATIO = 2**64  # heuristic: powers of a larger ratio of two chunks' scales could overflow


class StreamRowRange(NamedTuple):
    """Rows whose weights a stream has drawn. Streams with overlapping ranges are not independent."""

    seed: int
    sample: int
    start: int
    stop: int

    def shares_source(self, other: StreamRowRange) -> bool:
        return self.seed == other.seed and self.sample == other.sample

    def overlaps(self, other: StreamRowRange) -> bool:
        return self.shares_source(other) and self.start < other.stop and other.start < self.stop


class StreamTotals(NamedTuple):
    formulas: list[Formula]
    signature: tuple[tuple[int, ...], list[str] | None, bool]  # the statistic's shape, its output names, and `paired`
    totals: dict[Term, FloatArray]  # of each resample, and last of the data
    n_trials: int | None
    column_names: list[Any] | None  # if the chunks are frames

    @property
    def paired(self) -> bool:
        return self.signature[2]

    @property
    def max_scale(self) -> float:
        return max(factor.scale for term in self.totals for factor in term.factors)

    @property
    def min_sample_size(self) -> float:
        return float(min(total[-1] for term, total in self.totals.items() if not term.factors))

    def create_statistic(self) -> BoundSumStatistic:
        """Return the statistic without data, which can evaluate its formulas on totals."""
        shape, output_names, _ = self.signature
        return BoundSumStatistic([], self.formulas, shape, output_names)

    def merge(self, other: StreamTotals) -> StreamTotals:
        if other.signature != self.signature:
            raise ValueError(
                f"These rows have (shape, columns, paired) {other.signature}, and earlier ones had {self.signature}."
            )
        if self.column_names and other.column_names and self.column_names != other.column_names:
            raise ValueError(
                f"These rows have the columns {other.column_names}, and earlier ones had {self.column_names}."
            )
        if other.max_scale > _MAX_SCALE_RATIO * self.max_scale:
            return other.merge(self)
        other_factors = {(term.sample, factor.column): factor for term in other.totals for factor in term.factors}
        totals = {
            term: _add_converted_total(total, term, other.totals, other_factors) for term, total in self.totals.items()
        }
        return self._replace(
            totals=totals,
            n_trials=self.n_trials + other.n_trials if self.n_trials and other.n_trials else None,
            column_names=self.column_names or other.column_names,
        )


def merge_row_ranges(row_ranges: Iterable[StreamRowRange]) -> list[StreamRowRange]:
    """Sort the ranges, and join those that are adjacent."""
    merged: list[StreamRowRange] = []
    for row_range in sorted(row_ranges):
        if merged and merged[-1].shares_source(row_range) and merged[-1].stop == row_range.start:
            merged[-1] = merged[-1]._replace(stop=row_range.stop)
        else:
            merged.append(row_range)
    return merged


def _add_converted_total(
    total: FloatArray, term: Term, other_totals: dict[Term, FloatArray], other_factors: dict[tuple[int, int], Factor]
) -> FloatArray:
    """Add to `total` the sum of `term` over another chunk, whose factors have other scales and shifts.

    Each factor of `term` is a x + b, where x is the other chunk's factor of the same column. Their product expands
    into the other chunk's terms.
    """
    binomials: list[list[tuple[tuple[Factor, ...], float]]] = []  # for each factor, [((x,), a), ((), b)]
    for factor in term.factors:
        other_factor = other_factors[term.sample, factor.column]
        scale_ratio = other_factor.scale / factor.scale
        binomials.append([((other_factor,), scale_ratio), ((), scale_ratio * other_factor.shift - factor.shift)])
    for monomials in itertools.product(*binomials):
        coefficient = math.prod(multiplier for _, multiplier in monomials)
        if coefficient:
            product = tuple(factor for factors, _ in monomials for factor in factors)
            total = total + coefficient * other_totals[Term(term.sample, product)]
    return total
