"""Converts a user's prior on a hyperparameter to the density of its logarithm, which the core takes."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

_STEP = 1e-4  # of the central differences, in the logarithm
_SUPPORT_MARGIN = 3 * _STEP  # keeps the differences inside the support
_MIN_CURVATURE = 0.01  # the optimizer needs a positive curvature


@dataclass(frozen=True)
class LogPrior:
    distribution: Any  # a frozen scipy.stats distribution, in the user's units
    scale: float  # the user's value divided by the standardized value

    def __call__(self, log_value: float) -> tuple[float, float, float]:
        """Return the log density, its first derivative, and its negated second derivative (floored)."""
        log_values = log_value + np.array([-_STEP, 0, _STEP])
        log_densities = self.distribution.logpdf(self.scale * np.exp(log_values)) + log_values
        below, center, above = log_densities.tolist()
        if not math.isfinite(below + center + above):
            return -math.inf, 0.0, 0.0
        derivative = (above - below) / (2 * _STEP)
        curvature = (2 * center - above - below) / _STEP**2
        return center, derivative, max(curvature, _MIN_CURVATURE)

    def summarize_support(self, display_name: str) -> tuple[float, float, float]:
        """Return the minimum, median and maximum of the prior restricted to positive values, in standardized units."""
        low, high = map(float, self.distribution.support())
        positive_probability = 1 - float(self.distribution.cdf(0)) if high > 0 else 0.0
        if not positive_probability > 0:
            raise ValueError(f"The prior of {display_name} must allow positive values.")
        median = self.distribution.median() if low >= 0 else self.distribution.isf(positive_probability / 2)
        minimum = max(low, 0) * (1 + _SUPPORT_MARGIN)
        maximum = high * (1 - _SUPPORT_MARGIN)
        return minimum / self.scale, float(median) / self.scale, maximum / self.scale
