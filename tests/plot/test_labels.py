"""Users' names and labels appear verbatim in plots and summary tables, whatever markup they contain."""

import html
import io

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure

import hedgerow as hr

pytestmark = pytest.mark.usefixtures("close_figures")

MARKUP_NAME = "$a_{<b>$ cost"  # invalid as mathtext, and contains an HTML tag


@pytest.fixture(scope="module", params=["pandas", "polars"])
def forest_and_data(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            MARKUP_NAME: rng.normal(size=200),
            "kind": pd.Categorical(rng.choice(["_a", "$b^$", "c"], 200)),
            "day": pd.date_range("2020-01-01", periods=200, tz="Europe/Oslo"),
        }
    )
    y = (3 * X[MARKUP_NAME] + (X["kind"] == "c") + rng.normal(size=200)).to_numpy()
    if request.param == "polars":
        X = pl.from_pandas(X)
    return hr.RandomForestRegressor(30, random_state=0).fit(X, y), X, y


def render_svg(ax):
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(buffer, format="svg")
    return buffer.getvalue()


def test_every_plot_returns_its_axes_and_escapes_user_text(forest_and_data):
    forest, X, y = forest_and_data
    X_1d = X[[MARKUP_NAME]]
    X_2d = X[[MARKUP_NAME, "day"]]
    column = X[MARKUP_NAME]
    gp = hr.GaussianProcessRegressor().fit(X_1d, y)
    forest_2d = hr.RandomForestRegressor(30).fit(X_2d, y)
    scores = hr.score_interval(y, y + column.to_numpy(), {MARKUP_NAME: "mae", "other": "r2"})
    cases = [
        (hr.plot.fit, (gp, X_1d, y), {"n_paths": 2}),
        (hr.plot.surface, (forest_2d, X_2d), {"show": "both", "resolution": 9}),
        (hr.plot.distribution, (scores, MARKUP_NAME), {}),
        (hr.plot.roc, (y > 0, column), {"label": MARKUP_NAME}),
        (hr.plot.precision_recall, (y > 0, column), {"label": MARKUP_NAME}),
        (hr.plot.ecdf, (column,), {}),
        (hr.plot.calibration, (gp, X_1d, y), {"label": MARKUP_NAME}),
        (hr.plot.importance, (hr.importance(forest, X, y),), {}),
        (hr.plot.shap_summary, (forest, X[["day", "kind", MARKUP_NAME]]), {}),
        (hr.plot.partial_dependence, (forest, X, MARKUP_NAME), {}),
        (hr.plot.proximity, (forest, X, np.where(y > 0, MARKUP_NAME, "_low")), {}),
        (hr.plot.tree, (forest,), {}),
    ]
    for plot_function, arguments, options in cases:
        ax = Figure().subplots()
        assert plot_function(*arguments, ax=ax, **options) is ax
        assert html.escape(MARKUP_NAME) in render_svg(ax), plot_function.__name__
    assert ">_a<" in render_svg(hr.plot.proximity(forest, X, X["kind"]))
    assert "$b^$" in render_svg(hr.plot.partial_dependence(forest, X, "kind"))
    ax = hr.plot.partial_dependence(forest, X, "day", n_curves=0)
    assert len(ax.lines[0].get_ydata()) == 50


def test_results_render_as_text_html_and_frames(forest_and_data):
    forest, X, y = forest_and_data
    frame = pd.DataFrame({MARKUP_NAME: y, "z": y**2})
    named_results = [
        hr.bootstrap(frame, "mean", n_resamples=99),
        hr.compare_scores(y, y * 0.9, y * 0.8, {MARKUP_NAME: "mae"}, n_resamples=99),
        hr.importance(forest, X, y),
        hr.bootstrap_regression(frame[[MARKUP_NAME]], frame["z"], n_resamples=99),
    ]
    for result in named_results:
        assert MARKUP_NAME in repr(result)
        assert "&lt;b&gt;" in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        assert MARKUP_NAME in list(result.to_frame()["name"])
        assert result.to_frame("polars").shape == result.to_frame("pyarrow").shape == result.to_frame().shape
    scalar_results = [hr.jackknife(y, "mean"), hr.bootstrap_test(y, "mean"), hr.cross_val_interval(forest, X, y, cv=3)]
    for result in scalar_results:
        assert len(result.to_frame()) == 1
