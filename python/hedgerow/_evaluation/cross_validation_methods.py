"""Estimators of a cross-validated score and its standard error.

With a baseline, each estimates the estimator's score minus the baseline's.
"""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from hedgerow._evaluation.split_evaluator import Predictions, SplitEvaluator
from hedgerow._evaluation.splits import (
    Split,
    create_bootstrap_splits,
    create_kfold_splits,
    create_nested_splits,
    group_folds_by_repeat,
)
from hedgerow._metrics.metric import Metric
from hedgerow._metrics.native import subtract_models
from hedgerow._utils.types import FloatArray, IntArray

# The bootstrap of one test fold. Only its standard error is used, and a low confidence level needs few resamples.
_N_FOLD_RESAMPLES = 200
_FOLD_CONFIDENCE_LEVEL = 0.5
_N_NO_INFORMATION_PAIRS = 50_000  # heuristic limit on the cost of the no-information score
# The limits of the probabilities that a row is in or out of a bootstrap resample: 1 - 1/e and 1/e.
_IN_BAG_PROBABILITY = 0.632
_OUT_OF_BAG_PROBABILITY = 0.368


class ScoreEstimate(NamedTuple):
    value: float
    standard_error: float
    degrees_of_freedom: float
    split_scores: FloatArray
    split_predictions: list[Predictions]  # of each split's test rows


class CrossValidationMethod(NamedTuple):
    # (unit indices, class codes, metric, n_repeats, rng) -> the splits for cv=None
    create_splits: Callable[[IntArray, IntArray | None, Metric, int, np.random.Generator], list[Split]]
    estimate_score: Callable[[SplitEvaluator, list[Split]], ScoreEstimate]
    default_n_repeats: int
    min_n_repeats: int = 1
    accepts_cv: bool = True


def _estimate_corrected_t(evaluator: SplitEvaluator, splits: list[Split]) -> ScoreEstimate:
    """Return the mean over splits, with the corrected resampled t variance of Nadeau and Bengio (2003)."""
    split_predictions = evaluator.predict_splits(splits)
    split_scores = subtract_models(_score_splits(evaluator, splits, split_predictions))
    mean_train_size = float(np.mean([len(split.train) for split in splits]))
    return ScoreEstimate(
        value=split_scores.mean(),
        standard_error=_compute_corrected_standard_error(split_scores, splits, mean_train_size),
        degrees_of_freedom=len(splits) - 1,
        split_scores=split_scores,
        split_predictions=split_predictions,
    )


def _estimate_nested(evaluator: SplitEvaluator, splits: list[Split]) -> ScoreEstimate:
    """Nested cross-validation (Bates, Hastie and Tibshirani 2024).

    The mean squared error of cross-validation is estimated by comparing each fold's score with the cross-validated
    score of the other folds.
    """
    repeats = group_folds_by_repeat(splits, evaluator.n_rows)
    if any(evaluator.count_units(split.test) < 2 for split in splits):
        raise ValueError("method='nested' needs at least two rows, or groups, in each of three or more folds.")
    n_folds = len(repeats[0])
    split_predictions = evaluator.predict_splits(splits)
    outer_scores = subtract_models(_score_splits(evaluator, splits, split_predictions))
    inner_scores = _compute_inner_scores(evaluator, repeats)
    fold_variance = _estimate_fold_variance(evaluator, splits, split_predictions)
    mean_squared_difference = np.mean((inner_scores.ravel() - outer_scores) ** 2)
    variance = (mean_squared_difference - fold_variance) * (n_folds - 1) / n_folds
    # As in the paper, it is clipped between the variance for independent rows and the variance of one fold.
    variance = np.clip(variance, fold_variance / n_folds, fold_variance)
    bias = (1 + (n_folds - 2) / n_folds) * (inner_scores.mean() - outer_scores.mean())
    return ScoreEstimate(
        value=inner_scores.mean() - bias,
        standard_error=math.sqrt(variance),
        degrees_of_freedom=math.inf,
        split_scores=outer_scores,
        split_predictions=split_predictions,
    )


def _estimate_632_plus(evaluator: SplitEvaluator, splits: list[Split]) -> ScoreEstimate:
    """The .632+ bootstrap (Efron and Tibshirani 1997).

    It averages the apparent and out-of-bag scores, with weights that depend on the relative overfitting rate.
    """
    all_rows = np.arange(evaluator.n_rows)
    split_predictions = evaluator.predict_splits(splits)
    scores_by_estimator = _score_splits(evaluator, splits, split_predictions)
    (training_predictions,) = evaluator.predict_splits([Split(train=all_rows, test=all_rows)])
    no_information_scores = _compute_no_information_scores(evaluator, training_predictions)
    apparent_scores = evaluator.compute_scores(all_rows, training_predictions)
    estimates = _combine_632_plus(apparent_scores, scores_by_estimator.mean(axis=1), no_information_scores)
    split_scores = subtract_models(scores_by_estimator)
    mean_in_bag_size = evaluator.n_rows - _compute_mean_test_size(splits)
    return ScoreEstimate(
        value=float(subtract_models(estimates)),
        standard_error=_compute_corrected_standard_error(split_scores, splits, mean_in_bag_size),
        degrees_of_freedom=len(splits) - 1,
        split_scores=split_scores,
        split_predictions=split_predictions,
    )


METHODS: Mapping[str, CrossValidationMethod] = frozendict(
    {
        "corrected": CrossValidationMethod(create_kfold_splits, _estimate_corrected_t, default_n_repeats=5),
        "nested": CrossValidationMethod(create_nested_splits, _estimate_nested, default_n_repeats=20),
        ".632+": CrossValidationMethod(
            create_bootstrap_splits, _estimate_632_plus, default_n_repeats=100, min_n_repeats=2, accepts_cv=False
        ),
    }
)


def _score_splits(evaluator: SplitEvaluator, splits: list[Split], split_predictions: list[Predictions]) -> FloatArray:
    """Return the test scores, with shape (n_estimators, n_splits)."""
    scores = [
        evaluator.compute_scores(split.test, predictions)
        for split, predictions in zip(splits, split_predictions, strict=True)
    ]
    return np.array(scores).T


def _compute_mean_test_size(splits: list[Split]) -> float:
    return float(np.mean([len(split.test) for split in splits]))


def _compute_corrected_standard_error(split_scores: FloatArray, splits: list[Split], mean_train_size: float) -> float:
    """Splits overlap in their training rows, so variance / n_splits is too small (Nadeau and Bengio 2003)."""
    variance_factor = 1 / len(splits) + _compute_mean_test_size(splits) / mean_train_size
    return math.sqrt(variance_factor * np.var(split_scores, ddof=1))


def _compute_inner_scores(evaluator: SplitEvaluator, repeats: list[list[IntArray]]) -> FloatArray:
    """Return the cross-validated score of the rows outside each fold, with shape (n_repeats, n_folds)."""
    n_folds = len(repeats[0])
    # One fit without two folds serves the inner cross-validations of both.
    fold_pairs = list(itertools.product(range(len(repeats)), itertools.combinations(range(n_folds), 2)))
    all_rows = np.arange(evaluator.n_rows)
    inner_splits = []
    for repeat, (first, second) in fold_pairs:
        test_rows = np.concatenate([repeats[repeat][first], repeats[repeat][second]])
        inner_splits.append(Split(train=np.delete(all_rows, test_rows), test=test_rows))
    pair_predictions = evaluator.predict_splits(inner_splits)

    def score_fold(rows: IntArray, predictions: Predictions, positions: slice) -> FloatArray:
        return subtract_models(evaluator.compute_scores(rows, [prediction[positions] for prediction in predictions]))

    inner_scores = np.zeros((len(repeats), n_folds))
    for (repeat, (first, second)), predictions in zip(fold_pairs, pair_predictions, strict=True):
        folds = repeats[repeat]
        first_size = len(folds[first])
        inner_scores[repeat, second] += score_fold(folds[first], predictions, slice(first_size)) / (n_folds - 1)
        inner_scores[repeat, first] += score_fold(folds[second], predictions, slice(first_size, None)) / (n_folds - 1)
    return inner_scores


def _estimate_fold_variance(
    evaluator: SplitEvaluator, splits: list[Split], split_predictions: list[Predictions]
) -> float:
    """Return the mean sampling variance of a fixed model's score on one test fold."""
    variances = []
    for split, predictions in zip(splits, split_predictions, strict=True):
        result = evaluator.bootstrap_score(
            split.test, predictions, n_resamples=_N_FOLD_RESAMPLES, confidence_level=_FOLD_CONFIDENCE_LEVEL
        )
        variances.append(result.standard_error**2 / (1 - result._get_variance_deficit()))
    return float(np.mean(variances))


def _compute_no_information_scores(evaluator: SplitEvaluator, predictions: Predictions) -> FloatArray:
    """Score every target against every prediction, or against a sample of cyclic shifts of them."""
    n_rows = evaluator.n_rows
    shifts = evaluator.rng.permutation(n_rows)[: math.ceil(_N_NO_INFORMATION_PAIRS / n_rows)]
    order = evaluator.rng.permutation(n_rows)
    target_rows = np.tile(order, len(shifts))
    prediction_rows = np.concatenate([np.roll(order, shift) for shift in shifts])
    return evaluator.compute_scores(target_rows, [prediction[prediction_rows] for prediction in predictions])


def _combine_632_plus(apparent: FloatArray, out_of_bag: FloatArray, no_information: FloatArray) -> FloatArray:
    max_optimism = no_information - apparent
    optimism = out_of_bag - apparent
    overfitting_rate = np.divide(optimism, max_optimism, out=np.zeros(len(optimism)), where=max_optimism != 0)
    overfitting_rate = overfitting_rate.clip(0, 1)
    clipped_optimism = overfitting_rate * max_optimism
    estimates_632 = _OUT_OF_BAG_PROBABILITY * apparent + _IN_BAG_PROBABILITY * out_of_bag
    numerator = clipped_optimism * _OUT_OF_BAG_PROBABILITY * _IN_BAG_PROBABILITY * overfitting_rate
    return np.asarray(estimates_632 + numerator / (1 - _OUT_OF_BAG_PROBABILITY * overfitting_rate))
