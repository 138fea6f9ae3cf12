import dataclasses
import os

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset, Distributed, Serial
from merlin_schema import ColumnSchema, Schema

SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", unique=True, nullable=False),
        ColumnSchema("score", dtype="float64", max=1),
        ColumnSchema("day", dtype="int8", min=1, nullable=False),
    ],
    unique_keys=[["day", "id"]],
)


def places(report):
    return {
        (f.rule, f.column): [(e.file.partition("day=")[2], e.row, e.value) for e in f.examples]
        for f in report.errors
    }


@pytest.fixture
def days(tmp_path):
    """Partitions by day, in several formats and widths, with a fault of each kind."""
    for day in ("0", "1", "2", "x", "__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / f"day={day}").mkdir()
    (tmp_path / "_SUCCESS").touch()
    narrow = pa.table({"id": pa.array([1, 2], "int32"), "score": [0.5, 1.5]})
    pq.write_table(narrow, tmp_path / "day=0/a.parquet")
    (tmp_path / "day=1/b.csv").write_text("id,score\n3,0.5\n2,n/a?\n4,1,1\n5,0.25\n")
    pyarrow.feather.write_feather(pa.table({"id": [6, 6]}), tmp_path / "day=2/c.arrow")
    pq.write_table(pa.table({"id": [7], "score": [0]}), tmp_path / "day=x/d.parquet")
    nowhen = tmp_path / "day=__HIVE_DEFAULT_PARTITION__/e.jsonl"
    nowhen.write_text('{"id": 8, "score": 0.5}\n')
    return tmp_path


def test_partitions_and_formats_are_checked_as_one_table(days):
    report = Dataset(days).check(SCHEMA)
    found = places(report)
    assert [place[0] for place in found.pop(("row.malformed", ""))] == ["1/b.csv"]
    assert found == {
        ("table.unique", ""): [("2/c.arrow", 1, "2, 6")],
        ("value.unique", "id"): [("1/b.csv", 1, "2"), ("2/c.arrow", 1, "6")],
        ("column.missing", "score"): [("2/c.arrow", None, "")],
        ("value.parse", "score"): [("1/b.csv", 1, "n/a?")],
        ("value.max", "score"): [("0/a.parquet", 1, "1.5")],
        ("value.parse", "day"): [("x/d.parquet", 0, "x")],
        ("value.null", "day"): [("__HIVE_DEFAULT_PARTITION__/e.jsonl", 0, "null")],
        ("value.min", "day"): [("0/a.parquet", 0, "0"), ("0/a.parquet", 1, "0")],
    }
    lines = {f.rule: f.examples[0].line for f in report.errors if "csv" in f.examples[0].file}
    assert lines == {"row.malformed": 4, "value.unique": None, "value.parse": 3}
    assert (report.rows, report.coverage.files, report.unchecked) == (9, 5, ())


def test_a_cluster_gives_the_same_report(days, cluster):
    from distributed import Client, get_task_stream

    alone = Dataset(days).check(SCHEMA)
    with Client(cluster) as client, get_task_stream(client) as stream:
        assert Dataset(days).check(SCHEMA) == alone
    assert len(stream.data) >= 5


@pytest.mark.slow
def test_a_worker_killed_partway_changes_nothing(tmp_path):
    for part in range(24):
        ids = np.arange(part * 99, part * 99 + 100)
        pq.write_table(pa.table({"id": ids, "score": ids / 2000}), tmp_path / f"{part}.parquet")
    schema = SCHEMA.excluding_by_name("day")
    alone = Dataset(tmp_path).check(schema)
    with Distributed(cluster_type="cpu", force_new=True, n_workers=2) as active:
        victims = list(active.client.run(os.getpid).values())[:1]

        def kill_one(done, total):
            if done > total // 4 and victims:
                os.kill(victims.pop(), 9)

        assert Dataset(tmp_path).check(schema, progress=kill_one) == alone
    assert not victims
    assert [finding.rows for finding in alone.errors] == [23, 379]


def test_a_result_that_the_cluster_lost_is_made_again(days, client, monkeypatch):
    with Serial():
        alone = Dataset(days).check(SCHEMA)
    submit, lost = client.submit, []

    def losing_the_first(*arguments, **options):
        lost.append(future := submit(*arguments, **options))
        if future is lost[0]:
            future.cancel()
        return future

    monkeypatch.setattr(client, "submit", losing_the_first)
    assert Dataset(days).check(SCHEMA) == alone
    assert lost[0].cancelled()


def test_progress_runs_up_to_the_total(days):
    calls = []
    Dataset(days).check(SCHEMA, progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1] == sum(p.stat().st_size for p in days.rglob("*.*"))


def test_totals_that_a_lost_file_might_have_met_are_unchecked(tmp_path):
    pq.write_table(pa.table({"x": [1, 70]}), tmp_path / "a.parquet")
    (tmp_path / "b.parquet").touch()
    report = Dataset(tmp_path).check(Schema([ColumnSchema("x", max=9)], min_rows=3))
    assert [finding.rule for finding in report.errors] == ["value.max"]
    assert [finding.rule for finding in report.unchecked] == ["file.unreadable", "table.rows"]


def test_s3_gives_the_same_findings_and_fetches_only_what_it_must(tmp_path, s3, monkeypatch):
    rng = np.random.default_rng(0)
    table = pa.table({name: rng.random(200_000) for name in "abcd"})
    pq.write_table(table, tmp_path / "x.parquet", row_group_size=100_000)
    s3.filesystem.put_file(str(tmp_path / "x.parquet"), f"{s3.url}/data/x.parquet")
    schema = Schema([ColumnSchema(name, max=0.99 if name in "ab" else 1) for name in "abcd"])
    fetched, real = [], type(s3.filesystem)._cat_file

    async def counting(self, *arguments, **options):
        fetched.append(len(data := await real(self, *arguments, **options)))
        return data

    monkeypatch.setattr(type(s3.filesystem), "_cat_file", counting)
    monkeypatch.setattr(type(s3.filesystem), "cachable", False)
    report = Dataset(f"{s3.url}/data", storage_options=s3.options).check(schema)
    assert [dataclasses.replace(f, examples=()) for f in report.errors] == [
        dataclasses.replace(f, examples=()) for f in Dataset(tmp_path).check(schema).errors
    ]
    assert len(fetched) == 3  # The footer, then two neighbouring chunks of each row group.
    assert sum(fetched) < 0.55 * (tmp_path / "x.parquet").stat().st_size
