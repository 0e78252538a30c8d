"""The individual trees of a forest: their nodes, paths, predictions and text."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.helpers.forest_cases import get_forest_class


def trace_path(nodes, row):
    """Return the indices of the nodes that `row` visits, using only the public `tree_` arrays."""
    node = 0
    path = [node]
    while nodes.feature[node] >= 0:
        value = row[nodes.feature[node]]
        if pd.isna(value):
            goes_right = not nodes.missing_go_to_left[node]
        elif isinstance(value, str):
            goes_right = value in nodes.categories_right[node]
        else:
            goes_right = value > nodes.threshold[node]
        node = nodes.children_right[node] if goes_right else nodes.children_left[node]
        path.append(node)
    return path


def compute_error_rate(y_true, y_pred):
    return np.mean((y_true != y_pred).reshape(len(y_true), -1).any(axis=1))


def compute_mean_squared_error(y_true, y_pred):
    return np.mean((y_true - y_pred) ** 2)


def test_paths_and_leaves_match_node_arrays(rng):
    categories = [f"level {index:03}" for index in range(150)]
    X = pd.DataFrame(
        {"x": rng.normal(size=900), "many": rng.choice(categories, 900), "two": rng.choice(["a", "b"], 900)}
    )
    y = X["x"] + 2 * X["many"].str[-1].astype(int) + 3 * (X["two"] == "a")
    X = X.mask(rng.random(X.shape) < 0.1)
    forest = hr.RandomForestRegressor(4, random_state=0).fit(X, y)
    queries = X[:60].assign(many=X["many"].to_numpy()[60:120])
    paths, tree_offsets = forest.decision_path(queries)
    for tree_index, tree in enumerate(forest.estimators_):
        leaves = forest.apply(queries)[:, tree_index]
        predictions = tree.predict(queries)
        tree_paths = paths[:, tree_offsets[tree_index] : tree_offsets[tree_index + 1]]
        assert_array_equal(tree.apply(queries), leaves)
        for row_index, row in enumerate(queries.itertuples(index=False)):
            path = trace_path(tree.tree_, row)
            assert_array_equal(tree_paths[row_index].indices, path)
            assert leaves[row_index] == path[-1]
            assert predictions[row_index] == tree.tree_.value[path[-1], 0]


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_predict_trees_and_oob_curve_match_individual_fits(rng, n_outputs, n_classes):
    X = rng.normal(size=(200, 3))
    y = X + rng.normal(size=X.shape)
    if n_outputs == 1:
        y = y[:, 0]
    if n_classes:
        bin_edges = [0] if n_classes == 2 else [-1, 0, 1]
        y = np.array(list("wxyz"))[np.digitize(y, bin_edges)]
    forest_class = get_forest_class(n_classes > 0)
    forest = forest_class(12, min_samples_leaf=3, random_state=0).fit(X, y)
    assert_array_equal(forest.predict_trees(X), np.stack([tree.predict(X) for tree in forest.estimators_], axis=-1))
    assert forest.predict(X).shape == y.shape

    metric = compute_error_rate if n_classes else compute_mean_squared_error
    for n_trees in (1, 5, 12):
        smaller = forest_class(n_trees, min_samples_leaf=3, random_state=0).fit(X, y).set_params(oob_score=metric)
        assert forest.oob_curve()[n_trees - 1] == pytest.approx(smaller.oob_score_)
    with pytest.raises(ValueError, match="bootstrap=True"):
        forest.set_params(bootstrap=False).fit(X, y).oob_curve()


def test_tree_text_uses_column_names_dates_and_labels():
    X = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-01-01"] * 4 + ["2024-01-02"] * 3),
            "fruit": ["fig", "fig", "kiwi", "lime"] + ["fig"] * 3,
        }
    )
    regressor = hr.RandomForestRegressor(1, bootstrap=False).fit(X, [1, 1, 2.5, 1, 9, 9, 9])
    assert str(regressor.estimators_[0]).splitlines() == [
        "day <= 2024-01-01T12:00:00 or missing",
        "  fruit not in {'kiwi'} or missing -> 1",
        "  fruit in {'kiwi'} -> 2.5",
        "day > 2024-01-01T12:00:00 -> 9",
    ]
    classifier = hr.RandomForestClassifier(1, bootstrap=False).fit([[0], [0], [0], [np.nan]], ["a", "a", "b", "b"])
    assert classifier.estimators_[0].text() == "x[0] is present -> 'a' (67%)\nx[0] is missing -> 'b' (100%)"
