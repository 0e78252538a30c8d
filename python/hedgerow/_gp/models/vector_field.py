"""Fits a curl-free or divergence-free vector field, whose axes are the components of one process."""

import numpy as np

from hedgerow._data import Schema
from hedgerow._gp.data import Observations
from hedgerow._gp.fitting import compile_kernel
from hedgerow._gp.models.joint import JointPosterior, fit_joint_posterior
from hedgerow._gp.options import FitOptions
from hedgerow._gp.program_transforms import set_components
from hedgerow._gp.trend import JointTrend, Trend


def fit_vector_field(
    options: FitOptions, schema: Schema, outputs: list[Observations], output_names: list[str] | None
) -> JointPosterior:
    """The outputs are matched to the kernel's columns by name if they have those names, and otherwise by position."""
    program, noise = compile_kernel(options, schema, outputs[0])
    axes = program.component_codes  # column indices of X
    if len(outputs) != len(axes):
        raise ValueError(f"y needs a column for each of the vector field's {len(axes)} axes; got {len(outputs)}.")
    if output_names and schema.names and set(output_names) == {schema.names[column] for column in axes}:
        axes = tuple(map(schema.names.index, output_names))
        set_components(program, axes)
    if options.trend_degree > 0:
        raise ValueError("A vector field's trend must be 'constant' or 'zero'. Any other could violate its constraint.")
    points = outputs[0].X
    is_constant = np.ptp(points[:, axes], axis=0) == 0
    has_default_lengths = any(parameter.value is None and parameter.is_per_column for parameter in program.parameters)
    if options.method and is_constant.any() and has_default_lengths:
        column_name = schema.format_column(axes[is_constant.argmax()])
        raise ValueError(
            f"Column {column_name} is constant, so give the field one length scale, as in length_scale=1.0."
        )
    trend = JointTrend(Trend.from_points(options.trend_degree, points, columns=()), axes)
    return fit_joint_posterior(options, program, noise=noise, trend=trend, components=outputs, scales=[1.0] * len(axes))
