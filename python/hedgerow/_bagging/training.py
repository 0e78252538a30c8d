"""Fitting the members of a bagging ensemble, and collecting their out-of-bag predictions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone

from hedgerow._bagging.inputs import TrainingInputs, convert_frame_to_array, has_high_cardinality_column
from hedgerow._bagging.members import Member
from hedgerow._data.third_party import clone_with_seed, take_subset
from hedgerow._forest.base import BaseForest
from hedgerow._forest.targets import Targets
from hedgerow._utils.parallel import run_parallel
from hedgerow._utils.progress import open_progress_bar
from hedgerow._utils.types import Array, BoolArray, FloatArray, IntArray, TableLike


class MemberSample(NamedTuple):
    """All that is random about one member."""

    counts: IntArray  # the number of times that each row is drawn
    is_out_of_bag: BoolArray
    columns: IntArray | None
    seed: int


class TrainedMembers(NamedTuple):
    members: list[Member]
    oob_means: FloatArray  # (n_rows, n_channels); NaN for a row that every member drew
    # (n_members, n_rows, n_outputs); NaN in bag. In classification it is the probability of the row's true class.
    oob_member_predictions: FloatArray


class _TrainingProblem(NamedTuple):
    """What all members share."""

    base_estimator: BaseEstimator
    X: TableLike
    y: Array  # values or class indices; 1-D for one output
    n_classes: int  # 0 in regression
    # Whether repeated rows are passed as `sample_weight`. Otherwise they are repeated, since not every estimator
    # treats a weight as a repetition.
    merges_repeats: bool


def fit_members(
    base_estimator: BaseEstimator,
    inputs: TrainingInputs,
    targets: Targets,
    samples: Sequence[MemberSample],
    *,
    n_threads: int,
    shows_progress: bool,
) -> TrainedMembers:
    array = convert_frame_to_array(inputs.X, base_estimator)
    problem = _TrainingProblem(
        base_estimator=base_estimator,
        X=inputs.X if array is None else np.ascontiguousarray(array),
        y=_format_member_targets(targets),
        n_classes=sum(targets.n_classes),
        merges_repeats=has_high_cardinality_column(inputs.schema, inputs.n_rows),
    )
    members = []
    oob_sums = np.zeros((inputs.n_rows, problem.n_classes or targets.y.shape[1]))
    oob_counts = np.zeros(inputs.n_rows, np.intp)
    oob_member_predictions = np.full((len(samples), *targets.y.shape), np.nan)
    with open_progress_bar(shows_progress, len(samples), "estimator") as report_progress:
        results = run_parallel(_fit_and_predict, ((problem, sample) for sample in samples), n_threads)
        for index, (member, predictions) in enumerate(results):
            if array is not None:
                member.set_feature_names(inputs.X)
            members.append(member)
            oob_counts += samples[index].is_out_of_bag
            rows = np.flatnonzero(samples[index].is_out_of_bag)
            if len(rows):
                oob_sums[rows] += predictions
                if problem.n_classes:
                    predictions = np.take_along_axis(predictions, problem.y[rows, None], axis=1)
                oob_member_predictions[index, rows] = predictions
            if report_progress:
                report_progress(index + 1)
    oob_means = oob_sums / np.where(oob_counts, oob_counts, np.nan)[:, None]
    return TrainedMembers(members, oob_means, oob_member_predictions)


def encode_class_weights(base_estimator: BaseEstimator, classes: Array) -> BaseEstimator:
    """Return a clone whose `class_weight` dicts, at any depth, are keyed by class index, as the members' y is."""
    encoded_parameters = {}
    for name, value in base_estimator.get_params().items():
        if name.rpartition("__")[2] == "class_weight" and isinstance(value, Mapping):
            encoded_parameters[name] = {index: value.get(label, 1) for index, label in enumerate(classes.tolist())}
    return clone(base_estimator).set_params(**encoded_parameters)


def _format_member_targets(targets: Targets) -> Array:
    if targets.n_classes:
        return targets.y[:, 0].astype(np.intp)
    return targets.y[:, 0] if targets.y.shape[1] == 1 else targets.y


def _fit_and_predict(problem: _TrainingProblem, sample: MemberSample) -> tuple[Member, FloatArray]:
    """Return a fitted member, and its predictions for its out-of-bag rows."""
    member = _fit_member(problem, sample)
    oob_rows = np.flatnonzero(sample.is_out_of_bag)
    if not len(oob_rows):
        return member, np.empty(0)
    return member, member.predict_channels(problem.X, problem.n_classes, oob_rows)


def _fit_member(problem: _TrainingProblem, sample: MemberSample) -> Member:
    # The rows are shuffled, because an estimator may use its last rows for early stopping and X may be sorted.
    sorted_rows = np.repeat(np.arange(len(sample.counts)), sample.counts)
    rows = np.random.default_rng(sample.seed).permutation(sorted_rows)
    estimator = clone_with_seed(problem.base_estimator, sample.seed)
    if problem.n_classes and np.ptp(problem.y[rows]) == 0:
        return Member(estimator, sample.columns, constant_class=int(problem.y[rows[0]]))
    fit_parameters = {}
    if problem.merges_repeats:
        rows, counts = np.unique(rows, return_counts=True)
        fit_parameters["sample_weight"] = counts
    estimator.fit(take_subset(problem.X, rows, sample.columns), problem.y[rows], **fit_parameters)
    if isinstance(estimator, BaseForest):
        estimator._label_statistics = {}  # repeated rows distort them, so the bagging estimator computes them instead
    return Member(estimator, sample.columns)
