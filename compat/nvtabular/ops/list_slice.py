"""Cutting and padding lists."""

from merlin.dag import ColumnSelector
from merlin.dag.operator import Computed
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import ColumnSchema, Schema, Tags
from merlin_dag import ops


class ListSlice(BuiltIn):
    """`ListSlice(start, end=None, pad=False, pad_value=0.0)` slices each list as Python does."""

    wraps = ops.ListSlice
    output_tags = Computed(lambda _: [Tags.LIST])

    @property
    def max_elements(self) -> int | None:
        """The length of the longest slice; None if the slice sets no bound."""
        lists = Schema([ColumnSchema("list", is_list=True)])
        return self.compute_output_schema(lists, ColumnSelector(["list"])).first.shape[1].max
