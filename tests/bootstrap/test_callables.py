"""Python functions and compiled functions as statistics."""

import ctypes

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import LowLevelCallable

import hedgerow as hr
from tests.helpers.bootstrap_cases import GPA, HOURS, LSAT


def test_integer_valued_function_matches_float_valued():
    integer_valued = hr.bootstrap(HOURS, lambda x: int(x.sum()), rng=0)
    float_valued = hr.bootstrap(HOURS, lambda x: float(x.sum()), rng=0)
    assert integer_valued.confidence_interval == float_valued.confidence_interval


def test_vectorized_replicates_do_not_depend_on_batch():
    expected = hr.bootstrap(HOURS, lambda x: x.max() - x.min(), rng=0).bootstrap_distribution
    for batch in (None, 1, 7):
        assert_array_equal(hr.bootstrap(HOURS, np.ptp, batch=batch, rng=0).bootstrap_distribution, expected)


def test_pandas_resamples_support_loc_and_axis():
    table = pd.DataFrame({"lsat": LSAT, "gpa": GPA})
    options = {"n_resamples": 99, "method": "basic", "rng": 0}
    by_label = hr.bootstrap(table, lambda frame: frame.loc[frame.index[frame.lsat > 0], "gpa"].sum(), **options)
    by_axis = hr.bootstrap(table.gpa, lambda x, axis: x.sum(axis), **options)
    assert_allclose(by_label.bootstrap_distribution, by_axis.bootstrap_distribution)


def test_function_never_receives_an_empty_resample():
    with pytest.warns(hr.HedgerowWarning, match="NaN in"):
        assert hr.bootstrap([1, 2, 3, 4], np.max, scheme=hr.schemes.Poisson(), rng=0).confidence_interval.high == 4


@pytest.mark.parametrize("scheme", [None, hr.schemes.Clusters(np.arange(12) // 2), hr.schemes.Smooth()], ids=repr)
def test_compiled_function_receives_the_same_resamples_as_a_python_function(scheme):
    double_pointer = ctypes.POINTER(ctypes.c_double)

    @ctypes.CFUNCTYPE(ctypes.c_double, double_pointer, ctypes.c_ssize_t, ctypes.c_void_p)
    def subtract_first_from_last(values, count, offset):
        return values[count - 1] - values[0] + ctypes.cast(offset, double_pointer)[0]

    offset = ctypes.c_double(7)
    compiled = LowLevelCallable(subtract_first_from_last, ctypes.cast(ctypes.pointer(offset), ctypes.c_void_p))
    data = HOURS[::-1] % 10
    options = {"scheme": scheme, "n_resamples": 300, "method": "normal", "rng": 0}
    expected = hr.bootstrap(data, lambda x: x[-1] - x[0] + 7, **options).bootstrap_distribution
    assert_array_equal(hr.bootstrap(data, compiled, **options).bootstrap_distribution, expected)
    with pytest.raises(TypeError, match=r"got 'double \(double\)'"):
        hr.bootstrap(HOURS, LowLevelCallable(ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs)))
