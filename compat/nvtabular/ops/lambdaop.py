"""NVTabular's name for a function as an operator."""

from merlin.dag.ops.udf import UDF

LambdaOp = UDF

__all__ = ["UDF", "LambdaOp"]
