"""The streaming Poisson bootstrap."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr


@pytest.mark.parametrize(
    "statistic", ["mean", "std", "correlation", hr.stats.ratio("x", "y"), hr.stats.relative_difference("var")], ids=repr
)
def test_stream_matches_poisson_bootstrap_for_any_chunks_and_merges(rng, statistic):
    table = pd.DataFrame({"x": rng.normal(size=300) + np.arange(300) / 9, "y": 2.0 ** (np.arange(300) / 30)})
    has_two_samples = hasattr(statistic, "inner")
    options = {"n_resamples": 200, "rng": 5, "paired": False if has_two_samples else None}

    def get_chunk(start, stop):
        return (table.x[start:stop], table.y[start:stop]) if has_two_samples else table[start:stop]

    expected = hr.bootstrap(get_chunk(0, 300), statistic, scheme=hr.schemes.Poisson(), **options)
    first = hr.StreamingBootstrap(statistic, **options)
    first.update(get_chunk(0, 1)).update(get_chunk(1, 1)).update(get_chunk(1, 133))
    second = hr.StreamingBootstrap(statistic, first_row=133, **options).update(get_chunk(133, 300))
    actual = first.merge(pickle.loads(pickle.dumps(second))).result()
    assert_allclose(actual.estimate, expected.estimate)
    assert_allclose(actual.bootstrap_distribution, expected.bootstrap_distribution, rtol=1e-9)
    with pytest.raises(ValueError, match="same weights"):
        first.merge(second)


def test_invalid_chunk_leaves_the_stream_unchanged_and_zeros_use_wilson_interval():
    stream = hr.StreamingBootstrap("mean", rng=0).update([0] * 10)
    with pytest.raises(ValueError, match="NaN"):
        stream.update([1, np.nan])
    assert_allclose(stream.update([0] * 10).result().confidence_interval, [0, 0.1611], atol=5e-5)


def test_stream_checks_columns_and_handles_a_change_of_scale(rng):
    frame = pd.DataFrame(rng.random((9, 2)), columns=["a", "b"])
    stream = hr.StreamingBootstrap("ratio", rng=0).update(frame).update(frame)
    with pytest.raises(ValueError, match="earlier ones had"):
        stream.update(frame[["b", "a"]])
    assert_allclose(stream.result(method="t").confidence_interval, stream.result(method="normal").confidence_interval)

    x = rng.normal(size=40)
    stream = hr.StreamingBootstrap("std", rng=0).update(x * 1e-120).update(x * 1e120)
    assert stream.result().estimate == pytest.approx(np.r_[np.zeros(40), x].std(ddof=1) * 1e120)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hr.StreamingBootstrap("median"), "follows from sums"),
        (lambda: hr.StreamingBootstrap("mean").result(), "update"),
        (lambda: hr.StreamingBootstrap("mean").update(range(50)).result(method="bca"), "a stream does not keep"),
        (lambda: hr.StreamingBootstrap("mean").merge(hr.StreamingBootstrap("std")), "same statistic"),
        (lambda: hr.StreamingBootstrap("mean").update([1, 2]).update(np.ones((2, 2))), "earlier ones"),
    ],
)
def test_invalid_calls_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()
