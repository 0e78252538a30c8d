"""Other libraries' maximum-likelihood fits. The kernel is Matern 5/2 with a length scale per column, by default.

Each takes standardized data and also fits the noise. A maximizer returns the log marginal likelihood that it reached.
"""

from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
lazy import gpboost
lazy import GPy
lazy import gpytorch
lazy import torch


def fit_sklearn(X: np.ndarray, y: np.ndarray, create_kernel: Any = None) -> Any:
    kernel = create_kernel(kernels, X.shape[1]) if create_kernel else 1.0 * kernels.Matern(np.ones(X.shape[1]), nu=2.5)
    return GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1)).fit(X, y)


def fit_gpy(X: np.ndarray, y: np.ndarray, create_kernel: Any = None) -> Any:
    kernel = create_kernel(GPy.kern, X.shape[1]) if create_kernel else GPy.kern.Matern52(X.shape[1], ARD=True)
    model = GPy.models.GPRegression(X, y[:, None], kernel)
    model.optimize()
    return model


def fit_gpboost(X: np.ndarray, y: np.ndarray, name: str = "matern_ard", shape: float = 2.5) -> Any:
    return gpboost.GPModel(gp_coords=X, cov_function=name, cov_fct_shape=shape, likelihood="gaussian").fit(y=y)


def maximize_with_sklearn(X: np.ndarray, y: np.ndarray, **kernel_options: Any) -> float:
    return float(fit_sklearn(X, y, **kernel_options).log_marginal_likelihood_value_)


def maximize_with_gpy(X: np.ndarray, y: np.ndarray, **kernel_options: Any) -> float:
    return float(fit_gpy(X, y, **kernel_options).log_likelihood())


def maximize_with_gpboost(X: np.ndarray, y: np.ndarray, **kernel_options: Any) -> float:
    return -float(fit_gpboost(X, y, **kernel_options).get_current_neg_log_likelihood())


def maximize_with_gpytorch(X: np.ndarray, y: np.ndarray) -> float:
    inputs = torch.tensor(X)
    targets = torch.tensor(y)

    class Model(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(inputs, targets, gpytorch.likelihoods.GaussianLikelihood())
            self.trend = gpytorch.means.ZeroMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(2.5, ard_num_dims=X.shape[1]))

        def forward(self, x: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
            return gpytorch.distributions.MultivariateNormal(self.trend(x), self.kernel(x))

    model = Model().double()
    likelihood_per_row = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        value = -likelihood_per_row(model(inputs), targets)
        value.backward()
        return value

    with gpytorch.settings.max_cholesky_size(len(y)):
        optimizer.step(compute_loss)
        return -compute_loss().item() * len(y)


MAXIMIZERS = {
    "scikit-learn": maximize_with_sklearn,
    "GPy": maximize_with_gpy,
    "GPBoost": maximize_with_gpboost,
    "GPyTorch": maximize_with_gpytorch,
}
