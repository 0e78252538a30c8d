"""Measures the coverage of the bootstrap's 95% intervals, for docs/benchmarks/bootstrap-coverage.md.

An optional argument scales the number of simulated samples. With it, the results are only printed.
"""

import sys
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator
from scipy import signal, stats

import hedgerow as hr
from bench.harness.markdown import format_percent, format_table, join_sections, write_results
from hedgerow import schemes
from hedgerow.stats import difference, quantile, ratio, relative_difference, trimmed_mean

SAMPLE_FRACTION = float(sys.argv[1]) if len(sys.argv) > 1 else 1


def run_bootstrap(rng: Generator, data: Any, statistic: Any, scheme: Any = None) -> hr.BootstrapResult:
    return hr.bootstrap(data, statistic, scheme=scheme, n_resamples=1999, rng=rng, n_jobs=1)


def simulate_correlated_pair(rng: Generator, n: int, degrees_of_freedom: float = 1e9) -> tuple[np.ndarray, np.ndarray]:
    x, noise = rng.normal(size=(2, n)) / np.sqrt(rng.chisquare(degrees_of_freedom, n) / degrees_of_freedom)
    return x, 0.6 * x + 0.8 * noise


# name: the true value, and a function of (rng, n) that returns a result
IID_CASES = {
    "mean, normal": (0, lambda rng, n: run_bootstrap(rng, rng.normal(size=n), "mean")),
    "mean, exponential": (1, lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "mean")),
    "mean, lognormal": (np.exp(0.5), lambda rng, n: run_bootstrap(rng, rng.lognormal(size=n), "mean")),
    "mean, Student's t with 3 df": (0, lambda rng, n: run_bootstrap(rng, rng.standard_t(3, n), "mean")),
    "mean, uniform": (0.5, lambda rng, n: run_bootstrap(rng, rng.random(n), "mean")),
    "mean, Poisson(0.5)": (0.5, lambda rng, n: run_bootstrap(rng, rng.poisson(0.5, n), "mean")),
    "mean, ratings 1-5": (4.2, lambda rng, n: run_bootstrap(rng, 1 + rng.binomial(4, 0.8, n), "mean")),
    "mean, 80% zeros": (
        0.2,
        lambda rng, n: run_bootstrap(rng, rng.exponential(size=n) * (rng.random(n) < 0.2), "mean"),
    ),
    "mean, Bernoulli(0.1)": (0.1, lambda rng, n: run_bootstrap(rng, rng.random(n) < 0.1, "mean")),
    "difference of means, exponential": (
        0,
        lambda rng, n: run_bootstrap(rng, (rng.exponential(size=n), rng.exponential(size=2 * n)), difference("mean")),
    ),
    "median, exponential": (np.log(2), lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "median")),
    "0.9 quantile, normal": (stats.norm.ppf(0.9), lambda rng, n: run_bootstrap(rng, rng.normal(size=n), quantile(0.9))),
    "trimmed mean, Student's t": (0, lambda rng, n: run_bootstrap(rng, rng.standard_t(3, n), trimmed_mean(0.2))),
    "variance, normal": (1, lambda rng, n: run_bootstrap(rng, rng.normal(size=n), "var")),
    "variance, exponential": (1, lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "var")),
    "correlation, normal": (0.6, lambda rng, n: run_bootstrap(rng, simulate_correlated_pair(rng, n), "correlation")),
    "correlation, Student's t with 6 df": (
        0.6,
        lambda rng, n: run_bootstrap(rng, simulate_correlated_pair(rng, n, 6), "correlation"),
    ),
    "ratio, gamma": (2 / 3, lambda rng, n: run_bootstrap(rng, (rng.gamma(2, size=n), rng.gamma(3, size=n)), "ratio")),
}


def simulate_autoregression(rng: Generator, n: int, coefficient: float) -> np.ndarray:
    return signal.lfilter([1], [1, -coefficient], rng.normal(size=n + 100))[100:]


SERIES_CASES = {
    f"{statistic}, AR({coefficient}), {type(scheme).__name__}": (
        0,
        lambda rng, n, coefficient=coefficient, statistic=statistic, scheme=scheme: run_bootstrap(
            rng, simulate_autoregression(rng, n, coefficient), statistic, scheme
        ),
    )
    for statistic, coefficient in [("mean", 0.5), ("mean", 0.8), ("median", 0.5)]
    for scheme in (
        schemes.MovingBlock(),
        schemes.CircularBlock(),
        schemes.Stationary(),
        schemes.Markov(),
        schemes.Sieve(),
    )
} | {"mean, AR(0.5), Cases": (0, lambda rng, n: run_bootstrap(rng, simulate_autoregression(rng, n, 0.5), "mean"))}


def simulate_clusters(rng: Generator, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
    """Clusters of 1 to 20 rows, with an intraclass correlation of 0.5."""
    groups = np.repeat(np.arange(n_clusters), rng.integers(1, 21, n_clusters))
    return rng.normal(size=n_clusters)[groups] + rng.normal(size=len(groups)), groups


def bootstrap_clusters(rng: Generator, n_clusters: int, statistic: str) -> hr.BootstrapResult:
    x, groups = simulate_clusters(rng, n_clusters)
    return run_bootstrap(rng, x, statistic, schemes.Clusters(groups))


def bootstrap_lift(rng: Generator, n_clusters: int) -> hr.BootstrapResult:
    arms = [simulate_clusters(rng, n_clusters) for _ in range(2)]
    data = tuple((np.exp(x / 2), rng.integers(1, 5, len(x))) for x, _ in arms)
    return run_bootstrap(
        rng, data, relative_difference(ratio(0, 1)), schemes.Clusters((arms[0][1], arms[1][1] + n_clusters))
    )


CLUSTER_CASES = {
    "mean": (0, lambda rng, n: bootstrap_clusters(rng, n, "mean")),
    "median": (0, lambda rng, n: bootstrap_clusters(rng, n, "median")),
    "lift of a ratio": (0, bootstrap_lift),
}
OTHER_CASES = {
    "mean, exponential, Bayesian": (
        1,
        lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "mean", schemes.Bayesian()),
    ),
    "mean, exponential, Poisson": (
        1,
        lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "mean", schemes.Poisson()),
    ),
    "mean, exponential, LittleBags": (
        1,
        lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "mean", schemes.LittleBags(5)),
    ),
    "mean, exponential, Parametric": (
        1,
        lambda rng, n: run_bootstrap(
            rng, rng.exponential(size=n), "mean", schemes.Parametric(lambda x: stats.expon(0, x.mean()))
        ),
    ),
    "median, exponential, Smooth": (
        np.log(2),
        lambda rng, n: run_bootstrap(rng, rng.exponential(size=n), "median", schemes.Smooth()),
    ),
    "maximum, uniform, m-out-of-n": (
        1,
        lambda rng, n: run_bootstrap(rng, rng.random(n), quantile(1), schemes.Cases(size=round(n**0.5), rate=1)),
    ),
    "mean, AR(0.5), MaximumEntropy": (
        0,
        lambda rng, n: run_bootstrap(rng, simulate_autoregression(rng, n, 0.5), "mean", schemes.MaximumEntropy()),
    ),
}
METHODS = ["auto", "percentile", "basic", "normal", "bca"]


def measure_coverage(name: str, true_value: float, simulate: Callable[..., Any], n: int, n_samples: int) -> list[str]:
    warnings.simplefilter("ignore", hr.HedgerowWarning)
    rng = np.random.default_rng([n, len(name)])
    bounds = []
    selected_methods = Counter()
    for _ in range(int(n_samples * SAMPLE_FRACTION)):
        result = simulate(rng, n)
        bounds.append([result.interval(method=method) for method in METHODS])
        selected_methods[result.method] += 1
    low, high = np.moveaxis(bounds, -1, 0)
    assert np.isfinite([low[:, 0], high[:, 0]]).all(), name
    coverages = ((low <= true_value) & (true_value <= high)).mean(axis=0)
    return [name, str(n), selected_methods.most_common(1)[0][0], *map(format_percent, coverages)]


def create_coverage_table(cases: dict[str, Any], sizes: list[int], size_name: str, n_samples: int) -> str:
    tasks = (delayed(measure_coverage)(name, *case, n, n_samples) for name, case in cases.items() for n in sizes)
    return format_table(["Statistic and data", size_name, "auto selected", *METHODS], Parallel(-1)(tasks))


def measure_regression_coverage(n_clusters: int) -> list[str]:
    warnings.simplefilter("ignore", hr.HedgerowWarning)
    rng = np.random.default_rng(n_clusters)
    is_covered = []
    for _ in range(int(2000 * SAMPLE_FRACTION)):
        noise, groups = simulate_clusters(rng, n_clusters)
        x = rng.normal(size=n_clusters)[groups] + rng.normal(size=len(groups))
        candidates = (
            schemes.Wild(clusters=groups),
            schemes.Wild("webb", groups),
            schemes.Clusters(groups),
            schemes.Wild(),
        )
        results = (
            hr.bootstrap_regression(x, x + noise, scheme, n_resamples=399, rng=rng, n_jobs=1) for scheme in candidates
        )
        is_covered.append([result.test(1, null=1).pvalue > 0.05 for result in results])
    return [str(n_clusters), *map(format_percent, np.mean(is_covered, axis=0))]


if __name__ == "__main__":
    regression_rows = Parallel(-1)(delayed(measure_regression_coverage)(n) for n in (6, 12, 25, 50))
    regression_header = ["Clusters", "Wild", "Wild, Webb", "Clusters", "Wild, ignoring the clusters"]
    sections = {
        "Independent rows": create_coverage_table(IID_CASES, [15, 50, 500], "Rows", 10_000),
        "Time series": create_coverage_table(SERIES_CASES, [100, 500], "Rows", 2000),
        "Clusters": create_coverage_table(CLUSTER_CASES, [6, 12, 25, 50], "Clusters", 2000),
        "Other schemes": create_coverage_table(OTHER_CASES, [50, 500], "Rows", 2000),
        "A regression's slope, with clustered errors": format_table(regression_header, regression_rows),
    }
    text = join_sections(sections)
    print(text)
    if SAMPLE_FRACTION == 1:
        write_results("bootstrap-coverage.md", text)
