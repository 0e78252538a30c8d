"""Fitting a forest to a table and targets that are already validated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow import _core
from hedgerow._data import Table
from hedgerow._ensemble.sampling import Sampling
from hedgerow._forest import leaf_models
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.oblique import Projections
from hedgerow._forest.parameters import ForestParameters, TreeParameters
from hedgerow._forest.prepared_table import PreparedTable
from hedgerow._forest.scaling import ColumnScaler
from hedgerow._forest.targets import Targets
from hedgerow._forest.weighting import apply_weights
from hedgerow._utils.progress import ProgressCallback, open_progress_bar
from hedgerow._utils.types import Array, VectorLike
from hedgerow._utils.validation import check_bool, check_option
from hedgerow._utils.warnings import warn

# The result of `_core.Forest.get_state`. A field with data for each tree is a tuple (items, end offset of each tree).
type ForestState = dict[str, Any]
# A replacement for `ForestBuilder.build_trees`, such as one that runs on a cluster.
type BuildTrees = Callable[[ForestBuilder, _core.Forest | None, int, int, ProgressCallback], _core.Forest]


class FitResult(NamedTuple):
    forest: FittedForest
    projections: Projections | None = None  # with split="oblique", queries need these columns appended


@dataclass(frozen=True, kw_only=True)
class ForestBuilder:
    """All inputs for building any range of a forest's trees. It is picklable unless `shared_table` is set."""

    table: Table  # including any projections
    targets: Targets  # the targets of the split search; with leaf="linear" these are residuals
    sampling: Sampling
    tree_parameters: TreeParameters
    projections: Projections | None = None
    leaf_scaler: ColumnScaler | None = None  # set if the leaves have models
    shared_table: PreparedTable | None = None  # of `table`

    @classmethod
    def from_parameters(
        cls,
        table: Table,
        targets: Targets,
        parameters: ForestParameters,
        *,
        groups: VectorLike = None,
        is_warm_start: bool = False,
    ) -> Self:
        sampling = _create_sampling(targets, parameters, groups)
        n_eligible_rows = int(sampling.find_eligible_rows(table.n_rows).sum())
        tree_parameters = TreeParameters.resolve(parameters, table.schema, targets, n_eligible_rows)
        is_oblique = check_option("split", parameters.split, ("axis", "oblique")) == "oblique"
        has_leaf_models = check_option("leaf", parameters.leaf, targets.task.LEAF_KINDS) != "constant"

        builder = cls(table=table, targets=targets, sampling=sampling, tree_parameters=tree_parameters)
        if has_leaf_models:
            builder._check_variant_support(f"leaf={parameters.leaf!r}", is_warm_start)
            builder = builder._add_leaf_models(parameters.leaf, parameters.n_threads)
        if is_oblique:
            builder._check_variant_support("split='oblique'", is_warm_start)
            builder = builder._add_projections(parameters.seed)
        if groups is not None and not parameters.bootstrap and not sampling.honest:
            warn("groups has no effect without bootstrap=True, since every tree is then fitted on every row.")
        return builder

    def build_trees(
        self, initial_forest: _core.Forest | None, n_trees: int, n_threads: int, report_progress: ProgressCallback
    ) -> _core.Forest:
        """Return a forest of `n_trees` trees that starts with those of `initial_forest`."""
        prepared = self.shared_table or PreparedTable(self.table, initial_forest=initial_forest)
        return self._fit_native(
            prepared, n_trees, n_threads, initial_forest=initial_forest, report_progress=report_progress
        )

    def build_batch(
        self, first_tree: int, end_tree: int, n_threads: int, key_encodings: Array | None = None
    ) -> ForestState:
        """Return the state of trees [first_tree, end_tree). `key_encodings` are those of any existing trees."""
        prepared = PreparedTable(self.table, key_encodings=key_encodings)
        return self._fit_native(prepared, end_tree - first_tree, n_threads, tree_offset=first_tree).get_state()

    def _fit_native(
        self,
        prepared: PreparedTable,
        n_trees: int,
        n_threads: int,
        *,
        tree_offset: int = 0,
        initial_forest: _core.Forest | None = None,
        report_progress: ProgressCallback = None,
    ) -> _core.Forest:
        return _core.fit_forest(
            prepared.native,
            self.targets.task.create_native(self.targets.to_native()),
            self.sampling.create_sampler(self.table.n_rows),
            self.tree_parameters.to_native(),
            n_trees=n_trees,
            n_threads=n_threads,
            tree_offset=tree_offset,
            initial_forest=initial_forest,
            report_progress=report_progress,
        )

    def _check_variant_support(self, variant: str, is_warm_start: bool) -> None:
        """Reject the parameters that neither oblique splits nor leaf models support."""
        if is_warm_start:
            raise ValueError(f"{variant} cannot be combined with warm_start.")
        if self.tree_parameters.monotonic_cst:
            raise ValueError(f"{variant} cannot be combined with monotonic_cst.")
        if self.tree_parameters.max_tree_features < self.table.n_columns:
            raise ValueError(f"{variant} cannot be combined with max_tree_features.")

    def _add_leaf_models(self, leaf_kind: str, n_threads: int) -> Self:
        task = self.targets.task
        leaf_models.check_support(leaf_kind, task, self.table.n_columns)
        scaler = ColumnScaler.from_table(self.table, self.targets.weights, f"leaf={leaf_kind!r}")
        min_model_rows = leaf_models.compute_min_leaf_rows(task, self.table.n_rows)
        min_samples_leaf = max(self.tree_parameters.min_samples_leaf, min_model_rows)
        targets = self.targets
        if leaf_kind == "linear":
            targets = leaf_models.subtract_linear_fit(targets, scaler, self.table.features, n_threads)
        tree_parameters = replace(self.tree_parameters, min_samples_leaf=min_samples_leaf)
        return replace(self, targets=targets, tree_parameters=tree_parameters, leaf_scaler=scaler)

    def _add_projections(self, seed: int) -> Self:
        projections = Projections.draw(self.table, self.targets.weights, seed)
        return replace(
            self,
            table=projections.append_to(self.table),
            tree_parameters=self.tree_parameters.add_projections(projections.n_projections),
            projections=projections,
        )


def fit_forest(
    table: Table | PreparedTable,
    targets: Targets,
    parameters: ForestParameters,
    *,
    groups: VectorLike = None,
    initial_forest: FittedForest | None = None,
    build_trees: BuildTrees = ForestBuilder.build_trees,
) -> FitResult:
    """Fit a forest. The result shares no memory with the table.

    Pass a `PreparedTable` to share the ranking of the columns between fits. The trees are the same either way.
    `initial_forest` is a warm start, whose trees count toward `n_estimators`. It is returned as it is if it already has
    that many. Each of the `groups` is sampled as a unit.
    """
    n_trees = parameters.check_tree_count()
    initial_trees = initial_forest.trees if initial_forest else None
    n_initial_trees = initial_forest.n_members if initial_forest else 0
    if n_trees < n_initial_trees:
        raise ValueError(
            f"With warm_start, n_estimators must be at least the {n_initial_trees} trees already fitted; got {n_trees}."
        )
    builder = _create_builder(table, targets, parameters, groups, is_warm_start=initial_forest is not None)
    if initial_forest and n_trees == n_initial_trees:
        warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
        return FitResult(initial_forest)

    n_threads = parameters.n_threads
    with open_progress_bar(parameters.check_verbose(), n_trees - n_initial_trees, "tree") as report_progress:
        trees = build_trees(builder, initial_trees, n_trees, n_threads, report_progress)
    features = builder.table.features
    forest = FittedForest.from_trees(trees, features, targets, builder.sampling)
    if initial_forest:
        forest.has_training_rows = initial_forest.has_same_training_set(forest, n_threads)
    forest = forest.detach_features(n_threads)
    if builder.leaf_scaler:
        forest = leaf_models.LeafModelForest.from_forest(forest, features, parameters.leaf, builder.leaf_scaler)
        forest.get_leaf_models(n_threads)  # fits them, so that the first prediction does not
    return FitResult(forest, builder.projections)


def concatenate_forests(states: Sequence[ForestState]) -> _core.Forest:
    """Return one forest with the trees of all `states`, in order. They must have the same key encodings."""
    merged = dict(states[0])
    for name, field in states[0].items():
        if not isinstance(field, tuple):
            continue
        items, end_offsets = zip(*(state[name] for state in states), strict=True)
        starts = np.cumsum([0, *map(len, items[:-1])], dtype=np.uint64)
        shifted_offsets = [offsets + start for offsets, start in zip(end_offsets, starts, strict=True)]
        merged[name] = (np.concatenate(items), np.concatenate(shifted_offsets))
    return _core.Forest(merged)


def _create_builder(
    table: Table | PreparedTable,
    targets: Targets,
    parameters: ForestParameters,
    groups: VectorLike,
    is_warm_start: bool,
) -> ForestBuilder:
    if not isinstance(table, PreparedTable):
        return ForestBuilder.from_parameters(table, targets, parameters, groups=groups, is_warm_start=is_warm_start)
    builder = _create_builder(table.table, targets, parameters, groups, is_warm_start)
    # Projections add columns, and a warm start needs the key encodings of the existing trees.
    if builder.projections or is_warm_start:
        return builder
    return replace(builder, shared_table=table)


def _create_sampling(targets: Targets, parameters: ForestParameters, groups: VectorLike) -> Sampling:
    sampling = Sampling.from_parameters(
        parameters.seed,
        len(targets.y),
        weights=targets.weights,
        groups=groups,
        bootstrap=check_bool("bootstrap", parameters.bootstrap),
        max_samples=parameters.max_samples,
    )
    sampling = sampling._replace(honest=check_bool("honest", parameters.honest))
    return apply_weights(sampling, targets) if parameters.weighted_sampling else sampling
