"""Fits the posterior of one output with Gaussian noise, and extends it with new rows."""

import math
from dataclasses import replace

import numpy as np

from hedgerow._data import Schema
from hedgerow._gp.conditioned import JITTERS, ConditionedProcess, create_not_positive_definite_error
from hedgerow._gp.data import Observations, TrainingData
from hedgerow._gp.optimization.mcmc import run_mcmc, should_run_mcmc
from hedgerow._gp.optimization.planning import create_search_plan
from hedgerow._gp.optimization.search import HyperparameterSearch, should_select_matern_order
from hedgerow._gp.optimization.space import SearchSpace, create_fixed_plan
from hedgerow._gp.options import FitOptions
from hedgerow._gp.posterior import Posterior
from hedgerow._gp.program_transforms import extract_noise_parameter
from hedgerow._gp.solvers.base import SolverOptions
from hedgerow._gp.solvers.context import KernelContext
from hedgerow._gp.solvers.selection import needs_new_solver
from hedgerow._gp.trend import Trend
from hedgerow._utils.blas import one_blas_thread
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.types import FloatArray
from hedgerow._utils.warnings import warn
from hedgerow.kernels._parameters import NOISE, Parameter
from hedgerow.kernels._program import KernelProgram

# With a fixed noise under this fraction of y's variance, a search without jitter would stall at singular matrices.
_MIN_NOISE_WITHOUT_JITTER = 1e-9
_MIN_RELATIVE_NOISE = 1e-13  # of the kernel's diagonal. Below it, a factorization succeeds or fails by rounding.
_DIAGONAL_SAMPLE_SIZE = 64
_SYMMETRY_SAMPLE_SIZE = 8
_SYMMETRY_TOLERANCE = 1e-6
_SKLEARN_DEFAULT_BOUNDS = (1e-5, 1e5)
_BOUND_TOLERANCE = 1e-3  # in the logarithm
# Heuristic: on y of at least this scale, a variance at its lower bound only means that the term is not needed.
_MIN_ORDINARY_Y_SCALE = 0.1
# Heuristic: jitter is reported if a residual exceeds this fraction of y's scale plus this many noise deviations.
_MAX_RELATIVE_RESIDUAL = 1e-2
_MAX_RESIDUAL_Z = 6


def create_zero_noise() -> Parameter:
    return Parameter(NOISE, 0.0, is_free=False)


def compile_kernel(options: FitOptions, schema: Schema, observations: Observations) -> tuple[KernelProgram, Parameter]:
    """Return the kernel's program, and the noise variance as a parameter."""
    program = options.kernel._compile(schema)
    if program.white_noise_indices and not options.noise:
        # Unlike a White term, the model's noise allows replicates to be merged.
        return program, extract_noise_parameter(program)
    if options.method is None and options.noise is None:
        if observations.noise_variances is None and not program.has_kernel_noise:
            raise ValueError("With optimize=False nothing is fitted, so give the noise variance, as in noise=0.1.")
        return program, create_zero_noise()
    return program, Parameter(NOISE, options.noise, is_free=options.noise is None, display_name="noise")


def fit_posterior(
    options: FitOptions, schema: Schema, observations: Observations, emit_warnings: bool = True
) -> Posterior:
    """Fit a process with a single component."""
    program, noise = compile_kernel(options, schema, observations)
    if program.component_codes:
        raise ValueError(f"{options.estimator_name} takes no vector field kernel. Use GaussianProcessRegressor.")
    program.check_domain(observations.X)
    trend = Trend.from_points(options.trend_degree, observations.X, program.numeric_columns)
    if observations.noise_variances is not None and not observations.noise_variances.any():
        observations = observations._replace(noise_variances=None)
    if not program.is_native:
        _check_symmetry(program, observations.X[:_SYMMETRY_SAMPLE_SIZE])
    data = TrainingData.from_observations(observations, trend, merge_replicates=not program.has_kernel_noise)
    return fit_program(options, program, noise, data, emit_warnings)


def fit_program(
    options: FitOptions, program: KernelProgram, noise: Parameter, data: TrainingData, emit_warnings: bool = True
) -> Posterior:
    """Estimate the hyperparameters of a compiled kernel, and condition on `data`."""
    if noise.value == 0:
        data = data.ignore_duplicates()
    plan = create_search_plan(options, program, noise, data)
    if emit_warnings and options.method and data.has_zero_residuals:
        warn("y does not vary about the trend, so its scale is unknown, and no hyperparameter is fitted.")
    search_data = data.drop_accidental_duplicates() if options.uses_priors and noise.is_free else data
    n_threads = options.get_thread_count(program)
    with one_blas_thread:
        with open_progress_bar(options.verbose, None, "likelihood") as report_progress:
            search = HyperparameterSearch(
                program=program,
                data=search_data,
                plan=plan,
                solver_options=options.solver,
                n_threads=n_threads,
                seed=options.seed,
                selects_matern_order=should_select_matern_order(options, plan, search_data.n_points),
                report_progress=report_progress,
            )
            optimum = _search_with_minimal_jitter(search)
        if should_run_mcmc(options, plan.space, search_data.n_points):
            posterior = run_mcmc(options, optimum, plan.space)
        else:
            posterior = Posterior(optimum)
    if search_data is not data:
        posterior = posterior.replace_data(data, n_threads, is_extension=False)
    if emit_warnings:
        _warn_if_jitter_distorts_fit(posterior.optimum, n_threads)
        _warn_if_at_default_bound(posterior.optimum, [*program.parameters, noise], plan.space)
    return posterior


def extend_posterior(
    posterior: Posterior, new_observations: Observations, solver_options: SolverOptions, n_threads: int
) -> Posterior:
    """Add rows at the same hyperparameters. The solver is selected again if it is inadequate for them."""
    optimum = posterior.optimum
    program = optimum.program
    data = optimum.data.extend(new_observations, merge_replicates=not program.has_kernel_noise)
    values = list(optimum.hyperparameters)
    for index in (*program.amplitude_indices, -1):
        values[index] *= optimum.variance_scale / data.y_scale**2
    new_point_indices = data.point_indices[len(optimum.data.y) :]
    new_points = KernelContext(program, values, data, new_point_indices, n_threads)
    if not needs_new_solver(solver_options, optimum.solver, new_points):
        return posterior.replace_data(data, n_threads, is_extension=True)
    search = HyperparameterSearch(
        program=program, data=data, plan=create_fixed_plan(values), solver_options=solver_options, n_threads=n_threads
    )
    with one_blas_thread:
        return Posterior(_search_with_minimal_jitter(search))


def _search_with_minimal_jitter(search: HyperparameterSearch) -> ConditionedProcess:
    space = search.plan.space
    min_noise = space.values[-1]
    if search.data.noise_variances is not None:
        min_noise += search.data.statistics.noise_variances.min()
    fits_noise = _fits_noise(search.program, space)
    needs_jitter = bool(space.free_parameters) and not fits_noise and min_noise < _MIN_NOISE_WITHOUT_JITTER
    for jitter in JITTERS[1:] if needs_jitter else JITTERS:
        optimum = replace(search, jitter=jitter).find_optimum()
        if optimum and not (fits_noise and jitter == 0 and _is_noise_below_rounding(optimum)):
            return optimum
    raise create_not_positive_definite_error()


def _fits_noise(program: KernelProgram, space: SearchSpace) -> bool:
    if any(parameter.index == len(space.values) - 1 for parameter in space.free_parameters):
        return True
    # The noise variances of components are the program's last parameters.
    return bool(program.component_codes) and program.has_kernel_noise and program.parameters[-1].is_free


def _is_noise_below_rounding(optimum: ConditionedProcess) -> bool:
    """The noise's lower bound is relative to the first term of a sum, whose variance can vanish on noiseless data."""
    subset = slice(None, None, optimum.data.n_points // _DIAGONAL_SAMPLE_SIZE + 1)
    kernel = optimum.program.create_native_kernel()
    points = optimum.data.points[subset]
    variances = kernel.compute_diagonal(optimum.hyperparameters[:-1], points, include_white_noise=False)
    variances *= optimum.variance_scale
    return bool(np.all(optimum.compute_training_noise(subset) < _MIN_RELATIVE_NOISE * variances.mean()))


def _check_symmetry(program: KernelProgram, points: FloatArray) -> None:
    matrix = program.create_native_kernel().compute_matrix(program.get_initial_values(), points, points, n_threads=1)
    if np.abs(matrix - matrix.T).max() > _SYMMETRY_TOLERANCE * np.abs(matrix).max():
        raise ValueError("The function in kernel must be symmetric, but its value changes when X and Y are swapped.")


def _warn_if_at_default_bound(optimum: ConditionedProcess, parameters: list[Parameter], space: SearchSpace) -> None:
    """scikit-learn's default bounds assume y of about unit scale. `optimize="ml"` and `convert` preserve them."""
    for free_parameter in space.free_parameters:
        parameter = parameters[free_parameter.index]
        if parameter.bounds != _SKLEARN_DEFAULT_BOUNDS or parameter.argument_name != "variance":
            continue
        log_value = math.log(optimum.hyperparameters[free_parameter.index])
        is_at_upper = log_value > free_parameter.log_upper - _BOUND_TOLERANCE
        is_at_lower = log_value < free_parameter.log_lower + _BOUND_TOLERANCE
        if is_at_upper or (is_at_lower and optimum.data.y_scale < _MIN_ORDINARY_Y_SCALE):
            warn(
                f"{parameter.display_name} stopped at a bound. Widen its bounds, rescale y, or pass the scikit-learn "
                "kernel itself with optimize='auto'."
            )


def _warn_if_jitter_distorts_fit(optimum: ConditionedProcess, n_threads: int) -> None:
    if not optimum.jitter:
        return
    data = optimum.data
    predictions = optimum.predict_mean(data.points, n_threads)
    residuals = np.abs(predictions - data.y_offset - data.statistics.means * data.y_scale)
    tolerances = _MAX_RELATIVE_RESIDUAL * data.y_scale + _MAX_RESIDUAL_Z * np.sqrt(optimum.compute_training_noise())
    if (residuals > tolerances).any():
        warn(
            f"The kernel is too smooth for this noise variance: with jitter {optimum.jitter:g}, the training residuals "
            f"are up to {residuals.max():.3g}. Use noise='fit'."
        )
