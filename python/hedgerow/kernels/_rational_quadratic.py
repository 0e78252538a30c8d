"""The rational quadratic kernel."""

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


def _sample_features(context: FeatureContext) -> FeatureMap:
    """The spectral density is a scale mixture of normals, with gamma-distributed variances."""
    alpha = context.values[-1]
    tail_probabilities, weights = context.sample_tail_probabilities()
    variances = context.rng.gamma(alpha, 1 / alpha, context.n_features)
    radii = np.sqrt(special.chdtri(context.n_columns, tail_probabilities) * variances)
    return sample_radial_features(context, radii=radii, weights=weights, length_scales=context.values[1:-1])


_FORMULA = register_formula(Formula(name="rational_quadratic", is_stationary=True, sample_features=_sample_features))

_MIXTURE_SHAPE = register_parameter_kind(
    "blend",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-3, upper=1e5, box_cox_power=-1, smooth_start=1, rough_start=1, prior_median=1, prior_scale=1
        ),
    ),
)


class RationalQuadratic(StationaryKernel):
    """The rational quadratic kernel: a mixture of RBF kernels with different length scales.

    `k = variance * (1 + r^2 / (2 alpha))^-alpha`, where r is the distance in length scales.

    Parameters
    ----------
    length_scale : float, timedelta, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a length
        scale that is initialized from the data.
    alpha : float or None, default=None
        The shape of the mixture. A smaller value mixes a wider range of length scales. None starts from 1.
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
    >>> hr.kernels.RationalQuadratic(length_scale=1.0, alpha=1.0)([[0.0]], [[0.0], [2.0]]).round(3)
    array([[1.   , 0.333]])
    """

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("length_scale", "variance", "alpha")

    def __init__(
        self,
        length_scale: PerColumnValue = None,
        alpha: float | None = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
    ) -> None:
        self._store_parameters(locals())

    def _create_profile(self, schema: Schema) -> tuple[Formula, Sequence[Parameter]]:
        return _FORMULA, [self._create_parameter(schema, "alpha", _MIXTURE_SHAPE)]
