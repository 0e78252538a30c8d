"""The checked conversion between an object and its stored fields."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from hedgerow import _core
from hedgerow._serialization.schemas.registry import SCHEMAS, import_definition

# The key of a public object's attributes that hedgerow did not set.
EXTRA_KEY = "extra_attributes"


@dataclass(eq=False)
class Record:
    """A stored object as data, on which migrations work."""

    type_name: str
    fields: dict[str, Any]


class CustomState:
    """A class whose stored attributes are not simply its `__dict__`."""

    def _get_stored_state(self) -> dict[str, Any]:
        return dict(vars(self))

    def _set_stored_state(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def get_fields(instance: Any, type_name: str) -> dict[str, Any]:
    """Return an object's fields by key. An attribute that its schema lacks is an error, so none is lost."""
    schema = SCHEMAS[type_name]
    attributes = _get_attributes(instance)
    fields = {
        key: attributes.pop(attribute)
        for key, attribute in (schema.required | schema.fitted | schema.optional).items()
        if attribute in attributes
    }
    extra = {name: value for name, value in attributes.items() if name not in schema.transient}
    if extra:
        fields |= {EXTRA_KEY: extra} if schema.is_public else extra
    _check_keys(type_name, fields)
    return fields


def create_object(record: Record) -> Any:
    cls = import_definition(record.type_name)
    attributes = _convert_to_attributes(record)
    if cls is _core.Forest:
        return cls(attributes)
    if issubclass(cls, tuple | Enum):
        return cls(**attributes)
    instance = object.__new__(cls)
    _set_attributes(instance, attributes)
    return instance


def restore_attributes(instance: Any, record: Record) -> None:
    _set_attributes(instance, _convert_to_attributes(record))


def separate_extra_attributes(record: Record) -> None:
    """Before format version 4, a public object's extra attributes were stored among its fields."""
    schema = SCHEMAS[record.type_name]
    schema_keys = schema.required | schema.fitted | schema.optional
    extra_names = [name for name in record.fields if name not in schema_keys]
    if schema.is_public and extra_names:
        record.fields[EXTRA_KEY] = {name: record.fields.pop(name) for name in extra_names}


def _get_attributes(instance: Any) -> dict[str, Any]:
    if isinstance(instance, CustomState):
        return instance._get_stored_state()
    if isinstance(instance, _core.Forest):
        return instance.get_state()
    if isinstance(instance, Enum):
        return {"value": instance.value}
    return dict(instance._asdict() if hasattr(type(instance), "_fields") else vars(instance))


def _set_attributes(instance: Any, attributes: dict[str, Any]) -> None:
    if isinstance(instance, CustomState):
        instance._set_stored_state(attributes)
    else:
        vars(instance).update(attributes)


def _convert_to_attributes(record: Record) -> dict[str, Any]:
    _check_keys(record.type_name, record.fields)
    schema = SCHEMAS[record.type_name]
    attribute_by_key = schema.required | schema.fitted | schema.optional
    attributes = {attribute_by_key[key]: value for key, value in record.fields.items() if key != EXTRA_KEY}
    return dict(record.fields.get(EXTRA_KEY, {})) | attributes


def _check_keys(type_name: str, fields: dict[str, Any]) -> None:
    schema = SCHEMAS[type_name]
    is_fitted = not fields.keys().isdisjoint(schema.fitted)
    expected = schema.required | schema.fitted if is_fitted else schema.required
    allowed = {*expected, *schema.optional, EXTRA_KEY} if schema.is_public else {*expected, *schema.optional}
    if missing := expected.keys() - fields.keys():
        raise ValueError(f"The stored form of {type_name} lacks the fields {sorted(missing)}.")
    if unknown := fields.keys() - allowed:
        raise ValueError(f"The stored form of {type_name} has the unknown fields {sorted(unknown)}.")
