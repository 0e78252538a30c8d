"""Gaussian process fits with the other kernels, and the methods of a fitted model."""

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import hedgerow as hr
from bench.baselines import numpy_gp
from bench.baselines.gaussian_processes import maximize_with_gpboost, maximize_with_gpy, maximize_with_sklearn
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from bench.speed.gp_regression import Maximizer, fit_fixed_models, is_close, is_likelihood_acceptable, prepare_fit
from hedgerow import kernels as K

# Receives a library's kernel module and the number of columns.
type KernelFactory = Callable[[Any, int], Any]


def create_baselines(sklearn_kernel: KernelFactory, gpy_kernel: KernelFactory) -> dict[str, Maximizer]:
    return {
        "scikit-learn": partial(maximize_with_sklearn, create_kernel=sklearn_kernel),
        "GPy": partial(maximize_with_gpy, create_kernel=gpy_kernel),
    }


def create_matern_baselines(nu: float, gpy_name: str | None) -> dict[str, Maximizer]:
    baselines = create_baselines(
        lambda kernels, n_columns: 1.0 * kernels.Matern(np.ones(n_columns), nu=nu),
        lambda kernels, n_columns: getattr(kernels, gpy_name)(n_columns, ARD=True),
    )
    if gpy_name is None:
        del baselines["GPy"]
    gpboost_options = {"name": "gaussian_ard"} if nu == np.inf else {"shape": nu}
    return baselines | {"GPBoost": partial(maximize_with_gpboost, **gpboost_options)}


MAUNA_LOA_KERNEL = (
    50**2 * K.RBF(50) + 2**2 * K.RBF(100) * K.Periodic(1, 1) + 0.5**2 * K.RationalQuadratic(1, 1) + 0.1**2 * K.RBF(0.1)
)
# name, kernel, baselines, and problems as (source, rows, columns)
FITS = [
    ("RBF", K.RBF(), create_matern_baselines(np.inf, "RBF"), [("Friedman-1", 250, 6), ("quakes", 1000, 4)]),
    (
        "Ornstein-Uhlenbeck",
        K.OrnsteinUhlenbeck(),
        create_matern_baselines(0.5, "Exponential"),
        [("quakes", 250, 4), ("waves", 1000, 2)],
    ),
    ("Matern 3/2", K.Matern(nu=1.5), create_matern_baselines(1.5, "Matern32"), [("Friedman-3", 250, 4)]),
    ("Matern 0.8", K.Matern(nu=0.8), create_matern_baselines(0.8, None), [("waves", 250, 2)]),
    (
        "rational quadratic",
        K.RationalQuadratic(1.0),
        create_baselines(
            lambda kernels, _: 1.0 * kernels.RationalQuadratic(), lambda kernels, n_columns: kernels.RatQuad(n_columns)
        ),
        [("Friedman-1", 250, 5), ("quakes", 1000, 4)],
    ),
    ("spherical", K.Spherical(1.0), {"NumPy": numpy_gp.maximize_spherical_likelihood}, [("waves", 250, 2)]),
    (
        "periodic",
        K.Periodic(1.0, 1.0),
        create_baselines(
            lambda kernels, _: 1.0 * kernels.ExpSineSquared(), lambda kernels, _: kernels.StdPeriodic(1, period=1)
        ),
        [("cycle", 250, 1), ("cycle", 1000, 1)],
    ),
    (
        "RBF + linear",
        K.RBF() + K.Linear(1.0),
        create_baselines(
            lambda kernels, n_columns: 1.0 * kernels.RBF(np.ones(n_columns)) + 1.0 * kernels.DotProduct(1e-9, "fixed"),
            lambda kernels, n_columns: kernels.RBF(n_columns, ARD=True) + kernels.Linear(n_columns),
        ),
        [("Friedman-1", 250, 5)],
    ),
    (
        "four terms",
        MAUNA_LOA_KERNEL,
        create_baselines(
            lambda kernels, _: (
                50**2 * kernels.RBF(50)
                + 2**2 * kernels.RBF(100) * kernels.ExpSineSquared()
                + 0.5**2 * kernels.RationalQuadratic()
                + 0.1**2 * kernels.RBF(0.1)
            ),
            lambda kernels, _: (
                kernels.RBF(1, 50**2, 50)
                + kernels.RBF(1, 2**2, 100) * kernels.StdPeriodic(1, period=1, lengthscale=0.5)
                + kernels.RatQuad(1, 0.5**2, 1, 1)
                + kernels.RBF(1, 0.1**2, 0.1)
            ),
        ),
        [("Mauna Loa", 468, 1)],
    ),
]
# name, hedgerow's call, the baseline's name and its call. Each call receives a model and the queries.
METHODS = [
    ("leave-one-out", lambda model, _: model.loo()[1], "NumPy", numpy_gp.compute_leave_one_out_std),
    ("gradients", lambda model, X: model.predict_gradient(X), "NumPy", numpy_gp.predict_gradient),
    (
        "20 joint samples",
        lambda model, X: model.sample_y(X, 20, random_state=0, of="mean"),
        "scikit-learn",
        lambda model, X: model.sample_y(X, 20),
    ),
    (
        "20 paths",
        lambda model, X: model.sample_paths(20, random_state=0)(X),
        "NumPy",
        partial(numpy_gp.sample_paths, n_paths=20),
    ),
    ("10 suggestions", lambda model, X: model.suggest(X, 10), "NumPy", partial(numpy_gp.suggest_points, n_points=10)),
    (
        "one more row",
        lambda model, X: copy.copy(model).partial_fit(X[:1], [0]).predict(X[1:9]),
        "scikit-learn",
        numpy_gp.refit_with_new_row,
    ),
    (
        "10 eigenfunctions",
        lambda model, X: hr.karhunen_loeve(model.kernel_, X, 10).eigenvalues,
        "NumPy",
        partial(numpy_gp.compute_eigenvalues, n_components=10),
    ),
]


def maximize_with_hedgerow(kernel: K.Kernel, X: np.ndarray, y: np.ndarray) -> float:
    return hr.GaussianProcessRegressor(kernel, trend="zero", optimize="ml").fit(X, y).log_marginal_likelihood_value_


def prepare_method(library: str, call: Callable[[Any, np.ndarray], np.ndarray], seed: int) -> Implementation:
    X, hedgerow_model, baseline_model = fit_fixed_models(1000, seed)
    model = hedgerow_model if library == HEDGEROW else baseline_model
    queries = np.random.default_rng(seed).permuted(X, axis=0)
    return Implementation(lambda: call(model, queries), lambda result: np.abs(result).mean())


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for name, kernel, baselines, problems in FITS:
        maximizers = {HEDGEROW: partial(maximize_with_hedgerow, kernel), **baselines}
        for source, n_rows, n_columns in problems:
            library_target = 20 if n_rows >= 1000 else 10
            yield Benchmark(
                group="GP fit, other kernels",
                name=f"{name}, {source} {n_rows:,} x {n_columns}",
                target_speedup=2 if "NumPy" in baselines else library_target,
                factories={
                    library: partial(prepare_fit, maximize, source, n_rows, n_columns, seed)
                    for library, maximize in maximizers.items()
                },
                quality_name="log likelihood",
                is_quality_acceptable=partial(is_likelihood_acceptable, 0.5),
                has_slow_baselines=n_rows > 400,
            )
    for name, hedgerow_call, baseline, baseline_call in METHODS:
        calls = {HEDGEROW: hedgerow_call, baseline: baseline_call}
        yield Benchmark(
            group="GP methods",
            name=f"{name}, 1,000 x 8",
            target_speedup=2,
            factories={library: partial(prepare_method, library, call, seed) for library, call in calls.items()},
            quality_name="mean magnitude",
            is_quality_acceptable=partial(is_close, rtol=0.02),
        )
