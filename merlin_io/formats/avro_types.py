"""The Arrow types of an Avro schema."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.limits import MAX_NESTING

_PRIMITIVES = {
    "null": pa.null(),
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "string": pa.string(),
    "enum": pa.string(),
}
_LOGICAL = {
    ("int", "date"): pa.date32(),
    ("int", "time-millis"): pa.time32("ms"),
    ("long", "time-micros"): pa.time64("us"),
    ("long", "timestamp-millis"): pa.timestamp("ms", "UTC"),
    ("long", "timestamp-micros"): pa.timestamp("us", "UTC"),
    ("long", "timestamp-nanos"): pa.timestamp("ns", "UTC"),
    ("long", "local-timestamp-millis"): pa.timestamp("ms"),
    ("long", "local-timestamp-micros"): pa.timestamp("us"),
    ("long", "local-timestamp-nanos"): pa.timestamp("ns"),
}
_WIDER = {
    frozenset({pa.int32(), pa.int64()}): pa.int64(),
    frozenset({pa.float32(), pa.float64()}): pa.float64(),
}
_DECIMAL128_DIGITS = 38
MOST_DIGITS = 76


def arrow_field(name: str, avro: Any, named: Mapping[str, Any]) -> pa.Field:
    """Return the column for a type that fastavro parsed. `named` holds the named types."""
    branches = avro if isinstance(avro, list) else [avro]
    nullable = any(pa.types.is_null(_arrow_type(branch, named, ())) for branch in branches)
    return pa.field(name, _arrow_type(avro, named, ()), nullable)


def has_union(type: pa.DataType) -> bool:
    """Return whether values of several types can occur anywhere within `type`."""
    children = (type.field(i).type for i in range(type.num_fields))
    return pa.types.is_union(type) or any(map(has_union, children))


def _arrow_type(avro: Any, named: Mapping[str, Any], within: tuple[str, ...]) -> pa.DataType:
    if len(within) > MAX_NESTING:
        raise UnreadableFileError(f"the Avro schema is nested more than {MAX_NESTING} levels deep")
    if isinstance(avro, str):
        return _PRIMITIVES[avro] if avro not in named else _arrow_type(named[avro], named, within)
    if isinstance(avro, list):
        return _union([_arrow_type(branch, named, within) for branch in avro])
    kind, logical = avro["type"], avro.get("logicalType")
    if logical == "decimal" and kind in ("bytes", "fixed"):
        decimal = pa.decimal128 if avro["precision"] <= _DECIMAL128_DIGITS else pa.decimal256
        # BigQuery declares 77 digits, which hardly any value needs.
        return decimal(min(avro["precision"], MOST_DIGITS), avro.get("scale", 0))
    if (kind, logical, avro.get("size")) == ("fixed", "uuid", 16):
        return pa.uuid()
    if (kind, logical) in (("fixed", "duration"), ("bytes", "big-decimal")):
        return pa.opaque(pa.binary(avro.get("size", -1)), logical, "avro")
    match kind:
        case "array":
            return pa.list_(_arrow_type(avro["items"], named, (*within, "")))
        case "map":
            return pa.map_(pa.string(), _arrow_type(avro["values"], named, (*within, "")))
        case "fixed":
            return pa.binary(avro["size"])
        case "record" | "error":
            if avro["name"] in within:
                raise UnreadableFileError(
                    f"the Avro record {avro['name']!r} contains itself, which no column can"
                )
            within = (*within, avro["name"])
            return pa.struct(
                [(f["name"], _arrow_type(f["type"], named, within)) for f in avro["fields"]]
            )
    return _LOGICAL.get((kind, logical), _PRIMITIVES[kind])


def _union(branches: list[pa.DataType]) -> pa.DataType:
    types = list(dict.fromkeys(type for type in branches if not pa.types.is_null(type)))
    if len(types) <= 1:
        return types[0] if types else pa.null()
    if frozenset(types) in _WIDER:
        return _WIDER[frozenset(types)]
    return pa.dense_union([pa.field(str(i), type) for i, type in enumerate(types)])
