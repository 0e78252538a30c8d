"""A read-only array view of a fitted forest, for export to other formats and for `Tree.tree_`."""

from dataclasses import dataclass
from typing import Self

from hedgerow._data import Schema
from hedgerow._forest.fitted import FittedForest
from hedgerow._forest.tasks import Task
from hedgerow._utils.types import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class ForestArrays:
    """The nodes of some trees with constant leaves and axis-aligned splits, in non-writeable arrays.

    Splits apply to the features as `schema` encodes them. At a split, a missing value follows `missing_go_to_left`; in
    a categorical column, a negative code is missing. Otherwise a row goes right if `is_categorical` is set and its code
    is in `get_right_categories(node)`, or if its value exceeds `threshold`. The forest's prediction is the mean over
    the trees of `value` at the leaves. Thresholds are the nearest float64, which is inexact for integers beyond 2**53.

    `FittedForest.create_training_set()` computes node weights and sample counts in the same order.
    """

    schema: Schema
    task: Task  # defines the channels
    tree_offsets: IntArray  # (n_trees + 1,): tree t has the nodes tree_offsets[t]:tree_offsets[t + 1], root first
    children_left: IntArray  # indices within the tree; -1 at a leaf
    children_right: IntArray
    feature: IntArray  # -1 at a leaf
    threshold: FloatArray  # NaN at a leaf or a categorical split
    missing_go_to_left: BoolArray
    is_categorical: BoolArray
    category_offsets: IntArray  # (n_nodes + 1,): each node's range of `categories`
    categories: IntArray
    value: FloatArray  # (n_nodes, n_channels); NaN at a split

    @classmethod
    def from_forest(
        cls, forest: FittedForest, schema: Schema, first_tree: int = 0, end_tree: int | None = None
    ) -> Self:
        nodes = forest.trees.export_nodes(first_tree, end_tree)
        return cls(
            schema=schema,
            task=forest.task,
            tree_offsets=nodes.tree_offsets,
            children_left=nodes.children_left,
            children_right=nodes.children_right,
            feature=nodes.feature,
            threshold=nodes.threshold,
            missing_go_to_left=nodes.missing_go_to_left,
            is_categorical=nodes.is_categorical,
            category_offsets=nodes.category_offsets,
            categories=nodes.categories,
            value=nodes.value,
        )

    @property
    def n_trees(self) -> int:
        return len(self.tree_offsets) - 1

    def get_right_categories(self, node: int) -> IntArray:
        """Return the category codes that go right at `node`, in ascending order."""
        return self.categories[self.category_offsets[node] : self.category_offsets[node + 1]]
