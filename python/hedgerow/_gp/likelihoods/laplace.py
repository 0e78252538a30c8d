"""Laplace inference for any registered likelihood, with any solver that has `supports_laplace`.

The core replaces the likelihood by Gaussian pseudo-observations, so the result is an ordinary `Posterior` of the
latent function.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, override

import numpy as np

from hedgerow import _core
from hedgerow._data import Schema
from hedgerow._gp.conditioned import ConditionedProcess, create_not_positive_definite_error
from hedgerow._gp.data import Observations, TrainingData
from hedgerow._gp.fitting import create_zero_noise
from hedgerow._gp.likelihoods.base import Likelihood, LikelihoodParameter, Targets
from hedgerow._gp.optimization.planning import create_search_plan
from hedgerow._gp.optimization.search import HyperparameterSearch, should_select_matern_order
from hedgerow._gp.optimization.space import SearchPlan
from hedgerow._gp.options import FitOptions
from hedgerow._gp.posterior import Posterior
from hedgerow._gp.solvers.selection import restrict_to_laplace
from hedgerow._gp.trend import Trend
from hedgerow._utils.blas import one_blas_thread
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._program import KernelProgram

# In nats. The latent mode is computed iteratively, and a finer search would follow the errors in it.
_MIN_TOLERANCE = 0.01


class LaplaceFit(NamedTuple):
    posterior: Posterior  # of the latent function
    likelihood_parameters: list[float]
    log_marginal_likelihood: float


@dataclass(frozen=True, kw_only=True)
class _LaplaceData(TrainingData):
    """Training data that attach a likelihood to every model that a solver creates from them."""

    likelihood_name: str
    n_likelihood_parameters: int
    targets: Targets

    @override
    def create_native_observations(self, subset: IntArray | slice) -> _core.Observations:
        """`subset` must be in increasing order."""
        y, offsets = self.targets
        # Rows are sorted within each point too, so that no result depends on their order.
        sort_keys = (y, self.point_indices) if offsets is None else (offsets, y, self.point_indices)
        order = np.lexsort(sort_keys)
        rows = order[np.isin(self.point_indices[order], np.arange(self.n_points)[subset])]
        observations = super().create_native_observations(subset)
        observations.set_likelihood(
            name=self.likelihood_name,
            n_parameters=self.n_likelihood_parameters,
            y=y[rows],
            offsets=None if offsets is None else offsets[rows],
            row_starts=np.append(0, np.bincount(self.point_indices)[subset].cumsum()),
        )
        return observations


def fit_laplace(
    options: FitOptions, schema: Schema, points: FloatArray, likelihood: Likelihood, targets: Targets
) -> LaplaceFit:
    """Fit the kernel's and the likelihood's parameters, and approximate the latent function's posterior."""
    program = options.kernel._compile(schema)
    if program.component_codes:
        raise ValueError(f"{options.estimator_name} takes no vector field kernel.")
    data = _create_training_data(options, program, points, targets.y, likelihood.estimate_pseudo_noise(targets))
    parameters = likelihood.create_parameters(targets)
    laplace_data = _LaplaceData(
        **vars(data), likelihood_name=likelihood.name, n_likelihood_parameters=len(parameters), targets=targets
    )
    kernel_plan = create_search_plan(options, program, create_zero_noise(), laplace_data)
    plan = _add_likelihood_parameters(kernel_plan, parameters)
    solver_options = restrict_to_laplace(options.solver, options.estimator_name)
    n_threads = options.get_thread_count(program)
    with one_blas_thread, open_progress_bar(options.verbose, None, "likelihood") as report_progress:
        search = HyperparameterSearch(
            program=program,
            data=laplace_data,
            plan=plan,
            solver_options=solver_options,
            n_threads=n_threads,
            seed=options.seed,
            selects_matern_order=should_select_matern_order(options, plan, len(points)),
            report_progress=report_progress,
            min_tolerance=_MIN_TOLERANCE,
        )
        optimum = search.find_optimum()
        if optimum is None:
            raise create_not_positive_definite_error()
        posterior = _condition_on_pseudo_observations(optimum, data, options.method == "auto", n_threads)
    return LaplaceFit(
        posterior=posterior,
        likelihood_parameters=optimum.hyperparameters[len(program.parameters) : -1],
        log_marginal_likelihood=optimum.standardized_log_likelihood + likelihood.compute_log_constant(targets),
    )


def _create_training_data(
    options: FitOptions, program: KernelProgram, points: FloatArray, y: FloatArray, pseudo_noise: FloatArray
) -> TrainingData:
    """Group the rows by point. The latent function has a fixed scale, so y is not standardized."""
    program.check_domain(points)
    trend = Trend.from_points(options.trend_degree, points, program.numeric_columns)
    # With a White term, each row has a separate latent value.
    data = TrainingData.from_observations(Observations(points, y), trend, merge_replicates=not program.has_kernel_noise)
    harmonic_mean_noise = np.bincount(data.point_indices) / np.bincount(data.point_indices, 1 / pseudo_noise)
    return replace(data, noise_variances=harmonic_mean_noise, y_offset=0.0, y_scale=1.0, has_zero_residuals=False)


def _add_likelihood_parameters(plan: SearchPlan, parameters: tuple[LikelihoodParameter, ...]) -> SearchPlan:
    """Insert the likelihood's parameters between the kernel's and the noise variance."""
    *values, noise = plan.space.values
    free_parameters = list(plan.space.free_parameters)
    log_starts = []
    for parameter in parameters:
        if parameter.lower < parameter.upper:
            log_start = math.log(parameter.initial_value)
            free_parameter = _core.FreeParameter(
                index=len(values),
                log_lower=math.log(parameter.lower),
                log_upper=math.log(parameter.upper),
                box_cox_power=parameter.box_cox_power,
                log_prior_median=log_start,
                prior_scale=math.inf,
            )
            free_parameters.append(free_parameter)
            log_starts.append(log_start)
        values.append(parameter.initial_value)
    space = plan.space._replace(values=[*values, noise], free_parameters=free_parameters)
    return plan._replace(space=space, starts=[start + log_starts for start in plan.starts])


def _condition_on_pseudo_observations(
    optimum: ConditionedProcess, data: TrainingData, refine: bool, n_threads: int
) -> Posterior:
    """With `refine`, the approximation is moved from the posterior's mode toward its mean."""
    pseudo_y, pseudo_noise = optimum.model.compute_pseudo_observations(refine, n_threads)
    point_indices = np.arange(len(pseudo_y), dtype=np.int32)
    kernel_values = optimum.hyperparameters[: len(optimum.program.parameters)]
    process = ConditionedProcess.from_hyperparameters(
        program=optimum.program,
        data=replace(data, noise_variances=pseudo_noise, y=pseudo_y, point_indices=point_indices),
        hyperparameters=[*kernel_values, 0.0],
        variance_scale=1.0,
        jitter=0.0,
        solver=optimum.solver,
        n_threads=n_threads,
    )
    return Posterior(process)
