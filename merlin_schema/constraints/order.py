"""`order`: the values within each list are sorted."""

import operator
from collections.abc import Iterator
from typing import Any

from merlin_schema.arrays.column import Array, Lists, Numbers, Strings, namespace_of
from merlin_schema.arrays.devices import array_moved_to
from merlin_schema.arrays.formatting import value_text
from merlin_schema.arrays.sorting import sort_keys
from merlin_schema.constraints.batch_tests import FoundType, ListTest, is_comparable
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.descriptions import Evidence, Gap, Wording, to_readers
from merlin_schema.constraints.lists import layouts_of
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import STRUCT, DType


class ListOrder(Constraint[ColumnSchema]):
    """Each innermost list is ascending or descending. Null and NaN are skipped."""

    facts, rules, change_rule = ("order",), ("list.order",), "change.order"
    loss = to_readers("sort the lists before code and models see them")

    def applies_to(self, found: DType) -> bool:
        return is_comparable(found)

    def list_tests(self, found: FoundType) -> Iterator[ListTest]:
        innermost = len(found.dims) - 1
        yield ListTest(
            "list.order", self._out_of_order, _example, innermost, True, passes=self._is_in_order
        )

    def _is_in_order(self, items: list[Any]) -> bool:
        compare = operator.le if self.owner.order == "ascending" else operator.ge
        return None not in items and all(map(compare, items, items[1:]))

    def _out_of_order(self, lists: Lists) -> Array:
        """Return which values are on the wrong side of the one before them in their list."""
        assert isinstance(lists.items, Numbers | Strings)
        keys, kept = sort_keys(lists.items), _compared(lists.items)
        xp = namespace_of(keys)
        starts = array_moved_to(lists.offsets, xp)
        if kept is not None:
            keys, starts = keys[kept], xp.searchsorted(kept, starts)
        wrong = xp.zeros(len(keys) + 1, bool)
        is_ascending = self.owner.order == "ascending"
        wrong[1:-1] = keys[1:] < keys[:-1] if is_ascending else keys[1:] > keys[:-1]
        wrong[starts] = False
        if kept is None:
            return wrong[:-1]
        among_all = xp.zeros(len(lists.items), bool)
        among_all[kept] = wrong[:-1]
        return among_all

    def wording(self, found: Evidence) -> Wording:
        message = f"{found.name} has a list that is not {self} {found.in_rows}"
        return Wording(message, "sort each list, together with the lists that line up with it")

    def follows_from(self, other: ColumnSchema) -> bool:
        return other.order == self.owner.order or _has_no_neighbours(other)

    def gap(self, promise: ColumnSchema) -> Gap:
        given = f"promises {promise.order} order" if promise.order else "promises no order"
        advice = "sort the lists before this step, or state their order upstream"
        return Gap("promise.constraint", "order", f"in {self} order", given, advice)

    def unsuited_facts(self) -> Iterator[tuple[str, str]]:
        if self.owner.dtype == STRUCT:
            yield "order", "cannot be put in order"

    def no_effect(self) -> str | None:
        return "without a list of two or more values" if _has_no_neighbours(self.owner) else None

    def __str__(self) -> str:
        return str(self.owner.order)


def _has_no_neighbours(column: ColumnSchema) -> bool:
    longest = (layout[-1].max if layout else 1 for layout in layouts_of(column))
    return not column.shape.is_unknown and all(length in (0, 1) for length in longest)


def _compared(items: Numbers | Strings) -> Array | None:
    """Return the positions of the values that are neither null nor NaN; None if all are such."""
    mask = items.validity
    if isinstance(items, Numbers) and items.dtype.is_float:
        is_number = items.values == items.values
        mask = is_number if mask is None else mask & is_number
    return None if mask is None or mask.all() else namespace_of(mask).flatnonzero(mask)


def _example(lists: Lists, at: int) -> str:
    assert isinstance(lists.items, Numbers | Strings)
    kept = _compared(lists.items)
    before = at - 1 if kept is None else int(kept[int((kept < at).sum()) - 1])
    return f"{value_text(lists.items, at)} after {value_text(lists.items, before)}"
