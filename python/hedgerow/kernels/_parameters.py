"""Kernel hyperparameters, and the registry of their kinds. A kind sets the search range and the default prior."""

import enum
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, assert_never

import numpy as np

from hedgerow._utils.types import FloatArray

type Prior = Any  # a frozen scipy.stats distribution; those have no public base class

_MAX_VARIANCE_COLUMN_SCALE = 1e140  # its square, times a search range of 1e10, is still finite


class SearchRange(NamedTuple):
    """Heuristic defaults. The bounds, the starts and the median are multiples of the parameter's natural unit."""

    lower: float
    upper: float
    box_cox_power: float  # see ParameterDomain in cpp/gp/optimization/optimizer.hpp
    smooth_start: float
    rough_start: float
    prior_median: float
    # The scale of a Cauchy prior on the logarithm. Its heavy tail lets the fit remove an irrelevant column.
    prior_scale: float


class NaturalUnit(enum.Enum):
    """How the unit of a search range follows from the data."""

    DISTANCE = enum.auto()  # the typical distance between rows, or 1 for a parameter without columns
    DISTANCE_POWER = enum.auto()  # that distance to the power `Parameter.unit_power`
    DISTANCE_FROM_ORIGIN = enum.auto()  # the typical distance from `Parameter.origins`
    DIMENSIONLESS_DISTANCE = enum.auto()  # as DISTANCE, with a standard deviation of 1 in each non-constant column
    INITIAL_VALUE = enum.auto()


@dataclass(frozen=True, kw_only=True)
class ParameterTraits:
    """What the optimizer needs to know about a kind of parameter."""

    search_range: SearchRange
    noise_free_search_range: SearchRange | None = None  # applies if the noise is fixed at about 0
    natural_unit: NaturalUnit = NaturalUnit.DISTANCE
    accepts_duration: bool = False  # in columns of dates or durations
    is_length_scale: bool = False  # so the rough starts are near the spacing of the rows
    is_period: bool = False  # so the starts come from a periodogram
    max_value: float = math.inf  # limits the user's bounds and prior too
    # The value if all its columns are constant. An infinite length scale removes them from the kernel.
    constant_column_value: float = math.inf

    def get_search_range(self, *, is_noise_free: bool) -> SearchRange:
        if is_noise_free and self.noise_free_search_range is not None:
            return self.noise_free_search_range
        return self.search_range


_traits_by_kind: dict[str, ParameterTraits] = {}


def register_parameter_kind(kind: str, traits: ParameterTraits) -> str:
    """Register `traits` and return `kind`. Stored models contain that string, so it must not change."""
    if kind in _traits_by_kind:
        raise ValueError(f"A parameter kind named {kind!r} is already registered.")
    _traits_by_kind[kind] = traits
    return kind


def get_parameter_traits(kind: str) -> ParameterTraits:
    if kind not in _traits_by_kind:
        raise ValueError(f"Unknown parameter kind {kind!r}; expected one of {sorted(_traits_by_kind)}.")
    return _traits_by_kind[kind]


@dataclass
class Parameter:
    """One positive, scalar hyperparameter."""

    kind: str  # a result of `register_parameter_kind`
    value: float | None  # None is initialized from the data, or is 1 if nothing is fitted
    is_free: bool
    _: KW_ONLY
    columns: tuple[int, ...] = ()  # their standard deviations give the natural unit
    n_dimensions: int = 0  # of the distance or sum that contains the parameter
    unit_power: float = 1  # see NaturalUnit.DISTANCE_POWER
    origins: tuple[float, ...] = ()  # see NaturalUnit.DISTANCE_FROM_ORIGIN
    argument_name: str = ""  # in the kernel's constructor
    is_per_column: bool = False  # that argument is an array
    display_name: str = ""
    bounds: tuple[float, float] | None = None
    prior: Prior = None
    is_frozen: bool = False  # at its initial value, because it is redundant with another parameter

    @property
    def traits(self) -> ParameterTraits:
        return get_parameter_traits(self.kind)

    @property
    def is_unconstrained(self) -> bool:
        """Whether a change of scale may give it any value without a penalty."""
        return self.is_free and not self.is_frozen and self.bounds is None and self.prior is None

    def compute_natural_unit(self, points: FloatArray, column_stds: Sequence[float]) -> float:
        """Return the unit of the search range. It is 0 for a length scale whose columns are all constant."""
        natural_unit = self.traits.natural_unit
        if not self.columns and natural_unit is not NaturalUnit.INITIAL_VALUE:
            return 1.0
        stds = [column_stds[column] for column in self.columns]
        match natural_unit:
            case NaturalUnit.INITIAL_VALUE:
                return self.value or 1.0
            case NaturalUnit.DISTANCE:
                return self._compute_distance(stds)
            case NaturalUnit.DIMENSIONLESS_DISTANCE:
                return self._compute_distance([float(std > 0) for std in stds])
            case NaturalUnit.DISTANCE_FROM_ORIGIN:
                offsets = np.median(points[:, self.columns], axis=0) - self.origins
                return self._compute_distance(stds + offsets.tolist())
            case NaturalUnit.DISTANCE_POWER:
                return self._compute_distance_power(self._compute_distance(stds))
            case _:
                assert_never(natural_unit)

    def _compute_distance(self, components: list[float]) -> float:
        return math.hypot(*components) * math.sqrt(self.n_dimensions / len(self.columns))

    def _compute_distance_power(self, distance: float) -> float:
        if distance and not 1 / _MAX_VARIANCE_COLUMN_SCALE < distance < _MAX_VARIANCE_COLUMN_SCALE:
            raise ValueError(
                f"X varies by about {distance:.1g}, which puts {self.display_name} outside the floating-point range. "
                "Rescale X."
            )
        return float((distance or 1) ** self.unit_power)


# The kinds that several kernels share. Any other kind is registered in its kernel's module.

_VARIANCE_RANGE = SearchRange(
    lower=1e-10, upper=1e10, box_cox_power=1, smooth_start=1, rough_start=1, prior_median=1, prior_scale=4
)
VARIANCE = register_parameter_kind(
    "variance",
    ParameterTraits(
        search_range=_VARIANCE_RANGE,
        # Jitter is proportional to the variance, so an unbounded variance would let jitter model the noise.
        noise_free_search_range=_VARIANCE_RANGE._replace(upper=1e5),
        natural_unit=NaturalUnit.DISTANCE_POWER,
    ),
)
NOISE = register_parameter_kind(
    "noise",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-12,
            upper=1e6,
            box_cox_power=1,
            smooth_start=0.03,
            rough_start=0.3,
            prior_median=0.05,
            prior_scale=4,
        ),
    ),
)
LENGTH_SCALE = register_parameter_kind(
    "length",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-5, upper=1e6, box_cox_power=-2, smooth_start=1.5, rough_start=0.25, prior_median=1, prior_scale=1
        ),
        accepts_duration=True,
        is_length_scale=True,
    ),
)
# The exponential of a factor loading, which may have either sign.
LOADING = register_parameter_kind(
    "loading",
    ParameterTraits(
        search_range=SearchRange(
            lower=1e-9, upper=1e9, box_cox_power=1e-3, smooth_start=1, rough_start=1, prior_median=1, prior_scale=2
        ),
        natural_unit=NaturalUnit.INITIAL_VALUE,
    ),
)
