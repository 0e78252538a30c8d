"""Plots of models and results. They require matplotlib, which the `plot` extra installs.

Each function draws on `ax`, or on a new figure if that is None, and returns the axes.
"""

from hedgerow.plot._distributions import distribution, ecdf
from hedgerow.plot._evaluation import calibration, precision_recall, roc
from hedgerow.plot._importance import importance, shap_summary
from hedgerow.plot._partial_dependence import partial_dependence
from hedgerow.plot._predictions import fit, surface
from hedgerow.plot._proximity import proximity
from hedgerow.plot._trees import tree

__all__ = [
    "calibration",
    "distribution",
    "ecdf",
    "fit",
    "importance",
    "partial_dependence",
    "precision_recall",
    "proximity",
    "roc",
    "shap_summary",
    "surface",
    "tree",
]
