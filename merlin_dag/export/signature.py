"""A model's inputs and outputs: the tensors that stand for each column, and their names."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from merlin_dag.export.columns import OnnxColumn, blank, even_offsets, padded, spans, storage_of
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.arrays.tensors import (
    OnnxBuilder,
    OnnxTensor,
    for_rows,
    full_like,
    guarded,
    masked,
)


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


def row_count(columns: Mapping[str, Ports]) -> OnnxTensor:
    """Return the number of rows of the first column. The run fails if a mask has another."""
    name, first = next(iter(columns.items()))
    rows = first.get("offsets", first["values"]).tensor.op("Shape", end=1)
    rows = rows - 1 if "offsets" in first else rows
    ports = (port for own in columns.values() for part, port in own.items() if "valid" in part)
    if not (masks := [port.tensor for port in ports if port.shape == ("rows",)]):
        return rows
    message = f"each mask of nulls must have a value for each row of {name!r}"
    return guarded(rows, _have_size(masks, rows), message)


def column_of(onnx: OnnxBuilder, column: ColumnSchema, ports: Ports) -> OnnxColumn:
    """Return the column that input tensors hold. The run fails if their sizes do not match."""
    parts, name = {part: port.tensor for part, port in ports.items()}, repr(column.name)

    def sized(tensor: OnnxTensor, size: OnnxTensor) -> OnnxTensor:
        message = f"{name} must have as many rows as the other inputs"
        return tensor.op("Reshape", size, allowzero=1, name=message)

    if not column.is_list:
        parts["values"] = sized(parts["values"], onnx.rows)
    elif (width := _width(column)) is not None:
        parts["values"] = sized(parts["values"], onnx.rows * width)
        parts["offsets"] = even_offsets(onnx, width)
    else:
        offsets = sized(parts["offsets"], onnx.rows + 1)
        lengths = spans(OnnxColumn(column.dtype, parts["values"], offsets=offsets))[1]
        ends = onnx.constant([0]).op("Concat", parts["values"].op("Shape"), axis=0)
        ok = (offsets.op("Gather", [0, -1]) == ends).op("Concat", lengths >= 0, axis=0)
        message = f"the offsets of {name} must rise from 0 to the number of its values"
        parts["offsets"] = guarded(offsets, ok, message)
    sizes = {"valid": onnx.rows, "list_valid": onnx.rows}
    if column.is_list and "valid" in parts:
        mask, size = parts["valid"].op("Reshape", [-1]), parts["values"].op("Shape")
        message = f"the mask of the elements of {name} must have a value for each"
        parts["valid"], sizes["valid"] = guarded(mask, _have_size([mask], size), message), size
    masks = {part: parts[part].op("Expand", size) for part, size in sizes.items() if part in parts}
    return OnnxColumn(column.dtype, **parts | masks)


def output_ports(onnx: OnnxBuilder, column: ColumnSchema, given: OnnxColumn) -> Ports:
    """Return the tensors that a column comes out as. Its schema says which there are."""
    shapes, width, nothing = _shapes(column), _width(column), blank(given.values.dtype)
    if width is not None and (
        given.list_valid is not None or given.offsets is not even_offsets(onnx, width)
    ):
        dense = padded(onnx, given, *spans(given), width, nothing)
        given = replace(dense, list_valid=given.list_valid)
    parts: dict[str, Any] = {
        "values": masked(given.valid, given.values, nothing),
        "valid": given.valid,
        "offsets": given.offsets,
        "list_valid": given.list_valid,
    }
    all_valid = {
        "valid": full_like(given.values, True, bool),
        "list_valid": for_rows(onnx.constant(True)),
    }
    parts |= {part: mask for part, mask in all_valid.items() if parts[part] is None}
    if width is not None:
        shape = onnx.rows.op("Concat", [width], axis=0)
        parts |= {p: parts[p].op("Reshape", shape, allowzero=1) for p in ("values", "valid")}
    return {part: Port(parts[part], shape) for part, shape in shapes.items()}


def tensor_names(inputs: Schema, outputs: Schema) -> Mapping[str, dict[str, dict[str, str]]]:
    """Return the name of each tensor, by direction, column and part.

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


def _have_size(masks: list[OnnxTensor], size: OnnxTensor) -> OnnxTensor:
    """Return which masks have a size, or are the default, which is a single true."""
    first, *others = (mask.op("Shape") for mask in masks)
    sizes, joined = (
        first.op("Concat", *others, axis=0),
        masks[0].op("Concat", *masks[1:], [True], axis=0),
    )
    begins_true = joined.op("Gather", sizes.op("CumSum", 0, exclusive=1))
    return (sizes == size) | ((sizes == 1) & begins_true)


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
