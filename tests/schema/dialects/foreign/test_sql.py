"""Reading `CREATE TABLE` as databases write it."""

import math
from pathlib import Path

import pytest

from merlin_schema import (
    ColumnSchema,
    ForeignKey,
    Rule,
    Schema,
    SchemaError,
    check,
    dumps,
    load,
    loads,
)

DUMP = Path(__file__).parent / "samples" / "pg_dump.sql"


def types(schema):
    return {c.name: c.dtype.name + "[]" * len(c.shape.list_dims) for c in schema}


def test_pg_dump():
    schema = load(DUMP, table_name="orders")
    assert list(types(schema).values()) == [
        *("int32", "int64", "string", "string", "decimal(8, 2)", "string", "string[]"),
        *("timestamp[us, UTC]", "unknown"),
    ]
    assert (schema["id"].unique, schema["id"].nullable) == (True, False)
    assert schema["channel"].allowed_values == ("web", "shop")
    assert (schema["status"].max_string_length, schema["total"].description) == (
        10,
        "With tax; in euros.",
    )
    assert schema.unique_keys == (("customer_id", "code"),)
    assert schema.foreign_keys == (ForeignKey("customer_id", "customers", "id"),)
    assert {rule.name: rule.each_row for rule in schema.rules} == {
        "known_status": "status IN ('new', 'paid')",
        "orders_code_check": "regexp_full_match(code, '[A-Z]{2}')",
        "orders_total_check": "total > 0",
    }
    # PostgreSQL divides integers without a remainder, and rules do not.
    assert schema.unevaluated == ("CONSTRAINT halves CHECK (((id / 2) < 1000))",)
    assert sorted(f.location.line for f in schema.origin.findings) == [29, 35, 39, 42, 59]


def test_postgresqls_negative_numbers_and_nan():
    text = """CREATE TABLE t (x float8, CONSTRAINT c
        CHECK (((x >= ('-1.5'::numeric)::double precision) AND (x <> 'NaN'::double precision))))"""
    (rule,) = loads(text, sql_dialect="postgres").rules
    assert rule.each_row == "(x >= -1.5) AND (NOT isnan(x))"


def test_mysqldump():
    schema = loads(
        """-- MySQL dump 10.13
        /*!40101 SET NAMES utf8 */;
        CREATE TABLE `t` (
          `id` int(11) unsigned NOT NULL AUTO_INCREMENT COMMENT 'It\\'s the key',
          `key` enum('a','b') DEFAULT NULL,
          `at` datetime(6),
          PRIMARY KEY (`id`),
          KEY `by_time` (`at`),
          CONSTRAINT `short` CHECK ((length(`key`) < 2)),
          CONSTRAINT `not_b` CHECK ((`key` <> _utf8mb4'b'))
        ) ENGINE=InnoDB COMMENT='Things';
        ALTER TABLE t MODIFY id bigint;"""
    )
    assert types(schema) == {"id": "uint32", "key": "string", "at": "timestamp[us]"}
    assert (schema.description, schema["id"].description) == ("Things", "It's the key")
    assert schema.rules == (Rule("not_b", each_row="key <> 'b'"),)
    assert [text.split()[1] for text in schema.unevaluated] == ["`short`", "id"]


@pytest.mark.parametrize(
    ("dialect", "text", "expected"),
    [
        (
            "bigquery",
            "CREATE TABLE `p-1.d.t` (a INT, b ARRAY<STRUCT<x INT64, y ARRAY<BOOL>>>, c NUMERIC, "
            "d TIMESTAMP, e DATETIME, PRIMARY KEY (a) NOT ENFORCED) PARTITION BY DATE(d)",
            ["int64", "struct[]", "decimal(38, 9)", "timestamp[us, UTC]", "timestamp[us]"],
        ),
        (
            "snowflake",
            "create or replace TRANSIENT TABLE d.s.t cluster by (a) (a NUMBER(38,0) primary key, "
            "b FLOAT, c TIMESTAMP_NTZ(9), d VARIANT)",
            ["decimal(38, 0)", "float64", "timestamp[ns]", "unknown"],
        ),
        (
            "duckdb",
            "create table t(a int8 primary key, b float[3], c map(text, int), d timestamp_ns,)",
            ["int64", "float32[]", "struct[]", "timestamp[ns]"],
        ),
        (
            "sqlite",
            "CREATE TABLE t (a INTEGER PRIMARY KEY, b REAL, c)",
            ["int64", "float64", "unknown"],
        ),
    ],
)
def test_types_are_those_of_the_named_dialect(dialect, text, expected):
    schema = loads(text, sql_dialect=dialect)
    assert list(types(schema).values()) == expected
    assert (schema.name, schema["a"].unique, schema.unevaluated) == ("t", True, ())


def test_a_file_says_when_its_dialect_is_assumed():
    (finding,) = loads("CREATE TABLE t (a FLOAT)").origin.findings
    assert "--sql-dialect" in finding.help
    with pytest.raises(SchemaError, match="did you mean `postgres`"):
        loads("CREATE TABLE t (a FLOAT)", sql_dialect="postgress")


def test_later_statements_count_even_without_semicolons():
    schema = loads(
        """CREATE TABLE other (k INT PRIMARY KEY)
        CREATE TABLE t (a INT REFERENCES other, b INT NOT NULL)
        ALTER TABLE T ADD COLUMN c DOUBLE, ADD CHECK (C <= 5), ALTER a SET NOT NULL,
          ALTER COLUMN b DROP NOT NULL""",
        table_name="t",
    )
    assert [column.nullable for column in schema] == [False, True, True]
    assert schema.foreign_keys == (ForeignKey("a", "other", "k"),)
    assert (schema["c"].max, schema["c"].allow_nan) == (5, False)  # DuckDB puts NaN above 5.


@pytest.mark.parametrize(
    "rest",
    [
        ", CHECK (mystery(a)))",
        ", CHECK (absent > 0))",
        ", CHECK (a IN (SELECT 1)))",
        ", UNIQUE (absent))",
        ", UNIQUE NULLS NOT DISTINCT (a))",
        ", EXCLUDE USING gist (a WITH =))",
        ", FOREIGN KEY (a) REFERENCES elsewhere)",
        "); CREATE UNIQUE INDEX i ON t (a) WHERE a > 0",
        "); CREATE UNIQUE INDEX i ON t (abs(a))",
        "); ALTER TABLE t DROP COLUMN a",
        ") CHECK (a > 0)",
        "); ALTR TABLE t ADD CHECK (a > 0)",
    ],
)
def test_what_cannot_be_evaluated_is_unchecked(rest):
    schema = loads(f"CREATE TABLE t (a INT\n{rest}", "t.sql", sql_dialect="postgres")
    assert [(f.rule, f.location.line) for f in schema.origin.findings] == [
        ("schema.unevaluated", 2)
    ]
    report = check({"a": [1]}, loads(dumps(schema, "text")))
    assert [f.rule for f in report.unchecked] == ["constraint.unsupported"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("CREATE TABLE t (\n a INT NOT NULL\n b INT)", 2, "comma"),
        ("CREATE TABLE t (a INT,\n b TEXT CHECK (b = 'x))", 2, "never closed"),
        ("\nCREATE TABLE t (a INT,\n b INT", 2, "never closed"),
        ("CREATE TABLE t (a INT),\n b INT)", 1, "has ended"),
        ("CREATE TABLE t AS SELECT 1", 1, "all the columns"),
        ("CREATE TABLE t (a INT) INHERITS (other)", 1, "all the columns"),
        ("CREATE TABLE t (a INT,\n a TEXT)", 2, "different definition"),
        ("CREATE TABLE t (a INT CHECK (" + "(" * 3000 + "a" + ")" * 3002, 1, "nesting"),
    ],
)
def test_a_mistake_has_its_line(text, line, words):
    with pytest.raises(SchemaError, match=words) as caught:
        loads(text, "t.sql", sql_dialect="postgres")
    assert caught.value.report.errors[0].location.line == line


@pytest.mark.parametrize(
    "dialect", ["duckdb", "postgres", "mysql", "sqlite", "bigquery", "snowflake"]
)
def test_names_and_values_stay_text(dialect):
    odd = ["a\"b`c'd", "x\\", "'); DROP TABLE t; --", "*/ é\n/*", "select"]
    columns = [
        ColumnSchema(name, dtype="string", allowed_values=odd, description=name) for name in odd
    ]
    back = loads(dumps(Schema(columns, name=odd[2]), "sql", "sql", sql_dialect=dialect))
    assert (back.name, back.column_names) == (odd[2], odd)
    for column in back:
        assert column.allowed_values == (
            None if dialect in ("bigquery", "snowflake") else tuple(odd)
        )
        assert column.description == ("" if dialect == "sqlite" else column.name)


def test_a_rule_that_a_nan_meets_only_in_sql_is_reported():
    column = ColumnSchema("x", dtype="float64", dims=(None,))
    schema = Schema([column], name="t", rules=[Rule("positive", each_row="x > 0")])
    assert not check({"x": [math.nan]}, schema).ok
    with pytest.warns(UserWarning, match="takes a NaN in `x` as above every number"):
        dumps(schema, "sql", "sql")
