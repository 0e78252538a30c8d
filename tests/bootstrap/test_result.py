"""Pickling and reuse of results."""

import pickle

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hedgerow as hr
from tests.helpers.bootstrap_cases import HOURS


def test_result_of_a_lambda_can_be_pickled():
    result = hr.bootstrap(HOURS, lambda x: x.mean(), method="percentile", rng=0)
    assert pickle.loads(pickle.dumps(result)).interval(0.8, "bca") == result.interval(0.8, "bca")


def test_unpickled_result_has_the_same_attributes_and_summary():
    result = hr.bootstrap([*HOURS, np.nan], "mean", nan_policy="omit", n_resamples=99, rng=0)
    result.user_attribute = 1
    restored = pickle.loads(pickle.dumps(result))
    assert vars(restored).keys() == vars(result).keys()
    assert repr(restored) == repr(result)


def test_result_is_unaffected_by_later_changes_to_the_data():
    x = HOURS.astype(float)
    result = hr.bootstrap(x, lambda values: values.mean(), method="percentile", rng=0)
    x *= -1
    assert result.interval(method="bca") == hr.bootstrap(-x, lambda values: values.mean(), rng=0).confidence_interval


def test_bootstrap_result_is_pooled_with_new_replicates():
    scipy_result = stats.bootstrap((HOURS,), np.mean, n_resamples=500, rng=0)
    reused = hr.bootstrap((HOURS,), np.mean, n_resamples=0, bootstrap_result=scipy_result, method="bca")
    assert_allclose(reused.confidence_interval, scipy_result.confidence_interval)

    first = hr.bootstrap(HOURS, "mean", n_resamples=500, rng=0)
    pooled = hr.bootstrap(HOURS, "mean", n_resamples=500, bootstrap_result=first, rng=0)
    old_replicates, new_replicates = pooled.bootstrap_distribution.reshape(2, -1)
    assert_array_equal(old_replicates, first.bootstrap_distribution)
    assert np.mean(old_replicates == new_replicates) < 0.02
