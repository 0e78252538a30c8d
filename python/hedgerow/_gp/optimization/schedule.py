"""The subset sizes and the tolerances of a hyperparameter search.

All constants are heuristics that trade time for objective value. No study varies them one at a time.
bench/accuracy/heuristics.py compares the resulting optima with those of more restarts.
"""

from typing import NamedTuple

from hedgerow._gp.solvers.base import Solver
from hedgerow._gp.solvers.dense import DenseSolver

# Initial trust-region radii.
COLD_START_RADIUS = 1.0
WARM_START_RADIUS = 0.4  # from the optimum of a similar problem

# A tolerance is the predicted remaining gain, in nats, at which the optimizer stops.
SUBSET_TOLERANCE = 0.1
FINE_TOLERANCE = 1e-4
_MAX_POINTS_FOR_FINE_TOLERANCE = 60  # evaluations are cheap
_MAX_SMALL_PROBLEM_POINTS = 400
_MAX_MEDIUM_PROBLEM_POINTS = 4000
# For (small, medium) problems. With few parameters there are no plateaus on which the optimizer could stop early.
_LOW_DIMENSIONAL_TOLERANCES = (0.03, 0.1)
_HIGH_DIMENSIONAL_TOLERANCES = (0.02, 0.01)
_MAX_LOW_DIMENSION = 3  # in free parameters
# On large problems, a gain of this size does not change the predictions.
_MIN_LARGE_PROBLEM_TOLERANCE = 0.1
_LARGE_PROBLEM_TOLERANCE_PER_POINT = 1e-5

# The maximum number of points on which all starts are optimized with the dense solver.
_DENSE_SUBSET_SIZE = 520
_LOW_DIMENSIONAL_DENSE_SUBSET_SIZE = 320
_SUBSET_POINTS_PER_PARAMETER = 2


class Stage(NamedTuple):
    solver_class: type[Solver]
    n_points: int


def create_stages(solver_class: type[Solver], n_points: int, n_free: int) -> list[Stage]:
    """Return stages of increasing size. The last has all points."""
    stages = [Stage(solver_class, n_points)]
    if n_free == 0:
        return stages
    is_reducible = n_free <= _MAX_LOW_DIMENSION and n_points > _DENSE_SUBSET_SIZE
    dense_size = _LOW_DIMENSIONAL_DENSE_SUBSET_SIZE if is_reducible else _DENSE_SUBSET_SIZE
    dense_size += _SUBSET_POINTS_PER_PARAMETER * n_free
    while stages[0].n_points > solver_class.get_max_initial_subset(dense_size):
        stages.insert(0, Stage(solver_class, int(stages[0].n_points / solver_class.subset_growth_factor)))
    if not solver_class.is_exact:  # an approximation is built from length scales, which an exact stage estimates
        stages.insert(0, Stage(DenseSolver, min(dense_size, n_points)))
    return stages


def select_final_tolerance(n_points: int, n_free: int, min_tolerance: float) -> float:
    if n_points <= _MAX_POINTS_FOR_FINE_TOLERANCE:
        return min_tolerance
    if n_points > _MAX_MEDIUM_PROBLEM_POINTS:
        return max(_MIN_LARGE_PROBLEM_TOLERANCE, _LARGE_PROBLEM_TOLERANCE_PER_POINT * n_points)
    tolerances = _LOW_DIMENSIONAL_TOLERANCES if n_free <= _MAX_LOW_DIMENSION else _HIGH_DIMENSIONAL_TOLERANCES
    small_problem_tolerance, medium_problem_tolerance = tolerances
    return small_problem_tolerance if n_points <= _MAX_SMALL_PROBLEM_POINTS else medium_problem_tolerance
