"""Measures the forests' intervals, sets and standard errors, for docs/benchmarks/forest-coverage.md."""

from collections.abc import Callable
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
lazy from quantile_forest import RandomForestQuantileRegressor

import hedgerow as hr
from bench.datasets.real_tables import CLASSIFICATION_TABLES, REGRESSION_TABLES, load_table
from bench.harness.markdown import format_percent, format_table, join_sections, mark_missed, write_results
from bench.harness.metrics import compute_coverage, compute_interval_score

LEVELS = np.array([0.5, 0.8, 0.9, 0.95])
QUANTILES = np.concatenate([(1 - LEVELS) / 2, (1 + LEVELS) / 2])
SET_LEVELS = [0.8, 0.9, 0.95]
FOLDS = KFold(5, shuffle=True, random_state=2)
MIN_TIED_FRACTION = 0.05  # of the rows that have the most frequent value
N_FITS = 60
N_QUERIES = 200
# quantile-forest stores one row or all rows of each leaf.
BASELINE_LEAF_SIZES = {"one row": 1, "all rows": None}


class TrueFunction(NamedTuple):
    n_columns: int
    compute_mean: Callable[[np.ndarray], np.ndarray]
    noise_std: float | None  # None for two classes


def compute_friedman1(X: np.ndarray) -> np.ndarray:
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


FUNCTIONS = {
    "Sine, 1 column": TrueFunction(1, lambda X: np.sin(6 * X[:, 0]), 0.3),
    "Line, 2 columns": TrueFunction(2, lambda X: X[:, 0], 0.5),
    "Friedman-1, 10 columns": TrueFunction(10, compute_friedman1, 1),
    "Logistic, 5 columns": TrueFunction(5, lambda X: 1 / (1 + np.exp(4 - 4 * (X[:, 0] + X[:, 1]))), None),
}
FOREST_PARAMETERS = {
    "defaults": {},
    "leaves of 5": {"min_samples_leaf": 5},
    "honest, leaves of 5, 500 trees": {"min_samples_leaf": 5, "honest": True, "n_estimators": 500},
}


def encode_as_numbers(X: pd.DataFrame) -> np.ndarray:
    """Both libraries get the same array, so that only their intervals differ."""
    codes = {name: X[name].astype("category").cat.codes for name in X.select_dtypes(exclude=["number", bool])}
    X = X.assign(**codes).astype(float)
    return X.fillna(X.median()).to_numpy()


def cross_validate_bounds(X: np.ndarray, y: np.ndarray, min_samples_leaf: int) -> dict[str, np.ndarray]:
    """Return the bounds of each method, with shape (levels, rows, 2)."""
    methods = ("hedgerow", "constant width", *BASELINE_LEAF_SIZES)
    quantiles = {method: np.empty((len(y), len(QUANTILES))) for method in methods}
    for fold, (train, test) in enumerate(FOLDS.split(X)):
        parameters = {"min_samples_leaf": min_samples_leaf, "random_state": fold, "n_jobs": -1}
        forest = hr.RandomForestRegressor(**parameters).fit(X[train], y[train])
        quantiles["hedgerow"][test] = forest.predict_quantiles(X[test], QUANTILES)
        half_widths = np.quantile(np.abs(y[train] - forest.oob_prediction_), LEVELS, method="weibull")
        offsets = np.concatenate([-half_widths, half_widths])
        quantiles["constant width"][test] = forest.predict(X[test])[:, None] + offsets
        for method, max_samples_leaf in BASELINE_LEAF_SIZES.items():
            baseline = RandomForestQuantileRegressor(max_samples_leaf=max_samples_leaf, **parameters)
            quantiles[method][test] = baseline.fit(X[train], y[train]).predict(X[test], QUANTILES.tolist())
    return {method: values.reshape(len(y), 2, -1).transpose(2, 0, 1) for method, values in quantiles.items()}


def compute_interval_scores(bounds: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([compute_interval_score(bounds[index], y, level) for index, level in enumerate(LEVELS)])


def create_interval_table(min_samples_leaf: int) -> str:
    rows = []
    baseline_ratios = []
    constant_ratios = []
    for name in REGRESSION_TABLES:
        X, y, _ = load_table(name)
        y = y.astype(float)
        bounds = cross_validate_bounds(encode_as_numbers(X), y, min_samples_leaf)
        coverages = np.array([compute_coverage(level_bounds, y) for level_bounds in bounds["hedgerow"]])
        scores = {method: compute_interval_scores(method_bounds, y) for method, method_bounds in bounds.items()}
        is_tied = np.unique_counts(y).counts.max() > MIN_TIED_FRACTION * len(y)
        coverage_errors = LEVELS - coverages if is_tied else np.abs(LEVELS - coverages)
        is_missed = coverage_errors > np.maximum(0.02, 2 * np.sqrt(LEVELS * (1 - LEVELS) / len(y)))
        best_baseline = min(BASELINE_LEAF_SIZES, key=lambda method: geometric_mean(scores[method]))
        score_ratios = scores["hedgerow"] / scores[best_baseline]
        baseline_ratios.append(geometric_mean(score_ratios))
        constant_ratios.append(geometric_mean(scores["hedgerow"] / scores["constant width"]))
        rows.append(
            [
                f"{name} (tied)" if is_tied else name,
                f"{len(y):,}",
                *map(mark_missed, map(format_percent, coverages), is_missed, strict=True),
                format_percent(compute_coverage(bounds["one row"][LEVELS == 0.9], y)),
                mark_missed(f"{baseline_ratios[-1]:.3f}", baseline_ratios[-1] > 1.03),
                f"{max(score_ratios):.3f}",
                f"{constant_ratios[-1]:.3f}",
            ]
        )
    header = ["Table", "Rows", *(f"{level:.0%}" for level in LEVELS), "quantile-forest's 90%"]
    header += ["Score over quantile-forest's", "At the worst level", "Over constant width"]
    means = [f"{geometric_mean(baseline_ratios):.3f}", "", f"{geometric_mean(constant_ratios):.3f}"]
    return format_table(header, [*rows, ["Geometric mean", *[""] * 6, *means]])


def create_set_table() -> str:
    rows = []
    for name in CLASSIFICATION_TABLES:
        X, y, _ = load_table(name)
        is_covered = np.empty((len(SET_LEVELS), len(y)))
        set_sizes = np.empty_like(is_covered)
        for fold, (train, test) in enumerate(FOLDS.split(X)):
            forest = hr.RandomForestClassifier(random_state=fold).fit(X.iloc[train], y[train])
            sets = np.array([forest.predict_set(X.iloc[test], level) for level in SET_LEVELS])
            is_covered[:, test] = (sets & (forest.classes_ == y[test, None])).any(axis=2)
            set_sizes[:, test] = sets.sum(axis=2)
        means = zip(is_covered.mean(axis=1), set_sizes.mean(axis=1), strict=True)
        cells = [f"{format_percent(coverage)} ({size:.2f})" for coverage, size in means]
        rows.append([name, f"{len(y):,}", str(len(set(y))), *cells])
    return format_table(["Table", "Rows", "Classes", *(f"{level:.0%}" for level in SET_LEVELS)], rows)


def evaluate_mean_intervals(
    function: TrueFunction, parameters: dict, n_rows: int, regressor_class: type = hr.RandomForestRegressor
) -> str:
    rng = np.random.default_rng(n_rows)
    queries = rng.uniform(size=(N_QUERIES, function.n_columns))
    predictions = []
    for _ in range(N_FITS):
        X = rng.uniform(size=(n_rows, function.n_columns))
        if function.noise_std is None:
            model = hr.RandomForestClassifier(random_state=rng, **parameters)
            model.fit(X, rng.random(n_rows) < function.compute_mean(X))
            outputs = (*model.predict_proba(queries, return_std=True), model.predict_interval(queries))
            predictions.append([output[:, 1] for output in outputs])
        else:
            model = regressor_class(random_state=rng, **parameters)
            model.fit(X, function.compute_mean(X) + function.noise_std * rng.normal(size=n_rows))
            mean, standard_error = model.predict(queries, return_std=True, of="mean")
            predictions.append([mean, standard_error, model.predict_interval(queries, of="mean")])
    means, standard_errors, bounds = map(np.array, zip(*predictions, strict=True))
    leave_one_out_means = (means.sum(axis=0) - means) / (N_FITS - 1)
    error_ratio = np.sqrt(np.mean(standard_errors**2) / means.var(axis=0, ddof=1).mean())
    expected_coverage = compute_coverage(bounds, leave_one_out_means)
    true_coverage = compute_coverage(bounds, function.compute_mean(queries))
    return f"{error_ratio:.2f} / {100 * expected_coverage:.0f} / {100 * true_coverage:.0f}"


def create_mean_table() -> str:
    rows = [
        [name, description, *(evaluate_mean_intervals(function, parameters, n_rows) for n_rows in (300, 2000, 10_000))]
        for name, function in FUNCTIONS.items()
        for description, parameters in FOREST_PARAMETERS.items()
    ]
    return format_table(["True mean", "Forest", "300 rows", "2,000 rows", "10,000 rows"], rows)


def create_bagging_table() -> str:
    rows = []
    for name in ("Line, 2 columns", "Friedman-1, 10 columns"):
        function = FUNCTIONS[name]
        rng = np.random.default_rng(0)
        for member in (LinearRegression(), KNeighborsRegressor(), None):
            coverages = []
            for _ in range(20):
                X = rng.uniform(size=(1500, function.n_columns))
                y = function.compute_mean(X) + function.noise_std * rng.normal(size=1500)
                model = hr.BaggingRegressor(member, random_state=rng).fit(X[:500], y[:500])
                coverages.append(compute_coverage(model.predict_interval(X[500:]), y[500:]))
            mean_cell = evaluate_mean_intervals(function, {"estimator": member}, 500, hr.BaggingRegressor)
            member_name = type(member).__name__ if member else "a tree"
            rows.append([name, member_name, format_percent(np.mean(coverages)), mean_cell])
    return format_table(["True mean", "Member", "95% interval covers", 'of="mean", as above'], rows)


if __name__ == "__main__":
    sections = {
        "Intervals, leaves of 1": create_interval_table(1),
        "Intervals, leaves of 5": create_interval_table(5),
        "Sets: coverage (mean size)": create_set_table(),
        'of="mean": error ratio / covers the average forest / covers the truth': create_mean_table(),
        "Bagging with 50 members, on 500 rows": create_bagging_table(),
    }
    text = join_sections(sections)
    write_results("forest-coverage.md", text)
    print(text)
