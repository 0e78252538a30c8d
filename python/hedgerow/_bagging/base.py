"""The base class of the bagging estimators."""

import contextlib
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, get_tags

from hedgerow._bagging.error_model import ErrorModelInputs
from hedgerow._bagging.fitted import FittedBagging
from hedgerow._bagging.inputs import TrainingInputs, align_query_columns, read_training_inputs
from hedgerow._bagging.training import MemberSample, encode_class_weights, fit_members
from hedgerow._data import has_column_names, read_query_table
from hedgerow._data.alignment import check_row_order, get_output_names
from hedgerow._data.third_party import take_subset
from hedgerow._ensemble.base import BaseEnsemble, warn_if_never_out_of_bag
from hedgerow._ensemble.sampling import MAX_INT32, MEMBER_STREAM, Sampling
from hedgerow._ensemble.unknown_labels import MIN_WARNING_ROW_COUNT, compute_label_statistics, find_unknown_columns
from hedgerow._estimator.base import Classifier
from hedgerow._forest.base import BaseForest
from hedgerow._forest.parameters import resolve_column_count
from hedgerow._forest.targets import Targets
from hedgerow._forest.weighting import compute_weighted_sampling
from hedgerow._utils.resources import check_memory, resolve_thread_count
from hedgerow._utils.types import Array, BoolArray, FloatArray, IntArray, TableLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, is_integer, is_real

# A lower bound on the memory of a member: its objects, and a double and a count for each value of y.
_BYTES_PER_MEMBER = 500
_BYTES_PER_TARGET_VALUE = 9.0
_SEED_RANGE = 2**32  # scikit-learn takes 32-bit seeds


class _RowSamples(NamedTuple):
    sampling: Sampling
    counts: IntArray  # (n_members, n_rows)
    uniform_counts: IntArray  # the same array as `counts` if the weights are equal


class BaseBagging(BaseEnsemble):
    estimator: BaseEstimator | None
    n_estimators: int
    max_samples: float | None
    max_features: float
    bootstrap: bool
    bootstrap_features: bool
    verbose: int

    _DEFAULT_FOREST_TYPE: ClassVar[Callable[..., BaseForest]]
    _fitted: FittedBagging

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        member_tags = get_tags(self._get_base_estimator())
        tags.input_tags.allow_nan = member_tags.input_tags.allow_nan
        tags.input_tags.sparse = member_tags.input_tags.sparse
        tags.target_tags.multi_output = member_tags.target_tags.multi_output and tags.estimator_type == "regressor"
        return tags

    def fit(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None, groups: VectorLike | None = None
    ) -> Self:
        """Fit each member to a random sample of the rows and columns.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The training inputs, in any form that `estimator` accepts, including a list of documents.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            The targets. A classifier takes one output.
        sample_weight : array-like of shape (n_rows,), default=None
            Nonnegative row weights. They determine how often a row is sampled, so `estimator` need not support weights.
        groups : array-like of shape (n_rows,), default=None
            A label for each row. Rows with the same label are sampled together, and are out of bag together.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
        base_estimator = self._check_base_estimator()
        n_threads = resolve_thread_count(self.n_jobs)
        n_members = check_integer("n_estimators", self.n_estimators, 1, MAX_INT32)
        inputs = read_training_inputs(X, base_estimator)
        targets, attributes = self._read_targets(self._read_y(y), inputs.n_rows, sample_weight)
        attributes["_output_names"] = get_output_names(y)
        n_bytes = n_members * (_BYTES_PER_MEMBER + _BYTES_PER_TARGET_VALUE * targets.y.size)
        check_memory(n_bytes, f"This {type(self).__name__}", "Lower n_estimators.")

        row_samples = self._draw_rows(targets, groups, n_members, n_threads)
        is_oob_score_requested = self._is_oob_score_requested()
        if is_oob_score_requested and row_samples.uniform_counts.all():
            raise ValueError("oob_score needs bootstrap=True or max_samples: without them no row is out of bag.")
        if targets.n_classes:
            base_estimator = encode_class_weights(base_estimator, attributes["classes_"])
        ensemble = self._fit_ensemble(base_estimator, inputs, targets, row_samples, n_threads)
        if is_oob_score_requested:
            warn_if_never_out_of_bag(ensemble, n_threads)

        label_statistics = {} if inputs.table is None else compute_label_statistics(inputs.table, ensemble.sampling)
        self._set_fitted_schema(
            inputs.schema,
            _fitted=ensemble,
            _label_statistics=label_statistics,
            n_outputs_=targets.y.shape[1],
            **attributes,
        )
        return self

    @property
    def estimators_(self) -> list[BaseEstimator]:
        """The members. Classifiers are fitted to class indices, and one whose sample has one class is not fitted."""
        self._check_is_fitted()
        return [member.estimator for member in self._fitted.members]

    @property
    def estimators_samples_(self) -> list[IntArray]:
        """The indices of the rows in each member's sample, in ascending order and with repetitions."""
        self._check_is_fitted()
        return [np.repeat(np.arange(len(counts)), counts) for counts in self._fitted.in_bag_counts]

    @property
    def estimators_features_(self) -> list[IntArray]:
        """The indices of the columns that each member receives."""
        self._check_is_fitted()
        return [
            np.arange(self.n_features_in_) if member.columns is None else member.columns
            for member in self._fitted.members
        ]

    def _read_targets(self, y: VectorLike, n_rows: int, sample_weight: VectorLike) -> tuple[Targets, dict[str, Any]]:
        """Return the targets, and the fitted attributes that describe them."""
        raise NotImplementedError

    def _get_base_estimator(self) -> BaseEstimator:
        if self.estimator is not None:
            return self.estimator
        return self._DEFAULT_FOREST_TYPE(n_estimators=1, bootstrap=False, max_features=None, n_jobs=1)

    def _check_base_estimator(self) -> BaseEstimator:
        estimator = self._get_base_estimator()
        has_methods = all(hasattr(estimator, name) for name in ("fit", "predict", "get_params"))
        if isinstance(estimator, type) or not has_methods:
            raise TypeError(f"estimator must be a scikit-learn estimator, such as Ridge(); got {estimator!r}.")
        if is_classifier(estimator) != isinstance(self, Classifier):
            alternative = "BaggingClassifier" if is_classifier(estimator) else "BaggingRegressor"
            raise ValueError(f"{type(self).__name__} cannot bag a {type(estimator).__name__}. Use {alternative}.")
        return estimator

    def _draw_rows(self, targets: Targets, groups: VectorLike | None, n_members: int, n_threads: int) -> _RowSamples:
        n_rows = len(targets.y)
        seed = self._create_seed()
        with_replacement = check_bool("bootstrap", self.bootstrap)
        # Unlike in a forest, bootstrap=False still draws max_samples units.
        sampling = Sampling.from_parameters(
            seed, n_rows, weights=targets.weights, groups=groups, bootstrap=True, max_samples=self.max_samples
        )
        if not with_replacement and sampling.n_draws > sampling.n_units:
            raise ValueError(
                f"With bootstrap=False, max_samples can be at most the {sampling.n_units} rows or groups; "
                f"got {self.max_samples!r}."
            )
        sampling = sampling._replace(with_replacement=with_replacement)
        sampling, multiplicities = compute_weighted_sampling(sampling, targets)
        uniform_counts = sampling.draw_counts(n_members, n_rows, n_threads)
        counts = uniform_counts
        if len(multiplicities):
            counts = sampling.draw_weighted_counts(uniform_counts, multiplicities)
        return _RowSamples(sampling, counts, uniform_counts)

    def _draw_columns(self, X: TableLike, rng: np.random.Generator) -> IntArray | None:
        """Return sorted column indices, or None for all columns."""
        with_replacement = check_bool("bootstrap_features", self.bootstrap_features)
        is_fraction = is_real(self.max_features) and not is_integer(self.max_features)
        if not with_replacement and is_fraction and self.max_features == 1:
            return None
        if len(X.shape) != 2:
            raise ValueError(f"max_features and bootstrap_features need a 2-D X; got shape {X.shape}.")
        n_draws = resolve_column_count("max_features", self.max_features, X.shape[1])
        columns = rng.choice(X.shape[1], n_draws, replace=with_replacement)
        return np.unique(columns) if has_column_names(X) else np.sort(columns)  # a frame cannot repeat a column

    def _fit_ensemble(
        self,
        base_estimator: BaseEstimator,
        inputs: TrainingInputs,
        targets: Targets,
        row_samples: _RowSamples,
        n_threads: int,
    ) -> FittedBagging:
        sampling, counts, uniform_counts = row_samples
        is_out_of_bag = sampling.find_out_of_bag(counts)
        rng = np.random.default_rng([sampling.seed, MEMBER_STREAM])
        samples = []
        for member_counts, member_is_out_of_bag in zip(counts, is_out_of_bag, strict=True):
            columns = self._draw_columns(inputs.X, rng)
            seed = int(rng.integers(_SEED_RANGE))
            samples.append(MemberSample(member_counts, member_is_out_of_bag, columns, seed))
        trained = fit_members(
            base_estimator, inputs, targets, samples, n_threads=n_threads, shows_progress=bool(self.verbose)
        )

        error_model_inputs = None
        oob_rows = np.flatnonzero(is_out_of_bag.any(axis=0) & sampling.find_eligible_rows(inputs.n_rows))
        if len(oob_rows) and not targets.n_classes:
            error_model_inputs = ErrorModelInputs.from_training_inputs(inputs, trained.members[0], oob_rows, n_threads)
        return FittedBagging(
            members=trained.members,
            y=targets.y,
            n_classes=targets.n_classes,
            row_weights=targets.weights,
            sampling=sampling,
            in_bag_counts=counts,
            uniform_counts=None if uniform_counts is counts else uniform_counts,
            oob_means=trained.oob_means,
            oob_member_predictions=trained.oob_member_predictions,
            error_model_inputs=error_model_inputs,
        )

    def _prepare_queries(self, X: TableLike) -> TableLike:
        self._check_is_fitted()
        X = align_query_columns(X, self._schema, type(self).__name__)
        if self._may_have_unknown_column(X):
            self._warn_unknown_columns(read_query_table(X, self._schema, model_name=type(self).__name__))
        return X

    def _may_have_unknown_column(self, X: TableLike) -> bool:
        """Test the first row, which usually avoids encoding all of X in addition to the members."""
        if not self._label_statistics or X.shape[0] < MIN_WARNING_ROW_COUNT:
            return False
        with contextlib.suppress(TypeError, ValueError):  # whether labels can be matched may depend on the other rows
            first_row = read_query_table(take_subset(X, np.arange(1)), self._schema, model_name=type(self).__name__)
            return bool(find_unknown_columns(first_row, self._label_statistics))
        return True

    def _get_out_of_bag_ensemble(self, error_type: type[Exception] = ValueError) -> FittedBagging:
        self._check_is_fitted()
        sampling = self._fitted.sampling
        if not sampling.with_replacement and sampling.n_draws == sampling.n_units:
            raise error_type(
                "Out-of-bag results, intervals and sets need bootstrap=True, or a max_samples below the number of rows "
                "or groups."
            )
        return self._fitted

    def _compute_column_importances(self) -> FloatArray:
        return self._sum_over_members(BaseForest._compute_column_importances) / self._fitted.n_members

    def _find_used_columns(self) -> BoolArray:
        return self._sum_over_members(BaseForest._find_used_columns) > 0

    def _sum_over_members(self, compute_column_values: Callable[[BaseForest], Array]) -> FloatArray:
        """Sum a value for each column of X over the fitted members, which must be forests."""
        totals = np.zeros(self.n_features_in_)
        for member, columns in zip(self._fitted.members, self.estimators_features_, strict=True):
            if member.constant_class is None:
                values = compute_column_values(member.estimator)
                np.add.at(totals, columns, values[: len(columns)])  # oblique projections follow the input columns
        return totals
