"""`CAST`. Each kind of result is a function, whose overloads are the kinds that it comes from."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_arrow, from_bytes, from_numpy, to_numpy
from merlin_schema.arrays.column import Numbers, Strings, namespace_of
from merlin_schema.arrays.formatting import integer_text
from merlin_schema.arrays.selection import take
from merlin_schema.expressions import exact, literals
from merlin_schema.expressions.function import Kernel, function
from merlin_schema.expressions.functions.numbers import half_away
from merlin_schema.expressions.ranges import Applied, Range, RangeRule, monotone, within
from merlin_schema.expressions.types import DATE, EXACT, UNKNOWN, ValueType
from merlin_schema.expressions.values import (
    Computed,
    as_binary,
    checked,
    chosen,
    column_of,
    either,
    flags,
    strings_of,
    valid_in,
)

_DAY = r"[1-9]\d{3}-\d\d-\d\d"
# For each kind, the spellings that Arrow reads as `literals.parsed` does, an example, and a type.
_PLAIN = {
    "integer": (r"-?\d{1,18}|0x[\da-fA-F]{1,15}", b"0", pa.int64()),
    "float": (r"-?\d{1,30}(\.\d{1,30})?([eE][-+]?\d\d?)?", b"0", pa.float64()),
    "date": (_DAY, b"1970-01-01", pa.date32()),
    "timestamp": (rf"{_DAY}([ T]\d\d:\d\d:\d\d(\.\d{{1,6}})?)?", b"1970-01-01", pa.timestamp("us")),
}


def _cast(
    kinds: str, sources: str, range: RangeRule = monotone, **traits: bool
) -> Callable[[Kernel], Kernel]:
    def add(kernel: Kernel) -> Kernel:
        for kind in kinds.split():
            for source in sources.split():
                function(f"cast to {kind}", source, UNKNOWN, range, **traits)(kernel)
        return kernel

    return add


@_cast("bool", "exact float")
def _to_bool(to: ValueType, x: Numbers) -> Numbers:
    return flags(x.values != 0)


@_cast("integer decimal float", "bool")
def _from_bool(to: ValueType, x: Numbers) -> Any:
    numbers = Numbers(dtypes.uint8, x.values.astype(np.uint8))
    return exact.as_floats(numbers, to.dtype) if to.kind == "float" else _to_exact(to, numbers)


@_cast("integer decimal", "exact")
def _to_exact(to: ValueType, x: Numbers) -> Computed:
    return checked(to, exact.rescaled(x, to.dtype, "round"))


@_cast("integer decimal", "float")
def _float_to_exact(to: ValueType, x: Numbers) -> Computed:
    xp, values = namespace_of(x.values), x.values.astype(np.float64, copy=False)
    scale = to.dtype.scale or 0
    whole = xp.rint(values) if to.kind == "integer" else half_away(values * 10.0**scale)
    is_finite = xp.isfinite(whole)
    whole = xp.where(is_finite, whole, 0.0)
    if (abs(whole) < 2.0**63).all():
        counts = whole.astype(np.int64)
    else:
        counts = exact.integers(list(map(int, whole.tolist())))
    column, overflows = checked(to, Numbers(to.dtype, counts))
    return Computed(column, either(overflows, ~is_finite))


def _float_range(call: Applied, x: Range) -> Range:
    # Between a small value and infinity, which both fit, lie those that do not.
    may_overflow = call.type.dtype == dtypes.float32 and x.low is not None
    if may_overflow and max(-x.low, x.high) > float(np.finfo(np.float32).max):
        return within(fails=True)(call, x)
    return monotone(call, x)


@_cast("float", "exact float", _float_range)
def _to_float(to: ValueType, x: Numbers) -> Computed:
    column = exact.as_floats(x, to.dtype)
    if to.dtype == dtypes.float64:
        return Computed(column)
    overflows = namespace_of(column.values).isinf(column.values)
    if x.dtype.is_float:
        overflows = overflows & namespace_of(x.values).isfinite(x.values)
    return Computed(column, overflows)


@_cast("date timestamp", "instant")
@_cast("time", "time")
def _to_time(to: ValueType, x: Numbers) -> Computed:
    return checked(to, exact.rescaled(x, to.dtype))


@_cast("time", "timestamp", within(0, exact.DAY))
def time_of_day(to: ValueType, x: Numbers) -> Numbers:
    """Return the time since midnight, in the steps of a type."""
    x = exact.rescaled(x, to.dtype)
    (values, day), _, _ = exact.held(max, x, exact.scalar(exact.DAY // exact.step_of(to.dtype)))
    return Numbers(to.dtype, (values % day).astype(np.int64, copy=False))


@_cast("string", "integer bool date", within(), on_host=True)
def _to_string(to: ValueType, x: Numbers) -> Any:
    if x.values.dtype != object and x.dtype != DATE.dtype:
        return from_arrow(from_numpy(x.values).cast(pa.large_string()))
    distinct, codes = np.unique(x.values, return_inverse=True)
    texts = [integer_text(x.dtype, value).encode() for value in distinct.tolist()]
    return take(column_of(to, texts), codes)


@_cast("bool integer decimal float date time timestamp", "string", within(fails=True))
def _from_string(to: ValueType, x: Strings) -> Computed:
    import pyarrow.compute as pc  # Slow to import.

    strings, plain = as_binary(strings_of(x)).cast(pa.large_binary()), None
    is_plain = np.zeros(len(strings), bool)
    if to.kind in _PLAIN and len(strings) > 1:
        pattern, example, arrow = _PLAIN[to.kind]
        matches = to_numpy(pc.match_substring_regex(strings, rf"\A(?:{pattern})\z"))
        filled = pc.if_else(from_numpy(matches), strings, from_bytes([example])[0])
        with suppress(pa.ArrowInvalid):  # Such as February 30.
            plain, is_plain = from_arrow(filled.view(pa.large_string()).cast(arrow)), matches
    others = pc.if_else(from_numpy(is_plain), from_bytes([b""])[0], strings).dictionary_encode()
    texts = [text.decode(errors="replace") for text in others.dictionary.to_pylist()]
    wide = ValueType(to.kind, dtypes.float64) if to.kind == "float" else to
    distinct = column_of(wide, [*(literals.parsed(to.kind, text) for text in texts), None])
    if to.kind in EXACT:
        rounding = "floor" if to.dtype.is_temporal else "round"
        distinct = exact.rescaled(distinct, to.dtype, rounding)  # type: ignore[arg-type]
    column: Any = take(distinct, to_numpy(others.indices))
    if plain is not None:
        column = chosen(is_plain, plain, column)
    overflows = checked(to, column).failed if to.kind in EXACT else None
    failed = either(~valid_in(column), overflows)
    return Computed(exact.as_floats(column, to.dtype) if to.kind == "float" else column, failed)
