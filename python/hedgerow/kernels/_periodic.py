"""The periodic kernel."""

from typing import ClassVar

import numpy as np
from scipy import special

from hedgerow._utils.types import FloatArray
from hedgerow.kernels._formula import Formula, register_formula
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnKernel,
    ColumnSelection,
    ParameterNames,
    PerColumnValue,
    PriorsByName,
)
from hedgerow.kernels._parameters import NaturalUnit, ParameterTraits, SearchRange, register_parameter_kind
from hedgerow.kernels._program import KernelProgram
from hedgerow.kernels._random_features import FeatureContext, FeatureMap

_MIN_FEATURE_LENGTH_SCALE = 1e-4  # limits the size of the table of harmonics
# Heuristic. The importance weights of the columns multiply, so their variance grows with the number of columns.
_MAX_IMPORTANCE_SAMPLED_COLUMNS = 2


def _compute_harmonic_tail_probabilities(length_scale: float) -> FloatArray:
    """Return P(|harmonic| >= j) for j descending to 1. Harmonic j has probability exp(-z) I_j(z), z = length^-2."""
    max_harmonic = 20 + int(10 / length_scale)  # over 10 standard deviations
    probabilities: FloatArray = special.ive(np.arange(max_harmonic, 0, -1), length_scale**-2)
    return 2 * probabilities.cumsum()


def _sample_features(context: FeatureContext) -> FeatureMap:
    """The spectrum is discrete: in each column, the frequency is a harmonic of the period."""
    first_period_index = 1 + int(context.settings[0])
    length_scales = np.broadcast_to(context.values[1:first_period_index], context.n_columns)
    periods = np.broadcast_to(context.values[first_period_index:], context.n_columns)
    frequencies = context.rng.choice([-2 * np.pi, 2 * np.pi], (context.n_columns, context.n_features))
    weights = np.ones(context.n_features)
    for column, length_scale in enumerate(np.maximum(length_scales, _MIN_FEATURE_LENGTH_SCALE)):
        if context.n_columns <= _MAX_IMPORTANCE_SAMPLED_COLUMNS:
            tail_probabilities, column_weights = context.sample_tail_probabilities()
            weights *= column_weights
        else:
            tail_probabilities = context.sample_stratified_uniforms(context.n_features)
        harmonic_tails = _compute_harmonic_tail_probabilities(length_scale)
        harmonics = len(harmonic_tails) - harmonic_tails.searchsorted(tail_probabilities)
        frequencies[column] *= harmonics / periods[column]
    return context.sample_fourier_features(frequencies, weights)


_FORMULA = register_formula(Formula(name="periodic", is_stationary=True, sample_features=_sample_features))

_ANGULAR_LENGTH_SCALE = register_parameter_kind(
    "angle",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-2, upper=1e5, box_cox_power=-2, smooth_start=1.5, rough_start=0.5, prior_median=1, prior_scale=1
        ),
        natural_unit=NaturalUnit.DIMENSIONLESS_DISTANCE,
    ),
)
_PERIOD = register_parameter_kind(
    "period",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-3, upper=1e3, box_cox_power=-1, smooth_start=1, rough_start=1, prior_median=1, prior_scale=1
        ),
        accepts_duration=True,
        is_period=True,
        constant_column_value=1.0,
    ),
)


class Periodic(ColumnKernel):
    """The periodic (exp-sine-squared) kernel.

    `k = variance * exp(-2 sin^2(pi d / period) / length_scale^2)`, where d is the difference between the points. With
    several columns, the exponential factors are multiplied.

    Parameters
    ----------
    length_scale : float, array-like or None, default=None
        It is dimensionless: a smaller value allows more detail within one cycle. A number is shared by the columns.
        An array or None gives each column a separate value.
    period : float, timedelta, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a period that
        is initialized from the peaks of a periodogram.
    variance : float or None, default=None
        The factor of the formula, in the units of y^2. None is initialized from the data.
    columns : int, str, list or None, default=None
        The columns to use, by name or position. None selects all that are not unordered categoricals.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.

    References
    ----------
    Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning, chapter 4.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Periodic(length_scale=1.0, period=12.0)([[0.0]], [[6.0], [12.0]]).round(3)
    array([[0.135, 1.   ]])
    """

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("length_scale", "variance", "period")

    def __init__(
        self,
        length_scale: PerColumnValue = None,
        period: PerColumnValue = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
    ) -> None:
        self._store_parameters(locals())

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        length_scales = self._create_parameters(
            schema, "length_scale", _ANGULAR_LENGTH_SCALE, columns=columns, per_column=True
        )
        periods = self._create_parameters(schema, "period", _PERIOD, columns=columns, per_column=True)
        parameters = [self._create_variance(schema), *length_scales, *periods]
        return [program.append_leaf(_FORMULA, parameters, columns=columns, settings=(len(length_scales),))]
