"""Confidence intervals for a model's score on test rows, and for the difference between two models' scores."""

from collections.abc import Hashable
from typing import TypedDict, Unpack, overload

from hedgerow._bootstrap.options import BootstrapOptions, resolve_rng
from hedgerow._metrics.evaluation_set import EvaluationSet
from hedgerow._metrics.inference import SCORE_METHOD_NAMES
from hedgerow._metrics.metric import MetricCollection, MetricLike, is_metric_collection, parse_metrics
from hedgerow._metrics.result import ScoreResult, ScoresResult
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import SeedLike, TableLike, VectorLike


class ScoreOptions(TypedDict, total=False):
    """The keyword arguments of both functions, for their overloads."""

    pos_label: Hashable
    average: str | None
    multi_class: str
    classes: VectorLike | None
    threshold: float | None
    sample_weight: VectorLike | None
    groups: VectorLike | None
    scheme: Scheme | None
    n_resamples: int
    confidence_level: float
    method: str
    alternative: str
    nan_policy: str
    rng: SeedLike
    random_state: SeedLike
    n_jobs: int | None
    progress: bool


@overload
def score_interval(
    y_true: TableLike, y_pred: TableLike, metric: MetricLike, **options: Unpack[ScoreOptions]
) -> ScoreResult: ...
@overload
def score_interval(
    y_true: TableLike, y_pred: TableLike, metric: MetricCollection, **options: Unpack[ScoreOptions]
) -> ScoresResult: ...
def score_interval(
    y_true: TableLike,
    y_pred: TableLike,
    metric: MetricLike | MetricCollection,
    *,
    pos_label: Hashable = None,
    average: str | None = "auto",
    multi_class: str = "ovr",
    classes: VectorLike | None = None,
    threshold: float | None = None,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    scheme: Scheme | None = None,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    nan_policy: str = "raise",
    rng: SeedLike = None,
    random_state: SeedLike = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> ScoreResult | ScoresResult:
    """Compute a confidence interval for a fitted model's score, by resampling its test rows.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true labels or values.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_columns)
        The predictions. Metrics of rankings and probabilities take the scores of the positive class, or one column per
        class in sorted order.
    metric : str, callable, list or dict
        Of labels: "accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1" or "mcc". Of rankings:
        "roc_auc" or "average_precision". Of probabilities: "log_loss", "brier" or "perplexity". Of values: "rmse",
        "mse", "mae", "r2" or "fvu". These run in C++, as do scikit-learn's functions for them. Or any function
        `metric(y_true, y_pred)`. The metrics in a list or dict share one set of resamples.
    pos_label : label, default=None
        The positive class. It is required unless the labels are boolean, 0 and 1, or -1 and 1.
    average : {"auto", "binary", "macro", "weighted", "micro"} or None, default="auto"
        As in scikit-learn. None gives one score per class. "auto" is "binary" for two classes, and "macro" for
        rankings of more.
    multi_class : {"ovr", "ovo"}, default="ovr"
        Whether the "roc_auc" of more than two classes is one-vs-rest or one-vs-one.
    classes : array-like, default=None
        The class of each column of scores. None uses the sorted labels of `y_true`.
    threshold : float, default=None
        Converts scores to labels for metrics of labels: a score of at least `threshold` is a predicted positive.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row in the score. Each row is still one observation.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row, such as a patient or a user. Clusters are resampled as units.
    scheme : Scheme, default=None
        A scheme that resamples the rows, such as a block scheme for a series. It cannot be combined with `groups`.
    n_resamples : int, default=9999
        The number of resamples.
    confidence_level : float, default=0.95
        The nominal coverage of the interval.
    method : str, default="auto"
        "auto"; a method of `bootstrap` other than "band"; or "delong" for the "roc_auc" of two classes.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" gives only an upper bound, and "greater" only a lower bound.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.
    random_state : int, Generator or RandomState, default=None
        An alias of `rng`.
    n_jobs : int, default=None
        The number of threads. None uses every available core. The result does not depend on it.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    ScoreResult or ScoresResult
        The score and its interval. A list or dict of metrics gives a `ScoresResult`.

    References
    ----------
    Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference.

    DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves: a nonparametric approach.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.score_interval([1] * 20, [1] * 20, "accuracy")
    >>> print(f"{result.confidence_interval.low:.4f} by {result.method}")
    0.8389 by wilson
    """
    return _bootstrap_scores(
        {"y_true": y_true, "y_pred": y_pred},
        metric,
        pos_label=pos_label,
        average=average,
        multi_class=multi_class,
        classes=classes,
        threshold=threshold,
        sample_weight=sample_weight,
        groups=groups,
        scheme=scheme,
        n_resamples=n_resamples,
        confidence_level=confidence_level,
        method=method,
        alternative=alternative,
        nan_policy=nan_policy,
        rng=resolve_rng(rng, random_state),
        n_jobs=n_jobs,
        progress=progress,
    )


@overload
def compare_scores(
    y_true: TableLike, pred_a: TableLike, pred_b: TableLike, metric: MetricLike, **options: Unpack[ScoreOptions]
) -> ScoreResult: ...
@overload
def compare_scores(
    y_true: TableLike, pred_a: TableLike, pred_b: TableLike, metric: MetricCollection, **options: Unpack[ScoreOptions]
) -> ScoresResult: ...
def compare_scores(
    y_true: TableLike,
    pred_a: TableLike,
    pred_b: TableLike,
    metric: MetricLike | MetricCollection,
    *,
    pos_label: Hashable = None,
    average: str | None = "auto",
    multi_class: str = "ovr",
    classes: VectorLike | None = None,
    threshold: float | None = None,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    scheme: Scheme | None = None,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "auto",
    alternative: str = "two-sided",
    nan_policy: str = "raise",
    rng: SeedLike = None,
    random_state: SeedLike = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> ScoreResult | ScoresResult:
    """Compute a confidence interval for model a's score minus model b's, and test whether they differ.

    Both models are scored on the same resamples of the test rows. Losses are not negated, so a negative difference in
    "rmse" favors model a.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The true labels or values.
    pred_a : array-like of shape (n_rows,) or (n_rows, n_columns)
        The predictions of model a, in any form that `score_interval` takes as `y_pred`.
    pred_b : array-like of shape (n_rows,) or (n_rows, n_columns)
        The predictions of model b for the same rows.
    metric : str, callable, list or dict
        Any metric that `score_interval` takes. The metrics in a list or dict share one set of resamples.
    pos_label : label, default=None
        The positive class. It is required unless the labels are boolean, 0 and 1, or -1 and 1.
    average : {"auto", "binary", "macro", "weighted", "micro"} or None, default="auto"
        As in scikit-learn. None gives one score per class. "auto" is "binary" for two classes, and "macro" for
        rankings of more.
    multi_class : {"ovr", "ovo"}, default="ovr"
        Whether the "roc_auc" of more than two classes is one-vs-rest or one-vs-one.
    classes : array-like, default=None
        The class of each column of scores. None uses the sorted labels of `y_true`.
    threshold : float, default=None
        Converts scores to labels for metrics of labels: a score of at least `threshold` is a predicted positive.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row in the score. Each row is still one observation.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row, such as a patient or a user. Clusters are resampled as units.
    scheme : Scheme, default=None
        A scheme that resamples the rows, such as a block scheme for a series. It cannot be combined with `groups`.
    n_resamples : int, default=9999
        The number of resamples.
    confidence_level : float, default=0.95
        The nominal coverage of the interval.
    method : str, default="auto"
        "auto"; a method of `bootstrap` other than "band"; or "delong" for the "roc_auc" of two classes.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        "less" gives only an upper bound, and "greater" only a lower bound. It also selects the tail of `pvalue`.
    nan_policy : {"raise", "omit"}, default="raise"
        Whether a row with a missing value is an error or is dropped.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.
    random_state : int, Generator or RandomState, default=None
        An alias of `rng`.
    n_jobs : int, default=None
        The number of threads. None uses every available core. The result does not depend on it.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    ScoreResult or ScoresResult
        The difference, its interval and its `pvalue`. A list or dict of metrics gives a `ScoresResult`.

    References
    ----------
    Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference.

    DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under two or more correlated
    receiver operating characteristic curves: a nonparametric approach.

    Examples
    --------
    >>> import hedgerow as hr
    >>> result = hr.compare_scores([1] * 40, [1] * 38 + [0] * 2, [0] * 12 + [1] * 28, "accuracy", rng=0)
    >>> print(f"{result.estimate:.2f}, p = {result.pvalue:.2f}")
    0.25, p = 0.01
    """
    return _bootstrap_scores(
        {"y_true": y_true, "pred_a": pred_a, "pred_b": pred_b},
        metric,
        pos_label=pos_label,
        average=average,
        multi_class=multi_class,
        classes=classes,
        threshold=threshold,
        sample_weight=sample_weight,
        groups=groups,
        scheme=scheme,
        n_resamples=n_resamples,
        confidence_level=confidence_level,
        method=method,
        alternative=alternative,
        nan_policy=nan_policy,
        rng=resolve_rng(rng, random_state),
        n_jobs=n_jobs,
        progress=progress,
    )


def _bootstrap_scores(
    inputs: dict[str, TableLike], metric: MetricLike | MetricCollection, **arguments: Unpack[ScoreOptions]
) -> ScoreResult | ScoresResult:
    options = BootstrapOptions(
        n_resamples=arguments["n_resamples"],
        confidence_level=arguments["confidence_level"],
        method=arguments["method"],
        alternative=arguments["alternative"],
        rng=arguments["rng"],
        n_jobs=arguments["n_jobs"],
        progress=arguments["progress"],
        method_names=SCORE_METHOD_NAMES,
    )
    metrics = parse_metrics(
        metric,
        has_threshold=arguments["threshold"] is not None,
        pos_label=arguments["pos_label"],
        average=arguments["average"],
        multi_class=arguments["multi_class"],
    )
    evaluation_set = EvaluationSet.from_inputs(
        inputs,
        sample_weight=arguments["sample_weight"],
        groups=arguments["groups"],
        scheme=arguments["scheme"],
        nan_policy=arguments["nan_policy"],
        classes=arguments["classes"],
        threshold=arguments["threshold"],
    )
    results = evaluation_set.bootstrap_metrics(metrics, options)
    return ScoresResult(results) if is_metric_collection(metric) else results[metrics[0].display_name]
