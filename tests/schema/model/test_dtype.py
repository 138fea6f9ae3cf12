import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, DType, Schema, Shape, check, dtype, dtypes

ALL = [
    *(value for value in vars(dtypes).values() if isinstance(value, DType)),
    dtypes.decimal(8, 2),
    dtypes.decimal(50, 0),
    dtypes.time("s"),
    dtypes.time("ns"),
    dtypes.timestamp("ms"),
    dtypes.timestamp("us", "America/Sao_Paulo"),
    dtypes.duration("ns"),
]


@pytest.mark.parametrize("value", ALL, ids=str)
def test_a_dtype_survives_its_name_and_arrow(value):
    assert dtype(value.name) == dtype(value.to_arrow) == value
    assert ALL.count(value) == 1


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        (int, "int64"),
        (float, "float64"),
        (bool, "bool"),
        (str, "string"),
        (bytes, "binary"),
        (datetime.date, "date"),
        (datetime.datetime, "timestamp[us]"),
        ("boolean", "bool"),
        ("str", "string"),
        ("datetime64[ns]", "timestamp[ns]"),
        ("datetime64[D]", "date"),
        ("datetime64[h]", "timestamp[s]"),
        ("datetime64[ms, UTC]", "timestamp[ms, UTC]"),
        ("timedelta64", "duration[ns]"),
        (dict, "struct"),
        (np.uint16, "uint16"),
        (np.dtype(">f4"), "float32"),
        (np.dtype("U3"), "string"),
        (np.dtype("M8[D]"), "date"),
        (np.dtype("m8[ms]"), "duration[ms]"),
        (pd.Int32Dtype(), "int32"),
        (pd.Int16Dtype, "int16"),
        (pd.SparseDtype("int8"), "int8"),
        (pd.CategoricalDtype(pd.Index(["a"], dtype=object)), "string"),
        (pd.CategoricalDtype(pd.Index(["a", 1], dtype=object)), "unknown"),
        (pd.BooleanDtype(), "bool"),
        (pd.StringDtype(), "string"),
        (pd.CategoricalDtype([1, 2]), "int64"),
        (pd.CategoricalDtype(["a", "b"]), "string"),
        (pd.ArrowDtype(pa.float16()), "float16"),
        (pd.DatetimeTZDtype("us", datetime.UTC), "timestamp[us, UTC]"),
        (pd.DatetimeTZDtype("us", ZoneInfo("UTC")), "timestamp[us, UTC]"),
        (pa.large_string(), "string"),
        (pa.string_view(), "string"),
        (pa.binary(4), "binary"),
        (pa.date64(), "date"),
        (pa.dictionary(pa.int8(), pa.string()), "string"),
    ],
)
def test_other_libraries_spellings(spelling, name):
    assert dtype(spelling) == dtype(name)
    assert dtype(spelling).name == name


def test_a_list_type_carries_its_shape():
    carried = dtype(pa.large_list(pa.list_(pa.int8(), 4)))
    assert carried.shape == Shape((None, None, 4))
    assert carried.without_shape == dtypes.int8
    assert len({carried, dtypes.int8, dtype("int8")}) == 2


def test_a_map_is_a_list_of_structs():
    maps = pa.array([[("a", 0)], None, [("b", 0), ("c", 1)]], pa.map_(pa.string(), pa.int8()))
    assert dtype(maps.type) == dtypes.struct.with_shape((None, None))
    column = ColumnSchema("m", dtype="struct", is_list=True, fields=[ColumnSchema("value", max=0)])
    (finding,) = check(pa.table({"m": maps}), Schema([column])).errors
    assert (finding.rule, finding.column, finding.examples[0].row) == ("value.max", "m.value", 2)


def test_conversions_and_kinds():
    assert [t.signed for t in (dtypes.int8, dtypes.float16, dtypes.uint8)] == [True, True, False]
    assert dtypes.uint8.to_numpy == np.uint8
    assert dtypes.timestamp("ms").to_numpy == np.dtype("M8[ms]")
    assert dtypes.string.to_python is str
    assert [t.is_integer for t in (dtypes.uint8, dtypes.boolean, dtypes.float16)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (None, TypeError, "not a dtype"),
        (np.arange(2), TypeError, "not a dtype"),
        (np.complex64, TypeError, "complex64"),
        ("flaot32", ValueError, "did you mean 'float32'"),
        ("decimal", ValueError, "digits and scale"),
        ("timestamp[h]", ValueError, "s, ms, us or ns"),
        ("time[s, UTC]", ValueError, "no time zone"),
    ],
)
def test_what_is_not_a_dtype(value, error, words):
    with pytest.raises(error, match=words):
        dtype(value)


@pytest.mark.parametrize(
    ("names", "hint"),
    [
        (["list<int32>", "List[int]", "large_list<item: string>", "int32[]", "array"], "a shape"),
        (["category", "varchar", "VARCHAR(20)", "text", "utf8"], "did you mean 'string'"),
    ],
)
def test_the_types_of_other_tools_get_a_hint(names, hint):
    for name in names:
        with pytest.raises(ValueError, match=hint):
            dtype(name)
