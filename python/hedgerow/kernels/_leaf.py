"""The base classes of the kernels that are not sums or products. They validate arguments and create parameters."""

import copy
import inspect
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._data import Schema, read_table
from hedgerow._data.arrays import as_numbers
from hedgerow._utils.types import FloatArray
from hedgerow._utils.validation import is_real
from hedgerow.kernels._base import Kernel
from hedgerow.kernels._parameters import VARIANCE, Parameter, Prior, get_parameter_traits
from hedgerow.kernels._points import TIME_TYPES, TimeLike
from hedgerow.kernels._program import LeafArguments

type ColumnSelection = int | str | Sequence[int | str] | ArrayLike | None
type PerColumnValue = ArrayLike | TimeLike | Sequence[TimeLike] | None  # one value for all columns, or one for each
type ParameterNames = str | Collection[str]
type PriorsByName = Mapping[str, Prior] | None
type BoundsByName = Mapping[str, PerColumnValue] | None
type _Numbers = float | list[Any]  # lists are nested as deeply as the user's argument


class Constraints(NamedTuple):
    """The entries of one parameter in a kernel's `fixed`, `priors` and `bounds`."""

    is_fixed: bool
    prior: Prior
    bounds: Any  # not yet validated

    @property
    def is_empty(self) -> bool:
        return not self.is_fixed and self.prior is None and self.bounds is None


class LeafKernel(Kernel):
    """A kernel with one formula. A subclass implements `_append_to`, which calls `KernelProgram.append_leaf`."""

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("variance",)  # the arguments that can be fitted
    _has_vector_output: ClassVar[bool] = False

    variance: Any  # a float or None, unless the kernel has a variance for each column
    fixed: ParameterNames
    priors: PriorsByName
    bounds: BoundsByName

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        """Store each argument of `__init__` unchanged, as scikit-learn's `clone` requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name not in ("self", "__class__")})

    def _get_leaves(self) -> list[LeafKernel]:
        return [self]

    def _get_parameter_names(self) -> Sequence[str]:
        return self._PARAMETER_NAMES

    def _get_argument(self, name: str) -> Any:
        return getattr(self, name)

    def _select_origin(self, schema: Schema, points: FloatArray, has_intercept: bool) -> LeafArguments:
        """Return the arguments to replace, so that the kernel's origin is near `points`."""
        return {}

    def _copy_with(self, arguments: LeafArguments) -> Self:
        duplicate = copy.copy(self)
        duplicate.__dict__.update(arguments)
        return duplicate

    def _replace_leaf_arguments(self, leaf_arguments: Iterator[LeafArguments]) -> Self:
        return self._copy_with(next(leaf_arguments))

    def _scale_by(self, factor: float) -> Self:
        variance = 1.0 if self.variance is None else self._convert_to_numbers("variance", self.variance)
        arguments: LeafArguments = {"variance": np.multiply(factor, variance).tolist()}
        variance_bounds = self._get_constraints("variance").bounds
        if variance_bounds is not None:
            arguments["bounds"] = {**(self.bounds or {}), "variance": np.multiply(factor, variance_bounds).tolist()}
        return self._copy_with(arguments)

    def _create_error(self, message: str) -> ValueError:
        """`message` starts with the name of an argument."""
        return ValueError(f"{type(self).__name__}'s {message}")

    def _create_variance(
        self, schema: Schema, kind: str = VARIANCE, *, columns: tuple[int, ...] = (), unit_power: float = 1
    ) -> Parameter:
        return self._create_parameters(schema, "variance", kind, columns=columns, unit_power=unit_power)[0]

    def _create_parameter(self, schema: Schema, name: str, kind: str) -> Parameter:
        """Create the parameter of a scalar argument that does not depend on the units of X."""
        return self._create_parameters(schema, name, kind)[0]

    def _create_parameters(
        self,
        schema: Schema,
        name: str,
        kind: str,
        *,
        columns: tuple[int, ...] = (),
        per_column: bool = False,
        unit_power: float = 1,
        origins: Mapping[int, float] | None = None,
    ) -> list[Parameter]:
        """Validate the argument `name`, and create its parameters.

        With `per_column`, None or an array gives one parameter for each of `columns`, and a number gives one for all.
        """
        argument = self._get_argument(name)
        allows_times = get_parameter_traits(kind).accepts_duration and _has_encoded_column(schema, columns)
        numbers = None if argument is None else self._convert_to_numbers(name, argument, allows_times)
        is_per_column = per_column and not isinstance(numbers, float)
        column_groups = [(column,) for column in columns] if is_per_column else [columns]
        values: list[Any] = numbers if is_per_column and isinstance(numbers, list) else [numbers] * len(column_groups)

        if argument is not None and not all(_is_valid_value(name, value) for value in values):
            requirement = "positive" if per_column else "positive, and one number"
            raise self._create_error(f"{name} must be {requirement}; got {argument!r}.")
        if len(values) != len(column_groups):
            plural_name = f"{name.replace('_', ' ')}s"
            raise ValueError(f"{type(self).__name__} has {len(values)} {plural_name} for {len(columns)} columns.")
        constraints = self._get_constraints(name)
        self._check_prior(constraints.prior)
        all_bounds = self._broadcast_bounds(name, constraints.bounds, len(values), allows_times)

        parameters = []
        for value, column_group, bounds in zip(values, column_groups, all_bounds, strict=True):
            display_name = f"{type(self).__name__}.{name}"
            if len(column_groups) > 1:
                display_name += f"[{schema.format_column(column_group[0])}]"
            parameter = Parameter(
                kind=kind,
                value=value,
                is_free=not constraints.is_fixed,
                columns=column_group,
                n_dimensions=len(columns),
                unit_power=unit_power,
                origins=tuple(origins[column] for column in column_group) if origins else (),
                argument_name=name,
                is_per_column=is_per_column,
                display_name=display_name,
                bounds=bounds,
                prior=constraints.prior,
            )
            parameters.append(parameter)
        return parameters

    def _convert_to_numbers(self, name: str, value: Any, allows_times: bool = False) -> _Numbers:
        """Return a float, or a list of them. Dates and durations are converted to days."""
        numbers: _Numbers
        if isinstance(value, float | int) and not isinstance(value, bool):
            numbers = float(value)
        elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
            numbers = value.tolist()
        elif isinstance(value, TIME_TYPES):
            if not allows_times:
                raise self._create_error(f"{name} can be a time only in columns of dates or durations; got {value!r}.")
            numbers = float(read_table(np.array([[value]])).to_finite_matrix(name)[0, 0])
        elif isinstance(value, list | tuple) or np.ndim(value) == 1:
            numbers = [self._convert_to_numbers(name, item, allows_times) for item in value]
        else:
            numbers = as_numbers(value, name).astype(np.float64).tolist()
        return numbers

    def _read_per_column_setting(self, schema: Schema, name: str, columns: tuple[int, ...]) -> tuple[float, ...]:
        """Validate an argument that is never fitted, and return its value in each column. None is 0."""
        argument = getattr(self, name)
        if argument is None:
            return (0.0,) * len(columns)
        values = np.array(self._convert_to_numbers(name, argument, _has_encoded_column(schema, columns)))
        if values.shape not in ((), (len(columns),)) or not np.isfinite(values).all():
            raise self._create_error(f"{name} must be finite, and one value or one per column; got {argument!r}.")
        return tuple(np.broadcast_to(values, len(columns)).tolist())

    def _get_constraints(self, name: str) -> Constraints:
        fixed_names = [self.fixed] if isinstance(self.fixed, str) else self.fixed
        valid_names = list(self._get_parameter_names())
        if fixed_names and not (isinstance(fixed_names, Collection) and set(fixed_names) <= set(valid_names)):
            raise self._create_error(f"fixed may name {valid_names}; got {self.fixed!r}.")
        for option, mapping in (("priors", self.priors), ("bounds", self.bounds)):
            if mapping and not (isinstance(mapping, Mapping) and set(mapping) <= set(valid_names)):
                raise self._create_error(f"{option} may be a dict with keys among {valid_names}; got {mapping!r}.")
        return Constraints(
            is_fixed=name in (fixed_names or ()),
            prior=(self.priors or {}).get(name),
            bounds=(self.bounds or {}).get(name),
        )

    def _check_prior(self, prior: Prior) -> None:
        if prior is None:
            return
        # An unfrozen distribution has the same methods, and is callable.
        if not hasattr(prior, "logpdf") or not hasattr(prior, "support") or callable(prior):
            message = f"priors must be frozen distributions, such as scipy.stats.gamma(2); got {prior!r}."
            raise self._create_error(message)

    def _broadcast_bounds(
        self, name: str, bounds: object, n_parameters: int, allows_times: bool
    ) -> Sequence[tuple[float, float] | None]:
        if bounds is None:
            return [None] * n_parameters
        numbers = self._convert_to_numbers("bounds", bounds, allows_times)
        pairs = np.array(numbers, ndmin=2)
        has_valid_shape = pairs.shape in ((1, 2), (n_parameters, 2))
        if not has_valid_shape or not ((pairs[:, 0] >= 0) & (pairs[:, 0] < pairs[:, 1])).all():
            raise self._create_error(f"bounds for {name} must be (low, high), with 0 <= low < high; got {numbers!r}.")
        return [(low, high) for low, high in np.broadcast_to(pairs, (n_parameters, 2)).tolist()]

    def __repr__(self) -> str:
        arguments = []
        for name, parameter in inspect.signature(type(self)).parameters.items():
            text = _format_argument(getattr(self, name))
            if text != _format_argument(parameter.default):
                arguments.append(f"{name}={text}")
        return f"{type(self).__name__}({', '.join(arguments)})"


class ColumnKernel(LeafKernel):
    """A leaf that depends on X, and so has the argument `columns`."""

    columns: Any  # a ColumnSelection, not yet validated

    def _resolve_columns(self, schema: Schema) -> tuple[int, ...]:
        """Return the indices of the columns that it reads. `columns=None` selects all that are not nominal."""
        nominal_columns = schema.nominal_columns
        columns = self._resolve_explicit_columns(schema)
        if not columns:
            columns = tuple(column for column in range(schema.n_columns) if column not in nominal_columns)
        invalid_columns = [column for column in nominal_columns if not columns or column in columns]
        if invalid_columns:
            raise self._create_error(
                f"columns must hold numbers or times, and column {schema.format_column(invalid_columns[0])} "
                "holds labels. Use Categorical."
            )
        return columns

    def _resolve_explicit_columns(self, schema: Schema) -> tuple[int, ...]:
        """Return the indices of `columns`, or an empty tuple if that is None."""
        if self.columns is None:
            return ()
        keys = [self.columns] if np.ndim(self.columns) == 0 else self.columns
        columns = tuple(schema.find_column(key, "A kernel") for key in keys)
        if not columns or len(set(columns)) < len(columns):
            raise self._create_error(f"columns must list at least one column, each once; got {self.columns!r}.")
        return columns


def _has_encoded_column(schema: Schema, columns: tuple[int, ...]) -> bool:
    return any(column in schema.encodings for column in columns)


def _is_valid_value(name: str, value: object) -> bool:
    allows_infinity = name == "length_scale"  # which removes its column from the kernel
    return is_real(value) and value > 0 and (value < math.inf or allows_infinity)


def _format_argument(value: Any) -> str:
    if isinstance(value, np.ndarray) and value.ndim:
        value = value.tolist()
    if isinstance(value, list):
        return f"[{', '.join(map(_format_argument, value))}]"
    if isinstance(value, dict):
        items = (f"{key!r}: {_format_argument(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if hasattr(value, "dist"):  # a frozen distribution
        positional = [_format_argument(item) for item in value.args]
        keywords = [f"{key}={_format_argument(item)}" for key, item in value.kwds.items()]
        return f"{value.dist.name}({', '.join(positional + keywords)})"
    if isinstance(value, float):
        return f"{value:.4g}"
    return getattr(value, "__name__", None) or repr(value)
