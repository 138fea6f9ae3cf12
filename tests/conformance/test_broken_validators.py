"""Each deliberately broken validator fails a case that is about its fault."""

import math
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

from merlin_conformance.schema import trials
from merlin_conformance.schema.cases import all_cases
from merlin_conformance.schema.reference import Reference, serve
from merlin_schema import dumps

pytestmark = pytest.mark.mutants
CASES = {str(case): case for case in all_cases()}
MUTANTS = {}


def caught_by(case, but_not_by):
    """Register a validator, with a case about its fault and a neighbour that it still passes."""

    def register(validator):
        MUTANTS[validator.__name__] = validator, CASES[case], CASES[but_not_by]
        return validator

    return register


def with_facts(request, change):
    """Answer as if each column had other facts."""
    if "schema" in request and request["call"] != "lint":
        schema = Reference().load(request["schema"])
        for column in list(schema):
            schema[column.name] = column.with_facts(**change(column))
        request = {**request, "schema": {"hex": dumps(schema, "binary").hex()}}
    return Reference()(request)


def with_policies(request, change):
    """Answer as if each schema had other policies."""
    for key in request.keys() & {"schema", "ancestors", "old", "new"}:
        schema = Reference().load(request[key])
        changed = schema.with_facts(policies=filter(None, map(change, schema.policies)))
        request = {**request, key: {"hex": dumps(changed, "binary").hex()}}
    return Reference()(request)


def with_values(request, change):
    """Answer as if each column held other values."""
    table = {
        name: {"type": column["type"], "values": [change(value) for value in column["values"]]}
        for name, column in request["table"].items()
    }
    return Reference()({**request, "table": table})


def with_findings(request, change):
    """Answer with each finding edited."""
    answer = Reference()(request)
    for group in ("errors", "warnings"):
        answer["report"][group] = [{**f, **change(f)} for f in answer["report"][group]]
    return answer


def with_rules(request, change):
    """Answer as if each rule were another."""
    schema = Reference().load(request["schema"])
    schema = schema.with_facts(rules=[replace(rule, **change(rule)) for rule in schema.rules])
    return Reference()({**request, "schema": {"hex": dumps(schema, "binary").hex()}})


@caught_by("rules/custom.name/null-passes-and-nan-fails", "rules/custom.name/where-must-be-true")
def null_fails_a_row_rule(request):
    return with_rules(request, lambda rule: {"each_row": f"coalesce({rule.each_row}, FALSE)"})


@caught_by("rules/table-rules/where", "rules/table-rules/counts")
def null_passes_a_table_rule(request):
    return with_rules(request, lambda rule: {"table": f"coalesce({rule.table}, TRUE)"})


@caught_by("rules/custom.name/where-must-be-true", "rules/custom.name/cannot-be-computed")
def null_in_where_selects_the_row(request):
    return with_rules(request, lambda r: {"where": r.where and f"coalesce({r.where}, TRUE)"})


@caught_by("rules/table-rules/groups", "rules/table-rules/least-rows-of-a-group")
def null_keys_left_out(request):
    return with_rules(request, lambda rule: {"where": f"{rule.group_by[0]} IS NOT NULL"})


@caught_by("rules/table-rules/least-rows-of-a-group", "rules/table-rules/groups")
def exclusive_least_rows_of_a_group(request):
    return with_rules(request, lambda rule: {"min_group_rows": rule.min_group_rows + 1})


@caught_by("rules/table-rules/sums", "rules/table-rules/counts")
def deviation_of_the_population(request):
    biased = "stddev(a) * sqrt(1 - 1 / count(a))"
    return with_rules(request, lambda rule: {"table": rule.table.replace("stddev(a)", biased)})


@caught_by("files/table-rules/counts", "files/table-rules/now")
def table_rules_judged_on_the_last_file(request):
    report = Reference()({**request, "paths": request["paths"][-1:]})["report"]
    return {"report": {**report, "rows": Reference()(request)["report"]["rows"]}}


@caught_by("rules/value.max/at-the-bound", "rules/value.min/at-the-bound")
def exclusive_maximum(request):
    return with_facts(request, lambda c: {"max": c.max - 1} if type(c.max) is int else {})


@caught_by("rules/value.min/zero-is-a-bound", "rules/value.min/below-the-bound")
def zero_read_as_absent(request):
    return with_facts(request, lambda c: {"min": c.min or None, "max": c.max or None})


@caught_by("rules/value.null/nan-is-not-null", "rules/value.null/float-without-nan")
def nan_counted_as_null(request):
    return with_values(request, lambda value: None if value == "NaN" else value)


@caught_by("rules/value.null/empty-list-is-not-null", "rules/value.null/one")
def empty_list_counted_as_null(request):
    return with_values(request, lambda value: None if value == [] else value)


@caught_by("rules/value.max/last-list-element", "rules/value.max/a-row-counts-once")
def only_the_first_list_element(request):
    return with_values(request, lambda v: v[:1] * len(v) if isinstance(v, list) else v)


@caught_by("rules/value.max/nullable-integers-stay-exact", "rules/value.max/zero-is-a-bound")
def integers_pass_through_floats(request):
    return with_values(request, lambda value: value and str(int(float(value))))


@caught_by("rules/value.max/in-the-last-row", "rules/value.max/above-the-bound")
def last_row_not_looked_at(request):
    column = request["table"]["x"]
    values = [*column["values"][:-1], column["values"][0]]
    return Reference()({**request, "table": {"x": {**column, "values": values}}})


@caught_by("rules/value.pattern/whole-string", "rules/value.pattern/matches")
def patterns_match_anywhere(request):
    return with_facts(request, lambda c: {"pattern": f".*(?:{c.pattern}).*"})


@caught_by("rules/value.length/code-points", "rules/value.length/past-the-bounds")
def strings_measured_in_bytes(request):
    return with_values(request, lambda value: value and "x" * len(value.encode()))


@caught_by("rules/value.max/float32-bound-on-float32", "rules/value.max/exact-bound-on-float32")
def data_not_rounded_for_float32_bounds(request):
    return with_facts(request, lambda c: {"float32_bounds": False, "max": round(c.max, 6)})


@caught_by("rules/value.max/count-is-exact", "rules/value.min/below-the-bound")
def counts_only_its_examples(request):
    return with_findings(request, lambda finding: {"rows": len(finding["examples"])})


@caught_by("rules/value.max/above-the-bound", "rules/value.max/at-the-bound")
def rows_counted_from_one(request):
    return with_findings(
        request, lambda f: {"examples": [{"row": e["row"] + 1} for e in f["examples"]]}
    )


@caught_by("rules/constraint.unsupported/image-domain", "rules/value.null/tfmd-presence")
def unchecked_counts_as_passed(request):
    report = Reference()(request)["report"]
    return {"report": {**report, "unchecked": [], "ok": not report["errors"]}}


@caught_by("rules/column.type/int64-for-uint8-strict", "rules/column.type/int32-for-int32-strict")
def never_strict(request):
    return Reference()({**request, "strict_dtypes": False})


@caught_by("files/footers/float-bounds-say-nothing-of-nan", "files/footers/unsigned-order")
def footers_prove_that_there_is_no_nan(request):
    return with_facts(request, lambda column: {} if request["scan"] else {"allow_nan": True})


@caught_by("files/value.unique/later-rows-fail", "files/value.unique/no-repeats")
def repeats_sought_within_each_file(request):
    reports = [Reference()({**request, "paths": [path]})["report"] for path in request["paths"]]
    errors = [finding for report in reports for finding in report["errors"]]
    return {"report": {"ok": not errors, "rows": sum(r["rows"] for r in reports), "errors": errors}}


def with_referenced(request, change):
    """Answer as if the table that the foreign key refers to had other columns."""
    return Reference()({**request, "tables": {"t": change(request["tables"]["t"])}})


@caught_by("rules/table.reference/within-the-range-but-absent", "rules/table.reference/orphans")
def only_the_range_of_referenced_keys(request):
    ids = request["tables"]["t"]["id"]
    values = list(range(min(ids["values"]), max(ids["values"]) + 1))
    return with_referenced(request, lambda _: {"id": {**ids, "values": values}})


@caught_by("rules/table.reference/columns-match-together", "rules/table.reference/pairs-are-there")
def key_columns_looked_up_apart(request):
    def crossed(table):
        p, q = table["p"], table["q"]
        each = [value for value in q["values"] for _ in p["values"]]
        return {"p": {**p, "repeat": len(q["values"])}, "q": {**q, "values": each}}

    return with_referenced(request, crossed)


@caught_by("rules/table.reference/null-passes", "rules/table.reference/every-key-is-there")
def null_keys_are_orphans(request):
    return with_values(request, lambda value: -99 if value is None else value)


@caught_by("rules/table.reference/unbound", "rules/table.reference/orphans")
def unbound_keys_pass(request):
    return Reference()({"tables": {"t": {"id": request["table"]["x"]}}, **request})


@caught_by("writing/native-columns/distinct-values", "writing/native-columns/only-a-name")
def tfmd_loses_what_has_no_standard_field(request):
    return with_facts(
        request, lambda c: {"unique": False} if request.get("dialect") == "tfmd" else {}
    )


@caught_by("reading/native-tables/every-fact", "reading/native-columns/shapes")
def columns_sorted_by_name(request):
    answer = Reference()(request)
    answer["schema"]["column"].sort(key=lambda column: column["name"])
    return answer


@caught_by("promises/column.type/int32-for-int64", "promises/column.type/int32-for-int32-strict")
def promises_and_needs_swapped(request):
    return Reference()({**request, "ancestors": request["input"], "input": request["ancestors"]})


@caught_by("hashes/nulls/int8", "hashes/numbers/int8")
def null_hashed_as_zero(request):
    return with_values(request, lambda value: value or 0)


@caught_by("diffs/change.length/higher-maximum", "diffs/change.length/higher-minimum")
def diff_forgets_models(request):
    return with_findings(request, lambda f: {"breaks": [b for b in f["breaks"] if b != "model"]})


@caught_by("drift/drift.jensen_shannon/below-the-limit", "drift/drift.jensen_shannon/same-values")
def divergence_in_base_e(request):
    answer = Reference()(request)
    for distance in answer["report"]["distances"]:
        distance["value"] *= math.log(2)
    return answer


@caught_by("rules/list.order/nulls-are-skipped", "rules/list.order/one-step-back")
def order_starts_again_after_a_null(request):
    return with_values(request, lambda v: v[: v.index(None)] if None in v else v)


@caught_by("rules/list.order/descending", "rules/list.order/one-step-back")
def every_order_is_ascending(request):
    return with_facts(request, lambda column: {"order": "ascending"})


@caught_by("rules/policies/at-the-count", "rules/policies/past-the-count")
def exclusive_tolerance(request):
    return with_policies(request, lambda p: replace(p, max_failing_rows=p.max_failing_rows - 1))


@caught_by("rules/policies/within-only-the-count", "rules/policies/within-both-limits")
def one_limit_is_enough(request):
    return with_policies(request, lambda policy: replace(policy, max_failing_fraction=None))


@caught_by("rules/policies/the-column-wins", "rules/policies/each-column-on-its-own")
def policy_for_all_columns_wins(request):
    return with_policies(request, lambda policy: policy if policy.column is None else None)


@caught_by("files/tolerances/within-what-was-read", "files/tolerances/a-share-of-all-files")
def tolerance_passes_on_part_of_the_table(request):
    report = Reference()(request)["report"]
    tolerated = [f for f in report["unchecked"] if f["rule"] != "file.unreadable"]
    unchecked = [f for f in report["unchecked"] if f not in tolerated]
    return {
        "report": {**report, "unchecked": unchecked, "warnings": report["warnings"] + tolerated}
    }


@caught_by("promises/promise.range/tolerated-upstream", "promises/promise.range/tolerated-by-both")
def tolerated_rule_is_a_promise(request):
    return with_policies(request, lambda policy: None)


def with_text(request, pattern, replacement):
    """Answer as if the schema's expressions were written otherwise."""
    text = re.sub(pattern, replacement, request["schema"]["text"])
    return Reference()({**request, "schema": {"text": text}})


def caught_by_expressions(case):
    return caught_by(f"rules/expressions/{case}", "rules/expressions/comparisons")


@caught_by_expressions("between-includes-its-ends")
def between_excludes_its_upper_end(request):
    return with_text(request, r"a BETWEEN 1 AND 3", "a >= 1 AND a < 3")


@caught_by_expressions("null-logic")
def null_and_false_is_null(request):
    return with_text(request, r"p AND q", "p::INT * q::INT = 1")


@caught_by_expressions("a-branch-that-is-not-taken-fails-nothing")
def both_sides_of_or_can_fail(request):
    return with_text(request, r"(6 // n > 1) OR (n = 0)", r"greatest(\1, \2)")


@caught_by_expressions("division-cuts-towards-zero")
def division_rounds_down(request):
    return with_text(request, r"a // b", "floor(a / b)::BIGINT")


@caught_by_expressions("arithmetic")
def remainder_binds_like_a_sum(request):
    return with_text(request, r"1 \+ a % b \* 2", "(1 + a) % (b * 2)")


@caught_by_expressions("integers-are-exact")
def signed_and_unsigned_compare_as_floats(request):
    return with_text(request, r"a <> u", "a::DOUBLE <> u")


@caught_by_expressions("narrow-integers-do-not-overflow")
def arithmetic_in_the_stored_width(request):
    return with_text(request, r"a \* a", "(a * a)::TINYINT")


@caught_by_expressions("decimals-are-exact")
def decimals_computed_as_floats(request):
    return with_text(request, r"m \+", "m::DOUBLE +")


@caught_by_expressions("nan-compares-as-false")
def nan_is_above_every_number(request):
    return with_text(request, r"x > 0", "x > 0 OR isnan(x)")


@caught_by_expressions("rounding")
def halves_round_to_even(request):
    return with_text(request, r"round\(x\)", "x::BIGINT")


@caught_by_expressions("patterns")
def full_match_matches_anywhere(request):
    return with_text(request, r"regexp_full_match", "regexp_matches")


@caught_by_expressions("calendar")
def sunday_is_seven(request):
    return with_text(request, r"'dow'", "'isodow'")


@caught_by_expressions("times-are-in-utc")
def hours_in_the_zone_of_the_column(request):
    return with_text(request, r"'hour', ts", "'hour', timezone('Asia/Tokyo', ts)")


@caught_by_expressions("lists-count-from-one")
def lists_count_from_zero(request):
    return with_text(request, r"l\[(\d)\]", r"l[\1 + 1]")


@pytest.mark.parametrize("name", MUTANTS)
def test_a_broken_validator_is_caught(name):
    broken, about_the_fault, neighbour = MUTANTS[name]
    trials.run(about_the_fault, Reference())
    trials.run(neighbour, broken)
    with pytest.raises(AssertionError, match=r"missing from|unexpected in|but should be"):
        trials.run(about_the_fault, broken)


def kit(folder, validator, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "--pyargs", "merlin_conformance"]
    command += ["--merlin-validator", shlex.join([sys.executable, *validator]), *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_unbroken_program_passes_every_case(tmp_path):
    result = kit(tmp_path, ["-m", "merlin_conformance.schema.reference"])
    assert result.returncode == 0, result.stdout


def test_a_broken_program_fails_the_run_unless_that_is_known(tmp_path):
    arguments = [__file__, "zero_read_as_absent"], "--merlin-area", "rules", "-k", "value.min"
    result = kit(tmp_path, *arguments)
    assert result.returncode == 1
    assert "FAILED: rules/value.min/zero-is-a-bound\n" in result.stdout
    names = re.findall(r"^FAILED: (.*)", result.stdout, re.MULTILINE)
    known = "".join(f'"{name}" = "0 is falsy"\n' for name in names)
    (tmp_path / "known.toml").write_text(known)
    result = kit(tmp_path, *arguments, "--merlin-known-failures", "known.toml")
    assert result.returncode == 0, result.stdout


if __name__ == "__main__":
    serve(MUTANTS[sys.argv[1]][0])
