"""Fitting an estimator, and optionally a baseline, on splits of a table, and scoring their predictions."""

import itertools
from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator

from hedgerow._bootstrap.options import BootstrapOptions
from hedgerow._data.arrays import as_array
from hedgerow._evaluation.fit_task import FitTask
from hedgerow._evaluation.splits import Split
from hedgerow._metrics.evaluation_set import EvaluationSet
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.registry import InputType
from hedgerow._metrics.result import ScoreResult
from hedgerow._utils.parallel import run_parallel
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.types import Array, FloatArray, IntArray
from hedgerow._utils.warnings import suppress_warnings

# The estimator's predictions of some rows, followed by the baseline's if there is one.
type Predictions = Sequence[Array]

_PREDICTION_NAMES = ("The prediction", "The baseline's")  # for error messages


class SplitEvaluator:
    def __init__(
        self,
        estimators: list[BaseEstimator],
        task: FitTask,
        *,
        metric: Metric,
        groups: IntArray | None,
        rng: np.random.Generator,
        n_threads: int,
        progress: bool,
    ) -> None:
        self._estimators = estimators
        self._task = task
        self._metric = metric
        self._groups = groups
        self._n_threads = n_threads
        self._progress = progress
        self._y = as_array(task.y, "y")
        self.rng = rng
        self.n_rows = len(self._y)

    def count_units(self, rows: IntArray) -> int:
        """Return the number of groups among `rows`, or of rows if there are no groups."""
        return len(rows if self._groups is None else np.unique(self._groups[rows]))

    def predict_splits(self, splits: Sequence[Split]) -> list[Predictions]:
        """Fit each estimator on each split, and predict its test rows."""
        seeds = self.rng.integers(2**32, size=len(splits)).tolist()
        jobs = [
            (estimator, split, seed)
            for split, seed in zip(splits, seeds, strict=True)
            for estimator in self._estimators
        ]
        predictions = []
        with open_progress_bar(self._progress, len(jobs), "fit") as report_progress:
            for prediction in run_parallel(self._task.fit_and_predict, jobs, self._n_threads):
                predictions.append(prediction)
                if report_progress:
                    report_progress(len(predictions))
        return list(itertools.batched(predictions, len(self._estimators), strict=True))

    def compute_scores(self, rows: IntArray, predictions: Predictions) -> FloatArray:
        """Return each estimator's score on `rows`."""
        scores = []
        try:
            for prediction in predictions:
                evaluation_set = self._create_evaluation_set(rows, [prediction], groups=None)
                scores.append(evaluation_set.compute_score(self._metric))
        except ValueError as error:
            needs_varied_rows = self._metric.input_type is InputType.RANKING or self._metric.name in ("r2", "fvu")
            hint = "Use larger or stratified folds." if needs_varied_rows else ""
            error.add_note(f"This was in a test fold of {len(rows)} row(s). {hint}")
            raise
        return np.array(scores)

    def bootstrap_score(
        self,
        rows: IntArray,
        predictions: Predictions,
        *,
        n_resamples: int,
        confidence_level: float,
        alternative: str = "two-sided",
    ) -> ScoreResult:
        """Bootstrap the score, or the difference of two, over `rows`, with the predictions held fixed."""
        options = BootstrapOptions(
            n_resamples=n_resamples, confidence_level=confidence_level, alternative=alternative, rng=self.rng, n_jobs=1
        )
        groups = None if self._groups is None else self._groups[rows]
        with suppress_warnings(), np.errstate(all="ignore"):  # a warning would describe a fold, not the user's data
            evaluation_set = self._create_evaluation_set(rows, predictions, groups=groups)
            return evaluation_set.bootstrap_metrics([self._metric], options)[self._metric.display_name]

    def _create_evaluation_set(
        self, rows: IntArray, predictions: Predictions, *, groups: IntArray | None
    ) -> EvaluationSet:
        class_score_request = self._task.class_score_request
        return EvaluationSet.from_inputs(
            {"y": self._y[rows], **dict(zip(_PREDICTION_NAMES, predictions, strict=False))},
            sample_weight=None if self._task.weights is None else self._task.weights[rows],
            groups=groups,
            classes=None if class_score_request is None else class_score_request.classes,
            min_rows=1,
        )
