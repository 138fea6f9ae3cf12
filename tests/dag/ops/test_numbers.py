"""Normalize, NormalizeMinMax, FillMissing, FillMedian, Clip, LogOp, Bucketize and HashBucket."""

import datetime
import math
import statistics
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from merlin_dag import Workflow, ops
from merlin_dag.ops.kernels import medians
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, dtypes
from merlin_schema.arrays.sums import exact_sums

NAN, INF = math.nan, math.inf


def applied(op, values, kind=None):
    table = pa.table({"x": pa.array(values, kind)})
    return Workflow(["x"] >> op).fit(table).transform(table, strict=True)["x"]


def fitted(op, values, npartitions=1):
    workflow = Workflow(["x"] >> op).fit(Dataset({"x": values}, npartitions=npartitions))
    return workflow.graph.operators(type(op))[0]


def promised(op, dims=(None,), **facts):
    schema = Schema([ColumnSchema("x", dims=dims, **facts)])
    return Workflow(["x"] >> op).fit_schema(schema).output_schema["x"]


@pytest.mark.parametrize(
    ("start", "kind"),
    [
        (-(2**63), pa.int64()),
        (2**64 - 3, pa.uint64()),
        (1e15, pa.float64()),
        (125, pa.int8()),
    ],
)
def test_large_values_keep_their_spread(start, kind):
    values = [start, start + 1, start + 2]
    assert applied(ops.Normalize(), values, kind).to_pylist() == [-1.0, 0.0, 1.0]
    assert applied(ops.NormalizeMinMax(), values, kind).to_pylist() == [0.0, 0.5, 1.0]


def test_the_widest_floats_and_decimals_are_scaled():
    widest = [-1.5e308, 0.0, 1.5e308]
    assert applied(ops.Normalize(), widest).to_pylist() == [-1, 0, 1]
    assert applied(ops.NormalizeMinMax(), widest).to_pylist() == [0, 0.5, 1]
    assert applied(ops.Normalize(), list(map(Decimal, ["1.5", "2.0", "2.5"]))).to_pylist()[2] == 1


@given(
    st.one_of(
        st.lists(st.floats(width=width, allow_nan=False, allow_infinity=False)).map(
            lambda values, width=width: np.array(values, f"float{width}")
        )
        for width in (16, 32, 64)
    )
    | st.lists(st.integers(-(2**63), 2**63 - 1)).map(lambda values: np.array(values, np.int64))
    | st.lists(st.integers(0, 2**64 - 1)).map(lambda values: np.array(values, np.uint64))
    | st.lists(st.integers(-128, 127)).map(lambda values: np.array(values, np.int8))
    | st.lists(st.booleans()).map(lambda values: np.array(values, bool))
)
def test_moments_are_exact(values):
    moments, exact = exact_sums(values), list(map(Fraction, values.tolist()))
    assert Fraction(moments.total, 2**1200) == sum(exact)
    assert Fraction(moments.squares, 2**2400) == sum(value**2 for value in exact)


@pytest.mark.parametrize("value", [2**63 - 1, -(2**57), 1 - 2.0**-53, 1 / 3])
def test_moments_are_exact_when_every_block_is_as_full_as_can_be(value):
    moments = exact_sums(np.full(70_000, value))
    assert (moments.mean, moments.deviation) == (Fraction(value), 0)


@pytest.mark.parametrize("op", [ops.Normalize(), ops.NormalizeMinMax(), ops.FillMedian()])
def test_no_partitioning_changes_a_bit(op):
    values = np.random.default_rng(0).lognormal(0, 4, 150_000)
    states = [fitted(op, values, count).state_dict() for count in (1, 2, 13)]
    assert states == [fitted(op, np.sort(values), 3).state_dict()] * 3


def test_normalize_has_numpys_statistics():
    values = np.random.default_rng(1).normal(5, 3, 1000)
    op = fitted(ops.Normalize(), values)
    assert op.means == {"x": pytest.approx(values.mean(), rel=1e-14)}
    assert op.stds == {"x": pytest.approx(values.std(ddof=1), rel=1e-14)}


def test_normalize_drops_the_range_and_keeps_the_nulls():
    column = promised(ops.Normalize(), dtype="int32", min=0, max=5, nullable=False, tags="id")
    assert (column.min, column.max, column.nullable, column.allow_nan) == (None, None, False, False)
    assert (list(column.tags), column.dtype) == ([Tags.CONTINUOUS], dtypes.float64)


@pytest.mark.parametrize(
    ("fill", "kind", "held", "filled"),
    [
        (-128, pa.int8(), 127, -128),
        (2.0, pa.int64(), 2**60 + 1, 2),
        (2**64 - 1, pa.uint64(), 3, 2**64 - 1),
        (True, pa.bool_(), False, True),
        ("none", pa.dictionary(pa.int8(), pa.string()), "a", "none"),
        (b"\xff", pa.binary(), b"a", b"\xff"),
        (0.29, pa.decimal128(5, 2), Decimal("1.50"), Decimal("0.29")),
        (10**30, pa.decimal128(38, 0), Decimal(1), Decimal(10**30)),
        ("2024-03-01", pa.date32(), datetime.date.min, datetime.date(2024, 3, 1)),
        ("2024-03-01", pa.timestamp("us"), datetime.datetime.max, datetime.datetime(2024, 3, 1)),
    ],
)
def test_a_fill_keeps_the_dtype(fill, kind, held, filled):
    output = applied(ops.FillMissing(fill), [held, None], kind)
    assert output.to_pylist() == [held, filled]
    assert output.type == getattr(kind, "value_type", kind)


@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (-1, "uint8"),
        (INF, "int32"),
        (2, "bool"),
        (1e300, "float32"),
        ("1", "int64"),
        (0, "string"),
        (0.125, "decimal(5, 2)"),
        (0, "timestamp[s]"),
        ("2024-03-01T00:00:00.5", "timestamp[s]"),
        ("2024-03-01T00:00:00", "timestamp[s, UTC]"),
        (0, "struct"),
    ],
)
def test_a_fill_that_does_not_fit_is_refused_without_data(fill, dtype):
    with pytest.raises(ValidationError, match=r"FillMissing.*`x`.*does not fit"):
        promised(ops.FillMissing(fill), dtype=dtype)


@pytest.mark.parametrize("unit", ["s", "ns"])
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("make", [ops.FillMissing, ops.Clip])
def test_a_time_as_an_argument_meets_the_columns_range(unit, zone, make):
    end = "Z" if zone else ""
    early, late = f"2020-01-01T00:00:00{end}", f"2024-03-01T12:00:00{end}"
    column = promised(make(late), dtype=dtypes.timestamp(unit, zone), min=early, max=early)
    assert column.max == datetime.datetime.fromisoformat(late)


@pytest.mark.parametrize(
    ("values", "median"),
    [
        ([1, 2], 2),
        ([True, True, False], True),
        ([Decimal("0.10"), Decimal("0.20")], Decimal("0.15")),
    ],
)
def test_the_median_of_small_data_is_exact(values, median):
    assert applied(ops.FillMedian(), [*values, None]).to_pylist()[-1] == median


@pytest.mark.parametrize(
    "make",
    [
        lambda random: random.normal(-3, 1, 200_001),
        lambda random: 2.0 ** random.uniform(-30, 30, 200_001) * random.choice([-1, 1, 1], 200_001),
        lambda random: (2.0 ** random.uniform(0, 63, 200_001)).astype(np.int64),
        lambda random: random.integers(-(2**63), 2**20, 200_001),
    ],
)
def test_the_median_of_large_data_is_within_its_bound(make):
    values = make(np.random.default_rng(2))
    sketch = medians.merged([medians.sketch_of(part) for part in np.array_split(values, 3)])
    assert medians.MAX_DISTINCT / 2 < len(sketch.values) <= medians.MAX_DISTINCT
    exact = statistics.median(values.tolist())
    assert medians.median_of(sketch) == pytest.approx(exact, rel=0.002)


def test_the_median_of_timestamps_is_near_in_their_own_range():
    values = 1_700_000_000 * 10**9 + np.random.default_rng(3).integers(0, 10**14, 200_001)
    found = fitted(ops.FillMedian(), values).medians["x"]
    assert abs(found - statistics.median(values.tolist())) < 10**14 / 30_000


def test_clip_takes_its_bounds_in_the_columns_type():
    assert applied(ops.Clip(-1, 1000), [0, 255], pa.uint8()).to_pylist() == [0, 255]
    assert applied(ops.Clip(max_value=2**60), [2**60 + 1]).to_pylist() == [2**60]
    assert applied(ops.Clip(0.1, 0.7), [0, 1], pa.float32()).to_pylist() == pytest.approx(
        [0.1, 0.7]
    )
    assert applied(ops.Clip(0.29), [Decimal("0.10")]).to_pylist() == [Decimal("0.29")]
    wide = applied(ops.Clip(10**30), [Decimal(1)], pa.decimal128(38, 0))
    assert wide.to_pylist() == [10**30]


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64(), pa.int8()])
def test_log(kind):
    output = applied(ops.LogOp(), [0, 1, 127, -1, -2], kind)
    assert output.type == pa.float32()
    np.testing.assert_allclose(output.to_numpy(), [0, math.log(2), math.log(128), -INF, NAN], 1e-6)


def test_log_keeps_very_small_and_very_large_values():
    output = applied(ops.LogOp(), [1e-20, 1e300]).to_numpy()
    np.testing.assert_allclose(output, [1e-20, 300 * math.log(10)], 1e-6)


def test_log_promises_numbers_only_after_a_clip():
    assert promised(ops.LogOp(), dtype="int64").allow_nan
    assert not promised(ops.LogOp(), dtype="int64", min=0).allow_nan


def test_boundaries_may_come_from_a_function():
    assert applied(ops.Bucketize(lambda name: np.array([1, 2.5])), [0, 1, 3]).to_pylist() == [
        0,
        1,
        2,
    ]


def test_bucketize_compares_integers_exactly():
    op = ops.Bucketize([-INF, -0.5, 2**60 + 1, 2**64, INF])
    assert applied(op, [-1, 2**60, 2**60 + 1, 2**63 - 1]).to_pylist() == [1, 2, 3, 3]
    assert applied(op, [0, 2**64 - 1], pa.uint64()).to_pylist() == [2, 3]


@pytest.mark.parametrize(
    ("op", "dtype", "message"),
    [
        (ops.Normalize(), "string", "needs numbers"),
        (ops.NormalizeMinMax(), "date", "needs numbers"),
        (ops.FillMedian(), "string", "needs numbers"),
        (ops.LogOp(), "string", "needs numbers"),
        (ops.Clip(0), "string", "needs numbers"),
        (ops.Clip(0.5), "int64", "0.5 does not fit int64"),
        (ops.Clip(300), "uint8", "300 does not fit uint8"),
        (ops.Bucketize({"y": [1]}), "int64", "boundaries has no entry"),
        (ops.HashBucket({"y": 1}), "int64", "num_buckets has no entry"),
        (ops.HashBucket(3), "struct", "has no hash"),
    ],
)
def test_unsuitable_columns_are_refused_without_data(op, dtype, message):
    with pytest.raises(ValidationError, match=message) as caught:
        promised(op, dtype=dtype)
    (finding,) = caught.value.report.errors
    assert (finding.column, op.label in finding.message, bool(finding.help)) == ("x", True, True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (ops.Clip, "needs min_value"),
        (lambda: ops.Clip(2, 1), "above"),
        (lambda: ops.FillMissing(NAN), "cannot be NaN"),
        (lambda: ops.FillMissing(None), "is a number"),
        (lambda: ops.Normalize("int32"), "float type"),
        (lambda: ops.Bucketize([2, 1]), "rising order"),
        (lambda: ops.Bucketize([NAN]), "must be numbers"),
        (lambda: ops.Bucketize(3), "a list of numbers"),
        (lambda: ops.HashBucket(0), "from 1"),
        (lambda: ops.HashBucket({"x": 2**31 + 1}), "from 1"),
    ],
)
def test_bad_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_types_that_only_data_shows_are_followed():
    halved = ["x"] >> ops.UDF(lambda column: column / 2)
    node = halved >> ops.FillMissing(0.5) >> ops.Clip(0.25) >> ops.Bucketize([0.3, 1])
    table = pa.table({"x": [0, None, 3]})
    assert Workflow(node).transform(table, strict=True)["x"].to_pylist() == [0, 1, 2]
    with pytest.raises(ValueError, match="number"):
        Workflow(["x"] >> ops.UDF(lambda column: column.astype(str)) >> ops.LogOp()).transform(
            table
        )
