"""Coverage of the intervals for metrics, and the size of the tests that compare two models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from tests.helpers.metric_cases import LABEL_METRICS, SCORE_METRICS, simulate_two_models

pytestmark = pytest.mark.simulation


def test_coverage_of_metrics_with_closed_form_values(rng):
    true_values = {"accuracy": stats.norm.cdf(1), "rmse": 1, "roc_auc": stats.norm.cdf(np.sqrt(2))}
    is_covered = []
    for _ in range(1500):
        y = rng.choice([-1, 1], size=200)
        scores = y + rng.normal(size=200)
        for metric, true_value in true_values.items():
            y_pred = np.sign(scores) if metric == "accuracy" else scores
            low, high = hr.score_interval(y, y_pred, metric, n_resamples=999, rng=rng).confidence_interval
            is_covered.append(low < true_value < high)
    assert_allclose(np.reshape(is_covered, (-1, 3)).mean(axis=0), 0.95, atol=0.02)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("n_groups", "prevalence", "group_size"), [(50, 0.5, 1), (500, 0.05, 1), (60, 0.4, 5)])
def test_coverage_and_test_size_of_every_classification_metric(rng, n_groups, prevalence, group_size):
    names = [*LABEL_METRICS, *SCORE_METRICS]
    population_y, population_scores, _ = simulate_two_models(rng, 10**6, prevalence)
    true_values = hr.score_interval(population_y, population_scores, names, n_resamples=39).estimate
    groups = np.arange(n_groups).repeat(group_size) if group_size > 1 else None
    options = {"n_resamples": 199, "rng": rng, "groups": groups}
    is_covered = []
    for _ in range(400):
        y, pred_a, pred_b = (column.repeat(group_size) for column in simulate_two_models(rng, n_groups, prevalence))
        score = hr.score_interval(y, pred_a, names, **options).confidence_interval
        difference = hr.compare_scores(y, pred_a, pred_b, names, **options).confidence_interval
        covers_score = (score.low <= true_values) & (true_values <= score.high)
        covers_zero = (difference.low <= 0) & (difference.high >= 0)
        is_covered.append([covers_score, covers_zero])
    assert (np.mean(is_covered, axis=0) > 0.95 - 3 * 0.011).all()
    assert 0.94 < np.mean(is_covered) < 0.975
