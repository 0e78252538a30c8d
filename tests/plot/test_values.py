"""The plotted coordinates equal the values that the models and scikit-learn compute."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import hedgerow as hr

pytestmark = pytest.mark.usefixtures("close_figures")


def test_partial_dependence_draws_mean_probability(rng):
    X = rng.normal(size=(120, 2))
    y = X[:, 0] * X[:, 1] + X[:, 0] > 0
    forest = hr.RandomForestClassifier(20).fit(X, y)
    grid, actual = hr.plot.partial_dependence(forest, X, 0, n_curves=0).lines[0].get_data()
    expected = []
    for value in grid:
        queries = np.column_stack([np.full(len(X), value), X[:, 1]])
        expected.append(forest.predict_proba(queries)[:, 1].mean())
    assert_allclose(actual, expected)


def test_partial_dependence_grid_of_discrete_column_has_only_observed_values(rng):
    X = pd.DataFrame({"rooms": rng.integers(3, size=400), "flag": (np.arange(400) == 7).astype(int)})
    y = np.where(X["rooms"] == 1, "yes", "no")
    model = make_pipeline(OneHotEncoder(), RidgeClassifier()).fit(X, y)
    grid, scores = hr.plot.partial_dependence(model, X, "rooms", n_curves=0).lines[0].get_data()
    assert_allclose(grid, [0, 1, 2], atol=0.05)
    assert_allclose(scores, [-1, 1, -1], atol=0.05)
    assert list(hr.plot.partial_dependence(model, X, "flag").lines[0].get_xdata()) == [0, 1]


def test_fit_draws_predictions_and_intervals(rng):
    X = rng.normal(size=(120, 2))
    gp = hr.GaussianProcessRegressor().fit(X[:, :1], X.sum(axis=1))
    ax = hr.plot.fit(gp, X[:, 0], confidence_level=0.8, of="mean")
    grid, means = ax.lines[0].get_data()
    assert_allclose(means, gp.predict(grid[:, None]))
    band_bounds = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose(np.unique(band_bounds), np.unique(gp.predict_interval(grid[:, None], 0.8, of="mean")))


def test_roc_and_precision_recall_curves_match_scikit_learn(rng):
    y_true = rng.random(150) < 0.4
    y_score = (y_true + rng.normal(size=150)).round(1)

    grid, actual = hr.plot.roc(y_true, y_score).lines[0].get_data()
    false_positive_rates, true_positive_rates, _ = metrics.roc_curve(y_true, y_score)
    assert_allclose(actual, np.interp(grid + 1e-13, false_positive_rates, true_positive_rates), atol=1e-9)

    grid, actual = hr.plot.precision_recall(y_true, y_score).lines[0].get_data()
    precisions, recalls, _ = metrics.precision_recall_curve(y_true, y_score)
    assert_allclose(actual[1::20], [precisions[recalls >= recall][-1] for recall in grid[1::20]])
