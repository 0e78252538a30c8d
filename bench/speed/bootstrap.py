"""The bootstrap's main statistics. The quality is the width of the 95% interval."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import stats
lazy import foostrap
lazy import scors
lazy import tsbootstrap

import hedgerow as hr
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation, get_fastest_quality
from hedgerow._utils.resources import resolve_thread_count

# Receives the values and the number of resamples, and returns the two bounds.
type IntervalFunction = Callable[[np.ndarray, int], Any]


def compute_percentile_interval(replicates: Any) -> np.ndarray:
    return np.quantile(replicates, [0.025, 0.975])


def run_hedgerow(statistic: Any, method: str, values: np.ndarray, n_resamples: int) -> Any:
    return hr.bootstrap(values, statistic, n_resamples=n_resamples, method=method, rng=0).confidence_interval


def run_scipy(statistic: Any, method: str, values: np.ndarray, n_resamples: int) -> Any:
    batch_size = 10**7 // len(values)
    result = stats.bootstrap((values,), statistic, n_resamples=n_resamples, method=method, batch=batch_size, rng=0)
    return result.confidence_interval


def run_foostrap(values: np.ndarray, n_resamples: int, **options: Any) -> Any:
    is_parallel = resolve_thread_count(None) > 1
    return foostrap.foostrap(values, boot_samples=n_resamples, random_state=0, parallel=is_parallel, **options).ci


def run_tsbootstrap(values: np.ndarray, n_resamples: int) -> Any:
    result = tsbootstrap.bootstrap_reduce(
        values, method=tsbootstrap.IID(), statistic="mean", n_bootstraps=n_resamples, random_state=0, backend="compiled"
    )
    return compute_percentile_interval(result.statistics)


def simulate_labels(scores: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).random(len(scores)) < scores / (1 + scores)


def score_with_hedgerow(metric: str, scores: np.ndarray, n_resamples: int) -> Any:
    return hr.score_interval(
        simulate_labels(scores), scores, metric, n_resamples=n_resamples, rng=0
    ).confidence_interval


def score_with_scors(metric: str, scores: np.ndarray, n_resamples: int) -> Any:
    rng = np.random.default_rng(0)
    n_rows = len(scores)
    order = np.argsort(-scores)
    labels = simulate_labels(scores)[order].astype(np.uint8)
    compute_metric = partial(getattr(scors, metric), labels, scores[order], order=scors.Order.DESCENDING)
    # scors' average precision is NaN if the first row has weight 0.
    resamples = (np.bincount(rng.integers(n_rows, size=n_rows), minlength=n_rows) + 1e-300 for _ in range(n_resamples))
    return compute_percentile_interval([compute_metric(weights=counts) for counts in resamples])


def compute_mean_plus_std(values: np.ndarray) -> float:
    return values.mean() + values.std()


def prepare_interval(compute_interval: IntervalFunction, n_rows: int, n_resamples: int, seed: int) -> Implementation:
    values = np.random.default_rng(seed).exponential(size=n_rows)
    compute_interval(values[:100], 99)  # triggers imports and just-in-time compilation
    return Implementation(lambda: compute_interval(values, n_resamples), lambda bounds: float(bounds[1] - bounds[0]))


def is_width_similar(tolerance: float, actual: float, baselines: dict[str, float]) -> bool:
    """Compare with foostrap if it ran, since it is the only baseline with a BCa interval for the mean."""
    return abs(actual / baselines.get("foostrap", get_fastest_quality(baselines)) - 1) < tolerance


MEAN = {
    HEDGEROW: partial(run_hedgerow, "mean", "bca"),
    "foostrap": partial(run_foostrap, statistic="mean", ci_method="BCa"),
    "tsbootstrap": run_tsbootstrap,
    "SciPy": partial(run_scipy, np.mean, "percentile"),
}
MEDIAN = {
    HEDGEROW: partial(run_hedgerow, "median", "percentile"),
    "foostrap": partial(run_foostrap, statistic="quantile", q=0.5, ci_method="percentile"),
    "SciPy": partial(run_scipy, np.median, "percentile"),
}
ROC_AUC = {HEDGEROW: partial(score_with_hedgerow, "roc_auc"), "scors": partial(score_with_scors, "roc_auc")}
AVERAGE_PRECISION = {
    HEDGEROW: partial(score_with_hedgerow, "average_precision"),
    "scors": partial(score_with_scors, "average_precision"),
}
FUNCTION = {
    HEDGEROW: partial(run_hedgerow, compute_mean_plus_std, "bca"),
    "SciPy": partial(run_scipy, compute_mean_plus_std, "bca"),
}
# name, interval functions, row counts, resamples, target speedup
CASES = [
    ("mean, BCa", MEAN, [100], 9999, 3),
    ("mean, BCa", MEAN, [1_700, 10**4], 9999, 4),
    ("mean, BCa", MEAN, [10**6], 499, 4),
    ("median", MEDIAN, [10**4], 9999, 100),
    ("ROC AUC", ROC_AUC, [700, 10**4, 10**5], 1999, 5),
    ("average precision", AVERAGE_PRECISION, [700, 10**4, 10**5], 1999, 5),
    ("a Python function, BCa", FUNCTION, [500], 9999, 1),
]


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for name, functions, row_counts, n_resamples, target_speedup in CASES:
        # Four standard errors of the ratio of two independent widths.
        tolerance = 5.5 / np.sqrt(n_resamples) * (2 if name == "median" else 1)
        for n_rows in row_counts:
            benchmark = Benchmark(
                group="Bootstrap",
                name=f"{name}, {n_rows:,} rows, {n_resamples:,} resamples",
                target_speedup=target_speedup,
                factories={
                    library: partial(prepare_interval, function, n_rows, n_resamples, seed)
                    for library, function in functions.items()
                },
                quality_name="interval width",
                is_quality_acceptable=partial(is_width_similar, tolerance),
                is_quick=n_rows < 10**5,
            )
            if n_rows >= 10**6:
                benchmark.compute_memory_budget = lambda _, size=n_rows + n_resamples: 8 * 8 * size  # 8 doubles each
            yield benchmark
