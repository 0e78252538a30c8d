"""Baselines for the bootstrap's schemes. Each returns the standard deviation of the replicates, or a p-value."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, stats
lazy import foostrap
lazy import rapidstats
lazy import statsmodels.api as sm
lazy import tsbootstrap
lazy from wildboottest.wildboottest import wildboottest

type Shape = tuple[int, int]  # resamples, rows


class Workload:
    """Simulated data, and the number of resamples to draw."""

    def __init__(self, n_rows: int, n_resamples: int, seed: int) -> None:
        self.n_rows = n_rows
        self.n_resamples = n_resamples
        self.rng = np.random.default_rng(seed)
        self.x, self.independent_x = self.rng.exponential(size=(2, n_rows))
        self.y = self.x + self.independent_x
        self.groups = self.rng.integers(50, size=n_rows)
        self.series = signal.lfilter([1], [1, -0.6], self.x)
        self.X = self.rng.normal(size=(n_rows, 4))

    def draw_indices(self, shape: Shape) -> np.ndarray:
        return self.rng.integers(shape[1], size=shape)

    def compute_weighted_means(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.x / weights.sum(axis=1)


def run_scipy(workload: Workload, values: np.ndarray, statistic: Any) -> float:
    batch_size = max(10**6 // values.size, 1)
    result = stats.bootstrap(
        (values,), statistic, n_resamples=workload.n_resamples, method="percentile", batch=batch_size, rng=0
    )
    return np.mean(result.standard_error)


def run_foostrap(workload: Workload, *samples: np.ndarray, **options: Any) -> float:
    result = foostrap.foostrap(*samples, boot_samples=workload.n_resamples, random_state=0, **options)
    return np.std(result.boot_samples)


def run_tsbootstrap(workload: Workload, values: np.ndarray, method: Any, statistic: Any = "mean") -> float:
    result = tsbootstrap.bootstrap_reduce(
        values,
        method=method,
        statistic=statistic,
        n_bootstraps=workload.n_resamples,
        random_state=0,
        backend="compiled",
    )
    return np.mean(np.std(result.statistics, axis=0))


def run_in_batches(workload: Workload, compute_replicates: Callable[[Shape], np.ndarray]) -> float:
    batch_size = max(10**5 // workload.n_rows, 1)
    batches = [compute_replicates((batch_size, workload.n_rows)) for _ in range(0, workload.n_resamples, batch_size)]
    return np.std(np.concatenate(batches))


def resample_ecdf(workload: Workload) -> float:
    def compute_replicates(shape: Shape) -> np.ndarray:
        resamples = workload.x[workload.draw_indices(shape)]
        return np.array([np.sort(values).searchsorted(np.ones(20))[0] for values in resamples]) / workload.n_rows

    return run_in_batches(workload, compute_replicates)


def resample_smoothed_median(workload: Workload) -> float:
    def compute_replicates(shape: Shape) -> np.ndarray:
        return np.median(workload.x[workload.draw_indices(shape)] + 0.1 * workload.rng.normal(size=shape), axis=1)

    return run_in_batches(workload, compute_replicates)


def resample_parametric_mean(workload: Workload, distribution: Any) -> float:
    return run_in_batches(workload, lambda shape: distribution.rvs(size=shape, random_state=workload.rng).mean(axis=1))


def resample_weighted_mean(workload: Workload, draw_weights: Callable[..., np.ndarray]) -> float:
    return run_in_batches(workload, lambda shape: workload.compute_weighted_means(draw_weights(size=shape)))


def resample_cluster_mean(workload: Workload) -> float:
    groups = np.arange(workload.n_rows) // 10
    sums = np.bincount(groups, workload.x)
    sizes = np.bincount(groups)

    def compute_replicates(shape: Shape) -> np.ndarray:
        clusters = workload.draw_indices((shape[0], len(sums)))
        return sums[clusters].sum(axis=1) / sizes[clusters].sum(axis=1)

    return run_in_batches(workload, compute_replicates)


def resample_markov_mean(workload: Workload) -> float:
    series = workload.series
    order = np.argsort(series[:-1])
    n_neighbors = round(np.sqrt(workload.n_rows) / 2)
    ranks = np.searchsorted(series[order], series)
    first_neighbors = np.clip(ranks - n_neighbors // 2, 0, workload.n_rows - 1 - n_neighbors)
    rows = workload.rng.integers(workload.n_rows, size=workload.n_resamples)
    sums = np.zeros(workload.n_resamples)
    for _ in range(workload.n_rows):
        sums += series[rows]
        rows = order[first_neighbors[rows] + workload.rng.integers(n_neighbors, size=workload.n_resamples)] + 1
    return np.std(sums / workload.n_rows)


def resample_maximum_entropy_mean(workload: Workload) -> float:
    values = np.sort(workload.series)
    ranks = np.argsort(np.argsort(workload.series))
    edges = np.r_[values[0], (values[1:] + values[:-1]) / 2, values[-1]]

    def compute_replicates(shape: Shape) -> np.ndarray:
        positions = np.sort(workload.rng.random(shape)) * workload.n_rows
        return np.interp(positions, np.arange(workload.n_rows + 1), edges)[:, ranks].mean(axis=1)

    return run_in_batches(workload, compute_replicates)


def compute_mean_difference(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
    return a.mean(axis=axis) - b.mean(axis=axis)


def compute_ks_distance(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
    steps = np.repeat([1 / a.shape[axis], -1 / b.shape[axis]], [a.shape[axis], b.shape[axis]])
    order = np.argsort(np.concatenate([a, b], axis=axis))
    return np.abs(steps[order].cumsum(axis=axis)).max(axis=axis)


def permute_with_scipy(statistic: Any, workload: Workload) -> float:
    samples = (workload.x, workload.independent_x)
    batch_size = 10**6 // workload.n_rows
    result = stats.permutation_test(samples, statistic, n_resamples=workload.n_resamples, batch=batch_size, rng=0)
    return np.std(result.null_distribution)


def run_wildboottest(workload: Workload) -> float:
    model = sm.OLS(workload.y, sm.add_constant(pd.DataFrame(workload.X, columns=list("abcd"))))
    table = wildboottest(model, param="a", cluster=workload.groups, B=workload.n_resamples, seed=1, show=False)
    return table["p-value"].iloc[0]


def refit_regression(scheme_name: str, workload: Workload) -> float:
    """Each resample also gets a covariance matrix, which a studentized interval needs."""
    design = np.column_stack([np.ones(workload.n_rows), workload.X])
    fitted_values = design @ np.linalg.lstsq(design, workload.y)[0]
    original_residuals = workload.y - fitted_values
    replicates = []
    for _ in range(workload.n_resamples):
        rows = workload.rng.integers(workload.n_rows, size=workload.n_rows)
        X = design[rows] if scheme_name == "pairs" else design
        if scheme_name == "pairs":
            y = workload.y[rows]
        elif scheme_name == "wild":
            y = fitted_values + original_residuals * (rows % 2 * 2 - 1)
        else:
            y = fitted_values + original_residuals[rows]
        inverse_gram = np.linalg.inv(X.T @ X)
        coefficients = inverse_gram @ (y @ X)
        residuals = y - X @ coefficients
        if scheme_name == "residual":
            covariance = residuals @ residuals * inverse_gram
        else:
            covariance = inverse_gram @ (X.T * residuals**2) @ X @ inverse_gram
        replicates.append((coefficients[1], covariance[1, 1]))
    return np.std(replicates, axis=0)[0]


def run_rapidstats(workload: Workload) -> float:
    bootstrap = rapidstats.Bootstrap(iterations=workload.n_resamples, seed=0, n_jobs=1)
    low, _, high = bootstrap.confusion_matrix(workload.x > 1, workload.y > 2).acc
    return (high - low) / (2 * 1.96)
