"""A Gaussian process conditioned on its training data, at one value of its hyperparameters."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from hedgerow import _core
from hedgerow._gp.data import TrainingData
from hedgerow._gp.solvers.base import Solver
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._program import KernelProgram

# Relative increases of the kernel's diagonal. A fit uses the first with which the matrix can be factorized.
JITTERS = (0.0, 1e-12, 1e-10, 1e-8, 1e-6)


def create_not_positive_definite_error() -> ValueError:
    return ValueError(
        "The covariance matrix is not positive definite, even with jitter. Check the kernel's values against the "
        "scale of X and y, or raise noise."
    )


@dataclass(kw_only=True)
class ConditionedProcess:
    """All results are in the units of y. Callers limit BLAS to one thread."""

    program: KernelProgram
    data: TrainingData
    hyperparameters: list[float]  # the kernel's, then any of the likelihood, then the noise variance
    variance_scale: float  # the covariance of y is this times the covariance at `hyperparameters`
    jitter: float
    solver: Solver
    standardized_log_likelihood: float
    model: _core.GaussianProcessModel

    @classmethod
    def from_hyperparameters(
        cls,
        *,
        program: KernelProgram,
        data: TrainingData,
        hyperparameters: list[float],
        variance_scale: float,
        jitter: float,
        solver: Solver,
        n_threads: int,
        template: Self | None = None,
        prefix: Self | None = None,
    ) -> Self:
        """Factorize the covariance, with more than `jitter` if necessary.

        Two optional processes save work: `template` has the same data and solver, and `prefix` has the same
        hyperparameters and solver on the first points of `data`.
        """
        solver.check_memory(data.n_points, len(hyperparameters))
        if template:
            model = template.model.clone_with_kernel(program.create_native_kernel())
        else:
            model = solver.create_model(program, data, n_threads)
        for trial_jitter in (value for value in JITTERS if value >= jitter):
            if prefix and prefix.jitter == trial_jitter:
                solver.reuse_factorization(model, prefix.model)
            log_likelihood = model.condition(hyperparameters, variance_scale / data.y_scale**2, trial_jitter, n_threads)
            if math.isfinite(log_likelihood):
                return cls(
                    program=program,
                    data=data,
                    hyperparameters=hyperparameters,
                    variance_scale=variance_scale,
                    jitter=trial_jitter,
                    solver=solver,
                    standardized_log_likelihood=log_likelihood,
                    model=model,
                )
        raise create_not_positive_definite_error()

    def replace_data(self, data: TrainingData, n_threads: int, is_extension: bool) -> Self:
        """Condition on `data` at the same hyperparameters. With `is_extension`, it starts with the current points."""
        return self.from_hyperparameters(
            program=self.program,
            data=data,
            hyperparameters=self.hyperparameters,
            variance_scale=self.variance_scale,
            jitter=self.jitter,
            solver=self.solver,
            n_threads=n_threads,
            prefix=self if is_extension else None,
        )

    @property
    def log_likelihood(self) -> float:
        return float(self.standardized_log_likelihood - self.data.n_effective_rows * math.log(self.data.y_scale))

    @property
    def unscaled_hyperparameters(self) -> FloatArray:
        return unscale_hyperparameters(self.program, np.array(self.hyperparameters), self.variance_scale)

    def get_trend_coefficients(self) -> FloatArray:
        coefficients = self.model.get_trend_coefficients() * self.data.y_scale
        coefficients[:1] += self.data.y_offset
        return self.data.trend.unscale_coefficients(coefficients)

    def compute_noise(self, points: FloatArray) -> FloatArray | float:
        """Return the fitted noise variance of a new observation, which excludes any `noise_variance`."""
        white_noise = self.program.compute_white_noise(self.hyperparameters[:-1], points)
        return (self.hyperparameters[-1] + white_noise) * self.variance_scale

    def compute_training_noise(self, subset: slice = slice(None)) -> FloatArray:
        """Return the total noise variance of one row at each training point."""
        data = self.data
        return self.compute_noise(data.points[subset]) + data.statistics.noise_variances[subset] * data.y_scale**2

    def predict(self, points: FloatArray, return_variances: bool, n_threads: int) -> tuple[FloatArray, FloatArray]:
        """Return the latent function's means, and its variances or an empty array."""
        data = self.data
        means, variances = self.model.predict(points, data.trend.compute_basis(points), return_variances, n_threads)
        return means * data.y_scale + data.y_offset, variances * self.variance_scale

    def predict_mean(self, points: FloatArray, n_threads: int) -> FloatArray:
        return self.predict(points, False, n_threads)[0]

    def predict_covariance(self, points: FloatArray, n_threads: int) -> tuple[FloatArray, FloatArray]:
        """Return the latent function's means and covariance matrix."""
        means, covariance = self.model.predict_covariance(points, self.data.trend.compute_basis(points), n_threads)
        covariance *= self.variance_scale
        return means * self.data.y_scale + self.data.y_offset, covariance

    def predict_cross_covariance(self, left: FloatArray, right: FloatArray, n_threads: int) -> FloatArray:
        """Return the latent covariances, of shape (len(left), len(right)). `left` should be the smaller set."""
        left_basis = self.data.trend.compute_basis(left)
        right_basis = self.data.trend.compute_basis(right)
        return (
            self.model.predict_cross_covariance(left, left_basis, right, right_basis, n_threads) * self.variance_scale
        )

    def predict_gradients(self, points: FloatArray, n_threads: int) -> FloatArray:
        gradients = self.model.predict_gradients(points, n_threads)
        self.data.trend.add_gradients(points, self.model.get_trend_coefficients(), gradients)
        return gradients * self.data.y_scale

    def predict_leave_one_out(self, n_threads: int) -> tuple[FloatArray, FloatArray]:
        """Return the latent function's mean and variance at each training row, conditional on the other rows."""
        data = self.data
        indices = data.point_indices
        self.solver.check_memory(data.n_points, n_hyperparameters=0)
        point_means = data.statistics.means[indices]
        row_noise = self.hyperparameters[-1] + data.statistics.noise_variances[indices]
        kernel_noise = self.compute_noise(data.points[indices]) / self.variance_scale - self.hyperparameters[-1]

        # Condition on the other points.
        residuals, point_variances = self.model.compute_leave_one_out(n_threads)[:, indices]
        means = point_means - residuals
        variances = np.maximum(point_variances - row_noise / data.statistics.counts[indices] - kernel_noise, 0)

        # Condition on the mean of the other rows at the same point.
        n_replicates = np.bincount(indices)[indices] - 1
        rows = n_replicates > 0
        standardized_y = (data.y - data.y_offset) / data.y_scale
        replicate_means = point_means[rows] + (point_means - standardized_y)[rows] / n_replicates[rows]
        replicate_noise = row_noise[rows] / n_replicates[rows]
        prior_weights = replicate_noise / np.maximum(variances[rows] + replicate_noise, 1e-300)
        means[rows] = replicate_means + prior_weights * (means[rows] - replicate_means)
        variances[rows] = (1 - prior_weights) * replicate_noise

        # A row that alone identifies a trend term has an infinite variance, and gets the mean of the other rows.
        fallback_means = (data.y.sum() - data.y) / max(len(data.y) - 1, 1)
        means = np.where(np.isinf(variances), fallback_means, means * data.y_scale + data.y_offset)
        return means, variances * self.variance_scale

    def sample_directly(self, points: FloatArray, n_samples: int, seed: int, n_threads: int) -> FloatArray:
        """Return (n_points, n_samples) of the latent function, from a solver that needs no covariance matrix."""
        basis = self.data.trend.compute_basis(points)
        means, samples = self.model.sample_errors(points, basis, n_samples, seed, n_threads)
        samples *= math.sqrt(self.variance_scale)
        samples += means * self.data.y_scale + self.data.y_offset
        return samples.T

    def sample_trend_coefficients(self, n_samples: int, rng: np.random.Generator) -> FloatArray:
        """Return (n_terms, n_samples) coefficients of the trend's basis, for `y - y_offset`."""
        precision_factor = np.triu(self.model.get_trend_precision_factor())
        normals = rng.standard_normal((len(precision_factor), n_samples))
        errors = np.linalg.solve(precision_factor, normals) * math.sqrt(self.variance_scale)
        return np.asarray(self.model.get_trend_coefficients()[:, None] * self.data.y_scale + errors)


def unscale_hyperparameters(
    program: KernelProgram, hyperparameters: FloatArray, variance_scale: FloatArray | float
) -> FloatArray:
    """Convert hyperparameters (on axis 0) to the units of y. A White term that serves as the noise gets its value."""
    values = np.array(hyperparameters)
    values[[*program.amplitude_indices, -1]] *= variance_scale
    if program.noise_index is not None:
        values[program.noise_index] = values[-1]
        values[-1] = 0
    return values
