import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, DriftLimits, Schema, drift, dumps, loads
from merlin_schema.catalogue import RULES

BASE, CURRENT = {"x": ["a"] * 7 + ["b"] * 3}, {"x": ["a"] * 8 + ["b"] * 2}
TFMD = """feature {
  name: "x"
  drift_comparator {
    infinity_norm { threshold: 0.05 }
    jensen_shannon_divergence { threshold: 0.001 }
  }
  skew_comparator { infinity_norm { threshold: 0.5 } }
}
dataset_constraints {
  num_examples_drift_comparator {
    min_fraction_threshold: 0.9
    max_fraction_threshold: 1.5
  }
}
"""


def named(findings):
    assert all(finding.rule in RULES for finding in findings)
    return [(finding.rule.removeprefix("drift."), finding.column) for finding in findings]


def limited(*limits, **facts):
    return Schema([ColumnSchema("x", drift=DriftLimits(*limits), **facts)])


def parsed(text):
    return loads(text.encode(), "schema.pbtxt")


def rows(count):
    return {"x": np.zeros(count)}


def test_a_limit_is_inclusive_and_the_message_says_what_moved():
    assert drift(BASE, CURRENT, limited(0.1)).ok
    (error,) = drift(BASE, CURRENT, limited(0.09999)).errors
    assert error.message == (
        "the L-infinity distance of `x` is 0.1, above its limit of 0.09999: "
        '"a" went from 70% to 80%, "b" went from 30% to 20%'
    )


def test_tfmd_comparators_are_errors_at_their_lines():
    report = drift(BASE, {"x": CURRENT["x"] * 2}, parsed(TFMD))
    assert [(error.rule, error.location.line) for error in report.errors] == [
        ("drift.rows", 12),
        ("drift.l_infinity", 4),
        ("drift.jensen_shannon", 5),
    ]
    report = drift(BASE, {"x": CURRENT["x"] * 20}, parsed(TFMD), skew=True)
    assert (report.ok, report.warnings, report.distances[0].limit) == (True, (), 0.5)


@pytest.mark.parametrize(
    ("source", "histogram"), [("QUANTILES", "quantiles"), ("STANDARD", "standard")]
)
def test_a_comparators_source_is_a_fact(source, histogram):
    schema = parsed(TFMD.replace("0.001", f"0.001 source {{ type: {source} }}"))
    assert schema["x"].stated_facts()["drift"] == DriftLimits(0.05, 0.001, None, histogram)
    assert not schema["x"].tfmd_fields
    native = loads(dumps(schema, "pbtxt", "native"))
    assert f"type: {source}".encode() in dumps(native, "pbtxt", "tfmd")


def test_shared_bins_survive_tfmd_until_a_source_is_written():
    schema = limited(None, 0.5, None, "shared")
    text = dumps(schema, "pbtxt", "tfmd").decode()
    assert parsed(text) == schema
    edited = text.replace("threshold: 0.5", "threshold: 0.5 source { type: QUANTILES }")
    assert parsed(edited)["x"].drift.histogram == "quantiles"
    with pytest.raises(ValueError, match="histogram must be 'standard', "):
        parsed('column { name: "x" drift { histogram: "equal" } }')


def test_an_error_that_an_outlier_explains_says_so():
    base, current = {"x": np.arange(1000)}, {"x": np.append(np.arange(1000), 10**6)}
    (error,) = drift(base, current, limited(None, 0.1)).errors
    assert 'state `histogram: "shared"`' in error.help
    assert drift(base, current, limited(None, 0.1, None, "shared")).ok


def test_native_limits_are_errors_at_their_lines():
    schema = parsed('min_row_ratio: 1\ncolumn { name: "x" drift {\nnull_fraction: 0.1 } }')
    report = drift({"x": [1, 1, 1]}, {"x": [1, None]}, schema)
    assert [(error.rule, error.location.line) for error in report.errors] == [
        ("drift.rows", 1),
        ("drift.null_fraction", 3),
    ]


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
@pytest.mark.parametrize("encoding", ["pbtxt", "json", "pb"])
def test_row_ratios_are_facts_in_both_dialects(dialect, encoding):
    schema = parsed(TFMD)
    assert schema.stated_facts() == {"min_row_ratio": 0.9, "max_row_ratio": 1.5}
    for one in schema, Schema(["x"], min_row_ratio=0):
        assert loads(dumps(one, encoding, dialect)) == one
        assert Schema.from_arrow(one.to_arrow()) == one
    assert b"min_fraction_threshold: 0.9" in dumps(schema, "pbtxt", "tfmd")


@pytest.mark.parametrize("ratio", [-1, float("nan"), float("inf"), "1"])
def test_a_row_ratio_is_a_finite_factor(ratio):
    with pytest.raises(ValueError, match="max_row_ratio must be a finite number"):
        Schema(max_row_ratio=ratio)


@pytest.mark.parametrize(
    ("current", "facts", "errors", "warnings"),
    [
        (500, {}, 0, 0),
        (499, {}, 0, 1),
        (2000, {}, 0, 0),
        (2001, {}, 0, 1),
        (0, {}, 0, 1),
        (900, {"min_row_ratio": 0.9}, 0, 0),
        (899, {"min_row_ratio": 0.9}, 1, 0),
        (0, {"min_row_ratio": 0.9}, 1, 1),
        (10, {"min_row_ratio": 0}, 0, 0),
        (1101, {"max_row_ratio": 1.1}, 1, 0),
        (200, {"max_row_ratio": 0.1}, 1, 0),
        (100, {"max_row_ratio": 0.1}, 0, 0),
        (3000, {"min_row_ratio": 3}, 0, 0),
    ],
)
def test_row_counts(current, facts, errors, warnings):
    report = drift(rows(1000), rows(current), Schema(**facts))
    assert (named(report.errors), len(report.warnings)) == ([("rows", "")] * errors, warnings)
    assert (report.distances[0].value > report.distances[0].limit) == bool(errors or warnings)


@pytest.mark.parametrize(
    ("current", "reason", "count"),
    [
        ({"y": [1] * 10}, "is absent from the current table", 3),
        ({"x": [1] * 10}, "changed from string to int64", 2),
        ({"x": [["a"]] * 10}, "changed from string to list<string>", 2),
        ({"x": [None] * 10}, "has no values in the current table", 2),
        ({"x": pa.array([], "string")}, "in the current table", 3),
    ],
)
def test_a_limit_that_cannot_be_evaluated_is_unchecked(current, reason, count):
    report = drift(BASE, current, limited(1, 1, 1))
    assert [reason in finding.message for finding in report.unchecked] == [True] * count
    assert not drift(BASE, current).unchecked


def test_what_a_profile_cannot_tell_is_unchecked():
    base, current = ({"x": np.arange(start, start + 2000).astype(str)} for start in (0, 9000))
    assert named(drift(base, current, limited(None, 0.5)).unchecked) == [("jensen_shannon", "x")]
    assert named(drift(base, current, limited(0.0001)).unchecked) == [("l_infinity", "x")]
    assert drift(base, current, limited(0.001)).ok
    assert named(drift(rows(0), rows(5), Schema(max_row_ratio=2)).unchecked) == [("rows", "")]


def test_kept_tfmd_limits_are_unchecked():
    schema = parsed(
        'feature { name: "x" drift_comparator { normalized_abs_difference { threshold: 1 } } }'
        "dataset_constraints { num_examples_drift_comparator { min_fraction_threshold: -1 } }"
    )
    unchecked = drift(BASE, BASE, schema).unchecked
    assert named(unchecked) == [("rows", ""), ("constraint.unsupported", "x")]
    assert drift(BASE, BASE, schema, skew=True).ok


def test_limits_reach_the_fields_of_structs():
    schema = Schema([ColumnSchema("s", dtype="struct", fields=list(limited(0.5)))])
    base = {"s": [{"x": 1, "old": 1}]}
    report = drift(base, {"s": [{"x": 2, "new": 1}]}, schema)
    assert named(report.errors) == [("l_infinity", "s.x")]
    assert named(report.warnings) == [("column_removed", "s.old"), ("column_added", "s.new")]
    for current in {"s": [1]}, {"s": [None]}, {"t": [1]}:
        assert named(drift(base, current, schema).unchecked) == [("l_infinity", "s.x")]


def test_columns_that_come_go_or_change_kind():
    base, current = {"x": [1], "kind": [1]}, {"kind": ["1"], "new": [1]}
    found = [("column_removed", "x"), ("type", "kind"), ("column_added", "new")]
    assert named(drift(base, current).warnings) == found
    assert named(drift(base, current, limited(optional=True)).warnings) == found[1:]
    assert drift(base, current, limited(0.1, deprecated=True)).ok
    label = limited(not_in_environments=["serving"])
    assert named(drift(base, current, label, skew=True).warnings) == found[1:]
    assert named(drift(base, current, label).warnings) == found


def test_inputs():
    frame = pd.DataFrame({"profile": [1, 2]})
    assert str(drift(frame, frame)) == "ok; 2 rows compared with the base"
    with pytest.raises(TypeError, match=r"use merlin_io\.Dataset"):
        drift("monday/", frame)
    with pytest.raises(TypeError, match="must be a Schema"):
        drift(frame, frame, "schema.pbtxt")


@pytest.mark.parametrize("days", [("2024-03-01", "2024-03-02"), (19_783, 19_784)])
def test_days_that_are_tagged_as_time_move_on_without_a_warning(days):
    base, current = ({"day": [day] * 500} for day in days)
    assert drift(base, current).warnings
    assert not drift(base, current, Schema([ColumnSchema("day", tags=["time"])])).warnings
