"""Tests and intervals for coefficients."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow import schemes


@pytest.mark.parametrize(
    "scheme",
    [schemes.Wild(), schemes.Wild("mammen"), schemes.Wild("normal"), schemes.Residual(), schemes.Cases()],
    ids=repr,
)
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_interval_inverts_the_test(clustered_data, scheme, alternative):
    X, y, _, design = clustered_data
    result = hr.bootstrap_regression(X, y, scheme, n_resamples=999, rng=0)
    assert_allclose(result.estimate, np.linalg.lstsq(design, y)[0])
    low, high = result.interval(0.9, alternative=alternative)
    for side, bound in ((-1, low[1]), (1, high[1])):
        if np.isfinite(bound):
            assert result.test(1, bound - side * 1e-5, alternative).pvalue > 0.1
            assert result.test(1, bound + side * 1e-5, alternative).pvalue <= 0.1
        else:
            assert alternative == ("less" if side < 0 else "greater")


def test_too_few_clusters_give_an_infinite_interval():
    y = [0, 1, 3, 2, 5, 4, 6, 8]
    with pytest.warns(hr.HedgerowWarning, match="Webb"):
        result = hr.bootstrap_regression(np.arange(8), y, schemes.Wild(clusters=np.arange(8) // 2))
    with pytest.warns(hr.HedgerowWarning, match="infinite"):
        assert np.isinf(result.confidence_interval).all()


def test_one_treated_cluster_warns_and_misaligned_clusters_raise(rng):
    groups = pd.Series(np.arange(200) // 10)
    y = pd.Series(rng.normal(size=200))
    with pytest.warns(hr.HedgerowWarning, match="one or two clusters"):
        hr.bootstrap_regression(np.arange(200) < 10, y, schemes.Wild(clusters=groups)).test(1)
    with pytest.raises(ValueError, match="different indexes"):
        hr.bootstrap_regression(np.arange(200), y, schemes.Wild(clusters=groups[::-1]))


@pytest.mark.parametrize("scheme", [schemes.Wild(), schemes.Residual(), schemes.Cases()])
@pytest.mark.parametrize("null", [1e3, 1e60, 1e155, 1e300])
def test_distant_null_is_rejected_in_the_correct_tail(rng, scheme, null):
    result = hr.bootstrap_regression(rng.normal(size=(60, 1)), rng.normal(size=60), scheme, n_resamples=99, rng=0)
    pvalues = [result.test(1, null, alternative).pvalue for alternative in ("two-sided", "less", "greater")]
    assert pvalues == [0.01, 0.01, 1]
