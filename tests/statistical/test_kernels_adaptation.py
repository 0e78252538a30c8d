"""scikit-learn's kernels over many simulated data sets."""

import numpy as np
import pytest
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, ExpSineSquared, Matern, WhiteKernel

from hedgerow import GaussianProcessRegressor

pytestmark = pytest.mark.simulation


@pytest.mark.parametrize("kernel", [RBF(), Matern(), ConstantKernel() * RBF() + WhiteKernel()], ids=repr)
def test_prediction_intervals_have_nominal_coverage_at_any_scale(rng, kernel):
    coverages = []
    for scale in np.logspace(-8, 8, 40):
        x = rng.uniform(0, 10, (230, 1))
        y = scale * (10 * np.sin(x[:, 0]) + rng.normal(size=230))
        low, high = GaussianProcessRegressor(kernel).fit(x[:30], y[:30]).predict_interval(x[30:], 0.9).T
        coverages.append(np.mean((low < y[30:]) & (y[30:] < high)))
        assert np.median(high - low) < 8 * scale
    assert np.mean(coverages) == pytest.approx(0.9, abs=0.04)


def test_default_period_is_searched_beyond_the_strongest_peak():
    rng = np.random.default_rng(1)
    for _ in range(60):
        x = rng.uniform(0, 10, (230, 1))
        y = 10 * np.sin(x[:, 0]) + rng.normal(size=230)
        gp = GaussianProcessRegressor(ExpSineSquared(), optimize="map").fit(x[:30], y[:30])
        assert gp.score(x[30:], y[30:]) > 0.9
