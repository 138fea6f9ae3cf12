"""A dataset that is written reads back with its schema and its rows."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_conformance.backends import Backend
from merlin_conformance.dataset.awkward import awkward
from merlin_conformance.dataset.expecting import assert_ok, assert_same_schema
from merlin_conformance.tables import assert_same_table
from merlin_io import Dataset
from merlin_schema import Tags, load

LAYOUTS: dict[str, dict[str, Any]] = {
    "by-partition": {},
    "output_files": {"output_files": 2, "row_group_size": 5},
    "partition_on": {"partition_on": "k"},
}


@pytest.mark.parametrize("rows", [0, 24])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_schema_and_rows_come_back(
    layout: str, rows: int, merlin_backend: Backend, tmp_path: Path
) -> None:
    """Only `partition_on` may change the order."""
    table, schema = awkward(merlin_backend, rows)
    merlin_backend.dataset(table, schema, 3).to_parquet(tmp_path, **LAYOUTS[layout])
    read = Dataset(tmp_path)
    assert_same_schema(read.schema, schema)
    assert_same_table(read.to_arrow(), table, ordered=layout != "partition_on")
    assert_ok("the folder", read.check(strict_dtypes=True))


def test_any_parquet_reader_reads_the_folder(merlin_backend: Backend, tmp_path: Path) -> None:
    """It holds `part_N.parquet`, and nothing else that is not hidden."""
    table, schema = awkward(merlin_backend)
    merlin_backend.dataset(table, schema, 2).to_parquet(tmp_path)
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == [".merlin", "part_0.parquet", "part_1.parquet"]
    parts = [pq.ParquetFile(tmp_path / name).read() for name in names[1:]]
    assert_same_table(pa.concat_tables(parts), table)
    assert_same_schema(load(tmp_path / ".merlin" / "schema.json"), schema)


def test_a_cast_reaches_data_and_schema(merlin_backend: Backend, tmp_path: Path) -> None:
    """The tags stay."""
    table, schema = awkward(merlin_backend)
    merlin_backend.dataset(table, schema).to_parquet(tmp_path, dtypes={"k": "int8"})
    stored = load(tmp_path)["k"]
    assert (stored.dtype.name, Tags.USER_ID in stored.tags) == ("int8", True)
    assert pq.read_schema(tmp_path / "part_0.parquet").field("k").type == pa.int8()
