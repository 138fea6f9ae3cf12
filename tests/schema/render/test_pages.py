import datetime
import re
from decimal import Decimal
from html import unescape

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, diff, drift
from merlin_schema.profiling import profile
from merlin_schema.report import Bin, Coverage, Distance, Example, Finding, Report
from merlin_schema.shares import share_text


def words(page):
    """The text of a page's body, with `|` where its tags were."""
    body = page[page.index("<body>") : page.index("<script>")]
    return unescape(re.sub(r"(\s*<[^>]*>\s*)+", "|", body))


def test_the_verdict_comes_first_and_then_the_worst_columns():
    report = Report(
        rows=10,
        waived=(Finding("value.min", "waived"),),
        warnings=(Finding("column.undeclared", "odd"), Finding("value.nan", "bad")),
        errors=(Finding("value.max", "bad", rows=9, examples=(Example("a.csv", 2, "7"),)),),
        unchecked=(Finding("file.unreadable"),),
        coverage=Coverage(2),
    )
    page = report.to_html()
    assert re.findall("<h[13].*?>(.*?)<", page) == [
        *("Could not check", "Whole table", "bad", "odd", "waived")
    ]
    assert "|1 unchecked|1 error|2 warnings|1 waived|Checked 10 rows in 2 files.|" in words(page)
    assert "|7|a.csv, row 2|and 8 more rows|warning|value.nan|" in words(page)


def test_a_pass_without_data_says_so():
    assert "|Passed|This verdict is on schemas alone.|" in words(Report().to_html())


def test_bars_show_the_values_that_moved_most_and_the_table_shows_all():
    bins = (*(Bin(f"v{i}", 0.1, 0.1) for i in range(8)), Bin("old", 0.2, 0), Bin("", 0, 0.2))
    text = words(Report(distances=(Distance("drift.l_infinity", "a", 0.2, 0.3, bins),)).to_html())
    chart, table = text.split("As a table")
    assert '|old|20% → 0%|""|0% → 20%|' in chart
    assert "v7" not in chart
    assert "|v7|10%|10%|" in table


def test_a_histogram_is_drawn_to_one_scale():
    shares = [(0.8, 0.2), (0.2, 0), (0, 0.8), *[(0, 0)] * 5]
    bins = tuple(Bin(f"{i} to {i + 1}", *pair) for i, pair in enumerate(shares))
    page = Report(distances=(Distance("drift.jensen_shannon", "a", 0.5, None, bins),)).to_html()
    base, current = re.findall(' d="(.*?)"', page)
    assert re.findall(r"V(\d+)h", base) == ["0", "75", *["100"] * 6]
    assert "|0.5|no limit|0|4|8|" in words(page)
    assert re.findall(r"M(\d+) 100V(\d+)", current) == [("2", "75"), ("22", "0")]


def test_a_drift_lists_what_moved_and_draws_each_kind_of_column():
    base = pa.table({"os": ["a"] * 900 + ["b"] * 100, "x": np.arange(1000.0)})
    current = pa.table({"os": ["a"] * 100 + ["b"] * 900, "x": np.arange(1000.0)})
    page = drift(base, current).to_html()
    assert "|drift|Dark theme|Passed|1 warning|Compared 2 columns.|" in words(page)
    assert re.search(r'\|Moved\|"[ab]" went from [^|]+\|"[ab]" went from [^|]+\|Help', words(page))
    assert "|L-infinity|0.8|over limit" in words(page)
    assert page.count('<ul class="bars"') == page.count('<svg class="histogram"') == 1


def test_a_value_that_looks_like_a_move_stays_one_item():
    page = drift({"x": ["1%, 2%"] * 900}, {"x": ["b went from"] * 900}).to_html()
    moved = '|Moved|"b went from" went from 0% to 100%|"1%, 2%" went from 100% to 0%|Help'
    assert moved in words(page)
    assert page.count("went from 0% to 100%") == 1


def test_a_diff_says_whom_each_change_breaks():
    text = words(diff(Schema([ColumnSchema("a")]), Schema()).to_html())
    assert "|diff|Dark theme|Failed|" in text
    assert "|a|error|change.column_removed|breaks code|breaks model|" in text


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 1e-9, 0.25, 1 - 1e-9, 1, -0.05, 0.0012, 12345]
    texts = ["0%", "<0.01%", "25%", ">99.9%", "100%", "-5%", "0.12%", "1,234,500%"]
    assert list(map(share_text, shares)) == texts


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (pa.array([1.5, None, np.nan, -np.inf]), "|nulls|25%|distinct|1|median|1.5|"),
        (pa.array([np.nan, np.inf]), "|NaN|1|infinite|1|"),
        (pa.array(np.linspace(1000, 1000.009, 10)), "|1,000|1,000.0045|1,000.009|"),
        (pa.array(np.linspace(-1, 1, 10) * 1e308), "|-1e+308|0|1e+308|"),
        (pa.array(np.arange(10, dtype="float16")), "|0|4.5|9|"),
        (pa.array([2**64 - 1], pa.uint64()), "|18,446,744,073,709,551,615|100%|"),
        (pa.array([Decimal("1.10"), Decimal("2.25")]), "|1.10|50%|"),
        (pa.array([True, True, False, True]), "|true|75%|false|25%|"),
        (pa.array(["", "abc"]), '|length|0 to 3|""|50%|'),
        (pa.array([b"\xff"]), r"|b'\xff'|100%|"),
        (pa.array([0], pa.timestamp("s", "Asia/Tokyo")), "|1970-01-01 00:00:00 UTC|100%|"),
        (pa.array([1], pa.timestamp("ns")), "|1970-01-01T00:00:00.000000001|100%|"),
        (pa.array([datetime.date(2024, 2, 29)]), "|2024-02-29|100%|"),
        (
            pa.array([[[1], [None, 2]], []]),
            "|null elements|1|list length|0 to 2|list length|1 to 2|",
        ),
        (pa.array([{"b": [1]}]), "|a.b|list<int64>|"),
        (pa.array(range(5000)), "|distinct|≈"),
        (pa.nulls(2), "|nulls|100%|distinct|0|"),
        (pa.array([], pa.int8()), "|0 rows, 1 column|"),
    ],
)
def test_a_profile_shows_every_kind_of_column(values, shown):
    assert shown in words(profile(pa.table({"a": values})).to_html())


def test_a_page_from_python_shows_no_password():
    page = profile({"source": np.array(["ftp://me:s3cr3t@127.0.0.1/a"])}).to_html()
    assert "ftp://127.0.0.1/a" in page
    assert "s3cr3t" not in page
