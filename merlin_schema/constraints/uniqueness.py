"""The rules that compare values from different rows: `unique`, distinct counts and unique keys."""

from collections.abc import Iterable, Iterator

from merlin_schema.constraints.batch_tests import FoundType, is_comparable
from merlin_schema.constraints.constraint import ColumnGroup, Constraint, CountRange
from merlin_schema.constraints.descriptions import (
    CODE,
    Evidence,
    Flaw,
    Gap,
    Harm,
    RowEffect,
    Totals,
    Wording,
)
from merlin_schema.constraints.spans import is_above
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import STRUCT, DType
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import is_scalar
from merlin_schema.model.value_text import span_text
from merlin_schema.text import counted


class _Keyed(Constraint[ColumnSchema]):
    def applies_to(self, found: DType) -> bool:
        return is_comparable(found)

    def no_effect(self) -> str | None:
        return "on struct values" if self.owner.dtype == STRUCT else None


class Unique(_Keyed):
    """No value of a column appears twice."""

    facts, counts = ("unique",), "keys"
    rules, change_rule = ("value.unique",), "change.unique"
    loss = Harm((CODE,), "code may rely on it, as a join does")

    def lost_by(self, effect: RowEffect) -> Iterable[str]:
        return self.facts if effect.repeated else ()

    def wording(self, found: Evidence) -> Wording:
        message = f"{found.name} repeats an earlier value {found.in_rows}"
        return Wording(message, "drop the repeats; was some data written twice?")

    def follows_from(self, other: ColumnSchema) -> bool:
        return other.unique

    def gap(self, promise: ColumnSchema) -> Gap:
        return Gap("promise.constraint", "unique", "to be unique")

    def __str__(self) -> str:
        return "unique"


class DistinctCount(_Keyed, CountRange[ColumnSchema]):
    """The distinct values of a column number within a range."""

    facts, noun = ("min_distinct", "max_distinct"), "distinct count"
    rules, change_rule = ("value.distinct",), "change.distinct"

    @property
    def counts(self) -> str | None:
        return "keys" if self.spanning_facts else None

    @property
    def spanning_facts(self) -> list[str]:
        return [fact for fact in self.stated if fact != "min_distinct" or self.owner.min_distinct]

    def applies_to(self, found: DType) -> bool:
        return not self.counts or super().applies_to(found)

    def failed_end(self, totals: Totals) -> str | None:
        return self.end_past(totals.distinct)

    def wording(self, found: Evidence) -> Wording:
        values, end = counted(found.totals.distinct, "distinct value"), found.detail
        message = f"{found.name} has {values}, but {self.limit_text(end)}"
        return Wording(message, "if the vocabulary changed, move the limit", f"{end}_distinct")

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        yield from super().flaws(schema)
        column = self.owner
        allowed = column.allowed_values if column.min_allowed_fraction == 1 else None
        if allowed is not None and is_above(column.min_distinct, len(allowed)):
            text = f"needs {column.min_distinct} distinct values, but allows only {len(allowed)}"
            advice = "lower the count, or allow more values"
            yield Flaw("schema.range", "min_distinct", text, advice)

    def __str__(self) -> str:
        return f"distinct {span_text(*self.span(self.owner))}"


class UniqueKey(ColumnGroup):
    """The values of some columns, taken together, never repeat."""

    facts, counts, noun, cell = ("unique_keys",), "keys", "the unique key", "a single value"
    rules, change_rule, lint_rule = ("table.unique",), "change.unique", "schema.key"

    def accepts(self, found: FoundType) -> bool:
        return not found.dims and (found.all_null or is_comparable(found.dtype))

    def wording(self, found: Evidence) -> Wording:
        message = f"the key ({found.detail}) repeats that of an earlier row {found.in_rows}"
        return Wording(message, "drop the repeats, or add a column to the key")

    def follows_from(self, other: Schema) -> bool:
        def can_be_keyed(name: str) -> bool:
            theirs, ours = other.get(name), self.owner.get(name)
            if theirs is None or ours is None or theirs.deprecated or ours.deprecated:
                return False
            return is_scalar(theirs.shape) and theirs.dtype != STRUCT

        if set(self.columns) in map(set, other.unique_keys):
            return True
        return self._has_unique_part(other) and all(map(can_be_keyed, self.columns))

    def _has_unique_part(self, other: Schema) -> bool:
        if any(name in other and other[name].unique for name in self.columns):
            return True
        return any(map(set(self.columns).issuperset, other.unique_keys))

    def gap(self, promise: Schema) -> Gap:
        return Gap("promise.constraint", "unique_keys", f"({', '.join(self.columns)}) to be unique")

    def harms_of_loss(self, new: Schema) -> Iterator[Harm]:
        if not self._has_unique_part(new):
            yield Harm((CODE,), "code may rely on the old key, as a join does")

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        for column in self.members:
            if column.is_list or column.dtype == STRUCT:
                yield self.member_flaw(
                    column.name, "is a list" if column.is_list else "is a struct"
                )

    def no_effect(self) -> str | None:
        return "with a deprecated column" if any(c.deprecated for c in self.members) else None
