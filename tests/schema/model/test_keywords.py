"""The typed keywords of columns and schemas are their attributes, and cover the file's fields."""

import inspect
import re
import subprocess
import sys

import pytest

from merlin_schema import ColumnSchema, ForeignKey, Policy, Rule, Schema
from merlin_schema.model.column import ColumnArguments, ColumnFacts
from merlin_schema.model.facts import defaults_of
from merlin_schema.model.messages import FACT_OF_FIELD
from merlin_schema.model.schema import TableFacts
from merlin_schema.v1 import schema_pb2

PROGRAM = """
import datetime
import numpy as np
from merlin_schema import ColumnSchema, ForeignKey, Policy, Rule, Schema

a = ColumnSchema("a", dtype="date", min=datetime.date.min, max="2024-03-01", nullable=False)
a = a.with_facts(name="b", dims=(None, 2), max_distinct=np.int64(3), order=a.order, unique=None)
s = Schema([a], unique_keys=[["a"]], rules=[Rule("r", table="true", group_by="a")], owner="us")
s.with_facts(foreign_keys=[ForeignKey("a", "t", "id")], policies=[Policy("x", max_failing_rows=1)])
ColumnSchema("a", nulable=False)  # wrong
ColumnSchema("a", nullable="no")  # wrong
a.with_facts(order="asc")  # wrong
a.with_facts(min_distinct=0.5)  # wrong
Schema([a], min_row=1)  # wrong
s.with_facts(rules=["a > 0"])  # wrong
Policy("value.min", severity="warn")  # wrong
"""


def test_the_keywords_are_the_attributes():
    assert ColumnFacts.__annotations__.keys() == {*defaults_of(ColumnSchema), "nullable"}
    assert TableFacts.__annotations__.keys() == defaults_of(Schema).keys()
    named = inspect.signature(ColumnSchema).parameters.keys() - {"facts"}
    assert ColumnArguments.__annotations__.keys() == named | ColumnFacts.__annotations__.keys()


@pytest.mark.parametrize(
    ("message", "keywords", "others"),
    [
        (schema_pb2.Schema, TableFacts.__annotations__, {"format_version", "column"}),
        (
            schema_pb2.Column,
            ColumnArguments.__annotations__,
            # Given as `dims`, as `min` and `max`, and in `origin`.
            {"shape", "unknown_shape", "batch_size", "tfmd_spelling"}
            | {f"{kind}_range" for kind in ("int", "float", "decimal", "time")},
        ),
        (schema_pb2.Rule, inspect.signature(Rule).parameters, set()),
        (schema_pb2.ForeignKey, inspect.signature(ForeignKey).parameters, {"column"}),
        (schema_pb2.Policy, inspect.signature(Policy).parameters, set()),
    ],
)
def test_every_field_of_the_file_has_a_keyword(message, keywords, others):
    facts = {FACT_OF_FIELD.get(f.name, f.name): f.name for f in message.DESCRIPTOR.fields}
    assert {field for fact, field in facts.items() if {fact, field}.isdisjoint(keywords)} == others


@pytest.mark.slow
def test_mypy_finds_exactly_the_wrong_calls(tmp_path):
    pytest.importorskip("mypy")
    (program := tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(program)]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    wrong = {n for n, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"program\.py:(\d+): error", output))) == wrong, output
