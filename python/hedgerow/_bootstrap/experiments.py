"""Tools for experiments: random assignment to arms, and pooled variances."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hedgerow._data.arrays import as_numbers, as_vector
from hedgerow._data.classes import encode_labels
from hedgerow._data.containers import is_frame
from hedgerow._data.vectors import read_finite_vector, read_label_vector
from hedgerow._resampling.reading import check_same_rows
from hedgerow._resampling.samples import Sample
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import Array, FloatArray, SeedLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, is_real

_PROBABILITY_SUM_TOLERANCE = 1e-6  # positive floats that sum to 1 within this were probably meant as probabilities


def assign(n: int, arms: int | Sequence[Any] = 2, strata: VectorLike | None = None, rng: SeedLike = None) -> Array:
    """Assign units to arms at random, so that the arms' sizes differ by at most one, overall and in each stratum.

    Parameters
    ----------
    n : int
        The number of units.
    arms : int or sequence, default=2
        The number of arms, which are then labeled 0, 1, ..., or their labels. A label that is listed twice receives
        twice as many units.
    strata : array-like of shape (n,), default=None
        The stratum of each unit.
    rng : int, Generator or RandomState, default=None
        The source of randomness. None uses the system's entropy.

    Returns
    -------
    ndarray of shape (n,)
        The arm of each unit.

    Examples
    --------
    >>> import hedgerow as hr
    >>> sorted(hr.assign(4, ["control", "treated"], rng=0).tolist())
    ['control', 'control', 'treated', 'treated']
    """
    n = check_integer("n", n, 0)
    generator = np.random.default_rng(create_seed("rng", rng))
    labels = _read_arm_labels(arms)
    order = generator.permutation(n)
    if strata is not None:
        stratum_labels, codes = encode_labels(read_label_vector(strata, "strata", n), "strata")
        stratum_ranks = generator.permutation(len(stratum_labels))
        order = order[np.argsort(stratum_ranks[codes[order]], kind="stable")]
    # The round-robin continues from one stratum into the next, which balances the strata's remainders.
    assignments = np.empty(n, labels.dtype)
    assignments[order] = np.tile(generator.permutation(labels), 1 + n // len(labels))[:n]
    return assignments


def pooled_variance(
    samples: Iterable[VectorLike] | Mapping[Any, VectorLike] | None = None,
    *,
    counts: VectorLike | None = None,
    means: VectorLike | None = None,
    variances: VectorLike | None = None,
    combined: bool = False,
    ddof: int = 1,
) -> float:
    """Compute the pooled variance within groups, or the variance of all their rows as one sample.

    Pass the groups either as `samples`, or summarized by `counts` and `variances`.

    Parameters
    ----------
    samples : list or dict of array-like, default=None
        The values of each group.
    counts : array-like of shape (n_groups,), default=None
        The number of rows in each group.
    means : array-like of shape (n_groups,), default=None
        The mean of each group. It is required with `counts` if `combined` is True.
    variances : array-like of shape (n_groups,), default=None
        The variance of each group. It is ignored, and may be NaN, for a group of at most `ddof` rows.
    combined : bool, default=False
        Whether to include the variance between the groups' means.
    ddof : int, default=1
        Both `variances` and the result divide by the number of rows minus `ddof`.

    Returns
    -------
    float
        The variance.

    Examples
    --------
    >>> import hedgerow as hr
    >>> round(hr.pooled_variance([[1, 3], [10, 12, 14]]), 4)
    3.3333
    >>> round(hr.pooled_variance(counts=[2, 3], variances=[2, 4]), 4)
    3.3333
    """
    ddof = check_integer("ddof", ddof, 0)
    combined = check_bool("combined", combined)
    if samples is not None and counts is None and variances is None and means is None:
        groups = _summarize_samples(samples)
    elif samples is None and counts is not None and variances is not None:
        groups = _read_summaries(counts, means, variances, ddof=ddof, requires_means=combined)
    else:
        raise TypeError("Pass either samples, or counts and variances.")
    sum_of_squares = groups.sums_of_squares.sum()
    if combined:
        grand_mean = np.average(groups.means, weights=groups.counts)
        sum_of_squares += (groups.counts * (groups.means - grand_mean) ** 2).sum()
        degrees_of_freedom = groups.counts.sum() - ddof
    else:
        degrees_of_freedom = np.maximum(groups.counts - ddof, 0).sum()
    if degrees_of_freedom <= 0:
        raise ValueError(f"There are too few rows to give a variance with ddof={ddof}.")
    return float(sum_of_squares / degrees_of_freedom)


class _GroupSummaries(NamedTuple):
    counts: FloatArray
    means: FloatArray  # empty if they are not needed
    sums_of_squares: FloatArray  # about each group's mean


def _read_arm_labels(arms: int | Sequence[Any]) -> Array:
    if is_real(arms) or isinstance(arms, str):
        return np.arange(check_integer("arms", arms, 1))
    labels = read_label_vector(arms, "arms")
    are_probabilities = (
        labels.dtype.kind == "f"
        and len(labels) > 1
        and abs(labels.sum() - 1) < _PROBABILITY_SUM_TOLERANCE
        and labels.min() > 0
    )
    if not len(labels) or are_probabilities:
        raise ValueError(
            f"arms must list at least one arm, by label and not by probability. For 2 to 1, pass [0, 0, 1]; "
            f"got {arms!r}."
        )
    return labels


def _summarize_samples(samples: Iterable[VectorLike] | Mapping[Any, VectorLike]) -> _GroupSummaries:
    if is_frame(samples):
        raise TypeError("samples must be a list of the groups' values. For a frame's columns, pass a list of them.")
    if isinstance(samples, Mapping):
        samples = samples.values()
    groups = [read_finite_vector(group, f"samples[{index}]") for index, group in enumerate(samples)]
    if not groups or not all(map(len, groups)):
        raise ValueError("samples needs at least one group, and each group at least one value.")
    means = np.array([group.mean() for group in groups])
    deviations_by_group = (group - mean for group, mean in zip(groups, means, strict=True))
    return _GroupSummaries(
        counts=np.array([len(group) for group in groups], dtype=np.float64),
        means=means,
        sums_of_squares=np.array([np.einsum("i,i", deviations, deviations) for deviations in deviations_by_group]),
    )


def _read_summaries(
    counts: VectorLike, means: VectorLike | None, variances: VectorLike, *, ddof: int, requires_means: bool
) -> _GroupSummaries:
    group_counts = read_finite_vector(counts, "counts")
    arguments = {"counts": counts, "variances": variances, "means": means}
    check_same_rows([Sample(values, name) for name, values in arguments.items() if values is not None])
    group_variances = as_vector(as_numbers(variances, "variances"), "variances")
    group_variances = np.where(group_counts <= ddof, 0, group_variances)  # pandas gives NaN for a group of one
    group_variances = read_finite_vector(group_variances, "variances")
    if not len(group_counts) or group_counts.min() < 1 or group_variances.min() < 0:
        raise ValueError("counts must be at least 1, and variances at least 0.")
    if requires_means and means is None:
        raise TypeError("combined=True needs the groups' means too.")
    return _GroupSummaries(
        counts=group_counts,
        means=read_finite_vector(means, "means", len(group_counts)) if requires_means else np.empty(0),
        sums_of_squares=np.maximum(group_counts - ddof, 0) * group_variances,
    )
