"""The base class of the estimators that combine latent Gaussian processes with a non-Gaussian likelihood."""

from typing import Literal, overload

import numpy as np

from hedgerow._data import Schema
from hedgerow._gp.likelihoods.laplace import LaplaceFit
from hedgerow._gp.options import FitOptions, KernelLike, create_fit_options, create_solver_options
from hedgerow._gp.posterior import Posterior
from hedgerow._gp.predictor import BaseGaussianProcess, stack_outputs, unwrap_single
from hedgerow._utils.types import FloatArray, TableLike
from hedgerow._utils.validation import check_option
from hedgerow.kernels import Kernel

_OPTIMIZATION_METHODS = ("auto", "map", "ml")
_TRENDS = ("constant", "zero")


class BaseLatentGaussianProcess(BaseGaussianProcess):
    kernel: KernelLike | None
    optimize: str | bool
    solver: str
    n_inducing: int | None
    n_restarts: int | str
    verbose: int

    kernel_: Kernel | list[Kernel]
    solver_: str
    log_marginal_likelihood_value_: float
    _posteriors: list[Posterior]  # one for each latent function

    def _create_fit_options(self, schema: Schema, points: FloatArray, trend: str) -> FitOptions:
        if self.optimize is not False:
            check_option("optimize, unless False,", self.optimize, _OPTIMIZATION_METHODS)
        return create_fit_options(
            type(self).__name__,
            schema,
            points,
            kernel=self.kernel,
            trend=check_option("trend", trend, _TRENDS),
            optimize=self.optimize,
            solver=create_solver_options(self.solver, n_inducing=self.n_inducing),
            n_restarts=self.n_restarts,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _set_latent_fits(
        self, schema: Schema, options: FitOptions, fits: list[LaplaceFit], **attributes: object
    ) -> None:
        """Set the posteriors, the attributes that derive from them, and `attributes`."""
        self._set_fitted_schema(
            schema,
            _posteriors=[fit.posterior for fit in fits],
            kernel_=unwrap_single([options.create_fitted_kernel(fit.posterior.optimum) for fit in fits]),
            solver_=fits[0].posterior.optimum.solver.name,
            log_marginal_likelihood_value_=float(np.mean([fit.log_marginal_likelihood for fit in fits])),
            **attributes,
        )

    def _predict_latent_moments(self, X: TableLike, include_white_noise: bool = True) -> tuple[FloatArray, FloatArray]:
        """Return the means and the standard deviations, each of shape (n_rows, n_latent_functions)."""
        points = self._read_points(X)
        n_threads = self._get_thread_count()
        noise = 0.0 if include_white_noise else None
        moments = [posterior.predict_moments(points, noise, n_threads) for posterior in self._posteriors]
        means, variances = np.stack(moments, axis=-1)
        return means, np.sqrt(variances)

    @overload
    def predict_latent(self, X: TableLike, return_std: Literal[False] = False) -> FloatArray: ...

    @overload
    def predict_latent(self, X: TableLike, return_std: Literal[True]) -> tuple[FloatArray, FloatArray]: ...

    @overload
    def predict_latent(self, X: TableLike, return_std: bool) -> FloatArray | tuple[FloatArray, FloatArray]: ...

    def predict_latent(self, X: TableLike, return_std: bool = False) -> FloatArray | tuple[FloatArray, FloatArray]:
        """Predict the latent function, excluding any `White` term.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.
        return_std : bool, default=False
            Whether to return the standard deviations too.

        Returns
        -------
        mean : ndarray of shape (n_rows,) or (n_rows, n_classes)
            The posterior mean. A classifier with more than two classes has a column for each.
        std : ndarray of shape (n_rows,) or (n_rows, n_classes)
            The posterior standard deviation, if `return_std` is True.
        """
        means, stds = self._predict_latent_moments(X, include_white_noise=False)
        means = stack_outputs(list(means.T), axis=-1)
        return (means, stack_outputs(list(stds.T), axis=-1)) if return_std else means
