"""Files as people save them, and files that are wrong."""

import codecs
import gzip
import json
import random

import pytest

from merlin_schema import ColumnSchema, Schema, SchemaError
from merlin_schema.catalogue import RULES
from merlin_schema.dialects import dumps, load, loads
from merlin_schema.limits import MAX_COLUMNS, MAX_SCHEMA_BYTES
from merlin_schema.linting.lint import lint

SCHEMA = Schema(
    [
        ColumnSchema("café", "item_id", {"n": [2.0]}, "uint32", dims=(None, (1, 5)), min=0, max=9),
        ColumnSchema("b", dtype="string", allowed_values=["x", "€"], nullable=False),
        ColumnSchema(
            "s", dtype="struct", fields=[ColumnSchema("t", dtype="date", min="2024-03-01")]
        ),
        ColumnSchema("f", dtype="float32", min=0.1, max=2),
    ],
    unique_keys=[["café", "b"]],
)
FORMS = [(e, d) for d in ("native", "tfmd") for e in ("text", "json", "binary")]


def errors(data):
    with pytest.raises(SchemaError) as raised:
        loads(data, "s")
    return raised.value.report.errors


def places(data):
    return [(finding.rule, finding.location.line) for finding in errors(data)]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-32"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n").encode() + b"\x1a",
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("  ", "\t").rstrip().encode(),
    ],
)
def test_text_loads_the_same_however_it_was_saved(saved):
    for encoding, dialect in FORMS[:2] + FORMS[3:5]:
        data = dumps(SCHEMA, encoding, dialect)
        schema = loads(saved(data.decode()))
        assert schema == SCHEMA
        assert schema["b"].origin.lines == loads(data)["b"].origin.lines


def test_a_windows_comment_leaves_the_utf8_around_it_alone():
    assert loads("\n# déjà vu\n".encode("cp1252") + dumps(SCHEMA, "text")) == SCHEMA


@pytest.mark.parametrize(
    ("data", "rule", "where", "said"),
    [
        (b"", "empty", "s:1:1", "empty"),
        (b"\n# nothing\n", "empty", "s:1:1", "empty"),
        (b"{}", "empty", "s:1:1", "empty"),
        (b'column {\n  name: "a"\n', "syntax", "s:3:1", "`}` for line 1"),
        (b'column {\n  name: "a', "syntax", "s:2:9", "does not end"),
        (b'column { name: "a" }}', "syntax", "s:1:21", "found `}`"),
        (b'column { name = "a" }', "syntax", "s:1:15", "`:`"),
        ("column { name: \u201ca\u201d }".encode(), "syntax", "s:1:16", "plain quotes"),
        (b"column { name: a }", "syntax", "s:1:10", "in quotes"),
        (b'column { name: "a" name: "b" }', "syntax", "s:1:20", "twice"),
        (b'column { name: "a" int_range { max: 1.5 } }', "syntax", "s:1:32", "whole number"),
        (b'column { name: "a" int_range {} float_range {} }', "syntax", "s:1:33", "beside"),
        (b'feature { name: "a" type: FLAOT }', "syntax", "s:1:21", "mean `FLOAT`"),
        (b'{"column": [\n{"name": "a"},\n]}', "syntax", None, "comma"),
        (b'{"column": [{"name": "a"', "syntax", "s:1:25", "cut short"),
        (b'{"feature": [{"name": "\\ud800"}]}', "syntax", "s:1:15", "Unicode"),
        (dumps(SCHEMA, "binary", "tfmd")[:-9], "syntax", "s", "cut short"),
        (dumps(SCHEMA, "binary", "native")[:-3], "syntax", "s", "cut short"),
        (b'column { name: "a" dtpye: "int8" }', "unknown_field", "s:1:20", "mean `dtype`"),
        (b'column { name: "a" max: 3 }', "unknown_field", "s:1:20", "inside `int_range`"),
        (b'column { name: "a" min: 0 }', "unknown_field", None, "inside `int_range` or `float_r"),
        (b'feature { name: "a" type: STRING }', "syntax", "s:1:21", "mean `BYTES`"),
        (b'feature { name: "a" type: DOUBLE }', "syntax", "s:1:21", "mean `FLOAT`"),
        (b'feature { name: "a" }\ncolumn { name: "b" }', "syntax", "s:2:1", "two dialects"),
        (b'{"column": [], "feature": []}', "syntax", "s:1:16", "two dialects"),
        (b'{"type": "record", "name": "r", "fields": []}', "not_a_schema", "s", "Avro schema"),
        (b"columns:\n  - name: a\n    dtype: int8\n", "not_a_schema", "s", "YAML"),
        (b"# x\nversion: 2\nmodels:\n  a:\n    type: int\n", "not_a_schema", "s", "YAML"),
        (b"---\nname: a\n", "not_a_schema", "s", "YAML"),
        (b'column {\n- name = "a"\n}', "syntax", None, ""),
        (b'// note\n{"column": []}', "syntax", "s:1:1", "JSON has no comments"),
        (b"```\ncolumn {}\n```", "syntax", "s:1:1", "Markdown"),
        (b'\x1b[32mcolumn { name: "a" }', "syntax", "s:1:1", "x1b"),
        (b'featur { name: "a" }', "unknown_field", "s:1:1", "mean `feature`"),
        (b'{"columns": []}', "unknown_field", "s:1:2", "mean `column`"),
        (dumps(SCHEMA, "binary") + b"\xc8\x0c\x01", "unknown_field", "s", "numbered 201"),
        (b"novelty { x: 1 }\nformat_version: 2", "version", "s:2:1", "upgrade"),
        (b'{"formatVersion": 2, "column": 1}', "version", "s:1:2", "upgrade"),
        (b"\x08\x02\xc8\x0c\x01", "version", "s", "upgrade"),
        (b"PAR1\x15\x04\x15PAR1", "not_a_schema", "s", "Parquet"),
        (gzip.compress(b"x", mtime=0), "not_a_schema", "s", "gzip"),
        (b"user_id,price\n1,2.5\n", "not_a_schema", "s", "CSV"),
        (b'"a";"b"\r\n1;2\r\n', "not_a_schema", "s", "CSV"),
        (b'{"a": 1}\n{"a": 2}\n', "not_a_schema", "s", "JSON Lines"),
        (b"[1, 2]", "not_a_schema", "s", "JSON list"),
        (b'{"type": "record"}', "not_a_schema", "s:1:2", "not a schema"),
        (b'{"feature": [{"fixedShape": {}}]}', "not_a_schema", "s", "tf.Transform"),
        (b"column {" * 5000, "limit", None, "32 levels"),
        (b'{"column":' * 5000, "limit", None, "32 levels"),
        (b'{"column":' * 200, "limit", None, "32 levels"),
        (b'column { name: "a" ' + b"shape {} " * 33 + b"}", "limit", "s:1:20", "32 levels"),
        (b'column { name: "a" dtype: "in32" }', "dtype", "s:1:20", "mean 'int32'"),
        (b'column { dtype: "int8" }', "invalid_value", "s:1:1", "no name"),
        (b'column { name: "a" time_range { min: "3/1/24" } }', "invalid_value", None, "ISO 8601"),
        (b"min_rows: -1", "invalid_value", "s:1:1", "min_rows"),
        (b'int_domain {name: "d"} string_domain {name: "d"}', "duplicate_domain", None, "`d`"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_gets_one_clear_finding(data, rule, where, said):
    (finding,) = errors(data)
    assert finding.rule == f"schema.{rule}"
    assert said in f"{finding.message} {finding.help}"
    assert where in (None, str(finding.location))


def test_every_structural_mistake_in_json_is_reported_once():
    assert places(
        """{"column": [
          {"name": 7},
          {"name": "b", "dtpye": "int8"},
          {"name": "c", "tag": "item"},
          {"name": "d", "int_range": {"max": "many"}, "unique": "yes"},
          {"name": "e", "tag": [1], "int_range": {},
           "float_range": {}},
          null
        ]}"""
    ) == [
        ("schema.unknown_field" if line == 3 else "schema.syntax", line)
        for line in (2, 3, 4, 5, 5, 6, 7, 8)
    ]


def test_the_limits_on_size_and_columns(tmp_path):
    with (tmp_path / "large.pbtxt").open("wb") as file:
        file.truncate(MAX_SCHEMA_BYTES + 1)
    with pytest.raises(SchemaError, match="64 MiB"):
        load(tmp_path / "large.pbtxt")
    for data in (
        b"\n\x03\n\x01a" * (MAX_COLUMNS + 1),
        b"column {}\n" * (MAX_COLUMNS + 1),
        b"column: [{}" + b", {}" * MAX_COLUMNS + b"]",
        json.dumps({"feature": [{}] * (MAX_COLUMNS + 1)}),
    ):
        (finding,) = errors(data)
        assert "100,000 columns" in finding.message


def test_the_content_of_a_file_stays_text_in_messages():
    (finding,) = errors(json.dumps({"column": [{"name": "a", "\x1b[2J s3://k:hunter2@b": 1}]}))
    assert "\x1b" not in finding.message
    assert "hunter2" not in finding.message


PIECES = [*(bytes([c]) for c in b'{}[]<>:,"\\-0.\n\x00\xff'), b"null", b"1e999", b"9" * 5000, b"[]"]


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 3])):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        piece = [b"", chance.randbytes(1), chance.choice(PIECES), data[other : other + 12]]
        data[at : at + chance.choice([0, 1, 1, 6])] = chance.choice(piece)
    return bytes(data[: chance.randrange(len(data))] if chance.random() < 0.1 else data)


@pytest.mark.filterwarnings("ignore::merlin_schema.SchemaWarning")
@pytest.mark.parametrize(("encoding", "dialect"), FORMS)
def test_a_mutated_file_loads_or_gives_findings(encoding, dialect):
    data, chance, outcomes = dumps(SCHEMA, encoding, dialect), random.Random(0), set()
    for _ in range(250):
        try:
            report = lint(loads(mutated(data, chance), "s"))
            outcomes.add("loaded")
        except SchemaError as error:
            report = error.report
            outcomes.add("refused" if report.errors else "refused without a reason")
        assert all(f.rule in RULES and f.location for f in report.errors + report.warnings)
    assert outcomes == {"loaded", "refused"}
