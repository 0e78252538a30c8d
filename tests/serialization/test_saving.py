"""Model files: round trips, old formats, atomic writes and corrupted content."""

import json
import os
import pickle
import re
import stat
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn import ensemble
from sklearn.datasets import make_friedman1
from sklearn.pipeline import make_pipeline

import hedgerow as hr
from hedgerow._serialization.archive import _load_arrays, write_archive
from hedgerow._serialization.migrations import VERSION
from tests.compatibility.model_cases import (
    CASES,
    MODEL_DIRECTORY,
    TABLE,
    Y,
    compute_derived_values,
    compute_predictions,
    fit_model,
)

VERSION_1_FILE = MODEL_DIRECTORY / "random-forest-regressor.v1.hr"


@pytest.mark.parametrize("name", CASES)
def test_file_pickle_and_joblib_round_trips_preserve_the_model(name, save_and_load, tmp_path):
    model, X, _ = CASES[name]
    assert repr(save_and_load(model)) == repr(model)
    model = fit_model(name)
    joblib.dump(model, tmp_path / "model.joblib")
    for restored in (
        save_and_load(model),
        pickle.loads(pickle.dumps(model)),
        joblib.load(tmp_path / "model.joblib", mmap_mode="r"),
    ):
        assert repr(restored) == repr(model)
        assert vars(restored).keys() == vars(model).keys()
        assert_array_equal(compute_predictions(restored, X), compute_predictions(model, X))
        assert_equal(compute_derived_values(restored, X), compute_derived_values(model, X))
        if hasattr(model, "predict"):
            assert_array_equal(restored.predict(X), model.predict(X), strict=True)


@pytest.mark.parametrize("path", sorted(MODEL_DIRECTORY.glob("*.hr")), ids=lambda path: path.name)
def test_files_of_every_released_format_still_open(path):
    X = CASES[path.name.partition(".")[0]][1]
    assert_allclose(compute_predictions(hr.load(path), X), np.loadtxt(path.with_suffix(".txt")), rtol=1e-8)


@pytest.mark.parametrize("path", sorted(MODEL_DIRECTORY.glob("*.v1.hr")), ids=lambda path: path.name)
def test_version_1_models_support_the_methods_of_version_2(path, save_and_load):
    X = CASES[path.name.partition(".")[0]][1]
    version_2_model = hr.load(path.with_name(path.name.replace("v1", "v2")))
    with zipfile.ZipFile(path) as archive:
        fields = _load_arrays(json.loads(archive.read("hedgerow.json"))["model"]["fields"], archive)
    unpickled = object.__new__(type("Subclass", (type(version_2_model),), {}))
    unpickled.__setstate__({"version": 1, "fields": {"type": "dict", "items": [list(item) for item in fields.items()]}})
    for old in (hr.load(path), save_and_load(hr.load(path)), unpickled):
        assert repr(old.get_params()) == repr(version_2_model.get_params()).replace(
            "'map'", "'auto'"
        )  # as "auto" then meant
        for actual, expected in zip(
            compute_derived_values(old, X), compute_derived_values(version_2_model, X), strict=True
        ):
            assert_allclose(actual, expected, rtol=1e-6)


def test_every_public_model_and_kernel_has_a_fixture_file():
    stored = "".join(
        zipfile.Path(path, "hedgerow.json").read_text() for path in MODEL_DIRECTORY.glob(f"*.v{VERSION}.hr")
    )
    public = {name for name in hr.__all__ if hasattr(getattr(hr, name), "fit")} | set(hr.kernels.__all__) - {
        "Kernel",
        "Custom",
        "convert",
    }
    assert public <= set(re.findall(r'"type":"(\w+)"', stored))


@pytest.mark.parametrize("create_generator", [np.random.RandomState, np.random.default_rng])
def test_round_trip_preserves_parameters_of_many_types(save_and_load, create_generator):
    forest = hr.RandomForestRegressor(
        np.int64(2), random_state=create_generator(1), categorical_features=TABLE.columns[1:3], monotonic_cst={"x": 1}
    )
    restored = save_and_load(forest.fit(TABLE, Y))
    for model in (forest, restored):
        model.fit(TABLE, Y).set_params(warm_start=True, n_estimators=4).fit(TABLE, Y)
    assert_array_equal(restored.predict(TABLE), forest.predict(TABLE))


class Subclass(hr.RandomForestRegressor):
    pass


@pytest.mark.parametrize(
    "model", [make_pipeline(hr.RandomForestRegressor()), hr.RandomForestRegressor(oob_score=max), Subclass(), {"a": 1}]
)
def test_third_party_objects_are_rejected_by_save_and_accepted_by_pickle(model, tmp_path):
    with pytest.raises(TypeError, match="joblib"):
        hr.save(model, tmp_path / "model.hr")
    assert not list(tmp_path.iterdir())
    assert repr(pickle.loads(pickle.dumps(model))) == repr(model)


def test_save_is_atomic_and_preserves_the_file_mode(tmp_path, monkeypatch):
    path = tmp_path / "model.hr"
    path.write_bytes(b"old")
    path.chmod(0o600)

    def raise_disk_full(_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(OSError, match="No space"):
            hr.save(hr.load(VERSION_1_FILE), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    hr.save(hr.load(VERSION_1_FILE), path)
    assert os.name != "posix" or path.stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can change a file's owner")
def test_saving_over_a_file_keeps_its_owner(tmp_path):
    path = tmp_path / "model.hr"
    path.write_bytes(b"old")
    os.chown(path, 1234, 5678)
    os.utime(path, (0, 0))
    hr.save(hr.RandomForestRegressor(3), path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    assert path.stat().st_mtime > 0
    assert hr.load(path).n_estimators == 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a FIFO")
def test_saving_to_a_fifo_writes_through_it(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with ThreadPoolExecutor(1) as pool:
        content = pool.submit(fifo.read_bytes)
        hr.save(hr.RandomForestRegressor(3), fifo)
        (tmp_path / "model.hr").write_bytes(content.result())
    assert stat.S_ISFIFO(fifo.stat().st_mode)
    assert hr.load(tmp_path / "model.hr").n_estimators == 3


def test_any_truncation_or_changed_byte_is_an_error(tmp_path):
    content = VERSION_1_FILE.read_bytes()
    path = tmp_path / "damaged.hr"
    for i in [*range(0, len(content), 7), len(content) - 1]:
        for damaged in (content[:i], content[:i] + bytes([content[i] ^ 0x10]) + content[i + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="truncated or altered"):
                hr.load(path)


def write_model_file(path, header, arrays=()):
    with path.open("w+b") as file:
        write_archive(file, header, list(arrays))
    return path


def test_a_newer_format_version_raises(tmp_path):
    header = json.loads(zipfile.Path(VERSION_1_FILE, "hedgerow.json").read_text())
    with pytest.raises(ValueError, match="upgrade hedgerow"):
        hr.load(write_model_file(tmp_path / "new.hr", {**header, "version": VERSION + 1}))
    with pytest.raises(ValueError, match="upgrade hedgerow"):
        hr.RandomForestRegressor().__setstate__({"version": VERSION + 1})


def test_load_rejects_types_without_a_schema(tmp_path):
    with pytest.raises(ValueError, match="Path"):
        hr.load(write_model_file(tmp_path / "invalid.hr", {"version": 1, "model": {"type": "Path", "fields": {}}}))
    (tmp_path / "pickle.hr").write_bytes(pickle.dumps(hr.load(VERSION_1_FILE)))
    with pytest.raises(ValueError, match="not a hedgerow model file"):
        hr.load(tmp_path / "pickle.hr")


def read_archive(path):
    with np.load(path) as members:
        arrays = [members[str(index)] for index in range(len(members) - 1)]
    return json.loads(zipfile.Path(path, "hedgerow.json").read_text()), arrays


def find_stored_objects(value):
    if isinstance(value, dict) and "fields" in value:
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_stored_objects(item)


@pytest.mark.parametrize("name", ["oblique-linear-forest", "bagging-regressor", "gaussian-process"])
def test_a_renamed_or_unknown_field_is_refused_on_loading(name, tmp_path):
    header, arrays = read_archive(MODEL_DIRECTORY / f"{name}.v{VERSION}.hr")
    for stored in find_stored_objects(header["model"]):
        fields = stored["fields"]
        stored["fields"] = {**fields, "surplus": 0}
        with pytest.raises(ValueError, match=rf"{stored['type']} has the unknown fields \['surplus'\]"):
            hr.load(write_model_file(tmp_path / "model.hr", header, arrays))
        for key in list(fields)[:1]:
            stored["fields"] = {
                f"{field_name}_renamed" if field_name == key else field_name: value
                for field_name, value in fields.items()
            }
            with pytest.raises(ValueError, match=rf"{stored['type']} lacks the fields \['{key}'\]"):
                hr.load(write_model_file(tmp_path / "model.hr", header, arrays))
        stored["fields"] = fields


def test_unlisted_private_attributes_raise_and_user_attributes_are_stored(save_and_load):
    forest = fit_model("random-forest-regressor")
    forest.trained_by = {"team": "pricing"}
    assert save_and_load(forest).trained_by == pickle.loads(pickle.dumps(forest)).trained_by == {"team": "pricing"}
    forest._fitted.new_field = 0
    with pytest.raises(ValueError, match="new_field"):
        pickle.dumps(forest)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [("link", 0, "class is out of range"), ("threshold", 1, "lacks an output"), ("threshold", 2**50, "out of range")],
)
def test_a_damaged_leaf_of_several_outputs_is_refused(rng, field, value, message):
    state = hr.RandomForestRegressor(1).fit(rng.random((9, 1)), rng.random((9, 2)))._fitted.trees.get_state()
    state["nodes"][0][field][-1] = value
    with pytest.raises(ValueError, match=message):
        hr._core.Forest(state)


def test_corrupted_content_with_a_valid_checksum_never_crashes():
    process = subprocess.run(
        [sys.executable, "-m", "tests.serialization.fuzz_loader", "600"], capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert min(map(int, re.findall(r"\d+", process.stdout))) > 100


@pytest.mark.parametrize(("n", "p"), [(300, 5), (3000, 10), (200, 300)])
def test_a_saved_regression_forest_is_under_a_third_of_scikit_learns_pickle(tmp_path, n, p):
    X, y = make_friedman1(n, p, noise=1, random_state=0)
    hr.save(hr.RandomForestRegressor(30).fit(X, y), tmp_path / "model.hr")
    assert (tmp_path / "model.hr").stat().st_size < len(pickle.dumps(ensemble.RandomForestRegressor(30).fit(X, y))) / 3
