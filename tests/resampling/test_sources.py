"""The core's sources and samplers have their exact distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hedgerow as hr
from hedgerow import _core
from tests.helpers.resampling_cases import SIGNIFICANCE_LEVEL, compute_chi_square_pvalue


def resample_column_sums(columns, seed, n_replicates):
    """Return (n_replicates, n_columns) for i.i.d. resamples of the rows."""
    n_rows = len(columns)
    source = _core.make_case_source(seed, stratum_ends=[n_rows], draw_counts=[n_rows])
    products = [[(column, 1, 0)] for column in columns.T]
    sums = _core.resample_sums(
        source, products, pairs=[], n_units=n_rows, first_replicate=0, n_replicates=n_replicates, n_threads=2
    )
    return sums.T


def draw_weights(source, n_replicates):
    return source.draw_weights(first_replicate=0, n_replicates=n_replicates, n_threads=2)


@pytest.mark.parametrize(
    ("frequency", "n_rows"),
    [(1, 3), (3, 20), (9, 1000), (10, 20), (11, 1000), (970, 1000), (4096, 10**6), (10**7, 10**9)],
)
def test_multinomial_counts_are_binomial(frequency, n_rows):
    source = _core.make_multinomial_source(seed=1, frequencies=[frequency, n_rows - frequency], n_draws=n_rows)
    counts = draw_weights(source, 400_000).astype(float)
    assert_allclose(counts.sum(axis=1), n_rows, rtol=1e-7)
    assert compute_chi_square_pvalue(counts[:, 0], stats.binom(n_rows, frequency / n_rows)) > SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("n_rows", [2, 3, 100, 1000, 1025, 4096, 4097, 11_111])
def test_resampled_sums_draw_rows_uniformly(rng, n_rows):
    rows = np.arange(n_rows)
    random_subset = rng.random(n_rows) < 0.5
    random_subset[:2] = [False, True]
    indicators = [rows == 0, rows == n_rows - 1, rows < n_rows / 2, rows % 3 == 1, random_subset]
    sums = resample_column_sums(np.column_stack([np.ones(n_rows), *indicators]), seed=n_rows, n_replicates=20_000)
    assert_array_equal(sums[:, 0], n_rows)
    for counts, indicator in zip(sums.T[1:], indicators, strict=True):
        assert compute_chi_square_pvalue(counts, stats.binom(n_rows, indicator.mean())) > SIGNIFICANCE_LEVEL
    serial_correlation = np.corrcoef(sums[1:, 3], sums[:-1, 3])[0, 1]
    assert abs(serial_correlation) < 0.03


def test_16_bit_indices_have_no_modulo_bias():
    n_rows = 253  # 65536 = 259 n + 9, so without rejection nine rows would be drawn 0.4% too often
    has_extra_value = np.bincount((np.arange(65536) * n_rows) >> 16) == 260
    counts = resample_column_sums(has_extra_value[:, None].astype(float), seed=0, n_replicates=2_000_000)
    standard_error = 3 / np.sqrt(len(counts))
    assert counts.mean() == pytest.approx(9, abs=4 * standard_error)


@pytest.mark.parametrize(("n_rows", "ranks"), [(2, [0, 1]), (7, [3]), (50, [0, 24, 25, 49]), (10_000, [4999, 5000])])
def test_order_statistics_have_their_exact_distribution(n_rows, ranks):
    indices = _core.draw_order_statistics(2, n_rows, ranks, first_replicate=0, n_replicates=200_000, n_threads=2)
    assert (np.diff(indices, axis=1) >= 0).all()
    for rank, rank_indices in zip(ranks, indices.T, strict=True):
        masses = np.diff(stats.binom.sf(rank, n_rows, np.arange(n_rows + 1) / n_rows))
        expected = stats.rv_discrete(values=(np.arange(n_rows), masses / masses.sum()))
        assert compute_chi_square_pvalue(rank_indices, expected) > SIGNIFICANCE_LEVEL


def test_functions_receive_rows_in_random_order():
    values = np.roll(np.arange(5000.0), 99)
    result = hr.bootstrap(values, lambda resample: resample[[0, -1]], method="basic", rng=0)
    first_values, last_values = result.bootstrap_distribution
    assert compute_chi_square_pvalue(first_values, stats.randint(0, 5000)) > SIGNIFICANCE_LEVEL
    assert abs(np.corrcoef(first_values, last_values)[0, 1]) < 0.04


@pytest.mark.parametrize("statistic", ["mean", "median", "std", lambda x: x.max() - x.mean()])
def test_replicates_depend_on_the_seed_and_not_on_the_thread_count(rng, statistic):
    x = rng.normal(size=5000)

    def draw_replicates(seed, n_jobs):
        result = hr.bootstrap(x, statistic, n_resamples=3000, method="percentile", rng=seed, n_jobs=n_jobs)
        return result.bootstrap_distribution

    replicates = draw_replicates(seed=0, n_jobs=1)
    assert_array_equal(replicates, draw_replicates(seed=0, n_jobs=2))
    assert_array_equal(replicates, draw_replicates(seed=0, n_jobs=5))
    other_replicates = draw_replicates(seed=1, n_jobs=2)
    for lag in (0, 1, 16):
        assert abs(np.corrcoef(np.roll(replicates, lag), other_replicates)[0, 1]) < 0.08
        assert abs(np.corrcoef(np.roll(other_replicates, lag), replicates)[0, 1]) < 0.08


def test_default_multipliers_are_standard_normal():
    normals = _core.draw_multipliers(
        0, table=[], n_rows=1000, first_replicate=0, n_replicates=4000, n_threads=2
    ).ravel()
    assert compute_chi_square_pvalue(normals, stats.norm) > SIGNIFICANCE_LEVEL
    tail = np.abs(normals[np.abs(normals) > 3])
    assert compute_chi_square_pvalue(tail, stats.truncnorm(3, np.inf)) > SIGNIFICANCE_LEVEL
    assert len(tail) == pytest.approx(2 * len(normals) * stats.norm.sf(3), rel=0.04)


def test_bayesian_weights_are_dirichlet():
    small_weights = draw_weights(_core.make_bayesian_source(seed=0, stratum_ends=[5]), 400_000)
    assert compute_chi_square_pvalue(small_weights[:, 2] / 5, stats.beta(1, 4)) > SIGNIFICANCE_LEVEL
    large_weights = draw_weights(_core.make_bayesian_source(seed=0, stratum_ends=[10**6]), 8).ravel()
    excesses = large_weights[large_weights > 6] - 6
    assert compute_chi_square_pvalue(excesses, stats.expon) > SIGNIFICANCE_LEVEL


def test_poisson_counts_are_independent_and_poisson():
    counts = draw_weights(_core.make_poisson_source(seed=0, n_rows=1003, first_row=17), 8000)
    frequencies = np.bincount(counts.ravel().astype(int).clip(0, 8))
    probabilities = np.append(stats.poisson.pmf(range(8), 1), stats.poisson.sf(7, 1))
    assert stats.chisquare(frequencies, counts.size * probabilities).pvalue > SIGNIFICANCE_LEVEL
    deviations = counts - 1
    assert abs(np.mean(deviations[:, 1:] * deviations[:, :-1])) < 0.002
    assert abs(np.mean(deviations[1:] * deviations[:-1])) < 0.002


@pytest.mark.parametrize(
    ("create_source", "message"),
    [
        (lambda: _core.make_case_source(0, stratum_ends=[3, 3], draw_counts=[3, 0]), "every stratum"),
        (lambda: _core.make_case_source(0, stratum_ends=[3], draw_counts=[1, 2]), "draw_counts"),
        (lambda: _core.make_block_source(0, n_rows=5, kind=_core.BlockKind.MOVING, length=6), "length"),
        (lambda: _core.make_fixed_weight_source(weights=[1.0, 2.0]), "matrix"),
        (lambda: _core.make_nested_source(source=None, group_size=2), "source"),
    ],
)
def test_source_factories_reject_invalid_arguments(create_source, message):
    with pytest.raises(ValueError, match=message):
        create_source()


def test_enum_parameters_reject_integers():
    with pytest.raises(TypeError):
        _core.make_block_source(0, n_rows=5, kind=0, length=2)
