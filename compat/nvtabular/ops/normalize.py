"""Scaling numbers by their fitted statistics."""

import copy
from typing import Any

from merlin.dag import ColumnSelector
from merlin.dag.ops._built_in import BuiltInStat
from merlin_dag import ops


class Normalize(BuiltInStat):
    """`Normalize(out_dtype=None)` gives (x - mean) / deviation, by its `means` and `stds`."""

    wraps = ops.Normalize

    def native_for(self, selector: ColumnSelector) -> Any:
        """Return the operator, with no rounding to make up for in means that were assigned."""
        native = copy.copy(self.native)
        native.remainders = {name: native.remainders.get(name, 0.0) for name in native.means}
        return native


class NormalizeMinMax(BuiltInStat):
    """`NormalizeMinMax(out_dtype=None)` scales to the range 0 to 1, by its `mins` and `maxs`."""

    wraps = ops.NormalizeMinMax
