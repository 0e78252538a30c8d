"""Thread counts, concurrent calls and forks."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import hedgerow as hr
from hedgerow._utils.resources import resolve_thread_count

requires_fork = pytest.mark.skipif(
    not hasattr(os, "fork") or "tsan" in os.environ.get("LD_PRELOAD", ""),
    reason="needs fork, after which ThreadSanitizer cannot start threads",
)


def test_n_jobs_resolves_to_a_thread_count(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = resolve_thread_count(None)
    assert [resolve_thread_count(n) for n in (-1, -2, -999, 3)] == [cores, max(cores - 1, 1), 1, 3]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert resolve_thread_count(None) == 1


@requires_fork
def test_a_forked_child_can_use_threads(run_python):
    script = """
        import os, numpy as np, hedgerow as hr
        X = np.random.default_rng(0).normal(size=(600, 3))
        def compute_results():
            models = hr.RandomForestRegressor(random_state=0, n_jobs=2), hr.GaussianProcessRegressor(n_jobs=2)
            return [model.fit(X, np.sin(X).sum(axis=1)).predict(X) for model in models]
        before = compute_results()
        if (child := os.fork()) == 0:
            os._exit(not np.array_equal(compute_results(), before))
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(script).strip() == "0"


def test_python_threads_can_share_a_model_and_blas_keeps_its_threads(rng):
    X = rng.normal(size=(300, 3))
    gp, forest = (model.fit(X, X.prod(axis=1)) for model in (hr.GaussianProcessRegressor(), hr.RandomForestRegressor()))
    limits = [pool["num_threads"] for pool in threadpool_info()]

    def compute_results(_):
        return [*gp.predict(X, return_std=True), forest.predict(X), forest.oob_prediction_]

    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(compute_results, range(24)):
            assert_array_equal(result, compute_results(0))
    assert [pool["num_threads"] for pool in threadpool_info()] == limits


@requires_fork
def test_a_forked_child_does_not_wait_for_locks_of_parent_threads(run_python):
    script = """
        import os, signal, threading, numpy as np, hedgerow as hr
        from hedgerow._utils.blas import _shared_limits, one_blas_thread
        X = np.random.default_rng(0).normal(size=(99, 2))
        forest = hr.RandomForestRegressor().fit(X, X[:, 0])
        has_locks = threading.Event()
        may_release = threading.Event()
        def acquire_locks():
            with one_blas_thread, _shared_limits._lock:
                forest._fitted.cache.get_or_compute("slow", lambda: (has_locks.set(), may_release.wait()))
        threading.Thread(target=acquire_locks).start()
        has_locks.wait()
        if (child := os.fork()) == 0:
            signal.alarm(60)
            forest.predict_interval(X)
            hr.GaussianProcessRegressor(optimize="map").fit(X, X[:, 0])
            os._exit(0)
        may_release.set()
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(script).strip() == "0"


def test_concurrent_first_use_gives_identical_results(rng):
    X = rng.normal(size=(400, 3))
    shared, reference = (
        hr.RandomForestRegressor(30, random_state=0, n_jobs=2).fit(X, X.prod(axis=1)) for _ in range(2)
    )
    calls = [
        lambda model: model.predict_interval(X),
        lambda model: model.predict_interval(X, of="mean"),
        lambda model: model.shap_values(X[:9]),
        lambda model: model.weights(X).toarray(),
    ] * 3
    with ThreadPoolExecutor(6) as pool:
        for call, actual in zip(calls, pool.map(lambda call: call(shared), calls), strict=True):
            assert_array_equal(actual, call(reference))


def test_joblib_workers_divide_the_cores(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads = joblib.Parallel(2)(joblib.delayed(resolve_thread_count)(None) for _ in range(2))
    assert threads == [max(joblib.cpu_count() // 2, 1)] * 2


def test_bootstraps_in_two_threads_run_concurrently():
    barrier = threading.Barrier(2, timeout=60)

    def compute_results(_):
        calls = itertools.count()

        def compute_mean(x):
            if next(calls) == 5:
                barrier.wait()
            return x.mean()

        return hr.bootstrap(range(9), compute_mean, n_resamples=99, rng=0).standard_error

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(compute_results, range(2)))) == 1
