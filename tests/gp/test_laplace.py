"""Laplace inference and its refinements, against NumPy, scikit-learn and importance sampling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from sklearn import gaussian_process as sklearn_gp
from sklearn.datasets import make_moons

import hedgerow as hr
from hedgerow import _core
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import (
    LINK_ERRORS,
    compile_program,
    compute_central_differences,
    compute_latent_function,
    sample_ordinal_classes,
)

Classifier = hr.GaussianProcessClassifier
Ordinal = hr.GaussianProcessOrdinal
Poisson = hr.GaussianProcessPoisson
KERNEL = K.Matern(0.3, 1.5, 2.0)


def compute_reference_laplace(covariance, log_density, step=1e-3):
    """Return the log marginal likelihood with a flat prior on a constant trend, and the latent modes and stds."""
    n_rows = len(covariance)
    inverse = np.linalg.inv(covariance)
    precision = inverse - np.outer(inverse.sum(axis=0), inverse.sum(axis=0)) / inverse.sum()

    def compute_gradient(latent):
        return (log_density(latent + step) - log_density(latent - step)) / (2 * step)

    mode = optimize.root(lambda latent: compute_gradient(latent) - precision @ latent, np.zeros(n_rows), tol=1e-12).x
    information = np.diag(compute_gradient(mode - step) - compute_gradient(mode + step)) / (2 * step)
    log_determinant = np.linalg.slogdet(np.eye(n_rows) + covariance @ information)[1]
    log_likelihood = log_density(mode).sum() - (mode @ precision @ mode + log_determinant) / 2
    return log_likelihood, mode, np.sqrt(np.linalg.inv(precision + information).diagonal())


@pytest.mark.parametrize("link", LINK_ERRORS)
@pytest.mark.parametrize("solver", ["dense", "inducing"])
def test_ordinal_model_matches_reference(rng, link, solver):
    X = rng.random((60, 2))
    y = sample_ordinal_classes(rng, X)
    model = Ordinal(KERNEL, link=link, optimize=False, solver=solver, n_inducing=60).fit(X, y)
    thresholds = np.r_[-np.inf, model.thresholds_, np.inf]
    cdf = LINK_ERRORS[link].cdf
    log_likelihood, means, stds = compute_reference_laplace(
        KERNEL(X), lambda latent: np.log(cdf(thresholds[y + 1] - latent) - cdf(thresholds[y] - latent))
    )
    assert model.log_marginal_likelihood_value_ == pytest.approx(log_likelihood, abs=1e-3)
    assert_allclose(model.predict_latent(X, return_std=True), [means, stds], atol=1e-3)
    density = stats.norm(means[0], stds[0]).pdf
    probabilities, _ = integrate.quad_vec(lambda latent: np.diff(cdf(thresholds - latent)) * density(latent), -20, 20)
    assert_allclose(model.predict_proba(X[:1])[0], probabilities, atol=1e-3)


def test_poisson_model_matches_reference(rng):
    X = rng.random((50, 2))
    exposure = rng.uniform(0.2, 3, 50)
    y = rng.poisson(exposure * np.exp(compute_latent_function(X) - 1))
    model = Poisson(KERNEL, optimize=False).fit(X, y, exposure)
    log_likelihood, *expected = compute_reference_laplace(
        KERNEL(X), lambda latent: stats.poisson.logpmf(y, exposure * np.exp(latent))
    )
    assert model.log_marginal_likelihood_value_ == pytest.approx(log_likelihood, abs=1e-3)
    assert_allclose(model.predict_latent(X, return_std=True), expected, atol=1e-3)

    # The variational approximation equals Laplace's for the log density averaged over that approximation.
    model.set_params(optimize="auto", dispersion=0).fit(X, y, exposure)
    means, stds = model.predict_latent(X, return_std=True)
    _, *expected = compute_reference_laplace(
        model.kernel_(X), lambda latent: y * latent - exposure * np.exp(latent + stds**2 / 2)
    )
    assert_allclose([means, stds], expected, atol=0.02)
    assert model.predict(X, exposure=exposure).sum() == pytest.approx(y.sum(), rel=0.002)


@pytest.mark.parametrize("dispersion", [0.01, 3])
def test_negative_binomial_model_matches_reference(rng, dispersion):
    X = rng.random((50, 2))
    y = rng.poisson(np.exp(compute_latent_function(X)))
    shape = 1 / dispersion
    model = Poisson(KERNEL, dispersion=dispersion, optimize=False).fit(X, y)
    log_likelihood, *expected = compute_reference_laplace(
        KERNEL(X), lambda latent: stats.nbinom.logpmf(y, shape, shape / (shape + np.exp(latent)))
    )
    assert model.log_marginal_likelihood_value_ == pytest.approx(log_likelihood, abs=1e-3)
    assert_allclose(model.predict_latent(X, return_std=True), expected, atol=1e-3)


@pytest.mark.parametrize("link", LINK_ERRORS)
def test_refined_probabilities_match_importance_sampling(rng, link):
    X = rng.random((14, 1))
    y = X[:, 0] + 0.1 * rng.normal(size=14) > 0.5
    queries = np.linspace(0, 1, 9)[:, None]
    kernel = K.Matern(0.4, variance=30.0, fixed=["length_scale", "variance"])
    cdf = LINK_ERRORS[link].cdf
    samples = kernel.sample(np.r_[X, queries], 300_000, random_state=0)
    weights = cdf(samples[:14].T * (2 * y - 1)).prod(axis=1)
    expected = np.average(cdf(samples[14:]), axis=1, weights=weights)

    def compute_max_error(method):
        model = Classifier(kernel, link=link, trend="zero", optimize=method).fit(X, y)
        return np.abs(model.predict_proba(queries)[:, 1] - expected).max()

    assert compute_max_error("auto") < 0.015
    assert compute_max_error("map") > 0.05


def test_binary_classifier_matches_scikit_learn():
    X, y = make_moons(150, noise=0.3, random_state=0)
    kernel = 4.0 * sklearn_gp.kernels.RBF(0.8)
    baseline = sklearn_gp.GaussianProcessClassifier(kernel, optimizer=None).fit(X, y)
    model = Classifier(kernel, trend="zero", optimize=False).fit(X, y)
    assert model.log_marginal_likelihood_value_ == pytest.approx(baseline.log_marginal_likelihood_value_, abs=1e-3)
    assert_allclose(model.predict_proba(X + 0.1), baseline.predict_proba(X + 0.1), atol=1e-3)
    baseline.set_params(optimizer="fmin_l_bfgs_b").fit(X, y)
    model.set_params(optimize="ml").fit(X, y)
    assert model.log_marginal_likelihood_value_ == pytest.approx(baseline.log_marginal_likelihood_value_, abs=0.05)


@pytest.mark.parametrize(
    ("likelihood", "parameters"),
    [("logit", [1.2, 0.6, 1.1]), ("probit", [1.2, 0.6, 1.1]), ("poisson", []), ("negative_binomial", [0.4])],
)
@pytest.mark.parametrize("solver", ["dense", "inducing"])
@pytest.mark.parametrize("n_trend_terms", [0, 1])
@pytest.mark.parametrize("rows_per_point", [1, 3])
def test_likelihood_gradient_matches_finite_differences(
    rng, likelihood, parameters, solver, n_trend_terms, rows_per_point
):
    X = rng.random((300, 2))
    program = compile_program(K.Matern([0.3, 0.8], 1.5, 2.0) + K.White(0.2), X)
    observations = _core.Observations(X, np.ones((300, n_trend_terms)), sample_ordinal_classes(rng, X).astype(float))
    observations.set_likelihood(
        name=likelihood,
        n_parameters=len(parameters),
        y=sample_ordinal_classes(rng, X.repeat(rows_per_point, axis=0)),
        offsets=rng.normal(size=300 * rows_per_point),
        row_starts=rows_per_point * np.arange(301),
    )

    def evaluate_likelihood(log_values):
        kernel = program.create_native_kernel()
        if solver == "dense":
            model = observations.create_dense_model(kernel)
        else:
            model = observations.create_inducing_model(kernel, X[:15])
        for _ in range(2):  # the second evaluation starts from the first one's mode, and so is more precise
            result = model.compute_likelihood_derivatives(
                np.exp(log_values), profile_scale=False, integrate_trend=True, jitter=0, n_threads=2
            )
        return result

    log_values = np.log([*program.get_initial_values(), *parameters, 1])
    _, gradient, curvature = evaluate_likelihood(log_values)
    expected = compute_central_differences(lambda x: evaluate_likelihood(x)[0], log_values, step=1e-4)
    assert_allclose(gradient, expected, rtol=1e-4, atol=1e-4)
    assert np.linalg.eigvalsh(curvature.reshape(len(log_values), -1)).min() > -1e-8


@pytest.mark.parametrize("method", [False, "auto"])
@pytest.mark.parametrize("likelihood", ["binary", "ordinal", "poisson", "negative_binomial"])
def test_merging_replicates_does_not_change_fit(rng, likelihood, method):
    X = rng.integers(6, size=(200, 2)) / 5
    kernel = K.RBF(0.4, 2.0, fixed=("length_scale", "variance"))
    exposure = rng.uniform(0.5, 2, 200)
    counts = rng.poisson(np.exp(compute_latent_function(X) / 2) * exposure)
    model, fit_arguments = {
        "binary": (Classifier(kernel), [sample_ordinal_classes(rng, X) > 1]),
        "ordinal": (Ordinal(kernel), [sample_ordinal_classes(rng, X)]),
        "poisson": (Poisson(kernel), [counts, exposure]),
        "negative_binomial": (Poisson(kernel, dispersion=0.3), [counts, exposure]),
    }[likelihood]

    def compute_results(X, rows=slice(None)):
        model.set_params(optimize=method).fit(X[rows], *(argument[rows] for argument in fit_arguments))
        return np.r_[model.log_marginal_likelihood_value_, *model.predict_latent(X.round(3), return_std=True)]

    is_optimized = method or likelihood == "ordinal"  # thresholds are always fitted
    expected = compute_results(X)
    assert_allclose(expected, compute_results(X + 1e-9 * rng.random(X.shape)), atol=0.02 if is_optimized else 2e-3)
    assert_allclose(expected, compute_results(X, rng.permutation(200)), rtol=1e-14)


@pytest.mark.parametrize("prior_variance", [2.0, 1e4])
def test_separable_replicates_match_expectation_propagation(prior_variance):
    # Rasmussen and Williams (2006), section 3.6, for one point at which all 80 rows are positive.
    site_precisions = np.zeros(80)
    site_precision_means = np.zeros(80)
    for row in np.tile(range(80), 30):
        cavity_variance = 1 / (1 / prior_variance + site_precisions.sum() - site_precisions[row])
        cavity_mean = cavity_variance * (site_precision_means.sum() - site_precision_means[row])
        scale = np.sqrt(1 + cavity_variance)
        z = cavity_mean / scale
        inverse_mills_ratio = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) / special.ndtr(z)
        mean = cavity_mean + cavity_variance * inverse_mills_ratio / scale
        variance = cavity_variance - (cavity_variance / scale) ** 2 * inverse_mills_ratio * (z + inverse_mills_ratio)
        site_precisions[row] = 1 / variance - 1 / cavity_variance
        site_precision_means[row] = mean / variance - cavity_mean / cavity_variance
    X = np.repeat([[0.0], [50.0]], 80, axis=0)
    kernel = K.RBF(1.0, prior_variance, fixed=("length_scale", "variance"))
    model = Classifier(kernel, link="probit", trend="zero").fit(X, X[:, 0] > 0)
    assert_allclose(np.ravel(model.predict_latent([[50.0]], return_std=True)), [mean, np.sqrt(variance)], rtol=0.02)
