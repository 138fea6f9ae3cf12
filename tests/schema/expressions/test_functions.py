"""No function lacks its place in the kit, the property tests or the specification."""

import random
import re
from pathlib import Path

import merlin_schema
from merlin_conformance.schema.cases import written_cases
from merlin_schema.expressions.aggregates import AGGREGATES
from merlin_schema.expressions.function import FUNCTIONS
from merlin_schema.expressions.functions import ALIASES
from merlin_schema.expressions.literals import type_named
from merlin_schema.sql import parse
from tests.schema.expressions.random_expressions import every_form

NAMES = {*FUNCTIONS, "now", "nullif", "case of"}


def calls(term):
    if term.kind == "type" and (to := type_named(term.text)):
        yield f"cast to {to.kind}"
    if term.kind == "call":
        yield ALIASES.get(term.text, term.text)
    for argument in term.arguments:
        yield from calls(argument)


def test_the_kit_has_each_function_in_a_rule_that_some_rows_pass_and_some_fail():
    covered = set()
    for case in (case.given for case in written_cases() if case.topic == "expressions"):
        failing = {error["rule"]: error["rows"] for error in case["errors"]}
        rows = len(next(iter(case["table"].values()))["values"])
        for rule in merlin_schema.loads("\n".join(case["schema"])).rules:
            assert 0 < len(failing[f"custom.{rule.name}"]) < rows
            covered.update(calls(parse(rule.each_row)))
    assert covered >= NAMES


def test_the_kit_has_each_aggregate_in_a_rule_that_passes_and_in_one_that_fails():
    covered = {True: set(), False: set()}
    for case in (case.given for case in written_cases() if case.topic == "table-rules"):
        for rule in merlin_schema.loads("\n".join(case["schema"])).rules:
            fails = any(error["rule"] == f"custom.{rule.name}" for error in case.get("errors", ()))
            covered[fails].update(calls(parse(rule.table)))
    assert covered[True] & covered[False] >= set(AGGREGATES)


def test_the_property_tests_draw_each_function():
    assert {name for text in every_form(random.Random(0)) for name in calls(parse(text))} >= NAMES


def test_the_specification_names_each_function():
    page = (Path(__file__).parents[3] / "docs/reference/expressions.md").read_text(encoding="utf-8")
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", page)).lower()))
    assert words >= set(filter(str.isidentifier, {*NAMES, *AGGREGATES, *ALIASES}))
