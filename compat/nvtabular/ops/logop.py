"""The logarithm."""

from merlin.dag.ops._built_in import BuiltIn
from merlin_dag import ops


class LogOp(BuiltIn):
    """Gives ln(1 + x) as float32."""

    wraps = ops.LogOp
