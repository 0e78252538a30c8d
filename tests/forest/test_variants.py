"""Behavior that oblique splits, model leaves and kernel forests have in common."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone

import hedgerow as hr
from hedgerow import KernelForestRegressor, RandomForestClassifier, RandomForestRegressor
from tests.helpers.forest_cases import VARIANT_REGRESSORS


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(leaf="linear"), KernelForestRegressor(partition="centered")], ids=repr
)
def test_zero_weight_rows_do_not_affect_column_scaling(rng, model):
    X = rng.normal(size=(500, 2))
    y = X.sum(axis=1)
    has_weight = np.arange(500) >= 200
    with_outliers = np.where(has_weight[:, None], X, 1e6 * X)
    model = clone(model).set_params(random_state=0)
    expected = model.fit(X, y, has_weight).predict(X)
    actual = model.fit(with_outliers, y, has_weight).predict(X)
    assert np.std(actual - expected) < 0.1


@pytest.mark.parametrize("model", VARIANT_REGRESSORS[:5], ids=repr)
def test_mixed_frame_gives_same_predictions_on_any_thread_count(rng, model):
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400)),
            "label": rng.choice(list("abc"), 400),
            "day": pd.Timestamp("2030") + pd.to_timedelta(rng.integers(900, size=400), "D"),
            "count": pd.array([None, *rng.integers(9, size=399)], "Int64"),
            "extreme": np.r_[np.inf, 1e300, rng.random(398)],
        }
    )
    y = X.x.fillna(0) + (X.label == "b") + X.day.dt.year - 2030
    queries = X.iloc[:, ::-1]
    model = clone(model).set_params(random_state=0)
    serial = model.set_params(n_jobs=1).fit(X[2:], y[2:]).predict(queries)
    parallel = model.set_params(n_jobs=2).fit(X[2:], y[2:]).predict(queries)
    assert_array_equal(serial, parallel)
    assert np.isfinite(serial).all()
    assert np.std((serial - y)[2:]) < 0.4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: RandomForestRegressor(leaf="logistic").fit(X, y), "leaf"),
        (lambda X, y: RandomForestClassifier(split="curved").fit(X, y), "split"),
        (lambda X, y: RandomForestRegressor(leaf="linear", criterion="poisson").fit(X, y), "criterion='poisson'"),
        (lambda X, y: RandomForestRegressor(split="oblique", monotonic_cst=[1, 0]).fit(X, y), "monotonic_cst"),
        (lambda X, y: RandomForestRegressor(split="oblique").fit(sparse.csr_array(X), y), "sparse"),
        (lambda X, y: RandomForestClassifier(leaf="logistic").fit(X, np.c_[y, y]), "several outputs"),
        (lambda X, y: RandomForestRegressor(3, leaf="linear", warm_start=True).fit(X, y).fit(X, y), "warm_start needs"),
        (lambda X, y: RandomForestRegressor(split="oblique").fit(X, y).shap_values(X), "split='axis'"),
        (lambda X, y: hr.importance(RandomForestRegressor(leaf="linear").fit(X, y), X, y), "leaf='constant'"),
        (lambda X, y: KernelForestRegressor(partition="centered").fit(X * [1, np.nan], y), "NaN"),
        (
            lambda X, y: KernelForestRegressor(partition="uniform").fit(pd.DataFrame({"a": list("abc") * 10}), y),
            "labels",
        ),
        (lambda X, y: KernelForestRegressor(partition="uniform", depth=99).fit(X, y), "depth"),
        (lambda X, y: KernelForestRegressor(bootstrap=False).fit(X, y).predict_interval(X), "bootstrap=True"),
    ],
)
def test_unsupported_combination_is_named_in_error(rng, call, message):
    with pytest.raises(ValueError, match=message):
        call(rng.random((30, 2)), np.arange(30) % 2)
