"""pandas arguments whose rows, or outputs, are in different orders."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier

import hedgerow as hr

FOREST_REGRESSOR = hr.RandomForestRegressor(5)
BAGGING_REGRESSOR = hr.BaggingRegressor(n_estimators=3)
GP_REGRESSOR = hr.GaussianProcessRegressor(optimize="map")
COKRIGING_REGRESSOR = hr.CoKrigingRegressor(optimize="map")
MULTIOUTPUT_ENSEMBLES = [
    FOREST_REGRESSOR,
    hr.RandomForestClassifier(5),
    hr.ExtraTreesRegressor(5),
    hr.KernelForestRegressor(5),
    BAGGING_REGRESSOR,
]
ENSEMBLES = [*MULTIOUTPUT_ENSEMBLES, hr.BaggingClassifier(n_estimators=3)]
GP_REGRESSORS = [GP_REGRESSOR, hr.GaussianProcessExperts(n_experts=1, optimize="map"), COKRIGING_REGRESSOR]
GAUSSIAN_PROCESSES = [
    *GP_REGRESSORS,
    hr.GaussianProcessClassifier(),
    hr.GaussianProcessOrdinal(),
    hr.GaussianProcessPoisson(),
]
ROW_ORDER_MESSAGE = r"same index labels in different orders.*to_numpy\(\)"


@pytest.fixture
def frame(rng):
    return pd.DataFrame(rng.random((30, 2)), columns=["a", "b"])


def create_target(model, X):
    return (X["a"] > 0.5).astype(int) if is_classifier(model) else (9 * X["a"]).round()


def shuffle_rows(data):
    return data.sample(frac=1, random_state=0)


@pytest.mark.parametrize("model", ENSEMBLES + GAUSSIAN_PROCESSES, ids=repr)
def test_fit_and_score_reject_permuted_index_and_match_other_indexes_by_position(model, frame):
    y = create_target(model, frame)
    model = clone(model).set_params(random_state=0)
    expected = model.fit(frame, y).score(frame, y)
    for method in (model.fit, model.score):
        for X, target in [(frame, shuffle_rows(y)), (shuffle_rows(frame), y)]:
            with pytest.raises(ValueError, match=ROW_ORDER_MESSAGE):
                method(X, target)
    with pytest.raises(ValueError, match="X and sample_weight"):
        model.score(frame, y, sample_weight=shuffle_rows(y + 1))
    for index in (frame.index + 1, frame.index.astype(str), pd.MultiIndex.from_product([range(10), range(3)])):
        assert model.fit(frame, y.set_axis(index)).score(frame, y.set_axis(index)) == expected


@pytest.mark.parametrize(
    ("model", "argument"),
    [
        *((model, argument) for model in ENSEMBLES for argument in ("sample_weight", "groups")),
        *((model, "noise_variance") for model in GP_REGRESSORS),
        (hr.GaussianProcessPoisson(), "exposure"),
    ],
    ids=repr,
)
def test_row_order_of_every_per_row_argument_is_checked(model, argument, frame):
    y = create_target(model, frame)
    permuted_arguments = {argument: shuffle_rows(frame["b"])}
    with pytest.raises(ValueError, match=f"y and {argument}"):
        clone(model).fit(frame.to_numpy(), y, **permuted_arguments)
    if argument in ("noise_variance", "exposure"):
        with pytest.raises(ValueError, match=f"X and {argument}"):
            clone(model).fit(frame, y).predict_interval(frame, **permuted_arguments)


@pytest.mark.parametrize("model", [FOREST_REGRESSOR, BAGGING_REGRESSOR, GP_REGRESSOR], ids=repr)
def test_row_order_of_dict_of_series_is_checked(model, frame):
    y = create_target(model, frame)
    with pytest.raises(ValueError, match=ROW_ORDER_MESSAGE):
        clone(model).fit(dict(frame), shuffle_rows(y))
    with pytest.raises(ValueError, match=ROW_ORDER_MESSAGE):
        clone(model).fit(frame, y).score(dict(frame), shuffle_rows(y))


def test_row_order_is_checked_in_importance_partial_fit_and_gradients(frame):
    y = frame["a"]
    gp = hr.GaussianProcessRegressor(optimize="map").fit(frame, y)
    calls = [
        lambda: hr.importance(hr.RandomForestRegressor(9).fit(frame, y), frame, shuffle_rows(y)),
        lambda: gp.partial_fit(frame, shuffle_rows(y)),
        lambda: gp.fit(frame, y, gradients=shuffle_rows(frame)),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=ROW_ORDER_MESSAGE):
            call()


@pytest.mark.parametrize("model", [*MULTIOUTPUT_ENSEMBLES, GP_REGRESSOR, COKRIGING_REGRESSOR], ids=repr)
def test_score_matches_outputs_by_name(model, frame, save_and_load):
    y = pd.DataFrame({"first": frame["a"] > 0.5, "second": frame["b"] > 0.3}).astype(int)
    model = save_and_load(clone(model).fit(frame, y))
    assert model.score(frame, y[["second", "first"]]) == model.score(frame, y) == model.score(frame, y.to_numpy())
    assert model.score(frame, y.set_axis(["c", "d"], axis=1)) == model.score(frame, y)
    with pytest.raises(ValueError, match="the outputs are"):
        model.score(frame, y.set_axis(["second", "d"], axis=1))


def test_importance_and_warm_starts_match_outputs_by_name(frame):
    y = pd.DataFrame({"first": frame["a"], "second": 5 * frame["b"]})
    y_swapped = y[["second", "first"]]
    forest = hr.RandomForestRegressor(20, random_state=0).fit(frame, y)
    expected_importances = hr.importance(forest, frame, y, rng=0).mean
    assert_array_equal(hr.importance(forest, frame, y_swapped, rng=0).mean, expected_importances)
    warm_started_forest = hr.RandomForestRegressor(10, random_state=0, warm_start=True).fit(frame, y)
    warm_started_forest.set_params(n_estimators=20).fit(frame, y_swapped)
    assert_array_equal(warm_started_forest.predict(frame), forest.predict(frame))
