"""The mixture of experts: its predictions against those of its experts, and the gates that it selects."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import compute_step_noise_std, make_heteroscedastic_data

Experts = hr.GaussianProcessExperts
GP = hr.GaussianProcessRegressor
QUERIES = np.linspace(-0.2, 1.2, 120)[:, None]


@pytest.fixture
def model(rng):
    X, y = make_heteroscedastic_data(rng, 150, lambda X: 0.05 + X[:, 0])
    return Experts(n_experts=3, optimize="map").fit(X, y)


@pytest.mark.parametrize("of", ["observation", "mean"])
def test_predictions_match_mixture_of_experts(model, of):
    weights = model.predict_gates(QUERIES).T
    assert_allclose(weights.sum(axis=0), 1)
    assert ((weights > 0.1) & (weights < 0.9)).any()
    predictions = [expert.predict(QUERIES, return_cov=True, of=of) for expert in model.experts_]
    means = np.array([mean for mean, _ in predictions])
    stds = np.sqrt([covariance.diagonal() for _, covariance in predictions])
    mean = (weights * means).sum(axis=0)
    variance = (weights * (stds**2 + means**2)).sum(axis=0) - mean**2
    assert_allclose(model.predict(QUERIES), mean)
    assert_allclose(model.predict(QUERIES, return_std=True, of=of), [mean, np.sqrt(variance)])
    levels = [0.001, 0.3, 0.975]
    for level, quantiles in zip(levels, model.predict_quantiles(QUERIES, levels, of=of).T, strict=True):
        assert_allclose((weights * norm.cdf(quantiles, means, stds)).sum(axis=0), level, rtol=1e-7)
    single_row_intervals = [model.predict_interval([query], of=of)[0] for query in QUERIES]
    assert_allclose(single_row_intervals, model.predict_interval(QUERIES, of=of))


@pytest.mark.parametrize("of", ["observation", "mean"])
def test_samples_have_predicted_covariance(model, of):
    samples = model.sample_y(QUERIES, 40_000, random_state=0, of=of)
    mean, covariance = model.predict(QUERIES, return_cov=True, of=of)
    stds = np.sqrt(covariance.diagonal())
    assert np.abs((samples.mean(axis=1) - mean) / stds).max() < 0.025
    assert np.abs((np.cov(samples) - covariance) / np.outer(stds, stds)).mean() < 0.01


def test_single_expert_equals_regressor(rng):
    X, y = make_heteroscedastic_data(rng, 40, compute_step_noise_std)
    assert_allclose(Experts(n_experts=1).fit(X, y).predict_interval(X), GP().fit(X, y).predict_interval(X))


def test_change_in_smoothness_gets_gate(rng):
    x = np.sort(rng.random(400))
    y = np.where(x < 0.6, x, np.sin(80 * x)) + 0.1 * rng.normal(size=400)
    model = Experts(K.RBF()).fit(x[:, None], y)
    smooth_expert, rough_expert = (model.experts_[k] for k in model.predict_gates([[0.3], [0.9]]).argmax(axis=1))
    assert smooth_expert.kernel_.length_scale[0] > 10 * rough_expert.kernel_.length_scale[0]


def test_oblique_boundary_needs_one_gate(rng):
    X, y = make_heteroscedastic_data(rng, 600, lambda X: np.where(X.sum(axis=1) < 1, 0.05, 0.7), n_columns=2)
    expert_indices = Experts(n_experts=2).fit(X, y).predict_gates(X).argmax(axis=1)
    assert abs(np.corrcoef(expert_indices, X.sum(axis=1) < 1)[0, 1]) > 0.85


def test_gate_can_split_on_category(rng):
    X = pd.DataFrame({"x": rng.random(300), "site": rng.choice(["north", "south", "west"], 300)})
    y = np.sin(6 * X.x) + np.where(X.site == "south", 1, 0.1) * rng.normal(size=300)
    queries = pd.DataFrame({"site": ["west", "south", "new"], "x": 0.5})
    _, stds = Experts().fit(X, y).predict(queries, return_std=True)
    assert_allclose(stds[:2], [0.1, 1], rtol=0.2)
    assert np.isfinite(stds[2])


def test_fit_is_equivariant_to_units_and_row_order(rng):
    X, y = make_heteroscedastic_data(rng, 300, compute_step_noise_std, n_columns=2)
    order = rng.permutation(300)
    expected = Experts().fit(X, y).predict_interval(X)
    transformed_X = X * [1e-6, 3600] + [0, 1.7e9]
    actual = Experts().fit(transformed_X[order], 1e6 * y[order]).predict_interval(transformed_X)
    assert_allclose(actual / 1e6, expected, atol=1e-3)


def test_noise_variance_that_explains_heteroscedasticity_gives_one_expert(rng):
    X, y = make_heteroscedastic_data(rng, 200, compute_step_noise_std)
    model = Experts(noise=0).fit(X, y, noise_variance=compute_step_noise_std(X) ** 2)
    assert model.n_experts_ == 1
    assert model.predict([[0.5]], return_std=True, noise_variance=9)[1] == pytest.approx(3, rel=0.02)


def test_region_of_constant_y_gets_no_separate_expert(rng):
    x = np.linspace(0, 1, 120)[:, None]
    model = Experts().fit(x, np.where(x[:, 0] < 0.5, 0, 1e-4 * rng.normal(size=120)))
    assert model.predict(x, return_std=True)[1].max() < 1e-3


@pytest.mark.parametrize(
    ("parameters", "n_outputs", "message"),
    [
        ({"n_experts": 9}, 1, "only . of 9 experts"),
        ({"n_experts": 0}, 1, "n_experts"),
        ({"n_experts": "many"}, 1, "n_experts"),
        ({"optimize": False}, 1, "all experts would be identical"),
        ({"trend": "cubic"}, 1, "trend"),
        ({}, 2, "y has 2 columns"),
    ],
)
def test_invalid_input_raises_and_leaves_model_unfitted(rng, parameters, n_outputs, message):
    model = Experts(**parameters)
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(rng.random((50, 1)), rng.random((50, n_outputs)).squeeze())
    assert not hasattr(model, "experts_")
