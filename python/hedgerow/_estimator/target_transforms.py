"""Mapping quantiles through the inverse of a monotone target transform."""

import numpy as np
from scipy.special import inv_boxcox, inv_boxcox1p
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PowerTransformer

from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import Array, BoolArray, FloatArray

# Bounds are widened by this relative amount. Otherwise rounding could move a bound just inside a frequent value of y,
# and the interval would miss every row with that value.
_ROUNDING_TOLERANCE = 1e-13
# The relative steps of the finite differences that test the inverse's direction at a prediction and at a bound.
_PREDICTION_STEP = 1e-6
_BOUND_STEP = 1e-7
_N_BISECTIONS = 40


class InverseTargetTransform:
    """Inverts a target transform on quantiles, which may lie outside the range of the transform."""

    def __init__(self, transformer: BaseEstimator, predictions: FloatArray) -> None:
        """`predictions` are on the transformed scale. The inverse is assumed to be valid at them."""
        self._transformer = transformer
        self._centers = np.reshape(predictions, (len(predictions), -1))  # (n_rows, n_outputs)
        self._inverted_centers = self._invert(self._centers)
        self.is_decreasing = self._test_decreasing()

    def invert_quantiles(self, quantiles: FloatArray, sides: Array) -> FloatArray:
        """The levels are on the last axis. `sides` has -1 for a level below the median, 1 above it, and 0 at it."""
        by_level = np.moveaxis(quantiles.reshape(*self._centers.shape, -1), -1, 0)  # (n_levels, n_rows, n_outputs)
        sides = sides[:, None, None]
        direction = -1 if self.is_decreasing else 1
        is_infinite = np.isinf(by_level)
        finite = np.where(is_infinite, self._centers, by_level)
        finite += _ROUNDING_TOLERANCE * sides * np.abs(finite)
        lower_limits = self._clip_to_monotone_domain(finite.min(axis=0))
        upper_limits = self._clip_to_monotone_domain(finite.max(axis=0))
        inverted = np.array([self._invert(values) for values in np.clip(finite, lower_limits, upper_limits)])
        widened = inverted * (1 + _ROUNDING_TOLERANCE * direction * sides * np.sign(inverted))
        result = np.where(is_infinite, direction * by_level, widened)
        return np.moveaxis(result, 0, -1).reshape(quantiles.shape)

    def _invert(self, values: FloatArray) -> FloatArray:
        with np.errstate(all="ignore"):  # the callers handle values outside the inverse's domain
            return np.asarray(_invert_transform(self._transformer, values), dtype=np.float64).reshape(values.shape)

    def _test_decreasing(self) -> bool:
        """Raise unless the inverse acts on each output separately, and in the same direction for all."""
        magnitudes = np.abs(self._centers)
        step_sizes = _PREDICTION_STEP * (magnitudes + magnitudes.max(axis=0)) + MIN_SCALE
        net_signs = []  # for each output, the rows at which the inverse increases minus those at which it decreases
        for output, unit_vector in enumerate(np.eye(self._centers.shape[1])):
            steps = unit_vector * step_sizes
            differences = self._invert(self._centers + steps) - self._invert(self._centers - steps)
            if np.nan_to_num(np.delete(differences, output, axis=1)).any():
                raise ValueError("The target transform mixes the outputs, so quantiles cannot be mapped through it.")
            net_signs.append(np.nansum(np.sign(differences[:, output])))
        is_decreasing = bool(min(net_signs) < 0)
        if is_decreasing and max(net_signs) > 0:
            raise ValueError(
                "The target transform must be increasing for every output, or decreasing for every output."
            )
        return is_decreasing

    def _clip_to_monotone_domain(self, bounds: FloatArray) -> FloatArray:
        """Move bounds toward the centers, to where the inverse ends or changes direction, as a square does at 0."""
        offsets = bounds - self._centers
        is_valid = self._is_monotone_at(offsets, np.ones_like(offsets))
        if is_valid.all():
            return bounds
        fractions = is_valid.astype(np.float64)  # of the offsets
        for step in 0.5 ** np.arange(1, _N_BISECTIONS + 1):
            fractions += step * (~is_valid & self._is_monotone_at(offsets, fractions + step))
        return np.where(is_valid, bounds, self._centers + offsets * fractions)

    def _is_monotone_at(self, offsets: FloatArray, fractions: FloatArray) -> BoolArray:
        """Whether the inverse at centers + offsets * fractions has the expected direction, locally and overall."""
        directions = np.sign(-offsets if self.is_decreasing else offsets)
        values = self._invert(self._centers + offsets * fractions)
        inner_values = self._invert(self._centers + offsets * fractions * (1 - _BOUND_STEP))
        tolerances = _ROUNDING_TOLERANCE * np.abs(values)
        with np.errstate(invalid="ignore"):
            is_locally_monotone = directions * (values - inner_values) >= -tolerances
            is_beyond_center = directions * (values - self._inverted_centers) >= -tolerances
        has_overflowed = np.isinf(values) & (np.sign(values) == directions)
        return np.asarray(has_overflowed | (is_locally_monotone & is_beyond_center))


def _invert_transform(transformer: BaseEstimator, values: Array) -> Array:
    """Call `inverse_transform`. A value outside the inverse's domain may give NaN."""
    if type(transformer) is Pipeline:
        for _, step in reversed(transformer.steps):
            if step not in (None, "passthrough"):
                values = _invert_transform(step, values)
        return values
    if type(transformer) is PowerTransformer:
        return _invert_power_transform(transformer, np.asarray(values))
    inverted: Array = transformer.inverse_transform(values)
    return inverted


def _invert_power_transform(transformer: PowerTransformer, values: FloatArray) -> FloatArray:
    """Replaces `inverse_transform`, which warns about out-of-range values and is not thread-safe in doing so."""
    if transformer.standardize:
        values = values * transformer._scaler.scale_ + transformer._scaler.mean_
    if transformer.method == "box-cox":
        return np.asarray(inv_boxcox(values, transformer.lambdas_))
    exponents = np.where(values >= 0, transformer.lambdas_, 2 - transformer.lambdas_)  # Yeo-Johnson
    return np.asarray(np.sign(values) * inv_boxcox1p(np.abs(values), exponents))
