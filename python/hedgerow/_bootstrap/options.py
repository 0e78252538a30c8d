"""The arguments that all bootstraps share."""

from collections.abc import Collection

from hedgerow._bootstrap.driver import ResamplingRun
from hedgerow._bootstrap.interval_methods import METHOD_NAMES, check_method
from hedgerow._bootstrap.intervals import compute_bound_levels
from hedgerow._bootstrap.problem import ResamplingProblem
from hedgerow._resampling.draws import derive_seed
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import SeedLike
from hedgerow._utils.validation import check_bool, check_integer, coerce_integral_float


class BootstrapOptions:
    """Validates the arguments before any work is done.

    `n_previous_resamples` counts the replicates of an earlier result that the new ones are added to.
    """

    def __init__(
        self,
        *,
        n_resamples: int,
        confidence_level: float = 0.95,
        method: str = "auto",
        alternative: str = "two-sided",
        rng: SeedLike = None,
        n_jobs: int | None = None,
        progress: bool = False,
        n_previous_resamples: int = 0,
        method_names: Collection[str] = METHOD_NAMES,
    ) -> None:
        self.n_resamples = check_resample_count(n_resamples, 0 if n_previous_resamples else 1)
        self.method = check_method(method, method_names)
        compute_bound_levels(confidence_level, alternative, self.n_resamples + n_previous_resamples)
        self.confidence_level = confidence_level
        self.alternative = alternative
        self.seed = create_seed("rng", rng)
        if n_previous_resamples:  # the same rng must not repeat the previous resamples
            self.seed = derive_seed(self.seed, n_previous_resamples)
        self.n_threads = resolve_thread_count(n_jobs)
        self.progress = check_bool("progress", progress)

    def create_run(self, problem: ResamplingProblem) -> ResamplingRun:
        return ResamplingRun.from_problem(
            problem, seed=self.seed, n_resamples=self.n_resamples, n_threads=self.n_threads, progress=self.progress
        )


def check_resample_count(n_resamples: object, min_count: int = 1) -> int:
    return check_integer("n_resamples", coerce_integral_float(n_resamples), min_count)


def resolve_rng(rng: SeedLike, random_state: SeedLike) -> SeedLike:
    if rng is not None and random_state is not None:
        raise TypeError("Pass rng or random_state, not both: random_state is an alias of rng.")
    return random_state if rng is None else rng
