"""The interface of a non-Gaussian likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from hedgerow._utils.types import FloatArray


class Targets(NamedTuple):
    """The per-row inputs of a likelihood."""

    y: FloatArray
    offsets: FloatArray | None = None  # added to the latent function, such as log exposures


class LikelihoodParameter(NamedTuple):
    """A positive parameter that is fitted with the kernel's. It has no prior, and is fixed if `lower == upper`."""

    initial_value: float
    lower: float
    upper: float
    box_cox_power: float  # as in a kernel parameter's `SearchRange`


class Likelihood(ABC):
    """The distribution of an observation conditional on the latent function's value.

    The core evaluates the log density and its derivatives, in cpp/gp/likelihoods. This class supplies everything
    that is not computed per iteration. It does not depend on the solver: Laplace inference passes only Gaussian
    pseudo-observations to a solver.
    """

    name: ClassVar[str]  # the key in registry.py and in the core

    @abstractmethod
    def create_parameters(self, targets: Targets) -> tuple[LikelihoodParameter, ...]:
        """Return the likelihood's parameters with their initial values, in the core's order."""

    @abstractmethod
    def estimate_pseudo_noise(self, targets: Targets) -> FloatArray:
        """Return a rough noise variance for each pseudo-observation, which sets the number of inducing points."""

    @abstractmethod
    def predict_moments(
        self, latent_means: FloatArray, latent_stds: FloatArray, parameters: Sequence[float]
    ) -> tuple[FloatArray, FloatArray]:
        """Return the mean and variance of an observation whose latent value, with any offset, is normal."""

    def compute_log_constant(self, targets: Targets) -> float:
        """Return the term of the log likelihood that depends only on y, if the core omits it."""
        return 0.0
