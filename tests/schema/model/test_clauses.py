"""Rules, foreign keys and policies as values, and how they follow their columns."""

import base64
import pickle

import pytest

from merlin_schema import ColumnSchema, ForeignKey, Policy, Rule, Schema, SchemaError, dumps, loads
from merlin_schema.v1 import schema_pb2

SCHEMA = Schema(
    ["a", "b", ColumnSchema("s", dtype="struct", fields=[ColumnSchema("f", min=0)])],
    owner="growth",
    properties={"tier": 1},
    rules=[
        Rule("row", each_row="a > 0", where="b > 0", description="<why>"),
        Rule("total", table="count(*) > 1", group_by="a", min_group_rows=2),
    ],
    foreign_keys=[ForeignKey("b", "items", "id")],
    policies=[
        Policy("custom.row", max_failing_rows=1, max_failing_fraction=0.001),
        Policy("table.reference", severity="warning"),
        Policy("value.min", column="s.f", max_failing_rows=2),
    ],
)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rule("a b", table="x"), "cannot be named"),
        (lambda: Rule("r", each_row="x", table="y"), "both each_row and table"),
        (lambda: Rule("r", each_row="x", group_by="a"), "only table has groups"),
        (lambda: Rule("r", table="x", min_group_rows=2), "add group_by"),
        (lambda: Rule("r", each_row=True), "must be a string"),
        (lambda: ForeignKey(["a", "b"], "t", "id"), "one reference for each"),
        (lambda: ForeignKey({"a", "b"}, "t", ["x", "y"]), "a list of names"),
        (lambda: ForeignKey("a", "", "id"), "names no table"),
        (lambda: Policy("value.min", max_failing_rows=-1), "from 0 up"),
        (lambda: Schema(rules=Rule("r", table="x")), "a list of Rule objects"),
        (lambda: Schema(rules=[Rule("r", table="x"), Rule("r", table="y")]), "two rules"),
        (lambda: Schema(properties={"k": object()}), "cannot store"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_they_are_values():
    assert eval(repr(SCHEMA)) == pickle.loads(pickle.dumps(SCHEMA)) == SCHEMA + SCHEMA == SCHEMA
    assert SCHEMA.with_facts(properties={"tier": 1.0}) != SCHEMA
    assert set(loads(dumps(SCHEMA, "text")).rules) == set(SCHEMA.rules)


def test_in_a_sum_the_right_side_wins():
    rule, policy = Rule("row", each_row="a > 1"), Policy("custom.row", severity="warning")
    both = SCHEMA + Schema(rules=[rule], policies=[policy], properties={"x": 2})
    assert both.rules == (rule, SCHEMA.rules[1])
    assert both.policies == (*SCHEMA.policies[1:], policy)
    assert (both.owner, both.properties) == ("growth", {"tier": 1, "x": 2})


def test_a_selection_drops_what_needs_a_lost_column():
    for kept in (SCHEMA[["a", "s"]], Schema.from_arrow(SCHEMA.to_arrow().remove(1))):
        assert (kept.rules, kept.foreign_keys) == (SCHEMA.rules[1:], ())
        assert kept.policies == SCHEMA.policies[2:]
    assert SCHEMA[["a", "b"]].policies == SCHEMA.policies[:2]
    assert SCHEMA[["b"]].rules == ()


def test_they_follow_arrow_fields_that_are_renamed():
    arrow = SCHEMA.to_arrow()
    for at, name in enumerate(["b", "a", "t"]):
        arrow = arrow.set(at, arrow.field(at).with_name(name))
    renamed = Schema.from_arrow(arrow)
    assert (renamed.rules[0].each_row, renamed.rules[0].where) == ("b > 0", "a > 0")
    assert (renamed.rules[1].group_by, renamed.foreign_keys[0].columns) == (("b",), ("a",))
    assert renamed.policies[2].column == "t.f"


def test_arrow_metadata_is_refused_by_readers_that_would_miss_a_fact():
    def stored(schema):
        return base64.b64decode(schema.to_arrow().metadata[b"merlin_schema.table"])

    nested = ColumnSchema("s", dtype="struct", fields=[ColumnSchema("f", order="ascending")])
    schemas = Schema(["a"], name="t"), Schema(owner="us"), Schema([nested])
    assert [schema_pb2.Schema.FromString(stored(s)).format_version for s in schemas] == [1, 2, 2]
    later = base64.b64encode(stored(SCHEMA) + b"\xf8\x7f\x01")  # The field 2047.
    with pytest.raises(ValueError, match="upgrade"):
        Schema.from_arrow(SCHEMA.to_arrow().with_metadata({"merlin_schema.table": later}))


def test_each_knows_its_lines():
    text = (
        "\nrule {\n name: 'r'\n each_row: 'a'\n where: 'b' }\npolicy { rule: 'x' }\npolicy {\n%s }"
    )
    schema = loads(text % "rule: 'y'")
    origin = schema.rules[0]._origin
    assert (origin.line, origin.lines["each_row"], origin.lines["where"]) == (2, 4, 5)
    assert [policy._origin.line for policy in schema.policies] == [6, 7]
    with pytest.raises(SchemaError) as raised:
        loads(text % "severity: 'warning'", "schema.pbtxt")
    assert ("schema.invalid_value", 7) in {
        (f.rule, f.location.line) for f in raised.value.report.errors
    }


def test_they_are_shown():
    assert str(SCHEMA).partition("\n\n")[2].splitlines() == [
        "owner: growth",
        "property tier: 1",
        "rule row: each row has a > 0, where b > 0 (<why>)",
        "rule total: count(*) > 1, for each a with at least 2 rows",
        "foreign key: (b) references items (id)",
        "policy custom.row: at most 1 row and 0.1% of the rows may fail",
        "policy table.reference: only a warning",
        "policy value.min on s.f: at most 2 rows may fail",
    ]
    assert "a &gt; 0, where b &gt; 0 (&lt;why&gt;)" in SCHEMA._repr_html_()
