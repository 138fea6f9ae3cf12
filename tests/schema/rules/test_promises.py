import difflib
from datetime import UTC, date, datetime

import pytest

from merlin_schema import ColumnSchema, Schema, ValidationError
from merlin_schema.catalogue import RULES
from merlin_schema.rules.promises import validate_schemas

SCALAR = (None,)


def compare(promises, needs, output=(), **options):
    raised = False
    try:
        report = validate_schemas(Schema(promises), Schema(needs), Schema(output), **options)
    except ValidationError as error:
        report, raised = error.report, True
    assert raised == bool(report.errors)
    return report


def verdict(promise, need, **options):
    report = compare([ColumnSchema("x", **promise)], [ColumnSchema("x", **need)], **options)
    assert all(f.rule in RULES and "`x`" in f.message for f in report.errors + report.warnings)
    found = [f"error {f.rule}" for f in report.errors] + [f.rule for f in report.warnings]
    return ", ".join(found)


def typed(text):
    return {"dtype": text.removesuffix("*"), "open_width": text.endswith("*")}


OK, WARNING, ERROR = "", "column.type", "error column.type"


@pytest.mark.parametrize(
    ("promised", "needed", "loose", "strict"),
    [
        ("int32", "int32", OK, OK),
        ("int32", "int64", OK, ERROR),
        ("int64", "int32", ERROR, ERROR),
        ("uint32", "int64", OK, ERROR),
        ("int8", "uint64", ERROR, ERROR),
        ("int32", "float64", OK, ERROR),
        ("float32", "int64", ERROR, ERROR),
        ("float64", "float32", ERROR, ERROR),
        ("bool", "int8", OK, ERROR),
        ("int64", "string", ERROR, ERROR),
        ("string", "unknown", OK, OK),
        ("unknown", "string", WARNING, WARNING),
        ("uint8", "int64*", OK, OK),
        ("binary", "string*", OK, OK),
        ("float32", "int64*", ERROR, ERROR),
        ("int64*", "int64*", OK, OK),
        ("int64*", "int64", OK, WARNING),
        ("int64*", "int32", WARNING, WARNING),
        ("float64*", "int32", ERROR, ERROR),
        ("timestamp[s]", "timestamp[ms]", OK, ERROR),
        ("timestamp[ns]", "timestamp[ms]", ERROR, ERROR),
        ("timestamp[s]", "timestamp[s, UTC]", ERROR, ERROR),
        ("timestamp[s, Asia/Tokyo]", "timestamp[s, UTC]", OK, ERROR),
        ("decimal(8, 2)", "decimal(9, 3)", OK, ERROR),
        ("decimal(8, 2)", "decimal(8, 3)", ERROR, ERROR),
    ],
)
def test_dtypes(promised, needed, loose, strict):
    assert verdict(typed(promised), typed(needed)) == loose
    assert verdict(typed(promised), typed(needed), strict_dtypes=True) == strict


@pytest.mark.parametrize(
    ("promise", "need", "expected"),
    [
        ({"dtype": "int64", "min": 0, "max": 127}, {"dtype": "int8"}, ""),
        ({"dtype": "int64", "min": 0, "max": 128}, {"dtype": "int8"}, ERROR),
        ({"dtype": "int64", "min": 0, "max": 2**24}, {"dtype": "float32"}, ""),
        ({"dtype": "int64", "min": 0, "max": 2**24 + 1}, {"dtype": "float32"}, ERROR),
        ({"optional": True}, {}, "column.missing"),
        ({"optional": True}, {"optional": True}, ""),
        ({"dims": (None, 3), "tags": "user", "min": 4}, {}, ""),
        ({}, {"dims": SCALAR}, "column.shape"),
        ({"dims": (None, 3)}, {"dims": SCALAR}, "error column.shape"),
        ({"dims": SCALAR}, {"is_list": True}, "error column.shape"),
        ({"dims": SCALAR}, {"is_list": True, "allow_flat": True}, ""),
        ({"dims": SCALAR}, {"dims": (None, 1, 1), "allow_flat": True}, "error column.shape"),
        ({"dims": (None, 1)}, {"dims": (None, 1, 1), "allow_flat": True}, ""),
        ({"dims": (None, 6)}, {"dims": (None, 2, 3), "allow_flat": True}, ""),
        ({"dims": (None, 5)}, {"dims": (None, 2, 3), "allow_flat": True}, "error promise.length"),
        ({"dims": (None, (0, 1)), "allow_flat": True}, {"dims": SCALAR}, "column.shape"),
        ({"dims": (8, (2, 5))}, {"dims": (None, (2, 5))}, ""),
        ({"dims": (None, (2, 6))}, {"dims": (None, (2, 5))}, "promise.length"),
        ({"dims": (None, 2, 6)}, {"dims": (None, 2, (2, 5))}, "error promise.length"),
        ({"min": 0, "max": 9}, {"min": 0, "max": 9}, ""),
        ({"min": -1, "max": 9}, {"min": 0}, "promise.range"),
        ({"min": 0}, {"max": 0}, "promise.range"),
        ({"min": 1}, {"max": 0}, "error promise.range"),
        ({}, {"min": 0}, "promise.range"),
        ({"dtype": "uint8"}, {"min": 0, "max": 255}, ""),
        ({"allowed_values": [1, 5]}, {"min": 1, "max": 5}, ""),
        ({"min": 0.7}, {"min": 0.7, "float32_bounds": True}, ""),
        ({"max": 0.7}, {"max": 0.7, "float32_bounds": True}, ""),
        ({"min": date(2024, 1, 1)}, {"min": 0}, "promise.range"),
        (
            {"dtype": "timestamp[s, +09:00]", "max": date(2024, 1, 2)},
            {"dtype": "timestamp[s, UTC]", "max": datetime(2024, 1, 1, 15, tzinfo=UTC)},
            "",
        ),
        (
            {"dtype": "timestamp[s, +09:00]", "max": date(2024, 1, 2)},
            {"dtype": "timestamp[s, UTC]", "min": datetime(2024, 1, 1, 16)},
            "error promise.range",
        ),
        ({"allowed_values": ["a"]}, {"allowed_values": ["a", "b"]}, ""),
        ({"allowed_values": ["a", "c"]}, {"allowed_values": ["a", "b"]}, "promise.allowed"),
        ({"allowed_values": ["c"]}, {"allowed_values": ["a", "b"]}, "error promise.allowed"),
        ({}, {"allowed_values": ["a"]}, "promise.allowed"),
        (
            {"allowed_values": ["a"], "min_allowed_fraction": 0.9},
            {"allowed_values": ["a"]},
            "promise.allowed",
        ),
        ({"dtype": "int8", "min": 0, "max": 1}, {"allowed_values": [0, 1]}, ""),
        ({"dtype": "int8", "min": 0, "max": 2}, {"allowed_values": [0, 1]}, "promise.allowed"),
        ({"nullable": False}, {"nullable": False}, ""),
        ({"min_non_null_fraction": 0.9}, {"nullable": False}, "promise.null"),
        ({"is_list": True}, {"allow_null_elements": False}, "promise.null"),
        ({"tags": ["item", "id", "x"]}, {"tags": "item_id"}, ""),
        ({"tags": "item"}, {"tags": "item_id"}, "error promise.tags"),
        ({"dtype": "int8"}, {"allow_nan": False, "allow_infinity": False}, ""),
        ({"dtype": "float32"}, {"allow_nan": False}, "promise.constraint"),
        ({"dtype": "float32", "min": 0}, {"allow_infinity": False}, "promise.constraint"),
        ({}, {"unique": True}, "promise.constraint"),
        ({"pattern": "a"}, {"pattern": "b"}, "promise.constraint"),
        ({"max_string_length": 3}, {"max_string_length": 3}, ""),
        ({"max_string_length": 4}, {"max_string_length": 3}, "promise.constraint"),
    ],
)
def test_a_promise_against_a_need(promise, need, expected):
    assert verdict(promise, need) == expected
    assert verdict(need, need, strict_dtypes=True) == ""


def test_a_missing_column_names_its_likely_twin():
    needs = ["user_id", "prise", "zzz", ColumnSchema("extra", optional=True)]
    report = compare(["userId", "price"], needs)
    assert [(f.rule, f.column) for f in report.errors] == [
        ("column.missing", name) for name in needs[:3]
    ]
    assert "`userId`" in report.errors[0].help
    assert "`price`" in report.errors[1].help
    assert "`" not in report.errors[2].help


def test_struct_fields_are_compared():
    def struct(*fields):
        return [ColumnSchema("s", dtype="struct", fields=fields)]

    needs = struct(ColumnSchema("a", dtype="int8"), ColumnSchema("b"))
    report = compare(struct(ColumnSchema("a", dtype="string")), needs)
    assert [(f.rule, f.column) for f in report.errors] == [
        ("column.type", "s.a"),
        ("column.missing", "s.b"),
    ]
    assert [f.rule for f in compare(struct(), needs).warnings] == ["column.type"]


def test_facts_of_the_table_are_compared():
    need = Schema(["a", "b"], min_rows=1, unique_keys=[["a", "b"]], equal_lengths=[["a", "b"]])
    assert len(compare(["a", "b"], need).warnings) == 3
    assert not compare(need.with_facts(unique_keys=[["a"]], min_rows=2), need).warnings


def test_the_output_must_be_coherent():
    report = compare([], [], [ColumnSchema("y", dtype="int8", min=2, max=1), "untyped"])
    assert [(f.rule, f.column) for f in report.errors] == [("schema.range", "y")]
    assert not report.warnings


def test_searches_for_near_names_do_not_grow_with_the_columns(monkeypatch):
    searches = []
    monkeypatch.setattr(difflib, "get_close_matches", lambda *a, **_: searches.append(a) or [])
    report = compare([f"have{i}" for i in range(2000)], [f"want{i}" for i in range(2000)])
    assert len(report.errors) == 2000
    assert 0 < len(searches) <= 10


@pytest.mark.parametrize("argument", ["ancestors_schema", "input_schema", "output_schema"])
@pytest.mark.parametrize("wrong", ["schema.pbtxt", None, []])
def test_an_argument_that_is_not_a_schema_is_named(argument, wrong):
    schemas = dict.fromkeys(["ancestors_schema", "input_schema", "output_schema"], Schema(["a"]))
    with pytest.raises(TypeError, match=f"{argument} must be a Schema"):
        validate_schemas(**{**schemas, argument: wrong})


def test_the_error_says_nothing_of_data():
    with pytest.raises(ValidationError) as raised:
        validate_schemas(Schema(), Schema(["a"]), Schema())
    (line,) = str(raised.value).splitlines()
    assert line.startswith("error[column.missing]")
