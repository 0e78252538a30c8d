"""How weights change the rows that each tree, or each member of a bagging ensemble, is fitted on."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

import hedgerow as hr
from tests.helpers.forest_cases import make_coin_flip_data


@pytest.mark.parametrize("model", [hr.ExtraTreesClassifier(), hr.RandomForestClassifier(bootstrap=False)], ids=repr)
def test_class_weights_apply_without_bootstrap(rng, model):
    X, y, queries = make_coin_flip_data(rng)
    model.set_params(class_weight={0: 1, 1: 9}, random_state=0).fit(X, y)
    assert model.predict(queries).mean() > 0.9


@pytest.mark.parametrize("model", [hr.RandomForestRegressor(20), hr.BaggingRegressor(DummyRegressor(), 20)], ids=repr)
def test_outlying_weights_do_not_shrink_sample(rng, model):
    X = rng.random((1000, 2))
    y = rng.random(1000)
    model.set_params(random_state=0).fit(X, y, sample_weight=np.r_[[1e12] * 3, np.ones(997)])
    assert np.mean([len(np.unique(rows)) for rows in model.estimators_samples_]) == pytest.approx(632, rel=0.03)


@pytest.mark.parametrize("positive_count", [1, 10])
def test_every_row_of_rare_class_has_out_of_bag_prediction(positive_count):
    y = np.arange(500) < positive_count
    forest = hr.RandomForestClassifier(class_weight="balanced", oob_score=True, random_state=0)
    assert np.isfinite(forest.fit(np.arange(500)[:, None], y).oob_decision_function_).all()


def test_inclusion_probability_is_proportional_to_weight_up_to_cap(rng):
    X = rng.random((500, 1))
    y = rng.random(500)
    weights = np.repeat([0.0, 1, 2, 4, 40], 100)
    forest = hr.RandomForestRegressor(400, max_depth=1, random_state=0).fit(X, y, weights)
    inclusion = np.mean([np.isin(np.arange(500), rows) for rows in forest.estimators_samples_], axis=0)
    expected = np.minimum((1 - np.exp(-1)) * weights[::100] / weights[100:].mean(), 0.8)
    assert_allclose(inclusion.reshape(5, 100).mean(axis=1), expected, rtol=0.06)


@pytest.mark.parametrize(
    "model",
    [hr.RandomForestRegressor(400, min_samples_split=10**6), hr.BaggingRegressor(DummyRegressor(), 400)],
    ids=repr,
)
def test_constant_members_estimate_weighted_mean(rng, model):
    y = rng.random(1000)
    weights = np.exp(5 * y)
    prediction = model.set_params(random_state=0).fit(y[:, None], y, weights).predict([[0.5]])
    assert prediction[0] == pytest.approx(np.average(y, weights=weights), abs=0.002)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 3], ids=["rows", "groups"])
@pytest.mark.parametrize("model", [hr.RandomForestRegressor(60), hr.BaggingRegressor(LinearRegression(), 60)], ids=repr)
def test_out_of_bag_prediction_excludes_members_fitted_on_any_row_of_unit(rng, model, groups):
    X = rng.random((300, 2))
    y = rng.random(300)
    model.set_params(random_state=0).fit(X, y, rng.lognormal(size=300), groups)
    units = np.arange(300) if groups is None else groups
    is_out_of_bag = np.array([~np.isin(units, units[rows]) for rows in model.estimators_samples_])
    predictions = np.array([member.predict(X) for member in model.estimators_])
    assert_allclose(model.oob_prediction_, np.average(predictions, axis=0, weights=is_out_of_bag))


def test_bagging_applies_weights_to_members_without_sample_weight_support(rng):
    X, y, queries = make_coin_flip_data(rng)
    model = hr.BaggingClassifier(KNeighborsClassifier(), 20, random_state=0).fit(X, y, sample_weight=1 + 8 * y)
    assert model.predict_proba(queries)[:, 1].mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("model", [hr.RandomForestRegressor(30), hr.BaggingRegressor(n_estimators=10)], ids=repr)
def test_zero_weight_rows_have_no_effect_among_unequal_weights(rng, model):
    X = rng.random((200, 2))
    y = rng.random(200)
    weights = rng.lognormal(size=200) * (rng.random(200) < 0.7)
    model.set_params(random_state=0)
    expected = model.fit(X[weights > 0], y[weights > 0], weights[weights > 0]).predict(X)
    assert_allclose(model.fit(X, y, weights).predict(X), expected, atol=1e-12)


def test_weighted_trees_do_not_depend_on_thread_count_or_warm_start(rng):
    X = rng.random((2000, 3))
    y = rng.random(2000)
    weights = rng.lognormal(size=2000)
    expected = hr.RandomForestRegressor(12, n_jobs=1, random_state=0).fit(X, y, weights)
    actual = hr.RandomForestRegressor(1, n_jobs=3, random_state=0, warm_start=True).fit(X, y, weights)
    actual.set_params(n_estimators=12).fit(X, y, weights)
    assert_array_equal(actual.oob_prediction_, expected.oob_prediction_)


@pytest.mark.parametrize("seed", range(20))
def test_extreme_weights_on_small_tables_give_predictions_in_target_range(seed):
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(2, 12))
    X = rng.random((n_rows, 2))
    y = rng.random(n_rows)
    weights = 10.0 ** rng.uniform(-200, 0, n_rows)
    groups = np.arange(n_rows) % 2 if seed % 2 else None
    for model in (hr.RandomForestRegressor(20, honest=seed % 3 == 0), hr.BaggingRegressor(n_estimators=5)):
        predictions = model.set_params(random_state=seed).fit(X, y, weights, groups).predict(X)
        assert ((y.min() - 1e-12 <= predictions) & (predictions <= y.max() + 1e-12)).all()
