"""_core.pyi agrees with the compiled module."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import hedgerow
from hedgerow import _core

STUB_PATH = Path(hedgerow.__file__).with_name("_core.pyi")


def test_stubtest_passes(tmp_path):
    # Following the stub's imports would type-check the rest of the package, which takes minutes.
    config_path = tmp_path / "mypy.ini"
    config_path.write_text(
        f"[mypy]\nmypy_path = {STUB_PATH.parents[1]}\nfollow_imports = skip\n"
        "[mypy-numpy.*]\nfollow_imports_for_stubs = True\n"
    )
    command = [sys.executable, "-m", "mypy.stubtest", "hedgerow._core", "--concise", "--ignore-disjoint-bases"]
    process = subprocess.run(
        [*command, "--mypy-config-file", config_path], capture_output=True, text=True, cwd=tmp_path
    )
    # A stub does not declare the metaclass, the marker attributes and the default __init__ that pybind11 adds.
    errors = [
        line
        for line in process.stdout.splitlines()
        if not re.search(r"metaclass differs|_pybind11_|__init__ .* have \*", line)
    ]
    assert errors == []
    assert process.stderr == ""


def iterate_functions(nodes, namespace):
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from iterate_functions(node.body, getattr(namespace, node.name))
        elif isinstance(node, ast.FunctionDef) and not isinstance(getattr(namespace, node.name), property):
            yield node, getattr(namespace, node.name)


def test_parameter_names_match_the_bindings():
    """stubtest cannot inspect pybind11's signatures, so these are read from the docstrings."""
    functions = list(iterate_functions(ast.parse(STUB_PATH.read_text()).body, _core))
    assert len(functions) > 100
    for node, function in functions:
        expected = [argument.arg for argument in (*node.args.args, *node.args.kwonlyargs) if argument.arg != "self"]
        signatures = re.findall(rf"^(?:\d+\. )?{node.name}\((.*)\) ->", function.__doc__, re.MULTILINE)
        overloads = [re.findall(r"(?:^|, )(?!self:|arg\d+:)(\w+): ", signature) for signature in signatures]
        assert expected in overloads, node.name
