"""Forests: fit, predict a batch, and predict one row."""

import functools
import importlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
lazy import tl2cgen
lazy import treelite

from bench.datasets.forest_problems import N_TEST_ROWS, Problem, compute_error, load_problem
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation, get_fastest_quality
from hedgerow._utils.resources import resolve_thread_count

MODULES = {
    HEDGEROW: "hedgerow",
    "oneDAL": "sklearnex.ensemble",
    "Snap ML": "snapml",
    "scikit-learn": "sklearn.ensemble",
}
PROBLEMS = [
    Problem(500, 5, n_classes=2, n_trees=100, is_quick=True, is_compiled=True),
    Problem(500, 7, n_trees=100, n_distinct_values=4, is_quick=True, is_compiled=True),
    Problem(1_200, 24, n_classes=3, n_trees=100, is_quick=True, is_compiled=True),
    Problem(4_000, 15, n_trees=100, is_quick=True),
    Problem(3_000, 80, n_classes=10, n_trees=100, n_distinct_values=12, is_quick=True),
    Problem(2_500, 1_000, n_classes=2, n_trees=100, is_quick=True),
    Problem(1_500, 600, n_trees=20, samples_columns=True, is_compiled=True),
    Problem(43_152, 9, n_trees=40, samples_columns=True, source="diamonds", is_quick=True),
    Problem(25_000, 40, n_trees=40, n_distinct_values=2, samples_columns=True),
    Problem(100_000, 20, n_trees=40, samples_columns=True, is_quick=True),
    Problem(120_000, 12, n_trees=20),
    Problem(100_000, 50, n_classes=2, n_trees=40),
    Problem(150_000, 30, n_classes=5, n_trees=20, n_distinct_values=6),
    Problem(1_000_000, 12, n_classes=2, n_trees=10),
    Problem(1_000_000, 6, n_trees=10, n_distinct_values=20, samples_columns=True),
]
# The forests of the current problem, which the prediction benchmarks reuse.
_fitted_forests: dict[tuple[Problem, str], Any] = {}


def prepare_fit(problem: Problem, library: str, seed: int) -> Implementation:
    module = importlib.import_module(MODULES[library])
    forest_class = module.RandomForestClassifier if problem.n_classes else module.RandomForestRegressor
    X, y, X_test, y_test = load_problem(problem, seed)
    parameters = {"max_features": "sqrt" if problem.n_classes else 1.0}
    if problem.samples_columns:
        # oneDAL and Snap ML count a leaf's draws, and the others its distinct rows. 5 draws are about 3 rows.
        parameters = {"max_features": 1 / 3, "min_samples_leaf": 5 if library in ("oneDAL", "Snap ML") else 3}
    for key in [key for key in _fitted_forests if key[0] != problem]:
        del _fitted_forests[key]

    def fit() -> Any:
        _fitted_forests.pop((problem, library), None)
        n_jobs = resolve_thread_count(None)
        forest = forest_class(n_estimators=problem.n_trees, n_jobs=n_jobs, random_state=seed, **parameters)
        return _fitted_forests.setdefault((problem, library), forest.fit(X, y))

    return Implementation(
        run=fit,
        compute_quality=lambda forest: compute_error(problem.n_classes, forest.predict(X_test), y_test),
        compute_extra_values=partial(measure_size, library),
    )


def measure_size(library: str, forest: Any) -> dict[str, float]:
    if library not in (HEDGEROW, "scikit-learn"):
        return {}
    sizes = {"nodes": sum(tree.tree_.node_count for tree in forest.estimators_), "bytes": len(pickle.dumps(forest))}
    if library == HEDGEROW:
        sizes["tree_bytes"] = len(pickle.dumps(forest.drop_training_data()))
    return sizes


def prepare_predict(problem: Problem, library: str, seed: int, n_queries: int) -> Implementation:
    forest = compile_forest(problem, seed) if library == "tl2cgen" else _fitted_forests.get((problem, library))
    if forest is None:
        forest = prepare_fit(problem, library, seed).run()
    _, _, X_test, y_test = load_problem(problem, seed)
    queries = X_test[:n_queries]
    return Implementation(
        run=lambda: forest.predict(queries),
        compute_quality=lambda _: compute_error(problem.n_classes, forest.predict(X_test), y_test),
    )


@functools.lru_cache(1)
def compile_forest(problem: Problem, seed: int) -> Any:
    """Compile scikit-learn's forest to C with tl2cgen. This is not timed."""
    model = treelite.sklearn.import_model(prepare_fit(problem, "scikit-learn", seed).run())
    with tempfile.TemporaryDirectory() as directory:
        path = f"{directory}/forest.so"
        tl2cgen.export_lib(model, "gcc", path, {"parallel_comp": 16})
        predictor = tl2cgen.Predictor(path, nthread=resolve_thread_count(None))

    def predict(X: np.ndarray) -> np.ndarray:
        predictions = predictor.predict(tl2cgen.DMatrix(X)).reshape(len(X), -1)
        return predictions.argmax(axis=1) if problem.n_classes else predictions[:, 0]

    return SimpleNamespace(predict=predict)


def is_error_acceptable(
    n_classes: int, actual: float, baselines: dict[str, float], tolerance: float = 0.03, n_test_rows: int = N_TEST_ROWS
) -> bool:
    """Allow `tolerance` over the fastest baseline's error, and for classes also two standard errors."""
    baseline = get_fastest_quality(baselines)
    sampling_error = np.sqrt(baseline * (1 - baseline) / n_test_rows) if n_classes else 0
    return actual <= (1 + tolerance) * baseline + 2 * sampling_error


def create_benchmark(
    group: str, target_speedup: float, prepare: Callable[..., Implementation], problem: Problem, seed: int
) -> Benchmark:
    libraries = list(MODULES)
    if problem.is_compiled and prepare is not prepare_fit:
        libraries.append("tl2cgen")
    return Benchmark(
        group=group,
        name=str(problem),
        target_speedup=target_speedup,
        factories={library: partial(prepare, problem, library, seed) for library in libraries},
        quality_name="test error",
        is_quality_acceptable=partial(is_error_acceptable, problem.n_classes),
        is_quick=problem.is_quick,
    )


def compute_memory_budget(problem: Problem, peaks: dict[str, float]) -> float:
    """Half of scikit-learn's peak, plus 32-bit ranks of X."""
    return peaks["scikit-learn"] / 2 + 4 * problem.n_rows * problem.n_columns


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for problem in PROBLEMS:
        fit = create_benchmark("Forest fit", 2, prepare_fit, problem, seed)
        if problem.n_rows >= 100_000:
            fit.has_slow_baselines = True
            fit.compute_memory_budget = partial(compute_memory_budget, problem)
            fit.memory_baselines = ["scikit-learn"]
        yield fit
        prepare_batch = partial(prepare_predict, n_queries=N_TEST_ROWS)
        yield create_benchmark("Forest predict, 10,000 rows", 2, prepare_batch, problem, seed)
        if problem.n_trees == 100:
            yield create_benchmark("Forest predict, one row", 5, partial(prepare_predict, n_queries=1), problem, seed)
