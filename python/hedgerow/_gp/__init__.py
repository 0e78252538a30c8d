"""Gaussian processes: training data, solvers, hyperparameter optimization, likelihoods and estimators."""
