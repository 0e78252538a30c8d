"""Data sets and estimators that several forest tests share."""

import numpy as np

import hedgerow as hr

FOREST_NAMES = ["RandomForestRegressor", "RandomForestClassifier", "ExtraTreesRegressor", "ExtraTreesClassifier"]
CRITERIA = ["squared_error", "absolute_error", "poisson", "gini", "entropy"]
VARIANT_REGRESSORS = [
    hr.RandomForestRegressor(split="oblique"),
    hr.RandomForestRegressor(leaf="linear"),
    hr.RandomForestRegressor(leaf="linear", split="oblique", honest=True),
    hr.ExtraTreesRegressor(leaf="linear", split="oblique", bootstrap=True),
    hr.KernelForestRegressor(partition="breiman"),
    hr.KernelForestRegressor(partition="centered"),
    hr.KernelForestRegressor(partition="uniform"),
]


def is_classification_criterion(criterion):
    return criterion in ("gini", "entropy")


def get_forest_class(is_classification, family="RandomForest"):
    suffix = "Classifier" if is_classification else "Regressor"
    return getattr(hr, family + suffix)


def make_criterion_data(rng, criterion, n_rows, n_outputs=1, n_classes=4):
    """Return float32 features, and positive targets or their quantile bins, as `criterion` requires."""
    X = rng.normal(size=(n_rows, 4)).astype(np.float32)
    y = np.exp(X[:, :n_outputs] / 2 + X[:, 3:] / 3 + rng.normal(size=(n_rows, n_outputs)) / 2)
    if is_classification_criterion(criterion):
        bin_edges = np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1])
        y = np.digitize(y, bin_edges)
    if n_outputs == 1:
        y = y[:, 0]
    return X, y


def make_coin_flip_data(rng):
    """Return noise features, balanced binary labels that are independent of them, and queries."""
    X = rng.random((1500, 5))
    y = np.arange(1500) % 2
    queries = rng.random((2000, 5))
    return X, y, queries


def make_single_tree(criterion, family="RandomForest", **parameters):
    """Return an unfitted forest of one tree that, by default, uses every row and column."""
    forest_class = get_forest_class(is_classification_criterion(criterion), family)
    defaults = {"bootstrap": False, "max_features": None, "random_state": 0}
    return forest_class(1, criterion=criterion, **(defaults | parameters))


def fit_single_tree(X, y, forest_class=hr.RandomForestRegressor, **parameters):
    return forest_class(1, bootstrap=False, max_features=None, random_state=0, **parameters).fit(X, y)


def predict_channels(model, X):
    """Return a column for each real output, or for each class of each output."""
    if not hasattr(model, "classes_"):
        predictions = model.predict(X)
        return predictions.reshape(len(predictions), -1)
    probabilities = model.predict_proba(X)
    return np.hstack(probabilities) if isinstance(probabilities, list) else probabilities
