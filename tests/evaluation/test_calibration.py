"""`calibration`, compared with closed forms and numerical integration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hedgerow as hr


class FixedDistributionModel:
    """A third-party model that has only `predict_interval`, and predicts one distribution for all rows."""

    def __init__(self, distribution):
        self.distribution = distribution

    def predict_interval(self, X, confidence_level):
        return np.tile(self.distribution.interval(confidence_level), (len(X), 1))


def test_normal_prediction_is_scored_exactly(rng):
    X = rng.normal(size=(500, 2))
    y = np.sin(X[:, 0]) + 0.2 * rng.standard_t(3, 500)
    model = make_pipeline(StandardScaler(), hr.GaussianProcessRegressor(optimize="map")).fit(X[:150], y[:150])
    X_test = X[150:]
    y_test = y[150:]
    result = hr.calibration(model, X_test, y_test, [0.9, 0.5])

    mean, std = model.predict(X_test, return_std=True)
    z = (y_test - mean) / std
    expected_crps = std * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
    assert_allclose(result.crps, expected_crps.mean(), rtol=1e-9)
    assert_allclose(result.log_density, stats.norm.logpdf(y_test, mean, std).mean(), rtol=1e-9)
    critical_values = stats.norm.ppf([[0.95], [0.75]])
    is_covered = abs(z) <= critical_values
    assert_allclose(result.coverage, is_covered.mean(axis=1))
    assert_allclose(result.coverage_interval, hr.proportion_interval(is_covered.sum(axis=1), len(y_test)))
    assert_allclose(result.width, 2 * critical_values[:, 0] * std.mean())
    mean_distances = (std * (abs(z) - critical_values).clip(0)).mean(axis=1)
    penalty_factors = np.array([20, 4])  # 2 / (1 - level)
    assert_allclose(result.interval_score, result.width + penalty_factors * mean_distances)


def test_skewed_prediction_is_scored_approximately(rng):
    distribution = stats.gamma(3)
    y = distribution.rvs(4000, random_state=rng)
    result = hr.calibration(FixedDistributionModel(distribution), y, y)
    grid = np.linspace(0, 30, 3001)
    expected_crps = integrate.trapezoid((distribution.cdf(grid) - (grid >= y[:, None])) ** 2, grid).mean()
    assert result.crps == pytest.approx(expected_crps, rel=2e-3)
    assert result.log_density == pytest.approx(distribution.logpdf(y).mean(), abs=0.01)


def test_counts_are_scored_by_probability_mass(rng):
    y = rng.poisson(2, 4000)
    result = hr.calibration(FixedDistributionModel(stats.poisson(2)), y, y)
    assert result.log_density == pytest.approx(stats.poisson.logpmf(y, 2).mean(), abs=0.06)
    assert (result.coverage >= result.levels).all()


def test_forest_with_multiple_outputs_groups_and_few_rows(rng):
    output_scales = [1, 100]
    X = rng.normal(size=(900, 2))
    y = (X + rng.normal(size=(900, 2))) * output_scales
    forest = hr.RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X[:100], y[:100])
    X_test = X[100:]
    y_test = y[100:]
    result = hr.calibration(forest, X_test, y_test)
    assert_allclose(result.coverage, [result.levels] * 2, atol=0.12)
    assert_allclose(result.log_density, stats.norm.logpdf(1) - np.log(output_scales), atol=0.3)
    assert result.to_frame().shape == (8, 7)

    groups = np.arange(len(y_test)).repeat(4)
    duplicated_result = hr.calibration(forest, X_test[groups], y_test[groups], groups=groups)
    assert_allclose(duplicated_result.coverage_interval, result.coverage_interval, atol=0.005)
    with pytest.warns(hr.HedgerowWarning, match="too few rows"):
        assert np.isinf(hr.calibration(forest, X, y, 0.999).width).all()
    with pytest.raises(ValueError, match="y has shape"):
        hr.calibration(forest, X, y[:, 0])
