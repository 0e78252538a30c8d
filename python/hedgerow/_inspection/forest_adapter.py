"""The conversions between a forest estimator's public inputs and outputs and those of its `FittedForest`.

The rest of this package works on the `FittedForest`, and uses no private member of the estimator.
"""

from hedgerow._data import Schema, Table
from hedgerow._ensemble.base import create_passthrough_estimator
from hedgerow._forest.base import BaseForest
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.targets import Targets
from hedgerow._utils.types import Array, TableLike, VectorLike


class ForestAdapter:
    def __init__(self, estimator: BaseForest, caller: str) -> None:
        """Raise unless `estimator` is fitted, with constant leaves and axis-aligned splits."""
        estimator._require_standard_trees(caller)
        self._estimator = estimator

    @property
    def model_name(self) -> str:
        return type(self._estimator).__name__

    @property
    def forest(self) -> FittedForest:
        return self._estimator._fitted

    @property
    def schema(self) -> Schema:
        return self._estimator._schema

    def require_training_rows(self) -> None:
        self._estimator._get_forest_with_rows()

    def restore_unused_columns(self, X: TableLike) -> None:
        """Learn from X the encodings that saving omitted. The user's estimator is not changed."""
        self._estimator = self._estimator._relearn_unused_columns(X)

    def read_inputs(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None, groups: VectorLike | None
    ) -> tuple[Table, Targets]:
        """Encode X and y as the training data were encoded."""
        estimator = self._estimator
        table = estimator._read_queries(X)
        y = estimator._read_y(estimator._align_targets(X, y, sample_weight=sample_weight, groups=groups))
        estimator._check_output_count(y, "The forest has")
        return table, estimator._read_evaluation_targets(y, table.n_rows, sample_weight)

    def decode_targets(self, targets: Targets) -> Array:
        """Return y with the labels and shape that `predict` returns."""
        return self._estimator._decode_targets(targets.decode_y())

    def create_passthrough_estimator(self) -> BaseForest:
        return create_passthrough_estimator(self._estimator)
