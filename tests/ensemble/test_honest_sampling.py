"""Honest trees choose their splits on one half of their sample, and estimate their leaves from the other."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hedgerow as hr


def simulate_mixed_table(rng, n_rows):
    return pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "low_cardinality": rng.choice(list("abcd"), n_rows),
            "high_cardinality": rng.integers(90, size=n_rows).astype(str),
            "count": rng.integers(5, size=n_rows),
        }
    )


@pytest.mark.parametrize(
    "parameters", [{}, {"bootstrap": False}, {"ccp_alpha": 0.01}, {"max_leaf_nodes": 9}, {"max_samples": 1}]
)
@pytest.mark.parametrize("forest_type", [hr.RandomForestRegressor, hr.ExtraTreesRegressor])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_estimation_rows_are_half_the_sample_and_do_not_affect_the_splits(rng, forest_type, parameters, is_sparse):
    if is_sparse:
        X = sparse.random_array((300, 6), density=0.4, rng=rng, format="csr")
    else:
        X = simulate_mixed_table(rng, 300)
    y = rng.normal(size=300)
    forest = forest_type(1, honest=True, bootstrap=True, random_state=0).set_params(**parameters).fit(X, y)
    weights = forest.weights(X)
    leaves = forest.apply(X)
    is_estimation_row = weights.toarray().any(axis=0)
    assert is_estimation_row.sum() == (len(np.unique(forest.estimators_samples_[0])) + 1) // 2
    assert len(np.unique(leaves[is_estimation_row])) == forest.estimators_[0].get_n_leaves()
    assert_allclose(weights @ y, forest.predict(X), atol=1e-12)

    perturbed_y = np.where(is_estimation_row, rng.uniform(y.min(), y.max(), 300), y)
    extreme_rows = [y.argmin(), y.argmax()]
    perturbed_y[extreme_rows] = y[extreme_rows]  # the range of y sets the grid to which it is rounded
    assert_array_equal(forest.fit(X, perturbed_y).apply(X), leaves)


def test_honest_trees_respect_groups_and_monotonic_constraints(rng):
    X = rng.uniform(size=(400, 2))
    y = X[:, 0] + rng.normal(size=400)
    forest = hr.RandomForestRegressor(1, honest=True, bootstrap=False).fit(X, y, groups=np.arange(400) // 4)
    is_estimation_row = forest.weights(X).toarray().any(axis=0)
    assert set(is_estimation_row.reshape(100, 4).sum(axis=1)) == {0, 4}

    forest = hr.RandomForestRegressor(20, honest=True, monotonic_cst=[1, 0], random_state=0).fit(X, y)
    grid = np.stack(np.meshgrid(np.linspace(0, 1, 60), np.linspace(0, 1, 20)), axis=-1)
    assert np.diff(forest.predict(grid.reshape(-1, 2)).reshape(20, 60)).min() >= -1e-12
