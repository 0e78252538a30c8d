"""Brownian motions in one time column."""

import math
from typing import ClassVar

import numpy as np
from scipy import special

from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._formula import Formula, register_formula
from hedgerow.kernels._leaf import (
    BoundsByName,
    ColumnKernel,
    ColumnSelection,
    ParameterNames,
    PriorsByName,
)
from hedgerow.kernels._parameters import ParameterTraits, SearchRange, register_parameter_kind
from hedgerow.kernels._points import TimeLike
from hedgerow.kernels._program import Instruction, KernelProgram
from hedgerow.kernels._random_features import FeatureContext, FeatureMap

_WIENER_HURST = 0.5
_MAX_FEATURE_HURST = 0.999  # the spectral density vanishes at 1
_MAX_LOG_FREQUENCY = 25  # heuristic: frequencies are log-uniform within exp(+-25) of the inverse time scale
_END_TOLERANCE = 1e-14  # relative; allows for the rounding of end - origin


def _sample_motion_features(context: FeatureContext, hurst: float, duration: float) -> FeatureMap:
    """Return Fourier features minus their value at the origin. The increments have the spectrum |w|^(-2 hurst - 1).

    A finite `duration` gives a bridge, which returns to 0 after that time.
    """
    origin = context.settings[0]
    hurst = min(hurst, _MAX_FEATURE_HURST)
    time_scale = float(np.abs(context.points - origin).max()) or 1.0
    spectral_constant = special.gamma(2 * hurst + 1) * math.sin(math.pi * hurst) / math.pi * time_scale ** (2 * hurst)

    log_frequencies = _MAX_LOG_FREQUENCY * (2 * context.sample_stratified_uniforms(context.n_features) - 1)
    weights = 2 * _MAX_LOG_FREQUENCY * np.exp(-2 * hurst * log_frequencies)
    # All frequencies above the sampled range act as white noise, so the highest sampled one takes their mass.
    weights[log_frequencies.argmax()] += context.n_features * math.exp(-2 * hurst * _MAX_LOG_FREQUENCY) / (2 * hurst)
    # All frequencies below it act as one linear function.
    low_frequency_variance = spectral_constant * math.exp((2 * hurst - 2) * _MAX_LOG_FREQUENCY) / (2 - 2 * hurst)
    slopes = context.sample_normals(1) * context.std / time_scale * math.sqrt(low_frequency_variance)

    fourier_features = context.sample_fourier_features(
        frequencies=np.exp(log_frequencies)[None] / time_scale,
        weights=weights * spectral_constant,
        center=np.array([origin]),
    )
    origin_features = fourier_features(np.array([[origin]]))
    if duration < math.inf:
        slopes -= (fourier_features(np.array([[origin + duration]])) - origin_features) / duration
    return lambda X: fourier_features(X) - origin_features + (X - origin) * slopes


def _sample_brownian_features(context: FeatureContext) -> FeatureMap:
    return _sample_motion_features(context, hurst=_WIENER_HURST, duration=context.settings[1])


def _sample_fractional_features(context: FeatureContext) -> FeatureMap:
    return _sample_motion_features(context, hurst=context.values[1], duration=math.inf)


def _check_bridge_domain(leaf: Instruction, points: FloatArray, schema: Schema) -> None:
    origin, duration = leaf.settings
    if duration == math.inf:
        return
    times = points[:, leaf.columns[0]] - origin
    invalid_rows = np.flatnonzero((times < 0) | (times > duration * (1 + _END_TOLERANCE)))
    if len(invalid_rows):
        raise ValueError(
            f"Row {invalid_rows[0]} of column {schema.format_column(leaf.columns[0])} lies outside the BrownianBridge, "
            f"which runs from {origin:g} to {origin + duration:g}. Change its origin or end."
        )


_BROWNIAN = register_formula(
    Formula(
        name="brownian",
        sample_features=_sample_brownian_features,
        has_state_space_form=True,
        check_domain=_check_bridge_domain,
    )
)
_FRACTIONAL_BROWNIAN = register_formula(
    Formula(name="fractional_brownian", sample_features=_sample_fractional_features)
)

_HURST_EXPONENT = register_parameter_kind(
    "share",
    ParameterTraits(
        search_range=SearchRange(
            lower=0.01, upper=0.99, box_cox_power=1, smooth_start=0.5, rough_start=0.25, prior_median=0.5, prior_scale=1
        ),
        max_value=1,
    ),
)


class _BrownianKernel(ColumnKernel):
    def _resolve_columns(self, schema: Schema) -> tuple[int, ...]:
        columns = super()._resolve_columns(schema)
        if len(columns) > 1:
            raise self._create_error(f"columns must select one column, the time; got {len(columns)} columns.")
        return columns

    def _compute_duration(self, schema: Schema, columns: tuple[int, ...], origin: float) -> float:
        """Return the time after `origin` at which the process is 0 again."""
        return math.inf

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        (origin,) = self._read_per_column_setting(schema, "origin", columns)
        variance = self._create_variance(schema, columns=columns, unit_power=-1)
        duration = self._compute_duration(schema, columns, origin)
        return [program.append_leaf(_BROWNIAN, [variance], columns=columns, settings=(origin, duration))]


class Wiener(_BrownianKernel):
    """The Wiener process (Brownian motion): a random walk in continuous time.

    `k = variance * min(s, t)`. Before `origin`, a second, independent process runs backward in time.

    Parameters
    ----------
    variance : float or None, default=None
        The variance of the increment over one unit of time. None is initialized from the data.
    columns : int, str or None, default=None
        The time column, by name or position. None is valid if X has only one numeric or time column.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.
    origin : float or date, default=0
        The time at which the process is 0. The times s and t are measured from it.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.Wiener()([[1.0], [3.0]])
    array([[1., 1.],
           [1., 3.]])
    """

    def __init__(
        self,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        origin: float | TimeLike = 0,
    ) -> None:
        self._store_parameters(locals())


class BrownianBridge(_BrownianKernel):
    """A Wiener process that is conditioned to be 0 at `end`.

    `k = variance * (min(s, t) - s t / (end - origin))`. A time before `origin` or after `end` raises ValueError.

    Parameters
    ----------
    end : float or date, default=1.0
        The time at which the process is 0 again. It must be after `origin`.
    variance : float or None, default=None
        The Wiener process's variance per unit of time. None is initialized from the data.
    columns : int, str or None, default=None
        The time column, by name or position. None is valid if X has only one numeric or time column.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.
    origin : float or date, default=0
        The time at which the process is 0. The times s and t are measured from it.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.BrownianBridge(end=2.0).diag([[0.0], [1.0], [2.0]])
    array([0. , 0.5, 0. ])
    """

    end: float | TimeLike

    def __init__(
        self,
        end: float | TimeLike = 1.0,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        origin: float | TimeLike = 0,
    ) -> None:
        self._store_parameters(locals())

    def _compute_duration(self, schema: Schema, columns: tuple[int, ...], origin: float) -> float:
        (end,) = self._read_per_column_setting(schema, "end", columns)
        if end <= origin:
            raise self._create_error(f"end must come after its origin; got {self.end!r}.")
        return end - origin


class FractionalBrownian(_BrownianKernel):
    """Fractional Brownian motion: a random walk with correlated increments.

    `k = variance * (|s|^(2 H) + |t|^(2 H) - |s - t|^(2 H)) / 2`, where H is `hurst`.

    Parameters
    ----------
    hurst : float or None, default=0.5
        The Hurst exponent, above 0 and at most 1. Increments are positively correlated above 0.5, and negatively below.
    variance : float or None, default=None
        The variance of the increment over one unit of time. None is initialized from the data.
    columns : int, str or None, default=None
        The time column, by name or position. None is valid if X has only one numeric or time column.
    fixed : str or collection of str, default=()
        The parameters that a fit does not change. The values of the others are starting points.
    priors : dict or None, default=None
        Frozen `scipy.stats` distributions by parameter name. They replace the weak default priors.
    bounds : dict or None, default=None
        `(low, high)` pairs by parameter name.
    origin : float or date, default=0
        The time at which the process is 0. The times s and t are measured from it.

    References
    ----------
    Mandelbrot, B. B. and Van Ness, J. W. (1968). Fractional Brownian motions, fractional noises and applications.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.kernels.FractionalBrownian(hurst=0.25).diag([[1.0], [4.0]]).round(3)
    array([1., 2.])
    """

    _PARAMETER_NAMES: ClassVar[tuple[str, ...]] = ("variance", "hurst")

    hurst: float | None

    def __init__(
        self,
        hurst: float | None = 0.5,
        variance: float | None = None,
        columns: ColumnSelection = None,
        fixed: ParameterNames = (),
        priors: PriorsByName = None,
        bounds: BoundsByName = None,
        origin: float | TimeLike = 0,
    ) -> None:
        self._store_parameters(locals())

    def _append_to(self, program: KernelProgram) -> list[int]:
        schema = program.schema
        columns = self._resolve_columns(schema)
        hurst = self._create_parameter(schema, "hurst", _HURST_EXPONENT)
        initial_hurst = hurst.value or _WIENER_HURST
        if initial_hurst > hurst.traits.max_value:
            raise self._create_error(f"hurst must lie between 0 and 1; got {self.hurst!r}.")
        variance = self._create_variance(schema, columns=columns, unit_power=-2 * initial_hurst)
        origins = self._read_per_column_setting(schema, "origin", columns)
        return [program.append_leaf(_FRACTIONAL_BROWNIAN, [variance, hurst], columns=columns, settings=origins)]
