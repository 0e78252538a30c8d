"""Decides which hyperparameters are free, and sets their bounds, priors and starting points.

Each kind of parameter declares its `SearchRange` in the kernels package, in multiples of a natural unit that is
computed from the data. The constants here are heuristics that no study varies.
"""

import math
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._gp.data import TrainingData
from hedgerow._gp.optimization.column_scales import compute_column_scales
from hedgerow._gp.optimization.periods import PeriodInitializer
from hedgerow._gp.optimization.priors import LogPrior
from hedgerow._gp.optimization.space import LogParameters, SearchPlan, SearchSpace, create_fixed_plan
from hedgerow._gp.options import FitOptions
from hedgerow._utils.resources import check_memory
from hedgerow.kernels._parameters import Parameter, SearchRange
from hedgerow.kernels._program import KernelProgram

_MAX_NEGLIGIBLE_NOISE = 1e-6  # a fixed noise up to this counts as none
_MIN_INITIAL_NOISE = 1e-8
_ROUGH_START_SPACINGS = 20  # a rough length scale is reduced to the order of this many spacings between points
_MIN_LENGTH_RATIO = 100  # a length scale may fall this far under its local start
_PRIOR_MEDIAN_MARGIN = 100  # the bounds extend at least this factor on each side of a user's prior median
_MIN_BOUND_RATIO = 1e3  # between a user's one-sided bound and the opposite default bound
_START_TOLERANCE = 1e-6  # starts that are closer than this are the same
_MIN_LOCAL_LOG_RATIO = 2  # the local start is used if a length scale is this much shorter than in the rough start
# Random starts are standard normal about this weighted mean of the smooth and the rough start.
_SMOOTH_WEIGHT = 0.7
_ROUGH_WEIGHT = 0.3
_MAX_POINTS_FOR_ALL_STARTS = 60
_N_STARTS_ON_FEW_POINTS = 6
# On more points. Maximum number of free parameters: (minimum number of required starts, number of optional starts).
_START_COUNTS = frozendict({4: (2, 0), 10: (2, 2), 12: (4, 2), math.inf: (4, 4)})
_BYTES_PER_PARAMETER_PAIR = 64.0  # the optimizer's matrices


class _LogStarts(NamedTuple):
    """One free parameter's logarithm at each deterministic start."""

    user: float  # the initial value or the median of the user's prior; otherwise about the smooth start
    smooth: float  # long length scales and little noise
    rough: float  # short length scales and more noise
    local: float  # as `rough`, but relative to the spacing within clusters of points
    length_scale_leaf: int | None  # the index of the kernel's leaf, if the parameter is a length scale


def create_search_plan(options: FitOptions, program: KernelProgram, noise: Parameter, data: TrainingData) -> SearchPlan:
    values = [*program.get_initial_values(), 1.0 if noise.value is None else noise.value]
    for index in (*program.amplitude_indices, -1):
        values[index] /= data.y_scale**2
    if options.method is None:
        return create_fixed_plan(values)
    return _Planner(options, program, noise, data, values).create_plan()


class _Planner:
    def __init__(
        self, options: FitOptions, program: KernelProgram, noise: Parameter, data: TrainingData, values: list[float]
    ) -> None:
        self._options = options
        self._program = program
        self._data = data
        self._values = values
        self._parameters = [*program.parameters, noise]
        self._noise_index = len(program.parameters)
        n_free = sum(parameter.is_free for parameter in self._parameters)
        check_memory(
            _BYTES_PER_PARAMETER_PAIR * n_free**2,
            f"Fitting {n_free:,} hyperparameters",
            "Give the kernel one shared length scale.",
        )
        self._variance_indices = [*program.amplitude_indices, self._noise_index]  # these have the units of y**2
        self._column_scales = compute_column_scales(data.points)
        self._natural_units = [
            parameter.compute_natural_unit(data.points, self._column_scales.overall) for parameter in self._parameters
        ]
        self._leaf_indices = program.get_instruction_indices()
        self._periods = PeriodInitializer(data)
        self._free_parameters: list[_core.FreeParameter] = []
        self._log_starts: list[_LogStarts] = []

    def create_plan(self) -> SearchPlan:
        anchor_index = self._anchor_overall_scale()
        for index, parameter in enumerate(self._parameters):
            if not parameter.is_free:
                continue
            search_range = parameter.traits.get_search_range(is_noise_free=self._is_noiseless())
            unit = self._natural_units[index]
            if parameter.traits.is_period and unit:
                unit = self._periods.select_period(parameter, len(self._free_parameters))
            if parameter.value in (None, math.inf):
                self._values[index] = self._compute_default_value(index, search_range, unit)
            is_identified = unit != 0 and not self._data.has_zero_residuals
            if is_identified and index != anchor_index and not parameter.is_frozen:
                self._add_free_parameter(index, search_range, unit)
        space = SearchSpace(
            values=self._values,
            free_parameters=self._free_parameters,
            profile_scale=anchor_index is not None,
            integrate_trend=self._options.uses_priors,
        )
        return self._add_starts(space)

    def _is_noiseless(self) -> bool:
        return not self._parameters[-1].is_free and self._values[-1] <= _MAX_NEGLIGIBLE_NOISE

    def _anchor_overall_scale(self) -> int | None:
        """If a common factor of all variances can be profiled out, return the index of the one that is held fixed."""
        if self._data.has_zero_residuals or self._data.noise_variances is not None:
            return None
        if not all(self._parameters[index].is_unconstrained for index in self._variance_indices):
            return None
        anchor_index = self._variance_indices[0]
        if self._parameters[anchor_index].value is not None:
            factor = self._natural_units[anchor_index] / self._values[anchor_index]
            for index in self._variance_indices:
                self._values[index] *= factor
        return anchor_index

    def _compute_default_value(self, index: int, search_range: SearchRange, unit: float) -> float:
        parameter = self._parameters[index]
        if not unit:  # its columns are constant, and this value removes them from the kernel
            return parameter.traits.constant_column_value
        value = unit if parameter.is_frozen else unit * search_range.smooth_start
        if index != self._noise_index:
            return value
        # The noise starts under each variance that the user set, so that it does not mask that term.
        user_variances = [
            self._values[amplitude_index] / self._natural_units[amplitude_index]
            for amplitude_index in self._program.amplitude_indices
            if self._parameters[amplitude_index].value is not None
        ]
        return max(min([value, *user_variances]), _MIN_INITIAL_NOISE)

    def _add_free_parameter(self, index: int, search_range: SearchRange, unit: float) -> None:
        parameter = self._parameters[index]
        rough_start = unit * search_range.rough_start
        local_start = rough_start
        if parameter.traits.is_length_scale:
            rough_start *= min(1, _ROUGH_START_SPACINGS * self._data.n_points ** (-1 / parameter.n_dimensions))
            local_unit = parameter.compute_natural_unit(self._data.points, self._column_scales.local)
            local_start = rough_start * local_unit / unit
            search_range = search_range._replace(lower=min(search_range.lower, local_start / unit / _MIN_LENGTH_RATIO))
        free_parameter = self._create_free_parameter(index, search_range, unit)
        starts_at_prior = free_parameter.has_custom_prior and parameter.value is None
        log_starts = _LogStarts(
            user=free_parameter.log_prior_median if starts_at_prior else math.log(self._values[index]),
            smooth=math.log(unit * search_range.smooth_start),
            rough=math.log(rough_start),
            local=math.log(local_start),
            length_scale_leaf=self._leaf_indices[index] if parameter.traits.is_length_scale else None,
        )
        self._free_parameters.append(free_parameter)
        self._log_starts.append(log_starts)

    def _create_free_parameter(self, index: int, search_range: SearchRange, unit: float) -> _core.FreeParameter:
        """Combine the default range and prior with the user's bounds and prior, which take precedence."""
        parameter = self._parameters[index]
        user_scale = self._data.y_scale**2 if index in self._variance_indices else 1
        default_lower = min(self._values[index], unit * search_range.lower)
        default_upper = max(self._values[index], unit * search_range.upper)
        prior_median = unit * search_range.prior_median
        prior_scale = search_range.prior_scale if self._options.uses_priors else math.inf
        lower, upper = (bound / user_scale for bound in parameter.bounds or (0.0, math.inf))
        log_prior = None
        if self._options.uses_priors and parameter.prior is not None:
            log_prior = LogPrior(parameter.prior, user_scale)
            support_lower, prior_median, support_upper = log_prior.summarize_support(parameter.display_name)
            prior_scale = 1
            lower = max(lower, support_lower)
            upper = min(upper, support_upper)
            default_lower = min(default_lower, prior_median / _PRIOR_MEDIAN_MARGIN)
            default_upper = max(default_upper, prior_median * _PRIOR_MEDIAN_MARGIN)
        upper = min(upper, parameter.traits.max_value)
        if not lower < upper:
            raise ValueError(f"The bounds and the prior of {parameter.display_name} have no value in common.")
        return _core.FreeParameter(
            index=index,
            log_lower=math.log(lower or min(default_lower, upper / _MIN_BOUND_RATIO)),
            log_upper=math.log(upper if upper < math.inf else max(default_upper, lower * _MIN_BOUND_RATIO)),
            box_cox_power=search_range.box_cox_power,
            log_prior_median=math.log(prior_median),
            prior_scale=prior_scale,
            log_prior=log_prior,
        )

    def _add_starts(self, space: SearchSpace) -> SearchPlan:
        user_start = [log_starts.user for log_starts in self._log_starts]
        smooth_start = [log_starts.smooth for log_starts in self._log_starts]
        rough_start = [log_starts.rough for log_starts in self._log_starts]
        has_user_start = math.dist(user_start, smooth_start) > _START_TOLERANCE
        starts = [user_start] if has_user_start else []
        starts += [smooth_start, *self._periods.create_alternative_starts(smooth_start), rough_start]
        if multiscale_start := _create_multiscale_start(self._log_starts):
            starts.append(multiscale_start)
        if any(log_starts.rough - log_starts.local > _MIN_LOCAL_LOG_RATIO for log_starts in self._log_starts):
            starts.append([log_starts.local for log_starts in self._log_starts])

        if self._options.n_restarts is None:
            n_required, n_starts = _count_starts(len(space.free_parameters), len(starts), self._data.n_points)
        else:
            n_starts = 1 + self._options.n_restarts
            n_required = n_starts
        if n_starts > len(starts):
            center = np.array(smooth_start) * _SMOOTH_WEIGHT + np.array(rough_start) * _ROUGH_WEIGHT
            offsets = np.random.default_rng(self._options.seed).normal(size=(n_starts - len(starts), len(center)))
            # A random period would miss its narrow optimum.
            offsets *= [not self._parameters[free.index].traits.is_period for free in space.free_parameters]
            starts += (center + offsets).tolist()
        return SearchPlan(
            space=space,
            starts=[space.clip_to_bounds(start) for start in starts[:n_starts]],
            n_required_starts=n_required,
            has_user_start=has_user_start,
        )


def _create_multiscale_start(parameter_starts: list[_LogStarts]) -> LogParameters | None:
    """Spread the leaves' length scales from long to short, because identical terms would get identical updates."""
    leaves = sorted({starts.length_scale_leaf for starts in parameter_starts if starts.length_scale_leaf is not None})
    if len(leaves) < 2:
        return None
    start = []
    for starts in parameter_starts:
        rank = 0 if starts.length_scale_leaf is None else leaves.index(starts.length_scale_leaf)
        start.append(starts.smooth + rank / (len(leaves) - 1) * (starts.local - starts.smooth))
    return start


def _count_starts(n_free: int, n_deterministic: int, n_points: int) -> tuple[int, int]:
    """Return the required and the maximum number of starts. More parameters give more local optima."""
    if n_points <= _MAX_POINTS_FOR_ALL_STARTS:
        n_starts = max(n_deterministic, _N_STARTS_ON_FEW_POINTS)
        return n_starts, n_starts
    min_required, n_optional = next(counts for max_free, counts in _START_COUNTS.items() if n_free <= max_free)
    n_required = max(n_deterministic, min_required)
    return n_required, n_required + n_optional
