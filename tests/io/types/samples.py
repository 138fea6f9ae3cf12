"""Three distinct values and a null, in every type of Arrow."""

import datetime as dt
import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa

UUIDS = [uuid.UUID(int=n * 2**126 + 1) for n in (1, 3, 2)]
SIZES = ["S", "M", "L", "XL"]


def of(kind, *values):
    return pa.array([values[0], None, *values[1:]], kind)


def extension(kind, *values):
    return kind.wrap_array(of(kind.storage_type, *values))


def ordered(categories, *codes):
    return pa.DictionaryArray.from_arrays(of(pa.int8(), *codes), categories, ordered=True)


def in_lists(values):
    return pa.ListArray.from_arrays([0, 2, None, 2, 4], values)


def in_structs(values):
    mask = pa.array([False, False, True, False])
    return pa.StructArray.from_arrays([values, pa.array(range(4))], ["x", "n"], mask=mask)


def in_maps(values):
    return pa.MapArray.from_arrays([0, 2, None, 2, 4], list("abcd"), values)


_TIMES = [dt.datetime(2024, 3, day) for day in (1, 3, 2)]
_DECIMALS = [Decimal("-1.5"), Decimal("2.5"), Decimal("0")]
_TENSORS = [list(range(n, n + 6)) for n in (0, 20, 10)]

# In each of these three, the first value is the lowest, and the one after the null the highest.
PLAIN = {
    **{
        f"{sign}int{n}": of(f"{sign}int{n}", 1, 3, 2) for sign in ("", "u") for n in (8, 16, 32, 64)
    },
    **{f"float{n}": of("float64", -1.5, 2.5, 0).cast(f"float{n}") for n in (16, 32, 64)},
    **{f"decimal{n}": of(getattr(pa, f"decimal{n}")(5, 1), *_DECIMALS) for n in (32, 64, 128, 256)},
    **{k: of(k, "a", "é", "b") for k in ("string", "large_string", "string_view")},
    **{k: of(k, b"\0", b"\xff", b"a") for k in ("binary", "large_binary", "binary_view")},
    **{k: of(k, *(t.date() for t in _TIMES)) for k in ("date32", "date64")},
    **{k: of(k, 1, 3, 2) for k in ("time32[s]", "time32[ms]", "time64[us]", "time64[ns]")},
    **{f"duration[{unit}]": of(pa.duration(unit), -1, 3, 2) for unit in ("s", "ns")},
    **{f"timestamp[{unit}]": of(pa.timestamp(unit), *_TIMES) for unit in ("s", "ns")},
    "zoned": of(pa.timestamp("us", "Asia/Tokyo"), *_TIMES),
    "fixed_binary": of(pa.binary(1), b"\0", b"\xff", b"a"),
    "dictionary": of(pa.string(), "a", "c", "b").dictionary_encode(),
    "runs": pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], of(pa.int64(), 1, 3, 2)),
}
ORDERED = {
    "uuid": extension(pa.uuid(), *(value.bytes for value in UUIDS)),
    "json": extension(pa.json_(), "[1]", "{}", "true"),
    "sizes": ordered(SIZES, 0, 2, 1),
    "countdown": ordered([3, 2, 1], 0, 2, 1),
    "period": pa.array(pd.PeriodIndex(["2020-01", None, "2020-03", "2020-02"], freq="M").array),
}
UNORDERED = {
    "opaque": extension(pa.opaque(pa.binary(), "geometry", "postgis"), b"a", b"c", b"b"),
}
NESTED = {
    "bool8": extension(pa.bool8(), 0, 1, 1),
    "tensor": extension(pa.fixed_shape_tensor(pa.float32(), [2, 3]), *_TENSORS),
    "permuted": extension(
        pa.fixed_shape_tensor(pa.int8(), [1, 2, 3], permutation=[2, 0, 1]), *_TENSORS
    ),
    "interval": pa.array(pd.arrays.IntervalArray.from_tuples([(0, 1), None, (2, 3), (1, 2)])),
    "bins": pa.array(pd.cut([1, float("nan"), 9, 5], [0, 2, 6, 10])),
    "map": in_maps(PLAIN["int64"]),
}
NESTED |= {
    f"{name}_{wrap.__name__}": wrap((ORDERED | NESTED)[name])
    for name in ("uuid", "sizes")
    for wrap in (in_lists, in_structs, in_maps)
}
NESTED |= {
    "tensor_in_lists": in_lists(NESTED["tensor"]),
    "map_in_structs": in_structs(NESTED["map"]),
}
LOGICAL = ORDERED | UNORDERED | NESTED
# No kernel looks into these, and Parquet cannot hold them.
SEALED = {
    "month_day_nano": of(pa.month_day_nano_interval(), (1, 0, 0), (3, 0, 0), (2, 0, 0)),
    "union": pa.UnionArray.from_sparse(
        pa.array([0, 0, 1, 1], pa.int8()), [PLAIN["int64"], PLAIN["string"]]
    ),
}


def table_of(values):
    return pa.table({"row": range(len(values)), "x": values})


def meaning(kind):
    """Return a type without its layout, by other means than the product's."""
    if pa.types.is_dictionary(kind):
        return ("ordered", meaning(kind.value_type)) if kind.ordered else meaning(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return kind
    inner = [meaning(kind.field(at).type) for at in range(kind.num_fields)]
    return (str(kind).partition("<")[0].removeprefix("large_"), *inner)


def dictionaries(values):
    if isinstance(values, pa.ChunkedArray):
        return dictionaries(values.chunk(0))
    if isinstance(values, pa.DictionaryArray):
        return [values.dictionary.to_pylist()]
    if isinstance(values, pa.StructArray):
        return [found for field in values.flatten() for found in dictionaries(field)]
    return dictionaries(values.values) if hasattr(values, "values") else []


def assert_same(found, expected, rows=range(4)):
    assert meaning(found.type) == meaning(expected.type)
    assert dictionaries(found) == dictionaries(expected)
    assert found.to_pylist() == [expected.to_pylist()[row] for row in rows]
