"""The replicates of metrics: shared resamples, fast paths and threads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hedgerow as hr
from tests.helpers.metric_cases import REFERENCE_METRICS, convert_for_metric, simulate_two_models


@pytest.mark.parametrize("design", ["rows", "weights", "groups", "blocks"])
def test_builtin_replicates_match_functions_on_the_same_resamples(rng, design):
    y, pred_a, pred_b = simulate_two_models(rng, 90)
    options_by_design = {
        "rows": {},
        "weights": {"sample_weight": rng.exponential(size=90)},
        "groups": {"groups": rng.integers(30, size=90).astype(str), "sample_weight": rng.exponential(size=90)},
        "blocks": {"scheme": hr.schemes.Stationary(4)},
    }
    options = options_by_design[design] | {"n_resamples": 39, "rng": 0, "method": "percentile"}

    def wrap_reference(name):
        """The wrapper is not recognized as a scikit-learn function, so it is called on each resample."""
        function = REFERENCE_METRICS[name]
        return lambda y_true, y_pred, **keywords: function(y_true, convert_for_metric(name, y_pred), **keywords)

    builtin_metrics = {name: name for name in REFERENCE_METRICS}
    function_metrics = {f"{name} reference": wrap_reference(name) for name in REFERENCE_METRICS}
    result = hr.compare_scores(y, pred_a.round(2), pred_b, builtin_metrics | function_metrics, **options)
    actual, expected = np.split(result.bootstrap_distribution, 2)
    assert_allclose(actual, expected, atol=1e-12)


@pytest.mark.parametrize(("n_rows", "decimals"), [(70, 3), (3000, 1), (3000, 5)])
@pytest.mark.parametrize("family", [["f1", "mcc", "accuracy"], ["roc_auc", "average_precision"]])
def test_fast_paths_preserve_the_joint_distribution(rng, n_rows, decimals, family):
    y, probabilities, _ = simulate_two_models(rng, n_rows)
    y_pred = convert_for_metric(family[0], probabilities.round(decimals))
    fast = hr.score_interval(y, y_pred, family, rng=0).bootstrap_distribution
    general = hr.score_interval(y, y_pred, family, groups=np.arange(n_rows), rng=0).bootstrap_distribution
    for fast_replicates, general_replicates in zip(fast.round(12), general.round(12), strict=True):
        assert stats.ks_2samp(fast_replicates, general_replicates).pvalue > 1e-3
    assert_allclose(np.corrcoef(fast), np.corrcoef(general), atol=0.03)


@pytest.mark.parametrize("name", ["f1", "average_precision", "log_loss", "r2"])
def test_threads_progress_and_grouped_duplicates_do_not_change_the_result(rng, name):
    y, probabilities, _ = simulate_two_models(rng, 400)
    y_pred = convert_for_metric(name, probabilities)
    serial = hr.score_interval(y, y_pred, name, rng=1, n_jobs=1)
    parallel = hr.score_interval(y, y_pred, name, rng=1, n_jobs=2, progress=True)
    assert_array_equal(serial.bootstrap_distribution, parallel.bootstrap_distribution)
    grouped = hr.score_interval(y.repeat(6), y_pred.repeat(6), name, groups=np.arange(400).repeat(6), rng=1)
    assert_allclose(grouped.confidence_interval, serial.confidence_interval, atol=0.25 * serial.standard_error)


def test_ranking_metrics_with_different_curves_share_resamples(rng):
    y, probabilities, _ = simulate_two_models(rng, 300)
    both_columns = np.column_stack([1 - probabilities, probabilities])
    names = ["roc_auc", "average_precision"]
    result = hr.score_interval(y, both_columns, names, average="macro", n_resamples=499, rng=0)
    assert np.corrcoef(result.bootstrap_distribution)[0, 1] > 0.9


def test_resamples_without_the_only_positive_are_replaced():
    with pytest.warns(hr.HedgerowWarning, match="Resamples that lack it are replaced"):
        result = hr.score_interval([0] * 9 + [1], [*range(9), 6.5], "roc_auc", rng=0)
    assert np.isfinite(result.bootstrap_distribution).all()
    assert result.confidence_interval.low < 7 / 9 < result.confidence_interval.high
