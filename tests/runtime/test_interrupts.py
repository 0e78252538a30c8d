"""Cancellation by Ctrl-C."""

import os

import pytest


@pytest.mark.skipif(os.name != "posix", reason="needs a timer signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        "(model := hr.RandomForestRegressor(10**4, n_jobs=n_jobs)).fit(X, y)",
        "(model := hr.RandomForestRegressor(2, bootstrap=False, n_jobs=n_jobs)).fit(rows[:, None], rows % 2)",
        "(model := hr.GaussianProcessRegressor(solver='dense', n_jobs=n_jobs)).fit(X[:12_000], y[:12_000])",
        "(model := hr.GaussianProcessRegressor(n_neighbors=200, n_jobs=n_jobs)).fit(X, y)",
        "(model := hr.GaussianProcessRegressor(noise=1, optimize=False, n_inducing=900, n_jobs=n_jobs)).fit(X, y)",
        "(model := hr.GaussianProcessRegressor(optimize='mcmc', n_draws=10**5, n_jobs=n_jobs)).fit(X[:99], y[:99])",
        "hr.RandomForestRegressor(4, n_jobs=n_jobs).fit(X[:30_000], y[:30_000]).shap_values(X)",
        "hr.RandomForestRegressor(9, max_depth=1, n_jobs=n_jobs).fit(X[:99], y[:99]).proximity(X, top_k=1)",
        "hr.bootstrap(y, 'mean', n_resamples=10**7, n_jobs=n_jobs)",
    ],
)
def test_keyboard_interrupt_cancels_long_calls(run_python, call, n_jobs):
    script = f"""
        import signal, numpy as np, hedgerow as hr, sklearn.metrics
        rows = np.arange(10**6)
        model = None
        n_jobs = {n_jobs}
        X = np.random.default_rng(0).normal(size=(len(rows), 5))
        y = X.sum(axis=1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.7)
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped", hasattr(model, "n_features_in_"))
    """
    assert run_python(script).strip() == "stopped False"
