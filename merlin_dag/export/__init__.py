"""What an operator's `to_onnx` works with. Only writing the finished model imports `onnx`."""

from merlin_dag.export.columns import OnnxColumn, take
from merlin_dag.export.keys import lookup
from merlin_schema.arrays.tensors import OnnxBuilder, OnnxTensor

__all__ = ["OnnxBuilder", "OnnxColumn", "OnnxTensor", "lookup", "take"]
