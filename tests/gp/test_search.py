"""The optima that the hyperparameter search reaches, on data where a naive search fails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import gaussian_process as sklearn_gp
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.preprocessing import scale

import hedgerow as hr
from hedgerow import kernels as K

GP = hr.GaussianProcessRegressor


def test_length_scale_does_not_collapse_on_high_frequency_sine():
    x = np.linspace(0, 1, 20)
    assert GP().fit(x[:, None], np.sin(12 * x)).predict([[0.13]]) == pytest.approx(1, abs=1e-3)


def test_shared_length_scale_fits_100_columns(rng):
    scores = []
    for X in rng.normal(size=(10, 300, 100)):
        y = X.sum(axis=1) / 10
        scores.append(GP(K.Matern(1.0)).fit(X[:100], y[:100]).score(X[100:], y[100:]))
    assert np.median(scores) > 0.9


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("data", "nu"),
    [
        *((make_friedman1(150, 6, noise=1, random_state=0), nu) for nu in (0.5, 1.5, 2.5, np.inf)),
        (make_friedman1(700, 5, noise=1, random_state=1), 2.5),  # large enough to start on a subset
        ([array[:200] for array in load_diabetes(return_X_y=True)], 2.5),
    ],
)
def test_maximum_likelihood_reaches_scikit_learn_optimum(data, nu):
    X, y = map(scale, data)
    kernel = 1.0 * sklearn_gp.kernels.Matern(np.ones(X.shape[1]), nu=nu) + sklearn_gp.kernels.WhiteKernel(0.1)
    baseline = sklearn_gp.GaussianProcessRegressor(kernel).fit(X, y)
    gp = GP(K.Matern(nu=nu), trend="zero", optimize="ml").fit(X, y)
    assert gp.log_marginal_likelihood_value_ > baseline.log_marginal_likelihood_value_ - 0.5
    theta = np.log([gp.kernel_.variance, *gp.kernel_.length_scale, gp.noise_])
    assert gp.log_marginal_likelihood_value_ == pytest.approx(baseline.log_marginal_likelihood(theta), abs=1e-3)


def test_fixed_parameters_are_unchanged_and_free_ones_are_recovered(rng):
    X = rng.uniform(0, 300, size=(600, 1))
    y = np.linalg.cholesky(K.Matern(2.0, 1.5, 9.0)(X) + 0.25 * np.eye(600)) @ rng.normal(size=600)
    for kernel, noise in [
        (K.Matern(2.0, 1.5, fixed="length_scale"), "fit"),
        (K.Matern(nu=1.5, variance=9.0, fixed=("variance",)), "fit"),
        (K.Matern(nu=1.5), 0.25),
    ]:
        gp = GP(kernel, noise=noise, optimize="ml").fit(X, y)
        ratios = np.array([np.ravel(gp.kernel_.length_scale)[0], gp.kernel_.variance, gp.noise_]) / [2, 9, 0.25]
        assert_allclose(ratios, 1, rtol=0.3)
        assert np.isclose(ratios, 1, rtol=1e-12, atol=0).sum() == 1
        assert kernel.variance in (None, 9.0)  # the argument is not modified


def test_sum_of_identical_terms_fits_two_length_scales(rng):
    X = rng.uniform(0, 100, size=(500, 1))
    true_kernel = K.RBF(10.0, 25.0) + K.RBF(0.5, 1.0)
    y = np.linalg.cholesky(true_kernel(X) + 0.01 * np.eye(500)) @ rng.normal(size=500)
    gp = GP(K.RBF() + K.RBF(), optimize="ml").fit(X, y)
    true_model = GP(true_kernel, noise=0.01, optimize=False).fit(X, y)
    assert gp.log_marginal_likelihood_value_ > true_model.log_marginal_likelihood_value_


@pytest.mark.parametrize(
    ("true_kernel", "initial_kernel", "name"),
    [
        (K.Matern(3.0, nu=0.8), K.Matern(fit_nu=True), "nu"),
        (K.FractionalBrownian(0.25), K.FractionalBrownian(), "hurst"),
        (K.Spherical(2.0), K.Spherical(), "length_scale"),
        (K.Wiener(40.0), K.Wiener(), "variance"),
    ],
)
def test_kernel_parameter_is_recovered(rng, true_kernel, initial_kernel, name):
    X = rng.uniform(0, 50, (600, 1))
    y = true_kernel.sample(X, random_state=rng)[:, 0] + 0.01 * rng.normal(size=600)
    gp = GP(initial_kernel, noise=1e-4).fit(X, y)
    assert getattr(gp.kernel_, name) == pytest.approx(getattr(true_kernel, name), rel=0.25)


@pytest.mark.parametrize("seed", range(8))
def test_subsets_preserve_short_cycle_on_long_trend(seed):
    years = np.arange(900) / 12
    cycle = 3 * np.sin(2 * np.pi * years) + np.sin(4 * np.pi * years)
    y = 0.02 * years**2 + cycle + 0.3 * np.random.default_rng(0).normal(size=900)
    assert GP(random_state=seed).fit(years[:, None], y).noise_ < 0.5  # the cycle has variance 5


@pytest.mark.parametrize("outlier", [999, 1e5])
def test_outlier_in_x_does_not_mask_signal(rng, outlier):
    X = rng.uniform(0, 10, (280, 2))
    y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=280)
    assert GP().fit(np.r_[X[:80], [[outlier, 5]]], np.r_[y[:80], 0]).score(X[80:], y[80:]) > 0.9


@pytest.mark.parametrize("n_columns", [1, 2])
@pytest.mark.parametrize("distance", [5e4, 1e9])
def test_signal_within_distant_clusters_is_fitted(rng, n_columns, distance):
    offsets = rng.uniform(0, 100, (300, n_columns))
    centers = rng.uniform(0, distance, (4, n_columns))
    X = centers[np.arange(300) % 4] + offsets
    y = np.sin(offsets / 15).sum(axis=1) + 0.1 * rng.normal(size=300)
    assert GP().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


@pytest.mark.parametrize(("kernel", "power"), [(K.Polynomial(), 2), (K.NeuralNetwork(), 2), (K.Linear(), 1)], ids=repr)
@pytest.mark.parametrize("center", [1990, 1.7e9])
def test_dot_product_kernels_fit_data_far_from_zero(rng, kernel, power, center):
    x = rng.uniform(-1, 1, 120)
    X = center + 15 * x[:, None]
    latent = 25 * x**power
    gp = GP(kernel).fit(X, latent + rng.normal(size=120))
    assert np.std(gp.predict(X) - latent) < 0.4
    assert kernel.origin is None


@pytest.mark.parametrize("period", [0.37, 2.9, 11.0])
@pytest.mark.parametrize("is_evenly_spaced", [True, False])
@pytest.mark.parametrize("kernel", [K.Periodic() + K.RBF(), K.Periodic(period=5.0) + K.Linear()], ids=repr)
def test_period_is_recovered(rng, period, is_evenly_spaced, kernel):
    times = np.linspace(0, 40, 400) if is_evenly_spaced else rng.uniform(0, 40, 400)
    y = 0.3 * times + np.sin(2 * np.pi * times / period) + 0.3 * rng.normal(size=400)
    assert GP(kernel).fit(times[:, None], y).kernel_.k1.period == pytest.approx(period, rel=0.02)


def test_period_is_recovered_if_second_harmonic_is_stronger(rng):
    times = rng.uniform(0, 30, (200, 1))
    y = np.sin(2 * np.pi * times) + 0.4 * np.sin(np.pi * times) + 0.1 * rng.normal(size=times.shape)
    assert GP(K.Periodic()).fit(times, y[:, 0]).kernel_.period == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_period_is_recovered_from_undersampled_and_pulsed_signals(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 100, (60, 2))
    # The period is under twice the mean spacing, and another column has a much larger linear effect.
    y = np.sin(np.pi * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=60)
    assert GP(K.Periodic(columns=0), trend="linear").fit(X, y).kernel_.period == pytest.approx(2, rel=0.01)
    days = np.arange(320)
    y = 3 * (days % 7 == 0) + 0.2 * rng.normal(size=320)
    assert GP(K.Periodic()).fit(days[:, None], y).kernel_.period == pytest.approx(7, rel=0.01)
