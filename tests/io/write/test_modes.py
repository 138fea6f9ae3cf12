"""What a write does with what the folder holds, and what readers make of the result."""

import io
import json
import os
import shutil
import traceback
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from merlin_io import Dataset
from merlin_io.discovery.find import find_files
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_schema import ColumnSchema, Schema, ValidationError, load, save

TAGGED = Schema([ColumnSchema("x", ["item"], dtype="int32", max=9)])


def parquet(row_group_size=None, **columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, row_group_size)
    return buffer.getvalue()


def test_data_is_not_replaced_unless_asked(disk):
    disk.write({"x": [1]})
    with pytest.raises(FileExistsError, match="mode='overwrite'"):
        disk.write({"x": [2]})
    with pytest.raises(NotADirectoryError):
        (disk / "part_0.parquet").write({"x": [2]}, mode="overwrite")
    assert disk.read() == {"x": [1]}


def test_an_overwrite_removes_only_the_dataset_and_what_describes_it(folder):
    kept = ["README.md", "model.pt", "model/weights.bin", "_mine"]
    stale = ["_metadata", "_metadata.json", "_SUCCESS", ".part-0.parquet.crc", "schema.pbtxt"]
    for name in (*kept, *stale):
        folder.put(name)
    folder.put("part-0.parquet", parquet(old=[1]))
    folder.put("day=1/000000_0", parquet(old=[1]))
    folder.write({"x": [7]}, mode="overwrite")
    ours = [".merlin/manifest-1.json", ".merlin/schema.json", "part_0.parquet"]
    assert folder.names() == sorted([*kept, *ours])
    assert folder.read() == {"x": [7]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.csv", b"a\n1\n"),
        ("valid/a.parquet", parquet(x=[1])),
        ("ids.pq", parquet(id=[1])),
        ("rate=0.1/part-0.parquet", parquet(score=[1])),
    ],
    ids=["other format", "subfolder", "other columns", "other columns under a part's name"],
)
@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_a_file_of_unclear_standing_stops_the_write(disk, name, content, mode):
    disk.write({"x": [1]})
    disk.put(name, content)
    before = disk.contents()
    with pytest.raises(FileExistsError, match=name):
        disk.write({"x": [2]}, mode=mode)
    assert disk.contents() == before


def test_a_name_that_only_starts_like_a_parts_is_not_one(disk):
    disk.put("part-0.parquet", parquet(x=[1]))
    disk.put("part2_words.parquet", parquet(word=["a"]))
    with pytest.raises(FileExistsError, match="part2_words"):
        disk.write({"x": [2]}, mode="overwrite")


def test_a_key_with_an_empty_segment_does_not_spoil_the_manifest(bucket):
    bucket.put("logs//run.bin")
    bucket.write({"x": [1]})
    assert bucket.read() == {"x": [1]}


def test_a_dataset_inside_the_folder_stops_the_write(disk):
    (disk / "day=1").write({"x": [1]})
    with pytest.raises(FileExistsError, match="day=1 is a dataset of its own"):
        disk.write({"x": [2]}, mode="overwrite")


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_nothing_is_deleted_through_a_link(disk, tmp_path):
    disk.put("../elsewhere/part_0.parquet", parquet(x=[1]))
    Path(disk.url, "day=1").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="day=1 is a link"):
        disk.write({"x": [2]}, mode="overwrite")
    assert disk.read() == {"x": [1], "day": [1]}


def test_schema_pbtxt_is_written_on_request_and_never_stale(disk):
    disk.write({"x": [1]}, TAGGED, write_pbtxt=True)
    disk.write({"x": [2]}, mode="append")
    assert load(f"{disk.url}/schema.pbtxt") == TAGGED
    disk.write({"y": [1]}, mode="overwrite")
    assert "schema.pbtxt" not in disk.names()
    save(TAGGED, f"{disk.url}2/schema.pbtxt")
    with pytest.raises(FileExistsError, match=r"another schema\.pbtxt"):
        Dataset({"y": [1]}).to_parquet(f"{disk.url}2")


def test_an_append_keeps_the_order_the_types_and_the_schema(disk):
    disk.write({"x": [1, 2]}, TAGGED, npartitions=2)
    disk.write({"x": [3]}, mode="append")
    disk.write({"x": pa.array([], pa.int64())}, mode="append")
    assert (disk.read(), disk.open().schema) == ({"x": [1, 2, 3]}, TAGGED)
    assert pq.read_schema(io.BytesIO(disk.contents()["part_2.parquet"])).types == [pa.int32()]
    assert len(disk.names()) == 5


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ({"x": [1], "y": [1]}, {}, r"does not declare \['y'\]"),
        ({"x": ["1"]}, {}, "'x' is int32, not string"),
        ({"x": [1.0]}, {}, "'x' is int32, not float64"),
        ({"x": [[1]]}, {}, "shape"),
        ({"x": [2**40]}, {}, "does not fit int32"),
        ({"x": [10]}, {}, "value.max"),
        ({"x": [1]}, {"partition_on": "x"}, r"partitioned on \[\]"),
    ],
)
def test_an_append_refuses_what_the_schema_does_not_describe(disk, rows, options, message):
    disk.write({"x": [1]}, Schema([TAGGED["x"].with_shape((None,))]))
    before = disk.contents()
    with pytest.raises(ValueError, match=message):
        disk.write(rows, mode="append", **options)
    assert disk.contents() == before


def test_rules_on_the_whole_table_count_the_rows_that_stay(disk):
    columns = [ColumnSchema("k", dtype="int64"), ColumnSchema("x", dtype="int64", unique=True)]
    disk.write(
        {"k": [1, 2], "x": [1, 2]}, Schema(columns, min_rows=2, max_rows=3), partition_on="k"
    )
    for rows, rule in [([2], "value.unique"), ([3, 4], "table.rows")]:
        with pytest.raises(ValidationError, match=rule):
            disk.write({"k": [2] * len(rows), "x": rows}, mode="append", partition_on="k")
    disk.write({"k": [2], "x": [2]}, mode="overwrite_partitions", partition_on="k")
    assert disk.open().check().ok


def test_an_append_to_files_without_a_schema(disk):
    disk.put("old.parquet", parquet(x=[20]))
    for rows, message in [({"y": [1]}, r"\['x', 'y'\]"), ({"x": [0.5]}, "int64, not float64")]:
        with pytest.raises(ValueError, match=message):
            disk.write(rows, mode="append")
    with pytest.raises(ValidationError, match=r"value\.max"):
        disk.write({"x": [1]}, TAGGED, mode="append")
    disk.write({"x": [1]}, wider := Schema([TAGGED["x"].with_facts(max=20)]), mode="append")
    assert (disk.read(), disk.open().schema) == ({"x": [20, 1]}, wider)
    assert pq.read_schema(f"{disk.url}/part_0.parquet").types == [pa.int64()]


def test_partitions_are_replaced_by_value_not_by_spelling(folder):
    folder.put("k=a b/part-0.parquet", parquet(v=[1]))
    folder.put("k=c/part-0.parquet", parquet(v=[2]))
    folder.write({"k": ["a b", "d"], "v": [3, 4]}, mode="overwrite_partitions", partition_on="k")
    assert folder.read() == {"k": ["a b", "c", "d"], "v": [3, 2, 4]}
    with pytest.raises(ValueError, match=r"is partitioned on \['k'\]"):
        folder.write({"k": ["c"], "v": [3]}, mode="overwrite_partitions", partition_on="v")


def test_later_changes_by_other_tools_are_seen(disk):
    disk.write({"x": [1, 2]}, npartitions=2)
    disk.put("zz.parquet", parquet(x=[3]))
    assert disk.read() == {"x": [1, 2, 3]}
    disk.put("model.pt")
    with pytest.warns(UserWarning, match=r"not read.*model\.pt"):
        assert disk.read() == {"x": [1, 2, 3]}
    os.remove(f"{disk.url}/part_0.parquet")
    with pytest.warns(UserWarning, match=r"removed or changed since: part_0\.parquet"):
        assert (disk / "*.parquet").read() == {"x": [2, 3]}


def test_a_dataset_from_before_an_overwrite_does_not_read_the_new_bytes(disk):
    disk.write({"x": [1, 2]})
    os.utime(f"{disk.url}/part_0.parquet", (0, 0))
    disk.write(old := disk.open(), mode="overwrite", dtypes={"x": "float64"})
    with pytest.raises(ValueError, match="open the data again"):
        old.to_arrow()


@pytest.mark.parametrize("place", ["memory", "bucket"])
@pytest.mark.parametrize("later", [[4, 3], [[4], [3]]], ids=["same footer", "other footer"])
def test_a_file_that_is_replaced_between_two_requests_is_noticed(request, place, later):
    folder = request.getfixturevalue(place)
    folder.put("a.parquet", parquet(2, x=[1, 2, 3, 4]))
    blocks = ParquetReader(*find_files(folder.url, folder.options)).blocks(["x"])
    assert next(blocks).table["x"].to_pylist() == [1, 2]
    folder.put("a.parquet", parquet(2, x=later * 2))
    with pytest.raises(ValueError, match="open the data again"):
        next(blocks)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3.*upgrade"),
        ({"removals": ["../precious"]}, "leaves the folder"),
        ({"removals": ["/precious"]}, "leaves the folder"),
        ({"moves": {"part_0.parquet": "../../../precious"}}, "no write moves"),
        ({"moves": {"..\\precious": "0"}}, "no write moves"),
        ({"moves": {"README.md": "0"}}, "no write moves"),
        ({"writes": ["../.."]}, "does not hold IDs"),
        ({"files": 3}, "damaged"),
        ({"files": {"part_0.parquet": "3"}}, "does not hold sizes"),
        ({"format_version": 0}, "not a format version"),
        ({"format_version": 0.5}, "not a format version"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(disk, change, message):
    disk.write({"x": [1]})
    path = Path(disk.url, ".merlin/manifest-1.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    for action in (disk.open, lambda: disk.write({"x": [2]}, mode="overwrite")):
        with pytest.raises(ValueError, match=message):
            action()


def test_an_unfinished_write_in_format_1_stays_readable(disk):
    manifest = """{"format_version": 1, "writes": ["0123456789abcdef"], "others": [],
        "files": {"part_0.parquet": %d}, "moves": {"part_0.parquet": "0"},
        "removals": ["part_1.parquet"]}"""
    disk.put(".merlin/manifest-7.json", (manifest % len(new := parquet(x=[7]))).encode())
    disk.put(".merlin/staging-7-0123456789abcdef/0", new)
    disk.put("part_0.parquet", parquet(x=[1]))
    disk.put("part_1.parquet", parquet(x=[2]))
    assert disk.read() == (disk / "part_0.parquet").read() == {"x": [7]}


def test_a_nearby_schema_applies_only_where_it_fits(folder):
    key = ColumnSchema("k", dtype="int64")
    folder.write({"x": [1], "k": [5]}, TAGGED + Schema([key]), partition_on="k")
    for part in ("k=5", "k=5/part_0.parquet", "k=5/*.parquet"):
        assert (folder / part).open().schema == TAGGED
    folder.put("k=5/names.parquet", parquet(y=[1]))
    folder.put("k=5/types.parquet", parquet(x=["a"]))
    assert (folder / "k=5/names.parquet").read() == {"y": [1]}
    assert (folder / "k=5/types.parquet").read() == {"x": ["a"]}


def test_several_folders_share_a_schema_or_have_none(disk):
    for name in "ab":
        (disk / name).write({"x": [1]}, TAGGED)
    paths = [f"{disk.url}/{name}" for name in "ab"]
    assert Dataset(paths).schema == disk.open().schema == TAGGED
    (disk / "b").write({"x": [100]}, mode="overwrite")
    with pytest.warns(UserWarning, match="differ, so neither is used"):
        assert not Dataset(paths).schema["x"].tags


def test_the_schema_is_that_of_the_files_that_were_listed(memory):
    memory.write({"x": [1]}, TAGGED)
    opened = memory.open()
    save(Schema([ColumnSchema("x", dtype="int32")]), f"{memory.url}/.merlin/schema.json")
    assert opened.schema == TAGGED != memory.open().schema
    opened = memory.open()
    memory.write({"x": [1]}, TAGGED, mode="overwrite")
    with pytest.raises(ValueError, match="open the data again"):
        opened.schema  # noqa: B018


def test_the_schema_is_found_through_a_chained_url(disk, tmp_path):
    disk.write({"x": [1]}, TAGGED)
    archive = shutil.make_archive(f"{tmp_path}/all", "zip", tmp_path, "out")
    for inner in ("out", "out/*.parquet", "out/part_0.parquet"):
        assert Dataset(f"zip://{inner}::{archive}").schema == TAGGED


def test_an_error_from_the_store_shows_no_credentials(memory, monkeypatch):
    def refuse(self, *_, **__):
        raise RuntimeError(f"bad key {self.storage_options['secret']}")

    secret = "hunter2"
    monkeypatch.setattr(MemoryFileSystem, "pipe_file", refuse)
    with pytest.raises(OSError, match=r"cannot write memory://.*bad key \*\*\*") as caught:
        Dataset({"x": [1]}).to_parquet(memory.url, storage_options={"secret": secret})
    assert secret not in "".join(traceback.format_exception(caught.value))
    assert memory.names() == []


@pytest.mark.parametrize("method", ["ls", "cat_file"])
@pytest.mark.parametrize(
    "options",
    [{"credentials": {"id": "correct-horse"}}, {"headers": {"Cookie": "correct-horse"}}],
)
def test_a_failed_read_shows_no_credentials(memory, monkeypatch, method, options):
    def refuse(*_, **__):
        raise RuntimeError("bad id_correct-horse")

    memory.put("a.parquet", parquet(x=[1]))
    monkeypatch.setattr(MemoryFileSystem, method, refuse)
    with pytest.raises((OSError, ValueError), match=r"bad id_\*\*\*"):
        Dataset(memory.url, storage_options=options).to_arrow()
