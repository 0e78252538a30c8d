"""A description of the installed build."""

import platform
from importlib.metadata import version

from hedgerow import _core
from hedgerow._utils.blas import describe_blas
from hedgerow._utils.resources import resolve_thread_count
from hedgerow._version import __version__


def show_config() -> None:
    """Print the version, the instruction set in use, the BLAS library and the default number of threads.

    Examples
    --------
    >>> import hedgerow as hr
    >>> hr.show_config()  # doctest: +ELLIPSIS
    hedgerow ...
    """
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn"))
    print(f"hedgerow         {__version__}")
    print(f"instruction set  {_core.instruction_set} ({platform.machine()}, built by {_core.compiler})")
    print(f"BLAS             {describe_blas()}")
    print(f"threads          {resolve_thread_count(None)}")
    print(f"Python           {platform.python_version()}, {packages}")
