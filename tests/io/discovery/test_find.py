import functools
import http.server
import os
import pickle
import subprocess
import sys
import threading
import traceback
import uuid
import zipfile
from pathlib import Path

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from merlin_io.discovery.find import find_files

posix = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links and pipes")


class Store:
    def __init__(self, url, options):
        self.url, self.options = url, options
        self.filesystem, self.root = fsspec.core.url_to_fs(url, **options)

    def write(self, *names, content=b"x\n1\n"):
        for name in names:
            path = f"{self.root}/{name}"
            if not self.options:
                self.filesystem.makedirs(path.rpartition("/")[0], exist_ok=True)
            self.filesystem.pipe_file(path, content)

    def find(self, *paths):
        return find_files([f"{self.url}/{path}" for path in paths or [""]], self.options)

    def names(self, *paths):
        return [file.name.removeprefix(f"{self.url}/") for file in self.find(*paths)]


@pytest.fixture
def disk(tmp_path):
    return Store(tmp_path.as_posix(), {})


@pytest.fixture(params=["disk", "memory", "s3"])
def store(request, disk):
    if request.param == "s3":
        bucket = request.getfixturevalue("s3")
        return Store(f"{bucket.url}/top", bucket.options)
    return disk if request.param == "disk" else Store(f"memory://{uuid.uuid4().hex}", {})


def test_order_sizes_and_no_file_twice(store):
    store.write("p_10.csv", "p_2.csv", "sub9/a.csv", "sub10/a.csv")
    assert store.names() == ["p_2.csv", "p_10.csv", "sub9/a.csv", "sub10/a.csv"]
    assert store.names("sub10", "p_10.csv", "", "*.csv") == [
        *("sub10/a.csv", "p_10.csv", "p_2.csv", "sub9/a.csv")
    ]
    file = pickle.loads(pickle.dumps(store.find("p_2.csv")[0]))
    assert (file.size, file.head(2), file.head(99)) == (4, b"x\n", b"x\n1\n")
    with file.open() as one, file.open() as other:
        assert (one.read(2), other.read(), one.read()) == (b"x\n", b"x\n1\n", b"1\n")


def test_partitions_below_the_root(store):
    store.write("v=1/_d=a%2Fb%20c/n=__HIVE_DEFAULT_PARTITION__/x/k=1.csv")
    below = (("_d", "a/b c"), ("n", None))
    assert store.find("v=1")[0].partition == below
    assert store.find("v=1/**/*.csv")[0].partition == below
    assert store.find("v=*")[0].partition == (("v", "1"), *below)


def test_globs_and_literal_brackets(store):
    store.write("a1.csv", "a[1].csv", "a2.tsv", "r[0]/b.csv", "r0/c.csv", "r0/_tmp/d.csv")
    assert store.names("a[1].csv") == ["a[1].csv"]
    assert store.names("a[12].?sv") == ["a1.csv", "a2.tsv"]
    assert store.names("r[0]/*.csv") == ["r[0]/b.csv"]
    assert store.names("*/*.csv") == ["r0/c.csv", "r[0]/b.csv"]
    assert store.names("**/*.csv") == ["a1.csv", "a[1].csv", "r0/c.csv", "r[0]/b.csv"]
    assert store.names("*/_tmp/*") == store.names("r0/_tmp") == ["r0/_tmp/d.csv"]


def test_companions_are_skipped_unless_named(store):
    store.write("_SUCCESS", ".p.crc", "p.crc", "d=1_$folder$", "Thumbs.db", "README", "README.md")
    store.write("schema.pbtxt", "schema.json", "_temporary/0/p.parquet", ".merlin/schema.json")
    store.write("faults.json", "expected.json", content=b'{"item": 3}\n')
    store.write("part_0.parquet")
    assert store.names() == store.names("*") == ["part_0.parquet"]
    assert store.names("faults.json", "_SUCCESS") == ["faults.json", "_SUCCESS"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("000000_0", b"PAR1"),
        ("part_1.parquet", b""),
        ("part_1.parquet.tmp", b"PA"),
        ("late.csv", b"x\n1\n"),
        ("license.csv", b"x\n1\n"),
        ("book.xlsx", b"PK"),
        ("late.json", b'{"x": 1}\n'),
        ("report_1.json", b'{"x": 1}\n'),
        ("stats.json", b'{"x": 1}\n{"x": 2}\n'),
        ("stats.json", b'[{"x": 1}]'),
        ("stats.json", b'{"x": '),
        ("stats.json", b""),
    ],
)
def test_what_may_be_data_is_kept(disk, name, content):
    disk.write("part_0.parquet")
    disk.write(name, content=content)
    assert set(disk.names()) == {"part_0.parquet", name}


def test_json_parts_of_one_row_are_data(disk):
    disk.write("d=1/report.json", "d=2/report.json", content=b'{"x": 1}\n')
    assert len(disk.names()) == 2
    disk.write("d=3/report.json", content=b'{"x": 1}\n{"x": 2}\n')
    assert len(disk.names()) == 3


def test_corpus_pairs_work_as_folders(corpus):
    pairs = sorted((corpus / "pairs").iterdir())
    assert [Path(file.name).stem for file in find_files(pairs)] == ["data"] * len(pairs)


@pytest.mark.parametrize(
    ("marker", "kind"),
    [("_delta_log/0.json", "Delta Lake"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_with_a_damaged_log_is_refused(store, marker, kind):
    store.write(f"t/{marker}", "t/p.parquet", "other/p.parquet")
    for path in ("", "t", "t/*.parquet", "t/p.parquet"):
        with pytest.raises(ValueError, match=f"/t is an? {kind} table|{kind} table at .*/t:"):
            store.find(path)
    assert store.names("o*/*") == ["other/p.parquet"]


def test_missing_and_empty_paths_say_what_was_there(store):
    store.write("out/_SUCCESS", "train/a.csv")
    for path, message in [
        ("trian/x", "trian/x does not exist; .* holds out/, train/$"),
        ("out", "no data files in .*/out; .*/out holds _SUCCESS$"),
        ("train/*.pq", r"no data files in .*/train/\*.pq; .*/train holds a.csv$"),
    ]:
        with pytest.raises(FileNotFoundError, match=message):
            store.find("train", path)


@pytest.mark.parametrize("paths", ["", []])
def test_no_path_is_not_the_working_folder(paths):
    with pytest.raises(FileNotFoundError):
        find_files(paths)


def test_ways_to_write_a_local_path(disk, tmp_path, monkeypatch):
    disk.write("a b/c.csv")
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    files = [find_files(p)[0] for p in (".", Path("a b"), "*/*", "~", (tmp_path / "a b").as_uri())]
    assert {Path(file.path) for file in files} == {tmp_path / "a b" / "c.csv"}
    assert [file.name for file in files[:4]] == ["a b/c.csv"] * 3 + ["~/a b/c.csv"]


@posix
def test_links(disk, tmp_path):
    disk.write("t/d=2/a.csv", "elsewhere/b.csv", "unrelated.csv")
    links = {"a": "d=2", "loop": ".", "up": "..", "more": "../elsewhere", "broken.csv": "gone"}
    for name, target in links.items():
        (tmp_path / "t" / name).symlink_to(target)
    (tmp_path / "elsewhere" / "back").symlink_to("../t")
    assert disk.names("t", "elsewhere/b.csv") == ["t/broken.csv", "t/d=2/a.csv", "t/more/b.csv"]


@posix
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "rows.csv")
    with pytest.raises(ValueError, match=r"rows\.csv is a pipe"):
        find_files(tmp_path)


def test_an_unlistable_folder_is_an_error(disk, monkeypatch):
    def guard(lister):
        def guarded(*args, **kwargs):
            if str(args[-1]).endswith("locked"):
                raise PermissionError(13, "Permission denied", args[-1])
            return lister(*args, **kwargs)

        return guarded

    for store in (disk, Store(f"memory://{uuid.uuid4().hex}", {})):
        store.write("a.csv", "locked/b.csv")
        with monkeypatch.context() as patch:
            patch.setattr(os, "scandir", guard(os.scandir))
            patch.setattr(MemoryFileSystem, "ls", guard(MemoryFileSystem.ls))
            with pytest.raises(PermissionError, match="locked"):
                store.find()


def test_s3_takes_one_fresh_listing(s3, monkeypatch):
    store = Store(f"{s3.url}/t", s3.options)
    store.write("d=1/a.csv", "d=2/e=1/b.csv")
    store.write("d=1", content=b"")
    store.filesystem.ls(f"{store.root}/d=2/e=1")
    s3.filesystem.pipe_file(f"{store.root}/d=2/e=1/b.csv", b"longer")
    client = store.filesystem.s3  # Old releases of s3fs list through its paginator.
    calls, call = [], client._make_api_call
    monkeypatch.setattr(client, "_make_api_call", lambda m, k: calls.append(m) or call(m, k))
    files = store.find()
    assert [file.size for file in files] == [4, 6]
    assert calls == ["ListObjectsV2"]
    with files[1].open() as opened:
        assert opened.read() == b"longer"


def test_a_folder_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("t/d=1/a.csv", "x\n")
    outer = f"::{tmp_path.as_posix()}/all.zip"
    for inner in ("zip://t", "zip://t/*/*.csv", "zip://"):
        [file] = find_files(inner + outer)
        assert (file.name, file.partition) == (f"zip://t/d=1/a.csv{outer}", (("d", "1"),))
        assert file.head(9) == b"x\n"


def test_a_signed_url_is_no_glob_and_stays_secret(disk, tmp_path):
    disk.write("a.csv")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        host, secret = f"127.0.0.1:{server.server_port}", "hunter2"
        try:
            [file] = find_files(f"http://me:{secret}@{host}/a.csv?sig={secret}")
            assert (file.name, file.head(2)) == (f"http://{host}/a.csv", b"x\n")
            with pytest.raises(FileNotFoundError, match=r"b\.csv") as caught:
                find_files(f"http://me:{secret}@{host}/b.csv?sig={secret}")
        finally:
            server.shutdown()
    assert secret not in repr(file) + "".join(traceback.format_exception(caught.value))


def test_a_backends_error_loses_its_credentials(monkeypatch):
    def refuse(self, path):
        raise RuntimeError(f"bad key {self.storage_options['auth']['secret']}")

    monkeypatch.setattr(MemoryFileSystem, "info", refuse)
    with pytest.raises(OSError, match=r"cannot read memory://t: bad key \*\*\*$"):
        find_files("memory://t", {"auth": {"secret": "hunter2"}})


def test_local_paths_need_no_fsspec_and_s3_names_its_extra(disk, s3_endpoint):
    disk.write("a.csv")
    code = f"""
import sys
from merlin_io.discovery.find import find_files
from merlin_io.formats.detect import format_of
format_of(find_files({disk.url!r})[0])
assert not {{"fsspec", "pandas"}} & set(sys.modules)
sys.modules["s3fs"] = None
find_files("s3://bucket/t", {{"endpoint_url": {s3_endpoint!r}}})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.strip().endswith("pip install 'merlin-schema[s3]'")
