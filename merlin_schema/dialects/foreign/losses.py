"""What an export may state, and what it lost.

Losses are found by reading the file back, so a fact that a writer does not know is reported too.
"""

from collections.abc import Iterator
from typing import Any

from merlin_schema.constraints import unsuited_facts
from merlin_schema.constraints.guarantees import guaranteed
from merlin_schema.diffing.phrases import changed_facts
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.dtype import integer_limits
from merlin_schema.model.facts import unstated
from merlin_schema.model.renaming import expressions_of
from merlin_schema.model.schema import Schema
from merlin_schema.report import Finding, Location
from merlin_schema.text import printable, shortened

_ADVICE = "keep the original as the source of the contract"


def enforced(schema: Schema) -> Schema:
    """Return the facts that every valid row meets, so that no export refuses a valid row."""
    strict = guaranteed(schema)
    return Schema(map(_enforced, strict), **strict.stated_facts())


def _enforced(column: ColumnSchema) -> ColumnSchema:
    if column.deprecated:  # It is not checked, so only what describes it stays.
        fields = [_enforced(field.with_facts(deprecated=True)) for field in column.fields]
        bare = ColumnSchema(
            column.name,
            column.tags,
            dtype=column.dtype,
            dims=[None] * (1 + len(column.shape.list_dims)),
        )
        return bare.with_facts(
            description=column.description, fields=fields, deprecated=True, optional=True
        )
    gone = [fact for fact, _ in unsuited_facts(column)]
    gone += ["allowed_values"] * (column.min_allowed_fraction < 1)
    facts: dict[str, Any] = unstated(gone) | {"fields": map(_enforced, column.fields)}
    return column.with_facts(**facts)


def losses(schema: Schema, written: Schema) -> Iterator[Finding]:
    """Yield a finding for each fact in which a schema differs from what was written of it."""
    ours, theirs = columns_by_path(schema), columns_by_path(written)
    for fact, phrase in changed_facts(schema, written).items():
        yield lost("", f"in the export, {phrase}", schema.origin.locate(fact))
    for path, column in ours.items():
        name = ".".join(path)
        if path not in theirs:
            yield lost(name, f"the export lacks `{name}`", column.origin.locate())
            continue
        for fact, phrase in changed_facts(column, theirs[path]).items():
            if not _is_said_by_dtype(fact, column, theirs[path]):
                yield lost(name, f"in the export of `{name}`, {phrase}", column.origin.locate(fact))
    rules = {rule.name: rule for rule in written.rules}
    for rule in schema.rules:
        if (now := rules.get(rule.name)) is None:
            yield lost("", f"the export lacks the rule `{rule.name}`", rule._origin.locate())
        elif now != rule:
            texts = " where ".join(f"`{shortened(t, 200)}`" for t in expressions_of(now).values())
            bare = ", without its description" * (now.description != rule.description)
            message = f"in the export, the rule `{rule.name}` is {texts}{bare}"
            yield lost("", message, rule._origin.locate())
    for policy in schema.policies:
        if policy not in written.policies:
            message = f"the export lacks the policy for `{policy.rule}`"
            yield lost(policy.column or "", message, policy._origin.locate())


def _is_said_by_dtype(fact: str, column: ColumnSchema, written: ColumnSchema) -> bool:
    """Return whether a bound that is gone was the limit of an integer type that is still there."""
    if fact not in ("min", "max") or not column.dtype.is_integer or column.open_width:
        return False
    limit = integer_limits(column.dtype)[fact == "max"]
    is_gone = getattr(written, fact) is None and written.dtype == column.dtype
    return is_gone and getattr(column, fact) == limit


def lost(column: str, message: str, location: Location | None) -> Finding:
    """Return the finding for one loss."""
    return Finding("convert.lost", column, printable(message), _ADVICE, location=location)
