"""The standard's types and fields, for the reader and the writer."""

import re
from typing import Any

from merlin_schema import dtypes
from merlin_schema.model.dtype import DType, ElementType, dtype, integer_limits

VERSION = "v3.1.0"
ENGINE = "merlin-schema"
# The free property that holds what only describes, so that it can be written back.
KEPT = "odcs"
_ELEMENT = ("id", "businessName", "authoritativeDefinitions")
CONTRACT_REMARKS = (
    *("id", "name", "status", "tenant", "tags", "servers", "dataProduct", "description", "domain"),
    *("support", "price", "team", "roles", "slaDefaultElement", "slaProperties"),
    *("authoritativeDefinitions", "customProperties", "contractCreatedTs"),
)
TABLE_REMARKS = (*_ELEMENT, "physicalName", "physicalType", "dataGranularityDescription", "tags")
COLUMN_REMARKS = (
    *(*_ELEMENT, "partitioned", "partitionKeyPosition", "classification", "encryptedName"),
    *("transformSourceObjects", "transformLogic", "transformDescription", "examples"),
    "criticalDataElement",
)

# Each logical type's dtype, and then the dtypes of the physical types that refine it.
_INTEGERS = {
    "int8": "tinyint byte",
    "int16": "smallint short int2",
    "int32": "int integer int4 int32 serial",
    "int64": "bigint long int8 int64 bigserial",
}
_DECIMALS = ("decimal", "numeric", "number")
_TIMESTAMPS = {
    "timestamp[us]": "timestamp timestamp_ntz datetime datetime2",
    "timestamp[us, UTC]": "timestamp_tz timestamptz timestamp_ltz datetimeoffset",
}
LOGICAL_TYPES: dict[str, dict[str, str]] = {
    "boolean": {"bool": "boolean bool"},
    "integer": {"int64": ""} | _INTEGERS,
    "number": {"float64": "double float64 float8 float", "float32": "float32 float4 real"}
    | _INTEGERS,
    "string": {
        "string": "string text varchar char nvarchar nchar varchar2 character enum",
        "binary": "binary bytes varbinary bytea blob",
        "duration[us]": "interval",
    },
    "date": {"date": "date"} | _TIMESTAMPS,  # Version 3.0 had no other type for times.
    "timestamp": _TIMESTAMPS,
    "time": {"time[us]": "time"},
    "object": {"struct": "struct object record"},
    "array": {"unknown": "array list"},
}
FORMATS = {
    f"{kind[0]}{bits}": dtype(f"{kind}{bits}")
    for kind, widths in (("int", (8, 16, 32, 64)), ("uint", (8, 16, 32, 64)), ("float", (32, 64)))
    for bits in widths
}
_QUOTED = re.compile(r"'((?:[^']|'')*+)'")


def split_physical(physical: str) -> tuple[str, list[int]]:
    """Return a physical type's first word, and the numbers in its brackets."""
    text = physical.strip().lower()
    if re.search(r"\[\d*\]$", text):
        return "array", []
    text = re.sub(r"timestamp(.*) with (local )?time zone", r"timestamp_tz\1", text)
    sizes = re.search(r"^[\w ]+\( *(\d{1,9}) *(?:, *(\d{1,2}) *)?\)", text)
    return re.split(r"\W", text)[0], [int(n) for n in sizes.groups() if n] if sizes else []


def type_of(logical: str, physical: str) -> tuple[str, DType]:
    """Return the logical type, which may follow from the physical one, and the dtype."""
    base, sizes = split_physical(physical)
    if base in _DECIMALS and sizes and logical in ("", "number"):
        return "number", dtype(f"decimal({sizes[0]}, {sizes[1] if sizes[1:] else 0})")
    for kind in [logical] if logical else LOGICAL_TYPES:
        for name, words in LOGICAL_TYPES[kind].items():
            if base in words.split():
                if name in _INTEGERS and "unsigned" in physical.lower():
                    return kind, dtype(f"u{name}")
                is_fine = name.startswith("timestamp") and sizes > [6]
                return kind, dtype(name.replace("[us", "[ns") if is_fine else name)
    return logical, dtype(next(iter(LOGICAL_TYPES[logical]))) if logical else dtypes.unknown


def facts_of(physical: str, found: DType) -> dict[str, Any]:
    """Return the facts that a physical type states beyond the dtype."""
    base, sizes = split_physical(physical)
    facts: dict[str, Any] = {}
    if found in (dtypes.string, dtypes.binary) and sizes:
        facts["max_string_length"] = sizes[0]
    if found == dtypes.string and base == "enum" and (values := _QUOTED.findall(physical)):
        facts["allowed_values"] = [value.replace("''", "'") for value in values]
    if found.is_integer and base in _DECIMALS and sizes:
        digits = min(max(sizes[0] - sum(sizes[1:]), 0), 20)
        if (most := 10**digits - 1) <= integer_limits(found)[1]:
            facts |= {"min": max(-most, integer_limits(found)[0]), "max": most}
    is_signed = found.is_numeric and found.element_type is not ElementType.UInt
    if is_signed and "unsigned" in physical.lower():
        facts["min"] = 0
    return facts


def spelling_of(found: DType) -> tuple[str | None, str | None]:
    """Return the logical and the physical type that come nearest to a dtype."""
    if found.is_integer:
        wide = (n for n in _INTEGERS if integer_limits(dtype(n))[1] >= integer_limits(found)[1])
        return "integer", _INTEGERS[next(wide, "int64")].split()[0]
    if found.is_float or found.precision:
        return "number", {64: "double", None: "decimal"}.get(found.element_size, "float")
    if found.element_type is ElementType.DateTime:
        return "timestamp", "timestamp_tz" if found.zone else "timestamp_ntz"
    for kind, names in LOGICAL_TYPES.items():
        for name, words in names.items():
            if dtype(name).element_type is found.element_type is not ElementType.Unknown:
                return kind, words.split()[0]
    return None, None
