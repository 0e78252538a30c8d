"""Learning one schema from the partitions of a table."""

import numpy as np
import pandas as pd
import pytest

from hedgerow._data import read_table
from hedgerow._data.partitions import join_partitions, summarize_partition
from tests.helpers.text_columns import AMOUNT_STRINGS, ICD9_CODES, TEXT_COLUMNS, create_frame


@pytest.mark.parametrize(("n_partitions", "expected_kind"), [(1, "numbers"), (3, "categories")])
def test_digit_strings_are_counted_over_all_partitions(n_partitions, expected_kind):
    partition = create_frame(list(map(str, range(500, 14000, 9))))
    summaries = [summarize_partition(partition, "from_dtype")] * n_partitions
    assert join_partitions(summaries, "from_dtype").get_encoding(0).kind == expected_kind


@pytest.mark.parametrize(
    "strings",
    [
        sorted(TEXT_COLUMNS["dates"].strings, reverse=True),
        ["7", "8"] * 30 + AMOUNT_STRINGS[:60],
        [None] * 60 + ["b", "a "] * 15 + ["a"] * 30,
        ICD9_CODES,
        list(pd.date_range("2000", periods=4500).astype(str)),
    ],
)
def test_joined_schema_equals_schema_of_full_table(strings):
    X = create_frame(strings)
    summaries = [summarize_partition(X.iloc[rows], "from_dtype") for rows in np.array_split(np.arange(len(X)), 4)]
    assert join_partitions(summaries, "from_dtype") == read_table(X, categorical="from_dtype", for_trees=True).schema


def test_partition_of_missing_markers_is_rejected():
    summaries = [summarize_partition(create_frame(strings), "from_dtype") for strings in (AMOUNT_STRINGS, ["?"])]
    with pytest.raises(ValueError, match=r"Column 'a' of X.*'\?'"):
        join_partitions(summaries, "from_dtype")
