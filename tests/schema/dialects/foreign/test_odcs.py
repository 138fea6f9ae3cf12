"""Reading ODCS contracts as people type them, and what our own custom property carries."""

import datetime as dt
import json
import warnings
from pathlib import Path

import jsonschema
import pytest
import yaml

from merlin_schema import (
    ColumnSchema,
    ForeignKey,
    Policy,
    Schema,
    SchemaError,
    SchemaWarning,
    check,
    dumps,
    load,
    loads,
)

pytestmark = pytest.mark.filterwarnings("error::merlin_schema.SchemaWarning")

ORDERS = Path(__file__).parent / "samples" / "orders.odcs.yaml"
HEAD = "apiVersion: v3.1.0\nkind: DataContract\nschema:\n- name: t\n  properties:\n  - name: a\n"


def contract(*lines):
    """Return a contract whose column `a` has these lines, from line 7."""
    return HEAD + "".join(f"    {line}\n" for line in lines)


def test_yaml_stays_as_it_was_typed():
    schema = load(ORDERS)
    assert (schema.name, schema.version, schema.owner) == ("orders", "1.10", "checkout")
    assert schema.column_names == ["id", "no", "total", "day", "customer_id"]
    assert schema["no"].allowed_values == ("NO", "on", "010", "1e3", "1.0")
    assert (schema["no"].nullable, schema["no"].max_string_length) == (False, 3)
    assert "2024" in schema["no"].tags
    assert (schema["total"].min, schema["total"].max) == (0.5, 1000)
    assert schema["day"].min == dt.date(2024, 2, 1)
    assert (schema["id"].unique, schema["id"].nullable) == (True, False)
    assert (schema.min_rows, schema.max_rows) == (1, 1000)
    assert schema.foreign_keys == (ForeignKey("customer_id", "customers", "id"),)
    assert schema.policies == (Policy("custom.cheap_on_monday", severity="warning"),)
    assert schema.origin.findings == ()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_contract_saved_on_windows_is_the_same(encoding):
    text = ORDERS.read_text(encoding="utf-8")
    assert loads(f"---\n{text}...\n".replace("\n", "\r\n").encode(encoding)) == load(ORDERS)


def test_findings_point_at_the_lines_of_the_contract():
    data = {"id": [1, 1], "no": ["no", "NO"], "total": [2000.0, None], "customer_id": [1, 2]}
    data["day"] = [dt.date(2024, 1, 29), dt.date(2024, 2, 1)]
    report = check(data, load(ORDERS), tables={"customers": {"id": [1]}})
    lines = ORDERS.read_text(encoding="utf-8").splitlines()
    found = {f.rule: lines[f.location.line - 1].strip() for f in report.errors + report.warnings}
    assert found == {
        "value.unique": "primaryKey: true",
        "value.allowed": "- metric: invalidValues",
        "value.max": "maximum: 1e3",
        "value.min": "exclusiveMinimum: 2024-01-31",
        "table.reference": "- to: customers.id",
        "custom.total_nullValues": "- metric: nullValues",
        "custom.cheap_on_monday": "- type: sql",
    }


def test_anchors_and_merges_are_followed():
    schema = loads(
        contract("<<: &text {logicalType: string, required: true}")
        + "  - <<: *text\n    name: b\n    required: false\n"
    )
    assert [(c.dtype.name, c.nullable) for c in schema] == [("string", False), ("string", True)]


BOMB = ["examples:", "- &a0 [x, x]", *(f"- &a{n + 1} [*a{n}, *a{n}]" for n in range(40))]


@pytest.mark.parametrize(
    ("lines", "rule", "line", "words"),
    [
        (["required: true", "required: false"], "syntax", 8, "twice"),
        (["requird: true"], "unknown_field", 7, "did you mean `required`?"),
        (["required: maybe"], "syntax", 7, "true or false"),
        (["required:"], "syntax", 7, "is empty"),
        (["logicalType: int"], "dtype", 7, "integer"),
        (
            ["logicalType: integer", "logicalTypeOptions: {minimum: 010}"],
            "syntax",
            8,
            "leading zero",
        ),
        (
            ["logicalType: integer", "logicalTypeOptions:", "  maximum: 1,000"],
            "syntax",
            9,
            "separators",
        ),
        (
            ["logicalType: string", "logicalTypeOptions:", "  pattern: #[0-9]+"],
            "syntax",
            9,
            "quotes",
        ),
        (["logicalType: string", "logicalTypeOptions:", "  pattern: [A-Z]"], "syntax", 9, "quotes"),
        (["logicalType: string", "minLength: 3"], "unknown_field", 8, "indentation"),
        (["logicalType: string", "properties: [{name: b}]"], "syntax", 8, "only an object"),
        (["description: note: this"], "syntax", 7, "quotes"),
        (["required: true\n\tunique: true"], "syntax", 8, "not tabs"),
        (["description: é \x07"], "syntax", 7, "control character"),
        (["description: !!python/name:os.getcwd"], "syntax", 7, "tag"),
        (["examples: &loop [*loop]"], "syntax", 7, "alias"),
        (["required: true\n---\nkind: DataContract"], "syntax", 9, "second YAML document"),
        (["tags: [categorical, continuous]"], "conflicting_tags", 7, ""),
        (["required: true\n  - name: a"], "duplicate_column", 8, "line 6"),
        (
            ["customProperties: [{property: merlin_schema, value: x}]"],
            "invalid_value",
            7,
            "damaged",
        ),
        (["examples: " + "[" * 500 + "]" * 500], "limit", 7, "nesting"),
        (["quality: [{rule: validValues, validValues: 'a, b'}]"], "syntax", 7, "a list"),
        (BOMB, "limit", 25, "aliases"),
    ],
)
def test_a_mistake_has_its_line(lines, rule, line, words):
    with pytest.raises(SchemaError) as caught:
        loads(contract(*lines), "c.yaml")
    (error,) = caught.value.report.errors
    assert (error.rule, error.location.line) == (f"schema.{rule}", line)
    assert words in f"{error.message} {error.help}"


@pytest.mark.parametrize(
    ("quality", "good", "bad"),
    [
        ("metric: nullValues, mustBe: 0", ["x"], ["x", None]),
        ("metric: nullValues, mustBeLessThan: 2", ["x", None], ["x", None, None]),
        (
            "metric: nullValues, mustBeLessOrEqualTo: 50, unit: percent",
            ["x", None],
            ["x", None, None],
        ),
        (
            "metric: missingValues, arguments: {missingValues: [null, n'a]}, mustBe: 0",
            ["x"],
            ["n'a"],
        ),
        ("metric: missingValues, arguments: {missingValues: ['']}, mustBe: 0", ["x", None], [""]),
        ("metric: invalidValues, arguments: {pattern: '^a'}, mustBe: 0", ["ab", None], ["ba"]),
        (
            "metric: invalidValues, arguments: {validValues: [1]}, mustBeBetween: [0, 1]",
            ["1", "2"],
            ["2", "2"],
        ),
        ("rule: validValues, validValues: [x], mustBe: 0", ["x", None], ["y"]),
        ("rule: validValues, validValues: [x]", ["x"], ["y"]),
        ("rule: nullCheck", ["x"], ["x", None]),
        ("metric: duplicateValues, mustBe: 0", ["x", None, None], ["x", "x"]),
        ("metric: duplicateValues, mustBeLessThan: 2", ["x", "x"], ["x", "x", "x"]),
        ("metric: rowCount, mustBeGreaterThan: 1", ["x", "x"], ["x"]),
        ("metric: rowCount, mustNotBe: 2", ["x"], ["x", "x"]),
        ("type: sql, query: 'SELECT max(len({property})) FROM {object}', mustBe: 1", ["x"], ["xy"]),
    ],
)
def test_quality_checks_are_enforced(quality, good, bad):
    schema = loads(contract("logicalType: string", f"quality: [{{{quality}}}]"))
    assert check({"a": good}, schema).ok
    assert check({"a": bad}, schema).errors


@pytest.mark.parametrize(
    "line",
    [
        "quality: [{type: custom, engine: soda, implementation: anything}]",
        "quality: [{type: text, description: It is plausible.}]",
        "quality: [{metric: nulValues, mustBe: 0}]",
        "quality: [{metric: nullValues, mustBe: 0, units: percent}]",
        "quality: [{type: sql, query: 'SELECT count(*) FROM {object} JOIN b', mustBe: 0}]",
        "quality: [{type: sql, query: 'SELECT f(a) FROM {object}', mustBe: 0, severity: warning}]",
        "logicalTypeOptions: {pattern: '^(?!x)'}",
        "logicalTypeOptions: {format: email}",
        "logicalTypeOptions: {minimum: 3}",
        "logicalTypeOptions: {exclusiveMinimum: true}",
        "quality: [{rule: validValues, validValues: [x], mustBeGreaterThan: 9}]",
        "quality: [{engine: merlin-schema, implementation: {name: r, each_row: a > a}, mustBe: 3}]",
        "relationships: [{to: 'other.yaml#/schema/b/properties/c'}]",
    ],
)
def test_what_cannot_be_evaluated_is_unchecked_in_every_dialect(line):
    with pytest.warns(SchemaWarning, match="cannot be evaluated"):
        schema = loads(contract("logicalType: string", line), "c.yaml")
    assert [(f.rule, f.location.line) for f in schema.origin.findings] == [
        ("schema.unevaluated", 8)
    ]
    assert check({"a": ["x"]}, schema).unchecked[0].location.line == 8
    for encoding, dialect in (("text", "native"), ("binary", "tfmd"), ("yaml", "odcs")):
        written = dumps(schema, encoding, dialect)
        with warnings.catch_warnings(action="ignore"):  # Reading it again may warn again.
            report = check({"a": ["x"]}, loads(written))
        assert [f.rule for f in report.unchecked + report.errors] == ["constraint.unsupported"]


@pytest.mark.parametrize(
    ("logical", "options", "ends"),
    [
        ("integer", "minimum: 0, exclusiveMinimum: true, maximum: 5", (1, 5)),
        ("number", "exclusiveMinimum: false, minimum: 0", (0, None)),
        ("date", "maximum: 2024-01-02, exclusiveMaximum: True", (None, dt.date(2024, 1, 1))),
    ],
)
def test_the_exclusive_bounds_of_version_3_0_are_flags(logical, options, ends):
    text = contract(f"logicalType: {logical}", f"logicalTypeOptions: {{{options}}}")
    column = loads(text.replace("v3.1.0", "v3.0.2")).first
    assert (column.min, column.max) == ends


@pytest.mark.parametrize(
    ("logical", "physical", "dtype", "facts"),
    [
        ("number", "real", "float32", {}),
        ("timestamp", "timestamp(9)", "timestamp[ns]", {}),
        ("timestamp", "timestamp(9) with time zone", "timestamp[ns, UTC]", {}),
        ("integer", "numeric(3)", "int64", {"min": -999, "max": 999}),
        ("integer", "NUMBER(38, 0)", "int64", {}),
        ("integer", "int unsigned", "uint32", {}),
        ("integer", "BIGINT(20) UNSIGNED", "uint64", {}),
        ("number", "double unsigned", "float64", {"min": 0}),
        ("string", "enum('x','it''s')", "string", {"allowed_values": ("x", "it's")}),
        ("string", "varbinary(4)", "binary", {"max_string_length": 4}),
    ],
)
def test_a_physical_type_is_enforced_and_is_written_while_it_is_true(
    logical, physical, dtype, facts
):
    schema = loads(contract(f"logicalType: {logical}", f'physicalType: "{physical}"'))
    column = schema.first
    assert column.with_facts(properties={}) == ColumnSchema("a", dtype=dtype, dims=(None,), **facts)
    for now, is_true in ((column, True), (column.with_facts(**dict.fromkeys(facts)), not facts)):
        (written,) = yaml.safe_load(dumps(Schema([now]), "yaml"))["schema"][0]["properties"]
        assert (written["physicalType"] == physical) == is_true


@pytest.mark.parametrize("physical", ["int[]", "numeric(3)[2]", "array<int>"])
def test_a_physical_type_alone_can_make_a_list(physical):
    schema = loads(contract(f'physicalType: "{physical}"'))
    assert (check({"a": [[1, 2]]}, schema).ok, check({"a": [1]}, schema).ok) == (True, False)


def test_a_quality_check_that_was_taken_out_is_not_exported():
    checks = [
        {"type": "custom", "name": "n", "engine": "soda", "implementation": {"z": 1.0, "a": "é\n"}},
        {"type": "text", "description": "It is plausible."},
    ]
    with pytest.warns(SchemaWarning, match="cannot be evaluated"):
        native = dumps(loads(contract(f"quality: {json.dumps(checks)}")), "text")
    column = loads(native).first
    for count in (2, 1, 0):
        schema = Schema([column.with_facts(unevaluated=column.unevaluated[:count])])
        (written,) = yaml.safe_load(dumps(schema, "yaml"))["schema"][0]["properties"]
        assert written.get("quality", []) == checks[:count]


def test_any_free_property_can_be_exported():
    kept = {"quality": 5, "customProperties": 5, "primaryKey": [{}]}
    column = ColumnSchema("a", properties={"odcs": kept})
    schema = Schema([column], properties={"odcs": {"schema": kept}})
    assert loads(dumps(schema, "yaml")) == schema


def test_the_examples_of_a_string_are_text():
    column = loads(contract("logicalType: string", "examples: [1.10, null]")).first
    assert column.properties["odcs"]["examples"] == ["1.10", None]


def test_an_edit_of_a_standard_field_wins_over_our_custom_property():
    column = ColumnSchema("a", dtype="float16", dims=(None,), max=5, allow_nan=False)
    text = dumps(Schema([column], name="t", version="1"), "yaml", "odcs").decode()
    assert loads(text.replace("maximum: 5", "maximum: 7")).first == column.with_facts(max=7)
    with pytest.warns(SchemaWarning, match="`dtype` was edited"):
        edited = loads(text.replace("physicalType: float", "physicalType: int"))
    assert edited.first.dtype.name == "int32"
    assert "`dtype` was edited" in edited.origin.findings[0].message


@pytest.mark.slow
def test_the_standards_examples_load_and_are_written_back(corpus):
    warnings.filterwarnings("ignore", ".*(is not kept|cannot be evaluated|has no table)")
    standard = json.loads((corpus / "odcs" / "odcs-json-schema-v3.1.0.json").read_bytes())
    validator, columns = jsonschema.Draft201909Validator(standard), 0
    for path in [*(corpus / "odcs").glob("*.yaml"), ORDERS]:
        tables = yaml.safe_load(path.read_bytes())["schema"]
        for table in tables or [{}]:
            schema = load(path, table_name=table.get("name"))
            assert len(schema) == len(table.get("properties", ()))
            validator.validate(yaml.safe_load(content := dumps(schema, "yaml")))
            assert loads(content) == schema
            columns += len(schema)
    assert columns == 27
