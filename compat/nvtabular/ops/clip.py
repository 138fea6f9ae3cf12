"""Holding values within bounds."""

from merlin.dag.ops._built_in import BuiltIn
from merlin_dag import ops


class Clip(BuiltIn):
    """`Clip(min_value=None, max_value=None)` needs at least one of the two."""

    wraps = ops.Clip
