"""hr.predict_interval, hr.predict_quantiles and hr.predict_set on scikit-learn's meta-estimators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, QuantileTransformer, StandardScaler

import hedgerow as hr
from tests.helpers.ensemble_data import compute_coverage


@pytest.fixture
def log_normal_data(rng):
    X = rng.uniform(size=(150, 2))
    return X, np.exp(X[:, 0] + 0.3 * rng.normal(size=150))


def negate_target(regressor):
    return TransformedTargetRegressor(regressor, func=np.negative, inverse_func=np.negative)


@pytest.mark.parametrize("regressor", [hr.RandomForestRegressor(20), hr.GaussianProcessRegressor()])
def test_calls_pass_through_a_search_a_pipeline_and_a_log_transform(log_normal_data, regressor):
    X, y = log_normal_data
    log_regressor = TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)
    pipeline = make_pipeline(StandardScaler(), "passthrough", log_regressor)
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=2).fit(X, y)
    inner_model = search.best_estimator_[-1].regressor_
    scaled_X = search.best_estimator_[0].transform(X)
    expected_intervals = np.exp(inner_model.predict_interval(scaled_X, 0.8, of="mean"))
    assert_allclose(hr.predict_interval(search, X, 0.8, of="mean"), expected_intervals)
    expected_quantiles = np.exp(inner_model.predict_quantiles(scaled_X, 0.3))
    assert_allclose(hr.predict_quantiles(FrozenEstimator(search), X, 0.3), expected_quantiles)


def test_predict_set_passes_through_a_pipeline(log_normal_data):
    X, y = log_normal_data
    pipeline = make_pipeline(PCA(), hr.RandomForestClassifier()).fit(X, y > 1.6)
    assert_array_equal(hr.predict_set(pipeline, X, 0.8), pipeline[1].predict_set(pipeline[0].transform(X), 0.8))


def test_decreasing_transform_mirrors_the_levels(log_normal_data):
    X, y = log_normal_data
    negated = negate_target(hr.RandomForestRegressor()).fit(X, y)
    expected = -negated.regressor_.predict_quantiles(X, [0.1, 0.8, 0])
    assert_allclose(hr.predict_quantiles(negated, X, [0.9, 0.2, 1]), expected)
    assert_allclose(hr.predict_interval(negated, X), hr.predict_quantiles(negated, X, [0.025, 0.975]))

    negated_twice = negate_target(negated).fit(X, y)
    expected = negated_twice.regressor_.regressor_.predict_quantiles(X, [0.2, 0.7])
    assert_allclose(hr.predict_quantiles(negated_twice, X, [0.2, 0.7]), expected)


@pytest.mark.parametrize(
    "transformer",
    [
        FunctionTransformer(np.sqrt, np.square),
        FunctionTransformer(np.reciprocal, np.reciprocal),
        PowerTransformer("box-cox"),
        QuantileTransformer(n_quantiles=20),
    ],
)
def test_quantiles_outside_the_range_of_the_transform_stay_monotone(rng, transformer):
    X = rng.uniform(size=(60, 1))
    y = rng.uniform(size=60) ** 2 + 1e-3
    model = TransformedTargetRegressor(hr.GaussianProcessRegressor(), transformer=transformer).fit(X, y)
    quantiles = hr.predict_quantiles(model, X, [1e-9, 1e-3, 0.3, 0.5, 0.7, 0.999, 1 - 1e-9])
    assert quantiles.min() >= 0
    assert (np.diff(quantiles) >= -1e-4 * quantiles[:, 1:] - 1e-9).all()
    assert_allclose(quantiles[:, 3], model.predict(X))


def test_multiple_outputs_are_supported_unless_the_transform_mixes_them(log_normal_data):
    X, y = log_normal_data
    Y = np.column_stack([y, 50 * X[:, 1]])
    model = TransformedTargetRegressor(hr.RandomForestRegressor(), transformer=StandardScaler()).fit(X, Y)
    scaler = model.transformer_
    expected = model.regressor_.predict_interval(X) * scaler.scale_[:, None] + scaler.mean_[:, None]
    assert_allclose(hr.predict_interval(model, X), expected)
    with pytest.raises(ValueError, match="mixes the outputs"):
        hr.predict_interval(model.set_params(transformer=PCA()).fit(X, Y), X)


def test_model_without_intervals_or_search_without_refit_raises(log_normal_data):
    X, y = log_normal_data
    with pytest.raises(TypeError, match=r"Ridge has no predict_interval.*Bagging"):
        hr.predict_interval(make_pipeline(Ridge()).fit(X, y), X)
    with pytest.raises(ValueError, match="refit=True"):
        hr.predict_interval(GridSearchCV(hr.RandomForestRegressor(2), {}, refit=False).fit(X, y), X)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("transformer", "lower_limit"),
    [
        (FunctionTransformer(np.log, np.exp), 10),
        (StandardScaler(), 0),
        (PowerTransformer(), 1),
        (FunctionTransformer(np.reciprocal, np.reciprocal), 7),
    ],
)
def test_bound_at_a_frequent_value_covers_it_after_the_inverse_transform(transformer, lower_limit, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(2000, 2))
    y = lower_limit + np.maximum(0, 10 * X[:, 0] - 7 + 2 * rng.normal(size=2000))
    model = TransformedTargetRegressor(hr.RandomForestRegressor(random_state=0), transformer=transformer)
    model.fit(X[:1000], y[:1000])
    assert compute_coverage(hr.predict_interval(model, X[1000:], 0.9), y[1000:]) > 0.87
