"""A round trip is equal, or reports each fact that differs."""

import json
import re
import warnings

import duckdb
import jsonschema
import pytest
import yaml
from hypothesis import HealthCheck, assume, given, settings

from merlin_schema import ColumnSchema, Policy, Rule, Schema, SchemaWarning, loads
from merlin_schema.dialects import DIALECTS
from merlin_schema.model.column import columns_by_path
from merlin_schema.model.dtype import integer_limits
from merlin_schema.model.properties import canonical
from merlin_schema.text import printable
from tests.strategies import schemas

pytestmark = pytest.mark.filterwarnings("error::merlin_schema.SchemaWarning")

TARGETS = ["odcs", "json-schema"] + [
    f"sql:{name}" for name in ("duckdb", "postgres", "mysql", "sqlite", "bigquery", "snowflake")
]


def written(schema, target):
    dialect, _, engine = target.partition(":")
    return DIALECTS[dialect].write(schema, "", **({"sql_dialect": engine} if engine else {}))


# How a finding starts to speak of a fact, where that is not by the fact's name.
WORDS = {
    "shape": "shape|batch_size",
    "min_non_null_fraction": "min_non_null_fraction|nullable",
    "tfmd_fields": "the kept TensorFlow",
}


def facts_of(owner):
    """Return each fact by the pattern of the finding that reports its loss."""
    facts, is_table = owner.stated_facts(), isinstance(owner, Schema)
    for fact in ("fields", "properties"):
        facts.pop(fact, None)
    if not is_table:
        facts |= {"dtype": owner.dtype, "shape": owner.shape, "tags": owner.tags}
    found = {f"the rule `{re.escape(rule.name)}`": rule for rule in facts.pop("rules", ())}
    for policy in facts.pop("policies", ()):
        found[f"the policy for `{re.escape(printable(policy.rule))}`", policy] = policy
    for key, value in (owner.properties if is_table else owner.free_properties).items():
        found[f"[,;] {re.escape(printable(key))} (was|went|is now) "] = canonical(value)
    return found | {f", ({WORDS.get(fact, fact)})[ .]": value for fact, value in facts.items()}


def assert_losses_are_reported(schema, target):
    try:
        content, lost = written(schema, target)
    except ValueError as error:
        assert target.startswith("sql")
        assert "needs a column" in str(error) or "only in case" in str(error)  # noqa: PT017
        return None
    with warnings.catch_warnings(action="ignore", category=SchemaWarning):  # Only `lost` counts.
        back = loads(content)
    assert back.origin.dialect == target.partition(":")[0]
    assert {finding.rule for finding in lost} <= {"convert.lost"}
    theirs, implied = {(): back, **columns_by_path(back)}, []
    for path, owner in {(): schema, **columns_by_path(schema)}.items():
        name = ".".join(path)
        if path not in theirs:
            assert any(f.column == name and "lacks" in f.message for f in lost), name
            continue
        was, now = facts_of(owner), facts_of(theirs[path])
        if path and owner.dtype.is_integer and owner.dtype == theirs[path].dtype:
            for end, limit in zip(("min", "max"), integer_limits(owner.dtype), strict=True):
                if getattr(owner, end) == limit and getattr(theirs[path], end) is None:
                    implied.append(was.pop(f", ({end})[ .]"))  # The dtype still says it.
        for fact in (fact for fact in {*was, *now} if was.get(fact) != now.get(fact)):
            words, column = (
                (fact, name) if isinstance(fact, str) else (fact[0], fact[1].column or "")
            )
            reported = [finding.message for finding in lost if finding.column == column]
            assert any(re.search(words, message) for message in reported), (fact, reported)
    assert lost or implied or back == schema
    if target == "odcs":
        assert lost == []
    return content


def sweep(target, examples, verify):
    exported = []

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(schemas())
    def run(schema):
        content = assert_losses_are_reported(schema, target)
        assume(content)  # SQL refuses some names, and such a schema must not count.
        verify(schema, content)
        exported.append(schema)

    run()
    assert len(exported) == examples


def is_valid_in_duckdb(schema, content):
    if schema.foreign_keys:  # Their tables are not there.
        content = written(schema.with_facts(foreign_keys=()), "sql")[0]
    with DATABASE.cursor() as cursor:  # A failure must not abort the next example's transaction.
        cursor.execute(f"BEGIN; {content.decode()}; ROLLBACK")


DATABASE = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
EXAMPLES = 60


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_any_schema_comes_back_equal_or_with_each_loss_reported(target):
    verify = {
        "json-schema": lambda _, text: jsonschema.Draft202012Validator.check_schema(
            json.loads(text)
        ),
        "sql:duckdb": is_valid_in_duckdb,
    }
    sweep(
        target, EXAMPLES // 2 if "sql" in target else EXAMPLES, verify.get(target, lambda *_: None)
    )


@pytest.mark.slow
def test_any_contract_meets_the_standard(corpus):
    standard = json.loads((corpus / "odcs" / "odcs-json-schema-v3.1.0.json").read_bytes())
    validator = jsonschema.Draft201909Validator(standard)
    sweep("odcs", EXAMPLES // 2, lambda _, text: validator.validate(yaml.safe_load(text)))


def scalar(name, dtype, **facts):
    return ColumnSchema(name, dtype=dtype, dims=(None,), **facts)


@pytest.mark.parametrize("target", ["odcs", "json-schema", "sql:duckdb", "sql:postgres"])
def test_common_facts_are_not_lost(target):
    schema = Schema(
        [
            scalar("id", "int32", nullable=False, min=1, description="It's the key."),
            scalar("price", "float64", min=0.5, max=99.5),
            scalar(
                "code", "string", pattern="[A-Z]+-[0-9]", min_string_length=3, max_string_length=9
            ),
            scalar("kind", "string", allowed_values=["no", "1e3", "it's", "a\\b"]),
            scalar("at", "timestamp[us, UTC]"),
            ColumnSchema("items", dtype="int64", dims=(None, None)),
        ],
        name="orders",
        version="1.10" if target == "odcs" else None,
    )
    content, lost = written(schema, target)
    assert (lost, loads(content)) == ([], schema)
    assert b"merlin_schema" not in content


@pytest.mark.parametrize("facts", [{"max": 1e300}, {"max": 10**36}, {"allowed_values": [1, 1e99]}])
def test_a_number_that_duckdb_cannot_compare_with_a_decimal_is_left_out(facts):
    schema = Schema([scalar("a", "decimal(8, 3)", **facts)], name="t")
    content = assert_losses_are_reported(schema, "sql:duckdb")
    with DATABASE.cursor() as cursor:
        cursor.execute(f"BEGIN; {content.decode()}; INSERT INTO t VALUES (1); ROLLBACK")


@pytest.mark.parametrize("target", ["json-schema", "sql"])
def test_each_loss_is_named_at_its_line_and_what_is_tolerated_is_not_exported(target):
    schema = loads(
        'name: "t"\ncolumn { name: "a" dtype: "int64"\n tag: "mine"\n int_range { min: 0 } }', "s"
    ).with_facts(
        rules=[Rule("mean", table="avg(a) > 1")], policies=[Policy("value.min", max_failing_rows=1)]
    )
    content, lost = written(schema, target)
    assert loads(content) == Schema([scalar("a", "int64")], name="t")
    assert [(f.column, f.location and f.location.line) for f in lost[:2]] == [("a", 3), ("a", 4)]
    for finding, word in zip(lost, ("mine", "min", "`mean`", "`value.min`"), strict=True):
        assert word in finding.message
