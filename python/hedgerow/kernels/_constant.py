"""The kernels that do not depend on X."""

from typing import ClassVar

import numpy as np

from hedgerow.kernels._formula import Formula, TermType, register_formula
from hedgerow.kernels._leaf import BoundsByName, LeafKernel, ParameterNames, PriorsByName
from hedgerow.kernels._parameters import NOISE
from hedgerow.kernels._program import KernelProgram
from hedgerow.kernels._random_features import FeatureContext, FeatureMap


def _create_constant_features(context: FeatureContext) -> FeatureMap:
    return lambda X: np.full((len(X), context.n_features), context.std)


def _create_zero_features(context: FeatureContext) -> FeatureMap:
    """A sample path is a draw of the latent function, which has no white noise."""
    return lambda X: np.zeros((len(X), context.n_features))


_CONSTANT = register_formula(
    Formula(
        name="constant",
        is_stationary=True,
        sample_features=_create_constant_features,
        has_state_space_form=True,
        term_type=TermType.PIECEWISE_CONSTANT,
    )
)
WHITE = register_formula(
    Formula(
        name="white",
        is_stationary=True,
        sample_features=_create_zero_features,
        has_state_space_form=True,
        term_type=TermType.WHITE_NOISE,
    )
)


class Constant(LeafKernel):
    """The same covariance between all points: a random offset.

    Parameters
    ----------
    variance : float or None, default=None
        The covariance, in the units of y^2. None is initialized from the data.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Constant(2.0)([[0.0], [5.0]])
    array([[2., 2.],
           [2., 2.]])
    """

    def __init__(
        self,
        variance: float | None = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
    ) -> None:
        self._store_parameters(locals())

    def _append_to(self, program: KernelProgram) -> list[int]:
        return [program.append_leaf(_CONSTANT, [self._create_variance(program.schema)])]


class White(LeafKernel):
    """Noise that is independent between rows, even between rows that have the same X.

    As a term of a sum, it replaces the regressor's `noise="fit"`. Multiplied by another kernel, it gives noise whose
    variance depends on X.

    Parameters
    ----------
    variance : float or None, default=None
        The variance of the noise, in the units of y^2. None is initialized from the data.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.White(2.0)([[0.0], [0.0]])
    array([[2., 0.],
           [0., 2.]])
    """

    _is_white_noise: ClassVar[bool] = True

    def __init__(
        self,
        variance: float | None = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
    ) -> None:
        self._store_parameters(locals())

    def _append_to(self, program: KernelProgram) -> list[int]:
        variance_index = program.append_leaf(WHITE, [self._create_variance(program.schema, NOISE)])
        program.white_noise_indices.append(variance_index)
        return [variance_index]
