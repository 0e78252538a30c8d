"""The fitting, predictions and parameters of the bagging estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import hedgerow as hr
from tests.helpers.ensemble_data import simulate_heteroscedastic_data


def test_predictions_and_out_of_bag_means_match_a_reference_loop(rng):
    X, y = simulate_heteroscedastic_data(rng, 90)
    weights = rng.uniform(1, 9, 90)
    groups = np.arange(90) // 3
    model = hr.BaggingRegressor(make_pipeline(Ridge(20)), max_features=2, random_state=0)
    model.fit(X, y, sample_weight=weights, groups=groups)
    predictions = []
    oob_masks = []
    for rows, columns in zip(model.estimators_samples_, model.estimators_features_, strict=True):
        counts = np.bincount(rows, minlength=90)
        predictions.append(Ridge(20).fit(X[:, columns], y, sample_weight=counts).predict(X[:, columns]))
        oob_masks.append(np.bincount(groups, counts)[groups] == 0)
    assert_allclose(model.predict(X), np.mean(predictions, axis=0))
    assert_allclose(model.oob_prediction_, np.average(predictions, weights=oob_masks, axis=0))


@pytest.mark.parametrize("parameters", [{}, {"max_samples": 0.5}, {"max_samples": 0.5, "bootstrap": False}])
def test_standard_error_of_a_linear_model_matches_the_sandwich_estimator(rng, parameters):
    X, y = simulate_heteroscedastic_data(rng, 400)
    design = np.column_stack([np.ones(400), X])
    hat_matrix = design @ np.linalg.pinv(design)
    expected = np.sqrt(hat_matrix**2 @ (y - hat_matrix @ y) ** 2)
    model = hr.BaggingRegressor(LinearRegression(), 200, random_state=0, **parameters).fit(X, y)
    _, standard_errors = model.predict(X, return_std=True, of="mean")
    assert_allclose(standard_errors, expected, rtol=0.2)


def test_intervals_contain_an_extrapolated_prediction(rng):
    model = hr.BaggingRegressor(LinearRegression(), random_state=0).fit(*simulate_heteroscedastic_data(rng, 300))
    query = [[10, 0.5, 0.5]]
    lower, upper = model.predict_interval(query)[0]
    assert lower < model.predict(query)[0] < upper


def test_bounds_are_not_clipped_to_the_training_range(rng):
    X = rng.uniform(size=(500, 1))
    model = hr.BaggingRegressor(LinearRegression(), random_state=0).fit(X, 10 * X[:, 0] + rng.normal(size=500))
    queries = np.linspace(1, 1.5, 11)[:, None]
    assert (model.predict_interval(queries)[:, 1] - 10 * queries[:, 0]).min() > 1.3


def test_member_samples_may_lack_classes(rng):
    X = rng.normal(size=(20, 2))
    y = np.r_[0, np.ones(18), 2]
    probabilities = hr.BaggingClassifier(LogisticRegression(), random_state=0).fit(X, y).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == 1).all()


def test_results_do_not_depend_on_the_thread_count(rng):
    X, y = simulate_heteroscedastic_data(rng, 1200)
    Y = np.column_stack([y, -y])
    estimator = DecisionTreeRegressor(max_features=1)
    serial = hr.BaggingRegressor(estimator, 10, n_jobs=1, random_state=0).fit(X, Y)
    parallel = hr.BaggingRegressor(estimator, 10, n_jobs=2, random_state=0).fit(X, Y)
    assert_array_equal(serial.predict_interval(X), parallel.predict_interval(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: hr.BaggingRegressor(LogisticRegression()).fit(X, y), "Use BaggingClassifier"),
        (lambda X, y: hr.BaggingRegressor(Ridge).fit(X, y), "estimator must be"),
        (lambda X, y: hr.BaggingRegressor(bootstrap=False).fit(X, y).predict_interval(X), "bootstrap=True"),
        (lambda X, y: hr.BaggingRegressor(bootstrap=False, max_samples=99).fit(X, y), "at most the 50"),
        (lambda X, y: hr.BaggingRegressor(base_estimator=Ridge()), r"BaggingRegressor\.__init__"),
        (lambda X, y: hr.BaggingClassifier(base_estimator=Ridge()), r"BaggingClassifier\.__init__"),
    ],
)
def test_invalid_calls_raise_errors_that_name_the_parameter(rng, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(*simulate_heteroscedastic_data(rng, 50))


@pytest.mark.parametrize("labels", [[1, 2], ["a", "b"]])
def test_member_class_weight_is_keyed_by_the_original_labels(rng, labels):
    X = rng.normal(size=(200, 2))
    y = rng.choice(labels, 200)
    estimator = LogisticRegression(class_weight={labels[0]: 20})
    assert hr.BaggingClassifier(estimator, 5).fit(X, y).predict_proba(X)[:, 0].mean() > 0.9


def test_metadata_routing_does_not_change_a_weighted_fit(rng):
    X, y = simulate_heteroscedastic_data(rng, 60)
    weights = y**2
    expected = hr.BaggingRegressor(make_pipeline(Ridge()), 3, random_state=0).fit(X, y, weights).predict(X)
    with config_context(enable_metadata_routing=True):
        estimator = make_pipeline(Ridge().set_fit_request(sample_weight=True))
        actual = hr.BaggingRegressor(estimator, 3, random_state=0).fit(X, y, weights).predict(X)
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_deferred_error_model_uses_a_copy_of_the_inputs_that_is_not_pickled(rng, container):
    values = rng.normal(size=(300, 3))
    X = container(values)
    y = rng.normal(size=300)
    queries = container(values[:9] + 1)
    training_value_bytes = values[7, 1].tobytes()
    immediate, deferred, pickled = (hr.BaggingRegressor(Ridge(), 20, random_state=0).fit(X, y) for _ in range(3))
    expected = immediate.predict_interval(queries)

    getattr(X, "iloc", X)[:] = 0
    assert_array_equal(deferred.predict_interval(queries), expected)
    serialized = pickle.dumps(pickled)
    assert_array_equal(pickle.loads(serialized).predict_interval(queries), expected)
    assert training_value_bytes not in serialized


@pytest.mark.parametrize("n_jobs", [1, 2, 9])
def test_batched_prediction_matches_the_mean_of_the_members(rng, n_jobs):
    X = rng.normal(size=(50, 2))
    queries = rng.normal(size=(4000, 2))
    Y = X @ rng.normal(size=(2, 400))
    model = hr.BaggingRegressor(Ridge(), 3, bootstrap=False, n_jobs=n_jobs).fit(X, Y)
    expected = np.mean([member.predict(queries) for member in model.estimators_], axis=0)
    assert_allclose(model.predict(queries), expected)
