"""Imputed values are written in the container, dtype and text format of the input."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from hedgerow._data import read_table
from tests.helpers.text_columns import (
    AMOUNT_STRINGS,
    REPLACED_ROW,
    TARGETS,
    TEXT_COLUMNS,
    ignore_feature_name_warning,
    parametrize_containers,
    replace_value,
)
from tests.helpers.typed_columns import BINS, MISSING_ROW, MIXED_FRAME, TYPED_TABLES, parametrize_dict_converters

BINS_WITH_MISSING = pd.DataFrame({"a": BINS}).mask(np.arange(len(BINS))[:, None] == MISSING_ROW)


def impute(X, n_estimators=3):
    return hr.ForestImputer(n_estimators, random_state=0).fit_transform(X)


@parametrize_containers
@pytest.mark.parametrize(
    "column_name", ["numbers", "signed integers", "dates", "months", "datetimes", "utc", "times of day"]
)
def test_imputer_writes_text_into_text_columns(column_name, create_table):
    strings = TEXT_COLUMNS[column_name].strings[:1] * 20
    expected = create_table(strings)
    actual = impute(create_table(replace_value(strings, None)))
    assert type(actual) is type(expected)
    assert_array_equal(np.asarray(actual), np.asarray(expected))


def test_imputed_text_has_precision_of_its_column():
    X = pd.DataFrame({"a": replace_value(AMOUNT_STRINGS, None), "y": TARGETS})
    expected = impute(X.astype(float), n_estimators=5)["a"][REPLACED_ROW]
    assert impute(X, n_estimators=5)["a"][REPLACED_ROW] == f"{expected:.2f}"


@pytest.mark.parametrize(
    "X",
    [
        *(table for table, _ in TYPED_TABLES.values()),
        pa.table(BINS_WITH_MISSING),
        pa.table(BINS_WITH_MISSING).to_pandas(types_mapper=pd.ArrowDtype),
        BINS_WITH_MISSING,
    ],
)
def test_imputer_preserves_column_dtype(X):
    result = impute(X)
    assert type(result) is type(X)
    if isinstance(X, pa.Table):
        assert result["a"].type == X["a"].type
    else:
        assert result["a"].dtype == X["a"].dtype
    assert list(result["a"])[MISSING_ROW + 1 :] == list(X["a"])[MISSING_ROW + 1 :]
    imputed_table = read_table(result, categorical="from_dtype")
    assert imputed_table.to_finite_matrix().min() >= 0
    actual = imputed_table.schema.get_encoding(0)
    expected = read_table(X, categorical="from_dtype").schema.get_encoding(0)
    assert actual.kind == expected.kind
    assert actual.categories == expected.categories


@ignore_feature_name_warning
@parametrize_dict_converters
def test_imputer_returns_dicts_for_dicts(convert):
    X = MIXED_FRAME.mask(np.eye(*MIXED_FRAME.shape, dtype=bool))
    result = impute(convert(X))
    assert type(result) is type(convert(X))
    pd.testing.assert_frame_equal(pd.DataFrame(result), impute(X))
