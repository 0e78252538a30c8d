"""`y_true` and the predictions of one or two models, converted to the form that each type of metric takes."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow._data.arrays import as_array, as_numbers, as_vector
from hedgerow._data.classes import encode_classes, encode_labels, find_non_integer_label
from hedgerow._data.vectors import read_finite_vector, read_label_vector
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import Array, FloatArray, IntArray, VectorLike
from hedgerow._utils.warnings import warn

_PROBABILITY_SUM_TOLERANCE = 0.02  # probabilities may have been rounded to two decimals
_N_PROBED_ROWS = 8  # checked first, so that real scores skip the full test for hard labels
_MAX_LISTED_LABELS = 9  # in an error message


class EncodedLabels(NamedTuple):
    classes: Array
    codes: IntArray  # each row's index in `classes`


class Predictions:
    """With `contains_scores` or a `threshold`, the predictions are scores, and labels are derived from them."""

    def __init__(
        self,
        true_sample: Sample,
        predicted_samples: Sequence[Sample],
        *,
        weights: FloatArray | None,
        classes: VectorLike | None = None,
        threshold: float | None = None,
        contains_scores: bool = False,
    ) -> None:
        self.weights = weights
        self.note = ""
        self._true_sample = true_sample
        self._predicted_samples = predicted_samples
        self._user_classes = classes
        self._threshold = threshold
        self._contains_scores = contains_scores or threshold is not None

    def __len__(self) -> int:
        return len(self._true_sample)

    @property
    def is_paired(self) -> bool:
        return len(self._predicted_samples) > 1

    @property
    def classes(self) -> Array:
        """In the order of the predictions' columns."""
        return self._true_labels.classes

    @property
    def true_codes(self) -> IntArray:
        return self._true_labels.codes

    @cached_property
    def scores(self) -> list[Array]:
        """For each model, (n_rows,) for two classes, or (n_rows, n_classes)."""
        scores_by_model = [self._read_scores(sample) for sample in self._predicted_samples]
        labels = self.classes if self.classes.dtype.kind in "biuf" else (0, 1)
        for sample, scores in zip(self._predicted_samples, scores_by_model, strict=True):
            if scores.ndim == 1 and np.isin(scores[:_N_PROBED_ROWS], labels).all() and np.isin(scores, labels).all():
                warn(f"{sample.name} holds hard labels. Pass the output of predict_proba or decision_function instead.")
        return scores_by_model

    @cached_property
    def true_values(self) -> list[FloatArray]:
        """One vector for each output."""
        return self._read_values(self._true_sample)

    @cached_property
    def predicted_values(self) -> list[list[FloatArray]]:
        """For each model, one vector for each output."""
        n_outputs = len(self.true_values)
        values_by_model = []
        for sample in self._predicted_samples:
            columns = self._read_values(sample)
            if len(columns) != n_outputs:
                raise ValueError(f"y_true has {n_outputs} column(s), and {sample.name} has {len(columns)}.")
            values_by_model.append(columns)
        return values_by_model

    def encode_jointly(self, pos_label: Hashable) -> tuple[Array, list[IntArray]]:
        """Return every class that is true or predicted, and the codes of `y_true` and then of each model."""
        true_labels = self._true_labels
        predicted_labels = [self._read_predicted_labels(sample, pos_label) for sample in self._predicted_samples]
        for sample, labels in zip(self._predicted_samples, predicted_labels, strict=True):
            if _get_text_type(labels.classes) != _get_text_type(true_labels.classes):
                raise ValueError(
                    f"One of y_true and {sample.name} holds strings and the other does not, so no label could match."
                )
        all_labels = [true_labels, *predicted_labels]
        classes, joint_codes = encode_labels(np.concatenate([labels.classes for labels in all_labels]), "y_true")
        code_maps = np.split(joint_codes, np.cumsum([len(labels.classes) for labels in all_labels[:-1]]))
        return classes, [code_map[labels.codes] for code_map, labels in zip(code_maps, all_labels, strict=True)]

    def read_probabilities(self, pos_label: Hashable) -> list[tuple[Array, IntArray]]:
        """Return each model's (n_rows, n_classes) probabilities, with the column of each row's true class."""
        probabilities_by_model: list[tuple[Array, IntArray]] = []
        for sample, scores in zip(self._predicted_samples, self.scores, strict=True):
            is_out_of_range = (scores < 0) | (scores > 1)
            if is_out_of_range.any():
                row = np.argwhere(is_out_of_range)[0][0]
                raise ValueError(f"{sample.name} must hold probabilities, and row {row} has {scores[row]}.")
            probabilities = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
            if probabilities.ndim == 1:
                is_positive = self.true_codes == find_positive_index(self.classes, pos_label)
                both_classes = np.column_stack([1 - probabilities, probabilities])
                probabilities_by_model.append((both_classes, is_positive.astype(np.intp)))
                continue
            sum_errors = np.abs(probabilities.sum(axis=1) - 1)
            if sum_errors.max() > _PROBABILITY_SUM_TOLERANCE:
                raise ValueError(f"The probabilities in row {sum_errors.argmax()} of {sample.name} do not sum to 1.")
            probabilities_by_model.append((probabilities, self.true_codes))
        return probabilities_by_model

    @cached_property
    def _true_labels(self) -> EncodedLabels:
        observed_classes, codes = encode_classes(read_label_vector(self._true_sample.data, "y_true"), "y_true")
        if self._user_classes is None:
            return EncodedLabels(observed_classes, codes)
        classes = read_label_vector(self._user_classes, "classes")
        index_by_label = {label: index for index, label in enumerate(classes.tolist())}
        if len(index_by_label) < len(classes):
            raise ValueError("classes names a class twice.")
        for label in observed_classes.tolist():
            if label not in index_by_label:
                raise ValueError(f"y_true has the label {label!r}, which is not among classes.")
        code_map = np.array([index_by_label[label] for label in observed_classes.tolist()])
        return EncodedLabels(classes, code_map[codes])

    def _read_predicted_labels(self, sample: Sample, pos_label: Hashable) -> EncodedLabels:
        if self._contains_scores:
            return EncodedLabels(self.classes, self._convert_scores_to_codes(sample, pos_label))
        values = as_array(sample.data, sample.name)
        if has_one_column(values):
            classes, codes = encode_labels(read_label_vector(values, sample.name), sample.name)
            if find_non_integer_label(classes) is None:
                return EncodedLabels(classes, codes)
        raise ValueError(
            f"metric compares labels, and {sample.name} is continuous or has several columns. Pass the output of "
            "predict, or a threshold."
        )

    def _convert_scores_to_codes(self, sample: Sample, pos_label: Hashable) -> IntArray:
        scores = self._read_scores(sample)
        if scores.ndim == 2 and self._threshold is None:
            return np.asarray(scores.argmax(axis=1))
        if scores.ndim == 2 and scores.shape[1] > 2:
            raise ValueError(f"threshold is for two classes, and {sample.name} has {scores.shape[1]} columns.")
        if len(self.classes) != 2:
            raise ValueError(f"A threshold needs two classes, and y_true has {len(self.classes)}. Pass classes.")
        positive_index = find_positive_index(self.classes, pos_label)
        if scores.ndim == 2:
            scores = scores[:, positive_index]
        if self._threshold is not None:
            is_positive = scores >= self._threshold
        elif scores.min() < 0 or scores.max() > 1:
            raise ValueError(f"{sample.name} does not hold probabilities, so pass the threshold for a positive.")
        else:
            is_positive = scores > 0.5
            self.note = "A probability above 0.5 counts as a predicted positive."
        return np.where(is_positive, positive_index, 1 - positive_index)

    def _read_scores(self, sample: Sample) -> Array:
        """A frame whose column names are the classes is matched by name."""
        if not sample.is_numeric and _get_text_type(sample._raw_columns[0]):
            raise ValueError(f"{sample.name} holds labels. Pass the output of predict_proba or decision_function.")
        scores = as_numbers(sample.data, sample.name)
        n_classes = len(self.classes)
        if has_one_column(scores) and n_classes <= 2:
            return as_vector(scores, sample.name)
        if scores.shape[1:] != (n_classes,):
            raise ValueError(
                f"{sample.name} must have a column for each of the {n_classes} classes; got shape {scores.shape}. "
                "If y_true lacks some, name them all with classes."
            )
        column_names = [_format_label(name) for name in sample.column_names or ()]
        class_names = [_format_label(label) for label in self.classes]
        if sorted(column_names) == sorted(class_names):
            return scores[:, [column_names.index(name) for name in class_names]]
        return scores

    def _read_values(self, sample: Sample) -> list[FloatArray]:
        """A frame with the column names of `y_true` is matched by name."""
        table = as_numbers(sample.data, sample.name).reshape(len(self), -1)
        names = sample.column_names
        true_names = self._true_sample.column_names
        if names and true_names and set(names) == set(true_names):
            table = table[:, [names.index(name) for name in true_names]]
        return [read_finite_vector(column, sample.name) for column in table.T]


def find_positive_index(classes: Array, pos_label: Hashable) -> int:
    """Return the index of the positive class. It is 1 if `classes` holds only the negative class."""
    labels = classes.tolist()
    if pos_label is None and not (set(labels) <= {0, 1} or set(labels) <= {-1, 1}):
        raise ValueError(f"Pass pos_label to say which of the labels {labels[:_MAX_LISTED_LABELS]} is positive.")
    positive_label = 1 if pos_label is None else pos_label
    if positive_label in labels:
        return int(labels.index(positive_label))
    if len(labels) > 1:
        raise ValueError(f"pos_label={pos_label!r} is not among the labels, {labels[:_MAX_LISTED_LABELS]}.")
    return len(labels)


def has_one_column(values: VectorLike) -> bool:
    return np.shape(values)[1:] in ((), (1,))


def _get_text_type(labels: Array) -> type | None:
    return next((text_type for text_type in (str, bytes) if isinstance(labels[0], text_type)), None)


def _format_label(label: object) -> str:
    """The label 1.0 matches the column name "1"."""
    return str(label).removesuffix(".0")
