"""Tensors of an ONNX model with NumPy's operators, so that a formula can serve for both."""

from collections.abc import Callable
from typing import Any

import numpy as np

LEAST, MOST = -(2**63), 2**63 - 1


def _operator(op_type: str, is_reflected: bool = False) -> Callable[["Tensor", Any], "Tensor"]:
    def method(self: "Tensor", other: Any) -> "Tensor":
        operands = self, self.like(other)
        return self.node(op_type, *operands[:: -1 if is_reflected else 1])

    return method


class Tensor:
    """A tensor of bools, int64, floats or strings. A single value stands for that in every row.

    Attributes:
        onnx: The builder that `Operator.to_onnx` is given.
        raw: The builder's own tensor.
    """

    def __init__(self, onnx: Any, raw: Any) -> None:
        self.onnx, self.raw, self.dtype = onnx, raw, raw.dtype

    def node(self, op_type: str, *inputs: Any, **attributes: Any) -> "Tensor":
        """Return the output of a node with any inputs."""
        raws = (each.raw if isinstance(each, Tensor) else each for each in inputs)
        return Tensor(self.onnx, self.onnx.op(op_type, *raws, **attributes))

    def op(self, op_type: str, *others: Any, **attributes: Any) -> "Tensor":
        """Return the output of a node whose first input this is."""
        return self.node(op_type, self, *others, **attributes)

    def like(self, value: Any, dtype: Any = None) -> "Tensor":
        """Return a value as a tensor, by default of this one's type."""
        if isinstance(value, Tensor):
            return value
        return constant(self.onnx, value, self.dtype if dtype is None else dtype)

    def astype(self, dtype: Any) -> "Tensor":
        """Return the values in another NumPy dtype."""
        return Tensor(self.onnx, self.onnx.cast(self.raw, dtype))

    def for_rows(self) -> "Tensor":
        """Return a value for each row."""
        return self.op("Expand", self.onnx.rows)

    def where(self, first: Any, second: Any) -> "Tensor":
        """Return `first` where this is true, and `second` elsewhere."""
        typed = next((x for x in (first, second) if isinstance(x, Tensor)), self.like(0, np.int64))
        first, second = typed.like(first), typed.like(second)
        if typed.dtype == bool:
            return self.op("And", first).op("Or", (~self).op("And", second))
        chosen = self.op("Where", first, second)
        if typed.dtype.kind != "f":
            return chosen
        # ONNX Runtime's `Where` turns -0.0 into 0.0. A zero's reciprocal carries its sign through.
        is_lost = (self.op("Where", 1 / first, 1 / second) < 0) & (1 / chosen > 0)
        return chosen * is_lost.op("Where", typed.like(-1), typed.like(1))

    def __floordiv__(self, divisor: int) -> "Tensor":
        if divisor == 1:
            return self
        whole = self.op("Div", self.like(divisor))  # It rounds towards zero, and not down.
        return whole - (whole * divisor > self).astype(np.int64)

    def __ne__(self, other: Any) -> "Tensor":  # type: ignore[override]
        return self.op("Equal", self.like(other)).op("Not")

    def __invert__(self) -> "Tensor":
        return self.op("Not")

    def __neg__(self) -> "Tensor":
        return self.op("Neg")

    def __abs__(self) -> "Tensor":
        return self.op("Abs")

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", is_reflected=True)
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")
    __mod__ = _operator("Mod")
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __eq__ = _operator("Equal")  # type: ignore[assignment]


def constant(onnx: Any, value: Any, dtype: Any) -> Tensor:
    """Return a value or an array as a tensor."""
    if isinstance(value, int) and np.dtype(dtype) == np.int64 and not LEAST <= value <= MOST:
        raise NotImplementedError("it needs more than 64 bits; CAST the operands to DOUBLE")
    return Tensor(onnx, onnx.constant(value, dtype))
