"""The built-in operators."""

from merlin_dag.ops.clip import Clip
from merlin_dag.ops.fill import FillMissing
from merlin_dag.ops.log import LogOp
from merlin_dag.ops.normalize import Normalize, NormalizeMinMax
from merlin_dag.ops.udf import UDF

__all__ = ["UDF", "Clip", "FillMissing", "LogOp", "Normalize", "NormalizeMinMax"]
