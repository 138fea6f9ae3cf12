"""Cutting and padding lists."""

from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import Tags
from merlin_dag import ops


class ListSlice(BuiltIn):
    """`ListSlice(start, end=None, pad=False, pad_value=0.0)` slices each list as Python does."""

    wraps = ops.ListSlice
    output_tags = Computed(lambda _: [Tags.LIST])
