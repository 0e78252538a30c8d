"""Validation and encoding of a forest's targets and weights."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._data.classes import encode_classes
from hedgerow._data.containers import is_series
from hedgerow._data.vectors import read_finite_vector, read_label_vector, read_sample_weight
from hedgerow._forest.tasks import ClassificationTask, RegressionTask, Task
from hedgerow._utils.types import Array, FloatArray, VectorLike
from hedgerow._utils.validation import check_option, is_real

# A sum of this value over the maximum numbers of rows and draws is still finite.
MAX_TARGET_MAGNITUDE = 1e290

type ClassWeight = str | Mapping[Any, float] | Sequence[Mapping[Any, float]] | None


class Targets(NamedTuple):
    """The picklable form of cpp/forest/data/targets.hpp. A weight array is empty if all its weights are equal."""

    y: FloatArray  # (n_rows, n_outputs): values, or channel indices in classification
    task: Task
    weights: FloatArray  # sample weights times class weights
    row_weights: FloatArray  # sample weights only
    balance_each_tree: bool = False  # class_weight="balanced_subsample"
    scale: float = 1.0  # the core computes impurities of y / scale

    @property
    def n_classes(self) -> list[int]:
        return list(self.task.n_classes)

    def decode_y(self) -> FloatArray:
        """Return y as values, or as class indices that start at 0 for each output."""
        return self.task.decode_y(self.y)

    def scale_impurity(self, impurity: float) -> float:
        """Convert an impurity of y to an impurity of y / scale."""
        scaled = impurity / self.scale
        return scaled / self.scale if self.task.criterion.is_quadratic else scaled

    def to_native(self) -> _core.Targets:
        return _core.Targets(
            self.y,
            n_classes=self.task.n_classes,
            weights=self.weights,
            balance_each_tree=self.balance_each_tree,
            scale=self.scale,
        )


def split_outputs(y: VectorLike) -> list[tuple[VectorLike, str]]:
    """Return each output of a series or array, with its name for error messages."""
    if is_series(y) or y.ndim != 2 or y.shape[1] == 0:
        return [(y, "y")]
    return [(column, f"Column {index} of y") for index, column in enumerate(y.T)]


def read_regression_targets(
    y: VectorLike, n_rows: int, *, criterion: str = "squared_error", sample_weight: VectorLike = None
) -> Targets:
    check_option("criterion", criterion, RegressionTask.CRITERIA)
    values = np.column_stack([read_finite_vector(column, name, n_rows) for column, name in split_outputs(y)])
    task = RegressionTask(criterion_name=criterion, n_outputs=values.shape[1])
    minimum = float(values.min())
    maximum = float(values.max())
    if max(-minimum, maximum) > MAX_TARGET_MAGNITUDE:
        row = np.abs(values).max(axis=1).argmax()
        raise ValueError(f"y exceeds {MAX_TARGET_MAGNITUDE:g} in magnitude at row {row}. Rescale it.")
    if task.criterion.requires_nonnegative_y and (minimum < 0 or not values.any(axis=0).all()):
        raise ValueError(f"criterion={criterion!r} needs y to be non-negative, and not all zero.")
    weights = _compact_weights(_read_row_weights(sample_weight, n_rows))
    return Targets(y=values, task=task, weights=weights, row_weights=weights, scale=(maximum - minimum) or 1.0)


def read_classification_targets(
    y: VectorLike,
    n_rows: int,
    *,
    criterion: str = "gini",
    sample_weight: VectorLike = None,
    class_weight: ClassWeight = None,
    classes: Sequence[Array] | None = None,
) -> tuple[Targets, list[Array]]:
    """Return the targets and the labels of each output. `classes` fixes the labels, as a fitted forest requires."""
    check_option("criterion", criterion, ClassificationTask.CRITERIA)
    encoded = [encode_classes(read_label_vector(column, name, n_rows), name) for column, name in split_outputs(y)]
    if classes is None:
        classes = [labels for labels, _ in encoded]
        codes_by_output = [codes for _, codes in encoded]
    else:
        codes_by_output = [
            _find_class_indices(labels, training_labels)[codes]
            for (labels, codes), training_labels in zip(encoded, classes, strict=True)
        ]
    task = ClassificationTask(criterion_name=criterion, n_outputs=len(classes), n_classes=tuple(map(len, classes)))

    row_weights = _read_row_weights(sample_weight, n_rows)
    balance_each_tree = isinstance(class_weight, str) and class_weight == "balanced_subsample"
    weights = row_weights
    if class_weight is not None and not balance_each_tree:
        weights = _apply_class_weight(class_weight, classes, codes_by_output, row_weights)
    targets = Targets(
        y=np.column_stack(codes_by_output) + task.channel_offsets.astype(np.float64),
        task=task,
        weights=_compact_weights(weights),
        row_weights=_compact_weights(row_weights),
        balance_each_tree=balance_each_tree,
    )
    return targets, list(classes)


def create_class_attributes(classes: list[Array]) -> dict[str, object]:
    """Return a classifier's `classes_` and `n_classes_`, given the labels of each output."""
    if len(classes) == 1:
        return {"classes_": classes[0], "n_classes_": len(classes[0])}
    return {"classes_": classes, "n_classes_": [len(labels) for labels in classes]}


def _find_class_indices(labels: Array, training_labels: Array) -> Array:
    index_by_label = {label: index for index, label in enumerate(training_labels.tolist())}
    for label in labels.tolist():
        if label not in index_by_label:
            raise ValueError(
                f"y has the class {label!r}, which was not in the training data. Drop its rows, or fit a new model."
            )
    return np.array([index_by_label[label] for label in labels.tolist()])


def _apply_class_weight(
    class_weight: ClassWeight, classes: Sequence[Array], codes_by_output: list[Array], row_weights: FloatArray | None
) -> FloatArray | None:
    """Return the product of each row's sample weight and its class weight in every output."""
    n_outputs = len(classes)
    by_output = class_weight if isinstance(class_weight, list | tuple) else [class_weight] * n_outputs
    if len(by_output) != n_outputs or (n_outputs > 1 and isinstance(class_weight, Mapping)):
        raise ValueError(f"class_weight must be a list with a dict for each of y's {n_outputs} output(s).")
    weights = row_weights
    for output_class_weight, labels, codes in zip(by_output, classes, codes_by_output, strict=True):
        factors = _compute_class_weights(output_class_weight, labels, codes, row_weights)[codes]
        weights = factors if weights is None else factors * _normalize_weights(weights)
    return weights


def _compute_class_weights(
    class_weight: object, labels: Array, codes: Array, row_weights: FloatArray | None
) -> FloatArray:
    """Return the weight of each of one output's `labels`."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, row_weights, len(labels))
        return np.asarray(totals[totals > 0].min() / np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping) or not all(map(_is_valid_weight, class_weight.values())):
        raise ValueError(
            "class_weight must be None, 'balanced', 'balanced_subsample' or a dict of weights >= 0; "
            f"got {class_weight!r}."
        )
    # A key may name a class that this fold lacks. If a class also has no key, a misspelling is more likely.
    unknown_keys = set(class_weight) - set(labels.tolist())
    omitted_labels = set(labels.tolist()) - set(class_weight)
    if unknown_keys and omitted_labels:
        raise ValueError(
            f"class_weight has the key {unknown_keys.pop()!r}, which is not a class of y, and omits the class "
            f"{omitted_labels.pop()!r}."
        )
    return np.array([class_weight.get(label, 1) for label in labels.tolist()], dtype=np.float64)


def _is_valid_weight(weight: object) -> bool:
    return is_real(weight) and 0 <= weight < np.inf


def _read_row_weights(sample_weight: VectorLike, n_rows: int) -> FloatArray | None:
    if sample_weight is None:
        return None
    return _normalize_weights(read_sample_weight(sample_weight, n_rows))


def _normalize_weights(weights: FloatArray) -> FloatArray:
    """Scale the maximum into [0.5, 1). The factor is a power of two, so the ratios stay exact."""
    if not weights.any():
        raise ValueError("sample_weight times class_weight is zero for all rows. At least one weight must be positive.")
    _, exponent = np.frexp(weights.max())
    return np.asarray(np.ldexp(weights, -exponent))


def _compact_weights(weights: FloatArray | None) -> FloatArray:
    """Return normalized weights, or an empty array if all are equal."""
    if weights is None:
        return np.empty(0)
    weights = _normalize_weights(weights)
    return np.empty(0) if weights.min() == weights.max() else weights
