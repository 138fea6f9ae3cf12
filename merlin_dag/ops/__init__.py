"""The built-in operators."""

from merlin_dag.ops.udf import UDF

__all__ = ["UDF"]
