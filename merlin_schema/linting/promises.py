"""Does what upstream promises meet what a step needs?"""

from collections.abc import Iterable, Iterator
from functools import cache, partial

from merlin_schema.constraints import KIND_OF_RULE, constraints_of
from merlin_schema.constraints.descriptions import Gap
from merlin_schema.constraints.guarantees import (
    guaranteed,
    guarantees_compared_with,
    owners_by_name,
    without_rules,
)
from merlin_schema.constraints.lists import ListLengths
from merlin_schema.constraints.policies import Policies
from merlin_schema.errors import ValidationError
from merlin_schema.linting.casts import Verdict, dtype_verdict
from merlin_schema.linting.lint import lint
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import UNKNOWN
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import tag_name
from merlin_schema.near_names import NearNames
from merlin_schema.report import Finding, Report


def validate_schemas(
    ancestors_schema: Schema,
    input_schema: Schema,
    output_schema: Schema,
    strict_dtypes: bool = False,
) -> Report:
    """Check, without data, that a step gets what it needs and gives a coherent schema.

    A promise that contradicts a need is an error, and one that merely does not guarantee it is
    a warning. What the step leaves unstated, it does not need.

    Args:
        ancestors_schema: What upstream promises.
        input_schema: What the step needs.
        output_schema: What the step gives. Its lint errors are errors here.
        strict_dtypes: Dtypes must be equal, not just safely castable.

    Raises:
        ValidationError: There are errors. Its `report` holds every finding.
    """
    require_schema(ancestors_schema, "ancestors_schema")
    require_schema(input_schema, "input_schema")
    require_schema(output_schema, "output_schema")
    input_schema = _needs_of(input_schema, ancestors_schema)
    ancestors_schema = guaranteed(ancestors_schema)
    errors: list[Finding] = []
    warnings: list[Finding] = []
    for finding, contradicted in _compare(ancestors_schema, input_schema, strict_dtypes):
        (errors if contradicted else warnings).append(finding)
    needs = constraints_of(_as_given(input_schema, ancestors_schema))
    gaps = [need.gap(ancestors_schema) for need in needs if not need.follows_from(ancestors_schema)]
    for gap in (*gaps, *_unevaluated_gaps(ancestors_schema, input_schema, "the table ")):
        message = f"the step needs {gap.needed}, but upstream {gap.promised}"
        warnings.append(Finding(gap.rule, "", message, gap.help))
    report = Report(errors=(*errors, *lint(output_schema).errors), warnings=tuple(warnings))
    if not report.ok:
        raise ValidationError(report)
    return report


def _as_given(step: Schema, upstream: Schema) -> Schema:
    """Return the needs with upstream's columns, where the step's rules leave the types open."""
    if not step.rules:
        return step
    typed = (c for c in step if c.dtype != UNKNOWN or c.name not in upstream)
    return Schema([*upstream, *typed], **step.stated_facts())


def _needs_of(step: Schema, upstream: Schema) -> Schema:
    """Return what a step needs to be guaranteed.

    It does not need a rule that only warns, nor one of which upstream tolerates no more than it.
    """
    if not step.policies:
        return step
    ours, theirs = Policies(step), Policies(upstream)
    needs = owners_by_name(step)
    known = cache(partial(guarantees_compared_with, upstream, step))

    def is_met(rule: str, column: str) -> bool:
        if not (ours.tolerates(rule, column) and theirs.is_within(ours, rule, column)):
            return ours.warns(rule, column)
        kind = KIND_OF_RULE.get(rule)
        owner = "" if rule == "table.reference" else column
        promise = known(kind.rules if kind else (rule,)).get(owner)
        if promise is None or owner not in needs:
            return False
        own = [c for c in constraints_of(needs[owner]) if rule in c.tested_rules]
        return bool(own) and all(constraint.follows_from(promise) for constraint in own)

    return without_rules(step, is_met)


def _compare(
    promises: Iterable[ColumnSchema], needs: Iterable[ColumnSchema], strict: bool, prefix: str = ""
) -> Iterator[tuple[Finding, bool]]:
    """Yield each finding, with whether it is a contradiction."""
    offered = {column.name: column for column in promises}
    needed = {column.name for column in needs}
    spare = NearNames(name for name in offered if name not in needed)
    for need in needs:
        path, promise = prefix + need.name, offered.get(need.name)
        if need.deprecated or (promise is None and need.optional):
            continue
        if promise is None:
            near = spare.nearest(need.name)
            advice = "add it upstream, or take it out of the step's inputs"
            advice = f"upstream has `{prefix}{near}`; was the column renamed?" if near else advice
            message = f"the step needs `{path}`, but upstream has no such column"
            location = need.origin.locate()
            yield Finding("column.missing", path, message, advice, location=location), True
            continue
        for gap in _gaps(promise, need, strict):
            message = f"the step needs `{path}` {gap.needed}, but upstream {gap.promised}"
            location = promise.origin.locate(gap.fact) or need.origin.locate(gap.fact)
            yield Finding(gap.rule, path, message, gap.help, location=location), gap.contradicted
        if need.fields and promise.fields:
            yield from _compare(promise.fields, need.fields, strict, f"{path}.")


def _gaps(promise: ColumnSchema, need: ColumnSchema, strict: bool) -> Iterator[Gap]:
    if not need.optional and (promise.optional or promise.deprecated):
        fact = "optional" if promise.optional else "deprecated"
        advice = "require it upstream, or make it optional for the step"
        yield Gap("column.missing", fact, "to be there", f"calls it {fact}", advice)
    if lacking := [f"`{tag_name(tag)}`" for tag in need.tags if tag not in promise.tags]:
        given = ", ".join(f"`{tag_name(tag)}`" for tag in promise.tags)
        given = f"tags it {given}" if given else "gives it no tags"
        advice = "add the tag upstream, or give the step another column"
        yield Gap("promise.tags", "tags", f"tagged {', '.join(lacking)}", given, advice, True)
    verdict = dtype_verdict(promise, need, strict)
    if verdict is not Verdict.GUARANTEED:
        yield _type_gap(promise, need, strict, verdict is Verdict.CONTRADICTED)
    elif need.fields and not promise.fields:
        names = ", ".join(f"`{field.name}`" for field in need.fields)
        advice = "declare the struct's fields upstream"
        yield Gap("column.type", "fields", f"with the fields {names}", "states none", advice)
    # Values of the wrong type have nothing more to say, but their lists have.
    mistyped = verdict is Verdict.CONTRADICTED
    for constraint in ListLengths.of(need) if mistyped else constraints_of(need):
        if not constraint.follows_from(promise):
            yield constraint.gap(promise)
    yield from _unevaluated_gaps(promise, need)


def _unevaluated_gaps(
    promise: Schema | ColumnSchema, need: Schema | ColumnSchema, whose: str = ""
) -> Iterator[Gap]:
    for text in need.unevaluated:
        if text not in promise.unevaluated:
            yield Gap("promise.constraint", "unevaluated", f"{whose}to meet `{text}`")


def _type_gap(promise: ColumnSchema, need: ColumnSchema, strict: bool, contradicted: bool) -> Gap:
    if contradicted:
        given, advice = f"gives {promise.dtype}", f"cast it to {need.dtype} before this step"
        if not strict and promise.dtype.is_integer and need.dtype.element_size:
            advice += ", or state a range upstream that fits"
    else:
        given = "leaves its width open" if promise.open_width else "states no dtype"
        advice = "state the dtype upstream"
    needed = f"as {'exactly ' if strict else ''}{need.dtype}"
    return Gap("column.type", "dtype", needed, given, advice, contradicted)
