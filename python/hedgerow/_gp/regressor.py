"""The Gaussian process regressor."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from hedgerow._data import Schema
from hedgerow._data.alignment import check_row_order, get_output_names
from hedgerow._gp.acquisition import CRITERIA, select_candidates
from hedgerow._gp.data import Observations
from hedgerow._gp.fitting import extend_posterior, fit_posterior
from hedgerow._gp.inputs import read_noise_variances
from hedgerow._gp.models.derivatives import fit_with_gradients, read_gradients
from hedgerow._gp.models.joint import JointPosterior
from hedgerow._gp.models.vector_field import fit_vector_field
from hedgerow._gp.optimization.diagnostics import compute_effective_sample_size, compute_r_hat
from hedgerow._gp.optimization.mcmc import get_draws_by_name
from hedgerow._gp.options import (
    OPTIMIZATION_METHODS,
    FitOptions,
    KernelLike,
    check_noise,
    create_fit_options,
    create_solver_options,
    resolve_kernel,
)
from hedgerow._gp.paths import N_RANDOM_FEATURES, SamplePaths
from hedgerow._gp.posterior import Posterior
from hedgerow._gp.predictor import BaseGaussianProcessRegressor, stack_outputs, unwrap_single
from hedgerow._gp.quadrature import MAX_POINTS_WITHOUT_SAMPLING, integrate_posterior, read_box
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import FloatArray, IntArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, check_option, check_real, includes_noise
from hedgerow.kernels import Kernel
from hedgerow.kernels._points import read_training_points

# Heuristics: `partial_fit` refits the hyperparameters while that is cheap, and whenever the rows grow by this factor.
_MAX_ROWS_ALWAYS_REFITTED = 200
_REFIT_GROWTH_FACTOR = 1.25

type _Posteriors = Sequence[Posterior] | JointPosterior


class GaussianProcessRegressor(BaseGaussianProcessRegressor):
    """Gaussian process regression, with exact and approximate solvers for any number of rows.

    The model is y = trend + latent function + noise. X and y need no scaling, and all values are in their units.
    Each column of a two-dimensional y gets an independent process, unless the kernel describes a vector field. The
    fitted attributes then have an entry for each output, except that the log likelihoods are summed.

    Parameters
    ----------
    kernel : Kernel or callable, default=None
        A kernel from `hedgerow.kernels` or scikit-learn, or a function of two arrays of rows. None is a Matern kernel
        with a length scale for each column. Its order is 5/2, or 3/2 or 1/2 if at least 100 distinct rows clearly
        favor that. Categorical columns get a categorical kernel, and dates are measured in days. A scikit-learn kernel
        gains a fitted variance and loses its default bounds, unless `optimize` is "ml" or False.
    noise : "fit" or float, default="fit"
        The variance of an observation about the latent function. 0 interpolates. An added `White` term in the kernel
        replaces "fit".
    trend : {"constant", "zero", "linear", "quadratic"}, default="constant"
        The prior mean, as a polynomial in the numeric columns. It is estimated by generalized least squares, and its
        uncertainty is included in every prediction.
    optimize : {"auto", "map", "ml", "mcmc"} or False, default="auto"
        "ml" maximizes the likelihood. "map" adds weak priors that are scaled to the data, and integrates the trend
        out. "mcmc" averages over the hyperparameters under those priors. "auto" does so with short chains on few rows
        (under 100 at most), and is otherwise "map". False uses the kernel's values and `noise` unchanged.
    solver : {"auto", "dense", "state_space", "vecchia", "inducing"}, default="auto"
        "dense" is exact, and needs memory quadratic in the rows. "state_space" is exact and takes linear time, for
        Markov kernels in one column. "vecchia" and "inducing" are linear-time approximations. "auto" is exact where
        that is cheap, and otherwise selects the most accurate approximation.
    n_neighbors : int, default=None
        The number of preceding rows on which "vecchia" conditions each row. Predictions use twice as many. None is 30,
        with up to 480 for predictions if accuracy requires it.
    n_inducing : int, default=None
        The number of inducing points of the "inducing" solver. None uses as many as accuracy requires, up to 1,024.
    n_restarts : "auto" or int, default="auto"
        The number of starting points of the hyperparameter search besides the first.
    n_draws : "auto" or int, default="auto"
        The number of draws of each of the four Markov chains, after warm-up. "auto" is 250 with `optimize="mcmc"`,
        and 48 with `optimize="auto"`.
    random_state : int, Generator or RandomState, default=None
        Seeds the starting points, the subsets and any Markov chains. None is a fixed seed, so fits are reproducible.
    n_jobs : int, default=None
        The number of threads. None uses every core.
    verbose : int, default=0
        If not 0, a progress bar counts the likelihood evaluations.

    Attributes
    ----------
    kernel_ : Kernel
        A copy of the kernel with the optimal hyperparameters.
    noise_ : float
        The noise variance, excluding `noise_variance`. It includes the variance of an added `White` term.
    gradient_noise_ : ndarray of shape (n_features,)
        The noise variance of the gradients in each column, or NaN for a column with none. It is present only if
        gradients were observed.
    trend_coefficients_ : ndarray of shape (n_terms,)
        The coefficients of 1, of each numeric column and of each product of two, up to the trend's degree.
    log_marginal_likelihood_value_ : float
        The log density of y at the fitted hyperparameters and trend, without priors.
    draws_ : dict
        The MCMC draws of each hyperparameter. It is present only if the fit averaged over them.
    r_hat_ : dict
        The R-hat statistic of each entry of `draws_`.
    effective_sample_size_ : dict
        The effective sample size of each entry of `draws_`.
    jitter_ : float
        The fraction by which the kernel's diagonal was increased so that it could be factorized. It is usually 0.
    solver_ : str or list of str
        The solver that was used, or a list if the outputs used different ones.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` had string names.

    References
    ----------
    Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning. MIT Press.

    Vecchia, A. V. (1988). Estimation and model identification for continuous spatial processes.

    Titsias, M. (2009). Variational learning of inducing variables in sparse Gaussian processes.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> x = np.linspace(0, 6, 13)[:, None]
    >>> gp = hr.GaussianProcessRegressor().fit(x, np.sin(x[:, 0]))
    >>> gp.predict([[1.25]]).round(3)
    array([0.949])
    >>> gp.predict_interval([[1.25], [9.0]]).shape
    (2, 2)
    """

    __metadata_request__partial_fit: ClassVar[dict[str, bool]] = {"noise_variance": True}

    kernel: KernelLike | None
    noise: float | str
    trend: str
    optimize: str | bool
    solver: str
    n_neighbors: int | None
    n_inducing: int | None
    n_restarts: int | str
    n_draws: int | str
    verbose: int

    kernel_: Kernel | list[Kernel]
    noise_: float | FloatArray
    gradient_noise_: FloatArray
    trend_coefficients_: FloatArray
    log_marginal_likelihood_value_: float
    jitter_: float | FloatArray
    solver_: str | list[str]
    _posteriors: _Posteriors = ()  # empty before `fit`
    _n_rows_fitted: int  # when the hyperparameters were last fitted

    def __init__(
        self,
        kernel: KernelLike | None = None,
        *,
        noise: float | str = "fit",
        trend: str = "constant",
        optimize: str | bool = "auto",
        solver: str = "auto",
        n_neighbors: int | None = None,
        n_inducing: int | None = None,
        n_restarts: int | str = "auto",
        n_draws: int | str = "auto",
        random_state: SeedLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: TableLike,
        y: VectorLike,
        noise_variance: VectorLike | None = None,
        gradients: TableLike | None = None,
        gradient_noise: float | None = None,
    ) -> Self:
        """Fit the hyperparameters and condition on the data.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The training rows. Numbers must be finite. Columns may also hold categories, dates or durations.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The finite target values. A vector field kernel needs a column for each axis.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            The known noise variance of each row, which adds to `noise`.
        gradients : array-like or data frame of shape (n_rows, n_features), default=None
            The observed partial derivatives of a single output, with NaN where unobserved. A frame is matched by name,
            and may omit columns.
        gradient_noise : float, default=None
            The noise variance of `gradients`. None uses a fixed `noise`, and otherwise fits one for each column.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y, noise_variance=noise_variance, gradients=gradients)
        schema, points = read_training_points(X, self.kernel)
        output_names = get_output_names(y)
        outputs = self._read_observations(points, y, noise_variance, output_names)
        gradient_values = None if gradients is None else read_gradients(gradients, schema, len(points))
        if gradient_values is None or np.isnan(gradient_values).all():
            self._fit_outputs(schema, outputs, self.optimize, output_names)
            with suppress(AttributeError):
                del self.gradient_noise_
        else:
            self._fit_gradients(schema, outputs, gradient_values, gradient_noise)
        self._output_names = output_names
        return self

    def partial_fit(
        self, X: TableLike, y: VectorLike, noise_variance: VectorLike | None = None, optimize: str | bool = "auto"
    ) -> Self:
        """Add training rows. On an unfitted estimator this is `fit`.

        At fixed hyperparameters and with n rows, the dense solver takes O(n²) time for each new row, and the other
        solvers take O(n) in total.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The new rows.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Their target values.
        noise_variance : float or array-like of shape (n_rows,) or (n_rows, n_outputs), default=None
            Their known noise variance. None uses the mean of the preceding rows.
        optimize : {"auto", "map", "ml", "mcmc"} or bool, default="auto"
            When to fit the hyperparameters again, as `fit` would on all rows. "auto" does so up to 200 rows, whenever
            the rows have grown by a quarter, and when a constant column starts to vary. True or the name of another
            method always does, and False never does.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If the model has observed gradients or a vector field kernel.
        """
        if not isinstance(optimize, bool | np.bool_):
            check_option("optimize, unless True or False,", optimize, OPTIMIZATION_METHODS)
        if not self._posteriors:
            return self.fit(X, y, noise_variance)
        check_row_order(X=X, y=y, noise_variance=noise_variance)
        reader = self._create_point_reader()
        new_outputs = self._read_observations(reader.read_training_rows(X), y, noise_variance, self._output_names)
        if len(new_outputs) != len(self._posteriors):
            raise ValueError(f"y has {len(new_outputs)} outputs, but the model was fitted on {len(self._posteriors)}.")
        updates = list(zip(self._get_independent_posteriors("partial_fit"), new_outputs, strict=True))
        if method := self._select_refit_method(optimize, updates):
            outputs = [posterior.data.observations.concatenate(new_rows) for posterior, new_rows in updates]
            self._fit_outputs(reader.schema, outputs, method)
            return self
        solver_options = create_solver_options(self.solver, self.n_neighbors, self.n_inducing)
        n_threads = self._get_thread_count()
        posteriors = [
            extend_posterior(posterior, new_rows, solver_options, n_threads) for posterior, new_rows in updates
        ]
        self._set_posteriors(reader.schema, posteriors)
        return self

    def _select_refit_method(self, optimize: str | bool, updates: list[tuple[Posterior, Observations]]) -> str | bool:
        """Return the method with which `partial_fit` fits the hyperparameters again, or False."""
        if not isinstance(optimize, str):
            return (self.optimize or "auto") if optimize else False
        if optimize != "auto":
            return optimize
        first_posterior, first_rows = updates[0]
        n_rows = len(first_posterior.data.y) + len(first_rows.y)
        is_due = n_rows <= _MAX_ROWS_ALWAYS_REFITTED or n_rows >= _REFIT_GROWTH_FACTOR * self._n_rows_fitted
        if is_due or any(posterior.data.lacks_scale_for(new_rows) for posterior, new_rows in updates):
            return self.optimize
        return False

    def _create_fit_options(self, schema: Schema, outputs: list[Observations], optimize: str | bool) -> FitOptions:
        return create_fit_options(
            type(self).__name__,
            schema,
            points=outputs[0].X,
            targets=[observations.y for observations in outputs],
            kernel=self.kernel,
            trend=self.trend,
            optimize=optimize,
            solver=create_solver_options(self.solver, self.n_neighbors, self.n_inducing),
            noise=self.noise,
            n_restarts=self.n_restarts,
            n_draws=self.n_draws,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _fit_outputs(
        self, schema: Schema, outputs: list[Observations], optimize: str | bool, output_names: list[str] | None = None
    ) -> None:
        options = self._create_fit_options(schema, outputs, optimize)
        posteriors: _Posteriors
        if options.kernel._is_vector_field:
            posteriors = fit_vector_field(options, schema, outputs, output_names)
        else:
            posteriors = [fit_posterior(options, schema, observations) for observations in outputs]
        kernels = []
        noise_variances = []
        for posterior in _list_processes(posteriors):
            *kernel_values, noise = posterior.optimum.unscaled_hyperparameters.tolist()
            white_noise = sum(kernel_values[index] for index in posterior.program.white_noise_indices)
            kernels.append(options.create_fitted_kernel(posterior.optimum))
            noise_variances.append((options.noise or noise) + white_noise)
        self._set_posteriors(
            schema,
            posteriors,
            kernel_=unwrap_single(kernels),
            noise_=_stack_scalars(noise_variances),
            _n_rows_fitted=len(outputs[0].y),
        )

    def _fit_gradients(
        self, schema: Schema, outputs: list[Observations], gradients: FloatArray, gradient_noise: float | None
    ) -> None:
        if len(outputs) > 1:
            raise ValueError(f"gradients needs one output, and y has {len(outputs)}.")
        options = replace(self._create_fit_options(schema, outputs, self.optimize), selects_matern_order=False)
        if gradient_noise is not None:
            gradient_noise = check_real("gradient_noise", gradient_noise, 0)
        fit = fit_with_gradients(options, schema, outputs[0], gradients, gradient_noise)
        self._set_posteriors(
            schema,
            fit.posteriors,
            kernel_=options.create_fitted_kernel(fit.posteriors.process.optimum),
            noise_=fit.noise,
            gradient_noise_=fit.gradient_noise,
        )

    def _set_posteriors(self, schema: Schema, posteriors: _Posteriors, **attributes: object) -> None:
        """Set the posteriors, the attributes that derive from them, and `attributes`."""
        optima = [posterior.optimum for posterior in _list_processes(posteriors)]
        if isinstance(posteriors, JointPosterior):
            trend_coefficients = list(posteriors.get_trend_coefficients())
            log_likelihood = posteriors.log_likelihood
        else:
            trend_coefficients = [optimum.get_trend_coefficients() for optimum in optima]
            log_likelihood = sum(optimum.log_likelihood for optimum in optima)
        solver_names = [optimum.solver.name for optimum in optima]
        self._set_fitted_schema(
            schema,
            _posteriors=posteriors,
            trend_coefficients_=stack_outputs(trend_coefficients),
            log_marginal_likelihood_value_=log_likelihood,
            jitter_=_stack_scalars([optimum.jitter for optimum in optima]),
            solver_=solver_names[0] if len(set(solver_names)) == 1 else solver_names,
            **attributes,
        )

    def _get_processes(self) -> list[Posterior]:
        self._check_is_fitted()
        return _list_processes(self._posteriors)

    def _get_independent_posteriors(self, method_name: str) -> list[Posterior]:
        if isinstance(self._posteriors, JointPosterior):
            raise ValueError(f"{method_name} is not supported with observed gradients or a vector field kernel.")
        return self._get_processes()

    def predict_gradient(self, X: TableLike) -> FloatArray:
        """Predict the gradient of the posterior mean with respect to the columns of X.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows, n_features) or (n_rows, n_outputs, n_features)
            The partial derivatives. They are per day for a column of times, and 0 for a categorical column.
        """
        points = self._read_points(X)
        n_threads = self._get_thread_count()
        return stack_outputs([posterior.predict_gradients(points, n_threads) for posterior in self._posteriors], axis=1)

    def loo(self, *, of: str = "observation") -> tuple[FloatArray, FloatArray]:
        """Compute the leave-one-out prediction of each training row, in closed form.

        The hyperparameters are those fitted on all rows. The trend is estimated again without the row.

        Parameters
        ----------
        of : {"observation", "mean"}, default="observation"
            Whether to describe a new noisy observation or the latent function.

        Returns
        -------
        mean : ndarray of shape (n_training_rows,) or (n_training_rows, n_outputs)
            The mean of each row, conditional on the other rows.
        std : ndarray of shape (n_training_rows,) or (n_training_rows, n_outputs)
            The standard deviations. It is infinite for a row that alone identifies a term of the trend.
        """
        if not self._get_processes()[0].data.has_original_rows:
            raise ValueError(
                "loo needs the single training rows, which hedgerow 0.1 did not save. Fit the model again."
            )
        include_noise = includes_noise(of)
        n_threads = self._get_thread_count()
        results = [posterior.predict_leave_one_out(include_noise, n_threads) for posterior in self._posteriors]
        means, variances = stack_outputs(results, axis=-1)
        return means, np.sqrt(variances)

    def sample_y(
        self,
        X: TableLike,
        n_samples: int = 1,
        random_state: SeedLike = None,
        *,
        of: str = "observation",
        noise_variance: VectorLike | None = None,
    ) -> FloatArray:
        """Draw joint samples at the rows of X: from the posterior, or before `fit` from the kernel's zero-mean prior.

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
            The samples. The components of a vector field are drawn jointly.
        """
        if self._posteriors:
            return super().sample_y(X, n_samples, random_state, of=of, noise_variance=noise_variance)
        n_samples = check_integer("n_samples", n_samples, 1)
        rng = np.random.default_rng(create_seed("random_state", random_state))
        schema, points = read_training_points(X, self.kernel)
        (row_noise,) = read_noise_variances(noise_variance, len(points), n_outputs=1)
        noise: FloatArray | float = check_noise(self.noise) or 0.0
        include_noise = includes_noise(of)
        kernel = resolve_kernel(self.kernel, schema)
        n_components = len(kernel._compile(schema).component_codes) or 1
        if row_noise is not None:
            noise = np.repeat(noise + row_noise, n_components)
        samples = kernel._sample_prior(X, n_samples, rng, noise if include_noise else None)
        return samples.reshape(len(points), n_components, n_samples) if n_components > 1 else samples

    def sample_paths(self, n_samples: int = 1, random_state: SeedLike = None) -> Callable[[TableLike], FloatArray]:
        """Draw latent functions from the posterior, which can be evaluated at any rows.

        The prior is approximated by 2,048 random features, and is then conditioned on the data. Functions that are
        drawn together use the same features, so their variances have an error of a few percent.

        Parameters
        ----------
        n_samples : int, default=1
            The number of samples.
        random_state : int, Generator or RandomState, default=None
            Seeds the samples. None uses the system's entropy.

        Returns
        -------
        callable
            Maps query rows to an array of shape (n_rows, n_samples) or (n_rows, n_outputs, n_samples). Every call
            evaluates the same functions.

        Raises
        ------
        ValueError
            If the kernel is written in Python, or the model has observed gradients or a vector field kernel.

        References
        ----------
        Wilson, J. T., Borovitskiy, V., Terenin, A., Mostowsky, P. and Deisenroth, M. P. (2020). Efficiently sampling
        functions from Gaussian process posteriors.
        """
        posteriors = self._get_independent_posteriors("sample_paths")
        n_samples = check_integer("n_samples", n_samples, 1)
        seed = create_seed("random_state", random_state)
        doubles_per_path = N_RANDOM_FEATURES + 3 * posteriors[0].data.n_points
        check_memory(8.0 * n_samples * doubles_per_path, f"Drawing {n_samples:,} paths", "Lower n_samples.")
        return SamplePaths(posteriors, self._create_point_reader(), n_samples, seed, self._get_thread_count())

    def suggest(
        self,
        candidates: TableLike,
        n: int = 1,
        criterion: str = "integrated_variance",
        maximize: bool = False,
        *,
        noise_variance: VectorLike | None = None,
    ) -> IntArray:
        """Select the candidate rows to observe next.

        The batch is greedy: each selected row is treated as observed at its posterior mean.

        Parameters
        ----------
        candidates : array-like or data frame of shape (n_candidates, n_features)
            The rows to select from.
        n : int, default=1
            The number of rows to select.
        criterion : {"integrated_variance", "variance", "expected_improvement"}, default="integrated_variance"
            "integrated_variance" minimizes the latent function's total variance over the candidates. "variance"
            selects the largest variance. "expected_improvement" searches for the optimum of a single output.
        maximize : bool, default=False
            Whether "expected_improvement" searches for the maximum instead of the minimum.
        noise_variance : float or array-like of shape (n_candidates,) or (n_candidates, n_outputs), default=None
            The known noise variance of the candidates. None uses the training rows' mean.

        Returns
        -------
        ndarray of shape (n,)
            Distinct row indices of `candidates`, the best first.

        Raises
        ------
        ValueError
            If the model has observed gradients or a vector field kernel.
        """
        check_row_order(candidates=candidates, noise_variance=noise_variance)
        points = self._read_points(candidates, "candidates")
        criterion = check_option("criterion", criterion, CRITERIA)
        n_selected = check_integer("n", n, 1, len(points))
        noise_by_output = read_noise_variances(noise_variance, len(points), len(self._posteriors), self._output_names)
        return select_candidates(
            self._get_independent_posteriors("suggest"),
            points,
            noise_by_output,
            n_selected=n_selected,
            criterion=criterion,
            maximize=check_bool("maximize", maximize),
            n_threads=self._get_thread_count(),
        )

    def integrate(self, bounds: TableLike) -> tuple[float | FloatArray, float | FloatArray]:
        """Compute the posterior of the latent function's integral over a box.

        Parameters
        ----------
        bounds : array-like of shape (n_features, 2) or dict
            A (low, high) pair for each column, in order or by name. Time is measured in days.

        Returns
        -------
        mean : float or ndarray of shape (n_outputs,)
            The mean of the integral.
        std : float or ndarray of shape (n_outputs,)
            Its standard deviation, which includes an estimate of the quadrature error.
        """
        optimum = self._get_processes()[0].optimum
        corners = read_box(bounds, self._schema)
        optimum.program.check_domain(corners)
        use_sampling = optimum.solver.is_sequential and optimum.data.n_points > MAX_POINTS_WITHOUT_SAMPLING
        n_threads = self._get_thread_count()
        results = [integrate_posterior(posterior, corners, use_sampling, n_threads) for posterior in self._posteriors]
        mean, std = stack_outputs(results, axis=-1)
        return mean, std

    def _summarize_draws[T](self, summarize: Callable[[FloatArray], T]) -> dict[str, T] | list[dict[str, T]]:
        summaries = [
            {name: summarize(draws) for name, draws in get_draws_by_name(posterior).items()}
            for posterior in self._get_processes()
        ]
        if not any(summaries):
            raise AttributeError("This model did not average over its hyperparameters. Fit it with optimize='mcmc'.")
        return unwrap_single(summaries)

    @property
    def draws_(self) -> dict[str, FloatArray] | list[dict[str, FloatArray]]:
        """The MCMC draws by hyperparameter name, each of shape (n_chains, n_draws). Several outputs give a list."""
        return self._summarize_draws(np.array)

    @property
    def r_hat_(self) -> dict[str, float] | list[dict[str, float]]:
        """The split, rank-normalized R-hat of each entry of `draws_`. It is near 1 if the chains have converged."""
        return self._summarize_draws(compute_r_hat)

    @property
    def effective_sample_size_(self) -> dict[str, float] | list[dict[str, float]]:
        """The effective sample size of each entry of `draws_`."""
        return self._summarize_draws(compute_effective_sample_size)


def fit_regressor(regressor: GaussianProcessRegressor, schema: Schema, observations: Observations) -> None:
    """Fit `regressor` to rows that are already encoded, for a model that exposes regressors as a fitted attribute."""
    regressor._fit_outputs(schema, [observations], regressor.optimize)


def get_posterior(regressor: GaussianProcessRegressor) -> Posterior:
    """Return the posterior of a regressor that `fit_regressor` fitted."""
    return regressor._get_processes()[0]


def _list_processes(posteriors: _Posteriors) -> list[Posterior]:
    return [posteriors.process] if isinstance(posteriors, JointPosterior) else list(posteriors)


def _stack_scalars(values: list[float]) -> float | FloatArray:
    return values[0] if len(values) == 1 else np.array(values)
