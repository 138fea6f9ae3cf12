"""Row rules and table rules on tables in memory. The kit has their verdicts; here is the rest."""

import datetime as dt
import math
import statistics
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import (
    ColumnSchema,
    Policy,
    Rule,
    Schema,
    ValidationError,
    check,
    limits,
    lint,
    loads,
    quarantine,
    validate,
    validate_schemas,
)
from merlin_schema.checking import key_sets
from merlin_schema.checking.table_plan import key_count


def only_error(data, **rule):
    table = pa.table(data)
    report = check(table, Schema.from_arrow(table.schema).with_facts(rules=[Rule("r", **rule)]))
    assert not report.unchecked, report
    (error,) = report.errors
    return error


def test_examples_show_every_kind_of_value():
    data = {
        "s": ["it"],
        "l": [[1, None]],
        "p": [{"x": 1.5, "y": None}],
        "d": [Decimal("1.50")],
        "t": [dt.date(2024, 3, 1)],
    }
    error = only_error(data, each_row="s = '' AND l[1] > p.x", where="d > 0 AND t IS NOT NULL")
    shown = "s = 'it', l = [1, null], p = {x: 1.5, y: null}, d = 1.50, t = 2024-03-01"
    assert [example.value for example in error.examples] == [shown]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 + 5 // a > 0", "a = 0 (`//` divides by 0 or overflows)"),
        ("a = 0 AND CAST(s AS INTEGER) > 0", "a = 0, s = 'x' (the cast to integer fails)"),
        ("big * 2 > 0", f"big = {2**62} (`*` overflows, or is not defined there)"),
    ],
)
def test_a_row_that_cannot_be_computed_says_why(text, cause):
    data = {"a": [0], "s": ["x"], "big": [2**62]}
    assert only_error(data, each_row=text).examples[0].value == cause
    assert only_error(data, table="count(*) >= 0", where=text).examples[0].value == cause


def test_failing_groups_are_named_in_order_with_their_aggregates():
    keys = {"g": [None, math.nan, 0.0, -0.0, -math.nan, 1, 2, 3, 4], "s": ["a"] * 9}
    error = only_error(keys, table="count(*) = 1 AND g < 3", group_by=["g", "s"])
    assert error.message.endswith(
        "is not true for 5 of 7 groups: g = 0.0, s = 'a' has count(*) = 2; "
        "g = 3.0, s = 'a' has count(*) = 1; g = 4.0, s = 'a' has count(*) = 1; "
        "g = nan, s = 'a' has count(*) = 2; g = null, s = 'a' has count(*) = 1"
    )
    assert only_error(keys, table="count(*) > 9", group_by="g").message.endswith("; and 2 more")


@pytest.mark.parametrize("group_by", [(), "g"])
def test_sums_are_correctly_rounded_in_any_order_and_any_batches(group_by):
    rng = np.random.default_rng(0)
    values = rng.normal(size=600) * 10.0 ** rng.integers(-30, 30, 600)
    table, exact = pa.table({"x": values, "g": [0, 1] * 300}), values[:: 2 if group_by else 1]
    mean, deviation = (
        float(sum(map(Fraction, exact)) / len(exact)),
        statistics.stdev(exact.tolist()),
    )
    wanted = f"sum(x) = {math.fsum(exact)}, avg(x) = {mean}, stddev(x) = {deviation}"
    for rows in (600, 97):
        cut = pa.Table.from_batches(table.take(rng.permutation(600)).to_batches(rows))
        error = only_error(cut, table="sum(x) + avg(x) + stddev(x) IS NULL", group_by=group_by)
        assert wanted in error.message


def test_groups_may_come_late_and_lack_values_in_some_batches():
    data = {"g": [*"aabbcab"], "x": [None, None, 1e-300, 1e300, None, 2.0, -1e300]}
    cut = pa.Table.from_batches(pa.table(data).to_batches(2))
    error = only_error(cut, table="sum(x) + min(x) > 9", group_by="g")
    assert error.message.endswith(
        "g = 'a' has sum(x) = 2.0, min(x) = 2.0; g = 'b' has sum(x) = 1e-300, min(x) = -1e+300; "
        "g = 'c' has sum(x) = null, min(x) = null"
    )


def test_only_a_distinct_count_remembers_values():
    texts = "max(distinct_users) IS DISTINCT FROM 1", "count(DISTINCT a) > count(DISTINCT b)", "("
    assert [key_count(Schema(rules=[Rule("r", table=text)])) for text in texts] == [0, 2, 0]


def test_distinct_counts_of_groups_are_exact_when_they_spill(monkeypatch):
    monkeypatch.setattr(key_sets, "MEMORY_BYTES", 30_000)
    numbers = np.arange(6000)
    table = pa.table({"x": numbers % 1501, "g": numbers // 1000 % 2 == 0})
    sizes = [len(set(numbers[numbers // 1000 % 2 == odd] % 1501)) for odd in (1, 0)]
    cut = pa.Table.from_batches(table.to_batches(1000))
    error = only_error(cut, table="count(DISTINCT x) < 0", group_by="g")
    wanted = "g = false has count(DISTINCT x) = {}; g = true has count(DISTINCT x) = {}"
    assert error.message.endswith(wanted.format(*sizes))


@pytest.mark.parametrize("batch_rows", [2, 9])
def test_a_rule_with_too_many_groups_is_unchecked(monkeypatch, batch_rows):
    monkeypatch.setattr(limits, "MAX_GROUPS", 4)
    schema = Schema(["g"], rules=[Rule("r", table="count(DISTINCT g) = 1", group_by="g")])
    table = pa.Table.from_batches(pa.table({"g": range(5)}).to_batches(batch_rows))
    assert check(table[:4], schema).ok
    (finding,) = check(table, schema).unchecked
    assert (finding.rule, "more than 4 groups" in finding.message) == ("custom.r", True)


def test_a_rule_without_columns_still_sees_the_rows():
    rules = [Rule("rows", table="count(*) = 3"), Rule("never", each_row="1 > 2")]
    report = check({"x": [1, 2, 3]}, Schema(rules=rules))
    assert [(error.rule, error.rows) for error in report.errors] == [("custom.never", 3)]


def test_now_is_a_time_or_its_text_and_by_default_the_present():
    data = {"t": [dt.datetime(2024, 3, 1, 12)]}
    schema = Schema(["t"], rules=[Rule("past", each_row="t <= now()")])
    tokyo = dt.datetime(2024, 3, 1, 20, 59, tzinfo=dt.timezone(dt.timedelta(hours=9)))
    for now, is_past in ((None, True), ("2024-03-01T12:00", True), (tokyo, False)):
        assert check(data, schema, now=now).ok == is_past
        assert len(quarantine(data, schema, now=now)[0]["t"]) == is_past
    with pytest.raises(ValidationError, match=r"custom\.past"):
        validate(data, schema, now="2024-03-01")
    for rule in ({}, {"table": "max(t) <= now()"}, {"table": "max(t) <= now()", "group_by": "t"}):
        timed = schema.with_facts(rules=[Rule("r", **rule)]) if rule else schema
        assert "now() = 2024-03-01T00:00:00Z" in str(check(data, timed, now="2024-03-01"))
    with pytest.raises(ValueError, match="now must be a time such as"):
        check(data, schema, now="yesterday")
    with pytest.raises(TypeError, match="not int"):
        check(data, schema, now=5)


def test_a_quarantine_sets_aside_the_rows_of_row_rules_only():
    rules = [Rule("small", each_row="x < 3"), Rule("mean", table="avg(x) < 0")]
    schema = Schema(["x"], rules=rules, policies=[Policy("custom.small", max_failing_rows=1)])
    valid, invalid, report = quarantine({"x": [1, 5, 2]}, schema)
    assert (valid["x"], invalid["quarantine_rules"]) == ([1, 2], [["custom.small"]])
    assert [error.rule for error in report.errors] == ["custom.mean"]
    with pytest.raises(ValidationError, match="there is no column 'y'"):
        quarantine({"x": [1]}, schema.with_facts(rules=[Rule("small", each_row="y < 3")]))


def test_a_struct_with_a_faulty_field_leaves_its_rule_unchecked():
    column = ColumnSchema("p", dtype="struct", fields=[ColumnSchema("x", dtype="int64")])
    schema = Schema([column], rules=[Rule("r", each_row="p.x > 0")])
    assert check({"p": [{"x": 0}]}, schema).errors[0].rule == "custom.r"
    for cell in ({"x": "1"}, {"y": 1}):
        assert [(f.rule, f.column) for f in check({"p": [cell]}, schema).unchecked] == [
            ("custom.r", "p")
        ]


def test_a_comment_hides_nothing_unseen():
    assert (
        "`a > 0 AND a < 2` fails"
        in only_error({"a": [5]}, each_row="a > 0 -- c\nAND a < 2").message
    )
    text = 'column { name: "a" } rule { name: "r" each_row: "a > 0 -- c%s"\n"AND a < 2\\n" }'
    assert lint(loads(text % "\\n")).ok
    assert "also hides the next line" in lint(loads(text % " ")).errors[0].message


def test_group_by_says_that_it_takes_only_names():
    schema = Schema(["a", "b"], rules=[Rule("r", table="count(*) > 0", group_by="a, b")])
    assert '["a", "b"]' in lint(schema).errors[0].help


def test_lint_takes_an_unknown_shape_as_whatever_suits():
    columns = [ColumnSchema(name, dtype="int64") for name in ("l", "n")]

    def faults(text):
        return [f.message for f in lint(Schema(columns, rules=[Rule("r", each_row=text)])).errors]

    assert not faults("len(l) = n AND list_contains(l, n)")
    assert faults("len(l) = m") == [
        "`each_row` of the rule `r`: there is no column 'm', at character 10"
    ]
    assert "cannot take (integer, string)" in faults("n + 'a' > 0")[0]


@pytest.mark.parametrize(
    "field",
    [
        r"""each_row: "s <> 'é\303\251\xc3\xa9\u00e9\U0001F600\n\\\d' AND \"s\" <> oops" """,
        """each_row:  # a "note": 'x'\n  "s <> 'a' "  # "more"\n\n  'AND "s" <> oops'""",
        r"""JSON "eachRow" : "s <> '\u00e9\ud83d\ude00\/' AND\n\"s\" <> oops" """,
        """table: "count(*) > 0"\nwhere: 'oops'""",
    ],
)
def test_lint_points_at_a_mistake_past_escapes_and_line_breaks(field):
    text = f"column {{ name: 's' dtype: 'string' }}\nrule {{ name: 'r' {field} }}"
    if field.startswith("JSON"):
        text = f'{{"column": [{{"name": "s"}}],\n"rule": [{{"name": "r", {field[4:]}}}]}}'
    (error,) = lint(loads(text.encode(), "schema")).errors
    assert text.split("\n")[error.location.line - 1][error.location.column - 1 :][:4] == "oops"


def test_lint_warns_of_a_rule_on_a_deprecated_column():
    column = ColumnSchema("x", dtype="int8", deprecated=True)
    (warning,) = lint(Schema([column], rules=[Rule("r", each_row="x > 0")])).warnings
    assert (warning.rule, warning.column) == ("schema.no_effect", "x")


def test_a_rule_is_promised_by_its_meaning_and_not_by_its_name():
    def with_rule(name, text):
        return Schema([ColumnSchema("x", dtype="int64")], rules=[Rule(name, each_row=text)])

    needs = with_rule("r", "x * 3 > 0")
    assert not validate_schemas(with_rule("q", "x * 3 > 0"), needs, Schema()).warnings
    (warning,) = validate_schemas(with_rule("r", "x > 9"), needs, Schema()).warnings
    assert "the rule `r`" in warning.message  # The product may overflow.
