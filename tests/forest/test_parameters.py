"""The parameters have scikit-learn's meanings. Single trees are compared with its trees, and with brute force."""

import inspect

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, special, stats
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

import hedgerow as hr
from tests.helpers.forest_cases import (
    CRITERIA,
    FOREST_NAMES,
    is_classification_criterion,
    make_criterion_data,
    make_single_tree,
    predict_channels,
)
from tests.helpers.tree_weights import compute_tree_weights


def make_sklearn_tree(criterion, **parameters):
    tree_class = DecisionTreeClassifier if is_classification_criterion(criterion) else DecisionTreeRegressor
    return tree_class(criterion=criterion, **parameters)


def compute_node_loss(criterion, y, weights):
    """Return the weighted loss of the best constant prediction, summed over outputs."""
    if y.ndim == 2:
        return sum(compute_node_loss(criterion, column, weights) for column in y.T)
    if criterion == "absolute_error":
        return (weights * np.abs(y - y[:, None])).sum(axis=1).min()
    if is_classification_criterion(criterion):
        fractions = np.bincount(y, weights) / weights.sum()
        impurity = 1 - fractions @ fractions if criterion == "gini" else stats.entropy(fractions)
        return weights.sum() * impurity
    mean = np.average(y, weights=weights)
    if criterion == "poisson":
        return weights @ special.xlogy(y, y / mean) if mean > 0 else np.inf
    return weights @ (y - mean) ** 2


def compute_split_loss(criterion, y, weights, goes_left):
    if not 0 < goes_left.sum() < len(y):
        return np.inf
    left_loss = compute_node_loss(criterion, y[goes_left], weights[goes_left])
    right_loss = compute_node_loss(criterion, y[~goes_left], weights[~goes_left])
    return left_loss + right_loss


@pytest.mark.parametrize("name", FOREST_NAMES)
def test_signature_has_every_sklearn_parameter_and_default(name):
    actual = inspect.signature(getattr(hr, name)).parameters
    expected = inspect.signature(getattr(ensemble, name)).parameters
    # Where scikit-learn has categorical_features, its default rejects string columns.
    keys = expected.keys() - {"categorical_features"}
    assert {key: actual[key].default for key in keys} == {key: expected[key].default for key in keys}


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(("n_outputs", "n_classes"), [(1, 2), (1, 4), (3, 3)])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 11},
        {"min_weight_fraction_leaf": 0.07},
        {"min_impurity_decrease": 0.004, "max_depth": 5},
        {"ccp_alpha": 0.004, "max_depth": 5},
    ],
    ids=lambda limits: next(iter(limits)),
)
def test_single_tree_matches_sklearn(rng, criterion, n_outputs, n_classes, limits):
    X, y = make_criterion_data(rng, criterion, 1500, n_outputs, n_classes)
    sample_weight = rng.uniform(0.5, 2, size=len(y))  # continuous weights prevent tied splits
    baseline = make_sklearn_tree(criterion, min_samples_leaf=8, **limits).fit(X, y, sample_weight)
    forest = make_single_tree(criterion, min_samples_leaf=8, **limits).fit(X, y, sample_weight)
    tree = forest.estimators_[0]
    assert tree.get_n_leaves() == baseline.get_n_leaves() > 2
    assert tree.get_depth() == baseline.get_depth()
    assert_allclose(predict_channels(forest, X), predict_channels(baseline, X), atol=1e-9)
    assert_allclose(tree.feature_importances_, baseline.feature_importances_, atol=1e-9)
    assert_allclose(forest.feature_importances_, baseline.feature_importances_, atol=1e-9)


@given(
    seed=st.integers(0, 10**6),
    criterion=st.sampled_from(CRITERIA),
    n_rows=st.sampled_from([5, 30, 140]),
    n_outputs=st.sampled_from([1, 2]),
    is_weighted=st.booleans(),
    is_sparse=st.booleans(),
    decimals=st.sampled_from([0, 3]),
)
def test_root_split_is_optimal_for_every_criterion(
    seed, criterion, n_rows, n_outputs, is_weighted, is_sparse, decimals
):
    rng = np.random.default_rng(seed)
    X, y = make_criterion_data(rng, criterion, n_rows, n_outputs)
    X = X.round(decimals)
    if not is_classification_criterion(criterion):
        y = y.round(decimals)
    X[rng.random(X.shape) < 0.1] = np.nan
    sample_weight = rng.lognormal(size=n_rows) if is_weighted else np.ones(n_rows)
    forest = make_single_tree(criterion, max_depth=1, bootstrap=True, random_state=seed)
    forest.fit(sparse.csc_array(X) if is_sparse else X, y, sample_weight)

    rows = np.unique(forest.estimators_samples_[0])
    X = X[rows]
    y = y[rows]
    weights = compute_tree_weights(forest, sample_weight)[0, rows]
    best_loss = min(
        compute_split_loss(criterion, y, weights, (column <= threshold) | (np.isnan(column) & missing_goes_left))
        for column in X.T
        for threshold in np.unique(column)
        for missing_goes_left in (False, True)
    )
    if best_loss < np.inf and np.ptp(y, axis=0).any():
        actual_loss = compute_split_loss(criterion, y, weights, forest.apply(X)[:, 0] == 1)
        assert actual_loss == pytest.approx(best_loss, rel=1e-9, abs=1e-9)
    else:
        assert forest.estimators_[0].get_n_leaves() == 1


def test_median_leaf_averages_two_middle_values():
    cases = [([1, 2, 10, 20], None, 6), ([1, 2, 10], None, 2), ([1, 2, 10], [0.1, 0.2, 0.3], 6)]
    for y, sample_weight, expected in cases:
        forest = make_single_tree("absolute_error").fit(np.zeros((len(y), 1)), y, sample_weight)
        assert forest.predict([[0]]) == expected


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 30}, {"ccp_alpha": 1e-4}], ids=str)
def test_predictions_satisfy_monotonic_constraints(rng, criterion, family, container, limits):
    X, y = make_criterion_data(rng, criterion, 800, n_classes=2)
    X[rng.random(X.shape) < 0.1] = np.nan
    X[rng.random(X.shape) < 0.2] = 0
    forest = make_single_tree(criterion, family, monotonic_cst=[1, -1, 0, 0], **limits)
    forest.set_params(n_estimators=5, bootstrap=True).fit(container(X), y)
    for column, sign in [(0, 1), (1, -1)]:
        grid = np.repeat(X[:60, None], 50, axis=1)
        grid[:, :, column] = np.linspace(-3, 3, 50)
        predictions = predict_channels(forest, grid.reshape(-1, 4))[:, -1]
        increments = np.diff(predictions.reshape(60, 50))
        assert (sign * increments >= -1e-12).all()
        if column == 0:  # y does not depend on column 1
            assert increments.sum(axis=1).mean() > 0.2


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
def test_monotonic_tree_matches_sklearn(rng, criterion):
    X, y = make_criterion_data(rng, criterion, 2000, n_classes=2)
    sample_weight = rng.uniform(0.5, 2, size=len(y))
    limits = {"monotonic_cst": [1, -1, 0, 1], "max_depth": 5, "min_samples_leaf": 20}
    baseline = make_sklearn_tree(criterion, **limits).fit(X, y, sample_weight)
    forest = make_single_tree(criterion, **limits).fit(X, y, sample_weight)
    assert_allclose(predict_channels(forest, X), predict_channels(baseline, X), atol=1e-9)


@pytest.mark.parametrize(
    ("class_weight", "n_outputs"),
    [
        ("balanced", 1),
        ("balanced", 2),
        ({0: 3, 2: 0.5}, 1),
        ([{0: 2, 1: 1, 2: 1}, {0: 1, 1: 1, 2: 5}], 2),
        ("balanced_subsample", 1),
        ("balanced_subsample", 2),
    ],
)
def test_class_weight_is_equivalent_to_sample_weight(rng, class_weight, n_outputs):
    X, y = make_criterion_data(rng, "gini", 500, n_outputs, n_classes=6)
    y = np.minimum(y, 2)
    actual = make_single_tree("gini", bootstrap=True, max_depth=3, class_weight=class_weight).fit(X, y)
    if class_weight == "balanced_subsample":
        tree_weights = compute_tree_weights(actual, np.ones(500))[0]
        sample_weight = tree_weights
        for classes in y.reshape(500, -1).T:
            sample_weight = sample_weight / np.bincount(classes, tree_weights)[classes]
        expected = make_single_tree("gini", bootstrap=False, max_depth=3).fit(X, y, sample_weight)
    else:
        sample_weight = compute_sample_weight(class_weight, y)
        expected = make_single_tree("gini", bootstrap=True, max_depth=3).fit(X, y, sample_weight)
    assert_allclose(predict_channels(actual, X), predict_channels(expected, X), atol=1e-12)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_extra_trees_thresholds_are_uniform_over_column_range(container):
    X = np.array([[-2.0], [0], [0], [0.1], [8]])
    forest = hr.ExtraTreesRegressor(3000, max_depth=1, random_state=0).fit(container(X), np.arange(5))
    thresholds = [tree.tree_.threshold[0] for tree in forest.estimators_]
    assert stats.kstest(thresholds, stats.uniform(-2, 10).cdf).pvalue > 1e-3


def test_max_tree_features_restricts_each_tree_to_column_subset(rng):
    X = rng.normal(size=(200, 12))
    forest = hr.RandomForestRegressor(200, max_tree_features=0.25, random_state=0).fit(X, X.sum(axis=1))
    columns_by_tree = [set(tree.tree_.feature) - {-1} for tree in forest.estimators_]
    assert {len(columns) for columns in columns_by_tree} == {3}
    usage_counts = np.bincount([column for columns in columns_by_tree for column in columns])
    assert stats.chisquare(usage_counts).pvalue > 1e-3
