"""Ordered and unordered categorical columns."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow import kernels
from hedgerow.kernels._points import read_training_points
from tests.helpers.typed_columns import AMOUNTS, BINS, N_ROWS, TARGETS, fit_tree

IS_TRAINING = (BINS.codes != 28) & (BINS.codes != 30)  # two categories occur only in queries


def create_pandas_table(categorical):
    return pd.DataFrame({"a": categorical})


def create_polars_table(categorical):
    return pl.DataFrame({"a": pl.Series(list(categorical), dtype=pl.Enum(list(categorical.categories)))})


def create_arrow_table(categorical):
    return pa.table(create_pandas_table(categorical))


ORDERED_CONTAINERS = {
    "pandas": create_pandas_table,
    "polars": create_polars_table,
    "pyarrow": create_arrow_table,
    "polars as pyarrow": lambda categorical: pa.table(create_polars_table(categorical)),
    "arrow-backed": lambda categorical: create_arrow_table(categorical).to_pandas(types_mapper=pd.ArrowDtype),
}
parametrize_ordered_containers = pytest.mark.parametrize(
    "create_table", ORDERED_CONTAINERS.values(), ids=ORDERED_CONTAINERS
)


@parametrize_ordered_containers
@pytest.mark.parametrize(
    "create_model",
    [lambda: hr.RandomForestRegressor(5, monotonic_cst=[1], random_state=0), hr.GaussianProcessRegressor],
    ids=["forest", "gp"],
)
def test_ordered_categorical_is_equivalent_to_its_codes(create_table, create_model, save_and_load):
    codes = BINS.codes[:, None]
    expected = create_model().fit(codes[IS_TRAINING], TARGETS[IS_TRAINING]).predict(codes)
    model = save_and_load(create_model().fit(create_table(BINS[IS_TRAINING]), TARGETS[IS_TRAINING]))
    reordered_bins = BINS.reorder_categories(sorted(BINS.categories))
    uppercase_frame = pd.DataFrame({"a": [label.upper() for label in BINS]})
    for queries in (create_table(BINS), create_table(reordered_bins), uppercase_frame):
        assert_array_equal(model.predict(queries), expected)


def test_pandas_intervals_are_ordered_categories():
    bins = pd.cut(AMOUNTS, 31)
    codes = bins.codes[:, None]
    expected = fit_tree(codes[IS_TRAINING], TARGETS[IS_TRAINING]).predict(codes)
    tree = fit_tree(pd.DataFrame({"a": bins[IS_TRAINING]}), TARGETS[IS_TRAINING])
    assert_array_equal(tree.predict(pd.DataFrame({"a": bins.astype(str)})), expected)


def test_tree_lists_ordered_categories_of_right_child():
    X = pd.DataFrame({"a": pd.Categorical(["low", "mid", "high"], ["low", "mid", "high", "top"], ordered=True)})
    assert fit_tree(X, [0, 1, 1]).estimators_[0].tree_.categories_right == {0: ["mid", "high", "top"]}
    assert fit_tree(X, [0, 1, 0], categorical_features=["a"]).estimators_[0].get_n_leaves() == 2


def test_ordered_category_absent_from_training_is_an_outlier():
    X = pd.DataFrame({"a": pd.Categorical(["low", "mid"] * 50 + ["top"], ["low", "mid", "top"], ordered=True)})
    scores = hr.UnsupervisedForest(10, random_state=0).fit(X[:100]).outlier_score(X)
    assert scores[100] > 3 > scores[:100].max()


@parametrize_ordered_containers
def test_regression_has_indicator_for_each_observed_ordered_category(create_table):
    grades = pd.Categorical(["low", "mid", "high"] * 50, ["none", "low", "mid", "unused", "high"], ordered=True)
    result = hr.bootstrap_regression(create_table(grades), TARGETS, rng=0)
    assert list(result.names) == ["intercept", "a[mid]", "a[high]"]
    low_mean, mid_mean, high_mean = TARGETS.reshape(-1, 3).mean(axis=0)
    assert_allclose(result.estimate, [low_mean, mid_mean - low_mean, high_mean - low_mean])


def test_gp_treats_ordered_categorical_with_missing_values_as_unordered():
    X = pd.DataFrame({"a": BINS}).mask(np.arange(N_ROWS)[:, None] < 3)
    expected = hr.GaussianProcessRegressor().fit(X.astype(object), TARGETS).predict(X)
    assert_allclose(hr.GaussianProcessRegressor().fit(X, TARGETS).predict(X), expected, rtol=1e-9)


@pytest.mark.parametrize("label", ["other", None])
def test_gp_rejects_query_label_without_rank(label):
    gp = hr.GaussianProcessRegressor().fit(pd.DataFrame({"a": BINS}), TARGETS)
    with pytest.raises(ValueError, match=r"Column 'a' of X is missing at row 1.*unordered"):
        gp.predict(pd.DataFrame({"a": ["bin 3", label]}))


@pytest.mark.parametrize(
    ("kernel", "expected_columns"),
    [
        (kernels.Matern(), ()),
        (kernels.RBF([1.0, 2.0]), ()),
        (kernels.RBF(columns="a") * kernels.RBF(columns="x"), ()),
        (kernels.RBF([1.0]), (0,)),
        (kernels.Wiener(), (0,)),
        (kernels.RBF() * kernels.Categorical(), (0,)),
        (kernels.RBF() * kernels.Categorical(columns="a"), (0,)),
    ],
    ids=repr,
)
def test_ordered_column_is_nominal_if_kernel_requires_it(kernel, expected_columns):
    schema = read_training_points(pd.DataFrame({"a": BINS, "x": AMOUNTS}), kernel)[0]
    assert schema.nominal_columns == expected_columns


@pytest.mark.parametrize("label", ["other", None])
def test_gp_warns_and_maintains_coverage_if_no_query_label_was_in_training(rng, label):
    codes = rng.integers(8, size=450)
    X = pd.DataFrame({"x": rng.uniform(0, 6, 450), "site": np.array(list("abcdefgh"))[codes]})
    y = np.sin(X["x"]) + codes + 0.2 * rng.normal(size=450)
    gp = hr.GaussianProcessRegressor().fit(X[:150], y[:150])
    with pytest.warns(hr.HedgerowWarning, match="Column 'site' of X has none of its training labels"):
        low, high = gp.predict_interval(X[150:].assign(site=label), confidence_level=0.9).T
    is_covered = (low <= y[150:]) & (y[150:] <= high)
    assert is_covered.mean() >= 0.85
