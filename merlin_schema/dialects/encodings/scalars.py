"""Single values, as the text and JSON encodings spell them."""

import base64
import json
import re
from decimal import Decimal
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from merlin_schema.dialects.encodings.nodes import Fields, Items, Unquoted, Value
from merlin_schema.dialects.source import quoted

_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]{1,4})?", re.IGNORECASE)
_BOOLS = dict.fromkeys(("true", "t", "1"), True) | dict.fromkeys(("false", "f", "0"), False)
_INT_RANGES = {
    FieldDescriptor.CPPTYPE_ENUM: (0, 2**31 - 1),
    FieldDescriptor.CPPTYPE_UINT32: (0, 2**32 - 1),
    FieldDescriptor.CPPTYPE_UINT64: (0, 2**64 - 1),
    FieldDescriptor.CPPTYPE_INT32: (-(2**31), 2**31 - 1),
    FieldDescriptor.CPPTYPE_INT64: (-(2**63), 2**63 - 1),
}


def scalar(field: Any, value: Value) -> Any:
    """Return the value of a field, or raise a `ValueError` that says what it takes."""
    kind = field.cpp_type
    if kind == field.CPPTYPE_STRING:
        return _bytes(value) if field.type == field.TYPE_BYTES else _string(value)
    # JSON may quote numbers and the names of an enum's members.
    word = value if isinstance(value, str) else ""
    if kind == field.CPPTYPE_BOOL:
        if isinstance(word, Unquoted) and word.lower() in _BOOLS:
            return _BOOLS[word.lower()]
        raise ValueError("true or false")
    if kind in (field.CPPTYPE_FLOAT, field.CPPTYPE_DOUBLE):
        return _float(word)
    if kind == field.CPPTYPE_ENUM and not word.isdigit():
        if word not in field.enum_type.values_by_name:
            raise ValueError(f"one of {', '.join(field.enum_type.values_by_name)}")
        return field.enum_type.values_by_name[word].number
    return _integer(word, *_INT_RANGES[kind])


def described(value: Value) -> str:
    """Return what a file holds in some place, for a message."""
    if isinstance(value, Fields | Items):
        return "a list" if isinstance(value, Items) else "a block in braces"
    if value is None or isinstance(value, Unquoted):
        return quoted(value or "null")
    return quoted(f'"{value.decode(errors="replace") if isinstance(value, bytes) else value}"')


def plain(value: Value) -> Any:
    """Return JSON as Python's values, with every number as a float."""
    if isinstance(value, Fields):
        return {node.name: plain(node.value) for node in value}
    if isinstance(value, Items):
        return [plain(node.value) for node in value]
    return json.loads(value, parse_int=float) if isinstance(value, Unquoted) else value


def _string(value: Value) -> str:
    if isinstance(value, Unquoted) or not isinstance(value, bytes | str):
        raise ValueError("a string in quotes")
    try:
        return (value if isinstance(value, bytes) else value.encode()).decode()
    except UnicodeError:
        raise ValueError("a string of valid Unicode") from None


def _bytes(value: Value) -> bytes:
    if isinstance(value, bytes):
        return value
    text = _string(value).rstrip("=")
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise ValueError("bytes as a base64 string") from None


def _float(word: str) -> float:
    if word.lower().lstrip("+-") not in ("inf", "infinity", "nan"):
        word = word.removesuffix("f").removesuffix("F")
        if not _NUMBER.fullmatch(word):
            raise ValueError("a number")
    return float(word)


def _integer(word: str, least: int, most: int) -> int:
    number: int | Decimal
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16})", word):
        number = int(word, 0)
    elif isinstance(word, Unquoted) and re.fullmatch(r"-?0[0-7]{1,22}", word):
        number = int(word, 8)
    elif _NUMBER.fullmatch(word) and Decimal(word) == Decimal(word).to_integral_value():
        number = Decimal(word)
    else:
        raise ValueError("a whole number")
    if not least <= number <= most:
        raise ValueError(f"a whole number from {least} to {most}")
    return int(number)
