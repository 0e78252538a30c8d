"""Conversion of scikit-learn's kernels, and of functions, to hedgerow's kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as sklearn_kernels

from hedgerow._utils.types import FloatArray
from hedgerow.kernels._base import Kernel, Product, Sum
from hedgerow.kernels._constant import Constant, White
from hedgerow.kernels._custom import Custom, KernelFunction
from hedgerow.kernels._dot_products import MAX_ORDER, Linear, Polynomial
from hedgerow.kernels._matern import RBF, Matern
from hedgerow.kernels._periodic import Periodic
from hedgerow.kernels._rational_quadratic import RationalQuadratic

type KernelLike = Kernel | sklearn_kernels.Kernel | KernelFunction

# The classes whose arguments are all hyperparameters.
_EQUIVALENT_CLASSES: frozendict[type, Callable[..., Kernel]] = frozendict(
    {
        sklearn_kernels.ConstantKernel: Constant,
        sklearn_kernels.WhiteKernel: White,
        sklearn_kernels.RBF: RBF,
        sklearn_kernels.RationalQuadratic: RationalQuadratic,
        sklearn_kernels.ExpSineSquared: Periodic,
    }
)
_EQUIVALENT_NAMES = frozendict(
    constant_value="variance", noise_level="variance", periodicity="period", sigma_0="offset"
)


def convert(kernel: KernelLike) -> Kernel:
    """Convert a scikit-learn kernel, or a function, to one of hedgerow's kernels.

    A scikit-learn kernel keeps its bounds and its fixed values, and gains no free variance. Estimators use the result
    unchanged, whereas they adapt an unconverted kernel's defaults to the scale of the data.

    Parameters
    ----------
    kernel : Kernel, scikit-learn kernel or callable
        One of hedgerow's kernels is returned unchanged. A function of two arrays of rows, or a scikit-learn kernel that
        has no native equivalent, is wrapped in `Custom`.

    Returns
    -------
    kernel : Kernel
        A kernel with the same covariance.

    Raises
    ------
    TypeError
        If `kernel` has another type, or has a `WhiteKernel` inside anything but sums and products.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> hr.kernels.convert(RBF(2.0, (1, 10)))
    RBF(length_scale=2, variance=1, fixed=('variance',), bounds={'length_scale': [1, 10]})
    """
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) or not callable(kernel):
        raise TypeError(f"kernel must be one of hedgerow's or scikit-learn's kernels, or a function; got {kernel!r}.")
    if not isinstance(kernel, sklearn_kernels.Kernel):
        return Custom(kernel)
    return _find_native_equivalent(kernel) or _wrap_in_custom(kernel)


def _find_native_equivalent(kernel: sklearn_kernels.Kernel) -> Kernel | None:
    kernel_type = type(kernel)  # not isinstance, because a subclass may change the formula
    if kernel_type is sklearn_kernels.Sum:
        return Sum(convert(kernel.k1), convert(kernel.k2))
    if kernel_type is sklearn_kernels.Product:
        return Product(convert(kernel.k1), convert(kernel.k2))
    if kernel_type is sklearn_kernels.Matern:
        return Matern(nu=kernel.nu, **_convert_hyperparameters(kernel))
    if kernel_type in _EQUIVALENT_CLASSES:
        return _EQUIVALENT_CLASSES[kernel_type](**_convert_hyperparameters(kernel))
    if kernel_type is sklearn_kernels.DotProduct and kernel.sigma_0 == 0:
        return Linear(1.0, fixed=("variance",), origin=0)
    if kernel_type is sklearn_kernels.Exponentiation and kernel.exponent in range(1, MAX_ORDER + 1):
        return _convert_dot_product(kernel.kernel, degree=int(kernel.exponent))
    return _convert_dot_product(kernel, degree=1)


def _convert_dot_product(kernel: sklearn_kernels.Kernel, degree: int) -> Polynomial | None:
    if type(kernel) is not sklearn_kernels.DotProduct or not kernel.sigma_0 > 0:
        return None
    arguments = _convert_hyperparameters(kernel, power=2)  # offset = sigma_0^2
    arguments["fixed"] += ("length_scale",)
    return Polynomial(degree=degree, length_scale=1.0, origin=0, **arguments)


def _convert_hyperparameters(kernel: sklearn_kernels.Kernel, power: int = 1) -> dict[str, Any]:
    """Return the arguments of the equivalent class, with each value and bound raised to `power`."""
    values = {}
    fixed_names = []
    bounds = {}
    for hyperparameter in kernel.hyperparameters:
        name = _EQUIVALENT_NAMES.get(hyperparameter.name, hyperparameter.name)
        value = np.squeeze(getattr(kernel, hyperparameter.name)).astype(np.float64)
        values[name] = (value**power).tolist()
        if hyperparameter.fixed or (hyperparameter.bounds[:, 0] == hyperparameter.bounds[:, 1]).all():
            fixed_names.append(name)
            continue
        bound_pairs = hyperparameter.bounds.astype(np.float64) ** power
        is_shared = (bound_pairs == bound_pairs[0]).all()
        bounds[name] = (bound_pairs[0] if is_shared else bound_pairs).tolist()
    if "variance" not in values:
        values["variance"] = 1.0
        fixed_names.append("variance")
    return {**values, "fixed": tuple(fixed_names), "bounds": bounds or None}


def _wrap_in_custom(kernel: sklearn_kernels.Kernel) -> Custom:
    if any(isinstance(component, sklearn_kernels.WhiteKernel) for component in (kernel, *kernel.get_params().values())):
        raise TypeError(f"A WhiteKernel can be converted only within sums and products; got {kernel!r}.")
    names = _get_theta_names(kernel)
    return Custom(
        ScikitLearnKernelFunction(kernel),
        parameters=dict(zip(names, np.exp(kernel.theta).tolist(), strict=True)),
        variance=1.0,
        fixed=("variance",),
        bounds=dict(zip(names, np.exp(kernel.bounds).tolist(), strict=True)),
    )


def _get_theta_names(kernel: sklearn_kernels.Kernel) -> list[str]:
    """Return a name for each element of `kernel.theta`."""
    names: list[str] = []
    for hyperparameter in kernel.hyperparameters:
        if hyperparameter.fixed:
            continue
        if hyperparameter.n_elements > 1:
            names.extend(f"{hyperparameter.name}_{index}" for index in range(hyperparameter.n_elements))
        elif hyperparameter.name == "variance":  # reserved by Custom
            names.append("kernel_variance")
        else:
            names.append(hyperparameter.name)
    return names


@dataclass
class ScikitLearnKernelFunction:
    """A scikit-learn kernel that has no native equivalent, as the `function` of a `Custom`."""

    kernel: sklearn_kernels.Kernel

    def __call__(self, X: FloatArray, Y: FloatArray, **parameters: float) -> FloatArray:
        theta = np.log(list(parameters.values()))
        covariance: FloatArray = self.kernel.clone_with_theta(theta)(X, Y)
        return covariance

    def __repr__(self) -> str:
        return type(self.kernel).__name__
