"""The difference, or relative difference, of one statistic between two samples."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from hedgerow._resampling.draws import Draws
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import BoundStatistic, ResolvedStatistic, Statistic, TwoProportions
from hedgerow._utils.types import FloatArray
from hedgerow.stats._formulas import compute_contrast
from hedgerow.stats._sums import BoundSumStatistic


class Difference(Statistic):
    """Compares `inner` between two samples. The caller binds a Python function, and uses `create_contrast`."""

    n_samples: ClassVar[int] = 2

    def __init__(self, inner: ResolvedStatistic, is_relative: bool) -> None:
        self.inner = inner
        self.is_relative = is_relative
        if isinstance(inner, Statistic):
            self.n_columns = inner.n_columns
            self.columns = inner.columns

    def bind(self, samples: Sequence[Sample]) -> BoundStatistic:
        assert isinstance(self.inner, Statistic)
        first, second = samples
        return self.create_contrast(self.inner.bind([first]), self.inner.bind([second]))

    def create_contrast(self, first: BoundStatistic, second: BoundStatistic) -> BoundStatistic:
        """Combine `inner` bound to the first sample with `inner` bound to the second."""
        if first.estimate.shape != second.estimate.shape:
            raise ValueError(
                f"statistic has shape {first.estimate.shape} in the first sample and {second.estimate.shape} in the "
                "second."
            )
        if not (isinstance(first, BoundSumStatistic) and isinstance(second, BoundSumStatistic)):
            return _BoundDifference(first, second, self.is_relative)
        contrast = first.create_contrast(second, self.is_relative)  # still a function of sums, so it can be studentized
        if first.n_trials and second.n_trials:
            contrast.proportions = TwoProportions(
                first=(float(first.estimate), first.n_trials),
                second=(float(second.estimate), second.n_trials),
                is_relative=self.is_relative,
            )
        return contrast

    def __repr__(self) -> str:
        name = "relative_difference" if self.is_relative else "difference"
        return f"{name}({self.inner!r})"


class _BoundDifference(BoundStatistic):
    def __init__(self, first: BoundStatistic, second: BoundStatistic, is_relative: bool) -> None:
        self._first = first
        self._second = second
        self._is_relative = is_relative
        self.estimate = self._compute_contrast(first.estimate, second.estimate)
        self.output_names = first.output_names
        self.is_python_function = first.is_python_function
        self.preferred_method = "percentile" if first.is_cdf else "bca"

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        first_draws, second_draws = draws
        first_replicates = self._first.compute_replicates([first_draws])
        second_replicates = self._second.compute_replicates([second_draws])
        return self._compute_contrast(first_replicates, second_replicates)

    def supports_leave_one_out(self, draws: Sequence[Draws]) -> bool:
        first_draws, second_draws = draws
        return self._first.supports_leave_one_out([first_draws]) and self._second.supports_leave_one_out([second_draws])

    @np.errstate(divide="ignore", invalid="ignore")
    def _compute_contrast(self, first: FloatArray, second: FloatArray) -> FloatArray:
        return np.asarray(compute_contrast(first, second, self._is_relative))
