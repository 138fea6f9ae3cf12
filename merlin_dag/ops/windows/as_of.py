"""Joining each row with the version of another table's row that was current at its time."""

import copy
import datetime
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from merlin_dag.indexing.key_index import KeyIndex
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.ops.bases import Columns, check_key, raise_errors, wrong_type
from merlin_dag.ops.join import TableJoin, comparable, with_schema
from merlin_dag.ops.kernels.numbers import as_scalars
from merlin_dag.ops.kernels.timeline import Timeline, earlier, rough_order
from merlin_dag.ops.kernels.windows import take_or_null
from merlin_dag.ops.windows.frames import of_another_row
from merlin_dag.ops.windows.times import as_length, as_unit, check_time, in_ticks, tick_of, times_of
from merlin_dag.plan.column_types import logical_fields
from merlin_io import Dataset
from merlin_io.dataset import contents_of, inherited_schema
from merlin_schema import Finding, Schema, dtypes
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.categoricals import decoded
from merlin_schema.arrays.column import Array, Column
from merlin_schema.arrays.devices import DeviceCopies, common_namespace
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.group_ids import group_ids
from merlin_schema.arrays.selection import take
from merlin_schema.constraints.guarantees import guaranteed_once_read
from merlin_schema.model.logical_types import require_readable
from merlin_schema.model.values import as_names


class _Index(NamedTuple):
    """A table's distinct keys, and its rows that have a time, sorted."""

    keys: KeyIndex | None
    line: Timeline
    times: DeviceCopies
    columns: dict[str, DeviceCopies]


class JoinAsOf(TableJoin):
    """Adds the columns of a table's latest row at or before each row's time, or nulls.

    The rows stay, in their order. Of the table's rows at one instant, the last one counts.

    Args:
        table: A `Dataset`, or anything that one is made from. It is saved with the workflow. One
            of several partitions is not held in memory, but shuffled with the data by `by`.
        on: The column of times or numbers, in both tables. A null matches nothing.
        by: The key columns, in both tables. Null matches null.
        tolerance: How old a match may be: a length of time such as `"7d"`, or a plain number.
        unit: What `on` counts if it holds plain numbers, such as `"s"` for epoch seconds.
        allow_exact_matches: If false, only strictly earlier rows match. Use that for a table that
            is made from the events themselves.
    """

    _onnx_advice = "join the data first, and export a workflow that takes the joined columns"
    _reads_unselected = True

    def __init__(
        self,
        table: Any,
        on: str,
        by: str | Sequence[str] | None = None,
        tolerance: str | datetime.timedelta | float | None = None,
        unit: str | None = None,
        *,
        allow_exact_matches: bool = True,
    ) -> None:
        if not isinstance(on, str):
            raise TypeError(f"on names the one column of times, not {on!r}; keys go in by")
        self.on, self.by, self.unit = on, list(as_names(by, "by")), as_unit(unit)
        self.tolerance, self.dependencies = _as_tolerance(tolerance), [*self.by, on]
        self.allow_exact_matches = allow_exact_matches
        self._set_table(Dataset(table))

    def _set_table(self, dataset: Dataset) -> None:
        for name in ("_index", "_large_table", "partition_keys"):
            vars(self).pop(name, None)
        self._table: Any = dataset
        self._schema = guaranteed_once_read(inherited_schema(dataset))
        if missing := [name for name in self.dependencies if name not in self._schema]:
            raise ValueError(f"the table lacks {missing}; it has {self._schema.column_names}")
        self._added = [name for name in self._schema.column_names if name not in self.dependencies]
        rows = contents_of(dataset)[0]
        for field in rows.arrow_schema:
            require_readable(field.name, field.type)
        # A table that has been through `Categorify` too has the sizes of its embeddings.
        self._raw_keys = [k for k in self.by if "embedding_sizes" not in self._schema[k].properties]
        self._logical = logical_fields(map(rows.arrow_schema.field, self._added))
        if self.by and len(rows.in_pieces().partitions) > 1:
            self.partition_keys, self._large_table = self.by, rows
        else:
            self._table = self.table

    @property
    def table(self) -> pa.Table:
        """The joined table, in memory. One of several partitions is read each time."""
        if isinstance(self._table, Dataset):
            return with_schema(decoded(self._table.to_arrow()), self._schema)
        return self._table

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return the selected columns, then the table's other than `on` and `by`."""
        ours = {name: [name] for name in col_selector.names}
        return ours | dict.fromkeys(self._added, self.dependencies)

    def compute_output_schema(self, input_schema: Schema, col_selector: ColumnSelector) -> Schema:
        """Return the selected columns as they are, and the table's with nulls."""
        raise_errors(self._column_errors(input_schema, col_selector))
        added = (of_another_row(self._schema[name]) for name in self._added)
        return Schema([*input_schema.select_by_name(col_selector.names), *added])

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the selected columns and each row's match."""
        index, xp = self._index, common_namespace(transformable.values())
        clock = as_scalars(transformable[self.on])
        times, timed = times_of(clock, xp)
        codes, found = self._codes([transformable[key] for key in self.by], len(times), xp)
        ours, theirs = (tick_of(kind, self.unit) for kind in (clock.dtype, self._time_type))
        latest, inclusive = times, self.allow_exact_matches
        if not inclusive and ours < theirs:  # Rounding down would hide that a time is earlier.
            latest, inclusive = earlier(times, 1), True
        stamps = index.line.stamps(codes, _in_unit(latest, ours, theirs), inclusive)
        order, rows = rough_order(stamps)[0], xp.zeros(len(stamps), np.int64)
        rows[order] = index.line.count_before(stamps[order]) - 1
        found &= rows >= index.line.first_of(codes)
        found = found if timed is None else found & timed
        if self.tolerance is not None and len(index.times.host):
            tick, most = min(ours, theirs), self.tolerance
            matched = index.times.like(rows)[rows * found]
            ages = _in_unit(times, ours, tick) - _in_unit(matched, theirs, tick)
            most = in_ticks(most, tick) if isinstance(most, str) else most
            most = float(most) if ages.dtype.kind == "f" else int(min(most, 2**63 - 1))
            found &= (ages >= 0) & (ages <= most)  # An age that overflows is negative.
        kept = {name: transformable[name] for name in col_selector.names}
        return kept | {n: take_or_null(c.like(rows), rows, found) for n, c in index.columns.items()}

    def _codes(self, keys: list[Column], rows: int, xp: Any) -> tuple[Array, Array]:
        """Return each row's key as the table numbers it, and whether the table has it."""
        if self._index.keys is None or not rows:
            return xp.zeros(rows, np.int64), xp.full(rows, not keys, bool)
        codes = xp.asarray(self._index.keys.codes(list(map(as_scalars, keys))), np.int64)
        return xp.maximum(codes, 0), codes >= 0

    @cached_property
    def _index(self) -> _Index:
        table = self.table
        columns = {name: from_arrow(table[name]) for name in table.column_names}
        times, timed = times_of(columns[self.on], np)
        keys, lookup = [as_scalars(columns[key]) for key in self.by], None
        codes, count = np.zeros(len(times), np.int64), 1
        if keys and len(times):
            codes, firsts, _ = group_ids(keys)
            distinct = [as_arrow(take(key, firsts)) for key in keys]
            lookup, count = KeyIndex(pa.table(distinct, self.by)), len(firsts)
        rows = np.arange(len(times)) if timed is None else np.flatnonzero(timed)
        line = Timeline(codes[rows], count, times[rows])
        rows = rows[line.order]
        added = {name: DeviceCopies(take(columns[name], rows)) for name in self._added}
        return _Index(lookup, line, DeviceCopies(times[rows]), added)

    @property
    def _time_type(self) -> Any:
        return self._schema[self.on].dtype

    def _with_rows(self, rows: pa.Table | None) -> Self:
        """Return the join with only some rows of its table, or with none to send it to a worker."""
        twin = copy.copy(self)
        vars(twin).pop("_index", None)
        vars(twin).update(_table=rows, _large_table=None)
        return twin

    def _unchanged(self, col_selector: ColumnSelector) -> dict[str, str]:
        return {name: name for name in col_selector.names}

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        return {name: given[name] for name in col_selector.names if name in given} | self._logical

    def _column_errors(self, left: Schema, selector: ColumnSelector) -> Iterator[Finding]:
        time = left[self.on]
        yield from check_time(time, isinstance(self.tolerance, str) and self.unit is None)
        if time.dtype.is_temporal and isinstance(self.tolerance, Real) and self.tolerance:
            yield wrong_type(time, "but the tolerance is a plain number", 'give one such as "7d"')
        for name in self.dependencies:
            ours, theirs = left[name], self._schema[name]
            yield from check_key(ours) or check_key(theirs)
            kinds = {c.dtype.is_float for c in (ours, theirs) if c.dtype != dtypes.unknown}
            if not comparable(ours, theirs) or (name == self.on and len(kinds) > 1):
                why = f"but in the table it is {theirs.dtype}"
                yield wrong_type(ours, why, "cast one of them to the other's type")
        for name in filter(selector.names.__contains__, self._added):
            advice = "rename it, or leave it out of the selection or of the table"
            message = f"both sides have a column `{name}`"
            yield Finding("schema.duplicate_column", name, message, advice)


def _as_tolerance(value: Any) -> Any:
    if value is None or isinstance(value, bool | np.timedelta64) or not isinstance(value, Real):
        return None if value is None else as_length(value, "tolerance")
    if not value >= 0:  # type: ignore[operator]
        raise ValueError(f"tolerance cannot be {value!r}")
    return value


def _in_unit(times: Array, tick: int, wanted: int) -> Array:
    """Return times in other ticks: rounded down, or held within what int64 can count."""
    if tick <= wanted:
        return times if tick == wanted else times // (wanted // tick)
    most = (2**63 - 1) // (tick // wanted)
    return times.clip(-most, most) * (tick // wanted)
