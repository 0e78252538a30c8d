"""Least squares with bootstrap standard errors, tests and intervals.

`design` builds the design matrix, and `least_squares` fits it. A `Resampler` gives the replicates and the pivots for
one scheme, and `inference` turns those into tests and intervals.
"""
