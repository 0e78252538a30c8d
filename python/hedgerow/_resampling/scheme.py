"""The base class of resampling schemes."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import ClassVar, Self

from hedgerow._resampling.draws import Draws, compute_batch_size, derive_seed, iter_batches
from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.reading import (
    attach_labels,
    group_paired_samples,
    handle_missing_rows,
    resolve_pairing,
    split_samples,
)
from hedgerow._resampling.resamples import iter_resamples
from hedgerow._resampling.samples import Sample
from hedgerow._serialization.pickling import Picklable
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import SeedLike, TableLike
from hedgerow._utils.validation import check_integer, coerce_integral_float


# A subclass is a frozen dataclass of its parameters. It overrides `_create_draws`, or else `_create_plan`.
@dataclass(frozen=True, eq=False, repr=False)
class Scheme(Picklable):
    """The base class of resampling schemes, which are passed as the `scheme` argument.

    A scheme is immutable. Parameters that it estimates from the data, such as a block length, appear in the copy that
    a result has as its `scheme` attribute.

    Examples
    --------
    >>> import hedgerow as hr
    >>> scheme = hr.schemes.MovingBlock(length=3)
    >>> isinstance(scheme, hr.schemes.Scheme)
    True
    >>> hr.bootstrap(range(30), "mean", scheme=scheme, rng=0).scheme
    MovingBlock(length=3)
    """

    # The parameters that give each row a label.
    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ()
    # Whether a resample can estimate its own standard error.
    _SUPPORTS_STUDENTIZING: ClassVar[bool] = True
    # Whether that estimate uses the resample's blocks. The data have none, so the replicates give their standard error.
    _HAS_BLOCK_ERRORS: ClassVar[bool] = False
    # Whether the estimate is the true parameter of the distribution that resamples are drawn from.
    _IS_CENTERED: ClassVar[bool] = True
    # The defaults of the ResamplingPlan fields with these names.
    _PREFERRED_METHOD: ClassVar[str | None] = None
    _SUPPORTS_NESTING: ClassVar[bool] = False
    # The hint in the error message if the replicates do not fit in memory.
    _MEMORY_HINT: ClassVar[str] = "Lower n_resamples."

    def resamples(
        self,
        data: TableLike,
        n_resamples: int = 9999,
        *,
        paired: bool | None = None,
        nan_policy: str = "raise",
        rng: SeedLike = None,
    ) -> Iterator[TableLike]:
        """Iterate over resamples of the data.

        They are the resamples that `bootstrap` passes to a Python function, given the same `rng` and `n_resamples`.

        Parameters
        ----------
        data : array-like, series, frame or tuple of these
            One sample of rows, or a tuple of samples.
        n_resamples : int, default=9999
            The number of resamples. `Exact` ignores it.
        paired : bool or None, default=None
            Whether row i of each sample belongs to the same case. It is required for samples of equal length, unless
            the scheme determines it.
        nan_policy : {"raise", "omit"}, default="raise"
            Whether a row with a missing value is an error or is dropped.
        rng : int, numpy.random.Generator or None, default=None
            The seed or generator. None uses the system's entropy.

        Returns
        -------
        iterator
            Each resample in the type of `data`, or a tuple of resamples for a tuple of samples. A list becomes an
            array. `Bayesian` gives the rows' weights instead, which sum to 1.

        Examples
        --------
        >>> import hedgerow as hr
        >>> [len(resample) for resample in hr.schemes.MovingBlock(3).resamples(range(10), 2)]
        [10, 10]
        """
        samples = self._attach_labels(split_samples(data))
        samples, paired = self._resolve_pairing(samples, paired)
        samples = handle_missing_rows(samples, paired, nan_policy)
        n_resamples = check_integer("n_resamples", coerce_integral_float(n_resamples), 1)
        paired_groups = group_paired_samples(len(samples), paired)
        plan = self._create_plan(samples, paired_groups, create_seed("rng", rng), n_resamples)
        return _iter_plan_resamples(plan, samples, as_tuples=samples[0].name != "data")

    @property
    def _has_independent_rows(self) -> bool:
        """Whether the scheme assumes that a sample's rows are i.i.d."""
        return False

    def _attach_labels(self, samples: list[Sample]) -> list[Sample]:
        for role in self._LABEL_FIELDS:
            samples = attach_labels(samples, role, getattr(self, role))
        return samples

    def _resolve_pairing(self, samples: list[Sample], paired: bool | None) -> tuple[list[Sample], bool]:
        return samples, resolve_pairing(samples, paired)

    def _create_plan(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> ResamplingPlan:
        """Apply the scheme independently to each of `paired_groups`, the indices of samples that share their rows."""
        draws = []
        resolved_scheme = self
        for group_index, group in enumerate(paired_groups):
            group_samples = [samples[index] for index in group]
            resolved_scheme = self._resolve_parameters(group_samples)
            draws += resolved_scheme._create_draws(group_samples, derive_seed(seed, group_index))
        return ResamplingPlan(
            scheme=resolved_scheme if len(paired_groups) == 1 else self,
            draws=[sample_draws.select_range(0, n_resamples) for sample_draws in draws],
            preferred_method=self._PREFERRED_METHOD,
            supports_nesting=self._SUPPORTS_NESTING,
        )

    def _resolve_parameters(self, samples: list[Sample]) -> Self:
        """Return the scheme with its data-dependent parameters estimated from samples that share their rows."""
        return self

    def _create_draws(self, samples: list[Sample], seed: int) -> list[Draws]:
        """Return the draws of each of several samples that share their rows."""
        raise NotImplementedError(f"{type(self).__name__} defines no resampling. Use a scheme such as Cases().")

    def __repr__(self) -> str:
        arguments = []
        for field in fields(self):
            value = getattr(self, field.name)
            is_scalar = isinstance(value, str | int | float)
            is_default = value is field.default or (is_scalar and value == field.default)
            if not is_default:
                arguments.append(f"{field.name}={value!r}" if is_scalar else f"{field.name}=...")
        return f"{type(self).__name__}({', '.join(arguments)})"


def _iter_plan_resamples(plan: ResamplingPlan, samples: list[Sample], as_tuples: bool) -> Iterator[TableLike]:
    bags = plan.iter_bags() if plan.iter_bags else [(samples, plan.draws)]
    for bag_samples, draws in bags:
        for batch in iter_batches(draws, compute_batch_size(draws)):
            iterators = [
                _iter_resamples_or_weights(sample, sample_draws)
                for sample, sample_draws in zip(bag_samples, batch, strict=True)
            ]
            yield from zip(*iterators, strict=True) if as_tuples else iterators[0]


def _iter_resamples_or_weights(sample: Sample, draws: Draws) -> Iterator[TableLike]:
    if draws.source.has_integer_weights:
        return iter_resamples(sample, draws)
    return iter(draws.draw_weights() / len(sample))
