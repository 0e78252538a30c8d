"""The dense solver and the likelihood, against explicit linear algebra and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm
from sklearn.preprocessing import PolynomialFeatures

import hedgerow as hr
from hedgerow import kernels as K
from hedgerow._gp.solvers.dense import DenseSolver
from tests.helpers.gaussian_processes import (
    compile_program,
    compute_central_differences,
    compute_five_point_differences,
    make_training_data,
)
from tests.helpers.kernel_cases import EVERY_KERNEL

GP = hr.GaussianProcessRegressor
KERNELS = [
    K.RBF([0.8, 1.5, 2.0], 1.3),
    K.Matern([0.8, 1.5, 2.0], 0.5, 0.6),
    K.Matern(1.1, 1.5, 2.0),
    K.Matern([0.8, 1.5, 2.0], 2.5),
    (K.RBF(1.0, columns=[0]) + K.Constant(0.3)) * K.Matern([2.0, 1.0], columns=[2, 1]) + 0.4 * K.OrnsteinUhlenbeck(3.0),
]
TOLERANCES = {"rtol": 1e-7, "atol": 1e-7}


def make_data(rng, n_rows, has_replicates=False):
    X = rng.normal(size=(n_rows, 3))
    if has_replicates:
        X = X[rng.integers(n_rows, size=n_rows)]
    return X, 5 + 3 * np.sin(X[:, 0]) + rng.normal(size=n_rows)


def compute_basis(X, trend):
    degree = ["zero", "constant", "linear", "quadratic"].index(trend) - 1
    return PolynomialFeatures(degree).fit_transform(X) if degree > 0 else np.ones((len(X), degree + 1))


def compute_reference_posterior(kernel, noise, X, y, queries, trend):
    """Return the trend's coefficients, and the latent mean and covariance at `queries`."""
    precision = np.linalg.inv(kernel(X) + noise * np.eye(len(X)))
    cross_covariance = kernel(X, queries)
    basis = compute_basis(X, trend)
    query_basis = compute_basis(queries, trend)
    trend_covariance = np.linalg.inv(basis.T @ precision @ basis)
    coefficients = trend_covariance @ basis.T @ precision @ y
    basis_residuals = query_basis.T - basis.T @ precision @ cross_covariance
    mean = query_basis @ coefficients + cross_covariance.T @ precision @ (y - basis @ coefficients)
    covariance = kernel(queries, queries) - cross_covariance.T @ precision @ cross_covariance
    return coefficients, mean, covariance + basis_residuals.T @ trend_covariance @ basis_residuals


@given(
    seed=st.integers(0, 999),
    n_rows=st.sampled_from([2, 3, 9, 33, 170, 259, 530]),
    kernel=st.sampled_from(KERNELS),
    trend=st.sampled_from(["zero", "constant", "linear", "quadratic"]),
    has_replicates=st.booleans(),
    has_noise_variance=st.booleans(),
    optimize=st.sampled_from([False, False, "map"]),
    n_jobs=st.sampled_from([1, 3]),
)
def test_predictions_and_likelihood_match_reference(
    seed, n_rows, kernel, trend, has_replicates, has_noise_variance, optimize, n_jobs
):
    rng = np.random.default_rng(seed)
    if trend in ("linear", "quadratic"):
        n_rows = max(n_rows, 33)
    X, y = make_data(rng, n_rows, has_replicates)
    queries = rng.normal(size=(70, 3))
    noise_variances = rng.choice([0, 0.1, 0.5], n_rows) if has_noise_variance else np.zeros(n_rows)
    gp = GP(kernel, noise="fit" if optimize else 0.3, trend=trend, optimize=optimize, n_jobs=n_jobs)
    gp.fit(X, y, noise_variances if has_noise_variance else None)
    training_noise = gp.noise_ + noise_variances
    query_noise = gp.noise_ + noise_variances.mean()
    coefficients, mean, covariance = compute_reference_posterior(gp.kernel_, training_noise, X, y, queries, trend)
    variances = np.diag(covariance)

    assert_allclose(gp.trend_coefficients_, coefficients, **TOLERANCES)
    assert_allclose(gp.predict(queries), mean, **TOLERANCES)
    assert_allclose(gp.predict(queries, return_cov=True, of="mean")[1], covariance, **TOLERANCES)
    assert_allclose(gp.predict(queries, return_cov=True)[1], covariance + query_noise * np.eye(70), **TOLERANCES)
    assert_allclose(gp.predict(queries, return_std=True, of="mean"), [mean, np.sqrt(variances)], **TOLERANCES)
    stds = gp.predict(queries, return_std=True, noise_variance=queries[:, 0] ** 2)[1]
    assert_allclose(stds**2, variances + gp.noise_ + queries[:, 0] ** 2, **TOLERANCES)
    predictive = norm(mean, np.sqrt(variances + query_noise))
    assert_allclose(gp.predict(queries[:1], return_std=True), [mean[:1], predictive.std()[:1]], **TOLERANCES)
    assert_allclose(gp.predict_interval(queries, 0.8).T, predictive.interval(0.8), **TOLERANCES)
    levels = np.array([0, 0.05, 0.5, 1])
    assert_allclose(gp.predict_quantiles(queries, levels).T, predictive.ppf(levels[:, None]), **TOLERANCES)
    prior = multivariate_normal(compute_basis(X, trend) @ coefficients, gp.kernel_(X) + np.diag(training_noise))
    assert gp.log_marginal_likelihood_value_ == pytest.approx(prior.logpdf(y), abs=1e-6)


@pytest.mark.parametrize("trend", ["zero", "constant", "quadratic"])
@pytest.mark.parametrize("kernel", [KERNELS[0], KERNELS[0] + K.White(0.2) * K.Linear(1.0)], ids=repr)
@pytest.mark.parametrize("has_replicates", [False, True])
def test_leave_one_out_matches_refitting(rng, trend, kernel, has_replicates):
    X, y = make_data(rng, 40, has_replicates)
    noise_variances = rng.choice([0, 0.4], 40)
    gp = GP(kernel, noise=0.3, trend=trend, optimize=False).fit(X, y, noise_variances)
    noise = 0.3 + noise_variances
    means = np.empty(40)
    variances = np.empty(40)
    for row in range(40):
        train = np.arange(40) != row
        _, mean, covariance = compute_reference_posterior(kernel, noise[train], X[train], y[train], X[[row]], trend)
        means[row] = mean.item()
        variances[row] = covariance.item()
    white_noise = np.diag(kernel(X) - kernel(X, X))
    assert_allclose(gp.loo(of="mean"), [means, np.sqrt(variances)], rtol=1e-8)
    assert_allclose(gp.loo()[1] ** 2, variances + noise + white_noise, rtol=1e-8)


def test_leave_one_out_handles_duplicate_and_single_rows():
    means, stds = GP(K.RBF(), noise=0, optimize=False).fit([[0], [0], [1]], [1, 1, 3]).loo()
    assert_allclose([means, stds**2], [[1, 1, 1], [0, 0, 2 - 2 * np.exp(-0.5)]], atol=1e-12)
    assert GP(K.RBF(), noise=0.1, optimize=False).fit([[0]], [1]).loo()[1] == np.inf


@pytest.mark.parametrize("kernel", KERNELS + EVERY_KERNEL, ids=repr)
def test_prediction_gradient_matches_finite_differences(rng, kernel):
    X, y = make_data(rng, 270)
    queries = rng.normal(size=(9, 3))
    gp = GP(kernel, noise=0.3, trend="quadratic", optimize=False).fit(X, y)
    expected = compute_central_differences(gp.predict, queries, step=1e-7)
    assert_allclose(gp.predict_gradient(queries).T, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS + EVERY_KERNEL, ids=repr)
@pytest.mark.parametrize(("profile_scale", "integrate_trend"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize(("n_rows", "has_replicates"), [(13, True), (300, False)])
def test_likelihood_gradient_matches_finite_differences(
    rng, kernel, profile_scale, integrate_trend, n_rows, has_replicates
):
    X, y = make_data(rng, n_rows, has_replicates)
    program = compile_program(kernel, X)
    noise_variances = None if profile_scale else rng.choice([0, 0.3], n_rows)
    data = make_training_data(X, y, noise_variances, trend_degree=1, trend_columns=(0,))
    model = DenseSolver().create_model(program, data, n_threads=1)

    def evaluate_likelihood(log_values):
        values = np.exp(log_values)
        return model.compute_likelihood_derivatives(values, profile_scale, integrate_trend, jitter=1e-3, n_threads=2)

    log_values = np.log([*program.get_initial_values(), 0.2])
    expected = compute_five_point_differences(lambda x: evaluate_likelihood(x)[0], log_values, step=1e-5)
    assert_allclose(evaluate_likelihood(log_values)[1], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("integrate_trend", [False, True])
def test_curvature_equals_average_information(rng, integrate_trend):
    X, y = make_data(rng, 40)
    data = make_training_data(X, y, trend_degree=0)
    program = compile_program(KERNELS[-1], X)

    def compute_covariance(log_values):
        *kernel_values, noise = np.exp(log_values)
        matrix = program.create_native_kernel().compute_matrix(kernel_values, data.points, data.points, n_threads=1)
        return matrix + noise * np.eye(40)

    log_values = np.log([*program.get_initial_values(), 0.2])
    precision = np.linalg.inv(compute_covariance(log_values))
    projection = precision - np.outer(precision.sum(axis=1), precision.sum(axis=1)) / precision.sum()
    derivatives = compute_central_differences(compute_covariance, log_values, step=1e-5)
    working_vectors = derivatives @ projection @ data.statistics.means
    model = DenseSolver().create_model(program, data, n_threads=1)
    _, _, curvature = model.compute_likelihood_derivatives(
        np.exp(log_values), profile_scale=False, integrate_trend=integrate_trend, jitter=0, n_threads=1
    )
    assert_allclose(curvature, (working_vectors @ projection @ working_vectors.T / 2).ravel(), rtol=1e-6, atol=1e-8)
