"""Small inputs that expose numerical and boundary errors in forest implementations."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from tests.helpers.forest_cases import fit_single_tree

STEP_X = np.arange(100.0)
STEP_Y = (STEP_X >= 37).astype(np.float64)
RANDOM_FORESTS = [hr.RandomForestRegressor, hr.RandomForestClassifier]
INT64 = np.iinfo(np.int64)
UINT64 = np.iinfo(np.uint64)


def fit_tree_on_values(values, y, forest_class=hr.RandomForestRegressor):
    """`values` is a matrix, or a vector for a single column."""
    return fit_single_tree(np.asarray(values).reshape(len(y), -1), y, forest_class)


@pytest.mark.parametrize("forest_class", [*RANDOM_FORESTS, hr.ExtraTreesRegressor])
@pytest.mark.parametrize(
    "x",
    [
        STEP_X * 1e-10,
        1.7e9 + np.arange(60),
        np.array([2**53, 2**53 + 1]),
        np.array([INT64.min, -1, 0, INT64.max - 1, INT64.max]),
        np.array([0, 2**63, UINT64.max - 1, UINT64.max], dtype=np.uint64),
        2**60 + np.arange(600),
        np.array([-np.inf, 0, 1, np.inf]),
        np.array([-np.inf, np.inf]),
        np.array([-1.7e308, 1e308, 1.7e308]),
        np.array([-5e-324, 0, 5e-324, 1, np.nextafter(1, 2)]),
        np.array([1, np.nextafter(np.float32(1), np.float32(2))], dtype=np.float32),
    ],
)
def test_any_distinct_values_are_separated(forest_class, x):
    y = np.arange(len(x)) % 2
    assert_array_equal(fit_tree_on_values(x, y, forest_class).predict(x[:, None]), y)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1, 1e8), (1e-200, 0), (1e200, 0)])
def test_splits_are_invariant_to_target_scale_and_shift(rng, scale, shift):
    random_features = rng.normal(size=(400, 5))
    random_targets = rng.integers(1 << 20, size=400).astype(np.float64)
    for X, y in [(STEP_X[:, None], STEP_Y), (random_features, random_targets)]:
        assert_array_equal(fit_single_tree(X, y * scale + shift).apply(X), fit_single_tree(X, y).apply(X))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_oob_score_is_invariant_to_target_scale(scale):
    unscaled = hr.RandomForestRegressor(random_state=0).fit(STEP_X[:, None], STEP_Y)
    scaled = hr.RandomForestRegressor(random_state=0).fit(STEP_X[:, None], STEP_Y * scale)
    assert scaled.oob_score_ == pytest.approx(unscaled.oob_score_)


def test_extreme_outlier_does_not_reduce_precision_in_other_nodes():
    y = STEP_Y * 1e-9
    y[0] = 1e12
    assert_array_equal(fit_tree_on_values(STEP_X, y).predict(STEP_X[:, None]), y)


def test_threshold_is_midpoint_of_adjacent_values_in_node():
    assert_array_equal(fit_tree_on_values([0, 10], [0, 1]).predict([[4], [5], [5.001], [6]]), [0, 0, 1, 1])
    # The rows with x0 = 1 have values of x1 between 0 and 10, but belong to another node.
    forest = fit_tree_on_values([[0, 0], [0, 10], [1, 1], [1, 2]], [0, 1, 9, 9])
    assert_array_equal(forest.predict([[0, 4], [0, 6]]), [0, 1])


def test_query_dtype_may_differ_from_training_dtype():
    forest = fit_tree_on_values(np.array([-(2**60), 0, 1, 2**60]), [0, 1, 2, 3])
    assert_array_equal(forest.predict([[-np.inf], [-1e30], [0.0], [1.0], [1e30]]), [0, 0, 1, 2, 3])
    assert_array_equal(forest.predict(np.array([[1], [UINT64.max]], dtype=np.uint64)), [2, 3])


def test_negative_zero_equals_zero():
    assert_array_equal(fit_tree_on_values([-0.0, 0.0], [0, 1]).predict([[-0.0], [0.0]]), [0.5, 0.5])


@pytest.mark.parametrize("forest_class", RANDOM_FORESTS)
def test_split_isolates_last_rows_of_long_column(forest_class):
    x = np.arange(5000)
    y = (x >= 4995).astype(int)
    assert_array_equal(fit_tree_on_values(x, y, forest_class).predict(x[:, None]), y)


def test_split_separates_missing_from_observed_values():
    forest = fit_tree_on_values([1, 1, np.nan, np.nan], [0, 0, 1, 1])
    assert_array_equal(forest.predict([[1], [np.nan], [-np.inf], [np.inf]]), [0, 1, 0, 0])


@pytest.mark.parametrize(("threshold", "expected"), [(37, 1), (63, 0)])
def test_missing_value_unseen_in_training_goes_to_larger_child(threshold, expected):
    y = (threshold <= STEP_X).astype(int)
    assert fit_tree_on_values(STEP_X, y).predict([[np.nan]]) == expected


def test_rows_never_out_of_bag_are_nan_and_not_scored():
    x = np.linspace(0, 1, 200)
    with pytest.warns(hr.HedgerowWarning, match="drawn by every tree"):
        forest = hr.RandomForestRegressor(3, oob_score=True, random_state=0).fit(x[:, None], 100 + x)
    is_always_in_bag = np.all([np.isin(np.arange(200), rows) for rows in forest.estimators_samples_], axis=0)
    assert is_always_in_bag.any()
    assert_array_equal(np.isnan(forest.oob_prediction_), is_always_in_bag)
    assert forest.oob_score_ > 0.99


def test_equal_weights_match_unweighted_fit(rng):
    X = rng.normal(size=(200, 3))
    y = rng.normal(size=200)
    forest = hr.RandomForestRegressor(10, max_samples=0.5, random_state=0)
    assert_array_equal(forest.fit(X, y, np.full(200, 1 / 200)).predict(X), forest.fit(X, y).predict(X))


def test_zero_weight_is_equivalent_to_dropping_row(rng):
    X = rng.normal(size=(300, 3))
    y = rng.normal(size=300)
    has_weight = rng.random(300) < 0.5
    weighted = hr.RandomForestRegressor(30, random_state=0).fit(X, y, has_weight.astype(np.float64))
    subset = hr.RandomForestRegressor(30, random_state=0).fit(X[has_weight], y[has_weight])
    assert_allclose(weighted.predict(X), subset.predict(X), atol=1e-12)
    assert weighted.oob_score_ == pytest.approx(subset.oob_score_)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(2, 0), (30, 0), (2000, 0), (2000, 3)])
def test_ties_between_duplicate_columns_break_uniformly(rng, n_rows, n_classes):
    x = rng.normal(size=n_rows)
    forest_class = hr.RandomForestClassifier if n_classes else hr.RandomForestRegressor
    y = np.digitize(x, [-1, 1]) if n_classes else x
    X = np.column_stack([x, x, x, x, np.zeros((n_rows, 16))])
    forest = forest_class(1000, max_depth=1, max_features=None, bootstrap=False, random_state=0).fit(X, y)
    # Query j differs from the last query only in column j.
    queries = np.full((5, 20), -9.0)
    queries[np.arange(4), np.arange(4)] = 9
    split_fractions = (forest.apply(queries[:4]) != forest.apply(queries[4:])).mean(axis=1)
    assert_allclose(split_fractions, 0.25, atol=0.05)


@pytest.mark.parametrize("forest_class", [*RANDOM_FORESTS, hr.ExtraTreesRegressor])
def test_duplicate_columns_have_equal_importance(rng, forest_class):
    x = rng.normal(size=300)
    y = np.round(x + rng.normal(size=300))
    forest = forest_class(max_features=None, random_state=0).fit(np.column_stack([x] * 4), y)
    assert_allclose(forest.feature_importances_, 0.25, atol=0.08)


def test_tree_of_depth_1499_round_trips(save_and_load):
    x = np.arange(1500)
    assert_array_equal(save_and_load(fit_tree_on_values(x, x % 2)).predict(x[:, None]), x % 2)


def test_split_on_last_of_70000_columns_round_trips(save_and_load):
    X = np.zeros((20, 70_000), dtype=np.float32)
    y = np.arange(20) % 2
    X[:, -1] = y
    forest = hr.RandomForestClassifier(2, bootstrap=False, random_state=0).fit(X, y)
    assert_array_equal(save_and_load(forest).predict(X), y)


@pytest.mark.parametrize("min_samples_leaf", [1, 3])
def test_pickle_size_is_not_proportional_to_class_count(rng, min_samples_leaf):
    X = rng.normal(size=(2000, 4))
    forest = hr.RandomForestClassifier(10, min_samples_leaf=min_samples_leaf, random_state=0)
    size_with_10_classes = len(pickle.dumps(forest.fit(X, rng.integers(10, size=2000))))
    size_with_100_classes = len(pickle.dumps(forest.fit(X, rng.integers(100, size=2000))))
    assert size_with_100_classes < 1.5 * size_with_10_classes


def test_fit_accepts_single_row_and_single_class():
    assert hr.RandomForestRegressor(3).fit([[1.0]], [5.0]).predict([[0.0]]) == 5
    forest = hr.RandomForestClassifier(3).fit([[1], [2]], ["a", "a"])
    assert forest.predict([[3]]) == "a"
    assert_array_equal(forest.predict_proba([[3]]), [[1]])
