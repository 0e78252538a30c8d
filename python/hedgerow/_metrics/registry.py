"""The registry of built-in metrics.

To add a metric of per-row losses, define a `Loss` in losses.py. To add one of labels or rankings, add a `MetricKind`
and its formula in cpp/bootstrap/scores. Then list its `MetricDefinition` here.
"""

import math
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from hedgerow._core import MetricKind
from hedgerow._metrics import influence, losses


class InputType(Enum):
    """What a metric takes as `y_pred`."""

    LABELS = auto()
    RANKING = auto()  # scores of which only the order matters
    PROBABILITIES = auto()
    VALUES = auto()


@dataclass(frozen=True)
class MetricDefinition:
    name: str
    input_type: InputType
    # How its value is computed: by the core for labels and rankings, and otherwise from per-row losses.
    implementation: MetricKind | losses.Loss
    _: KW_ONLY
    bounds: tuple[float, float] = (0, 1)
    multiclass_bounds: tuple[float, float] | None = None  # for more than two classes, if they differ
    sklearn_function: str | None = None  # the name of its equivalent in sklearn.metrics
    supports_average: bool = False  # whether it is computed for each class, and takes `average`
    is_row_mean: bool = False  # a mean of per-row values, whose expectation does not depend on the number of rows
    compute_influence: influence.InfluenceFunction | None = None  # for permutation importance

    @property
    def native_kind(self) -> MetricKind:
        assert isinstance(self.implementation, MetricKind)
        return self.implementation


_NON_NEGATIVE = (0, math.inf)
_DEFINITIONS = (
    MetricDefinition(
        "accuracy",
        InputType.LABELS,
        MetricKind.ACCURACY,
        sklearn_function="accuracy_score",
        is_row_mean=True,
        compute_influence=influence.compute_accuracy_influence,
    ),
    MetricDefinition(
        "balanced_accuracy", InputType.LABELS, MetricKind.BALANCED_ACCURACY, sklearn_function="balanced_accuracy_score"
    ),
    MetricDefinition("mcc", InputType.LABELS, MetricKind.MCC, bounds=(-1, 1), sklearn_function="matthews_corrcoef"),
    MetricDefinition(
        "precision", InputType.LABELS, MetricKind.PRECISION, sklearn_function="precision_score", supports_average=True
    ),
    MetricDefinition(
        "recall", InputType.LABELS, MetricKind.RECALL, sklearn_function="recall_score", supports_average=True
    ),
    MetricDefinition("specificity", InputType.LABELS, MetricKind.SPECIFICITY, supports_average=True),
    MetricDefinition("f1", InputType.LABELS, MetricKind.F1, sklearn_function="f1_score", supports_average=True),
    MetricDefinition(
        "roc_auc",
        InputType.RANKING,
        MetricKind.ROC_AUC,
        sklearn_function="roc_auc_score",
        supports_average=True,
        compute_influence=influence.compute_roc_auc_influence,
    ),
    MetricDefinition(
        "average_precision",
        InputType.RANKING,
        MetricKind.AVERAGE_PRECISION,
        sklearn_function="average_precision_score",
        supports_average=True,
    ),
    MetricDefinition(
        "log_loss",
        InputType.PROBABILITIES,
        losses.LOG_LOSS,
        bounds=_NON_NEGATIVE,
        sklearn_function="log_loss",
        is_row_mean=True,
        compute_influence=influence.compute_log_loss_influence,
    ),
    MetricDefinition(
        "brier",
        InputType.PROBABILITIES,
        losses.BRIER,
        multiclass_bounds=(0, 2),
        sklearn_function="brier_score_loss",
        is_row_mean=True,
        compute_influence=influence.compute_brier_influence,
    ),
    MetricDefinition("perplexity", InputType.PROBABILITIES, losses.PERPLEXITY, bounds=(1, math.inf)),
    MetricDefinition(
        "rmse",
        InputType.VALUES,
        losses.RMSE,
        bounds=_NON_NEGATIVE,
        sklearn_function="root_mean_squared_error",
        compute_influence=influence.compute_rmse_influence,
    ),
    MetricDefinition(
        "mse",
        InputType.VALUES,
        losses.MSE,
        bounds=_NON_NEGATIVE,
        sklearn_function="mean_squared_error",
        is_row_mean=True,
        compute_influence=influence.compute_mse_influence,
    ),
    MetricDefinition(
        "mae",
        InputType.VALUES,
        losses.MAE,
        bounds=_NON_NEGATIVE,
        sklearn_function="mean_absolute_error",
        is_row_mean=True,
        compute_influence=influence.compute_mae_influence,
    ),
    MetricDefinition(
        "r2",
        InputType.VALUES,
        losses.R2,
        bounds=(-math.inf, 1),
        sklearn_function="r2_score",
        compute_influence=influence.compute_fvu_influence,
    ),
    MetricDefinition(
        "fvu", InputType.VALUES, losses.FVU, bounds=_NON_NEGATIVE, compute_influence=influence.compute_fvu_influence
    ),
)

METRICS = frozendict({definition.name: definition for definition in _DEFINITIONS})
ROW_MEAN_METRICS = tuple(definition.name for definition in _DEFINITIONS if definition.is_row_mean)
# The name of a function in sklearn.metrics: the name of the built-in metric.
SKLEARN_METRIC_FUNCTIONS = frozendict(
    {definition.sklearn_function: definition.name for definition in _DEFINITIONS if definition.sklearn_function}
)
# Functions in sklearn.metrics that take scores, and have no built-in equivalent.
OTHER_SKLEARN_SCORE_FUNCTIONS = ("top_k_accuracy_score", "d2_log_loss_score", "d2_brier_score", "hinge_loss")


def list_metric_names(*input_types: InputType) -> tuple[str, ...]:
    return tuple(definition.name for definition in _DEFINITIONS if definition.input_type in input_types)


def get_sklearn_function_name(function: object) -> str:
    """Return the name of a function from `sklearn.metrics`, or "" for any other object."""
    if not str(getattr(function, "__module__", "")).startswith("sklearn.metrics."):
        return ""
    return str(getattr(function, "__name__", ""))
