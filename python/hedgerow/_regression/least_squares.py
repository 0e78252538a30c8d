"""A least-squares fit in an orthonormal basis, in which every resampling scheme is simplest."""

from typing import NamedTuple, Self

import numpy as np

from hedgerow._regression.design import DesignMatrix
from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import FloatArray

_MAX_SUMMABLE_VALUE = 1e300  # the mean of larger values could overflow
# Heuristic allowances for rounding error: relative to a column's norm, and absolute per root of the number of rows.
_RANK_RELATIVE_TOLERANCE = 1e-10
_RANK_ABSOLUTE_TOLERANCE = 1e-14
_CONTRIBUTION_RELATIVE_TOLERANCE = 1e-6
_CONTRIBUTION_ABSOLUTE_TOLERANCE = 1e-13


class LeastSquaresFit(NamedTuple):
    """Coefficient j is `scales[j] * directions[j] @ coordinates`. The response is divided by its largest magnitude."""

    names: list[str]
    basis: FloatArray  # (n_rows, n_coefficients), orthonormal
    residuals: FloatArray
    coordinates: FloatArray  # of the fitted values in `basis`
    directions: FloatArray  # (n_coefficients, n_coefficients), with rows of norm 1
    scales: FloatArray

    @classmethod
    def from_design(cls, design: DesignMatrix, y: FloatArray) -> Self:
        """`design.values` is overwritten."""
        matrix = design.values
        n_rows, n_coefficients = matrix.shape
        if n_rows <= n_coefficients:
            raise ValueError(f"There are {n_coefficients} coefficients, so X needs more than its {n_rows} rows.")
        column_scales = np.maximum(np.maximum(matrix.max(axis=0), -matrix.min(axis=0)), MIN_SCALE)
        matrix /= column_scales
        # Without centering, a column far from zero, such as a year, would be nearly collinear with the intercept.
        is_centered = (np.arange(n_coefficients) > 0) & design.has_intercept
        column_means = matrix.mean(axis=0) * is_centered
        matrix -= column_means
        column_norms = np.sqrt(np.einsum("nk,nk->k", matrix, matrix))
        basis, r_factor = np.linalg.qr(matrix)
        _check_full_rank(design, r_factor, column_norms)
        coefficient_map = np.linalg.inv(r_factor)
        coefficient_map[0] -= column_means @ coefficient_map

        y_scale = float(np.abs(y).max()) or 1.0
        y_center = y.mean() / y_scale if design.has_intercept and y_scale < _MAX_SUMMABLE_VALUE else 0.0
        centered_y = y / y_scale - y_center
        coordinates = centered_y @ basis
        residuals = centered_y - basis @ coordinates
        coordinates[0] += y_center * r_factor[0, 0]
        row_norms = np.linalg.norm(coefficient_map, axis=1)
        return cls(
            names=design.names,
            basis=basis,
            residuals=residuals,
            coordinates=coordinates,
            directions=coefficient_map / row_norms[:, None],
            scales=row_norms / column_scales * y_scale,
        )

    @property
    def coefficients(self) -> FloatArray:
        return np.asarray(self.scales * (self.directions @ self.coordinates))


def _check_full_rank(design: DesignMatrix, r_factor: FloatArray, column_norms: FloatArray) -> None:
    """Raise an error that names the first column in the span of the columns before it, and those that it depends on."""
    root_n_rows = np.sqrt(len(design.values))
    tolerances = _RANK_RELATIVE_TOLERANCE * column_norms + _RANK_ABSOLUTE_TOLERANCE * root_n_rows
    is_dependent = np.abs(r_factor.diagonal()) <= tolerances
    if not is_dependent.any():
        return
    column = int(is_dependent.argmax())
    name = design.names[column]
    coefficients = np.linalg.solve(r_factor[:column, :column], r_factor[:column, column])
    contributions = np.abs(coefficients) * column_norms[:column]
    tolerance = _CONTRIBUTION_RELATIVE_TOLERANCE * column_norms[column] + _CONTRIBUTION_ABSOLUTE_TOLERANCE * root_n_rows
    other_names = [repr(design.names[index]) for index in np.flatnonzero(contributions > tolerance)]
    if other_names:
        raise ValueError(f"Column {name!r} of X is collinear with {', '.join(other_names)}. Drop one of them.")
    if design.has_intercept:
        raise ValueError(
            f"Column {name!r} of X is constant, and collinear with the intercept. Drop it, or pass fit_intercept=False."
        )
    raise ValueError(f"Column {name!r} of X is constant, and zero. Drop it.")
