"""Pickles made by each release open, and pickles do not depend on private names."""

import io
import json
import pickle
import re
import shutil
import warnings
import zipfile
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import InconsistentVersionWarning

import hedgerow as hr
from hedgerow._serialization.pickle_paths import OLD_PATHS
from hedgerow._serialization.schemas.registry import REFERENCES, SCHEMAS, get_stored_name, import_definition
from tests.compatibility.pickle_cases import ARCHIVE_DIRECTORY, CASES, compute_values, create_object, verify_archive

ARCHIVES = sorted(ARCHIVE_DIRECTORY.glob("*.zip"))


def list_hedgerow_globals(pickled):
    names = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            names.add((module, name))
            return super().find_class(module, name)

    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        RecordingUnpickler(io.BytesIO(pickled)).load()
    return {(module, name) for module, name in names if module.startswith("hedgerow")}


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_released_pickles_give_the_same_values_and_can_be_pickled_again(archive):
    assert verify_archive(archive) > 10


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_the_table_of_old_paths_lists_every_path_in_a_released_pickle(archive):
    for member in zipfile.Path(archive).glob("*.pickle"):
        assert list_hedgerow_globals(member.read_bytes()) <= OLD_PATHS.keys()


def test_every_old_path_resolves():
    for (module, name), stored_name in OLD_PATHS.items():
        definition = pickle.loads(f"c{module}\n{name}\n.".encode())
        # A private class that has moved resolves to a placeholder, which has its stored name.
        assert (get_stored_name(definition) or definition.__name__) == stored_name


@pytest.mark.parametrize("name", CASES)
def test_a_new_pickle_names_only_the_entry_points_and_gives_the_same_values(name):
    original = create_object(name)
    pickled = pickle.dumps(original)
    assert {module for module, _ in list_hedgerow_globals(pickled)} == {"hedgerow._serialization.pickling"}
    assert_allclose(compute_values(name, pickle.loads(pickled)), compute_values(name, original), rtol=1e-9, atol=1e-12)


def test_every_public_class_has_a_schema_and_every_schema_a_class():
    modules = hr, hr.kernels, hr.schemes
    classes = {cls for module in modules for name in module.__all__ if isinstance(cls := getattr(module, name), type)}
    assert {cls for cls in classes if get_stored_name(cls) is None} == {hr.HedgerowWarning}
    for name in (*SCHEMAS, *REFERENCES):
        assert get_stored_name(import_definition(name)) == name


def test_released_pickles_open_after_private_modules_classes_and_attributes_are_renamed(tmp_path, run_python):
    package = Path(shutil.copytree(Path(hr.__file__).parent, tmp_path / "hedgerow"))
    shutil.copy(hr._core.__file__, package)
    packages = ["_bootstrap", "_forest", "_gp", "_regression", "_metrics", "_serialization", "_data"]
    for name in packages:
        (package / name).rename(package / f"{name}_moved")
    for path in package.rglob("*.py"):
        source = path.read_text()
        source = re.sub(rf"(?<=hedgerow\.)({'|'.join(packages)})\b", r"\1_moved", source)
        if path.parent.name == "schemas":
            source = re.sub(rf"(?<=\")({'|'.join(packages)})(?=\.)", r"\1_moved", source)
        path.write_text(source)
    script = f"""
        import sys
        sys.meta_path[:] = [finder for finder in sys.meta_path if "Redirecting" not in type(finder).__name__]
        sys.path[:0] = {json.dumps([str(tmp_path), str(Path(__file__).parents[2])])}
        import hedgerow
        from tests.compatibility import pickle_cases
        print(hedgerow.RandomForestRegressor.__module__)
        print(min(map(pickle_cases.verify_archive, pickle_cases.ARCHIVE_DIRECTORY.glob("*.zip"))))
    """
    module, case_count = run_python(script).split()
    assert module == "hedgerow._forest_moved.regressor"
    assert int(case_count) > 10
