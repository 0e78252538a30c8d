"""The behavior of all estimators: scikit-learn's contract and the accepted table types."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import hedgerow as hr

ESTIMATORS = [
    hr.RandomForestRegressor(10, random_state=0),
    hr.RandomForestClassifier(10, random_state=0),
    hr.ExtraTreesRegressor(10, random_state=0),
    hr.ExtraTreesClassifier(10, random_state=0),
    hr.GaussianProcessRegressor(),
    hr.GaussianProcessExperts(),
]
OTHER_ESTIMATORS = [
    hr.RandomForestRegressor(30, honest=True, random_state=0),
    hr.GaussianProcessRegressor(optimize="map", solver="vecchia", n_neighbors=10),
    hr.GaussianProcessRegressor(optimize="map", solver="inducing", n_inducing=30),
    hr.GaussianProcessClassifier(),
    hr.GaussianProcessOrdinal(),
    hr.GaussianProcessPoisson(),
    hr.CoKrigingRegressor(),
    hr.RandomForestRegressor(10, split="oblique", leaf="linear", random_state=0),
    hr.RandomForestClassifier(10, leaf="logistic", random_state=0),
    hr.KernelForestRegressor(10, random_state=0),
    hr.KernelForestRegressor(10, partition="uniform", random_state=0),
    hr.BaggingRegressor(n_estimators=10),
    hr.BaggingClassifier(n_estimators=10),
    hr.BaggingRegressor(Ridge(), 5),
    hr.UnsupervisedForest(10),
    hr.ForestImputer(5),
]


def get_expected_failed_checks(estimator):
    if isinstance(estimator, hr.GaussianProcessOrdinal):
        return {"check_classifiers_classes": "Text labels have no order, and the alphabet's would be wrong."}
    reason = "A bootstrap draws a repeated row's copies separately, and a weighted row as one."
    checks = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(checks, reason) if getattr(estimator, "bootstrap", False) else {}


@pytest.mark.filterwarnings("ignore:.*y does not vary")
@parametrize_with_checks(ESTIMATORS + OTHER_ESTIMATORS, expected_failed_checks=get_expected_failed_checks)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(params=ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def model(request):
    return clone(request.param)


@pytest.fixture
def data(rng):
    X = rng.integers(100, size=(60, 3)).astype(np.float64)
    return X, (X[:, 0] + X[:, 1] + rng.normal(size=60) * 20) // 70


def create_read_only_copy(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def create_unaligned_copy(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda X, dtype=dtype: X.astype(dtype)
            for dtype in ("f2", "f4", ">f8", "g", "i1", "u1", "i2", "u2", ">i4", "u4", "i8", "u8", "O")
        ),
        np.asfortranarray,
        np.ndarray.tolist,
        np.ma.masked_invalid,
        create_read_only_copy,
        create_unaligned_copy,
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        pd.DataFrame,
        lambda X: pd.DataFrame(X, columns=list("abc")).astype({"a": "Int64", "b": "float32", "c": "double[pyarrow]"}),
        lambda X: pl.DataFrame(X, schema=list("abc")),
        lambda X: pa.table(dict(zip("abc", X.T, strict=True))),
    ],
)
def test_every_table_type_gives_the_same_predictions(model, data, convert):
    X, y = data
    assert_array_equal(clone(model).fit(convert(X), y).predict(convert(X)), model.fit(X, y).predict(X))


@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_match_by_name(model, data, create_frame):
    X, y = data
    a, b, c = X.T
    with pytest.warns(hr.HedgerowWarning, match="taken in order"):
        expected = model.fit(create_frame({"a": a, "b": b, "c": c}), y).predict(X)
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert_array_equal(model.predict(create_frame({"c": c, "note": ["x"] * len(y), "a": a, "b": b})), expected)
    with pytest.raises(ValueError, match=r"lacks columns.*'b'"):
        model.predict(create_frame({"a": a, "B": b, "c": c}))


@pytest.mark.parametrize("create_frame", [lambda d: pd.DataFrame(d).convert_dtypes(), pl.DataFrame, pa.table])
def test_nulls_are_missing_values(create_frame):
    table = create_frame({"a": [1, None, 1, None], "b": [True, False, None, True]})
    assert_array_equal(
        hr.RandomForestRegressor(1, bootstrap=False).fit(table, [0, 1, 0, 1]).predict(table), [0, 1, 0, 1]
    )
    with pytest.raises(ValueError, match="NaN at row 1, column 'a'"):
        hr.GaussianProcessRegressor().fit(table, [0, 1, 0, 1])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones(3), [0, 1, 0], "must be 2-D"),
        (np.ones((3, 2, 2)), [0, 1, 0], "must be 2-D"),
        (np.ones((0, 2)), [], "X is empty"),
        (np.ones((3, 0)), [0, 1, 0], "X is empty"),
        ([[1, 2], [3]], [0, 1], "not a regular array"),
        (np.ones((3, 2)), [0, 1], "y has 2 values for 3 rows"),
        (np.ones((3, 2)), [0, np.nan, 1], "NaN at row 1"),
        (np.ones((3, 2)), [0, 1, np.inf], "infinity at row 2"),
        (np.ones((3, 2)), [0, None, 1], "NaN.* at row 1"),
        (np.ones((3, 2)), pd.Series([0, None, 1], dtype="Int64"), "NaN.* at row 1"),
        (np.ones((3, 2)), np.ma.masked_equal([0, 7, 1], 7), "NaN at row 1"),
        (np.ones((3, 2)) * 1j, [0, 1, 0], "Complex"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "more than one column called 'a'"),
    ],
)
def test_invalid_data_raises_and_leaves_the_model_unfitted(model, X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict([[0, 0]])


def test_columns_match_by_integer_label(model, data):
    X = pd.DataFrame(data[0])
    y = data[1]
    assert_array_equal(model.fit(X, y).predict(X[[2, 0, 1]]), model.predict(X))
    assert not hasattr(model, "feature_names_in_")


def test_pickle_preserves_the_predictions(model, data):
    X, y = data
    assert_allclose(pickle.loads(pickle.dumps(model.fit(X, y))).predict(X), model.predict(X), rtol=1e-12)
