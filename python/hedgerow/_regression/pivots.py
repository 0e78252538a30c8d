"""One coefficient's bootstrap t statistics, as functions of the null value."""

from typing import NamedTuple

from hedgerow._core import PivotCurves, PivotTail
from hedgerow._utils.types import FloatArray

TAIL_BY_ALTERNATIVE = frozendict({"less": PivotTail.LOWER, "two-sided": PivotTail.BOTH, "greater": PivotTail.UPPER})


class PivotPolynomials(NamedTuple):
    """A resample's t statistic is numerator / sqrt(variance), both polynomials in offset = estimate - null.

    A scheme that does not impose the null has only their constant terms. See cpp/bootstrap/pivots.hpp.
    """

    standard_error: float  # of the estimate, without the resampler's variance_factor
    numerator: FloatArray  # (1 or 2, n_resamples)
    variance: FloatArray  # (1 or 3, n_resamples)
    is_exact: bool

    def create_curves(self) -> PivotCurves:
        return PivotCurves(self.standard_error, self.numerator, self.variance, self.is_exact)
