"""Joint samples and sample paths, against the predicted mean and covariance."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import make_noisy_sine
from tests.helpers.kernel_cases import EVERY_KERNEL, NATIVE_KERNELS

GP = hr.GaussianProcessRegressor


def assert_moments_match(samples, mean, covariance, tolerance):
    stds = np.sqrt(np.diag(covariance))
    assert_allclose((samples.mean(axis=1) - mean) / stds, 0, atol=4.5 / np.sqrt(samples.shape[1]))
    assert_allclose((np.cov(samples) - covariance) / np.outer(stds, stds), 0, atol=tolerance)


@pytest.mark.parametrize("of", ["observation", "mean"])
def test_samples_follow_prior_and_then_posterior(rng, of):
    gp = GP(K.RBF(2.0) + K.White(0.3), optimize=False)
    queries = np.repeat(rng.normal(size=(3, 3)), 2, axis=0)
    prior_covariance = gp.kernel(queries, queries) if of == "mean" else gp.kernel(queries)
    assert_moments_match(gp.sample_y(queries, 50_000, random_state=0, of=of), 0, prior_covariance, tolerance=0.03)
    gp.fit(*make_noisy_sine(rng, 20))
    mean, covariance = gp.predict(queries, return_cov=True, of=of)
    assert_moments_match(gp.sample_y(queries, 50_000, random_state=0, of=of), mean, covariance, tolerance=0.03)


@pytest.mark.parametrize("kernel", NATIVE_KERNELS, ids=repr)
def test_paths_follow_posterior(rng, kernel):
    gp = GP(kernel, noise=0.1, trend="linear", optimize=False).fit(*make_noisy_sine(rng, 30))
    queries = rng.normal(size=(6, 3))
    # Paths of one call use the same random features, so several calls are pooled.
    samples = np.hstack([gp.sample_paths(1000, seed)(queries) for seed in range(8)])
    assert_moments_match(samples, *gp.predict(queries, return_cov=True, of="mean"), tolerance=0.1)


@pytest.mark.parametrize("kernel", [K.Matern(1.0), K.RBF(0.3), K.Periodic(0.5, 3.0), K.Wiener()], ids=repr)
def test_paths_have_posterior_variance_between_dense_points(kernel):
    X = np.linspace(0, 3, 200)[:, None]
    queries = X[50:150:20] + 0.007
    gp = GP(kernel, noise=1e-10, optimize=False).fit(X, np.zeros(200))
    samples = gp.sample_paths(4000, random_state=0)(queries)
    assert_moments_match(samples, *gp.predict(queries, return_cov=True, of="mean"), tolerance=0.25)


def test_paths_are_consistent_across_calls_and_refits(rng):
    X = pd.DataFrame({"x": rng.normal(size=25), "group": rng.choice(["a", "b"], 25)})
    gp = GP().fit(X, np.sin(X.x) + (X.group == "a"))
    queries = pd.DataFrame({"group": list("abyz") * 100, "x": rng.normal(size=400)})
    paths = gp.sample_paths(5, random_state=0)
    values = paths(queries)
    gp.fit(X, X.x**2)
    assert values.shape == (400, 5)
    with pytest.warns(hr.HedgerowWarning, match="only unseen labels"):
        assert_allclose(paths(queries[::-4]), values[::-4], atol=1e-8)


def test_paths_have_small_variance_of_new_category_and_can_be_pickled():
    gp = GP(K.Categorical(1000.0), noise=0, optimize=False).fit(pd.DataFrame({"k": ["a", "b"]}), [0, 0])
    queries = pd.DataFrame({"k": ["y", "z"]})
    paths = gp.sample_paths(4000, random_state=0)
    with pytest.warns(hr.HedgerowWarning, match="only unseen labels"):
        values = paths(queries)
    with pytest.warns(hr.HedgerowWarning, match="only unseen labels"):
        mean, covariance = gp.predict(queries, return_cov=True)
    assert_moments_match(values, mean, covariance, tolerance=0.2)
    with pytest.warns(hr.HedgerowWarning, match="only unseen labels"):
        assert_allclose(pickle.loads(pickle.dumps(paths))(queries), values, atol=1e-9)


def test_paths_of_python_kernel_raise(rng):
    with pytest.raises(ValueError, match="Use sample_y"):
        GP(EVERY_KERNEL[-1], noise=1, optimize=False).fit(*make_noisy_sine(rng, 9)).sample_paths()
