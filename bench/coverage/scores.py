"""Measures the coverage of intervals for metrics and the size of their tests, for docs/benchmarks/score-coverage.md.

The optional arguments are the number of trials and the seed.
"""

import itertools
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from scipy import special
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hedgerow as hr
from bench.harness.markdown import format_table, join_sections, write_results

# Returns y_true and the predictions of two equally good models.
type Simulator = Callable[[Generator, int, float, float], tuple[np.ndarray, ...]]

LABEL_METRICS = ["accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1", "mcc"]
CLASSIFICATION_METRICS = [*LABEL_METRICS, "roc_auc", "average_precision", "log_loss", "brier", "perplexity"]
REGRESSION_METRICS = ["rmse", "mae", "r2", "fvu"]
ROW_COUNTS = (50, 500, 5000)
POPULATION_SIZE = 4_000_000
N_RESAMPLES = 999
MIN_RESAMPLES = 39  # for calls that need only the estimate


def simulate_classifiers(rng: Generator, n_rows: int, prevalence: float, separation: float) -> tuple[np.ndarray, ...]:
    """The errors of the two models have a correlation of 0.7."""
    y = rng.random(n_rows) < prevalence
    scores = separation * y + np.sqrt(0.7) * rng.normal(size=n_rows) + np.sqrt(0.3) * rng.normal(size=(2, n_rows))
    return y, *special.expit(separation * (scores - separation / 2) + special.logit(prevalence))


def simulate_regressors(rng: Generator, n_rows: int, degrees_of_freedom: float, noise: float) -> tuple[np.ndarray, ...]:
    signal = rng.normal(size=n_rows)
    y = signal + noise * rng.standard_t(degrees_of_freedom, n_rows)
    return y, *(signal + noise / 2 * rng.normal(size=(2, n_rows)))


def run_trials(
    simulate: Simulator, metrics: list[str], n_rows: int, parameters: tuple[float, float], n_trials: int, seed: int
) -> np.ndarray:
    """Return the coverage and the rejection rate at 5%, in percent, with shape (2, metrics)."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, n_rows, *(int(100 * parameter) for parameter in parameters)])
    options = {"rng": rng, "n_jobs": 1}
    if simulate is simulate_classifiers:
        options["threshold"] = min(2 * parameters[0], 0.5)  # twice the prevalence
    y, predictions, _ = simulate(rng, POPULATION_SIZE, *parameters)
    true_scores = hr.score_interval(y, predictions, metrics, n_resamples=MIN_RESAMPLES, **options).estimate
    if n_rows == ROW_COUNTS[-1]:
        n_trials //= 2
    outcomes = []
    while len(outcomes) < n_trials:
        y, first, second = simulate(rng, n_rows, *parameters)
        if np.ptp(y.astype(float)):
            low, high = hr.score_interval(y, first, metrics, n_resamples=N_RESAMPLES, **options).confidence_interval
            comparison = hr.compare_scores(y, first, second, metrics, n_resamples=N_RESAMPLES, **options)
            is_rejected = (comparison.confidence_interval.low > 0) | (comparison.confidence_interval.high < 0)
            outcomes.append([(low <= true_scores) & (true_scores <= high), is_rejected])
    return 100 * np.mean(outcomes, axis=0)


def format_range(values: Any) -> str:
    return f"{np.min(values):.1f} to {np.max(values):.1f}"


def create_metric_tables(
    simulate: Simulator,
    metrics: list[str],
    distributions: dict[str, float],
    difficulties: Sequence[float],
    n_trials: int,
    seed: int,
) -> list[str]:
    """Return the tables of coverage and of test size. Each cell is the range over `difficulties`."""
    columns = list(itertools.product(distributions, ROW_COUNTS))
    tasks = (
        delayed(run_trials)(simulate, metrics, n_rows, (distributions[name], difficulty), n_trials, seed)
        for name, n_rows in columns
        for difficulty in difficulties
    )
    results = np.reshape(Parallel(-1)(tasks), (len(columns), len(difficulties), 2, len(metrics)))
    header = ["Metric", *(f"{name}, {n_rows:,}" for name, n_rows in columns)]
    return [
        format_table(header, [[metric, *map(format_range, rates[..., index])] for index, metric in enumerate(metrics)])
        for rates in np.moveaxis(results, 2, 0)
    ]


def simulate_multiclass(rng: Generator, n_rows: int) -> dict[str, Any]:
    y = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    return {"y_true": y, "y_pred": special.softmax(1.5 * np.eye(3)[y] + rng.normal(size=(n_rows, 3)), axis=1)}


def simulate_binary(rng: Generator, n_rows: int, log_weight_std: float = 0, has_groups: bool = False) -> dict[str, Any]:
    """Weights are lognormal. A group is five rows with a common shift in their logits."""
    y, probabilities, _ = simulate_classifiers(rng, n_rows, 0.4, 1.5)
    groups = None
    if has_groups:
        groups = np.arange(n_rows) // 5
        probabilities = special.expit(special.logit(probabilities) + rng.normal(size=n_rows // 5)[groups])
    weights = rng.lognormal(0, log_weight_std, n_rows) if log_weight_std else None
    return {"y_true": y, "y_pred": probabilities, "groups": groups, "sample_weight": weights}


VARIANT_METRICS = ["accuracy", "f1", "roc_auc", "average_precision", "log_loss"]
# name: the simulator of a test set, the metrics, and further arguments
VARIANTS: dict[str, tuple[Any, list[str], dict[str, Any]]] = {
    "Weights": (partial(simulate_binary, log_weight_std=0.7), VARIANT_METRICS, {"threshold": 0.5}),
    "Groups of five": (partial(simulate_binary, has_groups=True), VARIANT_METRICS, {"threshold": 0.5}),
    "DeLong": (simulate_binary, ["roc_auc"], {"method": "delong"}),
    "Three classes, macro": (
        simulate_multiclass,
        ["f1", "precision", "roc_auc", "average_precision"],
        {"average": "macro"},
    ),
    "Three classes, weighted": (simulate_multiclass, ["f1", "recall", "roc_auc"], {"average": "weighted"}),
    "Three classes, each": (simulate_multiclass, ["f1", "roc_auc"], {"average": None}),
}


def run_variant_trials(name: str, n_rows: int, n_trials: int, seed: int) -> str:
    warnings.simplefilter("ignore")
    simulate, metrics, options = VARIANTS[name]
    rng = np.random.default_rng([seed, n_rows])
    score_interval = partial(hr.score_interval, metric=metrics, rng=rng, n_jobs=1, **options)
    true_scores = score_interval(**simulate(rng, POPULATION_SIZE // 4), n_resamples=MIN_RESAMPLES).estimate
    outcomes = []
    for _ in range(n_trials):
        result = score_interval(**simulate(rng, n_rows), n_resamples=N_RESAMPLES)
        low, high = result.confidence_interval
        band_low, band_high = result.band()
        is_covered = (low <= true_scores) & (true_scores <= high)
        outcomes.append([*is_covered, np.all((band_low <= true_scores) & (true_scores <= band_high))])
    *coverages, band_coverage = 100 * np.mean(outcomes, axis=0)
    return f"{format_range(coverages)} / {band_coverage:.1f}" if len(coverages) > 1 else f"{band_coverage:.1f}"


def create_variant_table(n_trials: int, seed: int) -> str:
    row_counts = (100, 1000)
    rows = []
    for name, (_, metrics, _) in VARIANTS.items():
        cells = Parallel(-1)(delayed(run_variant_trials)(name, n_rows, n_trials, seed) for n_rows in row_counts)
        rows.append([name, ", ".join(metrics), *cells])
    table = format_table(["Variant", "Metrics", *(f"{n_rows:,} rows" for n_rows in row_counts)], rows)
    return f"Coverage of each interval / simultaneous coverage of `band()`, over {n_trials:,} test sets.\n\n{table}"


def run_cross_validation_trials(
    is_classifier: bool, n_rows: int, n_columns: int, method: str, n_trials: int, seed: int
) -> str:
    """Return the coverage of the fitted model's true score, the mean width, and the size of a test of equal methods."""
    warnings.simplefilter("ignore")
    rng = np.random.default_rng([seed, n_rows])
    model = LogisticRegression() if is_classifier else Ridge()

    def simulate_rows(count: int) -> tuple[np.ndarray, np.ndarray]:
        X = rng.normal(size=(count, n_columns))
        y = X.sum(axis=1) / np.sqrt(n_columns) + rng.normal(size=count)
        return X, y > 0 if is_classifier else y

    X_test, y_test = simulate_rows(50_000)
    # The even and the odd columns are equally informative.
    even_model = make_pipeline(FunctionTransformer(lambda X: X[:, ::2]), model)
    odd_model = make_pipeline(FunctionTransformer(lambda X: X[:, 1::2]), model)
    options = {"metric": "accuracy" if is_classifier else "rmse", "method": method, "rng": rng, "n_jobs": 1}
    options["n_repeats"] = {"nested": 3, ".632+": 30}.get(method)
    outcomes = []
    for _ in range(n_trials):
        X, y = simulate_rows(n_rows)
        y_pred = clone(model).fit(X, y).predict(X_test)
        true_score = np.mean(y_pred == y_test) if is_classifier else np.sqrt(np.mean((y_pred - y_test) ** 2))
        low, high = hr.cross_val_interval(model, X, y, **options).confidence_interval
        pvalue = hr.cross_val_interval(even_model, X, y, baseline=odd_model, **options).pvalue
        outcomes.append([100 * (low <= true_score <= high), high - low, 100 * (pvalue < 0.05)])
    return "{:.1f} / {:.3f} / {:.1f}".format(*np.mean(outcomes, axis=0))


def create_cross_validation_table(n_trials: int, seed: int) -> str:
    methods = ["corrected", "nested", ".632+"]
    rows = []
    for is_classifier, n_rows, n_columns in [(False, 100, 20), (True, 100, 20), (True, 500, 6)]:
        run = delayed(run_cross_validation_trials)
        cells = Parallel(-1)(run(is_classifier, n_rows, n_columns, method, n_trials, seed) for method in methods)
        rows.append([f"{'Logistic, accuracy' if is_classifier else 'Ridge, rmse'}, {n_rows} x {n_columns}", *cells])
    return f"Coverage / width / size, over {n_trials} data sets.\n\n{format_table(['Model', *methods], rows)}"


def main(n_trials: int = 2000, seed: int = 1) -> None:
    prevalences = {"Balanced": 0.5, "5%": 0.05}
    classification = create_metric_tables(
        simulate_classifiers, CLASSIFICATION_METRICS, prevalences, (1.0, 2.0, 3.0), n_trials, seed
    )
    degrees_of_freedom = {"Normal": 1e4, "t(5)": 5}
    regression = create_metric_tables(
        simulate_regressors, REGRESSION_METRICS, degrees_of_freedom, (0.3, 1), n_trials, seed
    )
    sections = {
        "Coverage": f"{classification[0]}\n{regression[0]}",
        "Size of the tests": f"{classification[1]}\n{regression[1]}",
        "Weights, groups, averages and bands": create_variant_table(n_trials // 2, seed),
        "Cross-validation": create_cross_validation_table(n_trials // 16, seed),
    }
    text = f"\n{n_trials:,} trials, seed {seed}.\n{join_sections(sections)}"
    print(text)
    write_results("score-coverage.md", text)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
