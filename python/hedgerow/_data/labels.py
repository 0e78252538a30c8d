"""Matching a column's labels to the categories that a model was fitted on."""

import base64
import hashlib
import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import cast

import numpy as np

from hedgerow._data import text
from hedgerow._data.parsing import parse_times
from hedgerow._data.raw_column import MISSING_CODE, Label, canonicalize_label
from hedgerow._utils.types import Array

_DIGEST_LENGTH = 8  # in characters of base64
_DIGEST_BYTES = _DIGEST_LENGTH * 3 // 4
_BOOLEAN_BY_TEXT = frozendict(false=False, true=True)


def normalize_categories(labels: Sequence[Label]) -> Sequence[Label]:
    """Normalize the labels that are strings."""
    if set(map(type, labels)) == {str}:
        return text.normalize_labels(cast(Sequence[str], labels))
    return [text.normalize_label(label) if isinstance(label, str) else label for label in labels]


def hash_labels(labels: Sequence[str]) -> list[str]:
    """Return the digest of each normalized label's case-folded form, followed by the digest of the label itself."""
    keys = text.fold_labels(labels)
    return [_compute_digest(key) + _compute_digest(label) for key, label in zip(keys, labels, strict=True)]


def match_labels(
    labels: Sequence[Label], categories: Sequence[Label], name: str, *, normalizes: bool, is_hashed: bool
) -> Array:
    """Return the index in `categories` of each label, or MISSING_CODE.

    If `normalizes`, the categories must be normalized already.
    """
    code_by_category = dict(zip(categories, itertools.count()))
    codes = np.fromiter(map(code_by_category.get, labels, itertools.repeat(MISSING_CODE)), np.int32, len(labels))
    unmatched_indices = np.flatnonzero(codes < 0).tolist()
    if not unmatched_indices or not categories:
        return codes
    if _classify_labels(labels).isdisjoint(_classify_labels(categories)):
        return _match_across_types(labels, code_by_category, name)
    text_indices = [index for index in unmatched_indices if isinstance(labels[index], str)]
    if normalizes and text_indices:
        unmatched_labels = [str(labels[index]) for index in text_indices]
        codes[text_indices] = _match_spellings(unmatched_labels, code_by_category, is_hashed)
    return codes


def _compute_digest(label: str) -> str:
    digest = hashlib.blake2s(label.encode(errors="surrogatepass"), digest_size=_DIGEST_BYTES).digest()
    return base64.urlsafe_b64encode(digest).decode()


def _classify_labels(labels: Sequence[Label]) -> set[str]:
    """Return which of "text" and "number" occur."""
    return {"text" if issubclass(label_type, str) else "number" for label_type in set(map(type, labels))}


def _match_across_types(labels: Sequence[Label], code_by_category: dict[Label, int], name: str) -> Array:
    """Match text with numbers, or numbers with text. `read_csv` may infer either, depending on the rows in a file."""
    if isinstance(labels[0], str):
        codes = _match_text_to_numbers(cast(Sequence[str], labels), code_by_category)
    else:
        codes = _match_numbers_to_text(labels, code_by_category)
    if codes is not None:
        return np.array(codes, np.int32)
    label_example = min(labels, key=lambda label: text.is_number(str(label)))
    category_example = next(iter(code_by_category))
    raise ValueError(
        f"{name} has labels such as {label_example!r}, but the model was fitted on labels such as "
        f"{category_example!r}. Text matches a number only if exactly one label parses as it, so convert the column."
    )


def _match_text_to_numbers(labels: Sequence[str], code_by_category: dict[Label, int]) -> list[int] | None:
    if text.parse_numbers(labels) is None:
        return None
    return [code_by_category.get(canonicalize_label(Decimal(label)), MISSING_CODE) for label in labels]


def _match_numbers_to_text(labels: Sequence[Label], code_by_category: dict[Label, int]) -> list[int] | None:
    """Return None if no label matches, or if a label matches several categories."""
    codes_by_value = defaultdict[Label | None, list[int]](list)
    for category, code in code_by_category.items():
        codes_by_value[_parse_category(str(category))].append(code)
    matches = [codes_by_value.get(label, []) for label in labels]
    if max(map(len, matches)) != 1:
        return None
    return [codes[0] if codes else MISSING_CODE for codes in matches]


def _parse_category(category: str) -> Label | None:
    if text.is_number(category):
        return canonicalize_label(Decimal(category))
    return _BOOLEAN_BY_TEXT.get(category.lower())


def _match_spellings(labels: list[str], code_by_category: dict[Label, int], is_hashed: bool) -> list[int]:
    """Match labels after normalization, then as dates, then ignoring case where that is unambiguous."""
    normalized_labels = text.normalize_labels(labels)
    stored_labels = _convert_to_stored_form(normalized_labels, is_hashed)
    if (dates := _format_as_date_labels(normalized_labels)) is not None:
        stored_dates = _convert_to_stored_form(dates, is_hashed)
        stored_labels = [
            label if label in code_by_category else date
            for label, date in zip(stored_labels, stored_dates, strict=True)
        ]
    if all(label in code_by_category for label in stored_labels):
        return [code_by_category[label] for label in stored_labels]
    keys = _fold_stored_labels(stored_labels, is_hashed)
    code_by_key = _find_unambiguous_codes(set(keys), code_by_category, is_hashed)
    return [
        code_by_category.get(label, code_by_key.get(key, MISSING_CODE))
        for label, key in zip(stored_labels, keys, strict=True)
    ]


def _convert_to_stored_form(normalized_labels: list[str], is_hashed: bool) -> list[str]:
    return hash_labels(normalized_labels) if is_hashed else normalized_labels


def _fold_stored_labels(stored_labels: list[str], is_hashed: bool) -> list[str]:
    return [label[:_DIGEST_LENGTH] for label in stored_labels] if is_hashed else text.fold_labels(stored_labels)


def _format_as_date_labels(labels: list[str]) -> list[str] | None:
    """Return labels that are all dates as `canonicalize_label` formats those, or else None."""
    parsed = parse_times(labels)
    if parsed is None or parsed.kind == "times of day":
        return None
    suffix = "Z" if parsed.kind == "dates with a time zone" else ""
    return [date + suffix for date in np.datetime_as_string(parsed.times, "auto").tolist()]


def _find_unambiguous_codes(keys: set[str], code_by_category: dict[Label, int], is_hashed: bool) -> dict[str, int]:
    """Return the code for each of the case-folded `keys` that exactly one category has."""
    text_categories = [category for category in code_by_category if type(category) is str]
    category_keys = _fold_stored_labels(text_categories, is_hashed)
    is_candidate = map(keys.__contains__, category_keys)
    candidates = list(itertools.compress(zip(category_keys, text_categories, strict=True), is_candidate))
    key_counts = Counter(key for key, _ in candidates)
    return {key: code_by_category[category] for key, category in candidates if key_counts[key] == 1}
