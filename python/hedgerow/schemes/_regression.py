"""Schemes that fix a regression's X and resample its errors. hedgerow._regression implements them."""

from dataclasses import dataclass
from typing import ClassVar

from hedgerow._resampling.plan import ResamplingPlan
from hedgerow._resampling.reading import LabelsLike
from hedgerow._resampling.samples import Sample
from hedgerow._resampling.scheme import Scheme
from hedgerow._utils.validation import check_bool, check_option


@dataclass(frozen=True, eq=False, repr=False)
class _RegressionScheme(Scheme):
    def _create_plan(
        self, samples: list[Sample], paired_groups: list[list[int]], seed: int, n_resamples: int
    ) -> ResamplingPlan:
        raise ValueError(
            f"{type(self).__name__} resamples a regression's errors, so it applies only to hr.bootstrap_regression."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Residual(_RegressionScheme):
    """Draw a regression's residuals with replacement, for `bootstrap_regression`.

    It assumes that the errors are independent and identically distributed.

    Parameters
    ----------
    studentized : bool, default=False
        Whether to divide each residual by `sqrt(1 - leverage)` with its own leverage. Otherwise the mean leverage is
        used for all.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> y = 1 + 2 * X[:, 0] + np.random.default_rng(0).normal(scale=0.1, size=50)
    >>> result = hr.bootstrap_regression(X, y, scheme=hr.schemes.Residual(), rng=0)
    >>> result.standard_error.round(2).tolist()
    [0.02, 0.04]
    """

    studentized: bool = False

    def __post_init__(self) -> None:
        check_bool("studentized", self.studentized)


@dataclass(frozen=True, eq=False, repr=False)
class Wild(_RegressionScheme):
    """Multiply each residual, or each cluster's residuals, by a random weight, for `bootstrap_regression`.

    It allows heteroscedastic errors.

    Parameters
    ----------
    weights : {"rademacher", "webb", "mammen", "normal"}, default="rademacher"
        The distribution of the weights. Rademacher weights are 1 or -1. Webb's have six values, and suit fewer than
        about 12 clusters.
    clusters : str, array-like or None, default=None
        Each row's cluster, as a column name or an array. The rows of a cluster share one weight.

    References
    ----------
    Wu (1986). Jackknife, bootstrap and other resampling methods in regression analysis.

    Cameron, Gelbach and Miller (2008). Bootstrap-based improvements for inference with clustered errors.

    Examples
    --------
    >>> import hedgerow as hr
    >>> import numpy as np
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> y = 1 + 2 * X[:, 0] + X[:, 0] * np.random.default_rng(0).normal(size=50)
    >>> result = hr.bootstrap_regression(X, y, scheme=hr.schemes.Wild(), rng=0)
    >>> result.standard_error.round(1).tolist()
    [0.1, 0.3]
    """

    weights: str = "rademacher"
    clusters: LabelsLike | None = None

    _LABEL_FIELDS: ClassVar[tuple[str, ...]] = ("clusters",)

    def __post_init__(self) -> None:
        check_option("weights", self.weights, ("rademacher", "webb", "mammen", "normal"))
