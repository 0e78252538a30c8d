"""The Scheme base class, as an extension point."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgerow as hr
from hedgerow import _core
from hedgerow._resampling.draws import Draws
from hedgerow._resampling.layouts import Layout
from tests.helpers.resampling_cases import X


@dataclass(frozen=True, eq=False, repr=False)
class MultinomialScheme(hr.schemes.Scheme):
    def _create_draws(self, samples, seed):
        n_rows = len(samples[0])
        source = _core.make_multinomial_source(seed, frequencies=np.ones(n_rows), n_draws=n_rows)
        return [Draws(source, Layout.from_row_count(n_rows), resample_size=n_rows)] * len(samples)


def test_a_subclass_needs_only_create_draws():
    result = hr.bootstrap(X, "mean", scheme=MultinomialScheme(), n_resamples=2000, rng=0)
    assert repr(result.scheme) == "MultinomialScheme()"
    assert result.method == "studentized"
    assert result.standard_error == pytest.approx(X.std() / np.sqrt(len(X)), rel=0.1)

    medians = hr.bootstrap(X, "median", scheme=MultinomialScheme(), n_resamples=99, method="basic", rng=0)
    expected = [np.median(resample) for resample in MultinomialScheme().resamples(X, 99, rng=0)]
    assert_array_equal(medians.bootstrap_distribution, expected)


@pytest.mark.parametrize("name", ["MovingBlock", "CircularBlock", "Stationary", "MaximumEntropy", "Residual"])
def test_constructor_errors_name_the_public_class(name):
    with pytest.raises(TypeError, match=rf"^{name}\.__init__"):
        getattr(hr.schemes, name)(unknown=1)
