"""Edge cases of `predict_set`. Coverage is tested in tests/statistical."""

import numpy as np
import pytest

import hedgerow as hr
from tests.helpers.ensemble_data import compute_set_coverage, simulate_imbalanced_classes


def test_too_few_rows_give_sets_of_all_classes():
    X, y, _, _ = simulate_imbalanced_classes()
    with pytest.warns(hr.HedgerowWarning, match="needs 99"):
        assert hr.RandomForestClassifier().fit(X[:30], y[:30]).predict_set(X, 0.99).all()
    Y = np.column_stack([y, y > 0])
    sets_by_output = hr.RandomForestClassifier().fit(X[:300], Y[:300]).predict_set(X[:5])
    assert [sets.shape for sets in sets_by_output] == [(5, 4), (5, 2)]


def test_zero_probability_classes_are_ordered_by_confusion_or_cause_a_warning(rng):
    y = rng.integers(6, size=6000)
    X = (y + 0.8 * rng.normal(size=6000))[:, None]
    sets = hr.RandomForestClassifier(20, random_state=0).fit(X[:2000], y[:2000]).predict_set(X[2000:], 0.9)
    assert compute_set_coverage(sets, y[2000:]) > 0.88
    assert sets.sum(axis=1).mean() < 4.5
    with pytest.warns(hr.HedgerowWarning, match="Raise n_estimators"):
        hr.RandomForestClassifier(10).fit(X, rng.random(6000) < 0.3).predict_set(X, 0.95)
