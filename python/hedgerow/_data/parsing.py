"""Parsing a text column as numbers or times."""

import datetime
import sys
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple, cast

import numpy as np

from hedgerow._data import text
from hedgerow._data.integers import MIN_ROUNDED_MAGNITUDE, read_exact_numbers
from hedgerow._data.raw_column import ColumnKind, RawColumn
from hedgerow._utils.types import Array, FloatArray

_TIME_PARSERS: Mapping[ColumnKind, Callable[[Sequence[str]], Array | None]] = frozendict(
    {
        "dates": text.parse_naive_dates,
        "dates with a time zone": text.parse_zoned_dates,
        "times of day": text.parse_times_of_day,
    }
)


class ParsedTimes(NamedTuple):
    kind: ColumnKind
    times: Array  # one for each label


def get_stripped_labels(raw: RawColumn) -> list[str]:
    return list(map(str.strip, cast(tuple[str, ...], raw.labels)))


def parse_times(labels: Sequence[str]) -> ParsedTimes | None:
    """Return None unless all labels are times of one kind."""
    if "nan" in labels:  # `astype(str)` writes this for a missing value of a text column
        labels = ["NaT" if label == "nan" else label for label in labels]
    for kind, parse in _TIME_PARSERS.items():
        if (times := parse(labels)) is not None:
            return ParsedTimes(kind, times)
    return None


def is_time(value: object) -> bool:
    """Whether a value is a date, a duration, a time of day or a period, or text that parses as one."""
    if isinstance(value, str):
        return value != "nan" and parse_times([value.strip()]) is not None
    if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Period):
        return True
    return isinstance(value, datetime.date | datetime.timedelta | datetime.time | np.datetime64 | np.timedelta64)


def expand_times(raw: RawColumn, parsed: ParsedTimes) -> RawColumn:
    """Return the column in which each of `raw.labels` is replaced by its time."""
    time_by_code = np.append(parsed.times, np.full(1, "NaT", parsed.times.dtype))
    return RawColumn(parsed.kind, time_by_code[raw.values])


def expand_numbers(raw: RawColumn, numbers: FloatArray, name: str) -> RawColumn:
    """Return the column in which each of `raw.labels` is replaced by its number."""
    values = np.append(numbers, np.nan)[raw.values]
    if not (np.abs(numbers) >= MIN_ROUNDED_MAGNITUDE).any():
        return RawColumn("numbers", values)
    decimals = np.array([*map(Decimal, raw.labels), None], dtype=object)[raw.values]
    return RawColumn("numbers", read_exact_numbers(decimals, values, name))


def parse_column(raw: RawColumn, expected_kind: ColumnKind, name: str) -> RawColumn:
    """Parse text as numbers or times. Times of another kind than `expected_kind` are left for the caller to reject."""
    labels = [str(label).strip() for label in raw.labels]
    if expected_kind == "numbers":
        if (numbers := text.parse_numbers(labels)) is not None:
            return expand_numbers(raw, numbers, name)
        example = min(str(label) for label in raw.labels if not text.is_number(str(label)))
        raise ValueError(
            f"{name} must hold numbers, but holds text such as {example!r}. Convert the column to numbers, with NaN or "
            "None for missing values. If the values are labels, fit with a categorical dtype."
        )
    if (parsed := parse_times(labels)) is not None:
        return expand_times(raw, parsed)
    sorted_labels = sorted(map(str, raw.labels))
    example = next(label for label in sorted_labels if not _parses_as_kind(label.strip(), expected_kind))
    raise ValueError(
        f"{name} must hold {expected_kind}, but holds text such as {example!r}. Convert the column to {expected_kind}, "
        "with NaT or None for missing values."
    )


def _parses_as_kind(label: str, kind: ColumnKind) -> bool:
    parsed = parse_times([label])
    return parsed is not None and (parsed.kind == kind or bool(np.isnat(parsed.times[0])))
