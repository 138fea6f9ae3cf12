"""The rule that holds a table's keys against another table's."""

from collections.abc import Iterator, Sequence
from typing import Self

from merlin_schema.constraints.batch_tests import FoundType, is_comparable
from merlin_schema.constraints.constraint import ColumnGroup
from merlin_schema.constraints.descriptions import CODE, Evidence, Flaw, Gap, Harm, Wording
from merlin_schema.model.dtype import STRUCT
from merlin_schema.model.rules import ForeignKey
from merlin_schema.model.schema import Schema
from merlin_schema.text import printable


class ForeignKeyConstraint(ColumnGroup):
    """Each key without a null is in another table. A finding's detail is its text."""

    facts, noun, cell = ("foreign_keys",), "the foreign key", "values that can be compared"
    rules, change_rule, lint_rule = ("table.reference",), "change.foreign_key", "schema.key"
    loss = Harm((CODE,), "code may rely on finding each key, as a join does")

    def __init__(self, owner: Schema, key: ForeignKey) -> None:
        super().__init__(owner, key.columns)
        self.key = key

    @classmethod
    def of(cls, owner: Schema) -> Sequence[Self]:
        return [cls(owner, key) for key in dict.fromkeys(owner.foreign_keys)]

    def accepts(self, found: FoundType) -> bool:
        return found.all_null or is_comparable(found.dtype)

    def wording(self, found: Evidence) -> Wording:
        names, table = _listed(self.columns), _listed([self.key.table])
        what = f"the key ({names})" if self.columns[1:] else names
        if lists := [column.name for column in self.members if column.is_list]:
            element = f"an element of {_listed(lists[:1])}"
            what = f"{what}, for {element}," if self.columns[1:] else element
        message = f"{what} is not in {table} ({_listed(self.key.references)}) {found.in_rows}"
        return Wording(message, f"add those keys to {table}, or drop the rows; is it up to date?")

    def follows_from(self, other: Schema) -> bool:
        # A wider key promises nothing of its parts: one null in it exempts the whole row.
        return _meaning(self.key) in map(_meaning, other.foreign_keys)

    def gap(self, promise: Schema) -> Gap:
        needed = f"({', '.join(self.columns)}) to be in {self.key.table}"
        return Gap("promise.constraint", "foreign_keys", needed)

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        for column in self.members:
            if column.dtype == STRUCT:
                yield self.member_flaw(column.name, "is a struct")
        for column in [column for column in self.members if column.is_list][1:]:
            advice = "a key can have one list; give each list a foreign key of its own"
            yield self.member_flaw(column.name, "is a second list", advice)

    def member_flaw(self, name: str, fault: str, advice: str = "") -> Flaw:
        return super().member_flaw(name, fault, advice)._replace(location=self.key._origin.locate())

    def no_effect(self) -> str | None:
        return "with a deprecated column" if any(c.deprecated for c in self.members) else None

    def __str__(self) -> str:
        key = self.key
        target = f"{_listed([key.table])} ({_listed(key.references)})"
        return f"{self.noun} ({_listed(key.columns)}) to {target}"


def _meaning(key: ForeignKey) -> object:
    return key.table, set(zip(key.columns, key.references, strict=True))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{printable(name)}`" for name in names)
