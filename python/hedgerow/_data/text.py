"""Parsers for text values. Each takes a column's distinct labels, and returns None unless it can parse them all."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from hedgerow._data.integers import NAT_AS_INTEGER
from hedgerow._utils.types import Array, FloatArray

# The library parsers also accept "today", "1234" and "10-19", so they receive only ISO 8601's extended format.
_CLOCK_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d{1,12})?)?"
_NAIVE_DATE = re.compile(rf"\d{{4}}-\d\d(?:-\d\d(?:[T ](?:{_CLOCK_TIME}|\d\d))?)?|NaT", re.ASCII)
_ZONED_DATE = re.compile(rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK_TIME} ?(?:Z|[+-]\d\d(?::?\d\d)?)|NaT", re.ASCII)
_TIME_OF_DAY = re.compile(rf"{_CLOCK_TIME}|NaT", re.ASCII)
_MICROSECOND_DATE_LENGTH = len("2000-01-01T00:00:00.000000")
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
# The years that datetime64[ns] covers completely, as a half-open range.
_NANOSECOND_RANGE_START = np.datetime64("1678")
_NANOSECOND_RANGE_END = np.datetime64("2262")


def normalize_label(label: str) -> str:
    """Remove surrounding whitespace, and compose accents."""
    return unicodedata.normalize("NFC", label.strip())


def normalize_labels(labels: Sequence[str]) -> list[str]:
    return list(map(str.strip if "".join(labels).isascii() else normalize_label, labels))


def fold_labels(labels: Sequence[str]) -> list[str]:
    """Return keys that also ignore case and compatibility forms, such as full-width letters."""
    if "".join(labels).isascii():
        return list(map(str.lower, labels))
    return [unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", label).casefold()) for label in labels]


def parse_numbers(labels: Sequence[str]) -> FloatArray | None:
    try:
        numbers = np.fromiter(map(float, labels), np.float64, len(labels))
    except ValueError:
        return None
    return None if "_" in "".join(labels) else numbers  # float() would read "2021_01" as 202101


def parse_naive_dates(labels: Sequence[str]) -> Array | None:
    if not all(map(_NAIVE_DATE.fullmatch, labels)):
        return None
    try:
        dates = np.array(labels, "M8[us]")
    except ValueError:
        return None
    if max(map(len, labels)) <= _MICROSECOND_DATE_LENGTH:
        return dates
    overflows_nanoseconds = (dates < _NANOSECOND_RANGE_START) | (dates >= _NANOSECOND_RANGE_END)
    return dates if overflows_nanoseconds.any() else np.array(labels, "M8[ns]")


def parse_zoned_dates(labels: Sequence[str]) -> Array | None:
    """Return the instants in UTC."""

    def count_microseconds(label: str) -> int:
        return (datetime.datetime.fromisoformat(label) - _EPOCH) // _MICROSECOND

    return _parse_times(labels, _ZONED_DATE, count_microseconds, "M8[us]")


def parse_times_of_day(labels: Sequence[str]) -> Array | None:
    """Return the durations since midnight."""

    def count_microseconds(label: str) -> int:
        # `datetime.time` parses "24:00" as 0, whereas `datetime.datetime` advances to the next day.
        return (datetime.datetime.fromisoformat(f"1970-01-01T{label}Z") - _EPOCH) // _MICROSECOND

    return _parse_times(labels, _TIME_OF_DAY, count_microseconds, "m8[us]")


def _parse_times(
    labels: Sequence[str], pattern: re.Pattern[str], count_microseconds: Callable[[str], int], dtype: str
) -> Array | None:
    if not all(map(pattern.fullmatch, labels)):
        return None
    try:
        microseconds = [NAT_AS_INTEGER if label == "NaT" else count_microseconds(label) for label in labels]
        return np.array(microseconds).view(dtype)
    except ValueError:
        return None


def is_number(label: str) -> bool:
    try:
        float(label)
    except ValueError:
        return False
    return "_" not in label
