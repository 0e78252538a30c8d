"""Tables that are passed as a dict of columns or a list of records."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.helpers.text_columns import ignore_feature_name_warning
from tests.helpers.typed_columns import MIXED_FRAME, TARGETS, fit_tree, parametrize_dict_converters


def compute_results(convert):
    """Call each kind of entry point on tables that `convert` creates from frames."""
    X = convert(MIXED_FRAME)
    return [
        fit_tree(X, TARGETS).predict(convert(MIXED_FRAME[["day", "label", "x"]])),
        hr.BaggingRegressor(n_estimators=3, random_state=0).fit(X, TARGETS).predict(X),
        hr.GaussianProcessRegressor(optimize="map").fit(X, TARGETS).predict(convert(MIXED_FRAME[:1])),
        hr.UnsupervisedForest(3, random_state=0).fit(X).outlier_score(X),
        hr.bootstrap_regression(X, TARGETS, rng=0).standard_error,
        hr.bootstrap(X, lambda rows: rows["x"].mean(), n_resamples=999, rng=0).standard_error,
    ]


@ignore_feature_name_warning
@parametrize_dict_converters
def test_dicts_are_equivalent_to_frames(convert):
    for actual, expected in zip(compute_results(convert), compute_results(lambda frame: frame), strict=True):
        assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"a": [1, 2], "b": [1]}, "different lengths"),
        ({"a": 1, "b": 2}, "list of one dict"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
        ([{"a": 1}, [2]], "mixes dicts"),
    ],
)
def test_irregular_dict_is_rejected(X, message):
    with pytest.raises(ValueError, match=message):
        fit_tree(X, [0, 1])
