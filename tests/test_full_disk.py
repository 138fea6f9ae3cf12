"""No room left: the error names the place and the way out, and earlier files stay whole."""

import errno
import gzip
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import dask
import numpy as np
import pyarrow as pa
import pytest

from merlin_cli import main
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, save
from merlin_schema.checking import key_sets as keys

resource = pytest.importorskip("resource")

TABLE = pa.table({"id": np.arange(100_000)})
UNIQUE = Schema([ColumnSchema("id", dtype="int64", unique=True)])


@contextmanager
def room_for(size):
    """The system refuses to grow a file past this size, as it does when a disk or quota is full."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.dont_write_bytecode", True)  # A late import would cache half a module.
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(keys, "MEMORY_BYTES", 2**16)
    monkeypatch.setattr(tempfile, "tempdir", str(folder := tmp_path / "scratch"))
    folder.mkdir()
    Dataset(TABLE).to_parquet("ids")
    with gzip.open("ids.arrow.gz", "wb", 1) as file, pa.ipc.new_file(file, TABLE.schema) as writer:
        writer.write_table(TABLE)
    return folder


def shuffled():
    return Dataset(TABLE, npartitions=2).shuffle()


@pytest.mark.parametrize(
    "work",
    [
        pytest.param(lambda: Dataset("ids").check(UNIQUE), id="keys of files"),
        pytest.param(lambda: Dataset(TABLE).check(UNIQUE), id="keys of a table"),
        pytest.param(lambda: Dataset("ids.arrow.gz").to_arrow(), id="unpacking"),
        pytest.param(lambda: shuffled().head(1), id="kept partitions"),
        pytest.param(lambda: shuffled().to_parquet("memory://never"), id="shuffle"),
    ],
)
def test_a_spill_names_its_folder_and_tmpdir(scratch, work):
    message = f"^cannot write temporary files in {re.escape(str(scratch))}: .*; set TMPDIR"
    with pytest.raises(OSError, match=message) as caught, room_for(1000):
        work()
    assert caught.value.errno == errno.EFBIG
    assert list(scratch.glob("merlin-*")) == []


def test_a_spill_into_dasks_folder_names_that(tmp_path):
    (folder := tmp_path / "for-dask").mkdir()
    with (
        pytest.raises(OSError, match=r"for-dask: .*Dask's temporary-directory"),
        dask.config.set(temporary_directory=str(folder)),
        room_for(1000),
    ):
        shuffled().head(1)


def test_a_cache_names_its_own_folder(tmp_path):
    Dataset(TABLE).to_parquet(url := f"memory://{tmp_path.name}")
    options = {"simplecache": {"cache_storage": "copies"}}
    with pytest.raises((OSError, ValueError), match=r"copies: .*cache_storage"), room_for(1000):
        Dataset(f"simplecache::{url}", storage_options=options).to_arrow()
    assert [path for path in Path("copies").rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("size", [0, 1000])
def test_a_dataset_that_does_not_fit_names_its_own_folder_and_keeps_the_old_rows(size):
    with pytest.raises(OSError, match=r"^cannot write ids: "), room_for(size):
        Dataset(TABLE[1:]).to_parquet("ids", mode="overwrite")
    assert Dataset("ids").to_arrow() == TABLE


@pytest.mark.parametrize(
    "line",
    [
        "validate s.pbtxt --data ids",
        "validate s.pbtxt --data ids.arrow.gz",
        "validate s.pbtxt --data ids --quarantine out",
        "profile ids.arrow.gz",
        "infer ids.arrow.gz",
    ],
)
def test_the_command_names_the_folder_and_tmpdir(scratch, capsys, line):
    save(UNIQUE, "s.pbtxt")
    with room_for(1000):
        assert main(line.split()) == 2
    said = "".join(capsys.readouterr())
    assert (str(scratch) in said, "TMPDIR" in said) == (True, True), said
    assert not re.search("Traceback|damaged|Errno", said)


@pytest.mark.parametrize(
    "line",
    [
        "validate s.pbtxt --format json --output kept.json",
        "show s.pbtxt --output kept.txt",
        "infer ids -o kept.pbtxt --force",
        "convert s.pbtxt kept.json --force",
        "profile ids -o kept.pb",
        "sample s.pbtxt --rows 9 -o kept.csv --force",
        "sample s.pbtxt --rows 9 -o kept --force",
    ],
)
def test_the_command_leaves_its_earlier_file_whole(capsys, line):
    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    save(Schema([ColumnSchema("id", dtype="int64")]), "s.pbtxt")
    assert main(line.split()) == 0
    before, _ = files(), capsys.readouterr()
    with room_for(10):
        assert main(line.split()) == 2
    assert re.search(r"cannot write (to )?kept", capsys.readouterr().err)
    assert files() == before
