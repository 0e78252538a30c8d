"""Assignment to arms, and pooled variances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies
from numpy.testing import assert_allclose, assert_array_equal

import hedgerow as hr


@given(strategies.integers(0, 60), strategies.integers(1, 5), strategies.integers(0, 10**6))
def test_assignment_is_balanced_overall_and_in_every_stratum(n_units, n_arms, seed):
    strata = np.random.default_rng(seed).choice(list("abcd"), n_units)
    arms = hr.assign(n_units, n_arms, strata, seed)
    for rows in (slice(None), *(strata == label for label in "abcd")):
        assert np.ptp(np.bincount(arms[rows], minlength=n_arms)) <= 1
    assert_array_equal(hr.assign(n_units, n_arms, strata, seed), arms)


def test_assignment_probabilities_are_equal_for_all_units(rng):
    arms = np.array([hr.assign(5, ["a", "a", "b"], [0, 0, 1, 1, 2], rng) for _ in range(4000)])
    assert_allclose(np.mean(arms == "b", axis=0), 1 / 3, atol=0.03)


def test_pooled_variance_matches_numpy(rng):
    groups = [1e9 + rng.normal(index, size=3 + index) for index in range(4)]
    summaries = {
        "counts": [len(group) for group in groups],
        "means": [group.mean() for group in groups],
        "variances": [group.var(ddof=1) for group in groups],
    }
    within_variance = np.average(summaries["variances"], weights=np.subtract(summaries["counts"], 1))
    for combined, expected in ((False, within_variance), (True, np.concatenate(groups).var(ddof=1))):
        assert hr.pooled_variance(groups, combined=combined) == pytest.approx(expected)
        assert hr.pooled_variance(**summaries, combined=combined) == pytest.approx(expected)


def test_pooled_variance_accepts_pandas_group_summaries():
    groups = pd.Series([1.0, 3, 5, 9], index=list("aaab")).groupby(level=0)
    assert hr.pooled_variance(counts=groups.size(), variances=groups.var()) == 4
    assert hr.pooled_variance(dict(list(groups))) == 4
    with pytest.raises(ValueError, match="different indexes"):
        hr.pooled_variance(counts=groups.size(), variances=groups.var()[::-1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hr.assign(4, strata=[1, 2]), "2 values for 4 rows"),
        (lambda: hr.assign(10, [0.7, 0.3]), "not by probability"),
        (lambda: hr.pooled_variance(counts=[3], variances=[1], combined=True), "means"),
        (lambda: hr.pooled_variance([[1], [2]]), "too few rows"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
