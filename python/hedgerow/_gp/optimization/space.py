"""The description of a hyperparameter optimization problem. Variances are of standardized y."""

import math
from typing import NamedTuple

from hedgerow import _core

type LogParameters = list[float]  # the logarithms of the free hyperparameters


class SearchSpace(NamedTuple):
    values: list[float]  # the kernel's, then any of the likelihood, then the noise variance
    free_parameters: list[_core.FreeParameter]
    profile_scale: bool = False  # a common factor of all variances is maximized in closed form
    integrate_trend: bool = False  # the restricted likelihood is used

    def extract_log_parameters(self, values: list[float]) -> LogParameters:
        return [math.log(values[parameter.index]) for parameter in self.free_parameters]

    def expand_log_parameters(self, log_parameters: LogParameters) -> list[float]:
        """Return all hyperparameters, with the free ones set from `log_parameters`."""
        values = list(self.values)
        for parameter, log_value in zip(self.free_parameters, log_parameters, strict=True):
            values[parameter.index] = math.exp(log_value)
        return values

    def clip_to_bounds(self, log_parameters: LogParameters) -> LogParameters:
        return [
            min(max(log_value, parameter.log_lower), parameter.log_upper)
            for parameter, log_value in zip(self.free_parameters, log_parameters, strict=True)
        ]

    def create_native_space(self, jitter: float) -> _core.HyperparameterSpace:
        return _core.HyperparameterSpace(
            values=self.values,
            free_parameters=self.free_parameters,
            profile_scale=self.profile_scale,
            integrate_trend=self.integrate_trend,
            jitter=jitter,
        )


class SearchPlan(NamedTuple):
    space: SearchSpace
    starts: list[LogParameters]
    n_required_starts: int = 1  # the remaining starts are used only if these reach different optima
    has_user_start: bool = False  # the first start holds the user's initial values


def create_fixed_plan(values: list[float]) -> SearchPlan:
    """Return a plan with no free hyperparameters."""
    return SearchPlan(SearchSpace(values, free_parameters=[]), starts=[[]])
