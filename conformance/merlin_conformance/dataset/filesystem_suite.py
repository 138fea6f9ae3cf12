"""The cases for a place that fsspec reaches."""

import gzip
import io
from collections.abc import Mapping
from typing import Any, TypeAlias

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_conformance.dataset.expecting import assert_equal, assert_same_schema
from merlin_conformance.dataset.suite import Suite
from merlin_conformance.tables import assert_same_table
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Profile, Schema, Tags, ValidationError, load, profile, save

Folder: TypeAlias = tuple[str, Mapping[str, Any]]


class FilesystemSuite(Suite):
    """Subclass this, and give it the fixture `folder`."""

    __test__ = False

    @pytest.fixture
    def folder(self) -> Folder:
        """The URL of a folder that holds nothing and may be written to, and its storage options."""
        raise NotImplementedError(f"{type(self).__name__} needs a fixture named folder")

    @pytest.fixture(autouse=True)
    def _folder_is_free(self, folder: Folder) -> None:
        """The tests overwrite what they find, so none starts on a wrong or a used folder."""
        match folder:
            case (str(url), Mapping()) if url:
                filesystem, root = _another_client(folder)
            case _:  # The value is not shown, as it may hold credentials.
                pytest.fail("`folder` must give a URL as a string, and a dict: url, {}", False)
        if found := filesystem.exists(root) and filesystem.find(root):
            name = found[0].rpartition("/")[2]
            pytest.fail(f"`folder` holds {name!r}; give each test a new, empty folder", False)

    @pytest.mark.parametrize("suffix", ["pbtxt", "json", "pb"])
    def test_a_schema_comes_back(self, folder: Folder, suffix: str) -> None:
        """A second save replaces the first, and is shorter."""
        url, options = f"{folder[0]}/größe 1/schema.{suffix}", folder[1]
        for schema, dialect in ((_schema(max=9), "tfmd"), (_schema(), "native")):
            save(schema, url, dialect, storage_options=options)
            assert_same_schema(load(url, storage_options=options), schema)

    def test_what_is_absent_is_not_found(self, folder: Folder) -> None:
        """It is not taken for empty."""
        url, options = folder
        with pytest.raises(FileNotFoundError):
            load(f"{url}/absent.pbtxt", storage_options=options)
        with pytest.raises(FileNotFoundError):
            Dataset(f"{url}/absent", storage_options=options)

    def test_a_dataset_comes_back_with_its_schema(self, folder: Folder) -> None:
        """The tags can only come from the stored file."""
        _write(folder, [1, 2])
        assert_same_schema(_open(folder).schema, _schema())
        assert_same_schema(load(folder[0], storage_options=folder[1]), _schema())
        assert_same_table(_open(folder).to_arrow(), _table([1, 2]))

    def test_data_is_not_replaced_unless_asked(self, folder: Folder) -> None:
        """An append comes after the old rows."""
        _write(folder, [1, 2])
        with pytest.raises(FileExistsError):
            _write(folder, [3])
        _write(folder, [4], mode="append")
        assert_same_table(_open(folder).to_arrow(), _table([1, 2, 4]))

    def test_an_overwrite_leaves_no_old_part(self, folder: Folder) -> None:
        """By folder or by glob, after the old parts were listed and read."""
        _write(folder, [1, 2, 3, 4, 5, 6], output_files=3)
        assert_same_table(_open(folder).to_arrow(), _table([1, 2, 3, 4, 5, 6]))
        _write(folder, [7, 8], mode="overwrite")
        filesystem, root = _another_client(folder)
        assert_equal("the number of parts", len(filesystem.glob(f"{root}/*.parquet")), 1)
        for pattern in ("", "/*.parquet"):
            assert_same_table(_open(folder, pattern).to_arrow(), _table([7, 8]))

    def test_an_overwrite_of_the_same_size_is_seen(self, folder: Folder) -> None:
        """Only the content tells the new files from the old."""
        for items, limit in (([1, 2], 3), ([8, 9], 9)):
            data = Dataset(_table(items), schema=_schema(max=limit))
            data.to_parquet(folder[0], mode="overwrite", storage_options=folder[1])
            assert_same_table(_open(folder).to_arrow(), _table(items))
            assert_same_schema(_open(folder).schema, _schema(max=limit))
            assert_same_schema(load(folder[0], storage_options=folder[1]), _schema(max=limit))

    def test_an_overwrite_of_one_partition_leaves_the_others(self, folder: Folder) -> None:
        """They share a folder with it, or their names start with its name."""
        url, options = folder
        for months, items in (([1, 2, 2, 20], [1, 2, 3, 4]), ([2], [9])):
            table = pa.table({"y": [2024] * len(months), "m": months, "item": items})
            Dataset(table, npartitions=2).to_parquet(
                url, mode="overwrite_partitions", partition_on=["y", "m"], storage_options=options
            )
        expected = pa.table({"y": [2024] * 3, "m": [1, 2, 20], "item": [1, 9, 4]})
        assert_same_table(_open(folder).to_arrow(), expected)
        assert_same_table(_open(folder, "/y=2024/m=2").to_arrow(["item"]), _table([9]))

    def test_a_write_leaves_only_its_own_files_and_those_of_others(self, folder: Folder) -> None:
        """A note stays, though the partition that it lies in has gone."""
        url, options = folder
        filesystem, root = _another_client(folder)
        data = Dataset(pa.table({"day": [5, 6], "item": [1, 2]}))
        data.to_parquet(url, partition_on="day", storage_options=options)
        _put_bytes(filesystem, f"{root}/day=5/README.md", b"Keep me.")
        _write(folder, [3], mode="overwrite")
        filesystem.invalidate_cache()
        names = sorted(path.rpartition("/")[2] for path in filesystem.find(root))
        expected = ["README.md", "manifest-2.json", "part_0.parquet", "schema.json"]
        assert_equal("the list of files", names, expected)

    @pytest.mark.parametrize("suffix", ["parquet", "csv", "csv.gz", "jsonl", "arrow", "avro"])
    def test_a_single_small_file_is_read(self, folder: Folder, suffix: str) -> None:
        """It has one row. Then another client replaces it."""
        filesystem, root = _another_client(folder)
        for item in (1, 2):
            _put_bytes(filesystem, f"{root}/one.{suffix}", _one_row(item, suffix))
            data = _open(folder, f"/one.{suffix}")
            assert_same_table(data.to_arrow(), _table([item]))
            report = data.check(_schema(max=1), scan=True)
            assert_equal("rows and errors", (report.rows, len(report.errors)), (1, item - 1))

    def test_a_quarantine_writes_both_sides(self, folder: Folder) -> None:
        """It reads from the store too."""
        url, options = folder
        _write((f"{url}/in", options), [1, 10, 2])
        _open(folder, "/in").quarantine(f"{url}/out", _schema(max=9), storage_options=options)
        assert_same_table(_open(folder, "/out/valid").to_arrow(), _table([1, 2]))
        assert_same_table(_open(folder, "/out/invalid").to_arrow(["item"]), _table([10]))

    def test_a_profile_comes_back(self, folder: Folder) -> None:
        """A second save replaces the first."""
        url, options = f"{folder[0]}/profile.pb", folder[1]
        for items in ([1, 2, 3], [4]):
            profile(_table(items)).save(url, options)
            assert_equal("the number of rows", Profile.load(url, options).rows, len(items))

    def test_partition_folders_keep_their_values(self, folder: Folder) -> None:
        """Null too, and text that a path would take for something else."""
        url, options = folder
        table = pa.table({"day": [5, None, 6], "shop": ["a/b", "é ?", "007"], "v": [10, 20, 30]})
        Dataset(table).to_parquet(url, partition_on=["day", "shop"], storage_options=options)
        assert_same_table(_open(folder).to_arrow(), table, ordered=False)

    def test_no_listing_is_stale(self, folder: Folder) -> None:
        """Another client adds a file, and then removes one."""
        filesystem, root = _another_client(folder)
        for item in (1, 2):
            _put(filesystem, f"{root}/part_{item}.parquet", [item])
            assert_same_table(_open(folder).to_arrow(), _table(range(1, item + 1)))
        filesystem.rm_file(f"{root}/part_1.parquet")
        assert_same_table(_open(folder).to_arrow(), _table([2]))

    def test_a_check_names_the_file_and_the_row(self, folder: Folder) -> None:
        """With footers and without."""
        filesystem, root = _another_client(folder)
        _put(filesystem, f"{root}/a.parquet", [1, 9])
        _put(filesystem, f"{root}/b.parquet", [2, 10])
        for scan in (False, True):
            report = _open(folder).check(_schema(max=9), scan=scan)
            found = [(f.rule, e.file[-9:], e.row) for f in report.errors for e in f.examples]
            assert_equal("the list of faults", found, [("value.max", "b.parquet", 1)])
            assert_equal("the number of rows", report.rows, 4)

    def test_a_write_that_fails_its_check_changes_nothing(self, folder: Folder) -> None:
        """The old rows and schema stay."""
        url, options = folder
        _write(folder, [1, 2])
        faulty = Dataset(_table([3, 10]), schema=_schema(max=9), npartitions=2)
        with pytest.raises(ValidationError):
            faulty.to_parquet(url, mode="overwrite", check=True, storage_options=options)
        assert_same_schema(_open(folder).schema, _schema())
        assert_same_table(_open(folder).to_arrow(), _table([1, 2]))

    def test_a_workflow_comes_back(self, folder: Folder) -> None:
        """A second save replaces the first."""
        url, options = folder
        for items, code in (([5, 7, 7], 4), ([5], 3)):
            Workflow("item" >> ops.Categorify()).fit(_table(items)).save(url, options)
            answer = Workflow.load(url, storage_options=options).transform({"item": 5})
            assert_equal("the answer", answer, {"item": code})


def _schema(**facts: Any) -> Schema:
    return Schema([ColumnSchema("item", [Tags.ITEM, Tags.ID], dtype="int64", **facts)])


def _table(items: Any) -> pa.Table:
    return pa.table({"item": items})


def _open(folder: Folder, pattern: str = "") -> Dataset:
    return Dataset(folder[0] + pattern, storage_options=folder[1])


def _write(folder: Folder, items: Any, **options: Any) -> None:
    data = Dataset(_table(items), schema=_schema())
    data.to_parquet(folder[0], storage_options=folder[1], **options)


def _another_client(folder: Folder) -> tuple[Any, str]:
    """Return a filesystem that shares no cache with those that datasets use, and the path."""
    options = {**folder[1], "skip_instance_cache": True}
    filesystem, root = fsspec.core.url_to_fs(folder[0], **options)
    return filesystem, root


def _put(filesystem: Any, path: str, items: list[int]) -> None:
    pq.write_table(_table(items), content := io.BytesIO())
    _put_bytes(filesystem, path, content.getvalue())


def _put_bytes(filesystem: Any, path: str, content: bytes) -> None:
    filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
    with filesystem.open(path, "wb") as file:
        file.write(content)


def _one_row(item: int, suffix: str) -> bytes:
    """Return a file in the format that the suffix names."""
    table, file = _table([item]), io.BytesIO()
    match suffix:
        case "parquet":
            pq.write_table(table, file)
        case "arrow":
            with pa.ipc.new_file(file, table.schema) as writer:
                writer.write_table(table)
        case "avro":
            import fastavro  # A bare GPU machine may run the other cases without it.

            record = {"type": "record", "name": "row", "fields": [{"name": "item", "type": "long"}]}
            fastavro.writer(file, record, table.to_pylist())
        case "jsonl":
            file.write(b'{"item": %d}\n' % item)
        case _:
            text = b"item\n%d\n" % item
            file.write(gzip.compress(text) if suffix == "csv.gz" else text)
    return file.getvalue()
