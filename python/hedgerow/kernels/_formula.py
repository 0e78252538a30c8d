"""The capabilities of each covariance formula. Code outside a kernel's module reads these, and never tests a name."""

import enum
from collections.abc import Callable
from dataclasses import dataclass

from hedgerow._data import Schema
from hedgerow._utils.types import FloatArray
lazy from hedgerow.kernels._program import Instruction
lazy from hedgerow.kernels._random_features import FeatureContext, FeatureMap

type FeatureSampler = Callable[[FeatureContext], FeatureMap]
type DomainCheck = Callable[[Instruction, FloatArray, Schema], None]


class TermType(enum.Enum):
    """The behavior of a term under differentiation, which limits the sums and products that may contain it."""

    GENERAL = enum.auto()
    PIECEWISE_CONSTANT = enum.auto()  # its derivative in every numeric column is 0
    WHITE_NOISE = enum.auto()
    DERIVATIVE = enum.auto()  # a covariance between the derivatives of a process


@dataclass(frozen=True, kw_only=True, eq=False)
class Formula:
    """A covariance formula. Each default means that the capability is absent.

    Attributes
    ----------
    name : str
        The name in `kLeafFormulas` of cpp/simd/covariance.cpp. Stored models contain it, so it must not change.
    is_stationary : bool
        Whether the covariance is invariant under a translation of both points.
    sample_features : callable or None
        Samples random features, usually from the spectral density. Sample paths need it.
    derivative_formula : Formula or None
        The covariance of the process and its gradient. Observed gradients need it.
    has_state_space_form : bool
        Whether cpp/gp/solvers/state_space_form.cpp has a block for it, which applies in one column.
    matern_order : float or None
        The order nu, if this is a closed form of the Matern family.
    check_domain : callable or None
        Raises ValueError for points at which the covariance is undefined.
    term_type : TermType
        The behavior under differentiation.
    """

    name: str
    is_stationary: bool = False
    sample_features: FeatureSampler | None = None
    derivative_formula: Formula | None = None
    has_state_space_form: bool = False
    matern_order: float | None = None
    check_domain: DomainCheck | None = None
    term_type: TermType = TermType.GENERAL


_formulas_by_name: dict[str, Formula] = {}


def register_formula(formula: Formula) -> Formula:
    """Make `formula` available by its name, which is all that a stored model has, and return it."""
    if formula.name in _formulas_by_name:
        raise ValueError(f"A kernel formula named {formula.name!r} is already registered.")
    _formulas_by_name[formula.name] = formula
    return formula


def get_formula(name: str) -> Formula:
    if name not in _formulas_by_name:
        raise ValueError(f"Unknown kernel formula {name!r}; expected one of {sorted(_formulas_by_name)}.")
    return _formulas_by_name[name]
