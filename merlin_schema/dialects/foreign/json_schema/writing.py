"""From a schema to the JSON Schema, in draft 2020-12, of one of its rows."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from merlin_schema import dtypes
from merlin_schema.dialects.foreign.json_schema.formats import ANNOTATIONS, KEPT, ORIGINAL, TYPES
from merlin_schema.dialects.foreign.keywords import bounds_of, json_values, lengths_of, stated
from merlin_schema.dialects.foreign.losses import enforced
from merlin_schema.dialects.foreign.patterns import STRICT_END, from_search, to_search
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, integer_limits
from merlin_schema.model.schema import Schema


def write(schema: Schema, **_: str | None) -> tuple[bytes, tuple[()]]:
    """Return the file's content."""
    schema = enforced(schema)
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **_annotations(schema),
        **stated(title=schema.name or None),
        "type": "object",
        **_members(schema, schema),
    }
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode(), ()


def _annotations(owner: Schema | ColumnSchema) -> dict[str, Any]:
    annotations = stated(description=owner.description or None)
    kept = owner.properties.get(KEPT)
    for name, value in kept.items() if isinstance(kept, dict) else ():
        with suppress(ValueError):  # JSON has no NaN.
            if json.dumps(value, allow_nan=False) and (name in ANNOTATIONS or name[:2] == "x-"):
                annotations[name] = value
    return annotations


def _members(columns: Iterable[ColumnSchema], schema: Schema) -> dict[str, Any]:
    return stated(
        properties={column.name: _column(column, schema) for column in columns},
        required=[column.name for column in columns if not column.optional] or None,
        additionalProperties=None if schema.allow_undeclared else False,
    )


def _column(column: ColumnSchema, schema: Schema) -> dict[str, Any]:
    if column.deprecated:
        return _annotations(column)
    described = _value(column, schema)
    for dim in reversed(column.shape.list_dims):
        items = _with_null(described, column.allow_null_elements)
        described = stated(type="array", items=items, minItems=dim.min or None, maxItems=dim.max)
    return _annotations(column) | _with_null(described, column.nullable)


def _with_null(described: dict[str, Any], is_nullable: bool) -> dict[str, Any]:
    if "type" not in described:
        return described if is_nullable else {"not": {"type": "null"}}
    if not is_nullable:
        return described
    values = {"enum": [*described["enum"], None]} if "enum" in described else {}
    return described | {"type": [described["type"], "null"]} | values


def _nearest(dtype: DType) -> DType:
    if dtype.element_unit:
        zone = ", UTC" if dtype.zone else ""
        return next(d for d in TYPES.values() if d.name == f"{dtype.element_type.value}[us{zone}]")
    if dtype.precision:
        return dtypes.float64
    return dtypes.float32 if dtype == dtypes.float16 else dtype


def _value(column: ColumnSchema, schema: Schema) -> dict[str, Any]:
    dtype = column.dtype
    if dtype == dtypes.unknown:
        return {}
    if dtype == dtypes.struct:
        return {"type": "object", **(_members(column.fields, schema) if column.fields else {})}
    kind, form = next(key for key, found in TYPES.items() if found == _nearest(dtype))
    keyword = "contentEncoding" if form == "base64" else "format"
    described: dict[str, Any] = {"type": kind, keyword: form or None}
    if dtype.is_numeric:
        described |= bounds_of(column)
    if dtype.is_integer and form:  # Validators take a format as a remark.
        low, high = integer_limits(dtype)
        described["minimum"] = max(low, described.get("minimum", -math.inf))
        described["maximum"] = min(high, described.get("maximum", math.inf))
    if dtype == dtypes.string:
        described |= lengths_of(column)
        if column.pattern is not None and (search := to_search(column.pattern, STRICT_END)):
            is_same = from_search(search) == column.pattern
            described |= {
                "pattern": search,
                "$comment": None if is_same else ORIGINAL + column.pattern,
            }
    if not dtype.element_unit:  # A time has many spellings.
        described["enum"] = json_values(column)
    return stated(**described)
