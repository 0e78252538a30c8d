"""Matching the labels of queries to fitted categories."""

import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from hedgerow._data import read_query_table, read_table
from tests.helpers.text_columns import (
    AMOUNTS,
    INSTANTS,
    LABELS,
    MODEL_FACTORIES,
    N_ROWS,
    TARGETS,
    TEXT_COLUMNS,
    create_frame,
    parametrize_containers,
)


@pytest.mark.parametrize("model_name", MODEL_FACTORIES)
@pytest.mark.parametrize("labels", [("4", "6", "rotary"), ("02134", "10001", "K1A"), ("FALSE", "TRUE", "maybe")])
def test_text_categories_match_types_that_read_csv_infers_from_few_rows(labels, model_name):
    X = create_frame(list(labels) * 9)
    y = TARGETS[:27] / 9 + [0.0, 1.0, 2.0] * 9
    model = hr.GaussianProcessRegressor(optimize="map") if model_name == "gp" else MODEL_FACTORIES[model_name]()
    model.fit(X, y)
    queries = pd.read_csv(io.StringIO(X[:2].to_csv(index=False)))
    assert queries["a"].dtype.kind in "ib"
    assert_array_equal(model.predict(queries), model.predict(X[:2]))


@pytest.mark.parametrize("model_name", ["forest", "bagging", "gp"])
@pytest.mark.parametrize(
    "transform_label", [" {}".format, "{}\xa0".format, str.upper, lambda label: unicodedata.normalize("NFD", label)]
)
def test_query_labels_match_regardless_of_whitespace_case_and_unicode_form(model_name, transform_label, save_and_load):
    X = pd.DataFrame({"a": LABELS, "b": AMOUNTS})
    y = TARGETS + 5 * (np.arange(N_ROWS) % 3)
    model = save_and_load(MODEL_FACTORIES[model_name]().fit(X, y))
    queries = X.assign(a=list(map(transform_label, LABELS)))
    assert_array_equal(model.predict(queries), model.predict(X))


@parametrize_containers
def test_training_labels_merge_on_whitespace_and_unicode_form_but_not_case(create_table):
    labels = ["Aa", " Aa", "aa", "aa\t", "é", "e\N{COMBINING ACUTE ACCENT}"]
    table = read_table(create_table(labels), categorical="from_dtype")
    assert_array_equal(table.features[0], [0, 0, 1, 1, 2, 2])
    queries = read_query_table(create_table(["AA", "aa ", "É", "b"]), table.schema, model_name="a test")
    assert_array_equal(queries.features[0], [-1, 1, 2, -1])


def test_numeric_and_date_categories_match_their_text():
    for values, strings in [([7, 8, 90], ["7", "8.0", "90"]), (INSTANTS[:3], TEXT_COLUMNS["datetimes"].strings[:3])]:
        table = read_table(create_frame(values), categorical=["a"])
        queries = read_query_table(create_frame(strings), table.schema, model_name="a test")
        assert_array_equal(queries.features[0], table.features[0])
