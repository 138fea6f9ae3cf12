"""Stored exports keep their meaning. Never rewrite the files."""

from pathlib import Path

import pytest

from merlin_schema import load

pytestmark = pytest.mark.filterwarnings("error::merlin_schema.SchemaWarning")

STORED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize(
    ("export", "meaning"),
    [
        ("orders.odcs.yaml", "orders.pbtxt"),
        ("orders.schema.json", "orders.schema.json.pbtxt"),
        ("orders.sql", "orders.sql.pbtxt"),
    ],
)
def test_a_stored_export_means_what_it_did(export, meaning):
    assert load(STORED / export) == load(STORED / meaning)


def test_stored_unevaluated_constraints_are_still_there():
    schema = load(STORED / "orders.pbtxt")
    assert schema.unevaluated == ("CHECK (is_plausible(total))",)
    assert schema["code"].unevaluated == ('format: "sku"',)
