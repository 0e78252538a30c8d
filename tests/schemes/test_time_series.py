"""Schemes for time series."""

import collections
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import hedgerow as hr
from hedgerow import schemes
from tests.helpers.resampling_cases import X, get_acceleration, simulate_ar1


def stack_resamples(scheme, data, n_resamples):
    return np.array(list(scheme.resamples(data, n_resamples, rng=0)))


def test_fixed_length_blocks_are_consecutive_rows():
    moving = stack_resamples(schemes.MovingBlock(4), np.arange(10), 3000)
    circular = stack_resamples(schemes.CircularBlock(4), np.arange(10), 3000)
    steps_within_blocks = [0, 1, 2, 4, 5, 6, 8]
    assert (np.diff(moving)[:, steps_within_blocks] == 1).all()
    assert (np.diff(circular)[:, steps_within_blocks] % 10 == 1).all()
    assert set(moving[:, 4]) == set(range(7))
    assert set(circular[:, 4]) == set(range(10))


def test_stationary_block_lengths_are_geometric():
    resamples = stack_resamples(schemes.Stationary(2.5), np.arange(1000), 300)
    continues_block = np.diff(resamples) % 1000 == 1
    assert continues_block.mean() == pytest.approx(0.6, abs=0.005)
    continues_again = continues_block[:, 1:][continues_block[:, :-1]]
    assert continues_again.mean() == pytest.approx(0.6, abs=0.005)


def test_estimated_block_length_is_near_the_optimum(rng):
    series = simulate_ar1(rng, 50_000)
    optimal_length = (2 * 0.6 / (1 - 0.6**2)) ** (2 / 3) * len(series) ** (1 / 3)  # Politis and White, for an AR(1)
    for scheme, factor in [(schemes.Stationary(), 1), (schemes.CircularBlock(), 1.5 ** (1 / 3))]:
        result = hr.bootstrap(series, "mean", scheme=scheme, n_resamples=99)
        assert result.scheme.length == pytest.approx(optimal_length * factor, rel=0.2)


def test_bca_acceleration_omits_entire_blocks():
    influences = X.reshape(6, 5).mean(axis=1) - X.mean()
    expected = (influences**3).sum() / (6 * (influences**2).sum() ** 1.5)
    result = hr.bootstrap(X, "mean", scheme=schemes.MovingBlock(5), method="bca")
    assert get_acceleration(result) == pytest.approx(expected)


@pytest.mark.parametrize(
    "scheme",
    [schemes.MovingBlock(), schemes.CircularBlock(), schemes.Stationary(), schemes.Markov(), schemes.Sieve()],
    ids=repr,
)
def test_standard_error_matches_the_long_run_variance(rng, scheme):
    series = simulate_ar1(rng, 20_000)
    long_run_std = 1 / (1 - 0.6)
    result = hr.bootstrap(series, "mean", scheme=scheme, n_resamples=999, rng=0)
    assert result.standard_error == pytest.approx(long_run_std / np.sqrt(len(series)), rel=0.15)


def test_markov_scheme_preserves_the_transitions_of_labels(rng):
    states = np.array(list("abc"))[np.cumsum(rng.random(600) < 0.3) % 3]
    resamples = schemes.Markov().resamples(states, 200, rng=0)
    actual = collections.Counter(transition for resample in resamples for transition in itertools.pairwise(resample))
    expected = collections.Counter(itertools.pairwise(states))
    assert actual.keys() == expected.keys()
    assert actual["a", "b"] / actual["a", "a"] == pytest.approx(expected["a", "b"] / expected["a", "a"], rel=0.05)


def test_sieve_preserves_the_autocovariances(rng):
    series = 50 + signal.lfilter([1], [1, -0.5, 0.3, -0.2], rng.normal(size=5000))
    assert hr.bootstrap(series, "mean", scheme=schemes.Sieve(), n_resamples=99).scheme.order in (3, 4, 5)
    deviations = stack_resamples(schemes.Sieve(), series, 40) - series.mean()
    for lag in range(5):
        actual = np.mean(deviations * np.roll(deviations, lag, axis=1))
        expected = np.cov(series, np.roll(series, lag))[0, 1]
        assert actual == pytest.approx(expected, abs=0.03)


def test_maximum_entropy_preserves_the_ranks_and_the_mean():
    series = X.cumsum() % 7
    resamples = stack_resamples(schemes.MaximumEntropy(), series, 20_000)
    assert (np.argsort(resamples) == np.argsort(series)).all()
    assert resamples.mean() == pytest.approx(series.mean(), abs=0.01)


def test_gaussian_process_scheme_follows_the_true_mean_at_irregular_dates(rng):
    days = np.sort(rng.uniform(0, 60, 80))
    true_mean = np.sin(days / 5)
    dates = pd.Timestamp("2024") + pd.to_timedelta(days, "D")
    frame = pd.DataFrame({"day": dates, "y": true_mean + 0.1 * rng.normal(size=80)})
    values = np.array([resample["y"] for resample in schemes.GaussianProcess("day").resamples(frame, 300, rng=0)])
    assert np.abs(values.mean(axis=0) - true_mean).max() < 0.2
    assert values.std(axis=0).mean() == pytest.approx(0.11, abs=0.025)
