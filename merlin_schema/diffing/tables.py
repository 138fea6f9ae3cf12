"""The changes that depend on the whole table: its facts, and which columns must be present."""

from collections.abc import Iterable
from functools import cached_property

from merlin_schema.constraints import TABLE_KINDS, constraints_of
from merlin_schema.constraints.descriptions import to_data, to_readers
from merlin_schema.diffing.columns import (
    COLUMN_RULES,
    Harms,
    Rules,
    constraint_rules,
    harmless,
    uninterpreted,
)
from merlin_schema.diffing.policies import PolicyPair
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.environments import environments_of, is_in_environment, is_required
from merlin_schema.model.schema import Schema


class SchemaPair:
    """Two versions of a schema, with the rules that need to see both whole."""

    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new = old, new
        self.policies = PolicyPair(old, new) if old.policies or new.policies else None

    @property
    def table_rules(self) -> Rules:
        """The rule that each fact of the table falls under, with what gives its harms."""
        return constraint_rules(TABLE_KINDS) | {
            "change.environment": (("default_environments", "environments"), self._defaults),
            "change.undeclared": (("allow_undeclared",), _undeclared),
            "change.drift": (("min_row_ratio", "max_row_ratio"), harmless),
            "change.metadata": (
                ("name", "version", "description", "owner", "properties"),
                harmless,
            ),
            "change.other": (("unevaluated", "tfmd_fields"), uninterpreted),
        }

    @cached_property
    def column_rules(self) -> Rules:
        """The same for a column's facts, with those that say whether it must be there."""
        return COLUMN_RULES | {
            "change.presence": (("optional", "deprecated"), self._presence),
            "change.environment": (("in_environments", "not_in_environments"), self._environments),
        }

    @cached_property
    def _known(self) -> tuple[set[str], set[str]]:
        return environments_of(self.old), environments_of(self.new)

    @cached_property
    def _keyed(self) -> set[str]:
        return {name for key in self.new.unique_keys for name in key}

    @cached_property
    def _grouped(self) -> set[str]:
        return {name for constraint in constraints_of(self.new) for name in constraint.columns}

    def added(self, column: ColumnSchema, to_opaque_struct: bool) -> Harms:
        """Yield the harms of a new column."""
        if to_opaque_struct:
            yield to_data("existing data may have any fields in this struct")
        elif is_required(column):
            yield to_data("existing data lacks it, so make it optional until it is filled in")

    def removed(self, column: ColumnSchema, among_declared: bool) -> Harms:
        """Yield the harms of a lost column. A struct with no declared field left may hold any."""
        if among_declared and not self.new.allow_undeclared:
            yield to_data("existing data has it, and undeclared columns are forbidden")
        if self.old.get(column.name) is column and column.name in self._grouped:
            yield to_data("a key, group or rule still names it")
        if not column.deprecated:
            yield to_readers("deprecate it first, until nothing reads it")

    def _presence(self, old: ColumnSchema, new: ColumnSchema) -> Harms:
        if not new.deprecated and (old.deprecated or (old.optional and not new.optional)):
            yield to_data()
        if not old.deprecated and (new.deprecated or (new.optional and not old.optional)):
            yield to_readers("code and models must manage without it")
        if new.deprecated and self.new.get(new.name) is new and new.name in self._keyed:
            yield to_data("a key names it, and can no longer be checked")

    def _environments(self, old: ColumnSchema, new: ColumnSchema) -> Harms:
        def moved(environments: set[str], into: bool) -> str:
            return ", ".join(
                repr(name)
                for name in sorted(environments)
                if is_in_environment(new, self.new, name) == into
                and is_in_environment(old, self.old, name) != into
            )

        if is_required(new) and (names := moved(self._known[0], into=True)):
            yield to_data(f"existing data for {names} may lack what it now needs")
        if is_required(old) and (names := moved(self._known[1], into=False)):
            yield to_readers(f"code and models for {names} must manage with less")

    def _defaults(self, old: Schema, new: Schema) -> Harms:
        if gone := self._known[0] - self._known[1]:
            yield to_data(f"a check for {', '.join(map(repr, sorted(gone)))} can no longer run")
        if old.default_environments != new.default_environments:
            yield from self._following_defaults(old, new)

    def _following_defaults(
        self, old: Iterable[ColumnSchema], new: Iterable[ColumnSchema]
    ) -> Harms:
        before = {column.name: column for column in old}
        for now in new:
            if (was := before.get(now.name)) is None or was.deprecated or now.deprecated:
                continue
            own = [(c.in_environments, c.not_in_environments) for c in (was, now)]
            if own[0] == own[1]:  # Otherwise the column has a finding of its own.
                yield from self._environments(was, now)
            yield from self._following_defaults(was.fields, now.fields)


def _undeclared(old: Schema, new: Schema) -> Harms:
    if not new.allow_undeclared:
        yield to_data()
