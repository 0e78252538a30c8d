"""Simulated data and coverage checks for the tests of forests' and bagging estimators' uncertainty."""

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

QUANTILE_LEVELS = [0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975]


def is_covered(intervals, y):
    return (intervals[..., 0] <= y) & (y <= intervals[..., 1])


def compute_coverage(intervals, y):
    return is_covered(intervals, y).mean()


def compute_set_coverage(sets, class_indices):
    return sets[np.arange(len(sets)), class_indices].mean()


def draw_homoscedastic_noise(X, rng):
    return 0.2 * rng.normal(size=len(X))


def draw_heteroscedastic_noise(X, rng):
    """The standard deviation increases with the last column."""
    return (0.05 + X[:, -1]) * rng.normal(size=len(X))


def simulate_linear_data(rng, n_rows, draw_noise=draw_homoscedastic_noise, n_columns=2):
    X = rng.uniform(size=(n_rows, n_columns))
    return X, X[:, 0] + draw_noise(X, rng)


def simulate_heteroscedastic_data(rng, n_rows):
    """Column 0 sets the mean, column 1 sets the noise level, and column 2 has no effect."""
    X = rng.uniform(size=(n_rows, 3))
    return X, 3 * X[:, 0] + (0.1 + X[:, 1]) * rng.normal(size=n_rows)


def simulate_imbalanced_classes():
    """Return X_train, y_train, X_test and y_test for four classes, of which class 3 is the rarest."""
    X, y = make_classification(
        12_000, 10, n_informative=5, n_classes=4, weights=[0.6, 0.25, 0.1], flip_y=0.1, random_state=0
    )
    return X[:4000], y[:4000], X[4000:], y[4000:]


def simulate_mixed_regression(rng, n_rows):
    """The first two columns determine y, and the last two have no effect."""
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)),
            "low_cardinality": rng.choice(list("abc"), n_rows),
            "high_cardinality": rng.integers(70, size=n_rows).astype(str),
            "noise": rng.normal(size=n_rows),
        }
    )
    signal = 2 * X["x"].fillna(1).to_numpy() + 2 * (X["low_cardinality"] == "a").to_numpy()
    return X, signal + 0.5 * rng.normal(size=n_rows)


def simulate_shop_data(rng, n_rows, n_shops=5):
    """The column "shop" shifts y by several times the noise, and "color" has no effect."""
    shop_codes = np.minimum(rng.geometric(2 / (n_shops + 2), n_rows), n_shops) - 1
    X = pd.DataFrame({"x": rng.random(n_rows), "shop": [f"shop {code}" for code in shop_codes]})
    X["color"] = rng.choice(["red", "green", "blue"], n_rows)
    return X, X["x"] + 3 * np.sin(2.4 * shop_codes) + 0.3 * rng.normal(size=n_rows)
