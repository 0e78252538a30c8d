"""One tree of a fitted forest: its nodes, its predictions and its rules as text."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from hedgerow._data.raw_column import Label
from hedgerow._ensemble.classifier import EnsembleClassifierMixin
from hedgerow._forest.forest_arrays import ForestArrays
from hedgerow._forest.tree_ensemble import BaseTreeEnsemble
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, FloatArray, TableLike
from hedgerow._utils.validation import check_integer

_MAX_PRINTED_CATEGORIES = 8
_DEFAULT_PRINTED_DEPTH = 4
_SECONDS_PER_DAY = 86400


class Nodes(Picklable):
    """The nodes of a tree, as parallel arrays. Node 0 is the root, and `apply` returns these indices.

    Attributes
    ----------
    node_count : int
        The number of nodes.
    children_left : ndarray of shape (node_count,)
        The left child, or -1 at a leaf.
    children_right : ndarray of shape (node_count,)
        The right child, or -1 at a leaf.
    feature : ndarray of shape (node_count,)
        The column of the split, or -1 at a leaf.
    threshold : ndarray of shape (node_count,)
        A row goes left if its value is at most this. Dates and times are in days. NaN at a leaf or a categorical split.
    categories_right : dict of int to list
        For each categorical split, the labels that go right. The column's other labels go left.
    missing_go_to_left : ndarray of shape (node_count,)
        Whether missing values, and labels that were not in the training data, go left.
    value : ndarray of shape (node_count, n_outputs) or (node_count, n_classes)
        The prediction of a leaf, or NaN at a split.
    """

    def __init__(self, arrays: ForestArrays) -> None:
        """Convert the arrays of a single tree from encoded features to the user's labels and dates."""
        self.node_count = len(arrays.feature)
        self.children_left = arrays.children_left.copy()
        self.children_right = arrays.children_right.copy()
        self.feature = arrays.feature.copy()
        self.threshold = arrays.threshold.copy()
        self.missing_go_to_left = arrays.missing_go_to_left.copy()
        self.value = arrays.value.copy()
        self.categories_right: dict[int, list[Label]] = {}
        for column, encoding in arrays.schema.encodings.items():
            nodes = np.flatnonzero(self.feature == column)
            self.threshold[nodes] += encoding.origin
            if not encoding.is_categorical:
                continue
            for node in nodes.tolist():
                if encoding.uses_subset_splits:
                    codes = arrays.get_right_categories(node)
                else:
                    codes = np.flatnonzero(np.arange(len(encoding.categories)) > self.threshold[node])
                self.categories_right[node] = [encoding.categories[code] for code in codes]
            self.threshold[nodes] = np.nan


class Tree(Picklable):
    """One of a forest's `estimators_`. Printing it shows the rules of its first four levels.

    Examples
    --------
    >>> import hedgerow as hr
    >>> forest = hr.RandomForestRegressor(1, bootstrap=False).fit([[0], [1]], [10, 20])
    >>> print(forest.estimators_[0])
    x[0] <= 0.5 -> 10
    x[0] > 0.5 or missing -> 20
    """

    def __init__(self, forest: BaseTreeEnsemble, index: int) -> None:
        self._forest = forest
        self._index = index

    @cached_property
    def tree_(self) -> Nodes:
        """The nodes.

        Returns
        -------
        Nodes
            Arrays with one entry for each node.
        """
        forest = self._forest
        return Nodes(ForestArrays.from_forest(forest._fitted, forest._schema, self._index, self._index + 1))

    @property
    def feature_importances_(self) -> FloatArray:
        """Each column's fraction of this tree's impurity decrease.

        Returns
        -------
        ndarray of shape (n_columns,)
            The importances.
        """
        return self._forest._fitted.trees.sum_importances(self._index, self._index + 1)

    def get_n_leaves(self) -> int:
        """Count the leaves.

        Returns
        -------
        int
            The number of leaves.
        """
        return (self.tree_.node_count + 1) // 2

    def get_depth(self) -> int:
        """Compute the depth.

        Returns
        -------
        int
            The maximum number of splits between the root and a leaf.
        """
        nodes = self.tree_
        depth = 0
        level = np.zeros(1, np.intp)
        while True:
            splits = level[nodes.children_left[level] >= 0]
            if not len(splits):
                return depth
            level = np.concatenate([nodes.children_left[splits], nodes.children_right[splits]])
            depth += 1

    def apply(self, X: TableLike) -> NDArray[np.intp]:
        """Find the leaf of each row.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.

        Returns
        -------
        ndarray of shape (n_rows,)
            Indices into the arrays of `tree_`.
        """
        queries = self._forest._prepare_queries(X)
        n_threads = resolve_thread_count(self._forest.n_jobs)
        leaves = self._forest._fitted.trees.find_leaves(queries, self._index, self._index + 1, n_threads)
        return np.asarray(leaves[0], dtype=np.intp)

    def predict(self, X: TableLike) -> Array:
        """Predict with this tree.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
            The predicted values or classes.
        """
        return self._forest._decode_channels(self._predict_channels(X))

    def predict_proba(self, X: TableLike) -> FloatArray | list[FloatArray]:
        """Predict class probabilities with this tree.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_columns)
            The queries.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or list of ndarray
            The probability of each of the forest's `classes_`, with an array for each output if there are several.

        Raises
        ------
        TypeError
            If this is a regression tree.
        """
        if not isinstance(self._forest, EnsembleClassifierMixin):
            raise TypeError("A regression tree has no class probabilities. Call predict.")
        probabilities: FloatArray | list[FloatArray] = self._forest._format_probabilities(self._predict_channels(X))
        return probabilities

    def text(self, max_depth: int | None = None) -> str:
        """Format the tree as indented rules.

        Parameters
        ----------
        max_depth : int or None, default=None
            The number of levels to include. Deeper subtrees are shown as "...". None includes all.

        Returns
        -------
        str
            One line for each node below the root.
        """
        depth_limit = np.inf if max_depth is None else check_integer("max_depth", max_depth, 0)
        nodes = self.tree_
        lines = []
        stack = [(0, 0, "")]  # node, depth, and the rule that leads to the node
        while stack:
            node, depth, rule = stack.pop()
            if nodes.children_left[node] < 0:
                suffix = f"-> {self._format_leaf(node)}"
            elif depth >= depth_limit:
                suffix = "..."
            else:
                suffix = ""
                left_rule, right_rule = self._format_rules(node)
                stack.append((nodes.children_right[node], depth + 1, right_rule))
                stack.append((nodes.children_left[node], depth + 1, left_rule))
            if depth > 0:
                indent = "  " * (depth - 1)
                lines.append(f"{indent}{rule} {suffix}".rstrip())
            elif suffix:
                lines.append(suffix)
        return "\n".join(lines)

    def __str__(self) -> str:
        return self.text(max_depth=_DEFAULT_PRINTED_DEPTH)

    def __repr__(self) -> str:
        return f"<tree {self._index} of a {type(self._forest).__name__}>"

    def _predict_channels(self, X: TableLike) -> FloatArray:
        queries = self._forest._prepare_queries(X)
        n_threads = resolve_thread_count(self._forest.n_jobs)
        return self._forest._fitted.trees.predict(queries, self._index, self._index + 1, n_threads)

    def _format_leaf(self, node: int) -> str:
        channel_values = self.tree_.value[node]
        prediction = self._forest._decode_channels(channel_values[None])[0]
        if not is_classifier(self._forest):
            return ", ".join(f"{value:.6g}" for value in np.ravel(prediction))
        labels = repr(np.asarray(prediction).tolist())
        has_one_output = np.ndim(prediction) == 0
        return f"{labels} ({channel_values.max():.0%})" if has_one_output else labels

    def _format_rules(self, node: int, digits: int = 12) -> tuple[str, str]:
        """Return the conditions of the left and right children of a split."""
        nodes = self.tree_
        schema = self._forest._schema
        column = nodes.feature[node]
        threshold = nodes.threshold[node]
        labels = nodes.categories_right.get(node)
        name = schema.names[column] if schema.names else f"x[{column}]"
        if not name.isprintable():
            name = repr(name)

        if threshold == np.inf or labels == []:
            return f"{name} is present", f"{name} is missing"
        if labels:
            label_set = _format_label_set(labels)
            left_rule = f"{name} not in {label_set}"
            right_rule = f"{name} in {label_set}"
        else:
            threshold_text = _format_threshold(threshold, schema.get_encoding(column).kind, digits)
            left_rule = f"{name} <= {threshold_text}"
            right_rule = f"{name} > {threshold_text}"
        if nodes.missing_go_to_left[node]:
            return f"{left_rule} or missing", right_rule
        return left_rule, f"{right_rule} or missing"


def _format_label_set(labels: list[Label]) -> str:
    items = [repr(label) for label in labels[:_MAX_PRINTED_CATEGORIES]]
    if len(labels) > _MAX_PRINTED_CATEGORIES:
        items.append("...")
    return "{" + ", ".join(items) + "}"


def _format_threshold(threshold: float, column_kind: str, digits: int) -> str:
    """Dates, times and durations are in days."""
    if column_kind == "dates":
        return _format_timestamp(threshold)
    if column_kind.startswith("dates"):  # with a time zone, so in UTC
        return _format_timestamp(threshold) + "Z"
    if column_kind == "times of day":
        return _format_timestamp(threshold).partition("T")[2]
    number = f"{threshold:.{digits}g}"
    return f"{number} days" if column_kind == "durations" else number


def _format_timestamp(days_since_epoch: float) -> str:
    return str(np.datetime64(round(days_since_epoch * _SECONDS_PER_DAY), "s"))
