"""The fitted state of a kernel forest, which pools the rows of a query's leaves across the trees."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hedgerow._data import Schema, Table
from hedgerow._data.feature_matrix import FeatureMatrix
from hedgerow._ensemble.fitted import VarianceRatioPrior
from hedgerow._forest.builder import ForestBuilder
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.leaf_models import LeafModelForest
from hedgerow._forest.parameters import TreeParameters
from hedgerow._forest.scaling import ColumnScaler
from hedgerow._forest.targets import read_regression_targets
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import Array, FloatArray

# Heuristic: a leaf needs several residuals to estimate their scale.
_NEIGHBORHOOD_MIN_SAMPLES_LEAF = 5
# Prevents 0 / 0 where all of a query's leaves are empty.
_MIN_TOTAL_WEIGHT = 1e-300


@dataclass(kw_only=True)
class PooledForest(LeafModelForest):
    """A leaf model outputs the leaf's mean of each output, followed by its total weight."""

    CAN_EXTRAPOLATE = False

    # Set if the partitions do not depend on the data. The neighborhoods for intervals then come from a random forest
    # that is fitted on these features on first use. After loading, `neighborhood_forest` replaces them.
    unit_cube_features: FloatArray | None = None
    neighborhood_forest: FittedForest | None = None
    variance_ratio_factor: float = 1.0

    @classmethod
    def from_partitions(
        cls,
        forest: FittedForest,
        features: FeatureMatrix,
        *,
        unit_cube_features: FloatArray | None,
        variance_ratio_factor: float,
    ) -> Self:
        empty_scaler = ColumnScaler(columns=(), centers=np.zeros(0), scales=np.zeros(0))
        pooled = cls.from_forest(forest, features, "pooled", empty_scaler)
        return replace(pooled, unit_cube_features=unit_cube_features, variance_ratio_factor=variance_ratio_factor)

    def drop_training_rows(self) -> Self:
        # A query whose leaves are all empty gets the mean of y, so that is the placeholder row's target.
        return replace(
            super().drop_training_rows(),
            y=self._get_target_mean()[None],
            unit_cube_features=None,
            neighborhood_forest=None,
        )

    def compute_variance_ratio_prior(self, n_threads: int) -> VarianceRatioPrior:
        prior = super().compute_variance_ratio_prior(n_threads)
        return prior._replace(median=self.variance_ratio_factor * prior.median)

    def _get_optional_weights(self) -> FloatArray | None:
        return self.weights if len(self.weights) else None

    def _get_target_mean(self) -> FloatArray:
        return self.cache.get_or_compute(
            "target mean", lambda: np.average(self.y, axis=0, weights=self._get_optional_weights())
        )

    def _convert_leaf_outputs(self, leaf_outputs: FloatArray, in_bag_counts: Array | None) -> FloatArray:
        """A tree's prediction is the pooled mean, plus its leaf's deviation from that times its relative weight."""
        is_included = np.ones(leaf_outputs.shape[:2], dtype=bool) if in_bag_counts is None else in_bag_counts == 0
        leaf_means = leaf_outputs[..., :-1]
        leaf_weights = leaf_outputs[..., -1:] * is_included[..., None]
        total_weights = leaf_weights.sum(axis=0)
        weight_fractions = leaf_weights / np.maximum(total_weights, _MIN_TOTAL_WEIGHT)
        pooled_means = np.where(total_weights > 0, (weight_fractions * leaf_means).sum(axis=0), self._get_target_mean())
        relative_weights = weight_fractions * is_included.sum(axis=0)[:, None]
        predictions = pooled_means + relative_weights * (leaf_means - pooled_means)
        return super()._convert_leaf_outputs(predictions, in_bag_counts)

    def _get_neighborhood_forest(self, n_threads: int) -> FittedForest:
        features = self.unit_cube_features
        if features is None:
            return self.neighborhood_forest or self
        return self.cache.get_or_compute(
            "neighborhood forest", lambda: self._fit_neighborhood_forest(features, n_threads)
        )

    def _fit_neighborhood_forest(self, features: FloatArray, n_threads: int) -> FittedForest:
        """Fit a random forest on the same bootstrap samples, so that it has the same out-of-bag rows."""
        n_rows, n_columns = features.shape
        targets = read_regression_targets(self.y, n_rows, sample_weight=self._get_optional_weights())
        tree_parameters = TreeParameters(
            max_tree_features=n_columns,
            max_features=(n_columns + 1) // 2,
            min_samples_leaf=_NEIGHBORHOOD_MIN_SAMPLES_LEAF,
        )
        table = Table(features, n_rows, Schema(n_columns=n_columns, names=None, encodings={}))
        builder = ForestBuilder(table=table, targets=targets, sampling=self.sampling, tree_parameters=tree_parameters)
        trees = builder.build_trees(None, self.n_members, n_threads, report_progress=None)
        return FittedForest.from_trees(trees, features, targets, self.sampling)

    def _get_stored_state(self) -> dict[str, Any]:
        state = super()._get_stored_state()
        state["unit_cube_features"] = None
        if self.unit_cube_features is not None and self.sampling.n_draws:
            state["neighborhood_forest"] = self._get_neighborhood_forest(resolve_thread_count(None))
        return state
