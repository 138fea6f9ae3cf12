"""Random expressions give DuckDB's results, whatever the storage, and stay within their ranges."""

import random
import re
from contextlib import contextmanager

import duckdb
import pytest

from merlin_schema.arrays.arrow import columns_of
from merlin_schema.arrays.column import Numbers, Strings
from merlin_schema.expressions import Range, compile_expression
from merlin_schema.expressions.values import values_of
from tests.schema.expressions.random_expressions import (
    FAILED,
    NOW,
    SCHEMA,
    approximately,
    comparable,
    compiled_expressions,
    declared_table,
    random_values,
    results,
    stored_table,
)

SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))]
# DuckDB may compute an operand of these though the result does not depend on it.
_LAZY = re.compile(r"\b(AND|OR|IN|NULL|coalesce)\b")
SHORTHANDS = [
    *(
        "s ILIKE 'A_%'",
        "s NOT ILIKE 'É%'",
        "date(ts)",
        "u::int8",
        "i::int4",
        "j::float4",
        "m::float8",
    ),
    *(f"EXTRACT({part} FROM ts)" for part in ("YEAR", "dow", "'hour'", "epoch")),
    *(f"{part}(ts)" for part in ("year", "quarter", "month", "week", "day", "isodow", "hour")),
    *(f"{part}(tz)" for part in ("minute", "second", "millisecond", "dayofweek", "dayofyear")),
]


@contextmanager
def duckdb_on(table):
    """Give a function from a text to its value in each row."""

    def answers(text):
        lists = database.sql(f"SELECT TRY([{text}]) FROM data").to_arrow_table()[0]
        values = iter(comparable(lists.combine_chunks().flatten()))
        return [next(values) if row.is_valid else FAILED for row in lists]

    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        database.execute("SET TimeZone = 'UTC'; PRAGMA disable_optimizer")
        database.from_arrow(table).create("data")
        yield answers


@pytest.mark.parametrize("seed", SEEDS)
def test_results_are_duckdbs(seed):
    rng, excused = random.Random(seed), set()
    table = declared_table(random_values(rng, 40))
    with duckdb_on(table) as answers:
        for compiled, text in compiled_expressions(rng, 100):
            pairs = zip(results(compiled, table), answers(text), strict=True)
            for row, (ours, theirs) in enumerate(pairs):
                if ours == approximately(compiled, theirs):
                    continue
                inputs = table.select(compiled.columns).to_pylist()[row]
                is_lazy = theirs == FAILED and _LAZY.search(compiled.text)
                # Beside a null, DuckDB may skip an operand that would fail.
                has_null = "None" in repr(inputs) or "NULL" in compiled.text
                is_skipped = (ours, theirs) == (FAILED, None) and has_null
                assert is_lazy or is_skipped, (compiled.text, inputs, ours, theirs)
                excused.add(compiled.text)
    assert len(excused) <= 3, excused


def test_shorthands_are_duckdbs():
    table = declared_table(random_values(random.Random(1), 40))
    with duckdb_on(table) as answers:
        for text in SHORTHANDS:
            assert results(compile_expression(text, SCHEMA), table) == answers(text), text
    for text, same in (("current_date", "now()::DATE"), ("CURRENT_TIMESTAMP", "now()")):
        short, long = compile_expression(text), compile_expression(same)
        assert (short.root, short.uses_now) == (long.root, True)


@pytest.mark.parametrize("seed", SEEDS)
def test_storage_changes_no_result(seed):
    rng = random.Random(seed)
    for _ in range(3):
        values = random_values(rng, rng.choice([1, 2, 30]))
        declared, stored = declared_table(values), stored_table(rng, values)
        for compiled, _ in compiled_expressions(rng, 30):
            expected = results(compiled, declared)
            assert results(compiled, stored) == expected, compiled.text
            assert results(compiled, stored[-1:]) == expected[-1:], compiled.text
            assert results(compiled, stored[:0]) == [], compiled.text


def statistics(rng, column):
    if not isinstance(column, Numbers | Strings) or rng.random() < 0.1:
        return None
    stored = values_of(column) if isinstance(column, Strings) else column.values.tolist()
    valid = [v for v, real in zip(stored, values_of(column), strict=True) if real is not None]
    if not valid:
        return Range.of_nulls()
    ordered = [value for value in valid if value == value]
    ends = min(ordered, default=None), max(ordered, default=None)
    nan = len(ordered) < len(valid) or rng.random() < 0.3
    return Range.stored(column.dtype, *ends, null=len(valid) < len(column), nan=nan)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_value_is_within_the_range(seed):
    rng, settled = random.Random(seed), 0
    for _ in range(5):
        columns = columns_of(stored_table(rng, random_values(rng, 30, rng.choice([1, 2, 4]))))
        ranges = {name: r for name, c in columns.items() if (r := statistics(rng, c))}
        for compiled, _ in compiled_expressions(rng, 25):
            found = compiled.range(ranges, rng.choice([NOW, None]))
            column, failed = compiled.evaluate(columns, 30, NOW)
            context = compiled.text, found, [ranges.get(name) for name in compiled.columns]
            assert found.fails or failed is None, context
            for row, value in enumerate(values_of(column)):
                if value is None:
                    assert found.null or (failed is not None and failed[row]), context
                else:
                    assert found.nan if value != value else found.may_be(value), (value, *context)
            settled += compiled.type.kind == "bool" and (found.never_false or found.never_true)
    assert settled > 8
