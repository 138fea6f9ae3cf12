"""What `validate_schemas` does beyond the contract, whose cases are in the conformance kit."""

import difflib

import pytest

from merlin_conformance.schema.cases import written_cases
from merlin_schema import ColumnSchema, Schema, ValidationError, loads
from merlin_schema.linting.promises import validate_schemas


def compare(promises, needs, **options):
    raised = False
    try:
        report = validate_schemas(Schema(promises), Schema(needs), Schema(), **options)
    except ValidationError as error:
        report, raised = error.report, True
    assert raised == bool(report.errors)
    return report


def test_findings_name_their_column_and_every_need_meets_itself():
    pairs = [
        [loads("".join(case.given[side])) for side in ("ancestors", "input")]
        for case in written_cases()
        if case.area == "promises"
    ]
    assert pairs
    for promises, needs in pairs:
        report = compare(promises, needs)
        assert all(
            f"`{f.column}`" in f.message for f in report.errors + report.warnings if f.column
        )
        itself = compare(needs, needs, strict_dtypes=True)
        assert itself.errors + itself.warnings == ()


def test_a_missing_column_names_its_likely_twin():
    needs = ["user_id", "prise", "zzz", ColumnSchema("extra", optional=True)]
    report = compare(["userId", "price"], needs)
    assert [(f.rule, f.column) for f in report.errors] == [
        ("column.missing", name) for name in needs[:3]
    ]
    assert "`userId`" in report.errors[0].help
    assert "`price`" in report.errors[1].help
    assert "`" not in report.errors[2].help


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
