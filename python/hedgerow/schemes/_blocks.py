"""Block bootstraps, which preserve a time series' short-range dependence by drawing consecutive rows."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from hedgerow import _core
from hedgerow._core import BlockKind
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.validation import check_integer, check_real
from hedgerow.schemes._block_length import estimate_block_length


@dataclass(frozen=True, eq=False, repr=False)
class _BlockScheme(Scheme):
    length: float | None = None

    _KIND: ClassVar[BlockKind]
    _SUPPORTS_NESTING: ClassVar[bool] = True
    _HAS_BLOCK_ERRORS: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.length is not None:
            check_length = check_real if self._KIND is BlockKind.STATIONARY else check_integer
            check_length(f"The block length of {type(self).__name__}", self.length, 1)

    def _resolve_parameters(self, samples: list[Sample]) -> Self:
        if self.length is None:
            length = estimate_block_length(samples, has_geometric_lengths=self._KIND is BlockKind.STATIONARY)
            return replace(self, length=length)
        if self.length >= len(samples[0]):
            raise ValueError(
                f"The block length of {type(self).__name__} must be less than the {len(samples[0])} rows; "
                f"got length={self.length!r}."
            )
        return self

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        assert self.length is not None
        n_rows = len(samples[0])
        source = _core.make_block_source(seed, n_rows, self._KIND, self.length)
        return [Draws(source, Layout.from_row_count(n_rows, self.length), resample_size=n_rows)] * len(samples)


@dataclass(frozen=True, eq=False, repr=False)
class MovingBlock(_BlockScheme):
    """Concatenate random blocks of consecutive rows, for a stationary time series.

    Blocks end inside the series, so the rows near its two ends are drawn less often than the others.

    Parameters
    ----------
    length : int or None, default=None
        The number of rows in a block, which must be less than the number of rows. None estimates it from the data by
        the method of Politis and White.

    References
    ----------
    Künsch (1989). The jackknife and the bootstrap for general stationary observations.

    Politis and White (2004). Automatic block-length selection for the dependent bootstrap.

    Examples
    --------
    >>> import hedgerow as hr
    >>> next(hr.schemes.MovingBlock(3).resamples(range(9), rng=0)).tolist()
    [6, 7, 8, 1, 2, 3, 1, 2, 3]
    """

    _KIND: ClassVar[BlockKind] = BlockKind.MOVING
    _IS_CENTERED: ClassVar[bool] = False


@dataclass(frozen=True, eq=False, repr=False)
class CircularBlock(_BlockScheme):
    """Concatenate random blocks of consecutive rows that may wrap from the end of the series to its start.

    Unlike `MovingBlock`, it draws all rows equally often.

    Parameters
    ----------
    length : int or None, default=None
        The number of rows in a block, which must be less than the number of rows. None estimates it from the data by
        the method of Politis and White.

    References
    ----------
    Politis and Romano (1992). A circular block-resampling procedure for stationary data.

    Politis and White (2004). Automatic block-length selection for the dependent bootstrap.

    Examples
    --------
    >>> import hedgerow as hr
    >>> next(hr.schemes.CircularBlock(3).resamples(range(9), rng=1)).tolist()
    [4, 5, 6, 2, 3, 4, 3, 4, 5]
    """

    _KIND: ClassVar[BlockKind] = BlockKind.CIRCULAR


@dataclass(frozen=True, eq=False, repr=False)
class Stationary(_BlockScheme):
    """Concatenate circular blocks with geometrically distributed lengths, so that the resamples are stationary.

    Parameters
    ----------
    length : float or None, default=None
        The mean number of rows in a block, at least 1 and less than the number of rows. None estimates it from the data
        by the method of Politis and White.

    References
    ----------
    Politis and Romano (1994). The stationary bootstrap.

    Politis and White (2004). Automatic block-length selection for the dependent bootstrap.

    Examples
    --------
    >>> import hedgerow as hr
    >>> next(hr.schemes.Stationary(3).resamples(range(9), rng=0)).tolist()
    [2, 3, 4, 5, 6, 8, 0, 1, 2]
    """

    _KIND: ClassVar[BlockKind] = BlockKind.STATIONARY
