"""The wild cluster bootstrap with the null imposed (Roodman, MacKinnon, Nielsen and Webb 2019).

Let the null value lie `offset` below the estimate of a coefficient with direction d. The restricted residuals are then
residuals + offset * basis @ d, so a cluster's scores are linear in the offset. In the names below, the suffixes 0 and 1
mark the constant and the linear term in the offset. Every pivot follows from weighted sums over the clusters.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._regression.pivots import PivotPolynomials
from hedgerow._regression.resamplers import Resampler
from hedgerow._resampling.draws import derive_seed
from hedgerow._utils.types import FloatArray, IntArray

_SQRT_5 = math.sqrt(5)
# Equally likely values. NaN pads a table to a power of two, and is rejected when drawn.
WEIGHT_TABLES = frozendict(
    rademacher=np.array([1.0, -1.0]),
    webb=np.array([*np.sqrt([0.5, 1, 1.5]), *-np.sqrt([0.5, 1, 1.5]), np.nan, np.nan]),
    # 2584 / 3571 is Mammen's probability, (sqrt 5 + 1) / (2 sqrt 5), to seven digits.
    mammen=np.repeat([(1 - _SQRT_5) / 2, (1 + _SQRT_5) / 2, np.nan], [2584, 987, 525]),
    normal=np.empty(0),
)
_SUPPORT_SIZES = frozendict(rademacher=2, webb=6)  # of the weights whose patterns can be enumerated
_MAX_ENUMERATED_CLUSTERS = 63  # more give at least 2^64 patterns, so the power is not computed
_CLUSTERS_PER_TILE = 2048  # heuristic: a tile stays in cache. The random numbers depend on it.
_TILE_BATCH_DIVISOR = 4  # heuristic: a smaller batch of weights stays in cache beside its tile
_VALUES_PER_COEFFICIENT_BATCH = 2**23  # heuristic: 64 MB
_RELATIVE_VARIANCE_TOLERANCE = 1e-12  # a smaller quadratic term is rounding error, which a large offset would amplify


class _CoefficientTerms(NamedTuple):
    """The per-cluster terms of one coefficient."""

    direction: FloatArray
    scores1: FloatArray  # (n_clusters, k): each cluster's Gram matrix times `direction`
    influence0: FloatArray  # (n_clusters,): the scores times `direction`
    influence1: FloatArray


@dataclass(kw_only=True)
class WildResampler(Resampler):
    weights: str = "rademacher"

    def __post_init__(self) -> None:
        is_enumerable = self.weights in _SUPPORT_SIZES and self.n_clusters <= _MAX_ENUMERATED_CLUSTERS
        n_patterns = _SUPPORT_SIZES[self.weights] ** self.n_clusters if is_enumerable else math.inf
        self.is_exact = n_patterns <= self.n_resamples
        if self.is_exact:
            self.n_resamples = int(n_patterns)

    @cached_property
    def coordinate_deviations(self) -> FloatArray:
        return self._compute_weighted_sums(lambda tile: self.cluster_scores[tile].T).T

    def compute_pivots(self, coefficient_indices: Sequence[int]) -> list[PivotPolynomials]:
        n_coefficients = self.cluster_scores.shape[1]
        values_per_coefficient = self.cluster_scores.size + 4 * self.n_resamples * n_coefficients
        batch_size = max(_VALUES_PER_COEFFICIENT_BATCH // values_per_coefficient, 1)
        pivots = []
        for start in range(0, len(coefficient_indices), batch_size):
            pivots += self._compute_pivot_batch(coefficient_indices[start : start + batch_size])
        return pivots

    @cached_property
    def _patterns(self) -> IntArray:
        """(n_resamples, n_clusters): every assignment of table indices to the clusters."""
        shape = [_SUPPORT_SIZES[self.weights]] * self.n_clusters
        return np.indices(shape, np.dtype("u1")).reshape(self.n_clusters, -1)[::-1].T

    def _compute_weighted_sums(
        self, get_terms: Callable[[slice], FloatArray], squared_weight_terms: FloatArray | None = None
    ) -> FloatArray:
        """Return (n_terms, n_resamples): sums over the clusters of weights times terms, then of squared weights.

        `get_terms` gives (n_terms, n_clusters in the tile). Each tile has its own random stream.
        """
        table = WEIGHT_TABLES[self.weights]
        n_linear = len(get_terms(slice(0)))
        n_squared = 0 if squared_weight_terms is None else len(squared_weight_terms)
        sums = np.zeros((n_linear + n_squared, self.n_resamples))
        linear_sums = sums[:n_linear]
        squared_sums = sums[n_linear:]
        if squared_weight_terms is not None and self.weights == "rademacher":  # every squared weight is 1
            squared_sums[:] = squared_weight_terms.sum(axis=1)[:, None]
            squared_weight_terms = None
        for tile_index, start in enumerate(range(0, self.n_clusters, _CLUSTERS_PER_TILE)):
            tile = slice(start, start + _CLUSTERS_PER_TILE)
            terms = get_terms(tile)
            tile_size = terms.shape[1]
            seed = derive_seed(self.seed, tile_index)
            for first, count, n_threads in self._iter_ranges(_TILE_BATCH_DIVISOR * tile_size):
                batch = slice(first, first + count)
                if self.is_exact:
                    weights = table[self._patterns[batch]]
                else:
                    weights = _core.draw_multipliers(seed, table, tile_size, first, count, n_threads)
                linear_sums[:, batch] += terms @ weights.T
                if squared_weight_terms is not None:
                    squared_sums[:, batch] += squared_weight_terms[:, tile] @ np.square(weights, out=weights).T
        return sums

    def _compute_terms(self, direction: FloatArray) -> _CoefficientTerms:
        basis = self.fit.basis
        scores1 = self._sum_by_cluster(basis * (basis @ direction)[:, None])
        return _CoefficientTerms(
            direction, scores1, influence0=self.cluster_scores @ direction, influence1=scores1 @ direction
        )

    def _compute_pivot_batch(self, coefficient_indices: Sequence[int]) -> list[PivotPolynomials]:
        k = self.cluster_scores.shape[1]
        all_terms = [self._compute_terms(direction) for direction in self.fit.directions[list(coefficient_indices)]]

        def get_terms(tile: slice) -> FloatArray:
            blocks = [self.cluster_scores[tile].T]
            for terms in all_terms:
                scores1 = terms.scores1[tile].T
                blocks += [scores1, terms.influence0[tile] * scores1, terms.influence1[tile] * scores1]
            return np.vstack(blocks)

        influence_products = []
        for _, _, influence0, influence1 in all_terms:
            influence_products += [influence0 * influence0, influence0 * influence1, influence1 * influence1]
        sums = self._compute_weighted_sums(get_terms, np.array(influence_products))
        deviations0, linear_sums, squared_sums = np.split(sums, [k, len(sums) - len(influence_products)])
        linear_sums = linear_sums.reshape(len(all_terms), 3, k, -1)
        squared_sums = squared_sums.reshape(len(all_terms), 3, -1)
        return [
            self._create_pivots(terms, deviations0, linear_sums[index], squared_sums[index])
            for index, terms in enumerate(all_terms)
        ]

    def _create_pivots(
        self, terms: _CoefficientTerms, deviations0: FloatArray, linear_sums: FloatArray, squared_sums: FloatArray
    ) -> PivotPolynomials:
        """Expand a resample's variance, the sum over clusters of (weight * influence - scores1 @ deviations)^2."""
        deviations1, cross0, cross1 = linear_sums  # each (k, n_resamples)
        squares00, squares01, squares11 = squared_sums
        gram = terms.scores1.T @ terms.scores1
        projected0 = gram @ deviations0
        projected1 = gram @ deviations1
        constant = squares00 + _dot_columns(deviations0, projected0 - 2 * cross0)
        linear = 2 * (squares01 + _dot_columns(deviations0, projected1 - cross1) - _dot_columns(deviations1, cross0))
        quadratic = squares11 + _dot_columns(deviations1, projected1 - 2 * cross1)
        depends_on_offset = quadratic > _RELATIVE_VARIANCE_TOLERANCE * squares11
        return PivotPolynomials(
            standard_error=float(np.linalg.norm(terms.influence0)),
            numerator=np.array([terms.direction @ deviations0, terms.direction @ deviations1]),
            variance=np.array([constant, linear * depends_on_offset, quadratic * depends_on_offset]),
            is_exact=self.is_exact,
        )


def _dot_columns(first: FloatArray, second: FloatArray) -> FloatArray:
    products: FloatArray = np.einsum("kb,kb->b", first, second)
    return products
