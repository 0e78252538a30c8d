"""The base classes of statistics: `Statistic` defines one, and `BoundStatistic` evaluates it on resamples of data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
lazy from scipy import LowLevelCallable

from hedgerow._resampling.draws import Draws
from hedgerow._resampling.samples import Sample
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.types import FloatArray

# A user's function of one resample per sample. It returns a number or an array.
type StatisticFunction = Callable[..., Any]
type ResolvedStatistic = Statistic | StatisticFunction
# The `statistic` argument. A numba cfunc counts as a function.
type StatisticLike = str | ResolvedStatistic | LowLevelCallable[Any, Any]


class StabilizingTransform(NamedTuple):
    """A variance-stabilizing transform: on its scale, a statistic's standard error hardly depends on its value."""

    # Each is applied elementwise, to a number or an array.
    forward: Callable[[Any], Any]
    derivative: Callable[[Any], Any]
    inverse: Callable[[Any], Any]


class TwoProportions(NamedTuple):
    """The two binomial proportions that a difference compares."""

    first: tuple[float, int]  # (proportion, n_trials)
    second: tuple[float, int]
    is_relative: bool


class BoundStatistic(ABC):
    """A statistic bound to its samples.

    Methods take the draws of each sample. They return arrays of shape (*estimate.shape, n_replicates).
    """

    estimate: FloatArray
    output_names: list[str] | None = None
    # The interval method that method="auto" selects for independent rows, unless it studentizes.
    preferred_method: str = "bca"
    # Whether `compute_replicates_with_errors` is implemented.
    has_standard_errors: bool = False
    transform: StabilizingTransform | None = None
    # Set if the estimate is a proportion of this many independent trials, so that the Wilson interval applies.
    n_trials: int | None = None
    # Set if the estimate compares two such proportions.
    proportions: TwoProportions | None = None
    # The probability that all rows lie on one side of the true value, which is then outside every resample's range.
    out_of_range_probability: float = 0
    # A distribution function gets a band of constant width, since its values near 0 and 1 have almost no variance.
    is_cdf: bool = False
    # A Python function is slow, so the double bootstrap draws fewer inner resamples for it.
    is_python_function: bool = False
    # Shown with the result, to describe how the data were resampled.
    note: str = ""

    @abstractmethod
    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        """Return the statistic of each resample, or NaN where it is undefined."""

    def compute_replicates_with_errors(self, draws: Sequence[Draws]) -> tuple[FloatArray, FloatArray]:
        """Return the replicates, and the standard error that each resample estimates for its own replicate."""
        raise NotImplementedError

    def compute_max_deviations(self, draws: Sequence[Draws]) -> FloatArray:
        """For a distance between functions F and G, return max |(F* - G*) - (F - G)| for each resample (F*, G*)."""
        raise ValueError("method='band' applies only to stats.ks_distance.")

    def check_finite(self) -> None:
        if self.estimate.size == 0 or not np.isfinite(self.estimate).all():
            raise ValueError(f"The statistic must be finite on the original data; got {self.estimate}.")

    def compute_skewness_kurtosis(self) -> tuple[float, float] | None:
        """Return the rows' skewness and kurtosis (3 for a normal) if this is a mean of few rows, and otherwise None."""
        return None

    def supports_leave_one_out(self, draws: Sequence[Draws]) -> bool:
        """Return whether `compute_replicates` accepts `LeaveOneOutDraws` in place of `draws`."""
        return False


class Statistic(Picklable, ABC):
    """A statistic whose resampling runs in C++. The functions in `hedgerow.stats` create them."""

    n_samples: ClassVar[int] = 1
    n_columns: int = 1  # per sample. A statistic of one column is applied to each column of a sample.
    columns: tuple[Hashable, ...] | None = None  # those that it selects from a table, by name or index

    @abstractmethod
    def bind(self, samples: Sequence[Sample]) -> BoundStatistic:
        """Bind the statistic to samples that have no missing values."""


class ColumnwiseStatistic(BoundStatistic):
    """One statistic applied to each column. All columns share the draws, which preserves their joint distribution."""

    def __init__(
        self, column_statistics: Sequence[BoundStatistic], shape: tuple[int, ...], output_names: list[str] | None
    ) -> None:
        first_statistic = column_statistics[0]
        self._column_statistics = column_statistics
        self._shape = (*shape, *first_statistic.estimate.shape)
        self.estimate = np.reshape([statistic.estimate for statistic in column_statistics], self._shape)
        self.output_names = output_names
        self.preferred_method = first_statistic.preferred_method
        self.is_cdf = first_statistic.is_cdf
        self.out_of_range_probability = first_statistic.out_of_range_probability

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        shared_draws = _mark_as_shared(draws)
        replicates = [statistic.compute_replicates(shared_draws) for statistic in self._column_statistics]
        return np.reshape(replicates, (*self._shape, -1))

    def compute_max_deviations(self, draws: Sequence[Draws]) -> FloatArray:
        shared_draws = _mark_as_shared(draws)
        deviations = [statistic.compute_max_deviations(shared_draws) for statistic in self._column_statistics]
        return np.reshape(deviations, (*self._shape, -1))


def _mark_as_shared(draws: Sequence[Draws]) -> list[Draws]:
    return [sample_draws.replace_fields(is_iid=False) for sample_draws in draws]
