"""The interface of a fitted ensemble, on which calibration and the jackknife are built."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from hedgerow._ensemble.local_statistics import LocalStatistics, LocalStatisticsPredictor
from hedgerow._ensemble.sampling import Sampling
from hedgerow._serialization.cache_mixin import CacheMixin
from hedgerow._utils.types import FloatArray, IntArray


class VarianceRatioPrior(NamedTuple):
    """A prior for the variance ratio (see jackknife.py): a log-normal distribution, and a point mass at 1."""

    median: float
    log_std: float
    linear_probability: float = 0.0  # the mass at 1, the ratio of members that are smooth functions of their data


# The variance ratio estimated from the out-of-bag rows, and the variance of that estimate. Stored as a tuple.
type VarianceRatioEstimate = tuple[float, float]


class FittedEnsemble[Queries](CacheMixin):
    """The members of an ensemble and their training targets. `Queries` is the input type that the members take."""

    CAN_EXTRAPOLATE: ClassVar[bool]  # whether predictions can leave the range of the training y

    y: FloatArray  # (n_rows, n_outputs): values or class indices
    n_classes: list[int]  # for each output; empty in regression
    row_weights: FloatArray  # `sample_weight` without class weights; empty if all are equal
    sampling: Sampling

    @property
    def n_members(self) -> int:
        raise NotImplementedError

    def get_in_bag_counts(self, n_threads: int) -> IntArray:
        """Return the number of times that each member drew each training row, with shape (n_members, n_rows)."""
        raise NotImplementedError

    def get_uniform_counts(self, n_threads: int) -> IntArray:
        """Return the in-bag counts before weights thin or repeat any row."""
        raise NotImplementedError

    def predict_mean(self, queries: Queries, n_threads: int) -> FloatArray:
        """Return the mean of the members' predictions, with shape (n_queries, n_channels)."""
        raise NotImplementedError

    def iter_member_predictions(self, queries: Queries, n_threads: int) -> Iterator[FloatArray]:
        """Yield (n_members, batch_size, n_channels) for each batch of queries.

        In binary classification, the channel of the first class may be omitted.
        """
        raise NotImplementedError

    def predict_out_of_bag(self, n_threads: int) -> FloatArray:
        """Return each training row's mean over the members that did not draw it, with shape (n_rows, n_channels).

        A row that every member drew is NaN.
        """
        raise NotImplementedError

    def predict_training_rows(self, rows: IntArray, channels: IntArray, n_threads: int) -> FloatArray:
        """Return a new array (n_members, len(rows)) of each member's prediction of `channels[i]` at `rows[i]`.

        The value is arbitrary where the member drew the row.
        """
        raise NotImplementedError

    def fit_local_statistics(
        self, output: int, rows: IntArray, n_threads: int
    ) -> tuple[LocalStatistics, LocalStatisticsPredictor[Queries]]:
        """Return the out-of-bag statistics at the training rows `rows`, and a function that gives them at queries."""
        raise NotImplementedError

    def compute_variance_ratio_prior(self, n_threads: int) -> VarianceRatioPrior:
        raise NotImplementedError

    def get_stored_variance_ratio(self) -> VarianceRatioEstimate | None:
        """Return the estimate that was saved with a model that cannot run `predict_training_rows` after loading."""
        return None

    def get_channel_targets(self) -> FloatArray:
        """Return y with class indices replaced by channel indices, which number the classes of all outputs in turn."""
        if len(self.n_classes) <= 1:
            return self.y
        return np.asarray(self.y + np.cumsum([0, *self.n_classes[:-1]]))
