"""Lazy imports."""

import pytest


@pytest.mark.parametrize(("n_rows", "loaded"), [(60, "set()"), (3, "{'scipy'}")])
def test_the_bootstrap_loads_no_scikit_learn_and_scipy_only_for_students_t(run_python, n_rows, loaded):
    script = f"import sys, hedgerow as hr; hr.bootstrap(list(range({n_rows})), 'mean')"
    assert run_python(script + "; print({'sklearn', 'scipy'} & set(sys.modules))").strip() == loaded


def test_optional_dependencies_are_imported_on_first_use(run_python):
    script = """
        import inspect, sys, hedgerow as hr
        sys.modules.update(dict.fromkeys(["matplotlib", "matplotlib.axes", "dask", "dask.array", "distributed"]))
        inspect.getmembers(hr)
        for name in ("plot", "distributed"):
            try:
                getattr(hr, name)
            except ImportError as error:
                print(f"'{name}' extra" in str(error))
    """
    assert run_python(script).split() == ["True", "True"]
