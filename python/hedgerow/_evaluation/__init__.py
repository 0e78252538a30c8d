"""Evaluating a fitted model, or a fitting procedure, on held-out rows."""
