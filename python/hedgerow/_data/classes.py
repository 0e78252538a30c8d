"""Encoding class, group and stratum labels as integer codes."""

import contextlib

import numpy as np

from hedgerow._data.text import normalize_label
from hedgerow._utils.types import Array

# Heuristics that detect a continuous target stored as text: it has more distinct labels than this,
_MAX_NUMERIC_TEXT_CLASSES = 32
# and at most this many of them are not numbers, such as a row of units.
_MAX_NON_NUMERIC_LABELS = 2


def encode_labels(labels: Array, name: str) -> tuple[Array, Array]:
    """Return the sorted distinct labels, and each row's index among them."""
    kind = labels.dtype.kind
    if kind == "b":
        classes, codes = encode_labels(labels.astype(np.uint8), name)
        return classes.astype(bool), codes
    if kind == "O":
        return _encode_objects(labels, name)
    if kind in "iu" and len(labels):
        minimum = labels.min()
        value_range = int(labels.max()) - int(minimum)
        if value_range < min(len(labels), np.iinfo(labels.dtype).max):
            return _encode_by_counting(labels, minimum)
    return np.unique(labels, return_inverse=True)


def encode_classes(labels: Array, name: str) -> tuple[Array, Array]:
    """Return the same as `encode_labels`, after checking that the labels are valid classes."""
    classes, codes = encode_labels(labels, name)
    non_integer_label = find_non_integer_label(classes)
    if non_integer_label is not None:
        raise ValueError(
            f"Unknown label type: {name} is continuous, with values such as {non_integer_label}. "
            "Use a regressor, or turn it into classes."
        )
    if classes.dtype.kind in "OUT":
        text_classes = [label for label in classes.tolist() if isinstance(label, str)]
        _check_class_spellings(text_classes, name)
        if len(text_classes) > max(_MAX_NUMERIC_TEXT_CLASSES, len(labels) / 2):
            _check_not_continuous(text_classes, name)
    return classes, codes


def find_non_integer_label(labels: Array) -> float | None:
    """Return a label that is a float with a fractional part, or None if there is none."""
    if labels.dtype.kind == "O":
        labels = np.array([label for label in set(labels) if isinstance(label, float | np.floating)])
    if labels.dtype.kind != "f":
        return None
    non_integers = labels[labels % 1 != 0]
    return float(non_integers[0]) if len(non_integers) else None


def _encode_by_counting(labels: Array, minimum: np.integer) -> tuple[Array, Array]:
    """Encode integers with a small range in linear time."""
    offsets = (labels - minimum).astype(np.intp, copy=False)
    is_present = np.bincount(offsets) > 0
    classes = np.flatnonzero(is_present).astype(labels.dtype) + minimum
    code_by_offset = is_present.cumsum() - 1
    return classes, code_by_offset[offsets]


def _encode_objects(labels: Array, name: str) -> tuple[Array, Array]:
    label_list = labels.tolist()
    try:
        classes = sorted(set(label_list))
    except TypeError as error:
        raise TypeError(f"{name} mixes labels that cannot be ordered: {error}.") from None
    code_by_label = {label: code for code, label in enumerate(classes)}
    codes = np.fromiter(map(code_by_label.__getitem__, label_list), np.intp)
    return np.fromiter(classes, object, len(classes)), codes


def _check_not_continuous(labels: list[str], name: str) -> None:
    """Reject mostly distinct labels that are decimals, or that are numbers except for a few."""
    number_by_label = {}
    for label in labels:
        with contextlib.suppress(ValueError):
            number_by_label[label] = float(label)
    non_numeric_labels = [label for label in labels if label not in number_by_label]
    if len(non_numeric_labels) > _MAX_NON_NUMERIC_LABELS:
        return
    examples = non_numeric_labels or [label for label, number in number_by_label.items() if number % 1 > 0]
    if examples:
        raise ValueError(
            f"Unknown label type: {name} is continuous, with text such as {examples[0]!r}. Use a regressor, or turn "
            "it into classes."
        )


def _check_class_spellings(labels: list[str], name: str) -> None:
    """Such classes cannot be merged, because scikit-learn's scorers compare predictions with `y` as it is spelled."""
    label_by_normalized: dict[str, str] = {}
    for label in labels:
        other_label = label_by_normalized.setdefault(normalize_label(label), label)
        if other_label != label:
            raise ValueError(
                f"{name} has the classes {other_label!a} and {label!a}, which differ only in surrounding whitespace "
                "or Unicode form. Normalize them, as with .str.strip() and .str.normalize('NFC')."
            )
