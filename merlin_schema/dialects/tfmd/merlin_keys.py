"""The JSON object in `extra_metadata`: free properties, and the keys that Merlin adds to them."""

import sys
from collections.abc import Mapping
from typing import Any

from google.protobuf.message import DecodeError

from merlin_schema.dialects.encodings import structs
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.shapes import Shape
from merlin_schema.v1.tfmd_pb2 import Tfmd

MARKER = "merlin_schema"
MERLIN_KEYS = ("_dims", "is_list", "is_ragged", "dtype_item_size")
# A free property with one of these names can only be in the marker.
_RESERVED = (MARKER, *MERLIN_KEYS, "@type")


def take_extras(annotation: Tfmd.Annotation) -> dict[str, Any]:
    """Remove the JSON objects from an annotation's `extra_metadata`, and return them merged."""
    extras: dict[str, Any] = {}
    entries = annotation.extra_metadata
    for index in reversed(range(len(entries))):
        if structs.holds_struct(entries[index]):
            try:
                extras = structs.unpack(entries[index]) | extras
            except DecodeError:
                raise ValueError("its extra_metadata is damaged, or nested too deeply") from None
            del entries[index]
        elif not entries[index].ListFields():
            del entries[index]
    return {key: with_ints(value) for key, value in extras.items()}


def put_extras(extras: Mapping[str, Any], annotation: Tfmd.Annotation) -> None:
    """Store a JSON object as the first entry of `extra_metadata`, where Merlin looks."""
    others = list(annotation.extra_metadata)
    del annotation.extra_metadata[:]
    structs.pack(extras, annotation.extra_metadata.add())
    annotation.extra_metadata.extend(others)


def extras_of(column: ColumnSchema) -> dict[str, Any]:
    """Return the object for a column, as a reader will see it."""
    extras = {key: value for key, value in column.free_properties.items() if key not in _RESERVED}
    extras |= {"_dims": _dims(column.shape), "is_list": column.is_list}
    extras |= {"is_ragged": column.is_ragged}
    if column.dtype.element_size and not column.open_width:
        extras["dtype_item_size"] = column.dtype.element_size
    return {key: with_ints(_with_doubles(value)) for key, value in extras.items()}


def _dims(shape: Shape) -> list[Any]:
    return [dim.min if dim.is_fixed else [dim.min, dim.max] for dim in shape]


def with_ints(value: Any) -> Any:
    """Return a JSON value with its whole doubles as ints, which is what they mostly were."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= 2**53 else value
    if isinstance(value, dict):
        return {key: with_ints(item) for key, item in value.items()}
    return [with_ints(item) for item in value] if isinstance(value, list) else value


def _with_doubles(value: Any) -> Any:
    """Return a JSON value as a `Struct` can hold it in every encoding."""
    if isinstance(value, dict):
        return {key: _with_doubles(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_doubles(item) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    return float(value) if abs(value) <= sys.float_info.max else None
