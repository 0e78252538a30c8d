"""Parsing of the argument `metric`: names, scikit-learn's functions, other functions, and collections of those."""

import functools
import inspect
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from hedgerow._metrics.registry import (
    METRICS,
    OTHER_SKLEARN_SCORE_FUNCTIONS,
    SKLEARN_METRIC_FUNCTIONS,
    InputType,
    MetricDefinition,
    get_sklearn_function_name,
)
from hedgerow._utils.validation import check_option

type MetricLike = str | Callable[..., Any]
type MetricCollection = list[Any] | tuple[MetricLike, ...] | Mapping[Any, MetricLike]

_MULTICLASS_AVERAGES = ("macro", "weighted", "micro")
# The suffixes of scikit-learn's scorer names, such as "f1_macro", and the options that they set.
_OPTIONS_BY_SUFFIX = frozendict(
    _macro={"average": "macro"},
    _weighted={"average": "weighted"},
    _micro={"average": "micro"},
    _ovr={"multi_class": "ovr"},
    _ovo={"multi_class": "ovo"},
    _ovr_weighted={"multi_class": "ovr", "average": "weighted"},
    _ovo_weighted={"multi_class": "ovo", "average": "weighted"},
)


class Metric(NamedTuple):
    """A metric with its options."""

    display_name: str
    name: str  # a key of METRICS, or "" for a function with no built-in equivalent
    function: Callable[..., Any] | None = None  # if the user passed one
    pos_label: Hashable = None
    average: str | None = "auto"
    multi_class: str = "ovr"

    @property
    def definition(self) -> MetricDefinition:
        return METRICS[self.name]

    @property
    def input_type(self) -> InputType | None:
        return self.definition.input_type if self.name else None

    @property
    def requires_scores(self) -> bool:
        """Whether it is known to take scores or probabilities, and not labels or values."""
        function = getattr(self.function, "func", self.function)  # unwraps functools.partial
        name = self.name or _get_builtin_name(function)
        if name:
            return METRICS[name].input_type in (InputType.RANKING, InputType.PROBABILITIES)
        return get_sklearn_function_name(function) in OTHER_SKLEARN_SCORE_FUNCTIONS

    def get_bounds(self, is_paired: bool, n_classes: int = 2) -> tuple[float, float]:
        """Return the range of the metric or, if `is_paired`, of its difference between two models."""
        if not self.name:
            return -math.inf, math.inf
        low, high = self.definition.bounds
        if n_classes > 2 and self.definition.multiclass_bounds:
            low, high = self.definition.multiclass_bounds
        return (low - high, high - low) if is_paired else (low, high)

    def accepts_option(self, option: str) -> bool:
        if self.name or self.function is None:
            return True
        parameters = inspect.signature(self.function).parameters.values()
        return any(parameter.name == option or parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)

    def get_function_options(self) -> dict[str, Any]:
        """Return the options to pass to `function`: those that it accepts, unless they have their default value."""
        options = {"pos_label": self.pos_label, "average": self.average}
        return {
            option: value
            for option, value in options.items()
            if not _is_default(option, value) and self.accepts_option(option)
        }


def is_metric_collection(metric: object) -> bool:
    return isinstance(metric, list | tuple | Mapping)


def parse_metrics(
    metric: MetricLike | MetricCollection,
    *,
    has_threshold: bool = False,
    pos_label: Hashable = None,
    average: str | None = "auto",
    multi_class: str = "ovr",
) -> list[Metric]:
    """Parse one metric, a list of metrics, or a dict of metrics by display name."""
    options: dict[str, Any] = {"pos_label": pos_label, "average": average, "multi_class": multi_class}
    if isinstance(metric, Mapping):
        metrics = [_parse_metric(value, options)._replace(display_name=str(key)) for key, value in metric.items()]
    elif isinstance(metric, list | tuple):
        metrics = [_parse_metric(item, options) for item in metric]
    else:
        metrics = [_parse_metric(metric, options)]
    # A threshold uses pos_label itself, whether or not a metric takes it.
    for option in ("average",) if has_threshold else ("pos_label", "average"):
        if not _is_default(option, options[option]) and not any(parsed.accepts_option(option) for parsed in metrics):
            raise TypeError(f"{option} was passed, but metric takes no such argument.")
    if not metrics:
        raise ValueError("metric is empty. Pass at least one.")
    if len({parsed.display_name for parsed in metrics}) < len(metrics):
        raise ValueError("Two metrics have the same name. Pass a dict, whose keys name them.")
    return metrics


def _parse_metric(metric: object, options: dict[str, Any]) -> Metric:
    if hasattr(metric, "get_metadata_routing"):
        raise TypeError(f"metric must be a name or a function of (y_true, y_pred), and not a scorer; got {metric!r}.")
    if callable(metric):
        parsed = _parse_function(metric, options)
    elif isinstance(metric, str):
        parsed = _parse_name(metric, options)
    else:
        raise TypeError(f"metric must be a name, a function of (y_true, y_pred), or a list of those; got {metric!r}.")
    if parsed.name and parsed.average is not None:
        check_option("average", parsed.average, ("auto", "binary", *_MULTICLASS_AVERAGES))
    check_option("multi_class", parsed.multi_class, ("ovr", "ovo"))
    return parsed


def _parse_name(display_name: str, options: dict[str, Any]) -> Metric:
    if display_name not in METRICS:
        for suffix, suffix_options in _OPTIONS_BY_SUFFIX.items():
            name = display_name.removesuffix(suffix)
            if name in METRICS and METRICS[name].supports_average:
                return Metric(display_name, name, None, **(options | suffix_options))
    return Metric(display_name, check_option("metric", display_name, METRICS), None, **options)


def _parse_function(function: Callable[..., Any], options: dict[str, Any]) -> Metric:
    """A scikit-learn function maps to its built-in equivalent, unless a partial binds an argument that that lacks."""
    wrapped = function
    keywords: dict[str, Any] = {}
    if isinstance(function, functools.partial) and not function.args:
        wrapped = function.func
        keywords = function.keywords
    name = _get_builtin_name(wrapped)
    if name and keywords.keys() <= options.keys():
        return Metric(name, name, function, **(options | keywords))
    return Metric(getattr(wrapped, "__name__", type(wrapped).__name__), "", function, **options)


def _get_builtin_name(function: object) -> str:
    return SKLEARN_METRIC_FUNCTIONS.get(get_sklearn_function_name(function), "")


def _is_default(option: str, value: object) -> bool:
    return bool(value == Metric._field_defaults[option])
