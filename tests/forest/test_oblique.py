"""Oblique splits."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import hedgerow as hr


def test_oblique_stump_is_exact_stump_on_column_or_projection(rng):
    X = rng.normal(size=(300, 3)) * [1, 1e3, 1e-3] + 5
    y = np.sin(X @ [1, 1e-3, 1e3]) + 0.1 * rng.normal(size=300)
    forest = hr.RandomForestRegressor(40, split="oblique", max_depth=1, bootstrap=False, random_state=0).fit(X, y)
    scaler, columns, weights = forest._projections
    standardized = (X / 2 - scaler.centers) / scaler.scales
    candidates = np.c_[X, (standardized[:, columns] * weights).sum(axis=2)]
    stump_predictions = np.array(
        [DecisionTreeRegressor(max_depth=1).fit(column, y).predict(column) for column in candidates.T[..., None]]
    )
    for predictions in forest.predict_trees(X).T:
        assert np.abs(stump_predictions - predictions).max(axis=1).min() < 1e-12


def test_projection_importances_are_attributed_to_original_columns(rng):
    X = rng.normal(size=(2000, 6))
    forest = hr.RandomForestRegressor(split="oblique", random_state=0).fit(X, X[:, 1] + X[:, 4])
    importances = forest.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[[1, 4]].min() > 3 * importances[[0, 2, 3, 5]].max()
