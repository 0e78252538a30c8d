"""Marginal and conditional permutations of columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from hedgerow._data import Table
from hedgerow._data.arrays import find_missing
from hedgerow._data.feature_matrix import FeatureMatrix, get_columns, take_rows
from hedgerow._forest.builder import fit_forest
from hedgerow._forest.parameters import ForestParameters
from hedgerow._forest.targets import read_regression_targets
from hedgerow._utils.random import create_seed
from hedgerow._utils.types import Array, FloatArray, IntArray

# Heuristics for conditional permutations.
_N_NEIGHBORS = 5  # a row's values come from one of this many rows
_N_EMBEDDING_DIMENSIONS = 4  # low enough for a k-d tree
_TIE_BREAK_STD = 1e-9  # without jitter, tied rows would all have the same few neighbors
# One auxiliary forest is fitted for each column group, so it is small.
_N_TREES = 30
_MIN_SAMPLES_LEAF = 3
_MAX_SAMPLES = 20_000
_MIN_SPLIT_CANDIDATES = 8


class Permutation(NamedTuple):
    features: FeatureMatrix  # with the columns of every group permuted
    # The row that supplies each row's values: (n_rows, n_groups), or (n_rows, 1) if it is the same for all groups.
    source_rows: IntArray


def generate_marginal_permutations(table: Table, n_repeats: int, seed: int) -> Iterator[Permutation]:
    rng = np.random.default_rng(seed)
    for _ in range(n_repeats):
        source_rows = draw_derangement(table.n_rows, rng)
        yield Permutation(take_rows(table.features, source_rows), source_rows[:, None])


def generate_conditional_permutations(
    table: Table, column_groups: Sequence[Sequence[int]], units: IntArray, *, n_repeats: int, seed: int, n_threads: int
) -> Iterator[Permutation]:
    """A row takes a group's values from a random one of its nearest neighbors, given the other columns."""
    rng = np.random.default_rng([seed, column_groups[0][0]])  # a separate stream for each batch of groups
    neighbors_by_group = [_find_conditional_neighbors(table, group, units, rng, n_threads) for group in column_groups]
    rows = np.arange(table.n_rows)
    for _ in range(n_repeats):
        columns = list(get_columns(table.features))
        source_rows_by_group = []
        for group, neighbors in zip(column_groups, neighbors_by_group, strict=True):
            source_rows = neighbors[rows, rng.integers(neighbors.shape[1], size=table.n_rows)]
            source_rows_by_group.append(source_rows)
            for column in group:
                columns[column] = columns[column][source_rows]
        yield Permutation(tuple(columns), np.column_stack(source_rows_by_group))


def draw_derangement(n_rows: int, rng: np.random.Generator) -> IntArray:
    """Return a random cyclic permutation. A fixed point would keep its values, and bias the importance toward 0."""
    order = rng.permutation(n_rows)
    source_rows = np.empty_like(order)
    source_rows[order] = np.roll(order, 1)
    return source_rows


def _find_conditional_neighbors(
    table: Table, group: Sequence[int], units: IntArray, rng: np.random.Generator, n_threads: int
) -> IntArray:
    """Return (n_rows, n_neighbors): the rows for which the other columns predict the most similar values of `group`."""
    embedding = _embed_columns(table, group, rng)
    parameters = ForestParameters(
        n_estimators=_N_TREES,
        min_samples_leaf=_MIN_SAMPLES_LEAF,
        max_samples=min(int(units.max()) + 1, _MAX_SAMPLES),
        max_features=max(table.n_columns // 2, _MIN_SPLIT_CANDIDATES),
        seed=create_seed("rng", rng),
        n_threads=n_threads,
    )
    targets = read_regression_targets(embedding, table.n_rows)
    forest = fit_forest(table.drop_columns(group), targets, parameters, groups=units).forest
    # An out-of-bag prediction does not depend on the row's values of `group`. So if the group is independent of the
    # other columns, its permutation is unrestricted.
    predictions = np.nan_to_num(forest.predict_out_of_bag(n_threads))
    predictions += _TIE_BREAK_STD * rng.normal(size=predictions.shape)
    neighbor_ranks = list(range(2, min(_N_NEIGHBORS + 1, table.n_rows) + 1))  # rank 1 is the row itself
    _, neighbors = KDTree(predictions).query(predictions, neighbor_ranks, workers=n_threads)
    return np.asarray(neighbors, dtype=np.int32)


def _embed_columns(table: Table, group: Sequence[int], rng: np.random.Generator) -> FloatArray:
    """Return regression targets for the columns, reduced by a random projection if there are too many."""
    columns = get_columns(table.features)
    embeddings = []
    for column in group:
        if table.schema.get_encoding(column).uses_subset_splits:
            embeddings.append(_embed_categories(columns[column], rng))
        else:
            embeddings.append(_embed_ranks(columns[column]))
    embedding = np.column_stack(embeddings)
    if embedding.shape[1] <= _N_EMBEDDING_DIMENSIONS:
        return embedding
    projection = rng.normal(size=(embedding.shape[1], _N_EMBEDDING_DIMENSIONS))
    return np.asarray(np.einsum("nj,jk->nk", embedding, projection))


def _embed_categories(codes: Array, rng: np.random.Generator) -> FloatArray:
    """Map each category to a random point."""
    categories, indices = np.unique(codes, return_inverse=True)
    points = rng.random((len(categories), _N_EMBEDDING_DIMENSIONS))
    return np.asarray(points[indices] / np.sqrt(_N_EMBEDDING_DIMENSIONS))


def _embed_ranks(values: Array) -> FloatArray:
    """Return midranks in [0, 1], since trees depend only on order, and an indicator of any missing values."""
    _, indices, counts = np.unique(values, return_inverse=True, return_counts=True)
    is_missing = find_missing(values)
    n_observed = max(int(np.count_nonzero(~is_missing)), 1)
    midranks = (counts.cumsum() - counts / 2)[indices] / n_observed
    midranks = np.where(is_missing, 0.5, midranks)
    return np.column_stack([midranks, is_missing] if is_missing.any() else [midranks])
