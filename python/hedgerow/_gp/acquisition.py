"""Acquisition functions for active learning and Bayesian optimization over a set of candidates.

A batch is selected greedily. Each selected candidate is treated as observed at its posterior mean, which reduces the
variance near it.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg.blas import dger
from scipy.special import erfcx, ndtr

from hedgerow._gp.posterior import Posterior
from hedgerow._utils.blas import one_blas_thread
from hedgerow._utils.types import FloatArray, IntArray

CRITERIA = ("integrated_variance", "variance", "expected_improvement")
_MIN_INTEGRATION_POINTS = 64
# A floor on the noise, relative to the largest variance. It avoids 0 / 0 at a noiseless training point.
_MIN_RELATIVE_NOISE = 1e-9
_MIN_NOISE = 1e-20
_MIN_ASYMPTOTIC_Z = 1e4  # beyond it, 1 - z * MillsRatio(z) cancels, and its limit z**-2 is used


class _CandidatePosterior:
    """One output's posterior at the candidates, conditional on those selected. Variances are of standardized y."""

    def __init__(
        self,
        posterior: Posterior,
        candidates: FloatArray,
        integration_rows: IntArray | None,
        noise_variances: FloatArray | None,
        n_threads: int,
    ) -> None:
        self._posterior = posterior
        self._candidates = candidates
        self._integration_rows = integration_rows  # the candidates over which the variance is integrated
        self._n_threads = n_threads
        self._variance_factor = posterior.data.y_scale**-2
        self._covariances = np.zeros((0, len(candidates)))  # (n_integration_rows, n_candidates)
        if integration_rows is not None and len(integration_rows) == len(candidates):
            self.means, self._covariances = posterior.predict_covariance(candidates, None, n_threads)
            variances = self._covariances.diagonal()
        else:
            self.means, variances = posterior.predict_moments(candidates, None, n_threads)
            if integration_rows is not None:
                integration_points = candidates[integration_rows]
                self._covariances = posterior.predict_cross_covariance(integration_points, candidates, n_threads)
        self.variances = variances * self._variance_factor
        self._covariances *= self._variance_factor
        self._noise = self._compute_noise(noise_variances)
        self._downdates = np.zeros((0, len(candidates)))  # the covariance has lost the outer product of each row

    def _compute_noise(self, noise_variances: FloatArray | None) -> FloatArray:
        posterior = self._posterior
        members = posterior.iterate_members(self._n_threads)
        fitted_noise = sum(member.compute_noise(self._candidates) for member in members) / posterior.n_members
        added_noise = posterior.get_mean_noise_variance() if noise_variances is None else noise_variances
        floor = _MIN_RELATIVE_NOISE * self.variances.max() + _MIN_NOISE
        return np.broadcast_to((fitted_noise + added_noise) * self._variance_factor + floor, len(self._candidates))

    def compute_variance_reductions(self) -> FloatArray:
        """Return the decrease in the integrated variance from observing each candidate."""
        sums_of_squares = np.einsum("ij,ij->j", self._covariances, self._covariances)
        return np.asarray(sums_of_squares / (self.variances + self._noise))

    def condition_on(self, index: int) -> None:
        if len(self._covariances) == len(self._candidates):
            covariances = self._covariances[index]
        else:
            point = self._candidates[[index]]
            covariances = self._posterior.predict_cross_covariance(point, self._candidates, self._n_threads)[0]
            covariances *= self._variance_factor
            covariances -= self._downdates[:, index] @ self._downdates
        stds = np.sqrt(self.variances)  # only rounding errors can exceed these
        downdate = np.clip(covariances / np.sqrt(self.variances[index] + self._noise[index]), -stds, stds)
        self._downdates = np.vstack([self._downdates, downdate])
        self.variances = np.maximum(self.variances - downdate**2, 0)
        if self._integration_rows is not None:
            with one_blas_thread:
                dger(-1, downdate, downdate[self._integration_rows], a=self._covariances.T, overwrite_a=True)


# Maps the outputs' posteriors and the indices selected so far to a score for each candidate.
type _Acquisition = Callable[[list[_CandidatePosterior], list[int]], FloatArray]


def select_candidates(
    posteriors: list[Posterior],
    candidates: FloatArray,
    noise_by_output: Sequence[FloatArray | None],
    *,
    n_selected: int,
    criterion: str,
    maximize: bool,
    n_threads: int,
) -> IntArray:
    """Return the indices of `n_selected` distinct candidates, in the order of selection."""
    integration_rows = None
    compute_scores: _Acquisition
    match criterion:
        case "integrated_variance":
            integration_rows = _select_integration_rows(posteriors, len(candidates))
            compute_scores = _sum_variance_reductions
        case "variance":
            compute_scores = _sum_variances
        case "expected_improvement":
            compute_scores = _create_expected_improvement(posteriors, maximize, n_threads)
        case _:
            raise ValueError(f"criterion must be one of {CRITERIA}; got {criterion!r}.")
    outputs = [
        _CandidatePosterior(posterior, candidates, integration_rows, noise_variances, n_threads)
        for posterior, noise_variances in zip(posteriors, noise_by_output, strict=True)
    ]
    selected: list[int] = []
    while len(selected) < n_selected:
        if selected:
            for output in outputs:
                output.condition_on(selected[-1])
        scores = compute_scores(outputs, selected)
        scores[selected] = -np.inf
        selected.append(int(scores.argmax()))
    return np.array(selected)


def _select_integration_rows(posteriors: list[Posterior], n_candidates: int) -> IntArray:
    """Return all candidates, or a random subset that is small enough for the solvers."""
    limits = [
        posterior.optimum.solver.get_max_covariance_rows(posterior.data.n_points, n_candidates)
        for posterior in posteriors
    ]
    max_rows = max(min(limits), _MIN_INTEGRATION_POINTS)
    if n_candidates <= max_rows:
        return np.arange(n_candidates)
    return np.random.default_rng(0).choice(n_candidates, max_rows, replace=False)


def _sum_variances(outputs: list[_CandidatePosterior], selected: list[int]) -> FloatArray:
    return np.asarray(np.sum([output.variances for output in outputs], axis=0))


def _sum_variance_reductions(outputs: list[_CandidatePosterior], selected: list[int]) -> FloatArray:
    return np.asarray(np.sum([output.compute_variance_reductions() for output in outputs], axis=0))


def _create_expected_improvement(posteriors: list[Posterior], maximize: bool, n_threads: int) -> _Acquisition:
    """The incumbent is the best posterior mean among the training points and the selected candidates."""
    if len(posteriors) > 1:
        raise ValueError(f"criterion='expected_improvement' needs one output, and this model has {len(posteriors)}.")
    data = posteriors[0].data
    sign = 1 if maximize else -1
    training_incumbent = (sign * posteriors[0].predict_mean(data.points, n_threads)).max()

    def compute_scores(outputs: list[_CandidatePosterior], selected: list[int]) -> FloatArray:
        means = sign * outputs[0].means
        incumbent = means[selected].max(initial=training_incumbent)
        return _compute_log_improvement((means - incumbent) / data.y_scale, np.sqrt(outputs[0].variances))

    return compute_scores


def _compute_log_improvement(means: FloatArray, stds: FloatArray) -> FloatArray:
    """Return log E[max(N(means, stds**2), 0)] plus a constant. It ranks candidates where the expectation underflows."""
    stds = np.maximum(stds, 1e-100 * np.abs(means) + 1e-300)  # keeps z**2 finite
    z = means / stds
    tail_z = np.clip(-z, 1, None)
    mills_product = tail_z * np.sqrt(np.pi / 2) * erfcx(tail_z / np.sqrt(2))
    tail_factors = np.where(tail_z < _MIN_ASYMPTOTIC_Z, 1 - mills_product, tail_z**-2)
    tail_logs: FloatArray = np.log(tail_factors) - tail_z**2 / 2
    central_z = np.maximum(z, -1)
    central_values: FloatArray = np.sqrt(2 * np.pi) * central_z * ndtr(central_z) + np.exp(-(central_z**2) / 2)
    standard_logs: FloatArray = np.where(z < -1, tail_logs, np.log(central_values))
    return np.asarray(standard_logs + np.log(stds))
