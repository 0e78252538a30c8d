"""Priors, bounds and MCMC over hyperparameters, against quadrature and chains with known properties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, signal, special, stats

import hedgerow as hr
from hedgerow import kernels as K
from hedgerow._gp.optimization.diagnostics import compute_effective_sample_size, compute_r_hat
from tests.helpers.gaussian_processes import compute_central_differences

GP = hr.GaussianProcessRegressor
X = np.random.default_rng(1).uniform(0, 6, (12, 1))
Y = np.sin(X[:, 0]) + 0.3 * np.random.default_rng(2).normal(size=12)
QUERIES = np.array([[-1.0], [2.5], [7.0]])


def fit_fixed_model(length_scale, variance=1.0):
    return GP(K.RBF(length_scale, variance), noise=0.1, trend="zero", optimize=False).fit(X, Y)


def compute_rbf(left, right, length_scale):
    return np.exp(-np.square(left[:, None] - right).sum(axis=2) / (2 * length_scale**2))


def compute_log_cauchy_nodes(median, scale, low, high):
    """Return 80 equally probable nodes of a truncated Cauchy prior on the logarithm."""
    distribution = stats.cauchy(np.log(median), scale)
    levels = np.linspace(*distribution.cdf(np.log([low, high])), 161)[1::2]
    return np.exp(distribution.ppf(levels))


@pytest.mark.parametrize("prior", [stats.gamma(3, scale=0.4), stats.uniform(0.3, 0.9)])
@pytest.mark.parametrize("is_native", [True, False], ids=["Hamiltonian", "Metropolis"])
def test_posterior_of_one_hyperparameter_matches_quadrature(prior, is_native):
    options = {"variance": 1.0, "fixed": "variance", "priors": {"length_scale": prior}}
    kernel = K.RBF(1.0, **options) if is_native else K.Custom(compute_rbf, {"length_scale": 1.0}, **options)
    length_scales = prior.ppf((np.arange(400) + 0.5) / 400)
    models = [fit_fixed_model(length_scale) for length_scale in length_scales]
    weights = np.exp([model.log_marginal_likelihood_value_ for model in models])
    gp = GP(kernel, noise=0.1, trend="zero", optimize="mcmc").fit(X, Y)
    ((name, draws),) = gp.draws_.items()
    assert gp.r_hat_[name] < 1.05
    standard_error = draws.std() / np.sqrt(gp.effective_sample_size_[name])
    assert abs(draws.mean() - np.average(length_scales, weights=weights)) < 4 * standard_error < 0.1
    means, stds = np.swapaxes([model.predict(QUERIES, return_std=True) for model in models], 0, 1)
    levels = [0.05, 0.9]
    for level, quantiles in zip(levels, gp.predict_quantiles(QUERIES, levels).T, strict=True):
        assert_allclose(np.average(stats.norm.cdf(quantiles, means, stds), axis=0, weights=weights), level, atol=0.015)


def test_default_priors_and_marginalized_scale_match_quadrature():
    gp = GP(K.RBF(), optimize="mcmc", n_draws=4000).fit(X, Y)
    column_scale = min(X.std(), np.ptp(np.sort(X[:, 0])[1:-1]))
    half_degrees_of_freedom = (12 - 1) / 2
    nodes = []
    for length_scale in column_scale * compute_log_cauchy_nodes(1, 1, 1e-5, 1e6):
        correlation = K.RBF(length_scale)(X)
        for noise_ratio in compute_log_cauchy_nodes(0.05, 4, 1e-12, 1e6):
            precision = np.linalg.inv(correlation + noise_ratio * np.eye(12))
            sum_of_squares = Y @ precision @ Y - (precision @ Y).sum() ** 2 / precision.sum()
            normalizer = np.exp(np.linalg.slogdet(precision)[1] / 2) / np.sqrt(precision.sum())
            weight = normalizer * sum_of_squares**-half_degrees_of_freedom
            nodes.append([weight, np.log(length_scale), np.log(noise_ratio * sum_of_squares)])
    weights, log_length_scales, log_noise = np.transpose(nodes)
    mean_log_chi_squared = np.log(2) + special.digamma(half_degrees_of_freedom)
    for name, expected in [("RBF.length_scale", log_length_scales), ("noise", log_noise - mean_log_chi_squared)]:
        draws = np.log(gp.draws_[name])
        standard_error = draws.std() / np.sqrt(gp.effective_sample_size_[name])
        assert abs(draws.mean() - np.average(expected, weights=weights)) < 4 * standard_error < 0.4


def test_map_uses_prior_and_ml_uses_only_bounds():
    prior = stats.lognorm(0.2, scale=4)
    kernel = K.RBF(1.0, fixed="length_scale", priors={"variance": prior}, bounds={"variance": (2, 50)})

    def compute_negative_log_posterior(log_variance):
        variance = np.exp(log_variance)
        return -fit_fixed_model(1.0, variance).log_marginal_likelihood_value_ - prior.logpdf(variance) - log_variance

    map_variance = np.exp(optimize.minimize_scalar(compute_negative_log_posterior, (0, 1)).x)
    models = [GP(kernel, noise=0.1, trend="zero", optimize=method).fit(X, Y) for method in ("map", "ml")]
    assert_allclose([model.kernel_.variance for model in models], [map_variance, 2], rtol=2e-3)


def test_prediction_methods_describe_same_mixture():
    gp = GP().fit(X, Y)
    mean, std = gp.predict(QUERIES, return_std=True)
    _, covariance = gp.predict(QUERIES, return_cov=True)
    samples = gp.sample_y(QUERIES, 400_000, random_state=0)
    assert_allclose(gp.predict(QUERIES), mean)
    assert_allclose(np.diag(covariance), std**2)
    assert_allclose(np.cov(samples), covariance, atol=0.02 * std.max() ** 2)
    quantiles = gp.predict_quantiles(QUERIES, [0.01, 0.7])
    assert_allclose((samples[:, None] < quantiles[..., None]).mean(axis=2), [[0.01, 0.7]] * 3, atol=0.003)
    expected_gradient = compute_central_differences(gp.predict, QUERIES, step=1e-6)
    assert_allclose(gp.predict_gradient(QUERIES).T, expected_gradient, rtol=1e-5)


def test_chains_are_independent_of_thread_count_and_are_saved(tmp_path):
    gp = GP(n_jobs=1).fit(X, Y)
    hr.save(GP(n_jobs=3).fit(X, Y), tmp_path / "gp")
    loaded = hr.load(tmp_path / "gp")
    assert_array_equal(loaded.draws_["noise"], gp.draws_["noise"])
    assert_allclose(loaded.predict_interval(QUERIES), gp.predict_interval(QUERIES), rtol=1e-12)
    assert not np.array_equal(GP(random_state=1).fit(X, Y).draws_["noise"], gp.draws_["noise"])
    assert not hasattr(GP(optimize="map").fit(X, Y), "r_hat_")


def test_diagnostics_match_autoregressive_chains(rng):
    draws = signal.lfilter([1], [1, -0.8], rng.normal(size=(4, 20_000)))
    assert compute_effective_sample_size(draws) == pytest.approx(draws.size * 0.2 / 1.8, rel=0.1)
    assert compute_r_hat(draws) < 1.005
    assert compute_r_hat(draws + np.c_[[3, 0, 0, 0]]) > 1.1
    assert compute_r_hat(draws * np.c_[[5, 1, 1, 1]]) > 1.1


def test_unconverged_chains_warn(rng):
    with pytest.warns(hr.HedgerowWarning, match="R-hat"):
        GP(optimize="mcmc", n_draws=8).fit(rng.normal(size=(30, 12)), rng.normal(size=30))
