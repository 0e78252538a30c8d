"""The bootstrap, its tests and the related functions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from foostrap import foostrap
from scipy import stats

import hedgerow as hr
from bench.baselines.resampling import compute_mean_difference
from bench.microbenchmarks.case import Case, Input, LowerBound
from hedgerow import schemes

type Baselines = dict[str, Callable[[], Any]]

# description: rows, resamples, distinct values, dtype, threads
SHAPES = {
    "tiny, 12 rows": (12, 9999, 0, "f8", 2),
    "series, 700 rows, one thread": (700, 1999, 0, "series", 1),
    "few-valued, 30,000 rows": (30_000, 499, 4, "i8", 2),
    "120,000 rows, float32": (120_000, 199, 0, "f4", 2),
}


@dataclass
class Workload:
    """hedgerow gets x and y in their original type, and the baselines get float64 arrays."""

    x: Any
    y: Any
    n_resamples: int
    n_threads: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.n_rows = len(self.x)
        self.x_array = np.asarray(self.x, dtype=float)
        self.y_array = np.asarray(self.y, dtype=float)
        self.tolerance = 7 / np.sqrt(self.n_resamples)  # Monte Carlo error
        self.options = {"n_resamples": self.n_resamples, "n_jobs": self.n_threads}
        self.scipy_options = {"n_resamples": self.n_resamples, "batch": 10**6 // self.n_rows}
        self.batch_size = min(max(10**5 // self.n_rows, 1), self.n_resamples)

    def bind_hedgerow(self, data: Any, statistic: Any, **options: Any) -> Callable[[], Any]:
        return lambda: hr.bootstrap(data, statistic, **self.options, **options).standard_error

    def bind_scipy(self, samples: tuple[Any, ...], statistic: Any, **options: Any) -> Baselines:
        options |= self.scipy_options
        return {"SciPy": lambda: stats.bootstrap(samples, statistic, method="percentile", **options).standard_error}

    def bind_foostrap(self, *samples: np.ndarray, **options: Any) -> Baselines:
        options["parallel"] = self.n_threads > 1
        foostrap(*(sample[:12] for sample in samples), boot_samples=99, **options)  # just-in-time compilation
        return {"foostrap": lambda: np.std(foostrap(*samples, boot_samples=self.n_resamples, **options).boot_samples)}

    def bind_weighted_mean(self, draw_weights: Callable[[tuple[int, int]], np.ndarray]) -> Baselines:
        def compute_standard_error() -> float:
            batches = (
                draw_weights((self.batch_size, self.n_rows)) for _ in range(0, self.n_resamples, self.batch_size)
            )
            return np.std([weights @ self.x_array / weights.sum(axis=1) for weights in batches])

        return {"NumPy": compute_standard_error}


def generate_inputs(rng: np.random.Generator) -> Iterator[tuple[Input, Iterator[Case]]]:
    for description, (n_rows, n_resamples, n_distinct_values, dtype, n_threads) in SHAPES.items():
        size = (2, n_rows)
        base, increment = (
            rng.integers(n_distinct_values, size=size) if n_distinct_values else rng.exponential(size=size)
        )
        x, y = (pd.Series(values) if dtype == "series" else values.astype(dtype) for values in (base, base + increment))
        data = Workload(x, y, n_resamples, n_threads, rng)
        for generate_cases in (generate_statistic_cases, generate_scheme_cases, generate_function_cases):
            yield Input(description, n_threads), generate_cases(data)


def compute_correlation(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
    return ((a * b).mean(axis) - a.mean(axis) * b.mean(axis)) / (a.std(axis) * b.std(axis))


def compute_ratio(a: np.ndarray, b: np.ndarray, axis: int) -> np.ndarray:
    return a.sum(axis) / b.sum(axis)


def compute_mean_square(values: np.ndarray, axis: int) -> np.ndarray:
    return np.mean(values * values, axis)


def generate_statistic_cases(data: Workload) -> Iterator[Case]:
    single = (data.x_array,)
    pair = (data.x_array, data.y_array)
    baselines = data.bind_scipy(single, np.mean) | data.bind_foostrap(*single)
    yield Case("bootstrap, mean", data.bind_hedgerow(data.x, "mean"), baselines, data.tolerance)
    baselines = data.bind_scipy(single, np.std) | data.bind_foostrap(*single, statistic="std")
    yield Case("bootstrap, std", data.bind_hedgerow(data.x, np.std), baselines, data.tolerance)
    baselines = data.bind_scipy(single, np.median) | data.bind_foostrap(*single, statistic="quantile", q=0.5)
    yield Case("bootstrap, median", data.bind_hedgerow(data.x, "median"), baselines)
    baselines = data.bind_scipy(single, lambda values, axis: stats.trim_mean(values, 0.1, axis))
    call = data.bind_hedgerow(data.x, hr.stats.trimmed_mean(0.1))
    yield Case("bootstrap, trimmed mean", call, baselines, data.tolerance)
    for name, statistic in (("correlation", compute_correlation), ("ratio", compute_ratio)):
        baselines = data.bind_scipy(pair, statistic, paired=True)
        yield Case(f"bootstrap, {name}", data.bind_hedgerow((data.x, data.y), name), baselines, data.tolerance)
    baselines = data.bind_scipy(pair, compute_mean_difference) | data.bind_foostrap(*pair)
    call = data.bind_hedgerow((data.x, data.y), hr.stats.difference("mean"), paired=False)
    yield Case("bootstrap, difference", call, baselines, data.tolerance)

    batch = np.ones((min(max(2**16 // data.n_rows, 1), data.n_resamples), data.n_rows))
    n_batches = data.n_resamples // len(batch)
    baselines = data.bind_scipy(single, compute_mean_square)
    baselines[LowerBound("the function")] = lambda: [compute_mean_square(batch, -1) for _ in range(n_batches)]
    call = data.bind_hedgerow(data.x, compute_mean_square, method="percentile")
    yield Case("bootstrap, a Python function", call, baselines, data.tolerance)


def generate_scheme_cases(data: Workload) -> Iterator[Case]:
    def bind_scheme(scheme: Any) -> Callable[[], Any]:
        return data.bind_hedgerow(data.x, "mean", scheme=scheme)

    def run_stream() -> Any:
        return hr.StreamingBootstrap("mean", **data.options).update(data.x).result()

    def resample_cluster_means() -> Any:
        return data.bind_scipy((np.bincount(groups, data.x_array) / 2,), np.mean)["SciPy"]()

    groups = np.arange(data.n_rows) // 2
    exponential_weights = data.bind_weighted_mean(data.rng.standard_exponential)
    poisson_weights = data.bind_weighted_mean(lambda shape: data.rng.poisson(1, shape) + 1e-9)
    two_strata = data.bind_scipy((data.x_array[::2], data.y_array[1::2]), compute_mean_difference)
    yield Case("Bayesian", bind_scheme(schemes.Bayesian()), exponential_weights, data.tolerance)
    yield Case("Poisson", bind_scheme(schemes.Poisson()), poisson_weights, data.tolerance)
    yield Case("StreamingBootstrap", run_stream, poisson_weights)
    yield Case("strata", bind_scheme(schemes.Cases(np.arange(data.n_rows) % 2)), two_strata)
    yield Case("Clusters", bind_scheme(schemes.Clusters(groups)), {"SciPy": resample_cluster_means}, data.tolerance)


def run_wild_bootstrap(data: Workload, design: np.ndarray) -> np.ndarray:
    residuals = data.y_array - design @ np.linalg.lstsq(design, data.y_array)[0]
    pseudoinverse = np.linalg.pinv(design)
    t_statistics = []
    for _ in range(0, data.n_resamples, data.batch_size):
        errors = data.rng.choice([-1.0, 1], (data.batch_size, data.n_rows)) * residuals
        coefficient_shifts = errors @ pseudoinverse.T
        variances = (errors - coefficient_shifts @ design.T) ** 2 @ (pseudoinverse**2).T
        t_statistics.append(coefficient_shifts / np.sqrt(variances))
    return np.quantile(np.vstack(t_statistics), [0.025, 0.975], axis=0)


def generate_function_cases(data: Workload) -> Iterator[Case]:
    x = data.x
    y = data.y
    n_rows = data.n_rows
    design = np.column_stack([np.ones(n_rows), data.x_array])
    yield Case(
        "bootstrap_test",
        lambda: hr.bootstrap_test(x, "mean", 1, **data.options),
        data.bind_scipy((data.x_array,), np.mean),
    )
    yield Case(
        "permutation_test",
        partial(hr.permutation_test, (x, y), hr.stats.difference("mean"), **data.options),
        {
            "SciPy": lambda: stats.permutation_test(
                (data.x_array, data.y_array), compute_mean_difference, **data.scipy_options
            )
        },
    )
    yield Case(
        "jackknife",
        lambda: hr.jackknife(x, "mean", n_jobs=data.n_threads).standard_error,
        {"NumPy": lambda: np.sqrt((n_rows - 1) * np.var((np.sum(x) - x) / (n_rows - 1)))},
        tolerance=1e-2,
    )
    yield Case(
        "bootstrap_regression",
        lambda: hr.bootstrap_regression(data.x_array[:, None], y, schemes.Wild(), **data.options).confidence_interval,
        {"NumPy": partial(run_wild_bootstrap, data, design)},
    )
    yield Case(
        "assign",
        lambda: hr.assign(n_rows, rng=data.rng),
        {"NumPy": lambda: data.rng.permutation(np.arange(n_rows) % 2)},
    )
    yield Case(
        "pooled_variance",
        lambda: hr.pooled_variance((x, y)),
        {"NumPy": lambda: (np.var(x, ddof=1) + np.var(y, ddof=1)) / 2},
        tolerance=1e-4,
    )
