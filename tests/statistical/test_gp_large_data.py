"""The accuracy and coverage of the linear-time solvers, and of solver="auto", on many rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import (
    compute_smooth_function,
    compute_standardized_distance,
    is_covered,
    make_high_frequency_data,
    sample_process_data,
)

pytestmark = pytest.mark.simulation
GP = hr.GaussianProcessRegressor


@pytest.mark.parametrize(
    ("kernel", "n_columns", "noise_std", "expected_solver"),
    [
        (K.Matern(0.02, 1.5), 1, 0.2, "state_space"),
        (K.OrnsteinUhlenbeck(0.2), 2, 0.1, "vecchia"),
        (K.Matern(0.1), 2, 0.3, "vecchia"),
        (K.RBF(1.0), 4, 0.5, "inducing"),
        (K.Matern(0.6), 6, 0.1, "dense"),
    ],
    ids=repr,
)
def test_auto_solver_is_nearly_exact_above_dense_limit(rng, kernel, n_columns, noise_std, expected_solver):
    X, y = sample_process_data(rng, kernel, 4001, n_columns, noise_std)
    gp = GP(kernel).fit(X, y)
    exact_model = GP(gp.kernel_, noise=gp.noise_, solver="dense", optimize=False).fit(X, y)
    assert gp.solver_ == expected_solver
    assert compute_standardized_distance(gp, exact_model, rng.random((500, n_columns))) < 0.1
    assert gp.noise_**0.5 == pytest.approx(noise_std, rel=0.1)


@pytest.mark.parametrize(("solver", "n_columns"), [("state_space", 1), ("vecchia", 2), ("inducing", 1)])
def test_intervals_cover(rng, solver, n_columns):
    X, _, y = make_high_frequency_data(rng, 30_000, n_columns)
    test_X, test_latent, test_y = make_high_frequency_data(rng, 10_000, n_columns)
    gp = GP(solver=solver, n_inducing=200).fit(X, y)
    assert is_covered(gp.predict_interval(test_X), test_y).mean() == pytest.approx(0.95, abs=0.01)
    assert is_covered(gp.predict_interval(test_X, of="mean"), test_latent).mean() > 0.9
    means, stds = gp.loo()
    assert np.std((y - means) / stds) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
@pytest.mark.parametrize(("n_rows", "n_columns"), [(400, 1), (2000, 1), (400, 2), (4500, 2)])
def test_default_kernel_selects_true_matern_order(rng, nu, n_rows, n_columns):
    X, y = sample_process_data(rng, K.Matern(0.1 * n_columns, nu), n_rows, n_columns, noise_std=0.003)
    gp = GP().fit(X, y)
    assert gp.kernel_.nu == nu
    fixed_model = GP(gp.kernel_, noise=gp.noise_, optimize=False).fit(X, y)
    assert compute_standardized_distance(gp, fixed_model, rng.random((200, n_columns))) < 0.1


def test_irrelevant_columns_do_not_affect_neighbors(rng):
    X = rng.random((13_000, 6)) * [1, 1, 1e3, 1e3, 1e3, 1e3]
    latent = np.sin(25 * X[:, 0]) * np.cos(15 * X[:, 1])
    y = latent + 0.2 * rng.normal(size=len(latent))

    def compute_error(features):
        gp = GP(n_neighbors=20).fit(features[1000:], y[1000:])
        return np.std(gp.predict(features[:1000]) - latent[:1000])

    assert compute_error(X) < 1.1 * compute_error(X[:, :2])


def test_neighbor_metric_handles_categories_and_periods(rng):
    X = pd.DataFrame({"t": 400 * rng.random(6000), "site": rng.choice(list("abc"), 6000)})
    latent = np.sin(2 * np.pi * X.t / 0.7 + X.site.map({"a": 0, "b": 2, "c": 4}))
    gp = GP(K.Periodic(1.0, 0.7, columns="t") * K.Categorical(), solver="vecchia", n_neighbors=20)
    assert np.std(gp.fit(X, latent + 0.3 * rng.normal(size=6000)).predict(X) - latent) < 0.08


def test_inducing_solver_is_precise_on_noiseless_data():
    X, y = make_friedman1(2300, 5, random_state=0)
    gp = GP(solver="inducing", n_inducing=400).fit(X[:2000], y[:2000])
    mean, std = gp.predict(X[2000:], return_std=True)
    assert std.mean() < 0.02
    assert np.std((mean - y[2000:]) / std) < 2


def test_joint_samples_of_many_queries_have_predicted_variance(rng):
    for n_columns, solver in [(1, "state_space"), (2, "vecchia"), (1, "inducing")]:
        X, _, y = make_high_frequency_data(rng, 5000, n_columns)
        gp = GP(solver=solver, n_neighbors=15).fit(X, y)
        queries = rng.random((70_000, n_columns))  # too many for a covariance matrix
        mean, std = gp.predict(queries, return_std=True)
        assert np.std((gp.sample_y(queries, 3, random_state=0).T - mean) / std) == pytest.approx(1, abs=0.03)


def test_vecchia_samples_are_stable_on_fine_grid(rng):
    X = rng.random((600, 1))
    grid = np.linspace(0.1, 0.9, 40_000)[:, None]
    gp = GP(K.Matern(0.1), noise=0.01, optimize=False, solver="vecchia").fit(X, np.sin(9 * X[:, 0]))
    mean, std = gp.predict(grid, return_std=True, of="mean")
    samples = gp.sample_y(grid, 30, random_state=0, of="mean")
    assert np.std((samples.T - mean) / std) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("amplitude", [0.2, 0.06])
def test_weak_signal_is_recovered(rng, amplitude):
    X = rng.random((60_000, 2))
    latent = amplitude * compute_smooth_function(X)
    gp = GP().fit(X, latent + rng.normal(size=len(X)))
    assert np.std(gp.predict(X) - latent) < 0.025
    assert gp.predict(X, return_std=True, of="mean")[1].mean() < 0.025


def test_inducing_points_cover_sparse_tails(rng):
    X = rng.lognormal(size=(50_000, 2))
    latent = np.sin(X / 3).sum(axis=1)
    is_in_tail = X.max(axis=1) > 20
    gp = GP(solver="inducing").fit(X, latent + 0.1 * rng.normal(size=len(X)))
    assert np.std(gp.predict(X[is_in_tail]) - latent[is_in_tail]) < 0.12


@pytest.mark.parametrize("n_columns", [1, 2])
def test_extreme_outliers_in_x_do_not_mask_signal(rng, n_columns):
    X = rng.random((12_000, n_columns))
    y = compute_smooth_function(X) + 0.1 * rng.normal(size=len(X))
    X[:5] = 1e9
    assert GP().fit(X, y).noise_ == pytest.approx(0.01, rel=0.2)
