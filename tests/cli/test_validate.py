import json
from dataclasses import fields
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io.formats.text_options import TextOptions
from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import save

ROOT = Path(__file__).parents[2]
ORDERS = "validate schema.pbtxt --data orders.csv"
WAIVERS = "--ignore value.null --ignore value.max:item_id --ignore value.allowed"


def dataset(name, values, **facts):
    Path(name, ".merlin").mkdir(parents=True)
    pq.write_table(pa.table({"x": values}), f"{name}/part_0.parquet")
    schema = Schema([ColumnSchema("x", dtype="int32", max=9, **facts)])
    save(schema, f"{name}/.merlin/schema.json", "tfmd")


def test_the_example(run, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = run("validate examples/orders/schema.pbtxt --data examples/orders/orders.csv")
    shown = result.out.replace(f"{ROOT.as_posix()}/", "")
    assert (result.status, result.err) == (1, "")
    assert shown == Path(__file__).with_name("orders.txt").read_text()


def test_the_example_as_json(run):
    result = run(f"{ORDERS} --format json")
    assert (result.json["ok"], result.json["rows"]) == (False, 10)
    assert [(f["rule"], f["rows"], f["examples"][0]["line"]) for f in result.json["errors"]] == [
        ("value.null", 1, 6),
        ("value.max", 2, 4),
        ("value.allowed", 1, 8),
    ]


@pytest.mark.parametrize("flag", ["", "--scan"])
@pytest.mark.parametrize("pair", ["chicago-taxi", "penguin", "t4rec-sequences", "t4rec-tabular"])
def test_the_corpus_pairs_give_exactly_their_faults(run, corpus, pair, flag):
    folder = corpus / "pairs" / pair
    expected = json.loads((folder / "expected.json").read_text())
    rules = {
        "string_domain": "value.allowed",
        "presence.min_fraction": "value.null",
        "domain.min": "value.min",
    }
    faults = sorted((rules[v["rule"]], v["column"], v["count"]) for v in expected["violations"])
    schema, data = folder / expected["schema"], folder / expected["data"]
    result = run(f"validate --format json {flag}", schema, "--data", data)
    assert sorted((f["rule"], f["column"], f["rows"]) for f in result.json["errors"]) == faults
    assert sorted(result.named("warnings")) == sorted(
        ("column.undeclared", name) for name in expected["columns_not_in_schema"]
    )
    assert (result.status, result.json["rows"]) == (int(bool(faults)), expected["rows"])


def test_a_run_without_data_says_so(run):
    result = run("validate schema.pbtxt")
    assert result.status == 0
    assert "No data was checked" in result.out


def test_every_schema_is_linted_whatever_befalls_the_others(run):
    Path("bad.pbtxt").write_text('column { name: "a" dtype: "int8" int_range { min: 2 max: 1 } }')
    assert run("validate schema.pbtxt bad.pbtxt").status == 1
    result = run("validate absent.pbtxt --format json bad.pbtxt")
    assert result.status == 2
    assert result.named("errors") == [("schema.range", "a")]
    assert result.named("unchecked") == [("file.unreadable", "")]


def test_folders_are_checked_against_their_own_schemas(run):
    dataset("good", [1, 9])
    dataset("bad", [1, 10, 11])
    assert run("validate good").status == 0
    result = run("validate good bad --format json")
    assert (result.status, result.named("errors")) == (1, [("value.max", "x")])
    assert (result.json["rows"], result.json["coverage"]["files"]) == (5, 2)


def test_the_summary_says_what_was_proved_and_what_was_read(run):
    dataset("d", [1, 9])
    assert "2 rows in 1 file: 1 column chunk proved from metadata, 0 read" in run("validate d").out
    assert "0 column chunks proved from metadata, 1 read" in run("validate d --scan").out


def test_strict_dtypes(run):
    dataset("d", [1, 9])
    assert run("validate d --strict-dtypes --format json").named("errors") == [("column.type", "x")]


def test_an_environment_excuses_its_absent_columns(run):
    dataset("d", [1])
    label = ColumnSchema("label", dtype="int8", not_in_environments="SERVING")
    columns = [ColumnSchema("x", dtype="int64"), label]
    save(Schema(columns, default_environments=["TRAINING", "SERVING"]), "s.pbtxt")
    line = "validate s.pbtxt --data d --environment"
    assert (run(line, "SERVING").status, run(line, "TRAINING").status) == (0, 1)
    mistyped = run(line, "SERVNG")
    assert mistyped.status == 2
    assert "SERVING" in mistyped.err


def test_what_was_waived_is_listed(run):
    result = run(f"{ORDERS} {WAIVERS}")
    assert result.status == 0
    assert "Waived: value.null:user_id, value.max:item_id, value.allowed:status." in result.out
    assert run(f"{ORDERS} {WAIVERS.replace('item_id', 'price')}").status == 1


def test_an_unreadable_file_outranks_errors_and_can_be_waived(run):
    dataset("d", [10])
    Path("d/part_1.parquet").write_bytes(Path("d/part_0.parquet").read_bytes()[:200])
    result = run("validate d")
    assert result.status == 2
    assert "part_1.parquet" in result.out
    assert "error[value.max]" in result.out
    assert run("validate d --ignore file.unreadable").status == 1


def test_fail_on_warning(run):
    Path("odd.pbtxt").write_text('column { name: "a" }')
    line = "validate odd.pbtxt --fail-on-warning"
    assert run("validate odd.pbtxt").status == 0
    assert run(line).status == 1
    assert run(f"{line} --ignore schema.no_type").status == 0


def test_output_goes_to_a_file(run):
    result = run(f"{ORDERS} --output report.txt")
    assert (result.status, result.out) == (1, "")
    assert Path("report.txt").read_text() == run(ORDERS).out


def test_text_options_reach_the_reader(run):
    save(Schema([ColumnSchema("a", dtype="float64", max=2), ColumnSchema("b")]), "s.pbtxt")
    Path("data.txt").write_bytes("Заказы\nя|2,5\nю|нет\n".encode("cp1251"))
    result = run(
        "validate s.pbtxt --data data.txt --format json --data-format csv --sep | --decimal , "
        "--encoding cp1251 --no-header --names b,a --skip-lines 1 --null-values нет,-"
    )
    assert (result.named("errors"), result.json["rows"]) == ([("value.max", "a")], 2)


def test_every_text_option_has_a_flag(run):
    usage = run("validate --help").out
    assert all(f"--{option.name.replace('_', '-')}" in usage for option in fields(TextOptions))


def test_users_text_is_escaped(run):
    name = "a\x1b[2J\nerror[fake]"
    save(Schema([ColumnSchema(name, dtype="string", allowed_values=["ok"])]), "s.pbtxt")
    pq.write_table(pa.table({name: ["\x1b]0;title\x07\r\u202e"]}), "d.parquet")
    out = run("validate s.pbtxt --data d.parquet").out
    assert all(
        line.isprintable() and not line.startswith("error[fake]") for line in out.split("\n")
    )
    assert "\\x1b]0;title\\x07\\r\\u202e" in out


def test_a_check_on_a_cluster_gives_the_same_report(run):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    with distributed.LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        line = ("validate schema.pbtxt --data", Path("orders.csv").resolve())
        assert run(*line, "--scheduler", cluster.scheduler_address) == run(*line)
        assert cluster.scheduler.n_tasks > 0
