import dataclasses
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import merlin.dtypes as md
import merlin_schema
from merlin.dtypes import mapping
from merlin.dtypes.base import ElementType, ElementUnit
from merlin.dtypes.shape import DefaultShapes, Dimension, Shape
from merlin.schema import ColumnSchema

CONSTANTS = [value for name in md.__all__ if isinstance(value := getattr(md, name), md.DType)]


def test_there_are_26_different_dtypes_that_go_by_their_names():
    assert len(CONSTANTS) == len(set(CONSTANTS)) == 26
    assert [md.dtype(one.name) for one in CONSTANTS] == CONSTANTS
    assert pickle.loads(pickle.dumps(CONSTANTS)) == CONSTANTS
    names = [one.name for one in (md.string, md.boolean, md.object_, md.datetime64ms)]
    assert names == ["str", "bool", "object", "datetime64[ms]"]
    assert [one.signed for one in (md.int8, md.float16, md.uint8)] == [True, True, None]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        *[(int, md.int64), (float, md.float64), (bool, md.boolean), (str, md.string)],
        *[(object, md.object_), (np.dtype("O"), md.object_), (np.uint16, md.uint16)],
        *[("string", md.string), ("boolean", md.boolean), (np.dtype("<U3"), md.string)],
        *[(np.dtype("M8[h]"), md.datetime64h), (np.datetime64, md.datetime64)],
        *[(pd.Int32Dtype(), md.int32), (pd.StringDtype(), md.string), (pd.Int8Dtype, md.int8)],
        *[(pd.CategoricalDtype(["a"]), md.unknown), (pd.DatetimeTZDtype(tz="UTC"), md.unknown)],
        *[(np.dtype("m8[ns]"), md.unknown), (np.complex64, md.unknown), (list, md.unknown)],
        *[(pa.date32(), md.datetime64D), (merlin_schema.dtypes.string, md.string)],
    ],
    ids=str,
)
def test_other_libraries_types_are_found(given, expected):
    assert md.dtype(given).name == expected.name


def test_what_is_no_type_is_refused():
    with pytest.raises(TypeError, match="None"):
        md.dtype(None)
    with pytest.raises(ValueError, match="did you mean 'int32'"):
        md.dtype("int23")


def test_a_dtype_gives_each_frameworks_type():
    assert md.int32.to("numpy") == md.int32.to_numpy == md.int32.to("cudf") == np.int32
    assert md.datetime64h.to("numpy") == np.dtype("M8[h]")
    assert md.uint8.to("pandas") == pd.UInt8Dtype()
    assert md.string.to("python") is md.string.to_python is str
    assert md.float32.to("merlin") is md.float32
    for dtype, framework in [(md.unknown, "numpy"), (md.float16, "pandas"), (md.int8, "paper")]:
        with pytest.raises(ValueError, match=framework):
            dtype.to(framework)


def test_a_framework_can_be_registered(monkeypatch):
    monkeypatch.setattr(mapping, "_registered", {})
    md.register("sql", {md.int64: ["BIGINT", "INT8"], md.string: "TEXT"})
    assert (md.int64.with_shape((None, 2)).to("sql"), md.string.to("sql")) == ("BIGINT", "TEXT")
    assert (md.dtype("INT8"), md.dtype("TEXT")) == (md.int64, md.string)
    with pytest.raises(ValueError, match="doesn't contain type int8"):
        md.int8.to("sql")


def test_a_dtype_is_built_and_replaced_as_in_merlin():
    assert md.DType("int32", ElementType.Int, 32, signed=True) == md.int32
    custom = md.DType("counter", ElementType.UInt, 16)
    assert (custom.name, custom.is_integer, custom.to_numpy) == ("counter", True, np.uint16)
    assert dataclasses.replace(md.string, shape=Shape((None, 2))).shape.as_tuple == ((0, None), 2)
    assert md.int8.element_type == ElementType.Int != md.uint8.element_type
    assert md.datetime64us.element_unit == ElementUnit.Microsecond
    assert (ElementType.DateTime.value, ElementUnit.Year.value) == ("datetime", "year")
    with pytest.raises(dataclasses.FrozenInstanceError):
        md.int8.name = "other"


def test_a_columns_dtype_equals_the_bare_one_but_lists_group_apart():
    shapes = {"any": None, "scalar": (None,), "ragged": (None, None), "fixed": (None, 3)}
    groups = {}
    for name, dims in shapes.items():
        dtype = ColumnSchema(name, dtype="int32", dims=dims).dtype
        assert dtype == md.int32 == merlin_schema.dtypes.int32 == dtype.without_shape
        assert merlin_schema.dtypes.int32 == dtype != md.int64
        groups.setdefault(dtype, []).append(name)
    assert list(groups.values()) == [["any", "scalar"], ["ragged"], ["fixed"]]


def test_an_unknown_shape_equals_any_and_a_shape_can_be_iterated():
    assert Shape() == Shape(DefaultShapes.LIST) != Shape(DefaultShapes.SCALAR)
    assert Shape((None, 3)).with_dim_max(1, 5) == Shape()
    assert list(Shape((None, (1, 2)))) == [Dimension(), Dimension(1, 2)]


def test_a_shape_without_axes_is_known():
    assert md.Shape(()).dims == md.Shape(md.Shape(())).dims == ()
    assert md.Shape(()) != md.Shape((3, 4))
