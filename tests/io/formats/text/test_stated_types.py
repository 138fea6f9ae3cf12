"""`dtypes=` states the types of some columns of text."""

import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, dtypes

NAMES = ["label", "zip", "ad"]
TYPES = {"label": "int8", "zip": "string", "ad": "hex"}


def day(tmp_path, *ads, **options):
    path = tmp_path / "day.tsv"
    path.write_text("".join(f"1\t10001\t{ad}\n" for ad in ads))
    return Dataset(path, **{"names": NAMES, "header": False, "dtypes": TYPES} | options)


def test_stated_types_hold_for_reading_and_inferring(tmp_path):
    data = day(tmp_path, "68fd1e64", "", "00000010", "1e5", "FFFFFFFF")
    table = data.to_arrow()
    assert table.schema.types == [pa.int8(), pa.string(), pa.int64()]
    assert table["ad"].to_pylist() == [0x68FD1E64, None, 16, 0x1E5, 2**32 - 1]
    schema = data.infer()
    assert [column.dtype for column in schema] == [dtypes.int8, dtypes.string, dtypes.int64]
    assert data.check(schema).ok


@pytest.mark.parametrize("bad", ["xyz", "-1", "0x", "1.0", "f" * 16, "1" * 17, "0x0x1"])
def test_a_cell_that_is_not_hex_is_unparsed(tmp_path, bad):
    data = day(tmp_path, "10", bad, "0XfF", "7" + "f" * 15)
    with pytest.raises(ValueError, match=r"line 2: .* in column 'ad'"):
        data.to_arrow()
    report = data.quarantine(tmp_path / "out", data.schema)
    assert [(error.column, error.rule) for error in report.errors] == [("ad", "value.parse")]
    assert data.check().errors == report.errors
    valid = Dataset(tmp_path / "out/valid").to_arrow()
    assert valid["ad"].to_pylist() == [16, 255, 2**63 - 1]


def test_hex_takes_the_integer_type_of_a_schema(tmp_path):
    schema = Schema([ColumnSchema("ad", dtype="uint64")])
    assert day(tmp_path, "f" * 16, "0x1", schema=schema).to_arrow()["ad"].to_pylist() == [
        2**64 - 1,
        1,
    ]


def test_a_check_reports_a_schema_of_another_kind(tmp_path):
    report = day(tmp_path, "a").check(Schema([ColumnSchema("ad", dtype="string")]))
    assert [error.column for error in report.errors] == ["ad"]


@pytest.mark.parametrize(
    ("types", "message"),
    [({"ads": "hex"}, "no file has"), ({"ad": "hexx"}, "of 'ad'"), ("hex", "a dict of")],
)
def test_mistakes_are_named(tmp_path, types, message):
    with pytest.raises(ValueError, match=message):
        day(tmp_path, "a", dtypes=types).to_arrow()


def test_json_lines_take_types_but_not_hex(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"day": "2024-01-31", "n": 1}\n')
    table = Dataset(path, dtypes={"day": "date", "n": "float32"}).to_arrow()
    assert table.schema.types == [pa.date32(), pa.float32()]
    with pytest.raises(ValueError, match="only for CSV"):
        Dataset(path, dtypes={"day": "hex"}).to_arrow()


@pytest.mark.filterwarnings("ignore:.*was read as")
@pytest.mark.parametrize("name", ["Ad_ID", "ad_id"])
def test_a_stated_type_follows_a_respelled_header(tmp_path, name):
    (path := tmp_path / "a.csv").write_text("Ad_ID,b\n10,2\n")
    schema = Schema([ColumnSchema("ad_id", dtype="int64", max=12)])
    data = Dataset(path, dtypes={name: "hex"}, schema=schema)
    assert data.to_arrow()["ad_id"].to_pylist() == [16]
    assert [error.rule for error in data.check().errors] == ["value.max"]


def test_an_unknown_name_is_refused_beside_a_schema(tmp_path):
    schema = Schema([ColumnSchema("ad", dtype="int64")])
    for use in (Dataset.to_arrow, Dataset.check, lambda data: data.quarantine(tmp_path / "out")):
        with pytest.raises(ValueError, match="'ads', but no file has"):
            use(day(tmp_path, "10", dtypes={"ads": "hex"}, schema=schema))


def test_a_name_may_be_in_one_file_only(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "b.csv").write_text("n,ad\n1,f\n")
    data = Dataset(tmp_path, dtypes={"ad": "hex"})
    assert data.infer()["ad"].dtype == dtypes.int64
    assert data.check(Schema(["n"])).ok
