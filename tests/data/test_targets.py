"""Targets, classes and weights that are passed as text."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.helpers.text_columns import (
    AMOUNT_STRINGS,
    AMOUNTS,
    LABELS,
    MODEL_FACTORIES,
    N_ROWS,
    TARGETS,
    fit_forest,
    replace_value,
)
from tests.helpers.typed_columns import TYPED_TABLES

X = AMOUNTS[:, None]


@pytest.mark.parametrize(
    "create_vector", [pd.Series, pl.Series, np.array, list, lambda values: pa.chunked_array([values])]
)
@pytest.mark.parametrize("model_name", ["forest", "gp"])
def test_text_target_is_parsed_or_error_shows_invalid_value(create_vector, model_name):
    create_model = MODEL_FACTORIES[model_name]
    expected = create_model().fit(X, AMOUNTS).predict(X)
    assert_array_equal(create_model().fit(X, create_vector(AMOUNT_STRINGS)).predict(X), expected)
    with pytest.raises(ValueError, match=r"y must hold numbers.*'kg' at row 7"):
        create_model().fit(X, create_vector(replace_value(AMOUNT_STRINGS, "kg")))


def test_error_shows_invalid_value_in_weights_or_multioutput_target():
    strings = pd.Series(replace_value(AMOUNT_STRINGS, "?"))
    with pytest.raises(ValueError, match=r"sample_weight must hold numbers.*'\?' at row 7"):
        MODEL_FACTORIES["forest"]().fit(X, TARGETS, strings)
    with pytest.raises(ValueError, match=r"Column 1 of y must hold numbers.*'\?' at row 7"):
        fit_forest(X, pd.DataFrame({"valid": TARGETS, "invalid": strings}))


@pytest.mark.parametrize(
    "classifier", [hr.RandomForestClassifier(5), hr.BaggingClassifier(), hr.GaussianProcessClassifier()], ids=repr
)
def test_score_matches_classes_regardless_of_whitespace_and_case(classifier):
    y = pd.Series(np.where(AMOUNTS > 4000, " >50K", " <=50K"))
    expected = classifier.fit(X, y).score(X, y)
    assert expected > 0.9
    assert classifier.score(X, y.str.strip().str.lower()) == expected


@pytest.mark.parametrize("classifier", [hr.RandomForestClassifier(3), hr.GaussianProcessClassifier()])
def test_classes_that_differ_only_in_whitespace_are_rejected(classifier):
    with pytest.raises(ValueError, match="' low' and 'low'"):
        classifier.fit(X, replace_value(LABELS, " low"))


def test_classifier_rejects_distinct_numbers_with_units_row():
    with pytest.raises(ValueError, match=r"y is continuous.*'kg'"):
        hr.RandomForestClassifier(5).fit(X, ["kg", *map(str, range(N_ROWS - 1))])


def test_classifier_rejects_continuous_text():
    with pytest.raises(ValueError, match="y is continuous, with text such as"):
        hr.RandomForestClassifier(1).fit(X, AMOUNT_STRINGS)
    classifier = hr.RandomForestClassifier(1).fit(X, ["0.5", "1.5"] * 60)
    assert list(classifier.classes_) == ["0.5", "1.5"]


def test_classifier_rejects_null_in_arrow_dictionary():
    table, _ = TYPED_TABLES["polars categorical as pyarrow"]
    with pytest.raises(ValueError, match=r"missing label.*row 3"):
        hr.RandomForestClassifier(1).fit(np.arange(len(table))[:, None], table["a"])
