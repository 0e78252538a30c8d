"""Multi-component processes: correlated outputs, a function with its derivatives, or the axes of a vector field.

All components form one process, whose points have an extra last column with the component's code.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hedgerow._gp.data import Observations, TrainingData
from hedgerow._gp.fitting import fit_program
from hedgerow._gp.interfaces import QueryNoise
from hedgerow._gp.options import FitOptions
from hedgerow._gp.posterior import Posterior
from hedgerow._gp.solvers.selection import restrict_to_components
from hedgerow._gp.trend import JointTrend
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._parameters import NOISE, Parameter
from hedgerow.kernels._program import KernelProgram

# Heuristics: optimize="auto" uses MCMC if any component has few rows, as long as the total keeps it fast.
_MIN_COMPONENT_ROWS_WITHOUT_MCMC = 50
_MAX_TOTAL_ROWS_FOR_MCMC = 250


class ComponentPosterior(NamedTuple):
    """Implements `OutputPosterior` for one component, whose values are `offset + scale * process`."""

    process: Posterior
    code: int
    offset: float
    scale: float

    @property
    def program(self) -> KernelProgram:
        return self.process.program

    def standardize_noise(self, noise: QueryNoise) -> QueryNoise:
        return None if noise is None else noise / self.scale**2

    def _find_training_rows(self) -> IntArray:
        return np.flatnonzero(self.process.data.observations.X[:, -1] == self.code)

    def _unscale_moments(self, means: FloatArray, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
        return self.offset + self.scale * means, self.scale**2 * variances

    def get_mean_noise_variance(self) -> float:
        if self.process.data.noise_variances is None:
            return 0.0
        point_indices = self.process.data.point_indices[self._find_training_rows()]
        return float(self.process.data.noise_variances[point_indices].mean()) * self.scale**2

    def predict_mean(self, points: FloatArray, n_threads: int) -> FloatArray:
        return self.offset + self.scale * self.process.predict_mean(_append_code(points, self.code), n_threads)

    def predict_moments(self, points: FloatArray, noise: QueryNoise, n_threads: int) -> tuple[FloatArray, FloatArray]:
        points = _append_code(points, self.code)
        return self._unscale_moments(*self.process.predict_moments(points, self.standardize_noise(noise), n_threads))

    def predict_covariance(
        self, points: FloatArray, noise: QueryNoise, n_threads: int
    ) -> tuple[FloatArray, FloatArray]:
        points = _append_code(points, self.code)
        return self._unscale_moments(*self.process.predict_covariance(points, self.standardize_noise(noise), n_threads))

    def predict_quantiles(
        self, points: FloatArray, levels: FloatArray, noise: QueryNoise, n_threads: int
    ) -> FloatArray:
        points = _append_code(points, self.code)
        quantiles = self.process.predict_quantiles(points, levels, self.standardize_noise(noise), n_threads)
        return self.offset + self.scale * quantiles

    def draw_samples(
        self, points: FloatArray, n_samples: int, noise: QueryNoise, rng: np.random.Generator, n_threads: int
    ) -> FloatArray:
        points = _append_code(points, self.code)
        samples = self.process.draw_samples(points, n_samples, self.standardize_noise(noise), rng, n_threads)
        return self.offset + self.scale * samples

    def predict_gradients(self, points: FloatArray, n_threads: int) -> FloatArray:
        return self.scale * self.process.predict_gradients(_append_code(points, self.code), n_threads)[:, :-1]

    def predict_leave_one_out(self, include_noise: bool, n_threads: int) -> FloatArray:
        means, variances = self.process.predict_leave_one_out(include_noise, n_threads)[:, self._find_training_rows()]
        return np.array(self._unscale_moments(means, variances))


@dataclass
class JointPosterior:
    """Implements `OutputPosteriors` for the components that are predicted, which exclude derivatives."""

    process: Posterior
    codes: list[int]
    offsets: list[float]
    scales: list[float]
    log_likelihood: float  # in the units of y

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: int) -> ComponentPosterior:
        return ComponentPosterior(self.process, self.codes[index], self.offsets[index], self.scales[index])

    def __iter__(self) -> Iterator[ComponentPosterior]:
        return (self[index] for index in range(len(self)))

    def get_trend_coefficients(self) -> FloatArray:
        """Return an array of shape (n_components, n_terms)."""
        coefficients = self.process.optimum.get_trend_coefficients() * np.array(self.scales)[:, None]
        coefficients[:, :1] += np.array(self.offsets)[:, None]
        return coefficients

    def get_component_noise(self) -> FloatArray:
        """Return the values of the parameters from `create_noise_parameters`, which end the program."""
        n_components = len(self.process.program.component_codes)
        return self.process.optimum.unscaled_hyperparameters[-1 - n_components : -1]

    def draw_joint_samples(
        self,
        points: FloatArray,
        n_samples: int,
        noise_by_output: list[QueryNoise],
        rng: np.random.Generator,
        n_threads: int,
    ) -> list[FloatArray]:
        """Return an array of shape (n_points, n_samples) for each component."""
        noise_blocks = [
            np.broadcast_to(noise / scale**2, len(points))
            for noise, scale in zip(noise_by_output, self.scales, strict=True)
            if noise is not None
        ]
        stacked_noise = np.concatenate(noise_blocks) if noise_blocks else None
        stacked_points = np.concatenate([_append_code(points, code) for code in self.codes])
        samples = self.process.draw_samples(stacked_points, n_samples, stacked_noise, rng, n_threads)
        blocks = np.split(samples, len(self))
        return [block * component.scale + component.offset for block, component in zip(blocks, self, strict=True)]


def fit_joint_posterior(
    options: FitOptions,
    program: KernelProgram,
    *,
    noise: Parameter,
    trend: JointTrend,
    components: Sequence[Observations],
    scales: Sequence[float],
) -> JointPosterior:
    """`components` and `scales` follow the order of the program's codes, in which derivatives come last."""
    n_outputs = trend.n_blocks
    offsets = [
        float(component.y.mean()) if trend.terms and index < n_outputs else 0.0
        for index, component in enumerate(components)
    ]
    observations = _stack_components(components, program.component_codes, offsets, scales)
    program.check_domain(observations.X)
    if trend.degree > 0 and np.linalg.matrix_rank(trend.compute_basis(observations.X)) < len(trend.terms):
        raise ValueError("An output has too few distinct rows to estimate its trend. Use a trend of lower degree.")
    row_counts = [len(component.y) for component in components]
    is_sparse = min(row_counts) < _MIN_COMPONENT_ROWS_WITHOUT_MCMC and sum(row_counts) <= _MAX_TOTAL_ROWS_FOR_MCMC
    options = replace(
        options, solver=restrict_to_components(options.solver, options.estimator_name), has_sparse_component=is_sparse
    )
    data = TrainingData.from_observations(observations, trend, merge_replicates=not program.has_kernel_noise)
    process = fit_program(options, program, noise, data)
    return JointPosterior(
        process=process,
        codes=list(program.component_codes[:n_outputs]),
        offsets=offsets[:n_outputs],
        scales=list(scales[:n_outputs]),
        log_likelihood=process.optimum.log_likelihood - float(np.log(scales) @ row_counts),
    )


def create_noise_parameters(variances: Sequence[float | None], component_names: Sequence[str]) -> list[Parameter]:
    """Return a noise variance for each component. It is fitted if its value is None."""
    return [
        Parameter(NOISE, variance, is_free=variance is None, display_name=f"noise[{name}]")
        for variance, name in zip(variances, component_names, strict=True)
    ]


def _append_code(points: FloatArray, code: int) -> FloatArray:
    return np.column_stack([points, np.full(len(points), code)])


def _stack_components(
    components: Sequence[Observations], codes: Sequence[int], offsets: Sequence[float], scales: Sequence[float]
) -> Observations:
    blocks = []
    for (points, y, noise_variances), code, offset, scale in zip(components, codes, offsets, scales, strict=True):
        noise = np.zeros(len(y)) if noise_variances is None else noise_variances / scale**2
        blocks.append((_append_code(points, code), (y - offset) / scale, noise))
    points, y, noise = map(np.concatenate, zip(*blocks, strict=True))
    return Observations(points, y, noise if noise.any() else None)
