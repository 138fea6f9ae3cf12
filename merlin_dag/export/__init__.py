"""What an operator's `to_onnx` works with. Only writing the finished model imports `onnx`."""

from merlin_dag.export.builder import OnnxBuilder, OnnxColumn, OnnxTensor
from merlin_dag.export.columns import take
from merlin_dag.export.keys import lookup

__all__ = ["OnnxBuilder", "OnnxColumn", "OnnxTensor", "lookup", "take"]
