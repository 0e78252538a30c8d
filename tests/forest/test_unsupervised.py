"""Dissimilarities and outlier scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

import hedgerow as hr


def make_outlier_data(rng, outlier_type):
    """A "marginal" outlier has extreme values, and a "joint" one has an unusual combination of typical values."""
    X = rng.normal(size=(500, 1)) + 0.3 * rng.normal(size=(500, 4))
    if outlier_type == "marginal":
        X[:10] = rng.choice([-1, 1], (10, 4)) * rng.uniform(4, 9, (10, 4))
    else:
        X[:10] = rng.permuted([[1.2, -1.2] * 2] * 10, axis=1)
    is_outlier = np.arange(500) < 10
    return X, is_outlier


def test_dissimilarity_recovers_clusters_of_mixed_table(rng):
    points, labels = make_blobs(300, 3, centers=3, random_state=1)
    X = pd.DataFrame(np.where(rng.random((300, 3)) < 0.03, np.nan, points * [1, 1e6, 1e-6]), columns=list("abc"))
    X["kind"] = np.array(["p", "q", "q", None])[np.where(rng.random(300) < 0.97, labels, 3)]
    distances = hr.UnsupervisedForest(random_state=0).fit(X).dissimilarity(X)
    squareform(distances)  # raises unless the matrix is symmetric with a zero diagonal
    clusters = AgglomerativeClustering(3, metric="precomputed", linkage="average").fit_predict(distances)
    assert adjusted_rand_score(labels, clusters) > 0.9


@pytest.mark.parametrize("outlier_type", ["marginal", "joint"])
def test_outliers_score_high_inside_and_outside_training_set(rng, outlier_type):
    X, is_outlier = make_outlier_data(rng, outlier_type)
    for training_rows in (X, X[10:300]):
        scores = hr.UnsupervisedForest(random_state=0).fit(training_rows).outlier_score(X)
        assert roc_auc_score(is_outlier, scores) > 0.97
        assert np.median(scores[is_outlier]) > 3
        assert abs(np.median(scores[10:300]) - np.median(scores[300:])) < 0.3


def test_unseen_category_is_outlier(rng):
    X = pd.DataFrame({"kind": rng.choice(["a", "b", None], 300), "x": rng.normal(size=300)})
    scores = hr.UnsupervisedForest(random_state=0).fit(X).outlier_score(pd.DataFrame({"kind": ["a", "z"], "x": 0.0}))
    assert scores[0] < 1 < 3 < scores[1]


@pytest.mark.parametrize("n_trees", [2, 200])  # with two trees, a row has fewer than top_k nonzero proximities
def test_sparse_graph_has_nearest_neighbors_and_works_in_sklearn(rng, n_trees):
    X, is_outlier = make_outlier_data(rng, "joint")
    forest = hr.UnsupervisedForest(n_trees, random_state=0).fit(X)
    dense = forest.dissimilarity(X)
    graph = forest.dissimilarity(X, top_k=21)
    assert_array_equal(graph.data.reshape(500, 21), np.sort(dense)[:, :21])
    assert_array_equal(np.take_along_axis(dense, graph.indices.reshape(500, 21), axis=1).ravel(), graph.data)
    assert len(DBSCAN(0.9, metric="precomputed").fit_predict(graph)) == 500
    if n_trees > 2:
        for distances in (dense, graph):
            factors = -LocalOutlierFactor(20, metric="precomputed").fit(distances).negative_outlier_factor_
            assert roc_auc_score(is_outlier, factors) > 0.8


def test_single_gross_error_among_many_columns_is_outlier(rng):
    X = rng.normal(size=(1000, 50))
    forest = hr.UnsupervisedForest(50, random_state=0).fit(X)
    assert np.mean(forest.outlier_score(X) > 3) < 0.03
    assert forest.outlier_score(X[:20] + 12 * np.eye(20, 50)).min() > 3
