"""The time to fit a forest that is as accurate as fastforest's, whose splits are approximate.

The even test rows select hedgerow's configuration, and the odd rows evaluate it.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

lazy import fastforest

import hedgerow as hr
from bench.datasets.forest_problems import Problem, compute_error, load_problem
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from bench.speed.forests import is_error_acceptable


class Configuration(NamedTuple):
    n_trees: int
    max_samples: float
    max_features: float
    family: str

    @property
    def cost(self) -> float:
        return self.n_trees * self.max_samples * self.max_features


PROBLEMS = [
    Problem(2_000, 10),
    Problem(43_152, 9, source="diamonds"),
    Problem(30_000, 40, n_classes=3),
    Problem(100_000, 20, n_distinct_values=8),
    Problem(400_000, 15, n_classes=2),
]
_GRID = itertools.product((12, 32, 80), (0.3, 1.0), (0.4, 1.0), ("ExtraTrees", "RandomForest"))
CONFIGURATIONS = sorted(itertools.starmap(Configuration, _GRID), key=lambda configuration: configuration.cost)


def create_implementation(problem: Problem, fit: Callable[[], Any], seed: int) -> Implementation:
    _, _, X_test, y_test = load_problem(problem, seed)
    return Implementation(
        run=fit,
        compute_quality=lambda forest: compute_error(problem.n_classes, forest.predict(X_test[1::2]), y_test[1::2]),
    )


def prepare_fastforest(problem: Problem, seed: int) -> Implementation:
    forest_class = fastforest.FastForestClassifier if problem.n_classes else fastforest.FastForest
    X, y, _, _ = load_problem(problem, seed)
    return create_implementation(problem, lambda: forest_class(seed=seed).fit(X, y), seed)


def prepare_hedgerow(problem: Problem, seed: int) -> Implementation:
    X, y, X_test, y_test = load_problem(problem, seed)

    def compute_validation_error(forest: Any) -> float:
        return compute_error(problem.n_classes, forest.predict(X_test[::2]), y_test[::2])

    def fit(configuration: Configuration) -> Any:
        forest_class = getattr(hr, configuration.family + ("Classifier" if problem.n_classes else "Regressor"))
        forest = forest_class(
            configuration.n_trees, max_features=configuration.max_features, min_samples_split=5, random_state=seed
        )
        if configuration.max_samples < 1:
            forest.set_params(bootstrap=True, max_samples=configuration.max_samples)
        return forest.fit(X, y)

    target_error = compute_validation_error(prepare_fastforest(problem, seed).run())
    sufficient = (candidate for candidate in CONFIGURATIONS if compute_validation_error(fit(candidate)) <= target_error)
    selected = next(sufficient, CONFIGURATIONS[-2])  # otherwise the largest extra trees
    return create_implementation(problem, partial(fit, selected), seed)


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for problem in PROBLEMS:
        yield Benchmark(
            group="Forest time to accuracy",
            name=str(problem),
            target_speedup=2,
            factories={
                HEDGEROW: partial(prepare_hedgerow, problem, seed),
                "fastforest": partial(prepare_fastforest, problem, seed),
            },
            quality_name="test error",
            is_quality_acceptable=partial(is_error_acceptable, problem.n_classes),
            has_slow_baselines=True,
        )
