"""Wide integers, decimals, periods, durations and integer column names."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow._data import read_table
from hedgerow._data.feature_matrix import get_columns
from tests.helpers.text_columns import ignore_feature_name_warning
from tests.helpers.typed_columns import AMOUNTS, N_ROWS, TARGETS, TYPED_TABLES, fit_tree


def create_decimals(offset):
    return [Decimal(offset), Decimal(offset + 1), None, Decimal(offset + 2)]


def bootstrap_stationary_mean(data):
    return hr.bootstrap(data, "mean", scheme=hr.schemes.Stationary(), rng=0)


def test_integer_column_names_match_only_their_strings(rng):
    X = pd.DataFrame({0: AMOUNTS, 1: rng.normal(size=N_ROWS)})
    X_string_names = X[[1, 0]].rename(columns=str)
    integer_name_tree = fit_tree(X, TARGETS)
    assert_array_equal(integer_name_tree.predict(X_string_names), integer_name_tree.predict(X))
    string_name_tree = fit_tree(X_string_names, TARGETS)
    assert_array_equal(string_name_tree.predict(X), string_name_tree.predict(X_string_names))
    X_other_names = X.set_axis(["a", "b"], axis=1)
    for X_train, queries in [(X_other_names, X), (X, X_other_names)]:
        with pytest.raises(ValueError, match=r"lacks columns.*rename"):
            fit_tree(X_train, TARGETS).predict(queries)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": create_decimals(10**18)}),
        pl.DataFrame({"a": pl.Series(create_decimals(10**18), dtype=pl.Decimal(38, 0))}),
        pa.table({"a": pa.array(create_decimals(10**18), pa.decimal128(38, 0))}),
        pl.DataFrame({"a": pl.Series([2**60, 2**60 + 1, None, 2**60 + 2], dtype=pl.Int128)}),
        pl.DataFrame({"a": pl.Series([1, 2**70, 2**90, 2**100], dtype=pl.Int128)}),
        pd.DataFrame({"a": pd.array([2**63 + index for index in range(4)], "UInt64")}),
        pd.DataFrame({"a": [str(-(2**60) - index) for index in range(4)]}),
        [{"a": 2**60}, {"a": 2**60 + 1}, {"a": np.nan}, {"a": 2**60 + 2}],
    ],
)
@ignore_feature_name_warning
@pytest.mark.parametrize("categorical_features", ["from_dtype", ["a"]])
def test_wide_integers_remain_distinct(X, categorical_features, save_and_load):
    tree = save_and_load(fit_tree(X, [0, 1, 2, 3], categorical_features=categorical_features))
    assert [tree.predict(X[row : row + 1])[0] for row in range(4)] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"a": pd.array([2**63, 2**63 + 1, None, 5], "UInt64")}),
        pl.DataFrame({"a": pl.Series([2**100, 2**100 + 1, 3, 5], dtype=pl.Int128)}),
        pa.table({"a": pa.array(create_decimals(10**25), pa.decimal128(38, 0))}),
        pd.DataFrame({"a": [Decimal(10**18) + Decimal(index) / 4 for index in range(4)]}),
    ],
)
def test_distinct_values_that_are_equal_as_floats_are_rejected(X):
    with pytest.raises(ValueError, match=r"Column 'a' of X has distinct values.*offset"):
        fit_tree(X, [0, 1, 2, 3])


@pytest.mark.parametrize(("X", "equivalent_column"), TYPED_TABLES.values(), ids=TYPED_TABLES)
def test_typed_column_is_encoded_like_its_equivalent(X, equivalent_column):
    actual = read_table(X, categorical="from_dtype")
    expected = read_table(pd.DataFrame({"a": equivalent_column}), categorical="from_dtype")
    assert_array_equal(get_columns(actual.features), get_columns(expected.features))


@pytest.mark.parametrize("convert", [str, lambda value: Decimal(str(value))])
def test_series_of_strings_or_decimals_has_block_length_of_its_numbers(convert):
    random_walk = np.cumsum(TARGETS - TARGETS.mean())
    actual = bootstrap_stationary_mean(pd.Series(map(convert, random_walk)))
    assert actual.standard_error == bootstrap_stationary_mean(random_walk).standard_error


def test_gp_reads_period_index_as_one_column():
    periods = pd.period_range("2020-01", periods=N_ROWS, freq="M")
    timestamps = periods.to_timestamp()
    expected = hr.GaussianProcessRegressor().fit(timestamps, TARGETS).predict(timestamps)
    assert_array_equal(hr.GaussianProcessRegressor().fit(periods, TARGETS).predict(periods), expected)


def test_string_views_and_128_bit_integers_can_be_resampled():
    frame = pl.DataFrame({"x": AMOUNTS.astype(int), "label": list("abc") * 50})
    string_view_table = pa.table(frame)
    model = hr.BaggingRegressor(n_estimators=3, random_state=0)
    assert_array_equal(model.fit(string_view_table, TARGETS).predict(frame), model.fit(frame, TARGETS).predict(frame))

    def compute_standard_error(X):
        return hr.bootstrap(X, lambda rows: np.mean(rows["x"].to_numpy()), n_resamples=999, rng=0).standard_error

    assert compute_standard_error(string_view_table) == compute_standard_error(frame)
    actual = bootstrap_stationary_mean(frame[["x"]].cast(pl.Int128))
    expected = bootstrap_stationary_mean(frame[["x"]].cast(pl.Int64))
    assert actual.standard_error == expected.standard_error


@pytest.mark.parametrize(
    "create_vector", [pd.Series, pl.Series, np.asarray, list, lambda values: pa.chunked_array([values])]
)
def test_durations_are_bootstrapped_in_days(create_vector):
    seconds = (AMOUNTS * 100).round()
    durations = create_vector(pd.to_timedelta(seconds, unit="s").as_unit("us"))
    for scheme in (None, hr.schemes.Stationary()):
        actual = hr.bootstrap(durations, "mean", scheme=scheme, rng=0)
        expected = hr.bootstrap(seconds / 86400, "mean", scheme=scheme, rng=0)
        assert_allclose(actual.confidence_interval, expected.confidence_interval)
    actual = hr.bootstrap((durations, TARGETS), "correlation", rng=0)
    expected = hr.bootstrap((seconds, TARGETS), "correlation", rng=0)
    assert_allclose(actual.confidence_interval, expected.confidence_interval)
