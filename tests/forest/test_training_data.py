"""What a saved or pickled forest contains of its training table."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge

import hedgerow as hr
from hedgerow._data import read_query_table
from tests.compatibility.model_cases import compute_derived_values

FORESTS = [
    hr.RandomForestRegressor(30),
    hr.RandomForestRegressor(30, max_depth=2),
    hr.RandomForestRegressor(1),
    hr.RandomForestClassifier(30, class_weight="balanced"),
    hr.ExtraTreesRegressor(30, bootstrap=True),
    hr.RandomForestRegressor(30, split="oblique"),
    hr.RandomForestRegressor(30, leaf="linear"),
    hr.RandomForestClassifier(30, leaf="logistic"),
    hr.RandomForestClassifier(30, leaf="naive_bayes"),
    hr.KernelForestRegressor(30),
    hr.KernelForestRegressor(30, partition="centered"),
]
OTHER_ENSEMBLES = [hr.BaggingRegressor(n_estimators=10), hr.BaggingRegressor(Ridge(), 10), hr.UnsupervisedForest(30)]


def fit_model(model, rng):
    X = rng.normal(size=(300, 4))
    y = X[:, 0] + rng.normal(size=300)
    fitted = clone(model).set_params(random_state=1).fit(X, y > 0.5 if is_classifier(model) else y)
    return fitted, X, y


def round_trip_pickle(model):
    return pickle.loads(pickle.dumps(model))


def collect_arrays(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict):
        yield from collect_arrays(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from collect_arrays(item)


@pytest.mark.parametrize("model", FORESTS + OTHER_ENSEMBLES, ids=repr)
def test_no_value_of_x_is_stored_verbatim_or_rescaled(model, rng):
    model, X, _ = fit_model(model, rng)
    pickled = pickle.dumps(model)
    assert not any(value.tobytes() in pickled for value in X.ravel())
    for array in collect_arrays(model.__getstate__()):
        if len(X) not in array.shape:
            continue
        for vector in np.moveaxis(array, array.shape.index(len(X)), -1).reshape(-1, len(X)):
            if vector.dtype.kind == "f" and np.ptp(vector) > 0:
                assert np.abs(np.corrcoef(vector, X.T)[0, 1:]).max() < 0.999


def test_file_depends_on_x_only_through_splits(rng, tmp_path):
    """Moving values within the intervals between thresholds leaves the same file."""
    X = rng.integers(4, size=(400, 3)).astype(float)
    forest = hr.RandomForestRegressor(50, max_depth=2, random_state=0).fit(X, X[:, 0] + 3 * X[:, 1])
    hr.save(forest, tmp_path / "first.hr")
    assert forest.feature_importances_[2] == 0
    forest._fitted.features = np.column_stack([X[:, :2] + rng.uniform(-0.4, 0.4, (400, 2)), rng.normal(size=400)])
    hr.save(forest, tmp_path / "second.hr")
    assert (tmp_path / "first.hr").read_bytes() == (tmp_path / "second.hr").read_bytes()


@pytest.mark.parametrize("model", FORESTS[:2] + FORESTS[3:], ids=repr)
def test_intervals_and_explanations_survive_two_round_trips(model, rng, save_and_load):
    model, X, y = fit_model(model, rng)
    loaded = save_and_load(round_trip_pickle(model))
    assert loaded.oob_score_ == model.oob_score_
    if getattr(model, "split", "axis") == "oblique":
        assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
        return
    assert_equal(compute_derived_values(loaded, X), compute_derived_values(model, X))
    if getattr(model, "leaf", None) == "constant" and not is_classifier(model):
        assert_array_equal(hr.importance(loaded, X, y, rng=0).mean, hr.importance(model, X, y, rng=0).mean)


def generate_column(kind, rng, row_count):
    extreme_reals = [-np.inf, -1e308, -5e-324, -0.0, 0.0, 5e-324, 1.0, np.nextafter(1, 2), np.inf, np.nan]
    match kind:
        case "real":
            return rng.normal(size=row_count).astype(np.float32)
        case "extreme":
            return rng.choice(extreme_reals, row_count)
        case "signed":
            return rng.choice(np.array([-(2**63), -(2**63) + 1, 0, 2**60, 2**60 + 1, 2**63 - 1]), row_count)
        case "unsigned":
            return rng.choice(np.array([0, 1, 2**63, 2**63 + 1, 2**64 - 1], np.uint64), row_count)
        case "nullable":
            return pd.array(rng.choice(np.array([None, -(2**60), 2**60, 2**60 + 1]), row_count), "Int64")
        case "missing or constant":
            return rng.choice([np.nan, 7], row_count)
    return pd.Categorical.from_codes(rng.integers(-1, kind, row_count), [f"level {index}" for index in range(kind)])


@given(
    seed=st.integers(0, 10**6),
    kinds=st.lists(
        st.sampled_from(["real", "extreme", "signed", "unsigned", "nullable", "missing or constant", 2, 5, 200]),
        min_size=1,
        max_size=4,
    ),
    model_class=st.sampled_from([hr.RandomForestRegressor, hr.ExtraTreesRegressor]),
    max_depth=st.sampled_from([1, 3, None]),
)
def test_stored_positions_reproduce_training_leaves(seed, kinds, model_class, max_depth):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({f"x{index}": generate_column(kind, rng, 150) for index, kind in enumerate(kinds)})
    forest = model_class(40, max_depth=max_depth, random_state=seed).fit(X, rng.normal(size=150))
    loaded = round_trip_pickle(forest)._fitted
    assert loaded.positions is not None
    assert_array_equal(loaded.find_training_leaves(0, 40, 1).T, forest.apply(X))


@pytest.mark.parametrize("dtype", [np.float32, np.int8, bool, np.int64])
@pytest.mark.parametrize("density", [0, 0.02, 0.5])
def test_stored_positions_of_sparse_matrix_stay_sparse(rng, dtype, density):
    values = rng.integers(-3, 4, size=(300, 40)) * (rng.random((300, 40)) < density)
    if dtype is np.int64:
        values <<= 60
    X = sparse.csr_array(values.astype(dtype))
    forest = hr.RandomForestRegressor(60, random_state=0).fit(X, rng.normal(size=300))
    loaded = round_trip_pickle(forest)._fitted
    assert loaded.positions.nbytes < 2 * X.nnz + 200
    assert_array_equal(loaded.find_training_leaves(0, 60, 1).T, forest.apply(X))


def test_smaller_of_positions_and_leaf_indices_is_stored(rng):
    X = rng.normal(size=(500, 5))
    y = rng.normal(size=500)
    assert round_trip_pickle(hr.RandomForestRegressor(2).fit(X, y))._fitted.positions is None
    assert round_trip_pickle(hr.RandomForestRegressor(50).fit(X, y))._fitted.leaf_indices is None


@pytest.mark.parametrize("model", FORESTS, ids=repr)
def test_drop_training_data_preserves_predictions_and_removes_per_row_arrays(model, rng, save_and_load):
    model, X, _ = fit_model(model, rng)
    dropped = model.drop_training_data()
    method = "predict_proba" if is_classifier(model) else "predict"
    for copy in (dropped, save_and_load(dropped), round_trip_pickle(dropped).drop_training_data()):
        assert_array_equal(getattr(copy, method)(3 * X), getattr(model, method)(3 * X))
        assert not any(300 in array.shape for array in collect_arrays(copy.__getstate__()))
        for name in ("predict_interval", "predict_set", "weights"):
            if hasattr(copy, name):
                with pytest.raises(ValueError, match="drop_training_data"):
                    getattr(copy, name)(X)
        with pytest.raises(AttributeError, match="drop_training_data"):
            copy.oob_score_  # noqa: B018
    assert np.isfinite(model.oob_score_)


@pytest.mark.parametrize(
    "model",
    [hr.RandomForestRegressor(20, max_depth=1), hr.BaggingRegressor(hr.RandomForestRegressor(1, max_depth=1), 10)],
    ids=repr,
)
def test_encoding_of_unused_column_is_not_stored(model, rng):
    X = pd.DataFrame({"x": rng.normal(size=300), "diagnosis": "secret label", "born": pd.Timestamp("1971-02-03")})
    model = clone(model).fit(X, np.sign(X["x"]) + rng.normal(size=300) / 9)
    pickled = pickle.dumps(model)
    assert b"secret" not in pickled
    assert pickle.loads(pickled)._schema.get_encoding(2).origin == 0
    assert_array_equal(pickle.loads(pickled).predict_interval(X, 0.8), model.predict_interval(X, 0.8))


@pytest.mark.parametrize(
    "model", [hr.RandomForestRegressor(30), hr.ExtraTreesRegressor(30, bootstrap=True), hr.BaggingRegressor()], ids=repr
)
def test_identifiers_are_stored_as_digests_that_match_same_queries(model, rng, save_and_load):
    emails = [f"user{index}@example.com" for index in range(198)]
    X = pd.DataFrame({"x": rng.integers(3, size=200), "email": [*emails, "Aa@example.com", "aa@example.com"]})
    model = clone(model).set_params(random_state=0).fit(X, X["x"] + rng.normal(size=200))
    assert model._find_used_columns().all()
    assert b"example.com" not in pickle.dumps(model)
    loaded = save_and_load(save_and_load(model))
    for labels in (X["email"], " " + X["email"].str.upper(), X["email"].mask(X.index % 2 == 0, "new")):
        query = X.assign(email=labels)
        expected_codes = read_query_table(query, model._schema, model_name="").features[1]
        assert_array_equal(read_query_table(query, loaded._schema, model_name="").features[1], expected_codes)
        assert_array_equal(loaded.predict_interval(query), model.predict_interval(query))


def test_loaded_forest_relearns_unused_columns_for_importance_and_warm_start(rng, save_and_load):
    X = pd.DataFrame({"x": rng.normal(size=300), "day": pd.date_range("2024", periods=300).astype(str)})
    X["label"] = pd.cut(X["x"] + rng.normal(size=300) / 3, 5, labels=list("abcde")).astype(str)
    y = np.sign(X["x"]) + rng.normal(size=300) / 9
    forest = hr.RandomForestRegressor(20, max_depth=1, random_state=0, warm_start=True).fit(X, y)
    loaded = save_and_load(forest)
    assert loaded._schema.get_encoding(2).categories == ()
    expected = hr.importance(forest, X, y, "conditional", rng=0).mean
    assert_array_equal(hr.importance(loaded, X, y, "conditional", rng=0).mean, expected)
    for model in (loaded, forest):
        model.set_params(n_estimators=30, max_depth=None).fit(X, y)
    assert loaded.feature_importances_.all()
    assert_array_equal(loaded.oob_prediction_, forest.oob_prediction_)
