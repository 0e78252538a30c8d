"""A column before encoding, in one form for all containers."""

import datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Literal, NamedTuple

import numpy as np

from hedgerow._data.arrays import find_missing
from hedgerow._data.integers import MAX_EXACT_INTEGER
from hedgerow._utils.types import Array

# These strings are stored in files, and appear in error messages.
type ColumnKind = Literal[
    "numbers", "categories", "ordered categories", "dates", "dates with a time zone", "durations", "times of day"
]
type Label = str | float

MISSING_CODE = -1


class RawColumn(NamedTuple):
    kind: ColumnKind
    values: Array  # for categories, each row's index in `labels`, or MISSING_CODE
    labels: tuple[Label, ...] = ()
    is_text: bool = False  # the labels are strings without a categorical dtype, so they may be numbers or times

    def is_all_missing(self) -> bool:
        if self.kind == "categories":
            return not self.labels
        return bool(find_missing(self.values[:1]).all() and find_missing(self.values).all())

    def has_string_labels(self) -> bool:
        return any(isinstance(label, str) for label in self.labels)

    def count_labeled_rows(self) -> int:
        """Return the number of rows of a categorical column that are not missing."""
        return int(np.count_nonzero(self.values >= 0))


def canonicalize_label(label: object) -> Label:
    """Return the built-in string or number as which a label is compared and stored, whatever its type."""
    if isinstance(label, datetime.date | np.datetime64):
        return _format_date_label(label)
    if isinstance(label, datetime.timedelta | np.timedelta64):
        return f"{np.timedelta64(label) / np.timedelta64(1, 's')} s"
    if isinstance(label, bool | np.bool_):
        return bool(label)
    if isinstance(label, Integral):
        return int(label)
    if isinstance(label, Decimal) and label.is_finite() and abs(label) > MAX_EXACT_INTEGER and label == int(label):
        return int(label)
    if isinstance(label, Real | Decimal):
        return _canonicalize_float(float(label))
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _format_date_label(date: datetime.date | np.datetime64) -> str:
    suffix = ""
    if isinstance(date, datetime.datetime) and date.tzinfo is not None:
        date = date.astimezone(datetime.UTC).replace(tzinfo=None)
        suffix = "Z"
    return str(np.datetime_as_string(np.datetime64(date), "auto")) + suffix


def _canonicalize_float(value: float) -> float:
    """Map 0.1 in single and in double precision to the same label."""
    is_single_precision = value % 1 != 0 and float(np.float32(value)) == value
    return float(str(np.float32(value))) if is_single_precision else value
