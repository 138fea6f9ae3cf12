"""The plan of one sample: a tree of generators, from which any range of rows can be made."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.checking.in_memory import check
from merlin_schema.model.arguments import as_seed
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import Dimension, as_count
from merlin_schema.sampling import defaults
from merlin_schema.sampling.capacity import Capacity, intersection
from merlin_schema.sampling.generators import (
    Generator,
    ListGenerator,
    NullGenerator,
    StructGenerator,
    field_lists,
)
from merlin_schema.sampling.ordering import in_order
from merlin_schema.sampling.prng import stream_key
from merlin_schema.sampling.rejection import MOST_DRAWS, RowRules, enforced_rules, row_rules
from merlin_schema.sampling.unique_keys import make_keys_unique
from merlin_schema.sampling.values import ValueGenerator
from merlin_schema.text import counted, printable

_CHUNK_BYTES = 2**19  # So that a column's passes stay in the processor's cache.
_MOST_ROW_BYTES = 2**29
_REDRAWN_ROWS = 2**16
_Path = tuple[str, ...]


class Sampler:
    """The rows of `sample`, in any part and order. It can be sent to a worker.

    Attributes:
        schema: The contract.
        environment: The one whose columns are made, if any.
        columns: The columns that the rows have, with definite dtypes and shapes.
        groups: The columns with equal list lengths, and the lengths that they may share.
        keys: The unique keys among the columns.
        rows: How many there are in all.
        row_bytes: About how much memory one takes.
        notes: Sentences on the nulls that stand in for values that ran out.
        now: What `now()` is in rules.
        row_rules: The rules that rows are drawn again for.
    """

    def __init__(
        self,
        schema: Schema,
        rows: int,
        seed: int,
        environment: str | None,
        now: datetime | None = None,
    ) -> None:
        self.columns = defaults.sampled_columns(schema, environment)
        self.rows, seed = as_count(rows, "rows"), as_seed(seed)
        self.schema, self.environment, self._seed = schema.copy(), environment, seed
        table = _TableGenerator(schema, self.columns, self.rows, seed)
        self.groups, self._generators, capacity = table.groups, table.generators, table.capacity
        refusal = f"cannot sample {counted(self.rows, 'row')}"
        if self.rows < capacity.least:
            raise ValueError(
                f"{refusal}: {capacity.why_least}; ask for at least {capacity.least:,}"
            )
        if self.rows > capacity.most:
            advice = f"; ask for at most {capacity.most:,}" if capacity.most else ""
            raise ValueError(f"{refusal}: {capacity.why_most}{advice}")
        # No check can look at a key that lacks a column.
        self.keys = [key for key in schema.unique_keys if self.columns.keys() >= set(key)]
        make_keys_unique(self.keys, table.scalars, self.rows, stream_key(seed, "keys"))
        # A column that counts for a key holds no nulls.
        self._generators |= {
            (n,): values for n, values in table.scalars.items() if values.key_digit
        }
        self._bytes = {names: self._plan(names) for names in self._generators}
        self.row_bytes = max(sum(self._bytes.values()), 1)
        self.notes = [
            f"{level.title} has {counted(level.forced, 'null')}, because its values ran out."
            for level in table.nulls
            if level.forced
        ]
        self.now = now or datetime.now(UTC)
        self.row_rules = (
            row_rules(schema, self._drawn(0, 0).schema, self.groups) if schema.rules else []
        )
        counters = {name for name, values in table.scalars.items() if values.key_digit}
        self._fixed = counters | {name for name, column in self.columns.items() if column.unique}
        self._redraws: dict[tuple[int, tuple[str, ...]], Sampler] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Sampler, (self.schema, self.rows, self._seed, self.environment, self.now)

    def table(self, start: int, stop: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Return the rows from `start` up to `stop`, with these columns or all."""
        table = self._drawn(start, stop, columns)
        for rules in self.row_rules if stop > start else ():
            if wanted := [name for name in table.column_names if name in rules.columns]:
                firsts = range(start, stop, _REDRAWN_ROWS)
                parts = (self._meeting(rules, at, min(at + _REDRAWN_ROWS, stop)) for at in firsts)
                met = pa.concat_tables(parts)
                for name in wanted:
                    table = table.set_column(table.column_names.index(name), name, met[name])
        return table

    def require_rules_met(self) -> None:
        """Raise `ValueError` unless the rows meet the schema's rules. It makes their columns once.

        Table rules are met only by chance, and drawing again can spoil a count or a share.
        """
        if not (rules := enforced_rules(self.schema, self.columns)):
            return
        read = {name for rule in rules for name in rule.columns}
        read = read.union(*(each.columns for each in self.row_rules))
        names = [name for name in self.columns if name in read] or list(self.columns)[:1]
        part = Schema(self.columns, **self.schema.stated_facts()).select_by_name(names)
        spans = (
            (at, min(at + _REDRAWN_ROWS, self.rows)) for at in range(0, self.rows, _REDRAWN_ROWS)
        )
        batches = (batch for span in spans for batch in self.table(*span, names).to_batches())
        self.table(0, min(self.rows, 16), names)  # A hopeless rule fails here, and quickly.
        stream = pa.RecordBatchReader.from_batches(self._drawn(0, 0, names).schema, batches)
        report = check(stream, part.with_facts(foreign_keys=None), now=self.now)
        for finding in report.errors:
            name = finding.rule.removeprefix("custom.")
            what = f"the rule `{name}`" if name != finding.rule else ", ".join(map(str, rules))
            raise ValueError(
                f"cannot sample {counted(self.rows, 'row')} that meet {what}: {finding.message}; "
                "change the columns' ranges or the number of rows, or sample a schema without it"
            )

    def _meeting(self, rules: RowRules, start: int, stop: int) -> pa.Table:
        free = [name for name in rules.columns if name not in self._fixed]
        for group in self.groups:
            free = [n for n in free if n not in group] if self._fixed & set(group) else free
        draw = partial(self._redrawn, tuple(free), start, stop) if free else None
        return rules.met(self._drawn(start, stop, rules.columns), draw, self.now)

    def _redrawn(self, names: tuple[str, ...], start: int, stop: int, number: int) -> pa.Table:
        """Return another draw of some columns."""
        if (key := (number, names)) not in self._redraws:
            columns = [self.columns[name] for name in names]
            if number < MOST_DRAWS // 2:  # Null passes most rules, so it would outgrow its share.
                columns = [c.with_facts(min_non_null_fraction=None) for c in columns]
            schema = Schema(columns, equal_lengths=[g for g in self.groups if g[0] in names])
            seed = stream_key(self._seed, "redraw", number)
            self._redraws[key] = Sampler(schema, self.rows, seed, None)
        return self._redraws[key].table(start, stop)

    def _drawn(self, start: int, stop: int, columns: Sequence[str] | None = None) -> pa.Table:
        """Return the first draw of some rows, which meets all but the rules."""
        arrays: dict[str, Any] = dict.fromkeys(self.columns if columns is None else columns)
        for names, generator in self._generators.items():
            if wanted := [name for name in names if name in arrays]:
                step = max(_CHUNK_BYTES // self._bytes[names], _least_step(self._bytes[names]))
                firsts = range(start, stop, step) or [start]
                chunks = [generator.take(first, min(first + step, stop)) for first in firsts]
                for name in wanted:
                    own = [field_lists(c, name) for c in chunks] if len(names) > 1 else chunks
                    arrays[name] = pa.chunked_array([in_order(c, self.columns[name]) for c in own])
        if not arrays:
            return table_of_rows(stop - start)
        return pa.Table.from_arrays(list(arrays.values()), list(arrays))

    def _plan(self, names: tuple[str, ...]) -> int:
        total = self._generators[names].plan(self.rows)
        each = max(total // max(self.rows, 1), 1)
        if each > _MOST_ROW_BYTES or total >= 2**64:
            raise ValueError(
                f"cannot sample {counted(self.rows, 'row')}: `{printable(names[0])}` is too "
                f"large, with about {each:,} bytes in each row"
            )
        return each


def fewest_rows(schema: Schema, environment: str | None) -> int:
    """Return the fewest rows with which a schema's counts can be met."""
    columns = defaults.sampled_columns(schema, environment)
    counts = [column.min_non_null_count for column in columns.values()]
    rows = max([schema.min_rows or 0, *counts])
    return _TableGenerator(schema, columns, rows, 0).capacity.least


def _least_step(row_bytes: int) -> int:
    """Return enough rows to amortize a chunk's fixed cost, unless they take too much memory."""
    return min(max(16 * _CHUNK_BYTES // row_bytes, 1), 4096)


class _TableGenerator:
    """The generators of a table's columns, before they plan for its rows.

    Attributes:
        groups: The columns with equal list lengths, and the lengths that they may share.
        generators: One for each group, and one for each other column.
        capacity: The numbers of rows that meet the schema.
        scalars: The values of each column that holds one in each row.
        nulls: Each level that may have nulls.
    """

    def __init__(
        self, schema: Schema, columns: Mapping[str, ColumnSchema], rows: int, seed: int
    ) -> None:
        self._count, self._seed = rows, seed
        self.groups: dict[tuple[str, ...], Dimension] = {}
        self.generators: dict[tuple[str, ...], Generator] = {}
        self.scalars: dict[str, ValueGenerator] = {}
        self.nulls: list[NullGenerator] = []
        for names in _length_groups(schema, columns):
            self.generators[names] = self._group([columns[name] for name in names])
        grouped = {name for names in self.groups for name in names}
        self.generators |= {(n,): self._column(c) for n, c in columns.items() if n not in grouped}
        limits = [generator.capacity for generator in self.generators.values()]
        if least := schema.min_rows:
            limits.append(Capacity(least, why_least=f"the schema's min_rows is {least:,}"))
        if (most := schema.max_rows) is not None:
            limits.append(Capacity(most=most, why_most=f"the schema's max_rows is {most:,}"))
        self.capacity = intersection(limits)

    def _column(self, column: ColumnSchema, parent: _Path = (), per_row: int = 1) -> Generator:
        """Return the generator of a column, or of a field that has `per_row` values in a row."""
        path = (*parent, column.name)
        return self._rows([column], path, self._level(column, path, 0, per_row))

    def _group(self, columns: Sequence[ColumnSchema]) -> Generator:
        """Return the generator of columns with equal lengths, as one column of lists of structs."""
        title, path = ", ".join(_title((column.name,)) for column in columns), (columns[0].name,)
        dims = [column.shape[1] for column in columns]
        low = max(dim.min for dim in dims)
        high = min((dim.max for dim in dims if dim.max is not None), default=None)
        if high is not None and low > high:
            raise ValueError(f"cannot sample: {title} must have equal lengths, but share no length")
        self.groups[tuple(column.name for column in columns)] = dim = Dimension(low, high)
        lengths = defaults.lengths(dim, 1)
        items = StructGenerator({c.name: self._items(c, (c.name,), 1, lengths[1]) for c in columns})
        lists = ListGenerator(items, dim, lengths, title, self._key(path, "lengths", 0))
        return self._rows(columns, path, lists)

    def _rows(self, columns: Sequence[ColumnSchema], path: _Path, inner: Generator) -> Generator:
        share = max(column.min_non_null_fraction for column in columns)
        neediest = max(columns, key=lambda column: column.min_non_null_count)
        title, count = _title((*path[:-1], neediest.name)), neediest.min_non_null_count
        self.nulls.append(NullGenerator(inner, share, count, title, self._key(path, "nulls", 0)))
        return self.nulls[-1]

    def _items(self, column: ColumnSchema, path: _Path, level: int, per_row: int) -> Generator:
        inner = self._level(column, path, level, per_row)
        if not column.allow_null_elements:
            return inner
        self.nulls.append(NullGenerator(inner, 0, 0, _title(path), self._key(path, "nulls", level)))
        return self.nulls[-1]

    def _level(self, column: ColumnSchema, path: _Path, level: int, per_row: int) -> Generator:
        if level < len(dims := column.shape.list_dims):
            lengths = defaults.lengths(dims[level], per_row)
            items = self._items(column, path, level + 1, per_row * lengths[1])
            key = self._key(path, "lengths", level)
            return ListGenerator(items, dims[level], lengths, _title(path), key)
        if column.dtype == dtypes.struct:
            return StructGenerator({f.name: self._column(f, path, per_row) for f in column.fields})
        values = ValueGenerator(
            column, _title(path), self._key(path, "values", 0), self._count * per_row
        )
        if len(path) == 1 and not level:
            self.scalars[column.name] = values
        return values

    def _key(self, path: _Path, purpose: str, level: int) -> int:
        return stream_key(self._seed, purpose, level, *path)


def _title(path: _Path) -> str:
    return f"`{printable('.'.join(path))}`"


def _length_groups(schema: Schema, columns: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the columns whose lists have equal lengths. Groups that overlap are one."""
    names, groups = list(columns), list[set[str]]()
    for declared in schema.equal_lengths:
        group = set(declared).intersection(names)
        group = group.union(*(other for other in groups if other & group))
        groups = [*(other for other in groups if not other & group), group]
    return [tuple(name for name in names if name in group) for group in groups if len(group) > 1]
