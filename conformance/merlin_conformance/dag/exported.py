"""Running an exported model in ONNX Runtime, on Arrow tables, by what its metadata says."""

import json
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_conformance.tables import is_list

ROUNDING = 1e-6  # How far a model's floats may differ: relative, or absolute for those below 1.


class Exported:
    """A model that has passed ONNX's full check, and a session for it."""

    def __init__(self, model: Any) -> None:
        import_module("onnx").checker.check_model(model, full_check=True)
        runtime = import_module("onnxruntime")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        self.session = runtime.InferenceSession(model.SerializeToString(), options)
        self.names = json.loads(self.session.get_modelmeta().custom_metadata_map["merlin.tensors"])

    def feeds(self, table: pa.Table) -> dict[str, Any]:
        """Return the model's inputs for a table, without the optional masks that are all true."""
        feeds, required = {}, {port.name for port in self.session.get_inputs()}
        for column, names in self.names["inputs"].items():
            parts = _tensors(table[column].combine_chunks(), self._width(names))
            for part, tensor in parts.items():
                if names.get(part) in required or not tensor.all():
                    feeds[names[part]] = tensor
        return feeds

    def run(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        """Return the model's outputs by name."""
        outputs = (output.name for output in self.session.get_outputs())
        return dict(zip(outputs, self.session.run(None, feeds), strict=True))

    def transform(self, table: pa.Table, types: pa.Schema) -> pa.Table:
        """Return the model's outputs as a table. `types` tells times and decimals from integers."""
        tensors = self.run(self.feeds(table))
        return pa.table(
            {
                column: _array({p: tensors[n] for p, n in names.items()}, types.field(column).type)
                for column, names in self.names["outputs"].items()
            }
        )

    def _width(self, names: Mapping[str, str]) -> int | None:
        shape = next(i.shape for i in self.session.get_inputs() if i.name == names["values"])
        return shape[1] if shape[1:] else None


def _tensors(array: pa.Array, width: int | None) -> dict[str, Any]:
    valid = array.is_valid().to_numpy(zero_copy_only=False)
    if not is_list(array.type):
        return {"values": _values(array), "valid": valid}
    parts = _tensors(array.flatten(), None)
    if width is None:
        lengths = array.value_lengths().fill_null(0).to_numpy()
        parts["offsets"] = np.cumsum([0, *lengths], dtype=np.int64)
    else:
        for part, flat in parts.items():
            parts[part] = np.full(
                (len(array), width), "" if flat.dtype == object else 0, flat.dtype
            )
            parts[part][valid] = flat.reshape(valid.sum(), width)
    return parts | {"list_valid": valid}


def _values(array: pa.Array) -> Any:
    """Under a null lies a value that a model must not use."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind, values = array.type, array.drop_null()
    if pa.types.is_decimal(kind):
        values = pa.array([int(v.scaleb(kind.scale)) for v in values.to_pylist()], pa.int64())
    elif pa.types.is_temporal(kind):
        values = values.view(f"int{kind.bit_width}").cast(pa.int64())
    held = values.to_numpy(zero_copy_only=False)
    filled = np.full(len(array), "a" if held.dtype == object else 1, held.dtype)
    filled[array.is_valid().to_numpy(zero_copy_only=False)] = held
    return filled


def _array(parts: Mapping[str, Any], kind: pa.DataType) -> pa.Array:
    values = parts["values"]
    if is_list(kind):
        flat = {part: parts[part].ravel() for part in ("values", "valid") if part in parts}
        offsets = parts.get("offsets", np.arange(len(values) + 1) * values.shape[-1])
        nulls = pa.array(~parts["list_valid"]) if "list_valid" in parts else None
        return pa.ListArray.from_arrays(offsets, _array(flat, kind.value_type), mask=nulls)
    nulls = ~parts["valid"] if "valid" in parts else None
    array = pa.array(values, pa.string() if values.dtype == object else None, mask=nulls)
    if pa.types.is_decimal(kind):
        return array.cast(pa.decimal128(19)).view(pa.decimal128(19, kind.scale)).cast(kind)
    return array.cast(f"int{kind.bit_width}").view(kind) if pa.types.is_temporal(kind) else array
