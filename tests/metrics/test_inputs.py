"""The forms of predictions and metrics that `score_interval` takes, and its validation of arguments."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import hedgerow as hr
from hedgerow._metrics.api import ScoreOptions
from tests.helpers.metric_cases import simulate_two_models


@pytest.mark.parametrize(
    ("y_true", "y_pred", "metric", "message"),
    [
        ([0, 1, 1], [0, 1], "accuracy", "y_true has 3 rows and y_pred has 2"),
        ([], [], "rmse", "0 usable rows"),
        ([0, 1], [0.5, np.nan], "roc_auc", "y_pred contains NaN"),
        ([0, 1], [0.2, 0.9], "accuracy", "continuous"),
        ([0, 1], np.array([0.2, 0.9], dtype=object), "accuracy", "continuous"),
        ([b"0", b"1"], [0, 1], "accuracy", "strings"),
        (["0", "1"], [0, 1], "accuracy", "strings"),
        ([1, 1], [0.2, 0.9], "roc_auc", "two classes"),
        ([1, 2], [0.2, 0.9], "roc_auc", "pos_label"),
        ([0, 1], [0, 1], "auroc", "metric must be one of"),
        (pd.Series([0, 1], index=[5, 6]), pd.Series([0, 1]), "accuracy", "different indexes"),
    ],
)
def test_invalid_data_raise(y_true, y_pred, metric, message):
    with pytest.raises(ValueError, match=message):
        hr.score_interval(y_true, y_pred, metric)


@pytest.mark.parametrize(
    ("y_pred", "metric", "options", "message"),
    [
        ([0, 1, 2, 1], "f1", {}, "needs average"),
        ([0, 1, 0, 1], "f1", {"pos_label": 7}, "not among"),
        ([0, 1, 0, 1], "f1", {"average": "samples"}, "average must be"),
        ([0, 1, 0, 1], "f1", {"method": "delong"}, "roc_auc"),
        ([0, 1, 0, 1], "f1", {"sample_weight": [1, -1, 1, 1]}, "negative"),
        ([0, 1, 0, 1], "f1", {"groups": [1, 1, 1, 1]}, "one cluster"),
        ([0, 1, 0, 1], "f1", {"scheme": hr.schemes.Smooth()}, "draws from all"),
        ([0, 1, 0, 1], ["f1", "f1"], {}, "same name"),
        ([0.1, 1.2, 0.3, 0.4], "log_loss", {}, "row 1"),
        ([[0.5, 0.7]] * 4, "brier", {}, "sum to 1"),
        ([[0.2, 0.3, 0.5]] * 4, "roc_auc", {}, "name them all"),
        (list("abab"), "roc_auc", {}, "holds labels"),
        ([-2.5, 1, 0, 3], ["roc_auc", "f1"], {}, "threshold"),
        ([0, 1, 0, np.inf], "mae", {}, "infinity"),
    ],
)
def test_invalid_options_raise(y_pred, metric, options, message):
    with pytest.raises(ValueError, match=message):
        hr.score_interval([0, 1, 1, 0], y_pred, metric, **options)


def test_both_functions_and_their_overloads_have_the_same_options():
    def get_keyword_defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {
            parameter.name: parameter.default for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY
        }

    assert get_keyword_defaults(hr.compare_scores) == get_keyword_defaults(hr.score_interval)
    assert get_keyword_defaults(hr.score_interval).keys() == ScoreOptions.__optional_keys__


def test_auc_accepts_string_labels_and_probability_columns(rng):
    y = rng.integers(2, size=60)
    probabilities = rng.random(60)
    labels = np.array(["no", "yes"])[y]
    both_columns = np.column_stack([1 - probabilities, probabilities])
    expected = metrics.roc_auc_score(y, probabilities)
    assert hr.score_interval(labels, probabilities, "roc_auc", pos_label="no").estimate == pytest.approx(1 - expected)
    assert hr.score_interval(labels, both_columns, "roc_auc").estimate == pytest.approx(expected)
    assert hr.score_interval(y == 1, probabilities, "roc_auc").estimate == pytest.approx(expected)
    with pytest.warns(hr.HedgerowWarning, match="hard labels"):
        hr.score_interval(y, probabilities > 0.5, "roc_auc")


def test_equivalent_input_formats_give_equal_results(rng):
    y, probabilities, _ = simulate_two_models(rng, 80)
    names = ["f1", "average_precision", "brier"]
    labels = np.array(["no", "yes"])[y]
    named_columns = pd.DataFrame({"yes": probabilities, "no": 1 - probabilities})
    expected = hr.score_interval(y, probabilities, names, rng=0)
    for y_true, y_pred, options in [
        (pd.Series(y, dtype="Int64"), pd.Series(probabilities, dtype="Float64"), {}),
        (pd.Series(y == 1, dtype="boolean"), list(probabilities), {}),
        (2 * y - 1, probabilities[:, None], {}),
        (pd.Series(labels, dtype="category"), named_columns, {"pos_label": "yes"}),
        (pl.Series(labels), pl.Series(probabilities), {"pos_label": "yes"}),
        (labels, np.column_stack([probabilities, 1 - probabilities]), {"pos_label": "yes", "classes": ["yes", "no"]}),
        ([*y, 1, None], [*probabilities, np.nan, 0.5], {"nan_policy": "omit"}),
        ([*y, 1], [*probabilities, 0.1], {"sample_weight": [2] * 80 + [0]}),
    ]:
        actual = hr.score_interval(y_true, y_pred, names, rng=0, **options)
        assert_allclose(actual.estimate, expected.estimate)
        assert_allclose(actual.confidence_interval, expected.confidence_interval)
    assert expected["brier"].estimate == expected.estimate[2]
    assert (expected.band().low < expected.estimate - 2 * expected.standard_error).all()
    recall = hr.score_interval(y, probabilities, "recall", threshold=0.3).estimate
    assert recall == metrics.recall_score(y, probabilities >= 0.3)


def test_custom_function_matches_builtin_metric(rng):
    y, y_pred = rng.normal(size=(2, 80))
    custom = hr.score_interval(y, y_pred, lambda a, b: np.sqrt(np.mean((a - b) ** 2)), rng=0)
    builtin = hr.score_interval(y, y_pred, "rmse", method=custom.method, rng=0)
    assert_allclose(custom.confidence_interval, builtin.confidence_interval, rtol=0.02)


def test_functions_receive_pos_label_and_multilabel_targets(rng):
    y, y_pred = rng.integers(2, size=(2, 40, 2))
    options = {"n_resamples": 39, "method": "basic"}
    recall = hr.score_interval(y[:, 0], y_pred[:, 0], metrics.recall_score, pos_label=0, **options).estimate
    assert recall == metrics.recall_score(y[:, 0], y_pred[:, 0], pos_label=0)
    accuracy = hr.score_interval(y, y_pred, metrics.accuracy_score, **options).estimate
    assert accuracy == metrics.accuracy_score(y, y_pred)


def test_functions_receive_thresholded_labels_and_only_supported_options(rng):
    y, probabilities, _ = simulate_two_models(rng, 60)
    labels = np.array(["no", "yes"])[y]
    options = {"threshold": 0.4, "pos_label": "yes", "n_resamples": 39, "method": "basic"}
    result = hr.score_interval(labels, probabilities, ["f1", metrics.cohen_kappa_score], **options)
    is_positive = probabilities >= 0.4
    assert_allclose(result.estimate, [metrics.f1_score(y, is_positive), metrics.cohen_kappa_score(y, is_positive)])
    with pytest.raises(TypeError, match="pos_label"):
        hr.score_interval(y, y, metrics.cohen_kappa_score, pos_label=0)


def test_float_labels_match_integer_column_names(rng):
    y, probabilities, _ = simulate_two_models(rng, 60)
    named_columns = pd.DataFrame({"1": probabilities, "0": 1 - probabilities})
    result = hr.score_interval(y.astype(float), named_columns, "roc_auc")
    assert result.estimate == pytest.approx(metrics.roc_auc_score(y, probabilities))
