"""The same writes, serially and on a cluster, on disk and on S3."""

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, load

pytestmark = pytest.mark.usefixtures("scheduler")


def test_the_schema_comes_back_from_its_file(folder):
    schema = Schema([ColumnSchema("item", tags=[Tags.ITEM, Tags.ID], dtype="int64")])
    folder.write({"item": [1, 2]}, schema)
    assert folder.open().schema == schema == load(folder.url, folder.options)
    assert folder.open().schema.origin.file == f"{folder.url}/.merlin/schema.json"
    assert folder.read() == {"item": [1, 2]}
    assert folder.names() == [".merlin/manifest-1.json", ".merlin/schema.json", "part_0.parquet"]


def test_a_null_partition_value(durable):
    durable.write({"day": [5, None, 6], "v": [10, 20, 30]}, partition_on=["day"])
    assert durable.open().to_arrow().sort_by("v") == pa.table(
        {"day": [5, None, 6], "v": [10, 20, 30]}
    )


def test_an_overwrite_leaves_no_old_part(durable):
    durable.write({"x": [1, 2, 3, 4, 5, 6]}, output_files=3)
    assert len(durable.parts()) == 3
    durable.write({"x": [7, 8]}, mode="overwrite")
    assert durable.parts() == ["part_0.parquet"]
    assert durable.read() == (durable / "*.parquet").read() == {"x": [7, 8]}


def test_a_folder_is_overwritten_from_itself_which_ends_the_older_datasets(durable):
    durable.write({"x": [1, 2, 3, 4]}, npartitions=2)
    used, unused = durable.open(filters=[("x", ">", 1)]), durable.open()
    durable.write(used, mode="overwrite", output_files=2)
    assert durable.read() == {"x": [2, 3, 4]}
    for old in (used, unused):
        with pytest.raises(ValueError, match="open the data again"):
            old.to_arrow()


def test_a_check_finds_a_repeat_across_partitions_and_commits_nothing(durable):
    schema = Schema([ColumnSchema("x", dtype="int64", unique=True, max=8)])
    with pytest.raises(ValidationError) as caught:
        durable.write({"x": [1, 2, 9, 1]}, schema, npartitions=2, check=True)
    found = {f.rule: f.examples[-1].row for f in caught.value.report.errors}
    assert found == {"value.max": 2, "value.unique": 3}
    assert durable.names() == []


def test_a_dask_frame_is_cut_into_equal_files(durable):
    frames = [pd.DataFrame({"x": pd.Series(x, dtype="int64")}) for x in ([0], [], [1, 2, 3])]
    frame = dd.from_delayed([dask.delayed(f) for f in frames], meta=frames[1])
    durable.write(Dataset(frame), output_files=2)
    assert (durable.open().partition_lens, durable.read()) == ([2, 2], {"x": [0, 1, 2, 3]})
    assert len(durable.names()) == 4
