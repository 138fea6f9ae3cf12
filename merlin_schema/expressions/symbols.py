"""Columns while an expression is lowered to ONNX, and what `exact.py` does, within 64 bits.

An exact value that outgrows 64 bits fails its row, also where the kernels would go on.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.arrays.tensors import LEAST, MOST, OnnxTensor, like
from merlin_schema.expressions.exact import limits_of, step_of
from merlin_schema.expressions.types import ValueType
from merlin_schema.expressions.values import both, either
from merlin_schema.model.dtype import DType


@dataclass(frozen=True, eq=False)
class Symbol:
    """A column of a model. What lies under a null or a failure is arbitrary.

    Attributes:
        dtype: The type of the values. For exact ones, it says only what their step is.
        values: A value for each row. For lists, the items that `starts` and `lengths` index.
        valid: Which rows are not null, or None for all.
        failed: Which rows cannot be computed, or None for none.
        unsupported: Rows that only the model cannot compute, which `TRY_CAST` must not make null.
        literal: The text, if it is the same string in every row.
    """

    dtype: DType
    values: OnnxTensor
    valid: OnnxTensor | None = None
    failed: OnnxTensor | None = None
    unsupported: OnnxTensor | None = None
    literal: str | None = None
    starts: Any = None
    lengths: Any = None
    item_valid: OnnxTensor | None = None

    @property
    def is_exact(self) -> bool:
        """Whether the values are counts of a step."""
        return bool(self.values.dtype == np.int64)

    @property
    def present(self) -> OnnxTensor:
        """Which rows are not null, as a tensor even if all of them are."""
        return like(self.values, True, bool) if self.valid is None else self.valid

    def rows_with(self, value: bool) -> Any:
        """Return the rows where a condition is true, or false. A null is neither."""
        return both(self.values if value else ~self.values, self.valid)

    def failing(self, mask: OnnxTensor | None) -> "Symbol":
        """Return it with more rows failed, unless they are null."""
        if mask is None:
            return self
        return replace(self, failed=either(self.failed, both(mask, self.valid)))


def truths(
    values: OnnxTensor, valid: OnnxTensor | None = None, failed: OnnxTensor | None = None
) -> Symbol:
    """Return bools as a column."""
    return Symbol(dtypes.boolean, values, valid, failed)


def wrapped(result: OnnxTensor, estimate: OnnxTensor) -> OnnxTensor:
    """Return where integers have wrapped round, given the same computed in floats."""
    return abs(result.astype(np.float64) - estimate) > 2.0**62


def computed(operation: Callable[..., Any], dtype: DType, *operands: Symbol) -> Symbol:
    """Return a sum, a product or the like of counts, in the step of `dtype`."""
    result = operation(*(x.values for x in operands))
    overflows = wrapped(result, operation(*(x.values.astype(np.float64) for x in operands)))
    return Symbol(dtype, result, failed=either(overflows, *(x.failed for x in operands)))


def in_steps(x: Symbol, dtype: DType, rounding: str = "floor") -> Symbol:
    """Return a column in the steps of `dtype`. `rounding` is `floor`, `ceil` or `round`."""
    ratio, values = step_of(x.dtype) / step_of(dtype), x.values
    if (factor := ratio.numerator) != 1:
        x = x.failing((values > MOST // factor) | (values < -(-LEAST // factor)))
        values = values * factor
    whole = values // (divisor := ratio.denominator)
    if divisor != 1 and rounding != "floor":
        rest = values % divisor
        up = rest != 0
        if rounding == "round":  # Halves go away from zero.
            up = (rest > divisor - rest) | ((rest == divisor - rest) & (values > 0))
        whole = whole + up.astype(np.int64)
    return replace(x, dtype=dtype, values=whole)


def in_one_step(*columns: Symbol) -> list[Symbol]:
    """Return columns in the finest of their steps."""
    finest = min((column.dtype for column in columns), key=step_of)
    return [in_steps(column, finest) for column in columns]


def between(x: Symbol, low: int, high: int) -> Symbol:
    """Return counts, with those outside an inclusive range failed."""
    below, above = x.values < max(low, LEAST), x.values > min(high, MOST)
    return x.failing(either(below if low > LEAST else None, above if high < MOST else None))


def limited(to: ValueType, x: Symbol) -> Symbol:
    """Return exact numbers, with those beyond a type's limits failed."""
    return between(x, *limits_of(to, x.dtype))


def summed(operation: Callable[..., Any], to: ValueType, *operands: Symbol) -> Symbol:
    """Return a sum, difference, negation or magnitude of exact numbers."""
    aligned = in_one_step(*operands)
    return limited(to, computed(operation, aligned[0].dtype, *aligned))


def floats(x: Symbol, dtype: DType) -> Symbol:
    """Return numbers or bools as the nearest floats of a width."""
    values = x.values if x.dtype.is_float else x.values.astype(np.float64)
    if x.is_exact and (step := step_of(x.dtype)) != 1:
        values = values * float(step.numerator) / float(step.denominator)
    return replace(x, dtype=dtype, values=values.astype(dtype.to_numpy))


def comparing(compare: Callable[[Any, Any], Any], a: Symbol, b: Symbol) -> Any:
    """Return a comparison of two columns' values, whether they are null or not."""
    if a.values.dtype == object and compare not in (operator.eq, operator.ne):
        raise NotImplementedError("ONNX cannot order strings; use =, IN or a pattern")
    if not a.is_exact or step_of(a.dtype) == step_of(b.dtype):
        return compare(a.values, b.values)
    if step_of(a.dtype) < step_of(b.dtype):
        return comparing(lambda first, second: compare(second, first), b, a)
    # Dividing the finer one cannot overflow, and its remainder settles a tie.
    size = int(step_of(a.dtype) / step_of(b.dtype))
    whole, rest = b.values // size, b.values % size
    return (a.values == whole).where(compare(like(rest, 0), rest), compare(a.values, whole))


def picked(mask: OnnxTensor, first: Symbol, second: Symbol) -> Symbol:
    """Return `first` where a mask is true and `second` elsewhere, with its nulls and failures."""
    if first.is_exact:
        first, second = in_one_step(first, second)
    sides, valid = ((mask, first), (~mask, second)), None
    if first.valid is not None or second.valid is not None:
        valid = either(*(both(taken, side.valid) for taken, side in sides))
    failed = either(*(taken & side.failed for taken, side in sides if side.failed is not None))
    return Symbol(first.dtype, mask.where(first.values, second.values), valid, failed)
