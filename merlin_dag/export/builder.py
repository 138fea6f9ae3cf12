"""Symbolic tensors and columns, and the builder that adds ONNX nodes over them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from merlin_schema import DType, dtype, dtypes

_GIVE_BOOLS = {"Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN", "IsInf"}
_GIVE_INDICES = {"Shape", "Size", "NonZero", "ArgMax", "ArgMin"}
_TAKE_INDICES = {"Gather", "Reshape", "Expand", "Slice", "Unsqueeze", "CumSum", "ReduceSum"}
# Runtimes lack these kernels for narrow types, so they work in 64-bit integers or 32-bit floats.
_WIDENED = {*_GIVE_BOOLS, "Add", "Sub", "Mul", "Div", "Mod", "Neg", "Abs", "Min", "Max", "Where"}
_WIDER: dict[np.dtype[Any], Any] = {
    **dict.fromkeys(map(np.dtype, ("?", "i1", "i2", "u1", "u2", "u4")), np.int64),
    np.dtype("f2"): np.float32,
}


@dataclass(frozen=True, eq=False)
class OnnxTensor:
    """A value in the model that is being built.

    Attributes:
        dtype: Its NumPy dtype, which is `object` for strings.
    """

    dtype: np.dtype[Any]
    _op_type: str = ""  # Empty for an input or a constant.
    _inputs: tuple["OnnxTensor", ...] = field(default=(), repr=False)
    _attributes: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _constant: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class OnnxColumn:
    """A column as flat tensors. What lies under a null is arbitrary, in a null list too.

    Attributes:
        dtype: The type of the values. Times are int64 counts of their unit, and decimals are
            int64 without their point.
        values: A value for each row, or the elements of all lists.
        valid: For each value, whether it is not null; None if none is null.
        offsets: For lists, where each starts in `values`, and where the last one ends.
        list_valid: For each list, whether it is not null; None if none is null.
    """

    dtype: DType
    values: OnnxTensor
    valid: OnnxTensor | None = None
    offsets: OnnxTensor | None = None
    list_valid: OnnxTensor | None = None

    def with_values(self, values: OnnxTensor) -> "OnnxColumn":
        """Return the same lists and nulls around other values. Their type becomes the column's."""
        kind = dtypes.string if values.dtype.kind == "O" else dtype(values.dtype)
        return replace(self, dtype=kind, values=values)


class OnnxBuilder:
    """Adds standard nodes of opset 21 to a model. Equal nodes are shared, and unused ones dropped.

    Attributes:
        rows: The number of rows, as an int64 tensor of shape [1].
    """

    rows: OnnxTensor

    def __init__(self) -> None:
        self._known: dict[Any, OnnxTensor] = {}

    def op(self, op_type: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> OnnxTensor:
        """Add a node with one output, and return that.

        Args:
            op_type: The ONNX operator, such as `"Add"`.
            *inputs: Tensors or constants. A Python value takes the type of the tensor beside it.
            dtype: The output's type, if it is not that of the operands, or bool for a comparison.
            **attributes: The node's attributes. A NumPy array becomes a tensor attribute.
        """
        first = int(op_type == "Where")
        typed = (x.dtype for x in inputs[first:] if isinstance(x, OnnxTensor | np.ndarray))
        kind = next(typed, None)
        beside = None if op_type in _TAKE_INDICES else kind
        tensors = [self._tensor(x, beside if at >= first else bool) for at, x in enumerate(inputs)]
        kind = tensors[first].dtype
        if dtype is None:
            dtype = bool if op_type in _GIVE_BOOLS else "i8" if op_type in _GIVE_INDICES else kind
        wide = np.int64 if op_type == "Where" and kind == np.uint64 else _WIDER.get(kind)
        if wide and op_type in _WIDENED:
            widened = (self.cast(tensor, wide) for tensor in tensors[first:])
            return self.cast(self.op(op_type, *tensors[:first], *widened, **attributes), dtype)
        node = OnnxTensor(np.dtype(dtype), op_type, tuple(tensors), attributes)
        if any(isinstance(value, np.ndarray) for value in attributes.values()):
            return node
        return self._known.setdefault((op_type, *tensors, repr(attributes)), node)

    def constant(self, value: Any, dtype: Any = None) -> OnnxTensor:
        """Return a value or an array as a tensor."""
        array = np.asarray(value, dtype)
        array = np.asarray(value, object) if array.dtype.kind == "U" else array
        tensor = OnnxTensor(array.dtype, _constant=array)
        if array.size > 8:
            return tensor
        return self._known.setdefault((array.dtype, repr(array.tolist())), tensor)

    def cast(self, tensor: OnnxTensor, dtype: Any) -> OnnxTensor:
        """Return a tensor in another NumPy dtype. Integers wrap round, and floats are truncated."""
        kind = np.dtype(dtype)
        if tensor.dtype == kind:
            return tensor
        if tensor._constant is not None and "O" not in (kind.kind, tensor.dtype.kind):
            return self.constant(tensor._constant.astype(kind))
        return self.op("Cast", tensor, dtype=kind, to=kind)

    def full(self, value: Any, dtype: Any, like: OnnxTensor | None = None) -> OnnxTensor:
        """Return one value for each row, or for each entry of `like`."""
        shape = self.rows if like is None else self.op("Shape", like)
        return self.op("Expand", self.constant(value, dtype), shape)

    def all_of(self, *masks: OnnxTensor | None) -> OnnxTensor | None:
        """Return where all masks are true. As in `valid`, None stands for true everywhere."""
        result = None
        for mask in dict.fromkeys(filter(None, masks)):
            result = mask if result is None else self.op("And", result, mask)
        return result

    def where(self, mask: OnnxTensor | None, values: OnnxTensor, other: Any) -> OnnxTensor:
        """Return `values` where a mask is true or None, and `other` elsewhere."""
        if mask is None:
            return values
        if mask._op_type == "Expand" and values._constant is None:  # `Where` broadcasts by itself.
            mask = mask._inputs[0]
        return self.op("Where", mask, values, other)

    def checked(self, values: OnnxTensor, ok: OnnxTensor, message: str) -> OnnxTensor:
        """Return flat `values`, but fail the run with a message unless all of `ok` is true."""
        failures = self.op("ReduceSum", self.cast(self.op("Not", ok), np.int64))
        # ONNX cannot raise, but an index out of range is an error that quotes the node's name.
        return self.op("Reshape", values, self.op("Gather", [-1], failures, name=message))

    def _tensor(self, value: Any, kind: Any) -> OnnxTensor:
        if isinstance(value, OnnxTensor):
            return value
        return self.constant(value, None if isinstance(value, np.ndarray) else kind)


def storage_of(kind: DType) -> np.dtype[Any]:
    """Return the type of tensor that holds a column's values, or refuse."""
    if kind == dtypes.string:
        return np.dtype(object)
    if kind.is_temporal or (kind.scale is not None and kind.to_arrow.precision <= 18):
        return np.dtype(np.int64)
    if kind.is_integer or kind.is_float or kind == dtypes.boolean:
        return kind.to_numpy
    raise NotImplementedError(f"ONNX has no tensor for {kind}; cast it to numbers or strings")
