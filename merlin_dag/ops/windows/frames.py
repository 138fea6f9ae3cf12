"""What the operators of this package share: keys as numbers, and each row's window frame."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from merlin_dag.nodes.constraints import for_other_rows
from merlin_dag.ops.bases import Columns
from merlin_dag.ops.kernels.grouping import order_of
from merlin_dag.ops.kernels.numbers import as_scalars, numbers_of
from merlin_dag.ops.kernels.timeline import Timeline, earlier, rough_order
from merlin_dag.ops.windows.times import times_of
from merlin_dag.plan.earlier_rows import IS_EVENT
from merlin_schema import ColumnSchema, dtypes
from merlin_schema.arrays.column import Array, Column, Numbers, Strings
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.group_ids import group_ids
from merlin_schema.arrays.selection import take

ONNX_ADVICE = (
    "it looks at other rows, which a model cannot; compute it with transform(request, "
    "history=rows), and export the later steps: put them in a Subgraph, and call "
    "get_subworkflow(name).to_onnx()"
)


def key_codes(keys: Sequence[Column], xp: Any) -> tuple[Array, int]:
    """Return each row's key as a number from 0, and how many there are."""
    if not len(keys[0]):
        return xp.zeros(0, np.int64), 0
    codes, _, sizes = group_ids([as_scalars(key) for key in keys])
    return array_moved_to(codes, xp), len(sizes)


def of_another_row(column: ColumnSchema) -> ColumnSchema:
    """Return a column for values that come from other rows, or are null."""
    return for_other_rows(column, may_repeat=True).with_facts(nullable=True)


class Frames:
    """Each row's window frame: the earlier events of its key, as a range of the sorted events.

    Rows are handled in a sorted order too, which keeps memory access local.
    """

    def __init__(self, columns: Columns, by: list[str], order: list[str]) -> None:
        xp = common_namespace(columns.values())
        codes, count = key_codes([columns[key] for key in by], xp)
        times, timed = times_of(columns[order[0]], xp)
        events: Any = numbers_of(columns[IS_EVENT]) if IS_EVENT in columns else timed
        if events is None:
            self._line = line = Timeline(codes, count, times)
            self._events = rows = line.order
        else:
            events = xp.flatnonzero(events if timed is None else events & timed)
            self._line = line = Timeline(codes[events], count, times[events])
            self._events, rows = events[line.order], rough_order(line.stamps(codes, times))[0]
        self._codes, self._times = codes[rows], times[rows]
        self.firsts = line.first_of(self._codes)
        self.stops = line.own_starts() if events is None else self._count_before(self._times)
        if timed is not None:
            self.stops = xp.where(timed[rows], self.stops, self.firsts)
        self.places = xp.zeros(len(rows), np.int64)  # Where each row of the batch is among these.
        self.places[rows] = xp.arange(len(rows), dtype=np.int64)
        self._xp, self._tie_breakers = xp, [columns[name] for name in order[1:]]

    def events(self, column: Column, in_order: bool = True) -> Column:
        """Return a column's sorted events.

        With `in_order`, events at one instant are sorted by any further `order` columns, and then
        by the column's own values. Without it, they come in any order.
        """
        events = self._events
        by = [*self._tie_breakers, *[column] * isinstance(column, Numbers | Strings)]
        if in_order and by and len(self._ties[0]):
            places, instants = self._ties
            rows, events = events[places], events.copy()
            order = order_of([instants, *(take(one, rows) for one in by)])
            events[places] = rows[array_moved_to(order, self._xp)]
        return take(column, events)

    def last(self, rows: int) -> Array:
        """Return where each frame's last rows start."""
        return self._xp.maximum(self.firsts, self.stops - rows)

    def within(self, ticks: Any) -> Array:
        """Return where the events start that are at most so long before each row."""
        return self._xp.minimum(self._count_before(earlier(self._times, ticks)), self.stops)

    @cached_property
    def _ties(self) -> tuple[Array, Numbers]:
        """Where the events are that share a key and a time, and a number for each such instant."""
        starts = self._line.own_starts()
        tied = starts != self._xp.arange(len(starts), dtype=np.int64)
        tied[:-1] |= tied[1:].copy()
        places = self._xp.flatnonzero(tied)
        return places, Numbers(dtypes.int64, starts[places])

    def _count_before(self, times: Array) -> Array:
        return self._line.count_before(self._line.stamps(self._codes, times))
