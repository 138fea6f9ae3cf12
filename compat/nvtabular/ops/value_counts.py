"""Measuring lists."""

from typing import Any

from merlin.dag.ops._built_in import BuiltInStat
from merlin_dag import ops


class ValueCount(BuiltInStat):
    """Puts the lengths of each column's shortest and longest list into its schema."""

    wraps = ops.ValueCount

    @property
    def stats(self) -> dict[str, Any]:
        """Each list column's `value_count` property."""
        lengths = self.native.lengths.items()
        return {name: {"value_count": {"min": low, "max": high}} for name, (low, high) in lengths}
