"""Limits on null rows, and on nulls inside lists."""

from collections.abc import Iterable, Iterator, Sequence

from merlin_schema.constraints.batch_tests import FoundType, ListTest
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.descriptions import (
    Evidence,
    Flaw,
    Gap,
    Harm,
    RowEffect,
    Totals,
    Wording,
    needed_share,
    to_readers,
)
from merlin_schema.constraints.spans import is_above
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import is_scalar
from merlin_schema.text import counted

_UPSTREAM = "fill or drop the nulls before this step, or rule them out upstream"
_NEW_NULLS = to_readers("fill or drop the nulls before code and models see them")


class NonNullShare(Constraint[ColumnSchema]):
    """At least a share of the rows are not null. With a share of 1, each row settles it."""

    facts, counts = ("min_non_null_fraction",), "nulls"
    rules, change_rule = ("value.null",), "change.null"

    def __init__(self, owner: ColumnSchema) -> None:
        super().__init__(owner)
        self._share = owner.min_non_null_fraction

    @property
    def spanning_facts(self) -> list[str]:
        return self.stated if self._share < 1 else []

    def lost_by(self, effect: RowEffect) -> Sequence[str]:
        return self.facts if effect.padded else self.spanning_facts if any(effect) else ()

    def tolerates(self, failures: int, totals: Totals) -> bool:
        cells, nulls = totals.cells, totals.nulls
        return not nulls or (self._share < 1 and (cells - nulls) / cells >= self._share)

    def wording(self, found: Evidence) -> Wording:
        needed = needed_share(self._share, "must have a value")
        message = f"{found.name} is null {found.in_rows}{needed}"
        return Wording(message, "fill or drop those rows, or allow more nulls")

    def follows_from(self, other: ColumnSchema) -> bool:
        return other.min_non_null_fraction >= self._share

    def gap(self, promise: ColumnSchema) -> Gap:
        given = f"promises {NonNullShare(promise)}" if self.of(promise) else "allows nulls"
        needed = "without nulls" if self._share == 1 else str(self)
        return Gap("promise.null", self.facts[0], needed, given, _UPSTREAM)

    def harms_of_loss(self, new: ColumnSchema) -> Iterable[Harm]:
        return [_NEW_NULLS] if new.nullable and self._share == 1 else []

    def __str__(self) -> str:
        return "not null" if self._share == 1 else f"{self._share * 100:g}% not null"


class NonNullCount(Constraint[ColumnSchema]):
    """At least so many rows are not null."""

    facts, counts = ("min_non_null_count",), "nulls"
    rules, change_rule = ("value.count",), "change.null"

    def __init__(self, owner: ColumnSchema) -> None:
        super().__init__(owner)
        self._least = owner.min_non_null_count

    def lost_by(self, effect: RowEffect) -> Sequence[str]:
        return self.facts if effect.dropped else ()

    def failed_end(self, totals: Totals) -> str | None:
        return "min" if totals.cells - totals.nulls < self._least else None

    def wording(self, found: Evidence) -> Wording:
        filled = counted(found.totals.cells - found.totals.nulls, "row")
        message = f"{found.name} has a value in {filled}, but needs {self._least:,}"
        return Wording(message, "is the column still being filled?")

    def follows_from(self, other: ColumnSchema) -> bool:
        return other.min_non_null_count >= self._least

    def gap(self, promise: ColumnSchema) -> Gap:
        needed = f"not null in {self._least} or more rows"
        given = f"promises {promise.min_non_null_count}"
        return Gap("promise.null", self.facts[0], needed, given, _UPSTREAM)

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        least, most = self._least, schema.max_rows
        if is_above(least, most) and schema.get(self.owner.name) is self.owner:
            text = f"needs {least} rows that are not null, but the table has at most {most}"
            yield Flaw("schema.range", self.facts[0], text, "lower the count, or allow more rows")

    def __str__(self) -> str:
        return f"at least {self._least} not null"


class NoNullElements(Constraint[ColumnSchema]):
    """No list holds a null value or a null inner list."""

    facts, rules, change_rule = ("allow_null_elements",), ("list.null_element",), "change.null"
    loss = _NEW_NULLS

    def list_tests(self, found: FoundType) -> Iterator[ListTest]:
        yield ListTest(
            "list.null_element",
            lambda lists: None if lists.items.validity is None else ~lists.items.validity,
            lambda lists, at: "null",
            of_items=True,
            holds_without_nulls=True,
            passes=lambda items: None not in items,
        )

    def wording(self, found: Evidence) -> Wording:
        message = f"{found.name} has a null inside a list {found.in_rows}"
        return Wording(message, "fill or drop the null elements, or allow them")

    def follows_from(self, other: ColumnSchema) -> bool:
        return not other.allow_null_elements or is_scalar(other.shape)

    def gap(self, promise: ColumnSchema) -> Gap:
        return Gap("promise.null", self.facts[0], "without null elements", "allows them", _UPSTREAM)

    def no_effect(self) -> str | None:
        return "on a scalar" if is_scalar(self.owner.shape) else None

    def __str__(self) -> str:
        return "no null elements"
