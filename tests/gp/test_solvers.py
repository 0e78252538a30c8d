"""Each solver against the dense one, in configurations where it is exact, and against finite differences."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from hedgerow import _core
from hedgerow import kernels as K
from hedgerow._gp.solvers.inducing import InducingSolver
from hedgerow._gp.solvers.neighbor_metric import fit_metric_axes
from hedgerow._gp.solvers.selection import SOLVERS
from hedgerow._gp.solvers.vecchia import VecchiaSolver
from tests.helpers.gaussian_processes import compile_program, compute_five_point_differences, make_training_data
from tests.helpers.kernel_cases import EVERY_KERNEL

GP = hr.GaussianProcessRegressor
MARKOV_KERNELS = [
    K.OrnsteinUhlenbeck(0.7, 1.3, columns=1),
    K.Matern(0.9, 1.5, 2.0, columns=0),
    K.Matern(1.4, 2.5, columns=2),
    K.Wiener(0.7, columns=1),
    K.BrownianBridge(7.0, columns=0, origin=-6),
    K.Linear(0.5, columns=0, origin=0.3) + K.Constant(2.0),
    K.Constant(1.5) * (K.Matern(2.0, 1.5, columns=1) + K.Wiener(0.2, columns=1)) + K.White(0.1),
    K.Linear(columns=0) + K.Matern(3.0, columns=0) + K.OrnsteinUhlenbeck(0.2, 0.3, columns=0) + K.Constant(),
]
STATE_SPACE_CASES = [("state_space", kernel) for kernel in MARKOV_KERNELS]
ALL_CASES = [*STATE_SPACE_CASES, *((solver, kernel) for solver in ("vecchia", "inducing") for kernel in EVERY_KERNEL)]
VECCHIA_CASE = ("vecchia", K.Matern([1.0, 2.0, 3.0]))
REPRESENTATIVE_CASES = [STATE_SPACE_CASES[-2], VECCHIA_CASE, ("inducing", K.RBF(2.0))]


def make_data(rng, n_rows):
    """The rows include replicates, and ties in some columns."""
    X = rng.normal(size=(n_rows, 3))
    X[-4:] = X[:4]
    X[-8:-4, :2] = X[4:8, :2]
    return X, 3 + np.sin(X).sum(axis=1) + 0.3 * rng.normal(size=n_rows)


def fit_with_dense_reference(solver, kernel, X, y, noise_variance=None, **parameters):
    """Return fits by `solver`, with every row as a neighbor or an inducing point, and by the dense solver."""
    parameters = {"noise": 0.2, "optimize": False, "n_neighbors": len(X), "n_inducing": len(X)} | parameters
    return [GP(kernel, solver=name, **parameters).fit(X, y, noise_variance) for name in (solver, "dense")]


def create_native_model(solver_name, kernel, X, y, noise_variances=None):
    """Return a model in which the approximate solvers are not exact, and its log hyperparameters."""
    program = compile_program(kernel, X)
    data = make_training_data(X, y, noise_variances, trend_degree=1, trend_columns=(0, 1))
    values = program.get_initial_values()
    if solver_name == "vecchia":
        axes = fit_metric_axes(program, values, data.points, n_neighbors=9)
        solver = VecchiaSolver(axes, n_neighbors=9, n_prediction_neighbors=9)
    elif solver_name == "inducing":
        solver = InducingSolver(data.points[:: len(X) // 3] + 0.1)
    else:
        solver = SOLVERS[solver_name]()
    return solver.create_model(program, data, n_threads=2), np.log([*values, 0.2])


@pytest.mark.parametrize(("solver", "kernel"), ALL_CASES, ids=repr)
@pytest.mark.parametrize("trend", ["zero", "linear"])
def test_predictions_match_dense_solver(rng, solver, kernel, trend):
    X, y = make_data(rng, 75 if solver == "state_space" else 37)
    queries = np.r_[rng.normal(size=(40, 3)), X[:3]]
    model, dense_model = fit_with_dense_reference(solver, kernel, X, y, rng.choice([0, 0.3], len(X)), trend=trend)
    assert model.solver_ == solver
    for call in [
        lambda gp: gp.log_marginal_likelihood_value_,
        lambda gp: gp.trend_coefficients_,
        lambda gp: gp.predict(queries),
        lambda gp: gp.predict(queries, return_std=True, of="mean"),
        lambda gp: gp.predict(queries, return_cov=True)[1],
        lambda gp: gp.predict_gradient(queries[:40]),
        lambda gp: gp.loo(),
        lambda gp: gp._posteriors[0].predict_cross_covariance(queries[:5], queries[3:], n_threads=2),
    ]:
        assert_allclose(call(model), call(dense_model), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("solver", "kernel"), REPRESENTATIVE_CASES, ids=repr)
def test_paths_suggestions_and_updates_match_dense_solver(rng, solver, kernel):
    X, y = make_data(rng, 60)
    queries = rng.normal(size=(30, 3))
    model, dense_model = fit_with_dense_reference(solver, kernel, X, y, trend="quadratic")
    assert_allclose(model.sample_paths(3, 0)(queries), dense_model.sample_paths(3, 0)(queries), atol=1e-6)
    for criterion in ("integrated_variance", "variance", "expected_improvement"):
        assert model.suggest(queries, 4, criterion).tolist() == dense_model.suggest(queries, 4, criterion).tolist()
    if solver != "inducing":  # its inducing points would not include the new row
        model.partial_fit(queries[:1], y[:1], optimize=False)
        dense_model.partial_fit(queries[:1], y[:1], optimize=False)
        expected = dense_model.predict(queries, return_std=True)
        assert_allclose(model.predict(queries, return_std=True), expected, rtol=1e-8)


@pytest.mark.parametrize(("solver", "kernel"), REPRESENTATIVE_CASES, ids=repr)
@pytest.mark.parametrize("optimize", ["ml", "map"])
def test_optimized_likelihood_matches_dense_solver(rng, solver, kernel, optimize):
    X, y = make_data(rng, 60)
    model, dense_model = fit_with_dense_reference(solver, kernel, X, y, noise="fit", optimize=optimize)
    assert model.log_marginal_likelihood_value_ == pytest.approx(dense_model.log_marginal_likelihood_value_, abs=0.02)


@pytest.mark.parametrize(("solver", "kernel"), ALL_CASES, ids=repr)
@pytest.mark.parametrize(("profile_scale", "integrate_trend"), [(False, False), (True, True)])
def test_likelihood_gradient_matches_finite_differences(rng, solver, kernel, profile_scale, integrate_trend):
    X, y = make_data(rng, 531 if compile_program(kernel, np.eye(3)).is_native else 40)
    noise_variances = None if profile_scale else rng.choice([0, 0.3], len(X))
    model, log_values = create_native_model(solver, kernel, X, y, noise_variances)

    def evaluate_likelihood(log_values):
        values = np.exp(log_values)
        return model.compute_likelihood_derivatives(values, profile_scale, integrate_trend, jitter=1e-3, n_threads=2)

    _, gradient, curvature = evaluate_likelihood(log_values)
    expected = compute_five_point_differences(lambda x: evaluate_likelihood(x)[0], log_values, step=1e-5)
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)
    assert np.linalg.eigvalsh(curvature.reshape(len(log_values), -1)).min() > -1e-8 * curvature.max()


@pytest.mark.parametrize("solver", ["state_space", "vecchia"])
def test_curvature_approximates_dense_solver_on_data_from_model(rng, solver):
    X = rng.normal(size=(1500, 3))
    kernel = K.Matern(0.02, 1.5, columns=0)
    y = kernel.sample(X, random_state=0)[:, 0] + rng.normal(size=len(X)) * 0.2**0.5

    def compute_curvature(solver_name):
        model, log_values = create_native_model(solver_name, kernel, X, y)
        return model.compute_likelihood_derivatives(
            np.exp(log_values), profile_scale=False, integrate_trend=False, jitter=0, n_threads=2
        )[2]

    expected = compute_curvature("dense")
    assert_allclose(compute_curvature(solver), expected, rtol=0.2, atol=0.01 * expected.max())


def test_inducing_solver_matches_titsias_bound_and_posterior(rng):
    X = rng.normal(size=(600, 2))
    y = rng.normal(size=600)
    queries = rng.normal(size=(7, 2))
    kernel = K.Matern(1.5)
    noise = 0.4
    gp = GP(kernel, noise=noise, trend="zero", optimize=False, solver="inducing", n_inducing=20).fit(X, y)
    inducing_points = gp._posteriors[0].optimum.solver.points
    assert len(inducing_points) == 20

    # The notation of Titsias (2009): u for the inducing points, f for the training rows and q for the queries.
    K_uu = kernel(inducing_points)
    K_uf = kernel(inducing_points, X)
    K_uq = kernel(inducing_points, queries)
    Q_ff = K_uf.T @ np.linalg.solve(K_uu, K_uf)
    bound = stats.multivariate_normal(cov=Q_ff + noise * np.eye(600)).logpdf(y) - (600 - Q_ff.trace()) / (2 * noise)
    assert gp.log_marginal_likelihood_value_ == pytest.approx(bound, rel=1e-8)
    precision = K_uu + K_uf @ K_uf.T / noise
    mean, covariance = gp.predict(queries, return_cov=True, of="mean")
    assert_allclose(mean, K_uq.T @ np.linalg.solve(precision, K_uf @ y / noise), atol=1e-8)
    reduction = np.linalg.inv(K_uu) - np.linalg.inv(precision)
    assert_allclose(covariance, kernel(queries) - K_uq.T @ reduction @ K_uq, atol=1e-8)


@settings(max_examples=25)
@given(st.integers(1, 400), st.integers(1, 4), st.integers(1, 40), st.booleans(), st.integers(0, 2**32))
def test_ordering_is_maximin_and_neighbors_are_nearest(n_rows, n_columns, n_neighbors, is_grid, seed):
    rng = np.random.default_rng(seed)
    shape = (n_rows, n_columns)
    X = rng.integers(5, size=shape).astype(float) if is_grid else rng.normal(size=shape)
    scales = np.exp(rng.normal(size=n_columns))
    max_squared_distances = rng.choice([0.5, np.inf], n_columns)
    axes = [[j, 0.3, scales[j], max_squared_distances[j], 0] for j in range(n_columns)]
    graph = _core.NeighborGraph(X, axes, n_neighbors, n_threads=2)
    distances = np.minimum(np.square((X[:, None] - X) * scales), max_squared_distances).sum(axis=2)

    order = graph.get_ordering()
    assert sorted(order) == list(range(n_rows))
    distances_to_prefix = np.minimum.accumulate(distances[order])
    selected_distances = distances_to_prefix[np.arange(n_rows - 1), order[1:]]
    assert_allclose(selected_distances, distances_to_prefix[:-1].max(axis=1), rtol=1e-5)

    neighborhoods = [graph.get_neighborhood(index) for index in range(n_rows)]
    assert sorted(neighborhood[-1] for neighborhood in neighborhoods) == list(range(n_rows))
    for *padded_neighbors, row in neighborhoods:
        predecessors = order[: order.tolist().index(row)]
        neighbors = [neighbor for neighbor in padded_neighbors if neighbor < n_rows]
        assert set(neighbors) <= set(predecessors)
        assert len(set(neighbors)) == len(neighbors)
        assert_allclose(distances[row, neighbors], np.sort(distances[row, predecessors])[:n_neighbors], rtol=1e-5)


def test_vecchia_likelihood_is_product_of_conditionals(rng):
    X = rng.normal(size=(700, 2))
    y = rng.normal(size=700)
    X = X[X[:, 0].argsort()]
    kernel = K.Matern([0.5, 2.0])
    gp = GP(kernel, noise=0.3, trend="zero", optimize=False, solver="vecchia", n_neighbors=6).fit(X, y)
    axes = gp._posteriors[0].optimum.solver.axes
    assert axes[0, 2] / axes[1, 2] == pytest.approx(4, rel=0.05)
    graph = _core.NeighborGraph(X, axes, n_neighbors=6, n_threads=1)
    covariance = kernel(X) + 0.3 * np.eye(700)
    expected = 0
    for index in range(700):
        *neighbors, row = (member for member in graph.get_neighborhood(index) if member < 700)
        weights = np.linalg.solve(covariance[np.ix_(neighbors, neighbors)], covariance[neighbors, row])
        variance = covariance[row, row] - weights @ covariance[neighbors, row]
        expected += stats.norm(weights @ y[neighbors], np.sqrt(variance)).logpdf(y[row])
    assert gp.log_marginal_likelihood_value_ == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("solver", "kernel"), [*STATE_SPACE_CASES, VECCHIA_CASE], ids=repr)
def test_direct_samples_have_exact_covariance(rng, solver, kernel):
    X, y = make_data(rng, 50)
    queries = rng.normal(size=(12, 3))
    queries[-1] = queries[0]
    n_samples = 20_000
    model, dense_model = fit_with_dense_reference(solver, kernel, X, y, trend="linear")
    samples = model._posteriors[0].optimum.sample_directly(queries, n_samples, seed=0, n_threads=2)
    mean, covariance = dense_model.predict(queries, return_cov=True, of="mean")
    stds = np.sqrt(covariance.diagonal())
    assert np.abs((samples.mean(axis=1) - mean) / stds).max() < 4 / n_samples**0.5
    assert np.abs((np.cov(samples) - covariance) / np.outer(stds, stds)).max() < 6 / n_samples**0.5
