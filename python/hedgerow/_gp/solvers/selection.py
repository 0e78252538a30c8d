"""The registry of solvers, and the policy of solver="auto".

The thresholds are heuristics. bench/scaling/gaussian_processes.py measures the distance between the resulting
predictions and the exact ones just above 4,000 and 10,000 points.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hedgerow import _core
from hedgerow._gp.solvers.base import MAX_EXCESS_VARIANCE, Solver, SolverOptions
from hedgerow._gp.solvers.context import KernelContext
from hedgerow._gp.solvers.dense import DenseSolver
from hedgerow._gp.solvers.inducing import MAX_DEFAULT_POINTS, InducingSolver
from hedgerow._gp.solvers.state_space import StateSpaceSolver
from hedgerow._gp.solvers.vecchia import VecchiaSolver
from hedgerow._utils.cache import Cache
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._program import KernelProgram

SOLVERS: frozendict[str, type[Solver]] = frozendict(
    (solver.name, solver) for solver in (DenseSolver, StateSpaceSolver, VecchiaSolver, InducingSolver)
)
SOLVER_NAMES = ("auto", *SOLVERS)

# "auto" starts with the dense solver up to these sizes. For a kernel written in Python, it does so while affordable.
_MAX_DENSE_POINTS = 4000
_MAX_DENSE_POINTS_IF_MARKOV = 500
_MAX_DENSE_POINTS_FOR_COMPONENTS = 8000
_MAX_DENSE_POINTS_FOR_LAPLACE = 3000  # a likelihood evaluation takes several factorizations

_PREDICTION_NEIGHBOR_COUNTS = (60, 120, 240)
_MAX_POINTS_FOR_DOUBLED_NEIGHBORS = 40_000  # if no count above is accurate, twice the last is used up to this size
_N_TEST_POINTS = 32
_REFERENCE_NEIGHBOR_FACTOR = 4  # a prediction from this many times the neighbors stands for the exact one
# Under heavy noise any count meets MAX_EXCESS_VARIANCE, so the latent variance is limited too, to this multiple.
_MAX_LATENT_VARIANCE_RATIO = 1.5
_SMALL_INDUCING_SET = 96
_DECISIVE_VARIANCE_RATIO = 0.25  # of inducing points' residual variance to the neighbors' latent variance


def restrict_to_components(options: SolverOptions, estimator_name: str) -> SolverOptions:
    """Return the options for a multi-component process, or raise if the requested solver does not support one."""
    description = f"{estimator_name} with gradients, a vector field or correlated outputs"
    _check_support(options, description, lambda solver: solver.supports_components)
    return replace(options, max_dense_points=_MAX_DENSE_POINTS_FOR_COMPONENTS)


def restrict_to_laplace(options: SolverOptions, estimator_name: str) -> SolverOptions:
    """Return the options for Laplace inference, or raise if the requested solver does not support it."""
    _check_support(options, estimator_name, lambda solver: solver.supports_laplace)
    return replace(options, max_dense_points=_MAX_DENSE_POINTS_FOR_LAPLACE)


def _check_support(options: SolverOptions, description: str, is_supported: Callable[[type[Solver]], bool]) -> None:
    names = ["auto", *(name for name, solver in SOLVERS.items() if is_supported(solver))]
    if options.name not in names:
        listed_names = f"{', '.join(map(repr, names[:-1]))} or {names[-1]!r}"
        raise ValueError(f"{description} takes solver={listed_names}; got {options.name!r}.")


def select_search_solver(options: SolverOptions, program: KernelProgram, n_points: int) -> type[Solver]:
    """Return the solver with which the hyperparameters are optimized."""
    if options.name == StateSpaceSolver.name and not program.has_state_space_form:
        raise ValueError(
            "solver='state_space' needs a kernel in one column that is a sum of OrnsteinUhlenbeck, Matern with nu "
            "0.5, 1.5 or 2.5, Wiener, BrownianBridge, Constant and Linear terms, with at most 16 states. "
            "Use solver='auto'."
        )
    if options.name != "auto":
        return SOLVERS[options.name]
    if options.max_dense_points:
        is_dense = n_points <= options.max_dense_points and DenseSolver.is_affordable(n_points)
        return DenseSolver if is_dense else InducingSolver
    if n_points > _MAX_DENSE_POINTS_IF_MARKOV and program.has_state_space_form:
        return StateSpaceSolver
    if (n_points <= _MAX_DENSE_POINTS or not program.is_native) and DenseSolver.is_affordable(n_points):
        return DenseSolver
    return InducingSolver if options.n_inducing and not options.n_neighbors else VecchiaSolver


def needs_new_solver(options: SolverOptions, solver: Solver, new_points: KernelContext) -> bool:
    """Whether points that `partial_fit` added require another solver, or other inducing points."""
    is_too_expensive = options.name == "auto" and not solver.is_affordable(new_points.data.n_points)
    return is_too_expensive or not solver.is_accurate_at(new_points)


def select_final_solver(
    options: SolverOptions, solver: Solver, model: _core.GaussianProcessModel, context: KernelContext
) -> Solver:
    """After a search with Vecchia's solver, return the cheapest solver whose predictions are nearly exact.

    The result is `solver` itself if nothing needs to change.
    """
    if options.n_neighbors or not isinstance(solver, VecchiaSolver) or not context.program.is_native:
        return solver
    n_points = len(context.points)
    accuracy = _NeighborAccuracy(model, context)
    accurate_count = next(filter(accuracy.is_accurate, _PREDICTION_NEIGHBOR_COUNTS), None)
    is_default_accurate = accurate_count == solver.n_prediction_neighbors
    if not is_default_accurate:
        fallback_count = _PREDICTION_NEIGHBOR_COUNTS[-1] * (2 if n_points <= _MAX_POINTS_FOR_DOUBLED_NEIGHBORS else 1)
        solver = replace(solver, n_prediction_neighbors=accurate_count or fallback_count)
    if options.name != "auto":
        return solver

    fallback: Solver = solver
    if context.nuggets.min() > 0:
        # No small neighborhood detects a weak signal with a long length scale, so a small inducing set is always tried.
        max_points = _SMALL_INDUCING_SET if is_default_accurate else MAX_DEFAULT_POINTS
        inducing_solver = InducingSolver.from_context(options, context, max_points)
        excess_variance = inducing_solver.compute_excess_variance(context)
        neighbor_variance = accuracy.compute_latent_variance(solver.n_prediction_neighbors)
        variance_ratio = excess_variance * context.median_nugget / neighbor_variance
        max_ratio = _DECISIVE_VARIANCE_RATIO if accurate_count else 1
        if excess_variance < MAX_EXCESS_VARIANCE and variance_ratio < max_ratio:
            return inducing_solver
        if variance_ratio < _DECISIVE_VARIANCE_RATIO:
            fallback = inducing_solver
    if accurate_count:
        return solver
    return DenseSolver() if DenseSolver.is_affordable(n_points) else fallback


class _NeighborAccuracy:
    """Compares the variances of a few training points, conditional on different numbers of neighbors."""

    def __init__(self, model: _core.GaussianProcessModel, context: KernelContext) -> None:
        self._context = context
        self._rows = np.random.default_rng(0).choice(len(context.points), _N_TEST_POINTS).tolist()
        self._model = model
        self._cache = Cache()

    def _compute_variances(self, n_neighbors: int) -> FloatArray:
        def compute() -> FloatArray:
            variances = self._model.compute_conditional_variances(self._rows, n_neighbors, self._context.n_threads)
            return variances + 1e-300  # they are divisors

        return self._cache.get_or_compute(n_neighbors, compute)

    def compute_latent_variance(self, n_neighbors: int) -> float:
        latent_variances = self._compute_variances(n_neighbors) - self._context.nuggets[self._rows]
        return float(np.mean(latent_variances)) + 1e-12 * self._context.median_nugget  # positive despite rounding

    def is_accurate(self, n_neighbors: int) -> bool:
        n_reference = _REFERENCE_NEIGHBOR_FACTOR * n_neighbors
        variance_ratio = np.mean(self._compute_variances(n_neighbors) / self._compute_variances(n_reference))
        max_latent_variance = _MAX_LATENT_VARIANCE_RATIO * self.compute_latent_variance(n_reference)
        is_latent_accurate = self.compute_latent_variance(n_neighbors) <= max_latent_variance
        return bool(variance_ratio < 1 + MAX_EXCESS_VARIANCE) and is_latent_accurate
