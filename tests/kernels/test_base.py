"""Composition, argument validation, and use with scikit-learn's estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.svm import SVC

from hedgerow import kernels as K


def test_sums_products_and_scaling_respect_columns(rng):
    X = rng.normal(size=(20, 3))
    frame = pd.DataFrame(X, columns=list("xyz"))
    rbf = K.RBF([1.0, 2.0], columns=["z", 0])
    matern = K.Matern(0.7, nu=1.5, columns="y")
    kernel = np.float64(2) * (rbf + matern * 3) * (matern + K.Constant(0.5)) + rbf * matern
    rbf_matrix = sklearn_kernels.RBF([1.0, 2.0])(X[:, [2, 0]])
    matern_matrix = sklearn_kernels.Matern(0.7, nu=1.5)(X[:, [1]])
    expected = 2 * (rbf_matrix + 3 * matern_matrix) * (matern_matrix + 0.5) + rbf_matrix * matern_matrix
    assert_allclose(kernel(frame, frame[["z", "y", "x"]]), expected)
    assert_allclose(kernel.diag(frame), 13)


def test_numbers_add_as_constants_and_scaling_rescales_bounds():
    kernel = sum([100 * K.RBF(bounds={"variance": (0.5, 2)}), K.Linear()]) + 3
    assert repr(kernel) == "RBF(variance=100, bounds={'variance': [50, 200]}) + Linear() + Constant(variance=3)"


def test_kernels_support_clone_set_params_and_repr():
    kernel = clone((K.RBF([1.0, 2.5]) + K.Constant()) * K.Matern(fixed=("variance",)))
    kernel.set_params(k2__nu=0.5)
    assert repr(kernel) == "(RBF(length_scale=[1, 2.5]) + Constant()) * Matern(nu=0.5, fixed=('variance',))"


def test_kernels_work_in_svc(rng):
    X = rng.normal(size=(40, 2))
    actual = SVC(kernel=K.RBF()).fit(X, X[:, 0] > 0).decision_function(X)
    expected = SVC(kernel="rbf", gamma=0.5).fit(X, X[:, 0] > 0).decision_function(X)
    assert_allclose(actual, expected, atol=1e-3)


def test_kernels_work_in_kernel_pca(rng):
    X, X_test = rng.normal(size=(2, 60, 3))
    actual = KernelPCA(2, kernel=K.RBF(), gamma=0.5).fit(X).transform(X_test)
    expected = KernelPCA(2, kernel="rbf", gamma=0.5).fit(X).transform(X_test)
    assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (K.RBF(-1.0), "length_scale must be positive"),
        (K.RBF([1.0, np.nan]), "length_scale must be positive"),
        (K.RBF([1.0, 2.0, 3.0]), "3 length scales for 2 columns"),
        (K.RBF(variance=0.0), "variance must be positive"),
        (K.RBF(columns=[2]), "column 2"),
        (K.RBF(columns=["a"]), "column 'a'"),
        (K.RBF(columns=[]), "at least one column"),
        (K.RBF(fixed=("period",)), "fixed may name"),
        (K.Matern(nu=-1), "nu must be"),
        (K.RBF(bounds={"variance": (2, 1)}), "bounds for variance"),
        (K.RBF(priors={"period": stats.gamma(2)}), "priors may"),
        (K.RBF(priors={"variance": stats.gamma}), "frozen"),
        (K.RBF(pd.Timedelta("1D")), "only in columns of dates"),
        (K.Periodic(period=0), "period must be positive"),
        (K.Polynomial(0), "degree must be"),
        (K.Wiener(), "one column"),
        (K.BrownianBridge(0.5, columns=1), "Row 0 of column 1 lies outside"),
        (K.FractionalBrownian(1.5, columns=0), "hurst must lie"),
        (K.Custom(lambda X, Y: X), "finite matrix"),
    ],
)
def test_invalid_arguments_raise_specific_errors(kernel, message):
    with pytest.raises(ValueError, match=message):
        kernel(np.ones((3, 2)))
