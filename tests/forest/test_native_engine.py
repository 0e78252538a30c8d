"""The forest engine's extension points: prepared tables, tasks, and nodes as arrays."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgerow import _core

ROW_COUNT = 300
TREE_COUNT = 4
CATEGORICAL_COLUMN = 2


@pytest.fixture
def columns(rng):
    """Return a numeric column, one with missing values, and a categorical one."""
    with_missing = np.where(rng.random(ROW_COUNT) < 0.1, np.nan, rng.random(ROW_COUNT))
    codes = rng.choice(np.array([-1, 0, 3, 7, 90], np.int32), ROW_COUNT)
    return rng.random(ROW_COUNT), with_missing, codes


@pytest.fixture
def y(rng, columns):
    return (columns[0] + (columns[CATEGORICAL_COLUMN] % 3 == 0) + rng.normal(0, 0.1, ROW_COUNT))[:, None]


def prepare_table(columns):
    return _core.PreparedTable(columns, categorical_columns=[CATEGORICAL_COLUMN])


def create_sampler():
    return _core.RowSampler(n_rows=ROW_COUNT, seed=1, n_draws=ROW_COUNT, n_units=ROW_COUNT)


def fit_forest(table, y, *, weights=None, criterion=_core.Criterion.SQUARED_ERROR, **options):
    task = _core.ForestTask(_core.Targets(y, weights=weights), criterion)
    parameters = _core.TreeParameters(max_tree_features=3, max_features=2, **options)
    return _core.fit_forest(table, task, create_sampler(), parameters, n_trees=TREE_COUNT, n_threads=1)


def find_leaf(nodes, tree, row):
    """Traverse the exported arrays, and return the leaf's index in them."""
    root = nodes.tree_offsets[tree]
    node = root
    while nodes.feature[node] >= 0:
        value = row[nodes.feature[node]]
        if nodes.is_categorical[node]:
            right_categories = nodes.categories[nodes.category_offsets[node] : nodes.category_offsets[node + 1]]
            goes_left = nodes.missing_go_to_left[node] if value < 0 else value not in right_categories
        else:
            goes_left = nodes.missing_go_to_left[node] if np.isnan(value) else value <= nodes.threshold[node]
        node = root + (nodes.children_left[node] if goes_left else nodes.children_right[node])
    return node


def test_concurrent_fits_on_a_shared_table_equal_separate_fits(rng, columns, y):
    configurations = [
        {"y": y},
        {"y": y**2, "weights": rng.random(ROW_COUNT), "max_depth": 4},
        {"y": y, "splitter": _core.SplitterKind.RANDOM},
        {"y": -y, "criterion": _core.Criterion.ABSOLUTE_ERROR, "min_samples_leaf": 5},
    ]
    table = prepare_table(columns)
    with ThreadPoolExecutor(2) as executor:
        forests = list(executor.map(lambda options: fit_forest(table, **options), configurations))
    for forest, options in zip(forests, configurations, strict=True):
        expected = fit_forest(prepare_table(columns), **options)
        assert_array_equal(forest.get_state()["nodes"][0], expected.get_state()["nodes"][0])


def test_inputs_keep_their_arrays_alive(columns, y):
    table = prepare_table(tuple(column.copy() for column in columns))
    task = _core.ForestTask(_core.Targets(y.tolist()), _core.Criterion.SQUARED_ERROR)
    gc.collect()
    parameters = _core.TreeParameters(max_tree_features=3, max_features=2)
    forest = _core.fit_forest(table, task, create_sampler(), parameters, n_trees=TREE_COUNT, n_threads=1)
    assert_array_equal(forest.predict(columns), fit_forest(prepare_table(columns), y).predict(columns))


@pytest.mark.parametrize("criterion", list(_core.Criterion))
def test_a_criterion_accepts_either_real_targets_or_classes(criterion):
    y = np.array([[0.0], [1.0]])
    real_targets = _core.Targets(y)
    class_targets = _core.Targets(y, n_classes=[2])
    is_classification = criterion in (_core.Criterion.GINI, _core.Criterion.ENTROPY)
    _core.ForestTask(class_targets if is_classification else real_targets, criterion)
    with pytest.raises(ValueError, match="criterion is for"):
        _core.ForestTask(real_targets if is_classification else class_targets, criterion)


@pytest.mark.parametrize("value", [0, 99, "gini"])
def test_enums_are_not_accepted_by_position_or_name(value):
    with pytest.raises(TypeError):
        _core.ForestTask(_core.Targets(np.zeros((2, 1))), value)
    with pytest.raises(TypeError):
        _core.TreeParameters(max_tree_features=1, max_features=1, splitter=value)


def test_a_warm_start_requires_the_key_encodings_of_the_initial_forest(columns, y):
    forest = fit_forest(prepare_table(columns), y)
    task = _core.ForestTask(_core.Targets(y), _core.Criterion.SQUARED_ERROR)
    parameters = _core.TreeParameters(max_tree_features=3, max_features=2)
    numeric_table = _core.PreparedTable(columns)
    with pytest.raises(ValueError, match="same initial_forest"):
        _core.fit_forest(
            numeric_table, task, create_sampler(), parameters, n_trees=5, n_threads=1, initial_forest=forest
        )


def test_exported_nodes_reproduce_the_predictions(columns, y):
    forest = fit_forest(prepare_table(columns), y, max_depth=5)
    nodes = forest.export_nodes()
    rows = np.column_stack(columns)[:40]
    leaves = np.array([[find_leaf(nodes, tree, row) for row in rows] for tree in range(TREE_COUNT)])
    assert nodes.is_categorical.any()
    assert_array_equal(leaves - nodes.tree_offsets[:-1, None], forest.find_leaves(columns)[:, :40])
    assert_allclose(nodes.value[leaves].mean(axis=0), forest.predict(columns)[:40])


def test_exported_arrays_are_read_only_and_outlive_the_forest(columns, y):
    thresholds = fit_forest(prepare_table(columns), y).export_nodes(1, 2).threshold
    gc.collect()
    nodes = fit_forest(prepare_table(columns), y).export_nodes()
    assert_array_equal(thresholds, nodes.threshold[nodes.tree_offsets[1] : nodes.tree_offsets[2]])
    with pytest.raises(ValueError, match="read-only"):
        thresholds[0] = 0


def test_node_totals_sum_the_in_bag_rows(columns, y):
    forest = fit_forest(prepare_table(columns), y, min_samples_leaf=3)
    nodes = forest.export_nodes()
    training_set = _core.TrainingSet(forest, _core.Targets(y), create_sampler(), X=columns)
    draw_counts = create_sampler().draw_counts(0, TREE_COUNT, n_threads=1)
    leaves = (forest.find_leaves(columns) + nodes.tree_offsets[:-1, None]).ravel()
    is_leaf = nodes.feature < 0
    for totals, row_values in [
        (training_set.compute_node_weights(n_threads=1), draw_counts),
        (training_set.count_node_samples(n_threads=1), draw_counts > 0),
    ]:
        assert_array_equal(totals[is_leaf], np.bincount(leaves, row_values.ravel(), len(totals))[is_leaf])
        assert_array_equal(totals[nodes.tree_offsets[:-1]], row_values.sum(axis=1))
