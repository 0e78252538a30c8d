"""Metrics of a model's predictions, with confidence intervals. `registry` lists the built-in metrics."""
