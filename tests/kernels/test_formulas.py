"""The values of each kernel, compared with independent implementations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.base import clone
from sklearn.gaussian_process import kernels as sklearn_kernels

from hedgerow import kernels as K
from tests.helpers.kernel_cases import EVERY_KERNEL

CLOSED_FORM_ORDERS = [0.5, 1.5, 2.5, np.inf]


@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(1, 600),
    n_columns=st.integers(1, 9),
    nu=st.sampled_from(CLOSED_FORM_ORDERS),
    is_isotropic=st.booleans(),
)
def test_matern_matches_scikit_learn(seed, n_rows, n_columns, nu, is_isotropic):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(11, n_columns))
    Y = rng.normal(size=(n_rows, n_columns))
    length_scale = rng.uniform(0.3, 3, size=None if is_isotropic else n_columns)
    kernel = K.Matern(length_scale, nu, variance=1.7)
    expected = 1.7 * sklearn_kernels.Matern(length_scale, nu=nu)(X, Y)
    assert_allclose(kernel(X, Y), expected, rtol=1e-12, atol=1e-80)
    assert_array_equal(kernel.diag(Y), 1.7)
    assert_array_equal(kernel(X), kernel(X).T)
    assert np.linalg.eigvalsh(kernel(X)).min() > -1e-12


def test_exponential_is_accurate_to_two_ulp(rng):
    x = np.concatenate([rng.uniform(0, 199, 100_000), rng.uniform(0, 1, 100_000)])
    expected = np.exp(-np.sqrt(x * x).astype(np.longdouble)).astype(np.float64)
    np.testing.assert_array_max_ulp(K.OrnsteinUhlenbeck()([[0.0]], x[:, None])[0], expected, 2)


@pytest.mark.parametrize("nu", CLOSED_FORM_ORDERS)
def test_distant_points_are_uncorrelated(nu):
    assert_array_equal(K.Matern(1e-3, nu)([[0.0], [1e5], [1.7e308], [-1.7e308]]), np.eye(4))


def test_large_offset_loses_no_precision():
    assert K.RBF()([[1.7e9], [1.7e9 + 1]])[0, 1] == pytest.approx(0.606531, abs=1e-6)


@pytest.mark.parametrize("kernel", EVERY_KERNEL, ids=repr)
def test_matrix_is_positive_semidefinite_and_independent_of_batching(rng, kernel):
    X = rng.normal(size=(333, 3))
    X[-20:] = X[:20]
    matrix = clone(kernel)(X)
    assert_allclose(matrix, matrix.T, rtol=1e-12, atol=1e-14)
    assert np.linalg.eigvalsh(matrix).min() > -1e-10
    assert_allclose(kernel.diag(X), np.diag(matrix), rtol=1e-12)
    assert_allclose(kernel(X[:7], X[7:]), matrix[:7, 7:], rtol=1e-12, atol=1e-14)


@given(nu=st.floats(0.02, 100))
def test_matern_of_any_order_matches_the_bessel_formula(nu):
    r = np.geomspace(1e-9 if nu < 20 else 0.05, 30, 200)
    s = np.sqrt(2 * nu) * r
    expected = np.exp((1 - nu) * np.log(2) - special.gammaln(nu) + nu * np.log(s) - s) * special.kve(nu, s)
    assert_allclose(K.Matern(nu=nu)([[0.0]], r[:, None])[0], expected, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize(
    ("nu", "expected"), [(20, 0.59516254), (50, 0.60198004), (200, 0.60539324), (1e12, np.exp(-0.5))]
)
def test_matern_is_accurate_at_high_orders(nu, expected):
    matrix = K.Matern(nu=nu)([[0], [1]])
    assert matrix[0, 0] == 1
    assert matrix[0, 1] == pytest.approx(expected, abs=1e-8)


def test_periodic_kernel_is_a_product_over_columns():
    assert_array_equal(K.Periodic(period=1)([[0, 0], [1, 0], [0, 1]]), 1)


def test_kernels_match_their_documented_formulas(rng):
    s = rng.uniform(size=(9, 1))
    t = rng.uniform(size=(1, 300))
    r = np.minimum(np.abs(s - t) / 0.6, 1)
    for kernel, expected in [
        (K.Linear(), s * t),
        (K.Polynomial(degree=3), (1 + s * t) ** 3),
        (K.Spherical(0.6), 1 - 1.5 * r + r**3 / 2),
        (K.Wiener(), np.minimum(s, t)),
        (K.BrownianBridge(end=2), np.minimum(s, t) - s * t / 2),
        (K.FractionalBrownian(hurst=0.3), (s**0.6 + t**0.6 - np.abs(s - t) ** 0.6) / 2),
    ]:
        assert_allclose(kernel(s, t.T), expected, atol=1e-14)
    labels = np.array([["a"], ["b"], ["a"]])
    assert_allclose(K.Categorical()(labels, np.array([["a"], ["z"]])), np.exp([[0, -0.5], [-0.5, -0.5], [0, -0.5]]))


def test_neural_network_kernel_matches_a_wide_relu_network(rng):
    width = 10**6
    X = rng.normal(size=(6, 2))
    activations = np.column_stack([X, np.ones(6)])
    for depth in (1, 2):
        # The inputs of a layer are normal, with the covariance of the previous layer's activations.
        inputs = rng.multivariate_normal(np.zeros(6), activations @ activations.T, width).T
        activations = np.maximum(inputs, 0) * np.sqrt(2 / width)
        assert_allclose(K.NeuralNetwork(depth)(X), activations @ activations.T, rtol=0.02)
