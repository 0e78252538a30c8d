"""ROC and precision-recall curves, with a confidence interval at each point."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.options import BootstrapOptions
from hedgerow._core import MetricKind
from hedgerow._metrics.evaluation_set import EvaluationSet
from hedgerow._metrics.inference import BoundMetric, create_score_inference
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.ranking import RankingMetrics, select_curve_strategy
from hedgerow._metrics.result import ScoreResult
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import FloatArray, SeedLike, TableLike, VectorLike

type CurveKind = Literal["roc", "precision_recall"]

# Heuristic: enough for the resolution of a plot.
_N_RESAMPLES = 999
_N_POINTS = 201


class _CurveDefinition(NamedTuple):
    area_metric: str
    point_kind: MetricKind
    rate_exponent: int  # the rates are a uniform grid to this power


_CURVES = frozendict(
    roc=_CurveDefinition("roc_auc", MetricKind.RECALL_AT_FPR, rate_exponent=2),  # it is steepest near 0
    precision_recall=_CurveDefinition("average_precision", MetricKind.PRECISION_AT_RECALL, rate_exponent=1),
)


class CurveResult(NamedTuple):
    rates: FloatArray  # false positive rates, or recalls
    heights: ScoreResult  # the recall or the precision at each rate
    area: ScoreResult


def bootstrap_curve(
    kind: CurveKind,
    y_true: VectorLike,
    y_score: TableLike,
    *,
    pos_label: Hashable = None,
    confidence_level: float = 0.95,
    rng: SeedLike = None,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    scheme: Scheme | None = None,
    nan_policy: str = "raise",
) -> CurveResult:
    curve = _CURVES[kind]
    options = BootstrapOptions(n_resamples=_N_RESAMPLES, confidence_level=confidence_level, rng=rng)
    evaluation_set = EvaluationSet.from_inputs(
        {"y_true": y_true, "y_score": y_score},
        sample_weight=sample_weight,
        groups=groups,
        scheme=scheme,
        nan_policy=nan_policy,
    )
    predictions = evaluation_set.create_predictions(contains_scores=True)
    plan = evaluation_set.create_plan(options)
    if len(predictions.classes) > 2:
        raise ValueError(
            f"A curve is for two classes, and y_true has {len(predictions.classes)}. Pass y_true == label."
        )
    metric = Metric(display_name=curve.area_metric, name=curve.area_metric, pos_label=pos_label)
    family = RankingMetrics(predictions, plan.draws[0].layout, select_curve_strategy(metric, predictions))
    rates = np.linspace(0, 1, _N_POINTS) ** curve.rate_exponent
    area_statistic = family.add_metric(metric)
    bound_heights = family.bind_curve_points(curve.point_kind, rates)
    bound_area = family.bind_metric(metric, area_statistic, has_independent_rows=False)

    def create_result(bound: BoundMetric) -> ScoreResult:
        run = ResamplingRun(bound.statistic, plan)
        return ScoreResult(create_score_inference(bound, run, options, display_name=metric.name, is_paired=False))

    return CurveResult(rates, heights=create_result(bound_heights), area=create_result(bound_area))
