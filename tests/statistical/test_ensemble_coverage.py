"""The coverage of forests' prediction intervals, quantiles and sets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import make_friedman1

import hedgerow as hr
from tests.helpers.ensemble_data import (
    QUANTILE_LEVELS,
    compute_coverage,
    compute_set_coverage,
    draw_heteroscedastic_noise,
    simulate_imbalanced_classes,
    simulate_linear_data,
)

pytestmark = pytest.mark.simulation


def compute_interval_score(intervals, y, level):
    lower, upper = intervals.T
    distances = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return np.mean(upper - lower + 2 / (1 - level) * distances)


def test_calibrated_intervals_cover_where_uncalibrated_ones_do_not(rng):
    X, y = simulate_linear_data(rng, 2000)
    forests = [hr.RandomForestRegressor(random_state=seed).fit(*simulate_linear_data(rng, 500)) for seed in range(10)]
    calibrated = np.array([forest.predict_interval(X, 0.9) for forest in forests])
    uncalibrated = np.array([forest.predict_interval(X, 0.9, calibrate=False) for forest in forests])
    assert 0.88 <= compute_coverage(calibrated, y) <= 0.92
    assert compute_coverage(uncalibrated, y) < 0.8


@pytest.mark.parametrize(
    "forest",
    [
        hr.RandomForestRegressor(),
        hr.RandomForestRegressor(25),
        hr.RandomForestRegressor(min_samples_leaf=20, max_features=0.3),
        hr.RandomForestRegressor(max_depth=2),
        hr.RandomForestRegressor(honest=True),
        hr.RandomForestRegressor(max_samples=0.1),
        hr.RandomForestRegressor(30, criterion="absolute_error", min_samples_leaf=5),
        hr.ExtraTreesRegressor(bootstrap=True),
    ],
    ids=repr,
)
def test_every_quantile_is_calibrated(forest):
    X, y = make_friedman1(16_000, noise=0.5, random_state=0)
    forest.set_params(random_state=0).fit(X[:6000], y[:6000])
    quantiles = forest.predict_quantiles(X[6000:], QUANTILE_LEVELS)
    assert_allclose((y[6000:, None] <= quantiles).mean(axis=0), QUANTILE_LEVELS, atol=0.02)


@pytest.mark.parametrize("n_columns", [1, 4])
def test_widths_and_stds_adapt_to_heteroscedastic_noise(rng, n_columns):
    X_train, y_train = simulate_linear_data(rng, 3000, draw_heteroscedastic_noise, n_columns)
    X, y = simulate_linear_data(rng, 6000, draw_heteroscedastic_noise, n_columns)
    forest = hr.RandomForestRegressor(random_state=0).fit(X_train, y_train)
    intervals = forest.predict_interval(X, 0.9)
    means, stds = forest.predict(X, return_std=True)
    assert_array_equal(means, forest.predict(X))
    for tercile in range(3):
        rows = np.floor(3 * X[:, -1]) == tercile
        # Intervals of constant width cover from 1 to 0.76.
        assert compute_coverage(intervals[rows], y[rows]) == pytest.approx(0.9, abs=0.06)
        assert np.std((y - means)[rows] / stds[rows]) == pytest.approx(1, abs=0.25)
    constant_width_intervals = means[:, None] + np.quantile(y_train - forest.oob_prediction_, [0.05, 0.95])
    baseline_score = compute_interval_score(constant_width_intervals, y, 0.9)
    assert compute_interval_score(intervals, y, 0.9) < 0.92 * baseline_score


@pytest.mark.parametrize("min_samples_leaf", [1, 5])
@pytest.mark.parametrize("level", [0.5, 0.8, 0.95])
@pytest.mark.parametrize(
    "add_ties",
    [lambda y: np.maximum(y, 0.6), lambda y: np.round(3 * y), lambda y: 1.0 * (y > 0.8)],
    ids=["censored", "rounded", "binary"],
)
def test_tied_targets_are_not_under_covered(rng, add_ties, level, min_samples_leaf):
    X_train, y_train = simulate_linear_data(rng, 3000)
    X_test, y_test = simulate_linear_data(rng, 6000)
    y_train = add_ties(y_train)
    forest = hr.RandomForestRegressor(min_samples_leaf=min_samples_leaf, random_state=0).fit(X_train, y_train)
    intervals = forest.predict_interval(X_test, level)
    assert compute_coverage(intervals, add_ties(y_test)) > level - 0.02
    assert intervals.min() == y_train.min() or y_train.min() < 0


def test_grouped_fits_cover_rows_of_new_groups(rng):
    def simulate_repeated_measurements(n_groups):
        X, y = simulate_linear_data(rng, n_groups)
        groups = np.repeat(np.arange(n_groups), 8)
        X = X[groups] + 1e-3 * rng.normal(size=(len(groups), 2))
        y = y[groups] + 0.02 * rng.normal(size=len(groups))
        return X, y, groups

    X, y, groups = simulate_repeated_measurements(1000)
    X_test, y_test, _ = simulate_repeated_measurements(2000)
    forest = hr.RandomForestRegressor(random_state=0)
    assert compute_coverage(forest.fit(X, y).predict_interval(X_test, 0.9), y_test) < 0.7
    forest.fit(X, y, groups=groups)
    assert compute_coverage(forest.predict_interval(X_test, 0.9), y_test) == pytest.approx(0.9, abs=0.025)
    with pytest.warns(hr.HedgerowWarning, match="count as"):
        assert np.isinf(forest.fit(X[:80], y[:80], groups=groups[:80]).predict_interval(X_test)).all()
    # If the rows of a group are independent, the effective sample size is the number of rows.
    forest.fit(*simulate_linear_data(rng, 2000), groups=np.arange(2000) % 8)
    assert np.isfinite(forest.predict_interval(X_test)).all()


@pytest.mark.parametrize("n_rows", [4000, 40_000])  # the second exceeds the size of the calibration set
def test_weighted_fits_cover_the_weighted_population(rng, n_rows):
    def simulate_mixture(size, noisy_fraction):
        X = rng.uniform(size=(size, 1))
        is_noisy = rng.random(size) < noisy_fraction
        return X, X[:, 0] + np.where(is_noisy, 1, 0.1) * rng.normal(size=size), is_noisy

    X, y, is_noisy = simulate_mixture(n_rows, 0.2)
    X_test, y_test, _ = simulate_mixture(8000, 0.8)
    forest = hr.RandomForestRegressor(40, min_samples_leaf=10, random_state=0)
    forest.fit(X, y, sample_weight=np.where(is_noisy, 16, 1))
    assert compute_coverage(forest.predict_interval(X_test, 0.8), y_test) == pytest.approx(0.8, abs=0.03)


def test_small_samples_cover_on_average(rng):
    X, y = simulate_linear_data(rng, 200)
    coverages = []
    for seed in range(300):
        forest = hr.RandomForestRegressor(random_state=seed).fit(*simulate_linear_data(rng, 25))
        coverages.append(compute_coverage(forest.predict_interval(X, 0.9), y))
    assert 0.89 < np.mean(coverages) < 0.9 + 1 / 26


def test_stds_and_quantiles_match_known_normal_noise(rng):
    forest = hr.RandomForestRegressor(min_samples_leaf=100, random_state=0).fit(*simulate_linear_data(rng, 10_000))
    X = rng.uniform(0.1, 0.9, size=(200, 2))
    _, stds = forest.predict(X, return_std=True)
    assert_allclose(stds, 0.2, rtol=0.12)
    expected = X[:, :1] + 0.2 * stats.norm.ppf(QUANTILE_LEVELS)
    assert_allclose(forest.predict_quantiles(X, QUANTILE_LEVELS), expected, atol=0.09)


@pytest.fixture(scope="module")
def imbalanced_classes():
    return simulate_imbalanced_classes()


@pytest.mark.parametrize("parameters", [{}, {"class_weight": "balanced", "min_samples_leaf": 20}, {"honest": True}])
def test_sets_cover_are_nested_and_contain_the_prediction(imbalanced_classes, parameters):
    X_train, y_train, X_test, y_test = imbalanced_classes
    forest = hr.RandomForestClassifier(random_state=0, **parameters).fit(X_train, y_train)
    previous_sets = np.eye(4, dtype=bool)[forest.predict(X_test)]
    for level in (0.85, 0.9, 0.95):
        sets = forest.predict_set(X_test, level)
        assert level - 0.015 < compute_set_coverage(sets, y_test) < level + 0.025
        assert (sets >= previous_sets).all()
        previous_sets = sets


def test_sets_by_class_cover_the_rare_class(imbalanced_classes):
    X_train, y_train, X_test, y_test = imbalanced_classes
    forest = hr.RandomForestClassifier(random_state=0).fit(X_train, y_train)
    assert forest.predict_set(X_test[y_test == 3])[:, 3].mean() < 0.7
    for label in range(4):
        assert forest.predict_set(X_test[y_test == label], by_class=True)[:, label].mean() > 0.86
