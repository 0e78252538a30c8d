"""Inferring whether a text column holds numbers, times or categories. An ambiguous column is an error.

Only the parsers in `text` produce values. All thresholds here are heuristics that choose between categories and an
error.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow._data import patterns, text
from hedgerow._data.integers import MAX_EXACT_INTEGER
from hedgerow._data.parsing import expand_numbers, expand_times, get_stripped_labels, parse_column, parse_times
from hedgerow._data.raw_column import RawColumn
from hedgerow._utils.types import FloatArray

_MAX_SAMPLE_SIZE = 64  # labels that are matched against the date and number patterns
# Up to these counts, values that repeat are usable as categories: days of the month, chromosomes, doses.
_MAX_INTEGER_CATEGORIES = 32
_MAX_DECIMAL_CATEGORIES = 11
# From these counts on, values that rarely repeat are not.
_MIN_DISTINCT_INTEGERS = 10
_MIN_DISTINCT_DECIMALS = 3
_MAX_QUANTITY_DIGITS = 15  # exact in a double
_MAX_SERIAL_SPACING = 4  # the mean difference between consecutive serial numbers
_MAX_UNITS = 2  # more suffixes than this indicate ordinals ("1st", "2nd"), seat numbers or addresses
_MIN_DECIMAL_PROPORTION = 0.25  # of numeric labels with a fractional part, above which the column counts as decimal
# A column consists of codes if this many labels, or one in this many, are alphanumeric codes,
_MIN_CODE_COUNT = 3
_LABELS_PER_CODE = 50
# or if more than one label in this many is a word, with that threshold clipped to a range.
_LABELS_PER_WORD = 10
_MIN_WORD_THRESHOLD = 2
_MAX_WORD_THRESHOLD = 10
_CATEGORICAL_HINT = "If the values are labels, give the column a categorical dtype, or list it in categorical_features."


class _UnparsedText(NamedTuple):
    """A column that parses neither as numbers nor as times."""

    raw: RawColumn
    name: str
    labels: list[str]  # stripped, distinct and sorted
    sample: list[str]  # evenly spaced in `labels`
    value_count: int


def infer_column(raw: RawColumn, name: str, *, digits_are_numbers: bool, value_count: int | None = None) -> RawColumn:
    """Return a text column as numbers or times if it parses as those, or else unchanged, as categories.

    `value_count` is the number of non-missing values, if `raw` holds only the column's distinct labels.
    """
    labels = get_stripped_labels(raw)
    if value_count is None:
        value_count = raw.count_labeled_rows()
    if not digits_are_numbers and "".join(labels).isdigit() and all(labels):
        if not _are_quantities(labels, value_count):
            return raw
        digits_are_numbers = True
    if (numbers := text.parse_numbers(labels)) is not None:
        if _are_numeric_codes(labels, numbers, value_count, name, digits_are_numbers):
            return raw
        _check_unique_spellings(labels, numbers, name)
        return expand_numbers(raw, numbers, name)
    if (parsed := parse_times(labels)) is not None:
        return raw if _are_year_codes(labels) else expand_times(raw, parsed)
    if patterns.DIGIT.search("".join(labels)):
        # Sorting gives every container and row order the same sample.
        sorted_labels = sorted(set(labels))
        stride = math.ceil(len(sorted_labels) / _MAX_SAMPLE_SIZE)
        column = _UnparsedText(raw, name, labels=sorted_labels, sample=sorted_labels[::stride], value_count=value_count)
        _check_not_dates(column)
        _check_not_numbers(column)
    return raw


def infer_noncategorical_column(raw: RawColumn, name: str) -> RawColumn:
    """Return a column of labels, which the caller did not list as categorical, as numbers or times."""
    if raw.is_text:
        inferred = infer_column(raw, name, digits_are_numbers=True)
        if inferred.kind != "categories":
            return inferred
    example = min(map(str, raw.labels), key=lambda label: (text.is_number(label), label))
    raise ValueError(
        f"{name} must hold numbers, but holds text such as {example!r}. Encode it as numbers, drop it, or list it in "
        "categorical_features where that is an argument."
    )


def are_mostly_distinct(label_count: int, value_count: int) -> bool:
    return label_count > max(_MAX_INTEGER_CATEGORIES, value_count / 2)


def _are_quantities(digit_labels: Sequence[str], value_count: int) -> bool:
    """Whether all-digit labels rarely repeat, and are unlike postcodes (fixed width) and serial numbers (dense)."""
    if not are_mostly_distinct(len(digit_labels), value_count) or _is_fixed_width(digit_labels):
        return False
    if max(map(len, digit_labels)) > _MAX_QUANTITY_DIGITS or _has_zero_padding(digit_labels):
        return False
    numbers = text.parse_numbers(digit_labels)
    return numbers is not None and bool(np.ptp(numbers) > _MAX_SERIAL_SPACING * len(numbers))


def _are_numeric_codes(
    labels: Sequence[str], numbers: FloatArray, value_count: int, name: str, digits_are_numbers: bool
) -> bool:
    """Whether labels that all parse as numbers are postcodes, IDs or ICD codes."""
    are_digits = all(map(str.isalnum, labels))  # no sign and no decimal point
    if not _has_zero_padding(labels):
        return not digits_are_numbers and (are_digits or bool(np.isnan(numbers).all()))
    if not are_digits and _is_fixed_width(labels) and are_mostly_distinct(len(labels), value_count):
        example = min(filter(patterns.ZERO_PADDED.match, labels))
        raise ValueError(
            f"{name} holds zero-padded text such as {example!r}, which may be numbers or codes. Convert the column to "
            f"numbers. {_CATEGORICAL_HINT}"
        )
    return True


def _has_zero_padding(labels: Sequence[str]) -> bool:
    return patterns.ZERO_PADDED.search("\n".join(labels)) is not None


def _is_fixed_width(labels: Sequence[str]) -> bool:
    return len({len(label) for label in labels if label != "nan"}) == 1


def _check_unique_spellings(labels: Sequence[str], numbers: FloatArray, name: str) -> None:
    """Reject versions such as "3.1" and "3.10", which are distinct labels but equal numbers."""
    order = np.argsort(numbers)
    sorted_numbers = numbers[order]
    is_tied = sorted_numbers[1:] == sorted_numbers[:-1]
    is_read_as_float = np.abs(sorted_numbers[1:]) < MAX_EXACT_INTEGER  # larger integers are read exactly
    for index in np.flatnonzero(is_tied & is_read_as_float).tolist():
        first, second = sorted((labels[order[index]], labels[order[index + 1]]))
        if first.removeprefix("-") != second.removeprefix("-"):  # rounding a small negative number writes "-0.0"
            raise ValueError(
                f"{name} holds the text {first!r} and {second!r}, which are distinct labels but the same number. "
                f"Convert the column to numbers. {_CATEGORICAL_HINT}"
            )


def _are_year_codes(labels: Sequence[str]) -> bool:
    """Whether labels that parse as months are seasons, such as "2010-11", or product codes, such as "4521-03"."""
    labels = [label for label in labels if label not in ("nan", "NaT")]
    if not all(map(patterns.YEAR_MONTH.fullmatch, labels)):
        return False
    return all(map(_is_season, labels)) or not all(map(patterns.PARTIAL_DATE.fullmatch, labels))


def _is_season(label: str) -> bool:
    year, _, suffix = label.partition("-")
    return (int(year) + 1) % 100 == int(suffix)


def _is_high_cardinality(label_count: int, value_count: int, *, max_count: int, min_count: int) -> bool:
    return label_count > max_count or (label_count >= min_count and label_count > value_count / 2)


def _check_not_dates(column: _UnparsedText) -> None:
    if not _resembles_dates(column):
        return
    kinds = [parsed.kind for label in column.sample if (parsed := parse_times([label])) is not None]
    if not kinds:
        example = next(
            label
            for label in column.sample
            if patterns.FULL_DATE.fullmatch(label) or patterns.PARTIAL_DATE.fullmatch(label)
        )
        raise ValueError(
            f"{column.name} holds text such as {example!r}, which looks like a date or time but is not in ISO 8601 "
            "format. Convert the column with an explicit format, as in pandas.to_datetime(format=...). "
            f"{_CATEGORICAL_HINT}"
        )
    modal_kind = max(sorted(set(kinds)), key=kinds.count)
    try:
        parse_column(column.raw, modal_kind, column.name)
    except ValueError as error:
        raise ValueError(f"{error} {_CATEGORICAL_HINT}") from None


def _resembles_dates(column: _UnparsedText) -> bool:
    """Whether a majority of labels are full dates, or partial dates that are too many to be categories."""
    half_sample_size = len(column.sample) / 2
    full_date_count = sum(bool(patterns.FULL_DATE.fullmatch(label)) for label in column.sample)
    partial_date_count = sum(bool(patterns.PARTIAL_DATE.fullmatch(label)) for label in column.sample)
    if full_date_count + partial_date_count <= half_sample_size:
        return False
    months = list(filter(patterns.YEAR_MONTH.fullmatch, column.sample))
    are_months = len(months) > half_sample_size
    if are_months and _are_year_codes(months):
        return False
    return full_date_count > half_sample_size or _is_high_cardinality(
        len(column.labels),
        column.value_count,
        max_count=_MAX_DECIMAL_CATEGORIES if are_months else _MAX_INTEGER_CATEGORIES,
        min_count=_MIN_DISTINCT_INTEGERS,
    )


def _check_not_numbers(column: _UnparsedText) -> None:
    units = {match[1] for match in map(patterns.NUMBER_WITH_UNIT.fullmatch, column.sample) if match}
    allows_unit = 0 < len(units) <= _MAX_UNITS
    numeric_sample = [label for label in column.sample if _resembles_number(label, allows_unit)]
    if len(numeric_sample) <= len(column.sample) / 2:
        return
    unparsed_labels = [label for label in column.labels if not label.isdigit() and not text.is_number(label)]
    non_numeric_labels = [label for label in unparsed_labels if not _resembles_number(label, allows_unit)]
    decimal_count = sum(bool(patterns.DECIMAL_FRACTION.search(label)) for label in numeric_sample)
    if decimal_count > _MIN_DECIMAL_PROPORTION * len(numeric_sample):
        is_ambiguous = _resembles_decimals(column, unparsed_labels, non_numeric_labels)
    else:
        is_ambiguous = _resembles_integers(column, non_numeric_labels)
    if is_ambiguous:
        example = min(str(label) for label in column.raw.labels if str(label).strip() == unparsed_labels[0])
        raise ValueError(
            f"{column.name} looks numeric, but holds text such as {example!r}, which does not parse as a number. "
            f"Convert the column to numbers, with NaN or None for missing values. {_CATEGORICAL_HINT}"
        )


def _resembles_number(label: str, allows_unit: bool) -> bool:
    if text.is_number(label) or patterns.FORMATTED_NUMBER.fullmatch(label):
        return True
    return allows_unit and patterns.NUMBER_WITH_UNIT.fullmatch(label) is not None


def _resembles_decimals(column: _UnparsedText, unparsed_labels: list[str], non_numeric_labels: list[str]) -> bool:
    if _are_decimal_codes(column.labels, non_numeric_labels):
        return False
    if all(map(patterns.MISSING_MARKER.fullmatch, unparsed_labels)):
        return True
    numeric_count = len(column.labels) - len(non_numeric_labels)
    return _is_high_cardinality(
        numeric_count, column.value_count, max_count=_MAX_DECIMAL_CATEGORIES, min_count=_MIN_DISTINCT_DECIMALS
    )


def _resembles_integers(column: _UnparsedText, non_numeric_labels: list[str]) -> bool:
    numeric_count = len(column.labels) - len(non_numeric_labels)
    is_high_cardinality = _is_high_cardinality(
        numeric_count, column.value_count, max_count=_MAX_INTEGER_CATEGORIES, min_count=_MIN_DISTINCT_INTEGERS
    )
    return is_high_cardinality and not _are_integer_codes(column.labels, non_numeric_labels, column.value_count)


def _are_decimal_codes(labels: list[str], non_numeric_labels: list[str]) -> bool:
    """Whether `non_numeric_labels` or zero padding show that decimals are codes, such as ICD-9's."""
    code_count = sum(bool(patterns.LETTER_CODE.fullmatch(label)) for label in non_numeric_labels)
    if _has_enough_codes(code_count, len(labels)):
        return True
    return any(map(patterns.ZERO_PADDED.match, labels)) and not _is_fixed_width(list(filter(text.is_number, labels)))


def _are_integer_codes(labels: list[str], non_numeric_labels: list[str], value_count: int) -> bool:
    """Whether `non_numeric_labels` or zero padding show that integers are IDs."""
    if any(map(patterns.ZERO_PADDED.match, labels)):
        return True
    if len(labels) <= value_count / 2 and all(map(patterns.SUFFIXED_ID.fullmatch, labels)):  # as "136" and "136A"
        return True
    words = [label for label in non_numeric_labels if not patterns.MISSING_MARKER.fullmatch(label)]
    if len(words) > min(_MAX_WORD_THRESHOLD, max(_MIN_WORD_THRESHOLD, len(labels) / _LABELS_PER_WORD)):
        return True
    code_count = sum(bool(patterns.DIGIT.search(word)) for word in words)
    return _has_enough_codes(code_count, len(labels))


def _has_enough_codes(code_count: int, label_count: int) -> bool:
    return code_count >= min(_MIN_CODE_COUNT, label_count / _LABELS_PER_CODE)
