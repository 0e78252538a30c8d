"""Builds the tree of gates, best split first. A split is scored by its gain in leave-one-out log density."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from hedgerow._data import Schema
from hedgerow._gp.data import Observations
from hedgerow._gp.fitting import fit_posterior
from hedgerow._gp.models.experts.gates import Gate, GatePath, GateTree, SplitCandidates, propose_gates
from hedgerow._gp.options import FitOptions
from hedgerow._gp.posterior import Posterior
from hedgerow._utils.types import FloatArray, IntArray

# Heuristics. bench/coverage/gaussian_processes.py measures the resulting interval scores, but does not vary them.
_MAX_AUTO_EXPERTS = 12
_N_GATES_EVALUATED = 2  # for each leaf
_MIN_EXPERT_ROWS = 10
_MIN_EXPERT_ROWS_PER_COLUMN = 2
_WIDTH_GRID_RATIO = 1.5  # between consecutive candidate widths of a gate
# Bounds on a predictive variance of standardized y, which keep the log densities finite.
_MIN_VARIANCE = 1e-16
_MAX_VARIANCE = 1e16


class _Leaf(NamedTuple):
    observations: Observations
    posterior: Posterior
    squared_residuals: FloatArray  # standardized, leave-one-out
    log_densities: FloatArray  # leave-one-out


class _Split(NamedTuple):
    gate: Gate
    children: tuple[_Leaf, _Leaf]  # left and right
    log_densities: FloatArray  # (2, n_rows), under each child's expert
    score: float  # the gain in log density, minus a complexity penalty


@dataclass
class GateTreeBuilder:
    options: FitOptions
    schema: Schema

    @property
    def min_expert_rows(self) -> int:
        return _MIN_EXPERT_ROWS + _MIN_EXPERT_ROWS_PER_COLUMN * self.schema.n_columns

    def build_tree(self, observations: Observations, n_experts: int | None) -> GateTree:
        """With `n_experts=None`, leaves are split while the score is not negative."""
        paths: list[GatePath] = [[]]
        if n_experts == 1 or (n_experts is None and len(observations.y) < 2 * self.min_expert_rows):
            return GateTree(paths)
        new_leaves = [self._fit_leaf(observations)]
        splits: list[_Split | None] = []  # the best split of each leaf in `paths`
        while len(paths) < (n_experts or _MAX_AUTO_EXPERTS):
            splits += map(self._find_best_split, new_leaves)
            index = int(np.argmax([split.score if split else -math.inf for split in splits]))
            best_split = splits.pop(index)
            if best_split is None or (n_experts is None and best_split.score < 0):
                break
            path = paths.pop(index)
            paths += [[*path, (best_split.gate, branch)] for branch in (-1, 1)]
            new_leaves = list(best_split.children)
        if n_experts is not None and len(paths) < n_experts:
            raise ValueError(
                f"The rows can be partitioned among only {len(paths)} of {n_experts} experts, because each needs "
                f"{self.min_expert_rows} rows with non-constant y. Lower n_experts, or use n_experts='auto'."
            )
        return GateTree(sorted(paths, key=lambda path: [branch for _, branch in path]))

    def _fit_leaf(self, observations: Observations) -> _Leaf:
        posterior = fit_posterior(self.options, self.schema, observations, emit_warnings=False)
        means, variances = posterior.predict_leave_one_out(include_noise=True, n_threads=self.options.n_threads)
        squared_residuals, log_densities = _score_predictions(observations.y, means, variances, posterior.data.y_scale)
        return _Leaf(observations, posterior, squared_residuals, log_densities)

    def _find_best_split(self, leaf: _Leaf) -> _Split | None:
        points = leaf.observations.X
        gates = propose_gates(points, leaf.squared_residuals, self.schema.nominal_columns, self.min_expert_rows)
        evaluated_splits = [self._evaluate_split(leaf, gate) for gate in gates[:_N_GATES_EVALUATED]]
        best_split = max(filter(None, evaluated_splits), key=lambda split: split.score, default=None)
        if best_split is None:
            return None
        # With both experts fixed, move the threshold to maximize the log density of a hard split.
        candidates = SplitCandidates(best_split.gate, points, self.min_expert_rows)
        log_density_ratios = best_split.log_densities[0] - best_split.log_densities[1]
        refined_gate = candidates.create_gate(int(candidates.compute_left_sums(log_density_ratios).argmax()))
        if refined_gate.threshold == best_split.gate.threshold:
            return best_split
        refined_split = self._evaluate_split(leaf, refined_gate)
        return refined_split if refined_split and refined_split.score > best_split.score else best_split

    def _evaluate_split(self, parent: _Leaf, gate: Gate) -> _Split | None:
        """Fit both experts and select the gate's width. Return None if y is constant about the trend in a child."""
        logits = gate.compute_logits(parent.observations.X)
        left_rows = np.flatnonzero(logits <= 0)
        right_rows = np.flatnonzero(logits > 0)
        left = self._fit_leaf(parent.observations.select(left_rows))
        right = self._fit_leaf(parent.observations.select(right_rows))
        if left.posterior.data.has_zero_residuals or right.posterior.data.has_zero_residuals:
            return None
        left_densities = self._compute_log_densities(left, left_rows, right, right_rows)
        right_densities = self._compute_log_densities(right, right_rows, left, left_rows)
        log_densities = np.array([left_densities, right_densities])

        n_widths = math.log(len(logits), _WIDTH_GRID_RATIO) if gate.category is None else 1
        width_factors = _WIDTH_GRID_RATIO ** np.arange(n_widths)
        mixture_densities = [
            np.logaddexp(*(log_expit([-logits / factor, logits / factor]) + log_densities)) for factor in width_factors
        ]
        best_index = int(np.sum(mixture_densities, axis=1).argmax())
        gains = mixture_densities[best_index] - parent.log_densities
        # The penalty covers the second expert's hyperparameters, the selection of the threshold and a standard error.
        n_hyperparameters = len(parent.posterior.optimum.hyperparameters)
        penalty = n_hyperparameters + math.log(len(gains)) + gains.std() * math.sqrt(len(gains))
        return _Split(
            gate=gate._replace(width=gate.width * float(width_factors[best_index])),
            children=(left, right),
            log_densities=log_densities,
            score=float(gains.sum() - penalty),
        )

    def _compute_log_densities(self, leaf: _Leaf, rows: IntArray, sibling: _Leaf, sibling_rows: IntArray) -> FloatArray:
        """Return the held-out log density of all the parent's rows under the expert of `leaf`."""
        posterior = leaf.posterior
        points, y, noise_variances = sibling.observations
        noise = posterior.get_mean_noise_variance() if noise_variances is None else noise_variances
        means, variances = posterior.predict_moments(points, noise, self.options.n_threads)
        log_densities = np.empty(len(rows) + len(sibling_rows))
        log_densities[rows] = leaf.log_densities
        log_densities[sibling_rows] = _score_predictions(y, means, variances, posterior.data.y_scale)[1]
        return log_densities


def _score_predictions(
    y: FloatArray, means: FloatArray, variances: FloatArray, y_scale: float
) -> tuple[FloatArray, FloatArray]:
    """Return the squared standardized residuals, and the normal log densities without their constant."""
    variances = np.clip(variances, _MIN_VARIANCE * y_scale**2, _MAX_VARIANCE * y_scale**2)
    squared_residuals = np.square(y - means) / variances
    return squared_residuals, -(squared_residuals + np.log(variances)) / 2
