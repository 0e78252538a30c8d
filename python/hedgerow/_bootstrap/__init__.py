"""The bootstrap, permutation tests and the jackknife.

A call passes through these modules in order:

- `options` and `problem` validate its arguments and data.
- `driver` applies a scheme and computes replicates, which `distribution` holds.
- `method_selection` chooses one of the `interval_methods`, and `inference` applies it.
- `result` presents the outcome.
"""
