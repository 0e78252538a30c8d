"""The state of a fitted forest: its trees, and the training data that out-of-bag results and intervals need."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow import _core
from hedgerow._data.feature_matrix import FeatureMatrix, copy_matrix, count_rows, get_arrays, take_rows
from hedgerow._ensemble.fitted import FittedEnsemble, VarianceRatioPrior
from hedgerow._ensemble.local_statistics import (
    KNOT_LEVELS,
    LocalStatistics,
    LocalStatisticsPredictor,
    compute_residual_cap,
)
from hedgerow._ensemble.sampling import Sampling
from hedgerow._forest.positions import decode_positions
from hedgerow._forest.targets import Targets
from hedgerow._forest.tasks import Task, create_task
from hedgerow._forest.variance_prior import OVERLAP_TREE_COUNT, create_variance_ratio_prior
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, BoolArray, FloatArray, IntArray

type LeafIndices = NDArray[np.uint32]  # (n_trees, n_rows)

_BYTES_PER_NODE = 16
_BYTES_PER_LEAF_INDEX = 4
# Copying X is faster than finding its leaves, so a copy is allowed to be this many times the size of the trees.
_MAX_FEATURES_TO_TREES_RATIO = 2
# Per-tree predictions are computed in chunks of this many values (4 MiB), to bound memory.
_VALUES_PER_CHUNK = 2**19
_MIN_ROWS_PER_CHUNK = 128


@dataclass
class FittedForest(FittedEnsemble[FeatureMatrix]):
    """In-bag counts are not stored, since `sampling` reproduces them."""

    CAN_EXTRAPOLATE = False
    HAS_CONSTANT_LEAVES: ClassVar[bool] = True

    trees: _core.Forest
    y: FloatArray
    n_classes: list[int]
    weights: FloatArray  # sample weights times class weights; empty if all are equal
    row_weights: FloatArray
    balance_each_tree: bool
    sampling: Sampling
    has_training_rows: bool  # False if they were dropped, or if the trees were fitted on different rows
    # One of these three locates the training rows in the trees. `features` is never written to a file or pickle.
    features: FeatureMatrix | None
    leaf_indices: NDArray[np.unsignedinteger[Any]] | None = None
    positions: NDArray[np.uint8] | None = None  # see positions.py

    @classmethod
    def from_trees(cls, trees: _core.Forest, features: FeatureMatrix, targets: Targets, sampling: Sampling) -> Self:
        return cls(
            trees=trees,
            y=targets.decode_y(),
            n_classes=targets.n_classes,
            weights=targets.weights,
            row_weights=targets.row_weights,
            balance_each_tree=targets.balance_each_tree,
            sampling=sampling,
            has_training_rows=True,
            features=features,
        )

    @classmethod
    def from_trees_only(cls, trees: _core.Forest, n_outputs: int, n_classes: list[int], seed: int) -> Self:
        """Return a forest that has one placeholder row in place of a training set."""
        equal_weights = np.empty(0)
        return cls(
            trees=trees,
            y=np.zeros((1, n_outputs)),
            n_classes=n_classes,
            weights=equal_weights,
            row_weights=equal_weights,
            balance_each_tree=False,
            sampling=Sampling(seed=seed, n_draws=1, n_units=1, unit_indices=np.empty(0, np.uint32)),
            has_training_rows=False,
            features=None,
            leaf_indices=np.zeros((trees.n_trees, 1), np.uint32),
        )

    @property
    def task(self) -> Task:
        return create_task(self.y.shape[1], self.n_classes)

    @property
    def n_members(self) -> int:
        return self.trees.n_trees

    def get_base_fields(self) -> dict[str, Any]:
        """Return the constructor arguments of `FittedForest`, without those that a subclass adds."""
        return {field.name: getattr(self, field.name) for field in fields(FittedForest) if field.init}

    # The trees.

    def sum_importances(self) -> FloatArray:
        """Return each column's fraction of a tree's impurity decrease, summed over the trees."""
        return self.trees.sum_importances()

    def find_used_columns(self) -> BoolArray:
        return np.array(self.trees.find_used_columns(), dtype=bool)

    def find_leaves(self, queries: FeatureMatrix, n_threads: int) -> LeafIndices:
        return self.trees.find_leaves(queries, n_threads=n_threads)

    def predict_mean(self, queries: FeatureMatrix, n_threads: int) -> FloatArray:
        return self.trees.predict(queries, 0, None, n_threads)

    def predict_per_tree(self, queries: FeatureMatrix, n_threads: int) -> Array:
        """Return values or class indices, with shape (n_rows, n_outputs, n_trees)."""
        return self.trees.predict_per_tree(queries, n_threads).T

    def iter_member_predictions(self, queries: FeatureMatrix, n_threads: int) -> Iterator[FloatArray]:
        for chunk in self._iter_chunks(count_rows(queries), self.task.n_stored_channels):
            yield self.trees.predict_leaf_values(take_rows(queries, chunk), n_threads)

    def _iter_chunks(self, n_rows: int, n_channels: int) -> Iterator[slice]:
        chunk_size = max(_VALUES_PER_CHUNK // (self.n_members * n_channels), _MIN_ROWS_PER_CHUNK)
        for start in range(0, n_rows, chunk_size):
            yield slice(start, start + chunk_size)

    # The training rows.

    def detach_features(self, n_threads: int) -> Self:
        """Return a forest that shares no memory with the caller's X: it has a copy of X, or the leaf indices."""
        if self.features is not None:
            feature_bytes = sum(array.nbytes for array in get_arrays(self.features))
            leaf_index_bytes = _BYTES_PER_LEAF_INDEX * len(self.y) * self.n_members
            tree_bytes = _BYTES_PER_NODE * sum(self.trees.get_node_counts())
            if feature_bytes <= max(leaf_index_bytes, _MAX_FEATURES_TO_TREES_RATIO * tree_bytes):
                return replace(self, features=copy_matrix(self.features))
        return replace(self, features=None, leaf_indices=self.find_training_leaves(0, self.n_members, n_threads))

    def drop_training_rows(self) -> Self:
        placeholder = FittedForest.from_trees_only(self.trees, self.y.shape[1], self.n_classes, self.sampling.seed)
        return replace(self, **placeholder.get_base_fields())

    def take_training_rows(self, rows: IntArray) -> Self:
        """Return a forest with y and the leaves of only `rows`. Its weights and sampling still refer to all rows."""
        features = self._get_routing_features()
        if features is not None:
            return replace(self, y=self.y[rows], features=take_rows(features, rows), positions=None)
        return replace(self, y=self.y[rows], leaf_indices=np.asarray(self.leaf_indices)[:, rows])

    def find_training_leaves(self, first_tree: int, end_tree: int, n_threads: int) -> LeafIndices:
        features = self._get_routing_features()
        if features is not None:
            return self.trees.find_leaves(features, first_tree, end_tree, n_threads)
        return np.asarray(self.leaf_indices)[first_tree:end_tree].astype(np.uint32, copy=False)

    def _get_routing_features(self) -> FeatureMatrix | None:
        """Return features that reach the same leaves as the training rows, or None if `leaf_indices` is stored."""
        positions = self.positions
        if positions is None:
            return self.features
        return self.cache.get_or_compute(
            "surrogate features", lambda: decode_positions(self.trees, positions, len(self.y))
        )

    def create_training_set(self) -> _core.TrainingSet:
        """Return the core's view of the training rows. See cpp/forest/prediction/training_set.hpp."""
        targets = _core.Targets(
            self.get_channel_targets(),
            n_classes=self.n_classes,
            weights=self.weights,
            balance_each_tree=self.balance_each_tree,
        )
        sampler = self.sampling.create_sampler(len(self.y))
        features = self._get_routing_features()
        if features is None:
            return _core.TrainingSet(self.trees, targets, sampler, leaf_indices=self.leaf_indices)
        return _core.TrainingSet(self.trees, targets, sampler, X=features)

    def has_equal_features(self, features: FeatureMatrix) -> bool:
        """Return whether this forest has a copy of its training features, and it equals `features`."""
        if self.features is None:
            return False
        training_arrays = get_arrays(self.features)
        arrays = get_arrays(features)
        if len(training_arrays) != len(arrays):
            return False
        pairs = zip(training_arrays, arrays, strict=True)
        return all(np.array_equal(first, second, equal_nan=True) for first, second in pairs)

    def has_same_training_set(self, other: FittedForest, n_threads: int) -> bool:
        """Return whether `other`, which extends these trees, has equal targets, weights, sampling and leaves."""
        if not self.has_training_rows:
            return False
        pairs = zip(self._get_training_values(), other._get_training_values(), strict=True)
        if not all(np.array_equal(first, second) for first, second in pairs):
            return False
        if other.features is not None and self.has_equal_features(other.features):
            return True
        leaves = self.find_training_leaves(0, self.n_members, n_threads)
        return np.array_equal(leaves, other.find_training_leaves(0, self.n_members, n_threads))

    def _get_training_values(self) -> tuple[Array | int, ...]:
        return self.y, self.weights, self.row_weights, self.balance_each_tree, *self.sampling

    # Results that depend on the training rows.

    def get_in_bag_counts(self, n_threads: int) -> Array:
        return self.sampling.draw_counts(self.n_members, len(self.y), n_threads)

    def get_uniform_counts(self, n_threads: int) -> Array:
        return self.sampling.remove_thinning().draw_counts(self.n_members, len(self.y), n_threads)

    def get_forest_weights(self, n_threads: int) -> _core.ForestWeights:
        return self.cache.get_or_compute(
            "forest weights", lambda: _core.ForestWeights(self.create_training_set(), n_threads)
        )

    def get_explainer(self, n_threads: int) -> _core.TreeExplainer:
        """Return the trees with the training weight of every node."""
        return self.cache.get_or_compute(
            "explainer", lambda: _core.TreeExplainer(self.create_training_set(), n_threads)
        )

    def predict_out_of_bag(self, n_threads: int) -> FloatArray:
        return self.cache.get_or_compute("out of bag", lambda: self.create_training_set().predict_out_of_bag(n_threads))

    def compute_error_curve(self, n_threads: int) -> FloatArray:
        return self.create_training_set().compute_error_curve(self.y, n_threads)

    def predict_training_rows(self, rows: IntArray, channels: IntArray, n_threads: int) -> FloatArray:
        stored_channels = np.minimum(channels, self.task.n_stored_channels - 1)
        return self.create_training_set().gather_leaf_values(rows, stored_channels, n_threads)

    def compute_variance_ratio_prior(self, n_threads: int) -> VarianceRatioPrior:
        leaves = self.find_training_leaves(0, OVERLAP_TREE_COUNT, n_threads)
        is_eligible = self.sampling.find_eligible_rows(len(self.y))
        return create_variance_ratio_prior(leaves[:, is_eligible], self.sampling.honest)

    def fit_local_statistics(
        self, output: int, rows: IntArray, n_threads: int
    ) -> tuple[LocalStatistics, LocalStatisticsPredictor[FeatureMatrix]]:
        return self.fit_local_error_model(output, rows, self.predict_out_of_bag(n_threads), n_threads)

    def fit_local_error_model(
        self, output: int, rows: IntArray, out_of_bag: FloatArray, n_threads: int
    ) -> tuple[LocalStatistics, LocalStatisticsPredictor[FeatureMatrix]]:
        """Summarize, within these trees' leaves, the residuals of any model's `out_of_bag` predictions."""
        y = self.y[:, output]
        residuals = np.where(self.sampling.find_eligible_rows(len(y)), y - out_of_bag[:, output], np.nan)
        error_model, training_statistics = _core.fit_local_error_model(
            self.create_training_set(),
            output=output,
            y=y,
            weights=self.row_weights,
            residuals=residuals,
            max_error=compute_residual_cap(residuals[rows], y[rows]),
            quantile_levels=KNOT_LEVELS,
            calibration_rows=rows,
            n_threads=n_threads,
        )

        def predict_statistics(queries: FeatureMatrix, n_threads: int) -> LocalStatistics:
            return _unpack_local_statistics(error_model.compute_statistics(queries, n_threads))

        return _unpack_local_statistics(training_statistics), predict_statistics

    # Serialization.

    def _get_stored_state(self) -> dict[str, Any]:
        state = dict(vars(self if self.has_training_rows else self.drop_training_rows()))
        if self.has_training_rows and self.positions is None:
            state |= self._encode_training_rows(resolve_thread_count(None))
        if np.array_equal(state["row_weights"], state["weights"]):
            state["row_weights"] = None
        state["y"] = self.task.compress_y(state["y"])
        return state

    def _encode_training_rows(self, n_threads: int) -> dict[str, Any]:
        """Return the fields that replace `features`: positions or leaf indices, whichever is smaller."""
        leaf_dtype = np.min_scalar_type(max(self.trees.get_node_counts()))
        if self.features is not None:
            positions = self.trees.encode_positions(self.features, n_threads)
            if positions.nbytes <= leaf_dtype.itemsize * len(self.y) * self.n_members:
                return {"features": None, "positions": positions}
        leaf_indices = self.leaf_indices
        if leaf_indices is None:
            leaf_indices = self.find_training_leaves(0, self.n_members, n_threads)
        return {"features": None, "leaf_indices": leaf_indices.astype(leaf_dtype, copy=False)}

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        super()._set_stored_state(state)
        self.y = np.asarray(self.y, dtype=np.float64)
        if state["row_weights"] is None:
            self.row_weights = self.weights


def _unpack_local_statistics(statistics_by_row: FloatArray) -> LocalStatistics:
    statistics = np.ascontiguousarray(statistics_by_row.T)
    return LocalStatistics(
        mean=statistics[_core.LocalStatistic.MEAN],
        member_std=statistics[_core.LocalStatistic.TREE_STD],
        n_members=statistics[_core.LocalStatistic.TREE_COUNT],
        error_scale=statistics[_core.LocalStatistic.MEAN_ABSOLUTE_ERROR],
        lower_error_scale=statistics[_core.LocalStatistic.NEGATIVE_RMS_ERROR],
        upper_error_scale=statistics[_core.LocalStatistic.POSITIVE_RMS_ERROR],
        quantiles=statistics[_core.LocalStatistic.FIRST_QUANTILE :],
    )
