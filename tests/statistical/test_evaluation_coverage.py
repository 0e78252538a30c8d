"""The coverage of cross-validation intervals, and of the bands around ROC and precision-recall curves."""

import numpy as np
import pytest
from scipy import stats

import hedgerow as hr
from hedgerow._metrics.curves import bootstrap_curve
from tests.helpers.least_squares import LeastSquaresRegressor

pytestmark = pytest.mark.simulation

PREVALENCE = 0.3


@pytest.mark.parametrize(("method", "n_repeats"), [("corrected", 2), ("nested", 2), (".632+", 25)])
def test_cross_val_interval_covers_error_of_fitted_model(rng, method, n_repeats):
    is_covered = []
    for _ in range(60):
        X = rng.normal(size=(100, 5))
        y = rng.normal(size=100)
        true_rmse = np.sqrt(1 + (LeastSquaresRegressor().fit(X, y).coef_ ** 2).sum())
        result = hr.cross_val_interval(
            LeastSquaresRegressor(), X, y, "rmse", method=method, n_repeats=n_repeats, rng=rng, n_jobs=1
        )
        low, high = result.confidence_interval
        is_covered.append(low < true_rmse < high)
    coverage_standard_error = 0.028  # sqrt(0.95 * 0.05 / 60)
    assert np.mean(is_covered) > 0.95 - 3 * coverage_standard_error


def compute_true_recall(false_positive_rates):
    """Scores are N(0, 1) for negatives and N(1, 1) for positives."""
    return stats.norm.cdf(stats.norm.ppf(false_positive_rates) + 1)


def compute_true_precision(recalls):
    false_positive_rates = stats.norm.cdf(stats.norm.ppf(recalls) - 1)
    return PREVALENCE * recalls / (PREVALENCE * recalls + (1 - PREVALENCE) * false_positive_rates)


@pytest.mark.parametrize(
    ("kind", "compute_true_curve"), [("roc", compute_true_recall), ("precision_recall", compute_true_precision)]
)
def test_pointwise_bands_cover_true_curves(rng, kind, compute_true_curve):
    points = slice(20, 200, 40)
    is_covered = []
    for _ in range(100):
        y_true = rng.random(200) < PREVALENCE
        y_score = y_true + rng.normal(size=200)
        curve = bootstrap_curve(kind, y_true, y_score, confidence_level=0.95, rng=rng)
        low, high = np.array(curve.heights.confidence_interval)[:, points]
        expected = compute_true_curve(curve.rates[points])
        is_covered.append((low <= expected) & (expected <= high))
    assert 0.93 < np.mean(is_covered) < 0.99
