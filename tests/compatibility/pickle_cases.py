"""The objects whose pickles are in tests/compatibility/pickles, and the values that each must reproduce.

Run this module with a new release installed to add that release's archive. It uses only the public API.
"""

import json
import pickle
import warnings
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hedgerow as hr
from hedgerow import kernels as K
from tests.compatibility import model_cases
from tests.compatibility.model_cases import LABELS, NUMBERS, ROW_INDEX, TABLE, Y

ARCHIVE_DIRECTORY = Path(__file__).with_name("pickles")
WEIGHTS = 1.0 + ROW_INDEX % 4 * (ROW_INDEX % 5)
PROBABILITIES = (Y + ROW_INDEX % 7) / 25
# Columns that 0.4.1 read as unordered categories. A model saved by it must keep doing so.
TEXT_TABLE = pd.DataFrame(
    {
        "day": pd.date_range("2024", periods=30).strftime("%Y-%m-%d")[ROW_INDEX % 30],
        "amount": [f"{value:.2f}" for value in NUMBERS[:, 0] // 1],
        "label": np.array(["a", " a", "A", "b"])[ROW_INDEX % 4],
        "grade": pd.Categorical.from_codes(ROW_INDEX % 5, ["poor", "fair", "good", "great", "best"], ordered=True),
    }
)
FOREST_OPTIONS = {"n_estimators": 12, "min_samples_leaf": 3, "random_state": 0}
BOOTSTRAP_OPTIONS = {"n_resamples": 99, "rng": 0}

# name: (create the object, compute its values)
CASES = {}


def compute_model_values(model, X):
    """Predictions, and what follows from the stored training rows by a fixed definition."""
    values = [model_cases.compute_predictions(model, X)]
    if hasattr(model, "weights"):
        values.append(model.weights(X[:2]).toarray())
    if hasattr(model, "shap_values") and getattr(model, "leaf", "constant") == "constant":
        values.append(model.shap_values(X[:2]))
    return values


def add_model(name, create_model, X, y, **fit_arguments):
    CASES[name] = (lambda: create_model().fit(X, y, **fit_arguments), partial(compute_model_values, X=X))


for name, (model, X, _) in model_cases.CASES.items():
    CASES[name] = (partial(model_cases.fit_model, name), partial(compute_model_values, X=X))
    CASES[f"unfitted-{name}"] = (partial(clone, model), lambda model: [len(clone(model).get_params()) > 0])

add_model("weighted-forest", lambda: hr.RandomForestRegressor(**FOREST_OPTIONS), NUMBERS, Y, sample_weight=WEIGHTS)
add_model("grouped-forest", lambda: hr.RandomForestRegressor(**FOREST_OPTIONS), NUMBERS, Y, groups=ROW_INDEX // 3)
add_model("sparse-forest", lambda: hr.RandomForestRegressor(**FOREST_OPTIONS), sparse.csr_array(NUMBERS[:, 1:]), Y)
add_model("text-forest", lambda: hr.RandomForestRegressor(**FOREST_OPTIONS), TEXT_TABLE, Y)
add_model("breiman-kernel-forest", lambda: hr.KernelForestRegressor(**FOREST_OPTIONS), NUMBERS, Y)
add_model(
    "balanced-forest",
    lambda: hr.RandomForestClassifier(class_weight="balanced", **FOREST_OPTIONS),
    TABLE,
    LABELS,
    sample_weight=WEIGHTS,
)
add_model("weighted-bag", lambda: hr.BaggingRegressor(Ridge(), 12, random_state=0), NUMBERS, Y, sample_weight=WEIGHTS)
add_model(
    "scikit-learn-kernel-gp",
    lambda: hr.GaussianProcessRegressor(sklearn_kernels.RBF() + sklearn_kernels.RBF(3.0) ** 2, optimize="map"),
    NUMBERS[:20],
    Y[:20],
)
CASES["text-gp"] = (
    lambda: hr.GaussianProcessRegressor(optimize="map").fit(TEXT_TABLE, Y),
    lambda model: model.predict(TEXT_TABLE[:9], return_std=True),
)
CASES["pipeline"] = (
    lambda: make_pipeline(StandardScaler(), hr.RandomForestRegressor(**FOREST_OPTIONS)).fit(NUMBERS, Y),
    lambda pipeline: [pipeline.predict(NUMBERS[:9])],
)
CASES["tree"] = (
    lambda: hr.RandomForestRegressor(**FOREST_OPTIONS).fit(TABLE, Y).estimators_[2],
    lambda tree: [tree.predict(TABLE[:9]), tree.tree_.feature],
)
CASES["tree-nodes"] = (
    lambda: hr.RandomForestRegressor(**FOREST_OPTIONS).fit(TABLE, Y).estimators_[2].tree_,
    lambda nodes: [nodes.feature, nodes.threshold, nodes.value, nodes.children_right],
)
CASES["sample-paths"] = (
    lambda: hr.GaussianProcessRegressor(optimize="map").fit(NUMBERS[:20], Y[:20]).sample_paths(2, 0),
    lambda paths: [paths(NUMBERS[20:25])],
)

KERNEL_ARGUMENTS = {
    "Sum": lambda: (K.RBF(2.0), K.White(0.1)),
    "Product": lambda: (K.RBF(2.0), K.Linear()),
    "Custom": lambda: (laplacian_kernel,),
    "BrownianBridge": lambda: (10.0,),
}
for name in sorted(set(K.__all__) - {"Kernel", "convert"}):
    points = NUMBERS[:3, :1] + 0.5 if "Brownian" in name or name == "Wiener" else NUMBERS[:3]
    CASES[f"kernel-{name}"] = (
        lambda name=name: getattr(K, name)(*KERNEL_ARGUMENTS.get(name, tuple)()),
        lambda kernel, points=points: [kernel(points)],
    )


def compute_result_values(result):
    """The attributes, and new intervals from the stored replicates."""
    values = [result.estimate, result.confidence_interval, result.standard_error, result.bootstrap_distribution]
    values.append(result.interval(0.8, "percentile"))
    if isinstance(result, hr.BootstrapResult):
        values.append(result.interval(0.8, "bca"))
    if getattr(result, "method", "") in ("studentized", "double", "wilson", "band"):
        values.append(result.interval(0.8, result.method))
    if hasattr(result, "test"):
        values.append(result.test(1, 0.5).pvalue)
    return values


def add_bootstrap(name, data, create_statistic, create_scheme=None, **options):
    def create():
        statistic = create_statistic() if callable(create_statistic) else create_statistic
        scheme = {"scheme": create_scheme()} if create_scheme else {}
        return hr.bootstrap(data, statistic, **scheme, **options, **BOOTSTRAP_OPTIONS)

    CASES[f"bootstrap-{name}"] = (create, compute_result_values)


def add_score(name, *arguments, function="score_interval", **options):
    CASES[f"score-{name}"] = (
        lambda: getattr(hr, function)(*arguments, **options, **BOOTSTRAP_OPTIONS),
        compute_result_values,
    )


def add_regression(name, create_scheme, is_evaluated):
    def create():
        result = hr.bootstrap_regression(NUMBERS, Y, create_scheme(), **BOOTSTRAP_OPTIONS)
        if is_evaluated:
            repr(result)
        return result

    CASES[f"regression-{name}"] = (create, compute_result_values)


def add_record(name, create, *attributes):
    CASES[name] = (create, lambda record: [getattr(record, attribute) for attribute in attributes])


def add_stream(name, create_statistic, get_chunk, **options):
    def compute_values(stream):
        result = stream.update(get_chunk(slice(50, 90))).result()
        return [result.estimate, result.bootstrap_distribution]

    CASES[f"stream-{name}"] = (
        lambda: hr.StreamingBootstrap(create_statistic(), 99, 0, **options).update(get_chunk(slice(50))),
        compute_values,
    )


for statistic in ("mean", "median", "var", "std"):
    add_bootstrap(statistic, Y**2, statistic)
add_bootstrap("correlation", (Y, NUMBERS[:, 0]), "correlation")
add_bootstrap("proportion", Y > 7, "mean")
add_bootstrap("columns", TABLE[["x", "id"]].fillna(0) % 7, "mean")
add_bootstrap("function", Y, lambda: lambda values: np.abs(values - 7).mean())
add_bootstrap("double", Y[:20], "mean", method="double")
add_bootstrap("two-proportions", (Y[:40] > 7, Y[40:] > 6), lambda: hr.stats.difference("mean"))
add_bootstrap("distance", (Y[:40], Y[40:] + 3), lambda: hr.stats.ks_distance())
add_bootstrap("exact", Y[:4], "mean", lambda: hr.schemes.Exact())
add_bootstrap("strata", Y, "mean", lambda: hr.schemes.Cases(ROW_INDEX % 3))
add_bootstrap("clusters", Y, "mean", lambda: hr.schemes.Clusters(ROW_INDEX // 3))
add_bootstrap("parametric", Y, "mean", lambda: hr.schemes.Parametric(stats.norm))
for name in ("Bayesian", "Poisson", "MovingBlock", "CircularBlock", "Stationary", "Markov", "Smooth", "Sieve"):
    add_bootstrap(name, Y, "mean", lambda name=name: getattr(hr.schemes, name)())
for name in ("LittleBags", "MaximumEntropy", "GaussianProcess"):
    add_record(
        f"bootstrap-{name}",
        lambda name=name: hr.bootstrap(Y, "mean", scheme=getattr(hr.schemes, name)(), **BOOTSTRAP_OPTIONS),
        "confidence_interval",
        "standard_error",
    )

add_score("accuracy", Y > 7, PROBABILITIES > 0.4, "accuracy")
add_score("auc", Y > 7, PROBABILITIES, "roc_auc")
add_score("delong", Y > 7, PROBABILITIES, "roc_auc", method="delong")
for metric in ("log_loss", "perplexity"):
    add_score(metric, Y > 7, PROBABILITIES, metric)
for metric in ("rmse", "r2"):
    add_score(metric, Y, 20 * PROBABILITIES, metric)
add_score("several", Y > 7, PROBABILITIES, ["roc_auc", "brier"])
add_score("comparison", Y, 20 * PROBABILITIES, NUMBERS[:, 0], "mae", function="compare_scores")

add_regression("wild", lambda: hr.schemes.Wild(), False)
add_regression("wild-exact", lambda: hr.schemes.Wild("webb", clusters=ROW_INDEX % 2 + ROW_INDEX // 60), False)
add_regression("wild-evaluated", lambda: hr.schemes.Wild(clusters=ROW_INDEX % 15), True)
add_regression("residual", lambda: hr.schemes.Residual(), False)
add_regression("residual-evaluated", lambda: hr.schemes.Residual(), True)
add_regression("pairs", lambda: hr.schemes.Clusters(ROW_INDEX // 3), False)

add_record("interval", lambda: hr.proportion_interval(3, 20), "low", "high")
add_record("test", lambda: hr.bootstrap_test(Y, "mean", 7, **BOOTSTRAP_OPTIONS), "pvalue", "null_distribution")
add_record("jackknife", lambda: hr.jackknife(Y, "var"), "estimate", "bias", "standard_error", "values")
add_record("expansion", lambda: hr.karhunen_loeve(K.RBF(), NUMBERS[:9], 2), "eigenvalues", "eigenfunctions")
add_record(
    "importance",
    lambda: hr.importance(hr.RandomForestRegressor(**FOREST_OPTIONS).fit(TABLE, Y), TABLE, Y, rng=0),
    "mean",
    "standard_error",
)
add_record(
    "calibration",
    lambda: hr.calibration(hr.GaussianProcessRegressor().fit(NUMBERS[:30], Y[:30]), NUMBERS[30:], Y[30:]),
    "coverage",
    "coverage_interval",
    "crps",
)
add_record(
    "cross-validation", lambda: hr.cross_val_interval(Ridge(), NUMBERS, Y, rng=0), "confidence_interval", "scores"
)

for statistic in ("mean", "std"):
    add_stream(statistic, lambda statistic=statistic: statistic, lambda rows: Y[rows])
add_stream("correlation", lambda: "correlation", lambda rows: (Y[rows], NUMBERS[rows, 0]))
add_stream("ratio", lambda: hr.stats.ratio("a", "b"), lambda rows: pd.DataFrame({"a": Y, "b": WEIGHTS})[rows])
add_stream("difference", lambda: hr.stats.difference("mean"), lambda rows: (Y[rows], WEIGHTS[rows]), paired=False)
CASES["stream-empty"] = (
    lambda: hr.StreamingBootstrap("var", 99, 0),
    lambda stream: [stream.update(Y).result().bootstrap_distribution],
)
add_record("stream-result", lambda: hr.StreamingBootstrap("mean", 99, 0).update(Y).result(), "confidence_interval")
for name, arguments in {"quantile": ([0.2, 0.7],), "trimmed_mean": (0.1,), "ecdf": ([5, 9],)}.items():
    CASES[f"statistic-{name}"] = (
        lambda name=name, arguments=arguments: getattr(hr.stats, name)(*arguments),
        lambda statistic: [hr.bootstrap(Y, statistic, **BOOTSTRAP_OPTIONS).estimate],
    )
CASES["statistic-ks_distance"] = (
    lambda: hr.stats.ks_distance(),
    lambda statistic: [hr.bootstrap((Y[:40], Y[40:]), statistic, **BOOTSTRAP_OPTIONS).estimate],
)


def compute_values(name, stored_object):
    """Return one vector. Warnings about the small samples are not what these cases test."""
    with warnings.catch_warnings(action="ignore", category=hr.HedgerowWarning):
        values = CASES[name][1](stored_object)
    return np.concatenate([np.ravel(np.asarray(value, dtype=np.float64)) for value in values])


def create_object(name):
    with warnings.catch_warnings(action="ignore", category=hr.HedgerowWarning):
        return CASES[name][0]()


def write_archive(names):
    ARCHIVE_DIRECTORY.mkdir(exist_ok=True)
    with zipfile.ZipFile(ARCHIVE_DIRECTORY / f"{hr.__version__}.zip", "x", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            pickled = pickle.dumps(create_object(name))
            archive.writestr(f"{name}.pickle", pickled)
            archive.writestr(f"{name}.json", json.dumps(compute_values(name, pickle.loads(pickled)).tolist()))


def verify_archive(path):
    """Check each pickle, and a new pickle of what it loads as. Return the number of cases."""
    members = list(zipfile.Path(path).glob("*.pickle"))
    for member in members:
        expected = json.loads(zipfile.Path(path, f"{member.stem}.json").read_text())
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            loaded = pickle.loads(member.read_bytes())
        for stored_object in (pickle.loads(pickle.dumps(loaded)), loaded):
            with warnings.catch_warnings(action="ignore", category=hr.HedgerowWarning):
                assert repr(stored_object)
            actual = compute_values(member.stem, stored_object)
            assert_allclose(actual, expected, rtol=1e-7, atol=1e-10, err_msg=member.stem)
    return len(members)


if __name__ == "__main__":
    write_archive(CASES)
