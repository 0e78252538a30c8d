"""The consistency of each entry of the metric registry."""

import numpy as np
import pytest
from sklearn import metrics

import hedgerow as hr
from hedgerow._metrics.influence import WeightedTargets
from hedgerow._metrics.registry import METRICS, SKLEARN_METRIC_FUNCTIONS, InputType, get_sklearn_function_name
from tests.helpers.metric_cases import REFERENCE_METRICS, convert_for_metric, simulate_two_models


def test_every_metric_has_a_reference_implementation():
    assert set(METRICS) == set(REFERENCE_METRICS)


def test_scikit_learn_function_names_exist():
    for function_name in SKLEARN_METRIC_FUNCTIONS:
        assert get_sklearn_function_name(getattr(metrics, function_name)) == function_name


@pytest.mark.parametrize("name", [name for name, definition in METRICS.items() if definition.compute_influence])
def test_influence_function_gives_the_metric_as_a_loss(rng, name):
    definition = METRICS[name]
    y, probabilities, _ = simulate_two_models(rng, 60)
    weights = rng.dirichlet(np.ones(60))
    is_regression = definition.input_type is InputType.VALUES
    channels = probabilities[:, None] if is_regression else np.column_stack([1 - probabilities, probabilities])
    targets = WeightedTargets(y[:, None].astype(float), weights, n_classes=[] if is_regression else [2], scale=1.0)
    losses, influence = definition.compute_influence(targets, channels[:, None])
    y_pred = convert_for_metric(name, probabilities)
    value = hr.score_interval(y, y_pred, name, sample_weight=weights, n_resamples=39).estimate
    assert losses[0] == pytest.approx(1 - value if name in ("accuracy", "roc_auc", "r2") else value)
    assert influence.shape == (60, 1)
