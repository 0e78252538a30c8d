"""Text columns that parse as numbers or times."""

import datetime
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr
from hedgerow import kernels
from hedgerow._data import read_query_table, read_table
from tests.helpers.text_columns import (
    AMOUNT_STRINGS,
    AMOUNTS,
    DAYS,
    INSTANTS,
    LABELS,
    MODEL_FACTORIES,
    N_ROWS,
    REPLACED_ROW,
    TARGETS,
    TEXT_COLUMNS,
    create_frame,
    fit_forest,
    ignore_feature_name_warning,
    parametrize_containers,
    replace_value,
)


@ignore_feature_name_warning
@parametrize_containers
@pytest.mark.parametrize(("values", "strings"), TEXT_COLUMNS.values(), ids=TEXT_COLUMNS)
def test_forest_fitted_on_text_equals_forest_fitted_on_parsed_values(values, strings, create_table, save_and_load):
    typed_table = create_frame(values).mask(np.arange(N_ROWS)[:, None] == REPLACED_ROW)
    text_table = create_table(replace_value(strings, None))
    typed_forest = fit_forest(typed_table)
    text_forest = save_and_load(fit_forest(text_table))
    expected = typed_forest.predict(typed_table)
    assert_array_equal(text_forest.predict(text_table), expected)
    assert_array_equal(text_forest.predict(typed_table), expected)
    assert_array_equal(typed_forest.predict(text_table), expected)
    missing_row = slice(REPLACED_ROW, REPLACED_ROW + 1)
    assert_array_equal(text_forest.predict(text_table[missing_row]), expected[missing_row])


@pytest.mark.parametrize("create_model", MODEL_FACTORIES.values(), ids=MODEL_FACTORIES)
@pytest.mark.parametrize("column_name", ["numbers", "dates", "utc"])
def test_every_estimator_parses_text(create_model, column_name):
    typed_table, text_table = map(create_frame, TEXT_COLUMNS[column_name])
    expected = create_model().fit(typed_table, TARGETS).predict(typed_table)
    assert_array_equal(create_model().fit(text_table, TARGETS).predict(text_table), expected)


@pytest.mark.parametrize("column_name", ["numbers", "dates"])
def test_functions_and_unsupervised_forests_parse_text(column_name):
    functions = [
        lambda X: hr.bootstrap_regression(X, TARGETS, rng=0).standard_error,
        lambda X: hr.bootstrap(X, "mean", rng=0).standard_error,
        lambda X: hr.bootstrap(X["a"], "mean", rng=0).standard_error,
        lambda X: hr.UnsupervisedForest(5, random_state=0).fit(X).outlier_score(X),
        kernels.RBF(300.0),
    ]
    typed_table, text_table = map(create_frame, TEXT_COLUMNS[column_name])
    for function in functions:
        assert_array_equal(function(text_table), function(typed_table))


def test_gp_reads_series_of_iso_dates_as_one_column():
    values, strings = TEXT_COLUMNS["dates"]
    actual = MODEL_FACTORIES["gp"]().fit(pd.Series(strings), TARGETS).predict(strings)
    expected = MODEL_FACTORIES["gp"]().fit(values, TARGETS).predict(values)
    assert_array_equal(actual, expected)


def test_queries_are_read_with_fitted_schema():
    numeric_forest = fit_forest(create_frame(AMOUNT_STRINGS))
    assert numeric_forest.predict(create_frame(["02134"])) == numeric_forest.predict(create_frame([2134]))
    assert_array_equal(
        numeric_forest.predict(create_frame(["612.1", "612.10"])), numeric_forest.predict(create_frame([612.1] * 2))
    )
    X = create_frame(["0.5", "1.5", "control", "2021-01-01"] * 9)
    categorical_forest = fit_forest(X, [0, 1, 2, 3] * 9)
    assert [categorical_forest.predict(X[row : row + 1])[0] for row in range(4)] == [0, 1, 2, 3]


@pytest.mark.parametrize(("kind", "invalid_value"), [("numbers", "1,234"), ("dates", "03/04/2021"), ("dates", "today")])
def test_error_shows_unparsable_query_value(kind, invalid_value):
    values, strings = TEXT_COLUMNS[kind]
    forest = fit_forest(create_frame(values))
    with pytest.raises(ValueError, match=f"Column 'a' of X must hold {kind}.*'{invalid_value}'"):
        forest.predict(create_frame(replace_value(strings, invalid_value)))


def test_text_without_time_zone_does_not_match_zoned_dates():
    forest = fit_forest(create_frame(TEXT_COLUMNS["utc"].strings))
    with pytest.raises(ValueError, match="fitted on dates with a time zone"):
        forest.predict(create_frame(["2020-05-05"]))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_round_trip_through_text(numbers):
    expected = [0.5, *numbers]
    (column,) = read_table(create_frame(list(map(repr, expected))), categorical="from_dtype").features
    actual = column.view(np.int64) if column.dtype.kind == "m" else column
    assert_array_equal(actual.astype(float), expected)


@given(st.lists(st.datetimes(), min_size=1))
def test_dates_round_trip_through_text(dates):
    table = read_table(create_frame([date.isoformat() for date in dates]), categorical="from_dtype")
    expected = [(date - datetime.datetime(1970, 1, 1)) / datetime.timedelta(days=1) for date in dates]
    assert_allclose(table.features[0], expected, rtol=1e-15, atol=1e-15)


def test_csv_round_trip_preserves_model():
    X = pd.DataFrame({0: DAYS, 1: AMOUNTS, 2: LABELS, 3: INSTANTS.time})
    original_forest = fit_forest(X)
    for read_csv in (pd.read_csv, pl.read_csv):
        X_loaded = read_csv(io.StringIO(X.to_csv(index=False)))
        assert_array_equal(fit_forest(X_loaded).predict(X), original_forest.predict(X_loaded[["3", "2", "1", "0"]]))


@pytest.mark.parametrize("name", ["text-forest", "text-gp"])
def test_model_saved_by_0_4_1_encodes_text_as_that_release_did(name):
    with zipfile.ZipFile(Path(__file__).parents[1] / "compatibility/pickles/0.4.1.zip") as archive:
        schema = pickle.loads(archive.read(f"{name}.pickle"))._schema
    X = pd.DataFrame({"day": "2024-01-02", "amount": "1.00", "label": [" a", "A", "a", "B"], "grade": "best"})
    table = read_query_table(X, schema, model_name=name)
    assert_array_equal(table.features, [[1] * 4, [1] * 4, [0, 1, 2, -1], [0] * 4])
