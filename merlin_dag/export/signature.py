"""A model's inputs and outputs: the tensors that stand for each column, and their names."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from merlin_dag.export.columns import OnnxColumn, blank, even_offsets, padded, spans, storage_of
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.arrays.tensors import OnnxBuilder, OnnxTensor


class Port(NamedTuple):
    """An input or an output of the model. Its shape has sizes, and names for those that vary."""

    tensor: OnnxTensor
    shape: tuple[int | str | None, ...]


Ports = dict[str, Port]  # One column's, by the field of `OnnxColumn` that each is.


def input_ports(onnx: OnnxBuilder, column: ColumnSchema) -> Ports:
    """Return new tensors for a column, or refuse."""
    if column.dtype == dtypes.unknown or column.shape.is_unknown:
        raise NotImplementedError("its type is not known; state it, or fit the workflow to data")
    if len(column.shape.list_dims) > 1:
        raise NotImplementedError("ONNX has no tensor for lists of lists; flatten it")
    kinds = {"values": storage_of(column.dtype), "offsets": np.dtype(np.int64)}
    return {
        part: Port(OnnxTensor(kinds.get(part, np.dtype(bool)), onnx), shape)
        for part, shape in _shapes(column).items()
    }


def row_count(onnx: OnnxBuilder, ports: Ports) -> OnnxTensor:
    """Return the number of rows that a column's tensors hold."""
    if "offsets" in ports:
        return onnx.op("Sub", onnx.op("Shape", ports["offsets"].tensor), 1)
    return onnx.op("Shape", ports["values"].tensor, end=1)


def column_of(onnx: OnnxBuilder, column: ColumnSchema, ports: Ports) -> OnnxColumn:
    """Return the column that input tensors hold. A mask of one value stands for all."""
    parts = {part: port.tensor for part, port in ports.items()}
    if "valid" in parts:
        shape = onnx.op("Shape", parts["values"]) if column.is_list else onnx.rows
        parts["valid"] = onnx.op("Expand", parts["valid"], shape)
    if "list_valid" in parts:
        parts["list_valid"] = onnx.op("Expand", parts["list_valid"], onnx.rows)
    if (width := _width(column)) is not None:
        parts |= {p: onnx.op("Reshape", parts[p], [-1]) for p in ("values", "valid") if p in parts}
        parts["offsets"] = even_offsets(onnx, width)
    elif offsets := parts.get("offsets"):
        lengths = spans(onnx, OnnxColumn(column.dtype, parts["values"], offsets=offsets))[1]
        ends = onnx.op("Concat", [0], onnx.op("Shape", parts["values"]), axis=0)
        meets_ends = onnx.op("Equal", onnx.op("Gather", offsets, [0, -1]), ends)
        ok = onnx.op("Concat", meets_ends, onnx.op("GreaterOrEqual", lengths, 0), axis=0)
        message = f"the offsets of {column.name!r} must rise from 0 to the number of its values"
        parts["offsets"] = onnx.checked(offsets, ok, message)
    return OnnxColumn(column.dtype, **parts)


def output_ports(onnx: OnnxBuilder, column: ColumnSchema, given: OnnxColumn) -> Ports:
    """Return the tensors that a column comes out as. Its schema says which there are."""
    shapes, width, nothing = _shapes(column), _width(column), blank(given.values.dtype)
    if width is not None and (given.list_valid or given.offsets is not even_offsets(onnx, width)):
        dense = padded(onnx, given, *spans(onnx, given), width, nothing)
        given = replace(dense, list_valid=given.list_valid)
    parts: dict[str, Any] = {
        "values": onnx.where(given.valid, given.values, nothing),
        "valid": given.valid or onnx.full(True, bool, given.values),
        "offsets": given.offsets,
        "list_valid": given.list_valid or onnx.full(True, bool),
    }
    if width is not None:
        shape = onnx.op("Concat", onnx.rows, [width], axis=0)
        parts |= {p: onnx.op("Reshape", parts[p], shape, allowzero=1) for p in ("values", "valid")}
    return {part: Port(parts[part], shape) for part, shape in shapes.items()}


def tensor_names(inputs: Schema, outputs: Schema) -> Mapping[str, dict[str, dict[str, str]]]:
    """Return the name of each tensor, by side, column and part.

    A column keeps its own name. Where a name with a suffix is taken, underscores are added to it.
    """
    taken = {"", *inputs.column_names, *outputs.column_names}

    def named(column: ColumnSchema, shared: Collection[str]) -> dict[str, str]:
        base = column.name + "__out" * (column.name in shared)
        ragged = column.is_list and _width(column) is None
        suffixes = {
            "values": "__values" * ragged,
            "valid": "__values" * column.is_list + "__valid",
            "offsets": "__offsets",
            "list_valid": "__valid",
        }
        names = {}
        for part in _shapes(column):
            name = base + suffixes[part]
            while name in taken and not (name and name == column.name and name not in shared):
                name += "_"
            taken.add(name)
            names[part] = name
        return names

    return {
        "inputs": {column.name: named(column, ()) for column in inputs},
        "outputs": {column.name: named(column, inputs.keys()) for column in outputs},
    }


def _width(column: ColumnSchema) -> int | None:
    dims = column.shape.list_dims
    return dims[0].min if dims and dims[0].is_fixed else None


def _shapes(column: ColumnSchema) -> dict[str, tuple[int | str | None, ...]]:
    if not column.is_list:
        return dict.fromkeys(["values", *["valid"] * column.nullable], ("rows",))
    width = _width(column)
    shape = (None,) if width is None else ("rows", width)
    shapes: dict[str, Any] = {"values": shape}
    shapes |= {"offsets": (None,)} if width is None else {}
    shapes |= {"list_valid": ("rows",)} if column.nullable else {}
    return shapes | ({"valid": shape} if column.allow_null_elements else {})
