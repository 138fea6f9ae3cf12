"""No path into a table that has a log gives other rows than the table's."""

import json
import os
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest

from merlin_cli import main
from merlin_io import Dataset
from merlin_io.discovery.find import find_files
from merlin_schema import Schema, save

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
posix = pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")

UUID = "0195f1c2-7a3b-4c4d-8e5f-60718293a4b5"
HUDI_FILE = f"{UUID}-0_0-1-2_20260101000000000.parquet"
PROTOCOL = {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
NEWER = {"minReaderVersion": 3, "minWriterVersion": 7}
FIELDS = [
    {"name": name, "type": kind, "nullable": True, "metadata": {}}
    for name, kind in [("x", "long"), ("day", "string")]
]
METADATA = {
    "metaData": {
        "id": UUID,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": FIELDS}),
        "partitionColumns": ["day"],
        "configuration": {},
    }
}
# What a table is called, a file that only it has, and one of its data files.
LAYOUTS = [
    ("a Delta Lake", "_delta_log/0.json", "day=a/hour=1/p.parquet"),
    ("a Delta Lake", "_delta_log/0.json", "xQ/p.parquet"),
    ("a Delta Lake", "_delta_log/0.json", f"xQ7z/part-00000-{UUID}.c000.snappy.parquet"),
    ("an Iceberg", "metadata/v1.metadata.json", "data/0110/1011/day=a/p.parquet"),
    ("an Iceberg", f"metadata/00001-{UUID}.gz.metadata.json", "day=a/000000_0"),
    ("a Hudi", ".hoodie/hoodie.properties", "day=a/p.parquet"),
    ("a Hudi", ".hoodie/hoodie.properties", f"2026/01/01/{HUDI_FILE}"),
    ("a Paimon", "snapshot/snapshot-1", f"day=a/bucket-0/data-{UUID}-0.parquet"),
    ("a Lance", "_versions/1.manifest", "data/a.lance"),
    ("a Hive ACID", "delete_delta_0000002_0000002_0000/bucket_00000", "base_0000001/bucket_00000"),
    ("a DuckLake", f"ducklake-{UUID}-delete.parquet", f"day=a/ducklake-{UUID}.parquet"),
]


def commit(folder, version, *actions):
    folder.put_json(f"t/_delta_log/{version:020}.json", *actions)


def add(folder, name):
    size = folder.filesystem.size(f"{folder.root}/t/day=a/{name}")
    fields = {"partitionValues": {"day": "a"}, "modificationTime": 0, "dataChange": True}
    return {"add": {"path": f"day=a/{quote(name)}", "size": size, **fields}}


def delta(folder):
    """Make a table in which id 2 of [1, 2] was deleted."""
    folder.put_rows("t/day=a/old.parquet", 1, 2)
    folder.put_rows("t/day=a/new one.parquet", 1)
    commit(folder, 0, PROTOCOL, METADATA, add(folder, "old.parquet"))
    commit(
        folder,
        1,
        add(folder, "new one.parquet"),
        {"remove": {"path": "day=a/old.parquet", "dataChange": True}},
    )


@pytest.mark.parametrize(("kind", "sign", "data"), LAYOUTS)
def test_without_a_log_that_we_read_every_path_into_a_table_is_refused(disk, kind, sign, data):
    disk.put(f"lake/t/{sign}")
    disk.put_rows(f"lake/t/{data}", 1)
    steps = ["lake", "t", *data.split("/")]
    paths = ["/".join(steps[:depth]) for depth in range(1, len(steps) + 1)]
    before = disk.names()
    named = paths[:-1] if kind == "a Hudi" else paths  # Its files are read, with a warning.
    for path in (*named, *(f"{path}/*" for path in paths[:-1]), f"**/{steps[-1]}"):
        with pytest.raises(
            ValueError, match=f"/t(/.*)? is {kind} table|log of {kind} table at .*/t:"
        ):
            disk.open(path)
    for path in paths[:-1]:
        with pytest.raises(ValueError, match=f"cannot write to .* is {kind} table"):
            disk.write(path, {"x": [1]}, mode="overwrite")
    assert disk.names() == before


def test_deleted_rows_are_not_published(folder, tmp_path):
    delta(folder)
    save(Schema(["x"]), schema := tmp_path / "schema.json")
    options = [f"--storage-option={key}={value}" for key, value in folder.options.items()]
    data = ["--data", f"{folder.url}/t/day=a", "--quarantine", str(tmp_path / "out")]
    assert main(["validate", str(schema), *data, *options]) == 0
    assert Dataset(tmp_path / "out/valid").to_arrow()["x"].to_pylist() == [1]


def test_only_live_files_may_be_named(folder):
    delta(folder)
    folder.put_rows("t/day=a/failed.parquet", 3)
    assert folder.values("t/day=a/new one.parquet") == [1]
    for name in ("old.parquet", "failed.parquet"):
        with pytest.raises(ValueError, match=f"{name} was removed, or never committed"):
            folder.open("t/day=a/new one.parquet", f"t/day=a/{name}")


@pytest.mark.parametrize(
    ("version", "action", "cause"),
    [
        (
            2,
            {"protocol": NEWER | {"readerFeatures": ["future"], "writerFeatures": ["future"]}},
            "future",
        ),
        (2, {"protocol": {"minReaderVersion": 4, "minWriterVersion": 7}}, "(?i)version"),
        (2, {"add": {"size": 1}}, "cannot read the log of a Delta Lake table"),
        (3, {"commitInfo": {}}, "cannot read the log of a Delta Lake table"),
    ],
)
def test_a_log_that_is_too_new_or_damaged_is_refused(disk, version, action, cause):
    delta(disk)
    commit(disk, version, action)
    for path in ("t", "t/day=a", "t/day=a/new one.parquet"):
        with pytest.raises(ValueError, match=cause):
            disk.open(path)


def accepted(table):
    """Return those of a table's Parquet files that may be named, and why the others may not."""
    files, refusals = [], ""
    for path in sorted(table.rglob("*.parquet")):
        try:
            files += [] if path.parent.name == "_delta_log" else find_files(path)
        except ValueError as error:
            refusals += str(error)
    return [file.path for file in files], refusals


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("delta/basic_partitioned", 6),
        ("delta/cdf-table", 9),
        ("delta/delta-0.8.0-special-partition", 2),
        ("delta/simple_table", 3),
        ("delta/timestamp-truncation-stats", 6),
        ("delta/table-with-dv-small", 8),
        ("delta/table-with-columnmapping-mode-id", 6),
        ("iceberg/spark/bunnies", 20),
        ("iceberg/spark/rename_column", 4),
    ],
)
def test_the_files_that_may_be_named_are_the_live_rows_of_real_tables(corpus, name, rows):
    assert sum(Dataset(path).num_rows for path in accepted(corpus / name)[0]) == rows


def test_a_named_file_has_its_tables_names(corpus):
    files = accepted(corpus / "iceberg/spark/rename_column")[0]
    assert "event_date" in Dataset(files).schema


def test_the_newest_metadata_of_an_iceberg_table_counts(corpus, tmp_path):
    table = Path(shutil.copytree(corpus / "iceberg/spark/rename_column", tmp_path / "t"))
    (table / "metadata/v3.metadata.json").unlink()  # It renames a column.
    (live, *_) = sorted(table.glob("data/*/*/*.parquet"))
    shutil.copy(live, live.with_name("orphan.parquet"))
    files, refusals = accepted(table)
    assert (Dataset(files).num_rows, "orphan.parquet was removed" in refusals) == (4, True)
    metadata = json.loads((table / "metadata/v2.metadata.json").read_text())
    added = {"id": 99, "name": "n", "type": "int", "required": True, "initial-default": 7}
    metadata["schemas"][0]["fields"].append(added)
    (table / "metadata/00003-a.metadata.json").write_text(json.dumps(metadata))
    with pytest.warns(UserWarning, match="only the catalog knows whether it was committed"):
        assert Dataset(table).to_arrow()["n"].to_pylist() == [7] * 4
    (table / "metadata/00003-b.metadata.json").write_text("{}")
    assert "only its catalog tells" in accepted(table)[1]


@pytest.mark.parametrize("data", [data for kind, _, data in LAYOUTS if kind == "a Hudi"])
def test_a_named_file_of_a_hudi_table_is_read_with_a_warning(disk, data):
    disk.put("t/.hoodie/hoodie.properties")
    disk.put_rows(f"t/{data}", 1)
    with pytest.warns(UserWarning, match="may hold old or deleted rows; .*t is a Hudi table"):
        assert disk.values(f"t/{data}") == [1]
    report = disk.open(f"t/{data}").check(Schema(["x"]))
    assert [warning.rule for warning in report.warnings] == ["file.unconfirmed"]


@posix
def test_links_and_relative_paths_lead_into_tables_too(disk, tmp_path, monkeypatch):
    delta(disk)
    for name, target in [("to", "t/day=a"), ("a/b", "t/day=a"), ("c/p", "t/day=a/old.parquet")]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).symlink_to(tmp_path / target)
    disk.put_rows("elsewhere/p.parquet", 5)
    (tmp_path / "t/day=b").symlink_to(tmp_path / "elsewhere")
    monkeypatch.chdir(tmp_path / "t/day=a")
    for path in (".", "*.parquet", "../day=a", tmp_path / "to"):
        assert Dataset(path).to_arrow().to_pylist() == [{"x": 1, "day": "a"}]
    for path in ("old.parquet", *(tmp_path / name for name in ("a", "c", "c/p"))):
        with pytest.raises(ValueError, match="t is a Delta Lake table"):
            Dataset(path)
    with pytest.raises(FileNotFoundError, match="has no live file in"):
        Dataset(tmp_path / "t/day=b")
    assert Dataset("../../elsewhere").num_rows == 1
    with pytest.raises(ValueError, match="cannot write"):
        disk.write("to/new", {"x": [1]})


def test_what_only_lies_near_a_table_is_read(disk):
    delta(disk)
    disk.put("t/labels.csv", b"x\n7\n")
    disk.put_rows("t/exports/p.parquet", 8)
    disk.put("metadata/notes.txt")
    disk.put_rows("data/delta_20260101_20260102/p.parquet", 9)
    assert disk.values("t/labels.csv", "t/exports", "data") == [7, 8, 9]


def test_a_write_goes_nowhere_in_a_table_but_to_a_hidden_folder(folder):
    delta(folder)
    for path in ("t/day=new", "t/exports/today", "t/_delta_log/x"):
        with pytest.raises(ValueError, match=r"cannot write to .*/t is a Delta Lake table"):
            folder.write(path, {"x": [1]})
    folder.write("t/_checked", {"x": [1]})
    assert folder.values("t/_checked") == [1]


def test_a_dataset_that_was_written_into_a_table_opens_but_not_one_that_became_a_table(disk):
    disk.write("t/day=b", {"x": [5]})
    disk.write("t/day=a", {"x": [5]})
    disk.write("u", {"x": [5], "day": ["b"]}, partition_on="day")
    delta(disk)
    disk.put("u/_delta_log/0.json")
    assert disk.values("t/day=b") == disk.values("t/day=b/part_0.parquet") == [5]
    assert disk.values("t/day=a") == [1]  # It also holds files of the table.
    with pytest.raises(ValueError, match="a Delta Lake table"):
        disk.open("u/day=b")


def intercept(bucket, monkeypatch, watch):
    client = bucket.filesystem.s3
    call = client._make_api_call
    monkeypatch.setattr(client, "_make_api_call", lambda m, k: watch(m, k) or call(m, k))


def test_looking_above_takes_few_requests_and_lists_no_parent(bucket, monkeypatch):
    names = [f"far/below/t/day=1/{number}.parquet" for number in range(3)]
    for name in names:
        bucket.put_rows(name, 1)
    prefixes = []
    intercept(bucket, monkeypatch, lambda _, request: prefixes.append(request.get("Prefix", "")))

    def looks(*paths):
        prefixes.clear()
        bucket.open(*paths)
        assert not {"far/", "far/below/", "far/below/t/"} & set(prefixes)
        logs = ("_delta_log/", "metadata/", ".hoodie/", "snapshot/", "_versions/")
        return sum(prefix.endswith(logs) for prefix in prefixes)

    assert (looks("far/below/t/day=1"), looks(*names)) == (4, 8)


@pytest.mark.parametrize("error", [PermissionError, RuntimeError])
def test_parents_may_be_forbidden_but_a_failure_to_look_is_no_answer(bucket, monkeypatch, error):
    bucket.put_rows("t/day=1/p.parquet", 1)

    def guard(_, request):
        path = request.get("Key") or request.get("Prefix")
        if not path.startswith("t/day=1") and (error is PermissionError or "_delta_log" in path):
            raise error

    intercept(bucket, monkeypatch, guard)
    if error is PermissionError:
        assert bucket.values("t/day=1") == [1]
    else:
        with pytest.raises(OSError, match="_delta_log"):
            bucket.open("t/day=1")


@pytest.mark.parametrize("root", ["", "/t"])
def test_a_dir_wrapper_does_not_hide_a_table(folder, root):
    delta(folder)
    base = folder.url if "://" in folder.url else f"file://{folder.url}"
    below = "/t/day=a".removeprefix(root).lstrip("/")
    options = {"storage_options": {base.partition(":")[0]: folder.options}}
    before = folder.names()
    assert Dataset(f"dir://{below}::{base}{root}", **options).to_arrow()["x"].to_pylist() == [1]
    with pytest.raises(ValueError, match="/t is a Delta Lake table"):
        Dataset(f"dir://{below}/old.parquet::{base}{root}", **options)
    with pytest.raises(ValueError, match=r"cannot write to .*/t is a Delta Lake table"):
        Dataset({"x": [5]}).to_parquet(f"dir://{below}::{base}{root}", mode="overwrite", **options)
    assert folder.names() == before
    live = f"{below}/new one.parquet"
    assert Dataset(f"dir://{live}::{base}{root}", **options).num_rows == 1


@pytest.mark.parametrize(
    "name",
    [
        "metadata/clicks.metadata.json",
        "metadata/v1.metadata.json",
        "snapshot/snapshot-1",
        "snapshot/snapshot-1/notes.txt",
        "_versions/1.manifest/notes.txt",
    ],
)
def test_a_name_like_that_of_a_log_does_not_make_a_table(disk, name):
    disk.put(f"project/{name}", b'{"owner": "me"}')
    disk.put_rows("project/data/raw/p.parquet", 1)
    disk.write("project/runs/7", {"x": [2]})
    assert disk.values("project/data/raw", "project/runs/7") == [1, 2]
    assert disk.values("project/**/*.parquet") == [1, 2]
