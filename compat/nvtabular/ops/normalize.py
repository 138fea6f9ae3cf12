"""Scaling numbers by their fitted statistics."""

from merlin.dag.ops._built_in import BuiltInStat
from merlin_dag import ops


class Normalize(BuiltInStat):
    """`Normalize(out_dtype=None)` gives (x - mean) / deviation, by its `means` and `stds`."""

    wraps = ops.Normalize


class NormalizeMinMax(BuiltInStat):
    """`NormalizeMinMax(out_dtype=None)` scales to the range 0 to 1, by its `mins` and `maxs`."""

    wraps = ops.NormalizeMinMax
