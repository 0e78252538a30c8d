"""The eigenvalues and eigenfunctions of kernels whose expansions are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

import hedgerow as hr
from hedgerow import kernels as K


@pytest.mark.parametrize("n_points", [100, 800])  # solved by LAPACK, and by Lanczos iteration
def test_wiener_expansion_matches_the_closed_form(n_points):
    times = (np.arange(n_points)[:, None] + 0.5) / n_points
    frequencies = (np.arange(4) + 0.5) * np.pi
    eigenvalues, eigenfunctions = hr.karhunen_loeve(K.Wiener(), times, 4)
    assert_allclose(eigenvalues, frequencies**-2, rtol=2e-3)
    assert_allclose(eigenfunctions, np.sqrt(2) * np.sin(frequencies * times), atol=1e-6)


def test_weighted_rbf_expansion_matches_the_closed_form():
    nodes, weights = special.roots_hermitenorm(40)
    eigenvalues, _ = hr.karhunen_loeve(K.RBF(), nodes[:, None], 4, weights=weights / weights.sum())
    expected = ((5**0.5 - 1) / 2) ** (1 + 2 * np.arange(4))  # Rasmussen and Williams, section 4.3.1
    assert_allclose(eigenvalues, expected, rtol=1e-8)


def test_low_rank_expansion_is_orthonormal_and_exact(rng):
    X = rng.normal(size=(600, 2))
    eigenvalues, eigenfunctions = hr.karhunen_loeve(K.Linear(), X, 5)
    assert_allclose(eigenfunctions.T @ eigenfunctions / 600, np.eye(5), atol=1e-9)
    assert_allclose(eigenfunctions * eigenvalues @ eigenfunctions.T, X @ X.T, atol=1e-9)
