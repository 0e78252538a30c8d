"""The base class of stored objects that cache derived values."""

from dataclasses import dataclass, field
from typing import Any

from hedgerow._serialization.records import CustomState
from hedgerow._utils.cache import Cache


@dataclass
class CacheMixin(CustomState):
    """`cache` is never saved or copied. A subclass's schema lists it as transient."""

    cache: Cache = field(init=False, default_factory=Cache)

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state, cache=Cache())
