"""Fits a function to its values and its observed partial derivatives, which are the components of one process."""

from dataclasses import replace
from typing import NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data import Schema
from hedgerow._data.arrays import as_numbers
from hedgerow._data.containers import is_frame
from hedgerow._gp.data import Observations
from hedgerow._gp.fitting import compile_kernel
from hedgerow._gp.models.joint import JointPosterior, create_noise_parameters, fit_joint_posterior
from hedgerow._gp.options import FitOptions
from hedgerow._gp.program_transforms import add_component_noise, set_components
from hedgerow._gp.trend import JointTrend, Trend
from hedgerow._utils.types import FloatArray, TableLike
from hedgerow.kernels._program import KernelProgram

_FUNCTION_CODE = -1  # a derivative's code is its column


class GradientFit(NamedTuple):
    posteriors: JointPosterior
    noise: float
    gradient_noise: FloatArray  # by column, with NaN where no derivative was observed


def read_gradients(gradients: TableLike, schema: Schema, n_rows: int) -> FloatArray:
    """Return an array of X's shape, with NaN where unobserved. A frame is matched by name, and may omit columns."""
    values = as_numbers(gradients, "gradients").astype(np.float64)
    if values.ndim == 1:
        values = values[:, None]
    if is_frame(gradients) and schema.names:
        names = nw.from_native(gradients, eager_only=True).columns
        aligned_values = np.full((len(values), schema.n_columns), np.nan)
        aligned_values[:, [schema.find_column(name, "gradients") for name in names]] = values
        values = aligned_values
    if values.shape != (n_rows, schema.n_columns) or np.isinf(values).any():
        raise ValueError(f"gradients must have X's shape, {(n_rows, schema.n_columns)}, and be finite or NaN.")
    return values


def fit_with_gradients(
    options: FitOptions, schema: Schema, observations: Observations, gradients: FloatArray, gradient_noise: float | None
) -> GradientFit:
    """If `gradient_noise` is None, it equals a fixed noise of y, or else is fitted for each column."""
    points = observations.X
    program, noise = compile_kernel(options, schema, observations)
    columns = np.flatnonzero(~np.isnan(gradients).all(axis=0)).tolist()
    # Multiplied by its column's standard deviation, a derivative has the units of y.
    column_scales = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    program.differentiate_terms(column_scales)
    _check_differentiable(options, program, columns)
    set_components(program, [_FUNCTION_CODE, *columns])

    components = [observations]
    for column in columns:
        is_observed = ~np.isnan(gradients[:, column])
        components.append(Observations(points[is_observed], gradients[is_observed, column]))

    function_noise = None if noise.is_free and options.method else noise.value
    if gradient_noise is None:
        gradient_noise = function_noise
    noise_variances = [function_noise]
    noise_variances += [None if gradient_noise is None else gradient_noise * column_scales[j] ** 2 for j in columns]
    has_noise = any(variance != 0 for variance in noise_variances)
    if has_noise:
        component_names = ["y", *map(schema.format_column, columns)]
        add_component_noise(program, create_noise_parameters(noise_variances, component_names))

    function_trend = Trend.from_points(options.trend_degree, points, program.numeric_columns)
    posteriors = fit_joint_posterior(
        options,
        program,
        noise=replace(noise, value=0.0, is_free=False),
        trend=JointTrend(function_trend, program.component_codes, column_scales),
        components=components,
        scales=[1.0, *1 / column_scales[columns]],
    )
    fitted_noise = posteriors.get_component_noise() if has_noise else np.zeros(len(components))
    fitted_gradient_noise = np.full(schema.n_columns, np.nan)
    fitted_gradient_noise[columns] = fitted_noise[1:] / column_scales[columns] ** 2
    return GradientFit(posteriors, fitted_noise[0], fitted_gradient_noise)


def _check_differentiable(options: FitOptions, program: KernelProgram, columns: list[int]) -> None:
    if program.component_codes or program.has_kernel_noise or not program.is_linear_in_derivative_terms:
        raise ValueError(
            "With gradients, kernel must be a sum of RBF terms and Matern terms of order 1.5 or 2.5, times any "
            f"Constant or Categorical; got {options.kernel!r}."
        )
    for column in columns:
        if column not in program.differentiated_columns:
            raise ValueError(
                f"gradients has values in column {program.schema.format_column(column)}, but no differentiable term of "
                "kernel uses that column. Set the column to NaN, or add it to a term's columns."
            )
