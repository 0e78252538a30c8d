"""The `metric` of permutation importance, as a loss: a score is negated."""

import contextlib
import inspect
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from hedgerow._forest.targets import Targets
from hedgerow._inspection.forest_adapter import ForestAdapter
from hedgerow._metrics.influence import InfluenceFunction, LossInfluence, WeightedTargets
from hedgerow._metrics.registry import METRICS, SKLEARN_METRIC_FUNCTIONS, InputType, get_sklearn_function_name
from hedgerow._utils.types import Array, BoolArray, FloatArray

# The name of a metric or of a scikit-learn scorer, a scorer, or a function `metric(y_true, y_pred)`.
type MetricLike = str | Callable[..., float]


class InfluenceLoss(NamedTuple):
    """A built-in loss, whose influence function gives the standard error."""

    name: str
    evaluate: Callable[[FloatArray], LossInfluence]  # takes predictions of shape (n_rows, n_cases, n_channels)


class BlackBoxLoss(NamedTuple):
    """A loss that can only be evaluated, so its standard error needs a jackknife."""

    name: str
    evaluate: Callable[[FloatArray, BoolArray], float]  # takes (n_rows, n_channels), and a mask of the rows to use


def _collect_influence_functions(is_classification: bool) -> frozendict[str, InfluenceFunction]:
    """The default metric comes first."""
    default_name = "brier" if is_classification else "mse"
    definitions = sorted(METRICS.values(), key=lambda definition: definition.name != default_name)
    return frozendict(
        (definition.name, definition.compute_influence)
        for definition in definitions
        if definition.compute_influence and (definition.input_type is not InputType.VALUES) == is_classification
    )


_REGRESSION_LOSSES = _collect_influence_functions(is_classification=False)
_CLASSIFICATION_LOSSES = _collect_influence_functions(is_classification=True)
_BUILT_IN_NAMES = frozenset({*_REGRESSION_LOSSES, *_CLASSIFICATION_LOSSES})
# Maps to the name of a built-in loss or of a scikit-learn scorer. Average precision maps to its scorer, because a
# function would receive predicted labels and not probabilities.
_SYNONYMS = frozendict(
    {"brier_score": "brier", "mcc": "matthews_corrcoef"}
    | {
        function_name: name
        for function_name, name in SKLEARN_METRIC_FUNCTIONS.items()
        if name in _BUILT_IN_NAMES or name == "average_precision"
    }
)


def resolve_loss(metric: MetricLike | None, model: ForestAdapter, targets: Targets) -> InfluenceLoss | BlackBoxLoss:
    """The weights of `targets` must sum to 1."""
    built_in_losses = _CLASSIFICATION_LOSSES if targets.n_classes else _REGRESSION_LOSSES
    if metric is None:
        metric = next(iter(built_in_losses))
    metric = _SYNONYMS.get(get_sklearn_function_name(metric), metric)
    if callable(metric):
        return _create_black_box_loss(getattr(metric, "__name__", repr(metric)), metric, model, targets)

    name = _SYNONYMS.get(str(metric).removeprefix("neg_"), str(metric))
    if name in built_in_losses:
        weighted_targets = WeightedTargets(
            y=targets.y, weights=targets.weights, n_classes=targets.n_classes, scale=targets.scale
        )
        return InfluenceLoss(name, partial(built_in_losses[name], weighted_targets))
    if name in _BUILT_IN_NAMES or name not in get_scorer_names():
        raise ValueError(
            f"metric must be one of {', '.join(map(repr, built_in_losses))} for a {model.model_name}, the name of a "
            f"scikit-learn scorer, or a function; got {metric!r}."
        )
    return _create_black_box_loss(name, get_scorer(name), model, targets)


def _create_black_box_loss(
    name: str, metric: Callable[..., float], model: ForestAdapter, targets: Targets
) -> BlackBoxLoss:
    y = model.decode_targets(targets)
    estimator = model.create_passthrough_estimator()
    signature = inspect.signature(metric)
    passes_weights = _accepts_sample_weight(signature) and np.ptp(targets.weights) > 0

    def get_weight_arguments(rows: BoolArray) -> dict[str, FloatArray]:
        return {"sample_weight": targets.weights[rows]} if passes_weights else {}

    def evaluate_scorer(predictions: FloatArray, rows: BoolArray) -> float:
        return -float(metric(estimator, predictions[rows], y[rows], **get_weight_arguments(rows)))

    if type(metric) is type(get_scorer("accuracy")):  # scikit-learn's scorer class is private
        return BlackBoxLoss(name, evaluate_scorer)
    if _count_required_arguments(signature) > 2:
        raise TypeError(f"metric must take (y_true, y_pred), or come from sklearn.metrics.make_scorer; got {name}.")

    all_rows = np.ones(len(y), dtype=bool)
    sign = -1 if _is_greater_better(partial(metric, **get_weight_arguments(all_rows)), y) else 1

    def evaluate_function(predictions: FloatArray, rows: BoolArray) -> float:
        return sign * float(metric(y[rows], estimator.predict(predictions[rows]), **get_weight_arguments(rows)))

    return BlackBoxLoss(name, evaluate_function)


def _accepts_sample_weight(signature: inspect.Signature) -> bool:
    return any(
        parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
        for parameter in signature.parameters.values()
    )


def _count_required_arguments(signature: inspect.Signature) -> int:
    return sum(
        parameter.default is parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        for parameter in signature.parameters.values()
    )


def _is_greater_better(metric: Callable[[Array, Array], float], y: Array) -> bool:
    """Whether perfect predictions get a greater value than permuted ones."""
    with contextlib.suppress(ZeroDivisionError), np.errstate(all="ignore"):
        perfect_value = metric(y, y)
        permuted_value = metric(y, np.random.default_rng(0).permutation(y))
        return bool(perfect_value > permuted_value)
    return False
