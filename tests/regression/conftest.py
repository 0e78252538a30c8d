from typing import NamedTuple

import numpy as np
import pytest


class ClusteredData(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    design: np.ndarray  # X with an intercept


@pytest.fixture
def clustered_data(rng):
    """45 rows in 9 clusters, with cluster effects and heteroscedastic errors."""
    groups = rng.permutation(np.arange(45) % 9)
    X = rng.normal(size=(45, 2)) + rng.normal(size=(9, 2))[groups] + [5, 0]
    y = X @ [1, 0.3] + rng.normal(size=9)[groups] + rng.normal(size=45) * X[:, 1]
    return ClusteredData(X, y, groups, design=np.column_stack([np.ones(45), X]))
