"""Is a schema coherent?"""

from collections.abc import Iterator

from merlin_schema import dtypes
from merlin_schema.catalogue import RULES
from merlin_schema.constraints import constraints_of, unsuited_facts
from merlin_schema.constraints.constraint import SWAP, ColumnGroup
from merlin_schema.constraints.descriptions import Flaw
from merlin_schema.constraints.spans import is_above
from merlin_schema.linting.no_effect import ineffective_facts
from merlin_schema.linting.policies import policy_findings
from merlin_schema.linting.spelling import is_unknown_zone, tags_meant_by, zone_near
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags
from merlin_schema.model.tfmd_fields import (
    UNEVALUATED_HELP,
    has_version_comparator,
    undefined_domain,
)
from merlin_schema.near_names import NearNames
from merlin_schema.report import Finding, Report
from merlin_schema.text import printable, shortened

_REMOVE = "state what it needs, or remove it"


def lint(schema: Schema) -> Report:
    """Return a schema's contradictions as errors, and its oddities as warnings.

    For a loaded schema, the warnings include what the reader noticed in the file.
    """
    require_schema(schema)
    columns = [(".".join(path), column) for path, column in columns_by_path(schema).items()]
    flaws = [(path, c, flaw) for path, c in columns for flaw in _column_flaws(c, schema)]
    flaws += [(flaw.column, schema[flaw.column], flaw) for flaw in _item_id_flaws(schema)]
    findings = [
        Finding(f.rule, path, f"`{path}` {f.text}", f.help, location=column.origin.locate(f.fact))
        for path, column, f in flaws
    ]
    findings += [
        Finding(
            f.rule, f.column, f.text, f.help, location=f.location or schema.origin.locate(f.fact)
        )
        for f in _table_flaws(schema)
    ]
    findings += policy_findings(schema) if schema.policies else ()
    errors = [finding for finding in findings if RULES[finding.rule].severity == "error"]
    warnings = [finding for finding in findings if RULES[finding.rule].severity != "error"]
    # A selection keeps the origin of the whole file, with remarks on columns that it left out.
    present = {"", *(path for path, _ in columns)}
    noticed = [finding for finding in schema.origin.findings if finding.column in present]
    told = {finding.column for finding in noticed if finding.rule == "schema.unevaluated"}
    owners: list[tuple[str, Schema | ColumnSchema]] = [("", schema), *columns]
    for path, owner in owners:
        warnings += _unevaluated(owner, path) if path not in told else ()
    return Report(errors=_by_line(errors), warnings=_by_line(noticed + warnings))


def _unevaluated(owner: Schema | ColumnSchema, path: str) -> Iterator[Finding]:
    whose, location = f" of `{path}`" if path else "", owner.origin.locate("unevaluated")
    for text in owner.unevaluated:
        message = printable(f"`{shortened(text)}`{whose} cannot be evaluated")
        yield Finding("schema.unevaluated", path, message, UNEVALUATED_HELP, location=location)


def _by_line(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (f.location and f.location.line) or 0))


def _column_flaws(column: ColumnSchema, schema: Schema) -> Iterator[Flaw]:
    for constraint in constraints_of(column):
        yield from constraint.flaws(schema)
    if (domain := undefined_domain(column)) is not None:
        text = f"refers to the shared domain `{domain}`, which is not defined"
        advice = "define it at the top level of the file, or correct the name"
        yield Flaw("schema.undefined_domain", "domain_name", text, advice)
    for fact, reason in unsuited_facts(column):
        text, advice = f"is {column.dtype}, which {reason}", "change the constraint or the dtype"
        yield Flaw("schema.constraint_type", fact, text, advice)
    for name in column.in_environments:
        if name in column.not_in_environments:
            text = f"is both in the environment `{name}` and not in it"
            advice = "keep the one that you mean"
            yield Flaw("schema.environment", "not_in_environments", text, advice)
    yield from _misspellings(column)
    if column.dtype == dtypes.unknown:
        advice = "state one; until then, data of any type passes"
        yield Flaw("schema.no_type", "dtype", "has no dtype", advice)
    if column.dtype.is_float and Tags.CATEGORICAL in column.tags:
        text = "is a float, but is tagged as categorical"
        advice = "declare an integer dtype, or tag it as continuous"
        yield Flaw("schema.categorical_float", "tags", text, advice)
    for fact, why in ineffective_facts(column):
        yield Flaw("schema.no_effect", fact, f"states `{fact}`, which has no effect {why}", _REMOVE)


def _misspellings(column: ColumnSchema) -> Iterator[Flaw]:
    if (zone := column.dtype.zone) and is_unknown_zone(zone):
        advice = "write a name such as Europe/Paris, or an offset such as +01:00"
        advice = f"did you mean `{near}`?" if (near := zone_near(zone)) else advice
        text = f"has the time zone `{zone}`, which is not known"
        yield Flaw("schema.time_zone", "dtype", text, advice)
    for tag in column.tags:
        meant = tags_meant_by(tag) if isinstance(tag, str) else ()
        if any(standard not in column.tags for standard in meant):
            names = " and ".join(f"`{standard.value}`" for standard in meant)
            advice = f"did you mean {names}{', as separate tags' if len(meant) > 1 else ''}?"
            text = f"has the tag `{tag}`, which is not a standard one but looks like it"
            yield Flaw("schema.tag_spelling", "tags", text, advice)


def _item_id_flaws(schema: Schema) -> Iterator[Flaw]:
    ids = [column.name for column in schema if Tags.ITEM_ID in column.tags]
    for name in ids[1:]:
        text = f"is tagged as the item id, and so is `{ids[0]}`"
        advice = "models expect one; remove the tag `id` from the others"
        yield Flaw("schema.item_ids", "tags", text, advice, name)


def _table_flaws(schema: Schema) -> Iterator[Flaw]:
    declared = NearNames(schema.keys())
    for constraint in constraints_of(schema):
        for name in constraint.columns:
            if name not in schema and isinstance(constraint, ColumnGroup):
                near = declared.nearest(name)
                advice = f"did you mean `{near}`?" if near else "declare it, or take it out"
                yield constraint.member_flaw(name, "is not declared", advice)
        yield from constraint.flaws(schema)
        if why := constraint.no_effect():
            text = f"{constraint} has no effect {why}"
            yield Flaw("schema.no_effect", constraint.facts[0], text, _REMOVE)
    if is_above(low := schema.min_row_ratio, high := schema.max_row_ratio):
        text = f"the table's least ratio of rows, {low}, is above its greatest, {high}"
        yield Flaw("schema.range", "min_row_ratio", text, SWAP)
    if has_version_comparator(schema):
        text = "`num_examples_version_comparator` has no effect on checks or on drift"
        yield Flaw("schema.no_effect", "tfmd_fields", text, _REMOVE)
