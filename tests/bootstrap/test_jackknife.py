"""The jackknife, and the BCa acceleration."""

import numpy as np
import pytest
from scipy import stats

import hedgerow as hr
from tests.helpers.bootstrap_cases import MEAN_DIFFERENCE, get_first_output


def test_jackknife_matches_closed_forms(rng):
    x = rng.normal(size=40)
    y = rng.normal(size=25)
    for statistic in (np.var, lambda values: values.var()):
        result = hr.jackknife(x, statistic)
        assert result.estimate - result.bias == pytest.approx(x.var(ddof=1))
    assert hr.jackknife((x, y), MEAN_DIFFERENCE).standard_error == pytest.approx(np.hypot(stats.sem(x), stats.sem(y)))
    clustered = hr.jackknife(x, "mean", scheme=hr.schemes.Clusters(np.arange(40) // 4))
    assert clustered.standard_error == pytest.approx(stats.sem(x.reshape(10, 4).mean(axis=1)))
    assert hr.jackknife(np.r_[x, 1e17], "mean").values[-1] == pytest.approx(x.mean())


def test_grouped_jackknife_estimates_the_acceleration_of_sorted_data(rng):
    x = np.sort(rng.exponential(size=2500))

    def compute_acceleration(statistic):
        return get_first_output(hr.bootstrap(x, statistic, n_resamples=99, method="basic")).get_acceleration()

    expected = compute_acceleration("mean")
    assert compute_acceleration(lambda values: values.mean()) == pytest.approx(expected, rel=0.3)


def test_missing_value_raises():
    with pytest.raises(ValueError, match="NaN"):
        hr.jackknife([1, np.nan, 3], "mean")
