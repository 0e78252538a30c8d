"""The Gaussian process bootstrap."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hedgerow import _core
from hedgerow._data import read_table
from hedgerow._resampling.draws import ValueGenerator
from hedgerow._resampling.reading import LabelsLike
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import FloatArray
from hedgerow.schemes._synthetic import SyntheticScheme, compute_matrix_sqrt
lazy from hedgerow._gp.regressor import GaussianProcessRegressor

if TYPE_CHECKING:  # a dataclass evaluates its annotations, which would trigger a lazy import
    from hedgerow.kernels import Kernel


@dataclass(frozen=True, eq=False, repr=False)
class GaussianProcess(SyntheticScheme):
    """Fit a Gaussian process to a time series of one column, and draw new observations at its times.

    Each resample is a function drawn from the posterior, plus independent noise.

    Parameters
    ----------
    times : str, array-like or None, default=None
        Each row's time, as a column name or an array of numbers or dates. They need not be evenly spaced. None uses
        the row indices.
    kernel : Kernel or None, default=None
        The kernel, as for `GaussianProcessRegressor`.

    References
    ----------
    Kirk and Stumpf (2009). Gaussian process regression bootstrapping: exploring the effects of uncertainty in time
    course data.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> times = np.linspace(0, 6, 30)
    >>> series = np.sin(times) + np.random.default_rng(0).normal(scale=0.05, size=30)
    >>> resample = next(hr.schemes.GaussianProcess(times).resamples(series, 1, rng=0))
    >>> bool(np.abs(resample - np.sin(times)).max() < 0.3)
    True
    """

    times: LabelsLike | None = None
    kernel: Kernel | None = None

    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ("times",)
    _PREFERRED_METHOD: ClassVar[str | None] = "percentile"
    _SUPPORTS_STUDENTIZING: ClassVar[bool] = False

    def _create_generator(self, columns: list[FloatArray], sample: Sample, seed: int) -> ValueGenerator:
        time_labels = sample.labels.get("times", np.arange(len(sample)))
        times = read_table(time_labels[:, None], "times").to_finite_matrix("times")
        model = GaussianProcessRegressor(self.kernel).fit(times, self._get_single_column(columns))
        means, covariance = model.predict(times, return_cov=True)
        covariance_sqrt = compute_matrix_sqrt(covariance)

        def generate_values(first_replicate: int, n_replicates: int, n_threads: int) -> FloatArray:
            # An empty table of multipliers gives standard normals.
            normals = _core.draw_multipliers(seed, [], len(means), first_replicate, n_replicates, n_threads)
            return np.asarray(means + normals @ covariance_sqrt)[None]

        return generate_values
