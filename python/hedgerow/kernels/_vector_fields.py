"""Kernels of vector fields that satisfy a differential constraint."""

import math
from typing import ClassVar

from hedgerow import _core
from hedgerow.kernels._components import MATERN_52_DERIVATIVES, RBF_DERIVATIVES
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnKernel,
    ColumnSelection,
    ParameterNames,
    PerColumnValue,
    PriorsByName,
)
from hedgerow.kernels._parameters import LENGTH_SCALE
from hedgerow.kernels._program import KernelProgram

_FORMULAS_BY_ORDER = frozendict({2.5: MATERN_52_DERIVATIVES, math.inf: RBF_DERIVATIVES})


class _VectorFieldKernel(ColumnKernel):
    """The covariance of a differential operator applied to a potential."""

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("length_scale", "variance")
    _OPERATOR: ClassVar[_core.DifferentialOperator]
    _has_vector_output: ClassVar[bool] = True

    nu: float

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        if len(columns) < 2 or program.component_codes not in ((), columns):
            message = f"columns must be two or more axes, and the same in each term; got {list(columns)}."
            raise self._create_error(message)
        if self.nu not in _FORMULAS_BY_ORDER:
            raise self._create_error(f"nu must be 2.5 or inf; got {self.nu!r}.")
        length_scales = self._create_parameters(schema, "length_scale", LENGTH_SCALE, columns=columns, per_column=True)
        if any(length_scale.value == math.inf for length_scale in length_scales):
            raise self._create_error(f"length_scale must be finite; got {self._get_argument('length_scale')!r}.")

        program.component_codes = columns
        derivative_scales = (1.0,) * len(columns)
        variance_index = program.append_leaf(
            _FORMULAS_BY_ORDER[self.nu],
            [self._create_variance(schema), *length_scales],
            columns=(*columns, schema.n_columns),
            settings=(int(self._OPERATOR), *derivative_scales),
        )
        return [variance_index]


class CurlFree(_VectorFieldKernel):
    """A vector field that is the gradient of a potential, such as an electrostatic or a gravitational field.

    y has one column for each of the kernel's columns. For n rows in d columns, the covariance matrix has shape
    (n d, n d), and the d components of a row are adjacent.

    Parameters
    ----------
    length_scale : float, timedelta, array-like or None, default=None
        A finite number is shared by the columns, and an array has one value per column. None gives each column a
        length scale that is initialized from the data.
    variance : float or None, default=None
        With a shared length scale, the variance of each component. None is initialized from the data.
    columns : list or None, default=None
        The axes of the field, by name or position: two or more, and the same in each term of a sum. None selects all
        columns that are not unordered categoricals.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.
    nu : {2.5, inf}, default=inf
        The order of the potential's Matern kernel. inf gives the RBF.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.CurlFree(length_scale=1.0)([[0.0, 0.0]], [[0.5, 0.0]]).diagonal().round(3)
    array([0.662, 0.882])
    """

    _OPERATOR: ClassVar[_core.DifferentialOperator] = _core.DifferentialOperator.CURL_FREE

    def __init__(
        self,
        length_scale: PerColumnValue = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        nu: float = math.inf,
    ) -> None:
        self._store_parameters(locals())


class DivergenceFree(_VectorFieldKernel):
    """A vector field without sources or sinks, such as a magnetic field or an incompressible flow.

    y has one column for each of the kernel's columns. For n rows in d columns, the covariance matrix has shape
    (n d, n d), and the d components of a row are adjacent.

    Parameters
    ----------
    length_scale : float, timedelta, array-like or None, default=None
        A finite number is shared by the columns, and an array has one value per column. None gives each column a
        length scale that is initialized from the data.
    variance : float or None, default=None
        With a shared length scale, the variance of each component. None is initialized from the data.
    columns : list or None, default=None
        The axes of the field, by name or position: two or more, and the same in each term of a sum. None selects all
        columns that are not unordered categoricals.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.
    nu : {2.5, inf}, default=inf
        The order of the potential's Matern kernel. inf gives the RBF.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.DivergenceFree(length_scale=1.0)([[0.0, 0.0]], [[0.5, 0.0]]).diagonal().round(3)
    array([0.882, 0.662])
    """

    _OPERATOR: ClassVar[_core.DifferentialOperator] = _core.DifferentialOperator.DIVERGENCE_FREE

    def __init__(
        self,
        length_scale: PerColumnValue = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        nu: float = math.inf,
    ) -> None:
        self._store_parameters(locals())
