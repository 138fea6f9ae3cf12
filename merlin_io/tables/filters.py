"""Row filters, and what footers and folder names say about them."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_io.tables.conditions import RELATIONS, Condition
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, also_reading, kept_rows
from merlin_schema.checking.column_plan import Statistics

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


def may_pass(
    alternatives: Alternatives, constants: pa.Table, statistics: Mapping[str, Statistics]
) -> bool:
    """Return whether any row could pass, given columns of one value and others' statistics."""

    def possible(condition: Condition) -> bool:
        if condition.column in constants.column_names:
            return bool(condition.holds(constants[condition.column]).any())
        known = statistics.get(condition.column)
        return known is None or known.low is None or condition.may_hold(known.low, known.high)

    return any(all(map(possible, all_of)) for all_of in alternatives)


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
    each = (
        reduce(operator.and_, (condition.holds(table[condition.column]) for condition in all_of))
        for all_of in alternatives
    )
    return kept_rows(table.select(columns), reduce(operator.or_, each))
