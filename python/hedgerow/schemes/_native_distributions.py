"""Generators for the SciPy distributions that the core samples itself, several times faster than SciPy."""

import functools
from typing import Any, NamedTuple

import numpy as np

from hedgerow import _core
from hedgerow._resampling.draws import ValueGenerator
from hedgerow._utils.types import FloatArray

# A SciPy family, frozen distribution or random variable, or a function that returns one. They share no base class.
type Distribution = Any

# By top-level package and class, so that a user's subclass, which may sample differently, does not match.
_FAMILY_NAMES = frozendict(
    (f"scipy.{name}_gen", name) for name in ("norm", "lognorm", "gamma", "erlang", "expon", "chi2")
)
# Heuristic limits within which no draw overflows.
_MAX_SHAPE = 1e100
_MAX_LOCATION_OR_SCALE = 1e200
_MAX_LOGNORMAL_SHAPE = 10


class _Parameters(NamedTuple):
    shape: float  # 1 for a family without one
    location: float
    scale: float


def create_native_generator(distribution: Distribution, seed: int, n_rows: int) -> ValueGenerator | None:
    """Return None for any other distribution, and for parameters that are invalid or might overflow."""
    family_type = type(getattr(distribution, "dist", None))
    package_name = family_type.__module__.partition(".")[0]
    family_name = _FAMILY_NAMES.get(f"{package_name}.{family_type.__name__}")
    parameters = _read_parameters(distribution) if family_name else None
    if parameters is None:
        return None
    shape, location, scale = parameters
    match family_name:
        case "norm":
            return _create_normal_generator(seed, n_rows, mean=location, std=scale)
        case "lognorm" if shape < _MAX_LOGNORMAL_SHAPE:
            return _create_lognormal_generator(seed, n_rows, parameters)
        case "gamma" | "erlang" | "expon":
            return functools.partial(_core.draw_gamma, seed, shape, location, scale, n_rows)
        case "chi2":
            return functools.partial(_core.draw_gamma, seed, shape / 2, location, 2 * scale, n_rows)
    return None


def _read_parameters(distribution: Distribution) -> _Parameters | None:
    """Return a frozen distribution's parameters if they are scalars within the limits."""
    shape_name = distribution.dist.shapes
    positional_names = [shape_name, "loc", "scale"] if shape_name else ["loc", "scale"]
    arguments = {"loc": 0.0, "scale": 1.0}
    arguments.update(zip(positional_names, distribution.args, strict=False))
    arguments.update(distribution.kwds)
    if any(np.ndim(argument) > 0 for argument in arguments.values()):
        return None
    shape = float(arguments.get(shape_name, 1.0))
    location = float(arguments["loc"])
    scale = float(arguments["scale"])
    if 0 < shape < _MAX_SHAPE and 0 < scale < _MAX_LOCATION_OR_SCALE and abs(location) < _MAX_LOCATION_OR_SCALE:
        return _Parameters(shape, location, scale)
    return None


def _create_normal_generator(seed: int, n_rows: int, mean: float, std: float) -> ValueGenerator:
    """The smoothed bootstrap of a constant column is normal."""
    constant_column = np.full((1, n_rows), mean, dtype=np.float64)
    noise_matrix = np.full((1, 1), std, dtype=np.float64)
    return functools.partial(_core.draw_smoothed, seed, constant_column, noise_matrix)


def _create_lognormal_generator(seed: int, n_rows: int, parameters: _Parameters) -> ValueGenerator:
    generate_normals = _create_normal_generator(seed, n_rows, mean=np.log(parameters.scale), std=parameters.shape)

    def generate_lognormals(first_replicate: int, n_replicates: int, n_threads: int) -> FloatArray:
        values = generate_normals(first_replicate, n_replicates, n_threads)
        np.exp(values, out=values)
        values += parameters.location
        return values

    return generate_lognormals
