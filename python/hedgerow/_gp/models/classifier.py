"""Gaussian process classification."""

from typing import Self

import numpy as np

from hedgerow._data.alignment import check_row_order
from hedgerow._data.classes import encode_classes
from hedgerow._data.vectors import read_label_vector
from hedgerow._estimator.base import Classifier
from hedgerow._gp.likelihoods.base import Targets
from hedgerow._gp.likelihoods.laplace import fit_laplace
from hedgerow._gp.likelihoods.ordinal import OrdinalLikelihood
from hedgerow._gp.likelihoods.registry import get_likelihood_class
from hedgerow._gp.models.latent import BaseLatentGaussianProcess
from hedgerow._gp.options import KernelLike
from hedgerow._utils.types import Array, FloatArray, IntArray, SeedLike, TableLike, VectorLike
from hedgerow.kernels._points import read_training_points

_MAX_CLASSES = 100


def create_link_likelihood(link: str) -> OrdinalLikelihood:
    return get_likelihood_class("link", link, OrdinalLikelihood)()  # type: ignore[type-abstract]


class BaseGaussianProcessClassifier(Classifier, BaseLatentGaussianProcess):
    link: str
    classes_: Array
    _fitted_link: str  # `set_params` may change `link` after the fit

    def _read_classes(self, y: VectorLike, n_rows: int) -> tuple[Array, IntArray]:
        """Return the sorted classes, and each row's index among them."""
        classes, class_indices = encode_classes(read_label_vector(self._read_y(y), "y", n_rows), "y")
        if not 2 <= len(classes) <= _MAX_CLASSES:
            description = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise ValueError(f"y has {description}, and {type(self).__name__} takes from 2 to {_MAX_CLASSES}.")
        return classes, class_indices

    def predict_proba(self, X: TableLike) -> FloatArray:
        """Predict the class probabilities, averaged over the posterior of the latent function.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            The probabilities, in the order of `classes_`.
        """
        means, stds = self._predict_latent_moments(X)
        return self._compute_probabilities(create_link_likelihood(self._fitted_link), means, stds)

    def _compute_probabilities(self, likelihood: OrdinalLikelihood, means: FloatArray, stds: FloatArray) -> FloatArray:
        """`means` and `stds` have shape (n_rows, n_latent_functions)."""
        raise NotImplementedError

    def predict(self, X: TableLike) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predicted labels.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])


class GaussianProcessClassifier(BaseGaussianProcessClassifier):
    """Gaussian process classification by Laplace's approximation.

    With more than two classes, each class gets a separate one-vs-rest latent function and kernel, and the
    probabilities are normalized.

    Parameters
    ----------
    kernel : Kernel or callable, default=None
        The covariance of the latent function, as in `GaussianProcessRegressor`. None is a Matern kernel with a length
        scale for each column.
    link : {"logit", "probit"}, default="logit"
        The link between the latent function and the probability of a class.
    trend : {"constant", "zero"}, default="constant"
        The prior mean of the latent function.
    optimize : {"auto", "map", "ml"} or False, default="auto"
        "ml" maximizes Laplace's approximation to the marginal likelihood, and "map" adds weak priors. "auto" is "map"
        followed by expectation propagation, which improves the calibration. False uses the kernel's values unchanged.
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
        The sorted class labels.
    kernel_ : Kernel or list of Kernel
        A copy of the kernel with the optimal hyperparameters, or one for each class if there are more than two.
    log_marginal_likelihood_value_ : float
        Laplace's approximation to the log marginal likelihood, averaged over the latent functions.
    solver_ : str
        The solver that was used.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` had string names.

    References
    ----------
    Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning. MIT Press.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> x = np.linspace(0, 6, 40)[:, None]
    >>> y = np.where(np.sin(x[:, 0]) > 0, "positive", "negative")
    >>> hr.GaussianProcessClassifier().fit(x, y).predict([[1.5], [4.5]]).tolist()
    ['positive', 'negative']
    """

    trend: str

    def __init__(
        self,
        kernel: KernelLike | None = None,
        *,
        link: str = "logit",
        trend: str = "constant",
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
        """Fit the hyperparameters and approximate the posterior of the latent functions.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The training rows. Numbers must be finite. Columns may also hold categories, dates or durations.
        y : array-like of shape (n_rows,)
            The labels, with 2 to 100 classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y)
        schema, points = read_training_points(X, self.kernel)
        classes, class_indices = self._read_classes(y, len(points))
        likelihood = create_link_likelihood(self.link)
        options = self._create_fit_options(schema, points, self.trend)
        positive_classes = [1] if len(classes) == 2 else range(len(classes))
        fits = [
            fit_laplace(options, schema, points, likelihood, Targets((class_indices == index).astype(np.float64)))
            for index in positive_classes
        ]
        self._set_latent_fits(schema, options, fits, classes_=classes, _fitted_link=self.link)
        return self

    def _compute_probabilities(self, likelihood: OrdinalLikelihood, means: FloatArray, stds: FloatArray) -> FloatArray:
        if means.shape[1] == 1:  # the first of two classes has the negated latent function
            means = np.hstack([-means, means])
        probabilities = likelihood.compute_marginal_cdf(means, stds) + 1e-300  # avoids 0 / 0
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))
