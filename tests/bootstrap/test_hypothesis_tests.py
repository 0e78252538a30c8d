"""Bootstrap tests, and the properties that they share with permutation tests."""

import numpy as np
import pytest
from scipy import stats

import hedgerow as hr
from tests.helpers.bootstrap_cases import MEAN_DIFFERENCE


def test_rounding_preserves_ties_and_pvalues_are_positive():
    assert hr.permutation_test(([0.1, 0.2], [0.3, 0]), MEAN_DIFFERENCE, "greater").pvalue == 4 / 6
    separated = (np.arange(30) + 100, np.arange(31))
    assert hr.permutation_test(separated, MEAN_DIFFERENCE, "greater", 999).pvalue == 1 / 1000
    for method in ("auto", "percentile", "bca"):
        options = {"n_resamples": 999, "method": method}
        assert hr.bootstrap_test(separated, MEAN_DIFFERENCE, alternative="greater", **options).pvalue == 1 / 1000
        assert hr.bootstrap_test(separated, MEAN_DIFFERENCE, alternative="less", **options).pvalue == 1


def test_distance_tests_match_kolmogorov_smirnov(rng):
    small_samples = (rng.normal(size=7), rng.normal(1, size=8))
    actual = hr.permutation_test(small_samples, hr.stats.ks_distance())
    expected = stats.ks_2samp(*small_samples)
    assert (actual.statistic, actual.pvalue) == pytest.approx((expected.statistic, expected.pvalue))

    large_samples = (rng.normal(size=300), rng.normal(0.15, size=400))
    expected_pvalue = stats.ks_2samp(*large_samples).pvalue
    for run_test in (hr.permutation_test, hr.bootstrap_test):
        assert run_test(large_samples, hr.stats.ks_distance(), rng=0).pvalue == pytest.approx(expected_pvalue, abs=0.03)


@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "bca", "normal"])
def test_bootstrap_test_inverts_the_interval(rng, method):
    x = rng.exponential(size=40)
    for bound in hr.bootstrap(x, "mean", confidence_level=0.9, method=method, rng=0).confidence_interval:
        assert hr.bootstrap_test(x, "mean", bound, method=method, rng=0).pvalue == pytest.approx(0.1, abs=5e-4)


@pytest.mark.parametrize(("data", "null", "message"), [([1, np.nan, 3], 0, "NaN"), ([1, 2, 3], np.nan, "null must be")])
def test_invalid_arguments_raise(data, null, message):
    with pytest.raises(ValueError, match=message):
        hr.bootstrap_test(data, "mean", null)
