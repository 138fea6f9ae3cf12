"""Row filters, and what footers and folder names say about them."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from merlin_io.formats.hive import PartitionColumns
from merlin_io.scan.files import FileFragment, columns_among
from merlin_io.tables.casting import cast_table
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.conditions import RELATIONS, Condition
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, also_reading, kept_rows
from merlin_schema import dtype
from merlin_schema.arrays.arrow import table_of_rows, to_numpy
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.model.logical_types import plain_type
from merlin_schema.sql import ExpressionError, columns_in, parse

if TYPE_CHECKING:
    from merlin_io.tables.where import Where

Filters: TypeAlias = Sequence[tuple[str, str, Any]] | Sequence[Sequence[tuple[str, str, Any]]]
Alternatives: TypeAlias = list[list[Condition]]


class RowFilter:
    """The rows that a dataset keeps: those that pass both its `filters` and its `where`.

    Attributes:
        now: What `now()` is, if `where` calls it.
    """

    def __init__(self, filters: Filters | None, where: str | None, now: datetime) -> None:
        self._terms = _terms_of(filters) if filters else [[]]
        self.where, self.now = where, None
        self.columns = list({term[0]: None for all_of in self._terms for term in all_of})
        if where is not None:
            if not isinstance(where, str):
                raise TypeError(f"where is text such as 'day >= 5', not {where!r}")
            self.columns = list(dict.fromkeys([*self.columns, *columns_in(where)]))
            self.now = now if parse(where).calls("now") else None

    def mask(self, types: pa.Schema) -> "FilterMask":
        """Return the filter, compiled for these columns.

        `types` may include columns that the filter does not use, so that an error can suggest one.
        """
        where = None
        if self.where is not None:
            from merlin_io.tables.where import Where

            where = Where(self.where, types, self.now)
        for name in self.columns:
            if name not in types.names:
                raise ValueError(f"the filter is on {name!r}, but the data has no such column")
        alternatives = [
            [Condition(types.field(name), *rest) for name, *rest in all_of]
            for all_of in self._terms
        ]
        return FilterMask(alternatives, where, {n: types.field(n).type for n in self.columns})

    def mask_for(self, files: Sequence[FileFragment]) -> "FilterMask":
        """Return the filter for the types that some files share."""
        found = common_schema((f.file.name, columns_among(f, self.columns)) for f in files)
        if len(found) < len(self.columns):  # The error can then offer a near name.
            others = (c for c in files[0].arrow_schema if c.name not in self.columns)
            found = pa.schema([*found, *others])
        try:
            return self.mask(found)
        except ExpressionError as error:
            texts = (name for name in self.columns if any(name in f.folders for f in files))
            name = next((n for n in texts if found.field(n).type == pa.string()), None)
            if name is None or "string" not in error.message:
                raise
            help = (
                f"{name} is text from folder names, unless a schema types it; "
                f"write CAST({name} AS DATE) or CAST({name} AS INT)"
            )
            raise ExpressionError(error.message, help, error.text, error.start, error.end) from None

    def __repr__(self) -> str:
        return repr((self._terms, self.where, self.now))


def filtered(table: LazyTable, row_filter: RowFilter | None) -> LazyTable:
    """Return the rows of a table that pass a filter, if there is one."""
    if row_filter is None:
        return table
    passing = partial(_passing, row_filter.mask(table.arrow_schema))
    inputs = partial(also_reading, row_filter.columns)
    return LazyTable(
        table.arrow_schema,
        lambda: [Mapped(p, passing, inputs, False, keeps_fresh=True) for p in table.partitions],
    )


@dataclass(frozen=True)
class FilterMask:
    """A filter as a mask on the blocks of files, whose columns it first casts to these types."""

    alternatives: Alternatives = field(repr=False)
    where: "Where | None" = field(repr=False)
    types: Mapping[str, pa.DataType]

    @property
    def columns(self) -> list[str]:
        """The columns that the filter is on."""
        return list(self.types)

    def __call__(self, block: Block, columns: Sequence[str]) -> Block:
        """Return the rows that pass, and those that might, had their cell parsed."""
        mask = self.passing(cast_table(block.table, self.types, self.columns), block.unparsed)
        held = set(block.table.column_names)
        table = block.table.select([name for name in columns if name in held])
        return rows_where(replace(block, table=table), mask)

    def passing(self, table: pa.Table, unparsed: Mapping[str, pa.Array] = {}) -> Array:
        """Return which rows stay, of a table that is in `types`."""

        def may_hold(condition: Condition) -> Array:
            holds, cells = condition.holds(table[condition.column]), unparsed.get(condition.column)
            return holds if cells is None else holds | to_numpy(cells.is_valid())

        given = [self.where.holds(table, unparsed)] if self.where else []
        each = (reduce(operator.and_, [*given, *map(may_hold, c)]) for c in self.alternatives)
        return reduce(operator.or_, each)

    def possible_in(self, folders: PartitionColumns) -> bool:
        """Return whether the values of a file's folders let any row pass."""
        return bool(self._undecided(self._constants(folders)))

    def _undecided(self, constants: pa.Table) -> Alternatives:
        """Return the alternatives that constant columns allow, with their other conditions."""
        if self.where and self.where.outcomes(constants).never_true:
            return []
        known = constants.column_names
        return [
            [c for c in all_of if c.column not in known]
            for all_of in self.alternatives
            if all(c.holds(constants[c.column]).any() for c in all_of if c.column in known)
        ]

    def _constants(self, folders: PartitionColumns, partition: Block | None = None) -> pa.Table:
        row = folders.added_to(partition or Block(table_of_rows(1)), self.types)
        parsed = [name for name in row.table.column_names if name not in row.unparsed]
        return cast_table(row.table, self.types, parsed)

    def applied_to(
        self, fragment: FileFragment, trust_statistics: bool, partition: Block | None = None
    ) -> FileFragment | None:
        """Return a fragment less the splits where no row can pass, and masked unless all do.

        It is None if its folders rule it out, or its `partition`: one row of a log's values.
        """
        reader, constants = fragment.reader, self._constants(fragment.folders, partition)
        if not (alternatives := self._undecided(constants)):
            return None
        stored = fragment.stored(self.columns if trust_statistics else [])
        held = {name: reader.arrow_schema.field(name).type for name in stored}
        known = {
            name: reader.statistics(name, fragment.splits)
            for name, kind in held.items()
            if not pa.types.is_nested(kind) and _same_scale(kind, self.types[name])
        }

        def may_hold(condition: Condition, at: int) -> bool:
            found = known[condition.column][at] if condition.column in known else Statistics()
            return found.low is None or condition.may_hold(found.low, found.high)

        wanted, needs_mask = [], all(alternatives)
        for at, split in enumerate(fragment.splits):
            if not any(all(may_hold(c, at) for c in all_of) for all_of in alternatives):
                continue
            bounds = {name: (dtype(held[name]), found[at]) for name, found in known.items()}
            outcomes = self.where and self.where.outcomes(constants, bounds)
            if not (outcomes and outcomes.never_true):
                wanted.append(split)
                needs_mask |= bool(outcomes and not outcomes.always_true)
        fragment = replace(fragment, splits=wanted)
        return fragment.masked(self) if needs_mask else fragment


def rows_where(block: Block, mask: Array) -> Block:
    """Return `block.where(mask)`, even if its columns are views, which Arrow cannot filter."""
    try:
        return block.where(mask)
    except pa.ArrowNotImplementedError:
        plain = {held.name: plain_type(held.type) for held in block.table.schema}
        return replace(block, table=cast_table(block.table, plain, list(plain))).where(mask)


def _same_scale(held: pa.DataType, read_as: pa.DataType) -> bool:
    """Return whether a footer's numbers are still right once the column is cast."""
    one, other = dtype(held), dtype(read_as)
    return (
        one == other or (one.is_integer and other.is_integer) or (one.is_float and other.is_float)
    )


def _terms_of(filters: Any) -> list[list[tuple[Any, ...]]]:
    try:
        alternatives = [filters] if isinstance(filters[0][0], str) else filters
        terms = [[_term(*term) for term in all_of] for all_of in alternatives]
    except (TypeError, IndexError, KeyError):
        terms = [[]]
    if not all(terms):
        raise TypeError(
            f"filters is a list such as [('day', '>=', 5)], or a list of those, not {filters!r}; "
            "an expression goes in where="
        )
    return terms


def _term(column: str, relation: str, value: Any) -> tuple[Any, ...]:
    relation = "==" if relation == "=" else relation
    if relation not in RELATIONS:
        raise ValueError(f"{relation!r} is not among the filter operators {', '.join(RELATIONS)}")
    if value is None:
        raise ValueError(f"the filter on {column!r} compares with None, which no row would pass")
    if not relation.endswith("in"):
        return column, relation, [value]
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise ValueError(f"{relation!r} in the filter on {column!r} needs a list, not {value!r}")
    return column, relation, list(value)


def _passing(mask: FilterMask, table: pa.Table, _: int, columns: Sequence[str]) -> pa.Table:
    return kept_rows(table.select(columns), mask.passing(table))
