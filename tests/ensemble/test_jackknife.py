"""The standard errors of `of="mean"`. Their sampling properties are tested in tests/statistical."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1

import hedgerow as hr
from hedgerow import _core


@pytest.mark.parametrize(("n_members", "n_rows"), [(3, 5), (10, 70), (37, 1500)])
def test_gram_matrices_and_quadratic_forms_match_dense_algebra(rng, n_members, n_rows):
    counts = rng.poisson(size=(n_members, n_rows)).astype(np.uint8)
    scores = counts + 0.5 * (counts > 0) - 1.25
    gram = _core.compute_count_gram(counts.T, in_bag_bonus=0.5, mean_score=1.25, n_threads=2)
    assert_allclose(gram, scores @ scores.T)

    predictions = 1e3 + rng.normal(size=(n_members, n_rows))
    stds = predictions.std(axis=0, ddof=1)
    z_scores = (predictions - predictions.mean(axis=0)) / stds
    forms = np.einsum("bq,bc,cq->q", z_scores, gram, z_scores)
    assert_allclose(_core.compute_quadratic_forms(predictions, gram, n_threads=2), [stds, forms])

    predictions[2:][counts[2:] > 0] = np.nan
    z_scores = np.nan_to_num((predictions - np.nanmean(predictions, axis=0)) / np.nanstd(predictions, axis=0, ddof=1))
    assert_allclose(_core.compute_prediction_gram(predictions, n_threads=2), z_scores @ z_scores.T, atol=1e-8)


def test_duplicates_within_groups_do_not_shrink_the_standard_errors():
    X, y = make_friedman1(300, noise=1, random_state=0)
    groups = np.repeat(np.arange(200), 5)
    original = hr.RandomForestRegressor(random_state=0, max_depth=4).fit(X[:200], y[:200])
    duplicated = hr.RandomForestRegressor(random_state=0, max_depth=4).fit(X[groups], y[groups], groups=groups)
    _, original_errors = original.predict(X[200:], return_std=True, of="mean")
    _, duplicated_errors = duplicated.predict(X[200:], return_std=True, of="mean")
    assert np.median(duplicated_errors / original_errors) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("n_classes", [1, 2, 5])
def test_probabilities_have_positive_standard_errors_and_intervals_in_the_unit_interval(rng, n_classes):
    X = rng.uniform(size=(200, 3))
    forest = hr.RandomForestClassifier(random_state=0).fit(X, np.floor(X[:, 0] * n_classes))
    probabilities, standard_errors = forest.predict_proba(X, return_std=True)
    intervals = forest.predict_interval(X)
    assert_array_equal(probabilities, forest.predict_proba(X))
    assert standard_errors.shape == probabilities.shape == intervals.shape[:2]
    assert standard_errors.min() > 0
    assert ((intervals >= 0) & (intervals <= 1)).all()
    assert ((intervals[..., 0] <= probabilities) & (probabilities <= intervals[..., 1])).all()
