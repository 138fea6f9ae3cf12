"""One row for each key."""

from typing import Any

from merlin.dag import ColumnSelector
from merlin.dag.ops._built_in import BuiltIn, arguments_of, rebuilt
from merlin_dag import ops


class Groupby(BuiltIn):
    """`Groupby(groupby_cols, sort_cols=None, aggs="list", name_sep="_", ascending=True)`.

    It groups across all partitions, so the data needs no `shuffle_by_keys` first.
    """

    wraps = ops.Groupby

    def native_for(self, selector: ColumnSelector) -> Any:
        """Return the operator without the aggregates of other columns, which NVTabular ignores."""
        aggs, names = self.native.aggs, set(selector.names)
        if not isinstance(aggs, dict) or aggs.keys() <= names:
            return self.native
        kept = {name: listed for name, listed in aggs.items() if name in names}
        return rebuilt(self.wraps, arguments_of(self.native) | {"aggs": kept}, None)
