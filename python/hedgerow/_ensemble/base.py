"""The base class of forests and bagging estimators."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, cast

import numpy as np

from hedgerow._data import Table, read_query_table
from hedgerow._ensemble import unknown_labels
from hedgerow._ensemble.fitted import FittedEnsemble
from hedgerow._ensemble.jackknife import InfinitesimalJackknife
from hedgerow._estimator.base import Estimator
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, BoolArray, FloatArray, IntArray, TableLike
from hedgerow._utils.validation import check_bool
from hedgerow._utils.warnings import warn

# One value for a single output, or a list with one value for each of several outputs.
type PerOutput[T] = T | list[T]


class LabelSubstitutions(NamedTuple):
    """The query rows that have an unknown label, and copies of those rows with training labels in its place."""

    rows: IntArray
    tables: Iterable[TableLike]


class BaseEnsemble(Estimator):
    """An estimator whose fitted state is a `FittedEnsemble`.

    A subclass implements the methods that query its members. `EnsembleRegressorMixin` or `EnsembleClassifierMixin`
    implements the methods that decode channels, and adds the public prediction methods.
    """

    n_jobs: int | None
    oob_score: bool | Callable[[Array, Array], float]
    n_outputs_: int
    _fitted: FittedEnsemble[Any]
    _label_statistics: dict[int, unknown_labels.LabelStatistics] = {}  # noqa: RUF012  (fit replaces it)

    # Implemented by each kind of ensemble.

    def _prepare_queries(self, X: TableLike) -> Any:
        """Validate X, and return it as the `Queries` type of `_fitted`."""
        raise NotImplementedError

    def _get_out_of_bag_ensemble(self, error_type: type[Exception] = ValueError) -> FittedEnsemble[Any]:
        """Return `_fitted`, or raise `error_type` if it has no out-of-bag rows."""
        raise NotImplementedError

    def _compute_column_importances(self) -> FloatArray:
        """Return each column's fraction of the impurity decrease. Called only if there are label statistics."""
        raise NotImplementedError

    def _find_used_columns(self) -> BoolArray:
        """Return a mask of the columns that predictions depend on. Called only if the schema has encodings."""
        raise NotImplementedError

    # Implemented by the regressor and classifier mixins.

    def _decode_channels(self, channel_values: FloatArray) -> Array:
        """Convert (n_rows, n_channels) to the result of `predict`."""
        raise NotImplementedError

    def _decode_targets(self, encoded: Array) -> Array:
        """Convert values or class indices, with the outputs on axis 1, to the labels and shape of the training y."""
        raise NotImplementedError

    def _format_channels(self, values: FloatArray) -> PerOutput[FloatArray]:
        """Convert an array whose last axis is the channels to the shape that public methods return."""
        raise NotImplementedError

    def _compute_default_score(self, y_true: Array, y_pred: Array) -> float:
        raise NotImplementedError

    # Shared implementation.

    @property
    def oob_score_(self) -> float:
        """The out-of-bag R^2 or accuracy, or the value of `oob_score` if that is a function.

        Rows with zero weight, and rows that every member drew, are excluded.
        """
        channel_values = self._predict_out_of_bag()
        ensemble = self._get_out_of_bag_ensemble()
        is_scored = ~np.isnan(channel_values[:, 0]) & ensemble.sampling.find_eligible_rows(len(channel_values))
        if not is_scored.any():
            warn("No row was ever out of bag, so oob_score_ is NaN. Raise n_estimators.")
            return np.nan
        metric = self.oob_score if callable(self.oob_score) else self._compute_default_score
        y_true = self._decode_targets(ensemble.y[is_scored])
        y_pred = self._decode_channels(channel_values[is_scored])
        return float(metric(y_true, y_pred))

    def _is_oob_score_requested(self) -> bool:
        return callable(self.oob_score) or check_bool("oob_score", self.oob_score)

    def _predict_channels(self, X: TableLike) -> FloatArray:
        """Return the mean of the members' predictions, with shape (n_rows, n_channels)."""
        queries = self._prepare_queries(X)
        return self._fitted.predict_mean(queries, resolve_thread_count(self.n_jobs))

    def _predict_out_of_bag(self) -> FloatArray:
        """For properties, which raise AttributeError so that `hasattr` works."""
        return self._get_out_of_bag_ensemble(AttributeError).predict_out_of_bag(resolve_thread_count(self.n_jobs))

    def _get_jackknife(self) -> InfinitesimalJackknife[Any]:
        return InfinitesimalJackknife.get_cached(self._get_out_of_bag_ensemble(), resolve_thread_count(self.n_jobs))

    def _predict_with_standard_errors(self, X: TableLike) -> tuple[FloatArray, FloatArray]:
        jackknife = self._get_jackknife()
        queries = self._prepare_queries(X)
        n_threads = resolve_thread_count(self.n_jobs)
        means = self._fitted.predict_mean(queries, n_threads)
        standard_errors = jackknife.compute_standard_errors(queries, n_threads)
        return means, np.broadcast_to(standard_errors, means.shape).copy()  # two classes may share one channel

    def _compute_mean_quantiles(self, X: TableLike, levels: FloatArray) -> FloatArray:
        """Return the quantiles for `of="mean"`, with shape (n_rows, n_channels, n_levels)."""
        means, standard_errors = self._predict_with_standard_errors(X)
        return self._get_jackknife().compute_quantiles(means, standard_errors, levels)

    def _compute_over_unknown_labels(
        self, compute_quantiles: Callable[[TableLike, FloatArray], FloatArray], X: TableLike, levels: FloatArray
    ) -> FloatArray:
        """Return `compute_quantiles(X, levels)`, widened at the rows that have an unknown label."""
        quantiles = compute_quantiles(X, levels)
        substitutions = self._substitute_unknown_labels(X)
        if len(substitutions.rows):
            label_quantiles = np.array([compute_quantiles(table, levels) for table in substitutions.tables])
            quantiles[substitutions.rows] = unknown_labels.combine_quantiles(label_quantiles, levels)
        return quantiles

    def _substitute_unknown_labels(self, X: TableLike) -> LabelSubstitutions:
        if self._label_statistics:
            table = read_query_table(X, self._schema, model_name=type(self).__name__)
            importances = self._fitted.cache.get_or_compute("importances", self._compute_column_importances)
            masks = unknown_labels.find_uncalibrated_labels(X, table, self._label_statistics, importances)
            if masks:
                rows = np.flatnonzero(np.any(list(masks.values()), axis=0))
                return LabelSubstitutions(rows, unknown_labels.substitute_labels(X, table, masks, rows))
        return LabelSubstitutions(np.empty(0, np.intp), ())

    def _read_queries(self, X: TableLike, name: str = "X") -> Table:
        table = super()._read_queries(X, name)
        self._warn_unknown_columns(table)
        return table

    def _warn_unknown_columns(self, table: Table) -> None:
        if not self._label_statistics or table.n_rows < unknown_labels.MIN_WARNING_ROW_COUNT:
            return
        if columns := unknown_labels.find_unknown_columns(table, self._label_statistics):
            unknown_labels.warn_unknown_columns(table, columns, self._compute_column_importances())

    def _get_stored_state(self) -> dict[str, Any]:
        """Omit the labels of the columns that no prediction depends on, since they are training data."""
        state = super()._get_stored_state()
        if "_schema" in state and self._schema.encodings:
            is_used = self._find_used_columns()
            state["_schema"] = self._schema.redact_encodings(is_used)
            state["_label_statistics"] = {
                column: statistics for column, statistics in self._label_statistics.items() if is_used[column]
            }
        return state


def create_passthrough_estimator[Model: BaseEnsemble](model: Model) -> Model:
    """Return a shallow copy whose `predict` and `predict_proba` take channel values in place of X, and format them.

    With it, a scikit-learn scorer can evaluate predictions that are already computed.
    """
    passthrough: Any = object.__new__(type(model))
    vars(passthrough).update(vars(model))
    passthrough._predict_channels = lambda channel_values: channel_values
    return cast(Model, passthrough)


def warn_if_never_out_of_bag(ensemble: FittedEnsemble[Any], n_threads: int) -> None:
    n_affected_rows = np.isnan(ensemble.predict_out_of_bag(n_threads)[:, 0]).sum()
    if n_affected_rows:
        warn(
            f"{n_affected_rows} of {len(ensemble.y)} rows were drawn by every tree or estimator. Their out-of-bag "
            "results are NaN, and oob_score_ excludes them. Raise n_estimators."
        )
