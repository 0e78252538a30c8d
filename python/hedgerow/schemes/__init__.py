"""Resampling schemes, for the `scheme` argument of `hedgerow.bootstrap` and related functions."""

from hedgerow._resampling.scheme import Scheme
from hedgerow.schemes._bayesian import Bayesian
from hedgerow.schemes._blocks import CircularBlock, MovingBlock, Stationary
from hedgerow.schemes._cases import Cases
from hedgerow.schemes._clusters import Clusters
from hedgerow.schemes._exact import Exact
from hedgerow.schemes._gaussian_process import GaussianProcess
from hedgerow.schemes._little_bags import LittleBags
from hedgerow.schemes._markov import Markov
from hedgerow.schemes._maximum_entropy import MaximumEntropy
from hedgerow.schemes._parametric import Parametric
from hedgerow.schemes._poisson import Poisson
from hedgerow.schemes._regression import Residual, Wild
from hedgerow.schemes._sieve import Sieve
from hedgerow.schemes._smooth import Smooth

__all__ = [
    "Bayesian",
    "Cases",
    "CircularBlock",
    "Clusters",
    "Exact",
    "GaussianProcess",
    "LittleBags",
    "Markov",
    "MaximumEntropy",
    "MovingBlock",
    "Parametric",
    "Poisson",
    "Residual",
    "Scheme",
    "Sieve",
    "Smooth",
    "Stationary",
    "Wild",
]
