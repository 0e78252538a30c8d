"""Conversion between objects and their serialized form: scalars, lists, arrays, and dicts tagged with a type.

Files and pickles both contain this form. Reading takes two passes: `decode_records` returns migrated records, and
`build_objects` checks each record against its schema and creates the object.
"""

import datetime
import math
from types import FunctionType
from typing import Any

import numpy as np

from hedgerow._serialization.migrations import VERSION, migrate_record
from hedgerow._serialization.records import Record, create_object, get_fields
from hedgerow._serialization.schemas.registry import SCHEMAS, get_stored_name, import_definition

_CONTAINERS = {"tuple": tuple, "set": set, "frozenset": frozenset}
_SCALARS = frozenset({type(None), bool, int, str})
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "SFC64")
_MT19937_STATE_SIZE = 624

# id -> (source, result). An object that several others share is converted once, and stays shared in a pickle.
type Visited = dict[int, tuple[Any, Any]]


def is_supported_version(version: object) -> bool:
    return version in range(1, VERSION + 1)


def check_version(version: object, description: str) -> None:
    if not is_supported_version(version):
        raise ValueError(
            f"{description} has format version {version!r}, and this hedgerow reads up to version {VERSION}. "
            "It was written by a newer release, so upgrade hedgerow."
        )


def serialize(value: Any, visited: Visited) -> Any:
    """Return the serialized form. Third-party objects are returned unchanged."""
    value_type = type(value)
    if value_type in _SCALARS:
        return value
    if value_type is float:
        return value if math.isfinite(value) else {"type": "float", "text": str(value)}
    if value_type is list:
        return [serialize(item, visited) for item in value]
    if value_type in _CONTAINERS.values():
        return {"type": value_type.__name__, "items": [serialize(item, visited) for item in value]}
    if value_type is dict:
        return {"type": "dict", "items": [serialize(list(pair), visited) for pair in value.items()]}
    if value_type is np.ndarray:
        return {"type": "objects", "items": serialize(value.tolist(), visited)} if value.dtype.kind in "OT" else value
    if type_name := get_stored_name(value_type):
        return _serialize_instance(value, type_name, visited)
    if isinstance(value, type | FunctionType) and (name := get_stored_name(value)):
        return {"type": "reference", "name": name}
    if isinstance(value, datetime.timedelta):
        return {"type": "timedelta", "items": [value.days, value.seconds, value.microseconds]}
    if isinstance(value, datetime.date):
        return {"type": "datetime" if isinstance(value, datetime.datetime) else "date", "text": value.isoformat()}
    if isinstance(value, np.generic):
        return {"type": "scalar", "array": np.asarray(value)}
    if value_type in (np.random.RandomState, np.random.Generator):
        is_legacy = value_type is np.random.RandomState
        state = value.get_state(legacy=False) if is_legacy else value.bit_generator.state
        if state["bit_generator"] in _BIT_GENERATORS:
            return {"type": value_type.__name__, "state": serialize(state, visited)}
    return value


def _serialize_instance(instance: Any, type_name: str, visited: Visited) -> Any:
    if id(instance) not in visited:
        fields = {key: serialize(field, visited) for key, field in get_fields(instance, type_name).items()}
        visited[id(instance)] = instance, {"type": type_name, "fields": fields}
    return visited[id(instance)][1]


def deserialize(serialized: Any, version: int) -> Any:
    """Invert `serialize`, for any format version. Only classes that have a schema can be created."""
    return build_objects(decode_records(serialized, version, {}), {})


def decode_records(serialized: Any, version: int, visited: Visited) -> Any:
    """Return Python values, with an up-to-date Record for each of hedgerow's objects."""
    if type(serialized) is list:
        return [decode_records(item, version, visited) for item in serialized]
    if type(serialized) is not dict:
        return serialized
    type_name = serialized["type"]
    match type_name:
        case "dict":
            return dict(decode_records(serialized["items"], version, visited))
        case "float":
            return float(serialized["text"])
        case "timedelta":
            return datetime.timedelta(*serialized["items"])
        case "date" | "datetime":
            return getattr(datetime, type_name).fromisoformat(serialized["text"])
        case "scalar":
            return serialized["array"][()]
        case "objects":
            return np.array(deserialize(serialized["items"], version), dtype=object)
        case "RandomState" | "Generator":
            return _create_generator(type_name, decode_records(serialized["state"], version, visited))
        case "reference":
            return import_definition(serialized["name"])
    if type_name in _CONTAINERS:
        return _CONTAINERS[type_name](decode_records(serialized["items"], version, visited))
    if type_name not in SCHEMAS:
        raise ValueError(f"{type_name!r} is not one of hedgerow's stored types.")
    if id(serialized) not in visited:
        fields = {key: decode_records(field, version, visited) for key, field in serialized["fields"].items()}
        visited[id(serialized)] = serialized, migrate_record(Record(type_name, fields), version)
    return visited[id(serialized)][1]


def build_objects(value: Any, visited: Visited) -> Any:
    """Replace each Record by its object."""
    value_type = type(value)
    if value_type is dict:
        return {build_objects(key, visited): build_objects(item, visited) for key, item in value.items()}
    if value_type is list or value_type in _CONTAINERS.values():
        return value_type(build_objects(item, visited) for item in value)
    if value_type is not Record:
        return value
    if id(value) not in visited:
        visited[id(value)] = value, create_object(Record(value.type_name, build_objects(value.fields, visited)))
    return visited[id(value)][1]


def _create_generator(type_name: str, state: dict[str, Any]) -> Any:
    # NumPy does not check the Mersenne Twister's position, and would read outside its state.
    if state["bit_generator"] not in _BIT_GENERATORS or not 0 <= state["state"].get("pos", 0) <= _MT19937_STATE_SIZE:
        raise ValueError("a random generator's state is not valid")
    bit_generator = getattr(np.random, state["bit_generator"])(0)
    generator = getattr(np.random, type_name)(bit_generator)
    if type_name == "RandomState":
        generator.set_state(state)
    else:
        bit_generator.state = state
    return generator
