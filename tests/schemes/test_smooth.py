"""The smoothed bootstrap."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from hedgerow.schemes import Smooth
from tests.helpers.resampling_cases import X, Y


def test_explicit_bandwidth_adds_its_variance():
    resamples = list(Smooth(bandwidth=2).resamples(X, 4000, rng=0))
    assert np.var(resamples) == pytest.approx(X.var() + 4, rel=0.02)


def test_default_bandwidth_preserves_the_covariance():
    frame = pd.DataFrame({"x": X, "y": 1e6 * Y})
    rows = pd.concat(Smooth().resamples(frame, 2000, rng=0))
    assert_allclose(rows.cov(), np.cov(X, 1e6 * Y, ddof=0), rtol=0.03)
    assert rows["x"].nunique() == len(rows)
