import math
from datetime import datetime

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Shape


def test_a_dataset_is_a_source_that_can_be_narrowed():
    schema = Schema([ColumnSchema("a", tags="own", dtype="int8"), "b"])
    narrowed = Dataset(
        Dataset({"a": [1, 2], "b": [3, 4]}, schema=schema), columns="a", filters=[("b", ">", 3)]
    )
    assert narrowed.schema == schema[["a"]]
    assert narrowed.to_arrow() == pa.table({"a": pa.array([2], "int8")})


def test_an_array_of_two_dimensions_has_a_fixed_shape():
    assert Dataset({"x": np.zeros((3, 2))}).schema["x"].shape == Shape((None, 2))


def test_a_stream_of_arrow_batches_is_a_table():
    table = pa.table({"a": [1, 2]})
    assert Dataset(table.to_reader(1)).to_arrow() == table


def test_maps_inside_lists_stay_maps():
    table = pa.table({"m": pa.array([[[("k", 1)]]], pa.list_(pa.map_(pa.string(), pa.int8())))})
    assert Dataset(table).to_arrow() == table


@pytest.mark.parametrize(
    ("fitting", "changed", "dtype"),
    [
        (1, 2, "bool"),
        (0.0, math.nan, "bool"),
        (datetime(2024, 3, 1), datetime(2024, 3, 1, 12), "date"),
    ],
)
def test_a_cast_that_would_change_a_value_is_refused(tmp_path, fitting, changed, dtype):
    Dataset({"x": [fitting, None]}).to_parquet(tmp_path / "fits", dtypes={"x": dtype})
    assert Dataset(tmp_path / "fits").schema["x"].dtype.name == dtype
    with pytest.raises(ValueError, match="'x' does not fit"):
        Dataset({"x": [changed]}).to_parquet(tmp_path / "changes", dtypes={"x": dtype})


def test_a_check_reports_objects_of_the_wrong_type_in_a_dask_frame():

    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(pd.DataFrame({"a": ["x", "y"]}, dtype=object), npartitions=2)
    report = Dataset(frame).check(Schema([ColumnSchema("a", dtype="int64")]))
    assert [error.rule for error in report.errors] == ["column.type"]
