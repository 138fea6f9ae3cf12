"""Putting a case to a validator, and judging its answers."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_conformance.runs.summary import NOT_APPLICABLE
from merlin_conformance.schema import Json, Validator
from merlin_conformance.schema.cases import Case
from merlin_conformance.schema.findings import assert_report, file_of, row_in_file
from merlin_conformance.schema.meaning import first_difference, meaning, respelled
from merlin_conformance.schema.reference import Reference
from merlin_conformance.tables import table_from_json

_SCHEMAS = ("schema", "ancestors", "input", "output", "old", "new")
_TABLES = ("table", "tables", "base", "current")
_OPTIONS = ("strict_dtypes", "environment", "now", "skew", "by", "seed", "tags", "all")
_FORMS = [(d, e) for d in ("native", "tfmd") for e in ("text", "json", "binary")]


def run(case: Case, validator: Validator) -> None:
    """Raise `AssertionError` unless the validator does what the case expects."""
    _TRIALS.get(case.call, _report)(_request(case), case.given, validator)


def _request(case: Case) -> Json:
    given = case.given
    request = {name: _file(given[name]) for name in _SCHEMAS if name in given}
    return {"call": case.call, **request, **{n: given[n] for n in _TABLES + _OPTIONS if n in given}}


def _file(content: str | list[str] | Json) -> Json:
    """Return a file as the protocol sends it: its `text`, or its bytes as `hex`."""
    if isinstance(content, dict):
        return {"text": json.dumps(content["json"])} if "json" in content else content
    return {"text": content if isinstance(content, str) else "\n".join(content)}


def _report(request: Json, expected: Json, validator: Validator) -> None:
    report = _ask(validator, request, "report")
    if "table" in expected:
        expected = {**expected, "rows": len(table_from_json(expected["table"]))}
    assert_report(report, expected)


def _read(request: Json, expected: Json, validator: Validator) -> None:
    schema = _ask(validator, {**request, "call": "read"}, "schema")
    if difference := first_difference(meaning(schema), meaning(expected["means"]), exact=True):
        raise AssertionError(difference)


def _round_trip(request: Json, expected: Json, validator: Validator) -> None:
    """Pass a schema on through every form. Another program must also share files with ours."""
    file = request["schema"]
    others: list[Validator] = [] if isinstance(validator, Reference) else [Reference()]
    for dialect, encoding in _FORMS:
        with _step(f"as {dialect} {encoding}"):
            for other in others:
                theirs = _converted(other, file, dialect, encoding)
                _read({"schema": theirs}, expected, validator)
            file = _converted(validator, file, dialect, encoding)
            for reader in (validator, *others):
                _read({"schema": file}, expected, reader)
            if "tfmd_has" in expected and (dialect, encoding) == ("tfmd", "json"):
                written = respelled(json.loads(Reference.bytes_of(file)))
                if fault := first_difference(written, respelled(expected["tfmd_has"]), exact=False):
                    raise AssertionError(fault)


def _check_converted(request: Json, expected: Json, validator: Validator) -> None:
    """Converting a schema never changes a verdict."""
    for dialect in ("tfmd", "native"):
        with _step(f"after converting the schema to {dialect}"):
            file = _converted(validator, request["schema"], dialect, "binary")
            request = {**request, "call": "check", "schema": file}
            _report(request, _without_lines(expected), validator)


def _check_parquet(request: Json, expected: Json, validator: Validator) -> None:
    """A table gets the same findings in Parquet, however it is cut and whatever is read."""
    table = table_from_json(request.pop("table"))
    for kind in table.schema.types:
        if missing := _not_in_parquet(kind):
            pytest.skip(f"{NOT_APPLICABLE}Parquet cannot hold {missing}")
    half = len(table) // 2
    expected = {**expected, "rows": len(table)}
    with TemporaryDirectory() as folder:
        # Each file is named for the row that it starts at.
        paths = [str(Path(folder, f"{name}.parquet")) for name in ("0-all", "0-a", f"{half}-b")]
        pq.write_table(table, paths[0], row_group_size=1)
        pq.write_table(table.slice(0, half), paths[1])
        pq.write_table(table.slice(half), paths[2])
        for layout, files, scan in (
            ("a row group for each row", paths[:1], False),
            ("two files", paths[1:], False),
            ("two files", paths[1:], True),
        ):
            with _step(f"in {layout}, with scan={scan}"):
                asked = {**request, "call": "check_files", "paths": files, "scan": scan}
                assert_report(_ask(validator, asked, "report"), expected, _row_in_table)


def _check_files(request: Json, expected: Json, validator: Validator) -> None:
    with TemporaryDirectory() as folder:
        paths = []
        for name, file in expected["files"].items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            path = _write(Path(folder, name), file)
            paths += [] if name.startswith(".") else [path]
        for scan in (False, True):
            with _step(f"with scan={scan}"):
                report = _ask(validator, {**request, "paths": paths, "scan": scan}, "report")
                assert_report(report, expected, row_in_file)


def _same_list(key: str) -> Callable[[Json, Json, Validator], None]:
    def trial(request: Json, expected: Json, validator: Validator) -> None:
        found = _ask(validator, request, key, list)
        if difference := first_difference(found, expected[key], exact=True, path=key):
            raise AssertionError(difference)

    return trial


_TRIALS = {
    "read": _read,
    "round_trip": _round_trip,
    "check_converted": _check_converted,
    "check_parquet": _check_parquet,
    "check_files": _check_files,
    "hash": _same_list("hashes"),
    "select": _same_list("columns"),
}


def _ask(validator: Validator, request: Json, key: str, kind: type = dict) -> Any:
    answer, call = validator(request), request["call"]
    if "unsupported" in answer:
        raise AssertionError(
            f"the validator does not support this `{call}`: {answer['unsupported']}\n"
            "List the case as a known failure, or choose other areas with --merlin-area."
        )
    if "error" in answer:
        raise AssertionError(f"the validator could not answer `{call}`: {answer['error']}")
    if not isinstance(answer.get(key), kind):
        shape = "an object" if kind is dict else "a list"
        raise AssertionError(f"the answer to `{call}` needs {shape} `{key}`: {answer!s:.500}")
    return answer[key]


def _converted(validator: Validator, file: Json, dialect: str, encoding: str) -> Any:
    request = {"call": "convert", "schema": file, "dialect": dialect, "encoding": encoding}
    return _ask(validator, request, "file")


@contextmanager
def _step(description: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as error:
        raise AssertionError(f"{description}:\n{error}") from None


def _without_lines(expected: Json) -> Json:
    errors = [{k: v for k, v in f.items() if k != "line"} for f in expected.get("errors", [])]
    return {**expected, "errors": errors}


def _not_in_parquet(kind: pa.DataType) -> str | None:
    """Name what PyArrow cannot write and read back in every release that we support."""
    if kind in (pa.string_view(), pa.binary_view()) or pa.types.is_list_view(kind):
        return "view layouts"
    inner = (_not_in_parquet(kind.field(i).type) for i in range(kind.num_fields))
    return next(filter(None, inner), None)


def _row_in_table(example: Json) -> int:
    return int(file_of(example).partition("-")[0]) + int(example["row"])


def _write(path: Path, file: str | list[str] | Json) -> str:
    if isinstance(file, dict) and "table" in file:
        statistics = file.get("statistics", True)
        pq.write_table(table_from_json(file["table"]), path, write_statistics=statistics)
        if file.get("cut"):
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    else:
        path.write_bytes(Reference.bytes_of(_file(file)))
    return str(path)
