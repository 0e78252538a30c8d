"""The preparation of X for a bagging estimator's members, which receive it in the user's container type."""

from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from hedgerow._data import Schema, Table, read_table
from hedgerow._data.column_table import ColumnTable, as_column_table
from hedgerow._data.containers import is_frame
from hedgerow._data.frames import extract_numeric_data, find_column_indices, get_column_labels, index_column_names
from hedgerow._data.schema import is_from_dtype
from hedgerow._data.third_party import cast_text_columns, make_indexable, take_subset
from hedgerow._estimator.base import Estimator
from hedgerow._forest.base import BaseForest
from hedgerow._utils.types import Array, TableLike
from hedgerow._utils.validation import is_integer

# The estimators of these packages only convert a frame to an array, and that takes most of their time.
_ARRAY_ONLY_PACKAGES = (
    "sklearn.discriminant_analysis",
    "sklearn.linear_model",
    "sklearn.naive_bayes",
    "sklearn.neighbors",
    "sklearn.svm",
    "sklearn.tree",
)
# As in the forests' rule for pooling rare categories.
_MAX_LOW_CARDINALITY = 16
_MIN_ROWS_PER_CATEGORY = 5


class TrainingInputs(NamedTuple):
    X: TableLike  # in the user's container type
    schema: Schema
    # X as the members encode it, if they are forests. Other members have their own encoders, whose labels the bagging
    # estimator cannot see and must not store.
    table: Table | None

    @property
    def n_rows(self) -> int:
        return int(self.X.shape[0])


def read_training_inputs(X: TableLike, base_estimator: BaseEstimator) -> TrainingInputs:
    X = make_indexable(X)
    if not isinstance(base_estimator, Estimator):  # X may be records for a vectorizer, which must stay as they are
        return TrainingInputs(X, read_column_layout(X), table=None)
    X = as_column_table(X, "X")
    schema = read_column_layout(X)
    categorical_features = getattr(base_estimator, "categorical_features", "from_dtype")
    if is_from_dtype(categorical_features):
        X = cast_text_columns(X)  # so that every member's sample infers the same types
    if not isinstance(base_estimator, BaseForest):
        return TrainingInputs(X, schema, table=None)
    table = read_table(X, categorical=categorical_features, for_trees=True)
    return TrainingInputs(X, schema._replace(encodings=table.schema.encodings), table)


def read_column_layout(X: TableLike) -> Schema:
    """Return a schema with only the number and names of the columns. A 1-D input, such as documents, has 0 columns."""
    if X.shape[0] == 0:
        raise ValueError(f"X is empty: it has 0 sample(s) (shape={X.shape}) while a minimum of 1 is required.")
    if not is_frame(X) and not isinstance(X, ColumnTable):
        n_columns = X.shape[1] if len(X.shape) > 1 else 0
        return Schema(n_columns, names=None, encodings={})
    labels = get_column_labels(X)
    names = tuple(index_column_names([str(label) for label in labels], "X"))
    return Schema(len(labels), names=names, encodings={}, has_integer_names=all(map(is_integer, labels)))


def align_query_columns(X: TableLike, schema: Schema, model_name: str) -> TableLike:
    """Return X with the training columns in the training order. They are matched by name if both tables have names."""
    if schema.names:
        X = as_column_table(X, "X")
    X = make_indexable(X)
    layout = read_column_layout(X)
    if schema.names and layout.names:
        if layout.names == schema.names:
            return X
        return take_subset(X, None, np.array(find_column_indices(schema.names, layout.names, "X")))
    if layout.n_columns != schema.n_columns:
        raise ValueError(
            f"X has {layout.n_columns} features, but {model_name} is expecting {schema.n_columns} features as input. "
            "Reshape your data if it is a single row or column."
        )
    return X


def convert_frame_to_array(X: TableLike, estimator: BaseEstimator) -> Array | None:
    """Return a numeric pandas frame as an array if `estimator` would only do the same, and otherwise None."""
    if not type(estimator).__module__.startswith(_ARRAY_ONLY_PACKAGES):
        return None
    if not (hasattr(X, "iloc") and is_frame(X)):
        return None
    if getattr(estimator, "categorical_features", None) is not None:  # scikit-learn's trees may select these by name
        return None
    column_indices = range(X.shape[1])
    matrix, columns = extract_numeric_data(X, column_indices)
    if columns and len(columns) == len(column_indices):
        return np.array([columns[index] for index in column_indices]).T
    return matrix


def has_high_cardinality_column(schema: Schema, n_rows: int) -> bool:
    """Whether a column has many categories of few rows each. To a tree, repeated rows make it look informative."""
    max_cardinality = max(_MAX_LOW_CARDINALITY, n_rows / _MIN_ROWS_PER_CATEGORY)
    return any(
        encoding.uses_subset_splits and len(encoding.categories) > max_cardinality
        for encoding in schema.encodings.values()
    )
