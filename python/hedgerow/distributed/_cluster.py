"""The interface to Dask: clients, tasks and results."""

import pickle
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

try:
    import dask.array
    from dask.base import is_dask_collection
    from dask.delayed import Delayed, delayed
    from distributed import Client, Future, as_completed, get_client, get_worker
except ImportError as error:
    raise ModuleNotFoundError("hr.distributed needs Dask. Install hedgerow's 'distributed' extra.") from error

# The other modules import Dask's names from here, so that a missing Dask raises the error above.
__all__ = [
    "Client",
    "Delayed",
    "annotate_errors",
    "compute_tasks",
    "create_constant",
    "create_task",
    "dask",
    "gather_results",
    "get_worker",
    "is_dask_collection",
    "use_client",
]

_GRAPH_THRESHOLD_KEY = "distributed.admin.large-graph-warning-threshold"


class _LargeGraphWarningSuppressor:
    """Raises Dask's warning threshold for large graphs. The setting is process-wide, so it is reference-counted.

    The warning recommends scattering, which would lose the data if the worker that stores it fails.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._call_count = 0
        self._settings = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._call_count == 0:
                self._settings.enter_context(dask.config.set({_GRAPH_THRESHOLD_KEY: sys.maxsize}))
            self._call_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._call_count -= 1
            if self._call_count == 0:
                self._settings.close()


_suppress_large_graph_warning = _LargeGraphWarningSuppressor()


@contextmanager
def use_client(client: Client | None) -> Generator[Client]:
    """Make `client`, or else Dask's default client, the current one."""
    if not isinstance(client, Client | None):
        raise TypeError(f"client must be a dask.distributed.Client; got {client!r}.")
    client = client or get_client()
    with _suppress_large_graph_warning, client.as_current():
        yield client


def create_task(function: Callable[..., object], *arguments: object, n_results: int | None = None) -> Delayed:
    """Return a delayed call. With `n_results`, the function returns a sequence and the task can be unpacked."""
    return delayed(function, pure=False, nout=n_results)(*arguments)


def create_constant(value: object) -> Delayed:
    """Return a task for a value that is sent once, however many tasks use it.

    The value is pickled here, because Dask neither traverses nor hashes bytes.
    """
    return create_task(pickle.loads, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))


def compute_tasks(
    client: Client, tasks: Sequence[Delayed], on_result: Callable[[int], None] | None = None
) -> list[Any]:
    return gather_results(client, client.compute(list(tasks)), on_result)


def gather_results(client: Client, futures: list[Future], on_result: Callable[[int], None] | None = None) -> list[Any]:
    """Return the results in order. `on_result` gets each index on completion. An error or Ctrl-C cancels the rest."""
    try:
        results = [None] * len(futures)
        index_by_key = {future.key: index for index, future in enumerate(futures)}
        for future in as_completed(futures, loop=client.loop):
            index = index_by_key[future.key]
            results[index] = future.result()
            if on_result:
                on_result(index)
        return results
    finally:
        client.cancel(futures)


@contextmanager
def annotate_errors(location: str) -> Generator[None]:
    """Add the partition or shard to a validation error."""
    try:
        yield
    except (ValueError, TypeError) as error:
        error.add_note(f"The error occurred in {location}. Row numbers are relative to its start.")
        raise
