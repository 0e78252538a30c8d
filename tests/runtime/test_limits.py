"""Limits on size and memory."""

import functools
import operator
import os
import pickle
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import hedgerow as hr
from hedgerow import kernels as K

requires_linux_allocator = pytest.mark.skipif(
    sys.platform != "linux" or "san.so" in os.environ.get("LD_PRELOAD", ""), reason="needs Linux, without a sanitizer"
)


def create_ones(*shape):
    """Return a broadcast view: it takes no memory, and reading it would take minutes."""
    return np.broadcast_to(np.float32(1), shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hr.RandomForestRegressor().fit(create_ones(2**28, 9), create_ones(2**28)), "at most 134,217,728"),
        (lambda: hr.RandomForestRegressor().fit(create_ones(3, 2**31), create_ones(3)), "at most 2,147,483,647"),
        (lambda: hr.RandomForestRegressor().fit(sparse.csr_array((3, 2**31)), create_ones(3)), "at most 2,147,483,647"),
        (lambda: hr.ExtraTreesRegressor().fit(create_ones(10**6, 10**7), create_ones(10**6)), "GB of memory"),
        (lambda: hr.RandomForestRegressor(2 * 10**9).fit(create_ones(3, 1), create_ones(3)), "GB of memory"),
        (lambda: hr.GaussianProcessRegressor().fit(create_ones(2**40, 1), create_ones(2**40)), "GB of memory"),
        (lambda: hr.GaussianProcessClassifier().fit(np.eye(101), range(101)), "from 2 to 100"),
        (lambda: hr.bootstrap(create_ones(2**40), "mean"), "at most 4,294,967,295"),
        (lambda: hr.bootstrap([1, 2], "mean", n_resamples=10**13), "GB of memory"),
        (lambda: hr.score_interval(create_ones(2**40), create_ones(2**40), "mae"), "at most 4,294,967,295"),
        (lambda: hr.score_interval(range(10_001), range(10_001), "f1", average=None), "at most 10,000"),
        (lambda: sum(K.RBF() for _ in range(10**9)), "nested at most"),
    ],
)
def test_input_beyond_a_limit_is_rejected_before_it_is_read(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_kernel_of_maximum_depth_can_be_fitted_and_stored(rng, save_and_load):
    max_depth = 150
    kernel = functools.reduce(operator.add, [K.RBF(1.0, 0.01)] * (max_depth + 1))
    X = rng.normal(size=(9, 1))
    model = clone(hr.GaussianProcessRegressor(kernel, noise=0.1, optimize=False)).fit(X, X[:, 0])
    assert "RBF" in repr(model)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(save_and_load(model))).predict(X), model.predict(X))


@requires_linux_allocator
def test_a_memory_limit_raises_memory_error_and_does_not_crash(run_python):
    script = """
        import functools, resource, numpy as np, psutil, hedgerow as hr
        X = np.random.default_rng(0).normal(size=(300_000, 4))
        y = X.sum(axis=1)
        create_gp = functools.partial(hr.GaussianProcessRegressor, n_jobs=4)
        calls = [
            lambda n: hr.RandomForestRegressor(n // 50, n_jobs=4).fit(X[:n], y[:n]),
            lambda n: create_gp(noise=1, optimize=False, solver="dense").fit(X[:n // 20], y[:n // 20]),
            lambda n: create_gp().fit(X[:n // 100], y[:n // 100]),
            lambda n: hr.bootstrap(y[:99], "mean", n_resamples=100 * n, n_jobs=4),
            lambda n: hr.score_interval(y[:99] > 0, y[:99], "roc_auc", n_resamples=100 * n, n_jobs=4),
        ]
        hr.RandomForestRegressor, hr.bootstrap, hr.score_interval  # imported before the cap
        for headroom_mb in (12, 1, 30):
            for call in calls:
                resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + headroom_mb * 2**20, -1))
                try:
                    call(300_000)
                except MemoryError:
                    print("refused")
                resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(calls[0](1500).score(X[:1500], y[:1500]) > 0.9)
    """
    assert run_python(script).split() == ["refused"] * 15 + ["True"]


@requires_linux_allocator
def test_ten_thousand_fits_leak_no_memory(run_python):
    script = """
        import gc, numpy as np, psutil, hedgerow as hr
        X = np.random.default_rng(0).normal(size=(40, 2))
        y = X.sum(axis=1) + np.arange(40) % 2
        sizes = []
        for count in (1000, 10_000):
            for i in range(count):
                hr.RandomForestClassifier(3).fit(X, y > 0).predict(X)
                hr.GaussianProcessRegressor(noise=0.1, optimize=False if i % 20 else "map").fit(X, y).predict(X, True)
                hr.bootstrap(y, "mean", n_resamples=39)
                if i % 4 == 0:
                    hr.score_interval(y > 0, y, "roc_auc", n_resamples=39)
            gc.collect()
            sizes.append(psutil.Process().memory_info().rss)
        print(sizes[1] - sizes[0])
    """
    assert int(run_python(script)) < 10_000 * 50
