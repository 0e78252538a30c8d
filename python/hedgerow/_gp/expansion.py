"""The Karhunen-Loeve expansion of a kernel."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from hedgerow._data.vectors import read_finite_vector
from hedgerow._gp.options import KernelLike
from hedgerow._serialization.pickling import reduce_tuple
from hedgerow._utils.types import FloatArray, TableLike, VectorLike
from hedgerow._utils.validation import check_integer
from hedgerow.kernels import convert

# Heuristic: Lanczos iteration is faster than a dense solver with this many rows for each Lanczos vector.
_MIN_ROWS_PER_LANCZOS_VECTOR = 20
_EXTRA_LANCZOS_VECTORS = 10
# Added to a matrix of trace 1, so that eigenvalues at the rounding level do not delay convergence.
_LANCZOS_SHIFT = 1e-3
_LANCZOS_TOLERANCE = 1e-12
# An eigenfunction's first value above this fraction of its maximum magnitude is made positive.
_SIGN_THRESHOLD = 0.1


class Expansion(NamedTuple):
    """The result of `karhunen_loeve`.

    Attributes
    ----------
    eigenvalues : ndarray of shape (n_components,)
        In decreasing order.
    eigenfunctions : ndarray of shape (n_rows, n_components)
        The eigenfunctions' values at the rows of `X`.
    """

    eigenvalues: FloatArray
    eigenfunctions: FloatArray

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_tuple(self)


def karhunen_loeve(
    kernel: KernelLike, X: TableLike, n_components: int, *, weights: VectorLike | None = None
) -> Expansion:
    """Compute the largest eigenvalues of a kernel, and its eigenfunctions at the rows of X.

    The rows discretize the domain (the Nystrom method). The eigenfunctions f are orthonormal under `weights`, and
    `k(x, x')` is approximately the sum of `eigenvalue * f(x) * f(x')`.

    Parameters
    ----------
    kernel : Kernel or callable
        A kernel from `hedgerow.kernels` or scikit-learn, or a function of two arrays of rows.
    X : array-like or data frame of shape (n_rows, n_features)
        The quadrature nodes.
    n_components : int
        The number of eigenpairs, from 1 to `n_rows`.
    weights : array-like of shape (n_rows,), default=None
        Positive quadrature weights. None gives each row the weight `1 / n_rows`.

    Returns
    -------
    Expansion
        A named tuple of `eigenvalues`, of shape (n_components,) and in decreasing order, and `eigenfunctions`, of
        shape (n_rows, n_components).

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> times = (np.arange(500)[:, None] + 0.5) / 500
    >>> eigenvalues, eigenfunctions = hr.karhunen_loeve(hr.kernels.BrownianBridge(), times, 3)
    >>> (1 / np.sqrt(eigenvalues) / np.pi).round(3)
    array([1., 2., 3.])
    """
    matrix = convert(kernel)(X)
    n_rows = len(matrix)
    n_components = check_integer("n_components", n_components, 1, n_rows)
    row_weights = np.full(n_rows, 1 / n_rows) if weights is None else read_finite_vector(weights, "weights", n_rows)
    if row_weights.min() <= 0:
        raise ValueError(f"weights must be positive; row {row_weights.argmin()} has {row_weights.min()}.")
    root_weights = np.sqrt(row_weights)
    trace = float(matrix.diagonal() @ row_weights)
    matrix *= root_weights[:, None] / (trace or 1)
    matrix *= root_weights
    if trace and n_rows > _MIN_ROWS_PER_LANCZOS_VECTOR * (n_components + _EXTRA_LANCZOS_VECTORS):
        eigenvalues, eigenvectors = _solve_by_lanczos(matrix, n_components)
    else:
        eigenvalues, eigenvectors = linalg.eigh(
            matrix.T, overwrite_a=True, check_finite=False, subset_by_index=(n_rows - n_components, n_rows - 1)
        )
    eigenfunctions = eigenvectors[:, ::-1] / root_weights[:, None]
    return Expansion(eigenvalues[::-1].clip(0) * trace, _normalize_signs(eigenfunctions))


def _solve_by_lanczos(matrix: FloatArray, n_components: int) -> tuple[FloatArray, FloatArray]:
    """Return the largest eigenvalues in increasing order, and their eigenvectors."""

    def multiply_shifted(vector: FloatArray) -> FloatArray:
        return np.asarray(linalg.blas.dsymv(1, matrix.T, vector, beta=_LANCZOS_SHIFT, y=vector))

    operator = LinearOperator((len(matrix), len(matrix)), multiply_shifted, dtype=np.float64)
    initial_vector = np.random.default_rng(0).normal(size=len(matrix))
    eigenvalues, eigenvectors = eigsh(operator, n_components, which="LA", v0=initial_vector, tol=_LANCZOS_TOLERANCE)
    return eigenvalues - _LANCZOS_SHIFT, eigenvectors


def _normalize_signs(eigenfunctions: FloatArray) -> FloatArray:
    magnitudes = np.abs(eigenfunctions)
    first_rows = (magnitudes > _SIGN_THRESHOLD * magnitudes.max(axis=0)).argmax(axis=0)
    return np.asarray(eigenfunctions * np.sign(eigenfunctions[first_rows, np.arange(len(first_rows))]))
