"""Gaussian process regression for counts."""

from typing import ClassVar, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from hedgerow._data.alignment import check_row_order
from hedgerow._data.arrays import as_numbers
from hedgerow._data.vectors import read_finite_vector, read_probability_levels
from hedgerow._gp.likelihoods.base import Likelihood, Targets
from hedgerow._gp.likelihoods.counts import (
    MAX_DISPERSION,
    NegativeBinomialLikelihood,
    PoissonLikelihood,
    compute_count_quantiles,
    compute_lognormal_mean,
    compute_lognormal_variance,
)
from hedgerow._gp.likelihoods.laplace import fit_laplace
from hedgerow._gp.models.latent import BaseLatentGaussianProcess
from hedgerow._gp.options import KernelLike
from hedgerow._utils.types import FloatArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_real, compute_interval_levels, includes_noise
from hedgerow.kernels._points import read_training_points

_MAX_COUNT = 1e12


class GaussianProcessPoisson(RegressorMixin, BaseLatentGaussianProcess):
    """Gaussian process regression for Poisson or negative binomial counts, by Laplace's approximation.

    The expected count is the exposure times a rate, and the logarithm of the rate is a Gaussian process.

    Parameters
    ----------
    kernel : Kernel or callable, default=None
        The covariance of the latent function, as in `GaussianProcessRegressor`. None is a Matern kernel with a length
        scale for each column.
    dispersion : "fit" or float, default="fit"
        A count with mean m has variance `m + dispersion * m**2`, as in the negative binomial distribution. 0 is the
        Poisson distribution, and so is "fit" with `optimize=False`.
    trend : {"constant", "zero"}, default="constant"
        The prior mean of the latent function.
    optimize : {"auto", "map", "ml"} or False, default="auto"
        "ml" maximizes Laplace's approximation to the marginal likelihood, and "map" adds weak priors. "auto" is "map"
        followed by a variational refinement, which corrects the upward bias of low rates. False uses the kernel's
        values unchanged.
    solver : {"auto", "dense", "inducing"}, default="auto"
        "auto" is "dense" up to 3,000 distinct rows, and "inducing" above that.
    n_inducing : int, default=None
        The number of inducing points of the "inducing" solver. None uses as many as accuracy requires, up to 1,024.
    n_restarts : "auto" or int, default="auto"
        The number of starting points of the hyperparameter search besides the first.
    random_state : int, Generator or RandomState, default=None
        Seeds the starting points, the subsets and any Markov chains. None is a fixed seed, so fits are reproducible.
    n_jobs : int, default=None
        The number of threads. None uses every core.
    verbose : int, default=0
        If not 0, a progress bar counts the likelihood evaluations.

    Attributes
    ----------
    dispersion_ : float
        The fitted or fixed dispersion.
    kernel_ : Kernel
        A copy of the kernel with the optimal hyperparameters.
    log_marginal_likelihood_value_ : float
        Laplace's approximation to the log marginal likelihood.
    solver_ : str
        The solver that was used.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` had string names.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> x = np.linspace(0, 6, 100)[:, None]
    >>> y = np.random.default_rng(0).poisson(100 * np.exp(np.sin(x[:, 0])))
    >>> model = hr.GaussianProcessPoisson().fit(x, y, exposure=100)
    >>> model.predict([[1.57]], exposure=4).round()
    array([11.])
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"exposure": True}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"exposure": True}

    dispersion: float | str
    trend: str

    dispersion_: float
    _has_exposure: bool

    def __init__(
        self,
        kernel: KernelLike | None = None,
        *,
        dispersion: float | str = "fit",
        trend: str = "constant",
        optimize: str | bool = "auto",
        solver: str = "auto",
        n_inducing: int | None = None,
        n_restarts: int | str = "auto",
        random_state: SeedLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def fit(self, X: TableLike, y: VectorLike, exposure: VectorLike | None = None) -> Self:
        """Fit the hyperparameters and approximate the posterior of the log rate.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The training rows. Numbers must be finite. Columns may also hold categories, dates or durations.
        y : array-like of shape (n_rows,)
            The counts, from 0 to 1e12. At least one must be positive.
        exposure : float or array-like of shape (n_rows,), default=None
            The positive time, area or population at risk of each row. None is 1.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y, exposure=exposure)
        schema, points = read_training_points(X, self.kernel)
        counts = read_finite_vector(self._read_y(y), "y", len(points))
        log_exposures = _read_log_exposures(exposure, len(points))
        is_invalid = (counts < 0) | (counts > _MAX_COUNT)
        if is_invalid.any():
            row = is_invalid.argmax()
            raise ValueError(f"y must be counts from 0 to {_MAX_COUNT:g}; row {row} has {counts[row]}.")
        if not counts.any():
            raise ValueError("y is all 0, so the rate cannot be estimated. It needs at least one positive count.")
        likelihood = self._create_likelihood()
        options = self._create_fit_options(schema, points, self.trend)
        fit = fit_laplace(options, schema, points, likelihood, Targets(counts, offsets=log_exposures))
        dispersion = fit.likelihood_parameters[0] if fit.likelihood_parameters else 0
        self._set_latent_fits(schema, options, [fit], dispersion_=dispersion, _has_exposure=bool(log_exposures.any()))
        return self

    def _create_likelihood(self) -> Likelihood:
        if self.dispersion == "fit":
            return NegativeBinomialLikelihood() if self.optimize else PoissonLikelihood()
        dispersion = check_real("dispersion, unless 'fit',", self.dispersion, 0, MAX_DISPERSION)
        return NegativeBinomialLikelihood(dispersion) if dispersion else PoissonLikelihood()

    def _predict_log_mean(self, X: TableLike, exposure: VectorLike) -> tuple[FloatArray, FloatArray]:
        """Return the mean and the standard deviation of the logarithm of a row's expected count."""
        means, stds = self._predict_latent_moments(X)
        check_row_order(X=X, exposure=exposure)
        return means[:, 0] + _read_log_exposures(exposure, len(means)), stds[:, 0]

    def _marginalize_white_noise(
        self, X: TableLike, log_means: FloatArray, log_stds: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Average the expected count over any White term, which moves half of that variance into the log mean."""
        if not self._posteriors[0].program.has_kernel_noise:
            return log_means, log_stds
        smooth_stds = self._predict_latent_moments(X, include_white_noise=False)[1][:, 0]
        return log_means + (log_stds**2 - smooth_stds**2) / 2, smooth_stds

    @overload
    def predict(
        self, X: TableLike, return_std: Literal[False] = False, *, of: str = ..., exposure: VectorLike | None = ...
    ) -> FloatArray: ...

    @overload
    def predict(
        self, X: TableLike, return_std: Literal[True], *, of: str = ..., exposure: VectorLike | None = ...
    ) -> tuple[FloatArray, FloatArray]: ...

    @overload
    def predict(
        self, X: TableLike, return_std: bool, *, of: str = ..., exposure: VectorLike | None = ...
    ) -> FloatArray | tuple[FloatArray, FloatArray]: ...

    def predict(
        self, X: TableLike, return_std: bool = False, *, of: str = "observation", exposure: VectorLike | None = None
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        """Predict the expected count, which without `exposure` is the rate.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        return_std : bool, default=False
            Whether to return the standard deviations too.
        of : {"observation", "mean"}, default="observation"
            Whether the standard deviation is of a new count or of its expectation.
        exposure : float or array-like of shape (n_rows,), default=None
            The positive time, area or population at risk of each row. None is 1.

        Returns
        -------
        mean : ndarray of shape (n_rows,)
            The expected count. Far from the training rows, it is capped at exp(2) times the median rate.
        std : ndarray of shape (n_rows,)
            The standard deviations, if `return_std` is True.
        """
        is_observation = includes_noise(of)
        log_means, log_stds = self._predict_log_mean(X, exposure)
        if is_observation:
            # A dispersion of 0 gives the Poisson moments.
            means, variances = NegativeBinomialLikelihood().predict_moments(log_means, log_stds, [self.dispersion_])
        else:
            means = compute_lognormal_mean(log_means, log_stds)
            _, smooth_stds = self._marginalize_white_noise(X, log_means, log_stds)
            variances = compute_lognormal_variance(means, smooth_stds**2)
        return (means, np.sqrt(variances)) if return_std else means

    def predict_quantiles(
        self, X: TableLike, quantiles: ArrayLike, *, of: str = "observation", exposure: VectorLike | None = None
    ) -> FloatArray:
        """Predict quantiles of a new count or of its expectation.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        quantiles : float or array-like of shape (n_quantiles,)
            The probability levels, from 0 to 1.
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new count, whose quantiles are integers, or its expectation.
        exposure : float or array-like of shape (n_rows,), default=None
            The positive time, area or population at risk of each row. None is 1.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles)
            The quantiles. The last axis is omitted if `quantiles` is a scalar.
        """
        levels = read_probability_levels(quantiles, "quantiles")
        is_observation = includes_noise(of)
        log_means, log_stds = self._predict_log_mean(X, exposure)
        if is_observation:
            columns = [
                compute_count_quantiles(level, log_means, log_stds, self.dispersion_) for level in levels.ravel()
            ]
            values = np.column_stack(columns)
        else:
            log_means, log_stds = self._marginalize_white_noise(X, log_means, log_stds)
            log_stds = np.maximum(log_stds, 1e-300)  # avoids 0 * inf at the levels 0 and 1
            with np.errstate(over="ignore"):
                values = np.exp(log_means[:, None] + log_stds[:, None] * ndtri(levels.ravel()))
        return values if levels.ndim else values[:, 0]

    def predict_interval(
        self,
        X: TableLike,
        confidence_level: float = 0.95,
        *,
        of: str = "observation",
        exposure: VectorLike | None = None,
    ) -> FloatArray:
        """Predict the equal-tailed interval of a new count or of its expectation.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        confidence_level : float, default=0.95
            The probability that the interval covers, strictly between 0 and 1.
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new count or its expectation.
        exposure : float or array-like of shape (n_rows,), default=None
            The positive time, area or population at risk of each row. None is 1.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper bounds. The interval of a count includes both, so its probability is at least
            `confidence_level`.
        """
        return self.predict_quantiles(X, compute_interval_levels(confidence_level), of=of, exposure=exposure)

    def score(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None, exposure: VectorLike | None = None
    ) -> float:
        """Return the coefficient of determination R² of the expected counts.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The test rows.
        y : array-like of shape (n_rows,)
            The true counts.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row.
        exposure : float or array-like of shape (n_rows,), default=None
            The exposure of each row. It is required if the model was fitted with exposures other than 1.

        Returns
        -------
        float
            R² of `predict(X, exposure=exposure)`.
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, exposure=exposure)
        predictions = self.predict(X, exposure=exposure)
        if exposure is None and self._has_exposure:
            raise ValueError(
                "This model was fitted with exposures, so scoring counts needs them too. In a search or a "
                "cross-validation, call sklearn.set_config(enable_metadata_routing=True)."
            )
        return float(r2_score(y, predictions, sample_weight=sample_weight))


def _read_log_exposures(exposure: VectorLike | None, n_rows: int) -> FloatArray:
    values = as_numbers(1 if exposure is None else exposure, "exposure")
    exposures = read_finite_vector(values if values.ndim else np.full(n_rows, values), "exposure", n_rows)
    if exposures.min() <= 0:
        raise ValueError(f"exposure must be above 0; row {exposures.argmin()} has {exposures.min()}. Drop the row.")
    return np.log(exposures)
