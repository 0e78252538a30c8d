import os
import random
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from hypothesis import settings
lazy from matplotlib import pyplot

import hedgerow as hr

matplotlib.use("agg")
settings.register_profile("repeatable", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def seed_entropy(monkeypatch):
    """Make calls without a seed draw the same numbers in every run."""
    np.random.seed(0)  # noqa: NPY002
    monkeypatch.setattr("hedgerow._utils.random.os", SimpleNamespace(urandom=random.Random(0).randbytes))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def save_and_load(tmp_path):
    def round_trip(model):
        hr.save(model, tmp_path / "model.hr")
        return hr.load(tmp_path / "model.hr")

    return round_trip


@pytest.fixture(scope="session")
def run_python():
    """Run a script in a fresh interpreter, with extra environment variables, and return what it prints."""

    def run_script(script, **environment):
        command = [sys.executable, "-c", textwrap.dedent(script)]
        process = subprocess.run(
            command, env={**os.environ, **environment}, capture_output=True, text=True, timeout=300
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run_script


@pytest.fixture
def close_figures():
    yield
    pyplot.close("all")
