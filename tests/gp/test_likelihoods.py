"""The likelihood registry, and the predictive distributions against quadrature and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from hedgerow import _core
from hedgerow._gp.likelihoods.base import Likelihood
from hedgerow._gp.likelihoods.counts import (
    NegativeBinomialLikelihood,
    PoissonLikelihood,
    compute_count_cdf,
    compute_count_quantiles,
)
from hedgerow._gp.likelihoods.ordinal import LogitLikelihood, OrdinalLikelihood, ProbitLikelihood
from hedgerow._gp.likelihoods.registry import LIKELIHOODS, get_likelihood_class


def test_registry_lists_same_likelihoods_as_core():
    assert sorted(likelihood.name for likelihood in LIKELIHOODS) == sorted(_core.get_likelihood_names())


def test_registry_rejects_unknown_name_and_other_family():
    assert get_likelihood_class("likelihood", "poisson", Likelihood) is PoissonLikelihood
    with pytest.raises(ValueError, match=r"likelihood must be one of .*; got 'gamma'"):
        get_likelihood_class("likelihood", "gamma", Likelihood)
    with pytest.raises(ValueError, match="link must be one of 'logit', 'probit'; got 'poisson'"):
        get_likelihood_class("link", "poisson", OrdinalLikelihood)


@pytest.mark.parametrize(
    ("likelihood", "parameters", "distribution"),
    [
        (LogitLikelihood(), [], stats.bernoulli(stats.logistic.cdf(0.7))),
        (ProbitLikelihood(), [], stats.bernoulli(stats.norm.cdf(0.7))),
        (PoissonLikelihood(), [], stats.poisson(np.exp(0.7))),
        (NegativeBinomialLikelihood(), [0.5], stats.nbinom(2, 2 / (2 + np.exp(0.7)))),
    ],
)
def test_moments_at_fixed_latent_value_match_scipy(likelihood, parameters, distribution):
    moments = likelihood.predict_moments(np.array([0.7]), np.zeros(1), parameters)
    assert_allclose(np.ravel(moments), distribution.stats("mv"), rtol=1e-6)


@pytest.mark.parametrize("std", [1e-9, 0.1, 0.8, 1.49, 1.51, 4, 40])
def test_marginal_cdfs_match_adaptive_quadrature(std):
    def compute_expectation(function, step_position):
        breakpoints = np.clip((step_position + np.array([-10, -1, 0, 1, 10])) / std, -9, 9)
        return integrate.quad(lambda z: function(z * std) * stats.norm.pdf(z), -10, 10, points=breakpoints, limit=200)[
            0
        ]

    def check_logit_cdf(value):
        actual = LogitLikelihood().compute_marginal_cdf(np.array([value]), np.array([std]))
        assert actual == pytest.approx(compute_expectation(lambda f: stats.logistic.cdf(value - f), value), rel=1e-7)

    def check_count_cdfs(count, log_mean):
        arguments = np.array([[count], [log_mean], [std]], dtype=float)
        step_position = np.log(count + 1) - log_mean
        expected = compute_expectation(lambda f: stats.poisson.cdf(count, np.exp(log_mean + f)), step_position)
        assert compute_count_cdf(*arguments, dispersion=0) == pytest.approx(expected, abs=1e-7)
        expected = compute_expectation(
            lambda f: stats.nbinom.cdf(count, 2, 2 / (2 + np.exp(log_mean + f))), step_position
        )
        assert compute_count_cdf(*arguments, dispersion=0.5) == pytest.approx(expected, abs=1e-7)

    for value in (-9.0, -1.0, 0.3):
        check_logit_cdf(value)
    for count, log_mean in [(0, -1), (0, 1), (3, 1), (60, 4)]:
        check_count_cdfs(count, log_mean)


def test_count_quantiles_at_fixed_rate_match_scipy():
    rates = np.array([1e-3, 0.7, 12, 3000, 1e9])
    for level in (1e-4, 0.3, 0.975):
        actual = compute_count_quantiles(level, np.log(rates), np.zeros(5), dispersion=0)
        assert_allclose(actual, stats.poisson.ppf(level, rates), rtol=2e-9)
        actual = compute_count_quantiles(level, np.log(rates), np.zeros(5), dispersion=2.0)
        assert_allclose(actual, stats.nbinom.ppf(level, 0.5, 1 / (1 + 2 * rates)), rtol=2e-9)
