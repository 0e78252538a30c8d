"""A user's Python function as a statistic. Resamples are created in batches, so memory is O(n_rows + n_resamples)."""

import datetime
import inspect
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hedgerow._data.arrays import as_array
from hedgerow._data.containers import is_series
from hedgerow._resampling.draws import Draws, FullSampleDraws, SyntheticDraws, get_varying_draws, iter_batches
from hedgerow._resampling.resamples import iter_resamples, stack_resamples
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import BoundStatistic, StatisticFunction
from hedgerow._utils.types import Array, FloatArray, TableLike

_VALUES_PER_BATCH = 2**16  # heuristic: a batch and its indices stay in the cache
_WEIGHT_PARAMETERS = ("weights", "sample_weight")


class CallOptions(NamedTuple):
    """How a Python function is called."""

    vectorized: bool | None = None  # None infers it from the signature
    batch_size: int | None = None
    per_slice: bool = False  # as in SciPy, each 1-D slice along the rows is a separate sample
    weight_groups: list[list[int]] | None = None  # if it receives weights, the samples that share each vector

    def is_vectorized(self, function: StatisticFunction) -> bool:
        """Return whether `function` takes a batch of resamples and an `axis` argument."""
        if self.vectorized is not None:
            return self.vectorized
        module_name = getattr(function, "__module__", None) or ""
        if module_name.startswith("pandas."):  # its `axis` selects the rows or columns of a frame
            return False
        return "axis" in _get_parameter_names(function)


class BoundFunction(BoundStatistic):
    is_python_function = True

    def __init__(self, function: StatisticFunction, samples: Sequence[Sample], options: CallOptions) -> None:
        accepts_batches = options.is_vectorized(function)
        member_rows = [
            np.arange(len(sample)) if sample.member_rows is None else sample.member_rows for sample in samples
        ]
        if accepts_batches:
            samples = [_convert_series_to_array(sample) for sample in samples]
        # Copies, since the jackknife may run after the caller has changed the data.
        self._samples = [sample.select_rows(np.arange(len(sample))) for sample in samples]

        can_stack = all(sample.is_array and (sample.data.ndim == 1 or options.per_slice) for sample in samples)
        if options.vectorized and not can_stack:
            raise ValueError("vectorized=True needs samples that are arrays or series, in a tuple if they are not 1-D.")
        self._is_vectorized = can_stack and accepts_batches and not options.weight_groups
        self._function = _wrap_per_slice(function) if options.per_slice and not self._is_vectorized else function
        n_values = sum(sample.data.size if sample.is_array else len(sample) for sample in samples)
        self._batch_size = options.batch_size or max(1, _VALUES_PER_BATCH // n_values)
        self._weight_groups = options.weight_groups or []
        self._weight_parameter = _find_weight_parameter(function) if self._weight_groups else ""

        self._shape: tuple[int, ...] | None = None  # unknown until the first call
        try:
            self.estimate = self._compute_estimate(member_rows)
        except Exception as error:
            if self._is_vectorized:
                error.add_note("statistic was called with one resample per row, and axis=-1. Try vectorized=False.")
            raise
        self._shape = self.estimate.shape

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        varying_draws = get_varying_draws(draws)
        n_replicates = varying_draws.n_replicates
        # Synthetic values may depend on the range that is requested, so the caller's range is not split.
        batch_size = n_replicates if isinstance(varying_draws, SyntheticDraws) else self._batch_size
        replicates = np.empty((*self.estimate.shape, n_replicates))
        for start, batch in zip(range(0, n_replicates, batch_size), iter_batches(draws, batch_size), strict=True):
            replicates[..., start : start + batch_size] = self._evaluate_batch(batch)
        return replicates

    def _compute_estimate(self, member_rows: Sequence[Array]) -> FloatArray:
        if self._weight_groups:
            return self._call_with_weights([np.ones((1, len(sample))) for sample in self._samples])[..., 0]
        data = [[sample.take_rows(rows)] for sample, rows in zip(self._samples, member_rows, strict=True)]
        return self._call_per_resample(data, n_replicates=1)[..., 0]

    def _evaluate_batch(self, draws: Sequence[Draws]) -> FloatArray:
        n_replicates = get_varying_draws(draws).n_replicates
        samples_and_draws = list(zip(self._samples, draws, strict=True))
        if self._weight_groups:
            weights = [
                np.broadcast_to(sample_draws.draw_weights(), (n_replicates, len(sample)))
                for sample, sample_draws in samples_and_draws
            ]
            return self._call_with_weights(weights)
        if self._is_vectorized:
            optional_stacks = itertools.starmap(stack_resamples, samples_and_draws)
            stacks = [stack for stack in optional_stacks if stack is not None]
            if len(stacks) == len(draws):
                return self._call_in_batches(stacks, n_replicates)
        iterators = [
            _iter_broadcast_resamples(sample, sample_draws, n_replicates) for sample, sample_draws in samples_and_draws
        ]
        may_be_empty = not all(sample_draws.resample_size for sample_draws in draws)
        return self._call_per_resample(iterators, n_replicates, may_be_empty)

    def _call_in_batches(self, stacks: list[Array], n_replicates: int) -> FloatArray:
        """Each stack is (..., n_replicates, n_rows), or has one replicate that is repeated."""
        stacks = [stack if stack.shape[-2] == n_replicates else stack.repeat(n_replicates, axis=-2) for stack in stacks]
        outputs = [
            self._call_vectorized([stack[..., start : start + self._batch_size, :] for stack in stacks])
            for start in range(0, n_replicates, self._batch_size)
        ]
        return np.concatenate(outputs, axis=-1)

    def _call_vectorized(self, stacks: list[Array]) -> FloatArray:
        values = _convert_output(self._function(*stacks, axis=-1))
        return self._check_shape(values, n_replicates=stacks[0].shape[-2])

    def _call_vectorized_once(self, *resamples: Array) -> FloatArray:
        stacks = [np.moveaxis(resample, 0, -1)[..., None, :] for resample in resamples]
        return self._call_vectorized(stacks)[..., 0]

    def _call_per_resample(
        self, resamples_by_sample: Sequence[Iterable[TableLike]], n_replicates: int, may_be_empty: bool = False
    ) -> FloatArray:
        """An empty resample gives NaN, without a call."""
        argument_tuples = zip(*resamples_by_sample, strict=True)
        function = self._call_vectorized_once if self._is_vectorized else self._function
        if may_be_empty:
            undefined = np.full(self._shape or (), np.nan)
            outputs = [function(*arguments) if all(map(len, arguments)) else undefined for arguments in argument_tuples]
        else:
            outputs = list(itertools.starmap(function, argument_tuples))
        return self._stack_outputs(outputs, n_replicates)

    def _call_with_weights(self, weights_by_sample: list[FloatArray]) -> FloatArray:
        """The function receives weights that sum to 1: one vector, or a tuple of them for independent samples."""
        weights_by_group = [weights_by_sample[group[0]] for group in self._weight_groups]
        normalized_weights = [weights / weights.sum(axis=1, keepdims=True) for weights in weights_by_group]
        arguments = zip(*normalized_weights, strict=True) if len(normalized_weights) > 1 else normalized_weights[0]
        data = [sample.data for sample in self._samples]
        outputs = [self._function(*data, **{self._weight_parameter: argument}) for argument in arguments]
        return self._stack_outputs(outputs, n_replicates=len(weights_by_sample[0]))

    def _stack_outputs(self, outputs: Sequence[object], n_replicates: int) -> FloatArray:
        return self._check_shape(np.moveaxis(_convert_output(outputs), 0, -1), n_replicates)

    def _check_shape(self, values: FloatArray, n_replicates: int) -> FloatArray:
        if values.shape[-1:] != (n_replicates,) or self._shape not in (None, values.shape[:-1]):
            raise ValueError(
                f"statistic must return one shape for every resample; got shape {values.shape} for {n_replicates} "
                "resample(s). If it takes `axis`, it must reduce that axis."
            )
        return values


def _get_parameter_names(function: StatisticFunction) -> Collection[str]:
    try:
        return inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return ()


def _find_weight_parameter(function: StatisticFunction) -> str:
    parameter_names = _get_parameter_names(function)
    for name in _WEIGHT_PARAMETERS:
        if name in parameter_names:
            return name
    raise TypeError(
        "The Bayesian bootstrap weights the rows instead of repeating them, so statistic needs a parameter named "
        "`weights`, as np.average has."
    )


def _convert_series_to_array(sample: Sample) -> Sample:
    return sample.replace_data(as_array(sample.data, sample.name)) if is_series(sample.data) else sample


def _iter_broadcast_resamples(sample: Sample, draws: Draws, n_replicates: int) -> Iterator[TableLike]:
    """Yield `n_replicates` resamples. A full sample is copied for each call, since the function may modify it."""
    n_repeats = n_replicates if isinstance(draws, FullSampleDraws) else 1
    for _ in range(n_repeats):
        yield from iter_resamples(sample, draws)


def _wrap_per_slice(function: StatisticFunction) -> StatisticFunction:
    """Return a function of arrays (n_rows, ...) that applies `function` to each 1-D slice along the first axis."""

    def apply_per_slice(*arrays: Array, **keywords: Any) -> Array:
        slice_shape = arrays[0].shape[1:]
        outputs = np.array(
            [function(*(array[:, *index] for array in arrays), **keywords) for index in np.ndindex(slice_shape)]
        )
        return np.moveaxis(outputs, 0, -1).reshape(*outputs.shape[1:], *slice_shape)

    return apply_per_slice


def _convert_output(output: object) -> FloatArray:
    try:
        values = np.asarray(output)
    except ValueError:
        raise ValueError("statistic must return one shape for every resample.") from None
    if values.dtype.kind == "O" and values.size and isinstance(values.flat[0], datetime.timedelta):
        values = values.astype("m8[us]")
    if values.dtype.kind == "m":  # durations are measured in days, as in the built-in statistics
        return np.asarray(values / np.timedelta64(1, "D"))
    if values.dtype.kind not in "biuf":
        raise TypeError(f"statistic must return real numbers; got values of dtype {values.dtype}.")
    return values.astype(np.float64, copy=False)
