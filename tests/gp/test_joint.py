"""Cokriging, observed gradients and vector fields, against explicit linear algebra and finite differences."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import (
    compute_central_differences,
    compute_potential_and_gradient,
    make_correlated_outputs,
    solve_universal_kriging,
)

GP = hr.GaussianProcessRegressor
CoKriging = hr.CoKrigingRegressor
FIELD_KERNELS = [
    kernel_class(length_scale, 1.7, nu=nu)
    for kernel_class in (K.CurlFree, K.DivergenceFree)
    for length_scale, nu in [(0.8, np.inf), ([0.5, 1.0, 2.0], 2.5)]
]
DIFFERENTIABLE_KERNELS = [K.RBF(), K.Matern(1.0), K.Matern(nu=1.5), K.Matern(columns=[2, 0, 1])]
POINTS = np.random.default_rng(0).random((12, 3))


def compute_derivative_covariance(kernel, left, right, left_column, right_column, step=1e-4):
    """Return the covariance of two partial derivatives by finite differences. Column -1 is the function itself."""

    def create_stencil(column):
        if column < 0:
            return [(0, 1)]
        return [(sign * step * np.eye(left.shape[1])[column], sign / (2 * step)) for sign in (1, -1)]

    return sum(
        left_weight * right_weight * kernel(left + left_shift, right + right_shift)
        for left_shift, left_weight in create_stencil(left_column)
        for right_shift, right_weight in create_stencil(right_column)
    )


@pytest.mark.parametrize("rank", [0, 1, 2])
def test_cokriging_matches_reference(rng, rank):
    X, _, y = make_correlated_outputs(rng, 40)
    queries = rng.random((6, 2))
    y[rng.random(y.shape) < 0.3] = np.nan
    model = CoKriging(rank=rank, trend="linear", optimize="map").fit(X, y)

    scales = np.nanstd(y, axis=0)
    points = np.r_[X, queries]
    joint_covariance = np.kron(model.kernel_(points), model.output_covariance_ / np.outer(scales, scales))
    joint_basis = np.kron(np.c_[np.ones(46), points], np.eye(3))
    rows, outputs = np.nonzero(~np.isnan(y))
    train = 3 * rows + outputs
    test = np.arange(120, 138)
    mean, covariance, log_likelihood = solve_universal_kriging(
        covariance=joint_covariance[np.ix_(train, train)] + np.diag((model.noise_ / scales**2)[outputs]),
        cross_covariance=joint_covariance[np.ix_(test, train)],
        query_covariance=joint_covariance[np.ix_(test, test)],
        basis=joint_basis[train],
        query_basis=joint_basis[test],
        y=(y / scales)[rows, outputs],
    )
    expected = np.array([mean, np.sqrt(covariance.diagonal())]).reshape(2, 6, 3) * scales
    assert_allclose(model.predict(queries, return_std=True, of="mean"), expected, rtol=1e-6)
    log_jacobian = np.log(scales[outputs]).sum()
    assert model.log_marginal_likelihood_value_ == pytest.approx(log_likelihood - log_jacobian, abs=1e-4)
    samples = model.sample_y(queries, 20_000, random_state=0, of="mean") / scales[:, None]
    assert_allclose(np.cov(samples.reshape(18, -1)), covariance, atol=0.04 * covariance.max())


def test_cokriging_accepts_frames_and_outputs_with_disjoint_rows(rng):
    X, latent, y = make_correlated_outputs(rng, 150)
    y[np.arange(150)[:, None] % 3 != np.arange(3)] = np.nan
    X = pd.DataFrame(X, columns=["east", "north"])
    y = pd.DataFrame(y, columns=list("abc")).astype("Float64")
    model = CoKriging().fit(X, y)
    assert model.score(X, pd.DataFrame(latent, columns=list("abc"))[list("cab")]) > 0.9
    assert 0.9 < model.score(X, y) <= 1


def test_cokriging_warns_of_constant_output(rng):
    with pytest.warns(hr.HedgerowWarning, match="Column 1 of y does not vary"):
        CoKriging().fit(rng.random((20, 1)), np.c_[rng.random(20), [5e6, *[np.nan] * 19]])


def test_many_samples_from_inducing_solver_preserve_output_correlation(rng):
    X = rng.uniform(0, 3, size=(150, 1))
    y = np.sin(2 * X) * [1, -2] + 0.1 * rng.normal(size=(150, 2))
    model = CoKriging(solver="inducing", n_inducing=40, optimize="map").fit(X, y)
    queries = np.linspace(0, 9, 1600)[:, None]
    samples = model.sample_y(queries, 400, random_state=0, of="mean")[-1]
    assert np.corrcoef(samples)[0, 1] < -0.8
    assert_allclose(samples.std(axis=1), model.predict(queries[-1:], return_std=True, of="mean")[1][0], rtol=0.2)


@pytest.mark.parametrize(
    "kernel",
    [K.RBF([0.7, 2.0], 1.5), K.Matern(0.9) + K.RBF(0.5, columns=1), K.Constant(2.0) * K.Matern([1.0, 2.0], 1.5)],
    ids=repr,
)
def test_observed_gradients_match_reference(rng, kernel):
    X = rng.normal(size=(9, 2)) * [1, 3]
    queries = rng.normal(size=(5, 2))
    y = 7 + rng.normal(size=9)
    gradients = rng.normal(size=(9, 2))
    gradients[::2, 0] = np.nan
    gp = GP(kernel, noise=0.1, trend="linear", optimize=False).fit(X, y, gradients=gradients, gradient_noise=0.3)

    values = np.r_[y, gradients.T.ravel()]
    is_observed = ~np.isnan(values)
    columns = (-1, 0, 1)
    covariance = np.block([[compute_derivative_covariance(kernel, X, X, i, j) for j in columns] for i in columns])
    covariance += np.diag(np.repeat([0.1, 0.3, 0.3], 9))
    cross_covariance = np.hstack([compute_derivative_covariance(kernel, queries, X, -1, j) for j in columns])
    basis = np.r_[np.c_[np.ones(9), X], np.eye(3)[1:].repeat(9, axis=0)]
    expected_mean, expected_covariance, log_likelihood = solve_universal_kriging(
        covariance=covariance[np.ix_(is_observed, is_observed)],
        cross_covariance=cross_covariance[:, is_observed],
        query_covariance=kernel(queries),
        basis=basis[is_observed],
        query_basis=np.c_[np.ones(5), queries],
        y=values[is_observed],
    )
    actual_mean, actual_covariance = gp.predict(queries, return_cov=True, of="mean")
    assert_allclose(actual_mean, expected_mean, atol=2e-3)
    assert_allclose(actual_covariance, expected_covariance, atol=2e-3)
    assert gp.log_marginal_likelihood_value_ == pytest.approx(log_likelihood, abs=0.01)
    expected_gradients = compute_central_differences(gp.predict, queries, step=1e-6).T
    assert_allclose(gp.predict_gradient(queries), expected_gradients, atol=1e-6)
    assert_allclose([gp.noise_, *gp.gradient_noise_], [0.1, 0.3, 0.3])


@pytest.mark.parametrize("model_type", ["field", "gradients", "cokriging"])
@pytest.mark.parametrize("case", range(4))
def test_likelihood_gradient_matches_finite_differences(rng, model_type, case):
    X = rng.normal(size=(25, 3))
    y = rng.normal(size=(25, 3))
    if model_type == "field":
        estimator = GP(FIELD_KERNELS[case], noise=0.5, optimize=False).fit(X, y)
    elif model_type == "gradients":
        estimator = GP(DIFFERENTIABLE_KERNELS[case], noise=0.5, optimize=False).fit(X, y[:, 0], gradients=y)
    else:
        estimator = CoKriging(rank=case, optimize="map", n_restarts=0).fit(X, y)
    optimum = estimator._posteriors.process.optimum

    def evaluate_likelihood(log_values):
        return optimum.model.compute_likelihood_derivatives(
            np.exp(log_values), profile_scale=False, integrate_trend=True, jitter=0, n_threads=1
        )

    log_values = 0.4 * rng.normal(size=len(optimum.hyperparameters))
    expected = compute_central_differences(lambda x: evaluate_likelihood(x)[0], log_values, step=1e-6)
    assert_allclose(evaluate_likelihood(log_values)[1], expected, rtol=1e-5, atol=1e-5)


def test_field_kernels_are_derivatives_of_potential_kernel(rng):
    left = rng.normal(size=(4, 3))
    right = rng.normal(size=(5, 3))
    potential = K.RBF(0.8, 1.7)
    blocks = [[compute_derivative_covariance(potential, left, right, i, j) for j in range(3)] for i in range(3)]
    curl_free = np.array(blocks) * 0.8**2
    divergence_free = (np.multiply.outer(np.eye(3), curl_free.trace()) - curl_free) / 2
    for kernel, expected in [(FIELD_KERNELS[0], curl_free), (FIELD_KERNELS[2], divergence_free)]:
        assert_allclose(kernel(left, right), expected.transpose(2, 0, 3, 1).reshape(12, 15), atol=1e-6)


def compute_relative_violation(kernel, jacobians):
    """Return the largest curl or divergence, relative to the largest entry. `jacobians` has shape (n, 3, 3)."""
    if isinstance(kernel, K.CurlFree):
        violations = jacobians - jacobians.swapaxes(1, 2)
    else:
        violations = np.trace(jacobians, axis1=1, axis2=2)
    return np.abs(violations).max() / np.abs(jacobians).max()


@pytest.mark.parametrize("kernel", FIELD_KERNELS, ids=repr)
@pytest.mark.parametrize("solver", ["dense", "inducing"])
def test_field_satisfies_constraint_on_any_data(rng, kernel, solver):
    X = rng.normal(size=(30, 3))
    queries = rng.normal(size=(20, 3))
    assert np.linalg.eigvalsh(kernel(X)).min() > -1e-10
    gp = GP(kernel, noise=0.01, optimize=False, solver=solver, n_inducing=40).fit(X, rng.normal(size=(30, 3)) + 2)
    jacobians = gp.predict_gradient(queries)
    expected = np.moveaxis(compute_central_differences(gp.predict, queries, step=1e-6), 0, -1)
    assert_allclose(jacobians, expected, atol=1e-6)
    assert compute_relative_violation(kernel, jacobians) < 1e-11
    samples = gp.sample_y(queries[0] + 1e-3 * np.r_[np.eye(3), -np.eye(3)], 5, random_state=0, of="mean")
    sample_jacobians = (samples[:3] - samples[3:]).T / 2e-3
    assert compute_relative_violation(kernel, sample_jacobians) < 0.1


def test_field_components_are_matched_by_name(rng):
    X = pd.DataFrame(rng.random((60, 2)), columns=["east", "north"])
    _, gradients = compute_potential_and_gradient(X.to_numpy())
    y = pd.DataFrame(gradients, columns=["east", "north"])[["north", "east"]]
    assert_allclose(GP(K.CurlFree()).fit(X[:55], y[:55]).predict(X), y, atol=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: GP(K.CurlFree()).fit(X, X[:, :2]), "each of the vector field's 3 axes"),
        (lambda X: GP(K.CurlFree() + K.RBF()).fit(X, X), "break their constraint"),
        (lambda X: GP(K.CurlFree() * K.CurlFree()).fit(X, X), "break their constraint"),
        (lambda X: GP(K.CurlFree(), trend="linear").fit(X, X), "'constant' or 'zero'"),
        (lambda X: GP(K.CurlFree(), solver="vecchia").fit(X, X), "takes solver"),
        (lambda X: GP(K.CurlFree()).fit(X * [1, 1, 0], X), "Column 2 is constant"),
        (lambda X: GP(K.CurlFree()).fit(X, X).suggest(X), "suggest is not supported"),
        (lambda X: GP(K.CurlFree()).fit(X, X).partial_fit(X, X), "partial_fit is not supported"),
        (lambda X: hr.GaussianProcessExperts(K.CurlFree()).fit(X, X[:, 0]), "vector field"),
        (lambda X: hr.GaussianProcessPoisson(K.CurlFree()).fit(X, X[:, 0]), "vector field"),
        (lambda X: GP(K.OrnsteinUhlenbeck()).fit(X, X[:, 0], gradients=X), "sum of RBF"),
        (lambda X: GP(K.RBF(columns=0)).fit(X, X[:, 0], gradients=X), "column 1, but no differentiable term"),
        (lambda X: GP().fit(X, X[:, 0], gradients=X[:5]), "X's shape"),
        (lambda X: GP().fit(X, X, gradients=X), "one output"),
        (lambda X: CoKriging().fit(X, X * [1, np.nan, 1]), "Column 1 of y contains only NaN"),
        (lambda X: CoKriging(optimize=False).fit(X, X), "optimize=False"),
        (lambda X: CoKriging(K.RBF() + K.White()).fit(X, X), "no White"),
        (lambda X: CoKriging(noise=[1, 2]).fit(X, X), "2 entries for 3"),
    ],
)
def test_unsupported_input_raises(call, message):
    with pytest.raises(ValueError, match=message):
        call(POINTS)
