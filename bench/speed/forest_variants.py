"""Forest fits with each additional parameter and table type, against the baselines that support it."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import make_pipeline
lazy import ydf

from bench.datasets.forest_problems import compute_error
from bench.datasets.real_tables import ACCURACY_TABLES, create_preprocessor, load_table
from bench.harness.benchmark import HEDGEROW, Benchmark, Implementation
from bench.speed.forests import MODULES, is_error_acceptable
from hedgerow._utils.resources import resolve_thread_count

type Predictor = Callable[[Any], np.ndarray]

N_TEST_ROWS = 4000
N_TREES = 30
SKLEARN = "scikit-learn"
ONEDAL = "oneDAL"
SNAP = "Snap ML"
YDF = "YDF"
# As many projections as columns at each node, which is much faster than its default of their square.
YDF_OBLIQUE = {"split_axis": "SPARSE_OBLIQUE", "sparse_oblique_num_projections_exponent": 1.0}


@dataclass
class Variant:
    name: str
    n_classes: int  # 0 for regression
    baselines: list[str]
    parameters: dict[str, Any] = field(default_factory=dict)
    shape: tuple[int, int] = (20_000, 16)
    data: str = ""
    density: float = 0  # of a sparse matrix
    family: str = "RandomForest"
    is_quick: bool = False


VARIANTS = [
    Variant("ExtraTrees, regression", 0, [ONEDAL, SKLEARN], family="ExtraTrees", is_quick=True),
    Variant("ExtraTrees, 2 classes", 2, [ONEDAL, SKLEARN], family="ExtraTrees", shape=(50_000, 30)),
    Variant("ExtraTrees, 6 classes", 6, [ONEDAL, SKLEARN], family="ExtraTrees", shape=(3_000, 60)),
    Variant("entropy, 2 classes", 2, [YDF, SKLEARN], {"criterion": "entropy"}, is_quick=True),
    Variant("entropy, 8 classes", 8, [YDF, SKLEARN], {"criterion": "entropy"}),
    Variant("absolute error", 0, [SKLEARN], {"criterion": "absolute_error"}, shape=(5_000, 8)),
    Variant("Poisson", 0, [SKLEARN], {"criterion": "poisson"}, shape=(10_000, 8)),
    Variant("sample weights", 0, [ONEDAL, SNAP], data="weights"),
    Variant("balanced classes", 3, [ONEDAL, SKLEARN], {"class_weight": "balanced"}),
    Variant("max_leaf_nodes=200", 0, [ONEDAL, SKLEARN], {"max_leaf_nodes": 200}),
    Variant("min_weight_fraction_leaf=0.002", 2, [ONEDAL, SKLEARN], {"min_weight_fraction_leaf": 0.002}),
    Variant("max_samples=0.3, oob_score", 2, [ONEDAL, SKLEARN], {"max_samples": 0.3, "oob_score": True}),
    Variant("ccp_alpha=0.001", 0, [SKLEARN], {"ccp_alpha": 0.001}, shape=(5_000, 8)),
    Variant("monotonic", 0, [SKLEARN], {"monotonic_cst": [1, 0, 0, 1, 0, 0, 0, 0]}, shape=(10_000, 8)),
    Variant("5 outputs", 0, [SKLEARN], shape=(10_000, 8), data="outputs"),
    Variant("5 labels", 2, [SKLEARN], data="outputs"),
    Variant("oblique, regression", 0, [YDF], {"split": "oblique"}, shape=(10_000, 8), data="rotated", is_quick=True),
    Variant("oblique, 3 classes", 3, [YDF], {"split": "oblique"}, shape=(20_000, 20), data="rotated"),
    Variant("50 classes", 50, [ONEDAL, SNAP]),
    Variant("10% missing", 2, [YDF, SKLEARN], data="missing", is_quick=True),
    Variant("sparse, 0.2% stored", 2, [SKLEARN], shape=(10_000, 20_000), density=0.002, is_quick=True),
    Variant("sparse, 5% stored", 0, [SKLEARN], {"max_features": 0.2}, shape=(5_000, 400), density=0.05),
    Variant("sparse ExtraTrees, 0.5% stored", 2, [SKLEARN], shape=(5_000, 5_000), density=0.005, family="ExtraTrees"),
    Variant("raw frame, Ames houses", 0, [YDF, ONEDAL, SKLEARN], data="Ames houses", is_quick=True),
    Variant("raw frame, Texas sales", 0, [YDF, ONEDAL, SKLEARN], data="Texas sales"),
    Variant("raw frame, Loans", 2, [YDF, ONEDAL, SKLEARN], data="Loans"),
    Variant("raw frame, Job queues", 4, [YDF, ONEDAL, SKLEARN], data="Job queues"),
]


def create_data(variant: Variant, seed: int) -> tuple[Any, np.ndarray, int]:
    """Return X, y and the number of training rows."""
    if variant.data in ACCURACY_TABLES:
        X, y, _ = load_table(variant.data)
        return X, y, len(y) * 3 // 4
    rng = np.random.default_rng(seed)
    n_rows, n_columns = variant.shape
    shape = (n_rows + N_TEST_ROWS, n_columns)
    if variant.density:
        X = sparse.random_array(shape, density=variant.density, rng=rng, format="csr")
        y = np.tanh(X @ rng.standard_t(2, size=n_columns) / 3)[:, None]
    else:
        X = rng.random(shape)
        signal = 8 * X[:, :5] * X[:, 1:6] + 3 * np.sin(5 * X[:, 2:7]) + 4 * X[:, [3]] + 3
        y = np.abs(signal + rng.normal(size=signal.shape))
    if variant.data != "outputs":
        y = y[:, 0]
    if variant.n_classes:
        y = np.digitize(y, np.quantile(y, np.linspace(0, 1, variant.n_classes + 1)[1:-1]))
    if variant.data == "missing":
        X[rng.random(X.shape) < 0.1] = np.nan
    if variant.data == "rotated":
        X = X @ np.linalg.qr(rng.normal(size=(n_columns, n_columns))).Q
    return X, y, n_rows


def fit_ydf(variant: Variant, X: Any, y: np.ndarray) -> Predictor:
    def to_frame(table: Any) -> pd.DataFrame:
        return pd.DataFrame(table).rename(columns=str)

    split_options = YDF_OBLIQUE if variant.data == "rotated" else {}
    learner = ydf.RandomForestLearner(
        label="y",
        task=ydf.Task.CLASSIFICATION if variant.n_classes else ydf.Task.REGRESSION,
        num_trees=N_TREES,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=int(X.shape[1] ** 0.5) if variant.n_classes else X.shape[1],
        compute_oob_performances=False,
        num_threads=resolve_thread_count(None),
        **split_options,
    )
    model = learner.train(to_frame(X).assign(y=y), verbose=0)
    if variant.n_classes:
        return lambda queries: model.predict_class(to_frame(queries)).astype(y.dtype)
    return lambda queries: model.predict(to_frame(queries))


def prepare_fit(variant: Variant, library: str, seed: int) -> Implementation:
    module = importlib.import_module(MODULES.get(library, "ydf"))
    X, y, n_train = create_data(variant, seed)
    X_train = X[:n_train]
    y_train = y[:n_train]
    fit_arguments = {}
    if variant.data == "weights":
        fit_arguments["sample_weight"] = np.random.default_rng(seed).uniform(0.5, 2, n_train).astype(np.float32)

    def fit() -> Predictor:
        if library == YDF:
            return fit_ydf(variant, X_train, y_train)
        forest_class = getattr(module, variant.family + ("Classifier" if variant.n_classes else "Regressor"))
        parameters = {"max_features": "sqrt" if variant.n_classes else 1.0, **variant.parameters}
        model = forest_class(n_estimators=N_TREES, n_jobs=resolve_thread_count(None), random_state=seed, **parameters)
        if library != HEDGEROW and isinstance(X, pd.DataFrame):
            model = make_pipeline(create_preprocessor(), model)
        return model.fit(X_train, y_train, **fit_arguments).predict

    return Implementation(fit, lambda predict: compute_error(variant.n_classes, predict(X[n_train:]), y[n_train:]))


def create_benchmarks(seed: int) -> Iterator[Benchmark]:
    for variant in VARIANTS:
        shape = "" if variant.data in ACCURACY_TABLES else ", {:,} x {:,}".format(*variant.shape)
        yield Benchmark(
            group="Forest variants, fit",
            name=variant.name + shape,
            target_speedup=2,
            factories={name: partial(prepare_fit, variant, name, seed) for name in (HEDGEROW, *variant.baselines)},
            quality_name="test error",
            # The forests and test sets are smaller than in the main benchmarks, so the tolerance is wider.
            is_quality_acceptable=partial(is_error_acceptable, variant.n_classes, tolerance=0.05, n_test_rows=1000),
            is_quick=variant.is_quick,
        )
