"""What `lint` does beyond the contract, whose cases are in the conformance kit."""

import json
import subprocess
import sys
import warnings

import pytest

from merlin_conformance.schema.cases import written_cases
from merlin_schema import ColumnSchema, Schema, SchemaWarning, loads
from merlin_schema.catalogue.lint import RULES
from merlin_schema.dialects import load
from merlin_schema.linting.lint import lint


def named(findings):
    return [(finding.rule, finding.column) for finding in findings]


def loaded(path, text=None):
    if text is not None:
        path.write_text(text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SchemaWarning)
        return load(path)


def test_a_fault_of_a_column_is_found_in_a_field_too_and_named_with_advice():
    topics, found = {rule.id for rule in RULES}, set()
    for case in written_cases():
        text = case.given.get("schema")
        if case.topic in topics and str(text).startswith("column") and "min: 3 max: 2" not in text:
            (column,) = loads(text)
            report = lint(Schema([column, ColumnSchema("s", dtype="struct", fields=[column])]))
            findings = report.errors + report.warnings
            alone = [(rule, name) for rule, name in named(findings) if name.startswith("x")]
            assert named(findings) == alone + [(rule, f"s.{name}") for rule, name in alone]
            assert all(f"`{f.column}`" in f.message and f.help for f in findings)
            assert report.coverage is None
            found.update(rule for rule, _ in alone)
    assert len(found) >= 9


def test_embedding_sizes_may_be_anything():
    column = ColumnSchema("x", None, {"embedding_sizes": 3}, "int64", max=10)
    assert lint(Schema([column])).warnings == ()


def test_a_name_that_is_not_defined_is_shown_with_its_likely_twin(tmp_path):
    report = lint(Schema([ColumnSchema("user_id", dtype="int64")], unique_keys=[["userId"]]))
    assert "`user_id`" in report.errors[0].help
    schema = loaded(
        tmp_path / "schema.pbtxt", 'feature { name: "b" type: BYTES domain: "colours" }'
    )
    assert "colours" in lint(schema).errors[0].message


def test_the_readers_warnings_follow_their_columns(tmp_path):
    text = 'feature { name: "a" type: INT annotation { tag: "x" tag: "x" } }'
    schema = loaded(tmp_path / "schema.pbtxt", text)
    assert [finding.column for finding in lint(schema).warnings] == ["a"]
    assert not lint(schema.excluding_by_name("a")).warnings


def test_a_pattern_is_compiled_without_pandas():
    code = (
        "import sys; from merlin_schema import ColumnSchema, Schema\n"
        "from merlin_schema.linting.lint import lint\n"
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


@pytest.mark.parametrize("zone", ["utc", "-0800"])
def test_other_spellings_of_time_zones(zone):
    assert lint(Schema([ColumnSchema("t", dtype=f"timestamp[us, {zone}]")])).ok
