"""What DuckDB cannot vouch for: the differences from it, storage, zones, and proofs."""

import datetime
import math
import operator
import subprocess
import sys
import time
from decimal import Decimal
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, dtypes
from merlin_schema.arrays.arrow import columns_of
from merlin_schema.arrays.column import Numbers
from merlin_schema.expressions import Range, compile_expression
from merlin_schema.model.dtype import dtype
from merlin_schema.sql import ExpressionError
from tests.schema.expressions.random_expressions import FAILED, NOW, results


def run(text, declared=(), **columns):
    table = pa.table(columns)
    return results(compile_expression(text, declared, found=table.schema), table)


def test_nan_compares_as_in_ieee_754():
    for text in ("x > 0", "x <= 0", "x = x", "x IN (1, 'nan'::DOUBLE)", "x BETWEEN 0 AND 1"):
        assert run(text, x=[math.nan, None]) == [False, None]
    assert run("x <> x", x=[math.nan]) == [True]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("6 // n > 1", FAILED),
        ("n <> 0 AND 6 // n > 1", False),
        ("6 // n > 1 AND n <> 0", False),
        ("6 // n > 1 OR n = 0", True),
        ("6 // n > 1 OR n <> 0", FAILED),
        ("6 // n > 1 AND none > 0", FAILED),
        ("CASE WHEN n = 0 THEN 0 ELSE 6 // n END", 0),
        ("CASE WHEN n = 0 THEN 1 WHEN 6 // n > 1 THEN 2 END", 1),
        ("CASE WHEN 6 // n > 1 THEN 1 ELSE 2 END", FAILED),
        ("coalesce(n, 6 // n)", 0),
        ("coalesce(6 // n, n)", FAILED),
        ("6 // n IS NULL", FAILED),
        ("TRY_CAST(6 // n AS TINYINT)", FAILED),
        ("6 // nullif(n, 0)", None),
        ("none // n", None),
        ("6 / n", math.inf),
    ],
)
def test_a_row_fails_only_through_what_decides_it(text, expected):
    assert run(text, n=[0, 0], none=pa.nulls(2, pa.int64())) == [expected] * 2


def test_exact_numbers_compare_exactly():
    numbers = [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]
    pools = {
        pa.int64(): numbers[:-2],
        pa.uint64(): numbers[2:],
        pa.int8(): [-1, 0, 127],
        pa.decimal128(38, 9): [*map(Decimal, numbers), Decimal("9223372036854775807.000000001")],
        pa.decimal128(5, -2): [Decimal("1e2"), Decimal("-1e2")],
    }
    for (first, left), (second, right) in product(pools.items(), repeat=2):
        pairs = list(product(left, right))
        a, b = pa.array([a for a, _ in pairs], first), pa.array([b for _, b in pairs], second)
        for sign, compare in (("=", operator.eq), ("<", operator.lt)):
            assert run(f"a {sign} b", a=a, b=b) == [compare(*pair) for pair in pairs]
            last = Decimal(right[-1])
            assert run(f"a {sign} {last:f}", a=a) == [compare(value, last) for value, _ in pairs]


def test_narrow_integers_are_computed_in_64_bits():
    assert run("a * a - b", a=pa.array([127], pa.int8()), b=pa.array([2**20], pa.uint32())) == [
        127 * 127 - 2**20
    ]
    assert run("u - 1", u=pa.array([0, 2**64 - 1], pa.uint64())) == [-1, 2**64 - 2]
    assert run("a + 1", a=[2**63 - 2, 2**63 - 1]) == [2**63 - 1, FAILED]
    assert run("a // -1", a=[-(2**63), 5]) == [FAILED, -5]


def test_an_overflow_is_only_a_failed_row_however_it_is_used():
    columns = {"n": [2**63 - 1, 1], "d": [datetime.date(2024, 1, 1)] * 2}
    for text in ("date_part('day', d + n) = 2", "*".join("n" * 40) + " / 1 = 1"):
        assert run(text, **columns) == [FAILED, True]
    far = "date_part('year', d + n * INTERVAL 1 YEAR) > 0"
    assert compile_expression(far, found=pa.table(columns).schema).range({}).fails


def test_what_lies_under_a_null_fails_nothing():
    column = Numbers(dtypes.int64, np.array([-(2**63), 1]), np.array([False, True]))
    result = compile_expression("a - 1", found={"a": pa.int64()}).evaluate({"a": column}, 2)
    assert (result.failed, result.column.values[1], result.column.values.dtype) == (None, 0, "i8")


def test_floats_have_their_declared_width():
    narrow, wide = ColumnSchema("x", dtype="float32"), ColumnSchema("x", dtype="float64")
    for stored in (pa.float32(), pa.float64()):
        assert run("x = 0.1", [narrow], x=pa.array([0.1], stored)) == [True]
    assert run("x = 0.1", [wide], x=pa.array([0.1], pa.float32())) == [False]


def test_no_unit_limits_a_time():
    declared = [ColumnSchema("ts", dtype="timestamp[s]")]
    for unit in ("s", "ns"):
        ts = pa.array([datetime.datetime(2024, 1, 1)], pa.timestamp(unit))
        for text in ("ts < '9999-12-31'", "date_part('year', ts + INTERVAL 500 YEAR) = 2524"):
            assert run(text, ts=ts) == run(text, declared, ts=ts) == [True]
    one_tick = pa.array([1], pa.timestamp("ns"))
    assert run("ts > '1970-01-01'", declared, ts=one_tick) == [True]


@pytest.mark.parametrize("machine", ["UTC", "America/Los_Angeles"])
def test_times_are_in_utc_whatever_the_zone_of_the_column_or_the_machine(machine, monkeypatch):
    naive = pa.array([datetime.datetime(2024, 3, 30, 23, 30)], pa.timestamp("s"))
    columns = {"naive": naive, "tokyo": naive.cast(pa.timestamp("s", "Asia/Tokyo"))}
    with monkeypatch.context() as patch:
        patch.setenv("TZ", machine)
        time.tzset()
        for text in (
            "naive = tokyo AND tokyo = '2024-03-30 23:30Z' AND naive = '2024-03-31 08:30+09:00'",
            "date_part('hour', tokyo) = 23 AND tokyo::DATE = '2024-03-30'",
            "timezone('Europe/Paris', tokyo) = '2024-03-31 00:30'",
            "timezone('Europe/Paris', tokyo + INTERVAL 1 DAY) = '2024-04-01 01:30'",
            "timezone('Europe/Paris', tokyo + INTERVAL '89 minutes') = '2024-03-31 01:59'",
            "timezone('Europe/Paris', tokyo + INTERVAL '90 minutes') = '2024-03-31 03:00'",
            "timezone('Europe/Paris', tokyo + INTERVAL '50 years 3 months') = '2074-07-01 01:30'",
            "now() = '2024-02-29 12:00'",
        ):
            assert run(text, **columns) == [True], text
        noon = compile_expression("date_part('hour', now())")
        assert noon.evaluate({}, 1, NOW.replace(tzinfo=None)).column.values == [12]
    time.tzset()


def test_ordered_categories_compare_as_text_after_a_cast():
    sizes = pa.DictionaryArray.from_arrays([0, 1, 1], ["small", "large"], ordered=True)
    assert run("size::TEXT < 'm'", size=sizes) == [False, True, True]


def test_a_null_string_splits_into_a_null_list_without_items():
    table = pa.table({"s": pa.array(["a,b", None, "c"]).dictionary_encode()})
    split = compile_expression("string_split(s, ',')", found=table.schema)
    assert split.evaluate(columns_of(table), 3).column.lengths.tolist() == [2, 0, 1]


def test_binary_values_compare_with_literals_by_their_bytes():
    assert run("b = 'é' OR b > 'z' AND length(b) = 1", b=["é".encode(), b"\xff", b"a"]) == [
        True,
        True,
        False,
    ]


def test_hexadecimal_text_becomes_an_integer():
    texts = ["68fd1e64", "ffffffffffffffff", "xyz", "", None]
    assert run("('0x' || c)::UBIGINT", c=texts) == [0x68FD1E64, 2**64 - 1, FAILED, FAILED, None]


def test_a_column_without_a_dtype_is_typed_by_the_data():
    declared = [ColumnSchema("a"), ColumnSchema("s", dtype="string")]
    linted = compile_expression("a + 1 > 2 AND lower(a) = s", declared, condition=True)
    assert not linted.is_typed
    assert not linted.range({}).never_false
    with pytest.raises(ExpressionError, match="not known"):
        linted.evaluate({}, 1)
    with pytest.raises(ExpressionError, match="cannot take"):
        compile_expression("a + s > 1", declared)
    assert run("a + 1 > 2", declared, a=[1, 2]) == [False, True]
    assert run("a + 1 > 2 OR lower(a) = 'x'", declared, a=pa.nulls(2)) == [None, None]
    assert run("coalesce(a, 3)", declared, a=pa.nulls(2)) == [3, 3]


@pytest.mark.parametrize(
    ("text", "kind", "nullable"),
    [
        ("n + 1", "int64", False),
        ("n / 2", "float64", False),
        ("n * 0.5", "decimal(38, 1)", False),
        ("maybe > n", "bool", True),
        ("coalesce(maybe, n)", "int64", False),
        ("maybe IS NULL", "bool", False),
        ("CASE WHEN n > 0 THEN 'a' END", "string", True),
        ("CAST(n AS TINYINT)", "int8", False),
        ("TRY_CAST(n AS TINYINT)", "int8", True),
    ],
)
def test_the_type_and_nullability_need_no_data(text, kind, nullable):
    columns = [
        ColumnSchema("n", dtype="int32", nullable=False),
        ColumnSchema("maybe", dtype="int8"),
    ]
    compiled = compile_expression(text, columns)
    assert (compiled.type.dtype, compiled.nullable) == (dtype(kind), nullable)


def test_a_table_rule_is_evaluated_on_its_aggregates():
    found = {"clicked": pa.bool_(), "n": pa.int8(), "country": pa.string()}
    text = "AVG(clicked) < 0.5 AND mean( clicked ) > 0 AND sum(n + 1) > count(*) OR country = 'US'"
    rule = compile_expression(text, found=found, aggregates=True, group_by=["country"])
    assert [(a.name, a.function, a.type.dtype.name) for a in rule.aggregates] == [
        ("AVG(clicked)", "avg", "float64"),
        ("sum(n + 1)", "sum", "decimal(38, 0)"),
        ("count(*)", "count", "int64"),
    ]
    assert results(rule.aggregates[0].argument, pa.table({"clicked": [True, False]})) == [1, 0]
    groups = {"AVG(clicked)": [0.1, 0.9, 0.9], "sum(n + 1)": [3] * 3, "count(*)": [2] * 3}
    columns = columns_of(pa.table(groups | {"country": ["FR", "FR", "US"]}))
    assert rule.evaluate(columns, 3).rows_with(True).tolist() == [True, False, True]


_DAY = 86_400_000
_STATISTICS = {
    "n": Range.stored(dtypes.int32, 1, 10, null=False),
    "big": Range.stored(dtypes.int64, 10, 2**63 - 1),
    "x": Range.stored(dtypes.float64, 0.5, 2.0),
    "clean": Range.stored(dtypes.float64, 0.5, 2.0, nan=False),
    "ts": Range.stored(dtype("timestamp[ms]"), 19_000 * _DAY, 19_001 * _DAY),
    "s": Range.stored(dtypes.string, "FR", "FR", null=False),
}


@pytest.mark.parametrize(
    ("text", "proof"),
    [
        ("n BETWEEN 1 AND 10 AND n * n - 1 < 100", "always true"),
        ("n < 10", None),
        ("n > 10 OR n IN (0, 11) OR n IS NULL", "never true"),
        ("n <= big", "never false"),
        ("n < big", None),
        ("big + n > 0", None),
        ("100 // n > 0 AND big % 7 < 7", "never false"),
        ("100 // (n - 1) > 0", None),
        ("n > 0 OR 100 // (n - 1) > 0", "always true"),
        ("x > 0", None),
        ("x < 0", "never true"),
        ("isnan(x) OR clean > 0", "never false"),
        ("ln(clean) < 1 AND coalesce(clean, 1) > 0", "never false"),
        ("ts < now() AND date_part('year', ts) = 2022", "never false"),
        ("ts + INTERVAL 1 MONTH >= now() - INTERVAL 1 DAY", "never true"),
        ("lower(s) = 'fr'", "always true"),
        ("s > 'US' OR s LIKE 'U%'", "never true"),
        ("other > 0", None),
        ("other > 0 OR n > 0", "always true"),
    ],
)
def test_what_ranges_prove(text, proof):
    found = {name: each.type.arrow for name, each in _STATISTICS.items()} | {"other": pa.int8()}
    verdict = compile_expression(text, found=found).range(_STATISTICS, NOW)
    proofs = ["always true"] * verdict.always_true + ["never false"] * verdict.never_false
    assert [*proofs, *["never true"] * verdict.never_true, None][0] == proof


@pytest.mark.slow
def test_only_parsing_imports_sqlglot_and_nothing_imports_pandas():
    program = """
import sys, pyarrow as pa
from merlin_schema.arrays.arrow import from_arrow, from_bytes
from merlin_schema.expressions import compile_expression
assert "sqlglot" not in sys.modules
text = "s || 'x' IN ('1x') AND s::INT > 0 AND s < 'b' AND string_split(upper(s), ',')[1] LIKE '_'"
text += " AND contains(s, s) AND timezone('UTC', TRY_CAST(s AS TIMESTAMPTZ)) IS NULL"
column = from_arrow(from_bytes([b"1", b"2"]).cast(pa.string()))
result = compile_expression(text, found={"s": pa.string()}).evaluate({"s": column}, 2)
assert result.rows_with(True).tolist() == [True, False] and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
