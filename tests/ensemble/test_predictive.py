"""Intervals, quantiles and standard deviations for a new observation. Coverage is tested in tests/statistical."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hedgerow as hr
from hedgerow._ensemble.local_statistics import KNOT_LEVELS
from tests.helpers.ensemble_data import draw_heteroscedastic_noise, is_covered, simulate_linear_data

QUANTITIES = ["observation", "mean"]


def test_intervals_follow_the_skewness_of_the_noise(rng):
    def draw_skewed_noise(X, rng):
        return np.sign(X[:, 1] - 0.5) * (rng.exponential(size=len(X)) - 1)

    X, y = simulate_linear_data(rng, 4000, draw_skewed_noise)
    forest = hr.RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X, y)
    lower, median, upper = forest.predict_quantiles(X, [0.05, 0.5, 0.95]).T
    log_asymmetry = np.log((upper - median) / (median - lower))
    assert np.median(log_asymmetry[X[:, 1] > 0.6]) > 0.5
    assert np.median(log_asymmetry[X[:, 1] < 0.4]) < -0.5


def test_zero_weight_is_equivalent_to_dropping_the_row(rng):
    X, y = simulate_linear_data(rng, 400)
    has_weight = np.arange(400) % 4 > 0
    weighted = hr.RandomForestRegressor(random_state=0).fit(X, np.where(has_weight, y, 1e6), sample_weight=has_weight)
    subset = hr.RandomForestRegressor(random_state=0).fit(X[has_weight], y[has_weight])
    for of in QUANTITIES:
        assert_allclose(weighted.predict_interval(X, of=of), subset.predict_interval(X, of=of), atol=0.01)


@pytest.fixture(scope="module")
def discrete_forest_and_queries():
    X, y = simulate_linear_data(np.random.default_rng(1), 300, draw_heteroscedastic_noise)
    return hr.RandomForestRegressor(40, random_state=0).fit(X, np.round(y, 1)), X


@given(levels=st.lists(st.floats(0.005, 0.995), min_size=2, max_size=8), of=st.sampled_from(QUANTITIES))
def test_quantiles_are_monotone_and_independent_of_other_rows_and_levels(discrete_forest_and_queries, levels, of):
    forest, X = discrete_forest_and_queries
    quantiles = forest.predict_quantiles(X, levels, of=of)
    assert (np.diff(quantiles[:, np.argsort(levels)]) >= 0).all()
    assert_array_equal(forest.predict_quantiles(X[7:8], levels[1], of=of), quantiles[7:8, 1])


@pytest.mark.parametrize(("scale", "shift"), [(2.0**-600, 0), (2.0**900, 0), (1, 2.0**20)])
def test_intervals_and_stds_are_equivariant_to_affine_maps_of_y(rng, scale, shift):
    X, y = simulate_linear_data(rng, 300)
    y = np.round(y * 2**20) / 2**20  # so that the shift is exact
    original = hr.RandomForestRegressor(random_state=0).fit(X, y)
    transformed = hr.RandomForestRegressor(random_state=0).fit(X, y * scale + shift)
    for of in QUANTITIES:
        intervals = (transformed.predict_interval(X, of=of) - shift) / scale
        assert_allclose(intervals, original.predict_interval(X, of=of), atol=1e-4)
        _, transformed_stds = transformed.predict(X, return_std=True, of=of)
        _, original_stds = original.predict(X, return_std=True, of=of)
        assert_allclose(transformed_stds / scale, original_stds, rtol=1e-3)


def test_intervals_do_not_depend_on_threads_saving_or_sparsity(rng, save_and_load):
    X, y = simulate_linear_data(rng, 3000, draw_heteroscedastic_noise, n_columns=12)
    serial = hr.RandomForestRegressor(20, max_depth=6, n_jobs=1, random_state=0).fit(X, y)
    parallel = hr.RandomForestRegressor(20, max_depth=6, n_jobs=2, random_state=0).fit(X, y)
    loaded = save_and_load(parallel)
    assert loaded._fitted.features is None
    for of in QUANTITIES:
        with ThreadPoolExecutor(3) as pool:
            futures = [pool.submit(forest.predict_interval, X, of=of) for forest in (parallel, parallel, loaded)]
        for future in futures:
            assert_array_equal(future.result(), serial.predict_interval(X, of=of))
    assert_array_equal(serial.predict_interval(sparse.csr_array(X)), serial.predict_interval(X))


def test_warm_start_invalidates_the_calibration(rng):
    X, y = simulate_linear_data(rng, 200)
    forest = hr.RandomForestRegressor(20, random_state=0, warm_start=True).fit(X, y)
    forest.predict_interval(X)
    expected = hr.RandomForestRegressor(50, random_state=0).fit(X, y).predict_interval(X)
    assert_array_equal(forest.set_params(n_estimators=50).fit(X, y).predict_interval(X), expected)
    with pytest.raises(ValueError, match="warm start"):
        forest.set_params(n_estimators=60).fit(X, -y).predict_interval(X)


def test_outputs_are_calibrated_separately(rng):
    X, y = simulate_linear_data(rng, 2500)
    Y = np.column_stack([y, 100 * (X[:, 1] + draw_heteroscedastic_noise(X, rng))])
    forest = hr.RandomForestRegressor(random_state=0).fit(X[:1500], Y[:1500])
    coverages = is_covered(forest.predict_interval(X[1500:], 0.8), Y[1500:]).mean(axis=0)
    assert_allclose(coverages, 0.8, atol=0.04)
    for of in QUANTITIES:
        assert forest.predict_quantiles(X[:5], [0.1, 0.5, 0.9], of=of).shape == (5, 2, 3)
        _, stds = forest.predict(X[:5], return_std=True, of=of)
        assert stds.shape == (5, 2)


@pytest.mark.parametrize("min_samples_leaf", [1, 4, 60])
def test_neighbor_quantiles_match_quantiles_under_the_forest_weights(rng, min_samples_leaf):
    X, y = simulate_linear_data(rng, 1000)
    forest = hr.RandomForestRegressor(min_samples_leaf=min_samples_leaf, random_state=0)
    forest.fit(X, y, sample_weight=rng.uniform(0.5, 2, 1000))
    queries = rng.uniform(size=(50, 2))
    weights = forest.weights(queries).toarray()
    expected = np.array([np.quantile(y, KNOT_LEVELS - 1e-13, weights=row, method="inverted_cdf") for row in weights])
    assert_array_equal(forest.predict_quantiles(queries, KNOT_LEVELS, calibrate=False), expected)

    _, predict_statistics = forest._fitted.fit_local_statistics(0, np.arange(1000), 1)
    approximate = predict_statistics(queries, 1).quantiles.T
    rank_errors = np.abs(np.searchsorted(np.sort(y), approximate) - np.searchsorted(np.sort(y), expected))
    if min_samples_leaf < 16:
        assert rank_errors.max() <= 2
    else:
        assert rank_errors.mean() < 10


@pytest.mark.parametrize("groups", [None, np.arange(400) // 4])
def test_out_of_bag_statistics_do_not_depend_on_the_targets_of_their_unit(rng, groups):
    X, y = simulate_linear_data(rng, 400)
    unit_size = 1 if groups is None else 4
    perturbed_y = y.copy()
    perturbed_y[:unit_size] += 5

    def compute_statistics(targets):
        forest = hr.RandomForestRegressor(random_state=0).fit(X, targets, groups=groups)
        statistics, _ = forest._fitted.fit_local_statistics(0, np.arange(400), 1)
        return statistics

    original = compute_statistics(y)
    perturbed = compute_statistics(perturbed_y)
    for name in ("mean", "member_std", "error_scale"):
        assert getattr(original, name)[0] == pytest.approx(getattr(perturbed, name)[0], rel=1e-5)


def test_too_few_rows_give_infinite_bounds_and_report_the_required_count(rng):
    X, y = simulate_linear_data(rng, 39)
    assert np.isfinite(hr.RandomForestRegressor().fit(X, y).predict_interval(X)).all()
    forest = hr.RandomForestRegressor().fit(X[:38], y[:38])
    assert np.isfinite(forest.predict_interval(X, 0.9)).all()
    with pytest.warns(hr.HedgerowWarning, match="count as 38.*needs 39"):
        assert_array_equal(forest.predict_interval(X[:1]), [[-np.inf, np.inf]])
    assert_array_equal(forest.predict_quantiles(X[:1], [0, 1]), [[-np.inf, np.inf]])
    with pytest.warns(hr.HedgerowWarning, match="deviation is infinite"):
        _, stds = forest.fit(X[:3], y[:3]).predict(X, return_std=True)
    assert np.isinf(stds).all()
    with pytest.raises(ValueError, match="No row was ever out of bag"):
        forest.fit(X[:1], y[:1]).predict_interval(X)


def test_constant_target_has_zero_uncertainty(rng):
    X = rng.uniform(size=(60, 2))
    forest = hr.RandomForestRegressor().fit(X, np.full(60, 0.1))
    for of in QUANTITIES:
        assert_allclose(forest.predict_interval(X, of=of), 0.1, rtol=1e-13)
        _, stds = forest.predict(X, return_std=True, of=of)
        assert_allclose(stds, 0, atol=1e-14)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: hr.ExtraTreesRegressor().fit(X, y).predict_interval(X), "bootstrap=True"),
        (lambda X, y: hr.ExtraTreesRegressor().fit(X, y).predict(X, return_std=True, of="mean"), "bootstrap=True"),
        (lambda X, y: hr.ExtraTreesClassifier().fit(X, y > 0.5).predict_set(X), "bootstrap=True"),
        (lambda X, y: hr.RandomForestRegressor(5).fit(X, y).predict_interval(X, of="mean"), "n_estimators"),
        (lambda X, y: hr.RandomForestRegressor(5).fit(X, y).predict_interval(X, 95), "confidence_level"),
        (lambda X, y: hr.RandomForestRegressor(5).fit(X, y).predict_quantiles(X, [0.5, 2]), "quantiles"),
        (lambda X, y: hr.RandomForestRegressor(5).fit(X, y).predict(X, of="means"), "of must be"),
        (
            lambda X, y: hr.RandomForestRegressor().fit(X, y).predict_interval(X, of="mean", calibrate=False),
            "calibrate",
        ),
        (lambda X, y: hr.RandomForestClassifier(5).fit(X, y > 0).predict_interval(X, of="observation"), "predict_set"),
        (lambda X, y: hr.RandomForestRegressor().predict_interval(X), "not fitted"),
    ],
)
def test_invalid_calls_raise_errors_that_name_the_parameter(rng, call, message):
    with pytest.raises(ValueError, match=message):
        call(*simulate_linear_data(rng, 50))


@pytest.mark.parametrize("outlier", [9999, 1e6, -1e12])
@pytest.mark.parametrize("seed", range(4))
def test_one_outlier_in_y_does_not_widen_the_median_interval(outlier, seed):
    X, y = simulate_linear_data(np.random.default_rng(seed), 1000, n_columns=3)
    y[0] = outlier
    forest = hr.RandomForestRegressor(random_state=seed).fit(X[:500], y[:500])
    assert np.median(np.diff(forest.predict_interval(X[500:], 0.9))) < 1
    _, stds = forest.predict(X[500:], return_std=True)
    assert np.median(stds) < 0.35


def test_log_normal_target_gets_local_stds_and_nonnegative_bounds(rng):
    X = rng.uniform(size=(4000, 1))
    y = np.exp(8 * X[:, 0] + rng.normal(size=4000))
    forest = hr.RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X[:2000], y[:2000])
    is_small = X[2000:, 0] < 0.2
    means, stds = forest.predict(X[2000:][is_small], return_std=True)
    assert np.median(stds) < 5 * np.std(y[2000:][is_small] - means)
    assert forest.predict_interval(X, 0.99).min() >= 0


def test_duplicated_rows_warn_unless_they_are_grouped(rng):
    X, y = simulate_linear_data(rng, 500)
    rows = np.arange(1000) // 2
    with pytest.warns(hr.HedgerowWarning, match="50% of the training rows are copies"):
        hr.RandomForestRegressor().fit(X[rows], y[rows]).predict_interval(X)
    hr.RandomForestRegressor().fit(X[rows], y[rows], groups=rows).predict_interval(X)
    hr.RandomForestRegressor().fit(X.round(1), y.round(2)).predict_interval(X)  # coincidental ties do not warn
