"""The standard error that each resample estimates, and that of the cluster bootstrap."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hedgerow as hr
from hedgerow import schemes
from hedgerow._resampling.samples import Sample
from hedgerow.stats._registry import resolve_statistic
from tests.helpers.resampling_cases import GROUPS, SIGNIFICANCE_LEVEL, X, compute_ks_pvalue

pytestmark = pytest.mark.simulation


def compute_independent_deviations(scheme, rows):
    """Return a resample's deviations from its mean, summed within each independent cluster or block."""
    resample = X[rows]
    deviations = resample - resample.mean()
    if isinstance(scheme, schemes.Clusters):
        multiplicities = np.bincount(rows, minlength=len(X))
        return np.bincount(GROUPS, np.sqrt(multiplicities) * (X - resample.mean()))
    if isinstance(scheme, schemes.Stationary):
        is_block_start = np.append(True, np.diff(rows) % len(X) != 1)
        return np.add.reduceat(deviations, np.flatnonzero(is_block_start))
    if isinstance(scheme, schemes.MovingBlock | schemes.CircularBlock):
        return np.add.reduceat(deviations, np.arange(0, len(X), scheme.length))
    if getattr(scheme, "strata", None) is not None:
        return resample - pd.Series(resample).groupby(scheme.strata).transform("mean")
    return deviations


def compute_expected_errors(scheme, n_resamples):
    if isinstance(scheme, schemes.Smooth):
        return [resample.std() / np.sqrt(len(X)) for resample in scheme.resamples(X, n_resamples, rng=1)]
    return [
        np.linalg.norm(compute_independent_deviations(scheme, rows)) / len(rows)
        for rows in scheme.resamples(np.arange(len(X)), n_resamples, rng=1)
    ]


@pytest.mark.parametrize(
    "scheme",
    [
        schemes.Cases(),
        schemes.Cases(strata=GROUPS % 3),
        schemes.Poisson(),
        schemes.Clusters(GROUPS),
        schemes.MovingBlock(4),
        schemes.CircularBlock(7),
        schemes.Stationary(3.5),
        schemes.Smooth(),
    ],
    ids=repr,
)
def test_standard_errors_of_resamples_match_a_direct_formula(scheme):
    samples = scheme._attach_labels([Sample(X, "data")])
    plan = scheme._create_plan(samples, paired_groups=[[0]], seed=0, n_resamples=4000)
    _, errors = resolve_statistic("mean").bind(samples).compute_replicates_with_errors(plan.draws)
    assert compute_ks_pvalue(errors, compute_expected_errors(scheme, 4000)) > SIGNIFICANCE_LEVEL


def compute_mean_of_cluster_means(frame):
    return pd.Series(np.asarray(frame["x"])).groupby(np.asarray(frame["cluster"])).mean().mean()


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("labels", [[1, 1, 2, 2, 3, 3], list("aabbcc")])
def test_a_cluster_drawn_twice_counts_twice(frame_type, labels):
    frame = frame_type({"cluster": labels, "x": [1, 1, 2, 2, 6, 6]})
    expected = 1.2472  # std([1, 2, 6]) / sqrt(3)
    for statistic, n_resamples in [("mean", 99_999), (compute_mean_of_cluster_means, 1500)]:
        result = hr.bootstrap(frame, statistic, scheme=schemes.Clusters("cluster"), n_resamples=n_resamples, rng=0)
        monte_carlo_error = expected / np.sqrt(2 * n_resamples)
        assert result.standard_error == pytest.approx(expected, abs=4 * monte_carlo_error)
