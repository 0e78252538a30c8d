"""The Matern family, which includes the Ornstein-Uhlenbeck kernel and has the RBF as its limit."""

import functools
import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy import special

from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_bool, is_real
from hedgerow.kernels._components import MATERN_32_DERIVATIVES, MATERN_52_DERIVATIVES, RBF_DERIVATIVES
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

_MAX_FINITE_ORDER = 1e16  # above it, the Matern equals the RBF in double precision
_MIN_BETA_QUANTILE = 1e-26  # keeps the frequencies finite


def _sample_rbf_features(context: FeatureContext) -> FeatureMap:
    """The spectral density is normal."""
    tail_probabilities, weights = context.sample_tail_probabilities()
    radii = np.sqrt(special.chdtri(context.n_columns, tail_probabilities))
    return sample_radial_features(context, radii=radii, weights=weights, length_scales=context.values[1:])


def _sample_matern_features(context: FeatureContext, nu: float, length_scales: FloatArray) -> FeatureMap:
    """The spectral density is Student's t with 2 nu degrees of freedom."""
    tail_probabilities, weights = context.sample_tail_probabilities()
    beta_quantiles = special.betaincinv(nu, context.n_columns / 2, tail_probabilities)
    radii = np.sqrt(2 * nu * (1 / np.maximum(beta_quantiles, _MIN_BETA_QUANTILE) - 1))
    return sample_radial_features(context, radii=radii, weights=weights, length_scales=length_scales)


def _sample_half_integer_features(context: FeatureContext, nu: float) -> FeatureMap:
    return _sample_matern_features(context, nu, length_scales=context.values[1:])


def _sample_general_order_features(context: FeatureContext) -> FeatureMap:
    return _sample_matern_features(context, nu=context.values[-1], length_scales=context.values[1:-1])


def _register_half_integer_formula(name: str, nu: float, derivative_formula: Formula | None) -> Formula:
    formula = Formula(
        name=name,
        is_stationary=True,
        sample_features=functools.partial(_sample_half_integer_features, nu=nu),
        derivative_formula=derivative_formula,
        has_state_space_form=True,
        matern_order=nu,
    )
    return register_formula(formula)


_RBF = register_formula(
    Formula(
        name="rbf",
        is_stationary=True,
        sample_features=_sample_rbf_features,
        derivative_formula=RBF_DERIVATIVES,
        matern_order=math.inf,
    )
)
_GENERAL_ORDER = register_formula(
    Formula(name="matern", is_stationary=True, sample_features=_sample_general_order_features)
)
# The closed forms, by order.
MATERN_FORMULAS = frozendict(
    {
        0.5: _register_half_integer_formula("matern12", 0.5, derivative_formula=None),
        1.5: _register_half_integer_formula("matern32", 1.5, derivative_formula=MATERN_32_DERIVATIVES),
        2.5: _register_half_integer_formula("matern52", 2.5, derivative_formula=MATERN_52_DERIVATIVES),
        math.inf: _RBF,
    }
)

_ORDER = register_parameter_kind(
    "order",
    ParameterTraits(
        search_range=SearchRange(
            lower=0.1, upper=50, box_cox_power=-1, smooth_start=2.5, rough_start=1, prior_median=1.5, prior_scale=1
        ),
    ),
)


class RBF(StationaryKernel):
    """The radial basis function (squared exponential) kernel, whose functions are infinitely differentiable.

    `k = variance * exp(-r^2 / 2)`, where r is the distance in length scales.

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

    References
    ----------
    Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning, chapter 4.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.RBF(length_scale=2.0)([[0.0]], [[0.0], [2.0]]).round(3)
    array([[1.   , 0.607]])
    """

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
        return _RBF, ()


class OrnsteinUhlenbeck(StationaryKernel):
    """The exponential kernel, whose functions are continuous but not differentiable. It is `Matern(nu=0.5)`.

    `k = variance * exp(-r)`, where r is the distance in length scales.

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
    >>> hr.kernels.OrnsteinUhlenbeck(length_scale=2.0)([[0.0]], [[0.0], [2.0]]).round(3)
    array([[1.   , 0.368]])
    """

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
        return MATERN_FORMULAS[0.5], ()


class Matern(StationaryKernel):
    """The Matern kernel of any order, whose functions have k derivatives if `nu > k`.

    `k = variance * 2^(1 - nu) s^nu K_nu(s) / Gamma(nu)`, where `s = sqrt(2 nu) r`, r is the distance in length scales,
    and K_nu is the modified Bessel function of the second kind.

    Parameters
    ----------
    length_scale : float, timedelta, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a length
        scale that is initialized from the data.
    nu : float, default=2.5
        The order, which must be positive. 0.5, 1.5 and 2.5 have closed forms and are the fastest. inf gives the RBF.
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
    fit_nu : bool, default=False
        Whether a fit estimates the order, starting from `nu`.

    References
    ----------
    Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning, chapter 4.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Matern(length_scale=2.0, nu=1.5)([[0.0]], [[0.0], [2.0]]).round(3)
    array([[1.   , 0.483]])
    """

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("length_scale", "variance", "nu")

    nu: float
    fit_nu: bool

    def __init__(
        self,
        length_scale: PerColumnValue = None,
        nu: float = 2.5,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        fit_nu: bool = False,
    ) -> None:
        self._store_parameters(locals())

    def _create_profile(self, schema: Schema) -> tuple[Formula, Sequence[Parameter]]:
        if not is_real(self.nu) or not self.nu > 0:
            raise self._create_error(f"nu must be a positive number; got {self.nu!r}.")
        fit_nu = check_bool("fit_nu", self.fit_nu)
        if not fit_nu and self.nu > _MAX_FINITE_ORDER:
            return _RBF, ()
        if not fit_nu and self.nu in MATERN_FORMULAS:
            return MATERN_FORMULAS[self.nu], ()
        order = self._create_parameter(schema, "nu", _ORDER)
        order.is_free = order.is_free and fit_nu
        return _GENERAL_ORDER, [order]
