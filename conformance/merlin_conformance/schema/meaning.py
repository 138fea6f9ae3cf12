"""One spelling for schemas in protobuf's JSON, so that equal ones compare equal.

It reads the JSON alone and uses no implementation, whose faults could cancel out.
"""

import re
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from merlin_conformance.schema import Json

_IGNORED = ("format_version", "tfmd_fields", "tfmd_spelling")
_NUMBERS = re.compile(r"(min|max)(_.*)?|size|ints|floats|decimals|(big_)?(int|float)_value")
_OFF = ("open_width", "unknown_shape", "allow_flat", "unique", "optional", "deprecated", "float32")
_ON = ("nullable", "allow_undeclared", "allow_null_elements", "allow_nan", "allow_infinity")
_DEFAULTS = {
    **dict.fromkeys(_OFF, False),
    **dict.fromkeys(_ON, True),
    **dict.fromkeys(("name", "version", "description", "owner", "key"), ""),
    "severity": "error",
    "min_group_rows": 0,
    "dtype": "unknown",
    "min_allowed_fraction": 1,
}


def meaning(schema: Json) -> Any:
    """Return a native schema without what the format leaves to the writer."""
    return _plain(respelled(schema), "")


def respelled(value: Any, key: str = "") -> Any:
    """Return JSON with field names as the protos have them, and numbers that are not strings."""
    if isinstance(value, list):
        return [respelled(entry, key) for entry in value]
    if isinstance(value, dict):
        names = {name: re.sub("[A-Z]", lambda c: f"_{c[0].lower()}", name) for name in value}
        return {names[name]: respelled(entry, names[name]) for name, entry in value.items()}
    if not _NUMBERS.fullmatch(key) or isinstance(value, bool):
        return value
    try:
        number = Decimal(str(value))
    except InvalidOperation:  # A bound on times.
        return value.replace("+00:00", "Z") if isinstance(value, str) else value
    return "NaN" if number.is_nan() else number


def first_difference(actual: Any, expected: Any, *, exact: bool, path: str = "") -> str | None:
    """Return where two JSON values differ. Unless `exact`, `actual` may have more fields."""
    pairs: dict[str, tuple[Any, Any]]
    if isinstance(actual, dict) and isinstance(expected, dict):
        names = [*expected, *(actual if exact else ())]
        pairs = {f"{path}.{name}": (actual.get(name), expected.get(name)) for name in names}
    elif isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        pairs = {f"{path}[{i}]": (actual[i], expected[i]) for i in range(len(actual))}
    elif actual == expected and isinstance(actual, bool) == isinstance(expected, bool):
        return None
    else:
        return f"{path.lstrip('.')} is {_shown(actual)}, but should be {_shown(expected)}"
    found = (first_difference(*pair, exact=exact, path=at) for at, pair in pairs.items())
    return next(filter(None, found), None)


def _plain(value: Any, key: str) -> Any:
    if isinstance(value, list):
        entries = [_plain(entry, key) for entry in value]
        if key in (
            "property",
            "entry",
        ):  # The entries of a list have no keys, and keep their order.
            return sorted(entries, key=lambda entry: entry.get("key", ""))
        return sorted(entries) if key == "tag" else entries
    if not isinstance(value, dict):
        return value
    fields = {
        name: _plain(entry, name)
        for name, entry in value.items()
        if name not in _IGNORED and entry not in (None, [], _DEFAULTS.get(name))
    }
    if fields.pop("nullable", True) is False:
        fields["min_non_null_fraction"] = 1
    if fields.get("float32"):
        fields |= {end: float(np.float32(fields[end])) for end in ("min", "max") if end in fields}
    if "size" in fields:
        fields["min"] = fields["max"] = fields.pop("size")
    if key in ("shape", "batch_size") and fields.get("min") == 0:
        del fields["min"]
    return fields


def _shown(value: Any) -> str:
    text = str(value) if isinstance(value, Decimal) else repr(value)
    return "absent" if value is None else re.sub(r"Decimal\('(.*?)'\)", r"\1", text)
