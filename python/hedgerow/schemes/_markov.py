"""The Markov bootstrap."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from hedgerow import _core
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.types import FloatArray, IntArray
from hedgerow._utils.validation import check_integer
from hedgerow.schemes._block_length import estimate_block_length

_MIN_DEFAULT_NEIGHBORS = 3  # heuristic: with fewer, resamples mostly replay the series


@dataclass(frozen=True, eq=False, repr=False)
class Markov(Scheme):
    """Simulate a Markov chain over the rows, for a time series whose next value depends only on its current value.

    Each row is followed by the successor of a random one of its neighbors. The neighbors are the rows with an equal
    value if there are at least `n_neighbors` of them or the series is discrete, and otherwise the `n_neighbors` rows
    that are nearest in rank. A series is discrete if it is not numeric, or has at most about `sqrt(n_rows)` distinct
    values.

    Parameters
    ----------
    n_neighbors : int or None, default=None
        The number of neighbors. None uses `sqrt(n_rows) / 2`, and at least 3.

    References
    ----------
    Paparoditis and Politis (2002). The local bootstrap for Markov processes.

    Examples
    --------
    >>> import hedgerow as hr
    >>> "".join(next(hr.schemes.Markov().resamples(list("abcabcabca"), rng=0)))
    'abcabcabca'
    """

    n_neighbors: int | None = None

    _IS_CENTERED: ClassVar[bool] = False
    _PREFERRED_METHOD: ClassVar[str | None] = "normal"

    def __post_init__(self) -> None:
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1)

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        n_rows = len(samples[0])
        states = [column for sample in samples for column in sample.encode_states()]
        default_neighbors = max(round(np.sqrt(n_rows) / 2), _MIN_DEFAULT_NEIGHBORS)
        n_neighbors = min(self.n_neighbors or default_neighbors, n_rows - 1)
        neighbors = _find_neighbors(states, n_neighbors, is_numeric=all(sample.is_numeric for sample in samples))
        layout = Layout.from_row_count(n_rows, estimate_block_length(samples))
        source = _core.make_markov_source(seed, neighbors.rows, neighbors.offsets, neighbors.counts)
        return [Draws(source, layout, resample_size=n_rows)] * len(samples)


class _Neighbors(NamedTuple):
    """The neighbors of row i are rows[offsets[i] : offsets[i] + counts[i]]. They exclude the last row."""

    rows: IntArray
    offsets: IntArray
    counts: IntArray


def _find_neighbors(states: list[FloatArray], n_neighbors: int, is_numeric: bool) -> _Neighbors:
    n_rows = len(states[0])
    state_values = states[0] if len(states) == 1 else np.column_stack(states)
    codes = np.unique(state_values, axis=0, return_inverse=True)[1].ravel()

    # Start from the rows with an equal state.
    rows = np.argsort(codes[:-1], kind="stable")
    sorted_codes = codes[rows]
    offsets = np.searchsorted(sorted_codes, codes, side="left")
    ends = np.searchsorted(sorted_codes, codes, side="right")
    counts = ends - offsets

    if codes.max() < np.sqrt(n_rows) or not is_numeric:
        is_terminal = counts == 0  # a state that occurs only in the last row may be followed by any
        offsets[is_terminal] = 0
        counts[is_terminal] = n_rows - 1
        return _Neighbors(rows, offsets, counts)

    rare_rows = np.flatnonzero(counts < n_neighbors)
    counts[rare_rows] = n_neighbors
    if len(states) == 1:  # the neighbors are a window of the sorted rows
        centered_offsets = (offsets + ends - n_neighbors)[rare_rows] // 2
        offsets[rare_rows] = np.clip(centered_offsets, 0, n_rows - 1 - n_neighbors)
        return _Neighbors(rows, offsets, counts)

    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in states])
    _, nearest_rows = KDTree(ranks[:-1]).query(ranks[rare_rows], k=list(range(1, n_neighbors + 1)))
    offsets[rare_rows] = len(rows) + n_neighbors * np.arange(len(rare_rows))
    return _Neighbors(np.concatenate([rows, np.ravel(nearest_rows)]), offsets, counts)
