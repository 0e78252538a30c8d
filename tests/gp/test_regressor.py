"""The regressor's results on known cases, its invariances, and its argument validation."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.model_selection import GridSearchCV

import hedgerow as hr
from hedgerow import kernels as K
from tests.helpers.gaussian_processes import make_column

GP = hr.GaussianProcessRegressor


def create_fixed_model(kernel, noise):
    return GP(kernel, noise=noise, trend="zero", optimize=False)


@pytest.mark.parametrize("optimize", ["auto", "ml"])
@pytest.mark.parametrize(("x_scale", "y_scale"), [(1, 1), (1000, 1), (1, 1e6), (1e-150, 1e-100), (1e200, 1e100)])
def test_sine_is_fitted_in_any_units(optimize, x_scale, y_scale):
    x = np.linspace(0, 6, 13)
    gp = GP(optimize=optimize).fit(make_column(*x * x_scale), np.sin(x) * y_scale)
    assert gp.predict([[1.25 * x_scale]]) / y_scale == pytest.approx(0.949, abs=5e-4)


def test_single_row_matches_closed_form():
    gp = create_fixed_model(K.RBF(), 0.25).fit([[0]], [1])
    assert_allclose(gp.predict([[0]], return_std=True, of="mean"), [[0.8], [0.447214]], atol=1e-6)
    assert_allclose(gp.predict([[0]], return_std=True), [[0.8], [0.670820]], atol=1e-6)


@pytest.mark.parametrize("solver", ["dense", "state_space", "vecchia"])
@pytest.mark.parametrize("origin", [0, 1.7e9, 1e15])
def test_unsorted_and_tied_times_match_reference_values(solver, origin):
    gp = create_fixed_model(K.OrnsteinUhlenbeck(), 0.1).set_params(solver=solver)
    gp.fit(origin + make_column(2, 0, 1, 1), [1, 0, 0.5, 0.7])
    assert gp.log_marginal_likelihood_value_ == pytest.approx(-3.48258038, abs=1e-8)
    assert_allclose(gp.predict([[origin + 1.5]], return_std=True, of="mean"), [[0.66526465], [0.69978379]], atol=1e-8)


def test_duplicate_rows_are_interpolated_without_noise():
    gp = create_fixed_model(K.RBF(variance=1e8), 0).fit(make_column(0, 0, 1), [1e4, 1e4, 2e4])
    assert gp.predict([[0]]) == pytest.approx(1e4, rel=1e-12)


def test_conflicting_rows_require_noise():
    gp = GP().fit(make_column(0, 0, 1), [1, 3, 2])
    low, high = gp.predict_interval([[0]])[0]
    assert gp.predict([[0]]) == pytest.approx(2, abs=0.1)
    assert low < 1 < 3 < high
    with pytest.raises(ValueError, match="Rows 1 and 2 have the same X but different y"):
        GP(noise=0).fit(make_column(1, 0, 0), [2, 3, 1])


@pytest.mark.parametrize(("X", "y"), [(make_column(0, 1, 2), [0.1, 0.1, 0.1]), (make_column(3), [0.1])])
def test_constant_y_warns_and_is_predicted(X, y):
    with pytest.warns(hr.HedgerowWarning, match="scale is unknown"):
        gp = GP().fit(X, y)
    mean, std = gp.predict(make_column(0, 7), return_std=True)
    assert_allclose(mean, 0.1)
    assert np.isfinite(std).all()


@pytest.mark.parametrize("optimize", [False, "ml", "map"])
@pytest.mark.parametrize("kernel", [K.RBF(), K.Matern()], ids=repr)
def test_zero_noise_interpolates_with_nearly_singular_covariance(rng, kernel, optimize):
    X = rng.uniform(size=(400, 1))
    gp = GP(kernel, noise=0, optimize=optimize).fit(X, np.sin(3 * X[:, 0]))
    mean, std = gp.predict(X, return_std=True)
    assert_allclose(mean, np.sin(3 * X[:, 0]), atol=1e-4)
    assert gp.noise_ == 0
    assert gp.jitter_ <= 1e-10
    assert ((std >= 0) & (std < 1e-3)).all()


def test_zero_noise_interpolates_rough_data_or_warns(rng):
    times = np.arange(400.0)
    y = times / 10 + 3 * np.sin(times / 2) + rng.normal(size=400)
    assert_allclose(GP(K.RBF(), noise=0).fit(times[:, None], y).predict(times[:, None]), y, atol=1e-3)
    with pytest.warns(hr.HedgerowWarning, match="training residuals are up to"):
        GP(K.RBF(50.0), noise=0, optimize=False).fit(times[:, None], y)


def test_wiener_process_is_interpolated_from_its_origin():
    gp = create_fixed_model(K.Wiener(), 0).fit([[0], [1], [3]], [0, 2, 1])
    assert_allclose(gp.predict([[0.5], [2]], return_std=True), [[1, 1.5], [0.5, 0.5**0.5]], rtol=1e-9)


@given(seed=st.integers(0, 999), n_rows=st.integers(8, 120), optimize=st.sampled_from(["auto", "map", "ml"]))
def test_fit_is_equivariant_to_shifts_scalings_and_row_order(seed, n_rows, optimize):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    queries = rng.normal(size=(9, 2))
    y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=n_rows)
    mean, std = GP(optimize=optimize).fit(X, y).predict(queries, return_std=True)
    order = rng.permutation(n_rows)
    scales = 10.0 ** rng.uniform(-6, 6, size=2)
    shifts = rng.normal(size=2) * 100
    transformed = GP(optimize=optimize).fit((X[order] + shifts) * scales, 1e4 * y[order] - 3e6)
    actual = transformed.predict((queries + shifts) * scales, return_std=True)
    assert_allclose(actual, [1e4 * mean - 3e6, 1e4 * std], atol=10)


def test_constant_column_does_not_affect_predictions(rng):
    X = rng.normal(size=(50, 1))
    y = np.sin(2 * X[:, 0]) + 0.1 * rng.normal(size=50)
    gp = GP().fit(np.column_stack([X, np.full(50, 3.0)]), y)
    assert_allclose(gp.predict([[0.5, 3.0], [0.5, -70.0]]), GP().fit(X, y).predict([[0.5]])[0], atol=1e-3)
    assert np.isfinite(gp.kernel_(np.eye(2))).all()


def test_column_that_varies_by_rounding_is_constant():
    x = np.linspace(0, 6, 13)
    gp = GP().fit(np.column_stack([x, np.resize([0.3, 0.1 + 0.2], 13)]), np.sin(x))
    assert gp.predict([[1.25, np.float32(0.3)]]) == pytest.approx(0.949, abs=5e-4)


def test_accidental_duplicates_do_not_reduce_noise(rng):
    X, y = load_diabetes(return_X_y=True)
    rows = rng.integers(300, size=300)
    unique_rows = np.unique(rows)
    assert GP().fit(X[rows], y[rows]).noise_ == pytest.approx(GP().fit(X[unique_rows], y[unique_rows]).noise_)


def test_accidental_duplicates_among_replicates_do_not_reduce_noise(rng):
    X = rng.uniform(0, 6, (150, 1))
    X[:5] = X[5:10]
    y = 0.3 * rng.normal(size=150) + np.sin(X[:, 0])
    expected = GP().fit(X, y).noise_
    for noise_variance in (None, 0):
        assert GP().fit(np.r_[X, X], np.r_[y, y], noise_variance).noise_ == pytest.approx(expected, rel=0.01)


def test_trend_omits_linearly_dependent_terms(rng):
    x = 1990 + 30 * rng.random(60)
    indicator = rng.integers(2, size=60)
    X = np.column_stack([x, indicator, np.ones(60), 2 * x])
    y = 3 + (x - 2000) ** 2 + 5 * indicator
    with pytest.warns(hr.HedgerowWarning, match="scale is unknown"):
        gp = GP(trend="quadratic").fit(X, y)
    assert gp.predict([[2100, 1, 1, 4200]]) == pytest.approx(10_008)
    with pytest.raises(ValueError, match="10 terms need more rows"):
        GP(trend="quadratic").fit(X[:8], y[:8])


def test_grid_search_sets_kernel_parameters_and_pickle_omits_factorization():
    X, y = make_friedman1(500, 5, noise=1, random_state=0)
    search = GridSearchCV(GP(K.Matern()), {"kernel__nu": [0.5, 2.5]}, cv=2).fit(X, y)
    assert search.best_params_ == {"kernel__nu": 2.5}
    pickled = pickle.dumps(search.best_estimator_)
    assert len(pickled) < 2 * X.nbytes
    expected = search.best_estimator_.predict(X, return_std=True)
    assert_allclose(pickle.loads(pickled).predict(X, return_std=True), expected)


def test_progress_is_shown_only_if_verbose(capsys):
    GP().fit([[0], [1], [2]], [0, 1, 0])
    assert capsys.readouterr().err == ""
    GP(verbose=1).fit([[0], [1], [2]], [0, 1, 0])
    assert "likelihood" in capsys.readouterr().err


def test_computation_that_exceeds_memory_raises(rng):
    with pytest.raises(MemoryError, match=r"1,000,000 distinct rows needs .* GB"):
        GP(solver="dense").fit(rng.normal(size=(10**6, 1)), rng.normal(size=10**6))
    with pytest.raises(MemoryError, match="return_std"):
        GP().fit(make_column(0, 1, 2), [0, 1, 0]).predict(np.zeros((10**6, 1)), return_cov=True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("noise", -1),
        ("noise", "auto"),
        ("trend", "cubic"),
        ("optimize", "em"),
        ("solver", "fast"),
        ("n_restarts", -1),
        ("kernel", "rbf"),
    ],
)
def test_invalid_parameter_is_named_in_error(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        GP(**{name: value}).fit(make_column(0, 1), [0, 1])


def test_invalid_prediction_argument_is_named_in_error():
    gp = GP().fit(make_column(0, 1, 2), [0, 1, 0])
    for call, message in [
        (lambda: gp.predict([[0]], of="noise"), "of must be"),
        (lambda: gp.predict([[0]], return_std=True, return_cov=True), "not both"),
        (lambda: gp.predict([[np.nan]]), "NaN at row 0"),
        (lambda: gp.predict_interval([[0]], 95), "confidence_level"),
        (lambda: gp.predict_quantiles([[0]], [0.5, 2]), "quantiles"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
