"""The hyperparameter search: several starts on a small subset, then the best optima on larger and larger subsets.

The constants are heuristics that no study varies. Objective values are in nats.
"""

import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._gp.conditioned import ConditionedProcess
from hedgerow._gp.data import TrainingData
from hedgerow._gp.optimization.schedule import (
    COLD_START_RADIUS,
    FINE_TOLERANCE,
    SUBSET_TOLERANCE,
    WARM_START_RADIUS,
    Stage,
    create_stages,
    select_final_tolerance,
)
from hedgerow._gp.optimization.space import LogParameters, SearchPlan
from hedgerow._gp.options import FitOptions
from hedgerow._gp.solvers.base import Solver, SolverOptions
from hedgerow._gp.solvers.context import KernelContext
from hedgerow._gp.solvers.selection import select_final_solver, select_search_solver
from hedgerow._utils.progress import ProgressCallback
from hedgerow._utils.types import IntArray
from hedgerow.kernels._matern import MATERN_FORMULAS
from hedgerow.kernels._program import KernelProgram

_SAME_OPTIMUM_TOLERANCE = 0.3  # optima whose objective values differ by less are treated as one
_MAX_RUNNER_UP_DEFICIT = 10  # a second optimum within this of the best is carried to the next stage
_MIN_POINTS_FOR_ORDER_SELECTION = 100
_MAX_POINTS_FOR_FINAL_ORDER_SELECTION = 40_000  # with a sequential solver, the order is selected again on all points
_MAX_READAPTATIONS = 2
# After a change of approximation, the optimization restarts on a random subset.
_RESTART_SUBSET_DIVISOR = 8
_MIN_RESTART_SUBSET_SIZE = 2000


class _MaternOrder(NamedTuple):
    nu: float
    penalty: float  # subtracted from the objective, so that a rougher order must gain 2 nats for each step
    log_length_ratio: float  # the typical ratio of its length scales to those at nu = 2.5, for a warm start


_MATERN_ORDERS = (
    _MaternOrder(nu=2.5, penalty=0, log_length_ratio=0),
    _MaternOrder(nu=1.5, penalty=2, log_length_ratio=0.5),
    _MaternOrder(nu=0.5, penalty=4, log_length_ratio=1.7),
)


def should_select_matern_order(options: FitOptions, plan: SearchPlan, n_points: int) -> bool:
    is_optimized = options.method is not None and bool(plan.space.free_parameters)
    return options.selects_matern_order and is_optimized and n_points >= _MIN_POINTS_FOR_ORDER_SELECTION


@dataclass(kw_only=True)
class HyperparameterSearch:
    program: KernelProgram  # replaced when another Matern order is selected
    data: TrainingData
    plan: SearchPlan
    solver_options: SolverOptions
    n_threads: int
    seed: int = 0
    selects_matern_order: bool = False  # of the program's first leaf
    report_progress: ProgressCallback = None
    jitter: float = 0.0
    min_tolerance: float = FINE_TOLERANCE

    def find_optimum(self) -> ConditionedProcess | None:
        """Return None if no covariance matrix can be factorized with this jitter."""
        initial_program = self.program
        n_points = self.data.n_points
        n_free = len(self.plan.space.free_parameters)
        solver_class = select_search_solver(self.solver_options, self.program, n_points)
        tolerance = select_final_tolerance(n_points, n_free, self.min_tolerance)
        subset_stages = create_stages(solver_class, n_points, n_free)[:-1]
        if subset_stages:
            optimum = self._optimize_in_stages(subset_stages, solver_class, tolerance)
        else:
            optimum = self._optimize_directly(solver_class, tolerance)
        if optimum is None:
            return None
        return self._finalize_solver(optimum, initial_program, tolerance)

    def _optimize_directly(self, solver_class: type[Solver], tolerance: float) -> ConditionedProcess | None:
        """Optimize every start on all points."""
        start = self.plan.starts[0]
        solver = solver_class.from_context(self.solver_options, self._create_context(start))
        if start:
            options = _core.OptimizerOptions(initial_radius=COLD_START_RADIUS, tolerance=tolerance)
            start = self._select_best_optima(solver, None, None, options)[0]
            tolerance = math.inf  # it has converged, and only needs to be conditioned
        return self._optimize_and_condition(solver, [start], tolerance)

    def _optimize_in_stages(
        self, subset_stages: list[Stage], solver_class: type[Solver], tolerance: float
    ) -> ConditionedProcess | None:
        n_points = self.data.n_points
        # Fail before any time is spent on subsets.
        solver_class.create_smallest(self.solver_options, n_points).check_memory(n_points, len(self.plan.space.values))
        starts = self._optimize_on_subsets(subset_stages)
        solver = solver_class.from_context(self.solver_options, self._create_context(starts[0]))
        if self.selects_matern_order and solver.is_sequential and n_points <= _MAX_POINTS_FOR_FINAL_ORDER_SELECTION:
            options = _core.OptimizerOptions(initial_radius=WARM_START_RADIUS, tolerance=tolerance)
            starts = self._select_best_optima(solver, None, starts, options)[:1]
        elif self.plan.has_user_start:
            starts.append(self.plan.starts[0])
        optimum = self._optimize_and_condition(solver, starts, tolerance)
        # A subset's optimum may give a numerically singular matrix on all points.
        return optimum or self._optimize_and_condition(solver, self.plan.starts[:1], tolerance)

    def _optimize_on_subsets(self, stages: list[Stage]) -> list[LogParameters]:
        """Return the best optima of the last stage. The subsets are nested, and consist of clusters of neighbors."""
        sample = _core.sample_neighbor_clusters(self.data.points, stages[-1].n_points, self.seed, self.n_threads)
        optima: list[LogParameters] = []
        for stage in stages:
            subset = np.sort(sample[: stage.n_points])
            context = self._create_context((optima or self.plan.starts)[0], subset)
            solver = stage.solver_class.from_context(self.solver_options, context)
            radius = WARM_START_RADIUS if optima else COLD_START_RADIUS
            options = _core.OptimizerOptions(initial_radius=radius, tolerance=SUBSET_TOLERANCE)
            optima = self._select_best_optima(solver, subset, optima or None, options)
        return optima

    def _create_context(self, log_parameters: LogParameters, subset: IntArray | None = None) -> KernelContext:
        values = self.plan.space.expand_log_parameters(log_parameters)
        return KernelContext(self.program, values, self.data, subset, self.n_threads)

    def _create_model(self, solver: Solver, subset: IntArray | None) -> _core.GaussianProcessModel:
        solver.check_memory(self.data.n_points if subset is None else len(subset), len(self.plan.space.values))
        return solver.create_model(self.program, self.data, self.n_threads, subset)

    def _optimize_from_starts(
        self, model: _core.GaussianProcessModel, starts: list[LogParameters], options: _core.OptimizerOptions
    ) -> list[_core.LocalOptimum]:
        space = self.plan.space.create_native_space(self.jitter)
        return model.maximize_from_each_start(space, starts, options, self.n_threads, self.report_progress)

    def _select_best_optima(
        self,
        solver: Solver,
        subset: IntArray | None,
        starts: list[LogParameters] | None,
        options: _core.OptimizerOptions,
    ) -> list[LogParameters]:
        """Return the best optimum, and the next distinct one if more points might favor it.

        With `starts=None`, the plan's starts are used.
        """
        model = self._create_model(solver, subset)
        n_required = self.plan.n_required_starts
        optima = self._optimize_from_starts(model, starts or self.plan.starts[:n_required], options)
        objective_values = [optimum.objective_value for optimum in optima]
        do_optima_agree = max(objective_values) - min(objective_values) < _SAME_OPTIMUM_TOLERANCE
        optional_starts = [] if starts else self.plan.starts[n_required:]
        if optional_starts and not do_optima_agree:
            optima += self._optimize_from_starts(model, optional_starts, options)

        best, *others = sorted(optima, key=lambda optimum: -optimum.objective_value)
        if self.selects_matern_order and math.isfinite(best.objective_value):
            reordered = self._select_matern_order(model, best, options.tolerance)
            if reordered is not best:
                return [reordered.log_parameters]
        highest_distinct_value = best.objective_value - _SAME_OPTIMUM_TOLERANCE
        runner_up = next((optimum for optimum in others if optimum.objective_value < highest_distinct_value), None)
        if runner_up and runner_up.objective_value >= best.objective_value - _MAX_RUNNER_UP_DEFICIT:
            return [best.log_parameters, runner_up.log_parameters]
        return [best.log_parameters]

    def _select_matern_order(
        self, model: _core.GaussianProcessModel, initial: _core.LocalOptimum, tolerance: float
    ) -> _core.LocalOptimum:
        """Step to rougher orders, or else to smoother ones, while the penalized objective rises. Updates `program`."""
        nu = self.program.instructions[0].formula.matern_order
        index = next(index for index, order in enumerate(_MATERN_ORDERS) if order.nu == nu)
        best = initial
        for orders in _MATERN_ORDERS[index:], _MATERN_ORDERS[index::-1]:
            for current, candidate in itertools.pairwise(orders):
                program = self.program.replace_formula(0, MATERN_FORMULAS[candidate.nu])
                required_value = best.objective_value + (candidate.penalty - current.penalty)
                log_ratio = candidate.log_length_ratio - current.log_length_ratio
                start = self._rescale_length_scales(best.log_parameters, log_ratio)
                options = _core.OptimizerOptions(
                    initial_radius=COLD_START_RADIUS, tolerance=tolerance, min_objective_value=required_value
                )
                candidate_model = model.clone_with_kernel(program.create_native_kernel())
                (optimum,) = self._optimize_from_starts(candidate_model, [start], options)
                if not optimum.objective_value > required_value:
                    break
                self.program = program
                best = optimum
            if best is not initial:
                break
        return best

    def _rescale_length_scales(self, log_parameters: LogParameters, log_ratio: float) -> LogParameters:
        """Add `log_ratio` to the first leaf's log length scales, which follow its variance."""
        length_scale_indices = range(1, self.program.instructions[0].n_parameters)
        rescaled = [
            log_value + log_ratio if parameter.index in length_scale_indices else log_value
            for parameter, log_value in zip(self.plan.space.free_parameters, log_parameters, strict=True)
        ]
        return self.plan.space.clip_to_bounds(rescaled)

    def _optimize_and_condition(
        self,
        solver: Solver,
        starts: list[LogParameters],
        tolerance: float,
        model: _core.GaussianProcessModel | None = None,
    ) -> ConditionedProcess | None:
        """Optimize on all points from the best of `starts`. An infinite `tolerance` only conditions the model."""
        model = model or self._create_model(solver, None)
        fit = model.maximize_from_best_start(
            space=self.plan.space.create_native_space(self.jitter),
            starts=starts,
            options=_core.OptimizerOptions(initial_radius=WARM_START_RADIUS, tolerance=tolerance),
            n_threads=self.n_threads,
            report_progress=self.report_progress,
        )
        if not math.isfinite(fit.log_likelihood):
            return None
        return ConditionedProcess(
            program=self.program,
            data=self.data,
            hyperparameters=fit.values,
            variance_scale=fit.scale * self.data.y_scale**2,
            jitter=self.jitter,
            solver=solver,
            standardized_log_likelihood=fit.log_likelihood,
            model=model,
        )

    def _readapt_solver(self, optimum: ConditionedProcess, tolerance: float) -> ConditionedProcess:
        """Alternate between adapting an approximate solver to the optimum, and optimizing again."""
        if not self.plan.space.free_parameters:
            return optimum
        for _ in range(_MAX_READAPTATIONS):
            start = self.plan.space.extract_log_parameters(optimum.hyperparameters)
            solver = optimum.solver.readapt(self.solver_options, self._create_context(start))
            if solver is None:
                break
            optimum = self._optimize_and_condition(solver, [start], tolerance) or optimum
        return optimum

    def _finalize_solver(
        self, optimum: ConditionedProcess, initial_program: KernelProgram, tolerance: float
    ) -> ConditionedProcess:
        """Switch to the solver that is accurate enough for prediction, and optimize again if its likelihood differs."""
        optimum = self._readapt_solver(optimum, tolerance)
        start = self.plan.space.extract_log_parameters(optimum.hyperparameters)
        solver = select_final_solver(self.solver_options, optimum.solver, optimum.model, self._create_context(start))
        if solver is optimum.solver:
            return optimum
        if model := solver.derive_model(optimum.solver, optimum.model):
            return self._optimize_and_condition(solver, [start], math.inf, model) or optimum
        if solver.is_exact:
            exact_options = replace(self.solver_options, name=solver.name)
            return replace(self, program=initial_program, solver_options=exact_options).find_optimum() or optimum
        if start:  # the new optimum lies along a ridge of the likelihood, which is cheaper to follow on a subset
            n_points = self.data.n_points
            subset_size = max(n_points // _RESTART_SUBSET_DIVISOR, _MIN_RESTART_SUBSET_SIZE)
            subset = np.sort(np.random.default_rng(self.seed).permutation(n_points)[:subset_size])
            options = _core.OptimizerOptions(initial_radius=WARM_START_RADIUS, tolerance=tolerance)
            start = self._select_best_optima(solver, subset, [start], options)[0]
        optimum = self._optimize_and_condition(solver, [start], tolerance) or optimum
        return self._readapt_solver(optimum, tolerance)
