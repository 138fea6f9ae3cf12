"""Every fact either changes some verdict or is named by `lint`, and never both."""

import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, check, infer, lint, loads
from merlin_schema.linting.no_effect import ineffective_facts
from tests.schema.edges import CHOICES, TABLES

NAN, INF = float("nan"), float("inf")
# With these, two rows of the values below and a null row break every fact that can apply.
STRICT = {
    "min": 5,
    "max": -5,
    "allowed_values": [],
    "pattern": "x",
    "min_string_length": 9,
    "max_string_length": 0,
    "parses_as": "int64",
    "nullable": False,
    "min_non_null_count": 9,
    "allow_null_elements": False,
    "allow_nan": False,
    "allow_infinity": False,
    "unique": True,
    "min_distinct": 9,
    "max_distinct": 0,
}
FLOATS, TEXT = [1, NAN, INF], ["1", "nan", "inf"]
VALUES = {"bool": [True], "string": TEXT, "binary": TEXT, "struct": [{"f": 1}]}


def breaking_table(dtype, is_list):
    arrow = ColumnSchema("a", dtype=dtype).dtype
    if dtype.startswith("float"):
        values = pa.array(FLOATS).cast(arrow.to_arrow)
    else:
        values = pa.array(VALUES.get(dtype, [1]), None if dtype == "struct" else arrow.to_arrow)
    values = pa.concat_arrays([values, values, pa.nulls(1, values.type)])
    if is_list:
        ends = [0, len(values), len(values)]
        values = pa.ListArray.from_arrays(ends, values, mask=pa.array([False, True]))
    return pa.table({"a": values})


@pytest.mark.parametrize("dims", [(None,), (None, None)])
@pytest.mark.parametrize("dtype", filter(None, CHOICES["dtype"]))
def test_no_constraint_is_dropped_in_silence(dtype, dims):
    table = breaking_table(dtype, is_list=len(dims) > 1)
    plain = ColumnSchema("a", dtype=dtype, dims=dims)
    assert check(table, Schema([plain])).ok
    for fact, value in STRICT.items():
        schema = Schema([plain.with_facts(**{fact: value})])
        report = check(table, schema)
        is_named = any(warning.rule == "schema.no_effect" for warning in lint(schema).warnings)
        assert is_named == report.ok or (is_named and report.unchecked), fact
        assert not (is_named and report.errors), fact


@pytest.mark.parametrize("dims", CHOICES["dims"])
def test_allow_flat_is_named_exactly_where_it_admits_nothing(dims):
    nested = ColumnSchema("a", dims=dims)
    flat = nested.with_facts(allow_flat=True)
    tables = [pa.table({"a": [value]}) for value in (1, [1], [1, 1, 1, 1])]
    same = all(check(t, Schema([flat])).ok == check(t, Schema([nested])).ok for t in tables)
    assert any(ineffective_facts(flat)) == same


def test_inference_states_no_such_fact():
    for table in TABLES:
        assert all(warning.rule != "schema.no_effect" for warning in lint(infer(table)).warnings)


def test_the_warning_names_the_fact_and_its_line():
    text = "column {\n name: 'a'\n dtype: 'int8'\n min_allowed_fraction: 0.5\n}"
    report = lint(loads(text, "s.pbtxt"))
    (warning,) = report.warnings
    assert report.ok
    assert "`min_allowed_fraction`, which has no effect without `allowed_values`" in warning.message
    assert warning.location.line == 4
