"""The cluster bootstrap."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import Draws, derive_seed
from hedgerow._resampling.layouts import UNPAIRED_LABEL, create_cluster_layouts
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.reading import LabelsLike
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme

_SHARED_CLUSTER_NOTE = (
    "A label that the samples share is one cluster, drawn for all at once. If not, pass paired=False."
)


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Scheme):
    """Draw entire clusters of rows with replacement, such as all visits of a user.

    Parameters
    ----------
    groups : str, array-like or tuple of array-like
        Each row's cluster: a column name, an array, or an array for each sample. A label that occurs in two samples is
        one cluster, and is drawn for both at once, unless `paired=False`.
    strata : str, list of str, array-like, tuple of array-like or None, default=None
        Each row's stratum, in the same forms or as several column names. Each cluster must lie in one stratum, and
        every stratum keeps its number of clusters.

    Notes
    -----
    If `groups` is a column name, a Python function sees each repeated cluster under a new label, so that a group-by
    counts every copy.

    Examples
    --------
    >>> import hedgerow as hr
    >>> scheme = hr.schemes.Clusters(groups=["ann", "ann", "bob", "bob", "eve", "eve"])
    >>> next(scheme.resamples([10, 11, 20, 21, 30, 31], rng=0)).tolist()
    [30, 31, 10, 11, 10, 11]
    """

    groups: LabelsLike
    strata: LabelsLike | None = None

    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ("groups", "strata")

    def __post_init__(self) -> None:
        if not hasattr(self.groups, "__len__"):
            raise TypeError(
                f"{type(self).__name__} needs groups to be a column name as a string, or each row's cluster; "
                f"got {self.groups!r}."
            )

    def _resolve_pairing(self, samples: list[Sample], paired: bool | None) -> tuple[list[Sample], bool]:
        if paired is None:
            paired = self._has_single_label_vector  # which can describe several samples only if their rows correspond
        elif not paired:
            for sample in samples:
                sample.labels = {**sample.labels, UNPAIRED_LABEL: np.ones(len(sample), dtype=bool)}
        return super()._resolve_pairing(samples, paired)

    @property
    def _has_single_label_vector(self) -> bool:
        if isinstance(self.groups, str) or len(self.groups) <= 1:
            return False
        return np.ndim(next(iter(self.groups))) == 0

    def _create_plan(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> ResamplingPlan:
        draws = []
        for index, layouts in enumerate(create_cluster_layouts(samples)):
            source = _core.make_case_source(derive_seed(seed, index), layouts[0].stratum_ends, layouts[0].stratum_sizes)
            draws += [Draws(source, layout, resample_size=None, n_replicates=n_resamples) for layout in layouts]
        has_shared_clusters = len(paired_groups) > 1 and draws[0].source is draws[1].source
        note = _SHARED_CLUSTER_NOTE if has_shared_clusters else ""
        return ResamplingPlan(self, draws, supports_nesting=True, note=note)
