"""hedgerow's warning category, and thread-safe suppression of its warnings."""

import functools
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

# Frames that a warning is not attributed to. A cached property adds a frame in functools.
_INTERNAL_PREFIXES = (f"{Path(__file__).parents[1]}{os.sep}", functools.__file__.removesuffix(".py"))
_suppressed_prefixes = ContextVar[tuple[str, ...]]("suppressed_prefixes", default=())


class HedgerowWarning(UserWarning):
    """The base class of every warning that hedgerow emits.

    Examples
    --------
    >>> import warnings
    >>> import hedgerow as hr
    >>> with warnings.catch_warnings(action="ignore", category=hr.HedgerowWarning):
    ...     result = hr.bootstrap([1.0, 1.0, 1.0], "mean", rng=0)
    """


def warn(message: str, category: type[HedgerowWarning] = HedgerowWarning) -> None:
    """Emit a warning, attributed to the first caller outside the package."""
    if not message.startswith(_suppressed_prefixes.get()):
        warnings.warn(message, category, skip_file_prefixes=_INTERNAL_PREFIXES)


@contextmanager
def suppress_warnings(prefix: str = "") -> Iterator[None]:
    """Make `warn` skip messages that start with `prefix`. Unlike a warnings filter, it affects no other thread."""
    with _suppressed_prefixes.set((*_suppressed_prefixes.get(), prefix)):
        yield
