"""The statistical properties of `importance`: its standard errors, and what each method attributes to a column."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1

import hedgerow as hr
from tests.helpers.ensemble_data import simulate_mixed_regression

pytestmark = pytest.mark.simulation

METHODS = ["permutation", "conditional", "corrected_impurity"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("forest_type", [hr.RandomForestRegressor, hr.RandomForestClassifier])
def test_every_method_separates_signal_from_noise_on_any_thread_count(rng, method, forest_type):
    X, y = simulate_mixed_regression(rng, 1000)
    if forest_type is hr.RandomForestClassifier:
        y = np.digitize(y, [0, 2])
    forest = forest_type(random_state=0).fit(X, y)
    result = hr.importance(forest, X, y, method, rng=0)
    assert (result.mean[:2] > 5 * result.standard_error[:2]).all()
    assert (np.abs(result.mean[2:]) < 0.03 * result.mean[0]).all()
    assert_array_equal(hr.importance(forest.set_params(n_jobs=1), X, y, method, rng=0).mean, result.mean)


@pytest.mark.parametrize(
    ("method", "metric"), [*((method, None) for method in METHODS), ("permutation", "explained_variance")]
)
def test_standard_errors_match_the_variation_over_test_sets(method, metric):
    X_train, y_train = make_friedman1(500, 6, noise=1, random_state=99)
    forest = hr.RandomForestRegressor(30, min_samples_leaf=3, random_state=0).fit(X_train, y_train)
    means = []
    standard_errors = []
    for seed in range(90):
        X, y = make_friedman1(200, 6, noise=1, random_state=seed)
        result = hr.importance(forest, X, y, method, metric, column_groups=[[0], [3], [5]], rng=seed)
        means.append(result.mean)
        standard_errors.append(result.standard_error)
    ratios = np.mean(standard_errors, axis=0) / np.std(means, axis=0)
    assert (ratios > 0.75).all()
    assert (ratios < 1.6).all()


def test_conditional_importance_discounts_a_correlated_proxy_but_not_an_independent_cause(rng):
    X = rng.normal(size=(2000, 3))
    X[:, 1] = X[:, 0] + 0.3 * X[:, 1]
    y = X[:, 0] + X[:, 2] + 0.3 * rng.normal(size=2000)
    forest = hr.RandomForestRegressor(max_features=1, random_state=0).fit(X, y)
    marginal = hr.importance(forest, X, y, "permutation", rng=0).mean
    conditional = hr.importance(forest, X, y, "conditional", rng=0).mean
    assert marginal[1] > 0.15
    assert conditional[1] < 0.02 < conditional[0]
    assert conditional[2] == pytest.approx(marginal[2], rel=0.1)
    grouped = hr.importance(forest, X, y, "conditional", column_groups=[[0, 1]], rng=0)
    assert grouped.names == ["x0 + x1"]
    assert grouped.mean[0] == pytest.approx(2, rel=0.15)


def test_corrected_impurity_is_zero_for_continuous_noise(rng):
    X = np.column_stack([rng.integers(2, size=3000), rng.normal(size=3000)])
    y = (X[:, 0] == 1) ^ (rng.random(3000) < 0.3)
    forest = hr.RandomForestClassifier(random_state=0).fit(X, y)
    assert forest.feature_importances_[1] > 0.8
    expected_gini_decrease = 0.5 - 2 * 0.3 * 0.7
    result = hr.importance(forest, X, y, "corrected_impurity", rng=0)
    assert_allclose(result.mean, [expected_gini_decrease, 0], atol=0.015)


@pytest.mark.parametrize("n_categories", [3, 30, 100])
def test_duplicated_categorical_column_has_no_conditional_importance(rng, n_categories):
    codes = rng.integers(n_categories, size=2000)
    X = pd.DataFrame(
        {"city": codes.astype(str), "code": (n_categories - codes).astype(str), "noise": rng.normal(size=2000)}
    )
    y = 2 * rng.normal(size=n_categories)[codes] + rng.normal(size=2000)
    forest = hr.RandomForestRegressor(random_state=0).fit(X, y)
    marginal = hr.importance(forest, X, y, "permutation", rng=0).mean
    conditional = hr.importance(forest, X, y, "conditional", rng=0).mean
    assert conditional[:2].sum() < 0.1 * marginal[:2].sum()
