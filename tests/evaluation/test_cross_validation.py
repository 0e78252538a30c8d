"""`cross_val_interval`, compared with scikit-learn and with the formulas of its papers."""

import functools
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import datasets, metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

import hedgerow as hr
from tests.helpers.least_squares import LeastSquaresRegressor


@pytest.mark.parametrize(
    ("cv", "test_train_ratio"),
    [
        (5, 1 / 4),
        (RepeatedKFold(n_splits=4, n_repeats=3, random_state=0), 1 / 3),
        (ShuffleSplit(9, test_size=0.5, random_state=0), 1),
    ],
)
def test_corrected_t_matches_nadeau_and_bengio(cv, test_train_ratio):
    X, y = datasets.make_regression(200, 8, noise=150, random_state=0)
    estimator_scores = -cross_val_score(Ridge(1), X, y, cv=cv, scoring="neg_mean_absolute_error")
    baseline_scores = -cross_val_score(Ridge(99), X, y, cv=cv, scoring="neg_mean_absolute_error")
    degrees_of_freedom = len(estimator_scores) - 1
    for scores, baseline in ((estimator_scores, None), (estimator_scores - baseline_scores, Ridge(99))):
        result = hr.cross_val_interval(Ridge(1), X, y, "mae", cv, baseline=baseline)
        standard_error = np.sqrt((1 / len(scores) + test_train_ratio) * scores.var(ddof=1))
        expected_interval = stats.t.interval(0.95, degrees_of_freedom, scores.mean(), standard_error)
        assert_allclose(result.scores, scores)
        assert_allclose(result.confidence_interval, expected_interval)
        if baseline is not None:
            t_statistic = scores.mean() / standard_error
            assert result.pvalue == pytest.approx(2 * stats.t.sf(abs(t_statistic), degrees_of_freedom))


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [(None, "accuracy"), ("f1_macro", "f1_macro"), ("log_loss", "neg_log_loss"), ("roc_auc_ovo", "roc_auc_ovo")],
)
def test_classification_scores_match_scikit_learn(metric, scoring):
    X, class_codes = datasets.load_iris(return_X_y=True)
    X = X[:, :2]
    y = np.array(["c", "a", "b"])[class_codes]
    expected = np.abs(cross_val_score(GaussianNB(), X, y, scoring=scoring))
    for table, labels in ((X, y), (pd.DataFrame(X), pd.Series(y)), (pl.DataFrame(X), pl.Series(y))):
        assert_allclose(hr.cross_val_interval(GaussianNB(), table, labels, metric, cv=5).scores, expected)


def test_decision_functions_and_precomputed_kernels_match_scikit_learn():
    X, y = datasets.make_classification(120, random_state=0)
    for model, table in ((LinearSVC(), X), (SVC(kernel="precomputed"), X @ X.T)):
        expected = cross_val_score(model, table, y, scoring="roc_auc")
        assert_allclose(hr.cross_val_interval(model, table, y, "roc_auc", cv=5).scores, expected)


def test_nested_matches_algorithm_of_bates_et_al(rng):
    n_rows = 60
    n_folds = 4
    X = rng.normal(size=(n_rows, 12))
    y = X[:, 0] + rng.normal(size=n_rows)
    cv = RepeatedKFold(n_splits=n_folds, n_repeats=30, random_state=0)

    def compute_squared_errors(test_rows, *excluded_folds):
        train_rows = np.setdiff1d(np.arange(n_rows), np.concatenate([test_rows, *excluded_folds]))
        model = LeastSquaresRegressor().fit(X[train_rows], y[train_rows])
        return (model.predict(X[test_rows]) - y[test_rows]) ** 2

    inner_scores = []
    outer_scores = []
    fold_variances = []
    for folds in itertools.batched([test for _, test in cv.split(X)], n_folds, strict=True):
        for outer_fold in folds:
            inner_errors = [compute_squared_errors(fold, outer_fold) for fold in folds if fold is not outer_fold]
            outer_errors = compute_squared_errors(outer_fold)
            inner_scores.append(np.mean(inner_errors))
            outer_scores.append(outer_errors.mean())
            fold_variances.append(outer_errors.var(ddof=1) / len(outer_fold))
    differences = np.subtract(inner_scores, outer_scores)
    bias = (1 + (n_folds - 2) / n_folds) * differences.mean()
    fold_variance = np.mean(fold_variances)
    variance = (n_folds - 1) / n_folds * (np.mean(differences**2) - fold_variance)
    variance = np.clip(variance, fold_variance / n_folds, fold_variance)

    result = hr.cross_val_interval(LeastSquaresRegressor(), X, y, "mse", cv, method="nested", rng=0)
    assert result.estimate == pytest.approx(np.mean(inner_scores) - bias)
    assert result.standard_error == pytest.approx(np.sqrt(variance), rel=0.05)


def test_632_plus_corrects_for_overfitting_of_nearest_neighbor(rng):
    # Efron and Tibshirani's example, where the .632 estimator would give an accuracy of 0.684.
    X = rng.normal(size=(600, 3))
    y = rng.integers(2, size=600)
    result = hr.cross_val_interval(KNeighborsClassifier(1), X, y, method=".632+", n_repeats=30, rng=0)
    low, high = result.confidence_interval
    assert low < 0.5 < high < 0.62


@pytest.mark.parametrize("method", ["corrected", "nested", ".632+"])
def test_groups_do_not_leak_and_results_do_not_depend_on_n_jobs(rng, method):
    groups = np.arange(40).repeat(5)
    X = rng.normal(size=(40, 4))[groups]
    y = rng.integers(2, size=40)[groups]
    options = {"groups": groups.astype(str), "method": method, "n_repeats": 4, "rng": 0}
    serial_result = hr.cross_val_interval(hr.RandomForestClassifier(10), X, y, n_jobs=1, **options)
    parallel_result = hr.cross_val_interval(hr.RandomForestClassifier(10), X, y, n_jobs=2, **options)
    assert serial_result.confidence_interval == parallel_result.confidence_interval
    assert serial_result.scores.mean() < 0.7
    assert serial_result.standard_error > 0.04


def test_perfect_scores_have_nondegenerate_interval():
    X = np.repeat([[0.0], [9]], 10, axis=0)
    y = np.repeat([0, 1], 10)
    result = hr.cross_val_interval(LogisticRegression(), X, y, rng=0)
    assert_allclose(result.confidence_interval, [0.8389, 1], atol=5e-5)
    assert hr.cross_val_interval(LogisticRegression(), X, y, baseline=LogisticRegression()).pvalue > 0.99


def test_weights_and_fit_params_are_split_with_rows(rng):
    X = rng.normal(size=(40, 1))
    y = rng.normal(size=40)
    weights = rng.exponential(size=40)
    splits = [(np.arange(20), np.arange(20, 40)), (np.arange(20, 40), np.arange(20))]
    cases = [({"sample_weight": weights}, weights), ({"params": {"sample_weight": weights}}, np.ones(40))]
    for options, scoring_weights in cases:
        expected = []
        for train, test in splits:
            prediction = np.average(y[train], weights=weights[train])
            expected.append(np.average(abs(y[test] - prediction), weights=scoring_weights[test]))
        assert_allclose(hr.cross_val_interval(DummyRegressor(), X, y, "mae", splits, **options).scores, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": KFold(3, shuffle=True, random_state=0), "groups": np.arange(30) // 3}, "group in both"),
        ({"cv": TimeSeriesSplit(), "method": "nested"}, "partitions all the rows"),
        ({"cv": 3, "method": ".632+"}, "cv determines the splits"),
        ({"cv": LeaveOneOut()}, "only one row"),
        ({"metric": "roc_auc"}, "for classifiers"),
        ({"groups": [1] * 30}, "one group"),
    ],
)
def test_invalid_arguments_are_rejected(rng, options, message):
    with pytest.raises(ValueError, match=message):
        hr.cross_val_interval(Ridge(), rng.normal(size=(30, 2)), rng.normal(size=30), **options)


def test_metric_functions_receive_class_scores():
    X, y = datasets.make_classification(120, random_state=0)
    expected = cross_val_score(GaussianNB(), X, y, scoring="roc_auc")
    partial_metric = functools.partial(metrics.roc_auc_score, max_fpr=1)
    assert_allclose(hr.cross_val_interval(GaussianNB(), X, y, partial_metric, cv=5).scores, expected)

    def compute_auc(y_true, y_score):
        return metrics.roc_auc_score(y_true, y_score)

    result = hr.cross_val_interval(GaussianNB(), X, y, compute_auc, cv=5, response_method="predict_proba")
    assert_allclose(result.scores, expected)
    with pytest.raises(ValueError, match="finite"):
        hr.cross_val_interval(GaussianNB(), X, y, lambda y_true, y_pred: np.nan)
    with pytest.raises(ValueError, match="different indexes"):
        hr.cross_val_interval(GaussianNB(), pd.DataFrame(X), pd.Series(y)[::-1])


def test_rare_classes_and_few_groups_reduce_fold_count(rng):
    is_rare = np.arange(120) < 3
    X = is_rare[:, None].astype(float)
    assert hr.cross_val_interval(KNeighborsClassifier(1), X, is_rare, "recall").estimate == 1

    X, y = rng.normal(size=(2, 90, 1))
    result = hr.cross_val_interval(Ridge(), X, y, "mae", groups=np.arange(90) % 3)
    assert len(result.scores) == 3
    assert np.ptp(result.confidence_interval) == pytest.approx(2 * stats.t.ppf(0.975, 2) * result.standard_error)
