"""Metrics that the core computes from each resample's weights. Those of one family share a pass over the rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._core import MetricAverage, MetricKind
from hedgerow._metrics.inference import BoundMetric
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.predictions import Predictions
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.statistic import BoundStatistic
from hedgerow._utils.types import Array, BoolArray, FloatArray
from hedgerow._utils.warnings import warn

NATIVE_AVERAGES = frozendict(macro=MetricAverage.MACRO, weighted=MetricAverage.WEIGHTED, micro=MetricAverage.MICRO)
# Heuristic: drawing one cell's count from a binomial costs about as much as drawing this many rows.
ROWS_PER_BINOMIAL_DRAW = 40


class NativeMetric(NamedTuple):
    """One number for a scorer to compute. See cpp/bootstrap/scores/scorer.hpp."""

    kind: MetricKind
    average: MetricAverage = MetricAverage.MACRO
    class_index: int = 0  # of a class or a curve, with MetricAverage.NONE
    rate: float = 0  # at which a curve is evaluated

    @classmethod
    def for_class(cls, kind: MetricKind, class_index: int) -> NativeMetric:
        return cls(kind, MetricAverage.NONE, class_index)


class IidScorers(NamedTuple):
    """Scorers whose units are arranged for speed, which is valid for independent, unweighted rows."""

    scorers: list[_core.Scorer]  # one for each model
    frequencies: Array | None = None  # the number of rows in each unit, unless each has one


class MetricFamily(ABC):
    """Add every metric before binding or evaluating any, because the scorers are created only once."""

    def __init__(self, predictions: Predictions, layout: Layout) -> None:
        self.predictions = predictions
        self.layout = layout
        self.clusters = layout.unit_indices if layout.has_clusters else None
        self.native_metrics: list[NativeMetric] = []
        self._last_batch: tuple[tuple[object, ...], FloatArray] | None = None  # (its draws, its scores)

    @abstractmethod
    def add_metric(self, metric: Metric) -> FamilyStatistic: ...

    @abstractmethod
    def bind_metric(self, metric: Metric, statistic: FamilyStatistic, has_independent_rows: bool) -> BoundMetric:
        """Return `statistic`, which `add_metric` gave for `metric`, with the parameters of its intervals."""

    @abstractmethod
    def _create_unit_scorers(self) -> list[_core.Scorer]:
        """Return a scorer for each model, over the units of the layout."""

    @abstractmethod
    def _create_iid_scorers(self) -> IidScorers | None: ...

    @cached_property
    def estimates(self) -> FloatArray:
        """(n_models, n_native_metrics)."""
        return score_fixed_weights(self._unit_scorers, np.ones((1, self.layout.n_units), np.float32))[..., 0]

    def compute_replicates(self, draws: Draws) -> FloatArray:
        """Return (n_models, n_native_metrics, n_replicates). The metrics of the family reuse the last batch."""
        key = (draws.source, draws.is_iid, draws.first_replicate, draws.n_replicates)
        last_batch = self._last_batch
        if last_batch and last_batch[0] == key:
            return last_batch[1]
        source = draws.source
        if draws.is_iid and self._iid_scorers:
            scorers, frequencies = self._iid_scorers
            if frequencies is not None:
                source = _core.make_multinomial_source(source.seed, frequencies, len(self.predictions))
        else:
            scorers = self._unit_scorers
        scores = _core.resample_scores(source, scorers, *draws.weighted_range_arguments)
        scores = scores.reshape(len(scorers), -1, draws.n_replicates)
        self._last_batch = (key, scores)
        return scores

    @cached_property
    def _unit_scorers(self) -> list[_core.Scorer]:
        return self._create_unit_scorers()

    @cached_property
    def _iid_scorers(self) -> IidScorers | None:
        return self._create_iid_scorers() if self.predictions.weights is None else None

    def _add_outputs(
        self, native_metrics: list[NativeMetric], shape: tuple[int, ...] = (), output_names: list[str] | None = None
    ) -> FamilyStatistic:
        start = len(self.native_metrics)
        self.native_metrics += native_metrics
        return FamilyStatistic(self, slice(start, len(self.native_metrics)), shape, output_names)

    def _add_per_class_outputs(self, kind: MetricKind, classes: Array) -> FamilyStatistic:
        native_metrics = [NativeMetric.for_class(kind, index) for index in range(len(classes))]
        return self._add_outputs(native_metrics, (len(classes),), [str(label) for label in classes.tolist()])


class FamilyStatistic(BoundStatistic):
    """One metric of a family. If the data leave it undefined it counts as 0, as in scikit-learn."""

    def __init__(
        self, family: MetricFamily, indices: slice, shape: tuple[int, ...], output_names: list[str] | None
    ) -> None:
        self.family = family
        self.indices = indices  # in family.native_metrics
        self.output_names = output_names
        self._shape = shape

    @cached_property
    def is_undefined(self) -> BoolArray:
        """(n_models, n_outputs)."""
        is_undefined: BoolArray = np.isnan(self.family.estimates[:, self.indices])
        if is_undefined.any():
            name = self.family.native_metrics[self.indices.start].kind.name.lower()
            warn(f"{name} is 0 / 0 here, since a class is never true or never predicted. It counts as 0.")
        return is_undefined

    @cached_property
    def scores_by_model(self) -> FloatArray:
        """(n_models, n_outputs)."""
        return np.where(self.is_undefined, 0.0, self.family.estimates[:, self.indices])

    @cached_property
    def estimate(self) -> FloatArray:  # type: ignore[override]
        return subtract_models(self.scores_by_model).reshape(self._shape)

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        scores = self.family.compute_replicates(draws[0])[:, self.indices]
        if self.is_undefined.any():
            scores = np.where(self.is_undefined[..., None], 0.0, scores)
        return subtract_models(scores).reshape(*self._shape, -1)


def score_fixed_weights(scorers: list[_core.Scorer], weights: Array) -> FloatArray:
    """Return (n_models, n_native_metrics, n_weightings), for `weights` of shape (n_weightings, n_units)."""
    source = _core.make_fixed_weight_source(weights)
    scores = _core.resample_scores(source, scorers, first_replicate=0, n_replicates=len(weights), n_threads=1)
    return scores.reshape(len(scorers), -1, len(weights))


def subtract_models(scores_by_model: FloatArray) -> FloatArray:
    """Return the first model's scores minus the second's, or a copy of the only model's scores."""
    if len(scores_by_model) > 1:
        return np.asarray(scores_by_model[0] - scores_by_model[1])
    return np.asarray(scores_by_model[0].copy())
