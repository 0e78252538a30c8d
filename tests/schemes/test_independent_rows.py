"""Schemes for independent rows: Cases, Exact, Bayesian and LittleBags."""

import collections
import itertools

import numpy as np
import pytest
from scipy import stats

import hedgerow as hr
from hedgerow import schemes
from tests.helpers.resampling_cases import GROUPS, SIGNIFICANCE_LEVEL, X


def test_stratified_resamples_keep_the_stratum_of_each_position():
    for rows in schemes.Cases(strata=GROUPS).resamples(np.arange(30), 50):
        assert (GROUPS[rows] == GROUPS).all()


def test_m_out_of_n_standard_error_is_rescaled_to_the_full_sample():
    assert {len(resample) for resample in schemes.Cases(size=0.4).resamples(X, 5)} == {12}
    result = hr.bootstrap(X, "mean", scheme=schemes.Cases(size=6), rng=0)
    assert result.bootstrap_distribution.std() == pytest.approx(X.std() / np.sqrt(6), rel=0.03)
    assert result.standard_error == pytest.approx(X.std() / np.sqrt(30), rel=0.03)


@pytest.mark.parametrize("statistic", [hr.stats.difference("median"), lambda a, b: np.median(a) - np.median(b)])
def test_exact_scheme_matches_enumeration_of_ordered_resamples(statistic):
    first = [1, 2, 7, 8]
    second = [0, 3, 5]
    expected = [
        np.median(first_resample) - np.median(second_resample)
        for first_resample in itertools.product(first, repeat=4)
        for second_resample in itertools.product(second, repeat=3)
    ]
    result = hr.bootstrap((first, second), statistic, scheme=schemes.Exact(), method="percentile")
    assert len(result.probabilities) == 35 * 10
    for value, count in collections.Counter(expected).items():
        probability = result.probabilities[result.bootstrap_distribution == value].sum()
        assert probability == pytest.approx(count / len(expected))
    assert result.confidence_interval == tuple(np.quantile(expected, [0.025, 0.975], method="inverted_cdf"))


def test_bayesian_scheme_matches_dirichlet_weights(rng):
    weight_matrix = rng.dirichlet(np.ones(30), 4000)
    means = weight_matrix @ X
    medians = [np.quantile(X, 0.5, weights=weights, method="inverted_cdf") for weights in weight_matrix]
    for statistic, expected in [("mean", means), ("median", medians), (np.average, means)]:
        result = hr.bootstrap(X, statistic, scheme=schemes.Bayesian(), n_resamples=4000, rng=0)
        assert stats.ks_2samp(result.bootstrap_distribution, expected).pvalue > SIGNIFICANCE_LEVEL
    assert next(schemes.Bayesian().resamples(X)).sum() == pytest.approx(1)


def test_little_bags_estimate_the_standard_error_of_the_full_sample(rng):
    x = rng.exponential(size=200_000)
    for statistic in ("mean", "median"):
        result = hr.bootstrap(x, statistic, scheme=schemes.LittleBags(), n_resamples=999, rng=0)
        assert result.standard_error == pytest.approx(len(x) ** -0.5, rel=0.12)
