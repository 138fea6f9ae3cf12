"""Every structural mistake in a native JSON file, found with the format's JSON Schema."""

import functools
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib import resources
from typing import TYPE_CHECKING, Any

from merlin_schema.near_names import NearNames
from merlin_schema.text import printable, without_credentials

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

JsonPath = tuple[str | int, ...]

_EXPECTED = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": 'a number, "NaN", "Infinity" or "-Infinity"',
    "object": "an object",
    "string": "a string",
}
_LONGEST_QUOTE = 60


def structural_errors(document: object) -> list[tuple[JsonPath, str]]:
    """Return the path and a message for each mistake in parsed JSON, in the document's order.

    This is far slower than protobuf's parser, so call it once that has refused the document.
    """
    mistakes: dict[JsonPath, str] = {}
    try:
        for error in _validator().iter_errors(document):  # type: ignore[arg-type]
            # One value can break several keywords, as -0.5 does in an unsigned field.
            mistakes.update(_explained(error))
    except RecursionError:
        return [((), "the document is nested too deeply")]
    return [(path, mistakes[path]) for path in _in_document_order(document, list(mistakes))]


@functools.cache
def _validator() -> "Validator":
    from jsonschema import Draft202012Validator, validators  # Slow to import.

    def is_number(_: object, value: object) -> bool:
        # Python's json module reads a bare NaN or Infinity, which is not JSON.
        return type(value) is int or (isinstance(value, float) and math.isfinite(value))

    types = Draft202012Validator.TYPE_CHECKER.redefine("number", is_number)
    extended = validators.extend(Draft202012Validator, type_checker=types)  # type: ignore[no-untyped-call]
    file = resources.files("merlin_schema.v1") / "schema.schema.json"
    validator: Validator = extended(json.loads(file.read_bytes()))
    return validator


def _explained(error: "ValidationError") -> Iterator[tuple[JsonPath, str]]:
    path = tuple(error.absolute_path)
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "additionalProperties":
        fields = schema["properties"]
        aliases = [pattern.strip("^$") for pattern in schema.get("patternProperties", ())]
        for key in value:
            if key not in fields and key not in aliases:
                yield (*path, key), f"unknown field {_quoted(key)}{_suggestion(key, fields)}"
    elif error.validator == "oneOf":
        choices = schema["oneOf"][0]["properties"]
        chosen = [key for key in value if key in choices and value[key] is not None]
        yield path, f"only one of {' and '.join(map(_quoted, chosen))} may be set"
    else:
        hint = ""
        if "anyOf" in schema:
            names = schema["anyOf"][0]["enum"]
            expected = f"one of {', '.join(names)}"
            hint = _suggestion(value, names) if isinstance(value, str) else ""
        elif error.validator in ("minimum", "maximum"):
            expected = f"a number from {schema['minimum']} to {schema['maximum']}"
        elif "contentEncoding" in schema:
            expected = "bytes as a base64 string"
        else:
            expected = _EXPECTED[schema["type"][0]]
        yield path, f"expected {expected}, found {_quoted(value)}{hint}"


def _suggestion(word: str, known: Iterable[str]) -> str:
    near = NearNames(known).nearest(word[:_LONGEST_QUOTE])
    return f"; did you mean {_quoted(near)}?" if near else ""


def _quoted(value: object) -> str:
    if isinstance(value, dict | list):
        return _EXPECTED["object" if isinstance(value, dict) else "array"]
    if isinstance(value, str):
        value = without_credentials(value)
    text = printable(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}..."


def _in_document_order(value: Any, paths: list[JsonPath], depth: int = 0) -> Iterator[JsonPath]:
    below = defaultdict(list)
    for path in paths:
        if len(path) == depth:
            yield path
        else:
            below[path[depth]].append(path)
    if below:
        for step in value if isinstance(value, dict) else range(len(value)):
            if step in below:
                yield from _in_document_order(value[step], below[step], depth + 1)
