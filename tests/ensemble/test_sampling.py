"""The row samples that forests and bagging estimators share."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow._ensemble.sampling import Sampling

GROUPS = np.arange(60) // 3
WEIGHTS = np.where(GROUPS < 4, 0.0, 1.0)  # 16 groups are eligible


def create_sampling(with_replacement):
    sampling = Sampling.from_parameters(0, 60, weights=WEIGHTS, groups=GROUPS, bootstrap=True, max_samples=0.5)
    return sampling._replace(with_replacement=with_replacement)


@pytest.mark.parametrize("with_replacement", [True, False])
def test_groups_are_drawn_together_and_zero_weight_rows_never(with_replacement):
    sampling = create_sampling(with_replacement)
    counts = sampling.draw_counts(n_members=20, n_rows=60, n_threads=1)
    unit_counts = sampling.get_unit_counts(counts)
    assert_array_equal(sampling.find_eligible_rows(60), WEIGHTS > 0)
    assert not counts[:, :12].any()
    assert_array_equal(counts[:, 12:], np.repeat(unit_counts, 3, axis=1))
    assert_array_equal(unit_counts.sum(axis=1), 8)
    assert_array_equal(sampling.find_out_of_bag(counts), counts == 0)


@pytest.mark.parametrize("with_replacement", [True, False])
def test_count_moments_match_the_draws(with_replacement):
    sampling = create_sampling(with_replacement)
    counts = sampling.get_unit_counts(sampling.draw_counts(n_members=1000, n_rows=60, n_threads=1))
    assert_allclose(sampling.compute_count_moments(), [counts.mean(), counts.var(), np.mean(counts == 0)], atol=0.02)


def test_weighted_counts_are_unbiased():
    multiplicities = np.array([0, 0.3, 1, 2.5])
    counts = create_sampling(True).draw_weighted_counts(np.ones((2000, 4), np.uint8), multiplicities)
    assert_allclose(counts.mean(axis=0), multiplicities, atol=0.04)
