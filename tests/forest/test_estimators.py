"""Determinism, out-of-bag results and argument validation of the forest estimators."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import balanced_accuracy_score, r2_score
from sklearn.tree import DecisionTreeRegressor

import hedgerow as hr
from tests.helpers.forest_cases import FOREST_NAMES, get_forest_class, predict_channels
from tests.helpers.tree_weights import compute_tree_weights


def make_data(rng, n_classes, n_rows=600, n_columns=6):
    """`n_classes=0` gives regression targets."""
    X = rng.normal(size=(n_rows, n_columns))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1])
    return X, y


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_results_do_not_depend_on_thread_count_or_batch_size(rng, n_classes):
    X, y = make_data(rng, n_classes, n_rows=5000)
    forest_class = get_forest_class(n_classes > 0)
    serial = forest_class(24, min_samples_leaf=3, random_state=0, n_jobs=1).fit(X, y)
    expected = predict_channels(serial, X)
    for n_jobs in (2, 7):
        parallel = forest_class(24, min_samples_leaf=3, random_state=0, n_jobs=n_jobs).fit(X, y)
        assert_array_equal(predict_channels(parallel, X), expected)
        assert parallel.oob_score_ == serial.oob_score_
    row_by_row = np.concatenate([predict_channels(serial, row[None]) for row in X[:40]])
    assert_array_equal(row_by_row, expected[:40])


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("n_columns", [3, 400])  # a forest copies a narrow X, and stores leaf indices for a wide one
def test_predictions_and_out_of_bag_results_match_leaf_means(rng, n_classes, n_columns):
    X, y = make_data(rng, n_classes, n_rows=200, n_columns=n_columns)
    sample_weight = rng.uniform(0.1, 3, size=len(y))
    forest = get_forest_class(n_classes > 0)(30, min_samples_leaf=4, max_samples=0.7, random_state=0)
    forest.fit(X, y, sample_weight)
    targets = np.eye(n_classes)[y] if n_classes else y[:, None]
    tree_weights = compute_tree_weights(forest, sample_weight)
    assert np.mean(tree_weights > 0) == pytest.approx(1 - np.exp(-0.7), abs=0.03)

    tree_predictions = []
    for leaves, row_weights in zip(forest.apply(X).T, tree_weights, strict=True):
        neighbor_weights = (leaves[:, None] == leaves) * row_weights
        tree_predictions.append(neighbor_weights @ targets / neighbor_weights.sum(axis=1, keepdims=True))
    tree_predictions = np.array(tree_predictions)
    is_out_of_bag = tree_weights == 0
    out_of_bag = (tree_predictions * is_out_of_bag[..., None]).sum(axis=0) / is_out_of_bag.sum(axis=0)[:, None]

    assert_allclose(predict_channels(forest, X), tree_predictions.mean(axis=0), atol=1e-12)
    X[:] = 0  # the forest must not share memory with the caller's array
    for model in (pickle.loads(pickle.dumps(forest)), forest):
        if n_classes:
            assert_allclose(model.oob_decision_function_, out_of_bag, atol=1e-12)
            assert model.oob_score_ == np.mean(out_of_bag.argmax(axis=1) == y)
        else:
            assert_allclose(model.oob_prediction_, out_of_bag[:, 0], atol=1e-12)
            assert model.oob_score_ == pytest.approx(r2_score(y, out_of_bag))


def test_oob_score_accepts_metric_and_requires_bootstrap(rng):
    X, y = make_data(rng, n_classes=3)
    labels = np.array(["a", "b", "c"])[y]
    forest = hr.RandomForestClassifier(40, oob_score=balanced_accuracy_score, random_state=0).fit(X, labels)
    assert forest.oob_score_ == balanced_accuracy_score(y, forest.oob_decision_function_.argmax(axis=1))
    assert not hasattr(hr.RandomForestClassifier(2, bootstrap=False).fit(X, y), "oob_score_")


@pytest.mark.parametrize(
    "limits", [{"max_depth": 4}, {"min_samples_leaf": 9}, {"min_samples_leaf": 0.03}, {"min_samples_split": 0.2}]
)
def test_size_limits_match_sklearn(rng, limits):
    X, y = make_data(rng, n_classes=0)
    X = X.astype(np.float32)
    forest = hr.RandomForestRegressor(1, random_state=0, **limits).fit(X, y)
    rows = forest.estimators_samples_[0]
    baseline = DecisionTreeRegressor(**limits).fit(X, y, np.bincount(rows, minlength=len(y)))
    assert_allclose(forest.predict(X[rows]), baseline.predict(X[rows]))


@pytest.mark.parametrize(
    ("max_features", "fraction"), [(1, 1 / 16), ("sqrt", 1 / 4), ("log2", 1 / 4), (0.5, 1 / 2), (None, 1)]
)
def test_max_features_sets_number_of_candidate_columns(rng, max_features, fraction):
    X = rng.normal(size=(100, 16))
    forest = hr.RandomForestRegressor(2000, max_depth=1, max_features=max_features, random_state=0)
    forest.fit(X, X[:, 5] > 0)
    low_leaves, high_leaves = forest.apply(np.eye(16)[5] * [[-9], [9]])
    assert np.mean(low_leaves != high_leaves) == pytest.approx(fraction, abs=0.035)


def test_random_state_determines_samples_and_predictions(rng):
    X, y = make_data(rng, n_classes=0)

    def fit_two_trees(random_state):
        return hr.RandomForestRegressor(2, random_state=random_state).fit(X, y)

    first_samples = fit_two_trees(0).estimators_samples_
    second_samples = fit_two_trees(1).estimators_samples_
    assert not any(np.array_equal(first, second) for first in first_samples for second in second_samples)
    for create_generator in (np.random.RandomState, np.random.default_rng):
        expected = fit_two_trees(create_generator(3)).predict(X)
        assert_array_equal(fit_two_trees(create_generator(3)).predict(X), expected)
    assert not np.array_equal(fit_two_trees(None).predict(X), fit_two_trees(None).predict(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_estimators": 0},
        {"n_estimators": 2.5},
        {"n_estimators": 10**15},
        {"criterion": "gain"},
        {"max_depth": 0},
        {"min_samples_split": 1},
        {"min_samples_leaf": 0},
        {"min_samples_leaf": 1.5},
        {"max_features": 0},
        {"max_features": 1.5},
        {"max_features": "auto"},
        {"bootstrap": "yes"},
        {"max_samples": 0.0},
        {"max_samples": 0.5, "bootstrap": False},
        {"oob_score": True, "bootstrap": False},
        {"min_weight_fraction_leaf": 0.6},
        {"max_leaf_nodes": 1},
        {"min_impurity_decrease": -1},
        {"ccp_alpha": np.nan},
        {"max_tree_features": 0},
        {"monotonic_cst": [1]},
        {"monotonic_cst": [1, 0]},
        {"class_weight": "even"},
        {"class_weight": {10: -1}},
        {"class_weight": {"ten": 2}},
        {"categorical_features": ["color"]},
        {"categorical_features": "all"},
        {"verbose": -1},
        {"warm_start": 1},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
)
def test_invalid_parameter_is_named_and_preserves_fitted_state(rng, parameters):
    X, y = make_data(rng, n_classes=3, n_rows=50)
    forest = hr.RandomForestClassifier(3).fit(X, y)
    expected = forest.predict(X)
    with pytest.raises((ValueError, TypeError), match=next(iter(parameters))):
        forest.set_params(**parameters).fit(X[:, :2], y + 10)
    assert_array_equal(forest.set_params(n_jobs=None).predict(X), expected)


@pytest.mark.parametrize("name", FOREST_NAMES)
def test_unknown_keyword_error_names_public_class(name):
    with pytest.raises(TypeError, match=name):
        getattr(hr, name)(n_trees=3)


@pytest.mark.parametrize(
    ("sample_weight", "message"),
    [([1, -1, 1], "negative at row 1"), ([0, 0, 0], "zero for all"), ([1, np.nan, 1], "NaN at row 1")],
)
def test_invalid_sample_weight_raises(sample_weight, message):
    with pytest.raises(ValueError, match=message):
        hr.RandomForestRegressor().fit([[0], [1], [2]], [0, 1, 2], sample_weight)


def test_groups_are_sampled_as_units_and_prevent_out_of_bag_leakage(rng):
    groups = np.repeat([f"patient {index}" for index in range(80)], 5)
    X = np.repeat(rng.normal(size=(80, 4)), 5, axis=0)
    y = np.repeat(rng.normal(size=80), 5)
    forest = hr.RandomForestRegressor(max_samples=0.5, random_state=0)
    assert forest.fit(X, y).oob_score_ > 0.8
    assert forest.fit(X, y, groups=groups).oob_score_ < 0.1
    counts = np.array([np.bincount(rows, minlength=400) for rows in forest.estimators_samples_])
    counts_by_group = counts.reshape(100, 80, 5)
    assert_array_equal(np.ptp(counts_by_group, axis=2), 0)
    assert_array_equal(counts_by_group[..., 0].sum(axis=1), 40)


@pytest.mark.parametrize(
    ("groups", "message"),
    [(["a", "b", np.nan], "missing label"), ([1, 1, 1], "only one group"), ([1, 2], "2 values for 3")],
)
def test_invalid_groups_raise(groups, message):
    with pytest.raises(ValueError, match=message):
        hr.RandomForestRegressor().fit([[0], [1], [2]], [0, 1, 2], groups=groups)


def test_verbose_shows_progress_bar(capsys):
    hr.RandomForestRegressor(7).fit([[0], [1]], [0, 1])
    assert capsys.readouterr() == ("", "")
    hr.RandomForestRegressor(7, verbose=1).fit([[0], [1]], [0, 1])
    assert "7/7" in capsys.readouterr().err
