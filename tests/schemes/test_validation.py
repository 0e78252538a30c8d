"""Errors for invalid parameters, and for schemes that do not apply to the data, statistic or method."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hedgerow as hr
from hedgerow import schemes
from tests.helpers.resampling_cases import GROUPS, X, Y


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: schemes.MovingBlock(0), "block length of MovingBlock"),
        (lambda: schemes.Stationary(0.5), "block length of Stationary"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.CircularBlock(30)), "less than the 30 rows"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.Exact()), "distinct resamples"),
        (lambda: hr.bootstrap(X, "mean", scheme="blocks"), "hedgerow.schemes"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.Wild()), "bootstrap_regression"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.Clusters(np.ones(30))), "only one cluster"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.Clusters(GROUPS[1:])), "29 values for 30 rows"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.Clusters("user")), "column 'user'"),
        (lambda: hr.bootstrap(X, "mean", scheme=schemes.Clusters(GROUPS, np.arange(30) % 2)), "more than one stratum"),
        (lambda: hr.bootstrap(X, np.ptp, scheme=schemes.Bayesian()), "weights"),
        (lambda: hr.bootstrap((X, Y), "ratio", scheme=schemes.Sieve()), "one column"),
        (lambda: hr.bootstrap(pd.DataFrame({"k": list("abc")}), len, scheme=schemes.Smooth()), "column 'k'"),
        (lambda: hr.bootstrap(GROUPS, "mean", scheme=schemes.Parametric(stats.binom)), "frozen"),
        (lambda: hr.bootstrap(X, "median", scheme=schemes.Poisson(), method="double"), r"method='double'.*Poisson"),
    ],
)
def test_invalid_use_raises_a_descriptive_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
