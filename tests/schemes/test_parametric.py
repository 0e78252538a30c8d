"""The parametric bootstrap."""

import numpy as np
import pytest
from scipy import stats

import hedgerow as hr
from hedgerow.schemes import Parametric
from tests.helpers.resampling_cases import GROUPS, SIGNIFICANCE_LEVEL, X, Y


@pytest.mark.parametrize(
    ("distribution", "data", "expected_distribution"),
    [
        (stats.norm, X, stats.norm(X.mean(), X.std())),
        (stats.expon(0, 1.2), X, stats.expon(0, 1.2)),
        (lambda x: stats.uniform(0, x.max()), X, stats.uniform(0, X.max())),
        (stats.poisson, GROUPS, stats.poisson(GROUPS.mean())),
        (stats.multivariate_normal, np.column_stack([X, Y]), stats.norm(X.mean(), X.std())),
    ],
)
def test_values_follow_the_fitted_distribution(distribution, data, expected_distribution):
    resamples = list(Parametric(distribution).resamples(data, 5000, rng=0))
    first_column = np.reshape(resamples, (150_000, -1))[:, 0]
    expected = expected_distribution.rvs(size=50_000, random_state=0)
    assert stats.ks_2samp(first_column, expected).pvalue > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize(
    "distribution",
    [
        stats.norm(3, 2),
        stats.lognorm(0.7, 1, scale=3),
        stats.gamma(0.2, scale=5),
        stats.gamma(a=2.5, loc=-1),
        stats.erlang(3),
        stats.expon(1, 4),
        stats.chi2(3, 0, 2),
        stats.chi2(np.float32(3), scale=np.int8(100)),
        stats.beta(2, 3),
    ],
    ids=lambda distribution: distribution.dist.name,
)
def test_values_follow_a_frozen_distribution(distribution):
    def return_resamples(resamples, axis):
        return np.moveaxis(resamples, axis, 0)

    x = distribution.rvs(20, random_state=0)
    values = hr.bootstrap(x, return_resamples, scheme=Parametric(distribution), rng=0).bootstrap_distribution
    assert values.size == 20 * 9999
    assert stats.kstest(values.ravel(), distribution.cdf).pvalue > SIGNIFICANCE_LEVEL
