"""The validated test rows of a call, and the binding of metrics to them."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hedgerow import _core
from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.options import BootstrapOptions
from hedgerow._bootstrap.problem import describe_omitted_rows
from hedgerow._data.vectors import read_sample_weight
from hedgerow._metrics.confusion import ConfusionMetrics
from hedgerow._metrics.inference import BoundMetric, create_score_inference
from hedgerow._metrics.loss_statistic import LossBinder
from hedgerow._metrics.losses import Loss
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.native import FamilyStatistic, MetricFamily
from hedgerow._metrics.predictions import Predictions, has_one_column
from hedgerow._metrics.ranking import RankingMetrics, select_curve_strategy
from hedgerow._metrics.registry import InputType
from hedgerow._metrics.result import ScoreResult
from hedgerow._resampling.draws import SyntheticDraws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.reading import check_same_rows, handle_missing_rows
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.numerics import MIN_POSITIVE_FLOAT
from hedgerow._utils.types import FloatArray, TableLike, VectorLike
from hedgerow._utils.validation import check_real, is_real
from hedgerow.schemes import Clusters
from hedgerow.schemes._cases import resolve_scheme
from hedgerow.stats._callables import BoundFunction, CallOptions

_MAX_WEIGHT = 1e308  # about the largest finite float


@dataclass(frozen=True, kw_only=True)
class EvaluationSet:
    """Test rows without missing values or zero weights."""

    true_sample: Sample  # with the scheme's labels
    predicted_samples: list[Sample]  # of one model, or of two
    weight_sample: Sample | None
    scheme: Scheme
    classes: VectorLike | None
    threshold: float | None
    note: str

    @classmethod
    def from_inputs(
        cls,
        inputs: Mapping[str, TableLike],
        *,
        sample_weight: VectorLike | None = None,
        groups: VectorLike | None = None,
        scheme: Scheme | None = None,
        nan_policy: str = "raise",
        classes: VectorLike | None = None,
        threshold: float | None = None,
        min_rows: int = 2,
    ) -> Self:
        """`inputs` holds the true values and then each model's predictions, by their names for error messages."""
        scheme = _resolve_groups_or_scheme(groups, scheme)
        if is_real(sample_weight):  # a constant weight changes no metric
            check_real("sample_weight", sample_weight, MIN_POSITIVE_FLOAT, _MAX_WEIGHT)
            sample_weight = None
        samples = [Sample(data, name) for name, data in inputs.items()]
        if sample_weight is not None:
            samples.append(Sample(sample_weight, "sample_weight"))
        check_same_rows(samples)
        n_rows = len(samples[0])
        samples[:1] = scheme._attach_labels(samples[:1])
        samples = handle_missing_rows(samples, paired=True, nan_policy=nan_policy, min_rows=min_rows)
        n_omitted = n_rows - len(samples[0])
        weight_sample = None
        if sample_weight is not None:
            *samples, weight_sample = _drop_zero_weights(samples, min_rows)
        return cls(
            true_sample=samples[0],
            predicted_samples=samples[1:],
            weight_sample=weight_sample,
            scheme=scheme,
            classes=classes,
            threshold=None if threshold is None else check_real("threshold", threshold, -math.inf),
            note=describe_omitted_rows(n_omitted),
        )

    @property
    def is_paired(self) -> bool:
        return len(self.predicted_samples) > 1

    def create_predictions(self, contains_scores: bool) -> Predictions:
        weights = None
        if self.weight_sample is not None:
            raw_weights = read_sample_weight(self.weight_sample.data, len(self.true_sample))
            if np.ptp(raw_weights):
                weights = raw_weights / raw_weights.max()
        return Predictions(
            self.true_sample,
            self.predicted_samples,
            weights=weights,
            classes=self.classes,
            threshold=self.threshold,
            contains_scores=contains_scores,
        )

    def create_plan(self, options: BootstrapOptions) -> ResamplingPlan:
        plan = self.scheme._create_plan([self.true_sample], [[0]], options.seed, options.n_resamples)
        if isinstance(plan.draws[0], SyntheticDraws) or plan.iter_bags:
            raise ValueError(
                f"A score needs a scheme that draws from all the test rows, which {self.scheme!r} does not."
            )
        return plan.replace_thread_count(options.n_threads)

    def compute_score(self, metric: Metric) -> float:
        """Return the value of the metric, without an interval."""
        predictions = self.create_predictions(metric.requires_scores)
        layout = Layout.from_row_count(len(self.true_sample))
        prepared = self._prepare_metric(metric, predictions, layout, families={}, passes_weights=False)
        statistic = prepared.statistic if isinstance(prepared, BoundMetric) else prepared
        if statistic.estimate.size != 1:
            raise ValueError(f"{metric.display_name} must be one number, and has shape {statistic.estimate.shape}.")
        statistic.check_finite()
        return float(statistic.estimate.item())

    def bootstrap_metrics(self, metrics: Sequence[Metric], options: BootstrapOptions) -> dict[str, ScoreResult]:
        """Return the result of each metric by its display name. All use the same resamples."""
        plan = self.create_plan(options)
        (draws,) = plan.draws
        bound_metrics = self._bind_metrics(metrics, draws.layout, passes_weights=not draws.source.has_integer_weights)
        # A fast path maps the random numbers to rows in its own way, so it is valid only if all metrics share it.
        if len({getattr(bound.statistic, "family", bound.statistic) for bound in bound_metrics}) > 1:
            draws = draws.replace_fields(source=_core.make_weights_only_source(draws.source), is_iid=False)
        results = {}
        for metric, bound in zip(metrics, bound_metrics, strict=True):
            n_samples = len(self._list_samples()) if bound.statistic.is_python_function else 1
            run = ResamplingRun(bound.statistic, replace(plan, draws=[draws] * n_samples), progress=options.progress)
            inference = create_score_inference(
                bound, run, options, display_name=metric.display_name, is_paired=self.is_paired
            )
            results[metric.display_name] = ScoreResult(inference)
        return results

    def _list_samples(self) -> list[Sample]:
        samples = [self.true_sample, *self.predicted_samples]
        return samples if self.weight_sample is None else [*samples, self.weight_sample]

    def _bind_metrics(self, metrics: Sequence[Metric], layout: Layout, passes_weights: bool) -> list[BoundMetric]:
        predictions = self.create_predictions(any(metric.requires_scores for metric in metrics))
        families: dict[Hashable, MetricFamily] = {}
        # A family must have all its metrics before it binds any, so this takes two passes.
        prepared = [self._prepare_metric(metric, predictions, layout, families, passes_weights) for metric in metrics]
        bound_metrics = []
        for metric, bound in zip(metrics, prepared, strict=True):
            if isinstance(bound, FamilyStatistic):
                bound = bound.family.bind_metric(metric, bound, self.scheme._has_independent_rows)
            bound.statistic.note = f"{self.note} {predictions.note}".strip()
            bound_metrics.append(bound)
        return bound_metrics

    def _prepare_metric(
        self,
        metric: Metric,
        predictions: Predictions,
        layout: Layout,
        families: dict[Hashable, MetricFamily],
        passes_weights: bool,
    ) -> BoundMetric | FamilyStatistic:
        """Bind a function or a loss. Add any other metric to its family, which is created in `families` if needed."""
        if not self._runs_natively(metric):
            return self._bind_function(metric, predictions, passes_weights)
        implementation = metric.definition.implementation
        if isinstance(implementation, Loss):
            return LossBinder(metric, implementation, predictions, layout).bind_metric()
        key: Hashable
        if metric.input_type is InputType.LABELS:
            key = (ConfusionMetrics, metric.pos_label)
            if key not in families:
                families[key] = ConfusionMetrics(predictions, layout, metric.pos_label)
        else:
            strategy = select_curve_strategy(metric, predictions)
            key = (RankingMetrics, strategy)
            if key not in families:
                families[key] = RankingMetrics(predictions, layout, strategy)
        return families[key].add_metric(metric)

    def _runs_natively(self, metric: Metric) -> bool:
        """scikit-learn's functions also take multilabel targets, which their built-in equivalents do not."""
        if not metric.name:
            return False
        if metric.function is None or metric.input_type is InputType.VALUES:
            return True
        return has_one_column(self.true_sample.data)

    def _bind_function(self, metric: Metric, predictions: Predictions, passes_weights: bool) -> BoundMetric:
        function = metric.function
        assert function is not None
        options = metric.get_function_options()
        n_models = len(self.predicted_samples)

        def compute_score(y_true: TableLike, *columns: TableLike, weights: FloatArray | None = None) -> Any:
            """`columns` holds each model's predictions, then any sample weights. `weights` are the resample's."""
            if self.weight_sample is not None:
                weights = columns[-1] if weights is None else weights * np.asarray(columns[-1])
            keywords = options if weights is None else options | {"sample_weight": weights}
            scores = [function(y_true, y_pred, **keywords) for y_pred in columns[:n_models]]
            return np.subtract(*scores) if self.is_paired else scores[0]

        samples = [sample.replace_data(sample.data) for sample in self._list_samples()]
        if self.threshold is not None and not metric.requires_scores:
            classes, (_, *predicted_codes) = predictions.encode_jointly(metric.pos_label)
            samples[1 : 1 + n_models] = [samples[1].replace_data(classes[codes]) for codes in predicted_codes]
        weight_groups = [list(range(len(samples)))] if passes_weights else None
        call_options = CallOptions(vectorized=False, weight_groups=weight_groups)
        return BoundMetric(BoundFunction(compute_score, samples, call_options))


def _resolve_groups_or_scheme(groups: VectorLike | None, scheme: Scheme | None) -> Scheme:
    if groups is None:
        return resolve_scheme(scheme)
    if scheme is not None:
        raise TypeError("Pass groups or scheme, not both. hr.schemes.Clusters(groups, strata) combines the two.")
    if np.ndim(groups) == 0:
        raise TypeError(f"groups must hold each row's group; got {groups!r}.")
    return Clusters(groups)


def _drop_zero_weights(samples: list[Sample], min_rows: int) -> list[Sample]:
    """The last sample holds the weights."""
    weights = read_sample_weight(samples[-1].data, len(samples[0]))
    if weights.all():
        return samples
    rows = np.flatnonzero(weights)
    if len(rows) < min_rows:
        raise ValueError(f"sample_weight must be above zero for at least {min_rows} row(s).")
    return [sample.select_rows(rows) for sample in samples]
