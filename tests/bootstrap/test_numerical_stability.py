"""Extreme scales, offsets and outliers, and replicates that are not finite."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from tests.helpers.bootstrap_cases import HOURS, INTERVAL_METHODS


@pytest.mark.parametrize("method", INTERVAL_METHODS)
@pytest.mark.parametrize("statistic", ["mean", "median", "std", lambda x, axis: x.mean(axis)])
@pytest.mark.parametrize("scale", [1e120, 1e-120, 1e300, 0.1])
def test_intervals_are_scale_equivariant(method, statistic, scale):
    unscaled = hr.bootstrap(HOURS, statistic, n_resamples=999, method=method, rng=0)
    scaled = hr.bootstrap(HOURS * scale, statistic, n_resamples=999, method=method, rng=0)
    assert_allclose(np.divide(scaled.confidence_interval, scale), unscaled.confidence_interval, rtol=1e-9)
    assert scaled.standard_error / scale == pytest.approx(unscaled.standard_error)


def test_standard_error_does_not_overflow_near_the_largest_float():
    x = np.array([-1.7, 1.7, 0, 1])
    expected = hr.bootstrap(x, "mean", rng=0).standard_error
    assert hr.bootstrap(x * 1e308, "mean", rng=0).standard_error / 1e308 == pytest.approx(expected)


def test_offsets_and_outliers_lose_no_precision(rng):
    x = rng.normal(size=200)
    expected = hr.bootstrap(x, "var", rng=0).confidence_interval
    assert_allclose(hr.bootstrap(x + 1e9, "var", rng=0).confidence_interval, expected, rtol=1e-6)
    # The lower bound comes from the resamples that omit the outlier.
    with_outlier = hr.bootstrap(np.r_[x, 1e12], "var", method="percentile", rng=0).confidence_interval
    assert with_outlier.low == pytest.approx(expected.low, rel=0.2)


def test_nan_replicates_are_omitted_and_reported():
    with pytest.warns(hr.HedgerowWarning, match="left out"):
        result = hr.bootstrap(([0.1, 0.1, 0.1, 0.7, 0.9], [1, 3, 2, 5, 4]), "correlation", rng=0)
    assert np.isnan(result.bootstrap_distribution).mean() == pytest.approx(0.6**5 + 2 * 0.2**5, abs=0.01)
    assert np.isfinite([*result.confidence_interval, result.standard_error, result.bias]).all()
    assert "left out" in repr(result)


def test_infinite_replicates_are_included():
    result = hr.bootstrap((np.ones(10), [0] * 8 + [1, 1]), "ratio", method="percentile", rng=0)
    assert result.confidence_interval == (2, np.inf)
    assert result.standard_error == np.inf
