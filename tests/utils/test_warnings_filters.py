"""Library calls leave the process-wide warnings filters unchanged. The suite turns any warning into an error."""

import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask
import numpy as np
import pytest
import sklearn
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler

import hedgerow as hr
from hedgerow._utils.warnings import suppress_warnings, warn
from hedgerow.distributed._cluster import use_client

THRESHOLD_KEY = "distributed.admin.large-graph-warning-threshold"


@pytest.fixture
def regression_data(rng):
    X = rng.uniform(size=(60, 2))
    return X, np.exp(X[:, 0] + 0.3 * rng.normal(size=60))


@pytest.fixture
def filter_changes(monkeypatch):
    """Record the modules that call `catch_warnings`."""
    modules = []
    original = warnings.catch_warnings.__enter__

    def record_caller(self):
        modules.append(sys._getframe(1).f_globals["__name__"])
        return original(self)

    monkeypatch.setattr(warnings.catch_warnings, "__enter__", record_caller)
    return modules


class MeanRegressor(RegressorMixin, BaseEstimator):
    """Predicts the training mean, plus 1 if scikit-learn's `assume_finite` is set."""

    def fit(self, X, y):
        self.mean_ = np.mean(y) + sklearn.get_config()["assume_finite"]
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_four_threads_predict_intervals_through_a_target_transform(regression_data):
    X, y = regression_data
    barrier = threading.Barrier(1)
    filters_seen = []

    def invert_transform(values):
        barrier.wait()
        filters_seen.extend(warnings.filters)
        return np.exp(values)

    model = TransformedTargetRegressor(hr.GaussianProcessRegressor(), func=np.log, inverse_func=invert_transform).fit(
        X, y
    )
    initial_filters = list(warnings.filters)
    expected = hr.predict_interval(model, X)
    barrier = threading.Barrier(4, timeout=60)
    with ThreadPoolExecutor(4) as pool:
        for actual in pool.map(lambda _: hr.predict_interval(model, X), range(4)):
            assert_array_equal(actual, expected)
    # scikit-learn's check_array adds an "error" filter for ComplexWarning.
    added = [entry for entry in [*filters_seen, *warnings.filters] if entry not in initial_filters]
    assert [entry for entry in added if entry[0] != "error"] == []


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "transformer",
    [PowerTransformer(), PowerTransformer(standardize=False), make_pipeline(PowerTransformer(), StandardScaler())],
)
def test_bounds_outside_the_range_of_a_power_transform_do_not_warn(rng, transformer, sign):
    X = rng.uniform(size=(60, 1))
    y = sign * rng.pareto(1, size=60)
    model = TransformedTargetRegressor(hr.GaussianProcessRegressor(), transformer=transformer).fit(X, y)
    inner_bounds = model.regressor_.predict_interval(X, 1 - 1e-9)
    with pytest.warns(UserWarning, match="are NaN"):
        model.transformer_.inverse_transform(inner_bounds.reshape(-1, 1))
    bounds = hr.predict_interval(model, X, 1 - 1e-9)
    assert (bounds[:, 0] < y).all()
    assert (y < bounds[:, 1]).all()


@pytest.mark.parametrize("method", ["yeo-johnson", "box-cox"])
def test_a_power_transform_is_inverted_without_recording_warnings(regression_data, filter_changes, method):
    X, y = regression_data
    outputs = np.column_stack([y, y**2 - 3 * (method == "yeo-johnson")])
    model = TransformedTargetRegressor(hr.GaussianProcessRegressor(), transformer=PowerTransformer(method))
    inner_bounds = model.fit(X, outputs).regressor_.predict_interval(X, 0.5)
    expected = np.stack([model.transformer_.inverse_transform(inner_bounds[..., side]) for side in (0, 1)], axis=-1)
    filter_changes.clear()
    assert_allclose(hr.predict_interval(model, X, 0.5), expected, rtol=1e-9)
    assert filter_changes == []


def test_calibration_does_not_change_the_filters(regression_data, filter_changes):
    X, y = regression_data
    hr.calibration(hr.RandomForestRegressor(50).fit(X, y), X, y, [0.5])
    assert not [module for module in filter_changes if module.startswith("hedgerow")]


def test_nested_cross_validation_does_not_change_the_filters(regression_data, filter_changes):
    hr.cross_val_interval(MeanRegressor(), *regression_data, "mae", method="nested", n_jobs=2)
    assert not [module for module in filter_changes if module.startswith(("hedgerow", "sklearn.utils.parallel"))]


def test_cross_validation_threads_inherit_the_scikit_learn_configuration(regression_data):
    X, _ = regression_data
    y = np.arange(len(X)) * 1e-6
    with sklearn.config_context(assume_finite=True):
        result = hr.cross_val_interval(MeanRegressor(), X, y, "mae", n_jobs=2)
    assert result.estimate == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(3),
        model_selection.TimeSeriesSplit(3),
        model_selection.PredefinedSplit(np.arange(60) // 20),
    ],
)
def test_a_splitter_that_ignores_groups_does_not_warn(regression_data, filter_changes, splitter):
    hr.cross_val_interval(MeanRegressor(), *regression_data, "mae", cv=splitter, groups=np.arange(60) // 5)
    assert not [module for module in filter_changes if module.startswith("hedgerow")]


def test_a_custom_splitter_receives_groups(regression_data):
    class GroupRemainderSplit(model_selection.BaseCrossValidator):
        def _iter_test_masks(self, X, y, groups):
            return (groups % 3 == remainder for remainder in range(3))

        def get_n_splits(self, *_):
            return 3

    groups = np.arange(60) // 5
    actual, expected = (
        hr.cross_val_interval(MeanRegressor(), *regression_data, "mae", cv=splitter, groups=groups)
        for splitter in (GroupRemainderSplit(), model_selection.PredefinedSplit(groups % 3))
    )
    assert actual.estimate == expected.estimate


def test_probing_a_statistic_with_a_column_does_not_warn(rng, filter_changes):
    def compute_ratio(first, second):
        log_shift = np.log(np.float64(first.ndim - 1))  # divides by zero for a column
        return first[:, 0].mean() / second[:, 1].mean() + log_shift

    first, second = rng.uniform(1, 2, (2, 40, 2))
    result = hr.bootstrap((first, second), compute_ratio, paired=True, n_resamples=99)
    assert_allclose(result.estimate, compute_ratio(first, second))
    assert not [module for module in filter_changes if module.startswith("hedgerow")]


def test_suppression_applies_only_to_its_thread_and_prefix():
    with suppress_warnings("First"), ThreadPoolExecutor(1) as pool:
        warn("First message")
        with pytest.raises(hr.HedgerowWarning):
            warn("Second message")
        assert isinstance(pool.submit(warn, "First message").exception(), hr.HedgerowWarning)


def test_overlapping_cluster_calls_restore_the_graph_threshold(regression_data, filter_changes):
    X, y = regression_data
    options = {
        "protocol": "tcp://",
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with dask.config.set({THRESHOLD_KEY: 100}), Client(processes=False, n_workers=1, **options) as client:
        hr.distributed.fit(hr.RandomForestRegressor(2), X, y, client=client)
        entered = threading.Event()
        may_exit = threading.Event()

        def run_with_client():
            with use_client(client):
                entered.set()
                may_exit.wait(60)

        thread = threading.Thread(target=run_with_client)
        thread.start()
        entered.wait(60)
        with use_client(client):
            may_exit.set()
            thread.join()
            assert dask.config.get(THRESHOLD_KEY) > 100
        assert dask.config.get(THRESHOLD_KEY) == 100
    assert not [module for module in filter_changes if module.startswith("hedgerow")]


@pytest.mark.parametrize(
    "call",
    [
        lambda: hr.bootstrap([1.5] * 9, "mean", rng=0),
        lambda: hr.bootstrap(np.arange(9.0), lambda values: values.mean() if values.max() == 8 else np.nan, rng=0),
        lambda: hr.RandomForestRegressor(10).fit(np.eye(9), np.arange(9.0)[:, None]),
    ],
    ids=["constant data", "NaN replicates", "column target"],
)
def test_warnings_are_attributed_to_the_calling_file(call):
    with pytest.warns(hr.HedgerowWarning) as records:
        call()
    assert {record.filename for record in records} == {__file__}
