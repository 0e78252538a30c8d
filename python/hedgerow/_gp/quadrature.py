"""The integral of a process over a box. A quadrature rule is linear in the function, so its posterior is normal."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import roots_legendre
from scipy.stats import qmc

from hedgerow._data import Schema, read_query_table
from hedgerow._gp.interfaces import OutputPosterior
from hedgerow._utils.types import FloatArray, TableLike
from hedgerow.kernels._points import convert_to_points

_MAX_TENSOR_COLUMNS = 3  # more columns use a Sobol sequence
_NODES_PER_PANEL = 8
# The rules grow until the estimate changes by under this fraction of the posterior variance or standard deviation.
_TOLERANCE = 0.01
_VARIANCE_RULE_SIZES = (256, 512, 1024, 2048, 4096)  # limited by the covariance matrix of the nodes
_MEAN_RULE_SIZES = (2**10, 2**12, 2**15, 2**16)
# Heuristic: on more training points, a sequential solver estimates the variance from samples.
MAX_POINTS_WITHOUT_SAMPLING = 256
_SAMPLED_RULE_SIZE = 2**15
_N_SAMPLES = 400  # the standard deviation then has a relative standard error of 1 / sqrt(800), or 3.5%


def read_box(bounds: TableLike, schema: Schema) -> FloatArray:
    """Return the lower and the upper corner, as an array of shape (2, n_columns)."""
    if schema.nominal_columns:
        column_name = schema.format_column(schema.nominal_columns[0])
        raise ValueError(f"Column {column_name} is categorical, and integrate needs numeric columns.")
    if isinstance(bounds, Mapping):
        pairs_by_column = {schema.find_column(name, "bounds"): pair for name, pair in bounds.items()}
        bounds = [pairs_by_column[column] for column in sorted(pairs_by_column)]
    pairs = np.array(bounds, dtype=object, ndmin=2)
    if pairs.shape != (schema.n_columns, 2):
        raise ValueError(f"bounds needs a (low, high) pair for each of the {schema.n_columns} columns; got {bounds!r}.")
    if any(isinstance(bound, float) and not math.isfinite(bound) for bound in pairs.flat):
        raise ValueError(f"bounds must be finite; got {bounds!r}.")
    corners = convert_to_points(read_query_table(pairs.T, schema, "bounds", model_name="integrate"), "bounds")
    is_reversed = corners[0] > corners[1]
    if is_reversed.any():
        raise ValueError(f"bounds has low above high for column {schema.format_column(int(is_reversed.argmax()))}.")
    return corners


def integrate_posterior(
    posterior: OutputPosterior, corners: FloatArray, use_sampling: bool, n_threads: int
) -> FloatArray:
    """Return the integral's mean and standard deviation. The latter includes an estimate of the quadrature error."""
    if use_sampling:
        variance = _sample_variance(posterior, corners, n_threads)
    else:
        variance = _compute_variance(posterior, corners, n_threads)
    mean = math.inf
    for seed, size in enumerate(_MEAN_RULE_SIZES):
        nodes, weights = _create_rule(corners, size, seed)
        previous_mean = mean
        mean = float(weights @ posterior.predict_mean(nodes, n_threads))
        error = abs(mean - previous_mean)
        if seed > 0 and error <= _TOLERANCE * math.sqrt(variance):
            break
    return np.array([mean, math.sqrt(variance + error**2)])


def _sample_variance(posterior: OutputPosterior, corners: FloatArray, n_threads: int) -> float:
    nodes, weights = _create_rule(corners, _SAMPLED_RULE_SIZE)
    samples = posterior.draw_samples(nodes, _N_SAMPLES, None, np.random.default_rng(0), n_threads)
    return float(np.var(weights @ samples))


def _compute_variance(posterior: OutputPosterior, corners: FloatArray, n_threads: int) -> float:
    variance = math.inf
    for size in _VARIANCE_RULE_SIZES:
        nodes, weights = _create_rule(corners, size)
        previous_variance = variance
        variance = max(float(weights @ posterior.predict_covariance(nodes, None, n_threads)[1] @ weights), 0)
        if abs(previous_variance - variance) <= _TOLERANCE * variance:
            break
    return variance


def _create_rule(corners: FloatArray, size: int, seed: int = 0) -> tuple[FloatArray, FloatArray]:
    """Return about `size` nodes and their weights: a composite Gauss-Legendre product rule, or a Sobol sequence."""
    widths = corners[1] - corners[0]
    n_columns = corners.shape[1]
    if n_columns > _MAX_TENSOR_COLUMNS:
        unit_nodes = qmc.Sobol(n_columns, seed=seed).random_base2(round(math.log2(size)))
        return corners[0] + widths * unit_nodes, np.full(len(unit_nodes), widths.prod() / len(unit_nodes))
    nodes_per_axis = round(size ** (1 / n_columns))
    n_panels = math.ceil(nodes_per_axis / _NODES_PER_PANEL)
    panel_nodes, panel_weights = roots_legendre(round(nodes_per_axis / n_panels))
    axis_nodes = (np.arange(n_panels)[:, None] + (panel_nodes + 1) / 2).ravel() / n_panels
    axis_weights = np.tile(panel_weights, n_panels) / (2 * n_panels)
    unit_nodes = np.stack(np.meshgrid(*[axis_nodes] * n_columns), axis=-1).reshape(-1, n_columns)
    unit_weights = np.prod(np.meshgrid(*[axis_weights] * n_columns), axis=0).ravel()
    return corners[0] + widths * unit_nodes, widths.prod() * unit_weights
