"""Row filters, and what footers and folder names say about them."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, also_reading
from merlin_schema import dtype
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.checking.thresholds import UnsuitableError, stored
from merlin_schema.model.values import as_bound

Filters: TypeAlias = Sequence[tuple[str, str, Any]] | Sequence[Sequence[tuple[str, str, Any]]]

# Whether some number from `low` to `high` can stand in this relation to `value`.
_POSSIBLE: dict[str, Callable[[Any, Any, Any], bool]] = {
    "==": lambda low, high, value: low <= value <= high,
    "<": lambda low, _, value: low < value,
    "<=": lambda low, _, value: low <= value,
    ">": lambda _, high, value: high > value,
    ">=": lambda _, high, value: high >= value,
}
_OPERATORS = (*_POSSIBLE, "!=", "in", "not in")


class _Condition(NamedTuple):
    column: str
    operator: str
    value: Any


class RowFilter:
    """Conditions that must all hold, or several such lists of which one must."""

    def __init__(self, filters: Filters) -> None:
        listed: Any = filters
        try:
            alternatives = [listed] if isinstance(listed[0][0], str) else listed
            self._alternatives = [[_condition(*c) for c in all_of] for all_of in alternatives]
        except (TypeError, IndexError, KeyError):
            raise TypeError(
                f"filters is a list such as [('day', '>=', 5)], or a list of those, not {filters!r}"
            ) from None
        self.columns = list({c.column: None for all_of in self._alternatives for c in all_of})

    def apply(self, table: pa.Table, _: int, columns: Sequence[str]) -> pa.Table:
        """Return some columns of the rows that pass. A null passes no condition."""
        return _passing(table, self._alternatives).select(columns)

    def may_pass(
        self, constants: pa.Table, statistics: Mapping[str, tuple[Statistics, pa.DataType]]
    ) -> bool:
        """Return whether any row could pass, given columns of one value and others' statistics."""

        def possible(condition: _Condition) -> bool:
            if condition.column in constants.column_names:
                return bool(len(_passing(constants, [[condition]])))
            return condition.column not in statistics or _in_range(
                condition, *statistics[condition.column]
            )

        return any(all(map(possible, all_of)) for all_of in self._alternatives)


def filtered(table: LazyTable, row_filter: RowFilter | None) -> LazyTable:
    """Return the rows of a table that pass a filter, if there is one."""
    if row_filter is None:
        return table
    for name in row_filter.columns:
        if name not in table.arrow_schema.names:
            raise ValueError(f"the filter is on {name!r}, but the data has no such column")
    row_filter.apply(table.arrow_schema.empty_table(), 0, [])  # Fails now if the types do not suit.
    apply, inputs = row_filter.apply, partial(also_reading, row_filter.columns)
    return LazyTable(
        table.arrow_schema, lambda: [Mapped(p, apply, inputs, False) for p in table.partitions]
    )


def as_literal(value: Any, kind: pa.DataType) -> Any:
    """Return a time as a scalar of a column's type, and any other value as it is.

    ISO 8601 text will do, and a time without a zone is in the column's.
    """
    held = dtype(kind)
    if not held.is_temporal or not held.shape.is_unknown or value is None:
        return value
    try:
        ticks = stored(as_bound(value, held, False), held)  # type: ignore[arg-type]
    except (UnsuitableError, TypeError, ValueError):
        return value
    return pa.scalar(int(ticks), kind) if ticks == int(ticks) else value


def _condition(column: str, relation: str, value: Any) -> _Condition:
    relation = "==" if relation == "=" else relation
    if relation not in _OPERATORS:
        raise ValueError(f"{relation!r} is not among the filter operators {', '.join(_OPERATORS)}")
    if relation.endswith("in") and (isinstance(value, str) or not isinstance(value, Iterable)):
        raise ValueError(f"{relation!r} in the filter on {column!r} needs a list, not {value!r}")
    if value is None:
        raise ValueError(f"the filter on {column!r} compares with None, which no row would pass")
    return _Condition(column, relation, list(value) if relation.endswith("in") else value)


def _passing(table: pa.Table, alternatives: list[list[_Condition]]) -> pa.Table:
    import pyarrow.compute as pc

    def expression(condition: _Condition) -> Any:
        name, relation, value = condition
        kind = table.schema.field(name).type
        if pa.types.is_null(kind):
            return pc.scalar(False)
        if not relation.endswith("in"):
            value = as_literal(value, kind)
        elif not (value := [as_literal(one, kind) for one in value if one is not None]):
            return pc.field(name).is_valid() & pc.scalar(relation == "not in")
        return pq.filters_to_expression([(name, relation, value)]) & pc.field(name).is_valid()

    try:
        each = [reduce(operator.and_, map(expression, all_of)) for all_of in alternatives]
        return table.filter(reduce(operator.or_, each))
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        shown = [[tuple(condition) for condition in all_of] for all_of in alternatives]
        raise ValueError(f"the filters {shown} do not suit the columns' types: {error}") from None


def _in_range(condition: _Condition, statistics: Statistics, kind: pa.DataType) -> bool:
    _, relation, value = condition
    held = dtype(kind)
    if statistics.low is None or relation in ("!=", "not in") or not held.shape.is_unknown:
        return True
    values, relation = (value, "==") if relation == "in" else ([value], relation)
    # Arrow rounds when it compares floats with other numbers, so those get a margin.
    inexact = held.is_float or any(isinstance(one, float) for one in values)
    low, high = statistics.low, statistics.high
    low, high = (low - abs(low) / 2**9, high + abs(high) / 2**9) if inexact else (low, high)
    try:
        numbers = [stored(as_bound(one, held, False), held) for one in values]  # type: ignore[arg-type]
    except (UnsuitableError, TypeError, ValueError):
        return True
    return low != low or high != high or any(_POSSIBLE[relation](low, high, n) for n in numbers)
