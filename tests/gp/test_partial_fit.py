"""Adding rows to a fitted regressor, against a single fit on all rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import make_noisy_sine

GP = hr.GaussianProcessRegressor


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("trend", ["constant", "linear"])
@pytest.mark.parametrize("has_noise_variance", [False, True])
def test_batches_equal_single_fit(rng, noise, trend, has_noise_variance):
    X, y = make_noisy_sine(rng, 300)
    queries = rng.normal(size=(9, 3))
    rows = rng.integers(300, size=400)
    X[rows[:20], 2] = 0  # so the first batch does not identify this column's trend coefficient
    X = X[rows]
    y = y[rows]
    noise_variances = rng.choice([0, 0.2], 400) if has_noise_variance else None
    gp = GP(K.Matern(1.0, nu=1.5), noise=noise, trend=trend, optimize=False)
    for batch in np.split(np.arange(400), [20, 21, 250, 399]):
        gp = pickle.loads(pickle.dumps(gp))
        gp.partial_fit(X[batch], y[batch], noise_variances[batch] if has_noise_variance else None)
    single_fit = clone(gp).fit(X, y, noise_variances)
    assert_allclose(gp.predict(queries, return_std=True), single_fit.predict(queries, return_std=True), rtol=1e-7)
    assert_allclose(gp.loo(), single_fit.loo(), atol=1e-6)
    assert gp.log_marginal_likelihood_value_ == pytest.approx(single_fit.log_marginal_likelihood_value_)


def test_hyperparameters_are_refitted_on_few_rows_or_after_growth(rng):
    X, y = make_noisy_sine(rng, 400)
    gp = GP()
    start = 0
    for stop, optimize, n_rows_fitted in [
        (20, "auto", 20),
        (22, False, 20),
        (23, "auto", 23),
        (300, "auto", 300),
        (370, "auto", 300),
        (375, "auto", 375),
        (376, True, 376),
    ]:
        gp.partial_fit(X[start:stop], y[start:stop], optimize=optimize)
        assert gp.noise_ == GP().fit(X[:n_rows_fitted], y[:n_rows_fitted]).noise_
        assert len(gp.loo()[0]) == stop
        start = stop


def test_first_category_of_missing_column_is_learned(rng):
    X = pd.DataFrame({"x": rng.uniform(0, 6, 340), "site": pd.Series([None] * 300 + ["b"] * 40, dtype="string")})
    y = np.sin(X.x) + 5 * X.site.notna() + 0.1 * rng.normal(size=340)
    gp = GP().fit(X[:300], y[:300])
    assert gp.predict(X[-1:], return_std=True)[1] > 0.3
    assert gp.partial_fit(X[300:], y[300:]).score(X, y) > 0.99


def test_invalid_rows_leave_model_unchanged():
    gp = GP(K.RBF(), noise=0, optimize=False).fit([[0], [1]], [0, 1])
    expected = gp.predict([[0.3]], return_std=True)
    for X, y, message in [
        ([[2], [1]], [0, 5], "Rows 1 and 3"),
        ([[2]], [[1, 2]], "2 outputs"),
        ([[np.nan]], [1], "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            gp.partial_fit(X, y)
    assert_array_equal(gp.predict([[0.3]], return_std=True), expected)
