"""Time and peak memory of each main operation, at a usual size and ten times that, for docs/benchmarks/scaling.md."""

import multiprocessing
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import hedgerow as hr
from bench.harness.markdown import format_duration, format_megabytes, format_ratio, format_table, write_results
from bench.harness.memory import measure_peak_bytes


def fit_forest(X: np.ndarray, y: np.ndarray, forest_class: type = hr.RandomForestRegressor) -> Any:
    return forest_class(20, min_samples_leaf=5, max_features=0.4, random_state=0).fit(X, y)


def fit_and_predict_gp(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return hr.GaussianProcessRegressor().fit(X, y).predict(X[:9])


OPTIONS = {"n_resamples": 999, "rng": 0}
# name: the usual number of rows, the number of columns, and a function of (X, y)
OPERATIONS: dict[str, tuple[int, int, Callable[[np.ndarray, np.ndarray], Any]]] = {
    "Forest fit, 20 trees": (200_000, 10, fit_forest),
    "Extra trees fit, classes": (200_000, 10, lambda X, y: fit_forest(X, y > 0, hr.ExtraTreesClassifier)),
    "Forest fit, and intervals for every row": (50_000, 10, lambda X, y: fit_forest(X, y).predict_interval(X)),
    "Forest fit, and importance": (50_000, 10, lambda X, y: hr.importance(fit_forest(X, y), X, y, n_repeats=1)),
    "Gaussian process, 2 columns": (50_000, 2, fit_and_predict_gp),
    "Gaussian process, 1 column": (200_000, 1, fit_and_predict_gp),
    "Bootstrap mean, 999 resamples": (10**6, 1, lambda _, y: hr.bootstrap(y, "mean", **OPTIONS)),
    "Bootstrap median": (10**6, 1, lambda _, y: hr.bootstrap(y, "median", **OPTIONS)),
    "Wild regression": (50_000, 4, lambda X, y: hr.bootstrap_regression(X, y, **OPTIONS).confidence_interval),
    "ROC AUC": (500_000, 1, lambda X, y: hr.score_interval(y > 0, X[:, 0], "roc_auc", **OPTIONS)),
    "Two models' ROC AUC": (200_000, 2, lambda X, y: hr.compare_scores(y > 0, *X.T, "roc_auc", **OPTIONS)),
    "F1": (10**6, 1, lambda X, y: hr.score_interval(y > 0, X[:, 0] > 0, "f1", **OPTIONS)),
}


def measure_operation(name: str, n_rows: int) -> tuple[float, int]:
    """Return the seconds and the peak bytes."""
    _, n_columns, operation = OPERATIONS[name]
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = np.sin(2 * X[:, 0]) + X[:, -1] + 0.3 * rng.normal(size=n_rows)
    operation(X[:300], y[:300])  # triggers imports
    start = time.perf_counter()
    peak_bytes = measure_peak_bytes(lambda: operation(X, y))
    return time.perf_counter() - start, peak_bytes


if __name__ == "__main__":
    rows = []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (n_rows, *_) in OPERATIONS.items():
            small_seconds, small_bytes = pool.apply(measure_operation, (name, n_rows))
            seconds, n_bytes = pool.apply(measure_operation, (name, 10 * n_rows))
            time_cells = [format_duration(seconds), format_ratio(seconds / small_seconds)]
            memory_cells = [format_megabytes(n_bytes), format_ratio(n_bytes / small_bytes)]
            rows.append([name, f"{10 * n_rows:,}", *time_cells, *memory_cells])
    table = format_table(["Operation", "Rows", "Time", "Time ratio", "Peak memory", "Memory ratio"], rows)
    print(table)
    write_results("scaling.md", f"\n{table}")
