"""Side files are not data, and parts that an engine has not committed are not rows."""

import shutil
from urllib.parse import quote

import pytest

from merlin_io.discovery import spark_sink

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

UUID = "0195f1c2-7a3b-4c4d-8e5f-60718293a4b5"


def batch(folder, name, *paths, sink="t", action="add"):
    """Log files as Spark does, under the path that the sink had then."""
    entries = ({"path": f"hdfs://old/run=1/{quote(path)}", "action": action} for path in paths)
    folder.put_json(f"{sink}/_spark_metadata/{name}", *entries, start="v1\n")


def sink(folder):
    for number, name in enumerate(["k=a b/0", "k=a b/1", "k=c/0", "k=c/1", "k=c/expired"]):
        folder.put_rows(f"t/{name}.parquet", number)
    batch(folder, "0", "k=c/expired.parquet")
    batch(folder, "9.compact", "k=a b/0.parquet")
    batch(folder, "10", "k=c/1.parquet")
    batch(folder, ".11.tmp", "k=c/0.parquet")


def test_a_streaming_sink_gives_its_committed_rows_by_any_path(folder):
    sink(folder)
    for path, values in {
        "": [0, 3],
        "t": [0, 3],
        "t/*/*.parquet": [0, 3],
        "t/k=a b": [0],
        "t/k=c/*.parquet": [3],
    }.items():
        with pytest.warns(UserWarning, match=r"not read.*streaming sink \S*/t: .*/[01]\.parquet"):
            assert folder.values(path) == values
    assert folder.values("t/k=c/1.parquet") == [3]
    with pytest.raises(ValueError, match=r"0\.parquet was removed, or never committed"):
        folder.open("t/k=c/0.parquet")


def test_a_sink_takes_no_write(disk):
    sink(disk)
    for path in ("t", "t/k=c", "t/k=new"):
        with pytest.raises(ValueError, match=r"cannot write to .* is a Spark streaming sink"):
            disk.write(path, {"x": [1]}, mode="overwrite")


def test_a_sink_that_an_early_release_overwrote_opens(disk):
    disk.write("t", {"x": [7]})
    batch(disk, "0", "gone.parquet")
    assert disk.values("t") == disk.values("t/part_0.parquet") == [7]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("2", b"v1", "entry 1 of its log is missing"),
        ("1", b"v2\n{}", "unknown version"),
        ("1", b'v1\n{"pa', "log is damaged"),
        ("1", b"", "log is damaged"),
        ("1", b'v1\n{"path": "file:///t/b.parquet"}', r"are missing: \S*/t/b\.parquet"),
    ],
)
def test_a_sink_whose_rows_cannot_be_told_is_refused(disk, name, content, message):
    disk.put_rows("t/a.parquet", 1)
    batch(disk, "0", "a.parquet")
    assert disk.values("t") == [1]
    disk.put(f"t/_spark_metadata/{name}", content)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        disk.open("t")


def test_a_batch_that_is_committed_while_the_sink_is_opened_is_whole(disk, monkeypatch):
    disk.put_rows("t/a.parquet", 1)
    disk.put("t/b.parquet", b"PAR1")
    batch(disk, "0", "a.parquet")
    names = spark_sink.list_names

    def commit_first(folder):
        disk.put_rows("t/b.parquet", 2)
        disk.put_rows("t/c.parquet", 3)
        batch(disk, "1", "b.parquet", "c.parquet")
        return names(folder)

    monkeypatch.setattr(spark_sink, "list_names", commit_first)
    assert disk.values("t") == [1, 2, 3]


def test_databricks_markers_say_which_parts_count(disk):
    def part(transaction, task=0):
        return f"part-0000{task}-tid-{transaction}-{UUID}-1-c000.parquet"

    # Vacuumed, overwritten, committed, a task's second attempt, and a write that failed.
    for value, name in enumerate([part(1), part(2), part(3), part(3, 1), part(4)]):
        disk.put_rows(f"t/k=1/{name}", value)
    for transaction in (2, 3, 4):
        disk.put(f"t/k=1/_started_{transaction}")
    disk.put_json("t/k=1/_committed_2", {"added": [part(2)], "removed": []})
    disk.put_json("t/k=1/_committed_3", {"added": [part(3)], "removed": [part(2)]})
    for path in ("t", "t/k=1", "t/*/*.parquet"):
        with pytest.warns(UserWarning, match="not read.*Databricks"):
            assert disk.values(path) == [0, 2]
    with pytest.raises(FileExistsError, match="Databricks"):
        disk.write("t", {"x": [7], "k": [1]}, partition_on="k", mode="append")
    disk.write("t", {"x": [7]}, mode="overwrite")
    assert disk.values("t") == [7]


def saved(disk, folder, *shards, **state):
    files = [{"filename": shard} for shard in shards]
    disk.put_json(f"{folder}/state.json", {"_data_files": files, **state})
    disk.put_json(f"{folder}/dataset_info.json", {"features": {}})


def test_hugging_face_lists_its_splits_and_shards(disk, tmp_path):
    for value, name in enumerate(["train/a", "train/cache-0123", "test/a"]):
        disk.put_rows(f"d/{name}.arrow", value)
    saved(disk, "d/train", "a.arrow")
    saved(disk, "d/test", "a.arrow")
    disk.put_json("d/dataset_dict.json", {"splits": ["train", "test"]})
    assert disk.values("d") == disk.values("d/*/*.arrow") == [0, 2]
    assert disk.values("d/train/cache-*") == [1]
    disk.put_rows("d/train/b.arrow", 3)
    disk.put_json("d/dataset_dict.json", {"splits": ["train"]})
    with pytest.warns(UserWarning, match=r"not read.*(test/a|train/b)\.arrow") as caught:
        assert disk.values("d") == [0]
    assert len(caught) == 2
    shutil.rmtree(tmp_path / "d/train")
    with pytest.raises(FileNotFoundError, match=r"missing: \S*train/state\.json"):
        disk.open("d")


@pytest.mark.parametrize(
    ("shards", "state", "message"),
    [
        (["a.arrow", "b.arrow"], {}, r"missing: \S*b\.arrow"),
        (["a.arrow"], {"_indices_data_files": [{"filename": "indices.arrow"}]}, "indices file"),
        ([], {"_data_files": [3]}, "is damaged"),
    ],
)
def test_a_hugging_face_dataset_whose_rows_cannot_be_told_is_refused(disk, shards, state, message):
    disk.put_rows("d/a.arrow", 1)
    saved(disk, "d", *shards, **state)
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        disk.open("d")


def test_the_description_of_an_empty_dataset_is_not_a_row(disk):
    saved(disk, "d")
    with pytest.raises(FileNotFoundError, match="no data files"):
        disk.open("d")


def test_a_hub_repository_gives_its_data_but_a_cache_of_revisions_is_refused(disk):
    revision = "datasets--me--clicks/snapshots/0abc"
    disk.put_rows(f"{revision}/data/train-00000-of-00001.parquet", 1)
    for name in ("README.md", ".gitattributes", "clicks.py", ".cache/huggingface/x.metadata"):
        disk.put(f"{revision}/{name}", b"text")
    disk.put_json(f"{revision}/dataset_infos.json", {"default": {}})
    disk.put_rows("datasets--me--clicks/blobs/0123", 2)
    assert disk.values(revision) == [1]
    with pytest.raises(ValueError, match="name one folder of its snapshots/"):
        disk.open("datasets--me--clicks")


def test_a_redshift_manifest_rules_out_the_parts_of_an_earlier_unload(disk):
    names = ["k=1/sales_0000_part_00", "k=1/sales_0001_part_00", "k=1/other_0000_part_00"]
    for value, name in enumerate(names):
        disk.put_rows(f"t/{name}.parquet", value)
    disk.put_json("t/sales_manifest", {"entries": [{"url": f"s3://b/out/{names[0]}.parquet"}]})
    with pytest.warns(UserWarning, match=r"not read.*sales_manifest: \S*0001_part_00\.parquet;"):
        assert disk.values("t") == [0, 2]


def test_side_files_and_staging_folders_are_passed_over(disk):
    disk.put_rows("t/k=1/p.parquet", 1)
    for name in (
        "_temporary/0/task_1/k=1/p.parquet",
        "k=1/.hive-staging_hive_2026-01-01_1/-ext-10000/000000_0",
        ".spark-staging-1/k=1/p.parquet",
        "__magic/job-1/p.parquet.pending",
        f"k=1/.part-{UUID}-0.inprogress.{UUID}",
        "k=1/_part-0-0.pending",
        "_symlink_format_manifest/manifest",
        "k=1_$folder$",
        f"{UUID}-manifest.csv",
        f"{UUID}.csv.metadata",
        "builder.lock",
    ):
        disk.put_rows(f"t/{name}", 2)
    assert disk.values("t") == [1]


@pytest.mark.parametrize(
    "name",
    [
        *("b.csv.crdownload", "b.csv.gz.part", "b.parquet.partial", "b.csv._COPYING_"),
        *("b.csv_.gstmp", "b.jsonl.tmp", "a.parquet.tmp", "part-0-1.inprogress"),
    ],
)
def test_an_unfinished_copy_is_left_out_with_a_warning(disk, name):
    disk.put_rows("a.parquet", 1)
    disk.put("0.part", b"x\n2\n")
    disk.put(name, b"x\n3\n4")
    with pytest.warns(UserWarning, match=f"not read.*{name}"):
        assert disk.values() == [1, 2]


@pytest.mark.parametrize("name", ["state.json", "cargo_manifest", "dataset_dict.json"])
def test_rows_in_a_file_that_is_only_named_like_a_list_are_read(disk, name):
    disk.put_json(name, {"x": 1}, {"x": 2})
    disk.put_rows("cache-1.arrow", 3)
    assert disk.values() == [1, 2, 3]
