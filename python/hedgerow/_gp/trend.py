"""Polynomial trends in the numeric columns."""

import itertools
from typing import NamedTuple, Self

import numpy as np

from hedgerow._utils.types import FloatArray

TREND_DEGREES = frozendict(zero=-1, constant=0, linear=1, quadratic=2)
# A column is constant if its range is at most this many units in the last place.
CONSTANT_COLUMN_ULPS = 4
# A term is linearly dependent if its residual on the preceding terms is under this fraction of its norm.
_RANK_TOLERANCE = 1e-7
_EMPTY = np.zeros(0)


class Trend(NamedTuple):
    """A polynomial basis. Each term is the product of two factors: factor 0 is 1, and factor j is a scaled column."""

    degree: int
    terms: list[list[int]]  # pairs of factor indices
    columns: tuple[int, ...] = ()
    centers: FloatArray = _EMPTY  # (x - center) / scale maps a column's training range to [-1, 1]
    scales: FloatArray = _EMPTY

    @classmethod
    def from_points(cls, degree: int, points: FloatArray, columns: tuple[int, ...]) -> Self:
        """Build the basis, omitting terms that are linearly dependent on `points`, such as a binary column's square."""
        if degree < 1:
            return cls(degree, [[0, 0]] * (degree + 1))
        # Halving prevents overflow in the sum and the difference.
        half_minima = points[:, columns].min(axis=0) / 2
        half_maxima = points[:, columns].max(axis=0) / 2
        half_ranges = half_maxima - half_minima
        is_varying = half_ranges > CONSTANT_COLUMN_ULPS * np.spacing(np.abs(half_minima))
        factors = [0, *(np.flatnonzero(is_varying) + 1).tolist()]
        n_terms = len(factors) if degree == 1 else len(factors) * (len(factors) + 1) // 2
        if n_terms >= len(points):
            raise ValueError(
                f"The trend's {n_terms:,} terms need more rows than n_samples = {len(points)}. "
                "Use a trend of lower degree."
            )
        trend = cls(
            degree=degree,
            terms=_list_terms(factors, degree),
            columns=columns,
            centers=half_minima + half_maxima,
            scales=np.where(is_varying, half_ranges, 1),
        )
        basis = trend.compute_basis(points)
        residual_norms = np.abs(np.diag(np.linalg.qr(basis, mode="r")))
        is_independent = residual_norms > _RANK_TOLERANCE * np.linalg.norm(basis, axis=0)
        return trend._replace(terms=list(itertools.compress(trend.terms, is_independent)))

    @property
    def has_all_terms(self) -> bool:
        return self.degree < 1 or self.terms == self._list_all_terms()

    def compute_basis(self, points: FloatArray) -> FloatArray:
        """Return the design matrix, of shape (n_points, n_terms)."""
        if self.degree < 1:
            return np.ones((len(points), len(self.terms)))
        left_indices, right_indices = np.transpose(self.terms)
        factors = self._compute_factors(points)
        return np.asarray(factors[:, left_indices] * factors[:, right_indices])

    def add_gradients(self, points: FloatArray, coefficients: FloatArray, gradients: FloatArray) -> None:
        """Add the trend's gradient at `points` to `gradients`, in place."""
        if self.degree > 0:
            form = self._compute_quadratic_form(coefficients)
            gradients[:, self.columns] += 2 * self._compute_factors(points) @ form[:, 1:] / self.scales

    def unscale_coefficients(self, coefficients: FloatArray) -> FloatArray:
        """Return the coefficients of 1, each unscaled column and each product of two, with 0 for omitted terms."""
        if self.degree < 1:
            return coefficients.copy()
        columns_to_factors = np.diag([1, *1 / self.scales])
        columns_to_factors[1:, 0] = -self.centers / self.scales
        form = columns_to_factors.T @ self._compute_quadratic_form(coefficients) @ columns_to_factors
        return np.array([form[i, j] if i == j else 2 * form[i, j] for i, j in self._list_all_terms()])

    def _list_all_terms(self) -> list[list[int]]:
        return _list_terms(list(range(len(self.columns) + 1)), self.degree)

    def _compute_factors(self, points: FloatArray) -> FloatArray:
        scaled_columns = (points[:, self.columns] - self.centers) / self.scales
        return np.column_stack([np.ones(len(points)), scaled_columns])

    def _compute_quadratic_form(self, coefficients: FloatArray) -> FloatArray:
        """Return the symmetric matrix Q for which the trend is `factors' Q factors`."""
        n_factors = len(self.columns) + 1
        form = np.zeros((n_factors, n_factors))
        form[*np.transpose(self.terms)] = coefficients / 2
        return form + form.T


class JointTrend(NamedTuple):
    """The trend of a multi-component process, whose points have the component code in their last column.

    Either each component has separate coefficients, or the components with codes from 0 are partial derivatives of
    the component with code -1 and use its coefficients.
    """

    component_trend: Trend
    codes: tuple[int, ...]
    derivative_scales: FloatArray | None = None  # by column of X, if the components are derivatives

    @property
    def degree(self) -> int:
        return self.component_trend.degree

    @property
    def n_blocks(self) -> int:
        """The number of components that have separate coefficients."""
        return len(self.codes) if self.derivative_scales is None else 1

    @property
    def terms(self) -> list[list[int]]:
        return self.component_trend.terms * self.n_blocks

    def compute_basis(self, points: FloatArray) -> FloatArray:
        """Return the design matrix, of shape (n_points, n_terms)."""
        basis = self.component_trend.compute_basis(points)
        point_codes = points[:, -1].astype(np.intp)
        if self.derivative_scales is None:
            return np.hstack([basis * (point_codes == code)[:, None] for code in self.codes])
        rows = np.flatnonzero(point_codes >= 0)
        columns = point_codes[rows]
        for term, unit_vector in enumerate(np.eye(basis.shape[1])):
            gradients = np.zeros_like(points[rows])
            self.component_trend.add_gradients(points[rows], unit_vector, gradients)
            basis[rows, term] = gradients[np.arange(len(rows)), columns] * self.derivative_scales[columns]
        return basis

    def add_gradients(self, points: FloatArray, coefficients: FloatArray, gradients: FloatArray) -> None:
        """Add the trend's gradient in place. All `points` belong to one component, which is not a derivative."""
        block = self.codes.index(int(points[0, -1])) if self.derivative_scales is None else 0
        n_terms = len(self.component_trend.terms)
        self.component_trend.add_gradients(points, coefficients[block * n_terms : (block + 1) * n_terms], gradients)

    def unscale_coefficients(self, coefficients: FloatArray) -> FloatArray:
        """Return one row of `Trend.unscale_coefficients` for each block."""
        blocks = np.split(coefficients, self.n_blocks)
        return np.array([self.component_trend.unscale_coefficients(block) for block in blocks])


def _list_terms(factors: list[int], degree: int) -> list[list[int]]:
    left_factors = factors if degree == 2 else [0]
    return [[left, right] for index, left in enumerate(left_factors) for right in factors[index:]]
