"""Resampling of statistics that are functions of sums, with standard errors by the delta method."""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import Draws, LeaveOneOutDraws, SyntheticDraws, group_by_source
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import BoundStatistic, Statistic
from hedgerow._utils.cache import Cache
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.stats._formulas import CANCELLATION_TOLERANCE, ColumnFormula, Contrast, Factor, Formula, Mean, Term, Total

type _TermPair = tuple[Term, Term]
# The core's form of a term: (values, multiplier, shift) for each factor.
type _NativeTerm = list[tuple[FloatArray, float, float]]

# All of these are heuristics.
_MAX_SUMS_PER_PASS = 16  # so that a chunk of rows stays in the cache
_ROWS_PER_CHUNK = 2**16  # limits the temporary arrays of the data's totals
_MAX_ROWS_FOR_MOMENTS = 2**16  # limits those of the skewness and kurtosis
_MIN_SCALED_VARIANCE = 1e-100  # below it, fourth powers are close to underflow
_MIN_ROWS_PER_BINOMIAL = 160  # the draws of single rows that cost as much as one binomial draw
_DISTINCT_SUBSAMPLE_SIZE = 256  # rows inspected before all distinct values are counted
_MIN_REMAINDER_RATIO = 1e-4  # a smaller difference of sums has lost more than four digits

_ignore_float_errors = np.errstate(divide="ignore", invalid="ignore", over="ignore")


class SumStatistic(Statistic):
    """A statistic that a `ColumnFormula` defines. `options` are passed to the formula's constructor."""

    def __init__(
        self, formula: type[ColumnFormula], columns: tuple[Hashable, ...] | None = None, **options: object
    ) -> None:
        self.formula = formula
        self.columns = columns
        self.options = options
        self.n_columns = 1 + max(max(product) for product in formula.PRODUCTS)

    def bind(self, samples: Sequence[Sample]) -> BoundSumStatistic:
        columns = samples[0].columns
        shape, output_names = samples[0].get_output_shape_and_names(self.n_columns)
        is_proportion = self.formula is Mean and not shape and _is_binary(columns[0])
        is_centered = self.formula.IS_CENTERED and not is_proportion
        factors = [Factor.from_column(index, column, is_centered) for index, column in enumerate(columns)]
        formulas: list[Formula] = [
            self.formula(0, formula_factors, **self.options)  # type: ignore[arg-type]
            for formula_factors in itertools.batched(factors, self.n_columns, strict=False)
        ]
        statistic = BoundSumStatistic([columns], formulas, shape, output_names)
        statistic.n_trials = len(columns[0]) if is_proportion else None
        return statistic

    def __repr__(self) -> str:
        arguments = self.columns or self.options.values()
        return f"{self.formula.__name__}({', '.join(map(repr, arguments))})"


class _ValueCounts(NamedTuple):
    values: FloatArray
    counts: IntArray


class BoundSumStatistic(BoundStatistic):
    """One formula per output. `columns[term.sample][factor.column]` are the values of a term's factor."""

    has_standard_errors = True

    def __init__(
        self,
        columns: list[list[FloatArray]],
        formulas: list[Formula],
        shape: tuple[int, ...],
        output_names: list[str] | None,
    ) -> None:
        self.columns = columns
        self.formulas = formulas
        self.shape = shape
        self.output_names = output_names
        self.transform = formulas[0].transform
        self._unit_sum_cache = Cache()

    @cached_property
    def totals(self) -> dict[Term, float]:
        """Each term's sum over the original data."""
        terms = dict.fromkeys(term for formula in self.formulas for term in formula.terms)
        return {term: self._compute_total(term) for term in terms}

    @cached_property
    def estimate(self) -> FloatArray:  # type: ignore[override]
        return self.evaluate_formulas(self.totals)

    @_ignore_float_errors
    def evaluate_formulas(self, totals: Mapping[Term, Total]) -> FloatArray:
        """Return an array with the statistic's shape, followed by the shape of a total."""
        values = [formula.compute_value([totals[term] for term in formula.terms]) for formula in self.formulas]
        if not self.shape:
            return np.asarray(values[0], dtype=np.float64)
        stacked = np.asarray(values, dtype=np.float64)
        return stacked.reshape(*self.shape, *stacked.shape[1:])

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        return self.evaluate_formulas(self.resample_totals(draws))

    def resample_totals(self, draws: Sequence[Draws]) -> dict[Term, Total]:
        totals, _ = self._resample_moments(draws, with_comoments=False)
        return totals

    @_ignore_float_errors
    def compute_replicates_with_errors(self, draws: Sequence[Draws]) -> tuple[FloatArray, FloatArray]:
        totals, comoments = self._resample_moments(draws, with_comoments=True)
        errors = [self._compute_delta_method_errors(formula, totals, comoments) for formula in self.formulas]
        replicates = self.evaluate_formulas(totals)
        return replicates, np.reshape(errors[0] if len(errors) == 1 else errors, replicates.shape)

    def compute_skewness_kurtosis(self) -> tuple[float, float] | None:
        if self.shape or not isinstance(self.formulas[0], Mean) or len(self.columns[0][0]) > _MAX_ROWS_FOR_MOMENTS:
            return None
        count_term, value_term = self.formulas[0].terms
        n_rows = self.totals[count_term]
        deviations = self._evaluate_term(value_term)
        deviations -= self.totals[value_term] / n_rows
        squares = deviations * deviations
        variance = float(squares.sum() / n_rows)
        if not variance > _MIN_SCALED_VARIANCE:
            return None
        skewness = float((squares * deviations).sum() / n_rows) / variance**1.5
        kurtosis = float((squares * squares).sum() / n_rows) / variance**2
        return skewness, kurtosis

    def supports_leave_one_out(self, draws: Sequence[Draws]) -> bool:
        return True

    def create_contrast(self, other: BoundSumStatistic, is_relative: bool) -> BoundSumStatistic:
        """Return the statistic of two samples that compares each output with the same output of `other`."""
        formulas: list[Formula] = [
            Contrast(formula, replace(other_formula, sample=1), is_relative)  # type: ignore[call-arg]
            for formula, other_formula in zip(self.formulas, other.formulas, strict=True)
        ]
        return BoundSumStatistic(self.columns + other.columns, formulas, self.shape, self.output_names)

    def _evaluate_term(self, term: Term, rows: slice = slice(None)) -> FloatArray:
        columns = self.columns[term.sample]
        if not term.factors:
            return np.ones(len(columns[0][rows]))
        factors = [columns[factor.column][rows] / factor.scale - factor.shift for factor in term.factors]
        return math.prod(factors[1:], start=factors[0])

    def _compute_total(self, term: Term) -> float:
        """Return a NumPy scalar, so that a formula's division by zero gives NaN and does not raise."""
        n_rows = len(self.columns[term.sample][0])
        if not term.factors:
            return np.float64(n_rows)
        chunks = (slice(start, start + _ROWS_PER_CHUNK) for start in range(0, n_rows, _ROWS_PER_CHUNK))
        return np.float64(math.fsum(self._evaluate_term(term, chunk).sum() for chunk in chunks))

    def _sum_by_unit(self, term: Term, layout: Layout, units: slice = slice(None)) -> FloatArray:
        """Return the term's sum over the rows of each of these units."""
        unit_indices = layout.unit_indices
        if unit_indices is None:
            return self._evaluate_term(term, units)
        unit_sums = self._unit_sum_cache.get_or_compute(
            (term, layout), lambda: np.bincount(unit_indices, self._evaluate_term(term), layout.n_units)
        )
        return np.asarray(unit_sums[units])

    def _compute_delta_method_errors(
        self, formula: Formula, totals: Mapping[Term, Total], comoments: Mapping[_TermPair, FloatArray]
    ) -> FloatArray:
        """Return sqrt(g' C g) for each replicate, with the formula's gradient g and the terms' comoments C."""
        gradient = formula.compute_gradient([totals[term] for term in formula.terms])
        derivatives = dict(zip(formula.terms, gradient, strict=True))
        # Relative to the largest derivative at the data, the variance neither overflows nor underflows.
        data_gradient = formula.compute_gradient([self.totals[term] for term in formula.terms])
        scale = max(abs(float(derivative)) for derivative in data_gradient)
        if not 0 < scale < math.inf:
            scale = 1

        diagonal: list[FloatArray] = []
        off_diagonal: list[FloatArray] = []
        for left, right in itertools.combinations_with_replacement(formula.terms, 2):
            if (left, right) in comoments:
                contribution = derivatives[left] / scale * (derivatives[right] / scale) * comoments[left, right]
                (diagonal if left == right else off_diagonal).append(contribution)
        variance = sum(diagonal[1:], start=diagonal[0])
        if len(diagonal) + len(off_diagonal) > 1:
            diagonal_sum = variance
            variance = diagonal_sum + 2 * sum(off_diagonal)
            variance = np.where(variance > CANCELLATION_TOLERANCE * diagonal_sum, variance, 0)
        errors: FloatArray = np.sqrt(variance, out=variance)
        errors *= scale
        return errors

    def _resample_moments(
        self, draws: Sequence[Draws], with_comoments: bool
    ) -> tuple[dict[Term, Total], dict[_TermPair, FloatArray]]:
        """Return each term's total by replicate and, if requested, the comoments of jointly drawn terms."""
        totals: dict[Term, Total] = {
            Term(sample_index, ()): np.float64(sample_draws.resample_size)
            for sample_index, sample_draws in enumerate(draws)
            if sample_draws.resample_size and not sample_draws.layout.has_clusters
        }
        constant_terms = set(totals)
        comoments: dict[_TermPair, FloatArray] = {}
        for group in group_by_source(draws):
            group_draws = draws[group[0]]
            terms_by_formula = [
                [term for term in formula.terms if term.sample in group and term not in constant_terms]
                for formula in self.formulas
            ]
            if isinstance(group_draws, LeaveOneOutDraws):
                for term in itertools.chain.from_iterable(terms_by_formula):
                    totals[term] = self._compute_leave_one_out_totals(term, draws[term.sample])
                continue
            for terms, pairs in _iter_passes(terms_by_formula, with_comoments):
                sums = self._resample_sums(terms, pairs, draws, group_draws)
                totals.update(zip(terms, sums, strict=False))
                comoments.update(zip(pairs, sums[len(terms) :], strict=True))
        return totals, comoments

    def _resample_sums(
        self, terms: list[Term], pairs: list[_TermPair], draws: Sequence[Draws], group_draws: Draws
    ) -> FloatArray:
        """Return (terms + pairs, n_replicates), for terms of samples that share the source of `group_draws`."""
        index_pairs = [(terms.index(left), terms.index(right)) for left, right in pairs]
        layout = group_draws.layout
        if isinstance(group_draws, SyntheticDraws):
            native_terms = [_convert_synthetic_term(term, draws[term.sample]) for term in terms]
            return _core.resample_sums(None, native_terms, index_pairs, layout.n_rows, *group_draws.range_arguments)

        source = group_draws.source
        n_units = layout.n_units
        distinct = self._distinct_values[terms[0].sample] if group_draws.is_iid else None
        if distinct is None:
            native_terms = [self._convert_unit_term(term, draws[term.sample].layout) for term in terms]
        else:
            source = _core.make_multinomial_source(source.seed, distinct.counts, layout.n_rows)
            n_units = len(distinct.values)
            native_terms = [_convert_term(term, [distinct.values]) for term in terms]
        range_arguments = group_draws.range_arguments if group_draws.is_iid else group_draws.weighted_range_arguments
        return _core.resample_sums(source, native_terms, index_pairs, n_units, *range_arguments)

    def _convert_unit_term(self, term: Term, layout: Layout) -> _NativeTerm:
        if layout.unit_indices is None:
            return _convert_term(term, self.columns[term.sample])
        return [(self._sum_by_unit(term, layout), 1, 0)]

    @cached_property
    def _distinct_values(self) -> list[_ValueCounts | None]:
        """For each sample that is one column with few distinct values, those values and their counts."""
        return [_count_values_if_few(columns[0]) if len(columns) == 1 else None for columns in self.columns]

    def _compute_leave_one_out_totals(self, term: Term, draws: Draws) -> FloatArray:
        units = slice(draws.first_replicate, draws.first_replicate + draws.n_replicates)
        omitted = self._sum_by_unit(term, draws.layout, units)
        totals = self.totals[term] - omitted
        largest = int(np.abs(omitted).argmax())
        if abs(totals[largest]) < _MIN_REMAINDER_RATIO * abs(omitted[largest]):  # catastrophic cancellation
            unit_sums = self._sum_by_unit(term, draws.layout)
            unit = draws.first_replicate + largest
            totals[largest] = unit_sums[:unit].sum() + unit_sums[unit + 1 :].sum()
        return totals


def _is_binary(column: FloatArray) -> bool:
    # The first two tests reject most columns without a pass over the rows.
    return column[0] in (0, 1) and column[-1] in (0, 1) and bool(((column == 0) | (column == 1)).all())


def _convert_term(term: Term, columns: Sequence[FloatArray] | FloatArray) -> _NativeTerm:
    return [(columns[factor.column], 1 / factor.scale, factor.shift) for factor in term.factors]


def _convert_synthetic_term(term: Term, draws: Draws) -> _NativeTerm:
    assert isinstance(draws, SyntheticDraws)
    return _convert_term(term, draws.draw_values())


def _iter_passes(
    terms_by_formula: list[list[Term]], with_comoments: bool
) -> Iterator[tuple[list[Term], list[_TermPair]]]:
    """Yield the distinct terms and pairs to sum in each pass over the rows. A formula is never split between passes."""
    terms: dict[Term, None] = {}
    pairs: dict[_TermPair, None] = {}
    for n_formulas, formula_terms in enumerate(terms_by_formula, start=1):
        terms |= dict.fromkeys(formula_terms)
        if with_comoments:
            pairs |= dict.fromkeys(itertools.combinations_with_replacement(formula_terms, 2))
        if len(terms) + len(pairs) >= _MAX_SUMS_PER_PASS or n_formulas == len(terms_by_formula):
            yield list(terms), list(pairs)
            terms = {}
            pairs = {}


def _count_values_if_few(column: FloatArray) -> _ValueCounts | None:
    """Return the distinct values if drawing their multinomial counts is faster than drawing the rows."""
    max_distinct = len(column) // _MIN_ROWS_PER_BINOMIAL
    if max_distinct < 2:
        return None
    subsample = column[:: max(len(column) // _DISTINCT_SUBSAMPLE_SIZE, 1)]
    if len(np.unique(subsample)) > min(max_distinct, len(subsample) // 2):
        return None
    values, counts = np.unique(column, return_counts=True)
    return _ValueCounts(values, counts) if len(values) <= max_distinct else None
