"""Data generators and reference computations for the Gaussian process tests."""

import numpy as np
from scipy import stats

from hedgerow import kernels as K
from hedgerow._gp.data import Observations, TrainingData
from hedgerow._gp.trend import Trend
from hedgerow.kernels._points import read_training_points

LINK_ERRORS = {"logit": stats.logistic, "probit": stats.norm}
TRUE_THRESHOLDS = [-1, 0.5, 1, 2.5]


def make_column(*values):
    return np.array(values, dtype=float).reshape(-1, 1)


def compile_program(kernel, X):
    schema, _ = read_training_points(X, kernel)
    return kernel._compile(schema)


def make_training_data(X, y, noise_variances=None, *, trend_degree, trend_columns=()):
    trend = Trend.from_points(trend_degree, X, trend_columns)
    return TrainingData.from_observations(Observations(X, y, noise_variances), trend)


def compute_central_differences(function, x, step):
    """Differentiate with respect to the last axis of `x`. The result has that axis first."""
    return np.array([(function(x + h) - function(x - h)) / (2 * step) for h in step * np.eye(x.shape[-1])])


def compute_five_point_differences(function, x, step):
    """As `compute_central_differences`, with an error of fourth order."""
    stencil = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}
    return np.array(
        [sum(weight * function(x + k * h) for k, weight in stencil.items()) / step for h in step * np.eye(len(x))]
    )


def is_covered(intervals, values):
    return (intervals[..., 0] < values) & (values < intervals[..., 1])


def compute_standardized_distance(model, exact_model, queries):
    """Return the root mean square difference of the predictions, in predictive standard deviations."""
    mean, std = exact_model.predict(queries, return_std=True)
    return np.sqrt(np.mean(np.square((model.predict(queries) - mean) / std)))


def solve_universal_kriging(covariance, cross_covariance, query_covariance, basis, query_basis, y):
    """Return the means, their covariance, and the log likelihood at the estimated trend."""
    n_terms = basis.shape[1]
    system = np.block([[covariance, basis], [basis.T, np.zeros((n_terms, n_terms))]])
    right_sides = np.c_[cross_covariance, query_basis]
    weights = np.linalg.solve(system, right_sides.T)
    coefficients = np.linalg.solve(system, np.r_[y, np.zeros(n_terms)])[len(y) :]
    log_likelihood = stats.multivariate_normal(basis @ coefficients, covariance).logpdf(y)
    return weights[: len(y)].T @ y, query_covariance - right_sides @ weights, log_likelihood


def make_noisy_sine(rng, n_rows, n_columns=3):
    X = rng.normal(size=(n_rows, n_columns))
    return X, 5 + np.sin(2 * X[:, 0]) + 0.2 * rng.normal(size=n_rows)


def make_heteroscedastic_data(rng, n_rows, compute_noise_std, n_columns=1):
    X = rng.random((n_rows, n_columns))
    return X, np.sin(6 * X[:, 0]) + compute_noise_std(X) * rng.normal(size=n_rows)


def compute_step_noise_std(X):
    return np.where(X[:, 0] < 0.4, 0.05, 1)


def sample_process_data(rng, kernel, n_rows, n_columns, noise_std):
    X = rng.random((n_rows, n_columns))
    return X, kernel.sample(X, random_state=0)[:, 0] + noise_std * rng.normal(size=n_rows)


def make_high_frequency_data(rng, n_rows, n_columns=2):
    """Return X, the latent function and y."""
    X = rng.random((n_rows, n_columns))
    latent = np.sin(150 * X[:, 0]) * np.cos(40 * X[:, -1]) + 3 * X[:, 0]
    return X, latent, latent + 0.2 * rng.normal(size=n_rows)


def compute_smooth_function(X):
    return np.sin(6 * X[:, 0]) * np.cos(5 * X[:, -1])


def make_correlated_outputs(rng, n_rows):
    """Return X, and the latent functions and y of three outputs in different units."""
    X = rng.random((n_rows, 2))
    shared, *specific = K.Matern(0.25).sample(X, 4, rng).T
    latent = np.outer(shared, [1, -1, 1]) + 0.25 * np.transpose(specific)
    y = latent + 0.1 * rng.normal(size=latent.shape)
    scales = [1, 1000, 0.01]
    offsets = [0, 5e4, 3]
    return X, latent * scales + offsets, y * scales + offsets


def compute_potential_and_gradient(X):
    a, b = 5 * X.T
    return np.sin(a) * np.cos(b), 5 * np.column_stack([np.cos(a) * np.cos(b), -np.sin(a) * np.sin(b)])


def compute_latent_function(X):
    return 2 * np.sin(5 * X[:, 0]) + X[:, -1]


def sample_ordinal_classes(rng, X, link="probit"):
    errors = LINK_ERRORS[link].rvs(size=len(X), random_state=rng)
    return np.digitize(compute_latent_function(X) + errors, TRUE_THRESHOLDS)
