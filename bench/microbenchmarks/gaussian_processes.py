"""Gaussian processes and kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import GPy
import numpy as np
import pandas as pd
from scipy import linalg, optimize, special, stats
from scipy.spatial.distance import cdist
from sklearn import gaussian_process as sklearn_gp
from sklearn.gaussian_process import kernels as sklearn_kernels

import hedgerow as hr
from bench.microbenchmarks.case import Case, Input, LowerBound
from hedgerow import kernels as K

type Baselines = dict[str, Callable[[], Any]]

SKLEARN = "scikit-learn"
NOISE = 0.1
# description: rows, columns, distinct values, dtype, threads
SHAPES = {
    "tiny, 12 x 1": (12, 1, 0, "f8", 2),
    "frame, 120 x 3, one thread": (120, 3, 0, "frame", 1),
    "wide, 150 x 40, float32": (150, 40, 0, "f4", 2),
    "few-valued, 500 x 2": (500, 2, 8, "f8", 2),
    "1,500 x 4, one thread": (1500, 4, 0, "f8", 1),
}


@dataclass
class Workload:
    X: Any
    y: np.ndarray
    n_threads: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.n_rows, self.n_columns = self.X.shape
        self.array = np.asarray(self.X, dtype=float)
        self.length_scale = np.sqrt(self.n_columns)
        self.kernel = K.RBF(self.length_scale)
        self.sklearn_kernel = sklearn_kernels.RBF(self.length_scale)

    def create_fixed_model(self, kernel: K.Kernel) -> hr.GaussianProcessRegressor:
        return hr.GaussianProcessRegressor(kernel, noise=NOISE, trend="zero", optimize=False, n_jobs=self.n_threads)


def generate_inputs(rng: np.random.Generator) -> Iterator[tuple[Input, Iterator[Case]]]:
    for description, (n_rows, n_columns, n_distinct_values, dtype, n_threads) in SHAPES.items():
        size = (n_rows, n_columns)
        X = rng.integers(n_distinct_values, size=size) / 2 if n_distinct_values else rng.normal(size=size)
        y = np.sin(2 * X[:, 0]) + 0.5 * X[:, -1] + 0.2 * rng.normal(size=n_rows)
        X = pd.DataFrame(X).add_prefix("x") if dtype == "frame" else X.astype(dtype)
        data = Workload(X, stats.zscore(y), n_threads, rng)
        generators = [generate_kernel_cases, generate_posterior_cases]
        generators.append(generate_inducing_cases if n_rows > 500 else generate_fit_cases)
        if n_rows * n_columns <= 400:
            generators.append(generate_multi_output_cases)
        for generate_cases in generators:
            yield Input(description, n_threads), generate_cases(data)


def bind_cholesky(size: int) -> Baselines:
    matrix = np.eye(size, order="F")
    return {LowerBound("LAPACK"): lambda: linalg.lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)}


def bind_whitening(size: int, computes_covariance: bool = False) -> Baselines:
    factor = np.eye(size, order="F")
    cross_covariance = np.ones((size, size), order="F")

    def whiten_queries() -> np.ndarray:
        whitened = linalg.blas.dtrmm(1, factor, cross_covariance, lower=True, overwrite_b=True)
        return linalg.blas.dsyrk(1, whitened, trans=True) if computes_covariance else whitened

    return {LowerBound("LAPACK"): whiten_queries}


def generate_kernel_cases(data: Workload) -> Iterator[Case]:
    length_scale = data.length_scale
    kernel_pairs = {
        "RBF": (data.kernel, data.sklearn_kernel),
        "Matern": (K.Matern(length_scale, 1.5), sklearn_kernels.Matern(length_scale, nu=1.5)),
        "RationalQuadratic": (K.RationalQuadratic(length_scale), sklearn_kernels.RationalQuadratic(length_scale)),
        "Linear": (K.Linear(), sklearn_kernels.DotProduct(0)),
    }
    fill_matrix = partial(np.ones, (data.n_rows, data.n_rows))
    for name, (kernel, baseline) in kernel_pairs.items():
        baselines = {SKLEARN: partial(baseline, data.X), LowerBound("filling memory"): fill_matrix}
        yield Case(f"{name} matrix", partial(kernel, data.X), baselines, tolerance=1e-5)
    decompose = partial(linalg.eigh, subset_by_index=(data.n_rows - 5, data.n_rows - 1))
    baselines = {
        "SciPy": lambda: decompose(data.sklearn_kernel(data.array)),
        LowerBound("LAPACK"): partial(decompose, data.sklearn_kernel(data.array)),
    }
    yield Case("karhunen_loeve", lambda: hr.karhunen_loeve(data.kernel, data.X, 5), baselines)


def generate_posterior_cases(data: Workload) -> Iterator[Case]:
    X = data.X
    y = data.y
    gp = data.create_fixed_model(data.kernel).fit(X, y)
    baseline = sklearn_gp.GaussianProcessRegressor(data.sklearn_kernel, alpha=NOISE, optimizer=None).fit(X, y)

    def predict_baseline_interval() -> np.ndarray:
        means, stds = baseline.predict(X, return_std=True)
        return means[:, None] + stds[:, None] * special.ndtri([0.025, 0.975])

    def compute_inverse_diagonal() -> np.ndarray:
        return np.diag(linalg.cho_solve((baseline.fit(X, y).L_, True), np.eye(data.n_rows)))

    def integrate_baseline() -> float:
        nodes = stats.qmc.Sobol(data.n_columns, rng=0).random(1024)
        return baseline.predict(nodes, return_cov=True)[1].mean()

    yield Case(
        "GP fit, fixed kernel", lambda: gp.fit(X, y), {SKLEARN: lambda: baseline.fit(X, y)} | bind_cholesky(data.n_rows)
    )
    yield Case("GP predict", lambda: gp.predict(X), {SKLEARN: lambda: baseline.predict(X)}, tolerance=1e-5)
    for option in ("return_std", "return_cov"):
        yield Case(
            f"GP predict, {option}",
            lambda option=option: gp.predict(X, of="mean", **{option: True})[1],
            {SKLEARN: lambda option=option: baseline.predict(X, **{option: True})[1]}
            | bind_whitening(data.n_rows, option == "return_cov"),
            tolerance=1e-4,
        )
    baselines = {SKLEARN: predict_baseline_interval} | bind_whitening(data.n_rows)
    yield Case("GP predict_interval", lambda: gp.predict_interval(X, of="mean"), baselines, tolerance=1e-4)
    yield Case("GP sample_y", lambda: gp.sample_y(X[:500], 10), {SKLEARN: lambda: baseline.sample_y(X[:500], 10)})
    yield Case("GP loo", lambda: gp.fit(X, y).loo(), {"SciPy": compute_inverse_diagonal})
    yield Case(
        "GP integrate",
        lambda: gp.integrate([(0, 1)] * data.n_columns),
        {f"{SKLEARN} on 1,024 nodes": integrate_baseline},
    )


def generate_inducing_cases(data: Workload) -> Iterator[Case]:
    n_points = 100
    points = data.array[:n_points]
    gp = hr.GaussianProcessRegressor(data.kernel, noise=NOISE, optimize=False, solver="inducing", n_inducing=n_points)

    def fit_projected_process() -> np.ndarray:
        factor = linalg.cholesky(data.sklearn_kernel(points) + 1e-6 * np.eye(n_points), lower=True)
        features = linalg.solve_triangular(factor, data.sklearn_kernel(points, data.array), lower=True)
        return linalg.solve(features @ features.T + NOISE * np.eye(n_points), features @ data.y, assume_a="pos")

    yield Case(
        "GP fit, inducing points", lambda: gp.fit(data.X, data.y), {"SciPy, from random points": fit_projected_process}
    )


def fit_laplace(X: np.ndarray, compute_log_likelihoods: Callable[[np.ndarray], np.ndarray]) -> Any:
    """Fit a variance and a length scale by L-BFGS, with Newton's method for the latent values."""
    squared_distances = cdist(X, X, "sqeuclidean") / X.shape[1]
    step = 1e-3  # of the finite differences

    def compute_loss(log_parameters: np.ndarray) -> float:
        log_variance, log_length_scale = log_parameters
        covariance = np.exp(log_variance - squared_distances / np.exp(2 * log_length_scale) / 2)
        latent = np.zeros(len(X))
        for _ in range(6):  # algorithm 3.1 of Rasmussen and Williams (2006)
            below, center, above = (compute_log_likelihoods(latent + shift) for shift in (-step, 0, step))
            gradient = (above - below) / (2 * step)
            sqrt_w = np.sqrt(np.maximum(2 * center - above - below, 0)) / step
            factor = linalg.cho_factor(np.eye(len(X)) + sqrt_w[:, None] * covariance * sqrt_w)
            b = sqrt_w**2 * latent + gradient
            a = b - sqrt_w * linalg.cho_solve(factor, sqrt_w * (covariance @ b))
            latent = covariance @ a
        return a @ latent / 2 - compute_log_likelihoods(latent).sum() + np.log(np.diag(factor[0])).sum()

    return optimize.minimize(compute_loss, [0, 0], bounds=[(-3, 2)] * 2, options={"eps": 1e-4, "ftol": 1e-4})


def generate_fit_cases(data: Workload) -> Iterator[Case]:
    X = data.X
    y = data.y
    n_jobs = data.n_threads
    kernel = 1.0 * sklearn_kernels.Matern(np.full(data.n_columns, data.length_scale), nu=2.5)
    fit_baseline = partial(sklearn_gp.GaussianProcessRegressor(kernel + sklearn_kernels.WhiteKernel(NOISE)).fit, X, y)
    yield Case(
        "GP fit, defaults", partial(hr.GaussianProcessRegressor(n_jobs=n_jobs).fit, X, y), {SKLEARN: fit_baseline}
    )
    gp = hr.GaussianProcessRegressor(K.Matern(), optimize="ml", n_jobs=n_jobs)
    yield Case("GP fit, ml", partial(gp.fit, X, y), {SKLEARN: fit_baseline})
    experts = hr.GaussianProcessExperts(n_jobs=n_jobs)
    yield Case("GaussianProcessExperts.fit", partial(experts.fit, X, y), {f"{SKLEARN}'s one process": fit_baseline})

    classifier = hr.GaussianProcessClassifier(n_jobs=n_jobs).fit(X, y > 0)
    baseline = sklearn_gp.GaussianProcessClassifier(kernel)
    yield Case(
        "GaussianProcessClassifier.fit", partial(classifier.fit, X, y > 0), {SKLEARN: partial(baseline.fit, X, y > 0)}
    )
    baseline.set_params(optimizer=None).fit(X, y > 0)
    baselines = {SKLEARN: partial(baseline.predict_proba, X)} | bind_whitening(data.n_rows)
    yield Case("GaussianProcessClassifier.predict_proba", partial(classifier.predict_proba, X), baselines)

    counts = data.rng.poisson(np.exp(y / 2))
    grades = np.digitize(y, [-0.5, 0.5])
    thresholds = np.array([-30, -1, 1, 30])

    def compute_poisson_log_likelihoods(latent: np.ndarray) -> np.ndarray:
        return counts * latent - np.exp(latent)

    def compute_ordinal_log_likelihoods(latent: np.ndarray) -> np.ndarray:
        return np.log(special.expit(thresholds[grades + 1] - latent) - special.expit(thresholds[grades] - latent))

    for model_class, targets, compute_log_likelihoods in (
        (hr.GaussianProcessPoisson, counts, compute_poisson_log_likelihoods),
        (hr.GaussianProcessOrdinal, grades, compute_ordinal_log_likelihoods),
    ):
        model = model_class(data.kernel, n_jobs=n_jobs)
        baselines = {"SciPy, with one length scale": partial(fit_laplace, data.array, compute_log_likelihoods)}
        yield Case(f"{model_class.__name__}.fit", partial(model.fit, X, targets), baselines)


def generate_multi_output_cases(data: Workload) -> Iterator[Case]:
    n_rows = data.n_rows
    n_columns = data.n_columns
    gradients = data.rng.normal(size=(n_rows, n_columns))
    differences = (data.array[:, None] - data.array) / data.length_scale**2

    def compute_gradient_covariance(covariance: np.ndarray) -> np.ndarray:
        hessians = np.eye(n_columns) / data.length_scale**2 - differences[..., None] * differences[..., None, :]
        return (covariance[..., None, None] * hessians).swapaxes(1, 2).reshape(gradients.size, -1)

    def solve_system(covariance: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return linalg.cho_solve(linalg.cho_factor(covariance + NOISE * np.eye(len(covariance))), targets)

    def fit_with_gradients() -> np.ndarray:
        covariance = data.sklearn_kernel(data.array)
        cross_covariance = (differences * covariance[..., None]).reshape(n_rows, -1)
        blocks = [[covariance, cross_covariance], [cross_covariance.T, compute_gradient_covariance(covariance)]]
        return solve_system(np.block(blocks), np.r_[data.y, gradients.ravel()])

    def fit_vector_field() -> np.ndarray:
        return solve_system(compute_gradient_covariance(data.sklearn_kernel(data.array)), gradients.ravel())

    outputs = np.column_stack([data.y, 0.5 * gradients[:, 0] - data.y])

    def fit_coregionalization() -> Any:
        kernel = GPy.util.multioutput.ICM(n_columns, 2, GPy.kern.Matern52(n_columns, ARD=True))
        return GPy.models.GPCoregionalizedRegression([data.array] * 2, list(outputs.T[..., None]), kernel).optimize()

    gp = data.create_fixed_model(data.kernel)
    baselines = {"SciPy": fit_with_gradients} | bind_cholesky(n_rows + gradients.size)
    yield Case("GP fit, with gradients", partial(gp.fit, data.X, data.y, gradients=gradients), baselines)
    if n_columns > 1:
        field = data.create_fixed_model(K.CurlFree(data.length_scale))
        baselines = {"SciPy": fit_vector_field} | bind_cholesky(gradients.size)
        yield Case("GP fit, vector field", partial(field.fit, data.X, gradients), baselines)
    cokriging = hr.CoKrigingRegressor(n_jobs=data.n_threads)
    yield Case("CoKrigingRegressor.fit", partial(cokriging.fit, data.X, outputs), {"GPy": fit_coregionalization})
