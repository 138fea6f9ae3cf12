"""Is a schema coherent?"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from merlin_schema import dtypes
from merlin_schema.catalogue import RULES
from merlin_schema.linting.near_names import NearNames
from merlin_schema.linting.no_effect import ineffective_facts, ineffective_table_facts
from merlin_schema.linting.spelling import is_unknown_zone, tags_meant_by, zone_near
from merlin_schema.linting.suitability import pattern_fault, unsuited_facts
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.embeddings import cardinality_of
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags
from merlin_schema.model.tfmd_fields import undefined_domain
from merlin_schema.model.value_text import bound_text
from merlin_schema.model.values import kind_of
from merlin_schema.report import Finding, Report

_SWAP = "swap them, or remove the wrong one"
_REMOVE = "state what it needs, or remove it"


def lint(schema: Schema) -> Report:
    """Return a schema's contradictions as errors, and its oddities as warnings.

    For a loaded schema, the warnings include what the reader noticed in the file.
    """
    require_schema(schema)
    subjects = list(_subjects(schema))
    findings = [
        finding
        for subject in subjects
        for inspect in (_ranges, _constraints, _spellings, _oddities)
        for finding in inspect(subject)
    ]
    findings += [*_row_counts(schema), *_groups(schema), *_item_ids(schema), *_no_effect(schema)]
    errors = [finding for finding in findings if RULES[finding.rule].severity == "error"]
    warnings = [finding for finding in findings if RULES[finding.rule].severity != "error"]
    # A selection keeps the origin of the whole file, with remarks on columns that it left out.
    present = {"", *(subject.path for subject in subjects)}
    noticed = [finding for finding in schema.origin.findings if finding.column in present]
    return Report(errors=_by_line(errors), warnings=_by_line(noticed + warnings))


@dataclass(frozen=True)
class _Subject:
    """A column or a struct's field, under its dotted name."""

    path: str
    column: ColumnSchema

    def finding(self, rule: str, fact: str, predicate: str, advice: str) -> Finding:
        location = self.column.origin.locate(fact)
        return Finding(rule, self.path, f"`{self.path}` {predicate}", advice, location=location)


def _subjects(columns: Iterable[ColumnSchema], prefix: str = "") -> Iterator[_Subject]:
    for column in columns:
        yield _Subject(prefix + column.name, column)
        yield from _subjects(column.fields, f"{prefix}{column.name}.")


def _by_line(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (f.location and f.location.line) or 0))


def _above(low: Any, high: Any) -> bool:
    return low is not None and high is not None and bool(low > high)


def _ranges(subject: _Subject) -> Iterator[Finding]:
    column = subject.column
    if _above(column.min, column.max):
        low, high = bound_text(column, column.min), bound_text(column, column.max)
        fault = f"has a minimum of {low}, above its maximum of {high}"
        yield subject.finding("schema.range", "min", fault, _SWAP)
    for fact, noun in (("string_length", "string length"), ("distinct", "distinct count")):
        low, high = getattr(column, f"min_{fact}"), getattr(column, f"max_{fact}")
        if _above(low, high):
            fault = f"has a minimum {noun} of {low}, above its maximum of {high}"
            yield subject.finding("schema.range", f"min_{fact}", fault, _SWAP)
    allowed = column.allowed_values if column.min_allowed_fraction == 1 else None
    if allowed is not None and _above(column.min_distinct, len(allowed)):
        fault = f"needs {column.min_distinct} distinct values, but allows only {len(allowed)}"
        advice = "lower the count, or allow more values"
        yield subject.finding("schema.range", "min_distinct", fault, advice)


def _constraints(subject: _Subject) -> Iterator[Finding]:
    column = subject.column
    if (domain := undefined_domain(column)) is not None:
        fault = f"refers to the shared domain `{domain}`, which is not defined"
        advice = "define it at the top level of the file, or correct the name"
        yield subject.finding("schema.undefined_domain", "domain_name", fault, advice)
    if column.pattern is not None and (reason := pattern_fault(column.pattern)):
        fault = f"has a pattern that RE2 refuses: {reason}"
        advice = "correct it; RE2 has no look-ahead, look-behind or back-references"
        yield subject.finding("schema.pattern", "pattern", fault, advice)
    for fact, reason in unsuited_facts(column):
        fault = f"is {column.dtype}, which {reason}"
        advice = "change the constraint or the dtype"
        yield subject.finding("schema.constraint_type", fact, fault, advice)
    for name in column.in_environments:
        if name in column.not_in_environments:
            fault = f"is both in the environment `{name}` and not in it"
            advice = "keep the one that you mean"
            yield subject.finding("schema.environment", "not_in_environments", fault, advice)


def _spellings(subject: _Subject) -> Iterator[Finding]:
    column = subject.column
    if (zone := column.dtype.zone) and is_unknown_zone(zone):
        advice = "write a name such as Europe/Paris, or an offset such as +01:00"
        advice = f"did you mean `{near}`?" if (near := zone_near(zone)) else advice
        fault = f"has the time zone `{zone}`, which is not known"
        yield subject.finding("schema.time_zone", "dtype", fault, advice)
    for tag in column.tags:
        meant = tags_meant_by(tag) if isinstance(tag, str) else ()
        if any(standard not in column.tags for standard in meant):
            names = " and ".join(f"`{standard.value}`" for standard in meant)
            advice = f"did you mean {names}{', as separate tags' if len(meant) > 1 else ''}?"
            fault = f"has the tag `{tag}`, which is not a standard one but looks like it"
            yield subject.finding("schema.tag_spelling", "tags", fault, advice)


def _oddities(subject: _Subject) -> Iterator[Finding]:
    column = subject.column
    if column.dtype == dtypes.unknown:
        advice = "state one; until then, data of any type passes"
        yield subject.finding("schema.no_type", "dtype", "has no dtype", advice)
    if column.min == column.max == 0:
        advice = "write the real range or remove it; as it stands, only 0 passes"
        yield subject.finding("schema.placeholder_range", "max", "has the range 0..0", advice)
    if column.dtype.is_float and Tags.CATEGORICAL in column.tags:
        advice = "declare an integer dtype, or tag it as continuous"
        fault = "is a float, but is tagged as categorical"
        yield subject.finding("schema.categorical_float", "tags", fault, advice)
    for fact, why in ineffective_facts(column):
        fault = f"states `{fact}`, which has no effect {why}"
        yield subject.finding("schema.no_effect", fact, fault, _REMOVE)
    rows = cardinality_of(column)
    if column.max and kind_of(column.max) == "number" and _above(column.max, rows):
        fault = (
            f"has a maximum of {bound_text(column, column.max)}, "
            f"beyond its embedding's cardinality of {str(rows).removesuffix('.0')}"
        )
        advice = "raise the cardinality or lower the maximum, so that every id has a row"
        yield subject.finding("schema.cardinality", "max", fault, advice)


def _row_counts(schema: Schema) -> Iterator[Finding]:
    most = schema.max_rows
    if _above(schema.min_rows, most):
        fault = f"the table has a minimum of {schema.min_rows} rows, above its maximum of {most}"
        yield Finding("schema.range", "", fault, _SWAP, location=schema.origin.locate("min_rows"))
    if _above(low := schema.min_row_ratio, high := schema.max_row_ratio):
        fault = f"the table's least ratio of rows, {low}, is above its greatest, {high}"
        location = schema.origin.locate("min_row_ratio")
        yield Finding("schema.range", "", fault, _SWAP, location=location)
    for column in schema:
        if _above(column.min_non_null_count, most):
            fault = (
                f"needs {column.min_non_null_count} rows that are not null, "
                f"but the table has at most {most}"
            )
            advice = "lower the count, or allow more rows"
            subject = _Subject(column.name, column)
            yield subject.finding("schema.range", "min_non_null_count", fault, advice)


def _no_effect(schema: Schema) -> Iterator[Finding]:
    for fact, what, why in ineffective_table_facts(schema):
        message, location = f"{what} has no effect {why}", schema.origin.locate(fact)
        yield Finding("schema.no_effect", "", message, _REMOVE, location=location)


def _groups(schema: Schema) -> Iterator[Finding]:
    declared = NearNames(schema.keys())
    for rule, fact, noun, faults in (
        ("schema.key", "unique_keys", "the unique key", _key_faults),
        ("schema.length_group", "equal_lengths", "the group of equal lengths", _length_faults),
    ):
        location = schema.origin.locate(fact)
        for group in getattr(schema, fact):
            title = f"{noun} ({', '.join(group[:8])}{', ...' if len(group) > 8 else ''})"
            for name in group:
                if name not in schema:
                    near = declared.nearest(name)
                    advice = f"did you mean `{near}`?" if near else "declare it, or take it out"
                    message = f"{title} names `{name}`, which is not declared"
                    yield Finding(rule, name, message, advice, location=location)
            for name, fault in faults([schema[name] for name in group if name in schema]):
                message = f"{title} names `{name}`, which {fault}"
                advice = "correct that column, or take it out"
                yield Finding(rule, name, message, advice, location=location)


def _key_faults(columns: list[ColumnSchema]) -> Iterator[tuple[str, str]]:
    for column in columns:
        if column.is_list or column.dtype == dtypes.struct:
            yield column.name, f"is a {'list' if column.is_list else 'struct'}"


def _length_faults(columns: list[ColumnSchema]) -> Iterator[tuple[str, str]]:
    lists = [column for column in columns if column.is_list]
    longest = max(lists, key=lambda column: column.shape[1].min, default=None)
    for column in columns:
        if not column.is_list and not column.shape.is_unknown:
            yield column.name, "is not a list"
        elif column.is_list and longest and _above(longest.shape[1].min, column.shape[1].max):
            yield column.name, f"is {column.shape} while `{longest.name}` is {longest.shape}"


def _item_ids(schema: Schema) -> Iterator[Finding]:
    ids = [column for column in schema if Tags.ITEM_ID in column.tags]
    for column in ids[1:]:
        fault = f"is tagged as the item id, and so is `{ids[0].name}`"
        advice = "models expect one; remove the tag `id` from the others"
        yield _Subject(column.name, column).finding("schema.item_ids", "tags", fault, advice)
