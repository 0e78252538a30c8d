"""The interface of a solver. An instance holds what is needed to rebuild the same model in cpp/gp/solvers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from hedgerow import _core
from hedgerow._gp.data import TrainingData
from hedgerow._gp.solvers.context import KernelContext
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._program import KernelProgram

MAX_COVARIANCE_ENTRIES = 2**24  # 128 MiB
# An approximation is accurate if it adds under this fraction to the predictive variance of an observation. Its
# predictions then differ from the exact ones by about sqrt(0.004) = 0.063 standard deviations.
MAX_EXCESS_VARIANCE = 0.004
_DOUBLES_PER_POINT_AND_HYPERPARAMETER = 6  # for the derivatives


@dataclass(frozen=True)
class SolverOptions:
    """An estimator's validated solver arguments."""

    name: str
    n_neighbors: int | None = None
    n_inducing: int | None = None
    # If set, "auto" is dense up to this many points and uses inducing points above it.
    max_dense_points: int | None = None


@dataclass(frozen=True, eq=False)
class Solver(ABC):
    name: ClassVar[str]
    memory_hint: ClassVar[str] = "Fit it on fewer rows."
    is_exact: ClassVar[bool]
    # It conditions each point on a bounded state: a Kalman state or a set of neighbors. A likelihood evaluation is
    # then cheap even on all points, and joint samples take linear time.
    is_sequential: ClassVar[bool] = False
    supports_components: ClassVar[bool] = False  # gradients, vector fields and correlated outputs
    supports_laplace: ClassVar[bool] = False  # Laplace inference, and so every registered likelihood
    # The ratio of consecutive subset sizes in the hyperparameter search: a stage costs about a tenth of the next.
    subset_growth_factor: ClassVar[float] = 8

    @classmethod
    def from_context(cls, options: SolverOptions, context: KernelContext) -> Self:
        """Create a solver that is adapted to the kernel's current hyperparameters."""
        return cls()

    @classmethod
    def create_smallest(cls, options: SolverOptions, n_points: int) -> Self:
        """Create a placeholder whose memory is a lower bound for `options`, to reject a fit before it starts."""
        return cls()

    @classmethod
    def is_affordable(cls, n_points: int) -> bool:
        """Whether solver="auto" may use this solver on `n_points` points."""
        return True

    @classmethod
    def get_max_initial_subset(cls, dense_subset_size: int) -> int:
        """Return the maximum size of this solver's first subset in the hyperparameter search."""
        return 16 * dense_subset_size  # heuristic

    @abstractmethod
    def estimate_storage(self, n_points: int) -> float:
        """Return the approximate number of doubles in one model, excluding its data."""

    @abstractmethod
    def _create_native_model(
        self, observations: _core.Observations, kernel: _core.NativeKernel, points: FloatArray, n_threads: int
    ) -> _core.GaussianProcessModel: ...

    def create_model(
        self, program: KernelProgram, data: TrainingData, n_threads: int, subset: IntArray | None = None
    ) -> _core.GaussianProcessModel:
        """Create an unconditioned model of all points, or of those in `subset`."""
        selection = slice(None) if subset is None else subset
        observations = data.create_native_observations(selection)
        kernel = program.create_native_kernel()
        return self._create_native_model(observations, kernel, data.points[selection], n_threads)

    def check_memory(self, n_points: int, n_hyperparameters: int, n_models: int = 1) -> None:
        n_doubles = n_models * self.estimate_storage(n_points)
        n_doubles += _DOUBLES_PER_POINT_AND_HYPERPARAMETER * n_points * n_hyperparameters
        check_memory(8 * n_doubles, f"The {self.name} solver on {n_points:,} distinct rows", self.memory_hint)

    def readapt(self, options: SolverOptions, context: KernelContext) -> Self | None:
        """Return a solver that is substantially more accurate at the context's hyperparameters, if there is one."""
        return None

    def is_accurate_at(self, new_points: KernelContext) -> bool:
        """Whether the solver remains accurate at points that were added after it was created."""
        return True

    def derive_model(self, other: Solver, model: _core.GaussianProcessModel) -> _core.GaussianProcessModel | None:
        """Return this solver's model, built cheaply from `other`'s, if the two define the same likelihood."""
        return None

    def reuse_factorization(self, model: _core.GaussianProcessModel, previous: _core.GaussianProcessModel) -> None:
        """Let `model` start from the factorization of `previous`, a model of its first points, if that is possible."""
        return

    def prefers_direct_sampling(self, n_points: int, n_queries: int, n_samples: int) -> bool:
        """Whether the core's sampler is faster than factorizing the covariance matrix of the queries."""
        return False

    def prefers_path_sampling(self, n_queries: int) -> bool:
        """Whether joint samples should be drawn as sample paths, if the kernel has random features."""
        return False

    def get_max_covariance_rows(self, n_points: int, n_queries: int) -> int:
        """Return the number of rows whose covariances with the queries take about a second or two to compute."""
        return MAX_COVARIANCE_ENTRIES // n_queries
