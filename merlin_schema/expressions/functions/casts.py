"""`CAST`. Each kind of result is a function, whose overloads are the kinds that it comes from."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_arrow, from_bytes, from_numpy, to_numpy
from merlin_schema.arrays.column import Numbers, Strings, namespace_of
from merlin_schema.arrays.formatting import integer_text
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.tensors import LEAST, MOST, OnnxTensor, like
from merlin_schema.expressions import exact, literals
from merlin_schema.expressions.function import Kernel, function, lowers, not_in_onnx
from merlin_schema.expressions.functions.numbers import half_away, lowered_half_away
from merlin_schema.expressions.functions.strings import matching
from merlin_schema.expressions.ranges import Applied, Range, RangeRule, monotone, within
from merlin_schema.expressions.symbols import Symbol, floats, in_steps, limited, truths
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
from merlin_schema.model.dtype import DType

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


# In ONNX

_EXACT_CASTS = "cast to integer, cast to decimal"
_HEX_DIGITS = "0123456789abcdef"

lowers("cast to bool", "exact", "float")(lambda to, x: truths(x.values != 0))
lowers(_EXACT_CASTS, "exact")(lambda to, x: limited(to, in_steps(x, to.dtype, "round")))
lowers("cast to date, cast to timestamp, cast to time", "instant", "time")(
    lambda to, x: limited(to, in_steps(x, to.dtype))
)
lowers("cast to string", "integer")(lambda to, x: Symbol(to.dtype, x.values.astype(object)))
lowers("cast to string", "bool")(
    lambda to, x: Symbol(to.dtype, x.values.where(like(x.values, "true", object), "false"))
)
not_in_onnx("cast to string", "ONNX cannot format a date; use date_part", "date")
not_in_onnx("cast to decimal", "ONNX cannot read exact decimals; CAST text to DOUBLE", "string")
not_in_onnx(
    "cast to date, cast to time, cast to timestamp",
    "ONNX cannot read times from text; give the workflow a column of times",
    "string",
)


@lowers(_EXACT_CASTS, "bool")
def _lowered_from_bool(to: ValueType, x: Symbol) -> Symbol:
    return limited(to, in_steps(Symbol(dtypes.int64, x.values.astype(np.int64)), to.dtype))


@lowers(_EXACT_CASTS, "float")
def _lowered_float_to_exact(to: ValueType, x: Symbol) -> Symbol:
    values, power = x.values.astype(np.float64), 10.0 ** (to.dtype.scale or 0)
    whole = values.op("Round") if to.kind == "integer" else lowered_half_away(values * power)
    fits = (whole >= -(2.0**63)) & (whole < 2.0**63)
    return limited(to, Symbol(to.dtype, fits.op("Where", whole, 0).astype(np.int64), failed=~fits))


@lowers("cast to float", "exact", "float", "bool")
def _lowered_to_float(to: ValueType, x: Symbol) -> Symbol:
    column = floats(x, to.dtype)
    if (x.dtype, to.dtype) != (dtypes.float64, dtypes.float32):
        return column
    return column.failing((abs(column.values) == math.inf) & (abs(x.values) < math.inf))


@lowers("cast to time", "timestamp")
def lowered_time_of_day(to: ValueType, x: Symbol) -> Symbol:
    """Return the time since midnight, in the steps of a type."""
    ticks = max(int(exact.DAY / exact.step_of(x.dtype)), 1)
    return replace(in_steps(replace(x, values=x.values % ticks), to.dtype), failed=x.failed)


@lowers("cast to bool", "string")
def _lowered_text_to_bool(to: ValueType, x: Symbol) -> Symbol:
    def spelling(value: bool) -> OnnxTensor:
        words = (word for word, meaning in literals.BOOLS.items() if meaning is value)
        return matching(x, "|".join("".join(f"[{c}{c.upper()}]" for c in word) for word in words))

    return truths(spelling(True), failed=~(spelling(True) | spelling(False)))


def _read(x: Symbol, dtype: DType, values: OnnxTensor, is_plain: OnnxTensor) -> Symbol:
    """Return numbers from text. The kernel also reads rarer forms, which must not become null."""
    forms = rf"{literals.NUMBER}|0x[\da-f_]+|0b[01_]+" if dtype.is_integer else literals.NUMBER
    forms += r"|[-+]?(?:inf|infinity|nan)" * dtype.is_float
    is_rare = ~is_plain & matching(x, rf"(?i)[\s\v]*(?:{forms})[\s\v]*")
    return Symbol(dtype, values, failed=~is_plain, unsupported=is_rare)


@lowers("cast to float", "string")
def _lowered_text_to_float(to: ValueType, x: Symbol) -> Symbol:
    is_plain = matching(x, f"{_PLAIN['float'][0]}|(?i:nan|-?inf)")
    values = is_plain.where(x.values, "0").astype(np.float64).astype(to.dtype.to_numpy)
    return _read(x, to.dtype, values, is_plain)


@lowers("cast to integer", "string")
def _lowered_text_to_integer(to: ValueType, x: Symbol) -> Symbol:
    # ONNX's own `Cast` stops the run for text that is no int64, and reads no hexadecimal digits.
    most = str(MOST)
    below = (rf"{most[:n]}[0-{int(d) - 1}]\d{{{18 - n}}}" for n, d in enumerate(most) if d != "0")
    is_decimal = matching(x, rf"-?(?:\d{{1,18}}|{most}|{'|'.join(below)})|{LEAST}")
    is_hex = matching(x, r"(?i)0x[0-7]?[\da-f]{1,15}")
    number = like(x.values, 0, np.int64)
    for place, bit in map(divmod, range(63), repeat(4)):
        digits = "".join(digit for n, digit in enumerate(_HEX_DIGITS) if n >> bit & 1)
        is_set = matching(x, rf"(?i)0x.*[{digits}][\da-f]{{{place}}}")
        number = number + is_set.astype(np.int64) * 2 ** (4 * place + bit)
    values = is_hex.where(number, is_decimal.where(x.values, "0").astype(np.int64))
    return limited(to, _read(x, to.dtype, values, is_decimal | is_hex))
