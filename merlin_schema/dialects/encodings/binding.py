"""Filling a message from parsed text or JSON, with a finding for each field that does not fit."""

import difflib
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from google.protobuf import any_pb2, message_factory, struct_pb2
from google.protobuf.message import Message

from merlin_schema.dialects.encodings import structs
from merlin_schema.dialects.encodings.fields import is_map, is_repeated
from merlin_schema.dialects.encodings.nodes import AstNode, Fields, Items
from merlin_schema.dialects.encodings.scalars import described, plain, scalar
from merlin_schema.dialects.source import FieldPath, SourceFile, quoted

_RETIRED = ("generate_legacy_feature_spec", "generateLegacyFeatureSpec")
_TYPE_WORDS = {
    "BYTES": ("STRING", "STR", "TEXT", "VARCHAR", "BINARY"),
    "INT": ("INTEGER", "UINT", "LONG", "BOOL", "BOOLEAN"),
    "FLOAT": ("DOUBLE",),
}
_MAX_MESSAGE_DEPTH = 100  # Protobuf's own limit.


class _Field(NamedTuple):
    descriptor: Any
    name: str
    slot: str  # The members of a oneof share one.
    is_message: bool
    is_repeated: bool
    is_map: bool


@cache
def fields_of(descriptor: Any) -> dict[str, _Field]:
    """Return a message type's fields by each of their names."""
    fields = {}
    for f in descriptor.fields:
        slot = f.containing_oneof.name if f.containing_oneof else f.name
        field = _Field(f, f.name, slot, bool(f.message_type), is_repeated(f), is_map(f))
        fields[f.name] = fields[f.json_name] = field
    return fields


@lru_cache(maxsize=256)
def suggestion(name: str, descriptor: Any) -> str:
    """Return advice on a field that is misplaced or misspelt, if there is any to give."""
    owners = (f for f in descriptor.fields if f.message_type and not f.name.startswith("tfmd_"))
    inside = [f.name for f in owners if name in fields_of(f.message_type)]
    inside.sort(key=lambda owner: not owner.endswith(("_range", "_domain")))
    if inside:
        return f"it belongs inside {' or '.join(f'`{owner}`' for owner in inside)}"
    near = _nearest(name, fields_of(descriptor))
    return f"did you mean `{near}`?" if near else ""


def _nearest(name: str, known: Iterable[str]) -> str | None:
    by_lower_case = {word.lower(): word for word in known}
    near = difflib.get_close_matches(name[:100].lower(), by_lower_case, n=1, cutoff=0.65)
    return by_lower_case[near[0]] if near else None


def _nearest_member(word: str, members: Collection[str]) -> str | None:
    stem = word.upper().rstrip("0123456789")
    same = (name for name, others in _TYPE_WORDS.items() if stem in others and name in members)
    return next(same, None) or _nearest(word, members)


class Binder:
    """Fills messages, and records in the source where each field stands."""

    def __init__(self, source: SourceFile, *, is_json: bool, strict: bool) -> None:
        self._source = source
        self._is_json = is_json
        self._strict = strict

    def fill(self, message: Message, block: Fields, path: FieldPath = (), depth: int = 0) -> None:
        """Set the fields of `message`. An unknown field is an error only if we are strict."""
        if depth > _MAX_MESSAGE_DEPTH:
            self._source.refuse_nesting(path)
        fields = fields_of(message.DESCRIPTOR)
        taken: dict[str, str] = {}
        for node in block:
            field = fields.get(node.name)
            if field is None:
                self._unknown(node, message)
            elif node.value is None:
                continue
            elif field.is_repeated:
                self._source.offsets.setdefault((*path, field.name), node.at)
                self._extend(getattr(message, field.name), field, node, path, depth)
            elif field.slot in taken:
                self._twice(node, taken[field.slot])
            else:
                taken[field.slot] = node.name
                here = (*path, field.name)
                self._source.offsets[here] = node.at
                if field.is_message:
                    self._nested(getattr(message, field.name), node, here, depth)
                elif (value := self._scalar(field, node)) is not None:
                    setattr(message, field.name, value)

    def _extend(
        self, values: Any, field: _Field, node: AstNode, path: FieldPath, depth: int
    ) -> None:
        items = [node]
        if isinstance(node.value, Items):
            items = [AstNode(node.name, item.value, item.at) for item in node.value]
        elif self._is_json and not field.is_map:
            return self._mismatch(node, "a list")
        for item in items:
            if field.is_map:
                self._map(values, field, item, (*path, field.name), depth)
            elif field.is_message:
                here = (*path, field.name, len(values))
                self._source.offsets[here] = item.at
                self._nested(values.add(), item, here, depth)
            elif (value := self._scalar(field, item)) is not None:
                values.append(value)
        return None

    def _map(self, values: Any, field: _Field, node: AstNode, path: FieldPath, depth: int) -> None:
        blocks = [node.value]
        if self._is_json and isinstance(node.value, Fields):
            blocks = [
                Fields([AstNode("key", n.name, n.at), AstNode("value", *n[1:])]) for n in node.value
            ]
        for block in blocks:
            entry: Any = message_factory.GetMessageClass(field.descriptor.message_type)()
            self._nested(entry, AstNode(node.name, block, node.at), path, depth)
            values[entry.key].CopyFrom(entry.value)

    def _nested(self, message: Message, node: AstNode, path: FieldPath, depth: int) -> None:
        if not isinstance(node.value, Fields):
            return self._mismatch(node, "an object" if self._is_json else "a block in braces")
        message.SetInParent()
        if isinstance(message, any_pb2.Any):
            return self._any(message, node.value, node.at, path, depth)
        return self.fill(message, node.value, path, depth + 1)

    def _any(
        self, packed: any_pb2.Any, block: Fields, at: int, path: FieldPath, depth: int
    ) -> None:
        named = {node.name: node for node in block}
        if self._is_json and "@type" not in named:
            self._struct(packed, block, at)
        elif self._is_json and "@bytes" in named:
            renamed = {"@type": "type_url", "@bytes": "value"}
            self.fill(
                packed, Fields(AstNode(renamed.get(n.name, n.name), *n[1:]) for n in block), path
            )
        elif self._is_json:
            url, value = (
                str(named["@type"].value),
                named.get("value", AstNode("", Fields(), at)).value,
            )
            if url.endswith("google.protobuf.Struct") and isinstance(value, Fields):
                self._struct(packed, value, at)
            else:
                self._unknown_type(url, at)
        elif len(block) == 1 and block[0].name.startswith("["):
            self._expanded(packed, block[0], path, depth)
        else:
            self.fill(packed, block, path)

    def _struct(self, packed: any_pb2.Any, block: Fields, at: int) -> None:
        try:
            structs.pack(plain(block), packed)
        except (TypeError, ValueError, SystemError):
            self._source.note("schema.syntax", "a string here is not valid Unicode", at=at)

    def _expanded(self, packed: any_pb2.Any, node: AstNode, path: FieldPath, depth: int) -> None:
        url = node.name.strip("[]")
        if not url.endswith("/google.protobuf.Struct"):
            return self._unknown_type(url, node.at)
        struct = struct_pb2.Struct()
        self._nested(struct, node, (*path, url), 0)
        packed.type_url, packed.value = url, struct.SerializeToString(deterministic=True)
        return None

    def _unknown_type(self, url: str, at: int) -> None:
        message = f"extra metadata of the unknown type {quoted(url)} is dropped"
        self._source.note("schema.unknown_field", message, at=at, error=self._strict)

    def _scalar(self, field: _Field, node: AstNode) -> Any:
        try:
            return scalar(field.descriptor, node.value)
        except ValueError as error:
            enum = field.descriptor.enum_type
            near = enum and _nearest_member(described(node.value).strip('`"'), enum.values_by_name)
            self._mismatch(node, str(error), f"did you mean `{near}`?" if near else "")
            return None

    def _mismatch(self, node: AstNode, expected: str, advice: str = "") -> None:
        message = f"{quoted(node.name)} takes {expected}, not {described(node.value)}"
        self._source.note("schema.syntax", message, advice, node.at)

    def _twice(self, node: AstNode, earlier: str) -> None:
        fault = "is given twice" if node.name == earlier else f"cannot stand beside `{earlier}`"
        self._source.note("schema.syntax", f"`{node.name}` {fault}", "keep one of them", node.at)

    def _unknown(self, node: AstNode, message: Message) -> None:
        fault = f"{message.DESCRIPTOR.name} has no field {quoted(node.name)}"
        if node.name in _RETIRED:
            fault, advice = f"the field `{node.name}` is retired", "remove it"
        elif (message.DESCRIPTOR.name, node.name) == ("Rule", "severity"):
            advice = 'write policy { rule: "custom.NAME" severity: "warning" }'
        else:
            advice = suggestion(node.name, message.DESCRIPTOR)
        fault += "" if self._strict else "; it is ignored, and saving drops it"
        self._source.note("schema.unknown_field", fault, advice, node.at, error=self._strict)
