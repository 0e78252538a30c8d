"""The kernel for unordered categories."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from hedgerow._data import Schema
from hedgerow.kernels._formula import Formula, TermType, register_formula
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnSelection,
    ParameterNames,
    PerColumnValue,
    PriorsByName,
)
from hedgerow.kernels._parameters import NaturalUnit, Parameter, ParameterTraits, SearchRange, register_parameter_kind
from hedgerow.kernels._random_features import FeatureContext, FeatureMap
from hedgerow.kernels._stationary import StationaryKernel

_DECORRELATING_FREQUENCY = 1e4  # so high that distinct integer codes get independent phases
_MIN_ACTIVE_COLUMNS = 0.25  # heuristic: the minimum expected number of active columns in a feature
_MIN_PROBABILITY = 1e-300  # avoids 0 / 0


def _sample_features(context: FeatureContext) -> FeatureMap:
    """A feature ignores a column with probability equal to the correlation between that column's categories.

    A column that is rarely active is oversampled, with importance weights.
    """
    length_scales = np.broadcast_to(context.values[1:], context.n_columns)[:, None]
    probabilities = -np.expm1(-0.5 / length_scales**2)
    proposal_probabilities = np.maximum(probabilities, _MIN_ACTIVE_COLUMNS / context.n_columns)
    uniforms = np.array([context.sample_stratified_uniforms(context.n_features) for _ in range(context.n_columns)])
    is_active = uniforms < proposal_probabilities

    active_weights = probabilities / proposal_probabilities
    inactive_weights = (1 - probabilities) / np.maximum(1 - proposal_probabilities, _MIN_PROBABILITY)
    weights = np.where(is_active, active_weights, inactive_weights).prod(axis=0)
    frequencies = is_active * _DECORRELATING_FREQUENCY * context.sample_normals(context.n_columns)
    return context.sample_fourier_features(frequencies, weights)


_FORMULA = register_formula(
    Formula(
        name="categorical",
        is_stationary=True,
        sample_features=_sample_features,
        term_type=TermType.PIECEWISE_CONSTANT,
    )
)

_CATEGORY_LENGTH_SCALE = register_parameter_kind(
    "likeness",
    ParameterTraits(
        search_range=SearchRange(
            lower=0.03, upper=1e6, box_cox_power=-2, smooth_start=2, rough_start=0.7, prior_median=1.5, prior_scale=1
        ),
        natural_unit=NaturalUnit.DIMENSIONLESS_DISTANCE,
        constant_column_value=1.0,  # finite, so that an unseen category differs from the only training category
    ),
)


class Categorical(StationaryKernel):
    """An RBF kernel on unordered categories, in which any two distinct categories are at distance 1.

    Each column in which two points differ multiplies `variance` by `exp(-1 / (2 length_scale^2))`. A fit therefore
    estimates the correlation between the categories of each column.

    Parameters
    ----------
    length_scale : float, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a length
        scale with a default starting value.
    variance : float or None, default=None
        The factor of the formula, in the units of y^2. None is initialized from the data.
    columns : int, str, list or None, default=None
        The columns to use, by name or position. None selects the unordered categoricals, or all columns if X has none.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Categorical(length_scale=1.0)([["a"]], [["a"], ["b"], ["c"]]).round(3)
    array([[1.   , 0.607, 0.607]])
    """

    _LENGTH_SCALE_KIND: ClassVar[str] = _CATEGORY_LENGTH_SCALE
    _is_categorical: ClassVar[bool] = True

    def __init__(
        self,
        length_scale: PerColumnValue = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
    ) -> None:
        self._store_parameters(locals())

    def _create_profile(self, schema: Schema) -> tuple[Formula, Sequence[Parameter]]:
        return _FORMULA, ()

    def _resolve_columns(self, schema: Schema) -> tuple[int, ...]:
        return self._resolve_explicit_columns(schema) or schema.nominal_columns or tuple(range(schema.n_columns))
