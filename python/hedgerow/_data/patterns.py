"""Regular expressions for text that resembles numbers, codes or dates.

They never produce values. `inference` uses them only to choose between categories and an error.
"""

import re

ZERO_PADDED = re.compile(r"^0\d", re.MULTILINE)
MISSING_MARKER = re.compile(r"\W*|#?n/?a|null|missing", re.IGNORECASE)
_CURRENCY = r"[$¢-¥₠-⃀]"
_DIGITS = r"(?:\d{1,3}(?:[,.'’\s]\d{3})+|\d{1,2}(?:,\d\d)+,\d{3}|\d+)(?:[.,]\d+)?|[.,]\d+"  # noqa: RUF001
# Such as "$1,200.50", "(35)", "<0.1" or "12%".
FORMATTED_NUMBER = re.compile(
    rf"[-+−(<>≤≥~=']*\s?(?:[A-Z]{{0,2}}{_CURRENCY}\s?|[A-Z]{{3}}\s(?=.*[.,]\d\d$))?[-−(]?"  # noqa: RUF001
    rf"(?:{_DIGITS})(?:[eE][-+]?\d+)?\s?(?:[%‰°*]|{_CURRENCY})?[-+)]?"
)
# Such as "12 kg" or "3.5M". Group 1 is the unit.
NUMBER_WITH_UNIT = re.compile(
    rf"{_CURRENCY}?-?(?:{_DIGITS})(\s?[a-zµ°][^\s\d]*[23]?|\s[^\s\d]+|\s[a-z.]+ [a-z.]+|[KMB])"
)
DECIMAL_FRACTION = re.compile(r"\d?\.\d|\d,\d\d?(?!\d)")
LETTER_CODE = re.compile(r"[A-Z]+\d[\d.]*")
SUFFIXED_ID = re.compile(r"\d+[A-Fa-f]?")
DIGIT = re.compile(r"\d")

_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_YEAR = r"(?:1[5-9]|2[01])\d\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]m)?"
# A day, a month and a four-digit year, in any common format.
FULL_DATE = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}([-/.]){_DAY}\1{_YEAR}|{_YEAR}([-/.]){_DAY}\2{_DAY}"
    rf"|{_DAY}(?:st|nd|rd|th)?[-/ ]?{_MONTH}[-/ ,]*{_YEAR}|{_MONTH}[-/ ]{_DAY}(?:st|nd|rd|th)?[-/ ,]+{_YEAR}"
    rf"|{_YEAR}[-/ ]{_MONTH}[-/ ]{_DAY})(?:[T ,:]+{_TIME}.*)?|{_YEAR}\d{{4}}T\d{{4}}.*"
    rf"|{_YEAR}-\d\d-\d\d[T_]\d\d[-.]?\d\d.*|[a-z]{{3}} {_MONTH} +{_DAY} {_TIME} (?:\S+ )?{_YEAR}",
    re.IGNORECASE,
)
# Two-digit years, months, quarters, weeks, times, date ranges and durations.
PARTIAL_DATE = re.compile(
    rf"(?:{_DAY}/{_DAY}/\d\d|[0-3]\d([-.])[0-3]\d\1\d\d|{_DAY}[-/ ]?{_MONTH}[-/ ]?\d\d)(?:[ ,]+{_TIME}.*)?"
    rf"|{_MONTH}[-/ ,]*{_YEAR}|{_MONTH}-\d\d|{_YEAR}[-/ ]?(?:{_MONTH}|Q[1-4]|[WM]\d\d?)|Q[1-4][-/ ]?{_YEAR}"
    rf"|(?:0?[1-9]|1[0-2])[-/]{_YEAR}|{_YEAR}[-/](?:0?[1-9]|1[0-2])|(?:-?\d+ days?,? \+?)?{_TIME}"
    rf"|{_YEAR}-\d\d-\d\d/{_YEAR}-\d\d-\d\d|\d+ ?[dhm][a-z]*(?: \d+ ?[hms][a-z]*)+",
    re.IGNORECASE,
)
YEAR_MONTH = re.compile(r"\d{4}-\d\d")
