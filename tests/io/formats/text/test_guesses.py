"""A guess about a text file never costs a row without a word."""

import gzip
import warnings

import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema

TAGS = Schema([ColumnSchema("tag", dtype="string"), ColumnSchema("n", dtype="int64", max=10)])


@pytest.fixture
def file(tmp_path):
    def write(text, name="a.csv"):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


def loaded(path, **options):
    """Return the columns, and what reading them warns of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        columns = Dataset(path, **options).to_arrow().to_pydict()
    return columns, "\n".join(str(warning.message) for warning in caught)


def rules(findings):
    return [finding.rule for finding in findings]


@pytest.mark.parametrize("options", [{"header": False}, {"names": ["tag", "n"]}, {}])
@pytest.mark.parametrize("mark", ["#", "//", "# "])
def test_rows_that_start_like_comments_are_rows(file, mark, options):
    path = file("#sale,12\n#new,7\nshoes,3\n#vip,4\n".replace("#", mark))
    report = Dataset(path, **options).check(TAGS)
    assert (report.rows, rules(report.errors), report.warnings) == (4, ["value.max"], ())


@pytest.mark.parametrize(
    ("text", "first"),
    [("#a\n#b\nc\n", ["#a", "#b", "c"]), ("# made today\n#a,1\nb,2\n", ["#a", "b"])],
)
def test_a_comment_is_a_line_that_cannot_be_a_row(file, text, first):
    columns, said = loaded(file(text), header=False)
    assert (columns["column_0"], said) == (first, "")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("#sale,12\ntag,n\na,1\n", {}),
        ("# made today, by me\ntag,n\na,1\n", {}),
        ("ann,,x\nname,drink,n\nbob,tea,1\n", {}),
        ("ann,,\nbob,tea,x\ncy,jam,y\n", {}),
        ("a,b\nx,y,z\np,q,r\n", {}),
        ("name\nLee, A\nKim, B\nOh, C\n", {}),
        ("#a\nb\nc\n", {}),
        ("#a,1,9\nb,2\nc,3\n", {"header": False}),
        ("ann\nTag\nbob\n", {"schema": Schema(["tag"])}),
    ],
)
def test_a_skipped_line_that_could_be_a_header_or_a_row_is_named(file, text, options):
    assert "line 1: " in (said := loaded(file(text), **options)[1])
    assert "skip_lines=0" in said


@pytest.mark.parametrize("top", ["Sales\n\n", "# made today\n", "# a, b, c\n"])
def test_a_plain_title_is_skipped_quietly(file, top):
    assert loaded(file(top + "tag,n\na,1\n")) == ({"tag": ["a"], "n": [1]}, "")


def test_a_line_of_bare_separators_is_named(file):
    path = file("tag,n\na,1\n,\nb,2\n,\n")
    (warning,) = Dataset(path).check(TAGS).warnings
    assert (warning.rule, [e.line for e in warning.examples]) == ("row.skipped", [3, 5])
    assert "line 3" in loaded(path)[1]


@pytest.mark.parametrize("sep", ["\t", ";", "|"])
def test_a_file_has_one_decimal_mark(file, sep):
    path = file("x ids\n0.5 23\n0.5 3,10\n1.5 3,1\n".replace(" ", sep))
    assert loaded(path)[0] == {"x": [0.5, 0.5, 1.5], "ids": ["23", "3,10", "3,1"]}
    floats = Schema([ColumnSchema(name, dtype="float64") for name in ("x", "ids")])
    assert [(f.rule, f.column) for f in Dataset(path).check(floats).errors] == [
        ("value.parse", "ids")
    ]


@pytest.mark.parametrize(
    ("text", "options", "row"),
    [
        ("a;b;v\n0,5;1,5;1.10\n", {}, [0.5, 1.5, "1.10"]),
        ("a\tv\n0,5\t1.10\n", {"dtypes": {"a": "float64"}}, [0.5, "1.10"]),
        ("a\tids\n1.234\t3,1\n2.345\t3,1,2\n", {}, [1.234, "3,1"]),
    ],
)
def test_which_columns_choose_the_decimal_mark(file, text, options, row):
    assert [cells[0] for cells in loaded(file(text), **options)[0].values()] == row


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("ann,tea\nbob,jam\nann,jam\n", {}),
        pytest.param("ann,tea\n" + "bob,jam\n" * 500 + "cy,tea\n", {}, id="recurs late"),
        ("u17,tea\nu20,jam\n", {}),
        ("68fd1e64,tea\n05db9164,jam\n", {}),
        ("ann@a.org\nbob@b.org\n", {}),
        ("ann,NA\nbob,3\n", {}),
        ("ann,x,\nbob,y,3\n", {}),
        ("2019,2020\n2021,2018\n", {}),
        ("ann,unknown\nbob,3\n", {"names": ["tag", "n"]}),
    ],
)
def test_a_header_that_may_be_a_row_is_named(file, text, options):
    assert "header=False" in loaded(file(text), **options)[1]
    report = Dataset(file(text), **options).check(Schema([ColumnSchema("z", dtype="int8")]))
    assert "file.header" in rules(report.warnings)
    assert not loaded(file(text), header=True, **options)[1]
    columns, said = loaded(file(text), header=False, **options)
    assert (len(next(iter(columns.values()))), said) == (text.count("\n"), "")


@pytest.mark.parametrize(
    "text", ["name,drink\nann,tea\nann,jam\n", "word,n\nword,3\n", ",a\n0,x\n", "c1,c2\nx,y\n"]
)
def test_a_plain_header_is_taken_quietly(file, text):
    assert not loaded(file(text))[1]


def test_a_repeated_header_is_named(file):
    said = loaded(file("tag,n\na,1\ntag,n\nb,2\n"), header=True)[1]
    assert "line 3: a row repeats the header" in said


@pytest.mark.parametrize("before", [0, 30_000])
@pytest.mark.parametrize(("sep", "end"), [("\t", "\n"), (",", "\r\n"), ("::", "\n")])
def test_stray_quotes_that_pair_up(file, sep, end, before):
    text = "n|tag\n" + "0|filler\n" * before + '1|"It opens\n2|b\n3|27"\n4|c\n'
    path = file(text.replace("|", sep).replace("\n", end))
    assert "quote=''" in loaded(path)[1]
    (warning,) = Dataset(path).check(TAGS).warnings
    assert (warning.rule, warning.examples[0].line) == ("row.joined", before + 2)
    columns, said = loaded(path, quote="")
    assert (columns["tag"][before:], said) == (['"It opens', "b", '27"', "c"], "")
    assert not loaded(path, quote='"')[1]


@pytest.mark.parametrize("text", ['q\n"It opens\nb\n27"\n', 'a,b,c\n"k,l","x,1\n2,y,3\n4,y",z\n'])
def test_stray_quotes_in_one_column_or_beside_quoted_cells(file, text):
    assert "line 2: a quoted cell joins 3 lines" in loaded(file(text))[1]


@pytest.mark.parametrize("sep", ["~|~", "|~|", "^|^", ":::"])
def test_long_separators_are_detected(read_csv, sep):
    assert read_csv(f"a{sep}b\nx{sep}y\n").columns == {"a": ["x"], "b": ["y"]}


def test_a_late_point_outvotes_commas(file):
    columns, _ = loaded(file("x\tids\n" + "1\t3,10\n" * 30_000 + "0.5\t3,1\n"))
    assert (columns["x"][-1], columns["ids"][0]) == (0.5, "3,10")


def test_quotes_are_text_when_quoting_is_off(read_csv):
    result = read_csv('"a",b\n"x",""\n"y, z"\n1,2,3\n', quote="")
    assert result.columns == {'"a"': ['"x"', '"y'], "b": ['""', 'z"']}
    assert result.malformed_lines == [4]


def test_single_quotes(read_csv):
    result = read_csv("a,b\n'x, ''y''',\"\n'',z\n' p\nq',r\n", quote="'")
    assert result.columns == {"a": ["x, 'y'", "", " p\nq"], "b": ['"', "z", "r"]}


MOVIES = '1::Alpha (1995)::Comedy|Drama\n2::"B": C, The (1996)::Drama|War\n3::D::\n'


@pytest.mark.parametrize("options", [{}, {"sep": "::"}])
@pytest.mark.parametrize("rows", [1, 2, 3])
def test_movielens(read_csv, rows, options):
    result = read_csv("".join(MOVIES.splitlines(True)[:rows]), header=False, **options)
    assert list(result.columns.values()) == [
        [1, 2, 3][:rows],
        ["Alpha (1995)", '"B": C, The (1996)', "D"][:rows],
        ["Comedy|Drama", "Drama|War", None][:rows],
    ]


@pytest.mark.parametrize("sep", ["||", "~|~", " | ", ", ", "\t\t", "§", "::"])
def test_any_separator_that_is_stated(read_csv, sep):
    text = f'a@b\n1@x{sep.strip()[:-1]}y\n2@"p@q"\n3\n4@\x1f\n5@""\n'.replace("@", sep)
    result = read_csv(text, sep=sep, sizes=(2**22, 8))
    assert result.columns["b"] == [f"x{sep.strip()[:-1]}y", f"p{sep}q", "\x1f", ""]
    assert result.malformed_lines == [4]


def test_double_colons_in_cells_are_no_separator(read_csv):
    assert read_csv("ip\nfe80::1\nfe80::2\n").columns == {"ip": ["fe80::1", "fe80::2"]}
    assert read_csv("a::b,1\nc::d,2\n", header=False).columns["column_1"] == [1, 2]


@pytest.mark.parametrize("written", ["User_ID", "USER_ID", "User ID", "userId", "user-id"])
def test_another_spelling_is_read_and_checked(file, written):
    schema = Schema([ColumnSchema("user_id", dtype="int64", max=10)])
    report = Dataset(path := file(f"{written}\n11\n")).check(schema)
    assert (rules(report.errors), rules(report.warnings)) == (["value.max"], ["column.spelling"])
    columns, said = loaded(path, schema=schema)
    assert (columns, written in said) == ({"user_id": [11]}, True)


@pytest.mark.parametrize(
    ("header", "declared"), [("ID,Id", ["id"]), ("ID,x", ["id", "Id"]), ("p_$,x", ["p_%"])]
)
def test_a_spelling_with_two_readings_is_not_guessed(file, header, declared):
    report = Dataset(file(f"{header}\n1,2\n")).check(Schema(declared))
    assert rules(report.errors) == ["column.missing"] * len(declared)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", b""), ("z.csv", "\ufeff\n"), ("a", b""), ("a.csv.gz", gzip.compress(b"", mtime=0))]
    + [("a.json", text) for text in ("", "[]")],
    ids=range(6),
)
def test_an_empty_part_is_passed_over(file, tmp_path, name, content):
    file(content, f"t/{name}")
    folder = file("tag,n\na,1\nb,11\n", "t/b.csv").parent
    columns, said = loaded(folder, schema=TAGS)
    assert (columns["n"], f"{name}: the file is empty" in said) == ([1, 11], True)
    for filters in (None, [("n", ">", 0)]):
        report = Dataset(folder, filters=filters).check(TAGS)
        assert (rules(report.errors), rules(report.warnings)) == (["value.max"], ["file.empty"])
    with pytest.warns(UserWarning, match="is empty"):
        assert not Dataset(folder).infer()["n"].optional
    Dataset(folder, schema=TAGS).quarantine(tmp_path / "out")
    assert pq.read_table(next(tmp_path.glob("out/valid/*.parquet")))["n"].to_pylist() == [1]


@pytest.mark.parametrize("others", [{"b.csv": ""}, {"b.csv": "tag,n\n", "c.parquet": ""}])
def test_only_empty_parts_or_an_empty_parquet_file_are_unreadable(file, others):
    for name, text in {"a.csv": "", **others}.items():
        folder = file(text, name).parent
    assert rules(Dataset(folder).check(TAGS).unchecked) == ["file.unreadable"]
    with pytest.raises(ValueError, match="is empty"):
        Dataset(folder).to_arrow()


@pytest.mark.parametrize(
    "text", ["fe80::1 fe80::2", "ns::name x y", "a::b::c x", "a:::b x", "a::b::c d::e::f g::h"]
)
def test_double_colons_in_one_column(file, text):
    columns, _ = loaded(file(text.replace(" ", "\n")), header=False)
    assert columns == {"column_0": text.split()}


def test_double_colons_between_two_named_columns(file):
    assert loaded(file("a::1\nb::2\n"), names=["tag", "n"])[0] == {"tag": ["a", "b"], "n": [1, 2]}


@pytest.mark.parametrize("end", ["", "\t"])
def test_lost_rows_are_named_under_a_header_that_ends_in_a_separator(file, end):
    rows = ['1\t"It opens', "2\tb", '3\t27"', "\t", "4\tk"]
    report = Dataset(file("n\ttag\t\n" + f"{end}\n".join(rows))).check(TAGS)
    found = {(warning.rule, warning.examples[0].line) for warning in report.warnings}
    assert found == {("row.joined", 2), ("row.skipped", 5)}


@pytest.mark.parametrize("part_size", [None, 20])
def test_each_joined_row_counts_once(file, tmp_path, part_size):
    path = file("n,tag\n" + "1,x\n" * 30 + '2,"\n3,"\n' * 4)
    (warning,) = Dataset(path, part_size=part_size).quarantine(tmp_path / "out", TAGS).warnings
    assert [example.line for example in warning.examples] == [32, 34, 36, 38]


@pytest.mark.parametrize(
    ("text", "advice"),
    [("ann,tea\nbob,jam\nann,jam\n", "header"), ("ann\nb,x\nc,y\n", "skip_lines")],
)
def test_inferring_warns_of_a_guess_once(file, text, advice):
    with pytest.warns(UserWarning, match=f"pass {advice}=") as caught:
        Dataset(file(text)).infer()
    assert len(caught) == 1


def test_a_declared_column_without_commas_does_not_vouch_for_them(file):
    path = file("zip\tids\tx\n" + "02134\t3,10\t1\n" * 12_000 + "02134\t3,1\t0.5\n")
    for types in ({"zip": "string"}, {"x": "float64"}):
        columns, _ = loaded(path, dtypes=types)
        assert (columns["x"][-1], columns["ids"][0]) == (0.5, "3,10")


@pytest.mark.parametrize(
    ("sep", "other", "ids"),
    [("|", "1|0.5", ["3,10", "0.5"]), ("|", "0.5|3", ["3,10", "3"]), (";", "1;0.5", [3.1, 0.5])],
)
def test_a_point_in_another_file_outvotes_commas(file, sep, other, ids):
    file(f"x{sep}ids\n1{sep}3,10\n")
    assert loaded(file(f"x{sep}ids\n{other}\n", "b.csv").parent)[0]["ids"] == ids
