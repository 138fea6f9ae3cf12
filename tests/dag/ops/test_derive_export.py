"""ONNX Runtime gives what the evaluator gives for an expression, or stops; it is never wrong."""

import datetime
import random
import re
from collections import Counter

import pyarrow as pa
import pytest

from merlin_conformance.dag.exported import Exported
from merlin_dag import Workflow, ops
from merlin_dag.ops.formula import Formula
from merlin_schema import Schema, ValidationError
from merlin_schema.expressions.function import FUNCTIONS, LOWERINGS
from tests.schema.expressions import random_expressions as randoms

pytest.importorskip("onnxruntime")
STOPS = "`out` cannot be computed for a row"


def exported(text, table):
    workflow = Workflow(table.column_names[:1] >> ops.Derive(out=text, now=randoms.NOW))
    workflow.fit_schema(Schema.from_arrow(table.schema))
    model, types = Exported(workflow.to_onnx()), workflow.output_schema.to_arrow()
    return lambda rows: model.transform(rows, types)["out"].combine_chunks()


def outcome(run, row):
    try:
        return randoms.comparable(run(row))[0]
    except Exception as error:  # The runtime's errors have no common class.
        if STOPS not in str(error):
            raise
        return randoms.FAILED


def near(value):
    return pytest.approx(value, rel=1e-14, abs=0) if isinstance(value, float) else value


def agree(text, table, seen):
    """Hold a model against the evaluator, and count what became of the expression and its rows."""
    try:
        compiled = Formula(text, "out").checked(Schema.from_arrow(table.schema))
        run = exported(text, table)
    except ValidationError:  # A part without columns always fails.
        return
    except NotImplementedError:
        seen["refused"] += 1
        return
    seen["exported"] += 1
    wanted = randoms.results(compiled, table)
    found = [outcome(run, table.slice(at, 1)) for at in range(len(table))]
    for at, (ours, theirs) in enumerate(zip(wanted, found, strict=True)):
        if theirs is randoms.FAILED and ours is not randoms.FAILED:
            seen["stopped"] += 1
            # The manual's limits: 64 bits, and numbers in rare spellings.
            assert re.search(r"CAST|\bm\b|\d\.\d|span|ts", text), (text, at)
        else:
            seen["equal"] += 1
            assert theirs == near(ours), (text, table.select(compiled.columns).to_pylist()[at])
    good = [at for at, value in enumerate(found) if value is not randoms.FAILED]
    for rows in (good, []):
        together = randoms.comparable(run(table.take(pa.array(rows, pa.int64()))))
        assert together == [near(found[at]) for at in rows], text


def in_tensors(text):
    """Return an expression without the columns that a model cannot take."""
    return re.sub(r"\b(r\.n|r\.s|u)\b", lambda m: {"r.n": "j", "r.s": "t", "u": "i"}[m[0]], text)


def random_table(rng, rows=8):
    """Return columns in any of their widths and units that a tensor holds."""
    columns = {}
    for name, values in randoms.random_values(rng, rows).items():
        kinds = randoms.COLUMNS[name][1:]
        held = [k for k in kinds if not re.search("uint64|view|dict|large|date64|256|19", str(k))]
        columns[name] = pa.array(values, rng.choice(held or kinds))
    return pa.table(columns)


def sweep(seed, texts):
    rng, seen = random.Random(seed), Counter()
    for text in texts(rng):
        agree(in_tensors(text), random_table(rng), seen)
    return seen


def nested(count):
    kinds = [kind for kind in randoms.KINDS if kind != "wide"]
    return lambda rng: (randoms.expression(rng, rng.choice(kinds), 2)[0] for _ in range(count))


@pytest.mark.slow
def test_every_form_and_random_expressions():
    seen = sweep(1, randoms.every_form) + sweep(2, nested(60))
    assert seen["exported"] > 2 * seen["refused"]
    assert seen["equal"] > 30 * seen["stopped"]


def test_every_function_is_lowered_or_refused():
    assert [each for named in FUNCTIONS.values() for each in named if each not in LOWERINGS] == []


TOP = 2**63 - 1
SUMMER = [*map(datetime.datetime.fromisoformat, ["2024-03-31 00:59:59Z", "2024-03-31 01:00Z"])]


@pytest.mark.parametrize(
    ("text", "given", "wanted"),
    [
        ("string_split(x, '::')", ["a::b", "", None], [["a", "b"], [""], None]),
        ("string_split(x, '::')", ["::", "a:::"], [["", ""], ["a", ":"]]),
        ("('0x' || x)::BIGINT", ["ff", "7FFFFFFFFFFFFFFF", None], [255, TOP, None]),
        ("TRY_CAST(x AS BIGINT)", [str(TOP), str(-TOP - 1), "x", ""], [TOP, -TOP - 1, None, None]),
        ("length(x)", ["", "é日\n", "a" * 1023], [0, 3, 1023]),
        ("x % 1000 + x // 7 * 0", [TOP, -TOP], [807, -807]),
        ("x > 0.5", [TOP, 0], [True, False]),
        ("floor(log10(x))", [1000, 999, 10**15], [3, 2, 15]),
        ("list_sum(x) - list_max(x)", [[TOP - 3, 1, None], []], [1, None]),
        ("list_min(x)", [[TOP, TOP - 1], [2**32 + 5, 2**31 + 1, 2**33]], [TOP - 1, 2**31 + 1]),
        ("hour(timezone('Europe/Paris', x))", SUMMER, [1, 3]),
        ("CASE WHEN x <> 0 THEN 6 // x END", [0, 2], [None, 3]),
        ("1 / coalesce(x, 1)", [-0.0, 0.0], [-float("inf"), float("inf")]),
    ],
)
def test_edges(text, given, wanted):
    table = pa.table({"x": given})
    assert exported(text, table)(table).to_pylist() == wanted


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("6 // x", 0),
        ("x * x", 3_037_000_500),
        ("x // -1", -TOP - 1),
        ("x::TINYINT", 128),
        ("x::BIGINT", "abc"),
        ("string_split((6 // x)::TEXT, ',')", 0),
        ("x * 0.5", TOP),  # The workflow computes these last ones.
        ("TRY_CAST(x AS BIGINT)", "1e2"),
        ("length(x)", "a" * 1024),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_row_that_the_model_cannot_compute_stops_its_run(text, value):
    table = pa.table({"x": [value]})
    assert outcome(exported(text, table), table) is randoms.FAILED


def test_each_obstacle_is_named_with_advice():
    derive = ops.Derive(a="lower(s)", b="a || s", c="s < 'm'", d="now()", e="u + 1", f="s || 'x'")
    table = pa.table({"s": ["a"], "u": pa.array([1], pa.uint64())})
    with pytest.raises(NotImplementedError) as caught:
        Workflow(derive).fit(table).to_onnx()
    lines = str(caught.value).splitlines()[1:]
    assert [re.search(r"`(\w)` =", line)[1] for line in lines] == list("acde")
    for line, words in zip(lines, ["(?i)", "use =, IN", "as a column", "as int64"], strict=True):
        assert words in line
