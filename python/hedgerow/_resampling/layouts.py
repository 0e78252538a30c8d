"""The assignment of a sample's rows to sampling units, and of the units to strata."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hedgerow._data.classes import encode_labels
from hedgerow._resampling.samples import Sample
from hedgerow._utils.types import Array, IntArray

# The key in `Sample.labels` which marks that equal group labels in different samples are different clusters.
UNPAIRED_LABEL = "unpaired"


@dataclass(frozen=True, eq=False)
class Layout:
    """A sample's sampling units, which are rows or clusters. The units of a stratum have consecutive indices."""

    n_rows: int
    stratum_ends: Sequence[int] | IntArray
    unit_indices: IntArray | None = None  # by row; None if row i is unit i
    has_clusters: bool = False
    block_length: float = 1  # the number of consecutive rows that count as one independent observation

    @classmethod
    def from_row_count(cls, n_rows: int, block_length: float = 1) -> Self:
        """Return the layout with one stratum, in which each row is a unit."""
        return cls(n_rows, [n_rows], block_length=block_length)

    @property
    def n_units(self) -> int:
        return int(self.stratum_ends[-1])

    @property
    def n_strata(self) -> int:
        return len(self.stratum_ends)

    @cached_property
    def stratum_sizes(self) -> IntArray:
        return np.diff(self.stratum_ends, prepend=0)

    @cached_property
    def rows_by_unit(self) -> tuple[IntArray, IntArray]:
        """The row indices sorted by unit, and the end offset of each unit among them."""
        units = np.arange(self.n_rows) if self.unit_indices is None else self.unit_indices
        sorted_rows = np.argsort(units, kind="stable")
        unit_ends = np.bincount(units, minlength=self.n_units).cumsum()
        return sorted_rows, unit_ends

    def get_rows(self, units: IntArray) -> IntArray:
        """Return the row indices of the drawn `units`.

        A cluster's rows stay adjacent. In a stratified resample of full size, each position keeps its stratum.
        """
        if self.unit_indices is None:
            return units
        sorted_rows, unit_ends = self.rows_by_unit
        if not self.has_clusters:
            is_full_size = units.shape[-1] == self.n_rows
            return sorted_rows[units[..., self.unit_indices] if is_full_size else units]
        sizes = np.diff(unit_ends, prepend=0)[units]
        offsets = np.repeat(unit_ends[units] - sizes.cumsum(), sizes)
        return np.asarray(sorted_rows[offsets + np.arange(sizes.sum())])


def create_stratified_layout(sample: Sample) -> Layout:
    """Return the layout whose units are rows, with the sample's "strata" labels if it has them."""
    if "strata" not in sample.labels:
        return Layout.from_row_count(len(sample))
    _, strata = encode_labels(sample.labels["strata"], "strata")
    unit_indices, stratum_ends = _rank_by_stratum(strata)
    return Layout(len(sample), stratum_ends, unit_indices)


def create_cluster_layouts(samples: Sequence[Sample]) -> list[list[Layout]]:
    """Return the samples' layouts, grouped by the clusters that they are drawn from.

    There is one group if any cluster is in two samples, and otherwise one group per sample.
    """
    encodings = [encode_labels(sample.labels["groups"], "groups") for sample in samples]
    if len(samples) > 1 and UNPAIRED_LABEL not in samples[0].labels:
        labels_by_sample = [labels for labels, _ in encodings]
        all_labels, label_codes = encode_labels(np.concatenate(labels_by_sample), "groups")
        if len(all_labels) < len(label_codes):
            sample_ends = np.cumsum([len(labels) for labels in labels_by_sample])
            code_maps = np.split(label_codes, sample_ends[:-1])
            shared_codes = [code_map[codes] for code_map, (_, codes) in zip(code_maps, encodings, strict=True)]
            return [_create_joint_layouts(samples, all_labels, shared_codes)]
    return [
        _create_joint_layouts([sample], labels, [codes])
        for sample, (labels, codes) in zip(samples, encodings, strict=True)
    ]


def _create_joint_layouts(
    samples: Sequence[Sample], cluster_labels: Array, codes_by_sample: list[IntArray]
) -> list[Layout]:
    """Return the layouts of samples whose codes index the same `cluster_labels`."""
    if len(cluster_labels) < 2:
        raise ValueError(f"{samples[0].name} has only one cluster, and resampling needs at least 2.")
    stratum_ends: IntArray = np.array([len(cluster_labels)])
    if "strata" in samples[0].labels:
        cluster_strata = _find_cluster_strata(samples, cluster_labels, np.concatenate(codes_by_sample))
        unit_indices, stratum_ends = _rank_by_stratum(cluster_strata)
        codes_by_sample = [unit_indices[codes] for codes in codes_by_sample]
    return [Layout(len(codes), stratum_ends, codes.astype(np.uint32), has_clusters=True) for codes in codes_by_sample]


def _find_cluster_strata(samples: Sequence[Sample], cluster_labels: Array, row_clusters: IntArray) -> IntArray:
    _, row_strata = encode_labels(np.concatenate([sample.labels["strata"] for sample in samples]), "strata")
    cluster_strata = np.empty(len(cluster_labels), np.intp)
    cluster_strata[row_clusters] = row_strata
    is_inconsistent = cluster_strata[row_clusters] != row_strata
    if is_inconsistent.any():
        label = cluster_labels.tolist()[row_clusters[is_inconsistent.argmax()]]
        raise ValueError(f"Cluster {label!r} lies in more than one stratum. groups must be nested within strata.")
    return cluster_strata


def _rank_by_stratum(strata: IntArray) -> tuple[IntArray, IntArray]:
    """Return each item's index after a stable sort by stratum, and the end offset of each stratum."""
    narrow_strata = strata.astype(np.min_scalar_type(strata.max()))  # NumPy sorts 8 and 16 bits by radix
    ranks = np.empty(len(strata), np.uint32)
    ranks[np.argsort(narrow_strata, kind="stable")] = np.arange(len(strata), dtype=np.uint32)
    return ranks, np.bincount(strata).cumsum()
