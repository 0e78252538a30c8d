"""Any model's predictions, computed partition by partition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow._data.third_party import take_subset
from hedgerow._estimator import meta_estimators
from hedgerow._utils.types import Array, TableLike
from hedgerow.distributed._cluster import (
    Client,
    Delayed,
    compute_tasks,
    create_constant,
    create_task,
    dask,
    is_dask_collection,
    use_client,
)
from hedgerow.distributed._partitions import split_rows

type Prediction = Array | dask.array.Array

# Pipelines and searches lack these methods, so they are called through hedgerow's functions of the same names.
_META_ESTIMATOR_METHODS = ("predict_interval", "predict_quantiles", "predict_set")


class _MethodCall(NamedTuple):
    model: object
    method: str
    options: dict[str, object]

    def invoke(self, X: TableLike) -> object:
        if self.method in _META_ESTIMATOR_METHODS:
            return getattr(meta_estimators, self.method)(self.model, X, **self.options)
        return getattr(self.model, self.method)(X, **self.options)


def predict(
    model: object, X: TableLike, method: str = "predict", *, client: Client | None = None, **options: object
) -> Prediction | Sequence[Prediction]:
    """Call a method of a fitted model on each partition of X, on the workers of a cluster.

    Parameters
    ----------
    model : estimator
        Any fitted model, including a pipeline or a search.
    X : array-like, data frame, sparse matrix, Dask array or Dask frame of shape (n_rows, n_columns)
        The queries.
    method : str, default="predict"
        A method that returns dense arrays with an independent result for each row, such as "predict_proba" or
        "predict_interval".
    client : dask.distributed.Client, default=None
        The cluster's client. None uses the current one.
    **options
        Keyword arguments of the method.

    Returns
    -------
    ndarray or Dask array, or a tuple or list of them
        The method's result for all rows. Arrays are lazy Dask arrays if X is a Dask collection.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import dask.array as da
    >>> from dask.distributed import Client
    >>> forest = hr.RandomForestRegressor(bootstrap=False).fit([[0], [1]], [10, 20])
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0") as client:  # doctest: +SKIP
    ...     hr.distributed.predict(forest, da.ones((4, 1), chunks=2), client=client).compute()
    array([20., 20., 20., 20.])
    """
    if method not in _META_ESTIMATOR_METHODS and not callable(getattr(model, str(method), None)):
        raise TypeError(f"{type(model).__name__} has no method {method!r}.")
    with use_client(client) as client:
        partitions = split_rows(X, "X")
        call = create_constant(_MethodCall(model, method, options))
        example = _compute_example_result(client, call, partitions)
        templates = [array[:0] for array in _convert_to_arrays(example, n_rows=1, method=method)]
        templates_task = create_constant(templates)
        tasks = [
            create_task(_predict_partition, call, templates_task, partition, n_results=len(templates))
            for partition in partitions
        ]
        if is_dask_collection(X):
            row_counts = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(partitions)
            results = [
                _concatenate_lazily(blocks, row_counts, template)
                for blocks, template in zip(zip(*tasks, strict=True), templates, strict=True)
            ]
        else:
            results = [np.concatenate(blocks) for blocks in zip(*compute_tasks(client, tasks), strict=True)]
        return type(example)(results) if isinstance(example, tuple | list) else results[0]


def _compute_example_result(client: Client, call: Delayed, partitions: list[Delayed]) -> object:
    """Return the result for the first row. It gives the shapes and dtypes, and raises any error in the call early."""
    for partition in partitions:
        result = client.compute(create_task(_predict_first_row, call, partition)).result()
        if result is not None:
            return result
    raise ValueError("X is empty: it has no rows.")


def _concatenate_lazily(blocks: Sequence[Delayed], row_counts: Sequence[float], template: Array) -> dask.array.Array:
    arrays = [
        dask.array.from_delayed(block, shape=(n_rows, *template.shape[1:]), meta=template)
        for block, n_rows in zip(blocks, row_counts, strict=True)
    ]
    return dask.array.concatenate(arrays)


def _predict_first_row(call: _MethodCall, X: TableLike) -> object:
    return call.invoke(take_subset(X, np.arange(1))) if X.shape[0] else None


def _predict_partition(call: _MethodCall, templates: list[Array], X: TableLike) -> list[Array]:
    """`templates` are the results for zero rows."""
    if not X.shape[0]:
        return templates
    arrays = _convert_to_arrays(call.invoke(X), n_rows=X.shape[0], method=call.method)
    if any(array.shape[1:] != template.shape[1:] for array, template in zip(arrays, templates, strict=True)):
        raise ValueError(
            f"The result of {call.method} for a row depends on the other rows, so X cannot be partitioned."
        )
    return arrays


def _convert_to_arrays(result: object, n_rows: int, method: str) -> list[Array]:
    items = result if isinstance(result, tuple | list) else [result]
    arrays = [np.asarray(item) for item in items]
    if any(array.shape[:1] != (n_rows,) for array in arrays):
        raise ValueError(
            f"{method} does not return dense arrays with a result for each row, so X cannot be partitioned."
        )
    return arrays
