"""Statistics that are functions of sums."""

from scipy import stats

import hedgerow as hr
from hedgerow._resampling.samples import Sample
from hedgerow.stats._registry import resolve_statistic
from tests.helpers.resampling_cases import SIGNIFICANCE_LEVEL


def test_few_distinct_values_have_the_distribution_of_case_resampling(rng):
    x = rng.poisson(1.5, 3000) * 0.7
    assert resolve_statistic("var").bind([Sample(x, "data")])._distinct_values[0] is not None
    actual = hr.bootstrap(x, "var", rng=0).bootstrap_distribution
    expected = rng.choice(x, (3000, 3000)).var(axis=1, ddof=1)
    assert stats.ks_2samp(actual, expected).pvalue > SIGNIFICANCE_LEVEL
