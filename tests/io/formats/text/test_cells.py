import json
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text.cells import parse_cells
from merlin_io.formats.text_options import TextOptions
from merlin_schema import ColumnSchema

BAD = object()
DAY = date(2024, 1, 31)
NOON = datetime(2024, 1, 31, 12)
NOON_UTC = NOON.replace(tzinfo=UTC)
POINT = pa.struct([("x", pa.int8()), ("tag", pa.string())])

SPELLINGS = [
    ("int8", {"300": 300, " -4 ": -4, "+5": 5, "007": 7, "3.0": 3, "3.00": 3, "1e3": 1000}),
    ("int64", {"9007199254740993.0": 2**53 + 1, str(2**63 - 1): 2**63 - 1, str(2**63): BAD}),
    ("int64", {"3.5": BAD, "1.0.0": BAD, "0xFF": BAD, "1e999999999": BAD, "1_0": BAD, ".0": 0}),
    ("int64", {"1,200": 1200, "1'200": 1200, "1\xa0200": 1200, "12,34,567": 1234567, "1,2": BAD}),
    ("int64", {"": None, "NA": None, "null": None, "\\N": None, "NaN": None, "true": BAD}),
    ("uint8", {"-1": -1}),
    ("uint64", {str(2**64 - 1): 2**64 - 1, "-1": BAD}),
    ("float64", {"1.5": 1.5, "-inf": -math.inf, "1e999": BAD, "1,234.5": 1234.5, "n/a": None}),
    ("float64", {"1,5": 1.5, "1.234,5": 1234.5, "1 234,5": 1234.5, "\u22122,5": -2.5, "5 kg": BAD}),
    ("float32", {"0.1": 0.10000000149011612, "1e39": BAD, "inf": math.inf}),
    ("float16", {"0.5": 0.5, "70000": BAD}),
    ("decimal(4, 2)", {"999.9": Decimal("999.9"), "1.250": Decimal("1.25"), "1.2555": BAD}),
    ("decimal(4, 2)", {"1e-2": Decimal("0.01"), "9" * 37: BAD, "-.5": Decimal("-0.5")}),
    ("bool", {"TRUE": True, "no": False, "Y": True, "0": False, "1.0": True, "2": BAD}),
    ("string", {"NA": "NA", "null": "null", "007": "007", "": None}),
    ("binary", {"é": "é".encode()}),
    ("date", dict.fromkeys(["2024-01-31", "2024/1/31", "20240131", "31.01.2024", "31/1/24"], DAY)),
    ("date", dict.fromkeys(["1/31/2024", "31 Jan 2024", "January 31st, 2024", "31-JAN-24"], DAY)),
    ("date", {"2024-01-31 00:00:00": DAY, "2024-01-31 12:00": BAD, "2023-02-29": BAD}),
    ("date", {"2024-02-29": date(2024, 2, 29), "45322": BAD, "24-01-31": BAD}),
    ("timestamp[s]", dict.fromkeys(["2024-01-31T12:00", "2024-01-31 12:00:00.000"], NOON)),
    ("timestamp[s]", {"1/31/2024 12:00 PM": NOON, "2024-01-31T12:00:00Z": NOON}),
    ("timestamp[s]", {"2024-01-31 12:00:00.5": BAD, "2024-01-31T12:00:00+01:00": BAD}),
    ("timestamp[ns]", {"9999-12-31": BAD, "2024-01-31 12:00": NOON}),
    ("timestamp[us, UTC]", {"2024-01-31T13:00+01:00": NOON_UTC, "2024-01-31 12:00": NOON_UTC}),
    ("timestamp[us, UTC]", {"Wed, 31 Jan 2024 07:00:00 -0500": NOON_UTC}),
    ("timestamp[us, UTC]", {"2024-01-31 12:00:00 UTC": NOON_UTC, "2024-01-31 12:00 EST": BAD}),
    ("timestamp[s, +05:30]", {"2024-01-31 17:30": NOON_UTC}),
    ("timestamp[s, Europe/Paris]", {"2024-01-31 13:00": NOON_UTC, "2024-10-27 02:30": BAD}),
    ("time[ms]", {"13:05": time(13, 5), "12:00:01.5 am": time(0, 0, 1, 500000), "24:00": BAD}),
    ("duration[s]", dict.fromkeys(["90", "0:01:30", "PT1M30S", "1m 30s"], timedelta(seconds=90))),
    ("duration[s]", dict.fromkeys(["-1 days +23:00:00", "-1 day, 23:00:00"], timedelta(hours=-1))),
    ("duration[s]", {"P1M": BAD, "0.5": BAD, "1:30": BAD, "PT": BAD}),
    (pa.list_(pa.int8(), 2), {"[1, 2]": [1, 2], "[ 1\n 300]": [1, 300], "[]": [], "": None}),
    (pa.list_(pa.int8()), {"[1., None]": [1, None], "{1,2}": [1, 2], "[np.int64(1)]": [1]}),
    (pa.list_(pa.int8()), dict.fromkeys(["[1 ... 9]", "[1.5]", "[1,,2]", "[1", "1", "[[1]]"], BAD)),
    (pa.list_(pa.float64()), {"[1,234]": [1, 234], "[1.  2.5]": [1, 2.5]}),
    (pa.list_(pa.string()), {"[a, b  c d, NULL]": ["a", "b  c d", None], "[b c]": ["b c"]}),
    (pa.list_(pa.string()), {"['a' None None]": ["a", None, None], "[None None ...]": BAD}),
    (pa.list_(pa.string()), {"""['a b' "c,]"]""": ["a b", "c,]"], r'["\u00e9\n"]': ["é\n"]}),
    (pa.list_(pa.list_(pa.int8())), {"[[1 2]\n [3]]": [[1, 2], [3]], "[array([1])]": [[1]]}),
    (POINT, {'{"x": 1, "tag": "a"}': {"x": 1, "tag": "a"}, "{'x': 'a', 'tag': 'b'}": BAD}),
]


def parse(texts, dtype, **options):
    values, unparsed = parse_cells(
        pa.array(texts, pa.string()), ColumnSchema("c", dtype=dtype), TextOptions(**options)
    )
    values.validate(full=True)
    failed = [None] * len(texts) if unparsed is None else unparsed.to_pylist()
    return [BAD if text else value for value, text in zip(values.to_pylist(), failed, strict=True)]


@pytest.mark.parametrize(("dtype", "expected"), SPELLINGS)
def test_a_spelling_reads_the_same_alone_and_among_others(dtype, expected):
    assert parse([*expected, None, "junk["], dtype)[:-1] == [*expected.values(), None]
    for text, value in expected.items():
        assert parse([text], dtype) == [value], text


def test_nan_is_a_float_and_not_null():
    nan, null = parse(["NaN", ""], "float32")
    assert math.isnan(nan)
    assert null is None


def test_stated_nulls_replace_the_usual_ones():
    assert parse(["-999", "NA", ""], "int64", null_values=["-999"]) == [None, BAD, None]
    assert parse(["NA", "null"], "string", null_values=["NA"]) == [None, "null"]


@pytest.mark.parametrize(
    ("date_format", "text"),
    [
        ("day-first", "01/02/2024"),
        ("month-first", "2/1/24"),
        ("%y%m%d", "240201"),
        ("%Y-%d-%m", "2024-01-02"),
        ("unix-ms", "1706745600000"),
        ("excel", "45323"),
    ],
)
def test_a_stated_date_format(date_format, text):
    assert parse([text], "date", date_format=date_format) == [date(2024, 2, 1)]


@pytest.mark.parametrize(
    ("text", "dtype", "option"),
    [("01/02/2024", "date", "--date-format day-first"), ("1,234", "float64", "--decimal ','")],
)
def test_an_ambiguous_cell_names_the_option_that_settles_it(text, dtype, option):
    with pytest.raises(UnreadableFileError, match=f"'{text}' in column 'c'.*{option}"):
        parse([text], dtype)


def test_a_stray_cell_does_not_change_how_the_others_read():
    assert parse(["1.234", "2.345", "1,5"], "float64") == [1.234, 2.345, BAD]
    assert parse(["2024-01-31", "01/02/2024"], "date") == [DAY, BAD]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["9007199254740993", ""], pa.int64()),
        ([str(2**63), "1"], pa.uint64()),
        ([str(2**64), "1"], pa.string()),
        (["9007199254740993", "0.5"], pa.string()),
        (["1", "007"], pa.string()),
        (["+4917012345"], pa.string()),
        (["1", "NaN", "2.0"], pa.float64()),
        (["1,2", "3,4"], pa.string()),
        (["192.168.100.200"], pa.string()),
        (["1.14.20"], pa.string()),
        (["True", "false"], pa.bool_()),
        (["yes", "no"], pa.string()),
        (["2024-01-31", "31/01/2024"], pa.date32()),
        (["2024-01-31", "2024-01-31 12:00"], pa.timestamp("us")),
        (["2024-01-31T12:00Z"], pa.timestamp("us", "UTC")),
        (["2024-01-31T12:00Z", "2024-01-31T12:00"], pa.string()),
        (["NA"], pa.string()),
        ([""], pa.null()),
    ],
)
def test_an_inferred_type_loses_nothing(texts, expected):
    values, unparsed = parse_cells(pa.array(texts), ColumnSchema("c"))
    assert (values.type, unparsed) == (expected, None)


def test_lists_of_unknown_dtype_are_inferred():
    values, _ = parse_cells(pa.array(["[1, 2]", "[]"]), ColumnSchema("c", is_list=True))
    assert values.to_pylist() == [[1, 2], []]


def test_what_a_tfmd_column_leaves_open():
    flat = ColumnSchema("c", dtype="int64", is_list=True, allow_flat=True, open_width=True)
    assert parse_cells(pa.array(["5", "True"]), flat)[0].to_pylist() == [5, 1]
    assert parse_cells(pa.array(["[5]"]), flat)[0].to_pylist() == [[5]]


def test_a_negative_duration_in_pandas_iso_form():
    assert parse(["P-1DT23H58M30S"], "duration[s]") == [timedelta(seconds=-90)]


@pytest.mark.parametrize("digits", [5, 40])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_decimals_with_a_negative_scale(digits, depth):
    column = ColumnSchema("a", dtype=f"decimal({digits}, -2)", dims=(None,) * (depth + 1))
    good, bad = (f"{'[' * depth}{number}{']' * depth}" for number in (1200, 1250))
    values, unparsed = parse_cells(pa.array([good, bad, None]), column)
    assert values.to_pylist() == [json.loads(good), None, None]
    assert unparsed.to_pylist() == [None, bad, None]
