"""Design matrices from frames, and errors for invalid designs."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow import schemes


@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame])
def test_frame_with_mixed_dtypes_gives_named_coefficients(clustered_data, create_frame):
    X, y, groups, _ = clustered_data
    kinds = np.array(list("bca"))[np.arange(45) % 3]
    days = np.arange(45) ** 2 % 50
    dates = np.datetime64("2024-01-01", "us") + days.astype("m8[D]")
    frame = create_frame({"x": np.r_[np.nan, X[1:, 0]], "kind": kinds, "day": dates, "firm": groups})
    actual = hr.bootstrap_regression(frame, y, schemes.Wild(clusters="firm"), nan_policy="omit")
    encoded = np.column_stack([X[:, 0], kinds == "b", kinds == "c", days])
    expected = hr.bootstrap_regression(encoded[1:], y[1:], schemes.Wild(clusters=groups[1:]))
    assert actual.names == ["intercept", "x", "kind[b]", "kind[c]", "day"]
    # The intercept depends on the origin of the dates.
    actual_bounds = np.array(actual.confidence_interval)[:, 1:]
    assert_allclose(actual_bounds, np.array(expected.confidence_interval)[:, 1:], rtol=1e-5)
    assert repr(actual).splitlines()[3].startswith("kind[b] ")


@pytest.mark.parametrize(
    ("modify", "arguments", "message"),
    [
        (lambda X: X.assign(c=2 * X.a - X.b + 7), {}, "'c' of X is collinear with 'a', 'b'"),
        (lambda X: X.assign(one=0.1), {}, "'one' of X is constant"),
        (lambda X: X.assign(a=X.a.shift()), {}, "NaN"),
        (lambda X: X.assign(id=X.index.astype(str)), {}, "needs more than its 45 rows"),
        (lambda X: X.assign(firm=X.index // 9 * 1j), {}, "Complex|cannot be read"),
        (lambda X: X[1:], {}, "cannot be paired"),
        (lambda X: X, {"scheme": schemes.Stationary()}, "Wild, Residual"),
        (lambda X: X, {"scheme": schemes.Wild(clusters=[1] * 45)}, "only one cluster"),
        (
            lambda X: X.assign(firm=(X.index // 5).astype(str)),
            {"scheme": schemes.Clusters(np.arange(45) // 5)},
            "Use schemes.Wild",
        ),
    ],
)
def test_invalid_designs_raise(clustered_data, modify, arguments, message):
    X = modify(pd.DataFrame(clustered_data.X, columns=["a", "b"]))
    with pytest.raises((ValueError, TypeError), match=message):
        hr.bootstrap_regression(X, clustered_data.y, **arguments)


def test_first_declared_category_is_the_reference(rng):
    categories = ["lo", "mid", "hi"]
    doses = categories * 10
    y = rng.normal(size=30)
    for X in (
        pd.DataFrame({"f": pd.Categorical(doses, categories)}),
        pl.DataFrame({"f": pl.Series(doses, dtype=pl.Enum(categories))}),
    ):
        result = pickle.loads(pickle.dumps(hr.bootstrap_regression(X, y, schemes.Cases(np.arange(30) % 3))))
        assert result.names == ["intercept", "f[mid]", "f[hi]"]
        assert result.estimate[0] == pytest.approx(y[::3].mean())
    with pytest.raises(ValueError, match="is constant"):
        hr.bootstrap_regression(pd.DataFrame({"f": ["a"] * 30}), y)
