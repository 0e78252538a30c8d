"""Data and goodness-of-fit tests shared by the tests of sources, schemes and statistics."""

import numpy as np
from scipy import signal, stats

from tests.helpers.bootstrap_cases import get_first_output

# The seeds are fixed, so a p-value below this indicates a bug.
SIGNIFICANCE_LEVEL = 1e-4

# 30 rows in 10 interleaved clusters of 1 to 5 rows.
GROUPS = np.repeat(np.arange(10), [1, 2, 3, 4, 5] * 2)[np.random.default_rng(0).permutation(30)]
X, _NOISE = np.random.default_rng(1).exponential(size=(2, 30))
Y = X + _NOISE


def compute_chi_square_pvalue(values, distribution):
    """Test the fit to `distribution` in up to 40 bins of about equal probability."""
    edges = np.unique(distribution.ppf(np.linspace(0, 1, 41)[1:-1]))
    edges = edges[distribution.sf(edges) > 0]
    expected_counts = np.diff([0, *distribution.cdf(edges), 1]) * len(values)
    counts = np.bincount(np.searchsorted(edges, values), minlength=len(expected_counts))
    return stats.chisquare(counts, expected_counts).pvalue


def compute_ks_pvalue(actual, expected, method="auto"):
    """Test whether two samples have one distribution. They are rounded, so that rounding error does not break ties."""
    return stats.ks_2samp(np.round(actual, 9), np.round(expected, 9), method=method).pvalue


def simulate_ar1(rng, n_rows, coefficient=0.6):
    n_burn_in = 100
    return signal.lfilter([1], [1, -coefficient], rng.normal(size=n_rows + n_burn_in))[n_burn_in:]


def get_acceleration(result):
    """Return the BCa acceleration of a result's first output."""
    return get_first_output(result).get_acceleration()
