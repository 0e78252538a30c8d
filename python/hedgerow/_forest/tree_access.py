"""The public methods and attributes that expose a forest's individual trees."""

import copy

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from hedgerow._forest.forest_arrays import ForestArrays
from hedgerow._forest.tree import Tree
from hedgerow._forest.tree_ensemble import BaseTreeEnsemble
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, FloatArray, TableLike


class TreeAccessMixin(BaseTreeEnsemble):
    def predict_trees(self, X: TableLike) -> Array:
        """Predict with each tree separately.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.

        Returns
        -------
        ndarray of shape (n_rows, n_estimators) or (n_rows, n_outputs, n_estimators)
            Each tree's predicted value, or its most probable class.
        """
        queries = self._prepare_queries(X)
        return self._decode_targets(self._fitted.predict_per_tree(queries, resolve_thread_count(self.n_jobs)))

    def apply(self, X: TableLike) -> NDArray[np.intp]:
        """Find the leaf of each row in each tree.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.

        Returns
        -------
        ndarray of shape (n_rows, n_estimators)
            The index of the leaf among the nodes of its tree.
        """
        queries = self._prepare_queries(X)
        return self._fitted.find_leaves(queries, resolve_thread_count(self.n_jobs)).T.astype(np.intp)

    def decision_path(self, X: TableLike) -> tuple[csr_matrix, NDArray[np.intp]]:
        """Find the nodes that each row visits.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (n_rows, n_nodes)
            1 where a row visits a node. The columns are the nodes of all trees.
        tree_offsets : ndarray of shape (n_estimators + 1,)
            Tree `t` has the columns `tree_offsets[t]:tree_offsets[t + 1]`.
        """
        table = self._read_queries(X)
        trees = self._fitted.trees
        nodes, indptr = trees.find_decision_paths(table.features, resolve_thread_count(self.n_jobs))
        tree_offsets = np.cumsum([0, *trees.get_node_counts()])
        indicator = csr_matrix((np.ones(len(nodes), np.int64), nodes, indptr), shape=(table.n_rows, tree_offsets[-1]))
        return indicator, tree_offsets

    def oob_curve(self) -> FloatArray:
        """Compute the out-of-bag error of the first 1, 2, ..., `n_estimators` trees.

        Returns
        -------
        ndarray of shape (n_estimators,)
            The mean squared error of a regressor, or the error rate of a classifier.

        Raises
        ------
        ValueError
            If the forest has leaf models, has no training rows, or was fitted with `bootstrap=False`.
        """
        self._require_constant_leaves("oob_curve")
        return self._get_out_of_bag_ensemble().compute_error_curve(resolve_thread_count(self.n_jobs))

    @property
    def feature_importances_(self) -> FloatArray:
        """Each column's fraction of the impurity decrease, averaged over the trees.

        It is biased toward columns with many distinct values, unlike `hedgerow.importance`. It needs `leaf="constant"`.

        Returns
        -------
        ndarray of shape (n_columns,)
            The importances. They sum to 1, unless no split decreases the impurity.
        """
        self._require_constant_leaves("feature_importances_", AttributeError)
        importances = self._fitted.sum_importances()
        if self._projections:
            importances = self._projections.redistribute_importances(importances)
        return importances / (float(importances.sum()) or 1)

    @property
    def estimators_(self) -> list[Tree]:
        """The trees. They are available with `split="axis"` and `leaf="constant"`.

        Returns
        -------
        list of Tree
            Each can predict, print its rules, and expose its nodes as `tree_`.
        """
        self._require_standard_trees("estimators_", AttributeError)
        snapshot = copy.copy(self)  # a later fit must not change these trees
        return [Tree(snapshot, index) for index in range(self._fitted.n_members)]

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """The in-bag rows of each tree.

        Returns
        -------
        list of ndarray
            Row indices in ascending order. A row is repeated as often as the tree drew it.
        """
        forest = self._get_forest_with_rows(AttributeError)
        in_bag_counts = forest.get_in_bag_counts(resolve_thread_count(self.n_jobs))
        return [np.repeat(np.arange(len(counts)), counts) for counts in in_bag_counts]


def export_forest_arrays(estimator: BaseTreeEnsemble, caller: str) -> ForestArrays:
    """Return the nodes of all trees. Raise a ValueError that names `caller` if they do not define the predictions."""
    estimator._require_standard_trees(caller)
    return ForestArrays.from_forest(estimator._fitted, estimator._schema)
