"""Exact Shapley values. cpp/forest/inspection/shapley.cpp describes the method."""

import math

import numpy as np
from scipy.special import roots_legendre

from hedgerow._data import Table
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.tree_ensemble import BaseTreeEnsemble
from hedgerow._utils.cache import Cache
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import FloatArray, TableLike

# q quadrature points have an error of at most about exp(-2 q^2 / degree). With q = 4.5 sqrt(degree) that is 3e-18.
_POINTS_PER_SQRT_DEGREE = 4.5
_QUADRATURE_RULES = Cache()  # by number of points


class ShapleyMixin(BaseTreeEnsemble):
    def shap_values(self, X: TableLike) -> FloatArray | list[FloatArray]:
        """Compute the exact Shapley value of each column in each prediction.

        A row's values and `expected_value_` sum to its prediction, or to its class probabilities. An absent column is
        averaged out with the training weight of each branch, as in the `tree_path_dependent` mode of shap.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The rows to explain.

        Returns
        -------
        ndarray of shape (n_rows, n_columns), or list of ndarray
            Classes, or several real outputs, add a last axis. A classifier with several outputs returns a list with an
            array for each.

        Raises
        ------
        ValueError
            If the forest has oblique splits or leaf models, or has no training rows.

        References
        ----------
        Lundberg, S. M., et al. (2020). From local explanations to global understanding with explainable AI for trees.
        """
        forest = self._get_explainable_forest("shap_values", ValueError)
        values = compute_shapley_values(forest, self._read_queries(X), resolve_thread_count(self.n_jobs))
        formatted: FloatArray | list[FloatArray] = self._format_channels(values)
        return formatted

    @property
    def expected_value_(self) -> float | FloatArray | list[FloatArray]:
        """The prediction with every column averaged out, which is the baseline of `shap_values`.

        Returns
        -------
        float, ndarray or list of ndarray
            A float for one real output, and otherwise a value for each output or class. A classifier with several
            outputs has a list with an array for each.
        """
        forest = self._get_explainable_forest("expected_value_", AttributeError)
        values = compute_expected_value(forest, resolve_thread_count(self.n_jobs))
        formatted: float | FloatArray | list[FloatArray] = self._format_channels(values)
        return formatted

    def _get_explainable_forest(self, caller: str, error_type: type[Exception]) -> FittedForest:
        self._require_standard_trees(caller, error_type)
        return self._get_forest_with_rows(error_type)


def compute_shapley_values(forest: FittedForest, table: Table, n_threads: int) -> FloatArray:
    """Return shape (n_rows, n_columns, n_channels)."""
    task = forest.task
    # The core's result, and in classification its expansion to all classes.
    n_values = table.n_rows * table.n_columns * (task.n_stored_channels + sum(task.n_classes))
    check_memory(8.0 * n_values, f"Shapley values for {table.n_rows:,} rows", "Explain fewer rows at a time.")
    explainer = forest.get_explainer(n_threads)
    points, weights = _get_quadrature_rule(explainer.max_path_columns)
    stored_values = explainer.compute_shapley_values(table.features, points, weights, n_threads)
    return task.expand_channels(stored_values, total=0)


def compute_expected_value(forest: FittedForest, n_threads: int) -> FloatArray:
    """Return shape (n_channels,)."""
    stored_means = forest.cache.get_or_compute(
        "expected value", lambda: np.mean(forest.get_explainer(n_threads).tree_means, axis=0)
    )
    return forest.task.expand_channels(stored_means.copy(), total=1)


def _get_quadrature_rule(degree: int) -> tuple[FloatArray, FloatArray]:
    """Return Gauss-Legendre points and weights on (0, 1) that integrate the Shapley polynomial to rounding error."""
    n_exact_points = math.ceil(degree / 2)
    n_sufficient_points = math.ceil(_POINTS_PER_SQRT_DEGREE * math.sqrt(degree))
    n_points = max(min(n_exact_points, n_sufficient_points), 1)
    points, weights = _QUADRATURE_RULES.get_or_compute(n_points, lambda: roots_legendre(n_points))
    return (points + 1) / 2, weights / 2
