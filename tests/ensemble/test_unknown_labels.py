"""Queries whose labels in an important column are unseen or missing."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import hedgerow as hr
from tests.helpers.ensemble_data import compute_coverage, compute_set_coverage, simulate_shop_data

REGRESSORS = [hr.RandomForestRegressor(), hr.BaggingRegressor()]


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_only_rows_with_an_unknown_label_widen_independently_of_other_rows(rng, container):
    forest = hr.RandomForestRegressor(random_state=0).fit(*simulate_shop_data(rng, 800))
    X, _ = simulate_shop_data(rng, 50)
    levels = np.linspace(0.05, 0.95, 19)
    baseline = forest.predict_quantiles(X, levels)
    X.loc[:4, "shop"] = "new shop"
    actual = forest.predict_quantiles(container(X), levels)
    assert_array_equal(actual[5:], baseline[5:])
    assert (np.ptp(actual[:5], axis=1) > 3 * np.ptp(baseline[:5], axis=1)).all()
    assert (np.diff(actual) >= 0).all()
    assert_array_equal(forest.predict_quantiles(container(X[:1]), levels), actual[:1])


def test_sets_cover_if_a_column_is_unknown(rng):
    X, y = simulate_shop_data(rng, 1200)
    classes = y > 1
    forest = hr.RandomForestClassifier(random_state=0).fit(X[:800], classes[:800])
    with pytest.warns(hr.HedgerowWarning, match="column 'shop'"):
        sets = forest.predict_set(X[800:].assign(shop="new shop"), 0.9)
    assert compute_set_coverage(sets, classes[800:].astype(int)) >= 0.85


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_unimportant_columns_and_identifiers_neither_warn_nor_widen(rng, model):
    X, y = simulate_shop_data(rng, 1200)
    X["name"] = [f"customer {index}" for index in range(1200)]
    model = clone(model).set_params(random_state=0).fit(X[:800], y[:800])
    intervals = model.predict_interval(X[800:].assign(color="black"), 0.9)
    assert compute_coverage(intervals, y[800:]) == pytest.approx(0.9, abs=0.05)
    assert np.mean(np.diff(intervals)) < 1.3


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_unseen_labels_of_the_grouping_column_do_not_warn(rng, model):
    X, y = simulate_shop_data(rng, 800, n_shops=40)
    model = clone(model).set_params(random_state=0).fit(X, y, groups=X["shop"])
    assert np.isfinite(model.predict_interval(X.assign(shop="new shop"), 0.8)).all()


def test_bagging_warns_only_if_every_row_is_unknown(rng):
    X, y = simulate_shop_data(rng, 200)
    model = hr.BaggingRegressor(n_estimators=5, random_state=0).fit(X, y)
    X.loc[0, "shop"] = "new shop"
    model.predict(X)
    with pytest.warns(hr.HedgerowWarning, match="column 'shop'"):
        model.predict(X.assign(shop="new shop"))
