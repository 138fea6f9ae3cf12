"""merlin-schema as a validator. As a program, it is the protocol's reference:

pytest --pyargs merlin_conformance \
    --merlin-validator "python -m merlin_conformance.schema.reference"
"""

import json
import sys
import warnings
from typing import Any

import merlin_schema
from merlin_conformance.backends import BACKENDS, Backend
from merlin_conformance.schema import Json, Validator
from merlin_conformance.tables import table_from_json
from merlin_io import Dataset
from merlin_schema import Report, Schema, SchemaError, SchemaWarning, ValidationError


class Reference:
    """Answers requests with the public API. Each call is the method of its name."""

    def __init__(self, backend: Backend = BACKENDS["arrow"]) -> None:
        self._backend = backend

    def __call__(self, request: Json) -> Json:
        """Return the answer to a request."""
        arguments = dict(request)
        call = getattr(self, f"_call_{arguments.pop('call')}", None)
        if call is None:
            return {"unsupported": f"there is no call {request['call']!r}"}
        answer = call(**arguments)
        return {"report": json.loads(answer.to_json())} if isinstance(answer, Report) else answer

    @staticmethod
    def bytes_of(file: Json) -> bytes:
        """Return the content of a file in a request or an answer."""
        return bytes.fromhex(file["hex"]) if "hex" in file else str(file["text"]).encode()

    def load(self, file: Json) -> Schema:
        """Return the schema in a request's file."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SchemaWarning)  # `lint` reports the same.
            return merlin_schema.loads(self.bytes_of(file), "schema")

    def _call_read(self, schema: Json) -> Json:
        return {"schema": json.loads(merlin_schema.dumps(self.load(schema), "json", "native"))}

    def _call_convert(self, schema: Json, dialect: str, encoding: str) -> Json:
        data = merlin_schema.dumps(self.load(schema), encoding, dialect)
        return {"file": {"hex": data.hex()} if encoding == "binary" else {"text": data.decode()}}

    def _call_lint(self, schema: Json) -> Report:
        try:
            return merlin_schema.lint(self.load(schema))
        except SchemaError as error:
            return error.report

    def _call_select(self, schema: Json, tags: list[str], **options: bool) -> Json:
        chosen = self.load(schema).select_by_tag(tags, all if options.get("all") else any)
        return {"columns": chosen.column_names}

    def _call_check(self, schema: Json, table: Json, **options: Any) -> Report:
        return self._backend.check(table_from_json(table), self.load(schema), **_bound(options))

    def _call_check_files(self, schema: Json, paths: list[str], **options: Any) -> Report:
        return Dataset(paths).check(self.load(schema), **_bound(options))

    def _call_validate_schemas(
        self, ancestors: Json, input: Json, output: Json | None = None, **options: Any
    ) -> Report:
        gives = self.load(output) if output else Schema()
        try:
            return merlin_schema.validate_schemas(
                self.load(ancestors), self.load(input), gives, **options
            )
        except ValidationError as error:
            return error.report

    def _call_hash(self, table: Json, seed: str = "0") -> Json:
        parts = self._backend.partitions(table_from_json(table))
        hashes = [merlin_schema.hash_rows(part, int(seed)).tolist() for part in parts]
        return {"hashes": [f"{value:016x}" for part in hashes for value in part]}

    def _call_diff(self, old: Json, new: Json) -> Report:
        return merlin_schema.diff(self.load(old), self.load(new))

    def _call_drift(
        self, base: Json, current: Json, schema: Json | None = None, **options: Any
    ) -> Report:
        # A profile has no segments.
        given = self._backend.dataset if "by" in options else self._backend.profile
        before, after = (given(table_from_json(table)) for table in (base, current))
        return merlin_schema.drift(before, after, self.load(schema) if schema else None, **options)


def _bound(options: Json) -> Json:
    """Return a check's options, with any tables that foreign keys refer to as Arrow's."""
    tables = {name: table_from_json(table) for name, table in options.get("tables", {}).items()}
    return {**options, "tables": tables} if tables else options


def serve(validator: Validator) -> None:
    """Answer each line of standard input with one on standard output."""
    for line in sys.stdin:
        request = json.loads(line)
        number = request.pop("id")
        try:
            answer = validator(request)
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps({"id": number, **answer}), flush=True)


if __name__ == "__main__":
    serve(Reference())
