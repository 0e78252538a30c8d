"""Coverage and large-sample behavior of the wild bootstrap."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr

pytestmark = pytest.mark.simulation


def test_wild_cluster_test_has_nominal_size_with_ten_clusters(rng):
    groups = np.repeat(np.arange(10), np.arange(3, 13))
    is_accepted = []
    for _ in range(800):
        x, y = rng.normal(size=(2, 10))[:, groups] + rng.normal(size=(2, len(groups)))
        is_accepted.append(hr.bootstrap_regression(x, y, hr.schemes.Wild(clusters=groups)).test(1).pvalue > 0.05)
    assert np.mean(is_accepted) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("weights", ["rademacher", "normal"])
def test_wild_bootstrap_over_several_tiles_matches_sandwich_and_shares_its_draws(rng, weights):
    x = rng.normal(size=7000)
    y = x + np.abs(x) * rng.normal(size=7000)
    result = hr.bootstrap_regression(x[:, None], y, hr.schemes.Wild(weights), rng=0)
    design = np.column_stack([np.ones(7000), x])
    sandwich_errors = np.linalg.norm(np.linalg.pinv(design) * (y - design @ result.estimate), axis=1)
    assert_allclose(result.standard_error, sandwich_errors, rtol=0.03)
    assert_allclose(result.confidence_interval, result.estimate + np.outer([-1.96, 1.96], sandwich_errors), atol=2e-3)
    t_statistics = result.test(1, null=result.estimate[1]).null_distribution
    assert np.corrcoef(t_statistics, result.bootstrap_distribution[1])[0, 1] > 0.99
