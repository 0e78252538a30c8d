"""Conversion of `random_state` and `rng` arguments to seeds."""

import os

import numpy as np

from hedgerow._utils.types import SeedLike
from hedgerow._utils.validation import is_integer

_SEED_BYTES = 8


def create_seed(name: str, source: SeedLike) -> int:
    """Return a 64-bit seed for the argument `name`. A generator is advanced, and None uses the system's entropy."""
    if source is None:
        return int.from_bytes(os.urandom(_SEED_BYTES))
    if is_integer(source) and 0 <= source < 2**64:
        return int(source)
    try:
        generator = source if isinstance(source, np.random.RandomState) else np.random.default_rng(source)
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be None, a non-negative integer or a NumPy random generator; got {source!r}."
        ) from None
    return int.from_bytes(generator.bytes(_SEED_BYTES), "little")
