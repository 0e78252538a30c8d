"""The coverage of intervals at queries whose labels in an important column are unseen or missing."""

import numpy as np
import pytest
from sklearn.base import clone

import hedgerow as hr
from tests.helpers.ensemble_data import compute_coverage, simulate_shop_data

pytestmark = pytest.mark.simulation


@pytest.mark.parametrize("replacement", ["new shop", None])
@pytest.mark.parametrize("n_shops", [2, 5, 40])
@pytest.mark.parametrize(
    "model", [hr.RandomForestRegressor(), hr.KernelForestRegressor(), hr.BaggingRegressor()], ids=repr
)
def test_unknown_column_causes_a_warning_and_intervals_still_cover(rng, save_and_load, model, n_shops, replacement):
    model = clone(model).set_params(random_state=0).fit(*simulate_shop_data(rng, 800, n_shops))
    model = save_and_load(model)
    X, y = simulate_shop_data(rng, 300, n_shops)
    X["shop"] = replacement
    with pytest.warns(hr.HedgerowWarning, match="column 'shop'"):
        model.predict(X)
    with pytest.warns(hr.HedgerowWarning, match="column 'shop'"):
        intervals = model.predict_interval(X, 0.9)
    assert compute_coverage(intervals, y) >= 0.85
    with pytest.warns(hr.HedgerowWarning, match="column 'shop'"):
        means, stds = model.predict(X, return_std=True)
    assert 0.5 < np.sqrt(np.mean(((y - means) / stds) ** 2)) < 1.4
