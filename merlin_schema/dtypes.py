"""The dtypes by name, as in `dtypes.int32`. Those that take arguments are functions."""

from merlin_schema.model.dtype import DType, ElementType, ElementUnit, dtype

boolean = dtype("bool")
int8 = dtype("int8")
int16 = dtype("int16")
int32 = dtype("int32")
int64 = dtype("int64")
uint8 = dtype("uint8")
uint16 = dtype("uint16")
uint32 = dtype("uint32")
uint64 = dtype("uint64")
float16 = dtype("float16")
float32 = dtype("float32")
float64 = dtype("float64")
string = dtype("string")
binary = dtype("binary")
date = dtype("date")
struct = dtype("struct")
unknown = dtype("unknown")


def decimal(precision: int, scale: int) -> DType:
    """Return the dtype of decimals with `precision` digits, `scale` of them after the point."""
    return DType(ElementType.Decimal, precision=precision, scale=scale)


def time(unit: str = "us") -> DType:
    """Return the dtype of times of day, in `s`, `ms`, `us` or `ns`."""
    return DType(ElementType.Time, element_unit=ElementUnit(unit))


def timestamp(unit: str = "us", zone: str | None = None) -> DType:
    """Return the dtype of timestamps: instants with a zone, and clock readings without one."""
    return DType(ElementType.DateTime, element_unit=ElementUnit(unit), zone=zone)


def duration(unit: str = "us") -> DType:
    """Return the dtype of durations, in `s`, `ms`, `us` or `ns`."""
    return DType(ElementType.Duration, element_unit=ElementUnit(unit))


__all__ = [
    "DType",
    "ElementType",
    "ElementUnit",
    "binary",
    "boolean",
    "date",
    "decimal",
    "dtype",
    "duration",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "string",
    "struct",
    "time",
    "timestamp",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unknown",
]
