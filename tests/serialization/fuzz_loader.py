"""Loads corrupted model files whose checksum was recomputed, so that the corruption reaches the decoder.

An exception is acceptable. A crash or a sanitizer report is a failure.
"""

import argparse
import contextlib
import copy
import json
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np

import hedgerow as hr
from hedgerow._serialization.archive import write_archive
from tests.compatibility.model_cases import CASES, MODEL_DIRECTORY, compute_derived_values, compute_predictions

EDGE_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    70,
    2**31,
    2**64,
    0.5,
    1e308,
    "",
    "rbf",
    "sum",
    [],
    {"type": "tuple", "items": []},
]


def iterate_entries(value):
    """Yield (container, key) for every value in a nested JSON structure."""
    if isinstance(value, list | dict):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            yield from iterate_entries(value[key])


def corrupt_model(header, arrays, rng):
    index = rng.integers(len(arrays))
    array = arrays[index]
    match rng.integers(6):
        case 0 | 1:
            entries = list(iterate_entries(header["model"]))
            target_index, source_index = rng.integers(len(entries), size=2)
            container, key = entries[target_index]
            if rng.random() < 0.7:
                container[key] = copy.deepcopy(EDGE_VALUES[rng.integers(len(EDGE_VALUES))])
            else:
                source, source_key = entries[source_index]
                container[key] = copy.deepcopy(source[source_key])
        case 2:
            flat = array.ravel()
            arrays[index] = [flat[:-1], flat[:0], flat[None], np.tile(flat, 2), flat[::-1], array.T][rng.integers(6)]
        case 3:
            arrays[index] = arrays[rng.integers(len(arrays))]
        case _ if array.size:
            raw = bytearray(array.tobytes())
            raw[rng.integers(len(raw))] ^= 1 << int(rng.integers(8))
            arrays[index] = np.frombuffer(bytes(raw), array.dtype).reshape(array.shape)


def call_methods(model, X, y):
    calls = [
        lambda: compute_predictions(model, X),
        lambda: model.predict(X, return_cov=True),
        lambda: model.decision_path(X),
    ]
    calls += [
        lambda: model.predict_trees(X),
        lambda: [tree.text() for tree in model.estimators_],
        lambda: copy.deepcopy(model),
        lambda: compute_derived_values(model, X),
        lambda: model.predict_quantiles(X, [0.5], calibrate=False),
        lambda: model.predict_interval(X),
        lambda: (model.predict_gradient(X), model.suggest(X, 2), model.partial_fit(X, y, optimize=False)),
        lambda: (model.loo(), model.sample_y(np.tile(X, (7, 1)), 2)),
        lambda: model.proximity(X, top_k=3),
        lambda: hr.importance(model, X, y, n_repeats=1),
        lambda: hr.importance(model, X, y, "corrected_impurity"),
    ]
    for call in calls:
        with contextlib.suppress(Exception):
            call()


def fuzz_loader(n_rounds, seed):
    """Return the numbers of rejected and of loaded files."""
    rng = np.random.default_rng(seed)
    paths = sorted(MODEL_DIRECTORY.glob("*.hr"))
    n_rejected = 0
    with tempfile.TemporaryDirectory() as directory:
        corrupted_path = Path(directory, "corrupted.hr")
        for _ in range(n_rounds):
            path = paths[rng.integers(len(paths))]
            header = json.loads(zipfile.Path(path, "hedgerow.json").read_text())
            with np.load(path) as members:
                arrays = [members[str(i)] for i in range(len(members) - 1)]
            for _ in range(rng.integers(1, 3)):
                corrupt_model(header, arrays, rng)
            with corrupted_path.open("w+b") as file:
                write_archive(file, header, arrays)
            try:
                model = hr.load(corrupted_path)
            except ValueError:
                n_rejected += 1
            else:
                _, X, y = CASES[path.name.partition(".")[0]]
                call_methods(model, X, y)
    return n_rejected, n_rounds - n_rejected


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n_rounds", type=int, nargs="?", default=20_000)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    n_rejected, n_loaded = fuzz_loader(arguments.n_rounds, arguments.seed)
    print(f"{n_rejected} rejected, {n_loaded} loaded")
