"""Tables come back from each backend as they went in, and differences between tables are seen."""

import pyarrow as pa
import pytest

from merlin_conformance.backends import Arrays
from merlin_conformance.tables import assert_same_table, table_from_json

COLUMNS = {
    "null": [None, None],
    "bool": [True, None],
    "int8": [-128, 127],
    "uint64": ["18446744073709551615", None],
    "float16": [0.5, None],
    "float32": [0.1, "-Infinity"],
    "float64": ["NaN", None],
    "decimal(40, 2)": ["1.25", None],
    "string": ["é", None],
    "dictionary<string>": ["a", None],
    "binary": ["00ff", None],
    "date": ["1969-12-31", None],
    "time[ms]": ["23:59:59.999", None],
    "timestamp[ns, Europe/Paris]": ["2024-01-01T00:00:00.000000001Z", None],
    "duration[s]": [-5, None],
    "list<list<float32>>": [[[1, "NaN"], None, []], None],
    "large_list<int16>": [[], [1, 2]],
    "list_view<int8>": [[1], None],
    "fixed_list<int8, 2>": [[1, None], None],
    "list<fixed_list<float16, 2>>": [[[1, 2], [3, 4]], []],
    "struct<a: int8, b: list<decimal(3, 1)>>": [{"a": None, "b": ["0.1"]}, None],
}


def table(kind, values, **more):
    return table_from_json({"x": {"type": kind, "values": values, **more}})


def test_values_are_read_exactly():
    def first(kind):
        return table(kind, COLUMNS[kind])["x"][0]

    assert first("uint64").as_py() == 2**64 - 1
    assert first("timestamp[ns, Europe/Paris]").value == 1704067200 * 10**9 + 1
    assert (first("date").value, first("time[ms]").value) == (-1, 86_399_999)
    assert first("binary").as_py() == b"\x00\xff"
    assert [len(c) for c in table("int8", [1, 2, 3], chunks=[1, 0, 2])["x"].chunks] == [1, 0, 2]


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        ("int", [1], "no type is called 'int'"),
        ("int64", [2**53 + 1], "in quotes"),
        ("int8", [1.5], "as an integer"),
        ("fixed_list<int8, 2>", [[1], [2, 3, 4]], "lists of 2"),
        ("timestamp[s]", ["2024-01-01T00:00:00.5"], "Cannot cast"),
    ],
)
def test_a_value_that_would_change_is_refused(kind, values, message):
    with pytest.raises((ValueError, TypeError), match=message):
        table(kind, values)


def test_a_backend_gives_back_what_it_can_hold(merlin_backend):
    columns = {kind: table(kind, values)["x"] for kind, values in COLUMNS.items()}
    held = pa.table({k: c for k, c in columns.items() if not merlin_backend.cannot_hold(c)})
    for rows in (held, held.slice(1), held.slice(0, 0)):
        assert_same_table(merlin_backend.to_arrow(merlin_backend.from_arrow(rows)), rows)
    assert_same_table(merlin_backend.dataset(held, None, 3).to_arrow(), held)


def test_dicts_of_arrays_hold_numbers_without_nulls():
    backend = Arrays("numpy")
    held = [k for k, values in COLUMNS.items() if not backend.cannot_hold(table(k, values)["x"])]
    assert held == ["int8", "float32", "large_list<int16>", "list<fixed_list<float16, 2>>"]
    rows = pa.table({kind: table(kind, COLUMNS[kind])["x"] for kind in held})
    for part in (rows, rows.slice(1), rows.slice(0, 0)):
        assert_same_table(backend.to_arrow(backend.from_arrow(part)), part)
    with pytest.raises(pytest.skip.Exception, match="not applicable: numpy cannot hold nulls"):
        backend.from_arrow(table("int8", [None]))


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (("float32", ["NaN"]), ("float32", [None]), "'x' is nan in row 0, but should be None"),
        (("int8", [1]), ("int16", [1]), "has type int8, but should have int16"),
        (("int8", [1]), ("int8", [1, 1]), "1 rows, but should be 2"),
        (("int8", [1, 2]), ("int8", [2, 1]), "is 1 in row 0"),
        (("list<int8>", [[]]), ("list<int8>", [None]), r"is \[\] in row 0"),
        (("list<int8>", [[1]]), ("list<int8>", [[1, 2]]), r"should be \[1, 2\]"),
        (("duration[ns]", [1]), ("duration[ns]", [2]), "is 1 in row 0"),
        (("float64", [1.0]), ("float64", [1.0000000000000002]), "is 1.0 in row 0"),
    ],
)
def test_a_difference_is_named(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_same_table(table(*actual), table(*expected))


def test_layout_is_no_difference_and_order_and_rounding_need_not_be():
    assert_same_table(table("dictionary<string>", ["a"]), table("large_string", ["a"]))
    rows = [[1.0], None, ["NaN"], [None], []]
    mixed = table("list<float64>", [*rows[:0:-1], [1.0000001]])
    assert_same_table(mixed, table("list<float64>", rows), ordered=False, tolerance=1e-6)
