"""Formatting numbers and times as text, in the format of the column that they were parsed from."""

import datetime
from collections.abc import Sequence
from typing import Any

from hedgerow._data.raw_column import ColumnKind, Label
from hedgerow._data.text import parse_numbers

_TIMESPEC_BY_LENGTH = frozendict({2: "hours", 5: "minutes", 8: "seconds", 12: "milliseconds"})
_MONTH_LENGTH = len("2000-01")
_DATE_LENGTH = len("2000-01-01")
# Adding these before truncation rounds to the nearest month or day.
_HALF_MONTH = datetime.timedelta(days=15)
HALF_DAY = datetime.timedelta(hours=12)


def format_values(values: list[Any], kind: ColumnKind, labels: Sequence[Label]) -> list[str]:
    """Format `values` like `labels`, the column's distinct strings."""
    stripped_labels = (str(label).strip() for label in labels)
    examples = sorted(label for label in stripped_labels if label.lower() not in ("nan", "nat"))
    if kind == "numbers":
        return _format_numbers(values, examples)
    longest_example = max(examples, key=len, default="")
    return [_format_time(value, longest_example) for value in values]


def _format_numbers(values: list[float], examples: list[str]) -> list[str]:
    example_numbers = parse_numbers(examples)
    if not examples or example_numbers is None:
        return list(map(repr, values))
    if any("e" in example.lower() for example in examples):
        strings = list(map(repr, values))
    else:
        decimal_count = max(len(example.partition(".")[2]) for example in examples)
        strings = [f"{value:z.{decimal_count}f}" for value in values]
    # A second spelling of one number, such as "3.10" beside "3.1", would make the column ambiguous.
    example_by_number = dict(zip(example_numbers.tolist(), examples, strict=True))
    return [example_by_number.get(float(string), string) for string in strings]


def _format_time(value: datetime.datetime | datetime.time, example: str) -> str:
    if isinstance(value, datetime.time):
        return value.isoformat(_TIMESPEC_BY_LENGTH.get(len(example), "auto"))
    if len(example) == _MONTH_LENGTH:
        return (value + _HALF_MONTH).date().isoformat()[:_MONTH_LENGTH]
    if len(example) == _DATE_LENGTH:
        return (value + HALF_DAY).date().isoformat()
    if not example:
        return value.isoformat()
    separator = example[_DATE_LENGTH]
    time_and_zone = example[_DATE_LENGTH + 1 :]
    time_length = len(time_and_zone) - len(time_and_zone.lstrip("0123456789:."))
    formatted = value.isoformat(separator, _TIMESPEC_BY_LENGTH.get(time_length, "auto"))
    return formatted.replace("+00:00", "Z") if example.endswith("Z") else formatted
