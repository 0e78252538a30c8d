"""The base class of kernels that are a function of the distance between two points."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._formula import Formula
from hedgerow.kernels._leaf import ColumnKernel, PerColumnValue
from hedgerow.kernels._parameters import LENGTH_SCALE, Parameter
from hedgerow.kernels._program import KernelProgram
from hedgerow.kernels._random_features import FeatureContext, FeatureMap


class StationaryKernel(ColumnKernel):
    """variance * profile(r^2), where r is the distance in length scales.

    The parameters are, in order: the variance, one length scale or one per column, and any shape parameter.
    """

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("length_scale", "variance")
    _LENGTH_SCALE_KIND: ClassVar[str] = LENGTH_SCALE

    length_scale: PerColumnValue

    @abstractmethod
    def _create_profile(self, schema: Schema) -> tuple[Formula, Sequence[Parameter]]:
        """Return the formula, and its shape parameter if it has one."""

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        formula, shape_parameters = self._create_profile(schema)
        length_scales = self._create_parameters(
            schema, "length_scale", self._LENGTH_SCALE_KIND, columns=columns, per_column=True
        )
        parameters = [self._create_variance(schema), *length_scales, *shape_parameters]
        return [program.append_leaf(formula, parameters, columns=columns)]


def sample_radial_features(
    context: FeatureContext,
    *,
    radii: FloatArray,
    weights: FloatArray,
    length_scales: FloatArray,
    n_dimensions: int | None = None,
) -> FeatureMap:
    """Return Fourier features whose frequencies have uniform directions, and norms `radii` at unit length scales.

    If the spectral density is defined in `n_dimensions` > `context.n_columns`, its marginal is used.
    """
    directions = context.sample_normals(n_dimensions or context.n_columns)
    frequencies = directions * radii / np.linalg.norm(directions, axis=0)
    return context.sample_fourier_features(frequencies[: context.n_columns] / length_scales[:, None], weights)
