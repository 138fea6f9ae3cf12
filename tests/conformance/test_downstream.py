"""`operator_checks` as a downstream project meets it."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from merlin_conformance import operator_checks
from merlin_conformance.backends import BACKENDS
from merlin_conformance.dag.checks import checks_for
from merlin_conformance.dag.subject import Subject
from merlin_dag import ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema
from tests.dag.operators import Above, Double

ROOT = Path(__file__).parents[2]
PROJECT = """
from merlin_conformance import operator_checks
from merlin_dag import Operator

class NeedsARow(Operator):
    def transform(self, col_selector, frame):
        return frame.iloc[[0, *range(1, len(frame))]]

def checks(known):
    return operator_checks(NeedsARow(), {"x": "int8"}, known_failures=known)

@checks({"operator.empty": "needs a row", "operator.nulls[pandas]": "it does not fail"})
def test_listed(check, tmp_path):
    check()

class TestInAClass:
    @checks({"operator.empty[arrow]": "needs a row"})
    def test_listed_once(self, check):
        check()

@checks({"operator.empty": "needs a row"})
def test_forgetful(check):
    pass
"""
SCHEMA = Schema([ColumnSchema("x", dtype="int8", min=1, nullable=False, unique=True)], min_rows=14)
EVERY_TYPE = [
    *("bool", "uint64", "float16", "binary", "decimal(38, 9)", "date", "time[ms]", "duration[s]"),
    *("timestamp[ns, Asia/Tokyo]", "dictionary<string>", "fixed_list<float32, 2>"),
    *("list<list<int8>>", "struct<a: int8, b: list<string>>", pa.large_string()),
]


@pytest.mark.mutants
def test_outcomes_of_a_projects_run(tmp_path):
    (tmp_path / "test_shop.py").write_text(PROJECT)
    command = [sys.executable, "-m", "pytest", "-p", "merlin_conformance.plugin", "--junitxml=out"]
    command += ["--merlin-backend=arrow", "--merlin-backend=pandas", "-k", "empty or nulls"]
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    paths = {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "conformance"]))}
    subprocess.run(command, cwd=tmp_path, env=os.environ | alone | paths, capture_output=True)
    outcomes = {
        case.get("name"): " ".join(f"{e.tag} {e.get('message')}" for e in case if e.get("message"))
        for case in ElementTree.parse(tmp_path / "out").iter("testcase")
    }
    expected = {
        "test_listed[arrow-operator.empty]": "skipped needs a row",
        "test_listed[pandas-operator.empty]": "skipped needs a row",
        "test_listed[pandas-operator.nulls]": "failure [XPASS(strict)]",
        "test_listed_once[arrow-operator.empty]": "skipped needs a row",
        "test_listed_once[pandas-operator.empty]": "failure IndexError",
        "test_forgetful[arrow-operator.empty]": "failure Failed: test_forgetful did not call",
    }
    assert {name: outcomes[name][: len(start)] for name, start in expected.items()} == expected
    assert (outcomes["test_listed[arrow-operator.nulls]"], len(outcomes)) == ("", 12)


@pytest.mark.parametrize(
    ("op", "columns"),
    [
        (Double(), {"x": "float32", "y": "int64"}),
        (Above("x", 0), {"x": "int64", "y": "list<string>"}),
        ("x" >> ops.UDF(lambda x: x + 1) >> ops.UDF(lambda x: -x), {"x": "float64"}),
        (ops.Validate(Schema([SCHEMA["x"].with_facts(unique=False)])), SCHEMA),
        (ops.Normalize(), Dataset(pa.table({"x": [4, 1, 3, 2]}), schema=Schema([SCHEMA["x"]]))),
        (ops.Rename(postfix="!"), {str(kind): kind for kind in EVERY_TYPE}),
    ],
    ids=["frames", "a filter", "lambdas", "a schema", "a dataset", "every type"],
)
def test_sound_operators_pass_on_each_kind_of_columns(op, columns):
    subject = Subject(op, columns, 0)
    for name, check in checks_for(subject).items():
        if name != "operator.export":  # It has no lowering, and a skip would end this test.
            check(subject.on(BACKENDS["pandas"]))


def test_a_cast_makes_a_comparison_of_nulls_and_nan_the_same_in_every_batch():
    table = pa.table({"x": [1.0, None, 2.0, float("nan"), None, -1.0]})
    subject = Subject(ops.UDF(lambda x: x.astype("float64") > 0), table, 0)
    trial = subject.on(BACKENDS["arrow"])
    assert trial.whole["x"].to_pylist() == [True, False, True, False, False, False]
    for name, check in checks_for(subject).items():
        if name != "operator.export":  # It has no lowering, and a skip would end this test.
            check(trial)


def test_a_message_has_actual_expected_and_the_call():
    subject = Subject(ops.UDF(lambda x: x.cumsum()), pa.table({"x": [1, 1, 1, 1]}), 0)
    with pytest.raises(AssertionError) as caught:
        checks_for(subject)["operator.partitions"](subject.on(BACKENDS["arrow"]))
    assert "\n".join([str(caught.value), *caught.value.__notes__]).splitlines() == [
        "'x' is 1 in row 2, but should be 3",
        "  actual    {'x': [1, 2, 1, 2]}",
        "  expected  {'x': [1, 2, 3, 4]}",
        "  call      UDF on arrow: transform(2 partitions), against one batch",
        "  input     {'x': [1, 1, 1, 1]}",
    ]


@pytest.mark.parametrize(
    ("op", "columns", "known", "message"),
    [
        (Double(), {"x": "int8"}, {"operator.emty": ""}, r"\['operator.emty'\].*'operator.empty'"),
        (Double(), {"x": "int8"}, {"operator.refit": ""}, "checks of Double are"),
        (Double(), {"x": "int8"}, {"operator.empty[spark]": ""}, "spark"),
        (Double(), {"x": "int7"}, {}, "no type is called 'int7'"),
        (Double(), {"x": [1, 2, 3, 4]}, {}, "as an Arrow table"),
        (Double(), {}, {}, "4 rows or more"),
        (Double(), pa.table({"x": [1]}), {}, "4 rows or more"),
        (["x"], {"x": "int8"}, {}, "expected an operator"),
    ],
)
def test_mistakes_fail_as_the_tests_are_collected(op, columns, known, message):
    with pytest.raises((TypeError, ValueError), match=message):
        operator_checks(op, columns, known_failures=known)


def test_a_test_must_take_the_check():
    with pytest.raises(TypeError, match="named check"):
        operator_checks(Double(), {"x": "int8"})(lambda: None)
