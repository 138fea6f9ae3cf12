"""The types of expressions' values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import (
    DType,
    ElementType,
    ElementUnit,
    from_arrow_type,
    unwrap_arrow_type,
)

NUMBERS = ("integer", "decimal", "float")
INSTANTS = ("date", "timestamp")
TIMES = (*INSTANTS, "time", "duration")
TEXTS = ("string", "binary")
EXACT = ("integer", "decimal", "months", *TIMES)
SCALARS = ("bool", *NUMBERS, *TEXTS, *TIMES)


@dataclass(frozen=True)
class ValueType:
    """The type of an expression's values.

    Attributes:
        kind: One of `SCALARS`, or `list`, `struct`, `months` (an interval of them), `null`
            (always null), `unknown` (not declared) or `other` (no function looks into it).
        dtype: What single values are given out as. An integer may need `decimal(38, 0)`.
    """

    kind: str
    dtype: DType = dtypes.unknown
    item: "ValueType | None" = None
    fields: tuple[tuple[str, "ValueType"], ...] = ()

    @property
    def arrow(self) -> pa.DataType:
        """The Arrow type that holds the values."""
        if self.item:
            return pa.list_(self.item.arrow)
        if self.kind == "struct":
            return pa.struct([(name, field.arrow) for name, field in self.fields])
        return self.dtype.to_arrow

    def __str__(self) -> str:
        return f"list of {self.item}" if self.item else self.kind


def decimal_type(scale: int, precision: int = 38) -> ValueType:
    """Return the type of decimals with `scale` digits after the point."""
    return ValueType("decimal", DType(ElementType.Decimal, precision=precision, scale=scale))


def time_type(kind: str, *operands: ValueType) -> ValueType:
    """Return a timestamp, time or duration in the operands' finest unit, and their first zone."""
    units = [t.dtype.element_unit for t in operands if t.dtype.element_unit]
    unit = max(units, key=list(ElementUnit).index, default=ElementUnit.Microsecond)
    zones = [t.dtype.zone for t in operands if t.dtype.zone and kind == "timestamp"]
    return ValueType(kind, DType(ElementType(kind), None, unit, zones[0] if zones else None))


NULL, UNKNOWN = ValueType("null"), ValueType("unknown")
BOOL, STRING = ValueType("bool", dtypes.boolean), ValueType("string", dtypes.string)
BIGINT, UBIGINT = ValueType("integer", dtypes.int64), ValueType("integer", dtypes.uint64)
HUGEINT = replace(decimal_type(0), kind="integer")
FLOAT, DOUBLE = ValueType("float", dtypes.float32), ValueType("float", dtypes.float64)
DATE, MONTHS = ValueType("date", DType(ElementType.Date)), ValueType("months", dtypes.int32)
TIMESTAMP, DURATION = time_type("timestamp"), time_type("duration")
TIMESTAMPTZ = ValueType("timestamp", replace(TIMESTAMP.dtype, zone="UTC"))


def scalar_type(dtype: DType) -> ValueType:
    """Return the type in which values of a dtype are computed. Narrow ones are widened."""
    if dtype.is_integer:
        return UBIGINT if dtype == dtypes.uint64 else BIGINT
    if dtype.is_float:
        return DOUBLE if dtype == dtypes.float64 else FLOAT
    if dtype.precision:
        return decimal_type(max(dtype.scale or 0, 0), 38 if dtype.precision <= 38 else 76)
    return ValueType(dtype.element_type.value, dtype)


def column_type(declared: ColumnSchema | None, found: pa.DataType | None) -> ValueType:
    """Return a column's declared type, or that of the data where it is unknown or does not fit."""
    depth = len(declared.shape.list_dims) if declared else 0
    own = scalar_type(declared.dtype) if declared else UNKNOWN
    fields = {field.name: field for field in declared.fields} if declared else {}
    found_fields = {}
    if found is not None:
        leaf, dims = unwrap_arrow_type(found)
        if pa.types.is_null(leaf):
            own, depth = NULL if own == UNKNOWN else own, max(depth, len(dims))
        else:
            stored, depth = scalar_type(from_arrow_type(leaf)), len(dims)
            if stored == UNKNOWN:
                own = ValueType("other")
            elif own.kind != stored.kind and (own.kind, stored.kind) != ("float", "integer"):
                own = stored
            found_fields = {f.name: f.type for f in leaf} if stored.kind == "struct" else {}
    if own.kind == "struct":
        names = {**fields, **found_fields}
        members = tuple((n, column_type(fields.get(n), found_fields.get(n))) for n in names)
        own = replace(own, fields=members) if members or found is not None else UNKNOWN
    for _ in range(depth):
        own = ValueType("list", item=own)
    return own


def common_type(types: Sequence[ValueType]) -> ValueType | None:
    """Return the type that holds values of all these types, if there is one."""
    known = list(dict.fromkeys(t for t in types if t != NULL)) or [NULL]
    kinds = {t.kind for t in known}
    if len(known) == 1 or UNKNOWN in known:
        return UNKNOWN if UNKNOWN in known else known[0]
    if kinds <= {*NUMBERS, "bool"}:
        return number_type(*known)
    if kinds <= set(INSTANTS):
        return time_type("timestamp", *known)
    return time_type(known[0].kind, *known) if kinds in ({"time"}, {"duration"}) else None


def number_type(*types: ValueType) -> ValueType:
    """Return the type of a sum of numbers."""
    if floats := [t for t in types if t.kind == "float"]:
        return DOUBLE if DOUBLE in floats else FLOAT
    if any(t.kind == "decimal" for t in types):
        is_wide = any((t.dtype.precision or 0) > 38 for t in types)
        return decimal_type(max(t.dtype.scale or 0 for t in types), 76 if is_wide else 38)
    return HUGEINT if {UBIGINT, HUGEINT} & set(types) else BIGINT
