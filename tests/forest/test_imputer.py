"""ForestImputer on arrays and data frames."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

import hedgerow as hr

# Every column is a function of the cluster, so imputation can be exact.
CLUSTERS = np.arange(120) % 3
COMPLETE = pd.DataFrame(
    {
        "text": np.array(["a", "b", "c"])[CLUSTERS],
        "category": pd.Categorical(np.array(["no", "yes", "yes"])[CLUSTERS]),
        "real": (CLUSTERS / 2).astype("float32"),
        "count": pd.array(10 * CLUSTERS, dtype="Int64"),
        "flag": pd.array(CLUSTERS == 1, dtype="boolean"),
        "day": pd.Timestamp("2024-02-28") + pd.to_timedelta(CLUSTERS, "D"),
        "zoned": pd.Timestamp("2024-01-01 09:30", tz="Asia/Tokyo") + pd.to_timedelta(CLUSTERS, "h"),
        "duration": pd.to_timedelta(CLUSTERS, "m"),
    }
)
INCOMPLETE = COMPLETE.mask((np.arange(120)[:, None] - np.arange(8)) % 11 == 0)
DATES = [datetime.date(2020, 1, day) for day in (1, 2, 3)]
OBJECT_VALUES = [[True, False, True], DATES, [1, 5, 9], [b"a", b"b", b"c"], [Decimal(1), Decimal(5), Decimal(9)]]


@pytest.mark.parametrize(
    "convert",
    [lambda X: X, lambda X: X.copy().convert_dtypes(dtype_backend="pyarrow"), pl.from_pandas, pa.table],
    ids=["pandas", "pandas on arrow", "polars", "pyarrow"],
)
def test_transform_preserves_frame_type_and_dtypes(convert):
    incomplete = convert(INCOMPLETE)
    imputer = hr.ForestImputer(random_state=0).fit(incomplete)
    reordered = convert(INCOMPLETE[INCOMPLETE.columns[::-1]].assign(extra=1))
    for X in (incomplete, reordered):
        result = imputer.transform(X)
        assert type(result) is type(incomplete)
        if isinstance(result, pa.Table):
            assert result.schema == incomplete.schema
            assert result.to_pydict() == convert(COMPLETE).to_pydict()
        else:
            assert result.equals(convert(COMPLETE))
    assert INCOMPLETE.isna().any().all()


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("name", list(COMPLETE))
def test_column_complete_in_training_is_imputed_in_single_row(make_frame, name, save_and_load):
    row = {key: [value] for key, value in pa.table(COMPLETE).to_pylist()[1].items()}
    imputer = save_and_load(hr.ForestImputer(10, random_state=0).fit(COMPLETE))
    result = imputer.transform(make_frame(row | {name: [None]}))
    assert pa.table(result)[name].to_pylist() == row[name]


def test_imputed_category_is_added_and_unseen_label_is_preserved():
    imputer = hr.ForestImputer(random_state=0).fit(COMPLETE)
    queries = COMPLETE[:2].assign(text=["unseen", None], category=pd.Categorical(["no", None])).set_axis([7, 7])
    result = imputer.transform(queries)
    assert list(result.text) == ["unseen", "b"]
    assert list(result.category) == ["no", "yes"]
    assert list(result.index) == [7, 7]


def test_lists_category_codes_and_dates_are_imputed():
    rows = [["a", 1.0], ["b", 5.0]] * 20 + [[None, 5.0], ["a", None]]
    assert hr.ForestImputer().fit_transform(rows)[-2:].tolist() == [["b", 5.0], ["a", 1.0]]
    codes = np.array([[0, 10]] * 20 + [[0, 20]] * 9 + [[0, 90]] * 9 + [[0, np.nan]])
    assert hr.ForestImputer(categorical_features=[1]).fit_transform(codes)[-1, 1] == 10
    dates = pl.DataFrame({"day": [datetime.date(2024, 1, 5)] * 9 + [None]})
    assert hr.ForestImputer().fit_transform(dates)["day"].to_list() == [datetime.date(2024, 1, 5)] * 10


def test_imputer_works_in_pipeline_and_is_independent_of_batch(rng):
    X, y = load_wine(return_X_y=True)
    X = np.where(rng.random(X.shape) < 0.2, np.nan, scale(X))
    pipeline = make_pipeline(hr.ForestImputer(20, random_state=0), LogisticRegression()).fit(X, y)
    imputer = pipeline[0]
    assert pipeline.score(X, y) > 0.95
    assert_array_equal(imputer.transform(X[5:6]), imputer.transform(X)[5:6])
    assert list(imputer.set_output(transform="pandas").transform(X)) == [f"x{index}" for index in range(13)]


def test_empty_column_and_invalid_parameter_are_named_in_errors():
    with pytest.raises(ValueError, match="'real' of X has no finite value"):
        hr.ForestImputer().fit(COMPLETE.assign(real=np.nan))
    with pytest.raises(ValueError, match="max_features"):
        hr.ForestImputer(max_features=7.5).fit(COMPLETE)


@pytest.mark.parametrize(
    ("make_frame", "make_column", "is_declared_categorical"),
    [
        (pd.DataFrame, lambda: pd.Series(pd.Categorical(pd.to_datetime(DATES))), False),
        (pd.DataFrame, lambda: pd.Series(pd.cut([0, 5, 9], 3)), False),
        (pd.DataFrame, lambda: pd.Series(pd.to_datetime(DATES)), True),
        *((pd.DataFrame, lambda values=values: pd.Series(values, dtype=object), False) for values in OBJECT_VALUES),
        (pd.DataFrame, lambda: pd.Series([0, 1.5, 3], dtype="Sparse[float]"), False),
        (pl.DataFrame, lambda: pl.Series(DATES), True),
        (pl.DataFrame, lambda: pl.Series(list("abc"), dtype=pl.Enum(list("cba"))), False),
        (pl.DataFrame, lambda: pl.Series(list(map(Decimal, ["1.50", "2.25", "3.00"]))), False),
        (pl.DataFrame, lambda: pl.Series([0, 2**63, 2**64 - 1], dtype=pl.UInt64), False),
        (pa.table, lambda: pa.array([1, 5, 9], pa.duration("s")), False),
        (pa.table, lambda: pa.array([1, 5, 9]).dictionary_encode(), False),
    ],
)
def test_imputed_values_have_type_of_observed_values(make_frame, make_column, is_declared_categorical):
    values = make_column()
    indices = CLUSTERS.tolist()
    if isinstance(values, pd.Series):
        complete = values.take(indices).reset_index(drop=True)
        incomplete = complete.where(np.arange(120) > 2)
    else:
        take_values = values.gather if isinstance(values, pl.Series) else values.take
        complete = take_values(indices)
        incomplete = take_values([None] * 3 + indices[3:])
    categorical_features = ["c"] if is_declared_categorical else "from_dtype"
    imputer = hr.ForestImputer(10, categorical_features=categorical_features, random_state=0)
    actual = imputer.fit_transform(make_frame({"cluster": CLUSTERS, "c": incomplete}))
    expected = make_frame({"cluster": CLUSTERS, "c": complete})
    assert actual.equals(expected)
    assert list(map(type, actual["c"])) == list(map(type, expected["c"]))


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, pa.table])
def test_single_row_preserves_dtypes_of_missing_columns(convert):
    incomplete = convert(INCOMPLETE)
    imputer = hr.ForestImputer(5, random_state=0).fit(incomplete)
    for index in range(8):
        row = incomplete[index : index + 1]
        assert pa.table(imputer.transform(row)).schema.types == pa.table(row).schema.types
