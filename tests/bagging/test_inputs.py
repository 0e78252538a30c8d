"""The forms in which the members of a bagging estimator receive X."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import hedgerow as hr
from tests.helpers.ensemble_data import simulate_heteroscedastic_data, simulate_mixed_regression


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame, pa.table])
def test_members_receive_a_frame_with_columns_matched_by_name(rng, frame_type):
    columns = {"kind": rng.choice(list("abc"), 100).tolist(), "x": rng.normal(size=100)}
    X = frame_type(columns)
    preprocessor = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), (StandardScaler(), ["x"])
    )
    model = hr.BaggingRegressor(make_pipeline(preprocessor, Ridge()), 10, random_state=0).fit(X, columns["x"] ** 2)
    reordered = frame_type({"x": columns["x"], "extra": columns["x"], "kind": columns["kind"]})
    assert_array_equal(model.predict_interval(reordered, 0.5), model.predict_interval(X, 0.5))
    with pytest.raises(ValueError, match=r"lacks columns.*'x'"):
        model.predict(frame_type({"kind": ["a"]}))


def test_members_can_be_text_pipelines(rng):
    documents = [" ".join(rng.choice(["good", "bad", "film"], 5)) for _ in range(80)]
    y = [document.count("good") + rng.normal() for document in documents]
    model = hr.BaggingRegressor(make_pipeline(CountVectorizer(), Ridge()), 20, random_state=0).fit(documents, y)
    positive_interval, negative_interval = model.predict_interval(["good " * 5, "bad " * 5], 0.5)
    assert positive_interval[0] > negative_interval[1]


def test_columns_that_the_members_drop_have_no_effect(rng):
    X, y = simulate_heteroscedastic_data(rng, 400)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "outcome": y})
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), Ridge())
    for estimator in (pipeline, TransformedTargetRegressor(pipeline)):
        model = hr.BaggingRegressor(estimator, 10, random_state=0).fit(frame, y)
        assert_array_equal(model.predict_interval(frame.assign(outcome="unknown")), model.predict_interval(frame))


@pytest.mark.parametrize("estimator", [Ridge(), DecisionTreeRegressor(max_depth=3), KNeighborsRegressor()])
@pytest.mark.parametrize("dtypes", [{}, {"a": "int64", "b": "bool"}, {"a": "Float64"}])
def test_converting_a_frame_to_an_array_does_not_change_the_members(rng, estimator, dtypes):
    X = pd.DataFrame(5 * rng.normal(size=(1200, 4)), columns=list("abcd")).astype(dtypes)
    y = rng.normal(size=1200)
    model = hr.BaggingRegressor(estimator, 5, max_features=3).fit(X, y)
    assert_array_equal(model.estimators_[0].feature_names_in_, X.columns[model.estimators_features_[0]])
    member_predictions = [
        member.predict(X.iloc[:, columns])
        for member, columns in zip(model.estimators_, model.estimators_features_, strict=True)
    ]
    assert_allclose(model.predict(X[list("dcba")]), np.mean(member_predictions, axis=0))


def test_ambiguous_or_mismatched_frames_raise_or_warn(rng):
    X = pd.DataFrame(rng.normal(size=(60, 2)), columns=["a", "b"])
    y = rng.normal(size=60)
    model = hr.BaggingRegressor(Ridge(), 20).fit(X, y)
    duplicated_columns = X[["a", "a", "b"]]
    with pytest.raises(ValueError, match="more than one column called 'a'"):
        model.predict(duplicated_columns)
    with pytest.raises(ValueError, match="more than one column called 'a'"):
        model.fit(duplicated_columns, y)
    with pytest.raises(ValueError, match="X is empty"):
        model.predict_interval(X[:0])
    with pytest.raises(ValueError, match="lacks columns"):
        model.predict(X.set_axis([0, 1], axis=1))
    with pytest.warns(UserWarning, match="feature names"):
        model.fit(X.to_numpy(), y).predict(X)


def test_tree_with_named_categorical_features_receives_the_frame(rng):
    X = pd.DataFrame({"x": rng.normal(size=200), "kind": rng.integers(5, size=200)})
    y = X["kind"] % 2
    model = hr.BaggingRegressor(DecisionTreeRegressor(categorical_features=["kind"]), 20).fit(X, y)
    assert_allclose(model.predict(X), y)


def test_identifier_column_does_not_displace_informative_columns(rng):
    X = pd.DataFrame({"x": rng.random(1200), "customer": [f"customer {index}" for index in range(1200)]})
    y = 5 * X["x"] + 0.3 * rng.normal(size=1200)
    model = hr.BaggingRegressor(random_state=0).fit(X[:800], y[:800])
    assert model.score(X[800:], y[800:]) > 0.9


def test_reusing_the_encoded_table_does_not_change_the_error_model(rng, monkeypatch):
    X, y = simulate_mixed_regression(rng, 100)
    model = hr.BaggingRegressor(n_estimators=20, random_state=0)
    with monkeypatch.context() as patch:
        patch.delattr("hedgerow._bagging.error_model.read_table")
        actual = model.fit(X, y).predict_interval(X, 0.8)
    monkeypatch.setattr("hedgerow._bagging.error_model._can_reuse_table", lambda *_: False)
    assert_array_equal(actual, model.fit(X, y).predict_interval(X, 0.8))
