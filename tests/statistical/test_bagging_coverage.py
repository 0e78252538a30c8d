"""The coverage of bagging estimators' intervals and sets, and the accuracy of their standard errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import hedgerow as hr
from tests.helpers.ensemble_data import compute_coverage, compute_set_coverage, simulate_heteroscedastic_data

pytestmark = pytest.mark.simulation


@pytest.mark.parametrize(
    "model",
    [
        hr.BaggingRegressor(),
        hr.BaggingRegressor(LinearRegression()),
        hr.BaggingRegressor(KNeighborsRegressor(), 30, max_samples=0.5, bootstrap=False),
        hr.BaggingRegressor(DecisionTreeRegressor(max_depth=5), 30, max_features=2),
    ],
    ids=repr,
)
def test_intervals_cover_and_adapt_to_heteroscedastic_noise(rng, model):
    X, y = simulate_heteroscedastic_data(rng, 5000)
    model.set_params(random_state=0).fit(*simulate_heteroscedastic_data(rng, 3000))
    intervals = model.predict_interval(X, 0.9)
    assert compute_coverage(intervals, y) == pytest.approx(0.9, abs=0.02)
    widths = np.diff(intervals)
    assert np.mean(widths[X[:, 1] > 0.8]) > 1.7 * np.mean(widths[X[:, 1] < 0.2])
    means, stds = model.predict(X, return_std=True)
    assert np.std((y - means) / stds) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("estimator", [None, LogisticRegression(), LinearSVC()])
def test_sets_cover(estimator):
    X, y = make_classification(5000, 8, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
    labels = np.array(list("abc"))[y]
    model = hr.BaggingClassifier(estimator, 30, random_state=0).fit(sparse.csr_array(X[:2000]), labels[:2000])
    assert compute_set_coverage(model.predict_set(X[2000:], 0.9), y[2000:]) > 0.88
    assert model.predict_interval(X[:4]).shape == (4, 3, 2)
    assert model.oob_score_ == pytest.approx(model.score(X[2000:], model.classes_[y[2000:]]), abs=0.04)


def test_few_members_do_not_underestimate_the_standard_error_of_a_linear_model(rng):
    standard_errors = []
    for seed in range(15):
        X = rng.normal(size=(3000, 2))
        y = rng.normal(size=3000)
        model = hr.BaggingRegressor(LinearRegression(), random_state=seed).fit(X, y)
        _, (standard_error,) = model.predict([[0, 0]], return_std=True, of="mean")
        standard_errors.append(standard_error)
    assert_allclose(standard_errors, 3000**-0.5, rtol=0.3)
