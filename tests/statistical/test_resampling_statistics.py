"""Built-in statistics have the distribution that resampling the rows with NumPy gives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from tests.helpers.resampling_cases import SIGNIFICANCE_LEVEL, compute_ks_pvalue

pytestmark = pytest.mark.simulation


def compute_correlation(x, y, axis):
    return stats.pearsonr(x, y, axis=axis).statistic


def compute_auc(negatives, positives, axis=-1):
    u_statistic = stats.mannwhitneyu(positives, negatives, axis=axis, method="asymptotic").statistic
    return u_statistic / (negatives.shape[axis] * positives.shape[axis])


@pytest.mark.parametrize("n_rows", [30, 1500])
@pytest.mark.parametrize(
    ("statistic", "reference_function", "n_columns"),
    [
        ("mean", np.mean, 1),
        ("median", np.median, 1),
        ("var", lambda x, axis: np.var(x, ddof=1, axis=axis), 1),
        ("std", lambda x, axis: np.std(x, ddof=1, axis=axis), 1),
        (np.var, np.var, 1),
        (np.std, np.std, 1),
        (hr.stats.quantile(0.83), lambda x, axis: np.quantile(x, 0.83, axis=axis), 1),
        (hr.stats.trimmed_mean(0.15), lambda x, axis: stats.trim_mean(x, 0.15, axis), 1),
        (hr.stats.ecdf(100.8), lambda x, axis: np.mean(x <= 100.8, axis), 1),
        ("correlation", compute_correlation, 2),
        ("ratio", lambda x, y, axis: x.sum(axis=axis) / y.sum(axis=axis), 2),
    ],
)
@pytest.mark.filterwarnings("ignore:The jackknife's standard error of a quantile")
def test_native_statistics_match_case_resampling(rng, statistic, reference_function, n_columns, n_rows):
    x = rng.exponential(size=n_rows) + 100
    y = x + rng.exponential(size=n_rows)
    columns = (x, y)[:n_columns]

    def evaluate_on_rows(rows):
        return reference_function(*(column[rows] for column in columns), axis=-1)

    result = hr.bootstrap(columns, statistic, n_resamples=20_000, method="percentile", rng=0)
    assert result.estimate == pytest.approx(reference_function(*columns, axis=-1), rel=1e-12)
    expected_replicates = evaluate_on_rows(rng.integers(n_rows, size=(4000, n_rows)))
    assert compute_ks_pvalue(result.bootstrap_distribution, expected_replicates) > SIGNIFICANCE_LEVEL

    all_rows = np.broadcast_to(np.arange(n_rows), (n_rows, n_rows))
    leave_one_out_rows = all_rows[~np.eye(n_rows, dtype=bool)].reshape(n_rows, -1)
    jackknife_values = hr.jackknife(columns, statistic).values
    assert_allclose(np.sort(jackknife_values), np.sort(evaluate_on_rows(leave_one_out_rows)), rtol=1e-10)


@pytest.mark.parametrize(("n_negatives", "n_positives"), [(12, 25), (5000, 40), (30, 4500)])
def test_auc_matches_stratified_case_resampling(rng, n_negatives, n_positives):
    negatives = rng.normal(size=n_negatives).round(1)
    positives = rng.normal(1, size=n_positives).round(1)
    y_true = [0] * n_negatives + [1] * n_positives
    y_score = np.concatenate([negatives, positives])

    result = hr.score_interval(y_true, y_score, "roc_auc", scheme=hr.schemes.Cases(y_true), method="basic", rng=0)
    negative_resamples = rng.choice(negatives, size=(2000, n_negatives))
    positive_resamples = rng.choice(positives, size=(2000, n_positives))
    expected_replicates = compute_auc(negative_resamples, positive_resamples)
    assert compute_ks_pvalue(result.bootstrap_distribution, expected_replicates) > SIGNIFICANCE_LEVEL

    if len(y_true) < 100:
        is_positive = np.array(y_true, dtype=bool)
        scheme = hr.schemes.Cases(is_positive)
        actual = hr.score_interval(is_positive, y_score, "roc_auc", scheme=scheme, method="bca", rng=0)
        expected = stats.bootstrap(
            (negatives, positives), compute_auc, paired=False, method="BCa", n_resamples=20_000, rng=0
        )
        assert_allclose(actual.confidence_interval, expected.confidence_interval, atol=0.02)
