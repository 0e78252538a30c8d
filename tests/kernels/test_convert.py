"""The conversion of scikit-learn's kernels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

import hedgerow as hr

SKLEARN_KERNELS = [
    2.0 * RBF(0.7) + WhiteKernel(0.2),
    Matern(1.3, nu=0.8) * ExpSineSquared(0.9, 2.2, periodicity_bounds="fixed"),
    ConstantKernel(3, (1, 4)) * (RationalQuadratic(1.1, 0.4) + WhiteKernel(0.1)),
    0.5 * DotProduct(1.5) ** 2 + DotProduct(0.7) + WhiteKernel(0.3),
    RBF(0.8, (0.2, 0.9)) ** 0.5 + WhiteKernel(0.1),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kernel", SKLEARN_KERNELS, ids=repr)
def test_conversion_preserves_values_bounds_and_optimum(rng, kernel):
    X = rng.uniform(0, 6, (70, 1))
    y = 2 * np.sin(X[:, 0]) + 0.3 * rng.normal(size=70)
    converted = hr.kernels.convert(kernel)
    assert_allclose(converted(X), kernel(X), rtol=1e-10)
    assert_allclose(converted(X, X), kernel(X, X), rtol=1e-10)

    noise = 0 if "White" in repr(kernel) else 0.1
    expected = GaussianProcessRegressor(kernel, alpha=noise, n_restarts_optimizer=3, random_state=0).fit(X, y)
    actual = hr.GaussianProcessRegressor(kernel, noise=noise, trend="zero", optimize="ml").fit(X, y)
    assert actual.log_marginal_likelihood_value_ == pytest.approx(expected.log_marginal_likelihood_value_, abs=0.05)
    mean, std = expected.predict(X + 0.01, return_std=True)
    assert_allclose(actual.predict(X + 0.01, return_std=True), [mean, np.sqrt(std**2 + noise)], atol=0.02)
