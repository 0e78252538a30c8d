"""Adding trees to a fitted forest."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from tests.helpers.forest_cases import FOREST_NAMES, predict_channels


@pytest.mark.parametrize("name", FOREST_NAMES)
@pytest.mark.parametrize("n_columns", [4, 300])
def test_warm_start_equals_single_fit(rng, name, n_columns):
    X = rng.normal(size=(150, n_columns))
    y = rng.integers(3, size=150)
    forest_class = getattr(hr, name)
    expected = forest_class(30, bootstrap=True, random_state=0).fit(X, y)
    actual = forest_class(8, bootstrap=True, random_state=0).fit(X, y)
    actual.set_params(warm_start=True, n_estimators=30).fit(X, y)
    assert_array_equal(predict_channels(actual, X + 0.1), predict_channels(expected, X + 0.1))
    assert_array_equal(actual.feature_importances_, expected.feature_importances_)
    assert actual.oob_score_ == expected.oob_score_
    with pytest.warns(hr.HedgerowWarning, match="does not fit new trees"):
        actual.fit(X, y)
    with pytest.raises(ValueError, match="at least the 30"):
        actual.set_params(n_estimators=5).fit(X, y)


@pytest.mark.parametrize("name", FOREST_NAMES)
def test_warm_start_rejects_different_output_count(name):
    forest = getattr(hr, name)(2, warm_start=True).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match=r"for 1 output\(s\), but y has 2"):
        forest.set_params(n_estimators=4).fit([[0], [1]], [[0, 1], [1, 0]])


def test_warm_start_on_different_rows_disables_out_of_bag_results(rng):
    X = rng.normal(size=(300, 3))
    y = np.arange(300) % 3
    forest = hr.RandomForestClassifier(5, warm_start=True, random_state=0).fit(X, y)
    initial_predictions = forest.predict_trees(X)
    forest.set_params(n_estimators=10).fit(X[y > 0], y[y > 0])
    assert_array_equal(forest.predict_trees(X)[:, :5], initial_predictions)
    assert set(forest.predict_trees(X)[:, 5:].ravel()) == {1, 2}
    assert not hasattr(forest, "oob_score_")
    with pytest.raises(ValueError, match="class 3, which was not in the training data"):
        forest.set_params(n_estimators=15).fit(X, y + 1)

    same_targets = hr.RandomForestClassifier(5, warm_start=True).fit(X, y)
    same_targets.set_params(n_estimators=9).fit(X[::-1], y)
    assert not hasattr(same_targets, "oob_score_")
