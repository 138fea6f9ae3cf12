"""What docs/reference/stores.md promises for each store, beyond the kit's suite."""

import json
import zipfile

import fsspec
import numpy as np
import pyarrow as pa
import pytest

from merlin_cli import main
from merlin_io import Dataset
from merlin_io.discovery.location import locate
from merlin_io.write.stores import Remote
from merlin_schema import ColumnSchema, Schema, load, save
from merlin_schema.stores import small_files
from merlin_schema.stores.remote import RemoteFiles
from merlin_schema.stores.small_files import find_schema_file
from tests.stores.kinds import stores
from tests.stores.servers import serving

SERVERS = ("hdfs", "webhdfs", "s3", "abfs", "gs")
SCHEMA = Schema([ColumnSchema("x", dtype="int64", min=0)])


def write(folder, values, **options):
    data = Dataset({"x": values}, schema=SCHEMA)
    data.to_parquet(folder[0], mode="overwrite", storage_options=folder[1], **options)


def read(folder):
    return Dataset(folder[0], storage_options=folder[1]).to_arrow()["x"].to_pylist()


def flags_for(options):
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in options.items()}
    return [f"--storage-option={key}={text}" for key, text in texts.items()]


def client(folder):
    return fsspec.core.url_to_fs(folder[0], **folder[1])


@stores("file", "memory", *SERVERS, "dir::s3", "simplecache::hdfs")
def test_an_open_dataset_refuses_a_file_that_was_replaced_at_the_same_size(folder):
    write(folder, [1, 2])
    opened = Dataset(folder[0], storage_options=folder[1])
    write(folder, [8, 9])
    with pytest.raises(ValueError, match="open the data again"):
        opened.to_arrow()


@stores("s3", "abfs")
def test_of_two_commits_at_the_same_moment_only_one_wins(folder, monkeypatch):
    read_draft = RemoteFiles.read

    def overtaken(files, path, *limit):
        content = read_draft(files, path, *limit)
        if path.endswith("/manifest"):  # Nothing but the put itself is left to do.
            monkeypatch.setattr(RemoteFiles, "read", read_draft)
            write(folder, [2])
        return content

    write(folder, [1])
    monkeypatch.setattr(RemoteFiles, "read", overtaken)
    with pytest.raises(OSError, match="committed first"):
        write(folder, [3])
    assert read(folder) == [2]


@stores("memory", *SERVERS)
def test_a_manifest_is_never_published_over_another(folder):
    store = Remote(locate(*folder))
    store.make_folder("")
    store.put("a", b"first")
    store.put("b", b"second")
    with pytest.raises(OSError, match="cannot write"):
        store.publish("b", "a")
    assert store.folder.child("a").read() == b"first"


@stores("s3", "abfs", "gs", "dir::s3")
def test_an_empty_object_that_marks_a_folder_is_no_file(folder):
    url, options = folder
    data = Dataset({"day": [1, 10], "x": [3, 4]})
    data.to_parquet(url, partition_on="day", storage_options=options)
    filesystem, root = client(folder)
    for marker in ("", "/.merlin", "/day=1"):
        filesystem.pipe_file(root + marker, b"")
    assert load(url, options) == data.schema
    assert not small_files.is_file(url, options)
    assert read(folder) == [3, 4]
    assert main(["show", url, *flags_for(options)]) == 0
    assert read((small_files.joined(url, "day=1"), options)) == [3]
    Dataset({"day": [1], "x": [5]}).to_parquet(
        url, partition_on="day", mode="overwrite_partitions", storage_options=options
    )
    assert read(folder) == [5, 4]


@stores("file", "memory", "hdfs", "webhdfs", "dir::file", "dir::hdfs", "dir::s3", "dir::abfs")
def test_names_with_brackets_and_folders_that_go(folder):
    url, options = small_files.joined(folder[0], "t[1]"), folder[1]
    for days in (["a", "b"], ["b"]):
        data = Dataset({"day": days, "x": [7] * len(days)})
        data.to_parquet(url, partition_on="day", mode="overwrite", storage_options=options)
        save(data.schema, small_files.joined(url, "schema.pbtxt"), storage_options=options)
        assert read((url, options)) == [7] * len(days)
    filesystem, root = client((url, options))
    filesystem.invalidate_cache()
    names = {path.rpartition("/")[2] for path in filesystem.find(root, withdirs=True)}
    assert not [name for name in names if name.startswith(("day=a", "staging"))]
    assert find_schema_file(url, options) == small_files.joined(url, ".merlin/schema.json")
    assert read((small_files.joined(url, "day=b/part_0.parquet"), options)) == [7]


@stores(*SERVERS)
def test_a_file_of_several_uploads_and_ranges(folder):
    values = np.random.default_rng(0).integers(2**62, size=2_300_000)
    write(folder, values, row_group_size=1_000_000)
    assert Dataset(folder[0], storage_options=folder[1]).to_arrow() == pa.table({"x": values})


@stores("hdfs", "webhdfs", "abfs", "gs", "simplecache::s3")
def test_the_command_replaces_a_sample_and_a_schema(folder, tmp_path, capsys):
    url, options = folder
    flags = flags_for(options)
    save(SCHEMA, schema := str(tmp_path / "s.pbtxt"))
    for rows in (3, 2):
        assert main(["sample", schema, f"--rows={rows}", f"-o{url}/a.csv", "--force", *flags]) == 0
        assert len(read((f"{url}/a.csv", options))) == rows
    assert main(["infer", f"{url}/a.csv", f"-o{url}/s.json", *flags]) == 0
    assert main(["validate", f"{url}/s.json", "--data", f"{url}/a.csv", *flags]) == 0
    assert "2 rows" in capsys.readouterr().out


@stores("simplecache::hdfs", "filecache::memory", "simplecache::s3")
def test_a_cache_serves_the_present_version_and_keeps_no_other(folder, tmp_path):
    for values in ([1, 2], [8, 9]):
        write(folder, values)
        assert read(folder) == values
        [copy] = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    copy.write_bytes(copy.read_bytes()[:-4] + b"junk")  # So a read fails, if it goes to the copy.
    with pytest.raises(ValueError, match="damaged"):
        read(folder)


def test_a_cache_fetches_once_from_a_server_without_ranges(tmp_path):
    file, fetches = {}, []

    def answer(method, *_):
        fetches.extend([method] * (method == "GET"))
        return 200, {"ETag": file["tag"], "Accept-Ranges": "none"}, file["text"]

    with serving(answer) as port:
        url = f"simplecache::http://127.0.0.1:{port}/a.csv"
        for value in (1, 1, 2):
            file.update(tag=f"v{value}", text=b"x\n%d\n" % value)
            assert read((url, {"simplecache": {"cache_storage": str(tmp_path)}})) == [value]
    assert len(fetches) == 2


def test_a_cache_below_an_archive_gives_no_old_rows(on_memory, tmp_path):
    url, options = f"{on_memory[0]}/a.zip", {"simplecache": {"cache_storage": str(tmp_path)}}
    for value in (1, 2):
        with fsspec.open(url, "wb") as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("a.csv", f"x\n{value}\n")
        assert read((f"zip://a.csv::simplecache::{url}", options)) == [value]


@stores("hdfs", "webhdfs")
def test_a_schema_is_not_saved_into_a_folder_of_its_name(folder):
    url, options = folder
    save(SCHEMA, f"{url}/s.json/inner.json", storage_options=options)
    with pytest.raises(IsADirectoryError):
        save(SCHEMA, f"{url}/s.json", storage_options=options)
    filesystem, root = client(folder)
    assert filesystem.find(root) == [f"{root}/s.json/inner.json"]


@stores("hdfs", "s3", "simplecache::hdfs")
def test_merlins_to_parquet_spares_other_parquet_files(folder):
    from merlin.io import Dataset as MerlinDataset

    url, options = folder
    write(folder, [1])
    filesystem, root = client(folder)
    filesystem.cp_file(f"{root}/part_0.parquet", f"{root}/mine.parquet")
    data = MerlinDataset(pa.table({"x": [2]}).to_pandas())
    with pytest.raises(FileExistsError, match=r"mine\.parquet"):
        data.to_parquet(url, storage_options=options)


@stores("s3")
def test_an_earlier_version_of_an_object_is_read_by_its_id(folder):
    url, options = folder
    filesystem, root = client(folder)
    filesystem.make_bucket_versioned(root.partition("/")[0])
    first, _ = (filesystem.pipe_file(f"{root}/a.csv", text) for text in (b"x\n1\n", b"x\n22\n"))
    versioned = f"{url}/a.csv?versionId={first['VersionId']}"
    assert read((versioned, options | {"version_aware": True})) == [1]
