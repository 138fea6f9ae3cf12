"""The interface of every constraint, and what ranges of counts and groups of columns share."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import ClassVar, Generic, Self, TypeVar

from merlin_schema.arrays.column import Array, Column
from merlin_schema.constraints.batch_tests import FoundType, ListTest, ValueTest
from merlin_schema.constraints.descriptions import (
    Evidence,
    Flaw,
    Gap,
    Harm,
    RowEffect,
    Totals,
    Wording,
)
from merlin_schema.constraints.spans import Span, is_above, spans_within
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType
from merlin_schema.model.facts import stated_among, states_any
from merlin_schema.model.schema import Schema
from merlin_schema.model.value_text import span_text

Owner = TypeVar("Owner", ColumnSchema, Schema)

SWAP = "swap them, or remove the wrong one"


class Constraint(Generic[Owner]):
    """One rule on data. Each kind is a subclass, which overrides what bears on it.

    Attributes:
        owner: The column or the table that states it.
        columns: The columns that a table's constraint reads.
        facts: The owner's attributes that state it.
        options: Those that only qualify it, such as `float32_bounds`.
        implied_by: The facts of other kinds that bring it with them.
        rules: The IDs of its findings on data.
        change_rule: The ID of its findings in a diff.
        loss: Whom it breaks when a new schema no longer guarantees it.
    """

    facts: ClassVar[tuple[str, ...]]
    options: ClassVar[tuple[str, ...]] = ()
    implied_by: ClassVar[tuple[str, ...]] = ()
    rules: ClassVar[tuple[str, ...]]
    change_rule: ClassVar[str]
    loss: ClassVar[Harm | None] = None

    def __init__(self, owner: Owner, columns: tuple[str, ...] = ()) -> None:
        self.owner: Owner = owner
        self.columns = columns

    @classmethod
    def of(cls, owner: Owner) -> Sequence[Self]:
        """Return the constraints of this kind that a column or a table states."""
        return [cls(owner)] if states_any(owner, cls.facts + cls.implied_by) else ()

    @property
    def stated(self) -> list[str]:
        """Those of `facts` that are not at their defaults."""
        return stated_among(self.owner, self.facts)

    @property
    def tested_rules(self) -> Sequence[str]:
        """The IDs that data can fail under it as it is stated. A history counts each."""
        return self.rules

    @property
    def counts(self) -> str | None:
        """What a check must count across batches: `rows`, `nulls`, `values` or distinct `keys`."""
        return None

    @property
    def spanning_facts(self) -> list[str]:
        """The facts that only the whole table settles. There are none if each row does."""
        return self.stated if self.counts else []

    def lost_by(self, effect: RowEffect) -> Iterable[str]:
        """Return the facts that need not hold once this has happened to a valid table's rows."""
        return self.spanning_facts if any(effect) else ()

    def applies_to(self, found: DType) -> bool:
        """Return whether a check can apply it to values of this type. If not, it is unchecked."""
        return True

    def value_test(self, fact: str, found: DType) -> ValueTest | None:
        """Return one fact's test for single values of a type, or raise `UnsuitableError`."""
        return None

    def list_tests(self, found: FoundType) -> Iterable[ListTest]:
        """Return the tests for the lists of a column of this type."""
        return ()

    def tolerates(self, failures: int, totals: Totals) -> bool:
        """Return whether so many values may fail its tests."""
        return False

    def failed_end(self, totals: Totals) -> str | None:
        """Return `min` or `max` if a count of the whole table is past that limit."""
        return None

    def wording(self, found: Evidence) -> Wording:
        """Return what a finding of one of its `rules` says."""
        raise NotImplementedError

    def follows_from(self, other: Owner) -> bool:
        """Return whether all data that passes a check against `other` passes this constraint.

        `validate_schemas` and `diff` both ask here. False also stands for "that cannot be shown".
        """
        raise NotImplementedError

    def gap(self, promise: Owner) -> Gap:
        """Return what `validate_schemas` says of a promise that it does not follow from."""
        return Gap("promise.constraint", self.facts[0], f"with {self}")

    def harms_of_loss(self, new: Owner) -> Iterable[Harm]:
        """Return what breaks in code and models that rely on it, when `new` replaces its owner."""
        return [self.loss] if self.loss and not self.follows_from(new) else []

    def flaws(self, schema: Schema) -> Iterable[Flaw]:
        """Return its contradictions and oddities, for lint."""
        return ()

    def unsuited_facts(self) -> Iterable[tuple[str, str]]:
        """Return each fact that the dtype rules out, with words to follow "is int32, which"."""
        return ()

    def no_effect(self) -> str | None:
        """Return words to follow "it has no effect", if no data can break it."""
        return None

    def __str__(self) -> str:
        """Return a column's constraint as `show` lists it, or nothing if that says it elsewhere."""
        return ""


class CountRange(Constraint[Owner]):
    """A count lies between its two `facts`, a minimum and a maximum. `noun` names the count."""

    noun: ClassVar[str]

    @classmethod
    def span(cls, owner: Owner) -> Span:
        """Return the two ends as they are stated."""
        return getattr(owner, cls.facts[0]), getattr(owner, cls.facts[1])

    def end_past(self, count: int) -> str | None:
        """Return `min` or `max` if a count is past that end."""
        low, high = self.span(self.owner)
        return "min" if is_above(low, count) else "max" if is_above(count, high) else None

    def limit_text(self, end: str) -> str:
        """Return one end as words to follow "but"."""
        low, high = self.span(self.owner)
        return f"needs at least {low:,}" if end == "min" else f"may have at most {high:,}"

    def lost_by(self, effect: RowEffect) -> Iterable[str]:
        return self.facts[:1] if self.counts and effect.dropped else ()

    def follows_from(self, other: Owner) -> bool:
        low, high = self.span(other)
        return spans_within((low or 0, high), self.span(self.owner))

    def gap(self, promise: Owner) -> Gap:
        low, high = self.span(self.owner)
        needed = f"with a {self.noun} of {span_text(low or 0, high)}"
        return Gap("promise.constraint", self.facts[0], needed)

    def flaws(self, schema: Schema) -> Iterable[Flaw]:
        low, high = self.span(self.owner)
        if is_above(low, high):
            text = f"has a minimum {self.noun} of {low}, above its maximum of {high}"
            yield Flaw("schema.range", self.facts[0], text, SWAP)


class ColumnGroup(Constraint[Schema]):
    """A rule on several columns. The table's one fact lists groups, and each is a constraint.

    Attributes:
        noun: What lint calls a group.
        lint_rule: The ID of lint's findings on its members.
        cell: What each member must hold in a row, in words.
    """

    noun: ClassVar[str]
    lint_rule: ClassVar[str]
    cell: ClassVar[str]

    @classmethod
    def of(cls, owner: Schema) -> Sequence[Self]:
        return [cls(owner, group) for group in getattr(owner, cls.facts[0])]

    def inputs(self, absent: Collection[str]) -> tuple[str, ...]:
        """Return the columns to test in a file that lacks some declared ones."""
        return self.columns

    def accepts(self, found: FoundType) -> bool:
        """Return whether a member of this type holds a `cell` in each row."""
        raise NotImplementedError

    def failing_rows(self, batch: Mapping[str, Column]) -> tuple[Array, Callable[[int], str]]:
        """Return which rows fail, and what shows a row as an example. A key needs none."""
        raise NotImplementedError

    def member_flaw(self, name: str, fault: str, advice: str = "") -> Flaw:
        """Return the lint finding on one of its columns."""
        text = f"{self} names `{name}`, which {fault}"
        advice = advice or "correct that column, or take it out"
        return Flaw(self.lint_rule, self.facts[0], text, advice, name)

    @property
    def members(self) -> list[ColumnSchema]:
        """Those of its columns that are declared."""
        return [self.owner[name] for name in self.columns if name in self.owner]

    def __str__(self) -> str:
        names = self.columns
        return f"{self.noun} ({', '.join(names[:8])}{', ...' if len(names) > 8 else ''})"
