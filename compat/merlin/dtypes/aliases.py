"""Merlin's 26 dtypes, and finding the one for another library's type."""

from typing import Any

import numpy as np

import merlin_schema
from merlin.dtypes.base import DType
from merlin.dtypes.mapping import name_of_external


def _named(name: str) -> DType:
    plain = merlin_schema.dtype(name)
    return DType(name, plain.element_type, signed=plain.signed or None)


int8 = _named("int8")
int16 = _named("int16")
int32 = _named("int32")
int64 = _named("int64")
uint8 = _named("uint8")
uint16 = _named("uint16")
uint32 = _named("uint32")
uint64 = _named("uint64")
float16 = _named("float16")
float32 = _named("float32")
float64 = _named("float64")
datetime64 = _named("datetime64")
datetime64Y = _named("datetime64[Y]")
datetime64M = _named("datetime64[M]")
datetime64D = _named("datetime64[D]")
datetime64h = _named("datetime64[h]")
datetime64m = _named("datetime64[m]")
datetime64s = _named("datetime64[s]")
datetime64ms = _named("datetime64[ms]")
datetime64us = _named("datetime64[us]")
datetime64ns = _named("datetime64[ns]")
string = _named("str")
boolean = _named("bool")
object_ = _named("object")
struct = _named("struct")
unknown = _named("unknown")

BY_NAME = {value.name: value for value in list(globals().values()) if isinstance(value, DType)}
# merlin-schema holds each of these in a type that has a better name in Merlin.
WITHOUT_EQUAL = (object_, datetime64, datetime64Y, datetime64M, datetime64h, datetime64m)
_BY_NATIVE = {value.to_native(): value for value in BY_NAME.values() if value not in WITHOUT_EQUAL}
_UNKNOWN_IN_MERLIN = ("CategoricalDtype", "DatetimeTZDtype", "TimeDelta64DType")


def dtype(external_dtype: Any) -> DType:
    """Return the dtype for a name, or for a type of Python, NumPy, pandas, Arrow or a framework."""
    value = external_dtype
    if isinstance(value, DType):
        return value
    if isinstance(value, merlin_schema.DType):
        found = _BY_NATIVE.get(value.without_shape) or _named(value.name)
        return found if value.shape.is_unknown else found.with_shape(value.shape)
    if (name := name_of_external(value)) is not None:
        return (
            string if name == "string" else BY_NAME.get(name) or DType(name, unknown.element_type)
        )
    if value is object or (isinstance(value, type) and issubclass(value, np.generic)):
        value = np.dtype(value)
    if isinstance(value, str | np.dtype) and str(value) in BY_NAME:
        return BY_NAME[str(value)]
    if type(value).__name__ in _UNKNOWN_IN_MERLIN:
        return unknown
    try:
        return dtype(merlin_schema.dtype(value))
    except TypeError:
        if isinstance(value, type | np.dtype):
            return unknown
        raise
