"""Splits on categorical columns."""

import decimal
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.helpers.forest_cases import FOREST_NAMES, fit_single_tree, get_forest_class

DATES = pd.to_datetime(["2020-01-01 00:00", "2020-02-01 00:00", "2020-03-01 12:30"])


def compute_split_loss(y, weights, goes_left):
    loss = 0.0
    for rows in (goes_left, ~goes_left):
        residuals = y[rows] - np.average(y[rows], weights=weights[rows])
        loss += weights[rows] @ residuals**2
    return loss


@pytest.mark.parametrize("labels", ["ab", "abc"])
def test_categories_are_matched_by_label_not_code(labels):
    forest = fit_single_tree(pd.DataFrame({"c": pd.Categorical(list(labels))}), np.arange(len(labels)))
    assert forest.predict(pd.DataFrame({"c": pd.Categorical(["b"])})) == 1


@pytest.mark.parametrize("labels", ["abbb", "abbbc"])
def test_unseen_category_is_treated_as_missing(labels):
    y = [label == "b" for label in labels]
    queries = pd.DataFrame({"c": ["z", None]})
    assert_array_equal(fit_single_tree(pd.DataFrame({"c": list(labels)}), y).predict(queries), [1, 1])
    forest = fit_single_tree(pd.DataFrame({"c": [*labels, None]}), [*y, 7])
    assert_array_equal(forest.predict(queries), [7, 7])
    assert forest.predict(pl.DataFrame({"c": [None]})) == forest.predict(pd.DataFrame({"c": [np.nan]})) == 7


@pytest.mark.parametrize("is_binary", [False, True])
def test_categorical_split_is_optimal_over_all_subsets(rng, is_binary):
    for _ in range(20):
        codes = rng.integers(7, size=80)
        weights = rng.uniform(0.5, 2, size=80)
        y = rng.normal(size=7)[codes] + rng.normal(size=80)
        if is_binary:
            y = (y > 0).astype(int)
        X = np.where(codes == 0, np.nan, codes)[:, None]
        forest = get_forest_class(is_binary)(1, bootstrap=False, max_depth=1, categorical_features=[0])
        forest.fit(X, y, weights)
        subsets = (subset for size in (1, 2, 3) for subset in itertools.combinations(np.unique(codes), size))
        best_loss = min(compute_split_loss(y, weights, np.isin(codes, subset)) for subset in subsets)
        assert compute_split_loss(y, weights, forest.apply(X)[:, 0] == 1) == pytest.approx(best_loss)


@pytest.mark.parametrize("name", FOREST_NAMES)
def test_forest_learns_thousands_of_categories(rng, name):
    codes = rng.integers(3000, size=40_000)
    y = rng.integers(5, size=3000)[codes]
    X = pd.DataFrame({"id": codes.astype(str), "noise": rng.normal(size=len(y))})
    forest = getattr(hr, name)(5, max_features=None, random_state=0).fit(X[:30_000], y[:30_000])
    assert forest.score(X[30_000:], y[30_000:]) > 0.99


def test_five_classes_need_only_four_splits(rng):
    codes = rng.integers(200, size=5000)
    X = codes.astype("U3")[:, None]
    forest = fit_single_tree(X, codes % 5, hr.RandomForestClassifier, categorical_features=[True])
    assert forest.estimators_[0].get_n_leaves() == 5


@pytest.mark.parametrize("forest_class", [hr.RandomForestRegressor, hr.ExtraTreesRegressor])
def test_category_ordering_does_not_leak_targets_into_out_of_bag_results(rng, forest_class):
    X = pd.DataFrame({"c": rng.integers(200, size=400).astype(str)})
    assert forest_class(bootstrap=True, random_state=0).fit(X, rng.normal(size=400)).oob_score_ <= 0


def test_high_cardinality_noise_columns_do_not_reduce_accuracy(rng):
    X = pd.DataFrame(rng.normal(size=(1500, 3)), columns=list("abc"))
    y = np.sin(2 * X["a"]) + X["b"] * X["c"] + 0.3 * rng.normal(size=1500)
    with_noise = X.assign(row=np.arange(1500).astype(str), zip=rng.integers(200, size=1500).astype(str))
    baseline_score = hr.RandomForestRegressor(random_state=0).fit(X, y).oob_score_
    assert hr.RandomForestRegressor(random_state=0).fit(with_noise, y).oob_score_ > baseline_score - 0.05


@pytest.mark.parametrize(
    ("training_column", "query_column"),
    [
        (pd.Categorical(DATES), DATES.as_unit("ns")),
        (DATES, DATES.astype(object)),
        (pd.Categorical(DATES.tz_localize("UTC")), DATES.tz_localize("UTC").tz_convert("Asia/Tokyo")),
        (DATES.tz_localize("UTC"), DATES.tz_localize("UTC").astype(object)),
        ((DATES - DATES[0]).as_unit("s"), (DATES - DATES[0]).as_unit("ns")),
        (np.float32([0.1, 0.2, 3]), [0.1, 0.2, 3]),
        (np.float32([0.1, 0.2, 3]), np.float32([0.1, 0.2, 3]).astype(float)),
        ([decimal.Decimal(text) for text in ("1.5", "2.10", "3")], [1.5, 2.1, 3]),
        (pd.array([1, 2, None], dtype="Int64"), [1.0, 2.0, np.nan]),
        (["a", "b", "c"], [b"a", b"b", b"c"]),
    ],
)
def test_labels_match_across_dtypes(training_column, query_column):
    forest = fit_single_tree(pd.DataFrame({"x": training_column}), [0, 1, 2], categorical_features=["x"])
    assert_array_equal(forest.predict(pd.DataFrame({"x": query_column})), [0, 1, 2])
