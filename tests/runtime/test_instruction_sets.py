"""Results on each instruction set."""

import json
from importlib.metadata import version

from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow import _core
from hedgerow._utils.resources import resolve_thread_count

FINGERPRINT_SCRIPT = """
    import hashlib, json, numpy as np, hedgerow as hr
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 11))
    y = X[:, 0] * X[:, 1] + rng.normal(size=5000)
    w = rng.random(5000)
    cases = [(y, "mean"), (y, "std"), ((y, w), "correlation")]
    exact = [hr.bootstrap(*call, rng=0).bootstrap_distribution for call in cases]
    for scheme in (hr.schemes.Poisson(), hr.schemes.Stationary(), hr.schemes.Clusters(np.arange(5000) // 3)):
        exact += [hr.bootstrap(X, s, scheme=scheme, n_resamples=99, rng=0).standard_error for s in ('std', 'median')]
    exact.append(hr.score_interval(y > 0, w, "roc_auc", rng=0).bootstrap_distribution)
    for weights in (None, w):
        exact.append(hr.RandomForestRegressor(4, random_state=0).fit(X, y, weights).predict(X + 0.1))
        for labels in (y > 0, np.round(y)):
            exact.append(hr.RandomForestClassifier(4, random_state=0).fit(X, labels, weights).predict_proba(X + 0.1))
        for forest_class, criterion in [(hr.RandomForestClassifier, "entropy"), (hr.ExtraTreesClassifier, "gini")]:
            forest = forest_class(2, criterion=criterion, categorical_features=[3], random_state=0)
            exact.append(forest.fit(X.round(1), np.round(y), weights).predict_proba(X.round()))
    forest = hr.RandomForestRegressor(21, max_depth=7, honest=True, random_state=0).fit(X, y, w)
    exact += [forest.predict_interval(X[:99], of=of).copy() for of in ("observation", "mean")]
    exact += [forest.shap_values(X[:99]), hr.importance(forest, X, y, rng=0).mean]
    approximate = hr.GaussianProcessRegressor().fit(X[:300, :3], y[:300]).predict(X[:9, :3], return_std=True)
    for solver, columns in [("vecchia", 3), ("inducing", 2), ("state_space", 1)]:
        gp = hr.GaussianProcessRegressor(noise=1, optimize=False, solver=solver).fit(X[:, :columns], y)
        approximate += gp.predict(X[:9, :columns], return_std=True)
    digests = [hashlib.sha256(array).hexdigest() for array in exact]
    print(json.dumps([hr._core.instruction_set, digests, np.ravel(approximate).tolist()]))
"""


def test_every_instruction_set_gives_the_same_results(run_python):
    name, exact, approximate = json.loads(run_python(FINGERPRINT_SCRIPT, HEDGEROW_ISA=""))
    for instruction_set in {"avx512": ["avx2", "baseline"]}.get(name, ["baseline"]):
        other_name, other_exact, other_approximate = json.loads(
            run_python(FINGERPRINT_SCRIPT, HEDGEROW_ISA=instruction_set)
        )
        assert other_name in (instruction_set, "neon")
        assert other_exact == exact
        assert_allclose(other_approximate, approximate, rtol=1e-6)


def test_an_unknown_instruction_set_raises(run_python):
    script = "try:\n    import hedgerow._core\nexcept ImportError as error:\n    print(error)"
    assert "HEDGEROW_ISA is 'quantum'" in run_python(script, HEDGEROW_ISA="quantum")


def test_show_config_prints_the_build(capsys):
    hr.show_config()
    printed = capsys.readouterr().out
    for expected_text in (
        version("hedgerow"),
        _core.instruction_set,
        "BLAS",
        f"threads          {resolve_thread_count(None)}",
    ):
        assert expected_text in printed
