"""A regressor with no validation overhead, for tests that fit thousands of models."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class LeastSquaresRegressor(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return X @ self.coef_
