"""Scaling numbers by their fitted statistics."""

from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltInStat
from merlin.schema import Tags
from merlin_dag import ops
from merlin_schema import dtypes


class Normalize(BuiltInStat):
    """`Normalize(out_dtype=None)` gives (x - mean) / deviation, by its `means` and `stds`."""

    wraps = ops.Normalize
    output_dtype = Computed(lambda op: (op.out_dtype or dtypes.float64).to_numpy)
    output_tags = Computed(lambda _: [Tags.CONTINUOUS])


class NormalizeMinMax(BuiltInStat):
    """`NormalizeMinMax(out_dtype=None)` scales to the range 0 to 1, by its `mins` and `maxs`."""

    wraps = ops.NormalizeMinMax
    output_dtype = Computed(lambda op: (op.out_dtype or dtypes.float64).to_numpy)
    output_tags = Computed(lambda _: [Tags.CONTINUOUS])
