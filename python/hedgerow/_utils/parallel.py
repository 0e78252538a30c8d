"""Runs scikit-learn estimators in joblib's workers.

`sklearn.utils.parallel` resets the process-wide warnings filters around each task, which is not thread-safe.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from joblib import Parallel, delayed
from sklearn import config_context, get_config


def run_parallel[Result](
    function: Callable[..., Result], argument_lists: Iterable[tuple[Any, ...]], n_jobs: int
) -> Iterator[Result]:
    """Yield `function(*arguments)` in order. Each call runs under the caller's scikit-learn configuration."""
    config = get_config()
    tasks = (delayed(_call_with_config)(config, function, arguments) for arguments in argument_lists)
    results: Iterator[Result] = Parallel(n_jobs, prefer="threads", return_as="generator")(tasks)
    return results


def _call_with_config(config: dict[str, Any], function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    with config_context(**config):
        return function(*arguments)
