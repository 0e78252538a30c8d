"""Intervals and p-values of metrics, against published values and in degenerate cases."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from tests.helpers.metric_cases import REFERENCE_METRICS, simulate_two_models

# Outcomes and clinical grades from Turck et al. (2010), with their AUC and its variance by DeLong's method.
OUTCOMES = [0] * 72 + [1] * 41
GRADES = np.repeat([1, 2, 3, 4, 5] * 2, [37, 20, 3, 8, 4, 2, 12, 1, 8, 18])
GRADES_AUC = 0.82367886
GRADES_AUC_VARIANCE = 0.00146991471


@pytest.mark.parametrize(
    ("n_correct", "n_rows", "expected"), [(81, 263, (0.2553, 0.3662)), (1, 29, (0.0061, 0.1718)), (0, 20, (0, 0.1611))]
)
def test_accuracy_uses_wilson_interval(n_correct, n_rows, expected):
    y_pred = ["a"] * n_correct + ["b"] * (n_rows - n_correct)
    assert_allclose(hr.score_interval(["a"] * n_rows, y_pred, "accuracy").confidence_interval, expected, atol=5e-5)


def test_bootstrap_variance_of_auc_matches_delong():
    result = hr.score_interval(OUTCOMES, GRADES, "roc_auc", n_resamples=99_999, rng=0)
    assert result.estimate == pytest.approx(GRADES_AUC, abs=1e-8)
    assert result.standard_error**2 == pytest.approx(GRADES_AUC_VARIANCE, rel=0.03)


def test_delong_matches_published_and_pairwise_values(rng):
    result = hr.score_interval(OUTCOMES, GRADES, "roc_auc", method="DeLong")
    assert result.standard_error**2 == pytest.approx(GRADES_AUC_VARIANCE, rel=1e-8)
    assert_allclose(result.confidence_interval, GRADES_AUC + np.array([-1, 1]) * 1.959964 * GRADES_AUC_VARIANCE**0.5)

    y, pred_a, pred_b = (column.round(1) for column in simulate_two_models(rng, 120))

    def compute_concordance(scores):
        return np.sign(scores[y == 1, None] - scores[y == 0]) / 2

    differences = compute_concordance(pred_a) - compute_concordance(pred_b)
    expected_error = np.sqrt(sum(differences.mean(axis).var(ddof=1) / differences.shape[1 - axis] for axis in (0, 1)))
    paired = hr.compare_scores(y, pred_a, pred_b, "roc_auc", method="delong", rng=0)
    assert paired.standard_error == pytest.approx(expected_error)
    assert paired.pvalue == pytest.approx(2 * stats.norm.sf(abs(differences.mean()) / expected_error))
    assert_allclose(pickle.loads(pickle.dumps(paired)).interval(method="percentile"), paired.interval(), atol=0.01)

    duplicated = [column.repeat(3) for column in (y, pred_a, pred_b)]
    grouped = hr.compare_scores(*duplicated, "roc_auc", method="delong", groups=np.arange(360) // 3)
    assert grouped.standard_error == pytest.approx(expected_error)


def test_delong_rejects_block_schemes(rng):
    y, probabilities, _ = simulate_two_models(rng, 60)
    with pytest.raises(ValueError, match="independent"):
        hr.score_interval(y, probabilities, "roc_auc", method="delong", scheme=hr.schemes.MovingBlock(5))


@pytest.mark.parametrize(("n_only_a", "n_only_b"), [(3, 0), (7, 0), (9, 1), (12, 7), (25, 10), (60, 50)])
def test_paired_accuracy_agrees_with_mcnemar(n_only_a, n_only_b):
    """`n_only_a` rows are predicted correctly only by model a."""
    y, pred_a, pred_b = np.ones((3, 500), dtype=int)
    pred_a[:n_only_b] = 0
    pred_b[100 : 100 + n_only_a] = 0
    result = hr.compare_scores(y, pred_a, pred_b, "accuracy", rng=0)
    exact_pvalue = stats.binomtest(n_only_a, n_only_a + n_only_b).pvalue
    assert exact_pvalue / 4 < result.pvalue < exact_pvalue * 1.5
    assert (result.confidence_interval.low > 0) == (result.pvalue < 0.05) == (exact_pvalue < 0.05)
    one_sided = hr.compare_scores(y, pred_a, pred_b, "accuracy", alternative="greater", rng=0)
    assert one_sided.pvalue == pytest.approx(result.pvalue / 2)


def test_perfect_auc_uses_wilson_bound_of_the_smaller_class():
    result = hr.score_interval([0] * 30 + [1] * 20, np.arange(50), "roc_auc")
    assert tuple(result.confidence_interval) == pytest.approx((1 - 0.1611, 1), abs=5e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", REFERENCE_METRICS)
@pytest.mark.parametrize("method", ["auto", "bca"])
@pytest.mark.parametrize("groups", [None, np.arange(40) // 2])
def test_perfect_score_and_equal_models_have_positive_width(name, method, groups):
    y = np.arange(40) % 2
    perfect = hr.score_interval(y, y, name, method=method, groups=groups, n_resamples=199)
    low, high = perfect.confidence_interval
    assert low <= perfect.estimate <= high
    assert 0.02 < high - low < 0.4
    y_pred = np.where(np.arange(40) > 5, y, 0)
    equal = hr.compare_scores(y, y_pred, y_pred.copy(), name, groups=groups)
    assert equal.confidence_interval.low < equal.estimate == 0 < equal.confidence_interval.high
    assert equal.pvalue == pytest.approx(1, abs=0.01)


def test_undefined_precision_has_the_full_range_as_its_interval():
    with pytest.warns(hr.HedgerowWarning, match="0 / 0"):
        result = hr.score_interval([0, 1] * 20, [0] * 40, "precision")
    assert result.estimate == 0
    assert result.confidence_interval == (0, 1)


@pytest.mark.parametrize("name", ["brier", "log_loss", "perplexity", "rmse", "fvu"])
def test_one_confident_error_gives_a_moderate_upper_bound(name):
    y = np.arange(20) % 2
    probabilities = 0.1 + 0.8 * y + np.linspace(-0.05, 0.05, 20)
    probabilities[0] = 0.9

    def compute_loss_with_errors(n_added):
        return REFERENCE_METRICS[name](np.r_[y, [0] * n_added], np.r_[probabilities, [0.9] * n_added])

    high = hr.score_interval(y, probabilities, name, rng=0).confidence_interval.high
    assert compute_loss_with_errors(2) < high < 1.5 * compute_loss_with_errors(9)


def test_band_contains_each_interval_and_stays_in_range():
    y = np.arange(20) % 2
    for y_pred in (y, np.r_[1, y[1:]]):
        result = hr.score_interval(y, y_pred, ["accuracy", "recall", "f1"], rng=0)
        assert (result.band().low < result.confidence_interval.low).all()
        assert (result.band().high <= 1).all()


def test_r2_of_the_mean_and_many_rare_classes_warn(rng):
    y = rng.normal(size=120)
    with pytest.warns(hr.HedgerowWarning, match="one side"):
        low, high = hr.score_interval(y, np.full(120, y.mean()), "r2", rng=0).confidence_interval
    assert (low, high) == pytest.approx((-stats.chi2.ppf(0.975, 1) / 120, 0), abs=0.005)
    with pytest.warns(hr.HedgerowWarning, match="classes have under"):
        hr.score_interval(*rng.integers(40, size=(2, 120)), "f1_macro")


@pytest.mark.filterwarnings("ignore")
def test_one_positive_cannot_distinguish_two_rankings():
    ranks = np.arange(50)
    assert hr.compare_scores(ranks == 44, ranks, -ranks, "roc_auc", rng=0).pvalue > 0.01
