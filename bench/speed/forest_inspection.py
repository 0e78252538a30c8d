"""Forests: intervals, standard errors, importance, Shapley values, proximities and imputation.

hedgerow computes much of this on first use and caches it. Timed calls start with an empty cache, unless the baseline's
setup is also untimed.
"""

import functools
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.inspection import permutation_importance

import hedgerow as hr
from bench.datasets.forest_problems import Problem, load_problem
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from bench.harness.metrics import compute_interval_score
from hedgerow._utils.cache import Cache
from hedgerow._utils.resources import resolve_thread_count

CONFIDENCE_LEVEL = 0.9


def get_parameters(problem: Problem, seed: int) -> dict[str, Any]:
    parameters = {"n_estimators": problem.n_trees, "n_jobs": resolve_thread_count(None), "random_state": seed}
    if problem.samples_columns:
        parameters.update(max_features=1 / 3, min_samples_leaf=5)
    return parameters


def fit_forest(library: str, problem: Problem, seed: int) -> Any:
    """Every baseline uses scikit-learn's forest."""
    module = hr if library == HEDGEROW else ensemble
    forest_class = module.RandomForestClassifier if problem.n_classes else module.RandomForestRegressor
    X, y, _, _ = load_problem(problem, seed)
    return forest_class(**get_parameters(problem, seed)).fit(X, y)


def clear_cache(forest: Any) -> Any:
    forest._fitted.cache = Cache()
    return forest


def prepare_intervals(library: str, problem: Problem, n_queries: int, seed: int) -> Implementation:
    X, y, X_test, y_test = load_problem(problem, seed)
    queries = X_test[:n_queries]
    compute_quality = partial(compute_interval_score, y=y_test[:n_queries], level=CONFIDENCE_LEVEL)
    if library == HEDGEROW:
        return Implementation(
            lambda: fit_forest(library, problem, seed).predict_interval(queries, CONFIDENCE_LEVEL), compute_quality
        )
    forest = importlib.import_module("quantile_forest").RandomForestQuantileRegressor(**get_parameters(problem, seed))
    return Implementation(lambda: forest.fit(X, y).predict(queries, [0.05, 0.95]), compute_quality)


@functools.lru_cache(1)
def simulate_standard_error(problem: Problem, n_queries: int, seed: int) -> float:
    queries = load_problem(problem, seed).X_test[:n_queries]
    predictions = [fit_forest(HEDGEROW, problem, 1000 + repeat).predict(queries) for repeat in range(8)]
    return float(np.sqrt(np.var(predictions, axis=0, ddof=1).mean()))


def prepare_standard_errors(library: str, problem: Problem, n_queries: int, seed: int) -> Implementation:
    true_error = simulate_standard_error(problem, n_queries, seed)
    X, _, X_test, _ = load_problem(problem, seed)
    forest = fit_forest(library, problem, seed)
    queries = X_test[:n_queries]

    def compute_error_ratio(variances: np.ndarray) -> float:
        return float(np.sqrt(np.abs(variances).mean()) / true_error)

    if library == HEDGEROW:
        return Implementation(
            lambda: clear_cache(forest).predict(queries, return_std=True, of="mean")[1] ** 2, compute_error_ratio
        )
    forestci = importlib.import_module("forestci")
    return Implementation(lambda: forestci.random_forest_error(forest, X.shape, queries), compute_error_ratio)


def prepare_importance(library: str, problem: Problem, n_queries: int, seed: int) -> Implementation:
    _, _, X_test, y_test = load_problem(problem, seed)
    X = X_test[:n_queries]
    y = y_test[:n_queries]
    forest = fit_forest(library, problem, seed)
    if library == HEDGEROW:
        return Implementation(lambda: hr.importance(clear_cache(forest), X, y, rng=seed).mean, np.max)
    forest.n_jobs = 1  # parallelism over the columns is faster
    scoring = "neg_brier_score" if problem.n_classes else "neg_mean_squared_error"
    options = {"scoring": scoring, "n_jobs": resolve_thread_count(None), "random_state": seed}
    return Implementation(lambda: permutation_importance(forest, X, y, **options).importances_mean, np.max)


def compute_mean_magnitude(values: Any) -> float:
    return float(np.abs(values).mean())


def prepare_ydf_shapley(problem: Problem, n_queries: int, seed: int) -> Implementation:
    ydf = importlib.import_module("ydf")
    X, y, X_test, _ = load_problem(problem, seed)
    n_candidates = int(np.sqrt(problem.n_columns)) if problem.n_classes else problem.n_columns
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if problem.n_classes else ydf.Task.REGRESSION,
        num_trees=problem.n_trees,
        max_depth=-1,
        min_examples=8 if problem.samples_columns else 1,  # it counts draws, and 8 draws are about 5 rows
        num_candidate_attributes=problem.n_columns // 3 if problem.samples_columns else n_candidates,
        winner_take_all=False,
        compute_oob_performances=False,
    )
    names = [f"x{index}" for index in range(problem.n_columns)]
    model = learner.train({"y": y, **dict(zip(names, X.T, strict=True))}, verbose=0)
    queries = dict(zip(names, X_test[:n_queries].T, strict=True))
    return Implementation(
        run=lambda: model.predict_shap(queries, num_threads=resolve_thread_count(None))[0],
        compute_quality=lambda values: compute_mean_magnitude(list(values.values())),
    )


def prepare_shapley(library: str, problem: Problem, n_queries: int, seed: int) -> Implementation:
    if library == "YDF":
        return prepare_ydf_shapley(problem, n_queries, seed)
    queries = load_problem(problem, seed).X_test[:n_queries]
    if library == HEDGEROW:
        forest = fit_forest(library, problem, seed)
        forest.shap_values(queries[:1])  # the setup is untimed, like that of shap's explainer
        return Implementation(lambda: forest.shap_values(queries), compute_mean_magnitude)
    explainer = importlib.import_module("shap").TreeExplainer(fit_forest(library, problem, seed))
    return Implementation(lambda: explainer.shap_values(queries, check_additivity=False), compute_mean_magnitude)


def compute_leaf_indicators(forest: Any, X: Any) -> sparse.csr_array:
    """Return a sparse matrix of shape (rows, nodes of all trees), for a scikit-learn forest."""
    offsets = np.cumsum([0, *(tree.tree_.node_count for tree in forest)])
    leaves = forest.apply(X) + offsets[:-1]
    indptr = np.arange(0, leaves.size + 1, len(forest))
    return sparse.csr_array((np.ones(leaves.size), leaves.ravel(), indptr), shape=(len(leaves), offsets[-1]))


def prepare_proximity(library: str, problem: Problem, n_queries: int, seed: int) -> Implementation:
    X = load_problem(problem, seed).X_train
    forest = fit_forest(library, problem, seed)

    def multiply_indicators() -> Any:
        indicators = compute_leaf_indicators(forest, X)
        return indicators @ indicators.T / problem.n_trees

    run = partial(forest.proximity, X) if library == HEDGEROW else multiply_indicators
    return Implementation(run, lambda proximities: proximities.sum() / len(X))


def prepare_imputer(library: str, problem: Problem, n_queries: int, seed: int) -> Implementation:
    X = load_problem(problem, seed).X_train
    is_missing = np.random.default_rng(seed).random(X.shape) < 0.1
    parameters = get_parameters(problem, seed)
    if library == HEDGEROW:
        imputer = hr.ForestImputer(**parameters)
    else:
        imputer = IterativeImputer(ensemble.RandomForestRegressor(max_features=0.5, **parameters), max_iter=3)
    return Implementation(
        run=lambda: imputer.fit_transform(np.where(is_missing, np.nan, X)),
        compute_quality=lambda imputed: np.std((imputed - X)[is_missing]),
    )


def is_loss_acceptable(actual: float, baselines: dict[str, float]) -> bool:
    return actual <= 1.03 * min(baselines.values())


def is_similar(actual: float, baselines: dict[str, float]) -> bool:
    """Two forests with the same parameters agree only approximately."""
    return all(0.8 < actual / baseline < 1.25 for baseline in baselines.values())


def is_ratio_near_one(actual: float, baselines: dict[str, float]) -> bool:
    return abs(np.log(actual)) <= max(0.25, *np.abs(np.log(list(baselines.values()))))


@dataclass(kw_only=True)
class BenchmarkGroup:
    name: str
    target_speedup: float
    prepare: Callable[[str, Problem, int, int], Implementation]
    baselines: list[str]
    quality_name: str
    is_quality_acceptable: Callable[[float, dict[str, float]], bool]
    inputs: list[tuple[Problem, int]]  # with the number of queries


SMALL = Problem(400, 6, n_trees=100, is_quick=True)
MEDIUM = Problem(5_000, 12, n_trees=100, samples_columns=True, is_quick=True)
DIAMONDS = Problem(43_152, 9, n_trees=100, source="diamonds")
BINARY = Problem(6_000, 30, n_classes=2, n_trees=100)
GROUPS = [
    BenchmarkGroup(
        name="Forest fit and intervals",
        target_speedup=5,
        prepare=prepare_intervals,
        baselines=["quantile-forest"],
        quality_name="interval score",
        is_quality_acceptable=is_loss_acceptable,
        inputs=[
            (SMALL, 200),
            (SMALL, 10_000),
            (MEDIUM, 5_000),
            (DIAMONDS, 10_000),
            (Problem(100_000, 8, n_trees=50, samples_columns=True), 10_000),
        ],
    ),
    BenchmarkGroup(
        name="Forest standard errors",
        target_speedup=10,
        prepare=prepare_standard_errors,
        baselines=["forestci"],
        quality_name="error over the true one",
        is_quality_acceptable=is_ratio_near_one,
        inputs=[
            (SMALL, 200),
            (MEDIUM, 1_000),
            (Problem(2_000, 8, n_trees=1000, samples_columns=True), 1_000),
            (Problem(30_000, 10, n_trees=100, samples_columns=True), 2_000),
        ],
    ),
    BenchmarkGroup(
        name="Forest importance",
        target_speedup=10,
        prepare=prepare_importance,
        baselines=["scikit-learn"],
        quality_name="largest importance",
        is_quality_acceptable=is_similar,
        inputs=[(SMALL, 400), (MEDIUM, 5_000), (BINARY, 3_000), (Problem(30_000, 5, n_trees=50), 10_000)],
    ),
    BenchmarkGroup(
        name="Forest Shapley values",
        target_speedup=2,
        prepare=prepare_shapley,
        baselines=["shap", "YDF"],
        quality_name="mean magnitude",
        is_quality_acceptable=is_similar,
        inputs=[(SMALL, 1), (SMALL, 200), (MEDIUM, 100), (Problem(3_000, 20, n_classes=5, n_trees=50), 100)],
    ),
    BenchmarkGroup(
        name="Forest proximity",
        target_speedup=2,
        prepare=prepare_proximity,
        baselines=["scikit-learn with SciPy"],
        quality_name="row sum",
        is_quality_acceptable=is_similar,
        inputs=[(SMALL, 0), (MEDIUM, 0), (BINARY, 0)],
    ),
    BenchmarkGroup(
        name="Forest imputer",
        target_speedup=2,
        prepare=prepare_imputer,
        baselines=["scikit-learn"],
        quality_name="error",
        is_quality_acceptable=is_loss_acceptable,
        inputs=[(Problem(2_000, 10, n_classes=3, n_trees=60), 0)],
    ),
]


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for group in GROUPS:
        for problem, n_queries in group.inputs:
            libraries = (HEDGEROW, *group.baselines)
            yield Benchmark(
                group=group.name,
                name=f"{problem}, {n_queries:,} queries" if n_queries else str(problem),
                target_speedup=group.target_speedup,
                factories={name: partial(group.prepare, name, problem, n_queries, seed) for name in libraries},
                quality_name=group.quality_name,
                is_quality_acceptable=group.is_quality_acceptable,
                is_quick=problem.is_quick,
                has_slow_baselines=problem.n_rows > 20_000,
            )
