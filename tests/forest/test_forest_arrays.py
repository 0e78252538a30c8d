"""The read-only array view of a fitted forest."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow._data import read_query_table
from hedgerow._data.feature_matrix import as_float64, get_columns
from hedgerow._forest.tree_access import export_forest_arrays
from tests.helpers.forest_cases import predict_channels


@pytest.fixture
def mixed_data(rng):
    n_rows = 600
    X = pd.DataFrame(
        {
            "real": 1.7e9 + rng.normal(size=n_rows),
            "binary": rng.choice(["a", "b"], n_rows),
            "few": rng.choice(list("pqrst"), n_rows),
            "many": rng.integers(90, size=n_rows).astype(str),  # more categories than fit in a node's bit mask
            "day": pd.Timestamp("2024") + pd.to_timedelta(rng.integers(400, size=n_rows), "D"),
        }
    )
    y = X["real"] - 1.7e9 + (X["binary"] == "a") + 2 * X["few"].isin(["q", "t"]) + X["many"].astype(int) % 4
    return X.mask(rng.random(X.shape) < 0.1), (y + X["day"].dt.month / 6).to_numpy()


def traverse_arrays(arrays, X):
    """Predict from the arrays alone, as an exported model does."""
    table = read_query_table(X, arrays.schema, model_name="test")
    features = np.column_stack([as_float64(column) for column in get_columns(table.features)])
    category_nodes = np.repeat(np.arange(len(arrays.feature)), np.diff(arrays.category_offsets))
    category_keys = category_nodes * 2.0**32 + arrays.categories
    is_coded = np.array([arrays.schema.get_encoding(column).uses_subset_splits for column in range(table.n_columns)])
    features[is_coded & (features < 0)] = np.nan

    roots = arrays.tree_offsets[:-1, None]
    nodes = np.broadcast_to(roots, (arrays.n_trees, table.n_rows))
    while (arrays.feature[nodes] >= 0).any():
        values = features[np.arange(table.n_rows), arrays.feature[nodes]]
        is_in_set = np.isin(nodes * 2.0**32 + values, category_keys)
        goes_right = np.where(arrays.is_categorical[nodes], is_in_set, values > arrays.threshold[nodes])
        goes_right = np.where(np.isnan(values), ~arrays.missing_go_to_left[nodes], goes_right)
        children = roots + np.where(goes_right, arrays.children_right[nodes], arrays.children_left[nodes])
        nodes = np.where(arrays.feature[nodes] >= 0, children, nodes)
    return arrays.value[nodes].mean(axis=0)


@pytest.mark.parametrize(
    ("forest", "make_targets"),
    [
        (hr.RandomForestRegressor(5), lambda y: y),
        (hr.RandomForestRegressor(5, max_depth=1), lambda y: y),
        (hr.RandomForestRegressor(5), np.ones_like),
        (hr.ExtraTreesRegressor(5), lambda y: np.column_stack([y, -y])),
        (hr.RandomForestClassifier(5, min_samples_leaf=3), lambda y: y > 4),
        (hr.RandomForestClassifier(5, honest=True), lambda y: np.digitize(y, [2, 4, 6])),
        (hr.ExtraTreesClassifier(5), lambda y: np.column_stack([y > 4, np.digitize(y, [3, 5])])),
    ],
    ids=["regression", "stumps", "single leaf", "two outputs", "binary", "multiclass", "two class outputs"],
)
def test_traversal_of_arrays_reproduces_predictions(mixed_data, forest, make_targets):
    X, y = mixed_data
    forest.set_params(random_state=0).fit(X[:500], make_targets(y[:500]))
    arrays = export_forest_arrays(forest, "export")
    assert arrays.value.shape == (arrays.tree_offsets[-1], arrays.task.n_channels)
    assert_allclose(traverse_arrays(arrays, X), predict_channels(forest, X), rtol=1e-14, atol=1e-14)


def test_arrays_are_read_only_and_need_no_training_rows(mixed_data):
    forest = hr.RandomForestRegressor(2, random_state=0).fit(*mixed_data).drop_training_data()
    arrays = export_forest_arrays(forest, "export")
    assert arrays.is_categorical.any()
    for field in dataclasses.fields(arrays):
        if field.name not in ("schema", "task"):
            assert not getattr(arrays, field.name).flags.writeable, field.name


@pytest.mark.parametrize(
    ("parameters", "message"), [({"split": "oblique"}, "split='axis'"), ({"leaf": "linear"}, "leaf='constant'")]
)
def test_export_rejects_forests_that_nodes_do_not_define(mixed_data, parameters, message):
    forest = hr.RandomForestRegressor(2, **parameters).fit(*mixed_data)
    with pytest.raises(ValueError, match=f"to_onnx needs a forest with {message}"):
        export_forest_arrays(forest, "to_onnx")
