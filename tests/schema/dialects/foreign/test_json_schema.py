"""Reading JSON Schemas, pydantic's among them, and describing a workflow's requests."""

import datetime as dt
import enum
import json
import socket
from typing import Literal

import jsonschema
import pyarrow as pa
import pydantic
import pytest

from merlin_cli import main
from merlin_dag import Workflow, ops
from merlin_schema import (
    ColumnSchema,
    Schema,
    SchemaError,
    SchemaWarning,
    check,
    dumps,
    load,
    loads,
    sample,
    validate_schemas,
)

pytestmark = pytest.mark.filterwarnings("error::merlin_schema.SchemaWarning")


class Channel(enum.StrEnum):
    WEB = "web"
    SHOP = "shop"


class Line(pydantic.BaseModel):
    sku: str = pydantic.Field(pattern=r"^[A-Z]\d", max_length=4)
    count: pydantic.PositiveInt


class Order(pydantic.BaseModel):
    """One order."""

    model_config = pydantic.ConfigDict(strict=True)
    id: int = pydantic.Field(ge=0, multiple_of=2, description="The key.")
    total: float = pydantic.Field(gt=0, le=100)
    channel: Channel | None
    level: Literal[1, 2] = 1
    lines: list[Line] = pydantic.Field(min_length=1)
    gift: Line | None = None
    day: dt.date | None = None


ORDER = {"id": 2, "total": 0.5, "channel": "web", "lines": [{"sku": "A1x", "count": 1}]}


def record(**column):
    return json.dumps({"type": "object", "properties": {"a": column}}, indent=1)


def test_bounds_that_the_dtype_states_are_no_loss():
    column = ColumnSchema("a", dtype="uint8", dims=(None,), min=0, max=255)
    written = json.loads(dumps(Schema([column]), "json", "json-schema"))["properties"]["a"]
    assert (written["minimum"], written["maximum"]) == (0, 255)


def test_a_column_that_a_pattern_declares_is_not_refused():
    text = (
        '{"properties": {"a": {}}, "patternProperties": {"^x": {}}, "additionalProperties": false}'
    )
    with pytest.warns(SchemaWarning, match="cannot be evaluated"):
        report = check({"a": [1], "x1": [1]}, loads(text))
    assert (len(report.errors), len(report.unchecked)) == (0, 2)


def test_convert_names_a_record_without_a_title(tmp_path):
    (tmp_path / "in.json").write_text(record(type="integer"))
    main(["convert", str(tmp_path / "in.json"), str(tmp_path / "out.sql"), "--table-name", "t"])
    assert load(tmp_path / "out.sql").name == "t"


def test_a_pydantic_model_loads():
    schema = loads(json.dumps(Order.model_json_schema()))
    assert (schema.name, schema.description, schema.origin.findings) == ("Order", "One order.", ())
    dtypes = ["int64", "float64", "string", "int64", "struct", "struct", "date"]
    assert [column.dtype.name for column in schema] == dtypes
    assert [c.name for c in schema if c.nullable] == ["channel", "gift", "day"]
    assert [c.name for c in schema if c.optional] == ["level", "gift", "day"]
    with pytest.warns(SchemaWarning, match="lacks the rule `id_multiple`"):
        written = json.loads(dumps(schema, "json"))
    assert written["properties"]["total"]["exclusiveMinimum"] == 0


def test_check_agrees_with_pydantic():
    schema = loads(json.dumps(Order.model_json_schema()))
    good = [{}, {"channel": None}, {"total": 100}, {"level": 2}, {"gift": None}]
    bad = [{"id": 3}, {"id": -2}, {"id": None}, {"total": 0.0}, {"channel": "fax"}, {"level": 3}]
    bad += [{"lines": lines} for lines in ([], [None], [{"sku": "xA1", "count": 1}])]
    bad += [{"gift": {"sku": "A1", "count": 0}}, {"gift": {"sku": "A1234", "count": 1}}]
    for change in good + bad:
        try:
            Order.model_validate_json(json.dumps(ORDER | change))
        except pydantic.ValidationError:
            assert change in bad
        else:
            assert change in good
        assert check(pa.Table.from_pylist([ORDER | change]), schema).ok == (change in good), change


@pytest.mark.parametrize(
    "column",
    [
        {"type": "string", "pattern": pattern}
        for pattern in (
            "b",
            "^a",
            "b$",
            "^a|b$",
            "^(a|b)$",
            r"a\$",
            r"\u00e9",
            "[$|]",
            "^(?:a)(?:b)$",
        )
    ]
    + [
        {"type": "integer", "exclusiveMinimum": 0.5, "exclusiveMaximum": 2},
        {"type": "integer", "minimum": 0.5, "maximum": 2.5},
        {"type": ["string", "null"], "enum": ["a"]},
        {"type": "string", "enum": ["a", None, 1]},
        {"enum": [1, 2, None]},
        {"allOf": [{"type": "number", "minimum": 1}, {"type": "integer", "minimum": 2}]},
        {"oneOf": [{"const": "a"}, {"type": "null"}]},
        {"anyOf": [{"type": "integer"}, {"type": "number"}]},
    ],
    ids=json.dumps,
)
def test_check_agrees_with_jsonschema(column):
    validator, schema = jsonschema.Draft202012Validator(column), loads(record(**column))
    for value in (None, "a", "b", "ab", "ba", "x\nb", "a$", "é", 0, 1, 2, 3, 1.5):
        report = check({"a": [value]}, schema)
        assert report.ok == validator.is_valid(value), value


@pytest.mark.parametrize(
    "column",
    [
        {"$ref": "http://127.0.0.1:9/other.json"},
        {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string"}]},
        {"type": ["integer", "string"]},
        {"type": "integer", "not": {"const": 2}},
        {"type": "number", "multipleOf": 0.5},
        {"minimum": 0},
        {"enum": [1, "a", None]},
    ],
    ids=json.dumps,
)
def test_what_cannot_be_evaluated_is_unchecked_and_nothing_is_fetched(column, monkeypatch):
    monkeypatch.delattr(socket, "socket")
    with pytest.warns(SchemaWarning, match="cannot be evaluated"):
        schema = loads(record(**column))
    assert [f.rule for f in schema.origin.findings] == ["schema.unevaluated"]
    report = check({"a": [1]}, loads(dumps(schema, "text")))
    assert [f.rule for f in report.unchecked] == ["constraint.unsupported"]


def test_a_record_may_be_made_of_parts():
    assert loads('{"type": "object", "allOf": [{"properties": {"a": {}}}]}').column_names == ["a"]


def test_findings_quote_the_file_in_the_order_of_its_lines():
    text = '{"x": 1,\n"properties": {"a": false,\n"b": {"type": "string", "pattern": "\\\\S"}}}'
    with pytest.warns(SchemaWarning):
        messages = [finding.message for finding in loads(text).origin.findings]
    assert messages == [
        "`x: 1` is not kept",
        "`false` of `a` cannot be evaluated",
        r"`Unicode white space in \s` of `b` is not kept",
    ]


def test_a_misspelt_keyword_is_pointed_out():
    with pytest.warns(SchemaWarning):
        (finding,) = loads(record(type="integer", maximun=3), "s.json").origin.findings
    assert (finding.location.line, finding.help) == (6, "did you mean `maximum`?")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (record(type="array", items={"$ref": "#"}), "cannot be recursive"),
        (record(**{"$ref": "#/$defs/Absent"}), "is not in the file"),
        ("type: object\nproperties:\n  a: {type: integer}\n", "only as JSON"),
        (record(type="int"), "a type of JSON Schema"),
        (record(type="string", maxLength=-1), "a whole number"),
        ('{"$schema": "https://json-schema.org/draft-07/schema", "type": "array"}', "an object"),
        ('{"$defs": {"A": {}, "B": {}}}', "`A`, `B`"),
        ('{"properties": {"a": {}, "a": {}}}', "twice"),
    ],
)
def test_a_mistake_is_refused(text, words):
    with pytest.raises(SchemaError, match=words):
        loads(text)


def test_references_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr(
        "merlin_schema.dialects.foreign.json_schema.reading.MAX_ALIASED_VALUES", 999
    )
    levels = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 9} for n in range(12)}
    with pytest.raises(SchemaError, match="at most 999 keywords"):
        loads(json.dumps({"$ref": "#/$defs/0", "$defs": levels | {"12": {}}}))


def test_a_definition_can_be_the_table():
    schema = loads(json.dumps(Order.model_json_schema()), table_name="Line")
    assert (schema.name, schema.column_names) == ("Line", ["sku", "count"])


def test_a_workflows_inputs_describe_its_requests():
    columns = [
        ColumnSchema("item", dtype="string", nullable=False),
        ColumnSchema("y", dtype="bool"),
    ]
    schema = Schema([*columns, ColumnSchema("price", dtype="float32", min=0)])
    workflow = Workflow(("item" >> ops.Categorify()) + ("price" >> ops.LogOp())).fit_schema(schema)
    with pytest.warns(SchemaWarning, match="shape went from any to scalar"):
        described = json.loads(dumps(workflow.input_schema, "json", "json-schema"))
    assert described["required"] == ["item", "price"]
    requests = [{"item": "a", "price": None}, {"item": "a"}, {"item": "a", "price": -1}]
    validator = jsonschema.Draft202012Validator(described)
    assert [validator.is_valid(request) for request in requests] == [True, False, False]


def test_an_unevaluated_constraint_is_shown_and_is_not_taken_as_promised():
    with pytest.warns(SchemaWarning):
        schema = loads(record(type="number", multipleOf=0.5))
    assert "unevaluated multipleOf: 0.5" in str(schema)
    (warning,) = validate_schemas(loads(record(type="number")), schema, schema).warnings
    assert "to meet `multipleOf: 0.5`" in warning.message


def test_an_unevaluated_constraint_is_not_sampled():
    column = ColumnSchema("a", dtype="string", unevaluated=["format: email"])
    with pytest.raises(ValueError, match="`format: email` of `a` cannot be evaluated"):
        sample(Schema([column]), 1)
    with pytest.raises(ValueError, match="`luhn` of the table cannot be evaluated"):
        sample(Schema(["b"], unevaluated=["luhn"]), 1)
    assert sample(Schema(["b", column.with_facts(deprecated=True)]), 1).column_names == ["b"]
