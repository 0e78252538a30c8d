"""The sampling variance of a bagged prediction, by the infinitesimal jackknife (Efron, 2014).

The variance is the sum over units of Cov(in-bag count, member prediction)^2, which is a quadratic form in the Gram
matrix of the members' counts. It is estimated as the variance ratio: the sampling variance over the variance between
members, normalized so that members that are linear in their counts have ratio 1.

Zeroing the diagonal of the Gram matrix removes the Monte Carlo bias of B members, but leaves noise of sqrt(2 n) / B in
a ratio that is often 0.1. So a pooled ratio is first estimated from all out-of-bag rows and a prior, and each query's
estimate is shrunk toward it according to that noise.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from hedgerow import _core
from hedgerow._ensemble.fitted import FittedEnsemble, VarianceRatioEstimate, VarianceRatioPrior
from hedgerow._ensemble.sampling import Sampling
from hedgerow._utils.resources import check_memory
from hedgerow._utils.types import FloatArray, IntArray

MIN_JACKKNIFE_MEMBERS = 10
# A unit's score is its count, plus this if the count is positive. A deep tree hardly depends on a second copy of a row,
# so counts alone underestimate its variance. The value 1 moves the estimate a quarter of the way to that of the
# jackknife-after-bootstrap.
_INCLUSION_BONUS = 1.0
# Heuristic: the standard deviation of the ratio between queries is this times ratio * (1 - ratio).
_RELATIVE_STD_BETWEEN_QUERIES = 0.5
# Heuristic: a query's ratio is at least this fraction of the pooled ratio.
_MIN_RELATIVE_RATIO = 0.25
# The posterior of the pooled ratio is computed on this grid, whose last point represents linear members.
_RATIO_GRID = np.geomspace(0.002, 1, 200)
# The ratio is taken to be 1 unless linear members are rejected at this level, since a smaller one could be far too low.
_MIN_LINEAR_PROBABILITY = 0.05
# Heuristics for the number of rows that estimate the pooled ratio. Its noise decreases with the number of members B, so
# a fraction _FULL_SAMPLE_PAIR_COUNT / B^2 of the rows is used, within a limit on the number of member predictions.
_FULL_SAMPLE_PAIR_COUNT = 1e5
_MAX_MEMBER_PREDICTIONS = 2e7
_MIN_POOLED_ROWS = 1000
# Unanimous classifiers show only that disagreement is rarer than 1 in B. So the standard deviation between members is
# at least this over sqrt(B), which is that of one member differing by 0.5.
_MIN_CLASSIFIER_DIFFERENCE = 0.5
_BYTES_PER_MEMBER_PAIR = 40.0  # five B x B matrices of doubles
_BYTES_PER_COUNT = 2
_MAX_SQUARED_OFFSET = 1e9  # keeps Wilson's formula finite


class _UnitScoreMoments(NamedTuple):
    """Constants that follow from the distribution of a unit's score, count + bonus * (count > 0)."""

    mean: float
    # Converts a sum over member pairs, divided by their number, to a variance ratio.
    pair_factor: float
    # The sampling variance over the variance between members, for linear members. No other members attain it.
    linear_variance_factor: float


class InfinitesimalJackknife[Queries]:
    def __init__(self, ensemble: FittedEnsemble[Queries], n_threads: int) -> None:
        _check_member_count(ensemble.n_members, len(ensemble.y))
        self._ensemble = ensemble
        counts = ensemble.get_uniform_counts(n_threads)
        prior = ensemble.compute_variance_ratio_prior(n_threads)
        self._moments = _compute_score_moments(ensemble.sampling)
        unit_counts = ensemble.sampling.get_unit_counts(counts)
        self._gram = _core.compute_count_gram(unit_counts.T, _INCLUSION_BONUS, self._moments.mean, n_threads)
        np.fill_diagonal(self._gram, 0)

        stored_estimate = ensemble.get_stored_variance_ratio()
        self.variance_ratio_estimate = stored_estimate or self._estimate_pooled_ratio(counts, n_threads)
        self._pooled_ratio, posterior_variance = _compute_ratio_posterior(prior, self.variance_ratio_estimate)
        # Converts a query's quadratic form to its variance ratio.
        self._form_factor = self._moments.pair_factor / ((ensemble.n_members - 1) * (ensemble.n_members - 2))
        self._query_weight = self._compute_query_weight(posterior_variance)
        self._degrees_of_freedom = self._compute_degrees_of_freedom()

    @classmethod
    def get_cached(cls, ensemble: FittedEnsemble[Queries], n_threads: int) -> InfinitesimalJackknife[Queries]:
        return ensemble.cache.get_or_compute("jackknife", lambda: cls(ensemble, n_threads))

    def compute_standard_errors(self, queries: Queries, n_threads: int) -> FloatArray:
        """Return shape (n_queries, n_channels). The errors include the Monte Carlo error of a finite ensemble."""
        n_members = self._ensemble.n_members
        pooled_ratio = self._pooled_ratio
        batches = []
        for predictions in self._ensemble.iter_member_predictions(queries, n_threads):
            member_stds, forms = _core.compute_quadratic_forms(
                predictions.reshape(n_members, -1), self._gram, n_threads
            )
            ratios = pooled_ratio + self._query_weight * (self._form_factor * forms - pooled_ratio)
            ratios = np.clip(ratios, _MIN_RELATIVE_RATIO * pooled_ratio, 1)
            if self._ensemble.n_classes:
                member_stds = np.maximum(member_stds, _MIN_CLASSIFIER_DIFFERENCE / np.sqrt(n_members))
            with np.errstate(invalid="ignore"):
                errors = member_stds * np.sqrt(self._moments.linear_variance_factor * ratios + 1 / n_members)
            batches.append(np.where(np.isnan(errors), np.inf, errors).reshape(predictions.shape[1:]))
        return np.concatenate(batches)

    def compute_quantiles(self, means: FloatArray, standard_errors: FloatArray, levels: FloatArray) -> FloatArray:
        """Return quantiles from Student's t distribution, with shape (n_queries, n_channels, n_levels)."""
        t_values = stdtrit(self._degrees_of_freedom, levels)
        t_values[levels == 0] = -np.inf
        t_values[levels == 1] = np.inf
        means = means[..., None]
        with np.errstate(invalid="ignore"):
            offsets = standard_errors[..., None] * t_values
        quantiles: FloatArray = means + np.where(np.isnan(offsets), t_values, offsets)  # 0 * inf becomes the t value
        if not self._ensemble.n_classes:
            return quantiles
        # The standard error of a probability increases toward 1/2, so on that side Wilson's bound is the wider one.
        wilson_bounds = _compute_wilson_bounds(means, offsets, np.sign(t_values), self._ensemble.n_members)
        wider = np.where(t_values < 0, np.minimum(quantiles, wilson_bounds), np.maximum(quantiles, wilson_bounds))
        return wider.clip(0, 1)

    def _estimate_pooled_ratio(self, counts: IntArray, n_threads: int) -> VarianceRatioEstimate:
        """Estimate the ratio with the training rows as queries, each predicted by the members that did not draw it."""
        ensemble = self._ensemble
        rows, channels = self._select_pooled_rows()
        is_in_bag = (counts if len(rows) == counts.shape[1] else counts[:, rows]) > 0
        predictions = ensemble.predict_training_rows(rows, channels, n_threads)
        predictions += np.array([0, np.nan]).take(is_in_bag.view(np.uint8))  # sets NaN in bag, without a branch
        prediction_gram = _core.compute_prediction_gram(predictions, n_threads)

        row_degrees = np.maximum(ensemble.n_members - 1.0 - is_in_bag.sum(axis=0), 0)  # degrees of freedom
        total_degrees = np.trace(prediction_gram)
        n_pairs = total_degrees * (row_degrees * (row_degrees - 1)).sum() / max(row_degrees.sum(), 1)
        pair_terms = self._gram * prediction_gram
        if not (n_pairs > 0 and pair_terms.any()):
            return 0.0, np.inf
        # Neither member of a pair drew the query row's unit, which biases the sum by this term.
        correction = self._moments.mean**2 * total_degrees
        estimate = self._moments.pair_factor * (pair_terms.sum() + correction) / n_pairs
        variance = 2 * (self._moments.pair_factor / n_pairs) ** 2 * (pair_terms**2).sum()
        return float(estimate), float(variance)

    def _select_pooled_rows(self) -> tuple[IntArray, IntArray]:
        """Return evenly spaced training rows, and a channel for each: the outputs in turn, at the row's true class."""
        ensemble = self._ensemble
        rows = np.flatnonzero(ensemble.sampling.find_eligible_rows(len(ensemble.y)))
        sufficient_count = len(rows) * _FULL_SAMPLE_PAIR_COUNT / ensemble.n_members**2
        max_count = _MAX_MEMBER_PREDICTIONS / ensemble.n_members
        target_count = max(int(min(sufficient_count, max_count)), _MIN_POOLED_ROWS)
        rows = rows[:: max(len(rows) // target_count, 1)]
        outputs = np.arange(len(rows)) % ensemble.y.shape[1]
        if not ensemble.n_classes:
            return rows, outputs
        return rows, ensemble.get_channel_targets()[rows, outputs].astype(np.intp)

    def _compute_query_weight(self, posterior_variance: float) -> float:
        """Return the weight of a query's estimate against the pooled ratio, by their precisions."""
        std_between_queries = _RELATIVE_STD_BETWEEN_QUERIES * self._pooled_ratio * (1 - self._pooled_ratio)
        prior_variance = posterior_variance + std_between_queries**2
        noise_variance = 2 * self._form_factor**2 * float((self._gram**2).sum())
        return prior_variance / (prior_variance + noise_variance) if noise_variance else 0.0

    def _compute_degrees_of_freedom(self) -> float:
        """Combine the limits from the number of members or units, and from the rows that determine the variance."""
        sample_degrees = max(min(self._ensemble.n_members, self._ensemble.sampling.n_units) - 1, 1)
        # The variance of a regression tree depends on about 2 / ratio rows.
        tree_ratio = 0.0
        if not self._ensemble.n_classes and self._pooled_ratio < 1:
            tree_ratio = self._pooled_ratio * min(self._moments.linear_variance_factor, 1)
        return 1 / (1 / sample_degrees + tree_ratio / 2)


def _check_member_count(n_members: int, n_rows: int) -> None:
    if n_members < MIN_JACKKNIFE_MEMBERS:
        raise ValueError(f"of='mean' needs n_estimators >= {MIN_JACKKNIFE_MEMBERS}; got {n_members}.")
    n_bytes = n_members * (_BYTES_PER_MEMBER_PAIR * n_members + _BYTES_PER_COUNT * n_rows)
    check_memory(n_bytes, "The jackknife", "Lower n_estimators.")


def _compute_score_moments(sampling: Sampling) -> _UnitScoreMoments:
    count = sampling.compute_count_moments()
    mean = count.mean + _INCLUSION_BONUS * (1 - count.zero_probability)
    if not count.variance:
        return _UnitScoreMoments(mean, pair_factor=0.0, linear_variance_factor=np.inf)
    count_score_covariance = count.variance + _INCLUSION_BONUS * count.mean * count.zero_probability
    return _UnitScoreMoments(
        mean,
        pair_factor=count.variance / count_score_covariance**2,
        linear_variance_factor=count.mean**2 / count.variance,
    )


def _compute_ratio_posterior(prior: VarianceRatioPrior, ratio_estimate: VarianceRatioEstimate) -> tuple[float, float]:
    """Return the posterior mean and variance of the pooled ratio, for a normal likelihood."""
    log_normal_density = np.exp(-((np.log(_RATIO_GRID / prior.median) / prior.log_std) ** 2) / 2)
    prior_probabilities = log_normal_density / log_normal_density.sum() * (1 - prior.linear_probability)
    prior_probabilities[-1] += prior.linear_probability
    estimate, estimate_variance = ratio_estimate
    log_likelihood = -((_RATIO_GRID - estimate) ** 2) / (2 * estimate_variance)
    posterior = prior_probabilities * np.exp(log_likelihood - log_likelihood.max())
    if prior.linear_probability and posterior[-1] > _MIN_LINEAR_PROBABILITY * posterior.sum():
        return 1.0, 0.0
    mean = float(np.average(_RATIO_GRID, weights=posterior))
    variance = float(np.average((_RATIO_GRID - mean) ** 2, weights=posterior))
    return mean, variance


def _compute_wilson_bounds(
    probabilities: FloatArray, offsets: FloatArray, signs: FloatArray, n_members: int
) -> FloatArray:
    """Return Wilson's score bounds at the sample size n for which `offsets` is z * sqrt(p (1 - p) / n)."""
    variances = np.abs(probabilities * (1 - probabilities))
    z_squared_over_n = np.minimum(offsets**2, _MAX_SQUARED_OFFSET) / np.maximum(variances, 1 / n_members)
    half_widths = np.sqrt(z_squared_over_n * variances + z_squared_over_n**2 / 4)
    return np.asarray((probabilities + z_squared_over_n / 2 + signs * half_widths) / (1 + z_squared_over_n))
