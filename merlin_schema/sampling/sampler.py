"""The plan of one sample, from which any range of rows can be made."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.model.arguments import as_seed
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import as_count
from merlin_schema.sampling.chance import key_for
from merlin_schema.sampling.keys import keep_apart
from merlin_schema.sampling.layout import Layout, length_groups, sampled_columns
from merlin_schema.sampling.nesting import field_lists
from merlin_schema.sampling.room import Maker, Room, shared
from merlin_schema.text import counted, printable

_CHUNK_BYTES = 2**19  # So that a column's passes stay in the processor's cache.
_MOST_ROW_BYTES = 2**29


class Sampler:
    """The rows of `sample`, in any part and order. It can be sent to a worker.

    Attributes:
        schema: The contract.
        environment: The one whose columns are made, if any.
        columns: The columns that the rows have, with definite dtypes and shapes.
        rows: How many there are in all.
        row_bytes: About how much memory one takes.
        notes: Sentences on the nulls that stand in for values that ran out.
    """

    def __init__(self, schema: Schema, rows: int, seed: int, environment: str | None) -> None:
        self.columns = sampled_columns(schema, environment)
        self.rows, seed = as_count(rows, "rows"), as_seed(seed)
        self.schema, self.environment, self._seed = schema.copy(), environment, seed
        layout = Layout(self.rows, seed)
        self._makers = _makers(schema, self.columns, layout)
        _require(_room(schema, self._makers), self.rows)
        for name in _keep_keys_apart(schema, self.columns, layout):
            self._makers[name,] = layout.scalars[name]
        self._bytes = {names: self._fill(names) for names in self._makers}
        self.row_bytes = max(sum(self._bytes.values()), 1)
        self.notes = [
            f"{level.title} has {counted(level.forced, 'null')}, because its values ran out."
            for level in layout.nulls
            if level.forced
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampler, (self.schema, self.rows, self._seed, self.environment)

    def table(self, start: int, stop: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Return the rows from `start` up to `stop`, with these columns or all."""
        arrays: dict[str, Any] = dict.fromkeys(self.columns if columns is None else columns)
        for names, maker in self._makers.items():
            if wanted := [name for name in names if name in arrays]:
                step = max(_CHUNK_BYTES // self._bytes[names], _least_step(self._bytes[names]))
                firsts = range(start, stop, step) or [start]
                chunks = [maker.take(first, min(first + step, stop)) for first in firsts]
                for name in wanted:
                    own = [field_lists(c, name) for c in chunks] if len(names) > 1 else chunks
                    arrays[name] = pa.chunked_array(own)
        if not arrays:
            return table_of_rows(stop - start)
        return pa.Table.from_arrays(list(arrays.values()), list(arrays))

    def _fill(self, names: tuple[str, ...]) -> int:
        total = self._makers[names].fill(self.rows)
        each = max(total // max(self.rows, 1), 1)
        if each > _MOST_ROW_BYTES or total >= 2**64:
            raise ValueError(
                f"cannot sample {counted(self.rows, 'row')}: `{printable(names[0])}` is too "
                f"large, with about {each:,} bytes in each row"
            )
        return each


def fewest_rows(schema: Schema, environment: str | None) -> int:
    """Return the fewest rows with which a schema's counts can be met."""
    columns = sampled_columns(schema, environment)
    counts = [column.min_non_null_count for column in columns.values()]
    layout = Layout(max([schema.min_rows or 0, *counts]), 0)
    return _room(schema, _makers(schema, columns, layout)).least


def _least_step(row_bytes: int) -> int:
    """Return the rows that make up for a chunk's fixed cost, unless they take too much memory."""
    return min(max(16 * _CHUNK_BYTES // row_bytes, 1), 4096)


def _makers(
    schema: Schema, columns: Mapping[str, ColumnSchema], layout: Layout
) -> dict[tuple[str, ...], Maker]:
    groups = length_groups(schema, columns)
    makers = {tuple(group): layout.group([columns[name] for name in group]) for group in groups}
    grouped = {name for group in groups for name in group}
    return makers | {(n,): layout.column(c) for n, c in columns.items() if n not in grouped}


def _room(schema: Schema, makers: dict[tuple[str, ...], Maker]) -> Room:
    rooms = [maker.room for maker in makers.values()]
    if schema.min_rows:
        rooms.append(
            Room(schema.min_rows, why_least=f"the schema's min_rows is {schema.min_rows:,}")
        )
    if (most := schema.max_rows) is not None:
        rooms.append(Room(most=most, why_most=f"the schema's max_rows is {most:,}"))
    return shared(rooms)


def _require(room: Room, rows: int) -> None:
    start = f"cannot sample {counted(rows, 'row')}"
    if rows < room.least:
        raise ValueError(f"{start}: {room.why_least}; ask for at least {room.least:,}")
    if rows > room.most:
        advice = f"; ask for at most {room.most:,}" if room.most else ""
        raise ValueError(f"{start}: {room.why_most}{advice}")


def _keep_keys_apart(
    schema: Schema, columns: Mapping[str, ColumnSchema], layout: Layout
) -> list[str]:
    """Return the columns that count through their values for a key, and so hold no nulls."""
    scalars, keys = layout.scalars, []
    for key in schema.unique_keys:
        if not all(name in columns for name in key):
            continue  # No check can look at it.
        if lists := [name for name in key if name not in scalars]:
            raise ValueError(
                f"cannot sample: `{printable(lists[0])}` is in a unique key, which takes single "
                "values, and in a group of equal lengths, which takes lists"
            )
        if not any(columns[name].unique or not scalars[name].choices for name in key):
            keys.append(key)
    keep_apart(keys, scalars, layout.rows, key_for(layout.seed, "keys"))
    return [name for name, values in scalars.items() if values.picker]
