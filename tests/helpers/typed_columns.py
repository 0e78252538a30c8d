"""Tables with ordered categoricals, periods, times and wide integers, and tables passed as dicts."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hedgerow as hr

N_ROWS = 150
MISSING_ROW = 3
_RNG = np.random.default_rng(0)
AMOUNTS = _RNG.uniform(500, 9000, N_ROWS).round(2)
TARGETS = AMOUNTS / 1000 + 0.2 * _RNG.normal(size=N_ROWS)
BINS = pd.cut(AMOUNTS, 31, labels=[f"bin {index}" for index in range(31)])

_PERIODS = pd.Series(pd.period_range("2020-01", periods=N_ROWS, freq="M")).mask(np.arange(N_ROWS) == MISSING_ROW)
_TIMES = [None if row == MISSING_ROW else datetime.time(row // 10, row % 10) for row in range(N_ROWS)]
_DURATIONS = pd.to_timedelta([None if time is None else str(time) for time in _TIMES])
_LABELS = [None if row == MISSING_ROW else "abc"[row % 3] for row in range(N_ROWS)]
_INTEGERS = range(N_ROWS - 1)
# name: (a table, an equivalent column)
TYPED_TABLES = {
    "periods": (pd.DataFrame({"a": _PERIODS}), _PERIODS.dt.to_timestamp()),
    "period objects": (pd.DataFrame({"a": _PERIODS}).astype(object), _PERIODS.dt.to_timestamp()),
    "arrow periods": (pa.table(pd.DataFrame({"a": _PERIODS})), _PERIODS.dt.to_timestamp()),
    "pandas times": (pd.DataFrame({"a": _TIMES}), _DURATIONS),
    "polars times": (pl.DataFrame({"a": _TIMES}), _DURATIONS),
    "arrow times": (pa.table({"a": _TIMES}), _DURATIONS),
    "int128": (pl.DataFrame({"a": pl.Series([None, *_INTEGERS], dtype=pl.Int128)}), [np.nan, *_INTEGERS]),
    "polars categorical as pyarrow": (pa.table(pl.DataFrame({"a": _LABELS}).cast(pl.Categorical)), _LABELS),
    "polars strings as pyarrow": (pa.table(pl.DataFrame({"a": _LABELS})), _LABELS),
}

MIXED_FRAME = pd.DataFrame(
    {"x": AMOUNTS, "label": list("abc") * (N_ROWS // 3), "day": pd.date_range("2024", periods=N_ROWS, tz="UTC")}
)
_DICT_CONVERTERS = {
    "lists": lambda frame: frame.to_dict("list"),
    "series": lambda frame: frame.to_dict("series"),
    "records": lambda frame: frame.to_dict("records"),
}
parametrize_dict_converters = pytest.mark.parametrize("convert", _DICT_CONVERTERS.values(), ids=_DICT_CONVERTERS)


def fit_tree(X, y, **parameters):
    """Fit one fully grown tree to all rows and columns."""
    return hr.RandomForestRegressor(1, bootstrap=False, max_features=None, random_state=0, **parameters).fit(X, y)
