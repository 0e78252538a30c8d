"""The mixture-of-experts estimator."""

from dataclasses import replace
from typing import Self

import numpy as np
from sklearn.base import clone

from hedgerow._data import Schema
from hedgerow._data.alignment import check_row_order
from hedgerow._gp.data import Observations
from hedgerow._gp.models.experts.builder import GateTreeBuilder
from hedgerow._gp.models.experts.gates import GateTree
from hedgerow._gp.models.experts.mixture import ExpertMixture
from hedgerow._gp.options import KernelLike, create_fit_options, create_solver_options
from hedgerow._gp.predictor import BaseGaussianProcessRegressor
from hedgerow._gp.regressor import GaussianProcessRegressor, fit_regressor, get_posterior
from hedgerow._gp.solvers.base import SolverOptions
from hedgerow._utils.types import FloatArray, SeedLike, TableLike, VectorLike
from hedgerow._utils.validation import check_integer
from hedgerow.kernels._points import read_training_points

_MAX_EXPERTS = 1000
# Heuristics that limit the cost of building the gates, which takes several fits for each split.
_MAX_GATE_SEARCH_ROWS = 20_000
_MAX_EXACT_GATE_SEARCH_ROWS = 800
_APPROXIMATE_GATE_SEARCH_SOLVER = SolverOptions("vecchia", n_neighbors=20)


class GaussianProcessExperts(BaseGaussianProcessRegressor):
    """A mixture of local Gaussian processes, for data whose noise or smoothness varies with X.

    A tree of logistic gates partitions the rows. Each partition gets a process with separate hyperparameters. Near a
    gate, the predictive distribution is a mixture of the experts on its two sides.

    Parameters
    ----------
    kernel : Kernel or callable, default=None
        The kernel of which each expert fits a copy, as in `GaussianProcessRegressor`.
    n_experts : "auto" or int, default="auto"
        The number of experts. "auto" adds up to 12, while each clearly increases the leave-one-out log density.
    noise : "fit" or float, default="fit"
        The noise variance. "fit" estimates it for each expert.
    trend : {"constant", "zero", "linear", "quadratic"}, default="constant"
        The prior mean of each expert, as a polynomial in the numeric columns.
    optimize : {"auto", "map", "ml", "mcmc"}, default="auto"
        How the final experts are fitted, as in `GaussianProcessRegressor`. Gates are always selected with "map".
    solver : {"auto", "dense", "state_space", "vecchia", "inducing"}, default="auto"
        The solver of each expert, as in `GaussianProcessRegressor`.
    random_state : int, Generator or RandomState, default=None
        Seeds the starting points, the subsets and any Markov chains. None is a fixed seed, so fits are reproducible.
    n_jobs : int, default=None
        The number of threads. None uses every core.
    verbose : int, default=0
        If not 0, a progress bar counts the likelihood evaluations.

    Attributes
    ----------
    experts_ : list of GaussianProcessRegressor
        Each is fitted on the rows that lie on its side of every gate.
    n_experts_ : int
        The number of experts.
    n_features_in_ : int
        The number of columns of `X`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` had string names.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> x = np.linspace(0, 10, 200)
    >>> y = np.sin(x) + np.where(x < 5, 0.05, 1) * np.random.default_rng(0).normal(size=200)
    >>> model = hr.GaussianProcessExperts(n_experts=2).fit(x[:, None], y)
    >>> model.predict_gates([[2], [8]]).round(2)
    array([[1., 0.],
           [0., 1.]])
    >>> model.predict([[2], [8]], return_std=True)[1].round(1)
    array([0., 1.])
    """

    kernel: KernelLike | None
    n_experts: int | str
    noise: float | str
    trend: str
    optimize: str | bool
    solver: str
    verbose: int

    experts_: list[GaussianProcessRegressor]
    n_experts_: int
    _gate_tree: GateTree

    def __init__(
        self,
        kernel: KernelLike | None = None,
        n_experts: int | str = "auto",
        *,
        noise: float | str = "fit",
        trend: str = "constant",
        optimize: str = "auto",
        solver: str = "auto",
        random_state: SeedLike = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._store_parameters(locals())

    def fit(self, X: TableLike, y: VectorLike, noise_variance: VectorLike | None = None) -> Self:
        """Select the gates and fit the experts.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The training rows. Numbers must be finite. Columns may also hold categories, dates or durations.
        y : array-like of shape (n_rows,)
            The finite target values.
        noise_variance : float or array-like of shape (n_rows,), default=None
            The known noise variance of each row, which adds to `noise`.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_row_order(X=X, y=y, noise_variance=noise_variance)
        schema, points = read_training_points(X, self.kernel)
        n_experts = None if self.n_experts == "auto" else check_integer("n_experts", self.n_experts, 1, _MAX_EXPERTS)
        if self.optimize is False:
            raise ValueError("With optimize=False all experts would be identical. Use GaussianProcessRegressor.")
        outputs = self._read_observations(points, y, noise_variance, output_names=None)
        if len(outputs) > 1:
            raise ValueError(
                f"y has {len(outputs)} columns, and {type(self).__name__} takes one. Fit a model for each."
            )
        observations = outputs[0]
        gate_tree = self._build_gate_tree(schema, observations, n_experts)

        expert_parameters = self.get_params(deep=False)
        del expert_parameters["n_experts"]
        experts = []
        for rows in gate_tree.partition_rows(points):
            expert = clone(GaussianProcessRegressor(**expert_parameters))  # with copies of the kernel and the generator
            fit_regressor(expert, schema, observations.select(rows))
            experts.append(expert)
        self._set_fitted_schema(schema, experts_=experts, n_experts_=len(experts), _gate_tree=gate_tree)
        return self

    def _build_gate_tree(self, schema: Schema, observations: Observations, n_experts: int | None) -> GateTree:
        options = create_fit_options(
            type(self).__name__,
            schema,
            points=observations.X,
            targets=[observations.y],
            kernel=self.kernel,
            trend=self.trend,
            optimize=self.optimize,
            solver=create_solver_options(self.solver),
            noise=self.noise,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            verbose=0,
        )
        options = replace(options, method="map")
        if len(observations.y) > _MAX_EXACT_GATE_SEARCH_ROWS:
            options = replace(options, solver=_APPROXIMATE_GATE_SEARCH_SOLVER)
        sorted_rows = np.lexsort((observations.y, *observations.X.T))  # so the sample is independent of the row order
        sampled_rows = np.random.default_rng(options.seed).permutation(sorted_rows)[:_MAX_GATE_SEARCH_ROWS]
        return GateTreeBuilder(options, schema).build_tree(observations.select(sampled_rows), n_experts)

    @property
    def _posteriors(self) -> list[ExpertMixture]:  # type: ignore[override]
        return [ExpertMixture(self._gate_tree, [get_posterior(expert) for expert in self.experts_])]

    def predict_gates(self, X: TableLike) -> FloatArray:
        """Predict the mixture weight of each expert.

        Parameters
        ----------
        X : array-like or data frame of shape (n_rows, n_features)
            The query rows.

        Returns
        -------
        ndarray of shape (n_rows, n_experts_)
            The weights, in the order of `experts_`. Each row sums to 1.
        """
        points = self._read_points(X)
        return self._gate_tree.compute_weights(points).T
