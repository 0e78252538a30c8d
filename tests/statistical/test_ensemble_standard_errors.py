"""The sampling properties of forests' standard errors and intervals for `of="mean"`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1

import hedgerow as hr
from tests.helpers.ensemble_data import compute_coverage

pytestmark = pytest.mark.simulation


def predict_standard_errors(forest, X):
    _, standard_errors = forest.predict(X, return_std=True, of="mean")
    return standard_errors


def fit_and_predict_uncertainty(forest, X, y, queries):
    """Return means, standard errors and intervals. A classifier's are for the probability that y > 14."""
    if is_classifier(forest):
        forest.fit(X, y > 14)
        probabilities, standard_errors = forest.predict_proba(queries, return_std=True)
        return probabilities[:, 1], standard_errors[:, 1], forest.predict_interval(queries)[:, 1]
    means, standard_errors = forest.fit(X, y).predict(queries, return_std=True, of="mean")
    return means, standard_errors, forest.predict_interval(queries, of="mean")


def test_many_trees_give_the_textbook_infinitesimal_jackknife():
    n_trees = 3000
    n_rows = 100
    X, y = make_friedman1(130, 5, noise=1, random_state=0)
    forest = hr.RandomForestRegressor(n_trees, min_samples_leaf=10, random_state=0).fit(X[:n_rows], y[:n_rows])
    counts = np.array([np.bincount(rows, minlength=n_rows) for rows in forest.estimators_samples_])
    predictions = forest.predict_trees(X[n_rows:])
    covariances = (predictions - predictions.mean(axis=1, keepdims=True)) @ (counts - 1) / n_trees
    monte_carlo_bias = n_rows * predictions.var(axis=1) / n_trees
    expected = np.sqrt((covariances**2).sum(axis=1) - monte_carlo_bias)
    assert_allclose(predict_standard_errors(forest, X[n_rows:]), expected, rtol=0.2)


@pytest.mark.parametrize(
    ("forest", "n_rows"),
    [
        (hr.RandomForestRegressor(), 1000),
        (hr.RandomForestRegressor(min_samples_leaf=5, max_features=0.5), 300),
        (hr.RandomForestRegressor(400, max_samples=0.3, honest=True), 300),
        (hr.RandomForestClassifier(min_samples_leaf=3), 500),
    ],
    ids=repr,
)
def test_standard_errors_match_the_variation_over_training_sets(forest, n_rows):
    queries, _ = make_friedman1(100, 6, random_state=99)
    results = []
    for seed in range(30):
        X, y = make_friedman1(n_rows, 6, noise=2, random_state=seed)
        results.append(fit_and_predict_uncertainty(forest.set_params(random_state=seed), X, y, queries))
    means, standard_errors, intervals = map(np.array, zip(*results, strict=True))
    assert standard_errors.min() > 0
    assert np.sqrt(np.mean(standard_errors**2) / means.var(axis=0, ddof=1).mean()) == pytest.approx(1, abs=0.25)
    assert compute_coverage(intervals, means.mean(axis=0)) > 0.9


def test_standard_errors_are_corrected_for_the_tree_count_and_independent_of_other_queries():
    X, y = make_friedman1(2300, noise=1, random_state=0)
    small_forest = hr.RandomForestRegressor(100, random_state=0).fit(X[:2000], y[:2000])
    large_forest = hr.RandomForestRegressor(1500, random_state=0).fit(X[:2000], y[:2000])
    queries = X[2000:]
    standard_errors = predict_standard_errors(small_forest, queries)
    assert standard_errors.min() > 0
    assert np.median(standard_errors / predict_standard_errors(large_forest, queries)) == pytest.approx(1, abs=0.3)
    assert_array_equal(predict_standard_errors(small_forest, queries[70:71]), standard_errors[70:71])
    _, observation_stds = small_forest.predict(queries, return_std=True)
    assert (standard_errors < observation_stds).all()


def test_honest_intervals_cover_the_true_mean_of_a_slowly_varying_function(rng):
    queries = rng.uniform(0.1, 0.9, size=(50, 2))
    coverages = []
    for seed in range(30):
        X = rng.uniform(size=(1000, 2))
        y = X[:, 0] + rng.normal(size=1000)
        forest = hr.RandomForestRegressor(200, honest=True, min_samples_leaf=5, random_state=seed).fit(X, y)
        coverages.append(compute_coverage(forest.predict_interval(queries, of="mean"), queries[:, 0]))
    assert 0.92 < np.mean(coverages) < 0.995
