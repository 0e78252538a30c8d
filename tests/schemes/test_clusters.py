"""The cluster bootstrap."""

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.schemes import Clusters
from tests.helpers.resampling_cases import GROUPS, X


def test_a_cluster_in_two_samples_is_drawn_jointly(rng):
    cluster_effects = 10 * rng.normal(size=40)
    groups = np.arange(200) % 40
    first, second = cluster_effects[groups] + rng.normal(size=(2, 200))
    statistic = hr.stats.difference("mean")
    shared = hr.bootstrap((first, second), statistic, scheme=Clusters((groups, groups)), rng=0)
    disjoint = hr.bootstrap((first, second), statistic, scheme=Clusters((groups, groups + 40)), rng=0)
    cluster_differences = np.bincount(groups, first - second) / 5
    assert shared.standard_error == pytest.approx(cluster_differences.std() / np.sqrt(40), rel=0.04)
    assert np.ptp(shared.confidence_interval) < 0.1 * np.ptp(disjoint.confidence_interval)


def test_labels_of_omitted_rows_are_omitted():
    is_missing = np.arange(30) % 7 == 0
    actual = hr.bootstrap(np.where(is_missing, np.nan, X), "mean", scheme=Clusters(GROUPS), nan_policy="omit", rng=0)
    expected = hr.bootstrap(X[~is_missing], "mean", scheme=Clusters(GROUPS[~is_missing]), rng=0)
    assert actual.confidence_interval == expected.confidence_interval
