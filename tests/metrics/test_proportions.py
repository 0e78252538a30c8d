"""Intervals for proportions and their differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import hedgerow as hr

STATSMODELS_METHODS = {
    "wilson": "wilson",
    "exact": "beta",
    "jeffreys": "jeffreys",
    "agresti_coull": "agresti_coull",
    "wald": "normal",
}


def test_intervals_match_newcombe_examples():
    successes = [81, 1]
    trials = [263, 29]
    assert_allclose(hr.proportion_interval(successes, trials), [[0.2553, 0.0061], [0.3662, 0.1718]], atol=5e-5)
    assert_allclose(hr.proportion_interval(successes, trials, "exact"), [[0.2527, 0.0009], [0.3676, 0.1776]], atol=5e-5)
    assert_allclose(hr.proportion_interval(0, 20), [0, 0.1611], atol=5e-5)


@pytest.mark.parametrize("method", STATSMODELS_METHODS)
def test_broadcast_counts_match_statsmodels(method):
    successes = np.arange(1, 20)[:, None]
    trials = np.array([20, 333, 10**7])
    two_sided = hr.proportion_interval(successes, trials, method, confidence_level=0.9)
    assert_allclose(two_sided, proportion_confint(successes, trials, 0.1, STATSMODELS_METHODS[method]), rtol=1e-9)
    one_sided = hr.proportion_interval(successes, trials, method, alternative="less")
    assert_allclose(one_sided, [np.zeros_like(two_sided.low), two_sided.high])


@pytest.mark.parametrize("method", ["wilson", "exact", "jeffreys", "agresti_coull"])
def test_coverage_over_all_outcomes(method):
    counts = np.arange(41)
    proportions = np.linspace(0.01, 0.99, 99)[:, None]
    low, high = hr.proportion_interval(counts, 40, method)
    assert (low[0], high[-1]) == (0, 1)
    is_covered = (low <= proportions) & (proportions <= high)
    coverage = (stats.binom.pmf(counts, 40, proportions) * is_covered).sum(axis=1)
    if method == "exact":
        assert coverage.min() >= 0.95
    else:
        assert 0.945 < coverage.mean() < 0.965

    low, high = hr.proportion_interval(counts[:, None], 40, method, minus=(counts, 40))
    probabilities = np.outer(stats.binom.pmf(counts, 40, 0.3), stats.binom.pmf(counts, 40, 0.1))
    assert 0.94 < probabilities[(low <= 0.2) & (high >= 0.2)].sum() < 0.99


@pytest.mark.parametrize(("method", "statsmodels_method"), [("wilson", "newcomb"), ("wald", "wald")])
def test_differences_match_statsmodels(method, statsmodels_method):
    expected = confint_proportions_2indep(9, 10, 3, 12, method=statsmodels_method)
    assert_allclose(hr.proportion_interval(9, 10, method, minus=(3, 12)), expected)


@pytest.mark.parametrize(
    ("successes", "trials", "message"),
    [
        (5, 4, "exceed"),
        (-1, 4, "at least 0"),
        (0, 0, "at least 1"),
        (0.5, 4, "integers"),
        (np.nan, 4, "integers"),
        ([1, 2], [3, 4, 5], "shape"),
    ],
)
def test_invalid_counts_raise(successes, trials, message):
    with pytest.raises(ValueError, match=message):
        hr.proportion_interval(successes, trials)


def test_wald_interval_of_zero_width_warns():
    with pytest.warns(hr.HedgerowWarning, match="wilson"):
        assert hr.proportion_interval(0, 9, "wald") == (0, 0)
