"""The hyperparameters of a forest, and their conversion to the counts and limits that the core takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hedgerow import _core
from hedgerow._data.schema import Schema, as_dict_by_name
from hedgerow._ensemble.sampling import MAX_INT32
from hedgerow._forest.targets import Targets
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import Array
from hedgerow._utils.validation import check_integer, check_real, is_integer, is_real

type ColumnCount = float | str | None  # a count, a fraction, "sqrt", "log2", or None for all columns
type CategoricalFeatures = str | Sequence[int | str] | Mapping[str, bool] | Array | None
type MonotonicConstraints = Sequence[int] | Mapping[str, int] | Mapping[int, int] | Array | None

# The approximate size of a tree that has a single node.
_MIN_BYTES_PER_TREE = 200
# A projection is less often useful than a column, so an oblique node evaluates more candidates (heuristic).
_OBLIQUE_CANDIDATE_FACTOR = 5
_MIN_OBLIQUE_CANDIDATES = 16


@dataclass(frozen=True, kw_only=True)
class ForestParameters:
    """The input of `fit_forest`, which validates it. Uncommented fields are as in `RandomForestRegressor`."""

    seed: int  # tree i depends only on (seed, i)
    n_threads: int
    n_estimators: int = 100
    random_thresholds: bool = False  # extremely randomized trees
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: ColumnCount = 1.0
    max_tree_features: ColumnCount = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: MonotonicConstraints = None
    bootstrap: bool = True
    max_samples: float | None = None
    weighted_sampling: bool = True  # whether weights also set each row's inclusion probability; see weighting.py
    honest: bool = False
    split: str = "axis"
    leaf: str = "constant"
    verbose: int = 0

    def check_tree_count(self) -> int:
        n_trees = check_integer("n_estimators", self.n_estimators, 1, MAX_INT32)
        check_memory(_MIN_BYTES_PER_TREE * n_trees, f"A forest of {n_trees:,} trees", "Lower n_estimators.")
        return n_trees

    def check_verbose(self) -> bool:
        if isinstance(self.verbose, bool | np.bool_):
            return bool(self.verbose)
        return check_integer("verbose", self.verbose, 0) > 0


@dataclass(frozen=True, kw_only=True)
class TreeParameters:
    """Validated parameters for one table, with counts in place of fractions. See cpp/forest/tree_parameters.hpp."""

    max_tree_features: int
    max_features: int
    random_thresholds: bool = False
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0  # this and ccp_alpha are impurities of y / Targets.scale
    ccp_alpha: float = 0.0
    monotonic_cst: tuple[int, ...] = ()  # empty if no column is constrained

    @classmethod
    def resolve(cls, parameters: ForestParameters, schema: Schema, targets: Targets, n_rows: int) -> Self:
        """`n_rows` counts the rows of positive weight, to which fractional row limits refer."""
        max_tree_features = resolve_column_count("max_tree_features", parameters.max_tree_features, schema.n_columns)
        min_weight_fraction = check_real("min_weight_fraction_leaf", parameters.min_weight_fraction_leaf, 0, 0.5)
        min_impurity_decrease = check_real("min_impurity_decrease", parameters.min_impurity_decrease, 0)
        ccp_alpha = check_real("ccp_alpha", parameters.ccp_alpha, 0)
        return cls(
            max_tree_features=max_tree_features,
            max_features=resolve_column_count("max_features", parameters.max_features, max_tree_features),
            random_thresholds=parameters.random_thresholds,
            max_depth=_check_optional_limit("max_depth", parameters.max_depth, minimum=1),
            max_leaf_nodes=_check_optional_limit("max_leaf_nodes", parameters.max_leaf_nodes, minimum=2),
            min_samples_split=_resolve_row_count("min_samples_split", parameters.min_samples_split, n_rows, minimum=2),
            min_samples_leaf=_resolve_row_count("min_samples_leaf", parameters.min_samples_leaf, n_rows, minimum=1),
            min_weight_fraction_leaf=min_weight_fraction,
            min_impurity_decrease=targets.scale_impurity(min_impurity_decrease),
            ccp_alpha=targets.scale_impurity(ccp_alpha),
            monotonic_cst=_resolve_monotonic_constraints(parameters.monotonic_cst, schema, targets),
        )

    def add_projections(self, n_projections: int) -> Self:
        """Return the parameters for a table with `n_projections` appended columns."""
        n_columns = self.max_tree_features + n_projections
        n_candidates = max(_OBLIQUE_CANDIDATE_FACTOR * self.max_features, _MIN_OBLIQUE_CANDIDATES)
        return replace(self, max_tree_features=n_columns, max_features=min(n_candidates, (n_columns + 1) // 2))

    def to_native(self) -> _core.TreeParameters:
        return _core.TreeParameters(
            max_tree_features=self.max_tree_features,
            max_features=self.max_features,
            splitter=_core.SplitterKind.RANDOM if self.random_thresholds else _core.SplitterKind.BEST,
            max_depth=self.max_depth,
            max_leaf_nodes=self.max_leaf_nodes,
            min_samples_split=self.min_samples_split,
            min_samples_leaf=self.min_samples_leaf,
            min_weight_fraction_leaf=self.min_weight_fraction_leaf,
            min_impurity_decrease=self.min_impurity_decrease,
            ccp_alpha=self.ccp_alpha,
            monotonic_cst=self.monotonic_cst,
        )


def resolve_column_count(name: str, value: object, n_columns: int) -> int:
    """Convert the parameter `name`, such as `max_features`, to a count from 1 to `n_columns`."""
    if value is None:
        return n_columns
    if isinstance(value, str) and value == "sqrt":
        return max(1, math.isqrt(n_columns))
    if isinstance(value, str) and value == "log2":
        return max(1, int(math.log2(n_columns)))
    if is_integer(value) and value >= 1:
        return min(int(value), n_columns)
    if is_real(value) and 0 < value <= 1:
        return max(1, int(value * n_columns))
    raise ValueError(f"{name} must be 'sqrt', 'log2', None, a positive integer or a fraction in (0, 1]; got {value!r}.")


def _check_optional_limit(name: str, value: object, *, minimum: int) -> int | None:
    if value is None:
        return None
    return min(check_integer(name, value, minimum), MAX_INT32)


def _resolve_row_count(name: str, value: object, n_rows: int, *, minimum: int) -> int:
    if is_integer(value):
        return min(check_integer(name, value, minimum), MAX_INT32)
    if is_real(value) and 0 < value <= 1:
        return max(minimum, math.ceil(value * n_rows))
    raise ValueError(f"{name} must be an integer of at least {minimum} or a fraction in (0, 1]; got {value!r}.")


def _resolve_monotonic_constraints(
    constraints: MonotonicConstraints, schema: Schema, targets: Targets
) -> tuple[int, ...]:
    """Return a sign for each column, or an empty tuple if all are 0."""
    if constraints is None:
        return ()
    sign_by_name = as_dict_by_name(constraints)
    if sign_by_name is not None:
        sign_by_index = {schema.find_column(name, "monotonic_cst"): sign for name, sign in sign_by_name.items()}
        constraints = [sign_by_index.get(column, 0) for column in range(schema.n_columns)]
    signs = np.asarray(constraints)
    if signs.shape != (schema.n_columns,) or not np.isin(signs, (-1, 0, 1)).all():
        raise ValueError(
            f"monotonic_cst must have -1, 0 or 1 for each of the {schema.n_columns} columns; got {constraints!r}."
        )
    if not signs.any():
        return ()
    if targets.task.n_stored_channels > 1:
        raise ValueError("monotonic_cst needs one output, with real values or two classes.")
    for column in schema.nominal_columns:
        if signs[column]:
            raise ValueError(
                f"monotonic_cst constrains column {schema.format_column(column)}, whose categories are unordered. "
                "Encode it as numbers."
            )
    return tuple(int(sign) for sign in signs)
