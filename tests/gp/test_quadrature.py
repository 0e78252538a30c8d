"""Integrals of a posterior over a box."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import erf

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import solve_universal_kriging

GP = hr.GaussianProcessRegressor


@pytest.mark.parametrize(("n_columns", "tolerance"), [(1, 1e-9), (2, 1e-9), (3, 1e-6), (5, 0.02)])
def test_integral_matches_closed_form_for_rbf(rng, n_columns, tolerance):
    X = rng.random((20, n_columns))
    y = rng.normal(size=20)
    kernel = K.RBF(0.6)
    low = -0.2
    high = 1.1
    gp = GP(kernel, noise=0.01, optimize=False).fit(X, y)

    scale = kernel.length_scale * 2**0.5
    width = high - low
    kernel_integrals = np.prod(scale * np.pi**0.5 / 2 * (erf((high - X) / scale) - erf((low - X) / scale)), axis=1)
    double_integral = scale**2 * np.expm1(-((width / scale) ** 2)) + width * scale * np.pi**0.5 * erf(width / scale)
    mean, variance, _ = solve_universal_kriging(
        covariance=kernel(X) + 0.01 * np.eye(20),
        cross_covariance=kernel_integrals[None],
        query_covariance=double_integral**n_columns,
        basis=np.ones((20, 1)),
        query_basis=[[width**n_columns]],
        y=y,
    )
    assert_allclose(gp.integrate([(low, high)] * n_columns), [mean[0], variance[0, 0] ** 0.5], rtol=tolerance)


@pytest.mark.parametrize("solver", ["state_space", "vecchia", "inducing"])
def test_integral_matches_dense_solver(rng, solver):
    X = rng.random((600, 1))
    y = np.sin(9 * X[:, 0]) + 0.1 * rng.normal(size=600)
    gp = GP(K.Matern(0.1), noise=0.01, optimize=False)
    mean, std = gp.set_params(solver=solver).fit(X, y).integrate((0.1, 0.9))
    expected_mean, expected_std = gp.set_params(solver="dense").fit(X, y).integrate((0.1, 0.9))
    assert mean == pytest.approx(expected_mean, abs=0.3 * expected_std)
    assert std == pytest.approx(expected_std, rel=0.2)


def test_integral_over_dates_is_in_days():
    X = pd.DataFrame({"day": pd.date_range("2030", periods=30), "x": np.arange(30) % 7})
    gp = GP(trend="linear", noise=1e-6, optimize=False).fit(X, np.c_[np.arange(30.0), X.x])
    means, _ = gp.integrate({"x": (0, 2), "day": (pd.Timestamp("2030-01-01"), pd.Timestamp("2030-01-11"))})
    assert_allclose(means, [100, 20])


@pytest.mark.parametrize(("bounds", "message"), [([(0, 1)], "each of the 3 columns"), ([(1, 0)] * 3, "low above high")])
def test_invalid_bounds_raise(rng, bounds, message):
    X = rng.random((12, 3))
    gp = GP().fit(X, X[:, 0])
    with pytest.raises(ValueError, match=message):
        gp.integrate(bounds)
