"""Recognition of a forest's training rows among queries, so that they can be evaluated out of bag.

Two rows match if they have equal y and fall in the same leaves. That needs no copy of X, and tolerates slight rounding.
"""

import numpy as np
from numpy.typing import NDArray

from hedgerow._data.feature_matrix import FeatureMatrix, count_rows
from hedgerow._forest.fitted import FittedForest
from hedgerow._utils.types import FloatArray, IntArray

type Hashes = NDArray[np.uint64]

# 2**64 divided by the golden ratio, as in Fibonacci hashing.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Heuristic: the leaves in this many trees identify a row.
_HASHED_TREE_COUNT = 12
# Leaves are hashed in batches of about this many indices, to bound memory.
_LEAF_INDICES_PER_BATCH = 2**18
# The top bits of a hash index a bitmap, which rejects most rows before a binary search.
_BITMAP_BITS = 20
# Heuristic: the match rate must exceed the chance rate by this many standard errors, plus a fixed margin.
_MATCH_Z_SCORE = 4

# Heuristics for detecting duplicated rows. A value of y that occurs in over 1% of the rows, and in over 4 rows, is
# taken to be a discrete value rather than a duplicate.
_ROWS_PER_ALLOWED_REPEAT = 100
_MIN_ALLOWED_REPEATS = 4
# No leaves are computed unless at least one row in this many has a repeated y.
_ROWS_PER_REPEATED_TARGET = 20
# If rows with equal leaves agree on y less often than this, their agreement is attributed to chance.
_MIN_TARGET_AGREEMENT = 0.8


def match_training_rows(
    forest: FittedForest, features: FeatureMatrix, y: FloatArray, n_threads: int
) -> IntArray | None:
    """Return the index of the training row that equals each row, or -1. Return None if chance explains the matches."""
    if not forest.has_training_rows:
        return None
    n_rows = count_rows(features)
    n_training_rows = len(forest.y)
    if forest.has_equal_features(features):
        return np.arange(n_rows)
    leaf_hashes = hash_leaves(forest, features, n_threads)
    if n_rows == n_training_rows and np.array_equal(leaf_hashes, hash_leaves(forest, None, n_threads)):
        return np.arange(n_rows)

    # Only these training rows can match, so the others need no tree traversal.
    candidates = _find_rows_with_targets(forest.y, y)
    if not len(candidates):
        return None
    candidate_leaf_hashes = hash_leaves(forest.take_training_rows(candidates), None, n_threads)
    candidate_hashes = _mix_targets(candidate_leaf_hashes, forest.y[candidates])
    candidate_indices = match_hashes(_mix_targets(leaf_hashes, y), candidate_hashes)
    matches = np.where(candidate_indices >= 0, candidates[candidate_indices], -1)
    if n_rows == n_training_rows and np.array_equal(np.sort(matches), np.arange(n_training_rows)):
        return matches

    unit_indices = forest.sampling.unit_indices
    candidate_units = unit_indices[candidates] if len(unit_indices) else candidates
    chance_rate = _estimate_chance_match_rate(candidate_hashes, candidate_units)
    standard_error = np.sqrt(chance_rate * (1 - chance_rate) * (1 / n_rows + 1 / n_training_rows))
    margin = _MATCH_Z_SCORE * standard_error + min(chance_rate, 1 - chance_rate) / 2
    return matches if np.mean(matches >= 0) > chance_rate + margin else None


def estimate_duplicate_fraction(forest: FittedForest, n_threads: int) -> float:
    """Return the fraction of a regression forest's training rows that duplicate another row."""
    n_rows = len(forest.y)
    _, target_codes, target_counts = np.unique(_hash_targets(forest.y), return_inverse=True, return_counts=True)
    repeat_counts = target_counts[target_codes]
    max_repeats = max(n_rows // _ROWS_PER_ALLOWED_REPEAT, _MIN_ALLOWED_REPEATS)
    is_candidate = forest.sampling.find_eligible_rows(n_rows) & (repeat_counts <= max_repeats)
    if np.count_nonzero(repeat_counts[is_candidate] > 1) < n_rows / _ROWS_PER_REPEATED_TARGET:
        return 0.0
    leaf_hashes = hash_leaves(forest, None, n_threads)[is_candidate]
    n_repeated_leaves = _count_repeats(leaf_hashes)
    n_duplicates = _count_repeats(_mix_targets(leaf_hashes, forest.y[is_candidate]))
    return n_duplicates / n_rows if n_duplicates > _MIN_TARGET_AGREEMENT * n_repeated_leaves else 0.0


def hash_leaves(
    forest: FittedForest, features: FeatureMatrix | None, n_threads: int, n_trees: int = _HASHED_TREE_COUNT
) -> Hashes:
    """Hash each row's leaves in the first `n_trees` trees. `features=None` selects the training rows."""
    n_rows = len(forest.y) if features is None else count_rows(features)
    n_trees = min(n_trees, forest.n_members)
    batch_size = max(_HASHED_TREE_COUNT, _LEAF_INDICES_PER_BATCH // n_rows)
    hashes = np.zeros(n_rows, np.uint64)
    for first_tree in range(0, n_trees, batch_size):
        end_tree = min(first_tree + batch_size, n_trees)
        if features is None:
            leaves = forest.find_training_leaves(first_tree, end_tree, n_threads)
        else:
            leaves = forest.trees.find_leaves(features, first_tree, end_tree, n_threads)
        hashes = _mix_integers(hashes, leaves)
    return hashes


def match_hashes(queries: Hashes, references: Hashes) -> IntArray:
    """Return an index into `references` for each query, or -1. Equal queries cycle through their equal references."""
    query_order = np.argsort(queries, kind="stable")
    reference_order = np.argsort(references, kind="stable")
    sorted_queries = queries[query_order]
    sorted_references = references[reference_order]
    starts = np.searchsorted(sorted_references, sorted_queries)
    match_counts = np.searchsorted(sorted_references, sorted_queries, side="right") - starts
    occurrence_indices = np.arange(len(queries)) - np.searchsorted(sorted_queries, sorted_queries)
    sorted_indices = starts + occurrence_indices % np.maximum(match_counts, 1)
    matches = np.empty(len(queries), np.intp)
    matches[query_order] = np.where(match_counts > 0, reference_order.take(sorted_indices, mode="clip"), -1)
    return matches


def _find_rows_with_targets(training_y: FloatArray, y: FloatArray) -> IntArray:
    """Return the indices of the rows of `training_y` that also occur in `y`."""
    query_hashes = np.unique(_hash_targets(y))
    training_hashes = _hash_targets(training_y)
    shift = np.uint64(64 - _BITMAP_BITS)
    bitmap = np.zeros(2**_BITMAP_BITS, dtype=bool)
    bitmap[query_hashes >> shift] = True
    rows = np.flatnonzero(bitmap[training_hashes >> shift])
    row_hashes = training_hashes[rows]
    is_match = query_hashes.take(query_hashes.searchsorted(row_hashes), mode="clip") == row_hashes
    return np.asarray(rows[is_match])


def _estimate_chance_match_rate(hashes: Hashes, units: IntArray) -> float:
    """Return the fraction of training rows that match a row of another sampling unit. New rows match about as often."""
    _, codes, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    first_rows = np.argsort(codes, kind="stable")[counts.cumsum() - counts]
    is_in_other_unit = units != units[first_rows][codes]
    spans_several_units = np.bincount(codes, is_in_other_unit) > 0
    return float(np.mean(spans_several_units[codes]))


def _count_repeats(hashes: Hashes) -> int:
    return len(hashes) - len(np.unique(hashes))


def _hash_targets(y: FloatArray) -> Hashes:
    return _mix_targets(np.zeros(len(y), np.uint64), y)


def _mix_targets(hashes: Hashes, y: FloatArray) -> Hashes:
    """Mix in y, rounded to the precision of float32 but with the range of float64."""
    mantissas, exponents = np.frexp(y.T + 0.0)  # adding 0 converts -0 to 0
    rounded = np.ldexp(mantissas.astype(np.float32).astype(np.float64), exponents)
    return _mix_integers(hashes, rounded.view(np.uint64))


def _mix_integers(hashes: Hashes, vectors: NDArray[np.uint32] | NDArray[np.uint64]) -> Hashes:
    """Mix in `vectors`, of shape (n_vectors, n_rows)."""
    for vector in vectors:
        hashes = hashes + vector
        hashes ^= hashes >> np.uint64(32)
        hashes *= _HASH_MULTIPLIER
    return hashes
