"""Narrower types."""

from merlin.dag.ops._built_in import BuiltInStat
from merlin_dag import ops


class ReduceDtypeSize(BuiltInStat):
    """`ReduceDtypeSize(float_dtype=float32)` also narrows signed integers to their `ranges`."""

    wraps = ops.ReduceDtypeSize
