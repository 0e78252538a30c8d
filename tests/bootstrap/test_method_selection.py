"""The method that "auto" selects, in cases where the usual choice fails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr


def test_all_zeros_use_wilson_interval():
    result = hr.bootstrap([0] * 20, "mean")
    assert result.method == "wilson"
    assert_allclose(result.confidence_interval, [0, 0.1611], atol=5e-5)
    with pytest.warns(hr.HedgerowWarning, match="Wilson"):
        assert hr.bootstrap([False] * 20, np.mean, method="bca").confidence_interval == result.confidence_interval


@pytest.mark.parametrize("data", [[0] * 13 + [2, 5], [1, 2, 4], [3] * 9 + [4]])
def test_default_is_finite_where_studentized_is_not(data):
    result = hr.bootstrap(data, "mean", rng=0)
    assert np.isfinite(result.confidence_interval).all()
    assert result.interval(method=result.method) == result.confidence_interval
    with pytest.warns(hr.HedgerowWarning, match="is unbounded"):
        assert np.isinf(result.interval(method="studentized")).any()


@pytest.mark.filterwarnings("ignore:The statistic is NaN")
def test_default_bounds_are_in_the_range_of_the_statistic():
    assert np.abs(hr.bootstrap(([1, 2, 3, 4], [1, 3, 2, 9]), "correlation").confidence_interval).max() < 1
    assert hr.bootstrap([1, 2, 4, 9], "var").confidence_interval.low > 0
    clusters = hr.schemes.Clusters(np.arange(50) // 5)
    assert hr.bootstrap(np.arange(50) < 5, "mean", scheme=clusters).confidence_interval.low == 0
