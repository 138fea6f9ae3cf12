"""`check` against the verdicts of TFDV 1.16.1, which scripts/tfdv_verdicts.py recorded."""

import json
from pathlib import Path

import pyarrow as pa
import pytest

from merlin_schema import check, dumps, loads

LINES = Path(__file__).with_name("tfdv_verdicts.jsonl").read_text().splitlines()
VERDICTS = [json.loads(line) for line in LINES]
ABOUT_THE_SCHEMA = {
    "DOMAIN_INVALID_FOR_TYPE",
    "FEATURE_TYPE_NO_UNIQUE",
    "INVALID_SCHEMA_SPECIFICATION",
}
RULES = {
    "INT_TYPE_NOT_INT_STRING": "value.parse",
    "FLOAT_TYPE_STRING_NOT_FLOAT": "value.parse",
    "FLOAT_TYPE_HAS_NAN": "value.nan",
    "FLOAT_TYPE_HAS_INF": "value.infinity",
    **dict.fromkeys(("INT_TYPE_SMALL_INT", "FLOAT_TYPE_SMALL_FLOAT"), "value.min"),
    **dict.fromkeys(("INT_TYPE_BIG_INT", "FLOAT_TYPE_BIG_FLOAT"), "value.max"),
}


def is_documented_difference(fields, values):
    return fields == "type: BYTES string_domain {}" or ("shape {}" in fields and None in values)


@pytest.mark.parametrize(("fields", "columns"), VERDICTS)
def test_we_fail_the_data_that_tfdv_fails(fields, columns):
    schema = loads(f"feature {{ name: 'x' {fields} }}")
    assert loads(dumps(schema, "binary", "tfmd")) == schema
    for values, anomalies in columns:
        report = check(pa.table({"x": values}), schema)
        if ABOUT_THE_SCHEMA.intersection(anomalies):
            assert not report.ok or "int_domain" not in fields, values
        elif is_documented_difference(fields, values):
            assert anomalies
            assert report.ok
        elif not report.unchecked:
            assert bool(report.errors) == bool(anomalies), values
            assert {RULES[a] for a in anomalies if a in RULES} <= {e.rule for e in report.errors}
        else:
            assert not any(f"{kind}_domain" in fields for kind in ("int", "float", "string"))
