"""Reading `CREATE TABLE` as databases write it."""

import math
from pathlib import Path

import pyarrow as pa
import pytest

from merlin_cli import main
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
from merlin_schema.dialects.foreign.sql.engines import NAMES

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
    assert schema["code"].pattern == "[A-Z]{2}"
    assert schema.unique_keys == (("customer_id", "code"),)
    assert schema.foreign_keys == (ForeignKey("customer_id", "customers", "id"),)
    assert {rule.name: rule.each_row for rule in schema.rules} == {
        "known_status": "status IN ('new', 'paid')",
        "orders_total_check": "total > 0",
    }
    # PostgreSQL divides integers without a remainder, and rules do not.
    assert schema.unevaluated == ("CONSTRAINT halves CHECK (((id / 2) < 1000))",)
    assert sorted(f.location.line for f in schema.origin.findings) == [29, 35, 39, 42, 59]


def test_spaces_at_the_ends_of_lines_change_nothing():
    padded = DUMP.read_text().replace("\n", "  \n")
    assert loads(padded, table_name="orders") == load(DUMP, table_name="orders")


def test_convert_keeps_the_dialect_of_a_dump(tmp_path):
    main(["convert", str(DUMP), str(tmp_path / "out.sql"), "--table-name", "orders"])
    assert (tmp_path / "out.sql").read_text().startswith("-- SQL dialect: postgres\n")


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
            ["int64", "float64", "timestamp[ns]", "unknown"],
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
        ") TBLPROPERTIES ('delta.constraints.positive' = 'a > 0')",
        "); ALTER TABLE t SET TBLPROPERTIES ('delta.constraints.positive' = 'a > 0')",
        "); ALTR TABLE t ADD CHECK (a > 0)",
        "); CREATE UNIQE INDEX i ON t (a)",
        "); DO $$ BEGIN ALTER TABLE t ADD CHECK (a > 0); END $$",
        "); CREATE FUNCTION f() RETURNS void AS $$ ALTER TABLE t ADD UNIQUE (a) $$",
        "); CREATE TRIGGER g BEFORE INSERT ON t BEGIN SELECT RAISE(ABORT, 'no'); END",
        "); CALL add_constraints('t')",
        "); RENAME TABLE t TO u",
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
        ("CREATE TABLE t (a INT,\n b INT\n PRIMARY KEY (a))", 2, "comma"),
        ("CREATE TABLE t (a INT,\n b INT\n CONSTRAINT k UNIQUE (a, b))", 2, "comma"),
        ("CREATE TABLE t (a INT,\n b INT\n FOREIGN KEY (a) REFERENCES u (k))", 2, "comma"),
        ("CREATE TABLE t (a INT,\n b TEXT CHECK (b = 'x))", 2, "never closed"),
        ("\nCREATE TABLE t (a INT,\n b INT", 2, "never closed"),
        ("CREATE TABLE t (a INT),\n b INT)", 1, "has ended"),
        ("CREATE TABLE t (a INT);\nCREATE TABLE t (b INT)", 2, "already created on line 1"),
        ("CREATE TABLE t (a INT);\nDROP TABLE t", 2, "drops the table"),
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
    odd = ["a\"b`c'd", "x\\", "a\rb\r\n", "'); DROP TABLE t; --", "*/ é\n/*", "select"]
    columns = [
        ColumnSchema(name, dtype="string", allowed_values=odd, description=name) for name in odd
    ]
    back = loads(dumps(Schema(columns, name=odd[3]), "sql", "sql", sql_dialect=dialect))
    assert (back.name, back.column_names) == (odd[3], odd)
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


def test_a_rule_that_a_nan_meets_only_in_sql_is_reported_on_reading():
    schema = loads("CREATE TABLE t (x float8 CHECK (x > 1))", sql_dialect="postgres")
    assert "a NaN in `x` is not above every number" in messages(schema)


def messages(schema):
    return "\n".join(f"{finding.message}; {finding.help}" for finding in schema.origin.findings)


@pytest.mark.parametrize(
    ("script", "meant"),
    [
        ("DROP TABLE t; CREATE TABLE IF NOT EXISTS t (b text)", "b text"),
        ("CREATE TABLE IF NOT EXISTS t (b text)", "a int"),
        ("CREATE OR REPLACE TABLE t (b text)", "b text"),
        ("CREATE TABLE u (b text); DROP TABLE t; ALTER TABLE u RENAME TO t", "b text"),
        ("CREATE UNIQUE INDEX i ON t (a); DROP INDEX IF EXISTS j, public.i", "a int"),
        ("CREATE UNIQUE INDEX i ON t (a); DROP INDEX IF EXISTS j", "a int UNIQUE"),
        ("BEGIN; INSERT INTO t VALUES (1); CREATE EXTENSION x; COMMIT", "a int"),
        ("ALTER TABLE t ADD CONSTRAINT t_a_check CHECK ((a > 0))", "a int CHECK (a > 0)"),
    ],
)
def test_the_table_is_the_one_that_the_script_leaves(script, meant):
    schema = loads(f"CREATE TABLE t (a int); {script}", sql_dialect="postgres")
    assert schema == loads(f"CREATE TABLE t ({meant})", sql_dialect="postgres")


def test_each_database_of_a_dump_keeps_its_tables():
    part = "USE {0}; DROP TABLE IF EXISTS t; CREATE TABLE t ({0} int); ALTER TABLE t ADD z int;"
    text = part.format("a") + part.format("b")
    for name in "ab":
        assert loads(text, table_name=f"{name}.t", sql_dialect="mysql").column_names == [name, "z"]


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("b int); ALTER TABLE ordres ADD CHECK (a > 0)", "did you mean `orders`"),
        ("b int); CALL migrate()", "not understood"),
        ("b uuid)", "the form of a value is not checked"),
        (r"b text CHECK (b ~ '^\w+$'))", "only ASCII"),
    ],
)
def test_what_is_passed_over_is_reported(rest, words):
    assert words in messages(loads(f"CREATE TABLE orders (a int, {rest}", sql_dialect="postgres"))


@pytest.mark.parametrize(
    ("dialect", "kind", "valid", "invalid"),
    [
        ("postgres", "bigserial", 1, None),
        ("postgres", "int GENERATED ALWAYS AS IDENTITY", 1, None),
        ("postgres", "char", "a", "ab"),
        ("postgres", "text CHECK (a ~ '^a.[.]$')", "a\n.", "a\nb"),
        ("mysql", "serial", 2**63, None),
        ("mysql", "int AUTO_INCREMENT", 1, None),
        ("mysql", "mediumint", 2**23 - 1, 2**23),
        ("mysql", "tinytext", "a" * 255, "a" * 256),
        ("mysql", "tinyint(1)", True, "a"),
        ("snowflake", "NUMBER(38,0)", 1, "a"),
        ("redshift", "text ENCODE zstd DISTKEY", "a" * 256, "a" * 257),
        ("tsql", "[bit]", True, "a"),
        ("tsql", "varchar", "a", "ab"),
        ("databricks", "char", "a", "ab"),
        ("spark", "tinyint", 127, 128),
        ("trino", "varchar(2)", "ab", "abc"),
        ("duckdb", "varchar(2)", "ab", "abc"),
        ("duckdb", "struct(b char(2))", {"b": "ab"}, {"b": "abc"}),
        ("tsql", "int PRIMARY KEY (a ASC)", 1, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_type_brings_its_constraints(dialect, kind, valid, invalid):
    schema = loads(f"CREATE TABLE t (a {kind})", sql_dialect=dialect)
    stored = "uint64" if valid == 2**63 else None
    assert check(pa.table({"a": pa.array([valid], stored)}), schema).ok
    assert check({"a": [invalid]}, schema).errors


@pytest.mark.parametrize("dialect", NAMES)
def test_each_dialect_reports_types_and_clauses_that_we_lack(dialect):
    text = "CREATE TABLE t (a GEOGRAPHY, b INT CHECK (odd(b))) ODDLY; ALTER TABLE t ODDER; ODDEST"
    schema = loads(text, sql_dialect=dialect)
    assert len(schema.unevaluated) == 2
    for word in ("GEOGRAPHY", "ODDLY", "ODDEST"):
        assert word in messages(schema).upper()


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        (
            "tsql",
            """SET ANSI_NULLS ON\nGO\nCREATE TABLE [dbo].[t]([a] [int] IDENTITY(1,1) NOT NULL,
            CONSTRAINT [pk] PRIMARY KEY CLUSTERED ([a] ASC) WITH (PAD_INDEX = OFF) ON [PRIMARY]
            ) ON [PRIMARY]\nGO\nALTER TABLE [dbo].[t] ADD CONSTRAINT [d] DEFAULT ((1)) FOR [a]\nGO
            ALTER TABLE [dbo].[t] WITH CHECK ADD CONSTRAINT [c] CHECK (([a]>(0)))\nGO
            ALTER TABLE [dbo].[t] CHECK CONSTRAINT [c]\nGO""",
        ),
        (
            "mysql",
            """CREATE TABLE t (a int(11) NOT NULL, PRIMARY KEY (a ASC), CONSTRAINT c CHECK (a > 0));
            ALTER TABLE t MODIFY a int(11) NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=5;""",
        ),
    ],
)
def test_scripts_of_graphical_tools(dialect, text):
    meant = "CREATE TABLE t (a INT PRIMARY KEY, CONSTRAINT c CHECK (a > 0))"
    assert loads(text, sql_dialect=dialect) == loads(meant)


def test_an_index_among_the_columns_of_sql_server_is_no_column():
    schema = loads("CREATE TABLE t (a int, INDEX i (a))", sql_dialect="tsql")
    assert (schema.column_names, "INDEX i (a)" in messages(schema)) == (["a"], True)


def test_a_script_that_starts_with_a_mistake_is_still_read_as_sql():
    with pytest.raises(SchemaError, match="the file has no tables"):
        loads("-- Orders\nCREAT TABLE t (a int)", "t.sql")
    schema = loads("STE x = 1; CREATE TABLE t (a int)", "t.sql")
    assert (schema.column_names, "not understood" in messages(schema)) == (["a"], True)


def test_dialects_are_refused_or_overruled_by_name():
    schema = loads("-- SQL dialect: postgres\nCREATE TABLE t (a float)", sql_dialect="duckdb")
    assert types(schema) == {"a": "float64"}
    assert "read as postgres, which the file names, and not as duckdb" in messages(schema)
    with pytest.raises(SchemaError, match="'oracle' is not a SQL dialect that can be read"):
        loads("CREATE TABLE t (a DATE)", sql_dialect="oracle")
    with pytest.raises(ValueError, match="'tsql' is not a SQL dialect that can be written"):
        dumps(schema, "sql", "sql", sql_dialect="tsql")
