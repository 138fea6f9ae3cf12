"""An operator that is fitted to data."""

import os
from typing import Any

from merlin.dag.operator import Operator
from merlin.dag.selector import ColumnSelector


class StatOperator(Operator):
    """An operator with statistics. Override `fit`, `fit_finalize` and `clear`.

    Attributes:
        fitted: Whether an executor has fitted it.
    """

    fitted: bool = False

    def fit(self, col_selector: ColumnSelector, ddf: Any) -> Any:
        """Return statistics of a Dask frame, lazy or plain, in any nesting of lists and dicts."""
        raise NotImplementedError(f"{self.label} is a StatOperator, so it needs fit")

    def fit_finalize(self, dask_stats: Any) -> None:
        """Keep what `fit` gave, which comes computed."""
        raise NotImplementedError(f"{self.label} is a StatOperator, so it needs fit_finalize")

    def clear(self) -> None:
        """Forget the statistics."""
        raise NotImplementedError(f"{self.label} is a StatOperator, so it needs clear")

    def set_storage_path(self, new_path: str | os.PathLike[str], copy: bool = False) -> None:
        """Take another folder for the operator's files. `Workflow.save` and `load` call it."""
