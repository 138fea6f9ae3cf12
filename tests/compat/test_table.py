import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import merlin.dtypes as md
import merlin_io
from merlin.schema import ColumnSchema, Schema
from merlin.table import (
    CupyColumn,
    Device,
    NumpyColumn,
    TensorColumn,
    TensorTable,
    df_from_tensor_table,
    tensor_table_from_df,
)
from merlin.table.conversions import _dispatch_dlpack_fns, convert_col
from merlin.testing import assert_transformable_equal


@pytest.fixture
def table():
    ragged = {"l__values": np.array([1, 2, 3]), "l__offsets": np.array([0, 1, 1, 3])}
    return TensorTable({"a": np.arange(3, dtype="int8"), **ragged, "f": np.ones((3, 2))})


def test_columns_describe_themselves(table):
    described = [(len(c), c.shape.as_tuple, c.is_list, c.is_ragged) for c in table.values()]
    assert described == [
        (3, (3,), False, False),
        (3, (3, (0, None)), True, True),
        (3, (3, 2), True, False),
    ]
    assert table.dtypes() == [md.int8, md.int64, md.float64]
    assert (table.column_type, table.device) == (NumpyColumn, Device.CPU)
    assert NumpyColumn([[1, 2], [3, 4]]).is_fixed
    assert TensorColumn(np.zeros((3, 4)), np.array([0, 1, 3])).shape.as_tuple == (2, (0, None), 4)
    assert NumpyColumn(np.array(["a"], object), dtype=str).dtype == md.string
    assert (NumpyColumn.array_type(), NumpyColumn.array_constructor()) == (np.ndarray, np.array)


def test_columns_give_rows_and_compare_by_value(table):
    ragged = table["l"]
    assert [row.tolist() for row in ragged] == [[1], [], [2, 3]]
    assert (ragged[-1].tolist(), len(ragged[1:])) == ([2, 3], 2)
    assert ragged == NumpyColumn([[1], [], [2, 3]]) != NumpyColumn([[], [1], [2, 3]])
    assert NumpyColumn([np.nan]) == NumpyColumn([np.nan]) != NumpyColumn([1])
    assert pickle.loads(pickle.dumps(table)) == copy.deepcopy(table) == table


@pytest.mark.parametrize("offsets", [[], [1, 3], [0, 2, 1, 3], [0, 2], [0.0, 3.0]], ids=str)
def test_bad_offsets_are_refused(offsets):
    arrays = {"l": (np.arange(3), np.array(offsets))}
    with pytest.raises(ValueError, match="offsets"):
        TensorTable(arrays)
    assert TensorTable(arrays, _unsafe=True).columns == ["l"]


def test_columns_of_unequal_length_are_held_but_make_no_frame(table):
    uneven = TensorTable({"a": np.zeros(1), "b": np.zeros(2)})
    assert list(map(len, uneven.values())) == [1, 2]
    with pytest.raises(ValueError, match="make no frame"):
        uneven.to_df()
    with pytest.raises(NotImplementedError, match="NumpyColumn"):
        table["b"] = [1, 2, 3]


def test_a_table_is_a_dict_of_columns(table):
    other = table.copy()
    other.update({"b": (np.arange(3), np.arange(4))})
    del other["f"]
    assert other.pop("a") == table["a"]
    other.columns = ["x", "y"]
    assert list(other.to_dict()) == ["x__values", "x__offsets", "y__values", "y__offsets"]
    assert (len(table), list(table), table[["f", "a"]].columns) == (3, ["a", "l", "f"], ["f", "a"])
    with pytest.raises(ValueError, match="2 different names"):
        other.columns = ["x", "x"]


def test_frames_become_tables_and_back(table):
    frame = df_from_tensor_table(table)
    assert [cell.tolist() for cell in frame["l"]] == [[1], [], [2, 3]]
    assert tensor_table_from_df(frame)["f"].offsets.tolist() == [0, 2, 4, 6]
    assert TensorTable.from_df(frame, Schema([ColumnSchema("f", dims=(None, 2))])) == table
    with pytest.raises(ValueError, match="'l' is a fixed"):
        TensorTable.from_df(frame, Schema([ColumnSchema("l", dims=(None, 1))]))


def test_the_schema_gives_nested_lists_their_shape_and_width():
    schema = Schema([ColumnSchema("m", dtype="float32", dims=(None, 2, 1))])
    frame = pd.DataFrame({"m": [[[1.0], [2.0]]]})
    for rows in (1, 0):
        values = TensorTable.from_df(frame.head(rows), schema)["m"].values
        assert (values.shape, values.tolist()) == ((rows, 2, 1), frame["m"].tolist()[:rows])
    assert TensorTable.from_df(frame, schema)["m"].values.dtype == np.float32


def test_conversions(table):
    assert table.as_tensor_type(np.ndarray) == table.as_tensor_type(NumpyColumn) == table.cpu()
    assert convert_col(table["l"], NumpyColumn) is table["l"]
    to_dlpack, from_dlpack = _dispatch_dlpack_fns(table["a"], NumpyColumn)
    assert from_dlpack(to_dlpack(table["a"].values[::-1])).strides == (1,)
    with pytest.raises(ValueError, match="Unsupported tensor type"):
        table.as_tensor_type(list)
    for target in (CupyColumn, list):
        with pytest.raises(NotImplementedError, match="Could not convert from type NumpyColumn"):
            convert_col(table["a"], target)
    if not merlin_io.HAS_GPU:
        with pytest.raises(RuntimeError, match="no GPU"):
            table.gpu()


def test_assert_transformable_equal(table):
    assert_transformable_equal(table, table.copy())
    assert_transformable_equal(table.to_df(), table.to_df())
    changes = [NumpyColumn([[1], [], [2, 4]]), NumpyColumn([[1.0], [], [2.0, 3.0]])]
    for other in [table.to_df(), *(TensorTable({**table, "l": column}) for column in changes)]:
        with pytest.raises(AssertionError):
            assert_transformable_equal(table, other)


def test_a_list_of_arrays_makes_a_ragged_column():
    column = NumpyColumn([np.zeros((2, 4)), np.ones((1, 4))])
    assert (column.values.shape, column.offsets.tolist()) == ((3, 4), [0, 2, 3])
    column = NumpyColumn([np.int32([1, 2]), np.array([])])
    assert (column.values.dtype, column.offsets.tolist()) == (np.int32, [0, 2, 2])
