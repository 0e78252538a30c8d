"""The sampling of training rows for each member of an ensemble."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow import _core
from hedgerow._data.classes import encode_labels
from hedgerow._data.vectors import read_label_vector
from hedgerow._utils.types import BoolArray, FloatArray, IntArray, VectorLike
from hedgerow._utils.validation import check_integer, is_integer, is_real

MAX_INT32 = 2**31 - 1
_NO_THINNING = np.empty(0, np.float32)
# Below this mean count, a Poisson count above 255 has negligible probability, so counts fit in one byte.
_MAX_MEAN_COUNT_FOR_UINT8 = 50
# Bounds the temporary array of 32-bit counts that the core returns to 2 MiB.
_COUNTS_PER_BATCH = 2**19
# The random streams of an ensemble are seeded with `[seed, stream]`.
MEMBER_STREAM = 1
_ROUNDING_STREAM = 2


class CountMoments(NamedTuple):
    """The distribution of the number of times that one member draws one unit."""

    mean: float
    variance: float
    zero_probability: float


class Sampling(NamedTuple):
    """The parameters from which any member's sample can be reproduced."""

    seed: int
    n_draws: int  # 0 means that every member gets every row once
    n_units: int
    # The unit of each row, with `n_units` for a row of zero weight. Empty if row i is unit i.
    unit_indices: NDArray[np.uint32]
    honest: bool = False
    with_replacement: bool = True  # only bagging samples without replacement
    # The probability that a row is retained when its unit is drawn. Empty if weights do not thin the sample.
    retention: NDArray[np.float32] = _NO_THINNING

    @classmethod
    def from_parameters(
        cls,
        seed: int,
        n_rows: int,
        *,
        weights: FloatArray,
        groups: VectorLike | None,
        bootstrap: bool,
        max_samples: float | None,
    ) -> Self:
        """The units are the groups, or else the rows, with positive weight. `weights` is empty if all are equal."""
        unit_indices, n_units = _assign_units(n_rows, weights, groups)
        n_draws = _resolve_draw_count(max_samples, bootstrap, n_units)
        return cls(seed=seed, n_draws=n_draws, n_units=n_units, unit_indices=unit_indices)

    @property
    def has_groups(self) -> bool:
        """Whether any unit has more than one row."""
        return bool(np.count_nonzero(self.unit_indices < self.n_units) > self.n_units)

    def find_eligible_rows(self, n_rows: int) -> BoolArray:
        """Return a mask of the rows that a member can draw, which are those with positive weight."""
        if not len(self.unit_indices):
            return np.ones(n_rows, dtype=bool)
        return self.unit_indices < self.n_units

    def get_group_indices(self, rows: IntArray) -> IntArray | None:
        """Return the group of each of `rows`, or None without groups. An ineligible row is a group by itself."""
        if not self.has_groups:
            return None
        units = self.unit_indices[rows]
        return np.where(units < self.n_units, units, self.n_units + rows)

    def create_sampler(self, n_rows: int) -> _core.RowSampler:
        """Return the core's sampler, which always draws with replacement."""
        return _core.RowSampler(
            n_rows=n_rows,
            seed=self.seed,
            n_draws=self.n_draws,
            n_units=self.n_units,
            unit_of_row=self.unit_indices,
            is_honest=self.honest,
            retention=self.retention,
        )

    def draw_counts(self, n_members: int, n_rows: int, n_threads: int) -> IntArray:
        """Return the number of times that each member draws each row, with shape (n_members, n_rows)."""
        dtype = np.uint8 if self.n_draws < _MAX_MEAN_COUNT_FOR_UINT8 * self.n_units else np.uint32
        counts: IntArray = np.empty((n_members, n_rows), dtype)
        if self.with_replacement:
            self._draw_with_replacement(counts, n_threads)
        else:
            self._draw_without_replacement(counts)
        return counts

    def _draw_with_replacement(self, counts: IntArray, n_threads: int) -> None:
        """Fill `counts` from the core's sampler, which is the one that builds the trees."""
        n_members, n_rows = counts.shape
        sampler = self.create_sampler(n_rows)
        batch_size = max(_COUNTS_PER_BATCH // n_rows, n_threads)
        for start in range(0, n_members, batch_size):
            stop = min(start + batch_size, n_members)
            counts[start:stop] = sampler.draw_counts(start, stop, n_threads)

    def _draw_without_replacement(self, counts: IntArray) -> None:
        rng = np.random.default_rng(self.seed)
        unit_indices = self.unit_indices if len(self.unit_indices) else slice(counts.shape[1])
        for member_counts in counts:
            is_unit_drawn = rng.permutation(self.n_units) < self.n_draws
            member_counts[:] = np.append(is_unit_drawn, False)[unit_indices]  # index n_units is the ineligible rows

    def draw_weighted_counts(self, uniform_counts: IntArray, multiplicities: FloatArray) -> IntArray:
        """Apply weights by repeating and dropping rows, for members that may not support `sample_weight`.

        `multiplicities` is each row's expected number of copies for one draw of its unit.
        """
        rng = np.random.default_rng([self.seed, _ROUNDING_STREAM])
        rows = np.flatnonzero(multiplicities)
        # Only outliers exceed this limit, which bounds the size of a member's sample.
        expected_copies = np.minimum(multiplicities[rows], len(rows))
        max_count = int(uniform_counts.max()) * math.ceil(expected_copies.max())
        counts = np.zeros(uniform_counts.shape, np.min_scalar_type(max_count))
        for member_counts, member_uniform_counts in zip(counts, uniform_counts, strict=True):
            copies = np.floor(expected_copies + rng.random(len(rows)))  # unbiased stochastic rounding
            weighted_counts = copies * member_uniform_counts[rows]
            member_counts[rows] = weighted_counts if weighted_counts.any() else member_uniform_counts[rows]
        return counts

    def find_out_of_bag(self, counts: IntArray) -> BoolArray:
        """Return a mask, shaped like `counts`, of the rows whose unit has no row in a member's sample."""
        if not len(self.unit_indices):
            return np.asarray(counts == 0)
        units = self.unit_indices
        return np.array([np.bincount(units, member_counts)[units] == 0 for member_counts in counts])

    def remove_thinning(self) -> Self:
        """Return a copy that draws the same units and retains all their rows."""
        return self._replace(retention=_NO_THINNING)

    def get_unit_counts(self, counts: IntArray) -> IntArray:
        """Reduce unthinned counts of shape (n_members, n_rows) to shape (n_members, n_units)."""
        if not len(self.unit_indices):
            return counts
        _, first_rows = np.unique(self.unit_indices, return_index=True)
        return np.asarray(counts[:, first_rows[: self.n_units]])

    def compute_count_moments(self) -> CountMoments:
        """A unit's count is binomial with replacement, and Bernoulli without."""
        mean = self.n_draws / self.n_units
        if not self.with_replacement:
            return CountMoments(mean, variance=mean * (1 - mean), zero_probability=1 - mean)
        exclusion_probability = 1 - 1 / self.n_units  # in a single draw
        return CountMoments(
            mean, variance=mean * exclusion_probability, zero_probability=exclusion_probability**self.n_draws
        )


def _assign_units(n_rows: int, weights: FloatArray, groups: VectorLike | None) -> tuple[NDArray[np.uint32], int]:
    """Return `unit_indices` and `n_units`."""
    if groups is None and weights.all():
        return np.empty(0, np.uint32), n_rows
    if groups is None:
        group_codes = np.arange(n_rows)
    else:
        _, group_codes = encode_labels(read_label_vector(groups, "groups", n_rows), "groups")
    is_row_eligible = weights > 0 if len(weights) else np.ones(n_rows, dtype=bool)
    is_group_eligible = np.bincount(group_codes, is_row_eligible) > 0
    n_units = int(is_group_eligible.sum())
    if groups is not None and n_units == 1 and n_rows > 1:
        raise ValueError("groups has only one group with positive weight, so every tree would draw every row.")
    unit_indices = np.where(is_row_eligible, is_group_eligible.cumsum()[group_codes] - 1, n_units)
    return unit_indices.astype(np.uint32), n_units


def _resolve_draw_count(max_samples: float | None, bootstrap: bool, n_units: int) -> int:
    if max_samples is None:
        return n_units if bootstrap else 0
    if not bootstrap:
        raise ValueError("max_samples needs bootstrap=True. Set max_samples=None to fit each tree on every row.")
    if is_integer(max_samples):
        return check_integer("max_samples", max_samples, 1, MAX_INT32)
    if is_real(max_samples) and 0 < max_samples * n_units <= MAX_INT32:
        return max(1, int(max_samples * n_units))
    raise ValueError(f"max_samples must be None, a positive integer or a positive fraction; got {max_samples!r}.")
