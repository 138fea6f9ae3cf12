import json
import math
from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_io.formats.reader import UnreadableFileError
from merlin_schema import ColumnSchema, Schema, limits

TYPES = {"id": "int8", "name": "string", "items": pa.list_(pa.int32())}
CLEAN = '{"id": 1, "name": "Zoë", "items": [1, null]}\n{"items": [], "id": 300}\n'
TABLE = {"id": [1, 300], "name": ["Zoë", None], "items": [[1, None], []]}


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("types", [TYPES, None], ids=["declared", "inferred"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n  \n"),
        CLEAN.replace("ë", "\\u00eb"),
    ],
    ids=range(9),
)
def test_every_form_gives_the_clean_table(read_json, content, types):
    result = read_json(content, types)
    assert (result.columns, result.faults) == (TABLE, [])


def test_the_columns_are_the_keys_that_any_record_has(read_json):
    result = read_json(lines(*[{"id": 1}] * 30, {"id": 2, "late": "x", "name": None}), TYPES)
    assert result.types == {"id": pa.int64(), "late": pa.string(), "name": pa.string()}
    assert result.columns["late"] == [None] * 30 + ["x"]


def test_values_of_another_type_are_unparsed(read_json):
    text = lines({"id": "1", "name": 5}, {"id": 3.0, "items": [1, "2"]}, {"id": 3.5}, {"id": True})
    result = read_json(text, TYPES)
    assert result.columns == {"id": [None, 3, None, None], "name": [None] * 4, "items": [None] * 4}
    assert result.unparsed == [
        (1, "id", '"1"'),
        (1, "name", "5"),
        (2, "items", '[1, "2"]'),
        (3, "id", "3.5"),
        (4, "id", "true"),
    ]


@pytest.mark.parametrize(
    "broken",
    [
        '{"id": 2',
        '{"id": 2,}',
        '{"id": 2} {"id": 3}',
        '{"id": 2, "id": 3}',
        '{"name": "\\ud800"}',
        '{"name": "\\udc00"}',
        '{"id": 2}\0{"id": 3}',
        "null",
        "[2]",
        "// note",
    ],
)
def test_a_broken_line_is_malformed_and_the_rest_are_read(read_json, broken):
    result = read_json(f'{{"id": 1}}\n{broken}\n{{"id": 4}}\n', TYPES)
    assert (result.columns, result.lines) == ({"id": [1, 4]}, [1, 3])
    assert [(row.line, row.text) for row in result.malformed] == [(2, broken)]


def test_numbers_keep_every_digit(read_json):
    text = '{"a": 9007199254740993.0, "b": 18446744073709551615, "d": 0.10, "f": 1e39}\n'
    result = read_json(text, {"a": "int64", "d": "decimal(4, 2)", "f": "float32"})
    assert result.columns == {
        "a": [2**53 + 1],
        "b": [2**64 - 1],
        "d": [Decimal("0.1")],
        "f": [None],
    }
    assert result.unparsed == [(1, "f", "1e39")]
    assert read_json(lines({"x": 2**53 + 1}, {"x": 0.5})).unparsed == [(1, "x", str(2**53 + 1))]


def test_nan_null_and_empty_text_differ(read_json):
    text = lines({"x": math.nan, "s": ""}, {"x": "NaN", "s": " NA"}, {"x": None, "s": None})
    columns = read_json(text, {"x": "float64", "s": "string"}).columns
    assert repr(columns) == repr({"x": [math.nan, math.nan, None], "s": ["", " NA", None]})


def test_nested_values_follow_the_file_around_the_declared_types(read_json):
    point = pa.struct([("day", pa.date32()), ("absent", pa.int8())])
    text = lines(
        {"p": [{"day": "2024-01-31"}, None], "grid": [[None], [None, 1]], "id": [1]},
        {"p": [{"day": "1 Feb 2024", "more": 1}], "grid": [[None, None]], "id": None},
    )
    result = read_json(text, {"p": pa.list_(point), "id": "int8"})
    assert result.columns == {
        "p": [
            [{"day": date(2024, 1, 31), "more": None}, None],
            [{"day": date(2024, 2, 1), "more": 1}],
        ],
        "grid": [[[None], [None, 1]], [[None, None]]],
        "id": [[1], None],
    }


def test_an_undeclared_key_of_several_types_is_text(read_json):
    result = read_json(lines({"x": 1}, {"x": "2024-01-31"}, {"x": [True]}))
    assert (result.columns, result.faults) == ({"x": ["1", "2024-01-31", "[true]"]}, [])


def test_options(read_json):
    text = "title\n" + lines({"d": 1706745600000, "n": "-"})
    stated = {"skip_lines": 1, "date_format": "unix-ms", "null_values": ["-"]}
    result = read_json(text, {"d": "date", "n": "int8"}, **stated)
    assert (result.columns, result.faults) == ({"d": [date(2024, 2, 1)], "n": [None]}, [])


def test_a_later_date_settles_the_order(read_json):
    result = read_json(lines({"d": "01/02/2024"}, {"d": "01/13/2024"}), {"d": "date"})
    assert result.columns == {"d": [date(2024, 1, 2), date(2024, 1, 13)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n", "is empty"),
        ("[]", "is empty"),
        ("[[1, 2]]", "not JSON Lines"),
        ('[{"d": 1},\n{"d": 2}', "cut short.*line 2"),
        ('[{"d": 1},\n{"d": "2},\n{"d": 3}]', "line 2 is not closed"),
        ('[{"d": 1}]\n[{"d": 2}]', "text follows"),
        ('{\n"d": 1\n}', "not JSON Lines"),
        ("a,b\n1,2\n", "not JSON Lines"),
        (lines({"d": None}, {"d": "01/02/2024"}), "line 2: '01/02/2024'.*--date-format"),
        *(('{"x": ' + "[" * n + "]" * n + "}", "limit of 32 levels") for n in (33, 100_000)),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_their_cause(read_json, content, message):
    with pytest.raises(UnreadableFileError, match=message):
        read_json(content, {"d": "date"})


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("indent", "starts"), [(None, [1, 1, 1]), (1, [2, 8, 12])])
def test_an_array_gives_what_its_records_give_as_lines(read_json, indent, starts, line_end):
    records = [{"s": 'é"},[\\', "x": [1]}, {"s": '\\\\"]', "x": "bad"}, {"s": None, "x": []}]
    text = json.dumps(records, indent=indent).replace("\n", line_end)
    types = {"x": pa.list_(pa.int8())}
    result = read_json(text, types, sizes=(2**22, 1, 7, 40))
    assert result.columns == read_json(lines(*records), types).columns
    assert (result.lines, result.faults) == (starts, [(starts[1], "x", '"bad"')])


def test_a_broken_record_in_an_array_takes_only_itself(read_json):
    result = read_json('Title\n[{"x": 1},\n{x: 2},\n7,\n{"x": 3}]\n', skip_lines=1)
    assert (result.columns, result.malformed_lines) == ({"x": [1, 3]}, [3, 4])


def test_the_row_limit_holds_for_each_record_of_an_array(read_json, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_ROW_BYTES", 100)
    assert read_json(json.dumps([{"x": 1}] * 50)).columns == {"x": [1] * 50}
    with pytest.raises(UnreadableFileError, match="longer than the limit"):
        read_json(json.dumps([{"x": "a" * 200}]), sizes=[24])


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_a_table_in_one_object_is_not_taken_for_a_row(read_json, orient):
    with pytest.raises(UnreadableFileError, match='orient="records"'):
        read_json(pd.DataFrame({"x": [1, 2]}).to_json(orient=orient))


def checked(tmp_path, text, *columns, **facts):
    (tmp_path / "a.jsonl").write_text(text)
    return Dataset(tmp_path / "a.jsonl").check(
        Schema(columns or [ColumnSchema("a", dtype="int8")], **facts)
    )


@pytest.mark.parametrize("wrap", [lambda o: o, lambda o: [o], lambda o: {"in": o}])
def test_ever_new_keys_take_little_memory(tmp_path, monkeypatch, wrap):
    sizes, read = [0], pa.json.read_json
    monkeypatch.setattr(pa.json, "read_json", lambda *a: sizes.append((t := read(*a)).nbytes) or t)
    text = lines(*({"a": 1, "clicks": wrap({f"item{n}": 1})} for n in range(5000)))
    report = checked(tmp_path, text)
    assert (report.ok, report.rows, max(sizes) < 10 * len(text)) == (True, 5000, True)


def test_an_object_with_many_keys_is_a_map(read_json, tmp_path):
    text = lines(*({"m": {f"k{n}": n, "x": 0.5}} for n in range(1001)), {"m": {}}, {})
    result = read_json(text, sizes=(2**22, 5000))
    assert result.types == {"m": pa.map_(pa.string(), pa.float64())}
    assert result.columns["m"][-3:] == [[("k1000", 1000), ("x", 0.5)], [], None]
    struct = ColumnSchema("m", dtype=pa.struct([("x", pa.float64())]))
    assert "declare it as a map" in checked(tmp_path, text, struct).unchecked[0].help
    assert len(Dataset(tmp_path / "a.jsonl").to_arrow()) == 1003
    (column,) = Dataset(tmp_path / "a.jsonl").infer()
    assert checked(tmp_path, lines({"m": {"k1": 1.5, "x": 0.5}}), column).ok
    assert not checked(tmp_path, lines({"m": {"k1": "one", "x": 0.5}}), column).ok


@pytest.mark.parametrize("first", [0, 20_000])
def test_too_many_keys_are_refused(tmp_path, monkeypatch, first):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2000)
    text = '{"a": 1}\n' * first + lines(*({"a": 1, f"k{n}": 1} for n in range(2200)))
    (finding,) = checked(tmp_path, text).unchecked
    assert "more than 2,000 keys" in finding.message


@pytest.mark.parametrize(
    "late", ['{"a": 1, "b": 2}', '{"a": [1]}', '{"a": 1, "u": {"x": 1, "x": 2}}', '{"a": 1.5}']
)
def test_a_check_in_one_pass_finds_what_two_passes_find(tmp_path, late):
    text = '{"a": 1, "u": null}\n' * 10_000 + late + "\n"
    a, absent = ColumnSchema("a", dtype="int8"), ColumnSchema("z", dtype="int8", optional=True)
    one, two = (checked(tmp_path, text, *c, allow_undeclared=False) for c in ([a], [a, absent]))
    assert (one.errors, one.rows, len(one.errors)) == (two.errors, two.rows, 2)


def test_a_map_in_one_file_is_a_map_in_all(tmp_path):
    (tmp_path / "a.jsonl").write_text(lines({"m": {"x": 0.5}}))
    (tmp_path / "b.jsonl").write_text(lines(*({"m": {f"k{n}": 1}} for n in range(1001))))
    data = Dataset(tmp_path)
    assert data.to_arrow()["m"][:2].to_pylist() == [[("x", 0.5)], [("k0", 1)]]
    assert data.check(data.infer()).ok
