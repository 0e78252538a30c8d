"""The spherical kernel of geostatistics."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy import special

from hedgerow._data import Schema
from hedgerow.kernels._formula import Formula, register_formula
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnSelection,
    ParameterNames,
    PerColumnValue,
    PriorsByName,
)
from hedgerow.kernels._parameters import Parameter, ParameterTraits, SearchRange, register_parameter_kind
from hedgerow.kernels._random_features import FeatureContext, FeatureMap
from hedgerow.kernels._stationary import StationaryKernel, sample_radial_features

_N_DIMENSIONS = 3  # the formula is the volume of the intersection of two balls in three dimensions


def _sample_features(context: FeatureContext) -> FeatureMap:
    """The spectral density is that of a ball. The radii are importance samples from a half-Cauchy distribution."""
    tail_probabilities, tail_weights = context.sample_tail_probabilities()
    half_radii = 2 / np.tan(np.pi / 2 * tail_probabilities)
    weights = tail_weights * 6 * special.spherical_jn(1, half_radii) ** 2 * (1 + half_radii**2 / 4)
    return sample_radial_features(
        context, radii=2 * half_radii, weights=weights, length_scales=context.values[1:], n_dimensions=_N_DIMENSIONS
    )


_FORMULA = register_formula(Formula(name="spherical", is_stationary=True, sample_features=_sample_features))

_SUPPORT_RADIUS = register_parameter_kind(
    "range",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-5, upper=1e6, box_cox_power=-2, smooth_start=3, rough_start=0.75, prior_median=2, prior_scale=1
        ),
        accepts_duration=True,
        is_length_scale=True,
    ),
)


class Spherical(StationaryKernel):
    """The spherical kernel, which has compact support. It is a valid covariance in at most three columns.

    `k = variance * (1 - 3 r / 2 + r^3 / 2)` for `r <= 1`, and 0 beyond, where r is the distance in length scales. The
    length scale is the range of the variogram.

    Parameters
    ----------
    length_scale : float, timedelta, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a length
        scale that is initialized from the data.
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

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Spherical(length_scale=2.0)([[0.0]], [[0.0], [1.0], [3.0]]).round(4)
    array([[1.    , 0.3125, 0.    ]])
    """

    _LENGTH_SCALE_KIND: ClassVar[str] = _SUPPORT_RADIUS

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
        columns = super()._resolve_columns(schema)
        if len(columns) > _N_DIMENSIONS:
            raise self._create_error(
                f"formula is a valid covariance in at most {_N_DIMENSIONS} columns; got {len(columns)}. Use Matern."
            )
        return columns
