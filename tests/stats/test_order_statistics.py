"""Quantiles, which i.i.d. resampling draws directly as order statistics."""

import numpy as np

import hedgerow as hr
from hedgerow._core import OrderStatisticKind
from tests.helpers.resampling_cases import SIGNIFICANCE_LEVEL, compute_ks_pvalue


def test_several_quantiles_have_the_joint_distribution_of_case_resampling(rng):
    x = rng.normal(size=41)
    levels = [0.4, 0.56]
    lower, upper = hr.bootstrap(x, hr.stats.quantile(levels), n_resamples=50_000, rng=0).bootstrap_distribution
    expected_lower, expected_upper = np.quantile(rng.choice(x, size=(50_000, 41)), levels, axis=1)
    assert compute_ks_pvalue(upper - lower, expected_upper - expected_lower) > SIGNIFICANCE_LEVEL


def test_kinds_keep_their_stored_names_and_values():
    stored_names = ["QUANTILES", "TRIMMED_MEAN", "SHARES", "DISTANCE"]
    assert [OrderStatisticKind[name].value for name in stored_names] == [0, 1, 2, 3]
