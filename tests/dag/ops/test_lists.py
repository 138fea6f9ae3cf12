"""ListSlice and ValueCount."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, ValidationError

ROWS = [[1, 2, 3, 4], [5], []]
INT32 = pa.list_(pa.int32())


def planned(op, **facts):
    return Workflow(["x"] >> op).fit_schema(Schema([ColumnSchema("x", **facts)]))


def test_lists_arrays_and_parquet_are_padded_alike(tmp_path):
    workflow = planned(ops.ListSlice(-3, pad=True), dtype=INT32)
    wanted = [[2, 3, 4], [5, 0, 0], [0, 0, 0]]
    arrays = [np.array(row, np.int32) for row in ROWS]
    for rows in (ROWS, arrays):
        dense = workflow.transform({"x": rows}, strict=True)["x"]
        assert (dense.tolist(), dense.dtype) == (wanted, np.int32)
        assert workflow.transform(pd.DataFrame({"x": rows}))["x"].tolist() == wanted
    pq.write_table(pa.table({"x": pa.array(ROWS, INT32)}), tmp_path / "x.parquet")
    read = workflow.transform(Dataset(tmp_path / "x.parquet"), strict=True).to_arrow()["x"]
    assert (read.to_pylist(), read.type.value_type) == (wanted, pa.int32())
    assert workflow.output_schema["x"].shape.list_dims[0].is_fixed


@pytest.mark.parametrize("start", [-9, -3, -1, 0, 2])
@pytest.mark.parametrize("end", [None, -2, 0, 1, 4])
def test_slices_are_pythons(start, end):
    rows = [list(range(1, length + 1)) for length in range(2, 7)]
    cut = slice(start) if end is None and start > 0 else slice(start, end)
    table, facts = pa.table({"x": rows}), {"dtype": "int64", "dims": (None, (2, 6)), "min": 1}
    output = planned(ops.ListSlice(start, end), **facts).transform(table, strict=True)
    assert output["x"].to_pylist() == [row[cut] for row in rows]
    if start >= 0 and (cut.stop is None or cut.stop < 0):
        with pytest.raises(ValueError, match="no greatest length"):
            ops.ListSlice(start, end, pad=True)
        return
    workflow = planned(ops.ListSlice(start, end, True, -1), **facts)
    width = workflow.output_schema["x"].value_count.max
    padded = workflow.transform(table, strict=True)["x"].to_pylist()
    assert padded == [row[cut] + [-1] * (width - len(row[cut])) for row in rows]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"dtype": "int32", "dims": (None,)}, "needs lists"),
        ({"dtype": pa.list_(INT32)}, "only flat lists"),
        ({"dtype": pa.list_(pa.string())}, "give a pad_value"),
    ],
)
def test_what_cannot_be_padded_is_refused(facts, message):
    with pytest.raises(ValidationError, match=message):
        planned(ops.ListSlice(2, pad=True), **facts)


@pytest.mark.parametrize("later", [[], [1, 2, 3]])
def test_a_later_list_outside_the_fitted_lengths_is_an_error(later):
    workflow = Workflow(["x"] >> ops.ValueCount()).fit(pa.table({"x": [[1], [1, 2]]}))
    with pytest.raises(ValidationError, match="ListSlice") as caught:
        workflow.transform(pa.table({"x": [[1], later]}))
    (finding,) = caught.value.report.errors
    assert (finding.rule, finding.column, finding.examples[0].row) == ("list.length", "x", 1)
