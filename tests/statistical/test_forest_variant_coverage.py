"""The coverage of intervals and sets from oblique splits, model leaves and kernel forests."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import log_loss

import hedgerow as hr
from tests.helpers.forest_cases import VARIANT_REGRESSORS

pytestmark = pytest.mark.simulation


@pytest.mark.parametrize("model", VARIANT_REGRESSORS, ids=repr)
def test_intervals_cover_and_standard_errors_match_sampling_variance(rng, model):
    queries = rng.random((200, 3))
    model = clone(model)
    coverages = []
    means = []
    standard_errors = []
    for seed in range(10):
        X = rng.random((3000, 3))
        y = 4 * X[:, 0] + np.sin(5 * X[:, 1]) + (0.1 + X[:, 2]) * rng.normal(size=3000)
        model.set_params(random_state=seed).fit(X[:1000], y[:1000])
        low, high = model.predict_interval(X[1000:], 0.9).T
        coverages.append(np.mean((low <= y[1000:]) & (y[1000:] <= high)))
        mean, standard_error = model.predict(queries, return_std=True, of="mean")
        means.append(mean)
        standard_errors.append(standard_error)
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.02)
    assert_allclose(means[-1], model.predict(queries))
    variance_ratio = np.mean(np.square(standard_errors)) / np.var(means, axis=0, ddof=1).mean()
    assert 0.75 < np.sqrt(variance_ratio) < 1.5


@pytest.mark.parametrize("leaf", ["logistic", "naive_bayes"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classification_leaves_reduce_log_loss_and_sets_cover(rng, leaf, n_classes):
    X = rng.normal(size=(5000, 6))
    y = np.argmax(X @ rng.normal(size=(6, n_classes)) + rng.gumbel(size=(5000, n_classes)), axis=1)
    forest = hr.RandomForestClassifier(leaf=leaf, random_state=0).fit(X[:1000], y[:1000])
    baseline = hr.RandomForestClassifier(leaf="constant", random_state=0).fit(X[:1000], y[:1000])
    X_test = X[1000:]
    y_test = y[1000:]
    assert log_loss(y_test, forest.predict_proba(X_test)) < log_loss(y_test, baseline.predict_proba(X_test))
    assert forest.predict_set(X_test, 0.95)[np.arange(4000), y_test].mean() == pytest.approx(0.95, abs=0.02)
    assert forest.oob_score_ == pytest.approx(forest.score(X_test, y_test), abs=0.035)
    assert 0 < forest.predict_proba(X_test[:99], return_std=True)[1].mean() < 0.1
    assert forest.predict_trees(X_test[:5]).shape == (5, 100)
