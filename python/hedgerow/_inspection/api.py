"""The public function `importance`."""

from typing import Literal

from hedgerow._forest.base import BaseForest
from hedgerow._inspection.column_groups import ColumnGroupsLike, resolve_column_groups
from hedgerow._inspection.evaluation_data import build_evaluation_data
from hedgerow._inspection.forest_adapter import ForestAdapter
from hedgerow._inspection.impurity_importance import compute_corrected_impurity
from hedgerow._inspection.losses import MetricLike, resolve_loss
from hedgerow._inspection.permutation_importance import compute_permutation_importance
from hedgerow._inspection.results import Importance
from hedgerow._utils.random import create_seed
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._utils.types import SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_bool, check_integer, check_option


def importance(
    forest: BaseForest,
    X: TableLike,
    y: VectorLike,
    method: Literal["permutation", "conditional", "corrected_impurity"] = "permutation",
    metric: MetricLike | None = None,
    column_groups: ColumnGroupsLike | None = None,
    n_repeats: int = 5,
    rng: SeedLike = None,
    *,
    sample_weight: VectorLike | None = None,
    groups: VectorLike | None = None,
    out_of_bag: bool | None = None,
    progress: bool = False,
) -> Importance:
    """Estimate the importance of each column to a fitted forest, with standard errors.

    Parameters
    ----------
    forest : estimator
        A fitted random forest or extra-trees estimator of hedgerow, with constant leaves and axis-aligned splits. Its
        `n_jobs` sets the number of threads.
    X : table of shape (n_rows, n_features)
        Training rows, held-out rows or both. Training rows are predicted only by the trees that did not draw them.
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        The targets of those rows.
    method : {"permutation", "conditional", "corrected_impurity"}, default="permutation"
        "permutation" is the increase in loss when a column is permuted. "conditional" exchanges values only between
        rows that are similar given the other columns, so it measures what the column adds to them.
        "corrected_impurity" is the decrease in squared error or Gini impurity at the column's splits, evaluated on rows
        that they were not fitted to.
    metric : str, callable or None, default=None
        For regression "mse" (the default), "rmse", "mae", "r2" or "fvu". For classification "brier" (the default),
        "log_loss", "accuracy" or "roc_auc". Any scikit-learn scorer or scorer name also works, more slowly, as does a
        function `metric(y_true, y_pred)` of the result of `predict`. A function receives unequal weights if it accepts
        `sample_weight`. For a score the importance is its decrease, so greater is always more important. It must be
        None for "corrected_impurity".
    column_groups : dict, list or None, default=None
        Disjoint groups of columns to permute together and report as one: a dict from a name to a list of columns, or a
        list of such lists. Only these groups are reported. None reports every column.
    n_repeats : int, default=5
        The number of permutations to average over.
    rng : int, numpy.random.Generator or None, default=None
        The source of randomness.
    sample_weight : array-like of shape (n_rows,), default=None
        The row weights. By default, training rows have their weights from `fit`.
    groups : array-like of shape (n_rows,), default=None
        A label for each row, such that rows with different labels are independent. By default, training rows have their
        groups from `fit`.
    out_of_bag : bool or None, default=None
        True states that X is the training rows in their order, and False that it is held out. None detects training
        rows by their leaves and y.
    progress : bool, default=False
        Whether the permutation methods show a progress bar.

    Returns
    -------
    Importance
        The importance and standard error of each column or group.

    References
    ----------
    Breiman (2001). Random forests.

    Examples
    --------
    >>> import hedgerow as hr
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> forest = hr.RandomForestRegressor(random_state=0).fit(X, y)
    >>> result = hr.importance(forest, X, y, rng=0)
    >>> sorted(result.names[index] for index in result.mean.argsort()[-2:])
    ['bmi', 's5']
    """
    if not isinstance(forest, BaseForest):
        raise TypeError(
            f"forest must be one of hedgerow's forests; got {type(forest).__name__}. Extract it from any pipeline or "
            "search, or use sklearn.inspection.permutation_importance."
        )
    check_option("method", method, ("permutation", "conditional", "corrected_impurity"))
    n_repeats = check_integer("n_repeats", n_repeats, 1)
    seed = create_seed("rng", rng)
    n_threads = resolve_thread_count(forest.n_jobs)
    if method == "corrected_impurity" and metric is not None:
        raise ValueError(f"method='corrected_impurity' measures impurity, so it takes no metric; got {metric!r}.")
    model = ForestAdapter(forest, caller="importance")
    names, columns = resolve_column_groups(column_groups, model.schema)
    if method == "conditional":  # it conditions on every column, including those that no tree splits on
        model.restore_unused_columns(X)
    table, targets = model.read_inputs(X, y, sample_weight, groups)
    if out_of_bag is not None:
        out_of_bag = check_bool("out_of_bag", out_of_bag)
    if out_of_bag or method == "corrected_impurity":
        model.require_training_rows()
    data = build_evaluation_data(
        model.forest,
        table,
        targets,
        has_user_weights=sample_weight is not None,
        groups=groups,
        out_of_bag=out_of_bag,
        n_threads=n_threads,
    )

    if method == "corrected_impurity":
        metric_name = "gini" if targets.n_classes else "mse"
        estimates = compute_corrected_impurity(model.forest, data, columns, seed=seed, n_threads=n_threads)
    else:
        loss = resolve_loss(metric, model, data.targets)
        metric_name = loss.name
        estimates = compute_permutation_importance(
            model.forest,
            data,
            columns,
            loss,
            is_conditional=method == "conditional",
            n_repeats=n_repeats,
            seed=seed,
            n_threads=n_threads,
            shows_progress=progress,
        )
    return Importance(
        names=names,
        mean=estimates.means,
        standard_error=estimates.standard_errors,
        method=method,
        metric=metric_name,
        out_of_bag=data.is_out_of_bag,
    )
