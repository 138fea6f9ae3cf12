"""Protobuf's text encoding."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from merlin_schema.dialects.encodings.fields import entries, is_repeated
from merlin_schema.dialects.encodings.nodes import (
    MAX_BRACKETS,
    AstNode,
    Fields,
    Items,
    Unquoted,
    Value,
)
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.model.messages import shortest_float32

_TOKEN = re.compile(
    r"""(?:\s++|\#[^\n]*+)*+
    (?: (?P<word>   (?:-[ \t]*+)?[\w.+][\w.+-]*+ )
      | (?P<string> "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+' )
      | (?P<mark>   . | \Z ) )""",
    re.VERBOSE,
)
_CLOSERS = {"{": "}", "<": ">"}
_RARE_ESCAPE = re.compile(
    r"""\\(?![0-3][0-7]{2}|[abfnrtv"'])
    (?: x(?P<hex>[0-9a-fA-F]{1,2}) | (?P<octal>[0-7]{1,2})
      | (?P<point>u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}) | (?P<other>.) )""",
    re.VERBOSE,
)
_ESCAPES = {0x0A: "\\n", 0x0D: "\\r", 0x09: "\\t", 0x22: '\\"', 0x5C: "\\\\"}
_BYTES = [_ESCAPES.get(b, chr(b) if 0x20 <= b < 0x7F else f"\\{b:03o}") for b in range(256)]
_WIDTH = 100


def parse(source: SourceFile) -> Fields:
    """Return the fields of a file. The first mistake in its syntax refuses it."""
    return _Parser(source).block("", None, 0)


class _Parser:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._tokens = _TOKEN.finditer(source.text)
        self._advance()

    def _advance(self) -> None:
        match = next(self._tokens)
        self._kind = kind = match.lastgroup or ""
        self._token, self._at = match[kind], match.start(kind)

    def _take(self, mark: str) -> bool:
        found = self._token == mark
        if found:
            self._advance()
        return found

    def _expected(self, what: str) -> NoReturn:
        found, advice = quoted(self._token), ""
        if not self._token:
            found, advice = "the end of the file", "the file may have been cut short"
        elif self._token in "\"'":
            found, advice = "a string that does not end on its line", "close the quotes"
            advice += "; to go on, put another string on the next line"
        elif self._token in "\u2018\u2019\u201c\u201d":
            advice = 'use plain quotes, as in "this"'
        elif self._token == "`":
            found, advice = "a backquote", "remove any Markdown fence around the schema"
        elif self._token == "/":
            advice = "a comment starts with #"
        self._source.refuse("schema.syntax", f"expected {what}, found {found}", advice, self._at)

    def block(self, closer: str, opened: int | None, depth: int) -> Fields:
        if depth > MAX_BRACKETS:
            self._source.refuse_nesting(opened)
        fields = Fields()
        while self._token != closer:
            if not self._token:
                self._expected(f"the `{closer}` for line {self._source.locate(opened).line}")
            at, name = self._at, self._name()
            if not self._take(":") and self._token not in ("{", "<", "["):
                self._expected(f"`:` or `{{` after {quoted(name)}")
            listed = self._take("[")
            fields.append(AstNode(name, self._items(depth) if listed else self._value(depth), at))
            if self._token in (",", ";"):
                self._advance()
        return fields

    def _name(self) -> str:
        name = self._token
        if self._kind == "word":
            self._advance()
            return name
        if not self._take("["):
            self._expected("a field's name")
        while self._kind == "word" or self._token == "/":  # The type of what an `Any` holds.
            name += self._token
            self._advance()
        if not self._take("]"):
            self._expected("`]`")
        return f"{name}]"

    def _items(self, depth: int) -> Items:
        items = Items()
        while not self._take("]"):
            at = self._at
            items.append(AstNode("", self._value(depth), at))
            if not self._take(",") and self._token != "]":
                self._expected("`,` or `]`")
        return items

    def _value(self, depth: int) -> Value:
        token, at = self._token, self._at
        value: Value
        if self._kind == "string":
            return b"".join(self._strings())
        if self._kind == "word":
            value = Unquoted("".join(token.split()))
        elif token in _CLOSERS:
            self._advance()
            value = self.block(_CLOSERS[token], at, depth + 1)
        else:
            self._expected("a value")
        self._advance()
        return value

    def _strings(self) -> Iterator[bytes]:
        while self._kind == "string":
            yield _unescaped(self._token[1:-1])
            self._advance()


def _unescaped(text: str) -> bytes:
    if "\\" not in text:
        return text.encode()
    # Python's codec is quick, and reads the common escapes as protobuf does.
    return _RARE_ESCAPE.sub(_as_octal, text).encode().decode("unicode_escape").encode("latin-1")


def _as_octal(match: re.Match[str]) -> str:
    if match["point"]:
        data = chr(int(match["point"][1:], 16)).encode(errors="surrogatepass")
    elif other := match["other"]:  # An unknown escape, as in the pattern "\d+", stays as it is.
        data = (other if other in "\\?" else match[0]).encode()
    else:
        data = bytes([int(match["hex"], 16) if match["hex"] else int(match["octal"], 8)])
    return "".join(f"\\{byte:03o}" for byte in data)


def write(message: Message, *, compact: bool) -> bytes:
    """Return a message as text. If `compact`, short lists and blocks take one line."""
    return "".join(f"{line}\n" for line in _lines(message, "", compact)).encode()


def _lines(message: Message, indent: str, compact: bool) -> Iterator[str]:
    for field, value in message.ListFields():
        values = entries(field, value)
        if field.message_type:
            for part in values:
                yield from _block_lines(field.name, part, indent, compact)
            continue
        texts = [_scalar(field, item) for item in values]
        line = f"{indent}{field.name}: [{', '.join(texts)}]"
        if compact and is_repeated(field) and len(line) <= _WIDTH:
            yield line
        else:
            yield from (f"{indent}{field.name}: {text}" for text in texts)


def _block_lines(name: str, message: Message, indent: str, compact: bool) -> list[str]:
    inner = list(_lines(message, f"{indent}  ", compact))
    if compact and (indent or name != "column") and sum(map(len, inner)) < 2 * _WIDTH:
        line = " ".join([f"{indent}{name} {{", *map(str.lstrip, inner), "}"])
        if len(line) <= _WIDTH:
            return [line if inner else f"{indent}{name} {{}}"]
    return [f"{indent}{name} {{", *inner, f"{indent}}}"]


def _scalar(field: FieldDescriptor, value: Any) -> str:
    if isinstance(value, str):
        if value.isprintable():
            return f'"{value.translate(_ESCAPES)}"'
        spelled = (
            c.translate(_ESCAPES) if c.isprintable() else _escaped(c.encode()) for c in value
        )
        return f'"{"".join(spelled)}"'
    if isinstance(value, bytes):
        return f'"{_escaped(value)}"'
    if field.enum_type and value in field.enum_type.values_by_number:
        return str(field.enum_type.values_by_number[value].name)
    return str(shortest_float32(value) if field.type == field.TYPE_FLOAT else value).lower()


def _escaped(data: bytes) -> str:
    return data.decode("latin-1").translate(_BYTES)
