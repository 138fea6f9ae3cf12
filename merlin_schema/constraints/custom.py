"""A schema's own rules, in the expression language. That is imported only to compile one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.column import Array
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.descriptions import (
    CODE,
    Evidence,
    Flaw,
    Gap,
    Harm,
    RowEffect,
    Wording,
)
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import is_text
from merlin_schema.model.environments import environments_of, is_in_environment
from merlin_schema.model.renaming import expressions_of, rule_columns
from merlin_schema.model.rules import Rule
from merlin_schema.model.schema import Schema
from merlin_schema.near_names import NearNames
from merlin_schema.text import printable, shortened

if TYPE_CHECKING:
    from merlin_schema.expressions import Computed, Expression

FoundTypes = Mapping[str, pa.DataType]


class CompiledRule(NamedTuple):
    """A rule's `each_row` or `table`, its `where`, and each column of its `group_by`."""

    test: "Expression"
    where: "Expression | None"
    keys: tuple["Expression", ...]

    def failing_rows(
        self, evaluate: "Callable[[Expression], Computed]"
    ) -> tuple[Array, Array | None]:
        """Return the rows that fail a row rule, and those of them that cannot be computed."""
        from merlin_schema.expressions.values import both, either

        result, selected, failed = evaluate(self.test), None, None
        if self.where:
            where = evaluate(self.where)
            selected, failed = where.rows_with(True), where.failed
        if result.failed is not None:
            failed = either(failed, both(result.failed, selected))
        return either(both(result.rows_with(False), selected), failed), failed


class RuleError(ValueError):
    """A rule's mistake, at an offset in the text of one of its attributes if it has one."""

    def __init__(self, attribute: str, message: str, help: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.attribute, self.help, self.offset = attribute, help, offset


class CustomRule(Constraint[Schema]):
    """A condition on each row, or on aggregates of the table or of its groups.

    Attributes:
        id: The ID of its findings.
    """

    facts, rules, change_rule = ("rules",), ("custom.NAME",), "change.rule"
    loss = Harm((CODE,), "code may rely on the rule")

    def __init__(self, owner: Schema, rule: Rule) -> None:
        self.owner, self.rule, self.id = owner, rule, f"custom.{rule.name}"

    @classmethod
    def of(cls, owner: Schema) -> Sequence[Self]:
        return [cls(owner, rule) for rule in owner.rules]

    @property
    def tested_rules(self) -> list[str]:
        return [self.id]

    @cached_property
    def columns(self) -> tuple[str, ...]:  # type: ignore[override]
        """The columns that it names. Finding them imports the parser."""
        return rule_columns(self.rule)

    @property
    def counts(self) -> str | None:
        return None if self.rule.table is None else "aggregates"

    @property
    def attribute(self) -> str:
        """Which of `each_row` and `table` it states."""
        return "table" if self.counts else "each_row"

    def lost_by(self, effect: RowEffect) -> Iterable[str]:
        is_lost = any(effect) if self.counts else effect.padded and not self._passes_nulls()
        return self.facts if is_lost else ()

    def _passes_nulls(self) -> bool:
        from merlin_schema.constraints.implication import row_rule_follows
        from merlin_schema.expressions import Range

        nulls, condition = dict.fromkeys(self.columns, Range.of_nulls()), self._typed_condition()
        return condition is not None and row_rule_follows(condition, (), nulls)

    def compiled(self, found: FoundTypes | None = None) -> CompiledRule:
        """Return its expressions for data of these types, or for any that meets the schema.

        Raises:
            RuleError: It has a mistake, or does not suit the types.
        """
        from merlin_schema.sql import quoted

        keys = []
        for name in self.rule.group_by:
            if name not in self.owner:
                near = NearNames(self.owner.keys()).nearest(name)
                advice = f"did you mean `{near}`?" if near else "declare it, or take it out"
                if not {*name}.isdisjoint(",(:"):
                    advice = 'it takes only names of columns, and several as ["a", "b"]'
                raise RuleError("group_by", f"there is no column {shortened(name)!r}", advice)
            keys.append(self._compiled("group_by", quoted(name), found))
            if keys[-1].type.kind in ("list", "struct", "other"):
                message = f"{shortened(name)!r} does not hold a single value in each row"
                raise RuleError("group_by", message, "group by another column")
        texts = expressions_of(self.rule)
        trees = {name: self._compiled(name, text, found) for name, text in texts.items()}
        return CompiledRule(trees[self.attribute], trees.get("where"), tuple(keys))

    def _compiled(self, attribute: str, text: str, found: FoundTypes | None) -> "Expression":
        from merlin_schema.expressions import compile_expression
        from merlin_schema.sql import ExpressionError

        try:
            return compile_expression(
                text,
                _with_possible_lists_untyped(self.owner, text) if found is None else self.owner,
                found=found,
                condition=attribute != "group_by",
                aggregates=attribute == "table",
                group_by=self.rule.group_by,
            )
        except ExpressionError as error:
            raise RuleError(attribute, error.message, error.help, error.start) from None

    def refuse_own_orders(self, fields: Sequence[pa.Field]) -> None:
        """Raise `RuleError` if it orders a column that is an ordered categorical in the data."""
        from merlin_schema.expressions.orderings import refuse_own_orders
        from merlin_schema.sql import ExpressionError

        for attribute, text in expressions_of(self.rule).items():
            try:
                refuse_own_orders(text, (field for field in fields if field.name in self.columns))
            except ExpressionError as error:
                raise RuleError(attribute, error.message, error.help, error.start) from None

    def wording(self, found: Evidence) -> Wording:
        rule, detail = self.rule, found.detail
        text = f"`{_one_line(getattr(rule, self.attribute))}`"
        where = "" if rule.where is None else f" where `{_one_line(rule.where)}`"
        advice = rule.description or "correct the data, or change the rule"
        if detail:
            return Wording(f"{text}{where} {detail}", advice, self.attribute)
        verb = "cannot be computed" if self.counts else "fails"
        return Wording(f"{text}{where} {verb} {found.in_rows}", advice, self.attribute)

    def is_stated_by(self, other: Schema) -> bool:
        """Return whether `other` has this very rule, under any name, on like columns."""
        return _meaning(self.rule) in map(_meaning, other.rules) and self._reads_alike(other)

    def _reads_alike(self, other: Schema) -> bool:
        """Return whether `other` gives it the same values, in each environment where it runs."""
        ours, environments = self.owner, environments_of(self.owner) | environments_of(other)
        return all(
            is_read_alike(ours[name], other[name])
            and all(
                is_in_environment(ours[name], ours, e) <= is_in_environment(other[name], other, e)
                for e in environments
            )
            if name in ours and name in other
            else name not in ours and name not in other
            for name in self.columns
        )

    def follows_from(self, other: Schema) -> bool:
        if self.is_stated_by(other):
            return True
        if self.counts or not (self._reads_alike(other) and (condition := self._typed_condition())):
            return False
        from merlin_schema.constraints.implication import declared_range, row_rule_follows

        environments = environments_of(other)

        def is_always_read(name: str) -> bool:
            column = other.get(name)
            if column is None or column.deprecated:
                return False
            return all(is_in_environment(column, other, e) for e in environments)

        premises = [
            stated
            for theirs in CustomRule.of(other)
            if not theirs.counts
            and all(map(is_always_read, set(theirs.columns) - set(self.columns)))
            and (stated := theirs._typed_condition())
        ]
        if any(other[name].deprecated for name in self.columns):
            return False
        ranges = {
            name: found
            for name in filter(is_always_read, self.columns)
            if (found := declared_range(other[name]))
        }
        return row_rule_follows(condition, premises, ranges)

    def _typed_condition(self) -> "tuple[Expression, Expression | None] | None":
        """Return its test and its `where`, if the schema alone settles their types."""
        try:
            test, where, _ = self.compiled()
        except RuleError:
            return None
        return (test, where) if test.is_typed and (where is None or where.is_typed) else None

    def gap(self, promise: Schema) -> Gap:
        return Gap("promise.constraint", "rules", f"{self} to hold")

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        try:
            self.compiled()
        except RuleError as error:
            text = f"`{error.attribute}` of {self}: {error}"
            if error.offset is not None and error.attribute not in self.rule._origin.spellings:
                text += f", at character {error.offset + 1}"  # No file shows the place.
            place = self.rule._origin.locate_in(error.attribute, error.offset or 0)
            yield Flaw("schema.expression", "rules", text, error.help, location=place)
        else:
            yield from self._joined_comments()
        for name in self.columns:
            if name in schema and schema[name].deprecated:
                text = f"{self} has no effect, as `{name}` is deprecated and so is not read"
                place = self.rule._origin.locate()
                yield Flaw("schema.no_effect", "rules", text, "remove it", name, place)

    def _joined_comments(self) -> Iterator[Flaw]:
        """A file's adjacent strings join without a line break, so a comment runs on."""
        from merlin_schema.sql import line_comments

        for attribute, text in expressions_of(self.rule).items():
            for start, end in line_comments(text):
                first, last = (self.rule._origin.locate_in(attribute, at) for at in (start, end))
                if first and last and first.line != last.line:
                    fault = f"`{attribute}` of {self}: this comment also hides the next line"
                    yield Flaw("schema.expression", "rules", fault, r"end it with \n", "", first)

    def __str__(self) -> str:
        return f"the rule `{self.rule.name}`"


def is_read_alike(one: ColumnSchema, other: ColumnSchema) -> bool:
    """Return whether expressions get the same values from data under either declaration."""

    def computed_as(column: ColumnSchema) -> object:
        dtype = column.dtype  # All narrower integers are computed as int64.
        is_widened = dtype.is_integer and dtype != dtypes.uint64
        fields = {field.name: computed_as(field) for field in column.fields}
        return is_widened or dtype, len(column.shape.list_dims), fields, column.deprecated

    return computed_as(one) == computed_as(other)


def _meaning(rule: Rule) -> object:
    from merlin_schema.sql import one_line

    texts = {attribute: one_line(text) for attribute, text in expressions_of(rule).items()}
    return texts, set(rule.group_by), max(rule.min_group_rows, 1)


def _one_line(text: str) -> str:
    from merlin_schema.sql import one_line

    return shortened(printable(one_line(text)), 200)


def _with_possible_lists_untyped(schema: Schema, text: str) -> list[ColumnSchema]:
    """Only data shows whether a column of unknown shape holds the lists that a text takes."""
    from merlin_schema.sql import parse

    calls = (t for t in parse(text).parts() if t.kind == "call" and t.arguments)
    uses = {(call.text.partition("_")[0], call.arguments[0][:2]) for call in calls}

    def may_be_list(column: ColumnSchema) -> bool:
        names = ("[]", "list") if is_text(column.dtype) else ("[]", "list", "len", "length")
        return column.shape.is_unknown and any((n, ("column", column.name)) in uses for n in names)

    return [ColumnSchema(column.name) if may_be_list(column) else column for column in schema]
