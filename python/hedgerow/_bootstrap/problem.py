"""Validation of a call's data, statistic and scheme into samples that are ready to resample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hedgerow._resampling.reading import (
    broadcast_along_axis,
    group_paired_samples,
    handle_missing_rows,
    merge_samples,
    split_samples,
)
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._resampling.statistic import BoundStatistic, ResolvedStatistic, Statistic, StatisticLike
from hedgerow._utils.types import TableLike
from hedgerow._utils.validation import check_bool, check_integer
from hedgerow._utils.warnings import suppress_warnings
from hedgerow.stats._callables import BoundFunction, CallOptions
from hedgerow.stats._compiled import CompiledStatistic
from hedgerow.stats._contrasts import Difference
from hedgerow.stats._registry import get_inner_statistic, get_native_equivalent, resolve_statistic


@dataclass(frozen=True, kw_only=True)
class ResamplingProblem:
    samples: list[Sample]  # without missing values
    paired: bool
    statistic: ResolvedStatistic
    scheme: Scheme
    call_options: CallOptions
    note: str = ""

    @classmethod
    def from_arguments(
        cls,
        data: TableLike,
        statistic: StatisticLike,
        scheme: Scheme,
        *,
        paired: bool | None,
        nan_policy: str,
        axis: int | None = None,
        vectorized: bool | None = None,
        batch: int | None = None,
        min_rows: int = 2,
    ) -> Self:
        resolved = resolve_statistic(statistic)
        samples = split_samples(data)
        call_options = CallOptions(
            vectorized=None if vectorized is None else check_bool("vectorized", vectorized),
            batch_size=None if batch is None else check_integer("batch", batch, 1),
        )
        if axis is not None or _should_slice_like_scipy(samples, get_inner_statistic(resolved), call_options):
            call_options = call_options._replace(per_slice=any(_count_axes(sample) > 1 for sample in samples))
            samples = broadcast_along_axis(samples, axis or 0)
        if call_options.per_slice or all(_count_axes(sample) == 1 for sample in samples):
            resolved = get_native_equivalent(resolved)
        samples = scheme._attach_labels(samples)
        if isinstance(resolved, Statistic):
            samples, paired = _match_samples_to_statistic(resolved, samples, paired)
        samples, paired = scheme._resolve_pairing(samples, paired)

        complete_samples = handle_missing_rows(samples, paired, nan_policy, min_rows)
        n_omitted = sum(map(len, samples)) - sum(map(len, complete_samples))
        if paired:
            n_omitted //= len(samples)
        if isinstance(resolved, Statistic) and is_native(resolved) and all(map(len, complete_samples)):
            _check_columns(resolved, complete_samples, is_list=isinstance(data, list))
        return cls(
            samples=complete_samples,
            paired=paired,
            statistic=resolved,
            scheme=scheme,
            call_options=call_options,
            note=describe_omitted_rows(n_omitted),
        )

    @property
    def paired_groups(self) -> list[list[int]]:
        """The indices of each set of samples that share their rows."""
        return group_paired_samples(len(self.samples), self.paired)

    def bind_statistic(self, samples: Sequence[Sample], passes_weights: bool = False) -> BoundStatistic:
        """With `passes_weights`, a Python function receives each resample's weights in place of its rows."""
        statistic = self.statistic
        if isinstance(statistic, Difference) and not isinstance(statistic.inner, Statistic):
            call_options = self.call_options._replace(weight_groups=[[0]] if passes_weights else None)
            first, second = (BoundFunction(statistic.inner, [sample], call_options) for sample in samples)
            return statistic.create_contrast(first, second)
        if isinstance(statistic, Statistic):
            return statistic.bind(samples)
        call_options = self.call_options._replace(weight_groups=self.paired_groups if passes_weights else None)
        return BoundFunction(statistic, samples, call_options)


def is_native(statistic: ResolvedStatistic) -> bool:
    """Return whether the statistic runs in C++, which a Python function or a difference of one does not."""
    return isinstance(get_inner_statistic(statistic), Statistic)


def describe_omitted_rows(n_omitted: int) -> str:
    return f"Rows left out for a missing value: {n_omitted:,}." if n_omitted else ""


def _count_axes(sample: Sample) -> int:
    return len(getattr(sample.data, "shape", [0]))  # an Arrow column has no shape


def _should_slice_like_scipy(samples: list[Sample], function: ResolvedStatistic, call_options: CallOptions) -> bool:
    """SciPy splits the arrays in a tuple into 1-D slices. A function that fails on a slice receives full rows."""
    is_multidimensional = [sample.is_array and sample.data.ndim > 1 for sample in samples]
    is_in_tuple = samples[0].name != "data"
    if not is_in_tuple or isinstance(function, Statistic) or not any(is_multidimensional):
        return False
    if call_options.is_vectorized(function):
        return True
    if not all(is_multidimensional) or any(sample.data.shape[1:] != samples[0].data.shape[1:] for sample in samples):
        return False
    try:
        with suppress_warnings(), np.errstate(all="ignore"):
            function(*(sample.data.reshape(len(sample), -1)[:, 0].copy() for sample in samples))
    except Warning:  # raised by an "error" filter, which must not change how the data are split
        raise
    except Exception:
        return False
    return True


def _match_samples_to_statistic(
    statistic: Statistic, samples: list[Sample], paired: bool | None
) -> tuple[list[Sample], bool | None]:
    """Select the statistic's columns, and merge paired samples into one if it takes several values per row."""
    if is_native(statistic):
        samples = [sample.select_columns(statistic.columns) for sample in samples]
    if statistic.n_samples == len(samples):
        return samples, paired
    if statistic.n_samples != 1:
        raise ValueError(f"{statistic!r} compares two samples, and data holds {len(samples)}. Pass them as a tuple.")
    takes_rows = statistic.n_columns > 1 or (isinstance(statistic, CompiledStatistic) and paired)
    if not takes_rows:
        raise ValueError(
            f"statistic takes one sample, and data holds {len(samples)}. To compare two, pass "
            "hr.stats.difference(statistic). Otherwise pass a function that takes one argument per sample."
        )
    if paired is not None and not paired:
        raise ValueError("statistic combines the values in each row, so its samples cannot be paired=False.")
    return [merge_samples(samples)], True


def _check_columns(statistic: Statistic, samples: list[Sample], is_list: bool) -> None:
    first = samples[0]
    for sample in samples:
        if statistic.n_columns > 1 and len(sample.columns) != statistic.n_columns:
            hint = " A list of lists counts as samples, not rows." if is_list else ""
            raise ValueError(
                f"statistic takes {statistic.n_columns} column(s) of numbers, and {sample.name} holds "
                f"{len(sample.columns)}.{hint}"
            )
        if len(sample.columns) != len(first.columns):
            raise ValueError(f"{first.name} and {sample.name} have different numbers of columns.")
        _, names = sample.get_output_shape_and_names(1)
        if names:
            _, expected_names = first.get_output_shape_and_names(1)
            if expected_names not in (None, names):
                raise ValueError(
                    f"{first.name} has the columns {expected_names}, and {sample.name} has {names}. Make them match."
                )
