"""A file that changes while it is in use is refused, whatever its format and store."""

import os

import fastavro
import fsspec
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.quarantine import run
from merlin_schema import ColumnSchema, Schema

SCHEMA = Schema([ColumnSchema("user", dtype="int64", max=9), ColumnSchema("item", dtype="int64")])
OLD = pa.table({"user": [1, 2], "item": [30, 40]})
REFUSAL = "open the data again"


def content(table, suffix):
    sink = pa.BufferOutputStream()
    if suffix == "jsonl":
        return "".join(f"{row}\n" for row in table.to_pylist()).replace("'", '"').encode()
    if suffix == "avro":
        fields = [{"name": name, "type": "long"} for name in table.column_names]
        record = {"type": "record", "name": "Row", "fields": fields}
        fastavro.writer(sink, record, table.to_pylist())
    elif suffix == "arrow":
        with pa.ipc.new_file(sink, table.schema) as writer:
            writer.write_table(table)
    else:
        write = {"csv": pa.csv.write_csv, "orc": pa.orc.write_table, "parquet": pq.write_table}
        write[suffix](table, sink)
    return sink.getvalue().to_pybytes()


@pytest.fixture(params=["disk", "memory"])
def folder(request, tmp_path):
    return str(tmp_path) if request.param == "disk" else f"memory://{tmp_path}"


@pytest.fixture(params=["csv", "jsonl", "avro", "arrow", "orc", "parquet"])
def put(request, folder):
    def put(table):
        url = f"{folder}/data.{request.param}"
        is_new = not fsspec.url_to_fs(url)[0].exists(url)
        with fsspec.open(url, "wb") as file:
            file.write(content(table, request.param))
        if is_new and os.path.exists(url):  # A disk's clock may be too coarse for a test.
            os.utime(url, (0, 0))
        return url

    return put


def test_swapped_columns_are_refused(put):
    data = Dataset(put(OLD), schema=SCHEMA)
    assert data.to_arrow() == OLD
    put(OLD.select(["item", "user"]))
    with pytest.raises(ValueError, match=REFUSAL):
        data.to_arrow()
    (finding,) = data.check().unchecked
    assert REFUSAL in finding.message


def test_a_file_that_grows_after_it_was_counted_is_refused(put):
    data = Dataset(put(OLD))
    assert data.num_rows == 2
    put(pa.concat_tables([OLD, OLD]))
    with pytest.raises(ValueError, match=REFUSAL):
        list(data.batches(1))


def test_rows_that_arrive_between_a_quarantines_check_and_its_split_are_refused(
    put, tmp_path, monkeypatch
):
    data, check = Dataset(put(OLD), schema=SCHEMA), run.check

    def check_and_change(*arguments, **options):
        report = check(*arguments, **options)
        put(pa.concat_tables([OLD, pa.table({"user": [99], "item": [1]})]))
        return report

    monkeypatch.setattr(run, "check", check_and_change)
    with pytest.raises(ValueError, match=REFUSAL):
        data.quarantine(tmp_path / "out")
    assert not list((tmp_path / "out").rglob("*.parquet"))


def test_a_file_that_is_changed_in_place_between_two_blocks_is_refused(tmp_path):
    pq.write_table(OLD, path := tmp_path / "a.parquet", row_group_size=1)
    os.utime(path, (0, 0))
    (fragment,) = Dataset(path)._source.fragments(SCHEMA)
    blocks = fragment.open().blocks(["user"])
    assert len(next(blocks)) == 1
    path.write_bytes(path.read_bytes())
    with pytest.raises(ValueError, match=REFUSAL):
        next(blocks)


def test_a_quarantine_of_a_derived_dataset_names_the_changed_file_once(tmp_path, monkeypatch):
    pq.write_table(OLD, path := tmp_path / "a.parquet")
    data, check = Dataset(Dataset(path), schema=SCHEMA), run.check

    def check_and_change(*arguments, **options):
        report = check(*arguments, **options)
        os.utime(path, (0, 0))
        return report

    monkeypatch.setattr(run, "check", check_and_change)
    with pytest.raises(ValueError, match=r"^cannot read \S+a\.parquet: the file"):
        data.quarantine(tmp_path / "out")
