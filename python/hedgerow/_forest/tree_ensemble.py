"""The base class of the supervised estimators whose fitted state is a `FittedForest`."""

import copy
from typing import Self

from hedgerow._data.table import relearn_unused_columns
from hedgerow._ensemble.base import BaseEnsemble
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.oblique import Projections
from hedgerow._utils.types import BoolArray, FloatArray, TableLike


class BaseTreeEnsemble(BaseEnsemble):
    """Checks what the fitted forest supports. `error_type` is AttributeError in a property, so that `hasattr` works."""

    _fitted: FittedForest
    _projections: Projections | None = None

    def drop_training_data(self) -> Self:
        """Return a copy that stores no data for individual training rows, for saving or pickling.

        The copy makes the same predictions. Out-of-bag results, intervals, prediction sets, `weights` and Shapley
        values need the training rows, so on the copy they raise an error.

        Returns
        -------
        estimator
            The copy. This estimator is not modified.

        Notes
        -----
        The thresholds and leaf values still reveal much of the training data, as those of any deep forest do.

        Examples
        --------
        >>> import hedgerow as hr
        >>> forest = hr.RandomForestClassifier(random_state=0).fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
        >>> print(forest.drop_training_data().predict([[7]]))
        ['high']
        """
        self._check_is_fitted()
        model = copy.copy(self)
        model._fitted = self._fitted.drop_training_rows()
        return model

    def _get_forest_with_rows(self, error_type: type[Exception] = ValueError) -> FittedForest:
        self._check_is_fitted()
        if not self._fitted.has_training_rows:
            raise error_type(
                f"This call needs the training rows, and this {type(self).__name__} has none: drop_training_data "
                "removed them, it was fitted on Dask partitions, or a warm start changed X, y, the weights or the "
                "sampling. Use a forest that was fitted on a table in memory, and added trees only on that data."
            )
        return self._fitted

    def _get_out_of_bag_ensemble(self, error_type: type[Exception] = ValueError) -> FittedForest:
        forest = self._get_forest_with_rows(error_type)
        if forest.sampling.n_draws == 0:
            raise error_type(
                "Out-of-bag results, intervals and sets need bootstrap=True: without it every tree is fitted on every "
                "row."
            )
        return forest

    def _require_constant_leaves(self, caller: str, error_type: type[Exception] = ValueError) -> None:
        self._check_is_fitted()
        if not self._fitted.HAS_CONSTANT_LEAVES:
            raise error_type(f"{caller} needs a forest with leaf='constant'.")

    def _require_standard_trees(self, caller: str, error_type: type[Exception] = ValueError) -> None:
        """Raise unless the trees have constant leaves and axis-aligned splits."""
        self._require_constant_leaves(caller, error_type)
        if self._projections:
            raise error_type(f"{caller} needs a forest with split='axis'.")

    def _compute_column_importances(self) -> FloatArray:
        importances = self._fitted.sum_importances()
        return importances / (float(importances.sum()) or 1)

    def _find_used_columns(self) -> BoolArray:
        """Mark the columns that a split, a leaf model or a projection uses."""
        is_used = self._fitted.find_used_columns()
        if self._projections:
            is_used[list(self._projections.scaler.columns)] = True
        return is_used

    def _relearn_unused_columns(self, X: TableLike) -> Self:
        """Return a copy whose schema has encodings, learned from X, for the unused columns that saving redacted."""
        model = copy.copy(self)
        model._schema = relearn_unused_columns(X, self._schema)
        return model
