import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

STORED = Path(__file__).parents[1] / "schema" / "history" / "format_1"
CONTRACT = """name: "orders" version: "3"
column { name: "price" dtype: "int64" int_range { max: 9 } }
column { name: "note" dtype: "string" optional: true pattern: "a" }
rule { name: "odd" each_row: "price % 2 = 1" }
"""


@pytest.fixture(autouse=True)
def files(folder):
    Path("c.pbtxt").write_text(CONTRACT)
    write(price=[1, 3])


def write(**columns):
    pq.write_table(pa.table(columns), "t.parquet")


def query(text, folder="h"):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"CREATE VIEW h AS FROM '{folder}/*.parquet'")
        return database.execute(text).fetchall()


def nights(run, sizes, *more):
    for day, size in enumerate(sizes, 1):
        write(price=[1] * size)
        assert run(f"profile t.parquet --now 2026-03-{day:02} --history", *more or "h").status == 0


def test_a_rule_that_passes_is_zero_and_one_that_did_not_run_is_absent(run):
    tables = [
        {"price": [10, 11, 1], "note": ["a", "b", "b"]},
        {"price": [1], "note": ["a"]},
        {"price": [1]},
        {"price": ["x"], "note": ["a"]},
    ]
    for day, table in enumerate(tables, 1):
        write(**table)
        run(
            f"validate c.pbtxt --data t.parquet --history h --now 2026-03-0{day} --ignore value.max"
        )
    Path("cut.parquet").write_bytes(b"PAR1")
    for day, data in (5, "t.parquet cut.parquet"), (6, "absent.parquet"):
        assert run(f"validate c.pbtxt --history h --now 2026-03-0{day} --data {data}").status == 2

    def by_day(condition):
        days = "date_diff('day', TIMESTAMP '2026-02-28', make_timestamp(epoch_us(run_time)))"
        return dict(query(f"SELECT {days}, value FROM h WHERE {condition}"))

    failing = "metric = 'failing_rows' AND rule = "
    assert by_day(failing + "'value.max'") == {1: 2, 2: 0, 3: 0}
    assert by_day(failing + "'custom.odd'") == {1: 1, 2: 0, 3: 0}
    assert by_day(failing + "'value.pattern'") == {1: 2, 2: 0, 4: 0}
    assert by_day(failing + "'value.min'") == {}
    typed = by_day("metric = 'findings' AND rule = 'column.type' AND column_name = 'price'")
    assert typed == {1: 0, 2: 0, 3: 0, 4: 1, 5: 1}
    assert by_day("metric = 'unchecked'")[6] == 1
    assert query("SELECT DISTINCT schema_name, schema_version FROM h") == [("orders", "3")]


def test_the_query_in_the_docs_takes_the_later_of_two_runs(run):
    for prices in [11, 13], [11]:
        write(price=prices)
        run("validate c.pbtxt --data t.parquet --history history --now 2026-03-01")
    page = (Path(__file__).parents[2] / "docs/how-to/history.md").read_text("utf-8")
    shown = page.split("```sql")[1].split("```")[0]
    assert query(f"SELECT failing_rows FROM ({shown})", "history") == [(1,)]


def test_a_run_says_which_rows_it_was_about_and_is_not_replaced_by_others_unnoticed(run):
    for where in "price>1", "price>0":
        run(f"profile t.parquet --where {where} --now 2026-03-01 --history h")
    stored = query("SELECT DISTINCT where_clause, snapshot FROM h ORDER BY 1")
    assert stored == [("price>0", ""), ("price>1", "")]
    result = run("history h --format json")
    assert [each["where_clause"] for each in result.json["runs"]] == ["price>0"]
    assert "profile of t.parquet where price>1 is left out" in result.err


def test_three_commands_share_one_tidy_table(run):
    write(price=[1, 3] * 40, shop=["a", "b"] * 40, day=[datetime(2026, 3, 1, tzinfo=UTC)] * 80)
    for line in ("validate c.pbtxt --data", "profile", "drift t.parquet --by shop"):
        run(f"{line} t.parquet --history h")
    key = "run_id, metric, column_name, rule, segment"
    assert query(f"SELECT {key} FROM h GROUP BY ALL HAVING count(*) > 1") == []
    rows = query("SELECT command, data, base, value FROM h WHERE metric = 'rows' ORDER BY run_time")
    assert rows == [
        ("validate", "t.parquet", "", 80),
        ("profile", "t.parquet", "", 80),
        ("drift", "t.parquet", "t.parquet", 80),
    ]
    figures = dict(query("SELECT column_name || ' ' || metric, value FROM h WHERE rule = ''"))
    assert (figures["price mean"], figures["shop top_fraction"]) == (2, 0.5)
    assert figures["day max_time"] == datetime(2026, 3, 1, tzinfo=UTC).timestamp()
    segments = query("SELECT DISTINCT segment FROM h ORDER BY 1")
    assert segments == [("",), ('shop = "a"',), ('shop = "b"',)]
    result = run("history h")
    assert (result.status, "Too few runs to judge" in result.out) == (0, True)


def test_the_latest_run_decides_the_status_and_a_backfill_mends_it(run):
    nights(run, [500] * 8 + [100])
    result = run("history h")
    assert (result.status, "stands out: rows (profile) was 100, where " in result.out) == (1, True)
    (outlier,) = run("history h --format json --last 1").json["outliers"]
    assert (outlier["metric"], outlier["latest"], outlier["value"]) == ("rows", True, 100)
    assert outlier["low"] < 500 < outlier["high"]
    assert run("history h --format html --output page.html").status == 1
    assert run("history h --now 2026-03-08").status == run("history h --ignore rows").status == 0

    write(price=[1] * 500)
    run("profile t.parquet --history h --now 2026-03-09T01:00+01:00")
    result = run("history h --format json")
    assert (result.status, result.json["ok"], len(result.json["runs"])) == (0, True, 9)
    assert len(list(Path("h").iterdir())) == 10
    assert ["overdue" in run(f"history h --now 2026-03-{day}").out for day in (11, 12)] == [
        False,
        True,
    ]


@pytest.mark.slow
def test_runs_at_once_all_arrive():
    line = "validate c.pbtxt --data t.parquet --history h --now 2026-03-01"
    command = [sys.executable, "-m", "merlin_cli", *line.split()]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in runs] == [0, 0]
    assert query("SELECT count(DISTINCT run_id) FROM h") == [(2,)]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
def test_a_run_that_is_killed_as_it_writes_leaves_the_history_whole(run):
    nights(run, [5])
    code = (
        "import resource, signal, sys; from merlin_cli import main\n"
        "sys.dont_write_bytecode = True\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "main('profile t.parquet --history h'.split())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode < 0
    assert len(list(Path("h").iterdir())) == 2
    assert query("SELECT count(DISTINCT run_id) FROM h") == [(1,)]
    assert len(set(pq.read_table("h")["run_id"].to_pylist())) == 1
    assert run("history h").status == 0


@pytest.mark.slow
def test_on_s3(run, s3):
    options = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    nights(run, [5, 6], f"{s3.url}/h", *options)
    result = run(f"history {s3.url}/h --format json", *options)
    assert (result.status, result.json["series"][0]["values"]) == (0, [5, 6])
    s3.filesystem.get(f"{s3.url}/h", "copy", recursive=True)
    assert query("SELECT sum(value) FROM h WHERE metric = 'rows'", "copy") == [(11,)]
    assert run(f"history {s3.url}/absent", *options).status == 2
    s3.filesystem.pipe(f"{s3.url}/file", b"text")
    assert "it is a file" in run(f"profile t.parquet --history {s3.url}/file", *options).err


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("profile data --history data/h", "would be read as part of data"),
        ("profile t.parquet --history data", "holds another table"),
        ("profile t.parquet --history c.pbtxt", "ot a directory"),
        ("validate c.pbtxt --history h", "add --data"),
        ("validate c.pbtxt schema.pbtxt --history h", "one schema"),
        ("drift t.parquet t.parquet --history h --now yesterday", "a time such as"),
        ("history data", "holds no runs"),
        ("history absent", "absent"),
        ("history data --ignore row", "did you mean `rows`"),
        ("history data --last 0", "from 1 up"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, folder, line, reason):
    Path("data").mkdir()
    shutil.copy("t.parquet", "data")
    before, result = set(folder.rglob("*")), run(line)
    assert (result.status, reason in result.err) == (2, True), result.err
    assert set(folder.rglob("*")) == before


def test_a_damaged_or_newer_file_is_named_and_the_rest_is_shown(run):
    nights(run, [5, 6, 7])
    cut, newer, _ = sorted(Path("h").iterdir())
    cut.write_bytes(cut.read_bytes()[:-20])
    table = pq.read_table(newer)
    pq.write_table(table.set_column(0, "format_version", [[2] * len(table)]), newer)
    result = run("history h --format json")
    assert (result.status, result.json["ok"], len(result.json["runs"])) == (2, False, 1)
    first, second = result.json["unchecked"]
    assert (first.startswith(cut.name), "upgrade merlin-schema" in second) == (True, True)
    assert "Could not read every run" in run("history h --format html").out


def test_no_credentials_are_stored(run):
    url = "memory://ann:hunter2@history/t.parquet"
    run(f"validate c.pbtxt --data {url} --history h")
    assert query("SELECT DISTINCT data FROM h") == [("memory://history/t.parquet",)]


def test_a_history_of_format_1_keeps_its_meaning_and_takes_more_runs(run):
    shutil.copytree(STORED, "h")
    found = run("history h --format json").json
    assert [r["command"] for r in found["runs"]] == ["validate", "profile", "drift"]
    assert found["runs"][0]["run_time"] == "2026-03-01T02:00:00.000000Z"
    values = {(s["column_name"], s["rule"], s["metric"]): s["values"] for s in found["series"]}
    assert values["price", "value.max", "failing_rows"] == [1]
    assert values["price", "", "mean"] == [5]
    assert values["price", "drift.jensen_shannon", "distance"] == [0]
    run("profile t.parquet --history h")
    assert len({pq.read_schema(path) for path in Path("h").iterdir()}) == 1
    assert run("history h --format json").json["runs"][:3] == found["runs"]
