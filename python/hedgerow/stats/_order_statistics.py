"""Statistics of sorted values: quantiles, trimmed means, distribution functions and the distance between two."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._core import OrderStatisticKind
from hedgerow._resampling.draws import Draws, LeaveOneOutDraws, RangeArguments, SyntheticDraws, get_varying_draws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import BoundStatistic, ColumnwiseStatistic, Statistic
from hedgerow._utils.cache import Cache
from hedgerow._utils.types import FloatArray, IntArray

# The core's (source, sorted values, unit index of each value). See cpp/bootstrap/statistics/order_statistics.hpp.
type _SortedSample = tuple[_core.ResampleSource | None, FloatArray, IntArray | None]

_SINGLE_REPLICATE: RangeArguments = (0, 1, 1)
_PREFERRED_METHODS = frozendict(
    {
        OrderStatisticKind.QUANTILES: "bca",
        OrderStatisticKind.TRIMMED_MEAN: "bca",
        OrderStatisticKind.ECDF: "percentile",
        OrderStatisticKind.DISTANCE: "band",
    }
)


class OrderStatistic(Statistic):
    """`parameters` are the quantile levels, the trimmed fraction or the ECDF's points. The output has their shape."""

    def __init__(self, kind: OrderStatisticKind, parameters: FloatArray) -> None:
        self.kind = kind
        self.parameters = parameters

    @property
    def is_quantile(self) -> bool:
        return self.kind == OrderStatisticKind.QUANTILES

    def bind(self, samples: Sequence[Sample]) -> BoundStatistic:
        column_statistics = []
        for index, values_by_sample in enumerate(zip(*(sample.columns for sample in samples), strict=True)):
            column_statistics.append(self._bind_columns([_SortedColumn(values, index) for values in values_by_sample]))
        shape, output_names = samples[0].get_output_shape_and_names(1)
        return ColumnwiseStatistic(column_statistics, shape, output_names) if shape else column_statistics[0]

    def _bind_columns(self, columns: list[_SortedColumn]) -> BoundStatistic:
        if self.is_quantile:
            return _BoundQuantiles(self.parameters, columns[0])
        return _BoundOrderStatistic(self.kind, self.parameters, columns)

    def __repr__(self) -> str:
        return f"{self.kind.name.lower()}({self.parameters.tolist()})"


class KSDistance(OrderStatistic):
    n_samples: ClassVar[int] = 2

    def __init__(self) -> None:
        super().__init__(OrderStatisticKind.DISTANCE, np.zeros(()))

    def _bind_columns(self, columns: list[_SortedColumn]) -> BoundStatistic:
        return _BoundKSDistance(self.kind, self.parameters, columns)

    def __repr__(self) -> str:
        return "ks_distance()"


class _SortedColumn:
    """Column `index` of one sample."""

    def __init__(self, values: FloatArray, index: int) -> None:
        self.sorted_values = np.sort(values)
        self._values = values
        self._index = index
        self._unit_index_cache = Cache()

    def create_sorted_sample(self, draws: Draws) -> _SortedSample:
        if isinstance(draws, SyntheticDraws):
            return None, np.sort(draws.draw_values()[self._index]), None
        if draws.is_iid:
            return draws.source, self.sorted_values, None  # the rows are exchangeable, so unit i can be rank i
        layout = draws.layout
        unit_indices = self._unit_index_cache.get_or_compute(layout, lambda: self._sort_unit_indices(layout))
        return draws.source, self.sorted_values, unit_indices

    def _sort_unit_indices(self, layout: Layout) -> IntArray:
        sorted_rows = np.argsort(self._values, kind="stable")
        unit_indices = sorted_rows if layout.unit_indices is None else layout.unit_indices[sorted_rows]
        return unit_indices.astype(np.uint32)


class _BoundOrderStatistic(BoundStatistic):
    """The statistic of one column of each sample."""

    def __init__(self, kind: OrderStatisticKind, parameters: FloatArray, columns: list[_SortedColumn]) -> None:
        self._kind = kind
        self._parameters = parameters
        self._columns = columns
        self.is_cdf = kind == OrderStatisticKind.ECDF
        self.preferred_method = _PREFERRED_METHODS[kind]

    @cached_property
    def estimate(self) -> FloatArray:  # type: ignore[override]
        samples: list[_SortedSample] = [(None, column.sorted_values, None) for column in self._columns]
        return self._evaluate(self._kind, samples, _SINGLE_REPLICATE)[..., 0]

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        return self._resample(self._kind, draws)

    def _resample(self, kind: OrderStatisticKind, draws: Sequence[Draws]) -> FloatArray:
        samples = [
            column.create_sorted_sample(sample_draws) for column, sample_draws in zip(self._columns, draws, strict=True)
        ]
        return self._evaluate(kind, samples, get_varying_draws(draws).weighted_range_arguments)

    def _evaluate(
        self, kind: OrderStatisticKind, samples: list[_SortedSample], range_arguments: RangeArguments
    ) -> FloatArray:
        values = _core.resample_order_statistic(kind, self._parameters.ravel(), samples, *range_arguments)
        return values.reshape(*self._parameters.shape, -1)


class _BoundKSDistance(_BoundOrderStatistic):
    def compute_max_deviations(self, draws: Sequence[Draws]) -> FloatArray:
        if isinstance(draws[0], SyntheticDraws):
            raise ValueError(
                "A test or band of ks_distance needs a scheme that resamples the rows, not one that generates values."
            )
        return self._resample(OrderStatisticKind.DISTANCE_DEVIATION, draws)


class _BoundQuantiles(_BoundOrderStatistic):
    """For i.i.d. draws, only the required order statistics are sampled, at a cost per replicate independent of n."""

    def __init__(self, levels: FloatArray, column: _SortedColumn) -> None:
        super().__init__(OrderStatisticKind.QUANTILES, levels, [column])
        self._sorted_values = column.sorted_values
        # All n rows lie below the quantile at level q with probability q^n. Levels 0 and 1 are excluded.
        folded_levels = np.maximum(levels, 1 - levels)
        max_level = float(folded_levels.max(where=folded_levels < 1, initial=0))
        self.out_of_range_probability = max_level ** len(self._sorted_values)

    @cached_property
    def estimate(self) -> FloatArray:  # type: ignore[override]
        lower, upper, fraction = _locate_quantiles(self._parameters, len(self._sorted_values))
        return _interpolate_linearly(self._sorted_values[lower], self._sorted_values[upper], fraction)

    def supports_leave_one_out(self, draws: Sequence[Draws]) -> bool:
        return draws[0].is_iid

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        (sample_draws,) = draws
        if isinstance(sample_draws, LeaveOneOutDraws):
            return self._compute_leave_one_out_quantiles(sample_draws)
        if sample_draws.is_iid:
            return self._draw_iid_quantiles(sample_draws)
        return super().compute_replicates(draws)

    def _compute_leave_one_out_quantiles(self, draws: Draws) -> FloatArray:
        """Replicate i omits the value of rank i, so the ranks from i on refer to the next value."""
        lower, upper, fraction = _locate_quantiles(self._parameters[..., None], len(self._sorted_values) - 1)
        omitted_ranks = draws.first_replicate + np.arange(draws.n_replicates)
        lower_values = self._sorted_values[lower + (omitted_ranks <= lower)]
        upper_values = self._sorted_values[upper + (omitted_ranks <= upper)]
        return _interpolate_linearly(lower_values, upper_values, fraction)

    def _draw_iid_quantiles(self, draws: Draws) -> FloatArray:
        n_rows = len(self._sorted_values)
        lower, upper, fraction = _locate_quantiles(self._parameters, n_rows)
        ranks = np.union1d(lower, upper)
        indices = _core.draw_order_statistics(draws.source.seed, n_rows, ranks.tolist(), *draws.range_arguments)
        order_statistics = self._sorted_values[indices.T]
        lower_values = order_statistics[ranks.searchsorted(lower)]
        upper_values = order_statistics[ranks.searchsorted(upper)]
        return _interpolate_linearly(lower_values, upper_values, fraction[..., None])


class _QuantilePositions(NamedTuple):
    lower_rank: IntArray
    upper_rank: IntArray
    fraction: FloatArray  # the weight of the upper rank


def _locate_quantiles(levels: FloatArray, n_rows: int) -> _QuantilePositions:
    """Return the ranks between which `np.quantile` interpolates by default."""
    positions = levels * (n_rows - 1)
    return _QuantilePositions(np.floor(positions).astype(np.intp), np.ceil(positions).astype(np.intp), positions % 1)


def _interpolate_linearly(lower: FloatArray, upper: FloatArray, fraction: FloatArray) -> FloatArray:
    # This form is exact at ties and cannot overflow. The midpoint is rounded as by np.median.
    is_midpoint = (fraction == 0.5) & (lower != upper)
    return np.where(is_midpoint, lower / 2 + upper / 2, lower + (upper * fraction - lower * fraction))
