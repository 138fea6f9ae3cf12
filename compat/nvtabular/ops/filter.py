"""Keeping some rows."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from merlin.dag import ColumnSelector, DataFormats, Operator


class Filter(Operator):
    """Keeps the rows that `f(frame)` chooses, by a bool series or by returning them."""

    keeps_rows = False
    keeps_values = True
    supported_formats = DataFormats.PANDAS_DATAFRAME

    def __init__(self, f: Callable[[Any], Any]) -> None:
        if not callable(f):
            raise ValueError(f"f must be a function of a frame, not {f!r}")
        self.f = f

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the chosen rows, numbered from 0."""
        chosen = self.f(transformable) if len(transformable) else transformable
        if getattr(chosen, "ndim", 0) == 1 and pd.api.types.is_bool_dtype(chosen.dtype):
            chosen = transformable[chosen]
        if not isinstance(chosen, pd.DataFrame):
            kind = getattr(chosen, "dtype", type(chosen).__name__)
            raise ValueError(f"f must return a bool mask or a frame, not {kind}")
        return chosen.reset_index(drop=True)
