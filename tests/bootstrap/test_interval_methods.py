"""The interval methods, against published values, SciPy and direct implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from hedgerow._bootstrap import interval_methods
from hedgerow._bootstrap.interval_methods import IntervalMethod
from tests.helpers.bootstrap_cases import GPA, HOURS, INTERVAL_METHODS, LSAT, MEAN_DIFFERENCE, get_first_output


def assert_within_monte_carlo_error(result, exact_standard_error, exact_percentiles):
    """Allow four standard errors, both of the replicates' standard deviation and of their 2.5% tails."""
    replicates = result.bootstrap_distribution
    error_of_std = exact_standard_error * np.sqrt((stats.kurtosis(replicates) + 2) / (4 * len(replicates)))
    assert result.standard_error == pytest.approx(exact_standard_error, abs=4 * error_of_std)
    tolerance = 4 * np.sqrt(0.025 * 0.975 / len(replicates))
    for percentile, level in zip(exact_percentiles, (0.025, 0.975), strict=True):
        fraction_below = np.mean(replicates < percentile * (1 - 1e-5))
        fraction_at_or_below = np.mean(replicates <= percentile * (1 + 1e-5))
        assert fraction_below - tolerance < level < fraction_at_or_below + tolerance


def test_law_school_correlation_matches_published_values():
    result = hr.bootstrap((LSAT, GPA), "correlation", n_resamples=400_000, method="percentile", rng=0)
    assert result.estimate == pytest.approx(0.77637449, abs=1e-8)
    assert hr.jackknife((LSAT, GPA), "correlation").standard_error == pytest.approx(0.14251862, abs=1e-8)
    assert_within_monte_carlo_error(result, 0.13355976, (0.45956, 0.96185))


def test_air_conditioning_mean_matches_published_values():
    result = hr.bootstrap(HOURS, "mean", n_resamples=2_000_000, method="percentile", rng=0)
    assert_within_monte_carlo_error(result, 37.6525524, (46.75, 191.167))
    assert get_first_output(result).get_acceleration() == pytest.approx(0.0937981, abs=1e-7)
    assert_allclose(result.interval(method="BCa"), [57.0, 226.083], rtol=0.004)


def test_exact_bootstrap_of_air_conditioning_mean_matches_published_values():
    result = hr.bootstrap(HOURS, "mean", scheme=hr.schemes.Exact(), method="percentile")
    assert result.bootstrap_distribution.shape == result.probabilities.shape == (1_352_078,)
    assert result.standard_error == pytest.approx(37.6525524, abs=1e-7)
    assert_allclose(result.confidence_interval, [46.75, 191.167], atol=4e-4)
    assert_allclose(result.interval(method="bca"), [57, 226.083], atol=4e-4)
    assert result.monte_carlo_error == (0, 0)
    assert result.bias == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("method", ["percentile", "basic", "bca"])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("paired", [True, False])
def test_intervals_match_scipy_on_the_same_replicates(rng, method, alternative, paired):
    data = (rng.exponential(size=25), rng.exponential(size=25 if paired else 40))

    def compute_statistic(a, b, axis):
        return np.stack([a.mean(axis=axis) / b.mean(axis=axis), a.std(axis=axis) - b.mean(axis=axis)])

    options = {"paired": paired, "method": method, "alternative": alternative, "confidence_level": 0.9}
    actual = hr.bootstrap(data, compute_statistic, rng=0, **options)
    expected = stats.bootstrap(data, compute_statistic, n_resamples=0, bootstrap_result=actual, **options)
    assert_allclose(actual.confidence_interval, expected.confidence_interval, rtol=1e-9)
    assert_allclose(actual.standard_error, expected.standard_error)


def test_normal_and_bc_intervals_match_their_formulas(rng):
    result = hr.bootstrap(rng.exponential(size=30), "std", rng=0)
    replicates = result.bootstrap_distribution
    z = stats.norm.ppf([0.05, 0.95])
    assert_allclose(result.interval(0.9, "normal"), result.estimate + z * replicates.std(ddof=1))
    levels = stats.norm.cdf(2 * stats.norm.ppf(np.mean(replicates < result.estimate)) + z)
    assert_allclose(result.interval(0.9, "BC"), np.quantile(replicates, levels))
    assert result.bias == pytest.approx(replicates.mean() - result.estimate)


def test_studentized_interval_matches_numpy_with_and_without_nesting(rng):
    x = rng.exponential(size=20)
    resamples = rng.choice(x, size=(200_000, 20))
    t_statistics = (resamples.mean(axis=1) - x.mean()) / resamples.std(axis=1)
    expected = x.mean() - np.quantile(t_statistics, [0.95, 0.05]) * x.std()
    by_formula = hr.bootstrap(x, "mean", n_resamples=200_000, confidence_level=0.9, rng=0)
    assert_allclose(by_formula.confidence_interval, expected, rtol=0.005)
    nested = hr.bootstrap(x, np.average, method="Studentized", confidence_level=0.9, rng=0)
    assert_allclose(nested.confidence_interval, expected, rtol=0.06)


def test_double_interval_matches_numpy(rng):
    x = rng.exponential(size=20)
    outer_resamples = rng.choice(x, size=(2000, 20))
    levels = [np.mean(rng.choice(resample, size=(1000, 20)).mean(axis=1) < x.mean()) for resample in outer_resamples]
    result = hr.bootstrap(x, "mean", method="double", confidence_level=0.8, rng=0)
    expected = np.quantile(result.bootstrap_distribution, np.quantile(levels, [0.1, 0.9]))
    assert_allclose(result.confidence_interval, expected, rtol=0.03)
    assert result.confidence_interval.high > 1.02 * result.interval(method="percentile").high


def test_two_proportions_use_newcombe_interval():
    def create_sample(n_successes, n_trials):
        return np.arange(n_trials) < n_successes

    # Newcombe (1998), table II, method 10.
    for first, second, expected in [((56, 70), (48, 80), (0.0524, 0.3339)), ((5, 56), (0, 29), (-0.0381, 0.1926))]:
        result = hr.bootstrap((create_sample(*first), create_sample(*second)), MEAN_DIFFERENCE)
        assert_allclose(result.confidence_interval, expected, atol=5e-5)
    assert hr.bootstrap_test((create_sample(5, 102), create_sample(0, 10)), MEAN_DIFFERENCE).pvalue > 0.05


@pytest.mark.parametrize("method", INTERVAL_METHODS)
@pytest.mark.parametrize(
    ("statistic", "value"), [("mean", 7), ("median", 7), (lambda x, axis: x.mean(axis), 7), ("mean", 0.1)]
)
def test_constant_data_give_zero_width_with_warning(method, statistic, value):
    with pytest.warns(hr.HedgerowWarning, match="no width"):
        assert hr.bootstrap([value] * 8, statistic, method=method).confidence_interval == (value, value)


def test_constant_jackknife_values_give_zero_acceleration():
    assert hr.bootstrap([1, 2, 3, 3, 3, 4, 9], "median", method="bca", rng=0).confidence_interval == (2, 4)


def test_replicates_on_one_side_of_the_estimate_warn():
    with pytest.warns(hr.HedgerowWarning, match="one side of the estimate"):
        hr.bootstrap(np.arange(30), lambda values: len(set(values)), rng=0)


def test_extreme_quantile_and_quantile_jackknife_warn():
    with pytest.warns(hr.HedgerowWarning, match="beyond all of them 61%"):
        hr.bootstrap(np.arange(50), hr.stats.quantile(0.99))
    with pytest.warns(hr.HedgerowWarning, match="not consistent"):
        hr.jackknife(np.arange(50), "median")


def test_new_method_needs_only_compute_bound():
    class CustomNormalMethod(IntervalMethod):
        name = "custom"

        def compute_bound(self, output, level):
            return output.estimate + stats.norm.ppf(level) * output.replicates.std

    result = hr.bootstrap(HOURS, "mean", method="normal", n_resamples=199, rng=0)
    distribution = result._inference.distribution
    low = CustomNormalMethod().compute_bounds(distribution, 0.025)
    assert low == pytest.approx(result.confidence_interval.low)
    _, greater = CustomNormalMethod().compute_one_sided_pvalues(distribution, np.array(low))
    assert greater == pytest.approx(0.025, abs=0.01)


@pytest.mark.parametrize("name", interval_methods.INTERVAL_METHODS)
def test_every_registered_method_is_available_by_name(name):
    data = (HOURS, HOURS[:7] + 0.5)
    statistic = hr.stats.ks_distance() if name == "band" else MEAN_DIFFERENCE
    result = hr.bootstrap(data, statistic, method=name, n_resamples=39, rng=0)
    assert result.method == name
    assert result.confidence_interval.low < result.confidence_interval.high
