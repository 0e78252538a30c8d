"""Every example in the docstrings, the README and the manual runs, and the manual is consistent with the source."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow
from tools.update_tutorials import TUTORIAL_DIRECTORY, execute_page

pytestmark = pytest.mark.usefixtures("close_figures")
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
TUTORIALS = sorted(TUTORIAL_DIRECTORY.glob("*.md"))
# The development guide's examples extend the private API, and have separate tests.
GUIDES = [
    page for page in PAGES if "```python" in page.read_text() and page.parent.name not in ("tutorial", "development")
]
NUMBER_PATTERN = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")


def get_page_id(page):
    return str(page.relative_to(ROOT))


def test_docstring_examples_give_their_outputs():
    names = [module.name for module in pkgutil.walk_packages(hedgerow.__path__, "hedgerow.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("page", GUIDES, ids=get_page_id)
def test_guide_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), flags=re.DOTALL))
    namespace = {}
    exec(compile(code, page.name, "exec"), namespace)
    assert namespace["hr"] is hedgerow


@pytest.mark.parametrize("page", TUTORIALS, ids=get_page_id)
def test_tutorials_show_their_current_outputs_and_figures(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = page.read_text()
    actual = execute_page(expected)
    assert NUMBER_PATTERN.sub("", actual).split() == NUMBER_PATTERN.sub("", expected).split()
    actual_numbers = np.array(NUMBER_PATTERN.findall(actual), dtype=float)
    expected_numbers = np.array(NUMBER_PATTERN.findall(expected), dtype=float)
    assert_allclose(actual_numbers, expected_numbers, rtol=1e-4)
    assert {path.name for path in tmp_path.iterdir()} == set(re.findall(r"!\[.*\]\((.*)\)", expected))


def test_the_reference_lists_every_public_name():
    reference = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.md"))
    assert sorted(re.findall(r"::: hedgerow\.(\w+)", reference)) == sorted([*hedgerow.__all__, "distributed", "plot"])


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_linked_files_and_source_paths_exist(page):
    text = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (page.parent / link).exists(), link
    for path in re.findall(r"`((?:cpp|bench|tests|tools|_[a-z]+)/[\w/.]*)`", text):
        assert (ROOT / path).exists() or (ROOT / "python/hedgerow" / path).exists(), path
