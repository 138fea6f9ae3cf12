"""Warehouses export their integers as decimals."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import Tags, check, drift, infer, lint

RNG = np.random.default_rng(0)
INTEGERS = {
    "USER_ID": RNG.integers(3000, size=5000),
    "CATEGORY": RNG.integers(12, size=5000),
    "STATUS": RNG.choice([200, 404, 500], 5000),
    "QUANTITY": RNG.poisson(2, 5000),
    "DAY": RNG.integers(20240301, 20240328, 5000),
    "CREATED_AT": RNG.integers(17 * 10**8, 18 * 10**8, 5000),
}


@pytest.mark.parametrize("kind", [pa.decimal128(38, 0), pa.decimal128(38, 9), pa.decimal128(12, 0)])
def test_whole_decimals_mean_what_integers_do(kind):
    wide = pa.decimal128(38, 0)
    table = {name: pa.array(values).cast(wide).cast(kind) for name, values in INTEGERS.items()}
    schema = infer(table)
    for ours, theirs in zip(schema, infer(INTEGERS), strict=True):
        assert ours.dtype.to_arrow == kind
        for fact in "tags", "min", "max", "allowed_values", "free_properties":
            assert getattr(ours, fact) == getattr(theirs, fact)
    report = lint(schema) + check(table, schema) + drift(INTEGERS, table, schema)
    assert (report.ok, report.warnings) == (True, ())


def test_fractions_stay_amounts_and_long_ids_stay_ids():
    long = [Decimal(10**30 + n % 9) for n in range(99)]
    schema = infer({"x": [Decimal("1.5"), Decimal(2), Decimal(2)] * 33, "USER_ID": long})
    assert set(schema["x"].tags) == {Tags.CONTINUOUS}
    assert {Tags.USER, Tags.ID, Tags.CATEGORICAL} <= set(schema["USER_ID"].tags)
