"""A model of the local error scale of a bagging regressor. A forest estimates that from its leaves instead."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow import _core
from hedgerow._bagging.inputs import TrainingInputs
from hedgerow._bagging.members import Member
from hedgerow._data import Schema, Table, read_query_table, read_table
from hedgerow._data.containers import is_sparse
from hedgerow._data.feature_matrix import copy_matrix, get_columns
from hedgerow._data.schema import is_from_dtype
from hedgerow._data.third_party import take_subset
from hedgerow._ensemble.local_statistics import MemberSummary, compute_residual_cap, summarize_member_predictions
from hedgerow._ensemble.sampling import Sampling
from hedgerow._forest.builder import fit_forest
from hedgerow._forest.parameters import ForestParameters
from hedgerow._forest.targets import read_regression_targets
from hedgerow._serialization.records import CustomState
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import FloatArray, IntArray, TableLike

# Heuristics for a forest that is cheap to fit, and smooth because the size of one error is a noisy target.
_MAX_INPUT_COLUMNS = 200
_N_TREES = 60
_MAX_FEATURES = 0.5
_LEAF_SIZE_EXPONENT = 0.4  # a leaf has at least n_rows to this power
_MIN_LEAF_SIZE = 5


class ErrorModelInputs(NamedTuple):
    """The training rows that have an out-of-bag error, and a copy of the members' inputs at those rows."""

    rows: IntArray
    table: Table | None  # None if the inputs are not a table of at most _MAX_INPUT_COLUMNS columns
    n_threads: int  # those of the bagging estimator's fit

    @classmethod
    def from_training_inputs(cls, inputs: TrainingInputs, member: Member, rows: IntArray, n_threads: int) -> Self:
        if _can_reuse_table(inputs, member, rows):
            table = inputs.table
        else:
            table = _try_read_table(member.compute_final_step_inputs(take_subset(inputs.X, rows)))
        if table is not None:
            table = table._replace(features=copy_matrix(table.features))
        return cls(rows, table, n_threads)


@dataclass
class ErrorModel(CustomState):
    """A small forest whose two outputs are the negative and the positive part of the out-of-bag residual.

    Its features are the members' inputs if they form a narrow table, the prediction, and the standard deviation between
    members.
    """

    trees: _core.Forest
    schema: Schema | None  # of the members' inputs
    residual_cap: float  # the forest's targets are clipped at this, and divided by it
    oob_predictions: FloatArray  # (n_rows, 2); NaN for a row that has no out-of-bag error

    @classmethod
    def fit(
        cls,
        inputs: ErrorModelInputs,
        *,
        oob_member_predictions: FloatArray,
        y: FloatArray,
        row_weights: FloatArray,
        sampling: Sampling,
    ) -> Self:
        """`oob_member_predictions` has shape (n_members, n_rows), with NaN where a member drew the row."""
        rows, table, n_threads = inputs
        summary = summarize_member_predictions(oob_member_predictions[:, rows])
        residuals = y[rows] - summary.means
        residual_cap = compute_residual_cap(residuals, y)
        signed_parts = np.clip(np.column_stack([-residuals, residuals]) / residual_cap, 0, 1)
        sample_weight = row_weights[rows] if len(row_weights) else None
        groups = sampling.get_group_indices(rows)
        if groups is not None and not np.ptp(groups):
            groups = None  # a forest rejects a single group

        parameters = ForestParameters(
            n_estimators=_N_TREES,
            min_samples_leaf=max(round(len(rows) ** _LEAF_SIZE_EXPONENT), _MIN_LEAF_SIZE),
            max_features=_MAX_FEATURES,
            seed=create_seed("random_state", sampling.seed),
            n_threads=n_threads,
        )
        targets = read_regression_targets(signed_parts, len(rows), sample_weight=sample_weight)
        forest = fit_forest(_build_features(table, summary), targets, parameters, groups=groups).forest

        oob_predictions = np.full((len(y), 2), np.nan)
        oob_predictions[rows] = np.nan_to_num(forest.predict_out_of_bag(n_threads), nan=signed_parts.mean())
        schema = None if table is None else table.schema
        return cls(forest.trees, schema, residual_cap, oob_predictions)

    def get_oob_error_scales(self, rows: IntArray) -> FloatArray:
        """Return the lower and upper error scales at training rows, with shape (2, len(rows))."""
        return self.oob_predictions[rows].T * self.residual_cap

    def predict_error_scales(self, member: Member, X: TableLike, summary: MemberSummary, n_threads: int) -> FloatArray:
        """Return the lower and upper error scales at the rows of X, with shape (2, n_rows)."""
        table = None
        if self.schema is not None:
            member_inputs = _to_dense(member.compute_final_step_inputs(X))
            table = read_query_table(member_inputs, self.schema, model_name="BaggingRegressor")
        features = _build_features(table, summary).features
        return self.trees.predict(features, n_threads=n_threads).T * self.residual_cap

    def _get_stored_state(self) -> dict[str, Any]:
        state = super()._get_stored_state()
        if self.schema is not None:
            state["schema"] = self.schema.redact_encodings(self.trees.find_used_columns())
        return state


def _can_reuse_table(inputs: TrainingInputs, member: Member, rows: IntArray) -> bool:
    """Whether `inputs.table` equals the result of `_try_read_table`, so that X need not be read again."""
    return (
        inputs.table is not None
        and is_from_dtype(member.estimator.categorical_features)
        and len(rows) == inputs.n_rows
        and inputs.table.n_columns <= _MAX_INPUT_COLUMNS
        and not is_sparse(inputs.X)
    )


def _try_read_table(X: TableLike | None) -> Table | None:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) != 2 or not 0 < shape[1] <= _MAX_INPUT_COLUMNS:
        return None
    try:
        return read_table(_to_dense(X), categorical="from_dtype", for_trees=True)
    except TypeError, ValueError:  # a member may accept values that a forest does not, such as lists
        return None


def _to_dense(X: TableLike) -> TableLike:
    return X.toarray() if is_sparse(X) else X


def _build_features(table: Table | None, summary: MemberSummary) -> Table:
    input_columns = () if table is None else get_columns(table.features)
    encodings = {} if table is None else table.schema.encodings
    columns = (*input_columns, summary.means, summary.stds)
    return Table(columns, len(summary.means), Schema(len(columns), names=None, encodings=encodings))
