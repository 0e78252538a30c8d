"""Conversion of the `data` argument into samples, with their labels, pairing and missing values resolved."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from hedgerow._data.alignment import check_same_index
from hedgerow._data.arrays import as_array
from hedgerow._data.containers import is_series
from hedgerow._data.vectors import read_label_vector
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import Array, TableLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, check_option

# A column name, a list of column names, each row's label, or such a vector for each sample.
type LabelsLike = str | VectorLike


def split_samples(data: TableLike) -> list[Sample]:
    """Return the samples in a tuple or a list of arrays. Any other `data` is one sample, which is named "data"."""
    if not _is_sample_collection(data):
        return [Sample(data, "data")]
    if not data:
        raise ValueError("data is empty: it contains no samples.")
    return [_read_sample(item, f"data[{index}]") for index, item in enumerate(data)]


def _is_sample_collection(data: TableLike) -> bool:
    if isinstance(data, list) and data:
        return hasattr(data[0], "__len__") and not isinstance(data[0], str | Mapping)
    return isinstance(data, tuple)


def _read_sample(data: TableLike, name: str) -> Sample:
    """Read one item of a collection of samples. A tuple of arrays is the columns of one sample."""
    if isinstance(data, tuple) and data and all(isinstance(item, np.ndarray) or is_series(item) for item in data):
        return merge_samples([Sample(column, f"{name}[{index}]") for index, column in enumerate(data)], name)
    return Sample(data, name)


def merge_samples(samples: Sequence[Sample], name: str = "data") -> Sample:
    """Return one sample whose columns are the paired `samples`."""
    check_same_rows(samples)
    merged_sample = samples[0].replace_data(np.column_stack([sample.to_numbers() for sample in samples]))
    merged_sample.name = name
    merged_sample.components = list(samples)
    return merged_sample


def broadcast_along_axis(samples: Sequence[Sample], axis: int) -> list[Sample]:
    """Apply SciPy's `axis` convention: move the axis of observations first, and broadcast the other axes."""
    arrays = [as_array(sample.data, sample.name) for sample in samples]
    n_axes = max(array.ndim for array in arrays)
    check_integer("axis", axis, -n_axes, n_axes - 1)
    if n_axes == 1:
        return list(samples)
    padded_arrays = [array.reshape((1,) * (n_axes - array.ndim) + array.shape) for array in arrays]
    moved_arrays = [np.moveaxis(array, axis, 0) for array in padded_arrays]
    try:
        slice_shape = np.broadcast_shapes(*(array.shape[1:] for array in moved_arrays))
    except ValueError:
        shapes = [array.shape for array in arrays]
        raise ValueError(f"The samples' shapes {shapes} do not broadcast apart from axis {axis}.") from None
    broadcast_samples = []
    for sample, array in zip(samples, moved_arrays, strict=True):
        broadcast_sample = sample.replace_data(np.broadcast_to(array, (len(array), *slice_shape)))
        broadcast_sample.keepdims = True
        broadcast_samples.append(broadcast_sample)
    return broadcast_samples


def attach_labels(samples: Sequence[Sample], role: str, labels: LabelsLike | None) -> list[Sample]:
    """Return copies of the samples with `labels[role]` set. `role` is the name of the scheme's parameter."""
    if labels is None:
        return list(samples)
    column_names = _get_label_column_names(samples[0], role, labels)
    has_vector_per_sample = (
        isinstance(labels, list | tuple) and len(labels) == len(samples) and all(np.ndim(item) == 1 for item in labels)
    )
    labels_by_sample = labels if has_vector_per_sample else [labels] * len(samples)
    labeled_samples = [sample.replace_data(sample.data) for sample in samples]
    for sample, sample_labels in zip(labeled_samples, labels_by_sample, strict=True):
        if column_names:
            row_labels = _read_label_columns(sample, role, column_names)
            sample.label_columns = {**sample.label_columns, role: column_names}
        else:
            argument = f"{role} of {sample.name}" if len(samples) > 1 else role
            row_labels = read_label_vector(sample_labels, argument, len(sample))
            check_same_rows([sample, Sample(sample_labels, role)])
        sample.labels = {**sample.labels, role: row_labels}
    return labeled_samples


def _get_label_column_names(sample: Sample, role: str, labels: LabelsLike) -> list[str]:
    """Return the column names that `labels` consists of, or an empty list if it contains the labels themselves."""
    if isinstance(labels, str):
        return [labels]
    if not isinstance(labels, list | tuple):
        return []
    if not all(isinstance(item, str) and item in (sample.column_names or ()) for item in labels):
        return []
    if len(labels) > 1 and role != "strata":
        raise ValueError(
            f"{role} must be one column, since multiway clustering is not supported; got {list(labels)}. "
            "If each combination of their values is a cluster, combine them into one column."
        )
    return list(labels)


def _read_label_columns(sample: Sample, role: str, column_names: list[str]) -> Array:
    """Return one label per row. For several columns, each distinct combination of values has a distinct label."""
    columns = [read_label_vector(sample.get_column(name, role), f"Column {name!r}") for name in column_names]
    if len(columns) == 1:
        return columns[0]
    return np.array([repr(combination) for combination in zip(*columns, strict=True)], dtype=object)


def resolve_pairing(samples: Sequence[Sample], paired: bool | None) -> bool:
    """Validate the argument `paired`, and return whether all samples share their rows. One sample counts as paired."""
    if paired is None:
        if len(samples) > 1 and len({len(sample) for sample in samples}) == 1:
            raise ValueError(
                "The samples have equal lengths, so paired must be specified: paired=True if row i of each belongs "
                "to the same case, or paired=False if they are independent."
            )
        return len(samples) == 1
    if check_bool("paired", paired):
        check_same_rows(samples)
    return paired or len(samples) == 1


def group_paired_samples(n_samples: int, paired: bool) -> list[list[int]]:
    """Return the indices of the samples in each group that shares its rows."""
    if paired:
        return [list(range(n_samples))]
    return [[index] for index in range(n_samples)]


def check_same_rows(samples: Sequence[Sample]) -> None:
    """Raise unless the samples have equal lengths, and equal indexes where they have any."""
    for first, second in pairwise(samples):
        if len(first) != len(second):
            raise ValueError(
                f"{first.name} has {len(first)} rows and {second.name} has {len(second)}, so they cannot be paired."
            )
    check_same_index({sample.name: sample.data for sample in samples})


def handle_missing_rows(samples: Sequence[Sample], paired: bool, nan_policy: str, min_rows: int = 2) -> list[Sample]:
    """Reject or omit the rows with a missing value, according to `nan_policy`. Paired samples lose the same rows."""
    check_option("nan_policy", nan_policy, ("raise", "omit"))
    missing_masks = [sample.find_missing_rows() for sample in samples]
    if nan_policy == "raise":
        for sample, is_missing in zip(samples, missing_masks, strict=True):
            if is_missing.any():
                raise ValueError(_describe_missing_value(sample, int(is_missing.argmax())))
    if paired and len(samples) > 1:
        missing_masks = [np.logical_or.reduce(missing_masks)] * len(samples)
    complete_samples = []
    for sample, is_missing in zip(samples, missing_masks, strict=True):
        complete_sample = sample.select_rows(np.flatnonzero(~is_missing)) if is_missing.any() else sample
        if len(complete_sample) < min_rows:
            raise ValueError(
                f"{sample.name} has {len(complete_sample)} usable rows, and resampling needs at least {min_rows}."
            )
        complete_samples.append(complete_sample)
    return complete_samples


def _describe_missing_value(sample: Sample, row: int) -> str:
    """Return the error message, which names the user's own sample and column if `sample` was merged from several."""
    origin = next((component for component in sample.components if component.find_missing_rows()[row]), sample)
    problem = f"{origin.name} contains NaN or a missing value at row {row}"
    for name in origin.column_names or ():
        column = Sample(origin.get_column(name, origin.name), origin.name)
        if column.find_missing_rows()[row]:
            return (
                f"{problem}, in column {name!r}. Drop the column if it is not needed, or pass nan_policy='omit' to "
                "drop such rows."
            )
    return f"{problem}. Pass nan_policy='omit' to drop such rows."
