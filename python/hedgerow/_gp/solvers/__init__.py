"""Solvers for the linear algebra of a Gaussian process, and the selection among them."""
