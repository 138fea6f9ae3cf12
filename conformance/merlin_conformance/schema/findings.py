"""Holding a report against the findings that a case expects. Wording is never compared."""

import math
import re
from collections.abc import Callable
from typing import Any

from merlin_conformance.schema import Json

GROUPS = ("errors", "warnings", "unchecked")
RowOf = Callable[[Json], Any]
"""Takes a finding's example, and returns its row as the case names it."""


def row_in_memory(example: Json) -> int:
    """Return an example's row."""
    return int(example["row"])


def file_of(example: Json) -> str:
    """Return the name of an example's file, without its folder."""
    return re.split(r"[/\\]", example.get("file", ""))[-1]


def row_in_file(example: Json) -> str:
    """Return an example's file and row, or its line if it is a record that is no row."""
    row = example.get("row")
    return f"{file_of(example)}:{row if row is not None else 'line ' + str(example['line'])}"


def assert_report(report: Json, expected: Json, row_of: RowOf = row_in_memory) -> None:
    """Raise `AssertionError` unless a report has just the expected findings, in any order."""
    try:
        faults = _faults(report, expected, row_of)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        faults = [f"the report is not as the protocol has it ({error!r}): {report!s:.1000}"]
    if faults:
        raise AssertionError("\n".join(faults))


def _faults(report: Json, expected: Json, row_of: RowOf) -> list[str]:
    faults = []
    for group in GROUPS:
        found = [_essence(finding, row_of) for finding in report.get(group, [])]
        for wanted in expected.get(group, []):
            if match := next((one for one in found if _matches(one, wanted)), None):
                found.remove(match)
            else:
                faults.append(f"missing from {group}:    {_shown(wanted)}")
        faults += [f"unexpected in {group}:   {_shown(one)}" for one in found]
    ok = not expected.get("errors") and not expected.get("unchecked")
    if not faults and report.get("ok", False) is not ok:
        faults.append(f"`ok` is {report.get('ok')}, but should be {ok}")
    if "rows" in expected and int(report.get("rows", 0)) != expected["rows"]:
        faults.append(f"`rows` is {report.get('rows', 0)}, but should be {expected['rows']}")
    faults += filter(None, (_distance_fault(report, d) for d in expected.get("distances", [])))
    return faults


def _essence(finding: Json, row_of: RowOf) -> Json:
    """Return a finding as a case would state it. As in protobuf's JSON, defaults may be absent."""
    return {
        "rule": finding.get("rule"),
        "column": finding.get("column", ""),
        "count": int(finding.get("rows", 0)),
        "rows": [row_of(example) for example in finding.get("examples", []) if _is_row(example)],
        "line": (finding.get("location") or {}).get("line"),
        "breaks": sorted(finding.get("breaks", [])),
        "segment": finding.get("segment"),
        "message": finding.get("message"),
    }


def _is_row(example: Json) -> bool:
    return example.get("row") is not None or example.get("line") is not None


def _matches(found: Json, wanted: Json) -> bool:
    rows = wanted.get("rows", [])
    return (
        all(found[key] == wanted[key] for key in ("rule", "column", "line") if key in wanted)
        and found["segment"] == wanted.get("segment")
        and found["breaks"] == sorted(wanted.get("breaks", []))
        and found["count"] == len(rows)
        # The examples are the first few rows, however many an implementation keeps.
        and found["rows"] == rows[: len(found["rows"]) or 1]
    )


def _distance_fault(report: Json, wanted: Json) -> str | None:
    values = [
        float(distance.get("value", 0))
        for distance in report.get("distances", [])
        if (distance.get("rule"), distance.get("column", "")) == (wanted["rule"], wanted["column"])
        if distance.get("segment") == wanted.get("segment")
    ]
    if len(values) == 1 and math.isclose(values[0], wanted["value"], abs_tol=1e-6):
        return None
    found = values or "absent"
    return f"{wanted['rule']} of {wanted['column']!r} is {found}, but should be {wanted['value']}"


def _shown(finding: Json) -> str:
    return ", ".join(f"{key} {value!r}" for key, value in finding.items() if value)
