"""Iterative imputation of missing values with random forests."""

import itertools
import math
from typing import Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from hedgerow._data import Table, read_table
from hedgerow._data.imputation import fill_missing, find_missing_masks
from hedgerow._estimator.base import Estimator
from hedgerow._forest.fitted_imputer import ColumnForestOptions, FittedImputer
from hedgerow._forest.parameters import CategoricalFeatures, ColumnCount, TreeParameters
from hedgerow._forest.targets import read_regression_targets
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import SeedLike, TableLike
from hedgerow._utils.validation import check_integer

# Heuristic: the forests of all rounds but the last are discarded, so they have n_estimators / 3 trees.
_EARLY_ROUND_TREE_DIVISOR = 3


class ForestImputer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Impute the missing values of a table of numbers, strings and dates, and return the same type of table.

    Missing values start at their column's median or most frequent label. In each round, every incomplete column is
    then predicted from the other columns by a random forest. `transform` applies the forests of the last round to new
    rows, which may have missing values in any column. Observed values are never changed.

    Parameters
    ----------
    n_estimators : int, default=60
        The number of trees in each forest of the last round. Earlier rounds use a third as many.
    max_iter : int, default=3
        The number of rounds.
    max_depth : int or None, default=None
        The maximum depth of a tree. None is unlimited.
    min_samples_leaf : int or float, default=1
        The minimum number of distinct rows in a leaf. A float is a fraction of the rows.
    max_features : int, float, "sqrt", "log2" or None, default=0.5
        The number of candidate columns at each node. A float is a fraction of the columns, and None is all.
    categorical_features : "from_dtype", list or None, default="from_dtype"
        The columns whose values are unordered labels: string and categorical columns by default, or those listed by
        name, index or boolean mask.
    n_jobs : int or None, default=None
        The number of threads. None uses every core. Results do not depend on it.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The source of randomness. None uses NumPy's global generator.
    verbose : int, default=0
        A positive value shows a progress bar.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds in `fit`: `max_iter`, or 1 if at most one column had missing values.
    n_features_in_ : int
        The number of columns in the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the training data had them.

    Notes
    -----
    The imputer stores its training table, in saved files too. A column that was complete in training gets its forest
    when `transform` first finds a missing value in it.

    References
    ----------
    Stekhoven, D. J. and Bühlmann, P. (2012). MissForest: non-parametric missing value imputation for mixed-type data.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import pandas as pd
    >>> X = pd.DataFrame({"kind": ["cat", "horse"] * 10 + [None], "kg": [4.0, 500.0] * 9 + [4.0, None, 4.0]})
    >>> hr.ForestImputer(random_state=0).fit_transform(X).tail(2).values.tolist()
    [['horse', 500.0], ['cat', 4.0]]
    """

    n_estimators: int
    max_iter: int
    max_depth: int | None
    min_samples_leaf: float
    max_features: ColumnCount
    categorical_features: CategoricalFeatures
    n_jobs: int | None
    verbose: int
    _n_rounds: int  # in transform
    _fitted: FittedImputer

    def __init__(
        self,
        n_estimators: int = 60,
        *,
        max_iter: int = 3,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        max_features: ColumnCount = 0.5,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: SeedLike = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Fit a forest for each incomplete column.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The training data. Every column needs at least one observed value.
        y : None, default=None
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        table = read_table(X, categorical=self.categorical_features, for_trees=True, sparse=False)
        n_threads = resolve_thread_count(self.n_jobs)
        n_trees = check_integer("n_estimators", self.n_estimators, 1)
        n_rounds = check_integer("max_iter", self.max_iter, 1)
        forest_options = ColumnForestOptions(
            n_estimators=self.n_estimators,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
        )
        state = FittedImputer.from_table(table, forest_options, self._create_seed())
        _check_forest_options(state, table)
        incomplete_columns = [
            column for column in state.compute_imputation_order() if not state.is_observed[column].all()
        ]
        if len(incomplete_columns) <= 1:
            n_rounds = 1  # the predictors of a single incomplete column never change

        steps = list(itertools.product(range(n_rounds), incomplete_columns))
        with open_progress_bar(bool(self.verbose), len(steps), "forest") as report_progress:
            for n_completed, (round_index, column) in enumerate(steps, start=1):
                is_last_round = round_index == n_rounds - 1
                n_round_trees = n_trees if is_last_round else math.ceil(n_trees / _EARLY_ROUND_TREE_DIVISOR)
                model = state.fit_model(column, n_trees=n_round_trees, round_index=round_index, n_threads=n_threads)
                state.models[column] = model
                state.impute_column(state.columns, column, ~state.is_observed[column], model, n_threads)
                if report_progress:
                    report_progress(n_completed)
        self._set_fitted_state(table, _fitted=state, n_iter_=n_rounds, _n_rounds=self.max_iter)
        return self

    def transform(self, X: TableLike) -> TableLike:
        """Impute the missing values of X.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_columns)
            The rows to complete. X is not modified.

        Returns
        -------
        ndarray or data frame of shape (n_rows, n_columns)
            A completed copy. A data frame keeps its library and dtypes, and has the training columns in their order.
        """
        table = self._read_queries(X)
        state = self._fitted
        n_threads = resolve_thread_count(self.n_jobs)
        is_missing = find_missing_masks(X, table)
        columns = state.initialize_columns(table)
        incomplete_columns = [column for column in state.compute_imputation_order() if is_missing[column].any()]
        models = {column: state.get_model(column, n_threads) for column in incomplete_columns}
        # After the first round, a row's predictors change only if it has another missing value.
        has_several_missing = np.sum(is_missing, axis=0) > 1
        for round_index, column in itertools.product(range(self._n_rounds), incomplete_columns):
            rows = is_missing[column] if round_index == 0 else is_missing[column] & has_several_missing
            if rows.any():
                state.impute_column(columns, column, rows, models[column], n_threads)
        imputed = {column: (is_missing[column], columns[column][is_missing[column]]) for column in incomplete_columns}
        return fill_missing(X, self._schema, imputed)


def _check_forest_options(state: FittedImputer, table: Table) -> None:
    """Validate the tree parameters in `fit`, even if no column needs a forest until `transform`."""
    parameters = state.create_parameters(n_trees=1, seed=0, n_threads=1)
    placeholder_targets = read_regression_targets(np.zeros(1), n_rows=1)
    TreeParameters.resolve(parameters, table.schema, placeholder_targets, table.n_rows)
