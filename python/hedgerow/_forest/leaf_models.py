"""Forests with a model in each leaf. The models are in cpp/forest/leaves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow import _core
from hedgerow._data.feature_matrix import FeatureMatrix, count_rows, take_rows
from hedgerow._ensemble.fitted import VarianceRatioEstimate
from hedgerow._ensemble.jackknife import MIN_JACKKNIFE_MEMBERS, InfinitesimalJackknife
from hedgerow._ensemble.local_statistics import LocalStatistics, LocalStatisticsPredictor, summarize_member_predictions
from hedgerow._ensemble.sampling import Sampling
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.scaling import ColumnScaler
from hedgerow._forest.targets import Targets
from hedgerow._forest.tasks import Task
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, BoolArray, FloatArray, IntArray

# Heuristic: it bounds the time and memory of each leaf's model.
_MAX_COLUMNS = 500
# Heuristics: on a small table, the minimum leaf size falls to n_rows / 12, so that a tree still has several leaves.
_MIN_LEAVES_PER_TABLE = 12
_MIN_LEAF_ROWS = 3


class OutOfBagSummary(NamedTuple):
    """What intervals need of the trees' predictions at the training rows. The full predictions would reveal X."""

    means: FloatArray  # (n_rows, n_channels)
    stds: FloatArray  # between trees: (n_rows, n_outputs) in regression, and (n_rows, 0) in classification
    variance_ratio: VarianceRatioEstimate | None = None


@dataclass(kw_only=True)
class LeafModelForest(FittedForest):
    """The models are stored in files and pickles, because the design matrix that they were fitted on is not."""

    CAN_EXTRAPOLATE = True
    HAS_CONSTANT_LEAVES = False

    leaf_kind: str  # the lowercase name of a _core.LeafModelKind
    scaler: ColumnScaler
    design: FloatArray | None  # the standardized training rows; after loading, the next two fields replace it
    leaf_models: _core.LeafModels | None = None
    out_of_bag_summary: OutOfBagSummary | None = None

    @classmethod
    def from_forest(cls, forest: FittedForest, features: FeatureMatrix, leaf_kind: str, scaler: ColumnScaler) -> Self:
        design = _create_design_matrix(scaler, features)
        return cls(**forest.get_base_fields(), leaf_kind=leaf_kind, scaler=scaler, design=design)

    def get_leaf_models(self, n_threads: int) -> _core.LeafModels:
        return self.leaf_models or self.cache.get_or_compute("leaf models", lambda: self._fit_leaf_models(n_threads))

    def _fit_leaf_models(self, n_threads: int) -> _core.LeafModels:
        return _core.LeafModels(
            self.create_training_set(),
            design=np.asarray(self.design),
            columns=self.scaler.columns,
            kind=self._get_native_kind(),
            n_threads=n_threads,
        )

    def _get_native_kind(self) -> _core.LeafModelKind:
        return _core.LeafModelKind[self.leaf_kind.upper()]

    def find_used_columns(self) -> BoolArray:
        is_used = super().find_used_columns()
        is_used[list(self.scaler.columns)] = True
        return is_used

    def drop_training_rows(self) -> Self:
        leaf_models = self.get_leaf_models(resolve_thread_count(None))
        return replace(super().drop_training_rows(), design=None, leaf_models=leaf_models, out_of_bag_summary=None)

    # Predictions at queries.

    def predict_mean(self, queries: FeatureMatrix, n_threads: int) -> FloatArray:
        return np.concatenate([chunk.mean(axis=0) for chunk in self._iter_tree_predictions(queries, n_threads)])

    def predict_per_tree(self, queries: FeatureMatrix, n_threads: int) -> Array:
        predictions = np.hstack(list(self._iter_tree_predictions(queries, n_threads)))
        return self.task.decode_leaf_predictions(predictions).transpose(1, 2, 0)

    def iter_member_predictions(self, queries: FeatureMatrix, n_threads: int) -> Iterator[FloatArray]:
        n_stored_channels = self.task.n_stored_channels
        for predictions in self._iter_tree_predictions(queries, n_threads):
            yield np.ascontiguousarray(predictions[..., -n_stored_channels:])

    def _iter_tree_predictions(self, queries: FeatureMatrix, n_threads: int) -> Iterator[FloatArray]:
        """Yield arrays of shape (n_trees, chunk size, n_channels)."""
        for chunk in self._iter_chunks(count_rows(queries), self.task.n_channels):
            features = take_rows(queries, chunk)
            leaves = self.find_leaves(features, n_threads)
            design = _create_design_matrix(self.scaler, features)
            leaf_outputs = self.get_leaf_models(n_threads).predict(leaves, design, n_threads)
            yield self._convert_leaf_outputs(leaf_outputs, in_bag_counts=None)

    def _convert_leaf_outputs(self, leaf_outputs: FloatArray, in_bag_counts: Array | None) -> FloatArray:
        """Return per-tree predictions whose mean is the forest's prediction, with NaN where a row is in bag."""
        if in_bag_counts is None:
            return leaf_outputs
        return np.where(in_bag_counts[..., None] > 0, np.nan, leaf_outputs)

    # Predictions at the training rows.

    def predict_out_of_bag(self, n_threads: int) -> FloatArray:
        return self._get_out_of_bag_summary(n_threads).means

    def predict_training_rows(self, rows: IntArray, channels: IntArray, n_threads: int) -> FloatArray:
        if self.task.n_stored_channels == 1:
            channels = np.full(len(rows), -1)
        chunks = self._iter_chunks(len(rows), self.task.n_channels)
        selected = []
        for predictions, chunk in zip(self._iter_out_of_bag_predictions(rows, n_threads), chunks, strict=True):
            row_indices = np.arange(predictions.shape[1])
            selected.append(np.nan_to_num(predictions[:, row_indices, channels[chunk]]))
        return np.hstack(selected)

    def get_stored_variance_ratio(self) -> VarianceRatioEstimate | None:
        return self.out_of_bag_summary.variance_ratio if self.out_of_bag_summary else None

    def _iter_out_of_bag_predictions(self, rows: IntArray, n_threads: int) -> Iterator[FloatArray]:
        leaves = self.find_training_leaves(0, self.n_members, n_threads)
        in_bag_counts = self.get_in_bag_counts(n_threads)
        for chunk in self._iter_chunks(len(rows), self.task.n_channels):
            chunk_rows = rows[chunk]
            design = np.asarray(self.design)[chunk_rows]
            leaf_outputs = self.get_leaf_models(n_threads).predict(leaves.take(chunk_rows, axis=1), design, n_threads)
            yield self._convert_leaf_outputs(leaf_outputs, in_bag_counts[:, chunk_rows])

    def _get_out_of_bag_summary(self, n_threads: int) -> OutOfBagSummary:
        if self.out_of_bag_summary:
            return self.out_of_bag_summary
        return self.cache.get_or_compute("out of bag", lambda: self._compute_out_of_bag_summary(n_threads))

    def _compute_out_of_bag_summary(self, n_threads: int) -> OutOfBagSummary:
        with np.errstate(invalid="ignore"):  # a row that is in every tree's sample gets NaN
            means, stds = _summarize_chunks(self._iter_out_of_bag_predictions(np.arange(len(self.y)), n_threads))
        if self.task.HAS_DISCRETE_TARGETS:
            stds = stds[:, :0].copy()
        return OutOfBagSummary(means, stds)

    # Local statistics for predictive intervals.

    def _get_neighborhood_forest(self, n_threads: int) -> FittedForest:
        """Return the forest whose leaves define which training residuals are near a query."""
        return self

    def fit_local_statistics(
        self, output: int, rows: IntArray, n_threads: int
    ) -> tuple[LocalStatistics, LocalStatisticsPredictor[FeatureMatrix]]:
        neighborhood_forest = self._get_neighborhood_forest(n_threads)
        summary = self._get_out_of_bag_summary(n_threads)
        training_statistics, predict_leaf_statistics = neighborhood_forest.fit_local_error_model(
            output, rows, summary.means, n_threads
        )

        def predict_statistics(queries: FeatureMatrix, n_threads: int) -> LocalStatistics:
            chunks = self._iter_tree_predictions(queries, n_threads)
            means, stds = _summarize_chunks(predictions[..., output] for predictions in chunks)
            return _recenter_statistics(predict_leaf_statistics(queries, n_threads), means, stds)

        recentered = _recenter_statistics(training_statistics, summary.means[rows, output], summary.stds[rows, output])
        return recentered, predict_statistics

    # Serialization.

    def _get_stored_state(self) -> dict[str, Any]:
        state = super()._get_stored_state()
        if self.design is not None and not self.design.size:
            return state  # the models use no column, so they can be refitted from y and the leaves
        n_threads = resolve_thread_count(None)
        state["design"] = None
        state["leaf_models"] = self.get_leaf_models(n_threads).get_state()
        if self.design is not None and self.sampling.n_draws:
            summary = self._get_out_of_bag_summary(n_threads)
            if self.n_members >= MIN_JACKKNIFE_MEMBERS:
                jackknife = InfinitesimalJackknife.get_cached(self, n_threads)
                summary = summary._replace(variance_ratio=jackknife.variance_ratio_estimate)
            state["out_of_bag_summary"] = summary
        return state

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        super()._set_stored_state(state)
        if state["leaf_models"] is not None:
            has_model, coefficients = state["leaf_models"]
            self.leaf_models = _core.LeafModels.from_state(
                self.trees,
                n_features=len(self.scaler.columns),
                kind=self._get_native_kind(),
                has_model=has_model,
                coefficients=coefficients,
            )


def check_support(leaf_kind: str, task: Task, n_columns: int) -> None:
    """Raise if leaves of `leaf_kind` cannot be fitted for this task and table."""
    if not task.supports_leaf_models:
        raise ValueError(f"leaf={leaf_kind!r} cannot be combined with several outputs of classes.")
    if leaf_kind == "linear" and task.criterion.native != _core.Criterion.SQUARED_ERROR:
        raise ValueError(f"leaf={leaf_kind!r} cannot be combined with criterion={task.criterion_name!r}.")
    if n_columns > _MAX_COLUMNS:
        raise ValueError(f"leaf={leaf_kind!r} supports at most {_MAX_COLUMNS} columns; X has {n_columns}.")


def compute_min_leaf_rows(task: Task, n_rows: int) -> int:
    """Return the minimum number of distinct rows in a leaf that has a model."""
    return max(min(task.MIN_LEAF_MODEL_ROWS, n_rows // _MIN_LEAVES_PER_TABLE), _MIN_LEAF_ROWS)


def subtract_linear_fit(targets: Targets, scaler: ColumnScaler, features: FeatureMatrix, n_threads: int) -> Targets:
    """Return `targets` with `y` replaced by the residuals of a global ridge regression.

    Linear leaves fit a linear trend without any split, so the splits are chosen on the residuals.
    """
    if not scaler.columns:
        return targets
    design = _create_design_matrix(scaler, features)
    n_rows, n_outputs = targets.y.shape
    sampling = Sampling.from_parameters(
        0, n_rows, weights=targets.weights, groups=None, bootstrap=False, max_samples=None
    )
    sampler = sampling.create_sampler(n_rows)
    # The global regression is the leaf model of a tree that has only a root.
    root = _core.build_random_partitions(
        design, sampler, n_outputs=n_outputs, n_trees=1, depth=0, is_centered=True, n_threads=1
    )
    training_set = _core.TrainingSet(root, targets.to_native(), sampler, X=design)
    model = _core.LeafModels(training_set, design, scaler.columns, kind=_core.LeafModelKind.LINEAR, n_threads=1)
    fitted_values = model.predict(np.zeros((1, n_rows), np.uint32), design, n_threads)[0]
    return targets._replace(y=targets.y - fitted_values)


def _create_design_matrix(scaler: ColumnScaler, features: FeatureMatrix) -> FloatArray:
    """Return shape (n_rows, len(scaler.columns)). A missing value becomes 0, which is its column's median."""
    return np.ascontiguousarray(np.nan_to_num(scaler.transform(features)).T)


def _summarize_chunks(chunks: Iterator[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """Return the mean and standard deviation over trees, for the rows of all chunks."""
    summaries = [summarize_member_predictions(predictions) for predictions in chunks]
    means = np.concatenate([summary.means for summary in summaries])
    stds = np.concatenate([summary.stds for summary in summaries])
    return means, stds


def _recenter_statistics(statistics: LocalStatistics, means: FloatArray, stds: FloatArray) -> LocalStatistics:
    """Shift the quantiles of y within the leaves so that their median is the leaf models' prediction."""
    medians = statistics.quantiles[len(statistics.quantiles) // 2]
    return statistics._replace(mean=means, member_std=stds, quantiles=statistics.quantiles - medians + means)
