import enum
from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hedgerow._data.feature_matrix import FeatureMatrix
from hedgerow._utils.types import FloatArray
from hedgerow.kernels._program import Instruction

instruction_set: str
compiler: str

# The forest engine. A `FeatureMatrix` is a 2-D array, a tuple of 1-D columns, or a sparse matrix in CSR form.
# A prediction has one *channel* for each real output, or for each class of each output.
# The *stored channels* are the same, except that one output of at most two classes stores only the second class.

type _UInt32Array = NDArray[np.uint32]
type _Int64Array = NDArray[np.int64]
type _IntArray = NDArray[np.integer[Any]]
type _Mask = NDArray[np.bool_]

MAX_FOREST_ROWS: int
MAX_PERMUTATION_GROUPS: int

class Criterion(enum.Enum):
    SQUARED_ERROR = 0
    ABSOLUTE_ERROR = 1
    POISSON = 2
    GINI = 3
    ENTROPY = 4

class SplitterKind(enum.Enum):
    BEST = 0
    RANDOM = 1

class LeafModelKind(enum.Enum):
    LINEAR = 0
    POOLED = 1
    LOGISTIC = 2
    NAIVE_BAYES = 3

# The columns of LocalErrorModel's statistics. The quantiles start at FIRST_QUANTILE.
class LocalStatistic(enum.IntEnum):
    MEAN = 0
    TREE_STD = 1
    TREE_COUNT = 2
    MEAN_ABSOLUTE_ERROR = 3
    NEGATIVE_RMS_ERROR = 4
    POSITIVE_RMS_ERROR = 5
    FIRST_QUANTILE = 6

# Targets, ForestTask, RowSampler, TreeParameters, PreparedTable and TrainingSet view their arrays, keep them alive, and
# cannot be pickled.
class Targets:
    # y is (n_rows, n_outputs), of values or of channels. Empty or None weights are equal. Impurities are of y / scale.
    def __init__(
        self,
        y: FloatArray,
        *,
        n_classes: Sequence[int] = ...,
        weights: FloatArray | None = None,
        balance_each_tree: bool = False,
        scale: float = 1.0,
    ) -> None: ...

class ForestTask:
    def __init__(self, targets: Targets, criterion: Criterion) -> None: ...

class RowSampler:
    # n_draws=0 takes every unit once. unit_of_row and retention may be empty or None.
    def __init__(
        self,
        *,
        n_rows: int,
        seed: int,
        n_draws: int,
        n_units: int,
        unit_of_row: _UInt32Array | None = None,
        is_honest: bool = False,
        retention: NDArray[np.float32] | None = None,
    ) -> None: ...
    # (end_tree - first_tree, n_rows)
    def draw_counts(self, first_tree: int, end_tree: int, n_threads: int) -> _UInt32Array: ...

class TreeParameters:
    # None is no limit. min_impurity_decrease and ccp_alpha are impurities of y / Targets.scale.
    def __init__(
        self,
        *,
        max_tree_features: int,
        max_features: int,
        splitter: SplitterKind = ...,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int = 2,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Sequence[int] = ...,
    ) -> None: ...

# What depends on X alone. The first fit that needs ranks or keys computes them, and later fits reuse them until the
# table is released. Give at most one of initial_forest (a warm start) and key_encodings (a state's "codings").
class PreparedTable:
    def __init__(
        self,
        X: FeatureMatrix,
        *,
        categorical_columns: Sequence[int] = ...,
        initial_forest: Forest | None = None,
        key_encodings: NDArray[np.void] | None = None,
    ) -> None: ...
    @property
    def n_rows(self) -> int: ...
    @property
    def n_columns(self) -> int: ...

# Returns a new forest of n_trees trees, which starts with those of initial_forest. Tree i is seeded by tree_offset + i.
def fit_forest(
    table: PreparedTable,
    task: ForestTask,
    sampler: RowSampler,
    parameters: TreeParameters,
    *,
    n_trees: int,
    n_threads: int,
    tree_offset: int = 0,
    initial_forest: Forest | None = None,
    report_progress: Callable[[int], object] | None = None,
) -> Forest: ...
def build_random_partitions(
    X: FloatArray, sampler: RowSampler, *, n_outputs: int, n_trees: int, depth: int, is_centered: bool, n_threads: int
) -> Forest: ...

# Read-only arrays with an entry for each node. Tree t has the nodes tree_offsets[t]:tree_offsets[t + 1].
class NodeArrays:
    @property
    def tree_offsets(self) -> _Int64Array: ...
    @property
    def children_left(self) -> _Int64Array: ...  # within the tree; -1 at a leaf
    @property
    def children_right(self) -> _Int64Array: ...
    @property
    def feature(self) -> _Int64Array: ...  # -1 at a leaf
    @property
    def threshold(self) -> FloatArray: ...  # NaN at a leaf or a categorical split
    @property
    def missing_go_to_left(self) -> _Mask: ...
    @property
    def is_categorical(self) -> _Mask: ...
    @property
    def category_offsets(self) -> _Int64Array: ...  # (n_nodes + 1,)
    @property
    def categories(
        self,
    ) -> _UInt32Array: ...  # categories[category_offsets[i]:category_offsets[i + 1]] go right at node i
    @property
    def value(self) -> FloatArray: ...  # (n_nodes, n_channels); NaN at a split

# end_tree=None is n_trees.
class Forest:
    def __init__(self, state: dict[str, Any]) -> None: ...
    def get_state(self) -> dict[str, Any]: ...
    @property
    def n_trees(self) -> int: ...
    @property
    def n_columns(self) -> int: ...
    def get_node_counts(self) -> list[int]: ...
    def find_used_columns(self) -> _Mask: ...
    def sum_importances(self, first_tree: int = 0, end_tree: int | None = None) -> FloatArray: ...
    # (n_rows, n_channels)
    def predict(
        self, X: FeatureMatrix, first_tree: int = 0, end_tree: int | None = None, n_threads: int = 1
    ) -> FloatArray: ...
    # (n_trees, n_outputs, n_rows), of values or class indices
    def predict_per_tree(self, X: FeatureMatrix, n_threads: int) -> FloatArray: ...
    # (n_trees, n_rows, n_stored_channels)
    def predict_leaf_values(self, X: FeatureMatrix, n_threads: int) -> FloatArray: ...
    # (end_tree - first_tree, n_rows)
    def find_leaves(
        self, X: FeatureMatrix, first_tree: int = 0, end_tree: int | None = None, n_threads: int = 1
    ) -> _UInt32Array: ...
    # The indices and indptr of a CSR matrix.
    def find_decision_paths(self, X: FeatureMatrix, n_threads: int) -> tuple[_IntArray, _Int64Array]: ...
    def encode_positions(self, X: FeatureMatrix, n_threads: int) -> NDArray[np.uint8]: ...
    # (column, rows or None if dense, values) for each column that a split reads.
    def decode_positions(
        self, positions: NDArray[np.uint8], n_rows: int, n_threads: int
    ) -> list[tuple[int, _UInt32Array | None, NDArray[Any]]]: ...
    def export_nodes(self, first_tree: int = 0, end_tree: int | None = None) -> NodeArrays: ...

class TrainingSet:
    # Give exactly one of X and leaf_indices, which is (n_trees, n_rows).
    def __init__(
        self,
        forest: Forest,
        targets: Targets,
        sampler: RowSampler,
        *,
        X: FeatureMatrix | None = None,
        leaf_indices: NDArray[np.unsignedinteger[Any]] | None = None,
    ) -> None: ...
    # (n_rows, n_channels)
    def predict_out_of_bag(self, n_threads: int) -> FloatArray: ...
    # (n_trees,). y is (n_rows, n_outputs), of values or class indices.
    def compute_error_curve(self, y: FloatArray, n_threads: int) -> FloatArray: ...
    # (n_trees, len(rows)): stored channel channels[i] of the leaf of training row rows[i].
    def gather_leaf_values(self, rows: _IntArray, channels: _IntArray, n_threads: int) -> FloatArray: ...
    # For each node, in the order of export_nodes(): the weight, and the number, of the distinct in-bag rows.
    def compute_node_weights(self, n_threads: int) -> FloatArray: ...
    def count_node_samples(self, n_threads: int) -> _Int64Array: ...

class LocalErrorModel:
    # (n_rows, LocalStatistic.FIRST_QUANTILE + len(quantile_levels))
    def compute_statistics(self, X: FeatureMatrix, n_threads: int) -> FloatArray: ...

# Also returns the out-of-bag statistics of calibration_rows. An error counts for at most max_error.
def fit_local_error_model(
    training_set: TrainingSet,
    *,
    output: int,
    y: FloatArray,
    weights: FloatArray,
    residuals: FloatArray,
    max_error: float,
    quantile_levels: FloatArray,
    calibration_rows: _IntArray,
    n_threads: int,
) -> tuple[LocalErrorModel, FloatArray]: ...

# counts is (n_units, n_members), and predictions is (n_members, n_queries).
def compute_count_gram(counts: NDArray[Any], in_bag_bonus: float, mean_score: float, n_threads: int) -> FloatArray: ...
def compute_prediction_gram(predictions: FloatArray, n_threads: int) -> FloatArray: ...

# (2, n_queries): the standard deviations between members, and the quadratic forms.
def compute_quadratic_forms(predictions: FloatArray, gram: FloatArray, n_threads: int) -> FloatArray: ...

# compute_matrix returns the values, column indices and row lengths of a CSR matrix.
class ForestWeights:
    def __init__(self, training_set: TrainingSet, n_threads: int) -> None: ...
    def compute_matrix(
        self, X: FeatureMatrix, top_k: int, is_square: bool, n_threads: int
    ) -> tuple[FloatArray, NDArray[np.int32], _Int64Array]: ...
    def compute_quantiles(
        self, X: FeatureMatrix, y: FloatArray, quantile_levels: FloatArray, n_threads: int
    ) -> FloatArray: ...

class Proximities:
    def __init__(self, forest: Forest, X: FeatureMatrix, n_threads: int) -> None: ...
    def compute_matrix(
        self, X: FeatureMatrix, top_k: int, is_square: bool, n_threads: int
    ) -> tuple[FloatArray, NDArray[np.int32], _Int64Array]: ...

class LeafModels:
    def __init__(
        self, training_set: TrainingSet, design: FloatArray, columns: Sequence[int], kind: LeafModelKind, n_threads: int
    ) -> None: ...
    @staticmethod
    def from_state(
        forest: Forest, n_features: int, kind: LeafModelKind, has_model: NDArray[np.uint8], coefficients: FloatArray
    ) -> LeafModels: ...
    # has_model and coefficients
    def get_state(self) -> tuple[NDArray[np.uint8], FloatArray]: ...
    # leaf_indices is (n_trees, n_rows), and the result is (n_trees, n_rows, n_values).
    def predict(self, leaf_indices: _UInt32Array, design: FloatArray, n_threads: int) -> FloatArray: ...

class TreeExplainer:
    def __init__(self, training_set: TrainingSet, n_threads: int) -> None: ...
    @property
    def tree_means(self) -> list[list[float]]: ...
    @property
    def max_path_columns(self) -> int: ...
    # (n_rows, n_columns, n_stored_channels)
    def compute_shapley_values(
        self, X: FeatureMatrix, quadrature_points: FloatArray, quadrature_weights: FloatArray, n_threads: int
    ) -> FloatArray: ...
    # (n_columns, n_blocks). tree_mask is (n_trees, n_rows), and None selects every tree for every row.
    def compute_corrected_impurity(
        self, X: FeatureMatrix, targets: Targets, tree_mask: _Mask | None, block_of_row: _IntArray, n_threads: int
    ) -> FloatArray: ...

# (n_rows, n_groups, n_stored_channels)
def sum_permutation_changes(
    forest: Forest,
    X: FeatureMatrix,
    X_permuted: FeatureMatrix,
    group_of_column: _IntArray,
    tree_mask: _Mask | None,
    n_threads: int,
) -> FloatArray: ...
def load_lapack() -> None: ...
def configure_blas_threads(max_concurrent_calls: int, accessors: Sequence[Sequence[int]]) -> None: ...

# Kernels

class KernelDerivatives(enum.Enum):
    NONE = 0
    PARAMETERS = 1
    INPUTS = 2

class DifferentialOperator(enum.IntEnum):
    GRADIENT = 0
    CURL_FREE = 1
    DIVERGENCE_FREE = 2

@final
class NativeKernel:
    def __init__(self, instructions: Sequence[Instruction], n_dimensions: int) -> None: ...
    @property
    def has_state_space_form(self) -> bool: ...
    def compute_matrix(
        self, parameters: Sequence[float], X: FloatArray, Y: FloatArray | None, n_threads: int
    ) -> FloatArray: ...
    def compute_diagonal(self, parameters: Sequence[float], X: FloatArray, include_white_noise: bool) -> FloatArray: ...

def apply_cos_2pi(values: FloatArray) -> None: ...

# Gaussian process data and solvers

def sample_neighbor_clusters(points: FloatArray, sample_size: int, seed: int, n_threads: int) -> NDArray[np.uint32]: ...

@final
class NeighborGraph:
    def __init__(self, points: FloatArray, axes: FloatArray, n_neighbors: int, n_threads: int) -> None: ...
    def get_ordering(self) -> NDArray[np.uint32]: ...
    def get_neighborhood(self, index: int) -> NDArray[np.uint32]: ...

def get_likelihood_names() -> list[str]: ...

@final
class Observations:
    def __init__(
        self,
        points: FloatArray,
        trend_basis: FloatArray,
        y: FloatArray,
        replicate_counts: FloatArray | None = None,
        within_sum_squares: FloatArray | None = None,
        noise_variances: FloatArray | None = None,
    ) -> None: ...
    def set_likelihood(
        self, name: str, n_parameters: int, y: FloatArray, offsets: FloatArray | None, row_starts: NDArray[np.integer]
    ) -> None: ...
    def create_dense_model(self, kernel: NativeKernel) -> GaussianProcessModel: ...
    def create_state_space_model(self, kernel: NativeKernel) -> GaussianProcessModel: ...
    def create_vecchia_model(
        self, kernel: NativeKernel, graph: NeighborGraph, n_prediction_neighbors: int
    ) -> GaussianProcessModel: ...
    def create_inducing_model(self, kernel: NativeKernel, inducing_points: FloatArray) -> GaussianProcessModel: ...

# Gaussian process hyperparameters

@final
class FreeParameter:
    def __init__(
        self,
        *,
        index: int,
        log_lower: float,
        log_upper: float,
        box_cox_power: float,
        log_prior_median: float,
        prior_scale: float,
        log_prior: Callable[[float], tuple[float, float, float]] | None = None,
    ) -> None: ...
    @property
    def index(self) -> int: ...
    @property
    def log_lower(self) -> float: ...
    @property
    def log_upper(self) -> float: ...
    @property
    def box_cox_power(self) -> float: ...
    @property
    def log_prior_median(self) -> float: ...
    @property
    def prior_scale(self) -> float: ...
    @property
    def has_custom_prior(self) -> bool: ...

@final
class HyperparameterSpace:
    def __init__(
        self,
        *,
        values: Sequence[float],
        free_parameters: Sequence[FreeParameter],
        profile_scale: bool = False,
        integrate_trend: bool = False,
        jitter: float = 0.0,
    ) -> None: ...

@final
class OptimizerOptions:
    def __init__(self, *, initial_radius: float, tolerance: float, min_objective_value: float = ...) -> None: ...
    @property
    def initial_radius(self) -> float: ...
    @property
    def tolerance(self) -> float: ...
    @property
    def min_objective_value(self) -> float: ...

@final
class LocalOptimum:
    @property
    def log_parameters(self) -> list[float]: ...
    @property
    def objective_value(self) -> float: ...

@final
class HyperparameterFit:
    @property
    def values(self) -> list[float]: ...
    @property
    def scale(self) -> float: ...
    @property
    def log_likelihood(self) -> float: ...

@final
class SamplerOptions:
    def __init__(self, *, n_chains: int, n_warmup: int, n_draws: int, use_gradients: bool, seed: int) -> None: ...

# Gaussian process models

@final
class GaussianProcessModel:
    def clone_with_kernel(self, kernel: NativeKernel) -> GaussianProcessModel: ...
    def clone_with_prediction_neighbors(self, n_prediction_neighbors: int) -> GaussianProcessModel: ...
    def reuse_factorization(self, previous: GaussianProcessModel) -> None: ...
    def compute_conditional_variances(self, rows: Sequence[int], n_neighbors: int, n_threads: int) -> FloatArray: ...
    def condition(self, hyperparameters: Sequence[float], scale: float, jitter: float, n_threads: int) -> float: ...
    def compute_likelihood_derivatives(
        self,
        hyperparameters: Sequence[float],
        profile_scale: bool,
        integrate_trend: bool,
        jitter: float,
        n_threads: int,
    ) -> tuple[float, FloatArray, FloatArray]: ...
    def maximize_from_each_start(
        self,
        space: HyperparameterSpace,
        starts: Sequence[Sequence[float]],
        options: OptimizerOptions,
        n_threads: int,
        report_progress: Callable[[int], object] | None = None,
    ) -> list[LocalOptimum]: ...
    def maximize_from_best_start(
        self,
        space: HyperparameterSpace,
        starts: Sequence[Sequence[float]],
        options: OptimizerOptions,
        n_threads: int,
        report_progress: Callable[[int], object] | None = None,
    ) -> HyperparameterFit: ...
    def sample_hyperparameters(
        self,
        space: HyperparameterSpace,
        mode: Sequence[float],
        options: SamplerOptions,
        n_threads: int,
        report_progress: Callable[[int], object] | None = None,
    ) -> FloatArray: ...
    def compute_pseudo_observations(self, refine: bool, n_threads: int) -> tuple[FloatArray, FloatArray]: ...
    def get_trend_coefficients(self) -> FloatArray: ...
    def get_trend_precision_factor(self) -> FloatArray: ...
    def predict(
        self, X: FloatArray, trend_basis: FloatArray, return_variances: bool, n_threads: int
    ) -> tuple[FloatArray, FloatArray]: ...
    def predict_covariance(
        self, X: FloatArray, trend_basis: FloatArray, n_threads: int
    ) -> tuple[FloatArray, FloatArray]: ...
    def predict_cross_covariance(
        self, X: FloatArray, X_trend_basis: FloatArray, Y: FloatArray, Y_trend_basis: FloatArray, n_threads: int
    ) -> FloatArray: ...
    def predict_gradients(self, X: FloatArray, n_threads: int) -> FloatArray: ...
    def sample_errors(
        self, X: FloatArray, trend_basis: FloatArray, n_samples: int, seed: int, n_threads: int
    ) -> tuple[FloatArray, FloatArray]: ...
    def compute_leave_one_out(self, n_threads: int) -> FloatArray: ...

@final
class SimpleKriging:
    def __init__(self, model: GaussianProcessModel, targets: FloatArray, n_threads: int) -> None: ...
    def predict(self, X: FloatArray, n_threads: int) -> FloatArray: ...

def compute_mixture_quantiles(
    means: FloatArray, stds: FloatArray, weights: FloatArray | None, z_scores: Sequence[float], n_threads: int
) -> FloatArray: ...

# The bootstrap engine. (first_replicate, n_replicates, n_threads) selects a range of replicates.

MAX_SAMPLE_ROWS: int
REPLICATE_BLOCK_SIZE: int

class ResampleSource:
    @property
    def seed(self) -> int: ...
    @property
    def has_integer_weights(self) -> bool: ...
    def draw_units(
        self, first_replicate: int, n_replicates: int, n_threads: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
    def draw_weights(self, first_replicate: int, n_replicates: int, n_threads: int) -> NDArray[np.float32]: ...

class BlockKind(enum.Enum):
    MOVING = 0
    CIRCULAR = 1
    STATIONARY = 2

def make_bayesian_source(seed: int, stratum_ends: ArrayLike) -> ResampleSource: ...
def make_block_source(seed: int, n_rows: int, kind: BlockKind, length: float) -> ResampleSource: ...
def make_case_source(seed: int, stratum_ends: ArrayLike, draw_counts: ArrayLike) -> ResampleSource: ...
def make_fixed_weight_source(weights: ArrayLike) -> ResampleSource: ...
def make_jackknife_source(stratum_ends: ArrayLike, group_indices: ArrayLike) -> ResampleSource: ...
def make_markov_source(
    seed: int, neighbors: ArrayLike, neighbor_offsets: ArrayLike, neighbor_counts: ArrayLike
) -> ResampleSource: ...
def make_multinomial_source(seed: int, frequencies: ArrayLike, n_draws: int) -> ResampleSource: ...
def make_multiset_source(stratum_ends: ArrayLike, stride: int) -> ResampleSource: ...
def make_nested_source(source: ResampleSource, group_size: int) -> ResampleSource: ...
def make_permutation_source(
    seed: int, stratum_ends: ArrayLike, labels: ArrayLike, selected_label: int | None, is_exhaustive: bool
) -> ResampleSource: ...
def make_poisson_source(seed: int, n_rows: int, first_row: int) -> ResampleSource: ...
def make_weights_only_source(source: ResampleSource) -> ResampleSource: ...
def draw_autoregression(
    seed: int,
    coefficients: ArrayLike,
    residuals: ArrayLike,
    mean: float,
    n_burn_in: int,
    n_rows: int,
    first_replicate: int,
    n_replicates: int,
    n_threads: int,
) -> NDArray[np.float64]: ...
def draw_gamma(
    seed: int,
    shape: float,
    location: float,
    scale: float,
    n_rows: int,
    first_replicate: int,
    n_replicates: int,
    n_threads: int,
) -> NDArray[np.float64]: ...
def draw_maximum_entropy(
    seed: int,
    lower_edges: ArrayLike,
    widths: ArrayLike,
    order: ArrayLike,
    first_replicate: int,
    n_replicates: int,
    n_threads: int,
) -> NDArray[np.float64]: ...
def draw_multipliers(
    seed: int, table: ArrayLike, n_rows: int, first_replicate: int, n_replicates: int, n_threads: int
) -> NDArray[np.float64]: ...
def draw_smoothed(
    seed: int, columns: ArrayLike, noise_matrix: ArrayLike, first_replicate: int, n_replicates: int, n_threads: int
) -> NDArray[np.float64]: ...
def draw_order_statistics(
    seed: int, n_rows: int, ranks: Sequence[int], first_replicate: int, n_replicates: int, n_threads: int
) -> NDArray[np.int64]: ...
def resample_sums(
    source: ResampleSource | None,
    products: Sequence[Sequence[tuple[NDArray[np.float64], float, float]]],
    pairs: Sequence[tuple[int, int]],
    n_units: int,
    first_replicate: int,
    n_replicates: int,
    n_threads: int,
) -> NDArray[np.float64]: ...

class OrderStatisticKind(enum.IntEnum):
    QUANTILES = 0
    TRIMMED_MEAN = 1
    ECDF = 2
    DISTANCE = 3
    DISTANCE_DEVIATION = 4
    SHARES = 2  # ECDF's name in pickles that store members by name

def resample_order_statistic(
    kind: OrderStatisticKind,
    parameters: ArrayLike,
    samples: Sequence[tuple[ResampleSource | None, NDArray[np.float64], NDArray[Any] | None]],
    first_replicate: int,
    n_replicates: int,
    n_threads: int,
) -> NDArray[np.float64]: ...
def resample_compiled_statistic(
    capsule: object,
    is_count_first: bool,
    is_count_64_bit: bool,
    has_user_data: bool,
    source: ResampleSource | None,
    values: ArrayLike,
    unit_ends: ArrayLike | None,
    first_replicate: int,
    n_replicates: int,
    n_threads: int,
) -> NDArray[np.float64]: ...

class MetricKind(enum.Enum):
    ACCURACY = 0
    BALANCED_ACCURACY = 1
    MCC = 2
    PRECISION = 3
    RECALL = 4
    SPECIFICITY = 5
    F1 = 6
    ROC_AUC = 7
    AVERAGE_PRECISION = 8
    RECALL_AT_FPR = 9
    PRECISION_AT_RECALL = 10

class MetricAverage(enum.Enum):
    NONE = 0
    MACRO = 1
    WEIGHTED = 2
    MICRO = 3

class Scorer: ...

# A metric is (kind, average, index, rate). `index` is the class or curve, and is read only with MetricAverage.NONE.
# `rate` is the false positive rate of RECALL_AT_FPR, or the recall of PRECISION_AT_RECALL.
def make_confusion_scorer(
    units: ArrayLike,
    weights: ArrayLike,
    true_classes: ArrayLike,
    predicted_classes: ArrayLike,
    cell_ends: ArrayLike,
    n_classes: int,
    metrics: Sequence[tuple[MetricKind, MetricAverage, int, float]],
) -> Scorer: ...

# A curve is (n_negatives, positives_at_or_above, negatives_above, negatives_at_or_above).
def make_ranking_scorer(
    units: ArrayLike,
    weights: ArrayLike,
    curves: Sequence[tuple[int, ArrayLike, ArrayLike, ArrayLike]],
    is_one_vs_one: bool,
    metrics: Sequence[tuple[MetricKind, MetricAverage, int, float]],
) -> Scorer: ...
def resample_scores(
    source: ResampleSource, scorers: Sequence[Scorer], first_replicate: int, n_replicates: int, n_threads: int
) -> NDArray[np.float64]: ...
def compute_wilson_bound(proportion: ArrayLike, n_trials: ArrayLike, z: ArrayLike) -> Any: ...

class PivotTail(enum.Enum):
    LOWER = 0
    BOTH = 1
    UPPER = 2

class PivotCurves:
    def __init__(self, standard_error: float, numerator: ArrayLike, variance: ArrayLike, is_exact: bool) -> None: ...
    def compute_t_statistic(self, offset: float) -> float: ...
    def compute_pivots(self, offset: float) -> NDArray[np.float64]: ...
    def compute_pvalue(self, offset: float, tail: PivotTail) -> float: ...
    def find_bound_offset(self, side: int, confidence_level: float, tail: PivotTail) -> float: ...
