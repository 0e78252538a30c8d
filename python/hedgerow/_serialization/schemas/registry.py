"""Lookup between stored names and today's classes and functions."""

import pkgutil
from functools import cache
from typing import Any

from hedgerow._serialization.schemas import (
    ensembles,
    evaluation,
    forests,
    gaussian_processes,
    kernels,
    results,
    schemes,
    statistics,
    tables,
)

SCHEMAS = frozendict(
    ensembles.SCHEMAS
    | evaluation.SCHEMAS
    | forests.SCHEMAS
    | gaussian_processes.SCHEMAS
    | kernels.SCHEMAS
    | results.SCHEMAS
    | schemes.SCHEMAS
    | statistics.SCHEMAS
    | tables.SCHEMAS
)
REFERENCES = frozendict(
    statistics.REFERENCES | results.REFERENCES,
    create_instance="hedgerow._serialization.pickling:create_instance",
    restore_tuple="hedgerow._serialization.pickling:restore_tuple",
)

_LOCATIONS = {name: schema.location for name, schema in SCHEMAS.items()} | dict(REFERENCES)
_NAME_BY_LOCATION = {location: name for name, location in _LOCATIONS.items()}


def get_stored_name(definition: Any) -> str | None:
    """Return the name under which a class or function is stored, or None if it is not listed."""
    return _NAME_BY_LOCATION.get(f"{definition.__module__}:{definition.__qualname__}")


@cache
def import_definition(stored_name: str) -> Any:
    return pkgutil.resolve_name(_LOCATIONS[stored_name])
