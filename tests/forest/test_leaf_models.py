"""Linear, logistic and naive Bayes leaves, compared with reference implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LogisticRegression

import hedgerow as hr


def fit_reference_ridge(design, y, prior_coefficients, relevances):
    """Return the fitted values and coefficients under the penalty with the highest marginal likelihood."""
    centered = design - design.mean(axis=0)
    residuals = y - y.mean() - centered @ prior_coefficients
    gram = centered * (relevances / (design.var(axis=0) + 0.05)) @ centered.T

    def compute_deviance(covariance):
        quadratic_form = residuals @ np.linalg.solve(covariance, residuals)
        return np.linalg.slogdet(covariance)[1] + (len(y) - 1) * np.log(quadratic_form)

    covariances = [np.eye(len(y)) + gram / penalty for penalty in (100, 10, 1, 0.1, 0.001)]
    fitted_values = y - np.linalg.solve(min(covariances, key=compute_deviance), residuals)
    coefficients = np.linalg.lstsq(centered, fitted_values - y.mean())[0]
    return fitted_values, coefficients


def predict_reference_logistic(design, labels):
    scaled = design / np.sqrt(design.var(axis=0) + 0.05)
    return LogisticRegression(tol=1e-10).fit(scaled, labels).predict_proba(scaled)


def predict_reference_naive_bayes(design, labels, n_classes):
    log_joints = []
    for label in range(n_classes):
        class_rows = design[labels == label]
        count = len(class_rows)
        variance = (count * class_rows.var(axis=0) + 5 * design.var(axis=0)) / (count + 5) + 1e-3
        log_densities = stats.norm.logpdf(design, class_rows.mean(axis=0), variance**0.5)
        log_joints.append(np.log(count) + log_densities.sum(axis=1))
    return softmax(log_joints, axis=0).T


def test_linear_leaves_match_reference_ridge():
    X, y = make_friedman1(300, 6, noise=1, random_state=0)
    forest = hr.RandomForestRegressor(1, leaf="linear", min_samples_leaf=25, bootstrap=False, random_state=0).fit(X, y)
    design = forest._fitted.design
    leaves = forest.apply(X)[:, 0]
    _, root_coefficients = fit_reference_ridge(design, y, np.zeros(6), 1)
    relevances = 0.05 + np.sqrt(6 * forest._fitted.sum_importances())
    assert len(set(leaves)) > 5
    for leaf in set(leaves):
        rows = leaves == leaf
        expected, _ = fit_reference_ridge(design[rows], y[rows], root_coefficients, relevances)
        assert_allclose(forest.predict(X[rows]), expected, rtol=1e-8)


def test_linear_leaves_are_robust_to_skewed_columns_and_sentinels(rng):
    X = np.exp(2 * rng.normal(size=(2500, 3)))
    y = np.log(X).sum(axis=1)
    forest = hr.RandomForestRegressor(leaf="linear", random_state=0)
    assert forest.fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.9
    X = np.log(X)
    X[:3, 0] = -9999
    assert forest.fit(X[:500], y[:500]).oob_score_ > 0.9


@pytest.mark.parametrize("leaf", ["logistic", "naive_bayes"])
def test_classification_leaves_match_reference_models(rng, leaf):
    X = rng.normal(size=(500, 3))
    y = np.argmax(np.c_[X, X[:, 0] * X[:, 1]] + rng.gumbel(size=(500, 4)), axis=1)
    forest = hr.RandomForestClassifier(1, leaf=leaf, min_samples_leaf=100, bootstrap=False, random_state=0).fit(X, y)
    leaves = forest.apply(X)[:, 0]
    for leaf_index in np.unique(leaves):
        rows = leaves == leaf_index
        design = forest._fitted.design[rows]
        actual = forest.predict_proba(X[rows])
        if leaf == "logistic":
            assert_allclose(actual, predict_reference_logistic(design, y[rows]), atol=0.01)
        else:
            assert_allclose(actual, predict_reference_naive_bayes(design, y[rows], n_classes=4), atol=1e-10)
