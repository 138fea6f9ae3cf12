"""Arithmetic: exact on integers, decimals and times, and as in IEEE 754 on floats."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array, Numbers, namespace_of
from merlin_schema.arrays.tensors import LEAST, OnnxTensor, like
from merlin_schema.expressions import exact
from merlin_schema.expressions.function import first_type, function, lowers
from merlin_schema.expressions.ranges import Applied, Range, monotone, nearly_monotone, within
from merlin_schema.expressions.symbols import (
    Symbol,
    computed,
    in_one_step,
    in_steps,
    limited,
    summed,
)
from merlin_schema.expressions.types import (
    BIGINT,
    BOOL,
    DOUBLE,
    ValueType,
    decimal_type,
    number_type,
)
from merlin_schema.expressions.values import Computed, checked, either, flags

_MAX_DIGITS = 38


def exactly(
    operation: Callable[..., Any], to: ValueType, *columns: Numbers, dtype: Any = None
) -> Computed:
    """Return a sum, difference or negation. With the result's `dtype`, it may be a product."""
    operands = list(columns) if dtype else exact.aligned(*columns)
    dtype = dtype or operands[0].dtype
    arrays, least, most = exact.held(operation, *operands)
    column, (low, high) = Numbers(dtype, operation(*arrays)), exact.limits_of(to, dtype)
    return Computed(column) if low <= least and most <= high else checked(to, column)


def _on_floats(operation: Callable[..., Array], to: ValueType, *columns: Numbers) -> Numbers:
    return Numbers(to.dtype, operation(*(column.values for column in columns)))


def _ufunc(name: str, to: ValueType, *columns: Numbers) -> Numbers:
    return _on_floats(getattr(namespace_of(columns[0].values), name), to, *columns)


function("+", "exact exact", number_type, monotone)(partial(exactly, operator.add))
function("+", "floating floating", first_type, monotone)(partial(_on_floats, operator.add))
function("-", "exact exact", number_type, monotone)(partial(exactly, operator.sub))
function("-", "floating floating", first_type, monotone)(partial(_on_floats, operator.sub))
function("-", "exact", number_type, monotone)(partial(exactly, operator.neg))
function("-", "float", first_type, monotone)(partial(_on_floats, operator.neg))


def _product_type(a: ValueType, b: ValueType) -> ValueType:
    if (result := number_type(a, b)).kind == "integer":
        return result
    scale, precision = (a.dtype.scale or 0) + (b.dtype.scale or 0), result.dtype.precision or 0
    if scale > precision:
        message = f"the product has more than {precision} digits after its point"
        raise ValueError(message, "CAST an operand to DOUBLE")
    return decimal_type(scale, precision)


@function("*", "exact exact", _product_type, monotone)
def multiplied(to: ValueType, a: Numbers, b: Numbers) -> Computed:
    """Return the product of exact numbers."""
    dtype = exact.dtype_for(exact.step_of(a.dtype) * exact.step_of(b.dtype))
    if exact.step_of(dtype) != exact.step_of(a.dtype) * exact.step_of(b.dtype):  # A negative scale.
        a, b = (exact.rescaled(c, exact.dtype_for(exact.step_of(c.dtype))) for c in (a, b))
        return multiplied(to, a, b)
    return exactly(operator.mul, to, a, b, dtype=dtype)


function("*", "floating floating", first_type, monotone)(partial(_on_floats, operator.mul))
function("/", "floating floating", first_type, monotone)(partial(_on_floats, operator.truediv))


def _divided(a: Numbers, b: Numbers) -> tuple[Array, Array, Array, Array]:
    """Return the quotient, cut towards 0, the dividend, the divisor, and where that is 0."""
    (x, y), _, _ = exact.held(lambda dividend, _: abs(dividend), a, b)
    by_zero = y == 0
    y = y + by_zero.astype(y.dtype)
    quotient = x // y
    if (is_negative := quotient < 0).any():
        quotient = quotient + (is_negative & (quotient * y != x)).astype(y.dtype)
    return quotient, x, y, by_zero


@function("//", "integer integer", number_type, monotone)
def _quotient(to: ValueType, a: Numbers, b: Numbers) -> Computed:
    quotient, _, _, by_zero = _divided(a, b)
    column, overflows = checked(to, Numbers(to.dtype, quotient))
    return Computed(column, by_zero if overflows is None else by_zero | overflows)


def _remainder_type(a: ValueType, b: ValueType) -> ValueType:
    return BIGINT if a.kind == "integer" and b == BIGINT else number_type(a, b)


def _remainder_range(call: Applied, a: Range, b: Range) -> Range:
    most = max(-b.low, b.high) - (call.type.kind == "integer")
    low, high = max(min(a.low, 0), -max(most, 0)), min(max(a.high, 0), max(most, 0))
    return within(low, high, fails=b.may_be(0))(call, a, b)


@function("%", "exact exact", _remainder_type, _remainder_range)
def _remainder(to: ValueType, a: Numbers, b: Numbers) -> Computed:
    a, b = exact.aligned(a, b)
    quotient, x, y, by_zero = _divided(a, b)
    return Computed(Numbers(a.dtype, x - quotient * y), by_zero)


function("%", "floating floating", first_type)(partial(_ufunc, "fmod"))


@function("abs", "exact", number_type, monotone)
def magnitude(to: ValueType, x: Numbers) -> Computed:
    """Return the absolute value of exact numbers."""
    return exactly(abs, to, x)


function("abs", "float", first_type, monotone)(partial(_on_floats, abs))


def _rounded_type(x: ValueType, digits: int = 0) -> ValueType:
    if abs(digits) > _MAX_DIGITS:
        raise ValueError(f"round takes from -{_MAX_DIGITS} to {_MAX_DIGITS} digits", "")
    if x.kind != "decimal":
        return number_type(x) if x.kind == "integer" else x
    scale = min(max(digits, 0), x.dtype.scale or 0)
    return decimal_type(scale, number_type(x).dtype.precision or 0)


def _to_digits(rounding: str, to: ValueType, x: Numbers, digits: int = 0) -> Computed:
    if exact.step_of(dtype := decimal_type(digits).dtype) <= exact.step_of(x.dtype):
        return Computed(x)
    rounded = exact.rescaled(x, dtype, rounding)
    return checked(to, exact.rescaled(rounded, to.dtype) if digits < 0 else rounded)


def half_away(values: Array) -> Array:
    """Return floats rounded to whole numbers, with halves away from zero."""
    xp = namespace_of(values)
    whole = xp.trunc(values)
    return xp.where(abs(values - whole) >= 0.5, whole + xp.sign(values), whole)


@function("round", "float", _rounded_type, monotone)
@function("round", "float integer!", _rounded_type, nearly_monotone)
def _round(to: ValueType, x: Numbers, digits: int = 0) -> Numbers:
    values, power = x.values.astype(np.float64, copy=False), 10.0 ** abs(digits)
    rounded = (
        half_away(values * power) / power if digits >= 0 else half_away(values / power) * power
    )
    xp, rounded = namespace_of(values), rounded.astype(x.values.dtype, copy=False)
    return Numbers(to.dtype, xp.where(xp.isfinite(rounded), rounded, x.values))


function("round", "exact integer!", _rounded_type, monotone)(partial(_to_digits, "round"))
for _name in ("round", "floor", "ceil"):
    function(_name, "exact", _rounded_type, monotone)(partial(_to_digits, _name))
for _name in ("floor", "ceil"):
    function(_name, "float", first_type, monotone)(partial(_ufunc, _name))


function("sqrt", "double", DOUBLE, monotone)(partial(_ufunc, "sqrt"))
function("ln", "double", DOUBLE, nearly_monotone)(partial(_ufunc, "log"))
function("log10", "double", DOUBLE, nearly_monotone)(partial(_ufunc, "log10"))
function("exp", "double", DOUBLE, nearly_monotone)(partial(_ufunc, "exp"))


@function("pow", "double double", DOUBLE)
def _pow(to: ValueType, x: Numbers, y: Numbers) -> Numbers:
    # NumPy takes a lone 0.5 as a square root, which differs for -inf and -0.
    xp, rows = namespace_of(x.values), max(len(x), len(y))
    return Numbers(to.dtype, xp.power(x.values, y.values * xp.ones(rows, np.float64)))


def _test(name: str, to: ValueType, x: Numbers) -> Numbers:
    return flags(getattr(namespace_of(x.values), name)(x.values))


for _name in ("isnan", "isfinite"):
    function(_name, "floating", BOOL, monotone)(partial(_test, _name))


# In ONNX


def _in_floats(operation: Callable[..., OnnxTensor]) -> Callable[..., Symbol]:
    return lambda to, *operands: Symbol(to.dtype, operation(*(x.values for x in operands)))


def lowered_half_away(values: OnnxTensor) -> OnnxTensor:
    """Return floats rounded to whole numbers, with halves away from zero."""
    whole = abs(values).op("Floor")
    whole = whole + (abs(values) - whole >= 0.5).astype(values.dtype)
    return whole * (1 - 2 * ((values < 0) | (1 / values < 0)).astype(values.dtype))


def _log10(x: OnnxTensor) -> OnnxTensor:
    """A power of ten must give a whole number, or `floor` would count its digits wrongly."""
    near = x.op("Log") / math.log(10)
    return (like(x, 10).op("Pow", near.op("Round")) == x).where(near.op("Round"), near)


for _name, _operation in {"+": operator.add, "-": operator.sub}.items():
    lowers(_name, "exact exact")(partial(summed, _operation))
    lowers(_name, "floating floating")(_in_floats(_operation))
lowers("-", "exact")(partial(summed, operator.neg))
lowers("-", "float")(_in_floats(operator.neg))
lowers("abs", "exact")(partial(summed, abs))
lowers("abs", "float")(_in_floats(abs))
lowers("*", "floating floating")(_in_floats(operator.mul))
lowers("/")(_in_floats(operator.truediv))
lowers("%", "floating floating")(_in_floats(lambda x, y: x.op("Mod", y, fmod=1)))
lowers("floor", "float")(_in_floats(lambda x: x.op("Floor")))
lowers("ceil", "float")(_in_floats(lambda x: -(-x).op("Floor")))
lowers("sqrt")(_in_floats(lambda x: x.op("Sqrt")))
lowers("ln")(_in_floats(lambda x: x.op("Log")))
lowers("log10")(_in_floats(_log10))
lowers("exp")(_in_floats(lambda x: x.op("Exp")))
lowers("pow")(_in_floats(lambda x, y: x.op("Pow", y)))
lowers("isnan")(_in_floats(lambda x: x.op("IsNaN")))
lowers("isfinite")(_in_floats(lambda x: abs(x) < math.inf))


@lowers("*", "exact exact")
def lowered_product(to: ValueType, a: Symbol, b: Symbol) -> Symbol:
    """Return the product of exact numbers."""
    a, b = (in_steps(x, exact.dtype_for(exact.step_of(x.dtype))) for x in (a, b))
    dtype = exact.dtype_for(exact.step_of(a.dtype) * exact.step_of(b.dtype))
    return limited(to, computed(operator.mul, dtype, a, b))


def _lowered_division(wants_rest: bool, to: ValueType, a: Symbol, b: Symbol) -> Symbol:
    a, b = in_one_step(a, b)
    # A runtime may crash on a division by 0, or of the least integer by -1, even under a null.
    by_zero, overflows = b.values == 0, (a.values == LEAST) & (b.values == -1)
    divisor = (by_zero | overflows).where(1, b.values)
    quotient, failed = a.values.op("Div", divisor), either(a.failed, b.failed, by_zero)
    if wants_rest:
        return Symbol(a.dtype, a.values - quotient * divisor, failed=failed)
    return Symbol(to.dtype, quotient, failed=failed | overflows)


lowers("//")(partial(_lowered_division, False))
lowers("%")(partial(_lowered_division, True))


@lowers("round", "float", "float integer!")
def _lowered_round(to: ValueType, x: Symbol, digits: int = 0) -> Symbol:
    values, power = x.values.astype(np.float64), 10.0 ** abs(digits)
    if digits >= 0:
        rounded = (lowered_half_away(values * power) / power).astype(x.values.dtype)
    else:
        rounded = (lowered_half_away(values / power) * power).astype(x.values.dtype)
    return Symbol(to.dtype, (abs(rounded) < math.inf).where(rounded, x.values))


def _lowered_to_digits(rounding: str, to: ValueType, x: Symbol, digits: int = 0) -> Symbol:
    if exact.step_of(dtype := decimal_type(digits).dtype) <= exact.step_of(x.dtype):
        return x
    return limited(to, in_steps(in_steps(x, dtype, rounding), to.dtype))


for _name in ("round", "floor", "ceil"):
    lowers(_name)(partial(_lowered_to_digits, _name))
