"""Reads query rows and the argument `noise_variance`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hedgerow._data import Schema
from hedgerow._data.alignment import order_outputs
from hedgerow._data.arrays import as_numbers
from hedgerow._data.vectors import read_finite_vector
from hedgerow._estimator.base import read_and_check_queries
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.types import FloatArray, TableLike, VectorLike
from hedgerow._utils.warnings import warn
from hedgerow.kernels._points import as_kernel_input, convert_to_points, extend_categories
from hedgerow.kernels._program import KernelProgram


@dataclass
class PointReader(Picklable):
    """Converts tables to points. New categories are added to `schema`, so their codes are stable across calls."""

    schema: Schema
    program: KernelProgram
    estimator_name: str
    _training_schema: Schema = field(init=False)

    def __post_init__(self) -> None:
        self._training_schema = self.schema

    def __call__(self, X: TableLike, name: str = "X") -> FloatArray:
        points = self._read_points(X, name)
        if self.schema.encodings and len(points) > 1:  # a single new category does not indicate a corrupt column
            self._warn_of_unseen_columns(points, name)
        return points

    def read_training_rows(self, X: TableLike) -> FloatArray:
        """Read rows for `partial_fit`, and record in `schema` which categorical columns have missing values."""
        points = self._read_points(X, "X")
        encodings = dict(self.schema.encodings)
        for column in self.schema.nominal_columns:
            if points[:, column].min() < 0:
                encodings[column] = encodings[column]._replace(had_missing_labels=True)
        self.schema = self.schema._replace(encodings=encodings)
        return points

    def _read_points(self, X: TableLike, name: str) -> FloatArray:
        X = as_kernel_input(X)
        self.schema = extend_categories(self.schema, X, name)
        table = read_and_check_queries(self.schema, X, name, self.estimator_name)
        return self.program.check_domain(convert_to_points(table, name))

    def _warn_of_unseen_columns(self, points: FloatArray, name: str) -> None:
        for column in self.schema.nominal_columns:
            encoding = self._training_schema.encodings[column]
            codes = points[:, column]
            # An encoding that does not normalize labels did not record whether any were missing.
            had_missing = encoding.had_missing_labels or not encoding.normalizes_labels
            is_seen = np.where(codes < 0, had_missing, codes < len(encoding.categories))
            if not encoding.categories or is_seen.any() or column not in self.program.used_columns:
                continue
            contents = "missing values"
            if codes.max() >= 0:
                contents = f"unseen labels, such as {self.schema.encodings[column].categories[int(codes.max())]!r}"
            warn(
                f"Column {self.schema.format_column(column)} of {name} has none of its training labels, only "
                f"{contents}. These rows are predicted as new categories. Check the column's values."
            )


def read_noise_variances(
    noise_variance: VectorLike | None, n_rows: int, n_outputs: int, output_names: list[str] | None = None
) -> Sequence[FloatArray | None]:
    """Return a vector for each output, from a scalar, a value for each row, or a value for each row and output."""
    if noise_variance is None:
        return [None] * n_outputs
    values = as_numbers(order_outputs(noise_variance, output_names, "noise_variance"), "noise_variance")
    if values.shape[1:] == (n_outputs,):
        columns = list(values.T)
    else:
        columns = [values if values.ndim else np.full(n_rows, values)] * n_outputs
    variances = [read_finite_vector(column, "noise_variance", n_rows) for column in columns]
    row_minima = np.min(variances, axis=0)
    if row_minima.min() < 0:
        raise ValueError(f"noise_variance must be at least 0; row {row_minima.argmin()} has {row_minima.min()}.")
    return variances
