"""The diagram of one decision tree."""

import textwrap
from typing import NamedTuple

from sklearn.base import BaseEstimator

from hedgerow._forest.tree import Tree
from hedgerow._utils.validation import check_integer
from hedgerow.plot._axes import ELLIPSIS, Axes, format_label, resolve_axes

_MAX_DEPTH = 8
_THRESHOLD_DIGITS = 6
_MAX_LABEL_LENGTH = 72
_LINE_LENGTH = 24
_LEAF_COLOR = "#dcebd9"


class _NodeBox(NamedTuple):
    depth: int
    y: float
    label: str
    is_leaf: bool


class _Edge(NamedTuple):
    parent_depth: int
    parent_y: float
    child_y: float
    label: str


class _TreeLayout:
    """A node has x = depth. Terminal boxes have y = -1, -2, ..., and a parent is midway between its children."""

    def __init__(self, tree: Tree, max_depth: int) -> None:
        self._tree = tree
        self._nodes = tree.tree_
        self._max_depth = max_depth
        self.boxes: list[_NodeBox] = []
        self.edges: list[_Edge] = []
        self.n_terminal_boxes = 0  # leaves, and subtrees that are truncated at max_depth
        self._add_subtree(node=0, depth=0)

    def _add_subtree(self, node: int, depth: int) -> float:
        """Return the y coordinate of `node`."""
        is_leaf = self._nodes.children_left[node] < 0
        if is_leaf or depth == self._max_depth:
            self.n_terminal_boxes += 1
            y = -float(self.n_terminal_boxes)
            label = self._tree._format_leaf(node) if is_leaf else ELLIPSIS
        else:
            label, true_child, false_child = self._describe_split(node)
            true_y = self._add_subtree(true_child, depth + 1)
            false_y = self._add_subtree(false_child, depth + 1)
            y = (true_y + false_y) / 2
            self.edges.append(_Edge(depth, y, true_y, "yes"))
            self.edges.append(_Edge(depth, y, false_y, "no"))
        self.boxes.append(_NodeBox(depth, y, label, is_leaf))
        return y

    def _describe_split(self, node: int) -> tuple[str, int, int]:
        """Return a node's condition, the child where it is true, and the child where it is false."""
        left_rule, right_rule = self._tree._format_rules(node, digits=_THRESHOLD_DIGITS)
        left_child = self._nodes.children_left[node]
        right_child = self._nodes.children_right[node]
        if node in self._nodes.categories_right:  # "in" is easier to read than "not in"
            return right_rule, right_child, left_child
        return left_rule, left_child, right_child


def tree(model: BaseEstimator | Tree, index: int = 0, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """Plot the top levels of a decision tree, with the root on the left.

    Rows that satisfy a node's condition follow its upper branch.

    Parameters
    ----------
    model : estimator or Tree
        A fitted hedgerow forest, or an element of its `estimators_`.
    index : int, default=0
        The index of the tree, if `model` is a forest.
    max_depth : int, default=3
        The maximum depth to show, at most 8. Deeper subtrees appear as an ellipsis.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None creates a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import load_iris
    >>> forest = hr.RandomForestClassifier(5, random_state=0).fit(*load_iris(return_X_y=True))
    >>> ax = hr.plot.tree(forest, max_depth=1, ax=Figure().subplots())
    >>> len(ax.lines)
    2
    """
    if not isinstance(model, Tree):
        if not hasattr(model, "predict_trees"):
            raise TypeError(f"plot.tree takes one of hedgerow's forests, or a tree of one; got {type(model).__name__}.")
        model = model.estimators_[check_integer("index", index, 0, len(model.estimators_) - 1)]
    layout = _TreeLayout(model, check_integer("max_depth", max_depth, 0, _MAX_DEPTH))
    n_levels = 1 + max(box.depth for box in layout.boxes)
    ax = resolve_axes(ax, figure_size=(1 + 1.9 * n_levels, 1 + 0.5 * layout.n_terminal_boxes))
    for edge in layout.edges:
        _draw_edge(ax, edge)
    for box in layout.boxes:
        _draw_box(ax, box)
    ax.set(xlim=(-0.5, n_levels - 0.5), ylim=(-layout.n_terminal_boxes - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _draw_edge(ax: Axes, edge: _Edge) -> None:
    x = edge.parent_depth
    ax.plot([x, x, x + 1], [edge.parent_y, edge.child_y, edge.child_y], color="0.6", linewidth=1)
    if edge.parent_depth == 0:
        ax.annotate(
            edge.label,
            (x, edge.child_y),
            xytext=(-4, 0),
            textcoords="offset points",
            ha="right",
            va="center",
            color="0.4",
        )


def _draw_box(ax: Axes, box: _NodeBox) -> None:
    label = textwrap.fill(format_label(box.label, _MAX_LABEL_LENGTH), _LINE_LENGTH)
    style = {"boxstyle": "round,pad=0.35", "facecolor": _LEAF_COLOR if box.is_leaf else "white", "edgecolor": "0.5"}
    ax.text(box.depth, box.y, label, ha="center", va="center", fontsize=8, bbox=style)
