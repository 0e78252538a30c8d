"""`fit_forest`, the entry point for code that fits forests without an estimator."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse

import hedgerow as hr
from hedgerow import _core
from hedgerow._data import read_table
from hedgerow._forest.builder import ForestBuilder, concatenate_forests, fit_forest
from hedgerow._forest.parameters import ForestParameters
from hedgerow._forest.prepared_table import PreparedTable
from hedgerow._forest.targets import read_classification_targets, read_regression_targets
from hedgerow._forest.tasks import Criterion, RegressionTask
from hedgerow._utils.random import create_seed

N_ROWS = 300


@pytest.fixture
def mixed_data(rng):
    X = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=list("abc"))
    X["label"] = rng.choice(list("pqrst"), N_ROWS)
    y = X["a"] + (X["label"] == "q") + rng.normal(size=N_ROWS)
    return X.mask(rng.random(X.shape) < 0.1), y.to_numpy()


def read_training_table(X):
    return read_table(X, categorical="from_dtype", for_trees=True)


def make_parameters(**options):
    return ForestParameters(**({"seed": 1, "n_threads": 2, "n_estimators": 6} | options))


def assert_same_trees(actual, expected):
    assert_equal(actual.get_state(), expected.get_state())


def test_fit_forest_matches_estimator(mixed_data):
    X, y = mixed_data
    parameters = make_parameters(seed=create_seed("random_state", 7), min_samples_leaf=3)
    result = fit_forest(read_training_table(X), read_regression_targets(y, N_ROWS), parameters)
    estimator = hr.RandomForestRegressor(6, min_samples_leaf=3, random_state=7).fit(X, y)
    assert_same_trees(result.forest.trees, estimator._fitted.trees)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_fits_on_shared_prepared_table_equal_separate_fits(rng, mixed_data, is_sparse):
    X, y = mixed_data
    if is_sparse:
        X = sparse.random_array((N_ROWS, 6), density=0.4, rng=rng, format="csr")
    table = read_training_table(X)
    regression = read_regression_targets(y, N_ROWS)
    weighted = read_regression_targets(y, N_ROWS, sample_weight=rng.integers(3, size=N_ROWS))
    classification, _ = read_classification_targets(np.digitize(y, [0, 1]), N_ROWS, criterion="entropy")
    fits = [
        (weighted, make_parameters(max_depth=4)),
        (regression, make_parameters(seed=2, max_features=0.5)),
        (regression, make_parameters(random_thresholds=True)),
        (classification, make_parameters(honest=True)),
    ]
    if not is_sparse:
        fits.append((regression, make_parameters(leaf="linear")))
        fits.append((regression, make_parameters(split="oblique")))

    prepared = PreparedTable(table)
    for targets, parameters in fits:
        actual = fit_forest(prepared, targets, parameters).forest
        expected = fit_forest(table, targets, parameters).forest
        assert_same_trees(actual.trees, expected.trees)
        assert_array_equal(actual.predict_out_of_bag(1), expected.predict_out_of_bag(1))


def test_shared_table_is_not_prepared_again(mixed_data, monkeypatch):
    X, y = mixed_data
    prepared = PreparedTable(read_training_table(X))
    monkeypatch.delattr(_core, "PreparedTable")
    assert fit_forest(prepared, read_regression_targets(y, N_ROWS), make_parameters()).forest.n_members == 6


def test_concatenated_batches_equal_single_build(mixed_data):
    X, y = mixed_data
    targets = read_regression_targets(y, N_ROWS)
    builder = ForestBuilder.from_parameters(read_training_table(X), targets, make_parameters())
    states = [builder.build_batch(0, 2, n_threads=1), builder.build_batch(2, 6, n_threads=1)]
    assert_same_trees(concatenate_forests(states), builder.build_trees(None, 6, 1, None))


def test_task_subclass_registers_criterion_in_one_line(mixed_data):
    @dataclass(frozen=True, kw_only=True)
    class MedianTask(RegressionTask):
        CRITERIA = frozendict(median=Criterion(_core.Criterion.ABSOLUTE_ERROR))

    X, y = mixed_data
    table = read_training_table(X)
    targets = read_regression_targets(y, N_ROWS)._replace(task=MedianTask(criterion_name="median", n_outputs=1))
    expected = fit_forest(table, read_regression_targets(y, N_ROWS, criterion="absolute_error"), make_parameters())
    assert_same_trees(fit_forest(table, targets, make_parameters()).forest.trees, expected.forest.trees)


def test_error_in_last_step_of_fit_leaves_estimator_unchanged(mixed_data, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    X, y = mixed_data
    forest = hr.RandomForestRegressor(3).fit(X, y)
    state = dict(vars(forest))
    monkeypatch.setattr("hedgerow._forest.base.compute_label_statistics", interrupt)
    with pytest.raises(KeyboardInterrupt):
        forest.fit(X[["a"]], pd.DataFrame({"u": y, "v": y}))
    assert vars(forest).keys() == state.keys()
    assert all(getattr(forest, name) is value for name, value in state.items())
