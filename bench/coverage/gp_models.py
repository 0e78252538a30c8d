"""Coverage of the class, count, cokriging and gradient models on simulated data. gaussian_processes.py reports it."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

import hedgerow as hr
from bench.harness.markdown import format_percent
from bench.harness.metrics import compute_coverage
from hedgerow import kernels as K

N_DATA_SETS = 40
N_TEST_ROWS = 100
TEST = slice(N_TEST_ROWS)
TRAIN = slice(N_TEST_ROWS, None)


class Coverage(NamedTuple):
    observation: float
    mean: float


def evaluate_intervals(model: Any, X: np.ndarray, y: np.ndarray, true_mean: np.ndarray) -> Coverage:
    return Coverage(
        observation=compute_coverage(model.predict_interval(X[TEST]), y[TEST]),
        mean=compute_coverage(model.predict_interval(X[TEST], of="mean"), true_mean[TEST]),
    )


def sample_functions(rng: Generator, n_train: int, n_functions: int = 1) -> tuple[np.ndarray, np.ndarray]:
    X = rng.random((N_TEST_ROWS + n_train, 2))
    return X, K.Matern(0.4).sample(X, n_functions, rng).squeeze()


def sample_potential(rng: Generator, n_train: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return X, and the values and gradients of a sum of random cosines."""
    X = rng.random((N_TEST_ROWS + n_train, 2))
    frequencies = rng.normal(size=(2, 200)) / 0.3
    angles = X @ frequencies + rng.uniform(0, 2 * np.pi, 200)
    return X, 0.1 * np.cos(angles).sum(axis=1), -0.1 * np.sin(angles) @ frequencies.T


def simulate_classes(rng: Generator, thresholds: list[float]) -> Coverage:
    X, latent = sample_functions(rng, 200)
    latent = 1.5 * (latent - np.median(latent))
    y = np.digitize(latent + rng.normal(size=len(latent)), thresholds)
    model = hr.GaussianProcessOrdinal() if len(thresholds) > 1 else hr.GaussianProcessClassifier(link="probit")
    mean, std = model.fit(X[TRAIN], y[TRAIN]).predict_latent(X[TEST], return_std=True)
    return Coverage(observation=np.nan, mean=float(np.mean(np.abs(mean + thresholds[0] - latent[TEST]) < 1.96 * std)))


def simulate_counts(rng: Generator, base_rate: float, noise_std: float = 0) -> Coverage:
    X, latent = sample_functions(rng, 200)
    rates = base_rate * np.exp(latent - latent.mean())
    y = rng.poisson(rates * np.exp(noise_std * rng.normal(size=len(latent)) - noise_std**2 / 2))
    return evaluate_intervals(hr.GaussianProcessPoisson().fit(X[TRAIN], y[TRAIN]), X, y, rates)


def simulate_cokriging(rng: Generator, n_observed: int) -> Coverage:
    X, factors = sample_functions(rng, 150, 3)
    true_mean = factors[:, :1] + 0.4 * factors[:, 1:]
    y = true_mean + 0.2 * rng.normal(size=true_mean.shape)
    y_train = y[TRAIN].copy()
    y_train[n_observed:, 0] = np.nan
    return evaluate_intervals(hr.CoKrigingRegressor().fit(X[TRAIN], y_train), X, y, true_mean)


def simulate_gradients(rng: Generator) -> Coverage:
    X, true_mean, true_gradients = sample_potential(rng, 20)
    y = true_mean + 0.1 * rng.normal(size=len(true_mean))
    gradients = true_gradients + 0.5 * rng.normal(size=true_gradients.shape)
    model = hr.GaussianProcessRegressor().fit(X[TRAIN], y[TRAIN], gradients=gradients[TRAIN])
    return evaluate_intervals(model, X, y, true_mean)


def simulate_vector_field(rng: Generator, kernel: K.Kernel) -> Coverage:
    X, _, gradients = sample_potential(rng, 60)
    field = gradients if isinstance(kernel, K.CurlFree) else gradients[:, ::-1] * [1, -1]
    y = field + 0.5 * rng.normal(size=field.shape)
    return evaluate_intervals(hr.GaussianProcessRegressor(kernel).fit(X[TRAIN], y[TRAIN]), X, y, field)


def simulate_integral(rng: Generator) -> Coverage:
    axis = (np.arange(25) + 0.5) / 25
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    X = rng.random((80, 2))
    values = K.Matern(0.4).sample(np.r_[grid, X], random_state=rng)[:, 0]
    gp = hr.GaussianProcessRegressor().fit(X, values[len(grid) :] + 0.2 * rng.normal(size=len(X)))
    mean, std = gp.integrate([(0, 1)] * 2)
    return Coverage(observation=np.nan, mean=float(abs(mean - values[: len(grid)].mean()) < 1.96 * std))


CASES: dict[str, Callable[[Generator], Coverage]] = {
    "Two classes": partial(simulate_classes, thresholds=[0]),
    "Four ordered classes": partial(simulate_classes, thresholds=[-0.8, 0, 0.8]),
    "Counts near 0.5": partial(simulate_counts, base_rate=0.5),
    "Counts near 30": partial(simulate_counts, base_rate=30),
    "Overdispersed counts near 30": partial(simulate_counts, base_rate=30, noise_std=0.5),
    "Cokriging, 20 and 150 rows": partial(simulate_cokriging, n_observed=20),
    "Cokriging, 50 and 150 rows": partial(simulate_cokriging, n_observed=50),
    "20 rows with gradients": simulate_gradients,
    "Curl-free field, 60 rows": partial(simulate_vector_field, kernel=K.CurlFree()),
    "Divergence-free field, 60 rows": partial(simulate_vector_field, kernel=K.DivergenceFree()),
    "Integral, 80 rows": simulate_integral,
}


def measure_model_coverage(name: str) -> list[str]:
    rng = np.random.default_rng(0)
    coverages = np.mean([CASES[name](rng) for _ in range(N_DATA_SETS)], axis=0)
    return [name, *("" if np.isnan(coverage) else format_percent(coverage) for coverage in coverages)]
