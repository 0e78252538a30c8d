"""The mapping from a categorical or time column to numbers. It is learned at fit time and applied to queries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hedgerow._data.inference import are_mostly_distinct
from hedgerow._data.labels import hash_labels, match_labels, normalize_categories
from hedgerow._data.parsing import parse_column
from hedgerow._data.raw_column import MISSING_CODE, ColumnKind, Label, RawColumn
from hedgerow._utils.types import Array, FloatArray

_SECONDS_PER_DAY = 86_400
_TICKS_PER_SECOND = frozendict(s=1, ms=10**3, us=10**6, ns=10**9)


class Encoding(NamedTuple):
    kind: ColumnKind = "numbers"
    categories: tuple[Label, ...] = ()  # sorted, or in their declared order; a row's code is its label's index here
    origin: int = 0  # subtracted from times, in days
    was_all_missing: bool = False  # in training, so the column's kind is unknown
    normalizes_labels: bool = False  # whether labels match regardless of whitespace, Unicode form and case
    had_missing_labels: bool = False  # in training
    is_unused: bool = False  # no tree reads the column, so its categories and origin were not stored
    is_identifier: bool = False  # its text labels are mostly distinct, such as names or email addresses
    is_hashed: bool = False  # `categories` contains only digests of the labels

    @classmethod
    def from_column(
        cls, raw: RawColumn, shift_times: bool, declared_order: Sequence[Label] = (), value_count: int | None = None
    ) -> Encoding:
        """`declared_order` has the categories of an ordered dtype. `value_count` is as for `infer_column`."""
        if raw.is_all_missing():
            return cls(was_all_missing=True)
        if raw.kind == "categories":
            return _learn_categories(raw, declared_order, value_count or raw.count_labeled_rows())
        if raw.kind == "numbers" or not shift_times:
            return cls(raw.kind)
        # Days counted from the column's first day preserve digits that days since 1970 would lose.
        return cls(raw.kind, origin=int(np.nanmin(_convert_to_days(raw.values, origin=0))))

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("categories", "ordered categories")

    @property
    def uses_subset_splits(self) -> bool:
        """Whether trees split on subsets of the categories. Ordered categories, or only two, are split as numbers."""
        return len(self.categories) > 2 and self.kind == "categories"

    def hash_identifiers(self) -> Encoding:
        """Return an equivalent encoding that does not contain the training rows' identifiers."""
        if not self.is_identifier or self.is_hashed:
            return self
        digests = hash_labels(list(map(str, self.categories)))
        return self._replace(categories=tuple(digests), is_hashed=True)

    def encode_column(self, raw: RawColumn, name: str) -> Array:
        """Return numbers with NaN for missing values or, if `uses_subset_splits`, 32-bit codes with MISSING_CODE."""
        if self.is_unused:
            return np.full(len(raw.values), np.nan)
        if self.is_categorical:
            return self._encode_categories(raw, name)
        if raw.kind == self.kind:
            return raw.values if self.kind == "numbers" else _convert_to_days(raw.values, self.origin)
        if self.was_all_missing or raw.is_all_missing():
            return np.full(len(raw.values), np.nan)
        if raw.kind == "categories" and raw.has_string_labels():
            return self.encode_column(parse_column(raw, self.kind, name), name)
        if self.kind == "numbers" and raw.kind == "categories":
            return np.asarray(np.array([*raw.labels, np.nan])[raw.values])
        raise ValueError(f"{name} holds {raw.kind}, but the model was fitted on {self.kind}. Convert it to match.")

    def find_codes(self, labels: Sequence[Label], name: str) -> Array:
        """Return the index in `categories` of each label, or MISSING_CODE for an unseen label."""
        return match_labels(labels, self.categories, name, normalizes=self.normalizes_labels, is_hashed=self.is_hashed)

    def _encode_categories(self, raw: RawColumn, name: str) -> Array:
        # Missing rows have the index -1, which selects the appended entry.
        codes: Array = np.append(self.find_codes(raw.labels, name), np.int32(MISSING_CODE))
        if not self.uses_subset_splits:
            codes = np.where(codes < 0, np.nan, codes).astype(np.float32)
        return np.asarray(codes[raw.values])


NUMERIC_ENCODING = Encoding()


def sort_categories(labels: Iterable[Label]) -> tuple[Label, ...]:
    """Return the distinct labels in ascending order, with numbers before strings."""
    distinct_labels = set(labels)
    try:
        return tuple(sorted(distinct_labels))
    except TypeError:
        return tuple(sorted(distinct_labels, key=lambda label: (isinstance(label, str), label)))


def _learn_categories(raw: RawColumn, declared_order: Sequence[Label], value_count: int) -> Encoding:
    had_missing_labels = bool(raw.values.min() < 0)
    if declared_order:
        categories = tuple(dict.fromkeys(normalize_categories(declared_order)))
        return Encoding("ordered categories", categories, normalizes_labels=True, had_missing_labels=had_missing_labels)
    return Encoding(
        kind="categories",
        categories=sort_categories(normalize_categories(raw.labels)),
        normalizes_labels=True,
        had_missing_labels=had_missing_labels,
        is_identifier=are_mostly_distinct(len(raw.labels), value_count) and set(map(type, raw.labels)) == {str},
    )


def _convert_to_days(times: Array, origin: int) -> FloatArray:
    """The days and the remainder are computed as integers, so one instant gives one double at any resolution."""
    unit: str = np.datetime_data(times.dtype)[0]
    if unit not in _TICKS_PER_SECOND:
        unit = "s"
    ticks_per_day = _SECONDS_PER_DAY * _TICKS_PER_SECOND[unit]
    ticks = times.astype(f"{times.dtype.kind}8[{unit}]").view(np.int64)
    days, remainder = np.divmod(ticks, ticks_per_day)
    return np.where(np.isnat(times), np.nan, (days - origin) + remainder / ticks_per_day)
