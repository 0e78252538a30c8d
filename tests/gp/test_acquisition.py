"""The selection of candidates by `suggest`, against exhaustive refitting."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.base import clone

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import make_noisy_sine

GP = hr.GaussianProcessRegressor


@pytest.mark.parametrize(
    ("criterion", "maximize"),
    [
        ("integrated_variance", False),
        ("variance", False),
        ("expected_improvement", False),
        ("expected_improvement", True),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.05])
def test_batch_matches_exhaustive_greedy_search(rng, criterion, maximize, noise):
    X, y = make_noisy_sine(rng, 12, n_columns=2)
    candidates = rng.normal(size=(40, 2))
    sign = 1 if maximize else -1
    gp = GP(K.Matern(1.0), noise=noise, optimize=False).fit(X, y)
    means = gp.predict(candidates)

    def compute_stds(added_rows):
        refitted = clone(gp).fit(np.r_[X, candidates[added_rows]], np.r_[y, means[added_rows]])
        return refitted.predict(candidates, return_std=True, of="mean")[1]

    def compute_scores(selected):
        if criterion == "integrated_variance":
            return np.array([-np.mean(compute_stds([*selected, row]) ** 2) for row in range(40)])
        stds = compute_stds(selected) + 1e-12
        if criterion == "variance":
            return stds
        incumbent = np.max(sign * np.r_[gp.predict(X), means[selected]])
        z = (sign * means - incumbent) / stds
        return stds * (z * norm.cdf(z) + norm.pdf(z))

    suggestions = gp.suggest(candidates, 4, criterion, maximize)
    for index, suggestion in enumerate(suggestions):
        scores = compute_scores(suggestions[:index])
        scores[suggestions[:index]] = -np.inf
        assert suggestion == scores.argmax()


@pytest.mark.parametrize("criterion", ["integrated_variance", "variance", "expected_improvement"])
def test_suggestions_are_distinct_if_all_variances_are_zero(criterion):
    X = np.linspace(0, 1, 9)[:, None]
    assert sorted(GP(noise=0).fit(X, X[:, 0] ** 2).suggest(np.r_[X, X], 18, criterion)) == list(range(18))


def test_variance_is_integrated_over_subset_of_many_candidates():
    gp = GP(K.RBF(0.1), noise=0.01, optimize=False).fit([[0], [0.3], [1]], [0, 1, 0])
    fine_grid = np.linspace(0, 1, 30_001)[:, None]
    actual, expected = (np.sort(grid[gp.suggest(grid, 2), 0]) for grid in (fine_grid, fine_grid[::100]))
    assert_allclose(actual, expected, atol=0.05)


def test_expected_improvement_finds_minimum():
    grid = np.linspace(0, 1, 1001)[:, None]
    y = ((6 * grid - 2) ** 2 * np.sin(12 * grid - 4))[:, 0]  # Forrester et al. (2008)
    observed_rows = [0, 400, 600, 1000]
    gp = GP(noise=0).fit(grid[observed_rows], y[observed_rows])
    for _ in range(12):
        new_rows = gp.suggest(grid, criterion="expected_improvement").tolist()
        gp.partial_fit(grid[new_rows], y[new_rows])
        observed_rows += new_rows
    assert y[observed_rows].min() < y.min() + 0.01
