"""Kernel forests, compared with their definitions and their limiting kernels."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1

import hedgerow as hr


def compute_centered_kernel(queries, X, depth):
    """Return the kernel of the infinite centered forest: Proposition 5 of Scornet (2016)."""
    n_columns = X.shape[1]
    total = 0
    for split_counts in itertools.product(range(depth + 1), repeat=n_columns):
        if sum(split_counts) != depth:
            continue
        cell_counts = 2.0 ** np.array(split_counts)
        query_cells = np.maximum(np.ceil(queries * cell_counts), 1)
        training_cells = np.maximum(np.ceil(X * cell_counts), 1)
        multinomial = math.factorial(depth) / math.prod(map(math.factorial, split_counts))
        total += (query_cells[:, None] == training_cells).all(axis=2) * multinomial
    return total / n_columns**depth


def test_breiman_partition_pools_random_forest_leaves(rng):
    X, y = make_friedman1(200, 5, random_state=0)
    sample_weight = rng.uniform(0.5, 2, 200)
    parameters = {"n_estimators": 15, "min_samples_leaf": 3, "random_state": 0}
    forest = hr.KernelForestRegressor(**parameters).fit(X, y, sample_weight)
    leaves = forest._fitted.find_training_leaves(0, 15, 1).T
    # The weights apply to the pooling only, so the bootstrap samples are those of an unweighted forest.
    samples = hr.RandomForestRegressor(**parameters).fit(X, y).estimators_samples_
    counts = np.transpose([np.bincount(rows, minlength=200) for rows in samples])
    weights = (leaves[:, None] == leaves) * counts * sample_weight[:, None]  # (queries, training rows, trees)
    assert_allclose(forest.predict(X), weights.sum(axis=2) @ y / weights.sum(axis=(1, 2)))

    has_prediction = (counts == 0).any(axis=1)
    oob_weights = (weights * (counts == 0)[:, None])[has_prediction]
    expected = oob_weights.sum(axis=2) @ y / oob_weights.sum(axis=(1, 2))
    assert_allclose(forest.oob_prediction_[has_prediction], expected)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_centered_forest_converges_to_its_kernel(rng, bootstrap):
    X = np.r_[[[0] * 3, [1] * 3], rng.random((100, 3))]
    queries = rng.random((40, 3))
    y = rng.normal(size=102)
    kernel = compute_centered_kernel(queries, X, depth=5)
    expected = kernel @ y / kernel.sum(axis=1)

    def compute_error(n_trees):
        forest = hr.KernelForestRegressor(n_trees, partition="centered", depth=5, bootstrap=bootstrap, random_state=0)
        return np.std(forest.fit(X, y).predict(queries) - expected)

    assert compute_error(10_000) < min(0.01, compute_error(100) / 5)


def test_uniform_forest_converges_to_its_kernel(rng):
    x = np.r_[0, 1, rng.random(60)]
    y = rng.normal(size=62)
    terms = [x * (-np.log(np.maximum(x, 1e-300))) ** power / math.factorial(power) for power in range(3)]
    kernel = 1 - np.sum(terms, axis=0)  # the probability that x is in the same cell as 0 after three splits
    forest = hr.KernelForestRegressor(20_000, partition="uniform", depth=3, bootstrap=False, random_state=0)
    assert forest.fit(x[:, None], y).predict([[0]])[0] == pytest.approx(kernel @ y / kernel.sum(), abs=0.02)


def test_query_with_only_empty_leaves_gets_target_mean():
    forest = hr.KernelForestRegressor(5, partition="centered", depth=6).fit([[0], [0.01], [1]], [1, 2, 6])
    assert_allclose(forest.predict([[0.5]]), 3)
