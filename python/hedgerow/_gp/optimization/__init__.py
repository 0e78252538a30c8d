"""Hyperparameter estimation: ranges, priors, starting points, optimization and MCMC."""
