"""Frames of mixed types, where reading the table can take longer than the computation."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import sklearnex.ensemble
import snapml
from sklearn import ensemble

import hedgerow as hr
from bench.microbenchmarks.case import Case, Input

FRAME_CONSTRUCTORS = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "Arrow": pa.table}
BASELINES = {"scikit-learn": ensemble, "oneDAL": sklearnex.ensemble, "Snap ML": snapml}
DTYPES = ("f8", "i8", "?", "f4")


def generate_inputs(rng: np.random.Generator) -> Iterator[tuple[Input, Iterator[Case]]]:
    for n_rows, n_columns in ((900, 14), (2500, 350)):
        columns = {
            f"x{index}": (4 * rng.normal(size=n_rows)).clip(0).astype(DTYPES[index % 4]) for index in range(n_columns)
        }
        y = columns["x0"] * columns["x2"] + columns["x1"] + rng.normal(size=n_rows)
        for library, create_frame in FRAME_CONSTRUCTORS.items():
            description = f"{library}, {n_rows:,} x {n_columns} of four types"
            yield Input(description, n_threads=2), generate_cases(create_frame(columns), y)


def generate_cases(X: Any, y: np.ndarray) -> Iterator[Case]:
    fits = {name: partial(fit_forest, module, X, y) for name, module in BASELINES.items()}
    yield Case("RandomForest.fit, mixed frame", partial(fit_forest, hr, X, y), fits)
    forest = fit_forest(hr, X, y)
    models = {name: fit() for name, fit in fits.items()}
    for case_name, queries in (("predict, mixed frame", X), ("predict, one row of a mixed frame", X[:1])):
        baselines = {name: partial(predict_frame, BASELINES[name], model, queries) for name, model in models.items()}
        yield Case(case_name, partial(forest.predict, queries), baselines)


def convert_input(module: Any, X: Any) -> Any:
    """Snap ML accepts only arrays, and oneDAL does not accept Arrow tables."""
    if module is snapml or (module is sklearnex.ensemble and isinstance(X, pa.Table)):
        return X.to_numpy(np.float32) if isinstance(X, pd.DataFrame) else np.asarray(X, np.float32)
    return X


def fit_forest(module: Any, X: Any, y: np.ndarray) -> Any:
    forest = module.RandomForestRegressor(n_estimators=100, max_features="sqrt", n_jobs=2)
    return forest.fit(convert_input(module, X), y)


def predict_frame(module: Any, model: Any, X: Any) -> Any:
    return model.predict(convert_input(module, X))
