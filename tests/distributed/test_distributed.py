"""Fitting, prediction and resampling on a local cluster. One module starts the cluster only once."""

import threading
import time
from contextlib import contextmanager

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask import delayed
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_friedman1

import hedgerow as hr

# Dask leaves sockets and coroutines to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@contextmanager
def start_local_client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def client():
    with start_local_client() as local_client:
        yield local_client


@pytest.fixture
def disposable_client():
    """A separate cluster for a test that restarts a worker, which on a slow machine may never reconnect."""
    with start_local_client() as local_client:
        yield local_client


@pytest.fixture(scope="module")
def mixed_data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=6000), "kind": rng.choice(list("abcde"), 6000), "n": rng.integers(9, size=6000)}
    )
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=6000), "D")
    y = X["x"] + 2 * (X["kind"] == "e") + (X["day"] > "2021") + 0.3 * rng.normal(size=6000)
    X["n"] = X["n"].where(X["kind"] != "a").astype("Int64")
    return X, y


def assert_same_trees(actual, expected):
    assert_equal(actual._fitted.trees.get_state(), expected._fitted.trees.get_state())


@pytest.mark.parametrize("parameters", [{}, {"honest": True}, {"split": "oblique", "leaf": "linear"}])
def test_table_in_memory_gives_same_forest_as_local_fit(client, mixed_data, parameters):
    X, y = mixed_data
    sample_weight = np.arange(6000) % 3
    groups = np.arange(6000) // 2
    forest = hr.RandomForestRegressor(21, random_state=3, **parameters)
    expected = clone(forest).fit(X, y, sample_weight, groups)
    actual = hr.distributed.fit(forest, X, y, sample_weight, groups, client=client)
    assert_same_trees(actual, expected)
    for of in ("observation", "mean"):
        assert_array_equal(actual.predict_interval(X[:50], of=of), expected.predict_interval(X[:50], of=of))


def test_warm_start_of_classifier_on_sparse_matrix_matches_local_fit(client, rng):
    X = sparse.random(300, 20, 0.3, "csr", rng=rng)
    y = rng.choice(["a", "b", "c"], 300)
    forest = hr.ExtraTreesClassifier(1, warm_start=True, random_state=0)
    hr.distributed.fit(forest, X, y, client=client)
    hr.distributed.fit(forest.set_params(n_estimators=6), X, y, client=client)
    assert_same_trees(forest, hr.ExtraTreesClassifier(6, random_state=0).fit(X, y))
    assert_array_equal(hr.distributed.predict(forest, X, client=client), y)


def test_sorted_partitions_are_shuffled(client, mixed_data, save_and_load):
    X, y = mixed_data
    labels = pd.cut(y, [-9, 0, 1, 2, 9], labels=False).map(dict(enumerate("pqrs")))
    frame = X.assign(label=labels)[:5000].sort_values(["kind", "label"], ignore_index=True)
    dask_frame = dd.from_pandas(frame, npartitions=8)
    dask_frame = dask_frame.map_partitions(lambda partition: partition[partition.index >= 700])  # empties the first
    forest = hr.distributed.fit(hr.RandomForestClassifier(40, random_state=0), dask_frame, "label", client=client)
    local = hr.RandomForestClassifier(40, random_state=0).fit(frame[X.columns][700:], frame["label"][700:])
    assert forest.score(X[5000:], labels[5000:]) > local.score(X[5000:], labels[5000:]) - 0.03
    assert len(forest.estimators_) == 40
    assert list(forest.classes_) == list("pqrs")
    assert forest._schema == local._schema
    assert max(tree.get_n_leaves() for tree in forest.estimators_) < 4300 / 7
    assert_array_equal(save_and_load(forest).predict_proba(X), forest.predict_proba(X))

    refitted = hr.distributed.fit(clone(forest), dask_frame[list(X)], dask_frame["label"], client=client)
    assert_same_trees(refitted, forest)
    assert_array_equal(hr.distributed.predict(forest, dask_frame, client=client).compute(), forest.predict(frame[700:]))
    with pytest.raises(ValueError, match="Dask partitions"):
        forest.predict_set(X)


def test_fit_aligns_arrays_with_different_chunks_weights_and_groups(client):
    X, y = make_friedman1(4000, random_state=0)
    X = X[y.argsort()]
    y = np.sort(y)
    is_corrupted = np.arange(4000) % 2
    features = da.from_array(X, chunks=(1100, 4))
    targets = da.from_array(np.column_stack([y + 99 * is_corrupted, -y]), chunks=700)
    forest = hr.RandomForestRegressor(20)
    hr.distributed.fit(forest, features, targets, 1 - is_corrupted, groups=np.arange(4000) // 4, client=client)
    assert forest.score(X, np.column_stack([y, -y])) > 0.75


def test_predict_maps_any_method_over_partitions(client, rng):
    X = rng.normal(size=(200, 2))
    model = hr.GaussianProcessRegressor().fit(X, X[:, 0] + rng.normal(size=200))
    queries = da.from_array(X, chunks=((0, 150, 50), 1))
    intervals = hr.distributed.predict(model, queries, "predict_interval", confidence_level=0.8, client=client)
    assert intervals.shape == (200, 2)
    assert_allclose(intervals, model.predict_interval(X, 0.8))
    moments = hr.distributed.predict(model, queries, return_std=True, client=client)
    assert_allclose(moments, model.predict(X, return_std=True))
    with pytest.raises(ValueError, match="features"):
        hr.distributed.predict(model, queries[:, :1], client=client)


def test_bootstrap_matches_local_poisson_bootstrap(client, rng):
    x, y = 1e6 + rng.normal(size=(2, 3000))
    frame = pd.DataFrame({"a": x, "b": y, "note": "text"})
    difference = hr.stats.relative_difference("var")
    cases = [
        (x, da.from_array(x, chunks=70), "std", {}),
        (x, x, np.mean, {}),
        (frame, dd.from_pandas(frame, npartitions=3), hr.stats.ratio("a", "b"), {}),
        ((x, y), (dd.from_pandas(frame, npartitions=3)["a"], da.from_array(y, chunks=700)), "correlation", {}),
        ((x, y), (da.from_array(x, chunks=900), y), difference, {"paired": True}),
        ((x, y[:999]), (da.from_array(x, chunks=900), da.from_array(y[:999], chunks=100)), difference, {}),
    ]
    for local_data, partitioned_data, statistic, case_options in cases:
        options = case_options | {"n_resamples": 199, "rng": 5, "method": "percentile"}
        expected = hr.bootstrap(local_data, statistic, scheme=hr.schemes.Poisson(), **options)
        actual = hr.distributed.bootstrap(partitioned_data, statistic, client=client, **options)
        tolerance = 1e-5 * expected.standard_error
        assert_allclose(actual.bootstrap_distribution, expected.bootstrap_distribution, atol=tolerance, rtol=0)


def test_invalid_input_raises_and_leaves_forest_unfitted(client):
    X = da.ones((40, 2), chunks=10)
    forest = hr.RandomForestRegressor()
    for y, message in [(np.ones(39), "shape"), (np.r_[np.ones(39), np.nan], "NaN"), ("price", "no column")]:
        with pytest.raises(ValueError, match=message):
            hr.distributed.fit(forest, X, y, client=client)
    assert not hasattr(forest, "n_features_in_")
    with pytest.raises(ValueError, match="sums"):
        hr.distributed.bootstrap(X, "median", client=client)
    with pytest.raises(TypeError, match="forests"):
        hr.distributed.fit(hr.GaussianProcessRegressor(), X, np.ones(40), client=client)


@pytest.mark.parametrize("source", ["merge", "parquet"])
def test_rows_stay_aligned_when_dask_optimizes_frame_expression(client, rng, tmp_path, source):
    frame = pd.DataFrame({"a": rng.normal(size=1200), "b": rng.normal(size=1200), "k": rng.integers(12, size=1200)})
    frame["y"] = 3 * frame["a"]
    dask_frame = dd.from_pandas(frame, npartitions=8)
    if source == "merge":
        keys = dd.from_pandas(pd.DataFrame({"k": range(12)}), npartitions=3)
        dask_frame = dask_frame.merge(keys, on="k", broadcast=False, shuffle_method="disk")
    else:
        dask_frame.to_parquet(tmp_path)
        dask_frame = dd.read_parquet(tmp_path)
    forest = hr.RandomForestRegressor(8, random_state=0)
    for X, y, groups in [(dask_frame, "y", "k"), (dask_frame[["a", "b"]], dask_frame["y"], None)]:
        assert hr.distributed.fit(forest, X, y, groups=groups).score(frame, frame["y"]) > 0.97
    assert hr.distributed.fit(forest, dask_frame, ["y", "b"]).predict(frame).shape == (1200, 2)
    result = hr.distributed.bootstrap((dask_frame["a"], dask_frame["y"]), "ratio", n_resamples=99)
    assert result.estimate == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="different indexes"):
        hr.distributed.fit(forest, dd.from_pandas(frame[::-1], npartitions=2), frame["y"][::-1])


def test_column_dtype_may_differ_between_partitions(client, rng):
    x = rng.integers(100, size=600)
    partitions = [
        pd.DataFrame({"x": values.astype(dtype)})
        for values, dtype in zip(np.split(x, 3), ["i1", "f4", "i8"], strict=True)
    ]
    X = dd.from_delayed([delayed(partition) for partition in partitions], meta=partitions[2], verify_meta=False)
    forest = hr.distributed.fit(hr.RandomForestRegressor(9, random_state=0), X, x, client=client)
    assert forest.score(pd.DataFrame({"x": x}), x) > 0.999


@pytest.mark.parametrize(
    ("workload", "task_name"),
    [("in memory", "build_batch"), ("partitioned", "fit_shard"), ("bootstrap", "resample_partition")],
)
def test_result_is_unchanged_by_worker_restart(disposable_client, workload, task_name):
    X, y = make_friedman1(40_000, random_state=0)
    features = X if workload == "in memory" else da.from_array(X, chunks=10_000)
    restarted_workers = []

    def run_workload():
        if workload == "bootstrap":
            return hr.distributed.bootstrap(features[:, 0], "mean", n_resamples=30_000, rng=0).bootstrap_distribution
        return hr.distributed.fit(hr.RandomForestRegressor(60, random_state=0), features, y).predict(X[:99])

    def restart_busy_worker():
        for _ in range(3000):
            for worker, keys in disposable_client.processing().items():
                if any(task_name in str(key) for key in keys):
                    disposable_client.restart_workers([worker], timeout=30, raise_for_error=False)
                    restarted_workers.append(worker)
                    return
            time.sleep(0.005)

    expected = run_workload()
    restart_thread = threading.Thread(target=restart_busy_worker)
    restart_thread.start()
    actual = run_workload()
    restart_thread.join()
    assert restarted_workers
    assert_array_equal(actual, expected)


def test_dates_and_numbers_in_text_are_parsed_consistently_across_partitions(client, rng):
    days = pd.date_range("2020", periods=300)
    amounts = np.where(np.arange(300) < 100, rng.integers(9, size=300), rng.uniform(0, 9, 300).round(2))
    typed = pd.DataFrame({"day": days, "amount": amounts, "y": np.sin(np.arange(300) / 40) + amounts / 9})
    text = typed.assign(day=days.astype(str), amount=[f"{amount:g}" for amount in amounts])

    def fit_on_partitions(frame):
        forest = hr.RandomForestRegressor(6, random_state=0)
        return hr.distributed.fit(forest, dd.from_pandas(frame, 3), "y", client=client)

    predictions = hr.distributed.predict(fit_on_partitions(text), dd.from_pandas(text, 3), client=client).compute()
    assert_array_equal(predictions, fit_on_partitions(typed).predict(typed))


def test_integers_that_collide_as_float64_are_rejected(client):
    frame = dd.from_pandas(pd.DataFrame({"id": 2**60 + np.arange(40), "y": np.arange(40.0)}), 2)
    with pytest.raises(ValueError, match="Column 'id' of X has distinct integers"):
        hr.distributed.fit(hr.RandomForestRegressor(2), frame, "y", client=client)


def test_fit_on_partitions_replaces_output_names_of_earlier_fit(client, rng):
    X = rng.normal(size=(60, 2))
    forest = hr.RandomForestRegressor(2).fit(X, pd.DataFrame(X, columns=["u", "v"]))
    hr.distributed.fit(forest, da.from_array(X, chunks=30), X, client=client)
    assert forest.score(X, pd.DataFrame(X, columns=["p", "q"])) > 0
