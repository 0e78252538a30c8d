"""Under every scheme, each built-in statistic has the distribution of a Python function of the resamples."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hedgerow as hr
from hedgerow import schemes
from tests.helpers.resampling_cases import GROUPS, SIGNIFICANCE_LEVEL, X, Y, compute_ks_pvalue, get_acceleration

pytestmark = pytest.mark.simulation

MULTIVARIATE_SCHEMES = [
    schemes.Cases(strata=GROUPS % 3),
    schemes.Cases(size=12),
    schemes.Poisson(),
    schemes.Clusters(GROUPS),
    schemes.Clusters(GROUPS, strata=GROUPS % 2),
    schemes.MovingBlock(4),
    schemes.CircularBlock(7),
    schemes.Stationary(3.5),
    schemes.Markov(),
    schemes.Smooth(),
    schemes.LittleBags(3),
]
UNIVARIATE_SCHEMES = [
    schemes.Parametric(stats.gamma, {"floc": 0}),
    schemes.Sieve(1),
    schemes.MaximumEntropy(),
    schemes.GaussianProcess(),
]
# (statistic, reference function)
UNIVARIATE_STATISTICS = [
    ("mean", np.mean),
    ("std", lambda x: x.std(ddof=1)),
    (hr.stats.quantile([0.3, 0.5]), lambda x: np.quantile(x, [0.3, 0.5])),
    (hr.stats.trimmed_mean(0.2), lambda x: stats.trim_mean(x, 0.2)),
    (hr.stats.ecdf([0.5, 1]), lambda x: [np.mean(x <= 0.5), np.mean(x <= 1)]),
]
BIVARIATE_STATISTICS = [
    ("correlation", lambda x, y: np.corrcoef(x, y)[0, 1]),
    (hr.stats.relative_difference("mean"), lambda x, y: x.mean() / y.mean() - 1),
    (hr.stats.difference("median"), lambda x, y: np.median(x) - np.median(y)),
    (hr.stats.ks_distance(), lambda x, y: stats.ks_2samp(x, y, method="asymp").statistic),
]


@pytest.mark.parametrize(
    ("scheme", "statistic", "reference_function", "data"),
    [
        *(
            (scheme, *case, (X,))
            for scheme in MULTIVARIATE_SCHEMES + UNIVARIATE_SCHEMES
            for case in UNIVARIATE_STATISTICS
        ),
        *((scheme, *case, (X, Y)) for scheme in MULTIVARIATE_SCHEMES for case in BIVARIATE_STATISTICS),
    ],
    ids=lambda value: repr(value) if isinstance(value, schemes.Scheme) else "",
)
def test_native_statistics_match_python_functions(scheme, statistic, reference_function, data):
    def call_reference(*samples):  # a NumPy function itself would be replaced by its native equivalent
        return reference_function(*samples)

    options = {"scheme": scheme, "paired": True, "method": "normal", "n_resamples": 900, "rng": 0}
    actual = hr.bootstrap(data, statistic, vectorized=False, **options)
    expected = hr.bootstrap(data, call_reference, vectorized=False, **options)
    is_bagged = isinstance(scheme, schemes.LittleBags)

    assert_allclose(actual.estimate, expected.estimate, atol=1e-12)
    actual_outputs = np.atleast_2d(actual.bootstrap_distribution).round(9)
    expected_outputs = np.atleast_2d(expected.bootstrap_distribution).round(9)
    for actual_replicates, expected_replicates in zip(actual_outputs, expected_outputs, strict=True):
        if not is_bagged:
            assert compute_ks_pvalue(actual_replicates, expected_replicates, method="asymp") > SIGNIFICANCE_LEVEL
        assert actual_replicates.std() == pytest.approx(expected_replicates.std(), rel=0.2)
    assert get_acceleration(actual) == pytest.approx(get_acceleration(expected), abs=1e-6)

    single_threaded = hr.bootstrap(data, statistic, n_jobs=1, **options)
    assert_array_equal(single_threaded.bootstrap_distribution, actual.bootstrap_distribution)

    if not is_bagged:
        resamples = itertools.islice(scheme.resamples(data, 900, paired=True, rng=0), 20)
        replicates = np.transpose([reference_function(*resample) for resample in resamples])
        assert_allclose(replicates, expected.bootstrap_distribution[..., :20])
