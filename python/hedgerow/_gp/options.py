"""The validated arguments of a fit. Every estimator builds a `FitOptions` and passes it to a fitting function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sklearn.gaussian_process.kernels import Kernel as ScikitLearnKernel

from hedgerow._data import Schema
from hedgerow._gp.conditioned import ConditionedProcess
from hedgerow._gp.solvers.base import SolverOptions
from hedgerow._gp.solvers.selection import SOLVER_NAMES
from hedgerow._gp.trend import TREND_DEGREES
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import FloatArray, SeedLike
from hedgerow._utils.validation import check_integer, check_option, is_real
from hedgerow.kernels import Categorical, Kernel, Matern, convert
from hedgerow.kernels._adapt import adapt_kernel
from hedgerow.kernels._program import KernelProgram

type KernelLike = Kernel | ScikitLearnKernel | Callable[..., FloatArray]

OPTIMIZATION_METHODS = ("auto", "map", "ml", "mcmc")
_MAX_RESTARTS = 10_000
_MIN_DRAWS = 8
_MAX_DRAWS = 10**6
_MAX_SOLVER_SIZE = 10**9  # of n_neighbors and n_inducing


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    estimator_name: str  # for error messages
    kernel: Kernel
    selects_matern_order: bool  # the kernel is the default, whose first leaf is a Matern of unspecified order
    solver: SolverOptions
    noise: float | None  # None to fit it
    trend_degree: int
    method: str | None  # one of OPTIMIZATION_METHODS, or None to use the initial values
    n_restarts: int | None  # None for "auto"
    n_draws: int | None  # None for "auto"
    seed: int
    n_threads: int
    verbose: bool
    has_sparse_component: bool = False  # some hyperparameter depends on few rows, so "auto" uses MCMC

    @property
    def uses_priors(self) -> bool:
        return self.method not in (None, "ml")

    def get_thread_count(self, program: KernelProgram) -> int:
        """A kernel written in Python holds the GIL, so it runs on one thread."""
        return self.n_threads if program.is_native else 1

    def create_fitted_kernel(self, optimum: ConditionedProcess) -> Kernel:
        """Return a copy of the kernel with the fitted values, in the user's units."""
        values = optimum.unscaled_hyperparameters[:-1].tolist()
        # The leaves that a multi-component model appends come last, and are ignored.
        leaf_arguments = list(optimum.program.iter_leaf_arguments(values))
        if self.selects_matern_order:
            leaf_arguments[0]["nu"] = optimum.program.instructions[0].formula.matern_order
        return self.kernel._replace_leaf_arguments(iter(leaf_arguments))


def create_fit_options(
    estimator_name: str,
    schema: Schema,
    points: FloatArray,
    targets: Sequence[FloatArray] = (),
    *,
    kernel: KernelLike | None,
    trend: str,
    optimize: str | bool,
    solver: SolverOptions,
    noise: float | str = "fit",
    n_restarts: int | str = "auto",
    n_draws: int | str = "auto",
    random_state: SeedLike,
    n_jobs: int | None,
    verbose: int,
) -> FitOptions:
    """Validate an estimator's arguments, and adapt its kernel to the training data.

    `targets` has each output's y. It is empty if the kernel describes a process of unit scale.
    """
    method = None if optimize is False else check_option("optimize, unless False,", optimize, OPTIMIZATION_METHODS)
    if kernel is None or method in (None, "ml"):
        resolved_kernel = resolve_kernel(kernel, schema)
    else:
        resolved_kernel = adapt_kernel(kernel, schema, points, targets)._add_categorical_factor(schema)
    trend_degree = TREND_DEGREES[check_option("trend", trend, TREND_DEGREES)]
    if method:
        resolved_kernel = resolved_kernel._resolve_origins(schema, points, has_intercept=trend_degree >= 0)
    return FitOptions(
        estimator_name=estimator_name,
        kernel=resolved_kernel,
        selects_matern_order=kernel is None and not resolved_kernel._is_categorical,
        solver=solver,
        noise=check_noise(noise),
        trend_degree=trend_degree,
        method=method,
        n_restarts=None if n_restarts == "auto" else check_integer("n_restarts", n_restarts, 0, _MAX_RESTARTS),
        n_draws=None if n_draws == "auto" else check_integer("n_draws", n_draws, _MIN_DRAWS, _MAX_DRAWS),
        seed=0 if random_state is None else create_seed("random_state", random_state),
        n_threads=resolve_thread_count(n_jobs),
        verbose=bool(verbose),
    )


def create_solver_options(solver: str, n_neighbors: int | None = None, n_inducing: int | None = None) -> SolverOptions:
    return SolverOptions(
        name=check_option("solver", solver, SOLVER_NAMES),
        n_neighbors=None if n_neighbors is None else check_integer("n_neighbors", n_neighbors, 1, _MAX_SOLVER_SIZE),
        n_inducing=None if n_inducing is None else check_integer("n_inducing", n_inducing, 1, _MAX_SOLVER_SIZE),
    )


def resolve_kernel(kernel: KernelLike | None, schema: Schema) -> Kernel:
    """Convert the argument `kernel` or create the default, with a factor for the categorical columns."""
    if kernel is not None:
        return convert(kernel)._add_categorical_factor(schema)
    if len(schema.nominal_columns) == schema.n_columns:
        return Categorical()
    return Matern()._add_categorical_factor(schema)


def check_noise(noise: object) -> float | None:
    """Return the fixed noise variance, or None if it is to be fitted."""
    if is_real(noise) and 0 <= noise < math.inf:
        return float(noise)
    if isinstance(noise, str) and noise == "fit":
        return None
    raise ValueError(f"noise must be 'fit' or a variance of at least 0; got {noise!r}.")
