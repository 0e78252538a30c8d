"""Gaussian process ordinal regression."""

from collections.abc import Hashable, Sequence
from typing import Self

import narwhals.stable.v2 as nw
import numpy as np

from hedgerow._data.alignment import check_row_order
from hedgerow._data.containers import is_series
from hedgerow._gp.likelihoods.base import Targets
from hedgerow._gp.likelihoods.laplace import fit_laplace
from hedgerow._gp.likelihoods.ordinal import OrdinalLikelihood, compute_thresholds
from hedgerow._gp.models.classifier import BaseGaussianProcessClassifier, create_link_likelihood
from hedgerow._gp.options import KernelLike
from hedgerow._utils.types import Array, FloatArray, IntArray, SeedLike, TableLike, VectorLike
from hedgerow.kernels._points import read_training_points


class GaussianProcessOrdinal(BaseGaussianProcessClassifier):
    """Gaussian process regression for ordered classes, by Laplace's approximation.

    The class is the interval between fitted thresholds that contains the latent function plus a random error.

    Parameters
    ----------
    kernel : Kernel or callable, default=None
        The covariance of the latent function, as in `GaussianProcessRegressor`. None is a Matern kernel with a length
        scale for each column.
    order : sequence, default=None
        The classes from lowest to highest. None uses the order of numbers or of an ordered categorical.
    link : {"probit", "logit"}, default="probit"
        Whether the error is normal or logistic.
    optimize : {"auto", "map", "ml"} or False, default="auto"
        As in `GaussianProcessClassifier`. The thresholds are fitted even with False.
    solver : {"auto", "dense", "inducing"}, default="auto"
        "auto" is "dense" up to 3,000 distinct rows, and "inducing" above that.
    n_inducing : int, default=None
        The number of inducing points of the "inducing" solver. None uses as many as accuracy requires, up to 1,024.
    n_restarts : "auto" or int, default="auto"
        The number of starting points of the hyperparameter search besides the first.
    random_state : int, Generator or RandomState, default=None
        Seeds the starting points, the subsets and any Markov chains. None is a fixed seed, so fits are reproducible.
    n_jobs : int, default=None
        The number of threads. None uses every core.
    verbose : int, default=0
        If not 0, a progress bar counts the likelihood evaluations.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted as scikit-learn's metrics expect the columns of `predict_proba`.
    order_ : ndarray of shape (n_classes,)
        The class labels from lowest to highest.
    thresholds_ : ndarray of shape (n_classes - 1,)
        The thresholds between consecutive classes of `order_`. The first is 0.
    kernel_ : Kernel
        A copy of the kernel with the optimal hyperparameters.
    log_marginal_likelihood_value_ : float
        Laplace's approximation to the log marginal likelihood.
    solver_ : str
        The solver that was used.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` had string names.

    References
    ----------
    Chu, W. and Ghahramani, Z. (2005). Gaussian processes for ordinal regression.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> x = np.linspace(0, 1, 45)[:, None]
    >>> y = np.repeat(["low", "mid", "high"], 15)
    >>> hr.GaussianProcessOrdinal(order=["low", "mid", "high"]).fit(x, y).predict([[0.1], [0.5]]).tolist()
    ['low', 'mid']
    """

    order: Sequence[Hashable] | None

    order_: Array
    thresholds_: FloatArray
    _ranks: IntArray  # the index in `order_` of each entry of `classes_`

    def __init__(
        self,
        kernel: KernelLike | None = None,
        *,
        order: Sequence[Hashable] | None = None,
        link: str = "probit",
        optimize: str | bool = "auto",
        solver: str = "auto",
        n_inducing: int | None = None,
        n_restarts: int | str = "auto",
        random_state: SeedLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: TableLike, y: VectorLike) -> Self:
        """Fit the hyperparameters and the thresholds, and approximate the posterior of the latent function.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The training rows. Numbers must be finite. Columns may also hold categories, dates or durations.
        y : array-like of shape (n_rows,)
            The labels, with 2 to 100 classes. Text needs `order` or an ordered categorical dtype.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y)
        schema, points = read_training_points(X, self.kernel)
        classes, class_indices = self._read_classes(y, len(points))
        order = _get_dtype_order(y) if self.order is None else list(self.order)
        ranks = _rank_classes(classes.tolist(), order)
        likelihood = create_link_likelihood(self.link)
        options = self._create_fit_options(schema, points, trend="constant")
        fit = fit_laplace(options, schema, points, likelihood, Targets(ranks[class_indices].astype(np.float64)))
        self._set_latent_fits(
            schema,
            options,
            [fit],
            classes_=classes,
            order_=classes[ranks.argsort()],
            thresholds_=compute_thresholds(fit.likelihood_parameters),
            _ranks=ranks,
            _fitted_link=self.link,
        )
        return self

    def _compute_probabilities(self, likelihood: OrdinalLikelihood, means: FloatArray, stds: FloatArray) -> FloatArray:
        return likelihood.predict_probabilities(means[:, 0], stds[:, 0], self.thresholds_)[:, self._ranks]


def _get_dtype_order(y: VectorLike) -> list[Hashable] | None:
    """Return the categories of an ordered categorical, or None for any other `y`."""
    if nw.dependencies.is_pandas_like_series(y):
        y = y.array
    if getattr(y, "ordered", False):
        return list(y.categories)
    if not is_series(y):
        return None
    series = nw.from_native(y, series_only=True)
    return list(series.cat.get_categories()) if nw.is_ordered_categorical(series) else None


def _rank_classes(classes: list[Hashable], order: list[Hashable] | None) -> IntArray:
    """Return the rank of each class in `order`, which may list other labels too."""
    if order is None:
        if isinstance(classes[0], str | bytes):
            raise ValueError(
                f"y's classes {classes} are text, whose order is unknown. Pass order=, or make y an ordered "
                "categorical."
            )
        return np.arange(len(classes))
    for label in classes:
        if order.count(label) != 1:
            raise ValueError(f"order must list each class once, and does not for {label!r}.")
    return np.argsort(np.argsort([order.index(label) for label in classes]))
