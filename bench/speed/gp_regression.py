"""Gaussian processes: fits against other libraries, and single steps against scikit-learn or LAPACK."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from sklearn import gaussian_process as sklearn_gp

import hedgerow as hr
from bench.baselines.gaussian_processes import MAXIMIZERS
from bench.datasets.gp_problems import load_regression
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from hedgerow._utils.blas import one_blas_thread
from hedgerow._utils.resources import resolve_thread_count

type Maximizer = Callable[[np.ndarray, np.ndarray], float]

# source, rows, columns, whether it is quick
FIT_PROBLEMS = [
    ("Friedman-1", 40, 5, False),
    ("Friedman-1", 200, 5, True),
    ("waves", 200, 2, True),
    ("quakes", 200, 4, True),
    ("Friedman-1", 200, 15, True),
    ("concrete", 824, 8, False),
    ("Friedman-3", 1_000, 4, True),
    ("waves", 1_000, 2, False),
    ("Friedman-1", 2_000, 8, False),
]


def prepare_fit(maximize: Maximizer, source: str, n_rows: int, n_columns: int, seed: int) -> Implementation:
    X, y = load_regression(source, n_rows, n_columns, seed)
    with contextlib.suppress(RuntimeError):  # a baseline may diverge on so few rows
        maximize(X[:20], y[:20])  # triggers imports and other one-time setup
    return Implementation(lambda: maximize(X, y), float)


def maximize_with_hedgerow(optimize: str, X: np.ndarray, y: np.ndarray) -> float:
    kernel = hr.kernels.Matern() if optimize == "ml" else None  # the default also tries other orders
    return hr.GaussianProcessRegressor(kernel, optimize=optimize).fit(X, y).log_marginal_likelihood_value_


def is_likelihood_acceptable(tolerance: float, actual: float, baselines: dict[str, float]) -> bool:
    return actual >= max(baselines.values()) - tolerance


def is_close(actual: float, baselines: dict[str, float], rtol: float = 1e-5) -> bool:
    return np.allclose(actual, list(baselines.values()), rtol=rtol)


def fit_fixed_models(n_rows: int, seed: int) -> tuple[np.ndarray, Any, Any]:
    """Return X, and hedgerow's and scikit-learn's models with the same fixed hyperparameters."""
    X, y = load_regression("Friedman-1", n_rows, 8, seed)
    length_scales = np.full(8, 3.0)
    model = hr.GaussianProcessRegressor(hr.kernels.Matern(length_scales), noise=0.1, trend="zero", optimize=False)
    baseline_kernel = sklearn_gp.kernels.Matern(length_scales, nu=2.5)
    baseline = sklearn_gp.GaussianProcessRegressor(baseline_kernel, alpha=0.1, optimizer=None)
    return X, model.fit(X, y), baseline.fit(X, y)


def prepare_kernel_matrix(library: str, n_rows: int, seed: int) -> Implementation:
    X, model, baseline = fit_fixed_models(n_rows, seed)
    kernel = model.kernel_ if library == HEDGEROW else baseline.kernel_
    return Implementation(lambda: kernel(X), np.mean)


def prepare_likelihood(library: str, n_rows: int, seed: int) -> Implementation:
    _, model, baseline = fit_fixed_models(n_rows, seed)
    if library == HEDGEROW:
        posterior = model._posteriors[0]

        def evaluate_likelihood() -> float:
            optimum = posterior.optimum
            n_threads = resolve_thread_count(None)
            with one_blas_thread:
                return optimum.model.compute_likelihood_derivatives(
                    optimum.hyperparameters, profile_scale=False, integrate_trend=False, jitter=0, n_threads=n_threads
                )[0]

        return Implementation(evaluate_likelihood, lambda value: value - n_rows * np.log(posterior.data.y_scale))
    covariance = np.asfortranarray(baseline.L_ @ baseline.L_.T)

    def invert_covariance() -> Any:
        factor, _ = lapack.dpotrf(covariance, lower=True, clean=False)
        return lapack.dpotri(factor, lower=True, overwrite_c=True)

    return Implementation(invert_covariance, lambda _: baseline.log_marginal_likelihood_value_)


def prepare_predict(library: str, n_rows: int, seed: int, n_queries: int) -> Implementation:
    X, model, baseline = fit_fixed_models(n_rows, seed)
    queries = X[:n_queries] + 0.1
    if library == HEDGEROW:
        return Implementation(lambda: model.predict(queries, return_std=True, of="mean")[1], np.mean)
    if library == "scikit-learn":
        return Implementation(lambda: baseline.predict(queries, return_std=True)[1], np.mean)
    inverse_factor, _ = lapack.dtrtri(np.asfortranarray(baseline.L_), lower=True)
    cross_covariance = np.asfortranarray(baseline.kernel_(X, queries))
    return Implementation(
        run=lambda: blas.dtrmm(1, inverse_factor, cross_covariance, lower=True),
        compute_quality=lambda whitened: np.sqrt(1 - (whitened**2).sum(axis=0)).mean(),
    )


# name, factory, rows, baseline, target speedup
STEPS = [
    ("kernel matrix, 2,000 x 8", prepare_kernel_matrix, 2000, "scikit-learn", 5),
    ("likelihood and gradient, 2,000 x 8", prepare_likelihood, 2000, "potrf + potri", 1 / 1.5),
    ("predict 2,000 rows with std from 2,000", partial(prepare_predict, n_queries=2000), 2000, "trmm", 1 / 1.3),
    ("predict one row with std from 200", partial(prepare_predict, n_queries=1), 200, "scikit-learn", 5),
]


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for source, n_rows, n_columns, is_quick in FIT_PROBLEMS:
        problem = (source, n_rows, n_columns, seed)
        baselines = {library: partial(prepare_fit, maximize, *problem) for library, maximize in MAXIMIZERS.items()}
        for group, optimize in [("GP fit, maximum likelihood", "ml"), ("GP fit, defaults", "auto")]:
            is_large_ml = n_rows >= 1000 and optimize == "ml"
            # The default's priors lower the likelihood by about half a nat for each parameter.
            tolerance = 0.5 if optimize == "ml" else n_columns + 2
            maximize = partial(maximize_with_hedgerow, optimize)
            benchmark = Benchmark(
                group=group,
                name=f"{source} {n_rows:,} x {n_columns}",
                target_speedup=20 if is_large_ml else 10,
                factories={HEDGEROW: partial(prepare_fit, maximize, *problem), **baselines},
                quality_name="log likelihood",
                is_quality_acceptable=partial(is_likelihood_acceptable, tolerance),
                is_quick=is_quick,
                has_slow_baselines=n_rows > 500,
            )
            if is_large_ml:
                benchmark.compute_memory_budget = lambda _, n_rows=n_rows: 3 * 8 * n_rows**2  # three matrices
            yield benchmark

    for name, prepare, n_rows, baseline, target_speedup in STEPS:
        yield Benchmark(
            group="GP steps",
            name=name,
            target_speedup=target_speedup,
            factories={library: partial(prepare, library, n_rows, seed) for library in (HEDGEROW, baseline)},
            quality_name="result",
            is_quality_acceptable=is_close,
            is_quick=True,
        )
