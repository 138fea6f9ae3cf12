"""Expressions give the same results on a device as on the host."""

import random

import pyarrow as pa
import pytest

from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.column import is_on_device
from merlin_schema.arrays.devices import moved_to
from merlin_schema.expressions import compile_expression
from tests.schema.expressions.random_expressions import (
    NOW,
    approximately,
    compiled_expressions,
    random_values,
    results,
    stored_table,
)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_random_expressions(cupy, seed):
    rng = random.Random(seed)
    for _ in range(3):
        table = stored_table(rng, random_values(rng, rng.choice([1, 30, 30])))
        for compiled, _ in compiled_expressions(rng, 40):
            expected = [approximately(compiled, value) for value in results(compiled, table)]
            assert results(compiled, table, lambda c: moved_to(c, cupy)) == expected, compiled.text


@pytest.mark.parametrize(
    "text",
    [
        "n * 2 + 1 > x / 3 AND n % 7 IN (1, 2) OR n < 0.5",
        "CASE WHEN n <> 0 THEN 100 // n ELSE coalesce(x, 0) END BETWEEN 0 AND 9",
        "ts + INTERVAL 1 MONTH > now() AND date_part('dow', ts) < 5",
        "list_contains(ids, n) AND ids[1] <= len(ids)",
    ],
)
def test_numbers_and_times_stay_on_the_device(stand_in, traffic, text):
    numbers = [*range(9999), None]
    columns = {"n": numbers, "x": pa.array(numbers, pa.float32()), "ids": [[1, 2]] * 10_000}
    table = pa.table(columns | {"ts": pa.array(numbers, pa.timestamp("s"))})
    columns = batch_from(table).moved_to(stand_in).columns
    result = compile_expression(text, found=table.schema).evaluate(columns, len(table), NOW)
    assert is_on_device(result.column.values)
    assert traffic.to_host < 500
