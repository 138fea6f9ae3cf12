"""YAML, through PyYAML's safe classes. A scalar keeps its spelling until a reader gives it a type.

So `no`, `010` and `1.10` stay text where text is expected, whatever YAML 1.1 would make of them.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from merlin_schema.dialects.encodings.nodes import MAX_BRACKETS, AstNode, Fields, Items, Unquoted
from merlin_schema.dialects.encodings.nodes import Value as Tree
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.limits import MAX_ALIASED_VALUES

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD = "tag:yaml.org,2002:"
_TAGS = {_STANDARD + tag for tag in ("str", "int", "float", "bool", "null", "map", "seq")}


class _Parsed(NamedTuple):
    tree: Tree
    size: int = 1
    height: int = 0


def parse(source: SourceFile) -> Tree:
    """Return the value that a file holds. The first mistake in its syntax refuses it."""
    events = yaml.parse(source.text, _LOADER)
    composer, found = _Composer(source, events), None
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                tree = composer.value(event, 0).tree
                if found is not None and tree is not None:
                    fault, advice = "a second YAML document starts here", "give each its own file"
                    source.refuse("schema.syntax", fault, advice, _offset(event))
                found = tree if found is None else found
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.index if error.problem_mark else 0
        start = source.locate(error.context_mark.index).line if error.context_mark else None
        context = f", {error.context} from line {start}" if start else ""
        line = source.text[source.text.rfind("\n", 0, at) + 1 :].partition("\n")[0]
        advice = "check the indentation, and put quotes around text with `: ` or a leading symbol"
        advice = "indent with spaces, not tabs" if re.match(r" *\t", line) else advice
        source.refuse(
            "schema.syntax", f"the YAML is not valid: {error.problem}{context}", advice, at
        )
    except yaml.YAMLError:
        stray = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", source.text)
        fault = "YAML does not allow this control character"
        source.refuse("schema.syntax", fault, "remove it", stray.start() if stray else None)
    return found


def _offset(event: Any) -> int:
    return int(event.start_mark.index)


class _Composer:
    """Builds the tree from the parser's events, so that limits apply before anything grows."""

    def __init__(self, source: SourceFile, events: Iterator[Any]) -> None:
        self._source, self._events = source, events
        self._anchors: dict[str, _Parsed] = {}
        self._aliased = 0

    def value(self, event: Any, depth: int) -> _Parsed:
        at = _offset(event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), at, depth)
        if event.tag and event.tag not in _TAGS:
            fault = f"the YAML tag {quoted(event.tag)} is not supported"
            self._source.refuse("schema.syntax", fault, "remove it, or quote the text", at)
        if not isinstance(event, yaml.ScalarEvent):
            parsed = self._collection(isinstance(event, yaml.MappingStartEvent), at, depth)
        elif event.tag == _STANDARD + "str" or (event.style and not event.tag):
            parsed = _Parsed(event.value)
        else:
            is_null = event.value in ("", "~", "null", "Null", "NULL")
            parsed = _Parsed(None if is_null else Unquoted(event.value))
        if event.anchor:
            self._anchors[event.anchor] = parsed
        return parsed

    def _alias(self, anchor: str, at: int, depth: int) -> _Parsed:
        if (parsed := self._anchors.get(anchor)) is None:
            fault = f"the alias {quoted(anchor)} names no anchor that ends before it"
            self._source.refuse("schema.syntax", fault, "quote text that starts with `*`", at)
        self._aliased += parsed.size
        if self._aliased > MAX_ALIASED_VALUES:
            fault = f"aliases may stand for at most {MAX_ALIASED_VALUES:,} values in all"
            self._source.refuse("schema.limit", fault, at=at)
        if depth + parsed.height > MAX_BRACKETS:
            self._source.refuse_nesting(at)
        return parsed

    def _collection(self, is_mapping: bool, at: int, depth: int) -> _Parsed:
        if depth > MAX_BRACKETS:
            self._source.refuse_nesting(at)
        nodes, size, height = Fields() if is_mapping else Items(), 1, 0
        merged: dict[str, AstNode] = {}
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            name, start = "", _offset(event)
            if is_mapping:
                if not isinstance(event, yaml.ScalarEvent):
                    fault, advice = "a key must be text", "quote text that starts with a bracket"
                    self._source.refuse("schema.syntax", fault, advice, start)
                name, event = event.value, next(self._events)
            inner = self.value(event, depth + 1)
            size, height = size + inner.size, max(height, inner.height)
            node = AstNode(name, inner.tree, start)
            if name != "<<":
                nodes.append(node)
                continue
            for other in inner.tree if isinstance(inner.tree, Items) else [node]:
                if not isinstance(other.value, Fields):
                    self._source.refuse("schema.syntax", "`<<` merges only mappings", at=start)
                merged = {field.name: field for field in other.value} | merged
        own = {node.name for node in nodes}
        nodes.extend(node for node in merged.values() if node.name not in own)
        return _Parsed(nodes, size, height + 1)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    """Also quote what is a number only in YAML 1.2, such as `1e3` and `09`."""
    is_safe = text.isprintable() and not re.match(r"[-+.]*\d", text)
    return dumper.represent_scalar(_STANDARD + "str", text, None if is_safe else '"')


_Dumper.add_representer(str, _text)
_Dumper.add_multi_representer(dict, yaml.SafeDumper.represent_dict)
_Dumper.add_multi_representer(list, yaml.SafeDumper.represent_list)


def write(document: Any) -> bytes:
    """Return a JSON value as YAML that versions 1.1 and 1.2 read alike."""
    return yaml.dump(
        document, None, _Dumper, sort_keys=False, allow_unicode=True, width=100
    ).encode()
