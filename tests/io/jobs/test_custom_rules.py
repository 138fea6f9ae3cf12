"""Row rules and table rules on files: proofs, folders, differing types, appends and workflows."""

import datetime as dt
import math
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset, Distributed
from merlin_schema import ColumnSchema, Policy, Rule, Schema, ValidationError

X, Y = (ColumnSchema(name, dtype="int64", dims=(None,)) for name in "xy")


def write(folder, **files):
    for name, columns in files.items():
        (path := folder / f"{name}.parquet").parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)
    return Dataset(folder)


@pytest.mark.parametrize(
    ("rule", "chunks_read", "holds"),
    [
        ({"each_row": "x < y"}, 0, True),
        ({"each_row": "x > 0"}, 1, False),
        ({"each_row": "x + 100 = y"}, 8, True),
        ({"each_row": "x + 100 = y", "where": "x >= 35"}, 2, True),
        ({"each_row": "100 // x >= 0"}, 1, False),
        ({"each_row": "f >= 0"}, 4, False),  # The bounds do not show its NaN.
        ({"each_row": "NOT f < 0"}, 0, True),
        ({"each_row": "s < 'b'"}, 4, True),
        ({"each_row": "gaps IS NOT NULL"}, 2, False),
        ({"table": "min(x) = 0 AND max(y) = 139 AND count(gaps) = 25 AND count(*) = 40"}, 0, True),
        ({"table": "max(gaps) = 24 AND max(t) = DATE '1970-02-09'"}, 0, True),
        ({"table": "min(x) = 15", "where": "x >= 15"}, 1, True),
        ({"table": "max(f) < 99"}, 4, False),
        ({"table": "max(s) = 'a'"}, 4, True),
        ({"table": "sum(x) = 780"}, 4, True),
        ({"table": "count(*) = 40"}, 0, True),
        ({"table": "sum(1) = 40"}, 0, True),
    ],
    ids=str,
)
def test_statistics_settle_what_they_can(tmp_path, rule, chunks_read, holds):
    columns = {
        "x": range(40),
        "y": range(100, 140),
        "f": [1.0] * 39 + [math.nan],
        "s": ["a"] * 40,
        "t": pa.array(range(40), pa.date32()),
        "gaps": [*range(25), *[None] * 15],
    }
    pq.write_table(table := pa.table(columns), path := tmp_path / "a.parquet", row_group_size=10)
    schema = Schema.from_arrow(table.schema).with_facts(rules=[Rule("r", **rule)])
    report, scanned = (Dataset(path).check(schema, scan=scan) for scan in (False, True))
    assert (report.ok, report.coverage.chunks_read) == (holds, chunks_read)
    assert report.errors == scanned.errors


def test_statistics_give_no_aggregates_of_filtered_rows(tmp_path):
    write(tmp_path, a={"x": range(10), "y": [0, 1] * 5})
    schema = Schema([X, Y], rules=[Rule("r", table="max(x) = 8 AND count(*) = 5")])
    assert Dataset(tmp_path, filters=[("y", "==", 0)]).check(schema).ok


def test_a_rule_reads_a_folder_name_and_is_proved_by_it(tmp_path):
    data = write(tmp_path, **{f"y={y}/a": {"x": [1, 5]} for y in (3, 9, "many")})
    rules = [Rule("row", each_row="x < y OR x > 4"), Rule("groups", table="y > 3", group_by="y")]
    groups, row, _ = data.check(Schema([X, Y], rules=rules)).errors
    assert groups.message.endswith("1 of 2 groups: y = 3")
    assert [(e.file.split("=")[-1], e.value) for e in row.examples] == [
        ("many/a.parquet", f"x = {x}, y = 'many' (y does not parse)") for x in (1, 5)
    ]
    report = data.check(Schema([X, Y], rules=[Rule("row", each_row="x < y")]))
    assert (report.coverage.chunks_proved, report.errors[0].rows) == (1, 3)


def test_files_may_differ_in_a_type_that_is_declared(tmp_path):
    data = write(tmp_path, a={"x": pa.array([1], pa.int8())}, b={"x": [2.5]}, c={"x": [None]})
    rules = [Rule("row", each_row="x < 2"), Rule("total", table="sum(x) = 3.5 AND min(x) = 1")]
    declared = data.check(Schema([X.with_dtype("float64")], rules=rules))
    assert ([error.rule for error in declared.errors], declared.unchecked) == (["custom.row"], ())
    untyped = data.check(Schema(["x"], rules=rules))
    assert untyped.errors == declared.errors
    assert untyped.unchecked[0].message.endswith("the files differ in the type of `x`")


def test_a_quarantine_sets_aside_a_file_on_which_a_rule_cannot_run(tmp_path):
    data = write(tmp_path / "in", a={"x": [1, 5], "y": [2, 2]}, b={"x": [1]})
    schema = Schema([X, Y], rules=[Rule("r", each_row="x < y")])
    data.quarantine(tmp_path / "out", schema)
    assert pq.read_table(tmp_path / "out/valid")["x"].to_pylist() == [1]
    invalid = pq.read_table(tmp_path / "out/invalid")["quarantine_rules"].to_pylist()
    assert invalid == [["custom.r"], ["column.missing:y", "custom.r:y"]]
    with pytest.raises(ValidationError, match="`y` is absent"):
        data.quarantine(tmp_path / "other", schema, ignore="column.missing")


@pytest.mark.parametrize("limit", ["sum(x) <= 3", "count(*) <= 3", "count(DISTINCT x + 0) = 1"])
def test_an_append_is_held_to_table_rules_with_the_stored_rows(tmp_path, limit):
    rules = [Rule("row", each_row="y IS NOT NULL", where="x > 0"), Rule("total", table=limit)]
    schema = Schema([X, Y.with_facts(optional=True)], rules=rules)

    def append(**columns):
        Dataset(pa.table(columns), schema=schema).to_parquet(tmp_path, mode="append")

    append(x=[1, 1], y=[1, 1])
    with pytest.raises(ValidationError, match=r"custom\.row"):
        append(x=[1], y=pa.nulls(1, pa.int64()))
    append(x=[1], y=[1])
    with pytest.raises(ValidationError, match=r"custom\.total"):
        append(x=[2], y=[1])
    assert Dataset(tmp_path).check().ok


def test_a_cell_that_does_not_parse_is_lost_only_to_what_reads_it(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,y\n1,1\nabc,1000\n")

    def holds(table, **options):
        rules, policies = (
            [Rule("r", table=table, **options)],
            [Policy("value.parse", severity="warning")],
        )
        return Dataset(path).check(Schema([X, Y], rules=rules, policies=policies)).ok

    assert not holds("sum(y) < 10 AND min(x) > 0")
    assert holds("count(*) = 2 AND sum(y) = 1001 AND sum(1 // coalesce(x, 0)) = 1")
    assert holds("sum(y) = 1", where="x IS NULL OR x > 0")
    assert holds("sum(y) = 1", group_by="x")


def test_a_checked_write_takes_the_instant_of_its_dataset_or_its_own(tmp_path):
    table, then = pa.table({"t": [dt.datetime(2020, 1, 1)]}), "2020-01-01T12:00"
    rules = [Rule("fresh", table="max(t) >= now() - INTERVAL 1 DAY")]
    schema = Schema.from_arrow(table.schema).with_facts(rules=rules)
    with pytest.raises(ValidationError, match=r"custom\.fresh"):
        Dataset(table, schema=schema).to_parquet(tmp_path, check=True)
    Dataset(table, schema=schema, now=then).to_parquet(tmp_path, check=True)
    Dataset(table, schema=schema).to_parquet(tmp_path, mode="append", now=then)
    assert Dataset(tmp_path).num_rows == 2


def test_validate_enforces_row_rules_and_names_the_table_rules_that_it_cannot(tmp_path):
    table = pa.table({"t": [dt.datetime(2024, 3, 1)]})
    rules = [Rule("past", each_row="t < now()"), Rule("many", table="count(t) > 9")]
    schema = Schema.from_arrow(table.schema).with_facts(rules=rules)

    def planned(now):
        workflow = Workflow(["t"] >> ops.Validate(schema, now=now))
        return workflow.fit_schema(Schema.from_arrow(table.schema))

    with pytest.warns(UserWarning, match="the rule `many` of the table is not checked across"):
        assert planned("2024-03-02").transform(table) == table
    schema = schema.with_facts(rules=rules[:1])
    planned("2024-02-29").save(tmp_path)
    with pytest.raises(ValidationError, match=r"custom\.past"):
        Workflow.load(tmp_path).transform(table)


@pytest.mark.slow
def test_workers_share_the_instant_and_the_distinct_counts(tmp_path):
    days = pa.array([0, 1, 2, 3], pa.date32())
    data = write(tmp_path, a={"t": days, "x": [1, 1, 2, 2]}, b={"t": days[1:], "x": [1, 3, 2]})
    rules = [
        Rule("past", each_row="t < now()"),
        Rule("days", table="count(DISTINCT t) = 1", group_by="x"),
    ]
    schema = Schema(["t", X], rules=rules)
    local = data.check(schema, now="1970-01-04")
    assert [error.rows for error in local.errors] == [0, 2]
    with Distributed(cluster_type="cpu", n_workers=2, threads_per_worker=1):
        assert data.check(schema, now="1970-01-04") == local


@pytest.mark.slow
def test_rules_load_no_pandas_and_a_schema_without_them_no_parser(tmp_path):
    write(tmp_path, a={"x": [1, 2], "s": ["a", "b"]})
    program = f"""
import sys
from merlin_io import Dataset
from merlin_schema import Rule, Schema, lint
data, schema = Dataset({str(tmp_path)!r}), Schema(["x", "s"])
assert data.check(schema).ok and lint(schema).ok
assert not [name for name in sys.modules if "sqlglot" in name or "expressions" in name]
table = Rule("t", table="max(s) = 'c' OR count(DISTINCT x) > avg(x)", group_by="s")
assert len(data.check(schema.with_facts(rules=[table, Rule("r", each_row="x > 1")])).errors) == 2
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
