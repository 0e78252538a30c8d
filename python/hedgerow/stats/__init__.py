"""Built-in statistics with parameters, for `hedgerow.bootstrap` and the hypothesis tests. They run in C++."""

from hedgerow.stats._api import difference, ecdf, ks_distance, quantile, ratio, relative_difference, trimmed_mean

__all__ = ["difference", "ecdf", "ks_distance", "quantile", "ratio", "relative_difference", "trimmed_mean"]
