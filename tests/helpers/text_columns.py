"""One-column tables of text, in every container, with the values that the text represents."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hedgerow as hr
from hedgerow import kernels

N_ROWS = 120
REPLACED_ROW = 7
_RNG = np.random.default_rng(0)
AMOUNTS = _RNG.uniform(500, 9000, N_ROWS).round(2)
TARGETS = AMOUNTS / 1000 + 0.2 * _RNG.normal(size=N_ROWS)
AMOUNT_STRINGS = [f"{amount:.2f}" for amount in AMOUNTS]
INSTANTS = pd.Timestamp("2020") + pd.to_timedelta((AMOUNTS * 9000).round(), unit="s")
DAYS = INSTANTS.normalize()
LABELS = ["high", "low", "café"] * (N_ROWS // 3)
ICD9_CODES = [f"{code / 10:.1f}" for code in range(2500, 4500, 13)] + ["V45.81", "V58.61", "E849.0", "?"]

CONTAINERS = {
    "pandas": lambda values: pd.DataFrame({"a": values}),
    "pandas objects": lambda values: pd.DataFrame({"a": values}, dtype=object),
    "polars": lambda values: pl.DataFrame({"a": values}),
    "pyarrow": lambda values: pa.table({"a": values}),
    "object array": lambda values: np.array(values, dtype=object)[:, None],
    "str array": lambda values: np.array(["nan" if value is None else value for value in values])[:, None],
}
MODEL_FACTORIES = {
    "forest": lambda: hr.RandomForestRegressor(5, random_state=0),
    "linear leaves": lambda: hr.RandomForestRegressor(3, leaf="linear", random_state=0),
    "kernel forest": lambda: hr.KernelForestRegressor(5, random_state=0),
    "bagging": lambda: hr.BaggingRegressor(n_estimators=3, random_state=0),
    "gp": lambda: hr.GaussianProcessRegressor(kernels.Matern(), optimize="map"),
}


class TextColumn(NamedTuple):
    values: object
    strings: list[str]


_UTC_INSTANTS = INSTANTS.tz_localize("UTC")
_NANOSECOND_INSTANTS = INSTANTS + pd.Timedelta(1)
TEXT_COLUMNS = {
    "numbers": TextColumn(AMOUNTS, AMOUNT_STRINGS),
    "padded numbers": TextColumn(AMOUNTS, [f" {string} " for string in AMOUNT_STRINGS]),
    "signed integers": TextColumn(AMOUNTS.round() - 4000, [str(round(amount) - 4000) for amount in AMOUNTS]),
    "distinct integers": TextColumn(AMOUNTS.round(), [f" {amount:.0f}" for amount in AMOUNTS.round()]),
    "exponents": TextColumn(AMOUNTS, [f"{amount:.5e}" for amount in AMOUNTS]),
    "dates": TextColumn(DAYS, list(DAYS.strftime("%Y-%m-%d"))),
    "months": TextColumn(DAYS.to_period("M").to_timestamp(), list(DAYS.strftime("%Y-%m"))),
    "datetimes": TextColumn(INSTANTS, list(INSTANTS.astype(str))),
    "nanoseconds": TextColumn(_NANOSECOND_INSTANTS, list(_NANOSECOND_INSTANTS.astype(str))),
    "utc": TextColumn(_UTC_INSTANTS, list(INSTANTS.strftime("%Y-%m-%dT%H:%M:%SZ"))),
    "two offsets": TextColumn(_UTC_INSTANTS, list(_UTC_INSTANTS.tz_convert("Europe/Paris").astype(str))),
    "times of day": TextColumn(INSTANTS.time, list(INSTANTS.strftime("%H:%M:%S"))),
}

parametrize_containers = pytest.mark.parametrize("create_table", CONTAINERS.values(), ids=CONTAINERS)
ignore_feature_name_warning = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def create_frame(values):
    return pd.DataFrame({"a": values})


def fit_forest(X, y=TARGETS):
    return MODEL_FACTORIES["forest"]().fit(X, y)


def replace_value(values, new_value):
    """Return a copy of `values` with `new_value` at REPLACED_ROW."""
    return [*values[:REPLACED_ROW], new_value, *values[REPLACED_ROW + 1 :]]
