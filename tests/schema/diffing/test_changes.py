"""Each line of the tables in docs/diff.md."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import pytest

from merlin_schema import ColumnSchema, DriftLimits, Schema, diff, dumps, load, loads
from merlin_schema.catalogue import changes
from merlin_schema.diffing.columns import COLUMN_RULES
from merlin_schema.diffing.tables import Tables
from merlin_schema.model.facts import defaults_of
from merlin_schema.v1.tfmd_pb2 import Tfmd

IDS = {"tags": ["categorical"], "min": 0}
ROOMY = {**IDS, "properties": {"embedding_sizes": {"cardinality": 100, "dimension": 16}}}
OPEN = {"dtype": "int64", "open_width": True}
FLOAT, TEXT, LIST = {"dtype": "float32"}, {"dtype": "string"}, {"dims": (None, (1, 20))}
YEAR = {"min": dt.date(2024, 1, 1), "max": dt.date(2025, 1, 1)}
IMAGE = Tfmd.Feature(image_domain={}).SerializeToString()
NOTE = Tfmd.Feature(annotation={"comment": ["x"]}).SerializeToString()
ALL = "data code model"

# The rule, the facts of both columns, those of each, and whom the change breaks there and back.
COLUMN_CASES = [
    ("presence", {}, {}, {"optional": True}, "code model", "data"),
    ("presence", {"optional": True}, {}, {"deprecated": True}, "code model", "data"),
    ("presence", {"deprecated": True}, {}, {"optional": True}, "", ""),
    ("type", {}, {}, {"dtype": "int64"}, "code model", ALL),
    ("type", {}, {}, {"dtype": "uint32"}, ALL, ALL),
    ("type", {"min": 0, "max": 200}, {}, {"dtype": "uint8"}, "code model", "code model"),
    ("type", {"allowed_values": [1, 2]}, {}, {"dtype": "int8"}, "code model", "code model"),
    ("type", {}, {}, FLOAT, "code model", ALL),
    ("type", {}, {}, {"dtype": "float16"}, ALL, ALL),
    ("type", {}, {}, {"dtype": "decimal(20, 0)"}, ALL, ALL),
    ("type", {}, {}, {"dtype": None}, "code model", "data"),
    ("type", {}, {}, OPEN, "code model", "data"),
    ("type", {}, {"dtype": "bool"}, OPEN, "code model", "data"),
    ("type", {}, {"dtype": "bool"}, {}, ALL, ALL),
    ("type", {}, OPEN, {"dtype": "float64"}, ALL, ALL),
    ("type", {"dtype": "float64"}, {}, {"open_width": True}, "code model", ""),
    ("type", {}, {"dtype": "binary"}, {**TEXT, "open_width": True}, "code model", "data"),
    ("type", {}, FLOAT, {"dtype": "float64"}, "code model", ALL),
    ("type", {"min": 0, "max": 1}, FLOAT, {"dtype": "float16"}, "code model", "code model"),
    ("type", {}, {"dtype": "decimal(8, 2)"}, {"dtype": "decimal(9, 3)"}, "code model", ALL),
    ("type", {}, {"dtype": "decimal(8, 2)"}, {"dtype": "decimal(8, 3)"}, ALL, ALL),
    ("type", {}, {"dtype": "time[s]"}, {"dtype": "time[ns]"}, "code model", ALL),
    ("type", {}, {"dtype": "timestamp[s]"}, {"dtype": "timestamp[ns]"}, ALL, ALL),
    ("type", YEAR, {"dtype": "timestamp[s]"}, {"dtype": "timestamp[ns]"}, "code model", ALL),
    ("type", {}, {"dtype": "timestamp[s]"}, {"dtype": "timestamp[s, UTC]"}, ALL, ALL),
    (
        "type",
        {"dtype": "timestamp[s, UTC]"},
        {},
        {"dtype": "timestamp[s, +01:00]"},
        *["code model"] * 2,
    ),
    ("type", YEAR, {"dtype": "timestamp[s, UTC]"}, {"dtype": "timestamp[s, +01:00]"}, ALL, ALL),
    ("shape", {}, {}, LIST, ALL, ALL),
    ("shape", {}, {}, {"dims": None}, "code model", "data"),
    ("shape", {}, {}, {**LIST, "allow_flat": True}, "code model", "data"),
    ("shape", LIST, {}, {"allow_flat": True}, "code model", "data"),
    ("shape", {}, {}, {"dims": (32,)}, "", "model"),
    ("length", {}, LIST, {"dims": (None, (1, 30))}, "code model", "data model"),
    ("length", {}, LIST, {"dims": (None, (0, 20))}, "code", "data"),
    ("length", {}, LIST, {"dims": (None, (1, None))}, "code model", "data"),
    ("length", {}, LIST, {"dims": (None, 20)}, "data model", "code model"),
    ("length", {}, {"dims": (None, 2, 3)}, {"dims": (None, 2, 4)}, ALL, ALL),
    ("range", {}, {"max": 9}, {"max": 10}, "", "data"),
    ("range", {}, {}, {"max": 2**31 - 1}, "", ""),
    ("range", {"allowed_values": [1, 2]}, {}, {"max": 2}, "", ""),
    ("range", {**FLOAT, "allowed_values": [0.1]}, {}, {"max": 0.1}, "data", ""),
    ("range", {**FLOAT, "max": 0.5}, {}, {"float32_bounds": True}, "", "data"),
    ("range", {"dtype": "decimal(8, 2)"}, {"max": Decimal("9.99")}, {"max": 10}, "", "data"),
    ("range", TEXT, {}, {"min": 0}, "data", ""),
    ("range", IDS, {"max": 9}, {"max": 10}, "model", "data"),
    ("range", IDS, {"max": 9}, {}, "model", "data"),
    ("range", IDS, {}, {"min": -1}, "model", "data"),
    ("range", IDS, {"min": 1}, {}, "", "data"),
    ("range", ROOMY, {"max": 9}, {"max": 99}, "", "data"),
    ("range", ROOMY, {"max": 9}, {"max": 100}, "model", "data"),
    ("allowed", TEXT, {"allowed_values": ["a"]}, {"allowed_values": ["a", "b"]}, "code", "data"),
    ("allowed", TEXT, {"allowed_values": ["b", "a"]}, {"allowed_values": ["a", "b"]}, "", ""),
    ("allowed", IDS, {"allowed_values": [1]}, {"allowed_values": [2]}, ALL, ALL),
    ("allowed", IDS, {"allowed_values": [1]}, {}, "code model", "data"),
    ("allowed", {"min": 0, "max": 1}, {}, {"allowed_values": [0, 1]}, "", ""),
    ("allowed", {"allowed_values": [1]}, {}, {"min_allowed_fraction": 0.9}, "code", "data"),
    ("null", {}, {"nullable": False}, {}, "code model", "data"),
    ("null", {}, {"min_non_null_fraction": 0.9}, {}, "", "data"),
    ("null", {}, {"min_non_null_count": 1}, {}, "", "data"),
    ("null", LIST, {"allow_null_elements": False}, {}, "code model", "data"),
    ("null", {}, {"allow_null_elements": False}, {}, "", ""),
    ("nan", FLOAT, {"allow_nan": False}, {}, "code model", "data"),
    ("nan", {}, {"allow_nan": False}, {}, "", ""),
    ("infinity", FLOAT, {"allow_infinity": False}, {}, "code model", "data"),
    ("infinity", {**FLOAT, "min": 0, "max": 1}, {"allow_infinity": False}, {}, "", ""),
    ("pattern", TEXT, {}, {"pattern": "a+"}, "data", "code"),
    ("string_length", TEXT, {"max_string_length": 3}, {"max_string_length": 4}, "", "data"),
    ("unique", {}, {}, {"unique": True}, "data", "code"),
    ("distinct", {}, {}, {"min_distinct": 2}, "data", ""),
    ("tags", {}, {}, {"tags": ["item"]}, "", "code model"),
    ("tags", {}, {}, {"tags": ["mine"]}, "", "code"),
    ("embedding", IDS, {}, ROOMY, "", "model"),
    ("embedding", {}, {"domain_name": "a"}, {"domain_name": "b"}, "model", "model"),
    ("drift", {}, {}, {"skew": DriftLimits(0.1)}, "", ""),
    ("metadata", {}, {}, {"description": "x", "properties": {"a": None}}, "", ""),
    ("metadata", {}, {"properties": {"a": 1}}, {"properties": {"a": 1.0}}, "", ""),
    ("other", {}, {}, {"tfmd_fields": IMAGE}, "data", ""),
    ("other", {}, {}, {"tfmd_fields": NOTE}, "", ""),
    ("type", {"deprecated": True}, {}, TEXT, "", ""),
]

TABLE_CASES = [
    ("rows", {}, {"min_rows": 1}, "data", ""),
    ("undeclared", {}, {"allow_undeclared": False}, "data", ""),
    ("unique", {}, {"unique_keys": [["a", "b"]]}, "data", "code"),
    ("unique", {}, {"unique_keys": [["a", "id"]]}, "", ""),
    ("unique", {}, {"unique_keys": [["x", "id"]]}, "data", ""),
    ("unique", {"unique_keys": [["a"]]}, {"unique_keys": [["a", "b"]]}, "code", "data"),
    ("equal_lengths", {"equal_lengths": [[*"xy"]]}, {"equal_lengths": [[*"xyz"]]}, "data", "code"),
    ("environment", {}, {"default_environments": ["T"]}, "", "data"),
    ("metadata", {}, {"name": "clicks", "version": "2"}, "", ""),
]


def column(name="a", **facts):
    return ColumnSchema(name, **{"dtype": "int32", "dims": (None,), **facts})


def found(old, new, **options):
    report = diff(old, new, **options)
    return [(f.rule, f.column, " ".join(f.breaks)) for f in report.errors + report.warnings]


@pytest.mark.parametrize(("rule", "both", "was", "now", "there", "back"), COLUMN_CASES)
def test_a_change_of_a_column(rule, both, was, now, there, back):
    old, new = (Schema([column(**both | facts)]) for facts in (was, now))
    assert found(old, new) == [(f"change.{rule}", "a", there)]
    assert found(new, old) == [(f"change.{rule}", "a", back)]


@pytest.mark.parametrize(("rule", "was", "now", "there", "back"), TABLE_CASES)
def test_a_change_of_the_table(rule, was, now, there, back):
    columns = [column("id", unique=True), *map(column, "ab"), *(column(n, **LIST) for n in "xyz")]
    old, new = Schema(columns, **was), Schema(columns, **now)
    assert found(old, new) == [(f"change.{rule}", "", there)]
    assert found(new, old) == [(f"change.{rule}", "", back)]


def test_every_rule_is_in_the_catalogue_and_every_fact_has_one():
    tables = Tables(Schema(), Schema())
    of_columns = COLUMN_RULES | tables.presence_rules
    used = {*of_columns, *tables.table_rules, "change.column_added", "change.column_removed"}
    assert used == {rule.id for rule in changes.RULES}
    for owner, rules in ((ColumnSchema, of_columns), (Schema, tables.table_rules)):
        judged = {fact for facts, _ in rules.values() for fact in facts}
        assert defaults_of(owner).keys() - judged <= {"origin", "fields"}


@pytest.mark.parametrize(
    ("facts", "table", "added", "removed"),
    [
        ({}, {}, "data", "code model"),
        ({"optional": True}, {}, "", "code model"),
        ({"deprecated": True}, {}, "", ""),
        ({"deprecated": True}, {"allow_undeclared": False}, "", "data"),
        ({}, {"unique_keys": [["a", "b"]]}, "data", ALL),
    ],
)
def test_adding_and_removing(facts, table, added, removed):
    fewer, more = Schema([column()], **table), Schema([column(), column("b", **facts)], **table)
    assert found(fewer, more) == [("change.column_added", "b", added)]
    assert found(more, fewer) == [("change.column_removed", "b", removed)]


def test_fields_of_structs():
    def struct(*fields, **facts):
        return Schema([column("s", dtype="struct", fields=fields, **facts)], allow_undeclared=False)

    one, optional = column(), column("b", optional=True)
    assert found(struct(one), struct(column(max=1))) == [("change.range", "s.a", "data")]
    assert found(struct(one), struct(one, optional)) == [("change.column_added", "s.b", "")]
    assert found(struct(), struct(optional)) == [("change.column_added", "s.b", "data")]
    assert found(struct(one, optional), struct(one)) == [("change.column_removed", "s.b", ALL)]
    assert found(struct(one), struct()) == [("change.column_removed", "s.a", "code model")]
    assert diff(struct(one, deprecated=True), struct(optional, deprecated=True)).ok


def test_deprecating_a_column_of_a_key_leaves_the_key_unchecked():
    old = Schema([column(), column("b")], unique_keys=[["a", "b"]])
    new = old + Schema([column("b", deprecated=True)])
    assert found(old, new) == [("change.presence", "b", ALL)]


def test_environments():
    both = Schema([column(), column("y")], default_environments=["TRAIN", "SERVE"])
    label = both + Schema([column("y", not_in_environments="SERVE")])
    assert found(both, label) == [("change.environment", "y", "code model")]
    assert found(label, both) == [("change.environment", "y", "data")]
    train = label.with_facts(default_environments=["TRAIN"])
    assert found(label, train) == [("change.environment", "", "code model")]
    assert found(train, label) == [("change.environment", "", "data")]


def test_breaking_chooses_the_errors():
    old = Schema([column(**IDS, max=9), column("b")])
    new = Schema([column(**IDS, max=10), column("b", nullable=False)])
    assert [f.column for f in diff(old, new).errors] == ["a", "b"]
    assert [f.column for f in diff(old, new, breaking="model").errors] == ["a"]
    assert len(diff(old, new, breaking=()).warnings) == 2
    with pytest.raises(ValueError, match="data, code or model, not 'models'"):
        diff(old, new, breaking=["models"])
    with pytest.raises(TypeError, match="new must be a Schema"):
        diff(old, "new.pbtxt")


def test_messages_say_what_changed_and_point_into_the_new_file():
    old = Schema([column("userId"), column("size", **TEXT, allowed_values=["S", "M"]), column()])
    new = loads(
        'column { name: "user_id" dtype: "int32" }\n'
        'column { name: "size" dtype: "string"\n allowed_values { strings: ["M", "L"] } }\n'
        'column { name: "a" dtype: "int32"\n nullable: false\n int_range { max: 5 } }',
        "new.pbtxt",
    )
    assert [(str(f.location), f.message) for f in diff(old, new).errors] == [
        ("new.pbtxt:1", "`user_id` was added"),
        ("new.pbtxt:3", "`size`: allowed_values gained 'L', and lost 'S'"),
        ("new.pbtxt:6", "`a`: max is now 5"),
        ("new.pbtxt:5", "`a`: nullable went from true to false"),
        ("new.pbtxt", "`userId` was removed, or renamed `user_id`"),
    ]


def test_order_and_dialect_are_not_changes():
    schema = load(Path(__file__).parents[3] / "examples/orders/schema.pbtxt")
    assert found(schema, loads(dumps(schema[schema.column_names[::-1]], "json", "tfmd"))) == []
