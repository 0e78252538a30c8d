"""Every node of a fitted tree, compared with a brute-force search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from scipy.stats import rankdata

import hedgerow as hr
from tests.helpers.forest_cases import get_forest_class, predict_channels
from tests.helpers.tree_weights import compute_tree_weights


def compute_best_gain(column, residuals, weights, min_samples_leaf):
    """Return the largest decrease in weighted squared error over all thresholds and both missing-value directions."""
    best_gain = -np.inf
    fill_values = (np.inf, -np.inf) if np.isnan(column).any() else (0,)
    for fill_value in fill_values:
        values = np.where(np.isnan(column), fill_value, column)
        order = np.argsort(values, kind="stable")
        left_weight = np.cumsum(weights[order])[:-1]
        right_weight = np.cumsum(weights[order][::-1])[::-1][1:]
        left_sum = np.cumsum(weights[order, None] * residuals[order], axis=0)[:-1]
        gains = (left_sum**2).sum(axis=1) * (1 / left_weight + 1 / right_weight)
        n_left = np.arange(1, len(column))
        is_boundary = values[order][1:] > values[order][:-1]
        is_allowed = is_boundary & (np.minimum(n_left, len(column) - n_left) >= min_samples_leaf)
        best_gain = max(best_gain, gains[is_allowed].max(initial=-np.inf))
    return best_gain


def find_node_rows(nodes, leaves, is_in_bag):
    """Return the in-bag rows of each node, with those of its left child first."""
    node_rows = {}
    for node in reversed(range(nodes.node_count)):
        left = nodes.children_left[node]
        if left >= 0:
            node_rows[node] = np.concatenate([node_rows[left], node_rows[left + 1]])
        else:
            node_rows[node] = np.flatnonzero((leaves == node) & is_in_bag)
    return node_rows


def assert_tree_is_optimal(forest, X, y, sample_weight=None):
    nodes = forest.estimators_[0].tree_
    tree_weights = compute_tree_weights(forest, np.ones(len(y)) if sample_weight is None else sample_weight)[0]
    targets = (y[:, None] == forest.classes_).astype(np.float64) if hasattr(forest, "classes_") else y[:, None]
    predictions = predict_channels(forest, X)
    node_rows = find_node_rows(nodes, forest.apply(X)[:, 0], tree_weights > 0)
    for node, rows in node_rows.items():
        weights = tree_weights[rows]
        mean = np.average(targets[rows], axis=0, weights=weights)
        residuals = targets[rows] - mean
        best_gain = -np.inf
        if np.ptp(targets[rows], axis=0).any():
            best_gain = max(compute_best_gain(x, residuals, weights, forest.min_samples_leaf) for x in X[rows].T)
        left = nodes.children_left[node]
        if left < 0:
            assert best_gain == -np.inf, "a leaf has a valid split"
            assert_allclose(predictions[rows[0]], mean, rtol=1e-12, atol=1e-12)
            continue

        n_left = len(node_rows[left])
        assert min(n_left, len(rows) - n_left) >= forest.min_samples_leaf
        left_sum = weights[:n_left] @ residuals[:n_left]
        gain = (left_sum**2).sum() * (1 / weights[:n_left].sum() + 1 / weights[n_left:].sum())
        assert gain == pytest.approx(best_gain, rel=1e-9, abs=1e-12 * (weights @ residuals**2).sum())
        column = X[rows, nodes.feature[node]]
        if not np.isnan(column).any():
            assert nodes.threshold[node] == pytest.approx((column[:n_left].max() + column[n_left:].min()) / 2)
            assert column[:n_left].max() < column[n_left:].min()


def make_data(rng, n_rows, n_columns, n_classes, n_distinct=0, signal=0, missing_rate=0):
    """`n_classes=0` gives regression targets, and `n_distinct=0` continuous columns."""
    X = rng.normal(size=(n_rows, n_columns))
    y = signal * (np.sin(2 * X[:, 0]) + X[:, -1] * X[:, 0]) + rng.standard_t(3, size=n_rows)
    if n_classes:
        y = np.searchsorted(np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1]), y)
    if n_distinct:
        X = np.round(X * n_distinct / 6)
    X[rng.random(X.shape) < missing_rate] = np.nan
    return X, y


def make_tree(n_classes, **parameters):
    return get_forest_class(n_classes > 0)(1, max_features=None, **parameters)


@given(
    seed=st.integers(0, 2**32 - 1),
    n_rows=st.integers(2, 700),
    n_columns=st.integers(1, 11),
    n_classes=st.sampled_from([0, 0, 2, 3, 12]),
    n_distinct=st.sampled_from([0, 0, 3, 40]),
    signal=st.sampled_from([0, 5]),
    missing_rate=st.sampled_from([0, 0, 0.2]),
    min_samples_leaf=st.sampled_from([1, 1, 5, 40]),
    is_weighted=st.booleans(),
    bootstrap=st.booleans(),
    is_sparse=st.booleans(),
)
def test_every_split_is_optimal(
    seed,
    n_rows,
    n_columns,
    n_classes,
    n_distinct,
    signal,
    missing_rate,
    min_samples_leaf,
    is_weighted,
    bootstrap,
    is_sparse,
):
    rng = np.random.default_rng(seed)
    X, y = make_data(rng, n_rows, n_columns, n_classes, n_distinct, signal, missing_rate)
    sample_weight = rng.lognormal(size=n_rows) if is_weighted else None
    if is_sparse:
        X[rng.random(X.shape) < 0.7] = 0
    forest = make_tree(n_classes, min_samples_leaf=min_samples_leaf, bootstrap=bootstrap, random_state=seed)
    forest.fit(csr_array(X) if is_sparse else X, y, sample_weight)
    assert_tree_is_optimal(forest, X, y, sample_weight)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 9])
@pytest.mark.parametrize(
    ("n_rows", "n_distinct", "signal", "missing_rate", "min_samples_leaf", "is_weighted"),
    [
        (6000, 0, 0, 0, 3, False),
        (9000, 900, 3, 0.1, 25, True),
        (90_000, 0, 0, 0, 900, False),
        (70_000, 30, 1, 0, 700, False),
    ],
)
def test_histogram_search_is_exact_in_large_nodes(
    rng, n_classes, n_rows, n_distinct, signal, missing_rate, min_samples_leaf, is_weighted
):
    X, y = make_data(rng, n_rows, 3, n_classes, n_distinct, signal, missing_rate)
    sample_weight = rng.lognormal(size=n_rows) if is_weighted else None
    forest = make_tree(n_classes, min_samples_leaf=min_samples_leaf, random_state=1).fit(X, y, sample_weight)
    assert_tree_is_optimal(forest, X, y, sample_weight)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_splits_that_isolate_single_rows_are_optimal(rng, n_classes):
    X, y = make_data(rng, 3000, 2, n_classes)
    assert_tree_is_optimal(make_tree(n_classes, random_state=2).fit(X, y), X, y)


@pytest.mark.parametrize("n_rows", [2, 9, 255, 256, 2048, 2049])
def test_values_with_equal_leading_bits_are_ranked_exactly(rng, n_rows):
    X = 1 + rng.integers(n_rows, size=(n_rows, 11)) * 2.0**-50
    X[0, ::2] = -1e300
    X[1, ::3] = np.nan
    ranks = np.where(np.isnan(X), np.nan, rankdata(np.nan_to_num(X), "dense", axis=0))
    y = rng.normal(size=n_rows)
    forest = hr.RandomForestRegressor(5, bootstrap=False, max_features=2, random_state=0)
    assert np.array_equal(forest.fit(X, y).apply(X), forest.fit(ranks, y).apply(ranks))
