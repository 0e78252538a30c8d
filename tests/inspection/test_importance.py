"""`importance` against reference implementations, and its handling of training rows and invalid arguments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_friedman1
from sklearn.pipeline import make_pipeline

import hedgerow as hr
from hedgerow._inspection.permutations import draw_derangement
from tests.helpers.ensemble_data import simulate_mixed_regression


def compute_reference_importance(X, compute_loss, column_groups, n_repeats=2, seed=0):
    rng = np.random.default_rng(seed)
    increases = np.empty((n_repeats, len(column_groups)))
    for repeat in range(n_repeats):
        source_rows = draw_derangement(len(X), rng)
        for index, group in enumerate(column_groups):
            permuted = X.assign(**{column: X[column].to_numpy()[source_rows] for column in group})
            increases[repeat, index] = compute_loss(permuted) - compute_loss(X)
    return increases.mean(axis=0)


def negate(score):
    return lambda y, predictions, sample_weight: -score(y, predictions, sample_weight=sample_weight)


def apply_to_labels(score):
    return lambda y, probabilities, sample_weight: score(y, probabilities.argmax(axis=1), sample_weight=sample_weight)


def compute_binary_brier(y, probabilities, sample_weight):
    return metrics.brier_score_loss(y, probabilities[:, 1], sample_weight=sample_weight)


def compute_multiclass_brier(y, probabilities, sample_weight):
    return np.average(((np.eye(3)[y] - probabilities) ** 2).sum(axis=1), weights=sample_weight)


def compute_binary_auc(y, probabilities, sample_weight):
    return metrics.roc_auc_score(y, probabilities[:, 1].round(12), sample_weight=sample_weight)


def compute_multiclass_auc(y, probabilities, sample_weight):
    return metrics.roc_auc_score(y, probabilities.round(12), multi_class="ovr", sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("metric", "n_classes", "reference_loss"),
    [
        (None, 0, metrics.mean_squared_error),
        ("rmse", 0, metrics.root_mean_squared_error),
        (metrics.mean_absolute_error, 0, metrics.mean_absolute_error),
        ("r2", 0, negate(metrics.r2_score)),
        ("explained_variance", 0, negate(metrics.explained_variance_score)),
        (metrics.median_absolute_error, 0, metrics.median_absolute_error),
        (None, 2, compute_binary_brier),
        (None, 3, compute_multiclass_brier),
        ("neg_log_loss", 3, metrics.log_loss),
        ("accuracy", 3, negate(apply_to_labels(metrics.accuracy_score))),
        ("roc_auc", 2, negate(compute_binary_auc)),
        ("roc_auc_ovr", 3, negate(compute_multiclass_auc)),
        (metrics.f1_score, 2, negate(apply_to_labels(metrics.f1_score))),
    ],
)
def test_held_out_importance_matches_permuting_and_predicting(rng, metric, n_classes, reference_loss):
    X, y = simulate_mixed_regression(rng, 600)
    if n_classes:
        y = np.digitize(y, [0, 2][: n_classes - 1])
        forest = hr.RandomForestClassifier(15, random_state=0).fit(X[:300], y[:300])
        predict = forest.predict_proba
    else:
        forest = hr.RandomForestRegressor(15, random_state=0).fit(X[:300], y[:300])
        predict = forest.predict
    weights = rng.uniform(1, 2, 300)
    column_groups = {"first": ["x"], "labels": ["low_cardinality", "high_cardinality"], "last": ["noise"]}

    def compute_loss(queries):
        return reference_loss(y[300:], predict(queries), sample_weight=weights)

    result = hr.importance(forest, X[300:], y[300:], "permutation", metric, column_groups, 2, 0, sample_weight=weights)
    assert_allclose(result.mean, compute_reference_importance(X[300:], compute_loss, column_groups.values()), atol=1e-9)
    assert result.names == list(column_groups)
    assert result.out_of_bag is False
    assert result.mean[0] > 3 * result.standard_error[0] > 0


def test_training_rows_are_predicted_by_the_trees_that_did_not_draw_them(rng):
    X, y = simulate_mixed_regression(rng, 300)
    forest = hr.RandomForestRegressor(30, random_state=0).fit(X, y)
    is_out_of_bag = np.array([np.bincount(rows, minlength=300) == 0 for rows in forest.estimators_samples_]).T

    def compute_loss(queries):
        predictions = np.average(forest.predict_trees(queries), weights=is_out_of_bag, axis=1)
        return np.mean((predictions - y) ** 2)

    result = hr.importance(forest, X[X.columns[::-1]], y, n_repeats=2, rng=0)
    assert_allclose(result.mean, compute_reference_importance(X, compute_loss, [[name] for name in X]), atol=1e-12)
    assert result.names == list(X)
    assert result.out_of_bag is True
    assert repr(result).splitlines()[1].startswith("x ")


@pytest.mark.parametrize(
    "rows",
    [np.arange(400)[::-1], np.arange(0, 400, 2), np.arange(500), np.arange(100, 500), np.arange(400) // 2],
    ids=["reversed", "subset", "superset", "overlapping", "repeated"],
)
@pytest.mark.parametrize("n_trees", [20, 100])  # the smaller forest retains leaf indices, and the larger one X
def test_training_rows_are_detected_in_any_order_and_among_new_rows(rng, rows, n_trees):
    X = rng.normal(size=(500, 40))
    y = rng.normal(size=500)
    forest = hr.RandomForestRegressor(n_trees, min_samples_leaf=3, random_state=0).fit(X[:400], y[:400])
    result = hr.importance(forest, X[rows].round(5), y[rows].astype(np.float32), rng=0)
    assert result.out_of_bag
    assert result.mean.sum() < 3 * np.linalg.norm(result.standard_error) < 0.6  # in bag, the sum is about 1


@pytest.mark.parametrize(
    "simulate_features",
    [lambda rng: rng.integers(2, size=(1300, 3)), lambda rng: rng.normal(size=(1300, 1))],
    ids=["binary", "one column"],
)
def test_new_rows_that_match_by_coincidence_are_treated_as_held_out(rng, simulate_features):
    X = simulate_features(rng)
    y = (X[:, 0] > 0) ^ (rng.random(1300) < 0.2)
    forest = hr.RandomForestClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert not hr.importance(forest, X[1000:], y[1000:]).out_of_bag
    assert hr.importance(forest, X[999::-1], y[999::-1]).out_of_bag
    assert not hr.importance(forest, X[:1000], y[:1000], out_of_bag=False).out_of_bag
    assert hr.importance(forest, X[:1000] + 1, y[:1000], out_of_bag=True).out_of_bag


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_in_bag_corrected_impurity_equals_feature_importances(rng, n_classes):
    X = rng.integers(9, size=(300, 4)).astype(float)
    y = rng.integers(n_classes, size=300) if n_classes else rng.normal(size=(300, 2))
    forest_type = hr.RandomForestClassifier if n_classes else hr.RandomForestRegressor
    forest = forest_type(1, bootstrap=False, max_depth=5).fit(X, y)
    result = hr.importance(forest, X, y, "corrected_impurity", out_of_bag=False)
    assert_allclose(result.mean / result.mean.sum(), forest.feature_importances_)


@pytest.mark.parametrize("method", ["permutation", "conditional", "corrected_impurity"])
def test_wide_sparse_matrix_matches_its_dense_copy(rng, method):
    X = sparse.random_array((200, 150), density=0.1, rng=rng, format="csr")
    y = X[:, [140]].toarray()[:, 0]
    forest = hr.RandomForestRegressor(20, max_features=0.3, random_state=0).fit(X, y)
    result = hr.importance(forest, X, y, method, rng=0)
    assert result.mean.argmax() == 140
    assert_allclose(hr.importance(forest, X.toarray(), y, method, rng=0).mean, result.mean)


def test_training_groups_increase_the_standard_errors():
    X, y = make_friedman1(150, 5, noise=1, random_state=0)
    groups = np.repeat(np.arange(150), 9)
    X = X[groups]
    y = y[groups]
    forest = hr.RandomForestRegressor(random_state=0).fit(X, y, groups=groups)
    grouped = hr.importance(forest, X, y, rng=0)
    ungrouped = hr.importance(forest, X, y, rng=0, groups=np.arange(len(y)))
    assert (grouped.standard_error > 1.7 * ungrouped.standard_error).all()


def test_training_weights_and_groups_apply_among_new_rows_and_with_unweighted_metrics():
    X, y = make_friedman1(101, 5, noise=1, random_state=0)
    rows = np.arange(401) // 4
    training_rows = rows[:-1]
    forest = hr.RandomForestRegressor(random_state=0)
    forest.fit(X[training_rows], y[training_rows], sample_weight=X[training_rows, 3] ** 4, groups=training_rows)
    expected = hr.importance(forest, X[training_rows], y[training_rows], n_repeats=30, rng=0)
    actual = hr.importance(forest, X[rows], y[rows], n_repeats=30, rng=0)
    assert_allclose(actual.mean, expected.mean, rtol=0.25, atol=0.05)
    assert_allclose(actual.standard_error, expected.standard_error, rtol=0.25, atol=0.05)

    def compute_unweighted_mae(y_true, y_pred):
        return np.abs(y_true - y_pred).mean()

    assert hr.importance(forest, X[rows], y[rows], metric=compute_unweighted_mae).mean.max() > 0.5


@pytest.mark.parametrize("scale", [2.0**600, 2.0**-600])
def test_r2_importance_is_invariant_to_the_scale_of_y(rng, scale):
    X, y = simulate_mixed_regression(rng, 100)

    def compute_importance(targets):
        forest = hr.RandomForestRegressor(random_state=0).fit(X, targets)
        return hr.importance(forest, X, targets, metric="r2", rng=0)

    expected = compute_importance(y)
    actual = compute_importance(y * scale)
    assert_allclose(actual.mean, expected.mean)
    assert_allclose(actual.standard_error, expected.standard_error)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gini"}, "method must be"),
        ({"metric": "brier"}, "metric must be one of 'mse'"),
        ({"method": "corrected_impurity", "metric": "mse"}, "takes no metric"),
        ({"column_groups": [["x"], ["x", "low_cardinality"]]}, "'x' twice"),
        ({"column_groups": {"a": ["y"]}}, "asks for column 'y'"),
        ({"column_groups": []}, "at least one group"),
        ({"n_repeats": 0}, "n_repeats"),
        ({"y": np.zeros((50, 2))}, "1 output"),
        ({"y": np.zeros(3)}, "3 values for 50 rows"),
        ({"forest": make_pipeline(hr.RandomForestRegressor())}, "pipeline"),
        ({"forest": hr.RandomForestRegressor()}, "not fitted"),
    ],
)
def test_invalid_arguments_raise_errors_that_name_the_parameter(rng, arguments, message):
    X, y = simulate_mixed_regression(rng, 50)
    valid_arguments = {"forest": hr.RandomForestRegressor().fit(X, y), "X": X, "y": y}
    with pytest.raises((ValueError, TypeError), match=message):
        hr.importance(**(valid_arguments | arguments))


def test_training_rows_without_bootstrap_raise(rng):
    X, y = simulate_mixed_regression(rng, 50)
    forest = hr.RandomForestRegressor(bootstrap=False).fit(X, y)
    with pytest.raises(ValueError, match="bootstrap=True"):
        hr.importance(forest, X, y)
