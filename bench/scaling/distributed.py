"""Fits a forest to a Dask array that exceeds the workers' total memory, and prints their peak memory."""

import os
import resource
import time

import dask.array as da
from distributed import Client, LocalCluster

import hedgerow as hr


def get_peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


if __name__ == "__main__":
    limits = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "600MB"}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **limits) as cluster, Client(cluster) as client:
        worker_ids = client.run(os.getpid)
        start = time.perf_counter()
        X = da.random.default_rng(0).random((5_000_000, 40), chunks=(78_125, 40))
        y = X[:, 0] + (X[:, 1] > 0.5)
        forest = hr.distributed.fit(hr.RandomForestRegressor(64, max_depth=6, max_features=8, random_state=0), X, y)
        print(f"{X.nbytes / 1e9:g} GB in {time.perf_counter() - start:.0f} s")
        print("Peaks in MB: workers", *client.run(get_peak_megabytes).values(), "and client", get_peak_megabytes())
        assert client.run(os.getpid) == worker_ids, "A worker ran out of memory."
        assert ((hr.distributed.predict(forest, X) - y) ** 2).mean().compute() < 0.2 * y.var().compute()
