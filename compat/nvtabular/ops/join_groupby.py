"""Each key's fitted aggregates."""

from typing import Any

from merlin.dag.ops._built_in import BuiltInStat
from merlin_dag import ops
from nvtabular.ops._depending import Depending


class JoinGroupby(Depending, BuiltInStat):
    """Gives `KEY_count` and `KEY_COLUMN_STAT`, as `merlin_dag.ops.JoinGroupby` does.

    They are held in memory, so the options for files, caches and splitting the work have no effect.
    """

    wraps = ops.JoinGroupby
    _argument = "cont_cols"

    def __init__(
        self,
        cont_cols: Any = None,
        stats: Any = ("count",),
        split_out: Any = None,
        split_every: Any = None,
        cat_cache: Any = "host",
        out_path: Any = None,
        on_host: bool = True,
        name_sep: str = "_",
        tree_width: Any = None,
    ) -> None:
        super().__init__(self._depend_on(cont_cols), stats, name_sep=name_sep)
