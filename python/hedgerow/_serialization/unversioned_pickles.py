"""Reads the pickles of kernels, results and streams from before format version 4, which contain raw attributes.

pickle has already filled each private object in them with the attributes of its time. They become records here.
"""

from functools import cache
from typing import Any, ClassVar, Self

from hedgerow._serialization.migrations import migrate_record
from hedgerow._serialization.records import Record
from hedgerow._serialization.schemas.registry import SCHEMAS, get_stored_name, import_definition

# Types that were NamedTuples, which are pickled by position.
_TUPLE_FIELDS = {
    "BatchedKernelFunction": "function names are_free",
    "DrawnReplicates": "replicates entries lowest highest",
    "Encoding": "kind levels origin was_empty",
    "Factor": "column unit shift",
    "Instruction": "name n_parameters columns settings function",
    "LeastSquares": "names basis residuals coordinates directions scales",
    "Limits": "least most reaches n_trials n_pieces is_symmetric optimism",
    "LossLimits": "scale power variation worst_share most floor",
    "Pivots": "error top bottom is_exact",
    "Scale": "forward slope backward",
    "Schema": "n_columns names encodings numbered",
    "StreamRowRange": "seed sample first end",
    "StreamTotals": "formulas form totals n_trials columns",
    "Term": "sample factors",
    "Trend": "degree terms columns centres scales",
    "TwoShares": "first second is_relative",
}
# (version, a key that the next version added, the types that have it)
_ADDED_KEYS = (
    (1, "scheme", "BootstrapResult"),
    (1, "priors", "Constant RBF OrnsteinUhlenbeck Matern"),
    (1, "kind", "OrderStatistic"),
    (2, "_drawn", "BootstrapResult"),
    (2, "weights", "Mean Variance StandardDeviation Ratio Correlation"),
    (2, "solver", "Posterior"),
    (2, "components", "Program"),
    (2, "owner", "PointReader"),
)
# Types that pickle restores as they are, because they can occur outside any record that is converted here.
_DIRECTLY_RESTORED_TYPES = ("Interval", "Expansion", "Sweep", "BatchedKernelFunction", "ScikitLearnKernelFunction")
# Caches that were pickled and are now dropped.
_DISCARDED_TYPES = ("Merged",)


class _Placeholder:
    """Takes the arguments and attributes of a private class that has moved."""

    type_name: ClassVar[str]

    def __new__(cls, *arguments: Any) -> Self:
        placeholder = super().__new__(cls)
        vars(placeholder).update(_label_tuple_fields(cls.type_name, arguments))
        return placeholder


@cache
def get_unpickling_target(stored_name: str) -> Any:
    """Return the class or function that pickle receives for an old path."""
    if stored_name in _DISCARDED_TYPES or (stored_name in SCHEMAS and not _is_restored_by_pickle(stored_name)):
        return type(stored_name, (_Placeholder,), {"type_name": stored_name})
    return import_definition(stored_name)


def decode_unversioned_state(type_name: str, attributes: dict[str, Any]) -> Record:
    records: dict[int, Record] = {}

    def convert_value(value: Any) -> Any:
        value_type = type(value)
        if value_type is dict:
            return {convert_value(key): convert_value(item) for key, item in value.items()}
        if value_type in (list, tuple):
            return value_type(map(convert_value, value))
        if isinstance(value, type) and issubclass(value, _Placeholder):
            return import_definition(value.type_name)
        name = value.type_name if isinstance(value, _Placeholder) else get_stored_name(value_type)
        if name not in SCHEMAS or _is_restored_by_pickle(name):
            return value
        if id(value) not in records:
            fields = _label_tuple_fields(name, value) if isinstance(value, tuple) else vars(value)
            records[id(value)] = _migrate_by_keys(Record(name, convert_value(fields)))
        return records[id(value)]

    return _migrate_by_keys(Record(type_name, convert_value(attributes)))


def _is_restored_by_pickle(type_name: str) -> bool:
    return hasattr(import_definition(type_name), "__setstate__") or type_name in _DIRECTLY_RESTORED_TYPES


def _label_tuple_fields(type_name: str, values: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(_TUPLE_FIELDS.get(type_name, "").split(), values, strict=False))


def _migrate_by_keys(record: Record) -> Record:
    """Infer the version of a record from the absence of keys that later versions added."""
    versions = (
        version
        for version, key, type_names in _ADDED_KEYS
        if record.type_name in type_names.split() and key not in record.fields
    )
    return migrate_record(record, next(versions, 3))
