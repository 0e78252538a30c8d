"""Pickles that refer only to this module, and contain the versioned form of codec.py."""

from typing import Any, Self

from hedgerow._serialization import codec
from hedgerow._serialization.migrations import VERSION, migrate_record
from hedgerow._serialization.records import CustomState, Record, get_fields, restore_attributes
from hedgerow._serialization.schemas.registry import get_stored_name, import_definition
from hedgerow._serialization.unversioned_pickles import decode_unversioned_state


class Picklable(CustomState):
    """The base of every public class. A subclass is stored by the schema of the class that it extends."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        stored_type = get_stored_name(type(self)) or type(self)
        return create_instance, (stored_type,), self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {"version": VERSION, "fields": codec.serialize(get_fields(self, _find_type_name(self)), {})}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        type_name = _find_type_name(self)
        if "version" in stored:
            version = stored["version"]
            codec.check_version(version, "This pickle")
            fields = codec.decode_records(stored["fields"], version, {})
            record = migrate_record(Record(type_name, fields), version)
        else:
            record = decode_unversioned_state(type_name, stored)
        restore_attributes(self, Record(type_name, codec.build_objects(record.fields, {})))

    def __copy__(self) -> Self:
        clone = object.__new__(type(self))
        vars(clone).update(vars(self))
        return clone


def reduce_tuple(named_tuple: Any) -> tuple[Any, ...]:
    """The `__reduce__` of a public NamedTuple, which cannot have a base class."""
    return restore_tuple, (codec.serialize(named_tuple, {}), VERSION)


def restore_tuple(serialized: Any, version: int) -> Any:
    codec.check_version(version, "This pickle")
    return codec.deserialize(serialized, version)


def create_instance(stored_type: str | type) -> Any:
    return object.__new__(import_definition(stored_type) if isinstance(stored_type, str) else stored_type)


def _find_type_name(instance: Picklable) -> str:
    return next(filter(None, map(get_stored_name, type(instance).__mro__)))
