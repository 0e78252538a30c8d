"""Gaussian process classification against scikit-learn, and cokriging against GPy."""

import importlib
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import norm
from sklearn import gaussian_process as sklearn_gp
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

import hedgerow as hr
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from bench.speed.gp_regression import is_likelihood_acceptable

N_TEST_ROWS = 2000


def prepare_classification(library: str, n_rows: int, n_columns: int, n_classes: int, seed: int) -> Implementation:
    X, y = make_classification(
        n_rows + N_TEST_ROWS,
        n_columns,
        n_informative=min(n_columns, 4),
        n_redundant=0,
        n_classes=n_classes,
        flip_y=0.05,
        random_state=seed,
    )
    X = scale(X)
    if library == HEDGEROW:
        model = hr.GaussianProcessClassifier()
    else:
        model = sklearn_gp.GaussianProcessClassifier(1.0 * sklearn_gp.kernels.Matern(np.ones(n_columns), nu=2.5))
    return Implementation(
        run=lambda: model.fit(X[:n_rows], y[:n_rows]),
        compute_quality=lambda fitted: log_loss(y[n_rows:], fitted.predict_proba(X[n_rows:])),
    )


def prepare_cokriging(library: str, n_rows: int, n_columns: int, n_outputs: int, seed: int) -> Implementation:
    """Each output is observed at half of the rows. The test set is the unobserved half of the first output."""
    rng = np.random.default_rng(seed)
    X = scale(rng.random((n_rows, n_columns)))
    common_factor, *specific_factors = hr.kernels.Matern(0.7 * n_columns**0.5).sample(X, 1 + n_outputs, rng).T
    y = np.outer(common_factor, rng.choice([-1, 1], n_outputs)) + 0.4 * np.transpose(specific_factors)
    y = scale(y + 0.2 * rng.normal(size=y.shape))
    is_observed = rng.random(y.shape) < 0.5
    X_test = X[~is_observed[:, 0]]
    y_test = y[~is_observed[:, 0], 0]

    def compute_log_density(model: Any) -> float:
        if library == HEDGEROW:
            mean, std = model.predict(X_test, return_std=True)
        else:
            output_index = np.zeros((len(X_test), 1), int)
            mean, variance = model.predict(np.c_[X_test, output_index], Y_metadata={"output_index": output_index})
            std = np.sqrt(variance)
        return norm.logpdf(y_test, mean[:, 0], std[:, 0]).mean()

    if library == HEDGEROW:
        return Implementation(
            lambda: hr.CoKrigingRegressor().fit(X, np.where(is_observed, y, np.nan)), compute_log_density
        )
    GPy = importlib.import_module("GPy")

    def fit_with_gpy() -> Any:
        model = GPy.models.GPCoregionalizedRegression(
            [X[mask] for mask in is_observed.T],
            [output[mask, None] for output, mask in zip(y.T, is_observed.T, strict=True)],
            GPy.util.multioutput.ICM(n_columns, n_outputs, GPy.kern.Matern52(n_columns, ARD=True)),
        )
        model.optimize()
        return model

    return Implementation(fit_with_gpy, compute_log_density)


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for n_rows, n_columns, n_classes in [(200, 3, 2), (300, 6, 3), (1000, 8, 2)]:
        yield Benchmark(
            group="GP classification",
            name=f"{n_rows:,} x {n_columns}, {n_classes} classes",
            target_speedup=10,
            factories={
                library: partial(prepare_classification, library, n_rows, n_columns, n_classes, seed)
                for library in (HEDGEROW, "scikit-learn")
            },
            quality_name="log loss",
            is_quality_acceptable=lambda actual, baselines: actual <= min(baselines.values()) + 0.005,
            is_quick=n_rows < 300,
            has_slow_baselines=n_rows >= 300,
        )
    for n_rows, n_columns, n_outputs in [(200, 2, 2), (300, 3, 4), (800, 2, 3)]:
        yield Benchmark(
            group="Cokriging",
            name=f"{n_rows:,} x {n_columns}, {n_outputs} outputs",
            target_speedup=5,
            factories={
                library: partial(prepare_cokriging, library, n_rows, n_columns, n_outputs, seed)
                for library in (HEDGEROW, "GPy")
            },
            quality_name="held-out log density",
            is_quality_acceptable=partial(is_likelihood_acceptable, 0.03),
            is_quick=n_rows < 300,
            has_slow_baselines=n_rows >= 300,
        )
