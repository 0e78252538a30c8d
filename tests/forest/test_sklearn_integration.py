"""Forests inside scikit-learn's meta-estimators and inspection functions."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

import hedgerow as hr


@pytest.fixture
def mixed_data(rng):
    X = pd.DataFrame(
        {"size": rng.normal(size=300), "color": rng.choice(list("rgbyk"), 300), "noise": rng.normal(size=300)}
    )
    y = X["size"] + 3 * X["color"].isin(["r", "y"]) + 0.1 * rng.normal(size=300)
    return X, y


def test_forests_work_in_grid_search_calibration_and_feature_selection(mixed_data):
    X, y = mixed_data
    pipeline = make_pipeline(hr.ExtraTreesRegressor(20, random_state=0))
    search = GridSearchCV(pipeline, {"extratreesregressor__max_depth": [1, 8]})
    assert search.fit(X, y).best_score_ > 0.95
    calibrated = CalibratedClassifierCV(hr.RandomForestClassifier(30, random_state=0)).fit(X, y > 1.5)
    assert calibrated.score(X, y > 1.5) > 0.95
    selector = SelectFromModel(hr.RandomForestRegressor(20)).fit(X[["size", "noise"]], X["size"])
    assert list(selector.get_feature_names_out()) == ["size"]


def test_partial_dependence_and_permutation_importance_recover_effects(mixed_data):
    X, y = mixed_data
    forest = hr.RandomForestRegressor(30, random_state=0).fit(X, y)
    effect = partial_dependence(forest, X, ["color"], categorical_features=["color"])["average"][0]
    assert_allclose(effect - effect[0], [0, 0, 0, 3, 3], atol=0.2)
    assert_array_equal(permutation_importance(forest, X, y, random_state=0).importances_mean.argsort(), [2, 0, 1])


def test_metadata_routing_passes_groups_to_fit(mixed_data):
    X, y = mixed_data
    groups = np.arange(300) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        forest = hr.RandomForestRegressor(3).set_fit_request(groups=True)
        results = cross_validate(forest, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True)
    counts = np.bincount(results["estimator"][0].estimators_samples_[0], minlength=150)
    assert_array_equal(np.ptp(counts.reshape(15, 10), axis=1), 0)
