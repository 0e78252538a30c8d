"""Gaussian process operations that no baseline library has, in NumPy and SciPy.

`model` is the scikit-learn model of `fit_fixed_models`: Matern 5/2 in 8 columns, with length scale 3 and noise 0.1.
"""

from typing import Any

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor

NOISE = 0.1
LENGTH_SCALE = 3
N_FOURIER_FEATURES = 2048


def maximize_spherical_likelihood(X: np.ndarray, y: np.ndarray) -> float:
    distances = cdist(X, X)
    identity = np.eye(len(y))

    def compute_loss_and_gradient(log_parameters: np.ndarray) -> tuple[float, list[float]]:
        variance, length_scale, noise = np.exp(log_parameters)
        r = np.minimum(distances / length_scale, 1)
        covariance = variance * (1 - r * (1.5 - 0.5 * r * r))
        factor = linalg.cho_factor(covariance + noise * identity)
        inverse = linalg.cho_solve(factor, identity)
        alpha = inverse @ y
        weights = (inverse - np.outer(alpha, alpha)) / 2
        gradient = [
            (weights * covariance).sum(),
            1.5 * variance * (weights * r * (1 - r * r)).sum(),
            noise * weights.trace(),
        ]
        return y @ alpha / 2 + np.log(factor[0].diagonal()).sum() + len(y) * np.log(2 * np.pi) / 2, gradient

    start = np.log([1, 1, 0.1])
    return -optimize.minimize(compute_loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=[(-11, 11)] * 3).fun


def compute_leave_one_out_std(model: Any, _: np.ndarray) -> np.ndarray:
    return linalg.cho_solve((model.L_, True), np.eye(len(model.L_))).diagonal() ** -0.5


def predict_gradient(model: Any, queries: np.ndarray) -> np.ndarray:
    s = 5**0.5 / LENGTH_SCALE * cdist(queries, model.X_train_)
    weights = 5 / (3 * LENGTH_SCALE**2) * (1 + s) * np.exp(-s) * model.alpha_
    return weights @ model.X_train_ - weights.sum(axis=1, keepdims=True) * queries


def suggest_points(model: Any, queries: np.ndarray, n_points: int) -> np.ndarray:
    _, covariance = model.predict(queries, return_cov=True)
    indices = []
    for _ in range(n_points):
        index = ((covariance**2).sum(axis=0) / (covariance.diagonal() + NOISE)).argmax()
        indices.append(index)
        covariance -= np.outer(covariance[index], covariance[index] / (covariance[index, index] + NOISE))
    return np.array(indices)


def sample_paths(model: Any, queries: np.ndarray, n_paths: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    X = model.X_train_
    frequencies = rng.normal(size=(X.shape[1], N_FOURIER_FEATURES))
    frequencies /= np.sqrt(rng.chisquare(5, N_FOURIER_FEATURES) / 5) * LENGTH_SCALE
    features = np.cos(np.r_[X, queries] @ frequencies + rng.uniform(0, 2 * np.pi, N_FOURIER_FEATURES))
    prior = features @ rng.normal(size=(N_FOURIER_FEATURES, n_paths)) * np.sqrt(2 / N_FOURIER_FEATURES)
    residuals = model.y_train_[:, None] - prior[: len(X)] - rng.normal(size=(len(X), n_paths)) * NOISE**0.5
    return prior[len(X) :] + model.kernel_(queries, X) @ linalg.cho_solve((model.L_, True), residuals)


def refit_with_new_row(model: Any, queries: np.ndarray) -> np.ndarray:
    X = np.r_[model.X_train_, queries[:1]]
    y = np.r_[model.y_train_, 0]
    return GaussianProcessRegressor(model.kernel_, alpha=NOISE, optimizer=None).fit(X, y).predict(queries[1:9])


def compute_eigenvalues(model: Any, queries: np.ndarray, n_components: int) -> np.ndarray:
    n_queries = len(queries)
    indices = (n_queries - n_components, n_queries - 1)
    return linalg.eigh(model.kernel_(queries) / n_queries, subset_by_index=indices)[0]
