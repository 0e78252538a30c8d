"""The state of a fitted `ForestImputer`: the completed training table, and a forest for each imputed column."""

from dataclasses import dataclass
from typing import NamedTuple, Self, TypedDict

import numpy as np

from hedgerow import _core
from hedgerow._data import Schema, Table
from hedgerow._data.arrays import find_missing
from hedgerow._data.feature_matrix import get_columns
from hedgerow._forest.builder import fit_forest
from hedgerow._forest.parameters import ColumnCount, ForestParameters
from hedgerow._forest.targets import MAX_TARGET_MAGNITUDE, read_classification_targets, read_regression_targets
from hedgerow._serialization.cache_mixin import CacheMixin
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import Array, BoolArray, FloatArray

# Predictions are computed in chunks of this many values (32 MiB), because a column can have many categories.
_VALUES_PER_CHUNK = 2**22


class ColumnForestOptions(TypedDict):
    """The fields of `ForestParameters` that the user sets. The keys are part of the file format."""

    n_estimators: int
    max_depth: int | None
    min_samples_leaf: float
    max_features: ColumnCount


class ColumnModel(NamedTuple):
    trees: _core.Forest
    codes: Array | None  # the category code of each channel, or None for a numeric column

    def predict(self, predictors: Table, n_threads: int) -> Array:
        n_channels = 1 if self.codes is None else len(self.codes)
        chunk_size = max(_VALUES_PER_CHUNK // n_channels, 1)
        predictions = []
        for start in range(0, predictors.n_rows, chunk_size):
            chunk = predictors.take_rows(slice(start, start + chunk_size))
            means = self.trees.predict(chunk.features, n_threads=n_threads)
            predictions.append(means[:, 0] if self.codes is None else self.codes[means.argmax(axis=1)])
        return np.concatenate(predictions)


@dataclass
class FittedImputer(CacheMixin):
    """The training table is stored so that a column's forest can be fitted when a query first has it missing."""

    schema: Schema
    columns: list[Array]  # the training table, with imputed values
    is_observed: list[BoolArray]  # for each column of the training table
    initial_values: FloatArray  # each column's median or mode
    forest_options: ColumnForestOptions
    seed: int
    models: dict[int, ColumnModel]  # of the columns that had missing values in training

    @classmethod
    def from_table(cls, table: Table, forest_options: ColumnForestOptions, seed: int) -> Self:
        """Return the state before the first round, with missing values set to `initial_values`."""
        columns = _convert_columns(table)
        initial_values = np.array(
            [_compute_initial_value(column, index, table.schema) for index, column in enumerate(columns)],
            dtype=np.float64,
        )
        return cls(
            schema=table.schema,
            columns=_fill_columns(columns, initial_values),
            is_observed=[~_find_missing_values(column) for column in columns],
            initial_values=initial_values,
            forest_options=forest_options,
            seed=seed,
            models={},
        )

    def compute_imputation_order(self) -> list[int]:
        """Return the column indices in increasing order of their number of missing values in training."""
        observed_counts = [np.count_nonzero(is_observed) for is_observed in self.is_observed]
        return sorted(range(len(observed_counts)), key=lambda column: -observed_counts[column])

    def initialize_columns(self, table: Table) -> list[Array]:
        """Return writeable copies of the columns, with missing values set to `initial_values`."""
        return _fill_columns(_convert_columns(table), self.initial_values)

    def impute_column(
        self, columns: list[Array], target_column: int, rows: BoolArray, model: ColumnModel, n_threads: int
    ) -> None:
        """Overwrite `rows` of one column with predictions from the other columns."""
        predictors = self._select_predictors(columns, target_column).take_rows(rows)
        columns[target_column][rows] = model.predict(predictors, n_threads)

    def get_model(self, column: int, n_threads: int) -> ColumnModel:
        if column in self.models:
            return self.models[column]
        n_trees = self.forest_options["n_estimators"]
        return self.cache.get_or_compute(
            column, lambda: self.fit_model(column, n_trees=n_trees, round_index=0, n_threads=n_threads)
        )

    def fit_model(self, column: int, *, n_trees: int, round_index: int, n_threads: int) -> ColumnModel:
        """Fit a forest that predicts the observed values of one training column from the other columns."""
        rows = self.is_observed[column] & _find_valid_targets(self.columns[column])
        predictors = self._select_predictors(self.columns, column).take_rows(rows)
        y = self.columns[column][rows]
        if self.schema.get_encoding(column).categories:
            targets, _ = read_classification_targets(y, len(y))
            codes = np.unique(y)
        else:
            targets = read_regression_targets(y, len(y))
            codes = None
        seed = create_seed("random_state", np.random.default_rng([self.seed, column, round_index]))
        parameters = self.create_parameters(n_trees=n_trees, seed=seed, n_threads=n_threads)
        return ColumnModel(fit_forest(predictors, targets, parameters).forest.trees, codes)

    def create_parameters(self, *, n_trees: int, seed: int, n_threads: int) -> ForestParameters:
        return ForestParameters(
            seed=seed,
            n_threads=n_threads,
            n_estimators=n_trees,
            max_depth=self.forest_options["max_depth"],
            min_samples_leaf=self.forest_options["min_samples_leaf"],
            max_features=self.forest_options["max_features"],
        )

    def _select_predictors(self, columns: list[Array], target_column: int) -> Table:
        return Table(tuple(columns), len(columns[0]), self.schema).drop_columns([target_column])


def _convert_columns(table: Table) -> list[Array]:
    """Convert to float64, which can store a predicted value. Columns with subset splits keep their integer codes."""
    columns = []
    for index, column in enumerate(get_columns(table.features)):
        if table.schema.get_encoding(index).uses_subset_splits:
            columns.append(column)
        else:
            columns.append(np.where(find_missing(column), np.nan, column.astype(np.float64)))
    return columns


def _compute_initial_value(column: Array, index: int, schema: Schema) -> float:
    values = column[_find_valid_targets(column)]
    if not len(values):
        raise ValueError(f"Column {schema.format_column(index)} of X has no finite value to learn from. Drop it.")
    if schema.get_encoding(index).categories:
        return float(np.bincount(values.astype(np.intp)).argmax())
    return float(np.median(values))


def _fill_columns(columns: list[Array], fill_values: FloatArray) -> list[Array]:
    return [
        np.where(_find_missing_values(column), fill_value, column).astype(column.dtype)
        for column, fill_value in zip(columns, fill_values, strict=True)
    ]


def _find_missing_values(column: Array) -> BoolArray:
    """`column` has integer category codes, which are negative if missing, or floats."""
    return np.asarray(column < 0 if column.dtype.kind == "i" else np.isnan(column))


def _find_valid_targets(column: Array) -> BoolArray:
    return np.asarray(~_find_missing_values(column) & (np.abs(column) <= MAX_TARGET_MAGNITUDE))
