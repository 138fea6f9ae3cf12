"""Tables and dtypes in PyTorch and TensorFlow."""

import importlib
import sys

import numpy as np
import pytest

import merlin.dtypes as md
from merlin.table import (
    Device,
    NumpyColumn,
    TensorColumn,
    TensorflowColumn,
    TensorTable,
    TorchColumn,
)
from merlin.table.conversions import convert_col

pytestmark = pytest.mark.frameworks
COLUMNS = {"torch": TorchColumn, "tensorflow": TensorflowColumn}


@pytest.fixture(params=COLUMNS)
def name(request):
    pytest.importorskip(request.param)
    return request.param


def test_dtypes_go_both_ways(name):
    library = getattr(importlib.import_module(f"merlin.core.compat.{name}"), name)
    dtypes = [md.boolean, md.uint8, md.int64, md.float16, md.float32]
    assert [one.to(name) for one in dtypes] == [getattr(library, one.name) for one in dtypes]
    assert [md.dtype(one.to(name)) for one in dtypes] == dtypes
    assert md.dtype(library.bfloat16).name == "bfloat16"
    with pytest.raises(ValueError, match="datetime64"):
        md.datetime64s.to(name)


def test_tables_go_between_all_frameworks(name):
    read_only = np.broadcast_to(np.float32(1), (2, 3))
    table = TensorTable(
        {"l": NumpyColumn([[1], [2, 3]]), "f": read_only, "b": np.array([1, 0]) > 0}
    )
    converted = table.as_tensor_type(COLUMNS[name].array_type())
    assert (converted.column_type, converted.device) == (COLUMNS[name], Device.CPU)
    assert converted.dtypes() == table.dtypes()
    assert np.asarray(converted["l"][1]).tolist() == [2, 3]
    assert TensorTable(converted.to_dict()) == converted.cpu()
    assert converted.to_df()["b"].tolist() == [True, False]
    for other in COLUMNS.keys() & sys.modules.keys():
        assert converted.as_tensor_type(COLUMNS[other]).as_tensor_type(np.ndarray) == table


def test_columns_come_from_lists_and_frameworks_do_not_mix(name):
    column = COLUMNS[name]([[1.5], [], [2.5, 3.5]])
    assert (column.dtype, column.is_ragged, len(column)) == (md.float32, True, 3)
    assert TensorColumn(column.values, column.offsets) == column
    with pytest.raises(TypeError, match="from the same framework"):
        TensorTable({"a": column, "b": np.zeros(3)})
    with pytest.raises(NotImplementedError, match="Could not convert from type"):
        convert_col(NumpyColumn(np.array([{}])), COLUMNS[name])
