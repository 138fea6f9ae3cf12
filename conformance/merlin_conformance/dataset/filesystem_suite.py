"""The cases for a place that fsspec reaches."""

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
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, load, save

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
    filesystem, root = fsspec.core.url_to_fs(folder[0], **folder[1], skip_instance_cache=True)
    return filesystem, root


def _put(filesystem: Any, path: str, items: list[int]) -> None:
    filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
    with filesystem.open(path, "wb") as file:
        pq.write_table(_table(items), file)
