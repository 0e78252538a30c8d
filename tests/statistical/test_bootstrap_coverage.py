"""Coverage of bootstrap intervals and bands, the size of the bootstrap test, and Monte Carlo errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from tests.helpers.bootstrap_cases import HOURS, INTERVAL_METHODS

pytestmark = pytest.mark.simulation

ECDF_POINTS = np.linspace(-3, 3, 25)


def compute_coverage(results, true_value):
    low, high = np.transpose([result.confidence_interval for result in results])
    return np.mean((low < true_value) & (true_value < high))


@pytest.mark.parametrize(
    ("statistic", "true_value", "method", "min_coverage"),
    [*(("mean", 1, method, 0.92) for method in INTERVAL_METHODS), ("median", np.log(2), "auto", 0.93)],
)
def test_coverage_on_skewed_data(rng, statistic, true_value, method, min_coverage):
    samples = rng.exponential(size=(2000, 100))
    results = (hr.bootstrap(x, statistic, n_resamples=999, method=method, rng=rng) for x in samples)
    assert min_coverage < compute_coverage(results, true_value) < 0.965


def test_default_coverage_of_a_skewed_mean_on_fifteen_rows(rng):
    results = [hr.bootstrap(x, "mean", n_resamples=999, rng=rng) for x in rng.exponential(size=(3000, 15))]
    assert 0.93 < compute_coverage(results, 1) < 0.96


def test_default_is_not_conservative_on_fifteen_bounded_rows(rng):
    results = [hr.bootstrap(x, "mean", n_resamples=999, rng=rng) for x in rng.uniform(-1, 1, size=(3000, 15))]
    assert 0.94 < compute_coverage(results, 0) < 0.967
    assert {result.method for result in results} == {"studentized", "t"}


def test_coverage_of_the_relative_difference_of_rare_proportions(rng):
    pairs = ((rng.random(500) < 0.02, rng.random(300) < 0.04) for _ in range(1500))
    results = (hr.bootstrap(pair, hr.stats.relative_difference("mean"), n_resamples=39) for pair in pairs)
    assert 0.93 < compute_coverage(results, -0.5) < 0.975


@pytest.mark.parametrize(
    ("statistic", "scheme", "n_samples"),
    [(hr.stats.trimmed_mean(0.1), hr.schemes.Cases(np.arange(60) // 2), 1), (hr.stats.ks_distance(), None, 2)],
)
def test_default_coverage_with_small_strata_and_at_zero_distance(rng, statistic, scheme, n_samples):
    options = {"scheme": scheme, "paired": False, "n_resamples": 399, "rng": rng}
    data_sets = rng.normal(size=(1000, n_samples, 60))
    intervals = [hr.bootstrap(tuple(samples), statistic, **options).confidence_interval for samples in data_sets]
    assert 0.925 < np.mean([low <= 0 <= high for low, high in intervals]) < 0.98


@pytest.mark.parametrize(
    ("statistic", "shape", "true_value"),
    [(hr.stats.ecdf(ECDF_POINTS), 200, stats.norm.cdf(ECDF_POINTS)), ("mean", (200, 6), 0)],
)
def test_band_has_simultaneous_coverage(rng, statistic, shape, true_value):
    bands = [hr.bootstrap(rng.normal(size=shape), statistic, n_resamples=499, rng=rng).band(0.9) for _ in range(600)]
    coverage = np.mean([((low <= true_value) & (true_value <= high)).all() for low, high in bands])
    assert coverage == pytest.approx(0.9, abs=0.035)


def test_size_of_bootstrap_test_on_skewed_data(rng):
    samples = rng.exponential(size=(1500, 25))
    pvalues = np.array([hr.bootstrap_test(x, "mean", 1, n_resamples=399, rng=rng).pvalue for x in samples])
    assert np.mean(pvalues <= 0.05) == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("method", ["percentile", "normal", "bca", "studentized"])
def test_monte_carlo_error_matches_the_standard_deviation_over_seeds(method):
    results = [hr.bootstrap(HOURS, "mean", method=method, n_resamples=1999, rng=seed) for seed in range(100)]
    reported_errors = np.sqrt(np.mean([np.square(result.monte_carlo_error) for result in results], axis=0))
    assert_allclose(reported_errors, np.std([result.confidence_interval for result in results], axis=0), rtol=0.3)
    assert "Monte Carlo error" in repr(results[0])
