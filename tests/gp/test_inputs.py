"""Frames, dates, noise variances, White terms and multiple outputs."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.gaussian_process import kernels as sklearn_kernels
from sklearn.model_selection import KFold, cross_val_score

import hedgerow as hr
from hedgerow import kernels as K

GP = hr.GaussianProcessRegressor


@pytest.fixture
def sales_data(rng):
    """Return a dict with a column of dates, a categorical one with missing values and a numeric one, and y."""
    days = rng.integers(100, size=150)
    shop = rng.choice(["east", "west", None], 150)
    columns = {
        "day": (np.datetime64("2024-01-01") + days.astype("m8[D]")).astype("M8[us]"),
        "shop": shop.tolist(),
        "price": rng.normal(size=150),
    }
    return columns, np.sin(days / 9) + 2 * (shop == "east") - (shop == "west") + 0.1 * rng.normal(size=150)


def create_categorical_frame(columns):
    return pd.DataFrame(columns).astype({"shop": "category", "day": "M8[ns]"})


@pytest.mark.parametrize("create_frame", [pd.DataFrame, create_categorical_frame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("kernel", [None, K.RBF() + K.White()])
def test_frame_equals_numerically_encoded_columns(sales_data, create_frame, kernel):
    columns, y = sales_data
    codes = [{"east": 0, "west": 1, None: -1}[shop] for shop in columns["shop"]]
    X = np.column_stack([columns["day"].astype("M8[D]").astype(float), codes, columns["price"]])
    numeric_kernel = K.RBF(columns=[0, 2]) if kernel else K.Matern(columns=[0, 2])
    expected = GP(numeric_kernel * K.Categorical(columns=1)).fit(X, y).predict(X, return_std=True)
    gp = GP(kernel).fit(create_frame(columns), y)
    reversed_frame = create_frame(dict(reversed(columns.items())))
    assert_allclose(gp.predict(reversed_frame, return_std=True), expected, rtol=1e-7)
    assert "Categorical" in repr(gp.kernel_)
    assert gp.noise_ == pytest.approx(0.01, rel=0.3)


def test_new_categories_are_distinct_and_can_be_learned():
    gp = GP(K.Categorical(1.0), noise=0.01, trend="zero", optimize=False).fit(pd.DataFrame({"k": ["a", None]}), [1, 5])
    queries = pd.DataFrame({"k": ["y", "z", "y", None]})
    mean, covariance = gp.predict(queries, return_cov=True, of="mean")
    assert mean[0] == mean[1] < 4.9 < mean[3]
    assert covariance[0, 1] < covariance[0, 2] == pytest.approx(covariance[0, 0])
    mean = gp.partial_fit(queries[1:2], [-9]).predict(queries)
    assert mean[1] < -8.5 < -3 < mean[0]


def test_categorical_column_requires_categorical_kernel(sales_data):
    columns, y = sales_data
    X = pd.DataFrame(columns)
    assert GP().fit(X[["shop"]], y).score(X, y) > 0.6
    with pytest.raises(ValueError, match="column 'shop' holds labels"):
        GP(K.RBF(columns=["shop"])).fit(X, y)


@pytest.mark.parametrize(
    "convert_times",
    [
        lambda times: times,
        pd.Series,
        list,
        np.asarray,
        lambda times: times.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        lambda times: pl.Series(np.asarray(times)),
    ],
)
@pytest.mark.parametrize("week", [datetime.timedelta(days=7), pd.Timedelta("168h"), np.timedelta64(1, "W"), 7])
def test_dates_are_measured_in_days(rng, convert_times, week):
    def create_model(period):
        return GP(K.Periodic(1.0, period) * K.RBF(period * 3), noise=0.1, optimize=False)

    times = pd.date_range("2024", periods=40, freq="17h")
    days = np.arange(40)[:, None] * 17 / 24
    y = rng.normal(size=40)
    actual = create_model(week).fit(convert_times(times), y).predict(convert_times(times[:5]))
    assert_allclose(actual, create_model(7.0).fit(days, y).predict(days[:5]), rtol=1e-7)


def test_integers_that_float64_would_merge_raise():
    with pytest.raises(ValueError, match="Subtract an offset"):
        GP().fit(2**60 + np.arange(13)[:, None], np.arange(13))


@pytest.mark.parametrize("optimize", ["ml", "auto"])
def test_added_white_term_serves_as_noise(rng, optimize):
    X = rng.integers(20, size=(40, 1))
    y = np.sin(X[:, 0] / 3) + 0.3 * rng.normal(size=40)
    with_white = GP(K.White() + K.RBF(), optimize=optimize).fit(X, y)
    without_white = GP(K.RBF(), optimize=optimize).fit(X, y)
    assert with_white.kernel_.k1.variance == with_white.noise_ == pytest.approx(without_white.noise_)
    for of in ("observation", "mean"):
        expected = without_white.predict(X, return_std=True, of=of)
        assert_allclose(with_white.predict(X, return_std=True, of=of), expected, rtol=1e-6)
    with_both = GP(K.RBF() + K.White(0.2), noise=0.1, optimize=False).fit(X, y)
    assert with_both.noise_ == pytest.approx(0.3)
    expected = GP(K.RBF(), noise=0.3, optimize=False).fit(X, y).predict(X, return_std=True)
    assert_allclose(with_both.predict(X, return_std=True), expected)


def test_white_term_times_linear_fits_heteroscedastic_noise(rng):
    X = rng.uniform(0, 10, (400, 1))
    gp = GP(K.RBF() + K.White() * K.Linear()).fit(X, np.sin(X[:, 0]) + 0.1 * X[:, 0] * rng.normal(size=400))
    assert_allclose(gp.predict([[2], [9]], return_std=True)[1], [0.2, 0.9], rtol=0.15)


@pytest.mark.parametrize("enable_routing", [False, True])
def test_noise_variance_is_split_with_rows_and_has_units_of_y(rng, enable_routing):
    X = rng.uniform(0, 6, (90, 1))
    noise_variances = rng.choice([1.0, 1e6], 90)
    y = 1000 * np.sin(X[:, 0]) + np.sqrt(noise_variances) * rng.normal(size=90)
    with sklearn.config_context(enable_metadata_routing=enable_routing):
        scores = cross_val_score(GP(), X, y, cv=3, params={"noise_variance": noise_variances})
    folds = list(KFold(3).split(X))
    models = [GP().fit(X[train], y[train], noise_variances[train]) for train, _ in folds]
    assert_allclose(scores, [model.score(X[test], y[test]) for model, (_, test) in zip(models, folds, strict=True)])
    assert_allclose(models[0].predict(X), 1000 * np.sin(X[:, 0]), atol=20)


@pytest.mark.parametrize(
    ("noise_variance", "message"), [([1, -1, 1], "row 1"), ([1, 1], "2 values"), ([1, 1, np.nan], "NaN")]
)
def test_invalid_noise_variance_raises(noise_variance, message):
    with pytest.raises(ValueError, match=f"noise_variance.*{message}"):
        GP().fit([[0], [1], [2]], [0, 1, 0], noise_variance)


@pytest.mark.parametrize("n_rows", [20, 120])
def test_outputs_are_independent_and_have_separate_units(rng, n_rows):
    X = rng.normal(size=(n_rows, 2))
    queries = rng.normal(size=(5, 2))
    y = np.sin(X[:, 0]) + 0.2 * rng.normal(size=n_rows)
    gp = GP().fit(X, pd.DataFrame({"a": y, "b": 1000 * y, "c": X[:, 1] + y}))
    single_output = GP().fit(X, y)
    for call in (
        lambda model: model.predict(queries, return_std=True)[1],
        lambda model: model.predict_interval(queries),
        lambda model: model.predict_gradient(queries),
        lambda model: model.loo()[0],
    ):
        expected = call(single_output)
        assert_allclose(call(gp)[:, :2], np.stack([expected, 1000 * expected], axis=1), rtol=1e-6)
    assert gp.predict(queries, return_cov=True)[1].shape == (5, 5, 3)
    assert gp.sample_y(queries, 4).shape == gp.sample_paths(4)(queries).shape == (5, 3, 4)
    assert len(gp.kernel_) == 3
    assert gp.noise_.shape == (3,)
    assert len(gp.suggest(queries, 2)) == 2


def test_output_frames_are_matched_by_name(rng):
    X = rng.normal(size=(30, 1))
    y = pd.DataFrame({"u": rng.normal(size=30), "v": rng.normal(100, size=30)})
    noise_variances = pd.DataFrame({"v": np.full(30, 0.5), "u": 0.1})
    gp = GP().fit(X[:20], y[:20], noise_variances[:20]).partial_fit(X[20:], y[20:][["v", "u"]])
    expected = GP().fit(X, y.to_numpy(), np.tile([0.1, 0.5], (30, 1))).predict(X, return_std=True)
    assert_allclose(gp.predict(X, return_std=True), expected, rtol=1e-5)


def test_unsuitable_kernels_warn_or_raise(rng):
    X = rng.uniform(0, 6, (40, 1))
    with pytest.warns(hr.HedgerowWarning, match="stopped at a bound"):
        GP(1.0 * sklearn_kernels.RBF(), optimize="ml").fit(X, 1e4 * np.sin(X[:, 0]))
    with pytest.raises(TypeError, match="WhiteKernel"):
        GP((sklearn_kernels.RBF() + sklearn_kernels.WhiteKernel()) ** 2).fit(X, X[:, 0])
    with pytest.raises(ValueError, match="symmetric"):
        GP(lambda left, right: np.exp(-((left - right.T - 0.5) ** 2))).fit(X, X[:, 0])
