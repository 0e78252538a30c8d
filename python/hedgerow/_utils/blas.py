"""Connects the core to SciPy's BLAS, and limits BLAS to one thread while the core runs its own threads."""

import ctypes
import os
import re
import sys
import threading
from typing import Any

from threadpoolctl import ThreadpoolController

from hedgerow import _core
from hedgerow._utils.blas_limits import SharedLimits

_MIN_OPENBLAS_BUFFERS = 50  # in any build

_core.load_lapack()  # this imports SciPy's BLAS, so it comes before the search for libraries
_LIBRARIES = ThreadpoolController().select(user_api="blas").lib_controllers


def _find_thread_local_accessors(library: Any) -> list[Any]:
    """Return the getter and the setter of the library's per-thread limit, or nothing if its limit is process-wide."""
    names: tuple[str, ...] = ()
    if library.internal_api == "mkl":
        names = ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads_Local")
    elif library.internal_api == "openblas" and library.threading_layer == "openmp":
        names = ("omp_get_max_threads", "omp_set_num_threads")
    return [getattr(library.dynlib, name) for name in names if hasattr(library.dynlib, name)]


def _read_max_concurrent_calls(library: Any) -> int:
    """OpenBLAS has 2 * MAX_THREADS buffers. Each running call takes one, and its own threads may take half."""
    if library.internal_api != "openblas":
        return sys.maxsize
    getter_name = next(name for name in library.check_symbols if hasattr(library.dynlib, name))
    get_config = library.dynlib[getter_name.replace("get_num_threads", "get_config")]  # with the build's affixes
    get_config.restype = ctypes.c_char_p
    match = re.search(rb"MAX_THREADS=(\d+)", get_config())
    return int(match[1]) if match else _MIN_OPENBLAS_BUFFERS


_THREAD_LOCAL_ACCESSORS = list(filter(None, map(_find_thread_local_accessors, _LIBRARIES)))
_MAX_CONCURRENT_CALLS = min(map(_read_max_concurrent_calls, _LIBRARIES), default=sys.maxsize)
_shared_limits = SharedLimits([library for library in _LIBRARIES if not _find_thread_local_accessors(library)])


class _OneBlasThread(threading.local):
    """Limits BLAS for the calling thread's NumPy and SciPy calls. The core sets per-thread limits in its workers."""

    def __init__(self) -> None:
        self._saved_limits: list[list[int]] = []

    def __enter__(self) -> None:
        self._saved_limits.append([get_limit() for get_limit, _ in _THREAD_LOCAL_ACCESSORS])
        for _, set_limit in _THREAD_LOCAL_ACCESSORS:
            set_limit(1)
        _shared_limits.acquire()

    def __exit__(self, *_: object) -> None:
        _shared_limits.release()
        for (_get_limit, set_limit), limit in zip(_THREAD_LOCAL_ACCESSORS, self._saved_limits.pop(), strict=True):
            set_limit(limit)


def _configure_core() -> None:
    addresses = [
        [ctypes.cast(function, ctypes.c_void_p).value or 0 for function in accessors]
        for accessors in _THREAD_LOCAL_ACCESSORS
    ]
    _core.configure_blas_threads(_MAX_CONCURRENT_CALLS, addresses)


one_blas_thread = _OneBlasThread()
_configure_core()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_shared_limits.reset_after_fork)
    os.register_at_fork(after_in_child=_configure_core)  # frees the slots of the parent's running calls


def describe_blas() -> str:
    descriptions = [
        f"{library.internal_api} {library.version} {getattr(library, 'architecture', '')}".strip()
        for library in _LIBRARIES
    ]
    return ", ".join(dict.fromkeys(descriptions)) or "SciPy's"
