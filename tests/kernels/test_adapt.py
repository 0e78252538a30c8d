"""The adaptation of scikit-learn's kernels to X and y of any scale."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Hyperparameter,
    Kernel,
    Matern,
    PairwiseKernel,
    RationalQuadratic,
    WhiteKernel,
)
from sklearn.metrics import r2_score

import hedgerow as hr
from hedgerow import GaussianProcessRegressor
from hedgerow import kernels as K

X = np.linspace(0, 10, 30)[:, None]
X_TEST = np.linspace(0, 10, 101)[:, None]
Y = 10 * np.sin(X[:, 0])
Y_TEST = 10 * np.sin(X_TEST[:, 0])
NOISY_Y = Y + np.random.default_rng(0).normal(size=len(Y))
KERNELS = [
    RBF(),
    Matern(),
    RationalQuadratic(),
    ExpSineSquared(),
    ConstantKernel() * RBF() + WhiteKernel(),
    RBF() + WhiteKernel(0.1),
    RBF() + DotProduct(),
    DotProduct() + RBF(),
    ConstantKernel() + RBF(),
    RBF() * ExpSineSquared(),
    ConstantKernel() * (RBF() + Matern() + WhiteKernel()),
    ConstantKernel(1, (1e-3, 1e3)) * RBF(10, (1e-2, 1e2)) + WhiteKernel(1, (1e-10, 10)),
    K.Linear() + RBF(),
]


class Cauchy(Kernel):
    """Has no native equivalent, and names a hyperparameter as `K.Custom` does."""

    hyperparameter_length_scale = Hyperparameter("length_scale", "numeric", (1e-5, 1e5))
    hyperparameter_variance = Hyperparameter("variance", "numeric", (1e-5, 1e5))

    def __init__(self, length_scale=1.0, variance=1.0):
        self.length_scale = length_scale
        self.variance = variance

    def __call__(self, X, Y):
        return self.variance / (1 + ((X - Y.T) / self.length_scale) ** 2)

    def diag(self, X):
        return np.full(len(X), self.variance)

    def is_stationary(self):
        return True


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize(
    ("x_scale", "y_scale", "y_offset"), [(1, 1e-8, 0), (1, 1, 1e6), (1, 1e8, -1e3), (1e8, 1, 0), (1e-8, 1e4, 0)]
)
def test_fit_is_accurate_at_any_scale(kernel, x_scale, y_scale, y_offset):
    gp = GaussianProcessRegressor(kernel).fit(X * x_scale, (Y + y_offset) * y_scale)
    assert gp.score(X_TEST * x_scale, (Y_TEST + y_offset) * y_scale) > 0.999


@pytest.mark.parametrize(
    ("kernel", "degree"),
    [
        (DotProduct(), 1),
        (DotProduct(0), 1),
        (DotProduct(1e-8, "fixed"), 1),
        (1.0 * DotProduct() ** 2 + WhiteKernel(), 2),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e-8, 1e8), (1e8, 1e-8)])
def test_dot_products_fit_at_any_scale(kernel, degree, x_scale, y_scale):
    gp = GaussianProcessRegressor(kernel).fit(X * x_scale, (X[:, 0] - 3) ** degree * y_scale)
    assert gp.score(X_TEST * x_scale, (X_TEST[:, 0] - 3) ** degree * y_scale) > 0.999


@pytest.mark.parametrize(
    ("kernel", "function"),
    [(RBF() ** 2, np.sin), (Cauchy(), np.sin), (PairwiseKernel(metric="rbf"), np.sin), (PairwiseKernel(), np.negative)],
    ids=["power", "subclass", "pairwise-rbf", "pairwise-linear"],
)
def test_kernels_without_a_native_equivalent_fit_at_any_scale(kernel, function):
    x = np.linspace(0, 4, 10)
    y = 1e8 * (function(x) + 0.01 * (-1) ** np.arange(10))
    gp = GaussianProcessRegressor(kernel, optimize="map", n_restarts=0).fit(1e7 * x[:, None], y)
    assert gp.score(1e7 * (x[1:, None] - 0.2), 1e8 * function(x[1:] - 0.2)) > 0.99


@pytest.mark.parametrize("kernel", [*KERNELS, DotProduct(0), DotProduct(2, (1, 3)) ** 2], ids=repr)
def test_fitted_kernel_reproduces_the_model(kernel):
    y = 1e6 * NOISY_Y
    gp = GaussianProcessRegressor(kernel, optimize="map").fit(X, y)
    noise = 0 if "White" in repr(kernel) and "(RBF" not in repr(gp.kernel_) else gp.noise_
    refitted = GaussianProcessRegressor(gp.kernel_, noise=noise, optimize=False).fit(X, y)
    expected = gp.predict(X_TEST, return_std=True)
    assert_allclose(refitted.predict(X_TEST, return_std=True), expected, rtol=1e-6, atol=1)
    assert_allclose(pickle.loads(pickle.dumps(gp)).predict(X_TEST, return_std=True), expected, rtol=1e-6, atol=1)
    assert gp.kernel_.diag(X).max() > 1e6


@pytest.mark.parametrize("optimize", ["ml", False])
def test_explicit_methods_keep_the_unit_variance(optimize):
    assert GaussianProcessRegressor(RBF(), noise=1, optimize=optimize).fit(X, Y).kernel_.variance == 1
    assert GaussianProcessRegressor(RBF(), noise=1).fit(X, Y).kernel_.variance > 10
    assert GaussianProcessRegressor(K.convert(RBF()), noise=1).fit(X, Y).kernel_.variance == 1


@pytest.mark.parametrize("scale", np.logspace(-8, 8, 5))
def test_noise_free_fit_is_accurate_with_an_irrelevant_first_term(scale):
    gp = GaussianProcessRegressor(K.Linear() + K.RBF(1.0)).fit(X, scale * Y)
    assert gp.score(X_TEST, scale * Y_TEST) > 0.999


def test_default_bounds_warn_under_maximum_likelihood():
    with pytest.warns(hr.HedgerowWarning, match="stopped at a bound.*optimize='auto'"):
        GaussianProcessRegressor(1.0 * RBF(), optimize="ml").fit(X, 1e4 * Y)


def test_fixed_values_and_explicit_bounds_are_preserved():
    def fit_kernel(kernel):
        return GaussianProcessRegressor(kernel, optimize="map").fit(X, Y).kernel_

    assert_allclose(fit_kernel(ConstantKernel(2, "fixed") * (RBF() + Matern())).diag(X), 4)
    assert_allclose(fit_kernel(RBF() * ConstantKernel(2, (1, 4)) + WhiteKernel(0.5, "fixed")).diag(X), 4.5)
    assert fit_kernel(RBF() + WhiteKernel(1, (1e-2, 1e2))).k2.variance == pytest.approx(1e-2)
    assert fit_kernel(RBF(0.7, (0.5, 0.8))).length_scale == pytest.approx(0.8)
    fixed_length_kernel = fit_kernel(RBF(2.0, "fixed"))
    assert fixed_length_kernel.length_scale == 2
    assert fixed_length_kernel.variance > 10


def test_outputs_have_independent_scales():
    scales = np.array([1e-8, 1e8])
    kernel = ConstantKernel(1, (1e-3, 1e3)) * RBF()
    for model in (GaussianProcessRegressor(kernel), hr.CoKrigingRegressor(RBF())):
        predictions = model.fit(X * 1e7, np.outer(Y, scales)).predict(X_TEST * 1e7)
        assert r2_score(np.outer(Y_TEST, scales), predictions) > 0.999


def test_adaptation_applies_to_experts_partial_fit_gradients_and_categories():
    y = 1e6 * Y
    models = [
        hr.GaussianProcessExperts(RBF()).fit(X, y),
        GaussianProcessRegressor(RBF()).partial_fit(X[::2], y[::2]).partial_fit(X[1::2], y[1::2]),
        GaussianProcessRegressor(RBF()).fit(X, y, gradients=1e7 * np.cos(X)),
    ]
    for model in models:
        assert model.score(X_TEST, 1e6 * Y_TEST) > 0.999
    frame = pd.DataFrame({"x": X[:, 0], "site": ["a", "b"] * 15})
    assert GaussianProcessRegressor(RBF() + DotProduct()).fit(frame, y).score(frame, y) > 0.999


def test_latent_models_fit_the_variance(rng):
    x = rng.uniform(0, 10, (150, 1))
    latent = 5 * np.sin(x[:, 0])
    noisy = latent + rng.logistic(size=150)
    for estimator, y in [
        (hr.GaussianProcessClassifier, noisy > 0),
        (hr.GaussianProcessOrdinal, np.digitize(noisy, [-2, 2])),
        (hr.GaussianProcessPoisson, rng.poisson(np.exp(latent))),
    ]:
        actual = estimator(RBF()).fit(1e7 * x, y)
        expected = estimator(K.RBF()).fit(1e7 * x, y)
        assert actual.kernel_.variance == pytest.approx(expected.kernel_.variance, rel=0.05)
        assert_allclose(actual.predict_latent(1e7 * x), expected.predict_latent(1e7 * x), atol=0.05)


def test_resampling_scheme_is_scale_invariant():
    scheme = hr.schemes.GaussianProcess(kernel=RBF())
    standard_errors = [
        hr.bootstrap(scale * NOISY_Y, "mean", scheme=scheme, rng=0).standard_error / scale for scale in (1e-6, 1e6)
    ]
    assert standard_errors[0] == pytest.approx(standard_errors[1], rel=1e-3)
