"""Forest weights and proximities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.helpers.tree_weights import compute_tree_weights


@pytest.fixture
def regression_data(rng):
    X = rng.normal(size=(700, 4))
    return X, X[:, 0] + rng.normal(size=700)


@pytest.mark.parametrize("parameters", [{}, {"max_depth": 2}, {"bootstrap": False, "max_features": 1}])
def test_weights_are_mean_fractions_of_in_bag_leaf_weight(rng, regression_data, parameters):
    X, y = regression_data
    sample_weight = rng.integers(3, size=600)
    queries = X[600:]
    forest = hr.RandomForestRegressor(7, random_state=0, **parameters).fit(X[:600], y[:600], sample_weight)
    is_same_leaf = forest.apply(queries)[:, None] == forest.apply(X[:600])
    leaf_weights = is_same_leaf * compute_tree_weights(forest, sample_weight).T
    expected = (leaf_weights / leaf_weights.sum(axis=1, keepdims=True)).mean(axis=2)
    weights = forest.weights(queries)
    assert weights.has_canonical_format
    assert_allclose(weights.toarray(), expected)
    assert_allclose(weights @ y[:600], forest.predict(queries), atol=1e-12)


@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample"])
def test_weights_reproduce_class_probabilities(regression_data, class_weight, save_and_load):
    X, values = regression_data
    y = np.digitize(values, [0, 2])
    forest = save_and_load(hr.RandomForestClassifier(9, min_samples_leaf=6, class_weight=class_weight).fit(X, y))
    assert_allclose(forest.weights(X) @ np.eye(3)[y], forest.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("max_depth", [2, None])
@pytest.mark.parametrize("top_k", [1, 5, 300, 10**9])
def test_proximity_is_fraction_of_common_leaves_and_top_k_selects_largest(regression_data, max_depth, top_k):
    X, y = regression_data
    forest = hr.ExtraTreesRegressor(11, max_depth=max_depth, random_state=0).fit(X, y)
    leaves = forest.apply(X)
    expected = (leaves[:, None] == leaves).mean(axis=2)
    assert_array_equal(forest.proximity(X).toarray(), expected)
    expected = expected[:100, 50:]
    dropped_columns = np.argsort(-expected, axis=1, kind="stable")[:, top_k:]
    np.put_along_axis(expected, dropped_columns, 0, axis=1)
    assert_array_equal(forest.proximity(X[:100], X[50:], top_k).toarray(), expected)


def test_matrix_larger_than_memory_raises_unless_top_k_is_set(rng):
    X = rng.normal(size=(400_000, 1))
    forest = hr.RandomForestRegressor(2, max_depth=1).fit(X, X[:, 0])
    for method in (forest.weights, forest.proximity, hr.UnsupervisedForest(2).fit(X[:100]).dissimilarity):
        with pytest.raises(MemoryError, match="top_k"):
            method(X)
    assert forest.proximity(X[:10], X, top_k=3).nnz == 30


def test_top_k_includes_diagonal_and_unsupervised_leaves_are_small(rng):
    X = rng.normal(size=(5000, 3))
    forest = hr.RandomForestRegressor(5, max_depth=2).fit(X, X[:, 0])
    assert (forest.proximity(X[:300], top_k=2).diagonal() == 1).all()
    assert hr.UnsupervisedForest(20, random_state=0).fit(X).proximity(X).sum() < 15 * len(X)
