"""Gaussian processes on large data: the Vecchia solver against GPBoost, and state space against celerite2."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import norm
lazy import gpboost

import hedgerow as hr
from bench.datasets.gp_problems import simulate_matern_field
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from bench.speed.gp_regression import is_close, is_likelihood_acceptable
from hedgerow import kernels as K

type MeanAndStd = tuple[np.ndarray, np.ndarray]


class Field(NamedTuple):
    n_rows: int
    n_columns: int
    nu: float
    length_scale: float
    n_neighbors: int
    is_quick: bool = False


FIELDS = [
    Field(5_000, 2, nu=0.5, length_scale=0.2, n_neighbors=10, is_quick=True),
    Field(20_000, 2, nu=1.5, length_scale=0.05, n_neighbors=20),
    Field(8_000, 4, nu=2.5, length_scale=0.4, n_neighbors=30),
    Field(100_000, 2, nu=0.5, length_scale=0.1, n_neighbors=15),
]


def fit_vecchia(library: str, field: Field, X: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], MeanAndStd]:
    """Return the prediction function. Both libraries predict from twice `n_neighbors`."""
    if library == HEDGEROW:
        kernel = K.Matern(0.1, field.nu)
        gp = hr.GaussianProcessRegressor(
            kernel, trend="zero", optimize="ml", solver="vecchia", n_neighbors=field.n_neighbors
        )
        return partial(gp.fit(X, y).predict, return_std=True)
    model = gpboost.GPModel(gp_coords=X, cov_fct_shape=field.nu, gp_approx="vecchia", num_neighbors=field.n_neighbors)
    model.fit(y=y)

    def predict(queries: np.ndarray) -> MeanAndStd:
        prediction = model.predict(gp_coords_pred=queries, predict_var=True)
        return prediction["mu"], np.sqrt(prediction["var"])

    return predict


def prepare_vecchia(library: str, step: str, field: Field, seed: int) -> Implementation:
    X, y, X_test, y_test = simulate_matern_field(field.n_rows, field.n_columns, field.nu, field.length_scale, seed)

    def compute_log_density(prediction: MeanAndStd) -> float:
        return float(norm.logpdf(y_test, *prediction).mean())

    if step == "fit":
        fit_vecchia(library, field, X[:200], y[:200])  # triggers imports
        return Implementation(
            partial(fit_vecchia, library, field, X, y), lambda predict: compute_log_density(predict(X_test))
        )
    return Implementation(partial(fit_vecchia(library, field, X, y), X_test), compute_log_density)


def prepare_state_space(library: str, n_rows: int, nu: float, seed: int) -> Implementation:
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.exponential(size=n_rows))
    y = np.sin(times / 20) + 0.5 * rng.normal(size=n_rows)
    if library == HEDGEROW:
        gp = hr.GaussianProcessRegressor(K.Matern(30.0, nu, variance=2.0), noise=0.25, trend="zero", optimize=False)
        return Implementation(lambda: gp.fit(times[:, None], y).log_marginal_likelihood_value_, float)
    celerite2 = importlib.import_module("celerite2")
    if nu == 0.5:
        term = celerite2.terms.RealTerm(a=2.0, c=1 / 30)
    else:
        term = celerite2.terms.Matern32Term(sigma=2**0.5, rho=30.0, eps=1e-5)
    return Implementation(lambda: celerite2.GaussianProcess(term, t=times, diag=0.25).log_likelihood(y), float)


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for step, target_speedup in [("fit", 10), ("predict", 3)]:
        for field in FIELDS:
            yield Benchmark(
                group=f"Vecchia {step}",
                name=f"{field.n_rows:,} x {field.n_columns}, Matern {field.nu}, {field.n_neighbors} neighbors",
                target_speedup=target_speedup,
                factories={name: partial(prepare_vecchia, name, step, field, seed) for name in (HEDGEROW, "GPBoost")},
                quality_name="held-out log density",
                is_quality_acceptable=partial(is_likelihood_acceptable, 0.005),
                is_quick=field.is_quick,
                has_slow_baselines=step == "fit",
            )
    for n_rows, nu in [(10**6, 0.5), (10**6, 1.5), (10**5, 1.5)]:
        yield Benchmark(
            group="State-space likelihood",
            name=f"{n_rows:,} times, Matern {nu}",
            target_speedup=2,
            factories={name: partial(prepare_state_space, name, n_rows, nu, seed) for name in (HEDGEROW, "celerite2")},
            quality_name="result",
            is_quality_acceptable=partial(is_close, rtol=1e-6),
            is_quick=True,
        )
