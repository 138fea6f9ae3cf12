"""Walking two schemas, for one finding on each rule and column."""

from collections.abc import Iterable, Iterator

from merlin_schema import dtypes
from merlin_schema.catalogue import changes
from merlin_schema.constraints.descriptions import BREAKS, Harm, to_data
from merlin_schema.diffing.phrases import Owner, changed_facts
from merlin_schema.diffing.rules import rule_changes
from merlin_schema.diffing.tables import SchemaPair
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.near_names import NearNames
from merlin_schema.report import Finding, Location, Report

# The names under which files keep the lines of the facts that are split or renamed here.
_PLACES = {"levels": "shape", "lengths": "shape", "embedding_sizes": "properties"}


def diff(old: Schema, new: Schema, *, breaking: str | Iterable[str] = BREAKS) -> Report:
    """Return every change between two schemas, each with whom it `breaks`.

    The report is empty exactly when the schemas are equal.

    Args:
        old: The schema that data, code and models were made for.
        new: The one that replaces it. Findings are placed in its file.
        breaking: Which of `data`, `code` and `model` count. A change that breaks one of them is
            an error, and any other is a warning.
    """
    require_schema(old, "old")
    require_schema(new, "new")
    counted = {breaking} if isinstance(breaking, str) else set(breaking)
    if unknown := counted - set(BREAKS):
        raise ValueError(f"a change breaks data, code or model, not {min(map(repr, unknown))}")
    pair = SchemaPair(old, new)
    findings = [
        *_of_facts(old, new, "", pair),
        *(_finding("change.rule", "", *change) for change in rule_changes(old, new)),
        *(
            _finding("change.policy", *c)
            for c in (pair.policies.changes() if pair.policies else ())
        ),
        *_of_columns(old, new, "", pair, unchecked=False),
    ]
    return Report(
        errors=tuple(finding for finding in findings if counted.intersection(finding.breaks)),
        warnings=tuple(finding for finding in findings if counted.isdisjoint(finding.breaks)),
        _of_changes=True,
    )


def _of_columns(
    old: Owner, new: Owner, prefix: str, pair: SchemaPair, unchecked: bool
) -> Iterator[Finding]:
    """Compare the columns of two tables, or the fields of two structs."""
    before, after = _members(old), _members(new)
    added = NearNames([name for name in after if name not in before])
    opaque = isinstance(old, ColumnSchema) and old.dtype == dtypes.struct and not before
    for name, now in after.items():
        path, was = prefix + name, before.get(name)
        if was is None:
            harms = () if unchecked else pair.added(now, opaque)
            message = f"`{path}` was added"
            yield _finding("change.column_added", path, message, harms, now.origin.locate())
        elif was != now:
            dormant = unchecked or was.deprecated or now.deprecated
            harmful = () if unchecked else ("change.presence",) if dormant else None
            yield from _of_facts(was, now, path, pair, harmful)
            yield from _of_columns(was, now, f"{path}.", pair, dormant)
    for name, was in before.items():
        if name not in after:
            path, declared = prefix + name, isinstance(new, Schema) or bool(after)
            harms = () if unchecked else pair.removed(was, declared)
            near = added.nearest(name)
            message = f"`{path}` was removed" + (f", or renamed `{prefix}{near}`" if near else "")
            yield _finding("change.column_removed", path, message, harms, new.origin.locate())


def _members(owner: Owner) -> dict[str, ColumnSchema]:
    return {c.name: c for c in (owner if isinstance(owner, Schema) else owner.fields)}


def _of_facts(
    old: Owner, new: Owner, path: str, pair: SchemaPair, harmful: tuple[str, ...] | None = None
) -> Iterator[Finding]:
    """Compare the facts of two tables or columns. Only `harmful` rules, if named, do harm."""
    changed = changed_facts(old, new)
    rules = pair.table_rules if isinstance(new, Schema) else pair.column_rules
    unknown = changed.keys() - {fact for facts, _ in rules.values() for fact in facts}
    subject = "the table" if isinstance(new, Schema) else f"`{path}`"
    for rule in (entry.id for entry in changes.RULES if entry.id in rules):
        facts, harms_of = rules[rule]
        strange = unknown if rule == "change.other" else ()
        if named := [fact for fact in changed if fact in facts or fact in strange]:
            policies = pair.policies if path or isinstance(new, Schema) else None
            judged = policies.harms(rule, path, harms_of) if policies else None
            harms = list(harms_of(old, new)) if judged is None else judged
            harms += [to_data() for _ in strange]  # A fact under no rule yet may be a constraint.
            harms = harms if harmful is None or rule in harmful else []
            message = f"{subject}: {'; '.join(changed[fact] for fact in named)}"
            location = new.origin.locate(*(_PLACES.get(fact, fact) for fact in named))
            yield _finding(rule, path, message, harms, location)


def _finding(
    rule: str, path: str, message: str, harms: Iterable[Harm], location: Location | None
) -> Finding:
    distinct = list(dict.fromkeys(harms))
    breaks = tuple(kind for kind in BREAKS if any(kind in harm.breaks for harm in distinct))
    advice = "; ".join(harm.advice for harm in distinct)
    return Finding(rule, path, message, advice, location=location, breaks=breaks)
