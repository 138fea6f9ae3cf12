"""Random typed expressions and tables, for the property tests.

Each expression has two texts. DuckDB's spells out the differences that the manual lists.
"""

import datetime
import math
import re
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_schema import Schema
from merlin_schema.arrays.arrow import columns_of
from merlin_schema.arrays.column import to_host
from merlin_schema.arrays.export import as_arrow
from merlin_schema.expressions import compile_expression
from merlin_schema.sql import ExpressionError

NOW = datetime.datetime(2024, 2, 29, 12, tzinfo=datetime.UTC)
FAILED = "<failed>"
_SMALL = [0, 0, 1, -1, 2, 3, -7, 12, 100, -128, 127]
_LARGE = [2**31, 2**53 + 1, 2**63 - 1, -(2**63), 3_037_000_500]
_FLOATS = [0.0, -0.0, 0.1, 0.5, 1.0, -1.5, 2.5, 12.0, 1e10, -3e38, math.inf, -math.inf, math.nan]
_STRINGS = [
    "",
    "a",
    "ab",
    "Ab c",
    " a ",
    "a,b,,c",
    "é日本",
    "12",
    "-7",
    " 3 ",
    "1.5",
    "1e2",
    "0x1F",
]
_STRINGS += [
    "true",
    "nan",
    "2024-02-29",
    "2023-02-29",
    "2024-01-31 23:59:59.5",
    "a%",
    "a\\",
    "a\nb",
]
_TIMES = ["1970-01-01", "1969-12-31 23:59:59", "2024-02-29 12:00", "2024-01-31 23:30", "2021-01-03"]
_TIMES = [*map(datetime.datetime.fromisoformat, [*_TIMES, "1900-03-01 01:02:03", "2024-12-30"])]
_MOMENTS = [time + datetime.timedelta(milliseconds=ms) for time in _TIMES for ms in (0, 250)]
_ZONED = [time.replace(tzinfo=datetime.UTC) for time in _TIMES if time.year > 1900]
_SPANS = [datetime.timedelta(seconds=s) for s in (0, 1, -1, 3600, 86_400, -90_000, 10**7)]
_CENTS = [*map(Decimal, ["0", "0.1", "-0.05", "0.5", "1", "2.5", "-2.5", "12", "99999.99"])]
_RECORD = pa.struct({"n": pa.int64(), "s": pa.string()})
_CODED = pa.dictionary(pa.int8(), pa.string())
# Each column's values, its declared type, and other types that a file may store it in.
COLUMNS = {
    "i": (_SMALL + _LARGE, pa.int64()),
    "j": (_SMALL, pa.int64(), pa.int8(), pa.int32()),
    "k": ([0, 1, 2, 5, 255], pa.int64(), pa.uint8(), pa.uint32(), pa.uint64()),
    "u": ([0, 1, 12, 2**63 - 1, 2**63, 2**64 - 1], pa.uint64()),
    "x": ([*_FLOATS, 1e300], pa.float64()),
    "y": (_FLOATS, pa.float32(), pa.float64()),
    "z": (_SMALL, pa.float64(), pa.int16(), pa.float32()),
    "m": (_CENTS, pa.decimal128(19, 2), pa.decimal128(7, 2), pa.decimal256(50, 20)),
    "p": ([True, False], pa.bool_()),
    "q": ([True, False], pa.bool_()),
    "s": (_STRINGS, pa.string(), pa.large_string(), _CODED),
    "t": (_STRINGS[:4], pa.string(), pa.string_view(), _CODED),
    "d": ([time.date() for time in _TIMES], pa.date32(), pa.date64()),
    "ts": (_MOMENTS, pa.timestamp("us"), pa.timestamp("ms"), pa.timestamp("ns")),
    "tz": (_ZONED, pa.timestamp("us", "UTC"), pa.timestamp("s", "Asia/Tokyo")),
    "clock": ([time.time() for time in _MOMENTS], pa.time64("us"), pa.time32("ms")),
    "span": (_SPANS, pa.duration("us"), pa.duration("s"), pa.duration("ns")),
    "ints": ([[], [1], [None], [3, None, -7, 3]], pa.list_(pa.int64()), pa.large_list(pa.int8())),
    "reals": ([[], [0.5, math.nan], [None, -1.5, 2.5]], pa.list_(pa.float64())),
    "words": ([[], ["b", None, "a"], ["", "é"]], pa.list_(pa.string()), pa.list_(_CODED)),
    "grid": ([[], [[1, 2], None, []], [[3]]], pa.list_(pa.list_(pa.int64()))),
    "r": ([{"n": 1, "s": None}, {"n": None, "s": "a"}], _RECORD),
}
SCHEMA = Schema.from_arrow(pa.schema({name: column[1] for name, column in COLUMNS.items()}))

_SIGNS = ["=", "<>", "<", "<=", ">", ">="]
_PARTS = ["year", "quarter", "month", "day", "hour", "minute", "second", "millisecond"]
_LEAVES = {
    "int": ["i", "j", "j", "k", "r.n", "0", "1", "2", "-3", "12", "9223372036854775807"],
    "small": ["j", "k", "0", "1", "2", "-2"],
    "wide": ["u", "u", "i", "9223372036854775808"],
    "dec": ["m", "m", "0.1", "2.5", "-0.050"],
    "float": ["x", "y", "z", "1e0", "25e-1"],
    "bool": ["p", "q", "TRUE", "FALSE"],
    "str": ["s", "s", "t", "r.s", "'a'", "''", "'ab'", "'12'"],
    "date": ["d", "d", "DATE '2024-02-29'"],
    "ts": ["ts", "ts", "tz", "now()", "TIMESTAMP '2024-01-31 23:30:00.25'"],
    "time": ["clock", "TIME '12:00:00'"],
    "span": ["span", "INTERVAL 1 DAY", "INTERVAL '-90 minutes'", "INTERVAL 250 MILLISECOND"],
    "sign": _SIGNS,
    "part": [f"'{part}'" for part in _PARTS],
    "digits": ["0", "1", "-1"],
}
_ANY = ["CASE WHEN {bool} THEN {T} ELSE {T} END", "coalesce({T}, {T})", "least({T}, {T}, {T})"]
_ANY += ["CASE WHEN {bool} THEN {T} WHEN {bool} THEN {T} END", "greatest({T}, NULL, {T})"]
_ANY += ["CASE {small} WHEN 1 THEN {T} WHEN {small} THEN NULL ELSE {T} END"]
_TESTS = ["{T} {sign} {T}", "{T} IS NULL", "{T} BETWEEN {T} AND {T}", "{T} NOT IN ({T}, {T})"]
_TESTS += ["{T} IS DISTINCT FROM {T}", "nullif({T}, {T}) IS NOT NULL"]
_ORDERED = ["int", "dec", "bool", "str", "date", "ts", "time", "span"]
_NO_NAN = "NOT isnan({0}) AND NOT isnan({1})"
# A pair is our text and DuckDB's, which takes the same operands by their positions.
_FORMS = {
    "bool": [
        *["{bool} AND {bool}", "{bool} OR {bool}", "NOT {bool}"] * 5,
        *(test.replace("{T}", f"{{{kind}}}") for kind in _ORDERED for test in _TESTS),
        *[
            "{int} {sign} {dec}",
            "{wide} {sign} {int}",
            "{wide} {sign} {wide}",
            "{date} {sign} {ts}",
        ],
        *[
            (
                f"{{float}} {sign} {{{kind}}}",
                f"CASE WHEN ({{0}} + {{1}}) IS NULL THEN NULL WHEN {_NO_NAN} "
                f"THEN {{0}} {sign} {{1}} ELSE {sign == '<>'} END",
            )
            for sign in _SIGNS
            for kind in ("float", "small", "dec")
        ],
        *["{bool} IS NOT TRUE", "{bool} IS FALSE", "isnan({float})", "isfinite({float})"],
        *["{int} IN (0, 1, 2, 3, 4, 5, 6, 7, 8, 12, 2.5, -128)", "{dec} IN (0.1, 12, 0.005)"],
        *["{str} IN ('a', '', 'é日本')", "{float} IN (0.5, 1, 0)", "{ts} >= '2024-01-31'"],
        *["starts_with({str}, {str})", "ends_with({str}, {str})", "contains({str}, {str})"],
        *["regexp_full_match({str}, '[a-z].?|\\d+')", "regexp_matches({str}, '\\d$')"],
        *["{str} LIKE 'a_%'", "{str} NOT LIKE '%\\'", "ints IS NULL", "r IS NOT NULL"],
        *[
            (
                f"list_contains({name}, {{{kind}}})",
                f"list_contains({name}, {{0}}) = ({{0}} = {{0}})",
            )
            for name, kind in (("ints", "int"), ("ints", "dec"), ("words", "str"))
        ],
        *["{bool} = {small}", "CAST({int} AS BOOLEAN)", "TRY_CAST({str} AS BOOLEAN)"],
    ],
    "int": [
        *["{int} + {int}", "{int} - {int}", "{int} * {int}", "{int} // {int}", "- {int}"],
        *["{int} % {int}", "abs({int})", "{small} + {small} % {small} * {small}"],
        *["round({small}, {digits})", "length({str})", "len(ints)", "len(grid[{small}])"],
        *["ints[{small}]", "grid[{small}][{small}]", "list_min(ints)", "list_max(grid[1])"],
        *(f"CAST({{{kind}}} AS BIGINT)" for kind in ("float", "dec", "str", "bool", "wide")),
        *(f"TRY_CAST({{{kind}}} AS TINYINT)::BIGINT" for kind in ("float", "int", "str")),
        *["({wide} % 7)::BIGINT", "list_sum(ints)::BIGINT", "{date} - {date}"],
        *["date_part({part}, {ts})", "date_part({part}, {date})", "date_part('hour', {time})"],
        *(f"date_part('{part}', {{ts}})" for part in ("dow", "isodow", "doy", "week")),
        *["date_diff({part}, {ts}, {ts})", "len(string_split({str}, ','))"],
    ],
    "wide": [(f"u {sign} {{int}}", f"u::HUGEINT {sign} {{0}}") for sign in ("+", "-", "//")],
    "dec": [
        *["{dec} + {dec}", "{dec} - {small}", "- {dec}", "abs({dec})"],
        *[(f"{{dec}} * {by}", f"({{0}} * {by})::DECIMAL(30, 9)") for by in ("m", "-2.5")],
        *["{dec} % m", "round({dec}, {digits})", "floor({dec})", "ceil({dec})"],
        *(f"CAST({{{kind}}} AS DECIMAL(4, 1))" for kind in ("float", "dec", "str", "int")),
    ],
    "float": [
        *["{float} + {float}", "{float} - {small}", "{float} * {float}", "{float} / {float}"],
        *["{int} / {int}", "{dec} / {small}", "{float} % {float}", "- {float}", "abs({float})"],
        *["round({float})", "round({float}, {digits})", "floor({float})", "ceil({float})"],
        *["sqrt({float})", "epoch({ts})", "epoch({date})", "epoch({span})", "epoch({time})"],
        *["CAST({dec} AS DOUBLE)", "CAST({float} AS FLOAT)", "TRY_CAST({str} AS DOUBLE)"],
        *["list_min(reals)", "list_max(reals)", "list_sum(reals)", "reals[{small}]"],
        "coalesce({float}, {small})",
    ],
    # Libraries differ in the last digit of these, so nothing is computed from them.
    "inexact": ["ln({float})", "log10({int})", "exp({float})", "pow({float}, {float})"],
    "str": [
        *["lower({str})", "upper({str})", "trim({str})", "trim({str}, 'a1')", "{str} || {str}"],
        *["substr({str}, {small})", "substr({str}, {small}, {small})", "concat({str}, {int})"],
        *["words[{small}]", "list_min(words)", "list_max(words)", "CAST({bool} AS VARCHAR)"],
        *["string_split({str}, ',')[{small}]", "string_split({str}, '')[{small}]", "d::TEXT"],
    ],
    "date": [
        ("{date} + {small}", "{0} + {1}::INTEGER"),
        *["CAST({ts} AS DATE)", "TRY_CAST(s AS DATE)"],
    ],
    "ts": [
        *["{ts} + {span}", "{span} + {ts}", "{date} - {span}", "{ts} + INTERVAL 1 MONTH"],
        *["{date} - {small} * INTERVAL 1 YEAR", "date_trunc({part}, {ts})", "{date}::TIMESTAMP"],
        *["date_trunc('week', {date})", "TRY_CAST(s AS TIMESTAMP)", "timezone('Europe/Paris', tz)"],
    ],
    "time": ["CAST({ts}::TIMESTAMP AS TIME)"],
    "span": ["{ts} - {ts}", "{span} + {span}", "- {span}", "{span} * {small}"],
}
for _kind in [*_ORDERED, "float"]:
    _FORMS[_kind] += [form.replace("{T}", f"{{{_kind}}}") for form in _ANY]
# DuckDB orders intervals wrongly in these.
_FORMS["span"] = [form for form in _FORMS["span"] if not form.startswith(("least", "greatest"))]
KINDS = [*_FORMS, *["bool"] * 6, "int", "float"]


def expression(rng, kind, depth):
    """Return an expression's text, and DuckDB's for the same."""
    if kind in _LEAVES and (kind not in _FORMS or depth <= 0 or rng.random() < 0.15):
        leaf = rng.choice(_LEAVES[kind])
        if kind in ("int", "small") and re.fullmatch(r"-?\d+", leaf):
            return leaf, f"({leaf})::BIGINT"
        theirs = {"now()": f"TIMESTAMPTZ '{NOW}'"}.get(leaf, leaf)
        return leaf, theirs
    return _filled(rng, rng.choice(_FORMS[kind]), depth)


def every_form(rng):
    """Return an expression of each form, on columns and literals."""
    return [_filled(rng, form, 1)[0] for forms in _FORMS.values() for form in forms]


def _filled(rng, form, depth):
    ours, theirs = form if isinstance(form, tuple) else (form, re.sub(r"\{\w+\}", "{}", form))
    operands = [expression(rng, inner, depth - 1) for inner in re.findall(r"\{(\w+)\}", ours)]
    ours = re.sub(r"\{\w+\}", "{}", ours).format(*(operand[0] for operand in operands))
    theirs = theirs.format(*(operand[1] for operand in operands))
    return f"({ours})", f"({theirs})"


def compiled_expressions(rng, count):
    """Yield random expressions, each with DuckDB's text."""
    while count:
        ours, theirs = expression(rng, rng.choice(KINDS), rng.randint(1, 3))
        try:
            yield compile_expression(ours, SCHEMA), theirs
            count -= 1
        except ExpressionError as error:  # Constants that always fail are refused.
            assert re.search("can never be computed|cannot be read as", error.message), error  # noqa: PT017


def random_values(rng, rows, variety=100):
    """Return each column's values. Some have no null, and some have nothing else."""
    columns = {}
    for name, (pool, *_) in COLUMNS.items():
        nulls, pool = (
            rng.choice([0, 0, 0, 0.2, 0.2, 0.2, 0.2, 1]),
            rng.sample(pool, min(variety, len(pool))),
        )
        columns[name] = [None if rng.random() < nulls else rng.choice(pool) for _ in range(rows)]
    return columns


def declared_table(values):
    return pa.table({name: pa.array(values[name], COLUMNS[name][1]) for name in COLUMNS})


def stored_table(rng, values):
    """Return the same values in other widths, units and layouts, as a slice of larger arrays."""
    arrays = {}
    for name, column in values.items():
        kinds = [*COLUMNS[name][1:], *[pa.null()] * all(value is None for value in column)]
        arrays[name] = pa.array(column[-1:] + column, rng.choice(kinds))[1:]
    return pa.table(arrays)


def results(compiled, table, move=lambda column: column):
    """Return each row's value as Python has it, or `FAILED`."""
    columns = {name: move(c) for name, c in columns_of(table.select(compiled.columns)).items()}
    column, failed = compiled.evaluate(columns, len(table), NOW)
    array = as_arrow(column)
    assert (array.type, len(array)) == (compiled.type.arrow, len(table)), compiled.text
    failed = [False] * len(table) if failed is None else to_host(failed)
    return [FAILED if no else v for v, no in zip(comparable(array), failed, strict=True)]


def approximately(compiled, value):
    """Return a value that tolerates the last digits of a function that libraries disagree on."""
    is_inexact = isinstance(value, float) and re.match(r"\((ln|log10|exp|pow)\(", compiled.text)
    return pytest.approx(value, rel=1e-14) if is_inexact else value


def comparable(array):
    """Return values that are equal if they mean the same: NaN is text, and times have no zone."""
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us")).cast(pa.int64())
    if pa.types.is_interval(array.type):
        return [
            v and datetime.timedelta(v.days, 0, v.nanoseconds // 1000) for v in array.to_pylist()
        ]
    return ["nan" if value != value else value for value in array.to_pylist()]
