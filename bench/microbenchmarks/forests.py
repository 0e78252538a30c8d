"""Forests, bagging and the estimators built on forests."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
import shap
import sklearnex.ensemble
import snapml
from quantile_forest import RandomForestQuantileRegressor
from sklearn import ensemble, inspection
from sklearn.base import clone
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier

import hedgerow as hr
from bench.microbenchmarks.case import Case, Input, LowerBound
from bench.speed.forest_inspection import compute_leaf_indicators

SKLEARN = "scikit-learn"
BASELINES = {SKLEARN: ensemble, "oneDAL": sklearnex.ensemble, "Snap ML": snapml}
N_QUERIES = 2000


class Shape(NamedTuple):
    n_rows: int
    n_columns: int
    n_trees: int
    n_classes: int = 0
    n_distinct_values: int = 0
    dtype: str = "f8"  # or "frame"
    n_threads: int = 2


SHAPES = {
    "tiny, 30 x 3": Shape(30, 3, n_trees=100),
    "tiny, 60 x 4, 3 classes, one thread": Shape(60, 4, n_trees=100, n_classes=3, n_threads=1),
    "wide, 150 x 8,000, float32": Shape(150, 8000, n_trees=50, n_classes=2, dtype="f4"),
    "wide, 400 x 900, int8, one thread": Shape(400, 900, n_trees=10, n_distinct_values=3, dtype="i1", n_threads=1),
    "frame, 7,000 x 30": Shape(7000, 30, n_trees=20, dtype="frame"),
    "300 classes, 9,000 x 10": Shape(9000, 10, n_trees=20, n_classes=300),
    "few-valued, 60,000 x 8, one thread": Shape(
        60_000, 8, n_trees=20, n_classes=2, n_distinct_values=3, dtype="f4", n_threads=1
    ),
    "tall, 400,000 x 2, float32": Shape(400_000, 2, n_trees=4, dtype="f4"),
}


@dataclass
class Workload:
    shape: Shape
    X: Any
    y: np.ndarray

    @property
    def task(self) -> str:
        return "Classifier" if self.shape.n_classes else "Regressor"

    @property
    def parameters(self) -> dict[str, Any]:
        max_features = "sqrt" if self.shape.n_classes else 1.0
        return {"n_estimators": self.shape.n_trees, "n_jobs": self.shape.n_threads, "max_features": max_features}

    def convert_input(self, module: Any) -> Any:
        return np.asarray(self.X) if module is snapml else self.X

    def fit_forest(self, module: Any, family: str = "RandomForest", **parameters: Any) -> Any:
        forest = getattr(module, family + self.task)(**self.parameters, **parameters)
        return forest.fit(self.convert_input(module), self.y)


def simulate_workload(rng: np.random.Generator, shape: Shape) -> Workload:
    size = (shape.n_rows, shape.n_columns)
    X = rng.integers(shape.n_distinct_values, size=size) if shape.n_distinct_values else rng.normal(size=size)
    y = X[:, 0] + np.sin(2 * X[:, 1]) * X[:, -1] + 0.3 * rng.normal(size=shape.n_rows)
    if shape.n_classes:
        y = y.argsort().argsort() * shape.n_classes // shape.n_rows
    return Workload(shape, pd.DataFrame(X).add_prefix("x") if shape.dtype == "frame" else X.astype(shape.dtype), y)


def generate_inputs(rng: np.random.Generator) -> Iterator[tuple[Input, Iterator[Case]]]:
    for description, shape in SHAPES.items():
        yield Input(description, shape.n_threads), generate_cases(simulate_workload(rng, shape))


def generate_cases(data: Workload) -> Iterator[Case]:
    yield from generate_fit_cases(data)
    forest = data.fit_forest(hr)
    models = {name: data.fit_forest(module) for name, module in BASELINES.items()}
    yield from generate_prediction_cases(data, forest, models)
    yield from generate_storage_cases(forest, models[SKLEARN])
    yield from generate_inspection_cases(data, forest, models[SKLEARN])
    if data.shape.n_rows <= 9000 and data.shape.n_columns <= 30:
        yield from generate_bagging_cases(data)
        yield from generate_unsupervised_cases(data)


def generate_fit_cases(data: Workload) -> Iterator[Case]:
    for family, libraries in {"RandomForest": BASELINES, "ExtraTrees": (SKLEARN, "oneDAL")}.items():
        baselines = {name: partial(data.fit_forest, BASELINES[name], family) for name in libraries}
        yield Case(f"{family}.fit", partial(data.fit_forest, hr, family), baselines)
        # oneDAL's 256 bins then merge rows, and its trees have a quarter of the nodes or fewer.
        if data.shape.n_rows > 256**data.shape.n_columns:
            fit_small_trees = partial(data.fit_forest, hr, family, min_samples_split=12)
            yield Case(f"{family}.fit, as small as oneDAL's", fit_small_trees, {"oneDAL": baselines["oneDAL"]})
    if data.shape.n_classes:
        return
    # No baseline has these variants, and each would need at least a standard forest.
    standard_forest = {f"{SKLEARN}'s standard forest": partial(data.fit_forest, ensemble, min_samples_leaf=5)}
    kernel_forest = hr.KernelForestRegressor(data.shape.n_trees, n_jobs=data.shape.n_threads)
    yield Case("KernelForestRegressor.fit", partial(kernel_forest.fit, data.X, data.y), standard_forest)
    yield Case("honest fit", partial(data.fit_forest, hr, honest=True), standard_forest)
    if data.shape.n_columns <= 500:
        yield Case("linear leaves, fit", partial(data.fit_forest, hr, leaf="linear"), standard_forest)


def generate_prediction_cases(data: Workload, forest: Any, models: dict[str, Any]) -> Iterator[Case]:
    X = data.X
    baseline = models[SKLEARN]
    for method in ("predict", "predict_proba") if data.shape.n_classes else ("predict",):
        baselines = {
            name: partial(getattr(model, method), data.convert_input(BASELINES[name])) for name, model in models.items()
        }
        yield Case(method, partial(getattr(forest, method), X), baselines)
    for method in ("apply", "decision_path"):
        yield Case(method, partial(getattr(forest, method), X), {SKLEARN: partial(getattr(baseline, method), X)})
    yield Case(
        "predict_trees",
        lambda: forest.predict_trees(X),
        {SKLEARN: lambda: [tree.predict(np.asarray(X)) for tree in baseline]},
    )
    if data.shape.n_classes:
        yield Case(
            "predict_set",
            lambda: forest.predict_set(X, 0.8),
            {f"{SKLEARN}'s predict_proba": lambda: baseline.predict_proba(X) > 0.1},
        )
    else:
        quantile_forest = RandomForestQuantileRegressor(**data.parameters).fit(X, data.y)
        arguments = (X[:N_QUERIES], [0.1, 0.9])
        yield Case(
            "predict_quantiles",
            partial(forest.predict_quantiles, *arguments),
            {"quantile-forest": partial(quantile_forest.predict, *arguments)},
        )


def generate_storage_cases(forest: Any, baseline: Any) -> Iterator[Case]:
    yield Case(
        "pickling a forest",
        lambda: pickle.loads(pickle.dumps(forest)),
        {SKLEARN: lambda: pickle.loads(pickle.dumps(baseline))},
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "forest.hr")
        baseline_path = Path(directory, "forest.joblib")
        hr.save(forest, path)
        joblib.dump(baseline, baseline_path)
        yield Case("save", lambda: hr.save(forest, path), {"joblib": lambda: joblib.dump(baseline, baseline_path)})
        yield Case("load", lambda: hr.load(path), {"joblib": lambda: joblib.load(baseline_path)})


def compute_oob_curve(data: Workload, baseline: Any) -> list[float]:
    y = data.y
    sums = 0
    counts = 1e-9
    errors = []
    for tree, in_bag_rows in zip(baseline, baseline.estimators_samples_, strict=True):
        is_out_of_bag = (np.bincount(in_bag_rows, minlength=len(y)) == 0)[:, None]
        predictions = getattr(tree, "predict_proba", tree.predict)(np.asarray(data.X)).reshape(len(y), -1)
        sums = sums + is_out_of_bag * predictions
        counts = counts + is_out_of_bag
        means = sums / counts
        errors.append(np.mean(means.argmax(axis=1) != y if data.shape.n_classes else (means[:, 0] - y) ** 2))
    return errors


def generate_inspection_cases(data: Workload, forest: Any, baseline: Any) -> Iterator[Case]:
    queries = data.X[:N_QUERIES]

    def compute_weights() -> Any:
        training_leaves = compute_leaf_indicators(baseline, data.X)
        leaf_weights = training_leaves.multiply(1 / training_leaves.sum(axis=0).clip(1))
        return compute_leaf_indicators(baseline, queries[:200]) @ leaf_weights.T

    def compute_proximity() -> Any:
        leaves = compute_leaf_indicators(baseline, queries)
        return leaves @ leaves.T

    yield Case(
        "feature_importances_", lambda: forest.feature_importances_, {SKLEARN: lambda: baseline.feature_importances_}
    )
    yield Case("oob_curve", forest.oob_curve, {"NumPy": partial(compute_oob_curve, data, baseline)})
    yield Case("weights", lambda: forest.weights(queries[:200]), {"SciPy": compute_weights})
    yield Case("proximity", lambda: forest.proximity(queries), {"SciPy": compute_proximity})
    if data.shape.n_rows <= 9000 and data.shape.n_classes < 300:
        explainer = shap.TreeExplainer(baseline)
        yield Case(
            "shap_values",
            lambda: forest.shap_values(queries[:20]),
            {"shap": lambda: explainer.shap_values(queries[:20], check_additivity=False)},
        )
    if data.shape.n_columns <= 30:
        y = data.y[:N_QUERIES]
        yield Case(
            "importance",
            lambda: hr.importance(forest, queries, y, n_repeats=1),
            {SKLEARN: lambda: inspection.permutation_importance(baseline, queries, y, n_repeats=1)},
        )


def generate_bagging_cases(data: Workload) -> Iterator[Case]:
    X = data.X
    y = data.y
    n_threads = data.shape.n_threads
    estimator = DecisionTreeClassifier(max_depth=4) if data.shape.n_classes else Ridge()
    bagging = getattr(hr, "Bagging" + data.task)(estimator, 20, n_jobs=n_threads).fit(X, y)
    baseline_class = getattr(ensemble, "Bagging" + data.task)
    baselines = {
        f"{SKLEARN} with {n_jobs} job(s)": baseline_class(estimator, 20, oob_score=True, n_jobs=n_jobs).fit(X, y)
        for n_jobs in {1, n_threads}
    }
    array = np.asarray(X)
    resamples = [(array[rows], y[rows]) for rows in bagging.estimators_samples_]
    members = [clone(estimator).fit(*resample) for resample in resamples]

    def map_members(function: Callable[..., Any]) -> list[Any]:
        if len(y) <= 1000:
            return list(map(function, members, resamples, strict=True))
        with ThreadPoolExecutor(n_threads) as pool:
            return list(pool.map(function, members, resamples))

    fits = {name: partial(model.fit, X, y) for name, model in baselines.items()}
    fits[LowerBound("the members")] = partial(map_members, lambda member, resample: member.fit(*resample))
    yield Case("Bagging.fit", partial(bagging.fit, X, y), fits)
    predictions = {name: partial(model.predict, X) for name, model in baselines.items()}
    predictions[LowerBound("the members")] = partial(
        map_members, lambda member, _: getattr(member, "predict_proba", member.predict)(array).shape
    )
    yield Case("Bagging.predict", partial(bagging.predict, X), predictions)


def generate_unsupervised_cases(data: Workload) -> Iterator[Case]:
    X = np.asarray(data.X)
    n_jobs = data.shape.n_threads
    if data.shape.n_columns <= 10:
        incomplete = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)[:1500]
        imputer = hr.ForestImputer(10, n_jobs=n_jobs)
        baseline = IterativeImputer(ensemble.RandomForestRegressor(10, max_features=0.5, n_jobs=n_jobs), max_iter=2)
        yield Case(
            "ForestImputer",
            partial(imputer.fit_transform, incomplete),
            {SKLEARN: partial(baseline.fit_transform, incomplete)},
        )
    real_and_shuffled = np.vstack([X, np.random.default_rng(0).permuted(X, axis=0)])
    is_shuffled = np.repeat([0, 1], len(X))
    forest = hr.UnsupervisedForest(data.shape.n_trees, n_jobs=n_jobs)
    classifier = ensemble.ExtraTreesClassifier(data.shape.n_trees, min_samples_split=20, n_jobs=n_jobs)
    yield Case(
        "UnsupervisedForest.fit",
        partial(forest.fit, data.X),
        {SKLEARN: partial(classifier.fit, real_and_shuffled, is_shuffled)},
    )
