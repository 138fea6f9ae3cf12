"""Tables whose values are easily damaged, and an exact way to compare them."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

NAN = float("nan")
_NOON = datetime.datetime(2024, 3, 31, 12, tzinfo=datetime.UTC)
_POINT = pa.struct({"x": pa.int64(), "names": pa.list_(pa.string())})
_VALUES = {
    "big": (pa.int64(), [2**53 + 1, None, -(2**63), 2**63 - 1]),
    "unsigned": (pa.uint64(), [2**64 - 1, 0, None]),
    "float": (pa.float32(), [NAN, None, -0.0, 1.5, float("inf")]),
    "flag": (pa.bool_(), [True, None, False]),
    "text": (pa.string(), ["", None, "é", "nan", "a\0"]),
    "bytes": (pa.binary(), [b"\xff", None, b""]),
    "price": (pa.decimal128(30, 2), [Decimal("0.10"), None, Decimal(10**25)]),
    "day": (pa.date32(), [datetime.date(1, 1, 1), None, _NOON.date()]),
    "when": (pa.timestamp("us", "Europe/Paris"), [_NOON, None, _NOON.replace(year=2500)]),
    "items": (pa.list_(pa.int64()), [[2**53 + 1, None], [], None]),
    "grid": (pa.list_(pa.list_(pa.float64(), 2)), [[[NAN, None]], []]),
    "point": (_POINT, [{"x": None, "names": ["a"]}, None, {"x": 2**60 + 1, "names": None}]),
    "pairs": (pa.map_(pa.string(), pa.int64()), [[("a", 1)], None, []]),
    "nothing": (pa.null(), [None]),
}


def awkward(count):
    """`id` counts the rows, `k` repeats, and `late` is null in the first half."""
    columns = {
        "id": pa.array(range(count), pa.int64()),
        "k": pa.array([None if i % 11 == 3 else i * 5 % 7 for i in range(count)], pa.int32()),
        "late": pa.array([str(i) if 2 * i > count else None for i in range(count)], pa.string()),
    }
    for name, (kind, values) in _VALUES.items():
        columns[name] = pa.array([values[i % len(values)] for i in range(count)], kind)
    return pa.table(columns)


def exact(table):
    """The types and the rows, in a form where NaN equals itself and -0.0 is not 0.0."""
    return table.schema, [repr(row) for row in table.to_pylist()]


def column(dataset, name="id"):
    return dataset.to_arrow(name)[name].to_pylist()


def write_parts(folder, *tables, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for index, table in enumerate(tables):
        pq.write_table(pa.table(table), folder / f"part_{index}.parquet", **options)
    return folder
