import numpy as np
import pyarrow as pa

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
