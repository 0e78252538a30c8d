"""The values of the metrics, against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies
from numpy.testing import assert_allclose
from sklearn import metrics

import hedgerow as hr
from tests.helpers.metric_cases import REFERENCE_METRICS, VALUE_METRICS, convert_for_metric, simulate_two_models


def test_scikit_learn_functions_use_their_builtin_equivalents(rng):
    y = rng.integers(2, size=300)
    scores = rng.normal(size=300).round(1)
    for name, function, y_pred in [
        ("accuracy", metrics.accuracy_score, (scores > 0).astype(int)),
        ("rmse", metrics.root_mean_squared_error, scores),
        ("roc_auc", metrics.roc_auc_score, scores),
    ]:
        result = hr.score_interval(y, y_pred, name, rng=0)
        assert result.estimate == pytest.approx(function(y, y_pred), rel=1e-12)
        assert hr.score_interval(y, y_pred, function, rng=0).confidence_interval == result.confidence_interval


@pytest.mark.filterwarnings("ignore")
@given(strategies.integers(0, 10**6), strategies.integers(4, 300), strategies.integers(1, 3), strategies.booleans())
def test_binary_metrics_match_scikit_learn(seed, n_rows, decimals, is_weighted):
    rng = np.random.default_rng(seed)
    y, probabilities, _ = simulate_two_models(rng, n_rows)
    y[:2] = (0, 1)
    probabilities = probabilities.round(decimals)
    weights = rng.exponential(size=n_rows) if is_weighted else None
    for name, function in REFERENCE_METRICS.items():
        y_pred = convert_for_metric(name, probabilities)
        result = hr.score_interval(y, y_pred, name, sample_weight=weights, n_resamples=99, rng=0)
        assert result.estimate == pytest.approx(function(y, y_pred, sample_weight=weights), abs=1e-12, rel=1e-12)
        assert np.isfinite([*result.confidence_interval, *result.bootstrap_distribution]).all(), name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("average", ["macro", "weighted", "micro", None])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_multiclass_averages_match_scikit_learn(rng, average, is_weighted):
    classes = np.array(["ash", "elm", "oak", "yew"])
    probabilities = rng.dirichlet([1, 2, 3, 4], 200).round(1) + 0.1
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    y = classes[rng.choice(4, 200, p=[0.1, 0.2, 0.3, 0.4])]
    # One class is never true, and two are never predicted.
    labels = np.array(["elm", "elm", "oak", "fir"])[probabilities.argmax(axis=1)]
    weights = rng.exponential(size=200) if is_weighted else None
    options = {"average": average, "sample_weight": weights}

    def assert_estimate(y_pred, name, expected, **extra_options):
        result = hr.score_interval(y, y_pred, name, n_resamples=99, **options, **extra_options)
        assert_allclose(result.estimate, expected, atol=1e-12)

    for name in ("precision", "recall", "f1"):
        assert_estimate(labels, name, REFERENCE_METRICS[name](y, labels, **options))
    for name, y_pred in (("mcc", labels), ("balanced_accuracy", labels), ("log_loss", probabilities)):
        assert_estimate(y_pred, name, REFERENCE_METRICS[name](y, y_pred, sample_weight=weights))
    assert_estimate(probabilities, "roc_auc", metrics.roc_auc_score(y, probabilities, multi_class="ovr", **options))
    assert_estimate(probabilities, "average_precision", metrics.average_precision_score(y, probabilities, **options))
    brier_losses = ((probabilities - (y[:, None] == classes)) ** 2).sum(axis=1)
    assert_estimate(probabilities, "brier", np.average(brier_losses, weights=weights))
    if average in ("macro", "weighted") and not is_weighted:
        one_vs_one_auc = metrics.roc_auc_score(y, probabilities, multi_class="ovo", average=average)
        assert_estimate(probabilities, "roc_auc", one_vs_one_auc, multi_class="ovo")
    if average is None:
        matrices = metrics.multilabel_confusion_matrix(y, labels, sample_weight=weights)
        assert_estimate(labels, "specificity", matrices[:, 0, 0] / matrices[:, 0].sum(axis=1))


@pytest.mark.parametrize("name", VALUE_METRICS)
def test_outputs_are_matched_by_name_and_averaged(rng, name):
    values = rng.normal(size=(2, 60, 2)) * [1, 9] + 1e6
    y = pd.DataFrame(values[0], columns=["a", "b"])
    y_pred = pd.DataFrame(values[1], columns=["a", "b"])
    result = hr.score_interval(y, y_pred[["b", "a"]], name, n_resamples=99)
    assert result.estimate == pytest.approx(VALUE_METRICS[name](y, y_pred), rel=1e-11)


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [1, 0, 1, 0], [1, 1, 0, 0]])
def test_auc_of_tied_scores_is_one_half(y):
    with pytest.warns(hr.HedgerowWarning):
        assert hr.score_interval(y, [0.5] * 4, "roc_auc").estimate == 0.5
