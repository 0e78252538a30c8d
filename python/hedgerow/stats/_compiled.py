"""A user's compiled function as a statistic. It runs on all threads, without the GIL."""

import ctypes
import re
import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import LowLevelCallable

from hedgerow import _core
from hedgerow._resampling.draws import Draws, RangeArguments, SyntheticDraws
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.statistic import BoundStatistic, Statistic
from hedgerow._utils.types import FloatArray, IntArray

# The sizes in bytes of the C types that the count parameter may have.
_COUNT_TYPE_SIZES = frozendict(
    dict.fromkeys(("int", "int32_t", "unsigned int"), 4)
    | dict.fromkeys(("long", "unsigned long"), ctypes.sizeof(ctypes.c_long))
    | dict.fromkeys(("long long", "int64_t", "intptr_t", "npy_intp", "Py_ssize_t", "ssize_t", "size_t"), 8)
)


class _Signature(NamedTuple):
    is_count_first: bool
    is_count_64_bit: bool
    has_user_data: bool


def is_compiled_function(statistic: object) -> bool:
    """Return whether this is a `scipy.LowLevelCallable` or a numba cfunc, without importing either package."""
    if "scipy" in sys.modules and isinstance(statistic, LowLevelCallable):
        return True
    return type(statistic).__module__.startswith("numba.") and hasattr(statistic, "ctypes")


def _parse_signature(signature: str) -> _Signature:
    match = re.fullmatch(r"double \((.*)\)", re.sub(r"\bconst ", "", signature))
    parameter_list = match[1] if match else ""
    types = [parameter.strip().replace(" *", "*") for parameter in parameter_list.split(",")]
    is_count_first = types[0] in _COUNT_TYPE_SIZES
    if len(types) >= 2 and types[2:] in ([], ["void*"]):
        count_type = types[0] if is_count_first else types[1]
        values_type = types[1] if is_count_first else types[0]
        if count_type in _COUNT_TYPE_SIZES and values_type == "double*":
            return _Signature(
                is_count_first=is_count_first,
                is_count_64_bit=_COUNT_TYPE_SIZES[count_type] == 8,
                has_user_data=len(types) == 3,
            )
    raise TypeError(
        "A compiled statistic must have the signature 'double (double *, intptr_t)', optionally with its parameters "
        f"swapped, another integer type or a final 'void *'; got {signature!r}."
    )


class CompiledStatistic(Statistic):
    """`function` is a `scipy.LowLevelCallable` or a numba cfunc of a resample's values, row by row, and their count."""

    def __init__(self, function: Any) -> None:
        self.function = function  # the reference keeps its machine code alive
        self._callable = function if isinstance(function, LowLevelCallable) else LowLevelCallable(function.ctypes)
        self._signature = _parse_signature(self._callable.signature)

    def bind(self, samples: Sequence[Sample]) -> BoundStatistic:
        return _BoundCompiledStatistic(self, np.column_stack(samples[0].columns))

    def resample_rows(
        self,
        source: _core.ResampleSource | None,
        rows: FloatArray,
        unit_ends: IntArray | None,
        range_arguments: RangeArguments,
    ) -> FloatArray:
        """Return the replicates. `rows` are sorted by unit or, without a source, are stacked resamples."""
        capsule = tuple.__getitem__(self._callable, 0)  # as SciPy's C code does; the class disables indexing
        return _core.resample_compiled_statistic(capsule, *self._signature, source, rows, unit_ends, *range_arguments)

    def __repr__(self) -> str:
        return repr(self.function)


class _BoundCompiledStatistic(BoundStatistic):
    def __init__(self, statistic: CompiledStatistic, rows: FloatArray) -> None:
        self._statistic = statistic
        self._rows = rows

    @cached_property
    def estimate(self) -> FloatArray:  # type: ignore[override]
        values = self._statistic.resample_rows(None, self._rows[None], unit_ends=None, range_arguments=(0, 1, 1))
        return values.reshape(())

    def compute_replicates(self, draws: Sequence[Draws]) -> FloatArray:
        (sample_draws,) = draws
        if isinstance(sample_draws, SyntheticDraws):
            resamples = np.moveaxis(sample_draws.draw_values(), 0, -1)
            return self._statistic.resample_rows(None, resamples, None, sample_draws.range_arguments)
        if not sample_draws.source.has_integer_weights:
            raise ValueError("A compiled statistic takes no weights, so it cannot be used with scheme=Bayesian().")
        rows = self._rows
        unit_ends = None
        if sample_draws.layout.unit_indices is not None:
            sorted_rows, unit_ends = sample_draws.layout.rows_by_unit
            rows = rows[sorted_rows]
        return self._statistic.resample_rows(
            sample_draws.source, rows, unit_ends, sample_draws.weighted_range_arguments
        )
