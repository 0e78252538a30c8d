"""The Poisson and negative binomial likelihoods with a log link, and their predictive distribution."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, gammaln, ndtri, pdtr, softmax, xlogy

from hedgerow._gp.likelihoods.base import Likelihood, LikelihoodParameter, Targets
from hedgerow._utils.types import BoolArray, FloatArray

MAX_DISPERSION = 1e4
_MIN_VARIANCE_INFLATION = 1e-3  # the lower bound of the dispersion adds this fraction to a typical count's variance
# Heuristic: the dispersion starts at most of its moment estimate. From a lower start, the optimizer explains the
# overdispersion with a very short length scale, which predicts badly.
_INITIAL_DISPERSION_FRACTION = 0.7
_INITIAL_DISPERSION_BOUNDS = (0.02, 1e3)
# Heuristic: beyond this standard deviation, a log-normal's mean is determined by a tail that no data support.
_MAX_LATENT_STD = 2.0
_MAX_LOG_MOMENT = 200  # keeps squared means times variance factors finite
_MAX_EXPONENT = 700  # exp overflows at 709.8

# The conditional distribution function is a smooth step in the latent value. Gauss-Hermite quadrature is used if the
# latent standard deviation is under this fraction of the step's width, and otherwise the trapezoid rule, which
# converges geometrically if its nodes resolve the step.
_MAX_HERMITE_STD_RATIO = 0.8
_HERMITE_RULE = list(zip(*np.polynomial.hermite_e.hermegauss(20), strict=True))
_N_TRAPEZOID_NODES = 160
_MAX_STEP_Z = 7  # in latent standard deviations
_MAX_NODE_Z = 7.5

# The search for a quantile.
_INITIAL_STEP_FRACTION = 0.01  # of the approximate standard deviation
_STEP_GROWTH = 3
_QUANTILE_TOLERANCE = 1e-12  # relative, for counts that are too large to resolve to 1
_MAX_QUANTILE = 1e300
_MAX_LOG_CANDIDATE = 690  # just under the logarithm of _MAX_QUANTILE

type QuadratureRule = Iterable[tuple[FloatArray | float, FloatArray | float]]  # normal scores and their weights


class PoissonLikelihood(Likelihood):
    """A count whose mean and variance are `exp(f + offset)`."""

    name = "poisson"

    def create_parameters(self, targets: Targets) -> tuple[LikelihoodParameter, ...]:
        return ()

    def estimate_pseudo_noise(self, targets: Targets) -> FloatArray:
        return 1 / (targets.y + 0.5)  # about the variance of the logarithm of a Poisson count

    def compute_log_constant(self, targets: Targets) -> float:
        counts = targets.y
        return float(np.sum(xlogy(counts, counts) - counts - gammaln(counts + 1)))

    def predict_moments(
        self, latent_means: FloatArray, latent_stds: FloatArray, parameters: Sequence[float]
    ) -> tuple[FloatArray, FloatArray]:
        return _compute_count_moments(latent_means, latent_stds, dispersion=0.0)


@dataclass(frozen=True)
class NegativeBinomialLikelihood(PoissonLikelihood):
    """A count with mean `m = exp(f + offset)` and variance `m + dispersion * m**2`. The dispersion is its parameter."""

    name = "negative_binomial"
    dispersion: float | None = None  # None to fit it

    def create_parameters(self, targets: Targets) -> tuple[LikelihoodParameter, ...]:
        if self.dispersion is not None:
            return (LikelihoodParameter(self.dispersion, self.dispersion, self.dispersion, box_cox_power=1),)
        counts = targets.y
        offsets = np.zeros(len(counts)) if targets.offsets is None else targets.offsets
        means = counts.sum() * softmax(offsets)  # at a constant rate
        moment_estimate = np.sum(np.square(counts - means) - means) / np.sum(means**2)
        initial_value = float(np.clip(_INITIAL_DISPERSION_FRACTION * moment_estimate, *_INITIAL_DISPERSION_BOUNDS))
        lower = _MIN_VARIANCE_INFLATION / max(float(counts.mean()), 1)
        return (LikelihoodParameter(initial_value, lower=lower, upper=MAX_DISPERSION, box_cox_power=1),)

    def predict_moments(
        self, latent_means: FloatArray, latent_stds: FloatArray, parameters: Sequence[float]
    ) -> tuple[FloatArray, FloatArray]:
        return _compute_count_moments(latent_means, latent_stds, dispersion=parameters[0])


def _compute_count_moments(
    log_means: FloatArray, log_stds: FloatArray, dispersion: float
) -> tuple[FloatArray, FloatArray]:
    means = compute_lognormal_mean(log_means, log_stds)
    return means, compute_lognormal_variance(means, log_stds**2 + np.log1p(dispersion)) + means


def compute_lognormal_mean(log_means: FloatArray, log_stds: FloatArray) -> FloatArray:
    """Return the mean of `exp(f)` for a normal f, capped at exp(2) times the median."""
    return np.exp(np.minimum(log_means + np.minimum(log_stds, _MAX_LATENT_STD) ** 2 / 2, _MAX_LOG_MOMENT))


def compute_lognormal_variance(means: FloatArray, log_variances: FloatArray) -> FloatArray:
    """Return the variance of `exp(f)` from its mean and the variance of the normal f."""
    return np.asarray(means**2 * np.expm1(np.minimum(log_variances, _MAX_LOG_MOMENT)))


def compute_count_cdf(counts: FloatArray, log_means: FloatArray, log_stds: FloatArray, dispersion: float) -> FloatArray:
    """Return P(y <= counts) for a Poisson or negative binomial y whose mean is log-normal."""

    def integrate_cdf(rows: BoolArray, rule: QuadratureRule) -> FloatArray:
        row_counts = counts[rows]
        row_means = log_means[rows]
        row_stds = log_stds[rows]
        weighted_sum = np.zeros(len(row_counts))
        total_weight = np.zeros(len(row_counts))
        for z, weight in rule:
            means = np.exp(np.minimum(row_means + z * row_stds, _MAX_EXPONENT))
            weighted_sum += weight * _compute_conditional_cdf(row_counts, means, dispersion)
            total_weight += weight
        return weighted_sum / total_weight

    step_widths = np.sqrt(np.minimum(1 / (counts + 1) + dispersion, 1))
    is_narrow = log_stds < _MAX_HERMITE_STD_RATIO * step_widths
    is_wide = ~is_narrow
    step_positions = (np.log(counts[is_wide] + 1) - log_means[is_wide]) / log_stds[is_wide]
    trapezoid_rule = _iterate_trapezoid_nodes(step_positions, step_widths[is_wide] / log_stds[is_wide])
    probabilities = np.empty(len(counts))
    probabilities[is_narrow] = integrate_cdf(is_narrow, _HERMITE_RULE)
    probabilities[is_wide] = integrate_cdf(is_wide, trapezoid_rule)
    return probabilities


def compute_count_quantiles(level: float, log_means: FloatArray, log_stds: FloatArray, dispersion: float) -> FloatArray:
    """Return the smallest count whose `compute_count_cdf` is at least `level`.

    It starts from a log-normal approximation, brackets the quantile by exponential search, and then bisects.
    """
    if level in (0, 1):
        return np.full(len(log_means), np.inf if level else 0.0)
    total_stds = np.sqrt(log_stds**2 + np.log1p(dispersion + np.exp(-np.clip(log_means, 0, _MAX_EXPONENT))))
    candidates = np.floor(np.exp(np.minimum(log_means + ndtri(level) * total_stds, _MAX_LOG_CANDIDATE)))
    steps = np.ceil(_INITIAL_STEP_FRACTION * total_stds * candidates + 1e-9)  # at least 1
    lower = np.full(len(log_means), -1.0)  # exclusive
    upper = np.full(len(log_means), np.inf)
    while True:
        is_open = (upper - lower > np.maximum(1, _QUANTILE_TOLERANCE * lower)) & (lower < _MAX_QUANTILE)
        rows = np.flatnonzero(is_open)
        if not len(rows):
            return upper
        is_above = compute_count_cdf(candidates[rows], log_means[rows], log_stds[rows], dispersion) >= level
        upper[rows[is_above]] = candidates[rows[is_above]]
        lower[rows[~is_above]] = candidates[rows[~is_above]]
        midpoints = np.floor((lower + upper) / 2)
        candidates = np.where(lower < 0, np.maximum(midpoints, upper - steps), np.minimum(midpoints, lower + steps))
        steps = np.minimum(_STEP_GROWTH * steps, _MAX_QUANTILE)


def _compute_conditional_cdf(counts: FloatArray, means: FloatArray, dispersion: float) -> FloatArray:
    if dispersion:
        return np.asarray(betainc(1 / dispersion, counts + 1, 1 / (1 + dispersion * means)))
    return np.asarray(pdtr(counts, means))


def _iterate_trapezoid_nodes(positions: FloatArray, widths: FloatArray) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Yield the nodes `z = position + width * sinh(t)` for evenly spaced t, which are dense near the step."""
    positions = np.clip(positions, -_MAX_STEP_Z, _MAX_STEP_Z)
    first = np.arcsinh((-_MAX_NODE_Z - positions) / widths)
    last = np.arcsinh((_MAX_NODE_Z - positions) / widths)
    for fraction in np.linspace(0, 1, _N_TRAPEZOID_NODES):
        t = first + fraction * (last - first)
        z = positions + widths * np.sinh(t)
        yield z, np.cosh(t) * np.exp(-(z**2) / 2)
