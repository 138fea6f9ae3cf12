"""What an operator's `to_onnx` works with. Only writing the finished model imports `onnx`."""

from merlin_dag.export.builder import OnnxBuilder, OnnxColumn, OnnxTensor

__all__ = ["OnnxBuilder", "OnnxColumn", "OnnxTensor"]
