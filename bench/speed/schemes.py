"""The bootstrap's other statistics, schemes and tests, each with hedgerow's default method.

The quality is the standard deviation of the replicates, or a p-value. Where no library applies, the baseline is NumPy.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
lazy import tsbootstrap

import hedgerow as hr
from bench.baselines import resampling as baselines
from bench.baselines.resampling import Workload, run_foostrap, run_scipy, run_tsbootstrap
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from hedgerow import schemes

type Operation = Callable[[Workload], float]

CONFUSION_METRICS = ["accuracy", "balanced_accuracy", "mcc", "precision", "recall", "specificity", "f1"]


class Case(NamedTuple):
    name: str
    n_rows: int
    n_resamples: int
    hedgerow: Operation
    baselines: dict[str, Operation]
    target_speedup: float = 3


def run_bootstrap(workload: Workload, data: Any, statistic: Any, scheme: Any = None, **options: Any) -> float:
    result = hr.bootstrap(data, statistic, scheme=scheme, n_resamples=workload.n_resamples, rng=0, **options)
    return np.mean(result.standard_error)


def run_score_interval(metric: str | list[str], workload: Workload) -> float:
    result = hr.score_interval(workload.x > 1, workload.y > 2, metric, n_resamples=workload.n_resamples)
    return np.ravel(result.standard_error)[0]


def run_permutation_test(statistic: Any, workload: Workload) -> float:
    samples = (workload.x, workload.independent_x)
    return np.std(hr.permutation_test(samples, statistic, n_resamples=workload.n_resamples, rng=0).null_distribution)


def run_wild_test(workload: Workload) -> float:
    scheme = schemes.Wild(clusters=workload.groups)
    result = hr.bootstrap_regression(workload.X, workload.y, scheme, n_resamples=workload.n_resamples, rng=0)
    return result.test(1).pvalue


def run_regression(scheme: Any, workload: Workload) -> float:
    result = hr.bootstrap_regression(workload.X, workload.y, scheme, n_resamples=workload.n_resamples, rng=0)
    result.interval()  # computed on first use, and included in the time
    return result.standard_error[1]


def run_stream(workload: Workload) -> float:
    stream = hr.StreamingBootstrap("mean", workload.n_resamples, rng=0)
    for chunk in np.array_split(workload.x, 10):
        stream.update(chunk)
    return stream.result().standard_error


CASES = [
    Case(
        "mean",
        n_rows=100,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "mean"),
        baselines={
            "tsbootstrap": lambda data: run_tsbootstrap(data, data.x, tsbootstrap.IID()),
            "foostrap": lambda data: run_foostrap(data, data.x),
        },
    ),
    Case(
        "mean",
        n_rows=10**4,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "mean"),
        baselines={"foostrap": lambda data: run_foostrap(data, data.x)},
        target_speedup=4,
    ),
    Case(
        "standard deviation",
        n_rows=3000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "std"),
        baselines={
            "foostrap": lambda data: run_foostrap(data, data.x, statistic="std"),
            "tsbootstrap": lambda data: run_tsbootstrap(data, data.x, tsbootstrap.IID(), "std"),
        },
    ),
    Case(
        "correlation",
        n_rows=3000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, (data.x, data.y), "correlation"),
        baselines={"foostrap": lambda data: run_foostrap(data, np.c_[data.x, data.y], statistic="pearson")},
    ),
    Case(
        "ratio",
        n_rows=3000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, (data.x, data.y), "ratio"),
        baselines={"foostrap": lambda data: run_foostrap(data, np.c_[data.x, data.y], statistic="ratio")},
    ),
    Case(
        "difference of means",
        n_rows=3000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, (data.x, data.y), hr.stats.difference("mean"), paired=False),
        baselines={"foostrap": lambda data: run_foostrap(data, data.x, data.y)},
    ),
    Case(
        "trimmed mean",
        n_rows=3000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.x, hr.stats.trimmed_mean(0.1)),
        baselines={"SciPy": lambda data: run_scipy(data, data.x, partial(stats.trim_mean, proportiontocut=0.1))},
    ),
    Case(
        "means of 4 columns",
        n_rows=3000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.X, "mean"),
        baselines={
            "tsbootstrap": lambda data: run_tsbootstrap(data, data.X, tsbootstrap.IID()),
            "SciPy": lambda data: run_scipy(data, data.X, np.mean),
        },
    ),
    Case(
        "medians of 4 columns",
        n_rows=3000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.X, "median"),
        baselines={"SciPy": lambda data: run_scipy(data, data.X, np.median)},
    ),
    Case(
        "ECDF at 20 points",
        n_rows=3000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.x, hr.stats.ecdf(np.full(20, 1.0))),
        baselines={"NumPy": baselines.resample_ecdf},
    ),
    Case(
        "accuracy",
        n_rows=10**4,
        n_resamples=1999,
        hedgerow=partial(run_score_interval, "accuracy"),
        baselines={"rapidstats": baselines.run_rapidstats},
        target_speedup=30,
    ),
    Case(
        "seven confusion-matrix metrics",
        n_rows=10**4,
        n_resamples=1999,
        hedgerow=partial(run_score_interval, CONFUSION_METRICS),
        baselines={"rapidstats": baselines.run_rapidstats},
        target_speedup=30,
    ),
    Case(
        "stationary blocks, mean",
        n_rows=10**4,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.series, "mean", schemes.Stationary(20)),
        baselines={
            "tsbootstrap": lambda data: run_tsbootstrap(
                data, data.series, tsbootstrap.StationaryBlock(avg_block_length=20)
            )
        },
        target_speedup=10,
    ),
    Case(
        "moving blocks, mean",
        n_rows=2000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.series, "mean", schemes.MovingBlock(10)),
        baselines={
            "tsbootstrap": lambda data: run_tsbootstrap(data, data.series, tsbootstrap.MovingBlock(block_length=10))
        },
    ),
    Case(
        "circular blocks, median",
        n_rows=2000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.series, "median", schemes.CircularBlock(10)),
        baselines={
            "tsbootstrap": lambda data: run_tsbootstrap(
                data, data.series, tsbootstrap.CircularBlock(block_length=10), ("quantile", 0.5)
            )
        },
    ),
    Case(
        "sieve of order 2, mean",
        n_rows=2000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.series, "mean", schemes.Sieve(2)),
        baselines={
            "tsbootstrap": lambda data: run_tsbootstrap(
                data, data.series, tsbootstrap.ResidualBootstrap(model=tsbootstrap.AR(order=2))
            )
        },
    ),
    Case(
        "Markov, mean",
        n_rows=2000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.series, "mean", schemes.Markov()),
        baselines={"NumPy": baselines.resample_markov_mean},
    ),
    Case(
        "maximum entropy, mean",
        n_rows=2000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.series, "mean", schemes.MaximumEntropy()),
        baselines={"NumPy": baselines.resample_maximum_entropy_mean},
    ),
    Case(
        "smoothed, median",
        n_rows=2000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "median", schemes.Smooth(0.1)),
        baselines={"NumPy": baselines.resample_smoothed_median},
    ),
    Case(
        "parametric normal, mean",
        n_rows=2000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "mean", schemes.Parametric(stats.norm)),
        baselines={"SciPy": lambda data: baselines.resample_parametric_mean(data, stats.norm(1, data.x.std()))},
    ),
    Case(
        "parametric gamma, mean",
        n_rows=2000,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "mean", schemes.Parametric(stats.gamma(2))),
        baselines={"SciPy": lambda data: baselines.resample_parametric_mean(data, stats.gamma(2))},
    ),
    Case(
        "Bayesian, mean",
        n_rows=3000,
        n_resamples=9999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "mean", schemes.Bayesian()),
        baselines={"NumPy": lambda data: baselines.resample_weighted_mean(data, data.rng.exponential)},
    ),
    Case(
        "stream, mean",
        n_rows=10**5,
        n_resamples=499,
        hedgerow=run_stream,
        baselines={"NumPy": lambda data: baselines.resample_weighted_mean(data, data.rng.poisson)},
    ),
    Case(
        "clusters of 10, mean",
        n_rows=10**5,
        n_resamples=1999,
        hedgerow=lambda data: run_bootstrap(data, data.x, "mean", schemes.Clusters(np.arange(data.n_rows) // 10)),
        baselines={"NumPy": baselines.resample_cluster_mean},
    ),
    Case(
        "permutation test, means",
        n_rows=1000,
        n_resamples=9999,
        hedgerow=partial(run_permutation_test, hr.stats.difference("mean")),
        baselines={"SciPy": partial(baselines.permute_with_scipy, baselines.compute_mean_difference)},
    ),
    Case(
        "permutation test, KS",
        n_rows=1000,
        n_resamples=1999,
        hedgerow=partial(run_permutation_test, hr.stats.ks_distance()),
        baselines={"SciPy": partial(baselines.permute_with_scipy, baselines.compute_ks_distance)},
    ),
    Case(
        "wild test, 5 columns, 50 clusters",
        n_rows=10**4,
        n_resamples=9999,
        hedgerow=run_wild_test,
        baselines={"wildboottest": baselines.run_wildboottest},
        target_speedup=20,
    ),
    Case(
        "wild regression",
        n_rows=2000,
        n_resamples=4999,
        hedgerow=partial(run_regression, schemes.Wild()),
        baselines={"NumPy": partial(baselines.refit_regression, "wild")},
    ),
    Case(
        "residual regression",
        n_rows=2000,
        n_resamples=4999,
        hedgerow=partial(run_regression, schemes.Residual()),
        baselines={"NumPy": partial(baselines.refit_regression, "residual")},
    ),
    Case(
        "pairs regression",
        n_rows=2000,
        n_resamples=4999,
        hedgerow=partial(run_regression, schemes.Cases()),
        baselines={"NumPy": partial(baselines.refit_regression, "pairs")},
    ),
]


def prepare_operation(operation: Operation, case: Case, seed: int) -> Implementation:
    operation(Workload(min(case.n_rows, 1000), 99, seed))  # triggers imports and just-in-time compilation
    return Implementation(partial(operation, Workload(case.n_rows, case.n_resamples, seed)), float)


def is_within_tolerance(tolerance: float, actual: float, qualities: dict[str, float]) -> bool:
    return all(abs(actual / expected - 1) < tolerance for expected in qualities.values())


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for case in CASES:
        operations = {HEDGEROW: case.hedgerow, **case.baselines}
        yield Benchmark(
            group="Bootstrap schemes",
            name=f"{case.name}, {case.n_rows:,} rows, {case.n_resamples:,} resamples",
            target_speedup=case.target_speedup,
            factories={
                name: partial(prepare_operation, operation, case, seed) for name, operation in operations.items()
            },
            quality_name="standard error or p-value",
            is_quality_acceptable=partial(is_within_tolerance, 0.03 + 6 / np.sqrt(case.n_resamples)),
            is_quick=case.target_speedup > 3,
        )
