import csv
import gzip
import io
import random
import subprocess
import sys
from datetime import date

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import csv as arrow_csv

from merlin_io.formats.reader import UnreadableFileError
from merlin_schema import limits

TYPES = {"id": "int32", "name": "string", "price": "float64"}
CLEAN = 'id,name,price\n1,Zoë,1234.5\n2,"Lee, A",0.25\n3,NA,\n'
TABLE = {"id": [1, 2, 3], "name": ["Zoë", "Lee, A", "NA"], "price": [1234.5, 0.25, None]}
ROWS = CLEAN.partition("\n")[2]
PAIR = {"id": "int64", "note": "string"}
LARGE = (2**22, 2**16)

SAME_TABLE = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{name: CLEAN.encode(name) for name in ("utf-16-le", "utf-16-be")},
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "tabs": "id\tname\tprice\n1\tZoë\t1234.5\n2\tLee, A\t0.25\n3\tNA\t\n",
    "bars": "id|name|price\n1|Zoë|1234.5\n2|Lee, A|0.25\n3|NA|\n",
    "hive": "id|name|price\n1|Zoë|1234.5\n2|Lee, A|0.25\n3|NA|\\N\n".replace("|", "\x01"),
    "decimal commas": "id;name;price\n1;Zoë;1.234,5\n2;Lee, A;0,25\n3;NA;\n",
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "sep line": "sep=^\nid^name^price\n1^Zoë^1234.5\n2^Lee, A^0.25\n3^NA^\n",
    "all quoted": '"id","name","price"\n"1","Zoë","1234.5"\n"2","Lee, A","0.25"\n"3","NA",""\n',
    "padded": 'id , name, price\n 1,  Zoë , 1234.5\n2, "Lee, A" ,0.25\n3, NA, \n',
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "separator rows": CLEAN + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": "id,name,price\n" + ROWS.replace("\n", ",\n"),
    "trailing separator in header": "id,name,price,\n" + ROWS,
    "title": "Sales; all shops\n\n" + CLEAN,
    "title from a sheet": "Sales,,\n,,\n" + CLEAN,
    "details": "Exported,2024-01-31\nBy,shop\n" + CLEAN,
    "comments": '# a 12" report\n# 1,2,3\n' + CLEAN,
    "commented header": "# " + CLEAN,
    "groups above the header": "Item,,Money\n" + CLEAN,
}


@pytest.mark.parametrize("types", [TYPES, None], ids=["declared", "inferred"])
@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(read_csv, form, types):
    result = read_csv(SAME_TABLE[form], types)
    assert (result.columns, result.faults) == (TABLE, [])


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "# no header\n" + ROWS,
        "1;Zoë;1234,5\n2;Lee, A;0,25\n3;NA;\n",
        ',id,name,price\n0,1,Zoë,1234.5\n5,2,"Lee, A",0.25\n6,3,NA,\n',
    ],
)
def test_the_schema_names_the_columns(read_csv, text):
    result = read_csv(text, TYPES)
    assert (result.columns, result.faults) == (TABLE, [])


def test_a_name_in_another_case_is_the_declared_name(read_csv):
    assert read_csv("Title\nID,Name,price\n" + ROWS, TYPES).columns == TABLE


NOTES = {"id": [1, 2, 3, 4], "note": ["a", "", None, 'b,"",c']}


@pytest.mark.parametrize(
    "write",
    [
        lambda table, path: arrow_csv.write_csv(table, path),
        lambda table, path: pl.from_arrow(table).write_csv(path),
        lambda table, path: duckdb.from_arrow(table).write_csv(str(path)),
    ],
    ids=["pyarrow", "polars", "duckdb"],
)
def test_empty_strings_and_nulls_come_back_apart(read_csv, tmp_path, write):
    write(pa.table(NOTES), tmp_path / "notes.csv")
    assert read_csv((tmp_path / "notes.csv").read_bytes(), PAIR).columns == NOTES


def test_empty_strings_among_untidy_records(read_csv):
    run = f'1,""\n2,\n3,{"x" * 300}\n' * 200
    result = read_csv(f'id,note\n{run}4\n5, "" \n6, \n"","a \\"b"\n{run}', PAIR, (2**22, 1000))
    notes = ["", None, "x" * 300] * 200
    assert result.columns["note"] == [*notes, "", None, 'a "b', *notes]
    assert (result.columns["id"][602], result.malformed_lines) == (None, [602])


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
def test_a_writer_that_quotes_everything_quotes_its_nulls(read_csv, quoting):
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows([("id", "note"), (1, "a"), (2, None)])
    assert read_csv(text.getvalue(), PAIR).columns["note"] == ["a", None]


def test_an_unquoted_numpy_array_does_not_make_nulls_strings(read_csv):
    assert read_csv('"id","note","x"\n1,"",[1 2]\n', PAIR).columns["note"] == [None]


@pytest.mark.parametrize("other", ["a", '"a"'])
def test_null_values_settle_a_quoted_empty_cell(read_csv, other):
    text = f'id,note\n1,{other}\n2,""\n'
    assert read_csv(text, PAIR, null_values=["NA"]).columns["note"] == ["a", ""]
    assert read_csv(text, PAIR, null_values=[""]).columns["note"] == ["a", None]


def test_an_index_that_may_be_data_is_kept(read_csv):
    assert read_csv(",id\nx,1\n", {"id": "int64"}).columns == {"Unnamed: 0": ["x"], "id": [1]}
    assert read_csv(",id\n7,1\n").columns == {"Unnamed: 0": [7], "id": [1]}


def test_options_replace_detection(read_csv):
    text = "a,b,c\nd,e,f\n1:Ж:1.234\n".encode("cp1251")
    stated = {"sep": ":", "encoding": "cp1251", "skip_lines": 2, "decimal": ",", "header": False}
    result = read_csv(text, names=["x", "y", "z"], **stated)
    assert (result.columns, result.lines) == ({"x": [1], "y": ["Ж"], "z": [1234]}, [3])
    assert read_csv("1,2\n3,4\n", header=True).columns == {"1": [3], "2": [4]}
    assert read_csv("a,b\n", header=False).columns == {"column_0": ["a"], "column_1": ["b"]}
    assert read_csv("a,b\n1,2\n", names=["x", "y"]).columns == {"x": [1], "y": [2]}


def test_headers_that_the_schema_does_not_know(read_csv):
    assert list(read_csv("a,b\n1,x\n", PAIR).columns) == ["a", "b"]
    assert list(read_csv("land,2023,2024\nx,1,2\n").columns) == ["land", "2023", "2024"]


def test_a_header_alone_is_a_table_without_rows(read_csv):
    result = read_csv("id,other\n", PAIR)
    assert (result.types, result.lines) == ({"id": pa.int64(), "other": pa.null()}, [])


def test_faults_have_their_physical_lines(read_csv):
    text = 'Title\n\nid,note\n1,"a\r\nb"\n\nx,c\n2\n3,d,e\n3.5,f\n4,g,\n5,h\n'
    result = read_csv(text, PAIR)
    assert result.columns == {"id": [1, None, None, 5], "note": ["a\r\nb", "c", "f", "h"]}
    assert result.unparsed == [(7, "id", "x"), (10, "id", "3.5")]
    assert result.malformed_lines == [8, 9, 11]
    assert (result.malformed[1].text, result.malformed[1].problem) == (
        "3,d,e",
        "it has 3 cells, not 2",
    )


@pytest.mark.parametrize("types", [PAIR, None])
def test_a_header_short_of_cells_is_not_taken_for_a_title(read_csv, types):
    assert read_csv("id,note\n1,a,b\n2,c,d\n", types).malformed_lines == [2, 3]


@pytest.mark.parametrize("rest", ["2,b\n3,c\n", '2,b\n3,"c"\n', '2,"b"\n3,"c"\n'])
def test_an_unclosed_quote_takes_only_its_own_line(read_csv, rest):
    result = read_csv('id,note\n1,"a\n' + rest, PAIR)
    assert (result.columns, result.malformed_lines) == ({"id": [2, 3], "note": ["b", "c"]}, [2])


def test_a_file_cut_inside_quotes(read_csv):
    result = read_csv('id,note\n1,a\n2,"up\ndo', PAIR)
    assert (result.columns["id"], result.malformed_lines) == ([1], [3, 4])


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ('id,note\n1,12" pipe\n', '12" pipe'),
        ('id,note\n1,"a ""b"""\n', 'a "b"'),
        ('id,note\n1,"a, \\"b\\""\n', 'a, "b"'),
        ('id,note\n1,"C:\\"\n', "C:\\"),
        ('id\tnote\n1\t"Hi" she said\n', '"Hi" she said'),
        ('id,note\n1," a "\n', " a "),
        ("id,note\n1,a\0\n", "a\0"),
    ],
)
def test_quotes_and_odd_characters_in_text(read_csv, text, note):
    assert read_csv(text, PAIR).columns == {"id": [1], "note": [note]}


def test_blank_lines_of_a_single_column_are_null_except_at_the_end(read_csv):
    result = read_csv('x\n\n1\n\n\n2\n""\n\n\n', {"x": "int64"}, sizes=(99, 1, 2, 3))
    assert result.columns == {"x": [None, 1, None, None, 2, None]}


def test_a_single_column_keeps_its_commas(read_csv):
    assert read_csv("x\n1,5\n2,5\n", {"x": "float64"}).columns == {"x": [1.5, 2.5]}


def test_quoted_line_breaks_at_any_block_size(read_csv):
    result = read_csv("id,note\n" + '7,"up\ndown"\n' * 20_000, PAIR, sizes=(2**22, 4099))
    assert result.columns == {"id": [7] * 20_000, "note": ["up\ndown"] * 20_000}
    assert (result.faults, result.lines[-1]) == ([], 40_000)


def test_rare_faults_in_a_large_block(read_csv):
    run = f'1,"{"x" * 200}\nb"\n' * 200
    text = f'id,note\n{run}2,12" c\n{run}3\n{run},\n4,"open\n{run}'
    result = read_csv(text, PAIR, sizes=(2**22, 1000))
    assert result.columns["id"] == [1] * 200 + [2] + [1] * 600
    assert (result.malformed_lines, result.lines[-1]) == ([803, 1205], 1604)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_of_the_wrong_width_keep_their_lines(read_csv, end):
    text = 'id,note\n1,"a,\n"\n2\n"x\ny",3,4\n,,\n5,""\n6\n7,b\n'.replace("\n", end)
    result = read_csv(text, PAIR)
    assert result.columns == {"id": [1, 5, 7], "note": ["a," + end, "", "b"]}
    assert (result.lines, result.malformed_lines) == ([2, 8, 10], [4, 5, 9])


def test_ids_never_pass_through_a_float(read_csv):
    assert read_csv("k,id\n1,9007199254740993\n2,\n").columns["id"] == [2**53 + 1, None]


def test_arrows_own_leniency_does_not_show(read_csv):
    text = "i,f\n0xFFFFFFFFFFFFFFFF,0.5\n1,1e39\n"
    result = read_csv(text, {"i": "int64", "f": "float32"}, sizes=(99, 1))
    assert result.unparsed == [(2, "i", "0xFFFFFFFFFFFFFFFF"), (3, "f", "1e39")]


FILLER = "x" * 1000  # Puts what follows a thousand such rows beyond what detection reads first.


def test_a_late_cell_never_gets_misread_by_an_inferred_type(read_csv):
    text = "a,b,c\n" + f"1,2,{FILLER}\n" * 300 + "007,2.5,x\n"
    assert read_csv(text, sizes=LARGE).unparsed == [(302, "a", "007"), (302, "b", "2.5")]
    for result in (
        read_csv(text, sizes=LARGE, whole=True),
        read_csv(text, dict.fromkeys("ab"), LARGE),
    ):
        assert (result.columns["a"][-1], result.columns["b"][-1], result.faults) == ("007", 2.5, [])


def test_a_late_cell_settles_the_early_ones(read_csv):
    text = "day;x;c\n" + f"01/02/2024;1.234;{FILLER}\n" * 300 + "13/02/2024;0,5;x\n"
    result = read_csv(text, {"day": "date", "x": "float64"}, sizes=LARGE)
    assert (result.columns["day"][0], result.columns["x"][0]) == (date(2024, 2, 1), 1234)


def test_another_column_settles_the_decimal_mark(read_csv):
    assert read_csv("n;x\n1.200;0,5\n", {"n": "int64"}).columns == {"n": [1200], "x": [0.5]}


def test_a_windows_encoding_that_shows_late(read_csv):
    text = "id,note\n" + f"1,{FILLER}\n" * 1100 + "2,café €\n"
    assert read_csv(text.encode("cp1252"), PAIR, LARGE).columns["note"][-1] == "café €"


@pytest.mark.parametrize(
    ("content", "types", "message"),
    [
        ("", PAIR, "is empty"),
        ("\ufeff \n\n", PAIR, "is empty"),
        (random.Random(0).randbytes(3000), PAIR, "binary data"),
        (bytes(500), PAIR, "binary data"),
        ("id,note\n1,Привет\n".encode("cp1251"), PAIR, "line 2 .*--encoding"),
        ("id,note\n1,日本語\n".encode("shift_jis"), PAIR, "line 2 .*--encoding"),
        ("id,note\n1,Łódź mały\n".encode("cp1250"), PAIR, "line 2 .*--encoding"),
        ("id,note\n1,Renée\n".encode("mac_roman"), PAIR, "line 2 .*--encoding"),
        ("id,note\n1,é\n".encode() + b"2,\xe9\n", PAIR, "line 3 has the bytes e9"),
        (CLEAN.encode("utf-16")[:-1], TYPES, "not utf-16-le: line 4"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], TYPES, "cut short"),
        ("1,2\n3,4\n", None, "line 1.*header or a row.*--no-header"),
        ("a,b\nc,d\n", {"x": "string", "y": "string"}, "header or a row"),
        ("0,1\n5,6\n", PAIR, "header or a row"),
        ("1,a\n2,b\nid,note\n", PAIR, "line 1 looks like a row.*--skip-lines 2"),
        ("1,2,3\n", PAIR, "3 cells.*2 names.*--names"),
        ('"id,note\n1,a\n', PAIR, "line 1 has an unmatched quote"),
        ("d\n01/01/2024\n01/02/2024\n", {"d": "date"}, "line 3: '01/02/2024'.*--date-format"),
        ("d\n01/02/2024\n", None, "line 2: '01/02/2024'.*--date-format"),
        ("a;x\n1;5\n2;1.234\n", {"x": "float64"}, "line 3: '1.234'.*--decimal"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_refusals_name_their_cause(read_csv, content, types, message):
    with pytest.raises(UnreadableFileError, match=message):
        read_csv(content, types)


@pytest.mark.parametrize("row", ["x" * 5000, '"' + "x\n" * 2500], ids=["bare", "quoted"])
def test_a_row_past_the_limit_is_refused(read_csv, monkeypatch, row):
    monkeypatch.setattr(limits, "MAX_TEXT_ROW_BYTES", 4096)
    with pytest.raises(UnreadableFileError, match="row at line 3 is longer than the limit"):
        read_csv(f"id,note\n1,a\n2,{row}\n3,b\n", PAIR, sizes=[64])


def test_too_many_columns_are_refused(read_csv, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
    with pytest.raises(UnreadableFileError, match="more than 2 columns"):
        read_csv("a,b,c,d\n1,2,3,4\n")


SEEDED = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@SEEDED
@given(
    st.lists(st.text('a,;" \n\ré\\', max_size=6), max_size=8),
    st.sampled_from(",;\t"),
    st.integers(1, 40),
)
def test_what_pythons_writer_quotes_comes_back(read_csv, notes, sep, size):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("id", "note"), *enumerate(notes)])
    result = read_csv(text.getvalue(), PAIR, sizes=(2**20, size))
    assert (result.columns["note"], result.faults) == ([note or None for note in notes], [])


@SEEDED
@given(st.text('1a,,"" \n\n\r\\', max_size=40), st.integers(1, 20))
def test_no_line_of_any_text_is_lost(read_csv, body, size):
    result = read_csv(
        "id,note\n" + body, PAIR, sizes=(2**20, size), sep=",", skip_lines=0, header=True
    )
    starts = sorted(result.lines + result.malformed_lines)
    lines = dict(enumerate(body.splitlines(), 2))
    for line, text in lines.items():
        if text.strip(", ") and line not in starts:
            assert '"' in lines[max(start for start in starts if start < line)]


def test_a_clean_file_does_not_load_pandas(text_file):
    file = text_file("id,x,day,note,other\n1,0.5,2024-01-31,a,1\n2.0,,,,b\n")
    script = """
import sys
from merlin_io.formats.text.delimited import DataFile, DelimitedReader, ColumnSchema, Schema
types = dict(id="int8", x="float32", day="date", note="string")
schema = Schema([ColumnSchema(name, dtype=dtype) for name, dtype in types.items()])
reader = DelimitedReader(DataFile(sys.argv[1], '', 0), schema)
print([b.table.num_rows for b in reader.blocks(reader.arrow_schema.names)], "pandas" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, file.path], text=True).strip()
        == "[2] False"
    )
