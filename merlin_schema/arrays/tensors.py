"""Symbolic tensors of an ONNX model. With NumPy's operators, a formula can serve for both.

They only record nodes, so nothing here imports `onnx`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

LEAST, MOST = -(2**63), 2**63 - 1
_GIVE_BOOLS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_GIVE_INDICES = {"Shape", "Size", "NonZero", "ArgMax", "ArgMin"}
_TAKE_INDICES = {"Gather", "Reshape", "Expand", "Slice", "Unsqueeze", "CumSum", "ReduceSum"}
# Runtimes lack these kernels for narrow types, so they work in 64-bit integers or 32-bit floats.
_WIDENED = {*_GIVE_BOOLS, "Add", "Sub", "Mul", "Div", "Mod", "Neg", "Abs", "Min", "Max", "Where"}
_WIDER: dict[np.dtype[Any], Any] = {
    **dict.fromkeys(map(np.dtype, ("?", "i1", "i2", "u1", "u2", "u4")), np.int64),
    np.dtype("f2"): np.float32,
}


def _would_widen(number: Any, dtype: np.dtype[Any]) -> bool:
    """Return whether NumPy's result is of another kind than `dtype`, as in `(x > 0) * 1`."""
    if isinstance(number, float | np.floating):
        return dtype.kind != "f"
    return dtype.kind == "b" and isinstance(number, int | np.integer) and type(number) is not bool


def _operator(op_type: str, is_reflected: bool = False) -> Callable[[Any, Any], "OnnxTensor"]:
    def method(self: "OnnxTensor", other: Any) -> "OnnxTensor":
        if op_type == "Div" and self.dtype.kind != "f":  # As in NumPy, integers give floats.
            self = self.astype(np.float64)
            other = like(self, other).astype(np.float64)
        elif op_type in ("Add", "Sub", "Mul") and _would_widen(other, self.dtype):
            raise TypeError(f"{self.dtype} cannot hold {other!r}; change the tensor with astype")
        elif op_type == "Mod" and self.dtype.kind == "f":  # The checker passes it; runtimes do not.
            raise TypeError("% takes a tensor of integers")
        first, second = (self, like(self, other))[:: -1 if is_reflected else 1]
        return first.op(op_type, second)

    return method


@dataclass(frozen=True, eq=False)
class OnnxTensor:
    """A value in the model that is being built.

    It has NumPy's comparisons, `+`, `-`, `*`, `/` and `abs`; `%` and `//` for integers; and `&`,
    `|`, `^` and `~` for bools. Two tensors must have the same type, and a Python value takes the
    type of the tensor beside it.

    Attributes:
        dtype: Its NumPy dtype, which is `object` for strings.
    """

    dtype: np.dtype[Any]
    _onnx: "OnnxBuilder" = field(repr=False)
    _op_type: str = ""  # Empty for an input or a constant.
    _inputs: tuple["OnnxTensor", ...] = field(default=(), repr=False)
    _attributes: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _constant: Any = field(default=None, repr=False)

    def op(self, op_type: str, *others: Any, dtype: Any = None, **attributes: Any) -> "OnnxTensor":
        """Return the output of an operator of opset 21 that has one. This is its first input.

        Args:
            op_type: The ONNX operator, such as `"Sqrt"`.
            *others: Its other inputs, which are tensors, NumPy arrays or Python values.
            dtype: The output's type, if it is not that of the operands, or bool for a comparison.
            **attributes: The node's attributes. A NumPy array becomes a tensor attribute.
        """
        given, first = (self, *others), int(op_type == "Where")
        kind = next(x.dtype for x in given[first:] if isinstance(x, OnnxTensor | np.ndarray))
        beside = np.int64 if op_type in _TAKE_INDICES else kind
        inputs = [like(self, x, x.dtype if isinstance(x, np.ndarray) else beside) for x in given]
        if dtype is None:
            dtype = bool if op_type in _GIVE_BOOLS else "i8" if op_type in _GIVE_INDICES else kind
        wide = np.int64 if op_type == "Where" and kind == np.uint64 else _WIDER.get(kind)
        if wide and op_type in _WIDENED:
            head, *rest = *inputs[:first], *(tensor.astype(wide) for tensor in inputs[first:])
            return head.op(op_type, *rest, **attributes).astype(dtype)
        node = OnnxTensor(np.dtype(dtype), self._onnx, op_type, tuple(inputs), attributes)
        if any(isinstance(value, np.ndarray) for value in attributes.values()):
            return node
        return self._onnx._known.setdefault((op_type, *map(id, inputs), repr(attributes)), node)

    def astype(self, dtype: Any) -> "OnnxTensor":
        """Return it in another NumPy dtype. Integers wrap round, and floats are truncated."""
        if (kind := np.dtype(dtype)) == self.dtype:
            return self
        if self._constant is not None and "O" not in (kind.kind, self.dtype.kind):
            return self._onnx.constant(self._constant.astype(kind))
        return self.op("Cast", dtype=kind, to=kind)

    def where(self, first: Any, second: Any) -> "OnnxTensor":
        """Return `first` where this is true, and `second` elsewhere."""
        typed = next((x for x in (first, second) if isinstance(x, OnnxTensor)), None)
        typed = self._onnx.constant([first, second]) if typed is None else typed
        first, second = like(typed, first), like(typed, second)
        if typed.dtype == bool:
            return self.op("And", first).op("Or", ~self & second)
        # ONNX Runtime's `Where` turns a -0.0 of its first choice into 0.0.
        if typed.dtype.kind != "f" or _lacks_negative_zero(first):
            return self.op("Where", first, second)
        if _lacks_negative_zero(second):  # With `Not`, the runtime would swap them back.
            return (self ^ True).op("Where", second, first)
        chosen = self.op("Where", first, second)  # A zero's reciprocal carries its sign through.
        is_lost = (self.op("Where", 1 / first, 1 / second) < 0) & (1 / chosen > 0)
        return chosen * is_lost.where(like(typed, -1), 1)

    def __bool__(self) -> bool:
        raise TypeError("a tensor has no value until the model runs; use &, | or its `where`")

    def __floordiv__(self, divisor: int) -> "OnnxTensor":
        if self.dtype.kind not in "iu" or isinstance(divisor, OnnxTensor) or divisor < 1:
            raise TypeError("// takes a tensor of integers and a positive Python integer")
        if divisor == 1:
            return self
        whole = self.op("Div", like(self, divisor))  # It rounds towards zero, and not down.
        return whole - (whole * divisor > self).astype(self.dtype)

    def __ne__(self, other: Any) -> "OnnxTensor":  # type: ignore[override]
        return ~self.op("Equal", like(self, other))

    def __invert__(self) -> "OnnxTensor":
        return self.op("Not")

    def __neg__(self) -> "OnnxTensor":
        return self.op("Neg")

    def __abs__(self) -> "OnnxTensor":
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
    __hash__ = object.__hash__
    __array_ufunc__ = None  # An array on the left leaves the operation to the tensor.


class OnnxBuilder:
    """The model that is being built. Equal nodes are shared, and unused ones dropped.

    Attributes:
        rows: The number of rows, as an int64 tensor of shape [1].
    """

    def __init__(self) -> None:
        self._known: dict[Any, OnnxTensor] = {}
        self.rows = self.constant([0])  # Until there is an input to count them in.

    def constant(self, value: Any, dtype: Any = None) -> OnnxTensor:
        """Return a value or an array as a tensor."""
        if isinstance(value, int) and dtype == np.dtype(np.int64) and not LEAST <= value <= MOST:
            raise NotImplementedError("it needs more than 64 bits; CAST the operands to DOUBLE")
        array = np.asarray(value, dtype)
        if array.dtype.kind in "biu" and dtype is not None and np.any(array != value):
            raise TypeError(f"{array.dtype} cannot hold {value!r}; change the tensor with astype")
        array = np.asarray(value, object) if array.dtype.kind == "U" else array
        tensor = OnnxTensor(array.dtype, self, _constant=array)
        if array.size > 8:
            return tensor
        return self._known.setdefault((array.dtype, repr(array.tolist())), tensor)


def like(tensor: OnnxTensor, value: Any, dtype: Any = None) -> OnnxTensor:
    """Return a value as a tensor in the model of another, and by default of its type."""
    if isinstance(value, OnnxTensor):
        return value
    return tensor._onnx.constant(value, tensor.dtype if dtype is None else dtype)


def for_rows(tensor: OnnxTensor) -> OnnxTensor:
    """Return a value for each row, from a tensor that may hold one for all."""
    return tensor.op("Expand", tensor._onnx.rows)


def full_like(tensor: OnnxTensor, value: Any, dtype: Any) -> OnnxTensor:
    """Return one value for each entry of a tensor."""
    return like(tensor, value, dtype).op("Expand", tensor.op("Shape"))


def gathered(array: Any, positions: OnnxTensor) -> OnnxTensor:
    """Return entries of a NumPy array."""
    return like(positions, array, array.dtype).op("Gather", positions)


def masked(valid: OnnxTensor | None, values: OnnxTensor, other: Any) -> OnnxTensor:
    """Return `values` where a mask is true or None, and `other` elsewhere."""
    if valid is None:
        return values
    if valid._op_type == "Expand" and values._constant is None:  # `Where` broadcasts by itself.
        valid = valid._inputs[0]
    return valid.where(values, other)


def guarded(values: OnnxTensor, ok: OnnxTensor, message: str) -> OnnxTensor:
    """Return flat `values`, but fail the run with a message unless all of `ok` is true."""
    failures = (~ok).astype(np.int64).op("ReduceSum")
    # ONNX cannot raise, but an index out of range is an error that quotes the node's name.
    return values.op("Reshape", like(failures, [-1]).op("Gather", failures, name=message))


def _lacks_negative_zero(tensor: OnnxTensor) -> bool:
    known = tensor._constant
    return known is not None and not (np.signbit(known) & (known == 0)).any()
