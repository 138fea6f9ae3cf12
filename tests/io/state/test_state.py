"""Whatever changes between two runs, a run with state gives the result of one without."""

import datetime
import gzip
import json
import os
import shutil
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from fsspec import AbstractFileSystem

from merlin_cli import main
from merlin_io import Dataset
from merlin_io.discovery.data_file import DataFile
from merlin_io.sources import FileSource, options_for
from merlin_io.state import checks, digests
from merlin_io.state.folder import StateFolder
from merlin_io.tables.files import Files
from merlin_schema import ColumnSchema, ForeignKey, Rule, Schema, save
from merlin_schema.checking import key_sets

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

START = datetime.datetime(2024, 1, 1)
SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", unique=True, min_distinct=45),
        ColumnSchema("price", dtype="float64", min=0, min_non_null_fraction=0.9),
        ColumnSchema("city", dtype="string"),
        ColumnSchema("ts", dtype="timestamp[us]"),
    ],
    max_rows=70,
    rules=[
        Rule("cheap", each_row="price < 28", where="city = 'Oslo'"),
        Rule("mean", table="avg(price) > 14 AND count(DISTINCT id) > 15", group_by="city"),
        Rule("fresh", table="max(ts) >= now() - INTERVAL 1 DAY AND min(city) = 'Lima'"),
    ],
)
PRICES = Schema([SCHEMA["price"]])


def rows(seed):
    random = np.random.default_rng(seed)
    return pa.table(
        {
            "id": random.integers(0, 200, 20),
            "price": pa.array(random.integers(-2, 30, 20) + 0.1, mask=random.random(20) < 0.1),
            "city": random.choice(["Oslo", "Rome", "Lima"], 20),
            "ts": [START + datetime.timedelta(days=seed % 5)] * 20,
        }
    )


def write(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path)
    else:
        pq.write_table(table, path, row_group_size=8, compression="none")


@pytest.fixture
def data(tmp_path):
    for day in range(3):
        write(tmp_path / "data" / f"{day}.parquet", rows(day))
    return tmp_path / "data"


def reused(data, schema=SCHEMA, opening={}, state=None, **options):  # noqa: B006
    """Hold a check with state against a full one, and return the files that it did not read."""
    options.setdefault("now", START)
    report = Dataset(data, **opening).check(schema, state=state or data.parent / "state", **options)
    full = Dataset(data, **opening).check(schema, **options)
    assert replace(report, coverage=None) == replace(full, coverage=None)
    stored = report.coverage.files_from_state or 0
    assert stored < report.coverage.files or report.coverage.chunks_read == 0
    return stored


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_only_new_and_changed_files_are_read(tmp_path, suffix):
    random, data, opening = np.random.default_rng(1), tmp_path / "data", {"part_size": 300}
    for step in range(8):
        path = data / f"{random.integers(5)}.{suffix}"
        others = set(data.glob("*")) - {path}
        if step % 4 == 3:
            others.pop().unlink()
        write(path, rows(step))
        assert reused(data, opening=opening) == len(others)
        profile = Dataset(data, **opening).profile(state=tmp_path / "state")
        assert profile == Dataset(data, **opening).profile()


def test_a_rewrite_of_the_same_size_and_time_is_noticed(data):
    path = data / "1.parquet"
    write(path, pa.table({"price": [1.0]}))
    assert reused(data, PRICES) == 0
    before = path.stat()
    write(path, pa.table({"price": [-1.0]}))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert reused(data, PRICES) == 2


def test_a_file_that_changes_after_the_dataset_was_made_is_refused_as_ever(data):
    dataset = Dataset(data)
    dataset.check(PRICES, state=data.parent / "state")
    write(data / "1.parquet", rows(9))
    (finding,) = dataset.check(PRICES, state=data.parent / "state").unchecked[:1]
    assert finding.rule == "file.unreadable"


def test_an_unreadable_file_is_tried_again(data):
    (data / "3.parquet").write_bytes(b"PAR1 cut short")
    assert [reused(data), reused(data)] == [0, 3]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"schema": SCHEMA.with_facts(rules=[Rule("cheap", each_row="price < 5")])},
        {"scan": True},
        {"strict_dtypes": True},
        {"opening": {"where": "price > 3"}},
        {"opening": {"filters": [("price", ">", 3)]}},
    ],
)
def test_another_contract_or_option_reads_everything(data, change):
    assert [reused(data), reused(data, **change), reused(data, **change)] == [0, 0, 3]


@pytest.mark.parametrize(
    ("rule", "where", "files"),
    [
        (Rule("r", table="max(ts) <= now()"), None, 3),
        (Rule("r", each_row="ts <= now()"), None, 0),
        (Rule("r", table="count_if(ts > now()) = 0"), None, 0),
        (Rule("r", table="count(*) = 0", where="ts > now()"), None, 0),
        (Rule("r", table="count(*) = 60"), "ts <= now()", 2),
        (Rule("r", table="count(*) = 60"), "ts <= now() AND price > 3", 0),
    ],
)
def test_the_time_counts_only_where_rows_are_held_against_it(data, rule, where, files):
    schema = SCHEMA.with_facts(rules=[rule])
    for now, expected in (("2025-01-01", 0), ("2024-01-02", files)):
        assert reused(data, schema, {"where": where, "now": now}, now=now) == expected


def test_a_rolling_window_reads_only_the_files_that_it_cuts(data):
    write(data / "1.parquet", pa.concat_tables([rows(0), rows(1)]))
    days = ("2024-01-01", "2024-01-02", "2024-01-03")
    windows = ({"where": "ts >= now() - INTERVAL 1 DAY", "now": day} for day in days)
    assert [reused(data, PRICES, window, now=None) for window in windows] == [0, 3, 1]


def test_a_folder_column_that_changes_its_type_gives_no_stale_pass(tmp_path):
    data, own = tmp_path / "data", tmp_path / "own"
    for day in ("10", "020", "0x"):
        write(data / f"day={day}" / "0.parquet", rows(0))
    write(own / "0.parquet", pa.table({"day": ["10", "7"]}))
    ruled = Schema([ColumnSchema("day")], rules=[Rule("r", each_row="day < '5'")])
    keyed = Schema([ColumnSchema("day")], foreign_keys=[ForeignKey("day", "days", "day")])
    for gone, expected in (None, (0, 0)), ("0x", (2, 0)), ("020", (0, 0)):
        if gone:
            shutil.rmtree(data / f"day={gone}")
        referring = reused(own, keyed, state=tmp_path / "other", tables={"days": data})
        assert (reused(data, ruled), referring) == expected


def test_an_empty_file_is_unreadable_once_it_is_alone(tmp_path):
    write(tmp_path / "data" / "0.csv", rows(0))
    (tmp_path / "data" / "1.csv").touch()
    reused(tmp_path / "data", PRICES)
    (tmp_path / "data" / "0.csv").unlink()
    assert reused(tmp_path / "data", PRICES) == 0


@pytest.mark.parametrize("spills", [False, True])
def test_a_changed_foreign_table_gives_no_stale_result(data, tmp_path, monkeypatch, spills):
    schema = Schema([SCHEMA["city"]], foreign_keys=[ForeignKey("city", "cities", "name")])
    if spills:
        monkeypatch.setattr(key_sets, "MEMORY_BYTES", 1)
    write(data / "0.parquet", pa.table({"city": ["Oslo"]}))
    cities, steps = tmp_path / "cities", []
    for file, names in (("a", ["Oslo", "Rome"]), ("", []), ("b", ["Lima"]), ("a", ["Rome"])):
        if file:
            write(cities / f"{file}.parquet", pa.table({"name": names}))
        steps.append(reused(data, schema, tables={"cities": cities}))
    assert steps == [0, 3, 3 if spills else 1, 0]
    in_memory = [{"name": names} for names in (["Oslo"], ["Oslo"], ["Rome"])]
    assert [reused(data, schema, tables={"cities": table}) for table in in_memory] == [0, 3, 0]
    assert reused(data, schema) == 0


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "harm", "said"),
    [
        ("index*", flip, "is damaged"),
        ("index*", lambda path: path.write_bytes(b""), "is damaged"),
        ("index*", lambda p: p.write_bytes(gzip.compress(b'{"format_version": 2}')), "newer"),
        ("[0-9a-f]*", flip, "missing or damaged"),
        ("[0-9a-f]*", os.remove, "missing or damaged"),
    ],
)
def test_a_damaged_or_newer_state_is_rebuilt_with_a_warning(data, name, harm, said):
    state = data.parent / "state"
    reused(data)
    expected = Dataset(data).profile(state=state)
    for job in ("_check", "_profile"):
        harm(max((state / job).glob(name)))
    with pytest.warns(UserWarning, match=f"{said}.*so it is rebuilt"):
        assert reused(data) == 0
    with pytest.warns(UserWarning, match=f"{said}.*so it is rebuilt"):
        assert Dataset(data).profile(state=state) == expected
    assert reused(data) == 3
    assert Dataset(data).profile(state=state) == expected


def test_a_state_that_cannot_be_written_costs_only_a_warning(data):
    (data.parent / "state").write_text("a file")
    with pytest.warns(UserWarning, match="was not saved"):
        assert reused(data) == 0


def test_a_run_that_is_stopped_leaves_the_old_state_and_the_next_tidies_up(data, monkeypatch):
    reused(data)
    kept = set((data.parent / "state/_check").iterdir())
    write(data / "3.parquet", rows(3))
    with monkeypatch.context() as patch:
        patch.setattr(StateFolder, "save", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            reused(data)
    assert set((data.parent / "state/_check").iterdir()) > kept
    (data / "3.parquet").unlink()
    old, new = (data.parent / f"state/_check/.schema.{name}.tmp" for name in "01")
    old.touch(), new.touch(), os.utime(old, (0, 0))
    assert reused(data) == 3
    assert set((data.parent / "state/_check").iterdir()) == kept | {new}


def test_runs_at_once_do_no_harm(data):
    warnings.filterwarnings("ignore", "the state .* is rebuilt")  # One may delete another's blobs.
    schemas = [SCHEMA, SCHEMA.with_facts(rules=[]), SCHEMA, Schema([SCHEMA["id"]])] * 2
    with ThreadPoolExecutor(4) as pool:
        assert len([*pool.map(lambda schema: reused(data, schema), schemas)]) == 8
    reused(data)
    assert reused(data) == 3


def test_large_tallies_stay_out_of_the_index(data, monkeypatch):
    monkeypatch.setattr(checks, "_LARGEST_IN_INDEX", 0)
    assert [reused(data), reused(data)] == [0, 3]
    assert b"Tally" not in gzip.decompress(
        (data.parent / "state/_check/index.json.gz").read_bytes()
    )


def test_a_state_inside_the_table_is_no_data(data):
    assert [reused(data, state=data / "state") for _ in range(2)] == [0, 3]


def test_a_profile_reads_no_stored_file(data, monkeypatch):
    expected = Dataset(data).profile(state=data.parent / "state")
    monkeypatch.setattr("merlin_io.scan.files.FileFragment.blocks", None)
    assert Dataset(data).profile(state=data.parent / "state") == expected


def test_a_quarantine_sets_aside_repeats_of_stored_keys(data, tmp_path):
    schema = Schema([ColumnSchema("id", dtype="int64", unique=True)])
    reused(data, schema)
    write(data / "00.parquet", rows(1))
    report = Dataset(data).quarantine(tmp_path / "with", schema, state=tmp_path / "state")
    Dataset(data).quarantine(tmp_path / "without", schema)
    assert report.coverage.files_from_state == 3
    for kind in ("valid", "invalid"):
        found, expected = (Dataset(tmp_path / f / kind).to_arrow() for f in ("with", "without"))
        assert found == expected


def test_a_whole_second_that_has_not_passed_is_no_version():
    now = int(time.time())
    marks = (str(now), f"{now}.0", f"{now}.25", str(now - 60), "5d41402abc4b2a76")
    assert [*map(digests._is_current_second, marks)] == [True, True, False, False, False]


def test_data_in_memory_has_no_state(tmp_path):
    with pytest.raises(ValueError, match="needs a dataset of files"):
        Dataset(rows(0)).check(SCHEMA, state=tmp_path)


def test_the_commands_take_state(data, tmp_path, capsys):
    save(PRICES, schema := str(tmp_path / "schema.pbtxt"))
    state = ["--state", str(tmp_path / "state")]
    for _ in range(2):
        assert main(["validate", schema, "--data", str(data), *state]) == 1
    assert "in 3 files (3 unchanged)" in capsys.readouterr().out
    assert main(["profile", str(data), "--format", "json", *state]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == 60
    assert (tmp_path / "state/_profile/index.json.gz").exists()


@pytest.mark.slow
def test_on_s3_a_rewrite_of_the_same_size_is_noticed(data, s3):
    s3.filesystem.put(f"{data}/", f"{s3.url}/data", recursive=True)
    where = {"opening": {"storage_options": s3.options}, "state": f"{s3.url}/state"}
    steps = []
    for price in (1.0, 1.0, -1.0):
        write(data / "1.parquet", rows(1).set_column(1, "price", [[price] * 20]))
        s3.filesystem.put(str(data / "1.parquet"), f"{s3.url}/data/1.parquet")
        steps.append(reused(f"{s3.url}/data", **where))
    assert steps == [0, 3, 2]


@pytest.mark.parametrize(
    ("protocols", "url", "options", "expected"),
    [
        (("s3", "s3a"), "s3a://b/state", {"key": "k"}, {"key": "k"}),
        (("s3", "s3a"), "iceberg://lake/shop.items", {"key": "k"}, {"key": "k"}),
        (("s3", "s3a"), "s3://b/state", {"s3": {"key": "k"}, "simplecache": {}}, {"key": "k"}),
        (("s3", "s3a"), "gs://b/state", {"key": "k"}, None),
        ((), "s3://b/state", {"key": "k"}, {"key": "k"}),
    ],
)
def test_storage_options_go_by_the_store_of_the_files(protocols, url, options, expected):
    class Store(AbstractFileSystem):
        protocol = protocols

    source = FileSource(Files([DataFile("b/0", "lake/0", 0, Store() if protocols else None)]))
    assert options_for(url, source, options) == expected


def test_on_a_cluster_keys_and_profiles_are_kept_too(data, tmp_path, client):
    schema = SCHEMA.with_facts(foreign_keys=[ForeignKey("city", "cities", "name")])
    tables = {"cities": {"name": ["Oslo", "Rome"]}}
    assert [reused(data, schema, tables=tables) for _ in range(2)] == [0, 3]
    shutil.copy(data / "0.parquet", data / "3.parquet")
    assert reused(data, schema, tables=tables) == 3
    for name, state in (("with", tmp_path / "state"), ("without", None)):
        Dataset(data).quarantine(tmp_path / name, schema, tables=tables, state=state, now=START)
    assert (
        Dataset(tmp_path / "with/valid").to_arrow()
        == Dataset(tmp_path / "without/valid").to_arrow()
    )
    for _ in range(2):
        assert Dataset(data).profile(state=tmp_path / "state") == Dataset(data).profile()
