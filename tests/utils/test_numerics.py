"""Overflow-safe scales and standard deviations."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow._utils import numerics


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_standard_deviations_match_numpy_at_any_scale(rng, scale):
    values = rng.normal(size=20)
    probabilities = rng.dirichlet(np.ones(20))
    weighted_std = math.sqrt(np.cov(values, aweights=probabilities, ddof=0))
    assert numerics.compute_std(values * scale) / scale == pytest.approx(values.std(ddof=1))
    assert numerics.compute_std(values * scale, probabilities) / scale == pytest.approx(weighted_std)
    assert_allclose(numerics.compute_finite_std(np.r_[np.nan, values * scale, np.inf]) / scale, values.std(ddof=1))
    terms = (values - values.mean()) * scale
    assert_allclose(numerics.compute_standard_error_of_sum(terms) / scale, values.std(ddof=1) * math.sqrt(20))


@pytest.mark.parametrize(
    ("values", "expected"), [([2, 2], 0), ([1, np.inf], np.inf), ([np.inf, np.inf], np.inf), ([np.nan, np.inf], np.nan)]
)
def test_std_of_constant_and_non_finite_values(values, expected):
    assert_array_equal(numerics.compute_std(np.array(values, dtype=float)), expected)


def test_rounding_to_powers_of_two():
    assert_array_equal(numerics.round_up_to_power_of_two(np.array([0, 3, 4])), [1, 4, 8])
    assert [numerics.round_down_to_power_of_two(value) for value in (0, 3, 4)] == [0.5, 2, 4]
    assert math.isfinite(1 / numerics.round_down_to_power_of_two(numerics.MIN_POSITIVE_FLOAT))
