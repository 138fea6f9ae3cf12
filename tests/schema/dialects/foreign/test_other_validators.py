"""jsonschema and DuckDB, given our exports, accept and reject the rows that `check` does."""

import datetime as dt
import json
import math
import random
import re
import sqlite3
import warnings
from decimal import Decimal

import duckdb
import jsonschema
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, ForeignKey, Rule, Schema, SchemaWarning, check, dumps, loads
from merlin_schema.dialects import DIALECTS
from tests.schema.expressions import random_expressions as drawn

pytestmark = pytest.mark.filterwarnings("error::merlin_schema.SchemaWarning")

DAY = dt.date(2024, 3, 1)
NOON = dt.datetime(2024, 3, 1, 12, tzinfo=dt.UTC)
TEXTS = ["", "a", "ab", "ab\n", "\nab", "a\rb", "b", "12", "١٢", "é😀", "it's", "a\\b", "a b", "A"]
PATTERNS = [
    "ab",
    "a|b",
    r"\d+",
    r"\w*",
    "a.b",
    r"a\sb",
    r"[^\d]+",
    "(?s:.*)b(?s:.*)",
    "it's",
    r"a\\b",
]
FLOATS = [-1.5, 0.0, 5e-324, 0.1, math.nextafter(0.1, 1), 0.5, 1 / 3, 2.0, 1e30]
# For each dtype: how the data stores it, and the values that rows and constraints are drawn from.
VALUES = {
    "int64": (pa.int64(), [-(2**63), -1, 0, 1, 2, 7, 2**53 + 1]),
    "uint8": (pa.int64(), [0, 1, 7, 255]),
    "float64": (pa.float64(), FLOATS),
    "string": (pa.string(), TEXTS),
    "bool": (pa.bool_(), [True, False]),
}
SQL_VALUES = VALUES | {
    "float32": (pa.float32(), FLOATS),
    "decimal(8, 2)": (pa.decimal128(8, 2), [Decimal(text) for text in ("-1", "0", "0.01", "9.99")]),
    "date": (pa.date32(), [DAY + dt.timedelta(days) for days in range(4)]),
    "timestamp[us, UTC]": (
        pa.timestamp("us", "UTC"),
        [NOON + dt.timedelta(0, 0, n) for n in range(4)],
    ),
}
NAMES = ["x", 'a"b', "select", "a'; DROP TABLE t; --", "é\nz"]


def random_column(rng, name, values, lists):
    dtype = rng.choice(list(values))
    pool = values[dtype][1]
    facts = {"nullable": False, "allowed_values": rng.sample(pool, 2)}
    if dtype == "string":
        facts |= {"pattern": rng.choice(PATTERNS), "min_string_length": 2, "max_string_length": 2}
    elif dtype != "bool":
        facts |= dict(zip(("min", "max"), sorted(rng.sample(pool, 2)), strict=True))
    if dtype.startswith("float") and not lists:
        facts["allow_nan"] = False
    facts = {fact: value for fact, value in facts.items() if rng.random() < 0.4}
    if lists and rng.random() < 0.3:
        dims = (None, rng.choice([None, 2, (1, 2)]))
        return ColumnSchema(
            name, dtype=dtype, dims=dims, allow_null_elements=rng.random() < 0.5, **facts
        )
    return ColumnSchema(name, dtype=dtype, dims=(None,), **facts)


def random_table(rng, column, values, with_nan):
    stored, pool = values[column.dtype.name]
    pool = [*pool, None, *{"uint8": [-1, 256]}.get(column.dtype.name, [])]
    pool += [math.nan, math.inf] * (with_nan and column.dtype.is_float)
    if column.is_list:
        pool, stored = [None, *(rng.choices(pool, k=n % 4) for n in range(16))], pa.list_(stored)
    return pa.table({column.name: pa.array(pool, stored)})


def verdicts(table, schema):
    """Return whether `check` passes each row on its own."""
    return [check(table.slice(row, 1), schema).ok for row in range(len(table))]


def inserted(database, table, error):
    found = []
    for row in table.to_pylist():
        try:
            database.execute(f"INSERT INTO t VALUES ({', '.join('?' * len(row))})", [*row.values()])
        except error:
            found.append(False)
        else:
            found.append(True)
    return found


def taken_by_duckdb(database, script, table):
    database.execute(f"SET TimeZone = 'UTC'; DROP TABLE IF EXISTS t; {script}")
    found = []
    for row in range(len(table)):
        try:
            database.from_arrow(table.slice(row, 1)).insert_into("t")
        except (duckdb.ConstraintException, duckdb.ConversionException):
            found.append(False)
        else:
            found.append(True)
    return found


@pytest.fixture
def database():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        yield database


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_jsonschema_agrees_with_check(seed):
    warnings.filterwarnings("ignore", "in the export")  # A lost bound would change a verdict.
    rng, seen = random.Random(seed), set()
    for _ in range(25):
        column = random_column(rng, rng.choice(NAMES), VALUES, lists=True)
        schema, table = Schema([column], name="t"), random_table(rng, column, VALUES, False)
        validator = jsonschema.Draft202012Validator(
            json.loads(dumps(schema, "json", "json-schema"))
        )
        ours = verdicts(table, schema)
        assert [validator.is_valid(row) for row in table.to_pylist()] == ours, column
        seen.update(ours)
    assert seen == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_duckdb_agrees_with_check(seed, database):
    rng, seen = random.Random(seed), set()
    for _ in range(15):
        column = random_column(rng, rng.choice(NAMES), SQL_VALUES, lists=False)
        schema, table = Schema([column], name="t"), random_table(rng, column, SQL_VALUES, True)
        text = dumps(schema, "sql", "sql").decode()
        theirs = taken_by_duckdb(database, text, table)
        assert theirs == verdicts(table, schema) == verdicts(table, loads(text)), text
        seen.update(theirs)
    assert seen == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "count"), [(0, 50)])
def test_duckdb_agrees_with_check_on_random_rules(database, seed, count):
    rng, seen = random.Random(seed), []
    texts = [drawn.expression(rng, "bool", rng.randint(1, 3))[0] for _ in range(count)]
    for text in ["d + j > d", "d + 1 > d", "u - 2 < u", *texts]:
        columns = [c for c in drawn.SCHEMA if re.search(rf"\b{c.name}\b", text)]
        rule = Rule("r", each_row=text)
        schema = Schema(columns or [drawn.SCHEMA["i"]], name="t", rules=[rule])
        content, lost = DIALECTS["sql"].write(schema, "sql")
        said = " ".join(finding.message for finding in lost)
        if b"CONSTRAINT" not in content:
            assert "lacks the rule `r`" in said
        elif "`r` may" not in said:
            table = drawn.declared_table(drawn.random_values(rng, 6)).select(schema.column_names)
            if "takes a NaN" in said:  # Infinities give NaN too.
                table = table.filter([not re.search("nan|inf", str(r)) for r in table.to_pylist()])
            ours = verdicts(table, schema)
            assert taken_by_duckdb(database, content.decode(), table) == ours, (text, table)
            seen += ours
    assert min(seen.count(True), seen.count(False)) > count / 2


def test_jsonschema_agrees_on_absent_undeclared_and_nested_values():
    field = ColumnSchema("n", dtype="int64", dims=(None,), nullable=False, max=5)
    inner = ColumnSchema("s", dtype="struct", dims=(None,), fields=[field], optional=True)
    schema = Schema([field, inner], allow_undeclared=False)
    validator = jsonschema.Draft202012Validator(json.loads(dumps(schema, "json", "json-schema")))
    rows = [
        {"n": 1},
        {"n": 1, "s": None},
        {"n": 1, "s": {"n": 5}},
        {"s": {"n": 1}},
        {"n": 1, "z": 1},
    ]
    rows += [{"n": 1, "s": s} for s in ({"n": 6}, {"n": None}, {"n": 1, "z": 1}, 3)]
    ours = [check(pa.Table.from_pylist([row]), schema).ok for row in rows]
    assert ours == [validator.is_valid(row) for row in rows] == [True] * 3 + [False] * 6


@pytest.mark.parametrize("engine", ["duckdb", "sqlite"])
def test_databases_agree_on_keys_and_rules(engine, database):
    schema = Schema(
        [
            ColumnSchema(name, dtype="int64", dims=(None,), unique=name == "id")
            for name in ("id", "a", "end")
        ],
        name="t",
        unique_keys=[["a", "end"]],
        foreign_keys=[ForeignKey("a", "other", "k")],
        rules=[Rule("ordered", each_row='a <= "end" -- a note\n', where="id > 10")],
    )
    rows = [(1, 1, 0), (1, 2, 0), (2, 1, 0), (None, 1, None), (None, 1, None), (3, 9, 9)]
    rows += [(11, 2, 1), (12, 2, 2), (None, 2, 1), (13, None, 1)]
    table = pa.table(dict(zip(schema.keys(), zip(*rows, strict=True), strict=True)))
    script = "CREATE TABLE other (k BIGINT PRIMARY KEY); INSERT INTO other VALUES (1), (2);"
    with pytest.warns(SchemaWarning, match="the rule `ordered` is `CASE WHEN"):
        script += dumps(schema, "sql", "sql", sql_dialect=engine).decode()
    if engine == "sqlite":
        database = sqlite3.connect(":memory:")
        database.executescript(f"PRAGMA foreign_keys = ON; {script}")
    else:
        database.execute(script)
    kept, ours = [], []
    for row in range(len(rows)):
        ours.append(check(table.take([*kept, row]), schema, tables={"other": {"k": [1, 2]}}).ok)
        kept += [row] * ours[-1]
    assert inserted(database, table, (duckdb.ConstraintException, sqlite3.IntegrityError)) == ours
    assert kept == [0, 3, 4, 7, 8, 9]
    database.close()
