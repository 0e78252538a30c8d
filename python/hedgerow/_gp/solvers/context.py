"""The inputs from which an approximate solver is adapted to a kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow._gp.data import TrainingData
from hedgerow._gp.solvers.inducing_points import InducingPointSelector
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow.kernels._program import KernelProgram


@dataclass(frozen=True)
class KernelContext:
    """A kernel at specific hyperparameters, on the training points or a subset. Variances are of standardized y."""

    program: KernelProgram
    hyperparameters: list[float]  # the kernel's, then the likelihood's, then the noise variance
    data: TrainingData
    subset: IntArray | None
    n_threads: int

    @property
    def kernel_values(self) -> list[float]:
        return self.hyperparameters[: len(self.program.parameters)]

    @cached_property
    def points(self) -> FloatArray:
        return self.data.points if self.subset is None else self.data.points[self.subset]

    @cached_property
    def nuggets(self) -> FloatArray:
        """The noise variance of the mean at each training point, including those outside the subset."""
        statistics = self.data.statistics
        white_noise = self.program.compute_white_noise(self.kernel_values, self.data.points)
        return np.asarray((self.hyperparameters[-1] + statistics.noise_variances) / statistics.counts + white_noise)

    @cached_property
    def median_nugget(self) -> float:
        return float(np.median(self.nuggets))

    @cached_property
    def inducing_point_selector(self) -> InducingPointSelector:
        return InducingPointSelector(self.program, self.kernel_values, self.points, self.n_threads)
