"""A mixture of local Gaussian processes with a tree of logistic gates."""
