"""Metrics of predicted labels, from the cells of a confusion matrix.

A cell is a distinct combination of the true class and each model's predicted class.
"""

from collections.abc import Hashable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hedgerow import _core
from hedgerow._core import MetricAverage, MetricKind
from hedgerow._data.classes import encode_labels
from hedgerow._metrics.inference import BoundMetric
from hedgerow._metrics.interval_methods import ADDED_ROW_COUNTS, WilsonParameters
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.native import (
    NATIVE_AVERAGES,
    ROWS_PER_BINOMIAL_DRAW,
    FamilyStatistic,
    IidScorers,
    MetricFamily,
    NativeMetric,
    score_fixed_weights,
    subtract_models,
)
from hedgerow._metrics.predictions import Predictions, find_positive_index
from hedgerow._resampling.layouts import Layout
from hedgerow._utils.numerics import MIN_SCALE
from hedgerow._utils.types import Array, FloatArray, IntArray
from hedgerow._utils.warnings import warn

# Heuristic limits on time and memory.
_MAX_PERTURBED_CLASSES = 200  # unseen rows are added only to the rarest classes
_MAX_PER_CLASS_OUTPUTS = 10_000
# Heuristic: a macro average gets a warning if more than _MAX_RARE_CLASSES classes have fewer rows than this.
_MIN_ROWS_PER_CLASS = 5
_MAX_RARE_CLASSES = 2
_UNDEFINED_SHIFT = 2  # the width of the widest range, so that an undefined metric's interval is its full range
_RESIDUAL_TOLERANCE = 1e-9  # a smaller residual of a 0/1 error is rounding error


class ConfusionMetrics(MetricFamily):
    def __init__(self, predictions: Predictions, layout: Layout, pos_label: Hashable) -> None:
        super().__init__(predictions, layout)
        self._classes, codes = predictions.encode_jointly(pos_label)
        self._true_codes, *self._predicted_codes = codes
        self._n_classes = max(len(self._classes), 2)
        cell_indices = self._true_codes
        for predicted in self._predicted_codes:
            cell_keys, cell_indices = encode_labels(cell_indices * self._n_classes + predicted, "")
        representative_rows = np.empty(len(cell_keys), np.intp)
        representative_rows[cell_indices] = np.arange(len(cell_indices))
        self._cell_indices = cell_indices  # of each row
        self._cell_codes = np.array([column[representative_rows] for column in codes])  # (1 + n_models, n_cells)
        self._cell_weights = np.bincount(cell_indices, predictions.weights)

    def add_metric(self, metric: Metric) -> FamilyStatistic:
        kind = metric.definition.native_kind
        n_classes = len(self._classes)
        if not metric.definition.supports_average:
            return self._add_outputs([NativeMetric(kind)])
        if metric.average is None:
            if n_classes > _MAX_PER_CLASS_OUTPUTS:
                raise ValueError(f"average=None takes at most {_MAX_PER_CLASS_OUTPUTS:,} classes; got {n_classes:,}.")
            return self._add_per_class_outputs(kind, self._classes)
        if metric.average in NATIVE_AVERAGES:
            return self._add_outputs([NativeMetric(kind, NATIVE_AVERAGES[metric.average])])
        if n_classes > 2:
            raise ValueError(
                f"There are {n_classes} classes, so {metric.name} needs average='macro', 'weighted' or 'micro', or "
                "None for each class."
            )
        return self._add_outputs([NativeMetric.for_class(kind, find_positive_index(self._classes, metric.pos_label))])

    def bind_metric(self, metric: Metric, statistic: FamilyStatistic, has_independent_rows: bool) -> BoundMetric:
        max_shifts = self._compute_max_shifts(statistic)
        self._warn_if_classes_are_rare(metric)
        low, high = metric.get_bounds(self.predictions.is_paired)
        if self.predictions.is_paired:
            return BoundMetric(statistic, WilsonParameters(low, high, max_shifts, is_symmetric=True))
        n_trials = None
        if has_independent_rows and self.predictions.weights is None:
            n_trials = np.array([self._count_trials(native) for native in self.native_metrics[statistic.indices]])
        return BoundMetric(statistic, WilsonParameters(low, high, max_shifts, n_trials))

    @cached_property
    def estimates(self) -> FloatArray:
        return self._perturbed_scores[..., 0]

    def _create_unit_scorers(self) -> list[_core.Scorer]:
        weights = self.predictions.weights
        if self.clusters is not None:  # the rows of one cluster in one cell become one entry
            n_units = self.layout.n_units
            entry_keys, entry_indices = encode_labels(self._cell_indices * n_units + self.clusters, "")
            return self._create_scorers(
                self._cell_codes,
                units=entry_keys % n_units,
                weights=np.bincount(entry_indices, weights),
                entry_counts=np.bincount(entry_keys // n_units),
            )
        # NumPy's stable sort is a radix sort for narrow integers.
        order = np.argsort(self._cell_indices.astype(np.min_scalar_type(len(self._cell_weights))), kind="stable")
        return self._create_scorers(
            self._cell_codes,
            units=order if self.layout.unit_indices is None else self.layout.unit_indices[order],
            weights=() if weights is None else weights[order],
            entry_counts=np.bincount(self._cell_indices),
        )

    def _create_iid_scorers(self) -> IidScorers:
        if len(self._cell_weights) * ROWS_PER_BINOMIAL_DRAW < len(self.predictions):
            return IidScorers(self._create_scorers(self._cell_codes), frequencies=self._cell_weights)
        return IidScorers(self._create_scorers(self._cell_codes, entry_counts=self._cell_weights))

    def _create_scorers(
        self, cell_codes: IntArray, *, units: ArrayLike = (), weights: ArrayLike = (), entry_counts: Array | None = None
    ) -> list[_core.Scorer]:
        """Entries are ordered by cell. By default each cell has one, and entry i is unit i with weight 1."""
        true_codes, *predicted_codes = cell_codes
        cell_ends = np.arange(1, len(true_codes) + 1) if entry_counts is None else np.cumsum(entry_counts)
        return [
            _core.make_confusion_scorer(
                units, weights, true_codes, predicted, cell_ends, self._n_classes, self.native_metrics
            )
            for predicted in predicted_codes
        ]

    @cached_property
    def _perturbed_scores(self) -> FloatArray:
        """(n_models, n_native_metrics, 1 + 2 n_row_types).

        The scores of the data, and then of the data with each of ADDED_ROW_COUNTS rows of each type added.
        """
        added_codes = self._list_unseen_row_types()
        n_row_types = added_codes.shape[1]
        # Unit 0 holds all the data, and each further unit is one row type.
        added_units = np.arange(1, n_row_types + 1)
        scorers = self._create_scorers(
            np.hstack([self._cell_codes, added_codes]),
            units=np.concatenate([np.zeros(len(self._cell_weights)), added_units]),
            weights=np.concatenate([self._cell_weights, self._compute_effective_row_weights()[added_codes[0]]]),
        )
        unit_weights = np.zeros((1 + len(ADDED_ROW_COUNTS) * n_row_types, 1 + n_row_types), np.float32)
        unit_weights[:, 0] = 1
        perturbations = np.arange(1, len(unit_weights))
        unit_weights[perturbations, np.tile(added_units, len(ADDED_ROW_COUNTS))] = ADDED_ROW_COUNTS.repeat(n_row_types)
        return score_fixed_weights(scorers, unit_weights)

    def _list_unseen_row_types(self) -> IntArray:
        """Return the codes, (1 + n_models, n_row_types), of rows that one model gets right and the other wrong."""
        class_weights = np.bincount(self._cell_codes[0], self._cell_weights)
        present = np.flatnonzero(class_weights)
        next_classes = np.roll(present, -1) if len(present) > 1 else (present + 1) % self._n_classes
        rarest = np.argsort(class_weights[present], kind="stable")[:_MAX_PERTURBED_CLASSES]
        correct = present[rarest]
        incorrect = next_classes[rarest]
        return np.block([[correct, correct], [correct, incorrect], [incorrect, correct]])[: len(self._cell_codes)]

    def _compute_effective_row_weights(self) -> FloatArray:
        """Return the weight of one independent row of each class: the variance of its errors over a binomial's."""
        true_codes = self._true_codes
        weights = self.predictions.weights
        if weights is None and self.clusters is None:
            return np.ones(self._n_classes)
        if weights is None:
            weights = np.ones(len(true_codes))
        errors_by_model = np.array([true_codes != predicted for predicted in self._predicted_codes], dtype=np.float64)
        errors = subtract_models(errors_by_model)
        class_weights = np.maximum(np.bincount(true_codes, weights), MIN_SCALE)
        residuals = errors - (np.bincount(true_codes, weights * errors) / class_weights)[true_codes]
        # If all rows of a class have the same error, the errors within a cluster may be perfectly correlated.
        class_varies = np.bincount(true_codes, np.abs(residuals) > _RESIDUAL_TOLERANCE) > 0
        residuals = np.where(class_varies[true_codes], residuals, 1)
        unit_sums = weights * residuals
        unit_classes = true_codes
        if self.clusters is not None:
            keys, indices = encode_labels(self.clusters * np.intp(self._n_classes) + true_codes, "")
            unit_sums = np.asarray(np.bincount(indices, unit_sums))
            unit_classes = keys % self._n_classes
        binomial_variances = np.maximum(np.bincount(true_codes, weights * residuals**2), MIN_SCALE)
        return np.bincount(unit_classes, unit_sums**2) / binomial_variances

    def _compute_max_shifts(self, statistic: FamilyStatistic) -> FloatArray:
        perturbed = self._perturbed_scores[:, statistic.indices, 1:]
        shifts = subtract_models(np.where(np.isnan(perturbed), 0, perturbed - statistic.scores_by_model[..., None]))
        shifts = shifts.reshape(len(shifts), len(ADDED_ROW_COUNTS), -1).T  # (n_row_types, counts, n_outputs)
        max_shifts: FloatArray = np.array([-shifts.min(axis=0), shifts.max(axis=0)], dtype=np.float64).clip(0)
        max_shifts[..., statistic.is_undefined.any(axis=0)] = _UNDEFINED_SHIFT
        return max_shifts

    def _warn_if_classes_are_rare(self, metric: Metric) -> None:
        is_macro = metric.definition.supports_average and metric.average == "macro"
        if not is_macro and metric.definition.native_kind is not MetricKind.BALANCED_ACCURACY:
            return
        class_sizes = np.bincount(self._true_codes)
        n_rare = np.count_nonzero(class_sizes[class_sizes > 0] < _MIN_ROWS_PER_CLASS)
        if n_rare > _MAX_RARE_CLASSES:
            warn(
                f"{n_rare} classes have under {_MIN_ROWS_PER_CLASS} rows, which biases {metric.display_name} more than "
                "its interval shows."
            )

    def _count_trials(self, native: NativeMetric) -> float:
        """Return the number of rows of which the metric is a proportion, or 0 if it is not a proportion."""
        n_rows = len(self.predictions)
        is_specificity = native.kind is MetricKind.SPECIFICITY
        if native.kind is MetricKind.ACCURACY or (native.average is MetricAverage.MICRO and not is_specificity):
            return n_rows
        if native.average is not MetricAverage.NONE or native.kind is MetricKind.F1:
            return 0
        true_codes, predicted_codes = self._cell_codes
        codes = predicted_codes if native.kind is MetricKind.PRECISION else true_codes
        n_in_class = float(self._cell_weights[codes == native.class_index].sum())
        return n_rows - n_in_class if is_specificity else n_in_class
