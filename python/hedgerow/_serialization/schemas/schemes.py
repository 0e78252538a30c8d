"""The stored form of resampling schemes."""

from hedgerow._serialization.schemas.definition import define_public_schema

SCHEMAS = {
    "Scheme": define_public_schema("_resampling.scheme:Scheme"),
    "Cases": define_public_schema("schemes._cases:Cases", "strata size rate"),
    "Clusters": define_public_schema("schemes._clusters:Clusters", "groups strata"),
    "Exact": define_public_schema("schemes._exact:Exact", "strata"),
    "Bayesian": define_public_schema("schemes._bayesian:Bayesian", "strata"),
    "Poisson": define_public_schema("schemes._poisson:Poisson"),
    "LittleBags": define_public_schema("schemes._little_bags:LittleBags", "n_bags exponent"),
    "MovingBlock": define_public_schema("schemes._blocks:MovingBlock", "length"),
    "CircularBlock": define_public_schema("schemes._blocks:CircularBlock", "length"),
    "Stationary": define_public_schema("schemes._blocks:Stationary", "length"),
    "Markov": define_public_schema("schemes._markov:Markov", "n_neighbors"),
    "Smooth": define_public_schema("schemes._smooth:Smooth", "bandwidth"),
    "Parametric": define_public_schema("schemes._parametric:Parametric", "distribution fixed"),
    "Sieve": define_public_schema("schemes._sieve:Sieve", "order"),
    "MaximumEntropy": define_public_schema("schemes._maximum_entropy:MaximumEntropy"),
    "GaussianProcess": define_public_schema("schemes._gaussian_process:GaussianProcess", "times kernel"),
    "Residual": define_public_schema("schemes._regression:Residual", "studentized"),
    "Wild": define_public_schema("schemes._regression:Wild", "weights clusters"),
}
