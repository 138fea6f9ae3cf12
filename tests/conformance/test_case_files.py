"""The case files are well formed and cover the catalogue, and the kit keeps to public names."""

import ast
import importlib
import json
import re
from collections import Counter
from pathlib import Path

import pytest

import merlin_conformance
from merlin_conformance.schema.cases import AREAS, FOLDER, all_cases, written_cases
from merlin_conformance.schema.findings import GROUPS
from merlin_conformance.tables import table_from_json
from merlin_schema.catalogue import RULES, entry_id

REPORT, OPTIONS = " ".join(GROUPS), "strict_dtypes tables environment now"
# For each call, the keys that a case must have, and those that it may.
KEYS = {
    "read": ("schema means", "tfmd_has"),
    "round_trip": ("schema means", "tfmd_has"),
    "lint": ("schema", REPORT),
    "select": ("schema tags columns", "all"),
    "check": ("schema table", f"{OPTIONS} {REPORT}"),
    "check_files": ("schema files", f"{OPTIONS} {REPORT} rows"),
    "validate_schemas": ("ancestors input", f"output strict_dtypes {REPORT}"),
    "hash": ("table hashes", "seed"),
    "diff": ("old new", REPORT),
    "drift": ("base current", f"schema skew by distances {REPORT}"),
}


def findings(case):
    return [(group, finding) for group in GROUPS for finding in case.given.get(group, [])]


def outcomes(rule, cases):
    """Return the ways in which cases expect a rule: in which list, and whom it breaks."""
    return {
        frozenset(
            (group, *f.get("breaks", []))
            for group, f in findings(case)
            if entry_id(f["rule"]) == rule
        )
        for case in cases
    }


def test_every_rule_has_a_file_with_cases_on_both_sides():
    for rule in RULES.keys() - {"workflow.leak"}:  # Its cases are graphs, in dag/test_leaks.py.
        seen = outcomes(rule, [case for case in written_cases() if case.topic == rule.lower()])
        assert any(seen), f"no case in a file called {rule}.json expects {rule}"
        assert len(seen) > 1, f"every case of {rule}.json has the same outcome"


def test_cases_have_known_keys_rules_and_tables():
    for case in written_cases():
        needed, optional = (set(keys.split()) for keys in KEYS[case.call])
        assert needed <= case.given.keys() <= needed | optional, case
        for _, finding in findings(case):
            assert entry_id(finding["rule"]) in RULES, case
            assert finding.keys() <= {"rule", "column", "rows", "line", "breaks", "segment"}, case
        for key in case.given.keys() & {"table", "base", "current"}:
            for column in case.given[key].values():
                assert column.keys() <= {"type", "values", "chunks", "repeat", "name"}, case
            table_from_json(case.given[key]).validate(full=True)


def test_names_are_plain_and_no_case_is_there_twice():
    names = Counter(map(str, all_cases()))
    assert [n for n in names if names[n] > 1 or not re.fullmatch(r"[a-z0-9_./-]+", n)] == []
    bodies = Counter((case.topic, case.call, json.dumps(case.given)) for case in written_cases())
    assert [body for body in bodies if bodies[body] > 1] == []


def test_any_json_parser_reads_the_files_alike():
    def only_once(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    def exact(digits):
        assert abs(int(digits)) <= 2**53, f"write {digits} in quotes"

    assert {path.name for path in FOLDER.iterdir()} == {*AREAS, "operators"}
    for path in (path for area in AREAS for path in (FOLDER / area).iterdir()):
        file = json.loads(
            path.read_bytes(),
            object_pairs_hook=only_once,
            parse_int=exact,
            parse_constant=pytest.fail,
        )
        assert (path.suffix, list(file)) == (".json", ["about", "call", "cases"]), path
        assert all(file.values()), path


def private_names(source):
    """Return what a module takes from the product that is in no `__all__`."""
    public = {
        name: set(importlib.import_module(name).__all__)
        for name in ("merlin_schema", "merlin_io", "merlin_dag", "merlin_dag.ops")
    }
    tree, used = ast.parse(source), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            used += [(node.module or "", alias.name) for alias in node.names]
        elif isinstance(node, ast.Import):
            used += [(alias.name, "") for alias in node.names if alias.name not in public]
        elif isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
            owner = {"ops": "merlin_dag.ops"}.get(text := ast.unparse(node.value), text)
            used += [(owner, node.attr)] if owner in public else []
    return [
        f"{module}.{name}".strip(".")
        for module, name in used
        if re.match(r"merlin_(?!conformance)", module) and name not in public.get(module, ())
    ]


def test_the_kit_uses_only_public_names():
    sly = "import merlin_io.dataset\nfrom merlin_schema import lint, text\nmerlin_schema.arrays.x"
    assert private_names(sly) == ["merlin_io.dataset", "merlin_schema.text", "merlin_schema.arrays"]
    for path in Path(merlin_conformance.__file__).parent.rglob("*.py"):
        assert private_names(path.read_text(encoding="utf-8")) == [], path
