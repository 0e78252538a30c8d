"""Text columns that resemble numbers or dates: which are categories, and which are errors."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hedgerow as hr
from hedgerow._data import read_table
from hedgerow._data.third_party import cast_text_columns
from tests.helpers.text_columns import (
    AMOUNT_STRINGS,
    AMOUNTS,
    ICD9_CODES,
    INSTANTS,
    TARGETS,
    TEXT_COLUMNS,
    create_frame,
    fit_forest,
    parametrize_containers,
    replace_value,
)

INVALID_AMOUNTS = ("NA", "?", " ", "", "kg", "<0.5", "12.5O", "1,234.50", "m2", "3.5-4.0")
INVALID_INTEGERS = ("?", "unknown", "1,234")
INVALID_DATES = ("NA", " ", "2021-02-30", "03/04/2021", "2021-03-04T10:00Z")
INTEGER_STRINGS = [str(round(amount)) for amount in AMOUNTS]
NUMBER_FORMATS = (
    "{:,.2f}",
    "{:,.0f}",
    "${:.2f}",
    "${:,.0f}",
    "{:.2f} €",
    "{:.1f}%",
    "({:.2f})",
    "{:.1f} kg",
    "USD {:.2f}",
    "{:08.2f}",
)
DATE_FORMATS = (
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%Y/%m/%d",
    "%b %d, %Y",
    "%d-%b-%y",
    "%m/%d/%Y %I:%M %p",
    "%a %b %d %H:%M:%S %Y",
    "%Y-%m-%d_%H-%M-%S",
)


def read_column_kind(X, categorical="from_dtype"):
    return read_table(X, categorical=categorical).schema.get_encoding(0).kind


@parametrize_containers
@pytest.mark.parametrize(
    ("strings", "invalid_value"),
    [
        *((AMOUNT_STRINGS, value) for value in INVALID_AMOUNTS),
        *((INTEGER_STRINGS, value) for value in INVALID_INTEGERS),
        (["0.5", "1.5"] * 60, "NA"),
        *((TEXT_COLUMNS["dates"].strings, value) for value in INVALID_DATES),
        (TEXT_COLUMNS["months"].strings, "unknown"),
        (TEXT_COLUMNS["times of day"].strings, "noon"),
    ],
)
def test_error_shows_single_unparsable_value(strings, invalid_value, create_table):
    with pytest.raises(ValueError, match=r"Column ('a'|0) of X.*categorical dtype") as error:
        fit_forest(create_table(replace_value(strings, invalid_value)))
    assert repr(invalid_value) in str(error.value)


@pytest.mark.parametrize(
    "strings",
    [
        *([number_format.format(amount) for amount in AMOUNTS] for number_format in NUMBER_FORMATS),
        [f"{amount:.0f} sq ft" for amount in AMOUNTS],
        [f"{amount // 60:.0f}h {amount % 60:.0f}m" for amount in AMOUNTS],
        list(INSTANTS.to_period("W").astype(str)),
        [string.replace(".", ",") for string in AMOUNT_STRINGS],
        [f"{amount:,.2f}".replace(",", " ").replace(".", ",") for amount in AMOUNTS],
        *(list(INSTANTS.strftime(date_format)) for date_format in DATE_FORMATS),
        ["03/04/2021", "04/04/2021"] * 60,
    ],
    ids=lambda strings: strings[0],
)
def test_formatted_numbers_and_dates_are_rejected_unless_declared_categorical(strings):
    X = create_frame(strings)
    with pytest.raises(ValueError, match=r"Column 'a' of X.*Convert the column") as error:
        hr.GaussianProcessRegressor().fit(X, TARGETS)
    assert any(repr(string) in str(error.value) for string in strings)
    assert read_column_kind(X, categorical=["a"]) == "categories"
    assert read_column_kind(X.astype("category")) == "categories"


@parametrize_containers
def test_distinct_strings_are_not_merged_into_one_number(create_table):
    with pytest.raises(ValueError, match=r"'3\.1' and '3\.10'"):
        read_column_kind(create_table(["3.1", "3.9", "3.10"]))
    assert read_column_kind(create_table(["0.0", "-0.0", "1.5", " 1.5"])) == "numbers"


@parametrize_containers
@pytest.mark.parametrize(
    "labels",
    [
        ["1", "2", "3", "4+"],
        ["1", "2", "3", "?"],
        ["0-9", "10-19", "20-29", "30"],
        ["0.5", "1.0", "2.0", "control"],
        ["$10", "$20", "$50"],
        ["2008-09", "2009-10", "2010-11"],
        ["2010-11", "2011-12", "2012-13"],
        ["4521-03", "4522-04"],
        ["2021_01", "2021_02"],
        ["January", "May", "Dec", "Nan", "today"],
        [*map(str, range(1, 23)), "X", "Y", "MT"],
        [f"{code:05}" for code in range(2134, 99000, 500)],
        [*(f"{code:05}" for code in range(2134, 99000, 500)), "unknown"],
        [*map(str, range(113000, 113090)), "A/5 21171", "PC 17599", "STON/O2. 3101282", "LINE"],
        [f"{tens}{suffix}" for tens in range(20, 90, 10) for suffix in ("1st", "2nd", "3rd", "4th", "5th", "6th")],
        [f"{row}{seat}" for row in range(1, 30) for seat in "ABCDEF"],
        [f"1.{minor}.{patch}" for minor in range(12) for patch in range(12)],
        [f"E{code / 10:.1f}" for code in range(100, 200)],
        ["038.9", "250.00", "250.0", "401.9", "428"],
        ICD9_CODES,
    ],
    ids=lambda labels: labels[-1],
)
def test_codes_are_inferred_as_categories(labels, create_table):
    schema = read_table(create_table(labels * 4), categorical="from_dtype").schema
    assert schema.get_encoding(0).categories == tuple(sorted(labels))


def test_digit_strings_are_categories_in_frames_and_numbers_in_arrays():
    strings = [str(code) for code in range(10001, 10099)]
    assert read_column_kind(create_frame(strings)) == "categories"
    assert read_column_kind(np.array(strings)[:, None]) == "numbers"


@pytest.mark.parametrize("template", ["0{}", "9{:04}", "{}000000000000000"])
def test_distinct_digit_strings_are_categories_if_padded_fixed_width_or_too_long(template):
    strings = [template.format(code) for code in range(500, 9000, 90)]
    assert read_column_kind(create_frame(strings)) == "categories"


def test_serial_numbers_as_text_are_categories():
    assert read_column_kind(create_frame(list(map(str, range(200))))) == "categories"


@pytest.mark.parametrize("create_table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_cast_text_columns_fixes_column_kinds_for_subsamples(create_table):
    X = cast_text_columns(create_table({"a": ICD9_CODES, "b": ICD9_CODES[:2] * (len(ICD9_CODES) // 2)}))
    schema = read_table(X[:20], categorical="from_dtype").schema
    assert [schema.get_encoding(column).kind for column in range(2)] == ["categories", "numbers"]
