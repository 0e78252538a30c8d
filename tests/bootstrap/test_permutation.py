"""Permutation tests."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from hedgerow import schemes
from tests.helpers.bootstrap_cases import MEAN_DIFFERENCE, MICE


@pytest.mark.parametrize(
    "statistic", [MEAN_DIFFERENCE, lambda a, b: a.mean() - b.mean(), lambda a, b, axis: a.sum(axis)]
)
def test_mouse_survival_matches_published_pvalue(statistic):
    exact = hr.permutation_test(MICE, statistic, "greater", n_resamples=11_440, rng=0)
    assert exact.is_exact
    assert exact.pvalue == 1608 / 11_440
    sampled = hr.permutation_test(MICE, statistic, "greater", n_resamples=9999, rng=0)
    assert not sampled.is_exact
    assert sampled.pvalue == pytest.approx(1608 / 11_440, abs=4 * 0.0035)


@given(strategies.integers(0, 10**6), strategies.sampled_from(["two-sided", "less", "greater"]))
def test_exact_pvalues_match_scipy(seed, alternative):
    rng = np.random.default_rng(seed)
    a, b, c = (rng.integers(6, size=size).astype(float) for size in (5, 5, 2))
    a[0] = 7
    b[0] = 8
    median_difference = hr.stats.difference("median")
    cases = [
        ((a, b[:4]), median_difference, lambda x, y, axis: np.median(x, axis) - np.median(y, axis), "independent"),
        ((a, b), MEAN_DIFFERENCE, lambda x, y, axis: (x - y).mean(axis), "samples"),
        ((a - 2,), "mean", np.mean, "samples"),
        ((a[:3], b[:2], c), None, lambda x, y, z, axis: x.sum(axis) + 3 * z.max(axis), "independent"),
        ((a[:3], b[:3], a[2:]), None, lambda x, y, z, axis: (x * y - z).sum(axis), "samples"),
        ((a[:4], b[:4]), "correlation", lambda x, y, axis: (x * y).sum(axis), "pairings"),
    ]
    for data, native_statistic, function, permutation_type in cases:
        options = {"permutation_type": permutation_type, "alternative": alternative}
        expected = stats.permutation_test(data, function, **options).pvalue
        for statistic in filter(None, (native_statistic, function)):
            assert hr.permutation_test(data, statistic, **options).pvalue == pytest.approx(expected)


def test_permutations_respect_strata_and_clusters(rng):
    sites = np.array([0, 0, 1, 1, 1])
    frames = tuple(pd.DataFrame({"site": sites, "x": rng.normal(size=5) + 50 * sites}) for _ in range(2))
    stratified = hr.permutation_test(frames, MEAN_DIFFERENCE, scheme=schemes.Cases("site"))
    assert len(stratified.null_distribution) == 6 * 20
    assert np.abs(stratified.null_distribution).max() < 5
    by_function = hr.permutation_test(frames, lambda a, b: a.x.mean() - b.x.mean(), scheme=schemes.Cases("site"))
    assert by_function.pvalue == stratified.pvalue

    x = rng.normal(size=12)
    y = rng.normal(size=9)
    groups = np.arange(21) // 3
    clustered = hr.permutation_test((x, y), MEAN_DIFFERENCE, scheme=schemes.Clusters((groups[:12], groups[12:])))
    by_cluster_means = hr.permutation_test((x.reshape(4, 3).mean(1), y.reshape(3, 3).mean(1)), MEAN_DIFFERENCE)
    assert_allclose(np.sort(clustered.null_distribution), np.sort(by_cluster_means.null_distribution), atol=1e-12)


def test_random_permutations_are_uniform():
    powers = 2.0 ** np.arange(14)  # so the bits of a sum identify its rows
    result = hr.permutation_test((powers[:6], powers[6:]), lambda a, b, axis: a.sum(axis), n_resamples=3002, rng=0)
    is_in_first = (result.null_distribution.astype(int)[:, None] >> np.arange(14)) & 1
    assert_allclose(is_in_first.mean(axis=0), 6 / 14, atol=0.035)
    pair_frequencies = (is_in_first.T @ is_in_first / 3002)[np.triu_indices(14, 1)]
    assert_allclose(pair_frequencies, 6 / 14 * 5 / 13, atol=0.03)


def test_infinite_statistic_ties_with_itself():
    result = hr.permutation_test(([1, 2, 3], [0, 0, 0, 0]), hr.stats.relative_difference("mean"), "greater")
    assert result.pvalue == pytest.approx(1 / 35)


@pytest.mark.parametrize("create_sample", [pd.Series, pl.Series, lambda values: pl.DataFrame({"x": values})])
def test_function_receives_the_input_type(create_sample):
    def compute_sum(sample):
        assert type(sample) is type(create_sample([1]))
        return sample.to_numpy().sum()

    samples = (create_sample([4, 5]), create_sample([1.5, 2.5]))
    assert hr.permutation_test(samples, lambda a, b: compute_sum(a) - compute_sum(b), "greater").pvalue == 1 / 6
    assert hr.permutation_test((create_sample([1, 2, 3]),), compute_sum, "greater").pvalue == 1 / 8


def test_ratio_statistic_raises():
    with pytest.raises(ValueError, match="relative_difference"):
        hr.permutation_test(([3, 6, 9], [1, 2, 3]), "ratio", paired=True)


@pytest.mark.parametrize(
    ("data", "statistic", "arguments", "message"),
    [
        (([1, np.nan], [2, 3]), MEAN_DIFFERENCE, {}, "NaN"),
        (MICE, "mean", {}, "hr.stats.difference"),
        (MICE, MEAN_DIFFERENCE, {"paired": True}, "cannot be paired"),
        (MICE, MEAN_DIFFERENCE, {"scheme": schemes.Stationary()}, "Cases"),
        (MICE, hr.stats.ks_distance(), {"alternative": "less"}, "upper tail"),
        (MICE, MEAN_DIFFERENCE, {"scheme": schemes.Clusters((range(7), range(9)))}, "two samples"),
    ],
)
def test_invalid_arguments_raise(data, statistic, arguments, message):
    with pytest.raises(ValueError, match=message):
        hr.permutation_test(data, statistic, **arguments)
