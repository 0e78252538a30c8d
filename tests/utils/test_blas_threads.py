"""BLAS thread limits during and after Gaussian process calls."""

import itertools
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.cluster import KMeans
from threadpoolctl import OpenBLASController, threadpool_info, threadpool_limits

import hedgerow as hr

APPLICATION_LIMIT = 3
needs_shared_limit = pytest.mark.skipif(
    {info.get("threading_layer") for info in threadpool_info() if info["user_api"] == "blas"} != {"pthreads"},
    reason="needs a BLAS whose limit is process-wide",
)
# Replaces the dtrsm that SciPy exports to the core. The script defines `observe_call`, a context manager.
WRAP_DTRSM = """
        import ctypes
        from scipy.linalg import cython_blas
        api = ctypes.pythonapi
        api.PyCapsule_GetName.restype = api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        capsule = ctypes.py_object(cython_blas.__pyx_capi__["dtrsm"])
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)
        dtrsm = signature(api.PyCapsule_GetPointer(capsule, ctypes.c_void_p(api.PyCapsule_GetName(capsule))))
        wrapper = signature(observe_call()(dtrsm))
        api.PyCapsule_SetPointer(capsule, wrapper)
"""


def get_blas_limits():
    return {info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"}


@pytest.fixture
def application_limit():
    with threadpool_limits(APPLICATION_LIMIT, "blas"):
        # Lets other threads use threadpoolctl, as they can when the limit comes from the environment.
        OpenBLASController.clear_controlling_thread()
        yield


class PausedThread:
    """Runs `task(pause)`. `start` returns at the first call of `pause`, and `finish` lets the task complete."""

    def __init__(self, pool, task):
        self._pool = pool
        self._task = task
        self._paused = threading.Event()
        self._resumed = threading.Event()

    def _pause(self):
        self._paused.set()
        assert self._resumed.wait(60)

    def start(self):
        self._future = self._pool.submit(self._task, self._pause)
        assert self._paused.wait(60)

    def finish(self):
        self._resumed.set()
        self._future.result()


def fit_gp(pause):
    def kernel(X, Y):
        if next(calls) == 30:  # after the symmetry check, which precedes the limit
            pause()
        return np.exp(-np.square(X - Y.T))

    calls = itertools.count()
    X = np.linspace(0, 5, 20)[:, None]
    hr.GaussianProcessRegressor(kernel, optimize="map").fit(X, np.sin(X[:, 0]))


def create_limiter(*arguments):
    def run_with_limit(pause):
        with threadpool_limits(*arguments):
            pause()

    return run_with_limit


@needs_shared_limit
@pytest.mark.usefixtures("application_limit")
@pytest.mark.parametrize("limit_arguments", [(1, "blas"), (2, "blas"), (1, "openmp")], ids=str)
@pytest.mark.parametrize("order", sorted(set(itertools.permutations(["gp", "gp", "limiter", "limiter"]))), ids="-".join)
def test_limits_are_correct_at_each_step_of_any_interleaving(order, limit_arguments):
    limit, user_api = limit_arguments
    with ThreadPoolExecutor(2) as pool:
        threads = {"gp": PausedThread(pool, fit_gp), "limiter": PausedThread(pool, create_limiter(limit, user_api))}
        running = set()
        actual = []
        expected = []
        for name in order:
            running ^= {name}
            step = threads[name].start if name in running else threads[name].finish
            step()
            actual.append(get_blas_limits())
            if "gp" in running:
                expected.append({1})
            else:
                expected.append({limit if running and user_api == "blas" else APPLICATION_LIMIT})
    assert actual == expected


@needs_shared_limit
@pytest.mark.usefixtures("application_limit")
def test_kmeans_in_another_thread_leaves_the_limit_unchanged(rng):
    X = rng.normal(size=(300, 3))
    limits = set()
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            models = [hr.GaussianProcessRegressor(), KMeans(8, n_init=10)]
            list(pool.map(lambda model: model.fit(X, X.prod(axis=1)), models))
            limits |= get_blas_limits()
    assert limits == {APPLICATION_LIMIT}


@pytest.mark.skipif("tsan" in os.environ.get("LD_PRELOAD", ""), reason="too many threads for ThreadSanitizer")
@pytest.mark.skipif("libscipy_openblas" not in str(threadpool_info()), reason="needs the OpenBLAS of SciPy's wheels")
@pytest.mark.parametrize(("caller_count", "n_jobs"), [(1, 192), (4, 48)])
def test_concurrent_calls_stay_within_the_openblas_limit(run_python, caller_count, n_jobs):
    script = f"""
        import contextlib, threading, time
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        running = set()
        counts = []
        @contextlib.contextmanager
        def observe_call():
            running.add(threading.get_ident())
            counts.append(len(running))
            time.sleep(0.2 * is_predicting)
            yield
            running.remove(threading.get_ident())
        is_predicting = False
        {WRAP_DTRSM}
        import hedgerow as hr
        X = np.random.default_rng(0).normal(size=({n_jobs} * 256, 2))
        gp = hr.GaussianProcessRegressor(noise=1, optimize=False, n_jobs={n_jobs}).fit(X[:100], X[:100, 0])
        is_predicting = True
        with ThreadPoolExecutor({caller_count}) as pool:
            list(pool.map(lambda _: gp.predict(X, return_std=True), range({caller_count})))
        print(max(counts))
    """
    assert 1 < int(run_python(script)) <= 64


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="compiles a mock of MKL")
def test_a_per_thread_limit_is_set_in_each_worker_and_restored(run_python, tmp_path):
    source = """
        static _Thread_local int limit = 8;
        int MKL_Get_Max_Threads(void) { return limit; }
        int MKL_Set_Num_Threads_Local(int count) { int previous = limit; limit = count; return previous; }
    """
    library_path = tmp_path / "libmkl_rt.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library_path], input=source, text=True, check=True)
    script = f"""
        import contextlib, ctypes, threading, time
        import numpy as np
        mkl = ctypes.CDLL({str(library_path)!r})
        threads = set()
        limits = set()
        @contextlib.contextmanager
        def observe_call():
            threads.add(threading.get_ident())
            limits.add(mkl.MKL_Get_Max_Threads())
            time.sleep(0.01)
            yield
        {WRAP_DTRSM}
        import hedgerow as hr
        X = np.random.default_rng(0).normal(size=(4000, 2))
        gp = hr.GaussianProcessRegressor(noise=1, optimize=False, n_jobs=4).fit(X[:300], X[:300, 0])
        gp.predict(X, return_std=True)
        print(len(threads) > 1, limits, mkl.MKL_Get_Max_Threads())
    """
    assert run_python(script).strip() == "True {1} 8"
