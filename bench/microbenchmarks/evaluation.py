"""Intervals for metrics, cross-validation and calibration."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import rapidstats
import scors
from scipy import special, stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from statsmodels.stats.proportion import proportion_confint

import hedgerow as hr
from bench.microbenchmarks.case import Case, Input, LowerBound

# description: rows, resamples, prevalence, decimals of the scores, dtype, threads
SHAPES = {
    "tiny, 40 rows": (40, 1999, 0.5, 9, "f8", 2),
    "series, 2,500 rows, one thread": (2500, 999, 0.3, 9, "series", 1),
    "few-valued, 40,000 rows": (40_000, 299, 0.05, 2, "f8", 2),
    "300,000 rows, float32": (300_000, 199, 0.2, 9, "f4", 2),
}


@dataclass
class Workload:
    """hedgerow gets the labels and two models' scores in their original type, and the baselines get arrays."""

    y: Any
    scores: Any
    other_scores: Any
    n_resamples: int
    n_threads: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.n_rows = len(self.y)
        self.y_array = np.asarray(self.y)
        self.score_array = np.asarray(self.scores, dtype=float)
        self.other_score_array = np.asarray(self.other_scores, dtype=float)
        self.tolerance = 7 / np.sqrt(self.n_resamples)  # Monte Carlo error
        self.options = {"n_resamples": self.n_resamples, "n_jobs": self.n_threads}

    def bind_hedgerow(self, y_pred: Any, metric: str, **options: Any) -> Callable[[], Any]:
        return lambda: hr.score_interval(self.y, y_pred, metric, **self.options, **options).standard_error

    def draw_counts(self, n_units: int) -> Iterator[np.ndarray]:
        for _ in range(self.n_resamples):
            # scors' average precision is NaN if the first row has weight 0.
            yield np.bincount(self.rng.integers(n_units, size=n_units), minlength=n_units) + 1e-300

    def bind_scors(self, metric: str, scores: np.ndarray) -> tuple[np.ndarray, Callable[..., float]]:
        """Return the order of the rows, and the metric as a function of `weights` in that order."""
        order = np.argsort(-scores)
        labels = self.y_array[order].astype(np.uint8)
        return order, partial(getattr(scors, metric), labels, scores[order], order=scors.Order.DESCENDING)

    def bootstrap_mean(self, values: np.ndarray) -> float:
        options = {"n_resamples": self.n_resamples, "batch": 10**6 // self.n_rows, "method": "percentile"}
        return stats.bootstrap((values,), np.mean, **options).standard_error


def generate_inputs(rng: np.random.Generator) -> Iterator[tuple[Input, Iterator[Case]]]:
    for description, (n_rows, n_resamples, prevalence, decimals, dtype, n_threads) in SHAPES.items():
        y = (rng.random(n_rows) < prevalence).astype(int)
        scores = (special.expit(y - 0.5 + rng.normal(size=(2, n_rows))) * 0.98 + 0.01).round(decimals)
        columns = map(pd.Series, (y, *scores)) if dtype == "series" else (y, *scores.astype(dtype))
        data = Workload(*columns, n_resamples, n_threads, rng)
        for generate_cases in (generate_ranking_cases, generate_metric_cases, generate_proportion_cases):
            yield Input(description, n_threads), generate_cases(data)
        if n_rows <= 40_000:
            yield Input(description, n_threads), generate_validation_cases(data)


def generate_ranking_cases(data: Workload) -> Iterator[Case]:
    def resample_rows(metric: str) -> float:
        _, compute_metric = data.bind_scors(metric, data.score_array)
        return np.std([compute_metric(weights=counts) for counts in data.draw_counts(data.n_rows)])

    def resample_groups() -> float:
        order, compute_auc = data.bind_scors("roc_auc", data.score_array)
        groups = order // 4
        return np.std([compute_auc(weights=counts[groups]) for counts in data.draw_counts(data.n_rows // 4)])

    def resample_difference() -> float:
        order, compute_auc = data.bind_scors("roc_auc", data.score_array)
        other_order, compute_other_auc = data.bind_scors("roc_auc", data.other_score_array)
        differences = [
            compute_auc(weights=counts[order]) - compute_other_auc(weights=counts[other_order])
            for counts in data.draw_counts(data.n_rows)
        ]
        return np.std(differences)

    def compute_delong_error() -> float:
        ranks = stats.rankdata(data.score_array)
        variance = 0
        for label in (0, 1):
            mask = data.y_array == label
            placements = (ranks[mask] - stats.rankdata(data.score_array[mask])) / (data.n_rows - mask.sum())
            variance += np.var(placements, ddof=1) / mask.sum()
        return np.sqrt(variance)

    def compare_scores() -> float:
        return hr.compare_scores(data.y, data.scores, data.other_scores, "roc_auc", **data.options).standard_error

    for metric in ("roc_auc", "average_precision"):
        baselines = {"scors": partial(resample_rows, metric)}
        yield Case(f"score_interval, {metric}", data.bind_hedgerow(data.scores, metric), baselines, data.tolerance)
    call = data.bind_hedgerow(data.scores, "roc_auc", groups=np.arange(data.n_rows) // 4)
    yield Case("score_interval, roc_auc by groups", call, {"scors": resample_groups}, data.tolerance)
    call = data.bind_hedgerow(data.scores, "roc_auc", method="delong")
    yield Case("score_interval, delong", call, {"SciPy": compute_delong_error}, tolerance=1e-6)
    yield Case("compare_scores, roc_auc", compare_scores, {"scors": resample_difference}, data.tolerance)


def generate_metric_cases(data: Workload) -> Iterator[Case]:
    y = data.y_array
    scores = data.score_array
    n_rows = data.n_rows

    def resample_r2() -> float:
        return np.std(
            [
                1 - counts @ (y - scores) ** 2 / (counts @ y - (counts @ y) ** 2 / n_rows)
                for counts in data.draw_counts(n_rows)
            ]
        )

    bootstrap = rapidstats.Bootstrap(iterations=data.n_resamples, seed=0, n_jobs=1)
    baselines = {"rapidstats": lambda: bootstrap.confusion_matrix(y > 0, scores > 0.5)}
    yield Case("score_interval, f1", data.bind_hedgerow((data.scores > 0.5).astype(int), "f1"), baselines)
    for metric, baselines in {
        "log_loss": {"SciPy": lambda: data.bootstrap_mean(-np.log(np.where(y, scores, 1 - scores)))},
        "mae": {"SciPy": lambda: data.bootstrap_mean(np.abs(y - scores))},
        "r2": {"NumPy": resample_r2},
    }.items():
        yield Case(f"score_interval, {metric}", data.bind_hedgerow(data.scores, metric), baselines, data.tolerance)

    n_classes = max(min(n_rows // 40, 200), 3)
    classes = np.array([f"class {index}" for index in range(n_classes)], dtype=object)
    codes = data.rng.integers(n_classes, size=n_rows)
    y_true = classes[codes]
    is_correct = data.rng.random(n_rows) < 0.7
    y_pred = np.where(is_correct, y_true, classes[(codes + data.rng.integers(5, size=n_rows)) % n_classes])

    def resample_macro_f1() -> float:
        true_codes, predicted_codes = pd.factorize(np.r_[y_true, y_pred])[0].reshape(2, n_rows)
        replicates = []
        for counts in data.draw_counts(n_rows):
            true_positives = np.bincount(true_codes, counts * (true_codes == predicted_codes), n_classes)
            totals = np.bincount(true_codes, counts, n_classes) + np.bincount(predicted_codes, counts, n_classes)
            replicates.append(np.mean(2 * true_positives / totals))
        return np.std(replicates)

    yield Case(
        "score_interval, f1 of many classes",
        lambda: hr.score_interval(y_true, y_pred, "f1_macro", **data.options).standard_error,
        {"NumPy": resample_macro_f1},
        data.tolerance,
    )


def generate_proportion_cases(data: Workload) -> Iterator[Case]:
    trials = 40
    successes = 17
    if data.n_rows >= 100:
        trials = data.rng.integers(20, 300, data.n_rows)
        successes = data.rng.binomial(trials, 0.3)
    for method, baseline_method in (("wilson", "wilson"), ("exact", "beta")):
        yield Case(
            f"proportion_interval, {method}",
            partial(hr.proportion_interval, successes, trials, method),
            {"statsmodels": partial(proportion_confint, successes, trials, method=baseline_method)},
            tolerance=1e-9,
        )


def generate_validation_cases(data: Workload) -> Iterator[Case]:
    X = np.column_stack([data.score_array, data.other_score_array])
    model = LogisticRegression()
    cv = RepeatedStratifiedKFold(n_repeats=2, random_state=0)
    folds = [(X[train], data.y_array[train], X[test]) for train, test in cv.split(X, data.y)]

    def fit_fold(fold: tuple[np.ndarray, ...]) -> np.ndarray:
        X_train, y_train, X_test = fold
        return clone(model).fit(X_train, y_train).decision_function(X_test)

    def fit_folds() -> list[np.ndarray]:
        with ThreadPoolExecutor(data.n_threads if data.n_rows > 10_000 else 1) as pool:
            return list(pool.map(fit_fold, folds))

    yield Case(
        "cross_val_interval",
        lambda: hr.cross_val_interval(model, X, data.y, "roc_auc", cv, n_jobs=data.n_threads).scores,
        {
            "scikit-learn": lambda: cross_val_score(model, X, data.y, scoring="roc_auc", cv=cv),
            LowerBound("the fits"): fit_folds,
        },
        tolerance=1e-9,
    )
    targets = data.other_score_array
    gp = hr.GaussianProcessRegressor(optimize="map").fit(X[:40, :1], targets[:40])
    levels = np.arange(1, 30) / 30

    def compute_pinball_losses() -> list[float]:
        quantiles = gp.predict_quantiles(X[:, :1], levels)
        return [mean_pinball_loss(targets, quantiles[:, index], alpha=level) for index, level in enumerate(levels)]

    yield Case(
        "calibration",
        lambda: hr.calibration(gp, X[:, :1], targets),
        {"scikit-learn's pinball loss": compute_pinball_losses},
    )
