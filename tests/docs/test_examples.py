"""The scripts in examples/ run, and give plausible results."""

import re
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("close_figures")
EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """Run a script, check that it saves a figure, and return its variables."""
    monkeypatch.chdir(tmp_path)

    def run_script(name):
        variables = runpy.run_path(str(EXAMPLE_DIRECTORY / f"{name}.py"))
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
        return variables

    return run_script


def test_quick_start_prints_an_interval_for_each_model(capsys):
    runpy.run_path(str(EXAMPLE_DIRECTORY / "quick_start.py"))
    rows = re.findall(r"([\d.]+)  \(([\d.]+) to ([\d.]+)\)", capsys.readouterr().out)
    assert len(rows) == 2
    assert all(45 < float(low) < float(rmse) < float(high) < 75 for rmse, low, high in rows)


@pytest.mark.parametrize("name", ["house_prices", "kriged_map"])
def test_coverage_is_near_the_nominal_levels(run_example, name):
    calibration = run_example(name)["calibration"]
    assert abs(calibration.coverage - calibration.levels).max() < 0.15


def test_ab_test_covers_the_true_lift(run_example):
    low, high = run_example("ab_test")["by_user"].confidence_interval
    assert 0 < low < 0.1 < high


def test_compare_classifiers_finds_a_small_difference(run_example):
    variables = run_example("compare_classifiers")
    assert abs(variables["cross_validation"].estimate) < 0.05
    assert len(variables["differences"].pvalue) == 5


def test_co2_forecast_is_accurate(run_example):
    assert run_example("co2_forecast")["calibration"].crps < 2


def test_active_learning_beats_random_sampling(run_example):
    assert run_example("active_learning")["rmse_difference"].confidence_interval.high < 0
