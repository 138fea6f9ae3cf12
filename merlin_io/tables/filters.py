"""Row filters, and what footers and folder names say about them."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_io.formats.hive import PartitionColumns
from merlin_io.scan.files import FileFragment
from merlin_io.tables.casting import cast_table
from merlin_io.tables.conditions import RELATIONS, Condition
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, also_reading, kept_rows
from merlin_schema import dtype
from merlin_schema.arrays.arrow import table_of_rows, to_numpy
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.model.logical_types import plain_type

Filters: TypeAlias = Sequence[tuple[str, str, Any]] | Sequence[Sequence[tuple[str, str, Any]]]
Alternatives: TypeAlias = list[list[Condition]]


class RowFilter:
    """Conditions that must all hold, or several such lists of which one must."""

    def __init__(self, filters: Filters) -> None:
        listed: Any = filters
        try:
            alternatives = [listed] if isinstance(listed[0][0], str) else listed
            self._terms = [[_term(*term) for term in all_of] for all_of in alternatives]
        except (TypeError, IndexError, KeyError):
            self._terms = [[]]
        if not all(self._terms):
            raise TypeError(
                f"filters is a list such as [('day', '>=', 5)], or a list of those, not {filters!r}"
            )
        self.columns = list({term[0]: None for all_of in self._terms for term in all_of})

    def conditions(self, types: pa.Schema) -> Alternatives:
        """Return the conditions for columns of these types."""
        for name in self.columns:
            if name not in types.names:
                raise ValueError(f"the filter is on {name!r}, but the data has no such column")
        return [
            [Condition(types.field(name), *rest) for name, *rest in all_of]
            for all_of in self._terms
        ]


def filtered(table: LazyTable, row_filter: RowFilter | None) -> LazyTable:
    """Return the rows of a table that pass a filter, if there is one."""
    if row_filter is None:
        return table
    passing = partial(_passing, row_filter.conditions(table.arrow_schema))
    inputs = partial(also_reading, row_filter.columns)
    return LazyTable(
        table.arrow_schema,
        lambda: [Mapped(p, passing, inputs, False, keeps_fresh=True) for p in table.partitions],
    )


@dataclass(frozen=True)
class FilterMask:
    """A filter as a mask on the blocks of files, whose columns it first casts to these types."""

    alternatives: Alternatives
    types: Mapping[str, pa.DataType]

    @property
    def columns(self) -> list[str]:
        """The columns that the filter is on."""
        return list(self.types)

    def __call__(self, block: Block, columns: Sequence[str]) -> Block:
        """Return the rows that pass, and those that might, had their cell parsed."""
        cells = cast_table(block.table, self.types, self.columns)
        mask = _passing_mask(self.alternatives, cells, block.unparsed)
        held = set(block.table.column_names)
        table = block.table.select([name for name in columns if name in held])
        return rows_where(replace(block, table=table), mask)

    def possible_in(self, folders: PartitionColumns) -> Alternatives:
        """Return the alternatives that the values of a file's folders do not rule out."""
        in_folders = [name for name in self.types if name in folders]
        row = folders.added_to(Block(table_of_rows(1)), in_folders)
        parsed = [name for name in in_folders if name not in row.unparsed]
        constants = cast_table(row.table, self.types, parsed)
        return [
            all_of
            for all_of in self.alternatives
            if all(c.holds(constants[c.column]).any() for c in all_of if c.column in parsed)
        ]

    def applied_to(self, fragment: FileFragment, trust_statistics: bool) -> FileFragment | None:
        """Return a fragment under this mask, less the splits where no row can pass.

        It is None if the file's folders rule it out.
        """
        if not (alternatives := self.possible_in(fragment.folders)):
            return None
        reader, splits = fragment.reader, fragment.splits
        known = {
            name: reader.statistics(name, splits)
            for name in fragment.stored(self.columns if trust_statistics else [])
            if _same_scale(reader.arrow_schema.field(name).type, self.types[name])
        }

        def may_hold(condition: Condition, at: int) -> bool:
            found = known[condition.column][at] if condition.column in known else Statistics()
            return found.low is None or condition.may_hold(found.low, found.high)

        wanted = [
            split
            for at, split in enumerate(splits)
            if any(all(may_hold(c, at) for c in all_of) for all_of in alternatives)
        ]
        return replace(fragment, splits=wanted).masked(self)


def rows_where(block: Block, mask: Array) -> Block:
    """Return `block.where(mask)`, even if its columns are views, which Arrow cannot filter."""
    try:
        return block.where(mask)
    except pa.ArrowNotImplementedError:
        plain = {field.name: plain_type(field.type) for field in block.table.schema}
        return replace(block, table=cast_table(block.table, plain, list(plain))).where(mask)


def _same_scale(held: pa.DataType, read_as: pa.DataType) -> bool:
    """Return whether a footer's numbers are still right once the column is cast."""
    one, other = dtype(held), dtype(read_as)
    return (
        one == other or (one.is_integer and other.is_integer) or (one.is_float and other.is_float)
    )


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


def _passing(
    alternatives: Alternatives, table: pa.Table, _: int, columns: Sequence[str]
) -> pa.Table:
    return kept_rows(table.select(columns), _passing_mask(alternatives, table))


def _passing_mask(
    alternatives: Alternatives, table: pa.Table, unparsed: Mapping[str, pa.Array] = {}
) -> Array:
    def may_hold(condition: Condition) -> Array:
        holds, cells = condition.holds(table[condition.column]), unparsed.get(condition.column)
        return holds if cells is None else holds | to_numpy(cells.is_valid())

    each = (reduce(operator.and_, map(may_hold, all_of)) for all_of in alternatives)
    return reduce(operator.or_, each)
