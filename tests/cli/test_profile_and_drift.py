from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_schema import Profile

LIMITS = 'column {\n  name: "device"\n  drift { l_infinity: 0.1 }\n  skew { l_infinity: 0.9 }\n}\n'


@pytest.fixture(autouse=True)
def days(folder):
    for name, phones in {"monday": 150, "tuesday": 30}.items():
        devices = ["phone"] * phones + ["<tv>"] * (200 - phones)
        pq.write_table(pa.table({"device": devices}), folder / f"{name}.parquet")
    (folder / "limits.pbtxt").write_text(LIMITS)


def test_a_profile_is_shown_saved_and_added_up(run):
    result = run("profile monday.parquet -o monday.pb")
    assert (result.status, result.err) == (0, "Saved the profile to monday.pb.\n")
    assert result.out == f"{Profile.load('monday.pb')}\n" == run("profile monday.pb").out
    both = run("profile monday.pb tuesday.parquet -o monday.pb --format json").json
    assert both["columns"][0]["frequent"][0] == {"value": "<tv>", "count": 220}
    assert Profile.load("monday.pb").rows == both["rows"] == 400
    assert "&lt;tv&gt;" in run("profile monday.pb --format html").out


def test_where_is_never_passed_over_in_silence_for_a_saved_profile(run):
    run("profile monday.parquet -o monday.pb")
    where = "--where", "device = 'phone'"
    for line in "profile monday.pb", "infer monday.pb", "drift monday.parquet monday.pb":
        result = run(line, *where)
        assert (result.status, "no rows for --where" in result.err) == (2, True), line
    assert "--where did not filter it" in run("drift monday.pb tuesday.parquet", *where).out


def test_a_filter_that_is_wrong_or_leaves_no_row_is_named(run):
    check = "validate limits.pbtxt --data monday.parquet --where"
    for line in "profile monday.parquet --where", check:
        result = run(line, "nope=1")
        assert (result.status, result.err.splitlines()[1:]) == (2, ["nope=1", "^^^^"])
    assert run(check, "nope = = 1").err.splitlines()[1] == "nope = = 1"
    assert "no row passes the filter" in run(check, "device = 'car'").out


def test_reading_flags_reach_text_files(run, folder):
    (folder / "prices.csv").write_text("1,5\n2,5\n")
    result = run("profile prices.csv --sep ; --decimal , --no-header --names price --format json")
    assert result.json["columns"][0]["mean"] == 2


def test_other_files_are_not_overwritten_unasked(run, folder):
    for target in "limits.pbtxt", "monday.parquet", ".":
        assert run("profile monday.parquet -o", target).status == 2
    assert run("profile monday.parquet -o new.pb --output new.pb").status == 2
    assert (folder / "limits.pbtxt").read_text() == LIMITS
    assert run("profile monday.parquet -o limits.pbtxt --force").status == 0
    assert Profile.load("limits.pbtxt").rows == 200


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_credentials_in_data_are_not_shown(run, form):
    url = "s3://u:hunter2@b/"
    pq.write_table(pa.table({url: [url] * 2}), "urls.parquet")
    shown = run("profile urls.parquet --format", form).out
    assert "s3://b/" in shown
    assert "hunter2" not in shown


def test_drift_gives_warnings_without_limits_and_errors_with_them(run):
    run("profile monday.parquet -o monday.pb")
    assert run("drift monday.pb monday.parquet --fail-on-warning").status == 0
    line = "drift monday.pb tuesday.parquet"
    result = run(line, "--format", "json")
    assert (result.status, result.named("warnings")) == (0, [("drift.l_infinity", "device")])
    assert run(line, "--fail-on-warning").status == 1
    result = run(line := f"{line} --schema limits.pbtxt")
    assert result.status == 1
    assert '"<tv>" went from 25% to 85%' in result.out
    assert "limits.pbtxt:3\n          | drift { l_infinity: 0.1 }" in result.out
    assert (
        run(line, "--skew").status == run(line, "--ignore", "drift.l_infinity:device").status == 0
    )
    for form in "junit", "github", "html":
        assert "drift.l_infinity" in run(line, "--format", form).out


def test_bad_input_is_status_2_with_its_cause(run, folder):
    run("profile monday.parquet -o monday.pb")
    (folder / "cut.pb").write_bytes((folder / "monday.pb").read_bytes()[:-9])
    (folder / "cut.parquet").write_bytes((folder / "monday.parquet").read_bytes()[:-9])
    (folder / "broken.pbtxt").write_text("column {")
    pq.write_table(pa.table({"device": [[1]]}), "lists.parquet")
    for line, cause in {
        "profile nowhere -o new.pb": "nowhere does not exist",
        "profile cut.parquet": "cut.parquet",
        "profile monday.pb lists.parquet": "is string and list<int64>",
        "profile monday.parquet lists.parquet": "lists.parquet",
        "drift cut.pb monday.pb": "cut.pb is damaged",
        "drift monday.pb monday.pb --schema broken.pbtxt": "broken.pbtxt:1",
        "drift monday.pb lists.parquet --schema limits.pbtxt --ignore drift.rows": "unchecked[",
    }.items():
        result = run(line)
        assert (result.status, cause in result.out + result.err) == (2, True), result
    assert not (folder / "new.pb").exists()


def test_on_s3_and_a_cluster(run, s3, cluster):
    options = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    s3.filesystem.put_file("monday.parquet", f"{s3.url}/monday/0.parquet")
    saving = f"profile {s3.url}/monday -o {s3.url}/monday.pb"
    assert run(saving, *options).status == 0
    assert run(f"profile monday.parquet -o {s3.url}/monday/0.parquet", *options).status == 2
    line = f"drift {s3.url}/monday.pb tuesday.parquet --scheduler {cluster.scheduler_address}"
    result = run(line, "--format", "json", *options)
    assert (result.json["rows"], len(result.json["warnings"])) == (200, 1)


def test_drift_parses_text_as_the_types_of_its_schema(run, folder):
    def changed_types(sides):
        warnings = run(f"drift {sides} --schema zips.pbtxt --format json").json["warnings"]
        return [warning["column"] for warning in warnings if warning["rule"] == "drift.type"]

    (folder / "zips.pbtxt").write_text(
        'column { name: "zip" dtype: "string" } column { name: "n" dtype: "int32" }'
    )
    for name, row in {"a": "10001,1,1", "b": "02134,2,1", "c": "94105,many,x"}.items():
        (folder / f"{name}.csv").write_text(f"zip,n,other\n{row}\n")
    assert changed_types("a.csv b.csv") == []
    assert changed_types("b.csv c.csv") == ["n", "other"]
    run("profile a.csv -o a.pb")
    assert changed_types("a.pb a.csv") == []
    run("profile a.csv --dtypes zip=string -o a.pb")
    assert changed_types("a.pb b.csv") == []


def test_by_names_the_segment_and_needs_rows(run):
    for name, price in ("was", 1), ("now", 9):
        rows = [f"s{n % 25},{price if n % 25 == 7 else n % 3}\n" for n in range(5000)]
        Path(f"{name}.csv").write_text("shop,price\n" + "".join(rows))
    result = run("drift was.csv now.csv --by shop")
    assert 'where shop = "s7", the Jensen-Shannon divergence of `price`' in result.out
    assert "Also compared 25 segments of `shop`." in result.out
    assert (
        "price where shop = &quot;s7&quot;"
        in run("drift was.csv now.csv --by shop --format junit").out
    )
    run("profile was.csv -o was.pb")
    result = run("drift was.pb now.csv --by shop --format json")
    assert (result.status, result.named("unchecked")) == (2, [("drift.not_compared", "shop")])
    assert (result.json["run"]["base"], result.json["run"]["data"]) == (["was.pb"], ["now.csv"])
