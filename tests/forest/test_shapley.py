"""Shapley values, compared with their definition and their additivity property."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hedgerow as hr
from tests.helpers.forest_cases import get_forest_class
from tests.helpers.tree_weights import compute_tree_weights


def find_child(nodes, node, row):
    value = row[nodes.feature[node]]
    if pd.isna(value):
        goes_right = not nodes.missing_go_to_left[node]
    elif node in nodes.categories_right:
        goes_right = value in nodes.categories_right[node]
    else:
        goes_right = value > nodes.threshold[node]
    return nodes.children_right[node] if goes_right else nodes.children_left[node]


def enumerate_shapley_values(forest, X, sample_weight):
    """Return the values of the first 4 training rows and the expected value, by Shapley's formula on a single tree."""
    nodes = forest.estimators_[0].tree_
    n_columns = X.shape[1]
    node_weights = compute_tree_weights(forest, sample_weight)[0] @ forest.decision_path(X)[0].toarray()

    def evaluate_coalition(row, coalition, node=0):
        if nodes.children_left[node] < 0:
            return nodes.value[node]
        if nodes.feature[node] in coalition:
            return evaluate_coalition(row, coalition, find_child(nodes, node, row))
        children = (nodes.children_left[node], nodes.children_right[node])
        total = sum(node_weights[child] * evaluate_coalition(row, coalition, child) for child in children)
        return total / node_weights[node]

    def compute_column_value(payoffs, column):
        return sum(
            (payoffs[coalition | {column}] - payoff) / n_columns / math.comb(n_columns - 1, len(coalition))
            for coalition, payoff in payoffs.items()
            if column not in coalition
        )

    coalitions = [
        frozenset(columns)
        for size in range(n_columns + 1)
        for columns in itertools.combinations(range(n_columns), size)
    ]
    values = []
    for row in X.to_numpy()[:4]:
        payoffs = {coalition: evaluate_coalition(row, coalition) for coalition in coalitions}
        values.append([compute_column_value(payoffs, column) for column in range(n_columns)])
    return np.array(values), payoffs[frozenset()]


@given(
    seed=st.integers(0, 10**6),
    target_type=st.sampled_from(["one output", "three outputs", "two classes", "five classes"]),
    family=st.sampled_from(["RandomForest", "ExtraTrees"]),
)
def test_values_match_enumeration_of_coalitions(seed, target_type, family):
    rng = np.random.default_rng(seed)
    n_rows = 90
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "few": rng.choice(["a", "b", "c", None], n_rows),
            "many": (np.arange(n_rows) % 70).astype(str),
            "z": rng.normal(size=n_rows),
            "w": rng.integers(3, size=n_rows),
        }
    )
    targets_by_type = {
        "one output": rng.normal(size=n_rows),
        "three outputs": rng.normal(size=(n_rows, 3)),
        "two classes": np.arange(n_rows) % 2,
        "five classes": np.arange(n_rows) % 5,
    }
    sample_weight = rng.uniform(0.2, 2, n_rows)
    forest_class = get_forest_class(target_type.endswith("classes"), family)
    forest = forest_class(1, bootstrap=True, min_samples_leaf=1 + seed % 3, random_state=seed)
    forest.fit(X, targets_by_type[target_type], sample_weight)
    values, expected_value = enumerate_shapley_values(forest, X, sample_weight)
    if target_type == "one output":
        values = values[..., 0]
    assert_allclose(forest.shap_values(X[:4]), values, atol=1e-12)
    assert_allclose(forest.expected_value_, expected_value, atol=1e-12)


@pytest.mark.parametrize("n_rows", [240, 900])
def test_values_sum_to_prediction_on_very_deep_trees(n_rows):
    X = np.eye(n_rows)
    y = np.arange(n_rows) % 2
    forest = hr.RandomForestRegressor(1, bootstrap=False).fit(X, y)
    values = forest.shap_values(X)
    assert forest.estimators_[0].get_depth() == n_rows // 2
    assert_allclose(values.sum(axis=1) + forest.expected_value_, y, atol=1e-10)
    assert np.abs(values).max() < 1


@pytest.mark.parametrize("n_classes", [1, 2, 70])
@pytest.mark.parametrize("parameters", [{}, {"honest": True}, {"class_weight": "balanced_subsample", "max_depth": 4}])
def test_values_sum_to_class_probabilities(rng, n_classes, parameters):
    X = sparse.random_array((500, 8), density=0.5, rng=rng, format="csr")
    forest = hr.RandomForestClassifier(8, random_state=0, **parameters).fit(X, rng.integers(n_classes, size=500))
    values = forest.shap_values(X[:150])
    assert values.shape == (150, 8, n_classes)
    assert_allclose(values.sum(axis=1) + forest.expected_value_, forest.predict_proba(X[:150]), atol=1e-12)
    assert_array_equal(forest.set_params(n_jobs=1).shap_values(X[77:78].toarray()), values[77:78])


def test_unused_column_gets_zero_and_target_offset_preserves_precision(rng):
    X = np.column_stack([rng.normal(size=(300, 2)), np.ones(300)])
    y = (np.round(X[:, 0] * X[:, 1], 2) * 100).round()
    unshifted = hr.RandomForestRegressor(10, random_state=0).fit(X, y)
    shifted = hr.RandomForestRegressor(10, random_state=0).fit(X, y + 2.0**30)
    assert not unshifted.shap_values(X)[:, 2].any()
    assert_allclose(shifted.shap_values(X), unshifted.shap_values(X), atol=1e-6)


def test_multi_output_classifier_returns_list(rng):
    X = rng.normal(size=(100, 3))
    y = rng.integers([2, 3], size=(100, 2))
    forest = hr.RandomForestClassifier(5).fit(X, y)
    outputs = zip(forest.shap_values(X), forest.expected_value_, forest.predict_proba(X), strict=True)
    for values, expected_value, probabilities in outputs:
        assert_allclose(values.sum(axis=1) + expected_value, probabilities, atol=1e-12)
