"""Metrics of a ranking: areas under ROC and precision-recall curves, and points on those curves."""

import itertools
from typing import Literal, NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._core import MetricAverage, MetricKind
from hedgerow._metrics.delong import compute_delong_error, compute_delong_influence
from hedgerow._metrics.inference import BoundMetric
from hedgerow._metrics.interval_methods import WilsonParameters, compute_effective_count, compute_mean_shifts
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.native import (
    ROWS_PER_BINOMIAL_DRAW,
    FamilyStatistic,
    IidScorers,
    MetricFamily,
    NativeMetric,
    subtract_models,
)
from hedgerow._metrics.predictions import Predictions, find_positive_index
from hedgerow._metrics.ranking_curve import RankedRows, rank_rows
from hedgerow._resampling.layouts import Layout
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import Array, FloatArray, IntArray
from hedgerow._utils.warnings import warn

_MIN_ROWS_PER_CLASS = 10  # heuristic: a smaller class gives a warning
_MIN_UNITS_FOR_A_DIFFERENCE = 3  # heuristic: one or two rows of a class give almost no information on its variance
_BYTES_PER_SCORE = 100.0  # a heuristic allowance for its sorted copies and indices


class CurveStrategy(NamedTuple):
    """Which curves a metric needs. Metrics with equal strategies share a `RankingMetrics`."""

    name: Literal["binary", "ovr", "ovo", "micro"]
    positive_index: int = 0  # for "binary"


def select_curve_strategy(metric: Metric, predictions: Predictions) -> CurveStrategy:
    n_classes = len(predictions.classes)
    has_class_columns = all(scores.ndim == 2 for scores in predictions.scores)
    is_roc_auc = metric.definition.native_kind is MetricKind.ROC_AUC
    n_present = np.count_nonzero(np.bincount(predictions.true_codes))
    if n_present < 2:
        raise ValueError(f"{metric.name} needs at least two classes in y_true, and it has {n_present}.")
    if n_classes == 2 and (metric.average in ("auto", "binary") or not has_class_columns or is_roc_auc):
        if has_class_columns and is_roc_auc and metric.pos_label is None:
            return CurveStrategy("binary", 1)  # either class's column gives the same area
        return CurveStrategy("binary", find_positive_index(predictions.classes, metric.pos_label))
    if metric.average == "binary":
        raise ValueError(f"average='binary' is for two classes, and there are {n_classes}.")
    if metric.multi_class == "ovo" and is_roc_auc:
        if metric.average in (None, "micro"):
            raise ValueError("multi_class='ovo' needs average='macro' or 'weighted'.")
        return CurveStrategy("ovo")
    return CurveStrategy("micro" if metric.average == "micro" else "ovr")


class RankingMetrics(MetricFamily):
    def __init__(self, predictions: Predictions, layout: Layout, strategy: CurveStrategy) -> None:
        super().__init__(predictions, layout)
        self._strategy = strategy
        class_sizes = np.bincount(predictions.true_codes, minlength=len(predictions.classes))
        self._present_classes = np.flatnonzero(class_sizes)
        self._class_sizes = class_sizes[self._present_classes]
        n_scores = sum(scores.size for scores in predictions.scores)
        check_memory(_BYTES_PER_SCORE * n_scores, "Ranking these scores", "Pass fewer rows.")
        self._curves_by_model = [self._create_curves(scores) for scores in predictions.scores]

    def add_metric(self, metric: Metric) -> FamilyStatistic:
        kind = metric.definition.native_kind
        if self._strategy.name == "ovr" and metric.average is None:
            return self._add_per_class_outputs(kind, self.predictions.classes[self._present_classes])
        average = MetricAverage.WEIGHTED if metric.average == "weighted" else MetricAverage.MACRO
        return self._add_outputs([NativeMetric(kind, average)])

    def bind_metric(self, metric: Metric, statistic: FamilyStatistic, has_independent_rows: bool) -> BoundMetric:
        min_class_size = self._class_sizes.min()
        if min_class_size < _MIN_ROWS_PER_CLASS:
            warn(
                f"One class has only {min_class_size} row(s), so the interval is approximate. "
                "Resamples that lack it are replaced."
            )
        has_delong = metric.definition.native_kind is MetricKind.ROC_AUC and self._strategy.name == "binary"
        return BoundMetric(
            statistic,
            wilson_parameters=self._compute_wilson_parameters(metric, statistic.scores_by_model),
            compute_delong_error=self._compute_delong_error if has_delong else None,
        )

    def bind_curve_points(self, kind: MetricKind, rates: FloatArray) -> BoundMetric:
        """Evaluate a binary curve at `rates`. A point is a proportion of the actual or the predicted positives."""
        statistic = self._add_outputs([NativeMetric(kind, rate=rate) for rate in rates.tolist()], rates.shape)
        heights = statistic.estimate
        effective_sizes = self._compute_effective_class_sizes(self.clusters)
        n_trials = effective_sizes[self._present_classes.tolist().index(self._strategy.positive_index)]
        if kind is MetricKind.PRECISION_AT_RECALL:
            n_trials = np.maximum(n_trials * rates, 1) / heights
        max_shifts = compute_mean_shifts(heights, 1 - heights, n_trials)
        return BoundMetric(statistic, WilsonParameters(0, 1, max_shifts, n_independent_units=effective_sizes.min()))

    def _create_curves(self, scores: Array) -> list[RankedRows]:
        codes = self.predictions.true_codes
        if self._strategy.name == "micro":
            n_classes = scores.shape[1]
            is_true = (codes[:, None] == np.arange(n_classes)).ravel()
            flat_indices, curve = rank_rows(scores.ravel(), np.flatnonzero(~is_true), np.flatnonzero(is_true))
            return [RankedRows(flat_indices // n_classes, curve)]
        if self._strategy.name == "ovo":
            rows_by_class = {code: np.flatnonzero(codes == code) for code in self._present_classes}
            return [
                rank_rows(scores[:, positive], rows_by_class[negative], rows_by_class[positive])
                for positive, negative in itertools.permutations(rows_by_class, 2)
            ]
        is_binary = self._strategy.name == "binary"
        curves = []
        for positive in [self._strategy.positive_index] if is_binary else self._present_classes.tolist():
            class_scores = scores if scores.ndim == 1 else scores[:, positive]
            curves.append(rank_rows(class_scores, np.flatnonzero(codes != positive), np.flatnonzero(codes == positive)))
        return curves

    def _create_unit_scorers(self) -> list[_core.Scorer]:
        unit_indices = self.layout.unit_indices
        weights = self.predictions.weights
        scorers = []
        for curves in self._curves_by_model:
            rows = np.concatenate([ranked.rows for ranked in curves])
            scorer = _core.make_ranking_scorer(
                units=rows if unit_indices is None else unit_indices[rows],
                weights=np.empty(0) if weights is None else weights[rows],
                curves=[ranked.curve for ranked in curves],
                is_one_vs_one=self._strategy.name == "ovo",
                metrics=self.native_metrics,
            )
            scorers.append(scorer)
        return scorers

    def _create_iid_scorers(self) -> IidScorers | None:
        """Independent rows are exchangeable, so a single curve can treat its entry i as unit i."""
        if self.predictions.is_paired or self._strategy.name != "binary":
            return None
        curve = self._curves_by_model[0][0].curve
        frequencies = None
        n_merged_entries = 2 * len(curve.positives_at_or_above)  # approximately: one of each class per step
        if n_merged_entries * ROWS_PER_BINOMIAL_DRAW < len(self.predictions):
            curve, frequencies = curve.merge_entries()
        scorer = _core.make_ranking_scorer(
            units=(), weights=np.empty(0), curves=[curve], is_one_vs_one=False, metrics=self.native_metrics
        )
        return IidScorers([scorer], frequencies)

    def _compute_effective_class_sizes(self, clusters: IntArray | None) -> FloatArray:
        weights = self.predictions.weights
        if weights is None and clusters is None:
            return self._class_sizes.astype(np.float64)
        effective_sizes = []
        for code, class_size in zip(self._present_classes, self._class_sizes.tolist(), strict=True):
            is_member = self.predictions.true_codes == code
            class_weights = None if weights is None else weights[is_member]
            class_clusters = None if clusters is None else clusters[is_member]
            effective_sizes.append(compute_effective_count(class_weights, class_clusters, class_size))
        return np.array(effective_sizes)

    def _compute_wilson_parameters(self, metric: Metric, scores_by_model: FloatArray) -> WilsonParameters:
        n_units = self._compute_effective_class_sizes(self.clusters).min()
        # Perfect rankings, or equal ones, give constant replicates. An unseen row of the smallest class may then have
        # any rank, which bounds the variance (Birnbaum and Klose 1957).
        is_degenerate = np.isin(scores_by_model, (0, 1)).all(axis=0)
        if self.predictions.is_paired:
            is_degenerate |= subtract_models(scores_by_model) == 0
            distances = np.where(is_degenerate | (n_units < _MIN_UNITS_FOR_A_DIFFERENCE), 1.0, 0.0)
            max_shifts = compute_mean_shifts(distances, distances, n_units)
            return WilsonParameters(-1, 1, max_shifts, n_independent_units=n_units, is_symmetric=True)
        # Otherwise an unseen row lies halfway to the end of the range, which for a high AUC is the level of chance.
        (scores,) = scores_by_model
        fractions = np.where(is_degenerate, 1, 0.5)
        n_trials = np.where(is_degenerate, n_units, self._compute_effective_class_sizes(None).min())
        max_shifts = compute_mean_shifts(scores * fractions, (1 - scores) * fractions, n_trials)
        return WilsonParameters(0, 1, max_shifts, n_independent_units=n_units, optimism=self._compute_optimism(metric))

    def _compute_optimism(self, metric: Metric) -> FloatArray | None:
        """The precision at a positive's score counts that positive, which raises it by about (1 - precision) / rank."""
        if metric.definition.native_kind is not MetricKind.AVERAGE_PRECISION:
            return None
        biases = []
        for _, curve in self._curves_by_model[0]:
            false_positives = curve.negatives_at_or_above
            ranks = curve.positives_at_or_above + false_positives
            biases.append(np.average(false_positives / ranks**2.0, weights=curve.positives_per_step))
        return np.array(biases if metric.average is None else [np.mean(biases)])

    def _compute_delong_error(self) -> float:
        weights = np.ones(len(self.predictions)) if self.predictions.weights is None else self.predictions.weights
        influence = [compute_delong_influence(ranked, weights, self.clusters) for (ranked,) in self._curves_by_model]
        return compute_delong_error(subtract_models(np.array(influence)), self.clusters)
