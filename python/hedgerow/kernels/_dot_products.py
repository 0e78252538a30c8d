"""Kernels of the dot product of two points, each measured from an origin."""

import itertools
import math
from typing import ClassVar

import numpy as np

from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import check_integer
from hedgerow.kernels._formula import Formula, register_formula
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnKernel,
    ColumnSelection,
    ParameterNames,
    PerColumnValue,
    PriorsByName,
)
from hedgerow.kernels._parameters import VARIANCE, NaturalUnit, ParameterTraits, SearchRange, register_parameter_kind
from hedgerow.kernels._program import KernelProgram, LeafArguments
from hedgerow.kernels._random_features import FeatureContext, FeatureMap

MAX_ORDER = 100  # of `degree` and `depth`; kMaxDotProductOrder in cpp/simd/covariances/dot_product.hpp
_HIDDEN_LAYER_WIDTH = 1024  # of the finite network that gives random features
_ONE_SIGMA_LEVELS = (0.16, 0.5, 0.84)  # the normal distribution function at -1, 0 and 1


def _sample_linear_features(context: FeatureContext) -> FeatureMap:
    coefficients = context.sample_normals(context.n_columns) * np.sqrt(context.values)[:, None]
    return lambda X: (X - context.settings) @ coefficients


def _compute_scaled_inputs(context: FeatureContext, X: FloatArray) -> FloatArray:
    """Return the vectors whose dot products are offset + x . x', with x in length scales."""
    origins = context.settings[:-1]
    length_scales = context.values[1:-1]
    offset = context.values[-1]
    return np.column_stack([(X - origins) / length_scales, np.full(len(X), offset**0.5)])


def _sample_polynomial_features(context: FeatureContext) -> FeatureMap:
    """Each feature is a product of independent random linear functions."""
    degree = int(context.settings[-1])
    factor_coefficients = [context.sample_normals(context.n_columns + 1) for _ in range(degree)]

    def compute_features(X: FloatArray) -> FloatArray:
        inputs = _compute_scaled_inputs(context, X)
        products: FloatArray = np.prod([inputs @ coefficients for coefficients in factor_coefficients], axis=0)
        return context.std * products

    return compute_features


def _sample_network_features(context: FeatureContext) -> FeatureMap:
    """The features are the last layer of a finite ReLU network with random weights."""
    depth = int(context.settings[-1])
    widths = [context.n_columns + 1, *[_HIDDEN_LAYER_WIDTH] * (depth - 1), context.n_features]
    layer_weights = [
        context.rng.standard_normal((n_inputs, n_outputs)) * math.sqrt(2 / n_outputs)
        for n_inputs, n_outputs in itertools.pairwise(widths)
    ]
    scale = context.std * math.sqrt(context.n_features)

    def compute_features(X: FloatArray) -> FloatArray:
        activations = _compute_scaled_inputs(context, X)
        for weights in layer_weights:
            activations = np.maximum(activations @ weights, 0)
        return scale * activations

    return compute_features


_LINEAR = register_formula(Formula(name="linear", sample_features=_sample_linear_features, has_state_space_form=True))
_POLYNOMIAL = register_formula(Formula(name="polynomial", sample_features=_sample_polynomial_features))
_NEURAL_NETWORK = register_formula(Formula(name="neural_network", sample_features=_sample_network_features))

_LENGTH_SCALE_FROM_ORIGIN = register_parameter_kind(
    "reach",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-5, upper=1e6, box_cox_power=-2, smooth_start=1, rough_start=0.3, prior_median=1, prior_scale=1
        ),
        natural_unit=NaturalUnit.DISTANCE_FROM_ORIGIN,
        accepts_duration=True,
    ),
)


class _DotProductKernel(ColumnKernel):
    # Heuristic: the distance of a column's median from 0, in standard deviations, at which its origin is moved.
    _MAX_ORIGIN_DISTANCE: ClassVar[float]

    origin: PerColumnValue

    def _select_origin(self, schema: Schema, points: FloatArray, has_intercept: bool) -> LeafArguments:
        """Rows that are far from the origin are nearly collinear, so rounding errors hide their differences."""
        if self.origin is not None:
            return {}
        lower, median, upper = np.quantile(points[:, self._resolve_columns(schema)], _ONE_SIGMA_LEVELS, axis=0)
        is_far = (np.abs(median) > self._MAX_ORIGIN_DISTANCE * (upper - lower) / 2) & (upper > lower)
        if not is_far.any():
            return {}
        return {"origin": median * is_far}


class Linear(_DotProductKernel):
    """A linear function through `origin`, with independent normal coefficients.

    `k` is the sum over the columns of `variance * x * x'`.

    Parameters
    ----------
    variance : float, array-like or None, default=None
        The variance of the coefficients. A number is shared by the columns, and an array has one value per column.
        None gives each column a variance that is initialized from the data.
    columns : int, str, list or None, default=None
        The columns to use, by name or position. None selects all that are not unordered categoricals.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.
    origin : float, date, array-like or None, default=None
        The point from which x is measured. None is 0, except that a fit whose trend is not zero moves it to the median
        of any column whose median is more than 1,000 standard deviations from 0.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Linear(variance=[1.0, 2.0])([[1.0, 1.0]], [[3.0, 4.0]])
    array([[11.]])
    """

    _MAX_ORIGIN_DISTANCE: ClassVar[float] = 1000

    def __init__(
        self,
        variance: PerColumnValue = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        origin: PerColumnValue = None,
    ) -> None:
        self._store_parameters(locals())

    def _select_origin(self, schema: Schema, points: FloatArray, has_intercept: bool) -> LeafArguments:
        if not has_intercept:  # the function is 0 at the origin, so moving that would change the model
            return {}
        return super()._select_origin(schema, points, has_intercept)

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        variances = self._create_parameters(
            schema, "variance", VARIANCE, columns=columns, per_column=True, unit_power=-2
        )
        origins = self._read_per_column_setting(schema, "origin", columns)
        first_index = program.append_leaf(_LINEAR, variances, columns=columns, settings=origins)
        return list(range(first_index, first_index + len(variances)))


class _NonlinearDotProductKernel(_DotProductKernel):
    """The parameters are the variance, the length scales and the offset. The settings are the origins and the order."""

    _MAX_ORIGIN_DISTANCE: ClassVar[float] = 4
    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("length_scale", "variance", "offset")
    _FORMULA: ClassVar[Formula]
    _ORDER_ARGUMENT: ClassVar[str]

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        order = check_integer(self._ORDER_ARGUMENT, self._get_argument(self._ORDER_ARGUMENT), 1, MAX_ORDER)
        origins = self._read_per_column_setting(schema, "origin", columns)
        variance = self._create_variance(schema)
        length_scales = self._create_parameters(
            schema,
            "length_scale",
            _LENGTH_SCALE_FROM_ORIGIN,
            columns=columns,
            per_column=True,
            origins=dict(zip(columns, origins, strict=True)),
        )
        offset = self._create_parameter(schema, "offset", VARIANCE)
        parameters = [variance, *length_scales, offset]
        # Rescaling the variance and the length scales is equivalent to any change of the offset.
        offset.is_frozen = all(parameter.is_unconstrained for parameter in parameters)
        return [program.append_leaf(self._FORMULA, parameters, columns=columns, settings=(*origins, order))]


class Polynomial(_NonlinearDotProductKernel):
    """The polynomial kernel, whose functions are polynomials with random coefficients.

    `k = variance * (offset + x . x')^degree`, where x is measured from `origin` in length scales.

    Parameters
    ----------
    degree : int, default=2
        The degree of the polynomials, from 1 to 100.
    length_scale : float, timedelta, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a length
        scale that is initialized from the data.
    offset : float or None, default=None
        The positive constant that gives the terms of lower degree. None is 1.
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
    origin : float, date, array-like or None, default=None
        The point from which x is measured. None is 0, except that a fit moves it to the median of any column whose
        median is more than 4 standard deviations from 0.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Polynomial(degree=2)([[1.0]], [[2.0], [3.0]])
    array([[ 9., 16.]])
    """

    _FORMULA: ClassVar[Formula] = _POLYNOMIAL
    _ORDER_ARGUMENT: ClassVar[str] = "degree"

    def __init__(
        self,
        degree: int = 2,
        length_scale: PerColumnValue = None,
        offset: float | None = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        origin: PerColumnValue = None,
    ) -> None:
        self._store_parameters(locals())


class NeuralNetwork(_NonlinearDotProductKernel):
    """The arc-cosine kernel: the covariance of a network with infinitely wide layers of ReLU units.

    The variance at x is `variance * (offset + x . x)`, where x is measured from `origin` in length scales. The
    functions are curved near `origin`, and asymptotically linear along any ray from it.

    Parameters
    ----------
    depth : int, default=1
        The number of hidden layers, from 1 to 100.
    length_scale : float, timedelta, array-like or None, default=None
        A number is shared by the columns, and an array has one value per column. None gives each column a length
        scale that is initialized from the data.
    offset : float or None, default=None
        The variance of the first layer's biases. None is 1.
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
    origin : float, date, array-like or None, default=None
        The point from which x is measured. None is 0, except that a fit moves it to the median of any column whose
        median is more than 4 standard deviations from 0.

    References
    ----------
    Cho, Y. and Saul, L. K. (2009). Kernel methods for deep learning.

    Lee, J. et al. (2018). Deep neural networks as Gaussian processes.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.NeuralNetwork(depth=2).diag([[0.0], [2.0]]).round(3)
    array([1., 5.])
    """

    _FORMULA: ClassVar[Formula] = _NEURAL_NETWORK
    _ORDER_ARGUMENT: ClassVar[str] = "depth"

    def __init__(
        self,
        depth: int = 1,
        length_scale: PerColumnValue = None,
        offset: float | None = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        origin: PerColumnValue = None,
    ) -> None:
        self._store_parameters(locals())
