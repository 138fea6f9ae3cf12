"""Files, filtered files, memory and a cluster give the same findings."""

import random

import fsspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset, Distributed, Serial
from merlin_io.tables import files
from merlin_schema import ColumnSchema, Rule, Schema, check

KEEP_ALL = [("n", ">=", 0)]
NUMBERED = ColumnSchema("n", dtype="int64")
RULES = [
    Rule("ranges", each_row="n + x < 120"),
    Rule("selected", each_row="x // len(l) > 5", where="n > 20"),
    Rule("footer", table="max(n) < min(x) OR count(x) = count(*)"),
    Rule("floats", table="sum(x / 7) + avg(sqrt(x)) + stddev(ln(n + 1)) < 0", where="n > 9"),
    Rule("groups", table="count(DISTINCT x) < 3 AND max(x / 3) < 30", group_by="s"),
]


def random_case(seed):
    draw = random.Random(seed)
    rows = draw.randint(1, 60)

    def cells(make):
        nulls = draw.choice([0, 0, 0.2])
        return [None if draw.random() < nulls else make() for _ in range(rows)]

    def some(**facts):
        return {name: value for name, value in facts.items() if draw.random() < 0.4}

    table = pa.table(
        {
            "n": range(rows),
            "x": pa.array(cells(lambda: draw.randint(0, 99)), pa.int64()),
            "s": pa.array(cells(lambda: draw.choice(["a", "bb", "ccc"])), pa.string()),
            "l": pa.array(cells(lambda: [1, 5, 9][: draw.randint(0, 3)]), pa.list_(pa.int64())),
        }
    )
    share = {"min_non_null_fraction": draw.choice([0.5, 0.9, 1])}
    columns = [
        ColumnSchema("x", dtype="int64", **some(min=5, max=95, unique=True, **share)),
        ColumnSchema("s", dtype="string", **some(allowed_values=["a", "bb"], max_distinct=2)),
        ColumnSchema("l", dtype="int64", dims=(None, (0, draw.randint(2, 3))), **some(max=8)),
    ]
    keys = some(unique_keys=[["x", "s"]], min_rows=20)
    return (
        table,
        Schema([NUMBERED, *columns], rules=draw.sample(RULES, 0 if seed % 5 else 3), **keys),
        draw,
    )


def findings(report, row_of=lambda example: example.row):
    """Each finding's rule, column, count and example rows, and the values of aggregates."""
    messages = [f.message for f in report.errors if f.rule.startswith("custom.")]
    return (
        report.rows,
        messages,
        [
            (
                f.rule,
                f.column,
                f.rows,
                [(row_of(e), e.value) for e in f.examples if e.row is not None],
            )
            for f in (*report.errors, *report.warnings, *report.unchecked)
        ],
    )


def hold_to_one_answer(seed, folder):
    table, schema, draw = random_case(seed)
    cut, folder = draw.randint(0, len(table)), folder / str(seed)
    folder.mkdir()
    for name, part in (("a", table[:cut]), ("b", table[cut:])):
        pq.write_table(part, folder / f"{name}.parquet", row_group_size=draw.randint(1, 20))

    def in_table(example):
        return example.row + cut * example.file.endswith("b.parquet")

    expected = findings(check(table, schema))
    assert findings(Dataset(table, npartitions=3).check(schema)) == expected
    assert findings(Dataset(Dataset(folder, part_size=200)).check(schema)) == expected
    for filters in (None, KEEP_ALL):
        assert findings(Dataset(folder, filters=filters).check(schema), in_table) == expected

    # A filter that leaves rows out gives the findings of those that stay, at their true rows.
    name, limit = draw.choice(["n", "x"]), draw.randint(0, 60)
    kept = table.filter(pc.greater(table[name], limit))
    expected = findings(check(kept, schema), lambda example: kept["n"][example.row].as_py())
    for scan in (False, True):
        report = Dataset(folder, filters=[(name, ">", limit)]).check(schema, scan=scan)
        assert findings(report, in_table) == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_on_threads(seed, tmp_path):
    hold_to_one_answer(seed, tmp_path)


def test_in_the_calling_thread(tmp_path):
    with Serial():
        for seed in range(5):
            hold_to_one_answer(seed, tmp_path)


@pytest.mark.slow
def test_on_a_cluster(tmp_path):
    with Distributed(cluster_type="cpu", n_workers=2, threads_per_worker=1):
        for seed in range(12):
            hold_to_one_answer(seed, tmp_path)


def test_a_filter_that_keeps_every_row_gives_the_report_of_the_unfiltered_check(tmp_path):
    schema = Schema([NUMBERED, ColumnSchema("x", dtype="int64", max=9, nullable=False)])
    table = pa.table({"n": [0, 1, 2, 3], "x": [1, 2, 3, 40]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    (tmp_path / "b.csv").write_text("n,x\n4,1\n\n5,oops\n6,70\n7,1,1\n")
    (tmp_path / "c.parquet").write_bytes(b"PAR1 and no more")
    reports, ends = [], []
    for filters in (None, KEEP_ALL):
        calls = []
        data = Dataset(sorted(tmp_path.iterdir()), filters=filters)
        reports.append(data.check(schema, progress=lambda *both, to=calls: to.append(both)))
        ends.append(calls[-1])
    assert reports[0] == reports[1]
    assert ends == [(sum(path.stat().st_size for path in tmp_path.iterdir()),) * 2] * 2
    assert reports[0].coverage.chunks_proved == 3
    assert [finding.rule for finding in reports[0].unchecked] == ["file.unreadable"]
    lines = {f.rule: [example.line for example in f.examples] for f in reports[0].errors}
    assert (lines["value.parse"], lines["value.max"]) == ([4], [None, 5])


def test_a_row_whose_filtered_cell_does_not_parse_is_reported(tmp_path):
    (path := tmp_path / "a.csv").write_text("n,x\n1,oops\nmany,2\n5,3\n")
    schema = Schema([NUMBERED, ColumnSchema("x", dtype="int64")])
    data = Dataset(path, schema=schema, filters=[("n", ">", 2)])
    assert [(f.rule, f.column, f.examples[0].line) for f in data.check().errors] == [
        ("value.parse", "n", 3)
    ]
    with pytest.raises(ValueError, match="line 3: 'many'"):
        data.to_arrow(["x"])


def test_files_that_their_folders_rule_out_are_not_checked(tmp_path):
    for day, table in enumerate([pa.table({"old": [1]}), pa.table({"n": [1]})]):
        (tmp_path / f"day={day}").mkdir()
        pq.write_table(table, tmp_path / f"day={day}" / "a.parquet")
    schema = Schema([NUMBERED, ColumnSchema("day", dtype="int64")])
    report = Dataset(tmp_path, filters=[("day", "==", 1)]).check(schema)
    assert (report.ok, report.warnings, report.rows, report.coverage.files) == (True, (), 1, 1)
    with pytest.raises(ValueError, match="no such column"):
        Dataset(tmp_path, filters=[("dya", "==", 1)]).check(schema)


def test_a_filtered_quarantine_names_the_true_file_and_row(tmp_path):
    table = pa.table({"n": range(6), "x": [7, 50, 7, 1, 50, 7]})
    pq.write_table(table, path := tmp_path / "a.parquet", row_group_size=4)
    schema = Schema([NUMBERED, ColumnSchema("x", dtype="int64", max=9, unique=True)])
    Dataset(path, filters=[("n", ">", 1)]).quarantine(out := tmp_path / "out", schema)
    invalid = pq.read_table(out / "invalid").to_pydict()
    assert (invalid["quarantine_row"], set(invalid["quarantine_file"])) == ([4, 5], {str(path)})
    assert invalid["quarantine_rules"] == [["value.max:x"], ["value.unique:x"]]
    assert pq.read_table(out / "valid")["n"].to_pylist() == [2, 3]


def test_a_stream_that_can_be_taken_only_once_gives_its_rows():
    class Once:
        """As deltalake's scan is: nothing can be asked of it afterwards."""

        is_open = True

        @property
        def schema(self):
            if not self.is_open:
                raise OSError("Stream already closed.")

        def __arrow_c_stream__(self, requested_schema=None):
            assert self.is_open
            self.is_open = False
            return pa.table({"n": [1, 2]}).__arrow_c_stream__()

    data = Dataset(Once())
    assert (data.to_arrow()["n"].to_pylist(), data.check(Schema([NUMBERED])).ok) == ([1, 2], True)


def test_a_bad_cell_does_not_outweigh_another_condition(tmp_path):
    (path := tmp_path / "a.csv").write_text("n,x\n1,5\n2,oops\n")
    schema = Schema([NUMBERED, ColumnSchema("x", dtype="int64")])
    data = Dataset(path, schema=schema, filters=[("n", "==", 1), ("x", ">", 0)])
    assert (data.check().ok, data.to_arrow()["x"].to_pylist()) == (True, [5])


def test_a_damaged_file_counts_only_where_the_filter_looks(tmp_path):
    for day in range(3):
        (tmp_path / f"day={day}").mkdir()
    pq.write_table(pa.table({"n": [1]}), tmp_path / "day=0" / "a.parquet")
    pq.write_table(pa.table({"old": [1]}), tmp_path / "day=1" / "a.parquet")
    (tmp_path / "day=2" / "a.parquet").write_bytes(b"PAR1 and no more")
    schema = Schema([NUMBERED, ColumnSchema("day", dtype="int64")])
    data = Dataset(tmp_path, schema=schema, filters=[("day", "==", 0)])
    assert (data.check().ok, data.to_arrow().to_pylist()) == (True, [{"n": 1, "day": 0}])
    data = Dataset(tmp_path, schema=schema, filters=[("day", "!=", 1)])
    assert [finding.rule for finding in data.check().unchecked] == ["file.unreadable"]
    with pytest.raises(ValueError, match=r"^cannot read .*day=2.*: the Parquet file is cut short"):
        data.to_arrow()


def test_a_file_that_fails_to_open_once_is_not_read_without_its_filter(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("n\n1\n9\n")
    failures, open_reader = [TimeoutError("the store is busy")], files.open_reader

    def flaky(file, options):
        if failures and file.name.endswith("b.csv"):
            raise failures.pop()
        return open_reader(file, options)

    monkeypatch.setattr(files, "open_reader", flaky)
    report = Dataset(tmp_path, filters=[("n", "<", 5)]).check(Schema([NUMBERED.with_facts(max=5)]))
    assert (report.errors, report.rows) == ((), 1)
    assert "the store is busy" in report.unchecked[0].message


def test_a_replaced_file_is_noticed_even_if_its_old_footer_rules_it_out(tmp_path):
    url = f"memory://{tmp_path}/a.parquet"
    pq.write_table(pa.table({"n": [1]}), url, filesystem=fsspec.filesystem("memory"))
    data = Dataset(url, schema=Schema([NUMBERED]), filters=[("n", ">", 5)])
    assert data.num_rows == 0
    pq.write_table(pa.table({"n": [1, 9]}), url, filesystem=fsspec.filesystem("memory"))
    assert "open the data again" in data.check().unchecked[0].message


def test_a_quarantine_keeps_a_row_whose_unchecked_cell_does_not_parse(tmp_path):
    (path := tmp_path / "a.csv").write_text("n,x\n1,5\n2,oops\n")
    schema = Schema([NUMBERED, ColumnSchema("x", dtype="int64", deprecated=True)])
    Dataset(path).quarantine(out := tmp_path / "out", schema)
    assert [pq.read_table(out / kind)["n"].to_pylist() for kind in ("valid", "invalid")] == [
        [1],
        [2],
    ]


def test_a_count_that_cannot_fail_needs_no_comparable_values():
    column = ColumnSchema("s", dtype="struct", min_distinct=0)
    assert check(pa.table({"s": [{"a": 1}]}), Schema([column])).ok
