"""The operator cases, which are data. docs/reference/conformance-cases.md describes the files."""

import json
from collections.abc import Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

from merlin_conformance.backends import BACKENDS, Backend
from merlin_conformance.dag.subject import WholeTables, libraries_for
from merlin_conformance.dataset.expecting import assert_equal, assert_ok, needs
from merlin_conformance.tables import assert_same_table, table_from_json
from merlin_dag import Operator, Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, check

Json: TypeAlias = Mapping[str, Any]

FOLDER = Path(__file__).parents[1] / "cases" / "operators"


def operator_names() -> set[str]:
    """Return the names of the built-in operators."""
    exported = {name: getattr(ops, name) for name in ops.__all__}
    return {
        n for n, kind in exported.items() if isinstance(kind, type) and issubclass(kind, Operator)
    }


def files() -> Iterator[Json]:
    """Yield each file's content: an `operator` with its `cases`, or with why it is `exempt`."""
    for path in sorted(FOLDER.glob("*.json")):
        yield json.loads(path.read_text(encoding="utf-8"))


def run(operator: str, case: Json, backend: Backend) -> None:
    """Raise `AssertionError` unless an operator does on a backend what a case expects."""
    given = table_from_json(case["input"])
    expected = table_from_json(case.get("expected", {}))
    # What CuPy's arrays cannot hold, such as nulls, a dataset on the device can.
    columns = (*given.columns, *expected.columns)
    as_dataset = backend.name == "cupy" and any(map(backend.cannot_hold, columns))
    if not as_dataset:
        backend.require(given, expected)
    try:
        workflow = _fitted(operator, case, backend)
        if as_dataset:
            output = workflow.transform(backend.dataset(given)).to_arrow()
        else:
            output = backend.to_arrow(workflow.transform(backend.from_arrow(given)))
    except ValidationError as error:
        if "errors" not in case:
            raise
        found = [{"rule": f.rule, "column": f.column} for f in error.report.errors]
        assert_equal("the list of errors", found, case["errors"])
        return
    if "errors" in case:
        raise AssertionError(f"the result is {output.to_pydict()}, but should be {case['errors']}")
    ordered, tolerance = case.get("ordered", True), case.get("tolerance", 0.0)
    assert_same_table(output, expected, ordered=ordered, tolerance=tolerance)
    schema = workflow.output_schema or Schema()
    assert_ok("the output", check(output, schema, strict_dtypes=True))
    for name, facts in case.get("facts", {}).items():
        for fact, value in facts.items():
            assert_equal(f"`{fact}` of {name!r}", _fact(schema[name], fact), _sorted(fact, value))


def _fitted(operator: str, case: Json, backend: Backend) -> Workflow:
    fit = table_from_json(case["fit"] if "fit" in case else case["input"])
    node = case.get("columns", fit.column_names)
    for step in [*case.get("before", []), {"operator": operator, **case}]:
        arguments = {name: _argument(v) for name, v in step.get("arguments", {}).items()}
        node = node >> getattr(ops, step["operator"])(**arguments)
    workflow = WholeTables(node)
    needs(*libraries_for(workflow.graph))
    return workflow.fit(backend.dataset(fit, _schema(case, "fit" if "fit" in case else "input"), 2))


def _schema(holder: Json, table: str) -> Schema:
    """Return a table's own types, with the facts under `schema`."""
    schema = Schema.from_arrow(table_from_json(holder[table]).schema)
    for name, facts in holder.get("schema", {}).items():
        dims = [tuple(dim) if isinstance(dim, list) else dim for dim in facts.get("dims", [])]
        schema[name] = schema[name].with_facts(**{**facts, "dims": dims or schema[name].shape})
    return schema


def _argument(value: Any) -> Any:
    """Return what an object with one key that starts with `$` stands for, or the value itself."""
    match value:
        case {"$table": holder}:
            return Dataset(table_from_json(holder["values"]), schema=_schema(holder, "values"))
        case {"$schema": columns}:
            return Schema([ColumnSchema(name, **facts) for name, facts in columns.items()])
        case {"$workflow": inner}:
            return _fitted(inner["operator"], inner, BACKENDS["arrow"])
        case {"$column": name}:
            return itemgetter(name)
        case {"$tokenizer": document}:
            needs("tokenizers")
            return json.dumps(document)
    return value


def _fact(column: ColumnSchema, fact: str) -> Any:
    """Return a fact as the files spell it."""
    if fact == "tags":
        return sorted(tag.value if isinstance(tag, Tags) else tag for tag in column.tags)
    if fact == "dims":
        lists = column.shape.list_dims
        return [None, *(dim.min if dim.is_fixed else [dim.min, dim.max] for dim in lists)]
    value = getattr(column, fact)
    return list(value) if isinstance(value, tuple) else value


def _sorted(fact: str, value: Any) -> Any:
    return sorted(value) if fact == "tags" else value
