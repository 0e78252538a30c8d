"""Formulas of sums: their gradients, and ColumnFormula as an extension point."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow._resampling.samples import Sample
from hedgerow.stats._formulas import ColumnFormula
from hedgerow.stats._registry import resolve_statistic
from hedgerow.stats._sums import SumStatistic
from tests.helpers.resampling_cases import X, Y


class MeanSquare(ColumnFormula):
    PRODUCTS = ((0, 0),)
    IS_CENTERED = False

    def compute_value(self, totals):
        n_rows, sum_xx = totals
        return sum_xx / n_rows * self.factors[0].scale ** 2

    def compute_gradient(self, totals):
        n_rows, _ = totals
        return -self.compute_value(totals) / n_rows, self.factors[0].scale ** 2 / n_rows


def test_a_new_formula_is_resampled_and_studentized():
    actual = hr.bootstrap(X, SumStatistic(MeanSquare), n_resamples=999, method="studentized", rng=0)
    expected = hr.bootstrap(X**2, "mean", n_resamples=999, method="studentized", rng=0)
    assert_allclose(actual.confidence_interval, expected.confidence_interval)


@pytest.mark.parametrize(
    ("statistic", "data"),
    [
        ("mean", [X]),
        ("var", [X]),
        ("std", [X]),
        ("ratio", [np.column_stack([X, Y])]),
        ("correlation", [np.column_stack([X, Y])]),
        (hr.stats.difference("std"), [X, Y]),
        (hr.stats.relative_difference("mean"), [X, Y]),
    ],
)
def test_gradients_match_finite_differences(statistic, data):
    bound_statistic = resolve_statistic(statistic).bind([Sample(values, "data") for values in data])
    (formula,) = bound_statistic.formulas
    totals = np.array([bound_statistic.totals[term] for term in formula.terms])
    step_size = 1e-6
    expected = [
        (formula.compute_value(totals + step) - formula.compute_value(totals - step)) / (2 * step_size)
        for step in step_size * np.eye(len(totals))
    ]
    assert_allclose(formula.compute_gradient(totals), expected, atol=1e-7)
