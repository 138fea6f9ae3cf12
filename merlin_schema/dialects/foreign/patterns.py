"""Our patterns are RE2 and match a whole string. Those of other languages match anywhere in it."""

import re

from merlin_schema.constraints.strings import Pattern
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema

_ANYTHING = "(?s:.*)"
# In Python, `$` also matches before a last line break. This ending means the same everywhere.
STRICT_END = r"$(?!\n)"
UUID = "^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]|\(\?.|.", re.DOTALL)
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": r"\t\n\f\r "}
_SHARED_ESCAPE = re.compile(r"\\(?:[dswfnrt]|x[0-9a-fA-F]{2}|[\^$\\.*+?()[\]{}|/-])")


def from_search(search: str) -> str | None:
    """Return our pattern for the strings that contain a match, or None if RE2 refuses it."""
    if search.endswith(STRICT_END):
        search = search.removesuffix(STRICT_END) + "$"
    search = re.sub(
        r"\\u([0-9a-fA-F]{4})|\\.", lambda m: rf"\x{{{m[1]}}}" if m[1] else m[0], search
    )
    tokens = _TOKEN.findall(search)
    if "|" in _outermost(tokens) or any(t[:2] == "(?" and t[2] not in ":P<" for t in tokens):
        pattern = f"{_ANYTHING}(?:{search}){_ANYTHING}"
    else:
        start, end = tokens[:1] == ["^"], tokens[-1:] == ["$"]
        inner = tokens[start : len(tokens) - end]
        if start and end and _outermost(inner) == ["(?:", ")"]:
            inner = inner[1:-1]
        pattern = _ANYTHING * (not start) + "".join(inner) + _ANYTHING * (not end)
    return pattern if _compiles(search) and _compiles(pattern) else None


def _compiles(pattern: str) -> bool:
    return not list(Pattern(ColumnSchema("", pattern=pattern)).flaws(Schema()))


def _outermost(tokens: list[str]) -> list[str]:
    """Return the tokens that are inside no group."""
    outer, depth = [], 0
    for token in tokens:
        depth -= token == ")"
        outer += [token] * (depth == 0)
        depth += token[0] == "("
    return outer


def to_search(pattern: str, end: str = "$") -> str | None:
    """Return a pattern that ECMA-262, Python and PostgreSQL read as RE2 does, if there is one."""
    if not _compiles(pattern):
        return None
    start, body = "^", pattern
    if "|" not in _outermost(_TOKEN.findall(pattern)):
        if re.match(rf"{re.escape(_ANYTHING)}(?![*+?{{])", body):
            start, body = "", body.removeprefix(_ANYTHING)
        if body.endswith(_ANYTHING):
            end, body = "", body.removesuffix(_ANYTHING)
    tokens = [_portable(token) for token in _TOKEN.findall(body)]
    if None in tokens or "{," in body:
        return None
    body = "".join(filter(None, tokens))
    return (
        f"{start}(?:{body}){end}" if "|" in _outermost(_TOKEN.findall(body)) else start + body + end
    )


def _portable(token: str) -> str | None:
    """Spell out the classes, which take in more than ASCII elsewhere."""
    if token[0] == "[":
        escapes = re.findall(r"\\x..|\\.", token, re.DOTALL)
        if re.match(r"\[\^?\]|.+\[:", token) or not all(map(_SHARED_ESCAPE.fullmatch, escapes)):
            return None
        spelt = re.sub(r"\\([dsw])-", r"\\\1\\-", token) if "\\\\" not in token else token
        return re.sub(r"\\(.)", lambda m: _CLASSES.get(m[1], m[0]), spelt)
    if token[0] == "\\":
        if members := _CLASSES.get(token[1].lower()):
            return f"[{'^' * token[1].isupper()}{members}]"
        if _SHARED_ESCAPE.fullmatch(token) and token != r"\-":
            return token
        return None if token[1].isalnum() else token[1]
    if token.startswith("(?") and token != "(?:":
        return None
    return r"[^\n]" if token == "." else token
