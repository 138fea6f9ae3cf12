"""Tables that meet a schema.

Rows are drawn one by one, so Hypothesis can drop and simplify each. A column that then breaks a
rule on the whole table, such as a distinct count, is taken from `sample` instead. A row that
breaks a row rule is dropped, and a table that breaks a table rule gives way to a sample.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
from hypothesis import strategies as st

from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.checking.in_memory import check
from merlin_schema.constraints import all_constraints
from merlin_schema.constraints.uniqueness import Unique
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import as_count
from merlin_schema.sampling.capacity import least_part
from merlin_schema.sampling.ordering import in_order
from merlin_schema.sampling.sampler import Sampler, fewest_rows
from merlin_schema.strategies.cells import cells, cells_array, cells_of_one_length

Row = dict[str, Any]
_ROWS = 10
_CELLS = 400  # Hypothesis gives up on an example with many more draws.


def tables(
    schema: Schema,
    *,
    min_rows: int = 0,
    max_rows: int | None = None,
    environment: str | None = None,
) -> st.SearchStrategy[pa.Table]:
    """Return a strategy for Arrow tables that meet a schema, even under `strict_dtypes`.

    They reach what the schema allows at its edges: bounds, nulls, NaN, infinity, empty lists,
    odd Unicode and no rows at all.

    Args:
        schema: The contract. Deprecated columns are left out.
        min_rows: The fewest rows. The schema may need more.
        max_rows: The most rows. By default 10, or the fewest if that is more.
        environment: Give only the columns of this environment, such as serving.

    Raises:
        ValueError: No such table meets the schema. The message names the conflict.
    """
    least = max(as_count(min_rows, "min_rows"), fewest_rows(schema, environment))
    most = max(least, _ROWS) if max_rows is None else as_count(max_rows, "max_rows")
    if most < least:
        raise ValueError(f"max_rows is {most:,}, but the tables need at least {least:,} rows")
    return _Tables(schema, least, environment).strategy(most)


class _Tables:
    def __init__(self, schema: Schema, least: int, environment: str | None) -> None:
        self._least, self._environment = least, environment
        sampler = Sampler(schema, least, 0, environment)
        self._samplers = {least: sampler}
        self._schema, self._columns, self._groups = sampler.schema, sampler.columns, sampler.groups
        self._keys = [*sampler.keys, *((n,) for n, c in self._columns.items() if c.unique)]
        # Drawn rows never repeat a single value, but may break any other rule that spans rows.
        single = {(name,) for name, column in self._columns.items() if not column.is_list}
        self._needs_check = any(
            constraint.spanning_facts and not (isinstance(constraint, Unique) and path in single)
            for path, constraint in all_constraints(Schema(self._columns))
        )

    def strategy(self, most: int) -> st.SearchStrategy[pa.Table]:
        most = min(most, most if self._schema.max_rows is None else self._schema.max_rows)
        row = st.tuples(*self._parts()).map(
            lambda parts: {k: v for p in parts for k, v in p.items()}
        )
        build: Callable[[list[Row], int], pa.Table] = self._table
        if self._schema.rules:
            build = partial(self._ruled_table, self._meeting_rules(most))
        if row.is_empty:
            return st.just(build([], self._least))
        drawn = min(most, max(_CELLS // max(len(self._columns), 1), 1), 10 * _ROWS)
        # Beyond those that can be drawn, rows come from `sample`.
        totals = st.integers(self._least, most) if most > drawn else st.just(self._least)
        fewest = min(self._least, drawn, _ROWS)
        # Hypothesis is poor at deleting long runs of draws, so a row of weight 0 is also dropped.
        weighted = st.lists(st.tuples(st.integers(0, 15), row), min_size=fewest, max_size=drawn)
        rows = weighted.map(
            lambda pairs: [r for i, (weight, r) in enumerate(pairs) if weight or i < fewest]
        )
        return st.builds(build, rows, totals)

    def _meeting_rules(self, most: int) -> pa.Table:
        """Return a small sample that meets the rules, or raise for the largest that was tried."""
        sizes = (min(max(self._least, 1), most), min(self._least + _ROWS, most), min(most, 1000))
        *smaller, largest = (self._sampler(max(rows, self._least)) for rows in dict.fromkeys(sizes))
        for sampler in smaller:
            with suppress(ValueError):
                sampler.require_rules_met()
                return sampler.table(0, sampler.rows)
        largest.require_rules_met()
        return largest.table(0, largest.rows)

    def _ruled_table(self, fallback: pa.Table, rows: list[Row], total: int) -> pa.Table:
        sampler = self._samplers[self._least]
        for rules in sampler.row_rules:
            if rows and rules.columns:
                columns = [self._columns[name] for name in rules.columns]
                arrays = [in_order(cells_array(c, [r[c.name] for r in rows]), c) for c in columns]
                fails = rules.failing(pa.Table.from_arrays(arrays, rules.columns), sampler.now)
                rows = [row for row, failed in zip(rows, fails, strict=True) if not failed]
        try:
            table = self._table(rows, total)
        except ValueError:  # No draw of the sample's rows met a rule.
            return fallback
        return (
            fallback if check(table, self._schema, environment=self._environment).errors else table
        )

    def _parts(self) -> Iterator[st.SearchStrategy[Row]]:
        for group, dim in self._groups.items():
            yield cells_of_one_length([self._columns[name] for name in group], dim)
        grouped = {name for group in self._groups for name in group}
        yield st.fixed_dictionaries(
            {name: cells(column) for name, column in self._columns.items() if name not in grouped}
        )

    def _table(self, rows: list[Row], total: int) -> pa.Table:
        rows = self._without_repeats(rows)
        sampler = self._sampler(max(len(rows), total))
        rows = rows[: sampler.rows]
        if not self._columns:
            return table_of_rows(sampler.rows)
        arrays = [
            in_order(cells_array(c, self._cells(c, rows, sampler.rows)), c)
            for c in self._columns.values()
        ]
        table = pa.Table.from_arrays(arrays, list(self._columns))
        if len(rows) < sampler.rows:
            table = pa.concat_tables([table, sampler.table(len(rows), sampler.rows)])
        if self._needs_check or (self._keys and len(rows) < sampler.rows):
            for name in self._failing(table):
                column = sampler.table(0, sampler.rows, [name])[0]
                table = table.set_column(table.column_names.index(name), name, column)
        return table

    def _without_repeats(self, rows: list[Row]) -> list[Row]:
        seen: set[tuple[Any, ...]] = set()
        kept = []
        for row in rows:
            held = [(key, [row[name] for name in key]) for key in self._keys]
            drawn_keys = {
                (key, *map(_comparable, values)) for key, values in held if None not in values
            }
            if seen.isdisjoint(drawn_keys):
                seen |= drawn_keys
                kept.append(row)
        return kept

    def _sampler(self, rows: int) -> Sampler:
        """Return the sampler for so many rows, or for fewer if values would run out."""
        while rows not in self._samplers:
            try:
                self._samplers[rows] = Sampler(self._schema, rows, 0, self._environment)
            except ValueError:
                rows = rows - 1 if rows <= self._least + _ROWS else (rows + self._least) // 2
        return self._samplers[rows]

    def _cells(self, column: ColumnSchema, rows: list[Row], total: int) -> list[Any]:
        """Return a column's cells, with another of them in place of each null too many."""
        held = [row[column.name] for row in rows]
        nulls = [at for at, cell in enumerate(held) if cell is None]
        spare = total - max(
            least_part(total, column.min_non_null_fraction), column.min_non_null_count
        )
        if len(nulls) < len(held) and not any(column.name in group for group in self._groups):
            for at in nulls[spare:]:
                held[at] = next(cell for cell in held if cell is not None)
        return held

    def _failing(self, table: pa.Table) -> set[str]:
        """Return the columns that break a rule, and those that are tied to them."""
        tied = [set(names) for names in (*self._keys, *self._groups)]
        failing: set[str] = set()
        for finding in check(table, self._schema, environment=self._environment).errors:
            path = f"{finding.column}."
            failing |= {name for name in self._columns if path.startswith(f"{name}.")}
            failing = failing.union(*([] if finding.column else tied))
        for _ in tied:
            failing = failing.union(*(names for names in tied if names & failing))
        return failing


def _comparable(cell: Any) -> str:
    return repr(cell + 0.0 if isinstance(cell, float) else cell)  # Both zeros are one value.
