"""Writing symbolic tensors out as an ONNX model. It is the only module that needs `onnx`."""

from collections.abc import Collection, Iterable, Mapping
from itertools import count
from typing import Any

import numpy as np

from merlin_dag.export.signature import Port
from merlin_schema.arrays.tensors import OnnxTensor

try:
    from onnx import ModelProto, checker, helper, numpy_helper, shape_inference
except ModuleNotFoundError:
    raise ImportError(
        'export to ONNX needs the `onnx` extra: pip install "merlin-schema[onnx]"'
    ) from None

_OPSETS, _IR_VERSION = {"": 21, "ai.onnx.ml": 4}, 10


def model_of(
    inputs: Mapping[str, Port],
    outputs: Mapping[str, Port],
    optional: Collection[str],
    metadata: Mapping[str, str],
) -> ModelProto:
    """Return the model that computes the outputs. The `optional` inputs are true by default."""
    opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
    model = ModelProto(ir_version=_IR_VERSION, opset_import=opsets, producer_name="merlin-schema")
    helper.set_model_props(model, dict(metadata))
    graph, names = model.graph, {port.tensor: name for name, port in inputs.items()}
    graph.name, results = "workflow", []
    for name, (tensor, _) in outputs.items():
        if tensor in names or not tensor._op_type:
            tensor = OnnxTensor(tensor.dtype, tensor._onnx, "Identity", (tensor,))
        names[tensor] = name
        results.append(tensor)
    fresh = (name for n in count() if (name := f"_{n}") not in inputs and name not in outputs)
    seconds: dict[str, str] = {}
    for tensor in in_order(results):
        name = names[tensor] = names.get(tensor) or next(fresh)
        if tensor._op_type:
            attributes = {key: _attribute(value) for key, value in tensor._attributes.items()}
            if "name" in attributes:  # No two nodes may share one.
                attributes["name"] += f" ({name})"
            reads = [names[read] for read in tensor._inputs]
            op_type, made = tensor._op_type, [name]
            if op_type == "StringSplit":  # Its counts are read as `op("SecondOutput", parts)`.
                made.append(seconds.setdefault(name, next(fresh)))
            elif op_type == "SecondOutput":
                op_type, reads = "Identity", [seconds[reads[0]]]
            graph.node.append(helper.make_node(op_type, reads, made, **attributes))
        elif tensor._constant is not None:
            graph.initializer.append(numpy_helper.from_array(tensor._constant, name))
    for name, (tensor, shape) in inputs.items():
        if name in optional:
            shape = (None,) * len(shape)
            graph.initializer.append(numpy_helper.from_array(np.ones([1] * len(shape), bool), name))
        graph.input.append(helper.make_tensor_value_info(name, _attribute(tensor.dtype), shape))
    for name, (tensor, shape) in outputs.items():
        graph.output.append(helper.make_tensor_value_info(name, _attribute(tensor.dtype), shape))
    return model


def require_valid_nodes(inputs: Mapping[str, Port], results: Iterable[OnnxTensor]) -> None:
    """Raise unless ONNX's checker accepts the nodes that give these flat tensors."""
    names = (name for n in count() if (name := f"output {n}") not in inputs)
    outputs = {next(names): Port(tensor, (None,)) for tensor in results}
    try:
        checker.check_model(model_of(inputs, outputs, (), {}), full_check=True)
    except (checker.ValidationError, shape_inference.InferenceError) as error:
        raise ValueError(f"to_onnx gave invalid nodes: {' '.join(str(error).split())}") from None


def in_order(results: Iterable[OnnxTensor]) -> list[OnnxTensor]:
    """Return all tensors that these are made from, each after its inputs."""
    done: dict[OnnxTensor, None] = {}
    waiting = list(results)[::-1]
    while waiting:
        if missing := [tensor for tensor in waiting[-1]._inputs if tensor not in done]:
            waiting += missing[::-1]
        else:
            done[waiting.pop()] = None
    return list(done)


def stored_bytes(tensor: OnnxTensor) -> int:
    """Return about how much of the model's file a tensor's node or constant takes."""
    arrays = [a for a in (tensor._constant, *tensor._attributes.values()) if type(a) is np.ndarray]
    return 64 + sum(
        sum(len(text.encode()) + 3 for text in a.flat) if a.dtype.kind == "O" else a.nbytes
        for a in arrays
    )


def _attribute(value: Any) -> Any:
    if isinstance(value, np.dtype):
        return helper.np_dtype_to_tensor_dtype(value)
    return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
