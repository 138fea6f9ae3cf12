"""Recognising the rows that a step with folds was fitted to, by their number and their start.

A row's fold follows from its position, so it is left out only if the rows come as they did then.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from weakref import WeakSet

import numpy as np

from merlin_dag.plan.errors import ErrorContext, warn
from merlin_dag.plan.folds import last_shuffle
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import DATA, Step
from merlin_io import Dataset
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Numbers, Strings, namespace_of
from merlin_schema.arrays.hashing import hash_rows

_FIRST_ROWS = 1000
_FITTED_TO: WeakSet[Dataset] = WeakSet()


def note_dataset(plan: Plan, data: Any) -> None:
    """Remember the dataset of a fit, so that `check_rows` reads it even if that is slow."""
    if plan.draws_folds and isinstance(data, Dataset):
        _FITTED_TO.add(data)


def note_fit(plan: Plan, fitted: Iterable[int], table: LazyTable, library: str) -> None:
    """Add the rows to those that these steps know, if they draw folds."""
    rows = _Rows(table, plan, library)
    for step in (plan.steps[number] for number in fitted):
        if step.draws_folds:
            op: Any = step.op
            op._fitted_rows = [*op._fitted_rows, {"rows": rows.count, "hashes": rows.hashes}]


def check_rows(
    plan: Plan,
    data: LazyTable | Batch,
    library: str,
    out_of_fold: bool | None,
    dataset: Dataset | None = None,
) -> None:
    """Refuse to leave folds out of other rows, and warn of the whole fit on its own rows."""
    rows, was_fitted_to = _Rows(data, plan, library), dataset is not None and dataset in _FITTED_TO
    for step in plan.steps_with_folds:
        fits = getattr(step.op, "_fitted_rows", ())
        if out_of_fold and step.draws_folds:
            if fits and _is_by_position(step, plan) and not any(map(rows.are, fits)):
                with ErrorContext(step.name):
                    raise _refusal(rows.count, [fit["rows"] for fit in fits])
        elif out_of_fold is not False and any(
            rows.may_be(fit, was_fitted_to) and rows.are(fit) for fit in fits
        ):
            advice = "use fit_transform(data) or transform(data, out_of_fold=True)"
            if not step.draws_folds:
                advice = "put it in this workflow, as TransformWorkflow always uses the whole fit"
            message = "it was fitted to this data, so each row's encoding includes its own target"
            warn(step.name, message, f"to train on it, {advice}")


class _Rows:
    def __init__(self, data: LazyTable | Batch, plan: Plan, library: str) -> None:
        self._data, self._plan, self._library = data, plan, library

    @cached_property
    def count(self) -> int:
        return self._data.rows if isinstance(self._data, Batch) else sum(self._data.lengths())

    @cached_property
    def hashes(self) -> dict[str, str]:
        if isinstance(data := self._data, Batch):
            return dict(_hashes(data.slice(0, min(data.rows, _FIRST_ROWS))))
        names = [name for name in self._plan.program.inputs if name in data.arrow_schema.names]
        data = data.on_device() if self._library in ON_DEVICE else data
        return dict(_hashes(batch_from(data.head(names, _FIRST_ROWS))))

    def may_be(self, fit: dict[str, Any], was_fitted_to: bool) -> bool:
        """Return whether these may be the rows of a fit.

        Data that is slow to read, such as shuffled data, is read only if a fit was given it.
        """
        parts = () if isinstance(self._data, Batch) else self._data.partitions
        if not (was_fitted_to or all(part.is_standalone for part in parts)):
            return False
        if all(part.rows is not None for part in parts) and self.count != fit["rows"]:
            return False
        return fit["rows"] > 1 and not self.hashes.items().isdisjoint(fit["hashes"].items())

    def are(self, fit: dict[str, Any]) -> bool:
        same = all(fit["hashes"].get(name, own) == own for name, own in self.hashes.items())
        return same and self.count == fit["rows"]


def _hashes(batch: Batch) -> Iterator[tuple[str, str]]:
    """Yield a hash of each column's values and their order. Floats may round, or be noise."""
    for name, column in batch.columns.items():
        if isinstance(column, Numbers | Strings) and not column.dtype.is_float:
            each = hash_rows([column])
            weights = namespace_of(each).arange(1, 2 * len(each) + 1, 2, dtype=np.uint64)
            yield name, f"{int((each * weights).sum()):016x}"


def _is_by_position(step: Step, plan: Plan) -> bool:
    """After a `Groupby`, the folds follow from the keys."""
    return last_shuffle(step.rows_from, plan.steps) == DATA


def _refusal(rows: int, fitted: list[int]) -> ValueError:
    found = "other rows, or in another order" if rows in fitted else f"{rows:,} rows"
    return ValueError(
        "out_of_fold=True needs all rows of the fit or of one update, in their order, or targets "
        f"would leak; those were {fitted} rows, and these are {found}. Transform each of them "
        "by itself, and then split, shuffle or combine the outputs"
    )
