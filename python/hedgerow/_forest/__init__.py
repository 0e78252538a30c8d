"""Random forests.

`builder.fit_forest(table, targets, parameters)` is the internal entry point, and returns a `fitted.FittedForest`. The
public estimators validate users' data, call it, and inherit their methods from one mixin for each capability.
"""
