"""Adaptation of a scikit-learn kernel, whose defaults assume X and y of about unit scale, to the scale of the data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as sklearn_kernels

from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._base import Kernel, Product, Sum
from hedgerow.kernels._constant import Constant
from hedgerow.kernels._convert import KernelLike, convert
from hedgerow.kernels._custom import Custom
from hedgerow.kernels._dot_products import Linear, Polynomial
from hedgerow.kernels._leaf import ColumnKernel, LeafKernel
from hedgerow.kernels._periodic import Periodic

_DEFAULT_BOUNDS = (1e-5, 1e5)  # scikit-learn's
_BOUNDS_TOLERANCE = 1e-9  # relative; scikit-learn stores some bounds as logarithms
# Bounds that contain 1 and are at least this wide, such as (1e-2, 1e2), are a search range for standardized data.
_MIN_GENERIC_RATIO = 1e4
_MAX_START_RATIO = 1e6  # between an initial variance and the variance of y
# The power of the unit of X in the unit of PairwiseKernel's gamma.
_GAMMA_POWERS = frozendict(rbf=-2, poly=-2, polynomial=-2, sigmoid=-2, laplacian=-1, chi2=-1)
_DIAGONAL_SAMPLE_SIZE = 32  # the points at which a Custom kernel's mean variance is estimated
_MAX_DIAGONAL_RATIO = 100  # heuristic: a Custom kernel is normalized if that mean differs from 1 by this factor


def adapt_kernel(kernel: KernelLike, schema: Schema, X: FloatArray, targets: Sequence[FloatArray]) -> Kernel:
    """Convert `kernel` so that a fit does not depend on the units of X and y. hedgerow's kernels are unchanged.

    `targets` has the y of each output. It is empty for a process that has unit scale, such as a latent function.
    """
    if isinstance(kernel, Kernel) or not isinstance(kernel, sklearn_kernels.Kernel):
        return convert(kernel)
    with np.errstate(over="ignore", invalid="ignore"):  # the fit raises a specific error for such data
        variances = [float(y.var()) for y in targets] or [1.0]
        return _KernelAdapter(schema, X, variances).adapt_kernel(kernel, is_scale_constrained=False)


@dataclass(frozen=True)
class _KernelAdapter:
    schema: Schema
    X: FloatArray
    target_variances: list[float]

    def adapt_kernel(self, kernel: sklearn_kernels.Kernel, is_scale_constrained: bool) -> Kernel:
        """`is_scale_constrained` means that the user fixed or bounded the variance of a factor of `kernel`."""
        if type(kernel) is sklearn_kernels.Sum:
            return Sum(
                self.adapt_kernel(kernel.k1, is_scale_constrained), self.adapt_kernel(kernel.k2, is_scale_constrained)
            )
        if type(kernel) is sklearn_kernels.Product:
            first = self.adapt_kernel(kernel.k1, is_scale_constrained or self._constrains_variance(kernel.k2))
            second = self.adapt_kernel(kernel.k2, is_scale_constrained or self._constrains_variance(kernel.k1))
            return Product(first, second)
        leaf = convert(kernel)
        if leaf is kernel or not isinstance(leaf, LeafKernel):
            return leaf
        if not isinstance(leaf, ColumnKernel):
            return self._adapt_variance(leaf)
        if isinstance(leaf, Custom):
            leaf = self._adapt_custom_parameters(leaf, kernel)
            is_scale_constrained = is_scale_constrained or self._constrains_variance(kernel)
        elif isinstance(leaf, Periodic):
            leaf = self._adapt_period(_drop_generic_bounds(leaf, "length_scale"))
        elif isinstance(leaf, Polynomial):
            leaf = _drop_generic_bounds(leaf, "offset", power=2)
        elif not isinstance(leaf, Linear):
            length_scales = self._compute_length_scales(leaf, leaf._get_argument("length_scale"))
            leaf = _drop_generic_bounds(leaf, "length_scale", length_scales)
            leaf = _drop_generic_bounds(leaf, "alpha")
        return leaf if is_scale_constrained else self._release_variance(leaf)

    def _constrains_variance(self, kernel: Kernel | sklearn_kernels.Kernel) -> bool:
        """Whether `kernel` has a variance that the user fixed, or whose bounds or prior the fit keeps."""
        if isinstance(kernel, Kernel):
            return any(not leaf._get_constraints("variance").is_empty for leaf in kernel._get_leaves())
        if isinstance(kernel, sklearn_kernels.KernelOperator):
            return self._constrains_variance(kernel.k1) or self._constrains_variance(kernel.k2)
        if isinstance(kernel, sklearn_kernels.Exponentiation):
            return self._constrains_variance(kernel.kernel)
        has_variance = type(kernel) in (sklearn_kernels.ConstantKernel, sklearn_kernels.WhiteKernel)
        return has_variance and self._constrains_variance(self.adapt_kernel(kernel, is_scale_constrained=False))

    def _adapt_variance(self, leaf: LeafKernel) -> LeafKernel:
        leaf = _drop_generic_bounds(leaf, "variance", self.target_variances)
        if leaf.fixed or leaf.bounds:
            return leaf
        low = leaf.variance / _MAX_START_RATIO
        high = leaf.variance * _MAX_START_RATIO
        is_informative = leaf.variance != 1 and all(low < variance < high for variance in self.target_variances)
        return leaf if is_informative else _replace_arguments(leaf, variance=None)

    def _adapt_period(self, leaf: Periodic) -> Periodic:
        leaf = _drop_generic_bounds(leaf, "period", self._compute_length_scales(leaf, 1.0))
        is_default = leaf._get_argument("period") == 1 and leaf._get_constraints("period").is_empty
        columns = [np.unique(column) for column in self._select_columns(leaf).T]
        # A period must span at least two rows, and repeat within the data.
        is_observable = any(len(values) > 1 and 2 * np.diff(values).min() < 1 < np.ptp(values) for values in columns)
        return _replace_arguments(leaf, period=None) if is_default and not is_observable else leaf

    def _adapt_custom_parameters(self, leaf: Custom, kernel: sklearn_kernels.Kernel) -> Custom:
        """Start from the data's scale where a parameter's unit is known. The search range follows the start."""
        (length_scale,) = self._compute_length_scales(leaf, 1.0)
        parameters = dict(leaf.parameters or {})
        for name, value in parameters.items():
            power = _get_unit_power(kernel, name)
            if power and 0 < length_scale < math.inf:
                scale = float(np.float64(length_scale) ** power)
                leaf = _drop_generic_bounds(leaf, name, [scale])
                if value == 1 and name not in (leaf.bounds or {}):
                    parameters[name] = scale
        return _replace_arguments(leaf, parameters=parameters)

    def _release_variance(self, leaf: ColumnKernel) -> Kernel:
        """Fit the variance that scikit-learn fixes at 1. The search assumes a diagonal of about that variance."""
        if isinstance(leaf, Polynomial):
            leaf = self._normalize_polynomial(leaf)
        elif isinstance(leaf, Custom):
            points = self._select_columns(leaf)
            quantiles = np.quantile(points, np.linspace(0, 1, _DIAGONAL_SAMPLE_SIZE), axis=0, method="nearest")
            diagonal = float(leaf.diag(quantiles).mean())
            if diagonal > 0 and not 1 / _MAX_DIAGONAL_RATIO < diagonal < _MAX_DIAGONAL_RATIO:
                return Product(Constant(), _replace_arguments(leaf, variance=1 / diagonal))
        # Linear reads None as a variance for each column, and DotProduct has one for all.
        initial_variance = None
        if isinstance(leaf, Linear):
            initial_variance = 1 / (_compute_rms_norm(self._select_columns(leaf)) ** 2 or 1)
        fixed_names = tuple(name for name in leaf.fixed if name != "variance")
        return _replace_arguments(leaf, variance=initial_variance, fixed=fixed_names)

    def _normalize_polynomial(self, leaf: Polynomial) -> Polynomial:
        """Divide the points by their typical norm, which changes the kernel only by a factor."""
        constraints = leaf._get_constraints("offset")
        is_offset_free = not constraints.is_fixed and constraints.bounds is None
        if is_offset_free:
            without_origin = _replace_arguments(leaf, origin=None)
            origin_arguments = without_origin._select_origin(self.schema, self.X, has_intercept=True)
            leaf = _replace_arguments(leaf, **origin_arguments)
        norm = _compute_rms_norm(self._select_columns(leaf) - leaf._get_argument("origin")) or 1.0
        offset_bounds = None
        if constraints.bounds:
            offset_bounds = {"offset": [bound / norm**2 for bound in constraints.bounds]}
        return _replace_arguments(
            leaf,
            length_scale=norm,
            offset=None if is_offset_free else leaf._get_argument("offset") / norm**2,
            bounds=offset_bounds,
        )

    def _select_columns(self, leaf: ColumnKernel) -> FloatArray:
        return self.X[:, leaf._resolve_columns(self.schema)]

    def _compute_length_scales(self, leaf: ColumnKernel, length_scale: Any) -> list[float]:
        """Return the standard deviation of each column, or their norm if `length_scale` is a scalar."""
        stds: list[float] = self._select_columns(leaf).std(axis=0).tolist()
        return stds if np.ndim(length_scale) else [math.hypot(*stds)]


def _drop_generic_bounds[T: LeafKernel](leaf: T, name: str, data_scales: Sequence[float] = (), power: int = 1) -> T:
    """Remove the bounds of `name` if they are the default, or a generic range that excludes one of `data_scales`."""
    bounds: dict[str, Any] = dict(leaf.bounds or {})
    if np.shape(bounds.get(name, ())) != (2,):
        return leaf
    low, high = bounds.pop(name)
    is_default = np.allclose((low, high), np.power(_DEFAULT_BOUNDS, power), rtol=_BOUNDS_TOLERANCE, atol=0)
    is_generic = low < 1 < high and high > low * _MIN_GENERIC_RATIO * (1 - _BOUNDS_TOLERANCE)
    excludes_data = any(scale > 0 and not low <= scale <= high for scale in data_scales)
    return _replace_arguments(leaf, bounds=bounds or None) if is_default or (is_generic and excludes_data) else leaf


def _get_unit_power(kernel: sklearn_kernels.Kernel, name: str) -> int:
    """Return the power of the unit of X in the unit of the hyperparameter `name`, or 0 if it is unknown."""
    owner_name, _, parameter = name.rpartition("__")
    owner = kernel.get_params().get(owner_name, kernel)
    if isinstance(owner, sklearn_kernels.PairwiseKernel):
        return _GAMMA_POWERS.get(owner.metric, 0)
    return int(parameter.startswith("length_scale") and not isinstance(owner, sklearn_kernels.ExpSineSquared))


def _compute_rms_norm(points: FloatArray) -> float:
    return math.sqrt(np.square(points).sum(axis=1).mean())


def _replace_arguments[T: LeafKernel](leaf: T, **arguments: object) -> T:
    return type(leaf)(**leaf.get_params(deep=False) | arguments)
