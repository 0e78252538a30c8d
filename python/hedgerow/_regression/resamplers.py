"""The resampler interface, and the residual and pairs bootstraps. All values are in the basis and scale of the fit."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass, field
from functools import cached_property

import numpy as np

from hedgerow import _core
from hedgerow._regression.least_squares import LeastSquaresFit
from hedgerow._regression.pivots import PivotPolynomials
from hedgerow._resampling.draws import Draws, RangeArguments
from hedgerow._utils.types import FloatArray, IntArray

# Heuristic batch sizes, which limit both memory and the overhead per batch.
_VALUES_PER_BATCH = 2**19
_MIN_BATCH_SIZE = 16
_LEVERAGE_TOLERANCE = 1e-10  # a row whose leverage is this close to 1 is fitted exactly, so its residual is omitted
# The full sample's Gram matrix is the identity, so these heuristic thresholds need no scaling.
_GRAM_JITTER = 1e-13  # lets a singular matrix be inverted without an error
_MAX_INVERSE_GRAM_ENTRY = 1e8  # a larger entry marks a resample with collinear columns


@dataclass(kw_only=True)
class Resampler(ABC):
    fit: LeastSquaresFit
    seed: int
    n_resamples: int
    n_threads: int
    clusters: IntArray | None = None  # of each row. None makes each row a cluster.
    is_exact: bool = field(default=False, init=False)  # whether the resamples are all that are possible

    @property
    @abstractmethod
    def coordinate_deviations(self) -> FloatArray:
        """(n_resamples, n_coefficients): each resample's coordinates minus the fit's, or NaN if it is singular."""

    @abstractmethod
    def compute_pivots(self, coefficient_indices: Sequence[int]) -> list[PivotPolynomials]: ...

    @cached_property
    def cluster_scores(self) -> FloatArray:
        """(n_clusters, n_coefficients)."""
        return self._sum_by_cluster(self.fit.basis * self.fit.residuals[:, None])

    @property
    def n_clusters(self) -> int:
        return len(self.cluster_scores)

    @property
    def variance_factor(self) -> float:
        """The factor that the pivots' variances omit: the small-sample correction of the cluster-robust variance."""
        n_rows, n_coefficients = self.fit.basis.shape
        return float(self.n_clusters / (self.n_clusters - 1) * (n_rows - 1) / (n_rows - n_coefficients))

    def compute_effective_cluster_count(self, coefficient_index: int) -> float:
        """Return 1 / the sum of the clusters' squared partial leverages, which is their number if all are equal."""
        row_leverages = np.square(self.fit.basis @ self.fit.directions[coefficient_index])
        return float(1 / np.square(self._sum_by_cluster(row_leverages[:, None])).sum())

    def _sum_by_cluster(self, values: FloatArray) -> FloatArray:
        if self.clusters is None:
            return values
        return np.column_stack([np.bincount(self.clusters, column) for column in values.T])

    def _iter_ranges(self, values_per_resample: int) -> Iterator[RangeArguments]:
        batch_size = max(_VALUES_PER_BATCH // values_per_resample, _MIN_BATCH_SIZE)
        for first in range(0, self.n_resamples, batch_size):
            yield first, min(batch_size, self.n_resamples - first), self.n_threads


@dataclass(kw_only=True)
class ResidualResampler(Resampler):
    """The errors are assumed to have one variance, so the t statistic has its classical form."""

    studentized: bool = False

    @property
    def coordinate_deviations(self) -> FloatArray:
        return self._replicates[0]

    @property
    def variance_factor(self) -> float:
        n_rows, n_coefficients = self.fit.basis.shape
        return float(1 / (n_rows - n_coefficients))

    def compute_effective_cluster_count(self, coefficient_index: int) -> float:
        return len(self.fit.basis)  # every residual estimates the same variance

    def compute_pivots(self, coefficient_indices: Sequence[int]) -> list[PivotPolynomials]:
        deviations, residual_sums_of_squares = self._replicates
        residual_norm = float(np.linalg.norm(self.fit.residuals))
        return [
            PivotPolynomials(
                standard_error=residual_norm,
                numerator=(deviations @ self.fit.directions[index])[None],
                variance=residual_sums_of_squares[None],
                is_exact=False,
            )
            for index in coefficient_indices
        ]

    @cached_property
    def _replicates(self) -> tuple[FloatArray, FloatArray]:
        """The coordinate deviations and the residual sum of squares of each resample."""
        basis = self.fit.basis
        n_rows = len(basis)
        residuals = self._rescale_residuals()
        deviation_batches = []
        sum_of_squares_batches = []
        for first, count, n_threads in self._iter_ranges(n_rows):
            errors = _core.draw_autoregression(  # of order 0, which draws independently
                self.seed,
                coefficients=np.empty(0),
                residuals=residuals,
                mean=0,
                n_burn_in=0,
                n_rows=n_rows,
                first_replicate=first,
                n_replicates=count,
                n_threads=n_threads,
            )
            deviations = errors @ basis
            deviation_batches.append(deviations)
            sum_of_squares_batches.append(np.vecdot(errors, errors) - np.vecdot(deviations, deviations))
        return np.concatenate(deviation_batches), np.concatenate(sum_of_squares_batches)

    def _rescale_residuals(self) -> FloatArray:
        """Divide the residuals by sqrt(1 - leverage), with the mean leverage unless `studentized`, and center them."""
        basis = self.fit.basis
        n_rows, n_coefficients = basis.shape
        leverages = (
            np.einsum("nk,nk->n", basis, basis) if self.studentized else np.full(n_rows, n_coefficients / n_rows)
        )
        relative_variances = 1 - leverages
        is_usable = relative_variances > _LEVERAGE_TOLERANCE
        residuals: FloatArray = self.fit.residuals[is_usable] / np.sqrt(relative_variances[is_usable])
        residuals -= residuals.mean()
        return residuals


@dataclass(kw_only=True)
class PairsResampler(Resampler):
    """Rows or clusters are drawn together with their X, and each resample has its own robust standard errors."""

    draws: InitVar[Draws]  # they cannot be stored, so the resampling is done at once

    def __post_init__(self, draws: Draws) -> None:
        self._replicates = self._resample(draws)

    @property
    def coordinate_deviations(self) -> FloatArray:
        return self._replicates[0]

    def compute_pivots(self, coefficient_indices: Sequence[int]) -> list[PivotPolynomials]:
        deviations, variances = self._replicates
        directions = self.fit.directions
        standard_errors = np.linalg.norm(self.cluster_scores @ directions.T, axis=0)
        return [
            PivotPolynomials(
                standard_error=float(standard_errors[index]),
                numerator=(deviations @ directions[index])[None],
                variance=variances[None, :, index],
                is_exact=False,
            )
            for index in coefficient_indices
        ]

    def _resample(self, draws: Draws) -> tuple[FloatArray, FloatArray]:
        """Return the coordinate deviations and the coefficients' sandwich variances, both (n_resamples, k)."""
        basis = self.fit.basis
        k = basis.shape[1]
        # Each cluster's Gram matrix is packed as its upper triangle. Indexing by `unpack` restores the matrix.
        rows, columns = np.triu_indices(k)
        unpack = np.empty((k, k), np.intp)
        unpack[rows, columns] = np.arange(len(rows))
        unpack[columns, rows] = np.arange(len(rows))
        packed_grams = self._sum_by_cluster(basis[:, rows] * basis[:, columns])
        deviation_batches = []
        variance_batches = []
        for range_arguments in self._iter_ranges(len(packed_grams) * (1 if self.clusters is None else k)):
            weights = draws.source.draw_weights(*range_arguments).astype(np.float64)
            if self.clusters is None and draws.layout.unit_indices is not None:
                weights = weights[:, draws.layout.unit_indices]
            inverse_grams = np.linalg.inv((weights @ packed_grams)[:, unpack] + _GRAM_JITTER * np.eye(k))
            is_invertible = np.abs(inverse_grams).max(axis=(1, 2)) < _MAX_INVERSE_GRAM_ENTRY
            inverse_grams[~is_invertible] = np.nan
            deviations = np.einsum("bij,bj->bi", inverse_grams, weights @ self.cluster_scores)
            meat = self._compute_meat(weights, deviations, packed_grams, unpack)
            bread = self.fit.directions @ inverse_grams
            deviation_batches.append(deviations)
            variance_batches.append(np.vecdot(bread @ meat, bread))
        return np.concatenate(deviation_batches), np.concatenate(variance_batches)

    def _compute_meat(
        self, weights: FloatArray, deviations: FloatArray, packed_grams: FloatArray, unpack: IntArray
    ) -> FloatArray:
        """Return each resample's weighted sum of outer products of its scores. `weights` may be overwritten."""
        if self.clusters is None:
            negated_residuals = np.nan_to_num(deviations) @ self.fit.basis.T
            negated_residuals -= self.fit.residuals
            weights *= np.square(negated_residuals, out=negated_residuals)
            return np.asarray((weights @ packed_grams)[:, unpack])
        n_resamples, k = deviations.shape
        score_changes = deviations @ packed_grams[:, unpack].reshape(-1, k).T
        scores = self.cluster_scores - score_changes.reshape(n_resamples, -1, k)
        return np.asarray((scores * weights[..., None]).swapaxes(1, 2) @ scores)
