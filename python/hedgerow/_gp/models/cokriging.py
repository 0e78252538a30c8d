"""Cokriging with the intrinsic coregionalization model: one kernel, times a low-rank covariance of the outputs."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from hedgerow._data.alignment import check_row_order, get_output_names
from hedgerow._data.arrays import as_numbers
from hedgerow._gp.data import Observations
from hedgerow._gp.fitting import create_zero_noise
from hedgerow._gp.inputs import read_noise_variances
from hedgerow._gp.models.joint import JointPosterior, create_noise_parameters, fit_joint_posterior
from hedgerow._gp.options import KernelLike, check_noise, create_fit_options, create_solver_options
from hedgerow._gp.predictor import BaseGaussianProcessRegressor
from hedgerow._gp.program_transforms import add_component_noise, multiply_by_factor_covariance, set_components
from hedgerow._gp.trend import JointTrend, Trend
from hedgerow._utils.types import FloatArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_integer
from hedgerow._utils.warnings import warn
from hedgerow.kernels import Kernel
from hedgerow.kernels._parameters import LOADING, NOISE, VARIANCE, Parameter
from hedgerow.kernels._points import read_training_points

_MAX_OUTPUTS = 50
# Heuristics for the initial loadings.
_MAX_CORRELATION_PAIRS = 1000
_MIN_EIGENVALUE = 0.01


class CoKrigingRegressor(BaseGaussianProcessRegressor):
    """Gaussian process regression of correlated outputs, each of which may be observed at different rows.

    The covariance of two outputs at two points is the kernel's value times an entry of `W W' + D`, where W has `rank`
    columns and D is diagonal. Each output has a separate trend and noise variance. With several outputs, predictions
    have an axis for them.

    Parameters
    ----------
    kernel : Kernel or callable, default=None
        The kernel of all outputs, as in `GaussianProcessRegressor`. Its variances are relative to each output's
        variance. It can have no `White` term.
    rank : int, default=1
        The number of latent factors, which is capped at `n_outputs - 1`. 0 makes the outputs independent.
    noise : "fit", float or sequence of these, default="fit"
        The noise variance of all outputs, or of each.
    trend : {"constant", "zero", "linear", "quadratic"}, default="constant"
        The prior mean of each output, as a polynomial in the numeric columns.
    optimize : {"auto", "map", "ml", "mcmc"}, default="auto"
        As in `GaussianProcessRegressor`. "auto" also averages over the hyperparameters if an output has under 50 rows
        and there are at most 250 observed values.
    solver : {"auto", "dense", "inducing"}, default="auto"
        "auto" is "dense" up to 8,000 observed values, and "inducing" above that.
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
    output_covariance_ : ndarray of shape (n_outputs, n_outputs)
        `W W' + D` in the units of y. It multiplies `kernel_`.
    kernel_ : Kernel
        A copy of the kernel with the optimal hyperparameters.
    noise_ : ndarray of shape (n_outputs,)
        The noise variance of each output, excluding `noise_variance`.
    trend_coefficients_ : ndarray of shape (n_outputs, n_terms)
        The coefficients of each output's trend, ordered as in `GaussianProcessRegressor`.
    log_marginal_likelihood_value_ : float
        The log density of the observed values at the fitted hyperparameters and trend, without priors.
    solver_ : str
        The solver that was used.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` had string names.

    References
    ----------
    Bonilla, E. V., Chai, K. M. A. and Williams, C. K. I. (2008). Multi-task Gaussian process prediction.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> x = np.linspace(0, 12, 60)
    >>> y = np.column_stack([np.sin(x), np.where(x < 6, 10 - 3 * np.sin(x), np.nan)])
    >>> hr.CoKrigingRegressor(optimize="map").fit(x[:, None], y).predict([[11]]).round(1)
    array([[-1., 13.]])
    """

    kernel: KernelLike | None
    rank: int
    noise: float | str | Sequence[float | str]
    trend: str
    optimize: str | bool
    solver: str
    n_inducing: int | None
    n_restarts: int | str
    verbose: int

    output_covariance_: FloatArray
    kernel_: Kernel
    noise_: FloatArray
    trend_coefficients_: FloatArray
    log_marginal_likelihood_value_: float
    solver_: str
    _posteriors: JointPosterior

    def __init__(
        self,
        kernel: KernelLike | None = None,
        rank: int = 1,
        *,
        noise: float | str | Sequence[float | str] = "fit",
        trend: str = "constant",
        optimize: str = "auto",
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
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: TableLike, y: VectorLike, noise_variance: VectorLike | None = None) -> Self:
        """Fit the kernel and the covariance of the outputs, and condition on the observed values.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The training rows. Numbers must be finite. Columns may also hold categories, dates or durations.
        y : array-like of shape (n_rows, n_outputs)
            The target values of up to 50 outputs, with NaN where an output is unobserved.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            The known noise variance of each row, which adds to `noise`.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y, noise_variance=noise_variance)
        schema, points = read_training_points(X, self.kernel)
        output_names = get_output_names(y)
        outputs = self._read_observed_values(points, y, noise_variance, output_names)
        n_outputs = len(outputs)
        if self.optimize is False:
            raise ValueError(
                "With optimize=False the covariance of the outputs would be unknown. Fix the kernel's values instead."
            )
        options = create_fit_options(
            type(self).__name__,
            schema,
            points,
            kernel=self.kernel,
            trend=self.trend,
            optimize=self.optimize,
            solver=create_solver_options(self.solver, n_inducing=self.n_inducing),
            n_restarts=self.n_restarts,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        program = options.kernel._compile(schema)
        rank = min(check_integer("rank", self.rank, 0), n_outputs - 1)
        if program.component_codes or program.has_kernel_noise:
            raise ValueError(
                f"The kernel of {type(self).__name__} can have no White term and no vector field. Each output has a "
                "separate noise variance."
            )
        labels: Sequence[str | int] = output_names or range(n_outputs)
        scales = [
            _compute_output_scale(observations.y, options.trend_degree >= 0, label)
            for observations, label in zip(outputs, labels, strict=True)
        ]
        display_names = [str(label) for label in labels]

        factor_parameters = _create_factor_parameters(_estimate_initial_loadings(outputs, rank), display_names)
        factor_indices = len(program.parameters) + np.arange(len(factor_parameters))
        set_components(program, range(n_outputs))
        multiply_by_factor_covariance(program, factor_parameters)
        add_component_noise(program, create_noise_parameters(self._standardize_noise(scales), display_names))
        output_trend = Trend.from_points(options.trend_degree, points, program.numeric_columns)
        posteriors = fit_joint_posterior(
            options,
            program,
            noise=create_zero_noise(),
            trend=JointTrend(output_trend, program.component_codes),
            components=outputs,
            scales=scales,
        )

        optimum = posteriors.process.optimum
        factor_values = optimum.unscaled_hyperparameters[factor_indices].reshape(n_outputs, 1 + rank)
        loadings = np.log(factor_values[:, 1:])
        standardized_covariance = loadings @ loadings.T + np.diag(factor_values[:, 0])
        self._set_fitted_schema(
            schema,
            _posteriors=posteriors,
            _output_names=output_names,
            kernel_=options.create_fitted_kernel(optimum),
            output_covariance_=standardized_covariance * np.outer(scales, scales),
            noise_=posteriors.get_component_noise() * np.square(scales),
            trend_coefficients_=posteriors.get_trend_coefficients(),
            log_marginal_likelihood_value_=posteriors.log_likelihood,
            solver_=optimum.solver.name,
        )
        return self

    def _standardize_noise(self, scales: list[float]) -> list[float | None]:
        """Return each output's noise variance in units of its squared scale, or None if it is fitted."""
        noise: VectorLike = self.noise
        arguments = list(noise) if np.ndim(noise) else [noise] * len(scales)
        if len(arguments) != len(scales):
            raise ValueError(f"noise has {len(arguments)} entries for {len(scales)} outputs.")
        variances = [check_noise(argument) for argument in arguments]
        return [
            None if variance is None else variance / scale**2 for variance, scale in zip(variances, scales, strict=True)
        ]

    def _read_observed_values(
        self, points: FloatArray, y: VectorLike, noise_variance: VectorLike, output_names: list[str] | None
    ) -> list[Observations]:
        """Return the rows at which each output is observed."""
        n_rows = len(points)
        values = as_numbers(self._read_y(y), "y").astype(np.float64)
        if values.ndim not in (1, 2) or len(values) != n_rows or not 0 < values[0].size <= _MAX_OUTPUTS:
            raise ValueError(f"y must have {n_rows} rows and up to {_MAX_OUTPUTS} outputs; got shape {values.shape}.")
        columns = values.reshape(n_rows, -1).T
        noise_by_output = read_noise_variances(noise_variance, n_rows, len(columns), output_names)
        outputs = []
        for index, column in enumerate(columns):
            label = output_names[index] if output_names else index
            if np.isinf(column).any():
                raise ValueError(f"Column {label!r} of y contains infinity at row {np.isinf(column).argmax()}.")
            observed_rows = np.flatnonzero(~np.isnan(column))
            if not len(observed_rows):
                raise ValueError(f"Column {label!r} of y contains only NaN.")
            outputs.append(Observations(points, column, noise_by_output[index]).select(observed_rows))
        return outputs

    def score(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> float:
        """Return the coefficient of determination R² on the observed values, averaged over the outputs.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The test rows.
        y : array-like of shape (n_rows, n_outputs)
            The true values, with NaN where unobserved. The columns of a frame are matched to the outputs by name.
        sample_weight : array-like of shape (n_rows,), default=None
            The weight of each row.

        Returns
        -------
        float
            The mean R² of the outputs that have at least two observed values.
        """
        predictions = np.reshape(self.predict(X), (-1, len(self._posteriors)))
        targets = as_numbers(self._align_targets(X, y, sample_weight=sample_weight), "y").reshape(predictions.shape)
        weights = np.ones(len(targets)) if sample_weight is None else np.asarray(sample_weight)
        scores = []
        for output_targets, output_predictions in zip(targets.T, predictions.T, strict=True):
            rows = np.flatnonzero(~np.isnan(output_targets))
            if len(rows) > 1:
                scores.append(r2_score(output_targets[rows], output_predictions[rows], sample_weight=weights[rows]))
        return float(np.mean(scores))


def _compute_output_scale(y: FloatArray, has_intercept: bool, label: str | int) -> float:
    root_mean_square = float(np.sqrt(np.mean(y**2)))
    if np.ptp(y) > 0 or (root_mean_square and not has_intercept):
        return float(y.std()) if has_intercept else root_mean_square
    warn(f"Column {label!r} of y does not vary, so its scale is unknown and its intervals are unreliable.")
    return root_mean_square or 1.0


def _create_factor_parameters(loadings: FloatArray, output_names: list[str]) -> list[Parameter]:
    """Return each output's entry of D, followed by the exponentials of its row of W: hyperparameters are positive."""
    parameters = []
    for name, exp_loadings in zip(output_names, np.exp(loadings).tolist(), strict=True):
        # Beside shared factors, the output-specific variance starts small, as a noise variance does.
        kind = NOISE if exp_loadings else VARIANCE
        parameters.append(Parameter(kind, None, is_free=True, display_name=f"specific_variance[{name}]"))
        parameters += [
            Parameter(LOADING, value, is_free=True, display_name=f"loading[{name}]") for value in exp_loadings
        ]
    return parameters


def _estimate_initial_loadings(outputs: list[Observations], rank: int) -> FloatArray:
    """Return the leading factors of the correlations between each output and the nearest observations of the others."""
    column_stds = np.concatenate([output.X for output in outputs]).std(axis=0)
    scaled_points = [output.X / np.where(column_stds > 0, column_stds, 1) for output in outputs]
    z_scores = [(output.y - output.y.mean()) / (output.y.std() or 1) for output in outputs]
    correlations = np.empty((len(outputs), len(outputs)))
    for i, tree in enumerate(map(KDTree, scaled_points)):
        for j, points in enumerate(scaled_points):
            stride = 1 + len(points) // _MAX_CORRELATION_PAIRS
            nearest_rows = tree.query(points[::stride])[1]
            correlations[i, j] = np.mean(z_scores[i][nearest_rows] * z_scores[j][::stride])
    symmetric_correlations = np.where(np.abs(correlations) > np.abs(correlations.T), correlations, correlations.T)
    eigenvalues, eigenvectors = np.linalg.eigh(symmetric_correlations)
    loadings = eigenvectors * np.sqrt(np.maximum(eigenvalues, _MIN_EIGENVALUE))
    return np.asarray(loadings[:, ::-1][:, :rank])
