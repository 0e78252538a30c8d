"""Confidence intervals for a cross-validated score."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit
from sklearn.base import BaseEstimator, is_classifier

from hedgerow._bootstrap.intervals import BoundLevels, Interval, compute_bound_levels, select_pvalue
from hedgerow._data.alignment import check_same_index
from hedgerow._data.arrays import as_array
from hedgerow._data.classes import encode_classes, encode_labels
from hedgerow._data.containers import is_frame, is_series
from hedgerow._data.third_party import make_indexable
from hedgerow._data.vectors import read_label_vector, read_sample_weight
from hedgerow._evaluation.cross_validation_methods import METHODS, CrossValidationMethod, ScoreEstimate
from hedgerow._evaluation.fit_task import FitTask, create_class_score_request
from hedgerow._evaluation.split_evaluator import SplitEvaluator
from hedgerow._evaluation.splits import CrossValidator, Split, check_test_folds, read_user_splits
from hedgerow._metrics.metric import is_metric_collection, parse_metrics
from hedgerow._summary import SummaryMixin, SummaryTable
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, FloatArray, IntArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, check_option

_MIN_ROWS = 3
_MAX_REPEATS = 10**4
_ROUNDING_TOLERANCE = 1e-13  # scores whose relative range is below this are equal up to rounding
_N_POOLED_RESAMPLES = 9999  # the default of `score_interval`


@dataclass(frozen=True, repr=False, eq=False)
class CrossValResult(SummaryMixin):
    """The result of `cross_val_interval`.

    With a baseline, every score is the estimator's score minus the baseline's.

    Attributes
    ----------
    estimate : float
        The estimated score on new rows.
    standard_error : float
        The standard error of `estimate`.
    confidence_interval : Interval
        The bounds `low` and `high`, clipped to the metric's range. The open side of a one-sided interval is infinite.
    pvalue : float or None
        The p-value for the null hypothesis that the estimator and the baseline score equally. None without a baseline.
    scores : ndarray of shape (n_splits,)
        The score on each split's test rows.
    metric : str
        The name of the metric.
    method : str
        The method of the estimate and its interval.
    confidence_level : float
        The level of `confidence_interval`.
    note : str
        Describes any fallback that was used, and is otherwise empty.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = hr.cross_val_interval(Ridge(0.1), X, y, cv=5, baseline=Ridge(10))
    >>> print(result.metric, len(result.scores), result.pvalue < 0.01)
    r2 5 True
    """

    estimate: float
    standard_error: float
    confidence_interval: Interval
    pvalue: float | None
    scores: FloatArray
    metric: str
    method: str
    confidence_level: float
    note: str = ""

    def _create_summary_table(self) -> SummaryTable:
        columns = {
            "estimate": self.estimate,
            "low": self.confidence_interval.low,
            "high": self.confidence_interval.high,
            "standard_error": self.standard_error,
        }
        description = f"{100 * self.confidence_level:g}% interval: {self.method}, {len(self.scores)} splits"
        if self.pvalue is not None:
            columns["pvalue"] = self.pvalue
            description += ", of estimator - baseline"
        return SummaryTable("", [self.metric], columns, [description, self.note])


class _Inference(NamedTuple):
    estimate: float
    standard_error: float
    low: float | None  # None on the open side of a one-sided interval
    high: float | None
    pvalue: float | None
    note: str = ""


def cross_val_interval(
    estimator: BaseEstimator,
    X: TableLike,
    y: VectorLike,
    metric: str | Callable[..., float] | None = None,
    cv: CrossValidator | None = None,
    groups: VectorLike | None = None,
    baseline: BaseEstimator | None = None,
    method: str = "corrected",
    *,
    pos_label: Hashable | None = None,
    average: str = "auto",
    response_method: str | None = None,
    sample_weight: VectorLike | None = None,
    params: Mapping[str, Any] | None = None,
    n_repeats: int | None = None,
    confidence_level: float = 0.95,
    alternative: str = "two-sided",
    rng: SeedLike = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> CrossValResult:
    """Estimate how well an estimator fitted to these rows predicts new ones, with a confidence interval.

    Parameters
    ----------
    estimator : estimator
        Any scikit-learn estimator. It is cloned for each fit.
    X : table of shape (n_rows, n_features)
        The features, in any form that `estimator` accepts.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The targets.
    metric : str or callable, default=None
        One metric name as for `score_interval`, or a function of `(y_true, y_pred)`. None is "accuracy" for a
        classifier and "r2" for a regressor. Losses are not negated.
    cv : int, splitter or iterable of (train, test) indices, default=None
        The splits, as in scikit-learn. An integer never divides a group. None is five shuffled folds, repeated
        `n_repeats` times, and stratified only if the metric or a rare class requires it.
    groups : array-like of shape (n_rows,), default=None
        The cluster of each row, such as a patient or a user. No group is in both the training and the test rows.
    baseline : estimator, default=None
        A second estimator, fitted on the same splits. The result then describes the difference of the two scores.
    method : {"corrected", "nested", ".632+"}, default="corrected"
        "corrected" is the corrected resampled t interval. "nested" is nested cross-validation, which needs K-fold
        splits and takes 15 fits for each repeat of five folds. ".632+" uses bootstrap resamples in place of `cv`.
    pos_label : label, default=None
        The positive class, as for `score_interval`.
    average : str, default="auto"
        How a metric is averaged over classes, as for `score_interval`.
    response_method : {"predict", "predict_proba", "decision_function"}, default=None
        The method whose output a metric function receives. None is "predict", unless the metric is known to need
        scores. With two classes, a function receives only the scores of `pos_label`, or of the second class.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row, for both fitting and scoring.
    params : dict, default=None
        Further arguments of `fit`. Those with a value for each row are split with the rows. A hyperparameter search
        that needs the groups must also receive them here.
    n_repeats : int, default=None
        The number of repeats of the folds, or of bootstrap resamples. None is 5 for "corrected", 20 for "nested" and
        100 for ".632+". It cannot be combined with `cv`.
    confidence_level : float, default=0.95
        The level of the interval.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        The alternative hypothesis of `pvalue`. "less" and "greater" give a one-sided interval.
    rng : int, Generator, RandomState or SeedSequence, default=None
        The seed of the splits, and of estimators whose `random_state` is None.
    n_jobs : int, default=None
        The number of concurrent fits. They run on threads, unless `joblib.parallel_config` selects another backend.
    progress : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    CrossValResult
        The estimate, its standard error and interval, and the score of each split.

    Notes
    -----
    If every split gives the same score, the splits show no variance. The interval is then a bootstrap interval of the
    pooled test predictions, and `note` says so.

    References
    ----------
    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error.

    Bates, S., Hastie, T. and Tibshirani, R. (2024). Cross-validation: what does it estimate and how well does it do it?

    Efron, B. and Tibshirani, R. (1997). Improvements on cross-validation: the .632+ bootstrap method.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> result = hr.cross_val_interval(hr.RandomForestClassifier(20), X, y, rng=0)
    >>> print(f"{result.estimate:.2f}")
    0.98
    """
    method = check_option("method", method.lower() if isinstance(method, str) else method, METHODS)
    bound_levels = compute_bound_levels(confidence_level, alternative)
    is_paired = baseline is not None
    estimators = [estimator, baseline] if is_paired else [estimator]
    _check_estimators_and_metric(estimators, metric)
    if metric is None:
        metric = "accuracy" if is_classifier(estimator) else "r2"
    (parsed_metric,) = parse_metrics(
        metric, has_threshold=response_method is not None, pos_label=pos_label, average=average
    )

    fit_params = params or {}
    check_same_index({"X": X, "y": y, "groups": groups, "sample_weight": sample_weight, **fit_params})
    X, y = _read_indexable_inputs(X, y)
    n_rows = X.shape[0]
    classes, class_codes = _read_classes(estimator, y)
    group_indices = None if groups is None else _read_groups(groups, n_rows)
    task = FitTask(
        X=X,
        y=y,
        weights=None if sample_weight is None else read_sample_weight(sample_weight, n_rows),
        fit_params=fit_params,
        class_score_request=create_class_score_request(parsed_metric, response_method, classes),
    )
    evaluator = SplitEvaluator(
        estimators,
        task,
        metric=parsed_metric,
        groups=group_indices,
        rng=np.random.default_rng(create_seed("rng", rng)),
        n_threads=resolve_thread_count(n_jobs),
        progress=check_bool("progress", progress),
    )

    implementation = METHODS[method]
    if cv is None:
        unit_indices = np.arange(n_rows) if group_indices is None else group_indices
        n_repeats = _resolve_repeat_count(n_repeats, implementation)
        splits = implementation.create_splits(unit_indices, class_codes, parsed_metric, n_repeats, evaluator.rng)
    elif implementation.accepts_cv and n_repeats is None:
        splits = read_user_splits(cv, X, as_array(y, "y"), group_indices, is_classifier=classes is not None)
    else:
        raise ValueError("cv determines the splits, so it cannot be combined with n_repeats or method='.632+'.")
    check_test_folds(splits, class_codes, parsed_metric)

    score = implementation.estimate_score(evaluator, splits)
    score_range = parsed_metric.get_bounds(is_paired, n_classes=2 if classes is None else len(classes))
    if _has_variance(score):
        inference = _compute_t_inference(evaluator, splits, score, score_range, bound_levels, alternative)
    else:
        inference = _bootstrap_pooled_predictions(evaluator, splits, score, confidence_level, bound_levels, alternative)
    return CrossValResult(
        estimate=float(inference.estimate),
        standard_error=float(inference.standard_error),
        confidence_interval=_clip_interval(inference, score_range),
        pvalue=inference.pvalue if is_paired else None,
        scores=score.split_scores,
        metric=parsed_metric.display_name,
        method=method,
        confidence_level=confidence_level,
        note=inference.note,
    )


def _check_estimators_and_metric(estimators: list[BaseEstimator], metric: object) -> None:
    for estimator in estimators:
        if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
            raise TypeError(
                f"estimator and baseline must be scikit-learn estimators, such as Ridge(); got {estimator!r}."
            )
    if is_metric_collection(metric):
        raise TypeError("metric must be one name or one function of (y_true, y_pred), and not a list.")
    if len(set(map(is_classifier, estimators))) > 1:
        raise ValueError("estimator and baseline must both be classifiers, or both be regressors.")


def _read_indexable_inputs(X: TableLike, y: VectorLike) -> tuple[TableLike, VectorLike]:
    X = make_indexable(X)
    if not (is_series(y) or is_frame(y)):
        y = as_array(y, "y")
    n_rows = X.shape[0]
    if np.shape(y)[:1] != (n_rows,) or n_rows < _MIN_ROWS:
        raise ValueError(f"X and y need the same rows, and at least {_MIN_ROWS}; got {n_rows} and shape {np.shape(y)}.")
    return X, y


def _read_classes(estimator: BaseEstimator, y: VectorLike) -> tuple[Array, IntArray] | tuple[None, None]:
    """Return the classes and each row's class code, if the task is classification with one output."""
    has_one_output = np.shape(y)[1:] in ((), (1,))
    if not (is_classifier(estimator) and has_one_output):
        return None, None
    return encode_classes(read_label_vector(y, "y"), "y")


def _read_groups(groups: VectorLike, n_rows: int) -> IntArray:
    _, group_indices = encode_labels(read_label_vector(groups, "groups", n_rows), "groups")
    if not group_indices.any():
        raise ValueError("groups has only one group, so none is left to test on.")
    return group_indices


def _resolve_repeat_count(n_repeats: int | None, method: CrossValidationMethod) -> int:
    if n_repeats is None:
        return method.default_n_repeats
    return check_integer("n_repeats", n_repeats, method.min_n_repeats, _MAX_REPEATS)


def _has_variance(score: ScoreEstimate) -> bool:
    return bool(np.ptp(score.split_scores) > _ROUNDING_TOLERANCE * abs(score.value) and score.standard_error > 0)


def _compute_t_inference(
    evaluator: SplitEvaluator,
    splits: list[Split],
    score: ScoreEstimate,
    score_range: tuple[float, float],
    bound_levels: BoundLevels,
    alternative: str,
) -> _Inference:
    min_score, max_score = score_range
    estimate = min(max(score.value, min_score), max_score)
    test_rows = np.unique(np.concatenate([split.test for split in splits]))
    degrees_of_freedom = min(score.degrees_of_freedom, evaluator.count_units(test_rows) - 1)

    def compute_bound(level: float | None) -> float | None:
        return estimate + stdtrit(degrees_of_freedom, level) * score.standard_error if level else None

    t_statistic = estimate / score.standard_error
    pvalue_less = float(stdtr(degrees_of_freedom, t_statistic))
    pvalue_greater = float(stdtr(degrees_of_freedom, -t_statistic))
    return _Inference(
        estimate=estimate,
        standard_error=score.standard_error,
        low=compute_bound(bound_levels.low),
        high=compute_bound(bound_levels.high),
        pvalue=float(select_pvalue(pvalue_less, pvalue_greater, alternative)),
    )


def _bootstrap_pooled_predictions(
    evaluator: SplitEvaluator,
    splits: list[Split],
    score: ScoreEstimate,
    confidence_level: float,
    bound_levels: BoundLevels,
    alternative: str,
) -> _Inference:
    """Bootstrap the first test prediction of each row, and center the interval on the mean score of the splits."""
    test_rows, first_occurrences = np.unique(np.concatenate([split.test for split in splits]), return_index=True)
    predictions_by_estimator = zip(*score.split_predictions, strict=True)
    pooled_predictions = [np.concatenate(predictions)[first_occurrences] for predictions in predictions_by_estimator]
    result = evaluator.bootstrap_score(
        test_rows,
        pooled_predictions,
        n_resamples=_N_POOLED_RESAMPLES,
        confidence_level=confidence_level,
        alternative=alternative,
    )
    estimate = score.split_scores.mean()
    low, high = result.confidence_interval
    return _Inference(
        estimate=estimate,
        standard_error=result.standard_error,
        low=low + estimate - result.estimate if bound_levels.low else None,
        high=high + estimate - result.estimate if bound_levels.high else None,
        pvalue=getattr(result, "pvalue", None),
        note="Every split gave the same score, so the interval is that of the pooled test predictions.",
    )


def _clip_interval(inference: _Inference, score_range: tuple[float, float]) -> Interval:
    low = -np.inf if inference.low is None else float(np.clip(inference.low, *score_range))
    high = np.inf if inference.high is None else float(np.clip(inference.high, *score_range))
    return Interval(low, high)
