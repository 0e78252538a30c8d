"""Forests on data frames, dates, nullable dtypes and sparse matrices."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hedgerow as hr
from tests.helpers.forest_cases import fit_single_tree


@pytest.fixture
def mixed_data(rng):
    n_rows = 120
    frame = pd.DataFrame(
        {
            "town": rng.choice(["Åre", "Bree", "", "<b>Cork</b>", "Derry"], n_rows),
            "pet": rng.choice(["cat", "dog"], n_rows),
            "rooms": pd.array(rng.integers(1, 6, n_rows), dtype="Int64"),
            "garden": pd.array(rng.random(n_rows) < 0.5, dtype="boolean"),
            "sold": pd.to_datetime(1.7e9 + rng.integers(10**7, size=n_rows), unit="s", utc=True),
            "built": pd.to_datetime(rng.integers(-9000, 9000, size=n_rows), unit="D"),
            "listed": pd.to_timedelta(rng.integers(10**6, size=n_rows), unit="s"),
        }
    )
    X = frame.mask(rng.random(frame.shape) < 0.1)
    y = rng.integers(3, size=n_rows)
    return X, y


CONVERTERS = {
    "objects": lambda X: X.astype(object),
    "categoricals": lambda X: X.astype(
        {"town": pd.CategoricalDtype(["unused", *X["town"].dropna().unique()]), "pet": "category"}
    ),
    "arrow-backed": lambda X: X.copy().convert_dtypes(dtype_backend="pyarrow"),
    "other time zone and resolution": lambda X: X.assign(
        sold=X["sold"].dt.tz_convert("Asia/Kolkata").dt.as_unit("ns"), listed=X["listed"].dt.as_unit("ms")
    ),
    "floats": lambda X: X.astype({"rooms": "float32", "garden": "Float64"}),
    "date objects": lambda X: X.assign(built=X["built"].dt.date),
    "reversed index": lambda X: X.set_axis(X.index[::-1]),
    "polars": pl.from_pandas,
    "polars categoricals": lambda X: pl.from_pandas(X).cast(
        {"town": pl.Categorical, "pet": pl.Enum(["cat", "dog"]), "built": pl.Date}
    ),
    "pyarrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
    "pyarrow chunks and dictionaries": lambda X: pa.concat_tables(
        pa.Table.from_pandas(chunk.astype({"town": "category"}), preserve_index=False) for chunk in (X[:50], X[50:])
    ),
    "object array": lambda X: X.to_numpy(dtype=object),
    "lists": lambda X: X.to_numpy(dtype=object).tolist(),
}


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_every_table_format_gives_same_forest(mixed_data, convert):
    X, y = mixed_data
    original = X.copy()
    reference = hr.RandomForestClassifier(10, random_state=0).fit(X, y)
    converted = hr.RandomForestClassifier(10, random_state=0).fit(convert(X), y)
    assert (reference.feature_importances_ > 0).all()
    for forest, queries in [(converted, convert(X)), (converted, X), (reference, convert(X))]:
        assert_array_equal(forest.predict_proba(queries), reference.predict_proba(X))
    pd.testing.assert_frame_equal(X, original)


@pytest.mark.parametrize(
    "column",
    [
        pd.array([2**60, 2**60 + 1, None, 2**60 + 2], dtype="Int64"),
        pd.array([2**60, 2**60 + 1, None, 2**60 + 2], dtype=object),
        pd.to_datetime(1_700_000_000 * 10**9 + np.arange(4)),
        [datetime.date(1, 1, 1), datetime.date(9999, 12, 30), None, datetime.date(9999, 12, 31)],
        pd.cut([1, 2, 3, 4], 4),
    ],
)
def test_adjacent_values_of_any_dtype_are_separated(column, save_and_load):
    X = pd.DataFrame({"x": column})
    assert_array_equal(save_and_load(fit_single_tree(X, [0, 1, 2, 3])).predict(X), [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("training_column", "query_column", "message"),
    [
        (["1", "01", "3"], [1, 2, 3], "Text matches a number only if"),
        (["a", "b", "c"], [0, 1, 2], "Text matches a number only if"),
        ([1, 2, 3], ["1", "2", "x"], "must hold numbers, but holds text"),
        (pd.date_range("2024", periods=3), [1, 2, 3], "holds numbers, but the model was fitted on dates"),
        (
            pd.date_range("2024", periods=3, tz="UTC"),
            pd.date_range("2024", periods=3),
            "fitted on dates with a time zone",
        ),
        ([1.5, "?", 2.5], None, r"mixes text, such as '\?'"),
        ([[1], [2], [3]], None, "must hold numbers"),
    ],
)
def test_unreadable_column_is_named_in_error(training_column, query_column, message):
    X = pd.DataFrame({"x": training_column})
    with pytest.raises((ValueError, TypeError), match=f"Column 'x' of X.*{message}"):
        fit_single_tree(X, [0, 1, 2]).predict(pd.DataFrame({"x": query_column}))


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, bool])
def test_sparse_matrix_gives_same_forest_as_dense(rng, container, dtype):
    X = (rng.integers(-9, 9, size=(400, 40)) * (rng.random((400, 40)) < 0.2)).astype(dtype)
    y = X[:, :5].sum(axis=1) + rng.normal(size=400)
    dense_forest = hr.RandomForestRegressor(5, min_samples_split=6, random_state=0).fit(X, y)
    sparse_forest = hr.RandomForestRegressor(5, min_samples_split=6, random_state=0).fit(container(X), y)
    assert_array_equal(dense_forest.predict(container(X)), dense_forest.predict(X))
    in_bag = X[dense_forest.estimators_samples_[0]]
    expected = dense_forest.estimators_[0].predict(in_bag)
    assert_allclose(sparse_forest.estimators_[0].predict(in_bag), expected, atol=1e-12)


def test_sparse_duplicates_are_summed_without_modifying_input():
    X = sparse.csr_array(([1.0, 2.0, 0.0, 2.0], [0, 0, 0, 0], [0, 2, 3, 4]), shape=(3, 1))
    assert_array_equal(fit_single_tree(X, [3, 0, 2]).predict([[3], [0], [2]]), [3, 0, 2])
    assert X.nnz == 4


def test_sparse_matrix_is_not_densified(rng):
    n_rows = 20_000
    n_columns = 2_000_000  # a dense copy would take 320 GB
    y = rng.integers(2, size=n_rows)
    column_indices = np.column_stack([y, rng.integers(2, n_columns, size=n_rows)]).ravel()
    row_offsets = np.arange(0, 2 * n_rows + 1, 2)
    X = sparse.csr_array((np.ones(2 * n_rows), column_indices, row_offsets), shape=(n_rows, n_columns))
    tracemalloc.start()
    forest = hr.RandomForestClassifier(2, max_features=None, random_state=0).fit(X, y)
    assert forest.score(X, y) == forest.oob_score_ == 1
    assert tracemalloc.get_traced_memory()[1] < 50e6
    tracemalloc.stop()


@pytest.mark.parametrize("empty_column", [[None] * 3, np.full(3, np.nan), pd.to_datetime([None] * 3)])
def test_column_missing_in_training_accepts_any_dtype(empty_column):
    forest = fit_single_tree(pd.DataFrame({"x": [0, 1, 2], "note": empty_column}), [0, 1, 2])
    dates = pd.to_datetime(["2020-01-01 00:00", "2020-02-01 00:00", "2020-03-01 12:30"], utc=True)
    for note in (["a", None, "b"], dates, [1, 2, 3]):
        assert_array_equal(forest.predict(pd.DataFrame({"x": [0, 1, 2], "note": note})), [0, 1, 2])


def test_series_parameters_are_aligned_by_column_name(rng):
    X = pd.DataFrame(rng.integers(9, size=(99, 2)), columns=["a", "b"])
    forest = fit_single_tree(X, X["a"], monotonic_cst=pd.Series({"b": -1, "a": 0}))
    assert forest.score(X, X["a"]) == 1
    forest = fit_single_tree(X, X["a"].astype("category"), categorical_features=pd.Series({"b": True, "a": False}))
    assert not forest.estimators_[0].tree_.categories_right


@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "u2", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_wide_matrix_gives_same_leaves_as_tuple_of_columns(rng, dtype, order):
    X = np.asarray(rng.integers(4, size=(80, 900)), dtype, order)
    if X.dtype.kind == "f":
        X[rng.random(X.shape) < 0.2] = np.nan
    forest = hr.RandomForestRegressor(5, max_features=30, random_state=0).fit(X, rng.normal(size=80))
    expected = forest._fitted.find_leaves(tuple(X[::-1].T), n_threads=1).T
    assert_array_equal(forest.apply(X[::-1]), expected)


@pytest.mark.parametrize("n_rows", [50, 5000])
@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_many_columns_of_mixed_dtypes_are_read_exactly(rng, n_rows, make_frame):
    dtypes = ["f8", "f4", "i8", "u1", "?"]
    columns = {}
    for index in range(70):
        dtype = dtypes[index % 5]
        columns[f"x{index}"] = rng.integers(2 if dtype == "?" else 99, size=n_rows).astype(dtype)
    matrix = np.column_stack(list(columns.values()))
    y = rng.normal(size=n_rows)
    # Column x2 has the same order as in `matrix`, but float64 cannot represent its values.
    large_integers = [2**60 + int(value) for value in columns["x2"]]
    large_integers[3] = None
    matrix[3, 2] = np.nan
    columns["x2"] = pd.array(large_integers, "Int64") if make_frame is pd.DataFrame else large_integers

    forest = hr.RandomForestRegressor(3, bootstrap=False, max_features=2, random_state=0)
    expected = forest.fit(matrix, y).apply(matrix)
    assert_array_equal(forest.fit(make_frame(columns), y).apply(make_frame(columns)), expected)
    reordered = {"extra": y} | dict(reversed(columns.items()))
    assert_array_equal(forest.apply(make_frame(reordered)), expected)
