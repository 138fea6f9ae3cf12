"""`order` beyond checks, which the kit and the oracle cover."""

import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_schema import ColumnSchema, Schema, check, infer, lint, sample

TIMES = ColumnSchema("t", dtype="int64", dims=(None, (0, 5)), order="ascending")


def test_an_example_shows_both_values():
    words = pa.array([["b", None, "a"]], pa.list_(pa.dictionary(pa.int8(), pa.string())))
    (error,) = check({"t": words}, Schema([TIMES.with_dtype("string")])).errors
    assert error.examples[0].value == "a after b"


@pytest.mark.parametrize("dtype", ["bool", "float16", "decimal(38, 2)", "string", "timestamp[ns]"])
def test_samples_are_in_order(dtype):
    up = TIMES.with_dtype(dtype).with_facts(min_non_null_fraction=0.5)
    down = up.with_facts(name="u", order="descending", dims=(None, (0, 5), None))
    struct = ColumnSchema("s", dtype="struct", dims=(None, None), fields=[up, down])
    schema = Schema([up, down, struct], equal_lengths=[["t", "u"]])
    table = sample(schema, 30)
    assert check(table, schema).ok
    assert not check(table, schema + Schema([down.with_facts(order="ascending")])).ok


def test_structs_have_no_order():
    errors = lint(Schema([TIMES.with_dtype("struct")])).errors
    assert [error.rule for error in errors] == ["schema.constraint_type"]


def test_an_update_drops_only_an_order_that_fails():
    assert infer({"t": [[1, 2], [1] * 6]}, update=Schema([TIMES]))["t"].order == "ascending"
    assert infer({"t": [[2, 1], [1] * 6]}, update=Schema([TIMES]))["t"].order is None


@pytest.mark.parametrize(
    ("op", "column", "order"),
    [
        (ops.ListSlice(-2), TIMES, "ascending"),
        (ops.ListSlice(3, pad=True), TIMES, None),
        (ops.FillMissing(), TIMES, None),
        (ops.HashBucket(3), TIMES, None),
        (ops.Groupby("k", aggs={"t": "list"}), TIMES.with_shape((None,)), None),
    ],
)
def test_operators_drop_an_order_that_they_can_break(op, column, order):
    names = ["k", "t"] if isinstance(op, ops.Groupby) else ["t"]
    schema = Schema([ColumnSchema("k", dtype="int64", dims=(None,)), column])
    *_, output = Workflow(names >> op).fit_schema(schema).output_schema
    assert output.order == order
