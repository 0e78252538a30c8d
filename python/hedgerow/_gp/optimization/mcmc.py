"""Averaging over the hyperparameters by Markov chain Monte Carlo."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from hedgerow import _core
from hedgerow._gp.conditioned import ConditionedProcess, unscale_hyperparameters
from hedgerow._gp.optimization.diagnostics import compute_r_hat
from hedgerow._gp.optimization.space import SearchSpace
from hedgerow._gp.options import FitOptions
from hedgerow._gp.posterior import Posterior
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.types import FloatArray
from hedgerow._utils.warnings import warn

# optimize="auto" uses MCMC on fewer than 30 points plus 10 for each hyperparameter, and fewer than 100. These are
# heuristics. In bench/coverage/gaussian_processes.py, the 95% prediction intervals of "map" cover 84-90% on 15 rows
# and 94-95% on 150.
_BASE_POINT_LIMIT = 30
_POINTS_PER_HYPERPARAMETER = 10
_MAX_POINT_LIMIT = 100
_N_CHAINS = 4
_MAX_R_HAT = 1.1  # the conventional threshold


class _ChainLength(NamedTuple):
    n_warmup: int
    n_draws: int
    n_members: int  # the draws that predictions use


_CHAIN_LENGTHS = frozendict(
    auto=_ChainLength(n_warmup=32, n_draws=48, n_members=12),
    mcmc=_ChainLength(n_warmup=150, n_draws=250, n_members=25),
)


def should_run_mcmc(options: FitOptions, space: SearchSpace, n_points: int) -> bool:
    if not space.free_parameters:
        return False
    if options.method != "auto":
        return options.method == "mcmc"
    n_hyperparameters = len(space.free_parameters) + int(space.profile_scale)
    point_limit = min(_BASE_POINT_LIMIT + _POINTS_PER_HYPERPARAMETER * n_hyperparameters, _MAX_POINT_LIMIT)
    return n_points < point_limit or options.has_sparse_component


def run_mcmc(options: FitOptions, optimum: ConditionedProcess, space: SearchSpace) -> Posterior:
    """Run chains that start near `optimum`, and return the mixture over their thinned draws."""
    data = optimum.data
    n_threads = options.get_thread_count(optimum.program)
    default_length = _CHAIN_LENGTHS[options.method or "auto"]
    n_draws = options.n_draws or default_length.n_draws
    sampler_options = _core.SamplerOptions(
        n_chains=_N_CHAINS,
        n_warmup=default_length.n_warmup * n_draws // default_length.n_draws,
        n_draws=n_draws,
        use_gradients=optimum.program.is_native,
        seed=options.seed,
    )
    optimum.solver.check_memory(data.n_points, len(space.values), n_models=min(n_threads, _N_CHAINS))
    with open_progress_bar(options.verbose, None, "likelihood") as report_progress:
        chains = optimum.model.sample_hyperparameters(
            space=space.create_native_space(optimum.jitter),
            mode=space.extract_log_parameters(optimum.hyperparameters),
            options=sampler_options,
            n_threads=n_threads,
            report_progress=report_progress,
        )
    thinning = max(n_draws // default_length.n_members, 1)
    chains[..., -1] *= data.y_scale**2
    if space.profile_scale:
        degrees_of_freedom = data.n_effective_rows - len(data.trend.terms)
        chains[..., -1] *= _sample_scale_factors(degrees_of_freedom, n_draws, thinning, options.seed)
    posterior = Posterior(optimum, chains, thinning)
    if options.method == "mcmc":
        r_hat = max(map(compute_r_hat, get_draws_by_name(posterior).values()))
        if r_hat > _MAX_R_HAT:
            warn(f"The chains have not converged: R-hat is {r_hat:.2f}. Raise n_draws, or fix a hyperparameter.")
    return posterior


def _sample_scale_factors(degrees_of_freedom: float, n_draws: int, thinning: int, seed: int) -> FloatArray:
    """Under a flat prior on its logarithm, the overall scale is its profile estimate times df / chi-squared(df)."""
    rng = np.random.default_rng(seed)
    levels = rng.random((_N_CHAINS, n_draws))
    member_levels = levels[:, ::thinning]  # there are few members, so their levels are stratified
    member_levels[:] = (rng.permutation(member_levels.size).reshape(member_levels.shape) + 0.5) / member_levels.size
    return np.asarray(degrees_of_freedom / chdtri(degrees_of_freedom, levels))


def get_draws_by_name(posterior: Posterior) -> dict[str, FloatArray]:
    """Return an array of shape (n_chains, n_draws) for each hyperparameter that varies, in the user's units."""
    if posterior.chains is None:
        return {}
    program = posterior.program
    names = _number_duplicates([*(parameter.display_name for parameter in program.parameters), "noise"])
    chains = np.moveaxis(posterior.chains, -1, 0)
    values = unscale_hyperparameters(program, chains[:-1], variance_scale=chains[-1])
    varying = {name: draws for name, draws in zip(names, values, strict=True) if (draws != draws[0, 0]).any()}
    return varying or {names[0]: values[0]}


def _number_duplicates(names: list[str]) -> list[str]:
    """Turn repeats of "RBF.variance" into "RBF1.variance", "RBF2.variance" and so on."""
    total_counts = Counter(names)
    running_counts = Counter[str]()
    unique_names = []
    for name in names:
        running_counts[name] += 1
        unique_names.append(name.replace(".", f"{running_counts[name]}.", 1) if total_counts[name] > 1 else name)
    return unique_names
