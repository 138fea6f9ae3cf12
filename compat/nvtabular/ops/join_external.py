"""Adding the columns of another table."""

import os
from typing import Any

from merlin.dag.ops._built_in import BuiltIn
from merlin.io import Dataset
from merlin_dag import ops


class JoinExternal(BuiltIn):
    """Adds the columns of a table that fits in memory. Further keywords go to `Dataset`."""

    wraps = ops.JoinExternal

    def __init__(
        self,
        df_ext: Any,
        on: Any,
        how: str = "left",
        on_ext: Any = None,
        columns_ext: Any = None,
        drop_duplicates_ext: bool | None = None,
        kind_ext: str | None = None,
        cache: str = "host",
        **kwargs: Any,
    ) -> None:
        if kind_ext and isinstance(df_ext, str | os.PathLike | list):
            kwargs["engine"] = kind_ext
        table = Dataset(df_ext, **kwargs).to_native()
        super().__init__(table, on, how, on_ext, columns_ext, drop_duplicates_ext, kind_ext, cache)
