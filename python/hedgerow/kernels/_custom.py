"""Kernels that users implement in Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._formula import Formula, register_formula
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnKernel,
    ColumnSelection,
    ParameterNames,
    PriorsByName,
)
from hedgerow.kernels._parameters import NaturalUnit, ParameterTraits, SearchRange, register_parameter_kind
from hedgerow.kernels._program import KernelProgram, LeafArguments

type KernelFunction = Callable[..., ArrayLike]  # (X, Y, **parameters) -> matrix

_DIFFERENCE_STEP = 1e-5  # of central differences; about the cube root of the machine epsilon
# For elementwise pairs, only the diagonal of the function's matrix is used. This size is a heuristic balance between
# the unused entries and the number of calls: a batch of 256 pairs takes 6 calls.
_MAX_PAIRS_PER_CALL = 43

_FORMULA = register_formula(Formula(name="custom"))

_USER_PARAMETER = register_parameter_kind(
    "other",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-5, upper=1e5, box_cox_power=1, smooth_start=1, rough_start=0.3, prior_median=1, prior_scale=2
        ),
        natural_unit=NaturalUnit.INITIAL_VALUE,
    ),
)


class Custom(ColumnKernel):
    """A kernel that is defined by a Python function.

    `k = variance * function(X, Y, **parameters)`. A fit differentiates it by finite differences, samples its parameters
    by Metropolis steps, and calls it on one thread.

    Parameters
    ----------
    function : callable
        Takes arrays of shapes (n, n_columns) and (m, n_columns), and `parameters` as keywords, and returns a finite
        matrix of shape (n, m). It must be symmetric and positive semi-definite.
    parameters : dict or None, default=None
        The positive starting value of each of the function's parameters, by name. The name `"variance"` is reserved.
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
    >>> import numpy as np
    >>> def cosine(X, Y, period):
    ...     return np.cos(2 * np.pi * (X - Y.T) / period)
    >>> hr.kernels.Custom(cosine, {"period": 6.0})([[0.0]], [[1.0], [3.0]]).round(3)
    array([[ 0.5, -1. ]])
    """

    function: KernelFunction
    parameters: Mapping[str, float] | None

    def __init__(
        self,
        function: KernelFunction,
        parameters: Mapping[str, float] | None = None,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
    ) -> None:
        self._store_parameters(locals())

    def _get_parameter_names(self) -> Sequence[str]:
        return ["variance", *(self.parameters or ())]

    def _get_argument(self, name: str) -> Any:
        return (self.parameters or {}).get(name, self.variance)

    def _append_to(self, program: KernelProgram) -> list[int]:
        if not (callable(self.function) and isinstance(self.parameters, Mapping | None)):
            raise TypeError(
                f"{type(self).__name__} takes a function and a dict of parameters; "
                f"got {self.function!r} and {self.parameters!r}."
            )
        names = tuple(self.parameters or ())
        if "variance" in names:
            raise self._create_error("parameters cannot include 'variance', which is a separate argument.")
        schema = program.schema
        function_parameters = [self._create_parameter(schema, name, _USER_PARAMETER) for name in names]
        free_mask = tuple(parameter.is_free for parameter in function_parameters)
        variance_index = program.append_leaf(
            _FORMULA,
            [self._create_variance(schema), *function_parameters],
            columns=self._resolve_columns(schema),
            function=BatchedKernelFunction(self.function, names, free_mask),
        )
        return [variance_index]

    def _replace_leaf_arguments(self, leaf_arguments: Iterator[LeafArguments]) -> Self:
        new_values = next(leaf_arguments)
        arguments: LeafArguments = {"variance": new_values.get("variance", self.variance)}
        if self.parameters:
            arguments["parameters"] = {name: new_values.get(name, value) for name, value in self.parameters.items()}
        return self._copy_with(arguments)


class BatchedKernelFunction(NamedTuple):
    """A user's function with the interface of `PythonFormula`. `values` has the variance, and then its parameters."""

    function: KernelFunction
    parameter_names: tuple[str, ...]
    free_mask: tuple[bool, ...]

    def __call__(
        self, values: FloatArray, left: FloatArray, right: FloatArray, derivatives: _core.KernelDerivatives
    ) -> FloatArray:
        covariances = self._evaluate_pairs(values, left, right)
        rows = [covariances]
        if derivatives is _core.KernelDerivatives.PARAMETERS:
            rows.append(covariances)  # the derivative in log(variance)
            rows.extend(self._differentiate_parameters(values, left, right))
        elif derivatives is _core.KernelDerivatives.INPUTS:
            rows.extend(self._differentiate_inputs(values, left, right))
        return np.array(rows)

    def _differentiate_parameters(
        self, values: FloatArray, left: FloatArray, right: FloatArray
    ) -> Iterator[FloatArray]:
        """Yield the derivative in the logarithm of each of the function's parameters, or 0 if it is fixed."""
        step_factors = np.exp(_DIFFERENCE_STEP * np.eye(len(values))[1:])
        for factors, is_free in zip(step_factors, self.free_mask, strict=True):
            if not is_free:
                yield np.zeros(len(right))
                continue
            forward = self._evaluate_pairs(values * factors, left, right)
            backward = self._evaluate_pairs(values * factors**-1, left, right)
            yield (forward - backward) / (2 * _DIFFERENCE_STEP)

    def _differentiate_inputs(self, values: FloatArray, left: FloatArray, right: FloatArray) -> Iterator[FloatArray]:
        """Yield the derivative in each coordinate of the left point."""
        steps = _DIFFERENCE_STEP * np.abs(right - left).mean(axis=0)
        for shift in np.diag(np.where(steps > 0, steps, _DIFFERENCE_STEP)):
            forward_points = left + shift
            backward_points = left - shift
            forward = self._evaluate_pairs(values, forward_points, right)
            backward = self._evaluate_pairs(values, backward_points, right)
            yield (forward - backward) / (forward_points - backward_points).sum()

    def _evaluate_pairs(self, values: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
        """Pair each row of `right` with the only row of `left`, or else with the row of the same index."""
        if len(left) > _MAX_PAIRS_PER_CALL:
            chunks = (slice(start, start + _MAX_PAIRS_PER_CALL) for start in range(0, len(left), _MAX_PAIRS_PER_CALL))
            return np.concatenate([self._evaluate_pairs(values, left[chunk], right[chunk]) for chunk in chunks])
        variance, *parameter_values = values.tolist()
        keywords = dict(zip(self.parameter_names, parameter_values, strict=True))
        matrix = np.asarray(self.function(left, right, **keywords), dtype=np.float64)
        if matrix.shape != (len(left), len(right)) or not np.isfinite(matrix).all():
            raise ValueError(
                f"Custom's function must return a finite matrix. For {len(left)} and {len(right)} rows it returned "
                f"shape {matrix.shape}, with {(~np.isfinite(matrix)).sum()} values that are not finite."
            )
        pair_values = matrix[0] if len(left) == 1 else matrix.diagonal()
        return np.asarray(variance * pair_values)
