"""The public prediction methods of forest and bagging regressors."""

from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import r2_score

from hedgerow._data.vectors import read_probability_levels
from hedgerow._ensemble.base import BaseEnsemble
from hedgerow._ensemble.predictive import PredictiveDistribution
from hedgerow._estimator.base import Regressor
from hedgerow._utils.numerics import round_up_to_power_of_two
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, FloatArray, TableLike
from hedgerow._utils.validation import check_bool, compute_interval_levels, includes_noise


class EnsembleRegressorMixin(Regressor, BaseEnsemble):
    @overload
    def predict(self, X: TableLike, return_std: Literal[False] = False, *, of: str = "observation") -> FloatArray: ...

    @overload
    def predict(
        self, X: TableLike, return_std: Literal[True], *, of: str = "observation"
    ) -> tuple[FloatArray, FloatArray]: ...

    @overload
    def predict(
        self, X: TableLike, return_std: bool, *, of: str = "observation"
    ) -> FloatArray | tuple[FloatArray, FloatArray]: ...

    def predict(
        self, X: TableLike, return_std: bool = False, *, of: str = "observation"
    ) -> FloatArray | tuple[FloatArray, FloatArray]:
        """Predict the mean of y, and optionally a standard deviation.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.
        return_std : bool, default=False
            Whether to return standard deviations too. They need out-of-bag rows.
        of : {"observation", "mean"}, default="observation"
            The quantity whose standard deviation is returned. "observation" is a new observation about the
            prediction. "mean" is the prediction over new training sets: its standard error, which excludes its bias.

        Returns
        -------
        mean : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The mean of the members' predictions.
        std : ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The standard deviations. Returned only if `return_std` is True.
        """
        is_mean = of != "observation" and not includes_noise(of)  # the default skips the cost of validation
        if return_std is False or not check_bool("return_std", return_std):
            return self._decode_targets(self._predict_channels(X))
        means, stds = self._predict_with_stds(X, is_mean)
        substitutions = self._substitute_unknown_labels(X)
        if len(substitutions.rows):
            # The root mean square error about the prediction, for an equal mixture over the substituted labels.
            label_errors = []
            for table in substitutions.tables:
                label_means, label_stds = self._predict_with_stds(table, is_mean)
                label_errors.append(np.hypot(label_means - means[substitutions.rows], label_stds))
            stds[substitutions.rows] = np.hypot.reduce(label_errors) / np.sqrt(len(label_errors))
        return self._decode_targets(means), self._decode_targets(stds)

    def predict_quantiles(
        self, X: TableLike, quantiles: ArrayLike, *, of: str = "observation", calibrate: bool = True
    ) -> FloatArray:
        """Predict conditional quantiles, which never cross.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.
        quantiles : float or array-like of shape (n_quantiles,)
            The quantile levels, between 0 and 1.
        of : {"observation", "mean"}, default="observation"
            "observation" gives the quantiles of a new observation. They are calibrated on the out-of-bag rows, and
            adapt to heteroscedastic and skewed noise. "mean" gives the sampling distribution of the prediction over new
            training sets, by the infinitesimal jackknife. It excludes the prediction's bias, and needs
            `n_estimators >= 10`.
        calibrate : bool, default=True
            False gives the quantiles of the training y under a random forest's `weights`, as in a quantile regression
            forest. They need no out-of-bag rows, and often under-cover. It requires `of="observation"`, and bagging
            estimators and kernel forests do not support it.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles) or (n_rows, n_outputs, n_quantiles)
            The quantiles, without the last axis if `quantiles` is a scalar. A calibrated level that is too extreme for
            the number of out-of-bag rows is infinite, with a warning.

        References
        ----------
        Chernozhukov, Wüthrich and Zhu (2021). Distributional conformal prediction.

        Efron (2014). Estimation and accuracy after model selection.

        Meinshausen (2006). Quantile regression forests.
        """
        levels = read_probability_levels(quantiles, "quantiles")
        is_mean = not includes_noise(of)
        if check_bool("calibrate", calibrate):
            compute_quantiles = self._compute_mean_quantiles if is_mean else self._compute_predictive_quantiles
            values = self._compute_over_unknown_labels(compute_quantiles, X, levels.ravel())
        elif is_mean:
            raise ValueError("calibrate=False requires of='observation'; got of='mean'.")
        else:
            values = self._compute_uncalibrated_quantiles(X, levels.ravel())
        return self._decode_targets(values if levels.ndim else values[..., 0])

    def predict_interval(
        self, X: TableLike, confidence_level: float = 0.95, *, of: str = "observation", calibrate: bool = True
    ) -> FloatArray:
        """Predict the equal-tailed interval between two quantiles of `predict_quantiles`.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The query rows.
        confidence_level : float, default=0.95
            The nominal coverage probability, strictly between 0 and 1.
        of : {"observation", "mean"}, default="observation"
            "observation" gives a prediction interval for a new observation. "mean" gives a confidence interval for the
            expected prediction over new training sets, which excludes the prediction's bias.
        calibrate : bool, default=True
            False gives the uncalibrated interval of a quantile regression forest. See `predict_quantiles`.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
            The lower and upper bounds.
        """
        return self.predict_quantiles(X, compute_interval_levels(confidence_level), of=of, calibrate=calibrate)

    @property
    def oob_prediction_(self) -> FloatArray:
        """Each training row's prediction by the members that did not draw it, or NaN if every member drew it.

        The shape is (n_rows,) or (n_rows, n_outputs).
        """
        return self._decode_targets(self._predict_out_of_bag()).copy()

    def _predict_with_stds(self, X: TableLike, is_mean: bool) -> tuple[FloatArray, FloatArray]:
        if is_mean:
            return self._predict_with_standard_errors(X)
        distributions = self._get_predictive_distributions()
        queries = self._prepare_queries(X)
        n_threads = resolve_thread_count(self.n_jobs)
        means = self._fitted.predict_mean(queries, n_threads)
        stds = [distribution.predict_std(queries, n_threads) for distribution in distributions]
        return means, np.column_stack(stds)

    def _compute_predictive_quantiles(self, X: TableLike, levels: FloatArray) -> FloatArray:
        """Return shape (n_rows, n_outputs, n_levels)."""
        distributions = self._get_predictive_distributions()
        queries = self._prepare_queries(X)
        n_threads = resolve_thread_count(self.n_jobs)
        quantiles = [distribution.predict_quantiles(queries, levels, n_threads).T for distribution in distributions]
        return np.stack(quantiles, axis=1)

    def _compute_uncalibrated_quantiles(self, X: TableLike, levels: FloatArray) -> FloatArray:
        """Return shape (n_rows, n_outputs, n_levels). A forest that has `weights` overrides this."""
        raise ValueError(
            f"calibrate=False needs a forest's weights, which {type(self).__name__} does not have. Its members' "
            "predictions do not include the noise, so use calibrate=True."
        )

    def _get_predictive_distributions(self) -> list[PredictiveDistribution[Any]]:
        cache = self._get_out_of_bag_ensemble().cache
        return cache.get_or_compute("predictive_distributions", self._fit_predictive_distributions)

    def _fit_predictive_distributions(self) -> list[PredictiveDistribution[Any]]:
        ensemble = self._get_out_of_bag_ensemble()
        n_threads = resolve_thread_count(self.n_jobs)
        return [PredictiveDistribution(ensemble, output, n_threads) for output in range(self.n_outputs_)]

    def _decode_targets(self, encoded: Array) -> Array:
        return encoded[:, 0] if self.n_outputs_ == 1 else encoded

    def _decode_channels(self, channel_values: FloatArray) -> Array:
        return self._decode_targets(channel_values)

    def _format_channels(self, values: FloatArray) -> FloatArray:
        return values[..., 0][()] if self.n_outputs_ == 1 else values  # [()] turns a 0-d array into a scalar

    def _compute_default_score(self, y_true: Array, y_pred: Array) -> float:
        scale = round_up_to_power_of_two(np.abs(y_true).max(axis=0))  # so that the squares cannot overflow
        return float(r2_score(y_true / scale, y_pred / scale))
