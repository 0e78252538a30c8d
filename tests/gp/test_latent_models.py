"""The classifier, the ordinal model and the count model: their inputs, edge cases and errors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import gaussian_process as sklearn_gp
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import scale

import hedgerow as hr
from tests.helpers.gaussian_processes import LINK_ERRORS, compute_latent_function, sample_ordinal_classes

Classifier = hr.GaussianProcessClassifier
Ordinal = hr.GaussianProcessOrdinal
Poisson = hr.GaussianProcessPoisson


@pytest.mark.parametrize("gamma_shape", [0.1, 0.5, None])
def test_overdispersed_counts_preserve_mean(rng, gamma_shape):
    X = rng.random((400, 2))
    if gamma_shape:
        y = rng.poisson(10 * rng.gamma(gamma_shape, 1 / gamma_shape, 400))
    else:  # zero-inflated
        y = rng.poisson(50, 400) * (rng.random(400) < 0.2)
    model = Poisson().fit(X, y)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.15)
    if gamma_shape:
        assert model.dispersion_ == pytest.approx(1 / gamma_shape, rel=0.3)


def test_extrapolated_counts_are_finite(rng):
    X = rng.random((150, 2))
    model = Poisson().fit(X, rng.poisson(1e6 * np.exp(compute_latent_function(X))))
    assert model.predict([[99, 99]])[0] < 7.4 * np.exp(model.predict_latent([[99, 99]])[0])
    assert np.isfinite(model.predict([[99, 99]], return_std=True)).all()
    assert model.predict_interval([[99, 99]])[0, 0] == 0


def test_score_requires_exposure_if_fit_had_it(rng):
    X = rng.random((150, 2))
    exposure = 10 ** rng.uniform(0, 3, 150)
    y = rng.poisson(exposure * np.exp(compute_latent_function(X)))
    with sklearn.config_context(enable_metadata_routing=True):
        assert cross_val_score(Poisson(), X, y, params={"exposure": exposure}, cv=3).min() > 0.95
    with pytest.raises(ValueError, match="needs them too"):
        Poisson().fit(X, y, exposure).score(X, y)


def test_count_fit_is_independent_of_units_and_row_order(rng):
    X = rng.random((150, 2))
    exposure = rng.uniform(1, 9, 150)
    order = rng.permutation(150)
    y = rng.poisson(exposure * np.exp(compute_latent_function(X)))
    expected = Poisson().fit(X, y, exposure).predict(X, return_std=True, exposure=exposure)
    transformed = Poisson().fit(X[order] * 1e3, y[order], 1e6 * exposure[order])
    assert_allclose(transformed.predict(X * 1e3, return_std=True, exposure=1e6 * exposure), expected, rtol=1e-4)


def test_multiclass_log_loss_is_at_most_scikit_learns():
    train_X, test_X, train_y, test_y = train_test_split(*load_wine(return_X_y=True), random_state=0, test_size=0.4)
    scaled_train_X, scaled_test_X = np.split(scale(np.r_[train_X, test_X]), [len(train_X)])
    baseline = sklearn_gp.GaussianProcessClassifier(1.0 * sklearn_gp.kernels.RBF()).fit(scaled_train_X, train_y)
    model = Classifier().fit(train_X, train_y)
    assert log_loss(test_y, model.predict_proba(test_X)) <= log_loss(test_y, baseline.predict_proba(scaled_test_X))
    assert model.predict_latent(test_X, return_std=True)[1].shape == (len(test_X), 3)


@pytest.mark.parametrize("link", LINK_ERRORS)
def test_separable_and_rare_classes_get_calibrated_probabilities(rng, link):
    X = np.linspace(0, 1, 200)[:, None]
    assert Classifier(link=link).fit(X, X[:, 0] > 0.5).predict_proba([[0.1], [0.9]]).diagonal().min() > 0.9
    X = rng.random((2000, 2))
    y = np.arange(2000) < 4
    assert Classifier(link=link).fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.002, rel=0.5)


@pytest.mark.parametrize(
    "create_y_and_order",
    [
        lambda y, order: (pd.Series(pd.Categorical(y, order, ordered=True)), None),
        lambda y, order: (pd.Categorical(y, ["none", *order], ordered=True), None),
        lambda y, order: (pl.Series(y, dtype=pl.Enum(order)), None),
        lambda y, order: (y, order),
    ],
)
def test_class_order_comes_from_dtype_or_argument(rng, create_y_and_order):
    X = rng.random((120, 1))
    labels = ["poor", "fair", "good", "fine", "best"]
    class_indices = sample_ordinal_classes(rng, X)
    y, order = create_y_and_order([labels[index] for index in class_indices], labels)
    model = Ordinal(order=order).fit(X, y)
    assert_array_equal(model.order_, labels)
    assert_allclose(model.predict_proba(X), Ordinal().fit(X, class_indices).predict_proba(X)[:, np.argsort(labels)])


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Classifier(), [1] * 6, "one class"),
        (Classifier(), [0.5, 1] * 3, "continuous"),
        (Classifier(link="tanh"), [0, 1] * 3, "link"),
        (Classifier(solver="vecchia"), [0, 1] * 3, "solver"),
        (Classifier(optimize="mcmc"), [0, 1] * 3, "optimize"),
        (Classifier(trend="linear"), [0, 1] * 3, "trend"),
        (Ordinal(), list("abcabc"), "Pass order="),
        (Ordinal(order=["a", "b"]), list("abcabc"), "does not for 'c'"),
        (Poisson(), [1, 2, -1] * 2, "row 2 has -1"),
        (Poisson(), [0] * 6, "all 0"),
    ],
    ids=repr,
)
def test_invalid_input_raises_and_leaves_model_unfitted(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.arange(6)[:, None], y)
    assert not hasattr(model, "kernel_")
