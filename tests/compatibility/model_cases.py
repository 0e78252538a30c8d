"""One small model of each kind, whose files are in `models`. Run this module to add those of a new format version."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

import hedgerow as hr
from hedgerow import kernels as K
lazy from hedgerow._serialization.migrations import VERSION

MODEL_DIRECTORY = Path(__file__).with_name("models")
ROW_INDEX = np.arange(90)
NUMBERS = np.column_stack([ROW_INDEX * 37 % 90 / 10, ROW_INDEX % 7 * (ROW_INDEX % 3 == 0)])
TABLE = pd.DataFrame(
    {
        "x": np.where(ROW_INDEX % 11 == 0, np.nan, NUMBERS[:, 0]),
        "few": np.array(["a", "b", "c"])[ROW_INDEX % 3],
        "many": (ROW_INDEX % 75).astype(str),
        "day": pd.date_range("2024", periods=90, tz="UTC"),
        "id": 2**60 + ROW_INDEX % 4,
    }
)
Y = NUMBERS[:, 0] + ROW_INDEX % 3 + ROW_INDEX % 75 % 2 * 5
LABELS = np.array(["low", "mid", "high"], dtype=object)[np.digitize(Y, [5, 10])]
SMALL_FOREST = {"n_estimators": 3, "min_samples_leaf": 4, "bootstrap": True, "random_state": 0}

# name: model, X, y
CASES = {
    "random-forest-regressor": (hr.RandomForestRegressor(**SMALL_FOREST), TABLE, Y),
    "random-forest-classifier": (hr.RandomForestClassifier(class_weight={"low": 2}, **SMALL_FOREST), TABLE, LABELS),
    "extra-trees-regressor": (hr.ExtraTreesRegressor(**SMALL_FOREST), TABLE[["many"]], np.column_stack([Y, -Y])),
    "extra-trees-classifier": (
        hr.ExtraTreesClassifier(**{**SMALL_FOREST, "n_estimators": 12}),
        sparse.csr_array(NUMBERS[:, 1:]),
        Y > 7,
    ),
    "honest-forest": (
        hr.RandomForestClassifier(
            **{**SMALL_FOREST, "n_estimators": 10}, honest=True, class_weight="balanced_subsample"
        ),
        TABLE,
        LABELS,
    ),
    "bagging-regressor": (hr.BaggingRegressor(hr.RandomForestRegressor(1, max_depth=2), 3, random_state=0), TABLE, Y),
    "bagging-classifier": (hr.BaggingClassifier(n_estimators=3, max_features=3, random_state=0), TABLE, LABELS),
    "unsupervised-forest": (hr.UnsupervisedForest(4, min_samples_leaf=10, random_state=0), TABLE, None),
    "imputer": (hr.ForestImputer(3, min_samples_leaf=4, random_state=0), TABLE, None),
    "gaussian-process": (
        hr.GaussianProcessRegressor(
            K.RBF(columns=[0]) * K.Matern() + K.OrnsteinUhlenbeck(1.0) + K.Constant(), noise=0.5, optimize="map"
        ),
        NUMBERS,
        Y,
    ),
    "gaussian-process-of-a-table": (
        hr.GaussianProcessRegressor(
            K.Periodic(1.0, timedelta(days=7), columns="day", bounds={"length_scale": (0.1, 10)})
            * K.Matern(nu=0.8, columns="x")
            + K.Wiener(columns="day", origin=datetime(2023, 12, 1, tzinfo=UTC)) * K.Categorical()
            + (K.RationalQuadratic(columns="x") + K.Spherical(columns="x")) * K.Linear(columns="x")
            + K.Polynomial(columns="x") * K.BrownianBridge(10.0, columns="x")
            + K.NeuralNetwork(columns="x") * K.FractionalBrownian(columns="x")
            + K.White(),
            trend="linear",
        ),
        TABLE[["x", "few", "day"]].dropna()[:25],
        np.column_stack([Y, Y % 3])[:25],
    ),
    "state-space": (hr.GaussianProcessRegressor(K.Matern(columns=0), solver="state_space", optimize="map"), NUMBERS, Y),
    "vecchia": (hr.GaussianProcessRegressor(solver="vecchia", n_neighbors=5, optimize="map"), NUMBERS, Y),
    "inducing": (hr.GaussianProcessRegressor(solver="inducing", n_inducing=9, optimize="map"), NUMBERS, Y),
    "experts": (hr.GaussianProcessExperts(n_experts=3, optimize="map"), TABLE[["few", "day"]], Y),
    "gp-classifier": (hr.GaussianProcessClassifier(), NUMBERS[:40], LABELS[:40]),
    "gp-ordinal": (hr.GaussianProcessOrdinal(order=["low", "mid", "high"]), NUMBERS[:40], LABELS[:40]),
    "gp-poisson": (hr.GaussianProcessPoisson(solver="inducing", n_inducing=9), NUMBERS, Y.round()),
    "cokriging": (
        hr.CoKrigingRegressor(optimize="map"),
        NUMBERS[:30],
        np.c_[Y, np.where(ROW_INDEX % 2, np.nan, -(Y**0.5))][:30],
    ),
    "field": (
        hr.GaussianProcessRegressor(K.CurlFree() + K.DivergenceFree(), optimize="map"),
        NUMBERS[:20],
        np.c_[Y, Y % 3][:20],
    ),
    "gradients": (hr.GaussianProcessRegressor(trend="linear", optimize="map"), NUMBERS[:20], Y[:20]),
    "oblique-linear-forest": (hr.RandomForestRegressor(split="oblique", leaf="linear", **SMALL_FOREST), TABLE, Y),
    "logistic-forest": (hr.RandomForestClassifier(leaf="logistic", **SMALL_FOREST), TABLE, LABELS),
    "naive-bayes-forest": (hr.ExtraTreesClassifier(leaf="naive_bayes", **SMALL_FOREST), NUMBERS, Y > 7),
    "kernel-forest": (hr.KernelForestRegressor(10, partition="uniform", random_state=0), NUMBERS, Y),
}


def fit_model(name):
    model, X, y = CASES[name]
    if name == "gradients":
        return clone(model).fit(X, y, gradients=np.cos(X))
    return clone(model).fit(X, y)


def compute_predictions(model, X):
    """Return the values that the stored state determines. Intervals are omitted, so that their method can improve."""
    if isinstance(model, hr.UnsupervisedForest):
        return model.dissimilarity(X[:6]).ravel()
    if isinstance(model, hr.ForestImputer):
        return model.transform(X)["x"].to_numpy()[::11]
    if isinstance(model, hr.GaussianProcessExperts):
        return np.r_[np.ravel(model.predict(X[::7], return_std=True)), model.predict_gates(X[::7]).ravel()]
    if isinstance(model, hr.GaussianProcessRegressor) and isinstance(X, pd.DataFrame):
        return np.r_[np.ravel(model.loo()), np.ravel(model.predict(X[:3], return_std=True)), model.kernel_[1].diag(X)]
    if hasattr(model, "predict_latent"):
        return np.r_[
            np.ravel(model.predict_latent(X[:9], return_std=True)),
            np.ravel(getattr(model, "predict_proba", model.predict)(X[:9])),
        ]
    if isinstance(model, hr.GaussianProcessRegressor | hr.CoKrigingRegressor):
        return np.r_[np.ravel(model.predict(X[:9] + 0.25, return_std=True)), model.kernel_(X[:3]).ravel()]
    predictions = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)
    if not hasattr(model, "feature_importances_") or hasattr(model, "estimators_features_"):
        return np.r_[predictions[:20].ravel(), model.oob_score_]
    return np.r_[predictions[:20].ravel(), model.oob_score_, model.oob_curve(), model.feature_importances_]


def compute_derived_values(model, X):
    """Return the arrays that a model computes from its stored state on first use."""
    evaluators = {
        "shap_values": lambda method: method(X[:3]),
        "weights": lambda method: method(X[:3]).toarray(),
        "outlier_score": lambda method: method(X[:3]),
        "predict_set": lambda method: method(X[:9], 0.7),
        "predict_quantiles": lambda method: method(X[:3], [0.2, 0.7]),
    }
    if getattr(model, "leaf", "constant") != "constant":
        del evaluators["shap_values"]
    values = [evaluate(getattr(model, name)) for name, evaluate in evaluators.items() if hasattr(model, name)]
    if getattr(model, "n_estimators", 0) >= 10:
        values.append(model.predict_interval(X[:3], of="mean"))
    return values


if __name__ == "__main__":
    for name, (_, X, _) in CASES.items():
        path = MODEL_DIRECTORY / f"{name}.v{VERSION}.hr"
        if not path.exists():
            model = fit_model(name)
            hr.save(model, path)
            np.savetxt(path.with_suffix(".txt"), compute_predictions(model, X))
