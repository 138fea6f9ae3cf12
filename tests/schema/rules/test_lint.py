import json
import subprocess
import sys
import warnings
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from merlin_schema import ColumnSchema, Schema, SchemaWarning
from merlin_schema.catalogue import RULES
from merlin_schema.files import load
from merlin_schema.rules.lint import lint

NOON = datetime(2024, 3, 1, 12)
ZONED_NOON = NOON.replace(tzinfo=UTC)


def named(findings):
    return [(finding.rule, finding.column) for finding in findings]


def sized(cardinality):
    return {"embedding_sizes": {"cardinality": cardinality}}


def loaded(path, text=None):
    if text is not None:
        path.write_text(text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SchemaWarning)
        return load(path)


@pytest.mark.parametrize(
    ("dtype", "facts"),
    [
        ("int8", {"min": 3, "max": 3}),
        ("int8", {"min": -1000, "max": 1000}),
        ("int8", {"min": 127, "allowed_values": [-128, 127, 2.0]}),
        ("int64", {"open_width": True, "min": 2**63, "allowed_values": [2**64 - 1]}),
        ("int64", {"max": 0}),
        ("int64", {"min": 0.5, "max": float("inf")}),
        ("int64", {"max": 10, "properties": sized(10), "tags": "item_id"}),
        ("int64", {"max": 10, "properties": sized("many")}),
        ("int64", {"max": 10, "properties": {"embedding_sizes": 3}}),
        ("string", {"min": 1, "max": 9}),
        ("string", {"pattern": r"\p{Greek}+|a{2}", "min_string_length": 2, "max_string_length": 2}),
        ("string", {"open_width": True, "allowed_values": [b"\xff"]}),
        ("string", {"allowed_values": ["a"], "min_distinct": 2, "min_allowed_fraction": 0.5}),
        ("decimal(8, 2)", {"min": 0, "max": Decimal("9.99")}),
        ("bool", {"allowed_values": [True]}),
        ("timestamp[us]", {"min": date(2024, 1, 1)}),
        ("timestamp[us, UTC]", {"min": NOON, "allowed_values": [ZONED_NOON]}),
        ("time[s]", {"max": time(9)}),
        ("duration[s]", {"max": timedelta(1)}),
        ("int64", {"in_environments": "A", "not_in_environments": "B"}),
    ],
)
def test_a_sound_column_has_no_findings(dtype, facts):
    report = lint(Schema([ColumnSchema("x", dtype=dtype, **facts)]))
    assert (report.errors, report.warnings, report.coverage) == ((), (), None)


@pytest.mark.parametrize(
    ("rule", "dtype", "facts"),
    [
        ("schema.range", "int64", {"min": 1, "max": 0}),
        ("schema.range", "date", {"min": "2024-03-02", "max": "2024-03-01"}),
        ("schema.range", "string", {"min_string_length": 1, "max_string_length": 0}),
        ("schema.range", "string", {"min_distinct": 3, "max_distinct": 2}),
        ("schema.range", "string", {"min_distinct": 3, "allowed_values": ["a", "b"]}),
        ("schema.pattern", "string", {"pattern": "(?=a)b"}),
        ("schema.pattern", "string", {"pattern": r"(a)\1"}),
        ("schema.pattern", "string", {"pattern": "a)(b"}),
        ("schema.constraint_type", "timestamp[us]", {"min": ZONED_NOON, "max": ZONED_NOON}),
        ("schema.constraint_type", "timestamp[us]", {"max": 5}),
        ("schema.constraint_type", "date", {"max": NOON}),
        ("schema.constraint_type", "int64", {"max": NOON}),
        ("schema.constraint_type", "struct", {"max": 5}),
        ("schema.constraint_type", "int8", {"min": 128}),
        ("schema.constraint_type", "uint8", {"max": -1}),
        ("schema.constraint_type", "int8", {"allowed_values": [1, 128]}),
        ("schema.constraint_type", "int8", {"allowed_values": [1.5]}),
        ("schema.constraint_type", "int64", {"allowed_values": ["1"]}),
        ("schema.constraint_type", "string", {"allowed_values": [1]}),
        ("schema.constraint_type", "int64", {"pattern": "1"}),
        ("schema.constraint_type", "float32", {"min_string_length": 0}),
        ("schema.environment", "int64", {"in_environments": "A", "not_in_environments": "A"}),
        ("schema.placeholder_range", "float32", {"min": 0.0, "max": 0.0}),
        ("schema.cardinality", "int64", {"max": 11, "properties": sized(10.0)}),
        ("schema.categorical_float", "float32", {"tags": "categorical"}),
        ("schema.no_type", None, {"min": 1, "pattern": "a"}),
    ],
)
def test_each_fault_is_found_once_in_a_column_and_in_a_field(rule, dtype, facts):
    column = ColumnSchema("x", dtype=dtype, **facts)
    report = lint(Schema([column, ColumnSchema("s", dtype="struct", fields=[column])]))
    error = RULES[rule].severity == "error"
    assert named(report.errors if error else report.warnings) == [(rule, "x"), (rule, "s.x")]
    assert not (report.warnings if error else report.errors)
    assert all(f"`{f.column}`" in f.message and f.help for f in report.errors + report.warnings)


def test_row_counts_must_leave_room():
    column = ColumnSchema("x", dtype="int8", min_non_null_count=3)
    assert lint(Schema([column], min_rows=3, max_rows=3)).ok
    report = lint(Schema([column], min_rows=3, max_rows=2))
    assert named(report.errors) == [("schema.range", ""), ("schema.range", "x")]


def test_keys_and_length_groups_name_suitable_columns():
    columns = [
        ColumnSchema("user_id", dtype="int64", is_list=False),
        ColumnSchema("any", dtype="int64"),
        ColumnSchema("short", dtype="int64", dims=(None, (1, 3))),
        ColumnSchema("middle", dtype="int64", dims=(None, 3)),
        ColumnSchema("long", dtype="int64", dims=(None, (4, 9))),
    ]
    sound = {"unique_keys": [["user_id", "any"]], "equal_lengths": [["short", "middle", "any"]]}
    assert lint(Schema(columns, **sound)).ok
    keys, groups = [["userId", "short"]], [["short", "long", "user_id", "nope"]]
    report = lint(Schema(columns, unique_keys=keys, equal_lengths=groups))
    assert named(report.errors) == [
        ("schema.key", "userId"),
        ("schema.key", "short"),
        ("schema.length_group", "nope"),
        ("schema.length_group", "short"),
        ("schema.length_group", "user_id"),
    ]
    assert "`user_id`" in report.errors[0].help


def test_each_further_item_id_gets_a_warning():
    tags = {"a": "item_id", "b": "user_id", "c": ["item", "id"], "d": "item"}
    report = lint(Schema(ColumnSchema(name, tags[name], dtype="int64") for name in tags))
    assert named(report.warnings) == [("schema.item_ids", "c")]


def test_findings_point_at_the_line_of_the_fact(tmp_path):
    text = """\
feature {
  name: "a"
  type: INT
  int_domain {
    min: 5
    max: 1
  }
}
feature {
  name: "b"
  type: BYTES
  domain: "colours"
}
"""
    report = lint(loaded(tmp_path / "schema.pbtxt", text))
    assert [(f.rule, f.location.line) for f in report.errors] == [
        ("schema.range", 5),
        ("schema.undefined_domain", 12),
    ]
    assert "colours" in report.errors[1].message


def test_the_readers_warnings_follow_their_columns(tmp_path):
    text = 'feature { name: "a" type: INT annotation { tag: "x" tag: "x" } }'
    schema = loaded(tmp_path / "schema.pbtxt", text)
    assert [finding.column for finding in lint(schema).warnings] == ["a"]
    assert not lint(schema.excluding_by_name("a")).warnings


def test_a_pattern_is_compiled_without_pandas():
    code = (
        "import sys; from merlin_schema import ColumnSchema, Schema\n"
        "from merlin_schema.rules.lint import lint\n"
        "assert 'pyarrow.compute' not in sys.modules\n"
        "assert not lint(Schema([ColumnSchema('a', dtype='string', pattern='(')])).ok\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_corpus_lints_with_its_known_oddities(corpus):
    expected = json.loads((corpus / "expected.json").read_text())
    del expected["tfx__transform-v1.json"]
    assert len(expected) == 44
    for name, facts in expected.items():
        schema = loaded(corpus / "schemas" / name)
        report, odd = lint(schema), facts.get("oddities") or {}
        beyond = [
            column
            for column in odd.get("max_disagrees_with_cardinality", [])
            if schema[column].max > schema[column].properties["embedding_sizes"]["cardinality"]
        ]
        wanted = {
            "schema.no_type": odd.get("no_type", []),
            "schema.placeholder_range": odd.get("zero_max", []),
            "schema.item_ids": odd.get("several_item_ids", [])[1:],
            "schema.cardinality": beyond,
            "schema.repeated_tag": odd.get("repeated_tag", []),
            "schema.repeated_column": odd.get("duplicate_name", []),
            "schema.ragged_fixed": odd.get("ragged_but_fixed_length", []),
        }
        found = [pair for pair in named(report.warnings) if pair[0] != "schema.unknown_field"]
        refused = "has no field named" in (facts["official_parser_error"] or "")
        assert (len(found) < len(report.warnings)) == refused, name
        assert report.ok, name
        assert sorted(found) == sorted((r, c) for r in wanted for c in wanted[r]), name


@pytest.mark.parametrize("wrong", ["schema.pbtxt", None, [ColumnSchema("a")]])
def test_only_a_schema_is_linted(wrong):
    with pytest.raises(TypeError, match=r"must be a Schema, not .*load\(\)"):
        lint(wrong)


@pytest.mark.parametrize(
    ("tag", "meant"),
    [
        ("catagorical", "`categorical`?"),
        ("continous", "`continuous`?"),
        ("traget", "`target`?"),
        ("items", "`item`?"),
        ("item-id", "`item_id`?"),
        ("Tags.USER", "`user`?"),
        ("categorical,item", "`categorical` and `item`, as separate tags?"),
    ],
)
def test_a_near_miss_of_a_standard_tag(tag, meant):
    (finding,) = lint(Schema([ColumnSchema("x", tag, dtype="int8")])).warnings
    assert (finding.rule, finding.help) == ("schema.tag_spelling", f"did you mean {meant}")


def test_tags_of_ones_own_are_no_near_misses():
    tags = "content test timer last non_categorical untokenized target_2 user_ip user_item a,b"
    column = ColumnSchema("x", [*tags.split(), "", "item", "items"], dtype="int8")
    assert lint(Schema([column])).warnings == ()


@pytest.mark.parametrize(
    ("zone", "advice"),
    [
        ("Europe/Pariss", "`Europe/Paris`"),
        ("Tokyo", "`Asia/Tokyo`"),
        ("Europe", ""),
        ("+25:00", "an offset"),
        ("../x", "an offset"),
    ],
)
def test_an_unknown_time_zone(zone, advice):
    (finding,) = lint(Schema([ColumnSchema("t", dtype=f"timestamp[us, {zone}]")])).errors
    assert finding.rule == "schema.time_zone"
    assert advice in finding.help


@pytest.mark.parametrize("zone", ["utc", "America/New_York", "Etc/GMT+5", "+05:30", "-0800"])
def test_known_time_zones(zone):
    assert lint(Schema([ColumnSchema("t", dtype=f"timestamp[us, {zone}]")])).ok
