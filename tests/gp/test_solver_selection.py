"""The solver registry, and the behavior of the solvers on more rows than the dense solver takes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow import kernels as K
from hedgerow._gp.solvers import dense
from hedgerow._gp.solvers.base import SolverOptions
from hedgerow._gp.solvers.selection import restrict_to_laplace
from hedgerow._gp.solvers.vecchia import VecchiaSolver
from tests.helpers.gaussian_processes import (
    compute_smooth_function,
    compute_standardized_distance,
    make_high_frequency_data,
    sample_process_data,
)

GP = hr.GaussianProcessRegressor


@pytest.mark.parametrize("n_columns", [1, 2])
def test_fit_is_independent_of_units_row_order_threads_and_query_batches(rng, n_columns):
    X, _, y = make_high_frequency_data(rng, 6000, n_columns)
    queries = rng.random((50, n_columns))
    order = rng.permutation(6000)
    gp = GP(n_neighbors=15).fit(X, y)
    expected = np.array(gp.predict(queries, return_std=True))
    assert_allclose(np.hstack([gp.predict([query], return_std=True) for query in queries]), expected, rtol=1e-9)
    permuted = GP(n_neighbors=15, n_jobs=1).fit(X[order], y[order])
    assert_allclose(permuted.predict(queries, return_std=True), expected, rtol=1e-6)
    scales = [1e3, 1e-3][:n_columns]
    rescaled = GP(n_neighbors=15).fit(X * scales + 50, y * 1e4)
    assert_allclose(np.divide(rescaled.predict(queries * scales + 50, return_std=True), 1e4), expected, atol=0.02)


def test_unsorted_nanosecond_timestamps_equal_seconds(rng):
    seconds = rng.integers(10**6, size=20_000)  # with ties
    y = np.sin(seconds / 5000) + 0.1 * rng.normal(size=20_000)
    timestamps = pd.Timestamp("2031") + pd.to_timedelta(seconds, "s")
    actual, expected = (GP().fit(X, y).predict(X[:99], return_std=True) for X in (timestamps, seconds[:, None]))
    assert_allclose(actual, expected, atol=1e-4)


def test_partial_fit_adds_inducing_points_in_new_region(rng):
    X = rng.random((8000, 2))
    new_X = rng.random((1500, 2)) + np.array([1, 0])
    gp = GP(solver="inducing").fit(X, compute_smooth_function(X) + 0.1 * rng.normal(size=8000))
    gp.partial_fit(new_X, compute_smooth_function(new_X) + 0.1 * rng.normal(size=1500))
    for rows in X, new_X:
        assert np.std(gp.predict(rows) - compute_smooth_function(rows)) < 0.025


def test_partial_fit_replaces_dense_solver_above_its_limit(rng, monkeypatch):
    monkeypatch.setattr(dense, "_MAX_AFFORDABLE_POINTS", 2000)
    X, y = sample_process_data(rng, K.Matern(0.1, 1.5), 2500, 2, noise_std=0.1)
    queries = rng.random((200, 2))
    gp = GP().fit(X[:500], y[:500]).partial_fit(X[500:], y[500:], optimize=False)
    assert gp.solver_ == "vecchia"
    exact_model = GP(gp.kernel_, noise=gp.noise_, optimize=False, solver="dense").fit(X, y)
    assert compute_standardized_distance(gp, exact_model, queries) < 0.1


def test_solver_declares_its_support_for_laplace_inference(monkeypatch):
    options = SolverOptions("vecchia")
    with pytest.raises(ValueError, match="Model takes solver='auto', 'dense' or 'inducing'; got 'vecchia'"):
        restrict_to_laplace(options, "Model")
    monkeypatch.setattr(VecchiaSolver, "supports_laplace", True)
    assert restrict_to_laplace(options, "Model").name == "vecchia"


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"solver": "state_space"}, ValueError, "kernel in one column"),
        ({"solver": "state_space", "kernel": K.RBF(columns=0)}, ValueError, "sum of OrnsteinUhlenbeck"),
        ({"solver": "inducing", "noise": 0}, ValueError, "needs noise"),
        ({"solver": "sparse"}, ValueError, "solver"),
        ({"n_neighbors": 0}, ValueError, "n_neighbors"),
        ({"n_inducing": -1}, ValueError, "n_inducing"),
        ({"n_neighbors": 10**5}, MemoryError, "Lower n_neighbors"),
        ({"n_inducing": 10**5}, MemoryError, "Lower n_inducing"),
    ],
)
def test_unsupported_solver_configuration_raises(rng, parameters, error, message):
    with pytest.raises(error, match=message):
        GP(**parameters).fit(rng.random((200_000, 2)), rng.random(200_000))
