"""Binds a metric of per-row losses to its rows, as a statistic of sums."""

import math

import numpy as np

from hedgerow._metrics.formulas import LinearCombination, UnexplainedVariance
from hedgerow._metrics.inference import BoundMetric
from hedgerow._metrics.interval_methods import ADDED_ROW_COUNTS, LossLimits, WilsonParameters, compute_effective_count
from hedgerow._metrics.losses import Loss
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.predictions import Predictions
from hedgerow._metrics.registry import InputType
from hedgerow._resampling.layouts import Layout
from hedgerow._utils.types import FloatArray
from hedgerow.stats._formulas import Factor, Formula, Mean
from hedgerow.stats._sums import BoundSumStatistic

# Above the log loss of a probability of 1 after clipping, which is 1.2e-7 in single precision.
_NEGLIGIBLE_PROBABILITY_LOSS = 2e-7


class LossBinder:
    def __init__(self, metric: Metric, loss: Loss, predictions: Predictions, layout: Layout) -> None:
        self._metric = metric
        self._loss = loss
        self._predictions = predictions
        self._layout = layout
        self._clusters = layout.unit_indices if layout.has_clusters else None
        self._takes_values = metric.input_type is InputType.VALUES
        self._columns: list[FloatArray] = []  # those that the statistic sums

    def bind_metric(self) -> BoundMetric:
        row_losses = self._compute_row_losses()
        formula = self._create_formula(row_losses)
        statistic = BoundSumStatistic([self._columns], [formula], (), None)
        is_paired = self._predictions.is_paired
        statistic.transform = None if is_paired else self._loss.transform
        if self._is_degenerate(row_losses):
            return BoundMetric(statistic, wilson_parameters=self._compute_wilson_parameters())
        return BoundMetric(statistic, loss_limits=None if is_paired else self._compute_loss_limits(row_losses[0]))

    def _compute_row_losses(self) -> list[list[FloatArray]]:
        """Return a vector for each model and output."""
        compute = self._loss.compute_row_losses
        predictions = self._predictions
        if self._takes_values:
            return [
                list(map(compute, outputs, predictions.true_values, strict=True))
                for outputs in predictions.predicted_values
            ]
        return [
            [compute(probabilities, true_columns)]
            for probabilities, true_columns in predictions.read_probabilities(self._metric.pos_label)
        ]

    def _is_degenerate(self, row_losses: list[list[FloatArray]]) -> bool:
        """Equal models, or one perfect model, give the same value in every resample."""
        if self._predictions.is_paired:
            return all(map(np.array_equal, *row_losses, strict=True))
        tolerance = 0 if self._takes_values else _NEGLIGIBLE_PROBABILITY_LOSS
        return all(np.abs(losses).max() <= tolerance for losses in row_losses[0])

    def _add_factor(self, values: FloatArray, is_centered: bool) -> Factor:
        self._columns.append(values)
        return Factor.from_column(len(self._columns) - 1, values, is_centered)

    def _create_formula(self, row_losses: list[list[FloatArray]]) -> Formula:
        loss = self._loss
        is_paired = self._predictions.is_paired
        row_weights = self._predictions.weights
        weights = () if row_weights is None else (self._add_factor(row_weights, is_centered=False),)
        n_outputs = len(row_losses[0])
        if loss.formula is Mean:  # it is linear, so one column can hold all outputs and models
            output_means = [sum(outputs) / n_outputs for outputs in row_losses]
            column = np.asarray(output_means[0] - output_means[1] if is_paired else output_means[0])
            return Mean(0, (self._add_factor(column, is_centered=True),), weights=weights)
        target_factors = self._add_target_factors() if loss.formula is UnexplainedVariance else [()] * n_outputs
        coefficient = (-1 if loss.is_complement else 1) / n_outputs
        components: list[tuple[float, Formula]] = []
        for sign, outputs in zip((1, -1), row_losses, strict=False):
            for losses, extra_factors in zip(outputs, target_factors, strict=True):
                factors = (self._add_factor(losses, is_centered=not loss.squares_row_losses), *extra_factors)
                components.append((sign * coefficient, loss.formula(0, factors, weights=weights)))
        constant = 1.0 if loss.is_complement and not is_paired else 0.0
        return LinearCombination(constant, components)

    def _add_target_factors(self) -> list[tuple[Factor, ...]]:
        true_values = self._predictions.true_values
        if not all(map(np.ptp, true_values)):
            raise ValueError(f"y_true is constant, so {self._metric.name} is not defined. Use 'rmse'.")
        return [(self._add_factor(y.copy(), is_centered=True),) for y in true_values]

    def _compute_loss_limits(self, losses_by_output: list[FloatArray]) -> LossLimits:
        block_length = self._layout.block_length
        relative_error = 0.0
        max_unit_fraction = 0.0
        for losses in filter(np.any, losses_by_output):
            unit_losses = self._sum_scaled_losses_by_unit(losses)
            total = float(unit_losses.sum()) / block_length
            relative_error = max(relative_error, math.sqrt(np.square(unit_losses).sum() / block_length) / total)
            max_unit_fraction = max(max_unit_fraction, float(unit_losses.max()) / total)
        if self._loss.formula is UnexplainedVariance:
            relative_error *= 2  # the variance of y is uncertain too
        n_classes = 2 if self._takes_values else len(self._predictions.classes)
        _, max_score = self._metric.get_bounds(is_paired=False, n_classes=n_classes)
        return LossLimits(
            transform=self._loss.transform,
            exponent=self._loss.exponent,
            relative_error=relative_error,
            max_unit_fraction=max_unit_fraction,
            max_score=max_score,
            unseen_rows=None if self._takes_values else self._compute_wilson_parameters(),
        )

    def _sum_scaled_losses_by_unit(self, losses: FloatArray) -> FloatArray:
        terms = losses / np.abs(losses).max()
        if self._loss.squares_row_losses:
            terms = terms * terms
        if self._predictions.weights is not None:
            terms = terms * self._predictions.weights
        return np.asarray(terms if self._clusters is None else np.bincount(self._clusters, terms))

    def _compute_wilson_parameters(self) -> WilsonParameters:
        """An unseen row is predicted by a constant, or its class gets probability 1 / n_classes^2: 3 to 1 for two."""
        predictions = self._predictions
        n_trials = compute_effective_count(predictions.weights, self._clusters, len(predictions))
        added_fractions = ADDED_ROW_COUNTS / (n_trials + ADDED_ROW_COUNTS)
        if self._takes_values:
            baseline = float(np.mean([np.abs(y - y.mean()).mean() for y in predictions.true_values]))
        else:
            baseline = max(len(predictions.classes), 2) ** 2
        shifts = self._loss.compute_unseen_shift(baseline, added_fractions)
        can_decrease = predictions.is_paired or self._loss.is_complement
        can_increase = predictions.is_paired or not self._loss.is_complement
        max_shifts = np.outer([can_decrease, can_increase], shifts)[..., None]
        return WilsonParameters(-math.inf, math.inf, max_shifts, is_symmetric=True)
