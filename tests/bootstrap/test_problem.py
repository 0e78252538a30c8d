"""The forms of data that `bootstrap` takes, and its validation of arguments."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from tests.helpers.bootstrap_cases import GPA, HOURS, LSAT, MEAN_DIFFERENCE

FRAME_CONSTRUCTORS = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize(
    ("data", "statistic", "arguments", "message"),
    [
        (HOURS, "mean", {"n_resamples": 2}, "needs at least 39 resamples"),
        (HOURS, "mean", {"n_resamples": 10**13}, "Lower n_resamples"),
        (HOURS, "mean", {"n_resamples": 99.5}, "n_resamples"),
        (HOURS, "mean", {"confidence_level": 95}, "confidence_level"),
        (HOURS, "mean", {"method": "best"}, "method"),
        (HOURS, "mean", {"method": "wilson"}, "proportions"),
        (HOURS, "mean", {"alternative": "both"}, "alternative"),
        (HOURS, "mean", {"nan_policy": "keep"}, "nan_policy"),
        (HOURS, "mean", {"rng": "seed"}, "rng"),
        (HOURS, "mode", {}, "statistic must be one of"),
        (HOURS, 3, {}, "statistic must be"),
        (HOURS, "correlation", {}, "takes 2 column"),
        (HOURS, lambda x: "a", {}, "real numbers"),
        (HOURS, np.unique, {"vectorized": False}, "one shape"),
        ([], "mean", {}, "0 usable rows"),
        ([1.0], "mean", {}, "1 usable rows"),
        ((1, 2, 3), "mean", {}, "must hold rows"),
        ([1, np.inf], "mean", {}, "infinity at row 1"),
        (["a", "b"], "mean", {}, "must hold numbers"),
        (([1, 2], [1, 2, 3]), "correlation", {}, "cannot be paired"),
        (([1, 2], [1, 2]), "correlation", {"paired": False}, "paired=False"),
        (([1, 1], [1, 2]), "correlation", {}, "must be finite"),
        (([1, 2], [1, 2]), lambda a, b: 0, {}, "paired=True"),
        ((pd.Series([1, 2]), pd.Series([1, 2], index=[1, 0])), "ratio", {}, "different indexes"),
    ],
)
def test_invalid_arguments_raise(data, statistic, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hr.bootstrap(data, statistic, **arguments)


@pytest.mark.parametrize("statistic", ["ratio", lambda a, b: a.sum() / b.sum()])
def test_missing_values_raise_or_drop_the_pair(statistic):
    data = ([1, np.nan, 3, 4, 6, 2], [2, 5, None, 1, 3, 7])
    with pytest.raises(ValueError, match=r"data\[0\] contains NaN .* at row 1"):
        hr.bootstrap(data, statistic, paired=True)
    actual = hr.bootstrap(data, statistic, paired=True, nan_policy="omit", rng=0)
    expected = hr.bootstrap(([1, 4, 6, 2], [2, 1, 3, 7]), statistic, paired=True, rng=0)
    assert actual.confidence_interval == expected.confidence_interval


def test_missing_value_error_names_the_column():
    with pytest.raises(ValueError, match="row 1, in column 'note'"):
        hr.bootstrap(pd.DataFrame({"x": [1, 2, 3], "note": ["a", None, "c"]}), lambda frame: frame.x.mean())


@pytest.mark.parametrize("create_frame", FRAME_CONSTRUCTORS)
def test_frames_and_series_match_arrays(create_frame):
    table = create_frame({"lsat": LSAT, "gpa": GPA})
    options = {"n_resamples": 199, "rng": 0}
    expected = hr.bootstrap((LSAT, GPA), "correlation", **options).confidence_interval
    for data in (table, (table["lsat"], table["gpa"]), np.column_stack([LSAT, GPA])):
        assert hr.bootstrap(data, "correlation", **options).confidence_interval == expected

    def compute_mean_gpa(resample):
        assert type(resample) is type(table)
        return np.mean(np.asarray(resample["gpa"]))

    from_frame = hr.bootstrap(table, compute_mean_gpa, **options)
    from_array = hr.bootstrap(GPA, lambda x: x.mean(), **options)
    assert from_frame.confidence_interval == from_array.confidence_interval


def test_each_column_of_a_frame_is_a_named_output():
    table = pd.DataFrame({"lsat": LSAT, "gpa": GPA, "stratum": np.arange(15) % 2})
    result = hr.bootstrap(table, "mean", scheme=hr.schemes.Cases(strata="stratum"), rng=0)
    assert_allclose(result.estimate, [np.mean(LSAT), np.mean(GPA)])
    assert np.corrcoef(result.bootstrap_distribution)[0, 1] > 0.7
    assert repr(result).splitlines()[2].startswith("gpa ")
    with pytest.raises(ValueError, match="Make them match"):
        hr.bootstrap((table, table[table.columns[::-1]]), MEAN_DIFFERENCE, paired=False)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(
    ("statistic", "n_samples", "vectorized"),
    [(np.mean, 1, None), (np.median, 1, None), (stats.skew, 1, True), (lambda a, b: a.max() - b.std(), 2, False)],
)
def test_scipy_keywords_work_on_multidimensional_arrays(rng, axis, statistic, n_samples, vectorized):
    data = tuple(np.moveaxis(rng.normal(size=(30, 2, 3)), 0, axis) for _ in range(n_samples))
    options = {"axis": axis, "vectorized": vectorized, "paired": True, "method": "BCa", "batch": 50}
    actual = hr.bootstrap(data, statistic, n_resamples=199, random_state=0, **options)
    expected = stats.bootstrap(data, statistic, n_resamples=0, bootstrap_result=actual, **options)
    assert_allclose(actual.confidence_interval, expected.confidence_interval, rtol=1e-7)


def test_table_in_a_tuple_is_sliced_as_in_scipy_if_the_function_allows(rng):
    X = rng.normal(size=(20, 2))

    def compute_estimate(data, statistic, **options):
        return hr.bootstrap(data, statistic, n_resamples=1e2, **options).estimate

    assert_allclose(compute_estimate((X,), lambda values: values.mean()), X.mean(axis=0))
    assert_allclose(compute_estimate((pd.DataFrame(X),), np.mean, axis=0), X.mean(axis=0))
    assert compute_estimate((X,), lambda rows: rows[:, 0] @ rows[:, 1]) == pytest.approx(X[:, 0] @ X[:, 1])
    assert compute_estimate(pd.Series(X[:, 0]), pd.Series.skew) == pd.Series(X[:, 0]).skew()


@pytest.mark.parametrize("create_frame", FRAME_CONSTRUCTORS)
def test_relative_difference_of_ratios_clustered_by_user_matches_numpy(rng, create_frame):
    def simulate_arm(prefix, n_users):
        users = np.array([f"{prefix}{index}" for index in range(n_users)])
        user_rates = rng.gamma(4, size=n_users)
        user_indices = rng.integers(n_users, size=900)
        return {
            "note": [None] * 900,
            "user": users[user_indices],
            "sales": rng.poisson(user_rates[user_indices]),
            "visits": rng.integers(1, 4, 900),
        }

    arms = (simulate_arm("a", 80), simulate_arm("b", 60))
    lift = hr.stats.relative_difference(hr.stats.ratio("sales", "visits"))
    result = hr.bootstrap(tuple(map(create_frame, arms)), lift, scheme=hr.schemes.Clusters("user"), rng=0)
    ratios = []
    for arm in arms:
        user_sums = pd.DataFrame(arm).groupby("user")[["sales", "visits"]].sum().to_numpy()
        sales, visits = rng.choice(user_sums, size=(9999, len(user_sums))).sum(axis=1).T
        ratios.append(sales / visits)
    assert stats.ks_2samp(result.bootstrap_distribution, ratios[0] / ratios[1] - 1).pvalue > 1e-3


def test_shared_clusters_determine_pairing(rng):
    x = rng.normal(size=40)
    groups = np.arange(40) // 4
    clusters = hr.schemes.Clusters(groups)
    ratio = hr.bootstrap((x + 9, x + 5), "ratio", scheme=clusters).estimate
    assert ratio == pytest.approx((x + 9).sum() / (x + 5).sum())

    incomplete = [np.where(np.arange(40) == row, np.nan, x) for row in (0, 3)]
    result = hr.bootstrap(incomplete, lambda a, b: np.abs(a - b).mean() + a.mean(), scheme=clusters, nan_policy="omit")
    assert result.estimate == np.delete(x, [0, 3]).mean()
    assert result.note == "Rows left out for a missing value: 2."

    frames = [pd.DataFrame({"x": x + 0.01 * rng.normal(size=40), "g": groups}) for _ in range(2)]
    joint = hr.bootstrap(frames, MEAN_DIFFERENCE, scheme=hr.schemes.Clusters("g"))
    independent = hr.bootstrap(frames, MEAN_DIFFERENCE, scheme=hr.schemes.Clusters("g"), paired=False)
    assert joint.standard_error < 0.01 < 0.1 < independent.standard_error
    assert "paired=False" in joint.note
    with pytest.raises(ValueError, match="one column"):
        hr.bootstrap(frames[0], "mean", scheme=hr.schemes.Clusters(["g", "x"]))
