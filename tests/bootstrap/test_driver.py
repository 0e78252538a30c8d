"""Standard errors of resamples, progress bars and memory use."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.helpers.bootstrap_cases import HOURS, get_first_output


def compute_jackknife_error(statistic, columns):
    n_rows = columns.shape[1]
    values = np.array([statistic(np.delete(columns, row, axis=1)) for row in range(n_rows)])
    return np.sqrt(n_rows - 1) * values.std()


def measure_peak_memory(data, statistic, **options):
    tracemalloc.start()
    try:
        hr.bootstrap(data, statistic, rng=0, **options)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak_bytes


@pytest.mark.parametrize(
    ("statistic", "reference"),
    [
        ("var", lambda columns: columns[0].var(ddof=1)),
        ("std", lambda columns: columns[0].std(ddof=1)),
        ("ratio", lambda columns: columns[0].sum() / columns[1].sum()),
        ("correlation", lambda columns: np.corrcoef(columns)[0, 1]),
        (hr.stats.difference("std"), lambda columns: columns[0].std(ddof=1) - columns[1].std(ddof=1)),
        (hr.stats.relative_difference("mean"), lambda columns: columns[0].mean() / columns[1].mean() - 1),
    ],
)
def test_delta_method_error_matches_jackknife(rng, statistic, reference):
    columns = rng.uniform(size=(2, 600)).cumsum(axis=0) + 1
    data = columns[0] if statistic in ("var", "std") else tuple(columns)
    result = hr.bootstrap(data, statistic, paired=True, n_resamples=99)
    output = get_first_output(result)
    _, transformed_error = output.get_pivots()
    derivative = output.transform.derivative(result.estimate) if output.transform else 1
    assert transformed_error / derivative == pytest.approx(compute_jackknife_error(reference, columns), rel=0.01)


def test_progress_bar_does_not_change_replicates(capsys):
    expected = hr.bootstrap(HOURS, "std", rng=0).bootstrap_distribution
    assert_array_equal(hr.bootstrap(HOURS, "std", progress=True, rng=0).bootstrap_distribution, expected)
    assert "9999/9999" in capsys.readouterr().err


@pytest.mark.parametrize(
    "statistic", ["mean", hr.stats.quantile(np.linspace(0.1, 0.9, 40)), "var", lambda x, axis: x.mean(axis=axis)]
)
def test_memory_does_not_grow_with_rows_times_resamples(rng, statistic):
    x = rng.normal(size=60_000)
    assert measure_peak_memory(x, statistic, n_resamples=2000, method="bca") < 30 * x.nbytes


@pytest.mark.parametrize("statistic", ["mean", "var", "median", hr.stats.trimmed_mean(0.1), "correlation"])
def test_large_sample_needs_at_most_three_copies(rng, statistic):
    x = rng.normal(size=(2_000_000, 2) if statistic == "correlation" else 2_000_000)
    method = "percentile" if "trim" in repr(statistic).lower() else "bca"
    assert measure_peak_memory(x, statistic, n_resamples=39, method=method) < 3 * x.nbytes
