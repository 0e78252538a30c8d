"""The fitted state of a bagging estimator: its members and their out-of-bag predictions."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context, get_config

from hedgerow._bagging.error_model import ErrorModel, ErrorModelInputs
from hedgerow._bagging.inputs import convert_frame_to_array
from hedgerow._bagging.members import Member
from hedgerow._data.third_party import take_subset
from hedgerow._ensemble.fitted import FittedEnsemble, VarianceRatioPrior
from hedgerow._ensemble.local_statistics import (
    KNOT_LEVELS,
    LocalStatistics,
    LocalStatisticsPredictor,
    MemberSummary,
    summarize_member_predictions,
)
from hedgerow._ensemble.sampling import Sampling
from hedgerow._utils.types import FloatArray, IntArray, TableLike

# Heuristic: the members are linear, or otherwise smooth, more often than they are trees, whose ratio is about 0.2.
_VARIANCE_RATIO_PRIOR = VarianceRatioPrior(median=0.2, log_std=0.9, linear_probability=0.75)

# Heuristics that bound the memory of a batch of queries, but keep it large against the overhead of a member's call.
_MEAN_BATCH_VALUES = 2**19
_MIN_MEAN_BATCH_ROWS = 1024
_MEMBER_BATCH_VALUES = 2**23
_MIN_MEMBER_BATCH_ROWS = 256
_MAX_SERIAL_ROWS = 1000  # up to this number of queries, threads are not worth starting
_PENDING_MEMBERS_PER_THREAD = 4


@dataclass(kw_only=True)
class FittedBagging(FittedEnsemble[TableLike]):
    CAN_EXTRAPOLATE = True

    members: list[Member]
    y: FloatArray
    n_classes: list[int]
    row_weights: FloatArray
    sampling: Sampling
    in_bag_counts: IntArray  # (n_members, n_rows)
    uniform_counts: IntArray | None  # None unless weights made `in_bag_counts` differ from them
    oob_means: FloatArray  # (n_rows, n_channels)
    # (n_members, n_rows, n_outputs); NaN in bag. In classification it is the probability of the row's true class.
    oob_member_predictions: FloatArray
    # Fitting the error models can take longer than fitting the members, so it is deferred until their first use. Saving
    # fits them and discards these inputs, so `error_models` is set only after loading.
    error_model_inputs: ErrorModelInputs | None
    error_models: list[ErrorModel] | None = None

    @property
    def n_members(self) -> int:
        return len(self.members)

    @property
    def n_channels(self) -> int:
        return int(self.oob_means.shape[1])

    def get_in_bag_counts(self, n_threads: int) -> IntArray:
        return self.in_bag_counts

    def get_uniform_counts(self, n_threads: int) -> IntArray:
        return self.in_bag_counts if self.uniform_counts is None else self.uniform_counts

    def predict_mean(self, queries: TableLike, n_threads: int) -> FloatArray:
        sums = np.zeros((queries.shape[0], self.n_channels))
        batch_size = max(_MEAN_BATCH_VALUES // self.n_channels, _MIN_MEAN_BATCH_ROWS)
        batch_starts = range(0, len(sums), batch_size)
        config = get_config()

        def sum_batch(start: int, n_member_threads: int = 1) -> None:
            with config_context(**config):
                for predictions in self._map_members(_take_batch(queries, start, batch_size), n_member_threads):
                    sums[start : start + batch_size] += predictions

        if n_threads == 1 or len(batch_starts) < n_threads:  # any threads share the members
            for start in batch_starts:
                sum_batch(start, n_threads)
        else:  # the threads share the batches
            with ThreadPoolExecutor(n_threads) as pool:
                list(pool.map(sum_batch, batch_starts))
        sums /= self.n_members
        return sums

    def iter_member_predictions(self, queries: TableLike, n_threads: int) -> Iterator[FloatArray]:
        batch_size = max(_MEMBER_BATCH_VALUES // (self.n_members * self.n_channels), _MIN_MEMBER_BATCH_ROWS)
        for start in range(0, queries.shape[0], batch_size):
            yield np.array(list(self._map_members(_take_batch(queries, start, batch_size), n_threads)))

    def predict_out_of_bag(self, n_threads: int) -> FloatArray:
        return self.oob_means

    def predict_training_rows(self, rows: IntArray, channels: IntArray, n_threads: int) -> FloatArray:
        outputs = 0 if self.n_classes else channels  # only the true class is stored, and only it is requested
        return np.ascontiguousarray(self.oob_member_predictions[:, rows, outputs])

    def fit_local_statistics(
        self, output: int, rows: IntArray, n_threads: int
    ) -> tuple[LocalStatistics, LocalStatisticsPredictor[TableLike]]:
        error_scales = self._get_error_models()[output].get_oob_error_scales(rows)
        summary, quantiles = _summarize_with_quantiles(self.oob_member_predictions[:, rows, output])
        statistics = _build_local_statistics(summary, quantiles, error_scales)
        return statistics, partial(self._predict_local_statistics, output)

    def compute_variance_ratio_prior(self, n_threads: int) -> VarianceRatioPrior:
        return _VARIANCE_RATIO_PRIOR

    def _predict_local_statistics(self, output: int, queries: TableLike, n_threads: int) -> LocalStatistics:
        batch_summaries = []
        batch_quantiles = []
        for predictions in self.iter_member_predictions(queries, n_threads):
            summary, quantiles = _summarize_with_quantiles(predictions[..., output])
            batch_summaries.append(summary)
            batch_quantiles.append(quantiles)
        summary = MemberSummary(*np.concatenate(batch_summaries, axis=-1))
        error_model = self._get_error_models()[output]
        error_scales = error_model.predict_error_scales(self.members[0], queries, summary, n_threads)
        return _build_local_statistics(summary, np.concatenate(batch_quantiles, axis=-1), error_scales)

    def _map_members(self, X: TableLike, n_threads: int) -> Iterator[FloatArray]:
        """Yield each member's predictions in order. joblib polls every 10 ms, longer than most members take."""
        members, X = self._convert_frame(X)
        predict = partial(_predict_with_config, get_config(), X, sum(self.n_classes))
        if n_threads == 1 or X.shape[0] <= _MAX_SERIAL_ROWS:
            yield from map(predict, members)
            return
        with ThreadPoolExecutor(n_threads) as pool:
            for batch in itertools.batched(members, _PENDING_MEMBERS_PER_THREAD * n_threads, strict=False):
                yield from pool.map(predict, batch)

    def _convert_frame(self, X: TableLike) -> tuple[list[Member], TableLike]:
        """Convert a frame to an array once for all members if possible, and return members that accept the result."""
        array = convert_frame_to_array(X, self.members[0].estimator)
        if array is None:
            return self.members, X
        has_feature_names = any(hasattr(member.estimator, "feature_names_in_") for member in self.members)
        if has_feature_names != isinstance(X.columns[0], str):
            return self.members, X  # only one side has names, which the members warn about
        return [member.copy_without_feature_names() for member in self.members], array

    def _get_error_models(self) -> list[ErrorModel]:
        return self.cache.get_or_compute("error_models", self._fit_error_models)

    def _fit_error_models(self) -> list[ErrorModel]:
        if self.error_model_inputs is None:
            return self.error_models or []
        return [
            ErrorModel.fit(
                self.error_model_inputs,
                oob_member_predictions=self.oob_member_predictions[..., output],
                y=y,
                row_weights=self.row_weights,
                sampling=self.sampling,
            )
            for output, y in enumerate(self.y.T)
        ]

    def _get_stored_state(self) -> dict[str, Any]:
        return vars(self) | {"error_models": self._get_error_models()}

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        super()._set_stored_state(state | {"error_model_inputs": None})


def _take_batch(X: TableLike, start: int, batch_size: int) -> TableLike:
    n_rows = X.shape[0]
    if n_rows <= batch_size:
        return X
    return take_subset(X, np.arange(start, min(start + batch_size, n_rows)))


def _predict_with_config(config: dict[str, Any], X: TableLike, n_classes: int, member: Member) -> FloatArray:
    with config_context(**config):  # scikit-learn's configuration is thread-local
        return member.predict_channels(X, n_classes)


def _summarize_with_quantiles(predictions: FloatArray) -> tuple[MemberSummary, FloatArray]:
    """Reduce (n_members, n_rows), ignoring NaN. The members' quantiles replace a forest's quantiles of neighbors."""
    summary = summarize_member_predictions(predictions)
    ranks = (KNOT_LEVELS[:, None] * summary.counts).astype(np.intp)
    return summary, np.take_along_axis(np.sort(predictions, axis=0), ranks, axis=0)  # NaN sorts last


def _build_local_statistics(summary: MemberSummary, quantiles: FloatArray, error_scales: FloatArray) -> LocalStatistics:
    lower_error_scale, upper_error_scale = error_scales
    return LocalStatistics(
        mean=summary.means,
        member_std=summary.stds,
        n_members=summary.counts,
        error_scale=lower_error_scale + upper_error_scale,
        lower_error_scale=lower_error_scale,
        upper_error_scale=upper_error_scale,
        quantiles=quantiles,
    )
