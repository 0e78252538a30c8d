"""The base classes of the Gaussian process estimators, with the prediction methods that all regressors have."""

from collections.abc import Sequence
from typing import ClassVar, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from hedgerow._data.alignment import check_row_order, order_outputs
from hedgerow._data.containers import is_series
from hedgerow._data.vectors import read_finite_vector, read_probability_levels
from hedgerow._estimator.base import Estimator, Regressor
from hedgerow._gp.data import Observations
from hedgerow._gp.inputs import PointReader, read_noise_variances
from hedgerow._gp.interfaces import OutputPosterior, OutputPosteriors, QueryNoise
from hedgerow._gp.models.joint import JointPosterior
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_integer, compute_interval_levels, includes_noise


def stack_outputs(results: Sequence[FloatArray], axis: int = 0) -> FloatArray:
    """Stack the outputs' results on a new axis. A single output gets no such axis."""
    return results[0] if len(results) == 1 else np.stack(results, axis)


def unwrap_single[T](values: list[T]) -> T | list[T]:
    return values[0] if len(values) == 1 else values


class _Query(NamedTuple):
    points: FloatArray
    outputs: list[tuple[OutputPosterior, QueryNoise]]
    n_threads: int


class BaseGaussianProcess(Estimator):
    n_jobs: int | None
    _posteriors: OutputPosteriors

    def _get_thread_count(self) -> int:
        return resolve_thread_count(self.n_jobs) if self._posteriors[0].program.is_native else 1

    def _create_point_reader(self) -> PointReader:
        return PointReader(self._schema, self._posteriors[0].program, type(self).__name__)

    def _read_points(self, X: TableLike, name: str = "X") -> FloatArray:
        self._check_is_fitted()
        return self._create_point_reader()(X, name)


class BaseGaussianProcessRegressor(Regressor, BaseGaussianProcess):
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"noise_variance": True}

    def _read_observations(
        self, points: FloatArray, y: VectorLike, noise_variance: VectorLike, output_names: list[str] | None
    ) -> list[Observations]:
        """Return the training rows of each output."""
        y = self._read_y(order_outputs(y, output_names, "y"))
        has_columns = not is_series(y) and y.ndim == 2 and y.shape[1] > 0
        n_outputs = y.shape[1] if has_columns else 1
        outputs = []
        for index, noise in enumerate(read_noise_variances(noise_variance, len(points), n_outputs, output_names)):
            if has_columns:
                output_name = output_names[index] if output_names else index
                values = read_finite_vector(y[:, index], f"Column {output_name!r} of y", len(points))
            else:
                values = read_finite_vector(y, "y", len(points))
            outputs.append(Observations(points, values, noise))
        return outputs

    def _read_query(self, X: TableLike, of: str, noise_variance: VectorLike) -> _Query:
        check_row_order(X=X, noise_variance=noise_variance)
        points = self._read_points(X)
        include_noise = includes_noise(of)
        posteriors = self._posteriors
        noise_by_output = read_noise_variances(noise_variance, len(points), len(posteriors), self._output_names)
        outputs: list[tuple[OutputPosterior, QueryNoise]] = []
        for posterior, noise in zip(posteriors, noise_by_output, strict=True):
            if include_noise:
                outputs.append((posterior, posterior.get_mean_noise_variance() if noise is None else noise))
            else:
                outputs.append((posterior, None))
        return _Query(points, outputs, 1 if len(points) == 1 else self._get_thread_count())

    @overload
    def predict(
        self,
        X: TableLike,
        return_std: Literal[False] = False,
        return_cov: Literal[False] = False,
        *,
        of: str = ...,
        noise_variance: VectorLike | None = ...,
    ) -> FloatArray: ...

    @overload
    def predict(
        self,
        X: TableLike,
        return_std: Literal[True],
        return_cov: Literal[False] = False,
        *,
        of: str = ...,
        noise_variance: VectorLike | None = ...,
    ) -> tuple[FloatArray, FloatArray]: ...

    @overload
    def predict(
        self,
        X: TableLike,
        return_std: Literal[False] = False,
        *,
        return_cov: Literal[True],
        of: str = ...,
        noise_variance: VectorLike | None = ...,
    ) -> tuple[FloatArray, FloatArray]: ...

    @overload
    def predict(
        self,
        X: TableLike,
        return_std: bool = ...,
        return_cov: bool = ...,
        *,
        of: str = ...,
        noise_variance: VectorLike | None = ...,
    ) -> FloatArray | tuple[FloatArray, FloatArray]: ...

    def predict(
        self,
        X: TableLike,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        of: str = "observation",
        noise_variance: VectorLike | None = None,
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        """Predict the posterior mean, and optionally the standard deviation or the covariance matrix.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        return_std : bool, default=False
            Whether to return the standard deviations too.
        return_cov : bool, default=False
            Whether to return the covariance matrix too. It cannot be combined with `return_std`.
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new noisy observation or the latent function.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            The known noise variance of the query rows, which adds to the fitted noise. None uses the training rows'
            mean.

        Returns
        -------
        mean : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The posterior mean.
        std : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The standard deviations, if `return_std` is True.
        covariance : ndarray of shape (n_rows, n_rows) or (n_rows, n_rows, n_outputs)
            The covariance matrix of each output, if `return_cov` is True.
        """
        points, outputs, n_threads = self._read_query(X, of, noise_variance)
        if return_cov and return_std:
            raise ValueError("Set return_std or return_cov, not both. The variances are the covariance's diagonal.")
        if return_cov:
            results = [posterior.predict_covariance(points, noise, n_threads) for posterior, noise in outputs]
            means, covariances = zip(*results, strict=True)
            return stack_outputs(means, -1), stack_outputs(covariances, -1)
        if return_std:
            results = [posterior.predict_moments(points, noise, n_threads) for posterior, noise in outputs]
            means, variances = zip(*results, strict=True)
            return stack_outputs(means, -1), np.sqrt(stack_outputs(variances, -1))
        return stack_outputs([posterior.predict_mean(points, n_threads) for posterior, _ in outputs], -1)

    def predict_quantiles(
        self, X: TableLike, quantiles: ArrayLike, *, of: str = "observation", noise_variance: VectorLike | None = None
    ) -> FloatArray:
        """Predict quantiles of the predictive distribution.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        quantiles : float or array-like of shape (n_quantiles,)
            The probability levels, from 0 to 1.
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new noisy observation or the latent function.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            The known noise variance of the query rows, which adds to the fitted noise. None uses the training rows'
            mean.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles) or (n_rows, n_outputs, n_quantiles)
            The quantiles. The last axis is omitted if `quantiles` is a scalar.
        """
        levels = read_probability_levels(quantiles, "quantiles")
        points, outputs, n_threads = self._read_query(X, of, noise_variance)
        results = [
            posterior.predict_quantiles(points, levels.ravel(), noise, n_threads) for posterior, noise in outputs
        ]
        values = stack_outputs(results, axis=1)
        return values if levels.ndim else values[..., 0]

    def predict_interval(
        self,
        X: TableLike,
        confidence_level: float = 0.95,
        *,
        of: str = "observation",
        noise_variance: VectorLike | None = None,
    ) -> FloatArray:
        """Predict the equal-tailed interval of the predictive distribution.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        confidence_level : float, default=0.95
            The probability that the interval covers, strictly between 0 and 1.
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new noisy observation or the latent function.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            The known noise variance of the query rows, which adds to the fitted noise. None uses the training rows'
            mean.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
            The lower and upper bounds.
        """
        levels = compute_interval_levels(confidence_level)
        return self.predict_quantiles(X, levels, of=of, noise_variance=noise_variance)

    def sample_y(
        self,
        X: TableLike,
        n_samples: int = 1,
        random_state: SeedLike = None,
        *,
        of: str = "observation",
        noise_variance: VectorLike | None = None,
    ) -> FloatArray:
        """Draw joint samples from the posterior at the rows of X.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        n_samples : int, default=1
            The number of samples.
        random_state : int, Generator or RandomState, default=None
            Seeds the samples. None uses the system's entropy.
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new noisy observation or the latent function.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            The known noise variance of the query rows, which adds to the fitted noise. None uses the training rows'
            mean.

        Returns
        -------
        ndarray of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples)
            The samples. Correlated outputs are drawn jointly.
        """
        n_samples = check_integer("n_samples", n_samples, 1)
        rng = np.random.default_rng(create_seed("random_state", random_state))
        points, outputs, n_threads = self._read_query(X, of, noise_variance)
        n_values = len(points) * len(outputs) * n_samples
        check_memory(2 * 8.0 * n_values, f"Drawing {n_samples:,} samples", "Lower n_samples.")
        if isinstance(self._posteriors, JointPosterior):
            noise_by_output = [noise for _, noise in outputs]
            samples = self._posteriors.draw_joint_samples(points, n_samples, noise_by_output, rng, n_threads)
        else:
            samples = [posterior.draw_samples(points, n_samples, noise, rng, n_threads) for posterior, noise in outputs]
        return stack_outputs(samples, axis=1)
