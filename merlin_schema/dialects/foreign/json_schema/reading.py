"""From a JSON Schema for one record to the schema of a table of such records."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import unquote

from merlin_schema import dtypes, sql
from merlin_schema.dialects.encodings import json_text
from merlin_schema.dialects.encodings.nodes import Fields, Items, Unquoted
from merlin_schema.dialects.foreign.documents import Part, did_you_mean
from merlin_schema.dialects.foreign.drafts import Draft, chosen_table
from merlin_schema.dialects.foreign.json_schema.formats import ANNOTATIONS, KEPT, ORIGINAL, TYPES
from merlin_schema.dialects.foreign.keywords import BOUNDS
from merlin_schema.dialects.foreign.patterns import STRICT_END, UUID, to_search
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.limits import MAX_ALIASED_VALUES, MAX_NESTING
from merlin_schema.model.dtype import integer_limits
from merlin_schema.model.schema import Schema

# A keyword says nothing about values of another type than its own.
_KEYWORDS = {
    "number": {*BOUNDS, "multipleOf"},
    "string": {"minLength", "maxLength", "pattern"},
    "array": {"items", "prefixItems", "additionalItems", "unevaluatedItems", "uniqueItems"}
    | {"minItems", "maxItems", "contains", "minContains", "maxContains"},
    "object": {"properties", "required", "additionalProperties", "unevaluatedProperties"}
    | {"patternProperties", "propertyNames", "minProperties", "maxProperties"}
    | {"dependencies", "dependentRequired", "dependentSchemas"},
}
_TYPED = {keyword: kind for kind, keywords in _KEYWORDS.items() for keyword in keywords}
_ASSERTIONS = {*_TYPED, "enum", "const", "anyOf", "oneOf", "not", "if", "then", "else", ""}
_ASSERTIONS |= {"$ref", "$dynamicRef", "$recursiveRef", "format", "contentEncoding"}
_NO_EFFECT = {"uniqueItems: false", "additionalProperties: true", "additionalProperties: {}"}
_NO_EFFECT |= {"unevaluatedProperties: true", 'format: "password"', 'format: "path"'}
_ALL = frozenset(("null", "boolean", "integer", "number", "string", "array", "object"))


class _Flat(NamedTuple):
    """A schema with `$ref`, `allOf` and a choice of null resolved."""

    types: frozenset[str]
    keywords: list[Part]
    inside: tuple[str, ...]

    def take(self, *names: str) -> list[Part]:
        taken = [part for part in self.keywords if part.name in names]
        self.keywords[:] = [part for part in self.keywords if part.name not in names]
        return taken


def read(source: SourceFile, table_name: str | None = None, **_: str | None) -> Schema | None:
    """Return the schema, or None if the file is other JSON."""
    root = Part(source, json_text.parse(source))
    top = root.fields()
    is_declared = "json-schema.org" in str(top.get("$schema", ""))
    types = {str(part.value) for part in top["type"].each()} if "type" in top else set()
    is_likely = types <= _ALL and top.keys() & {
        "properties",
        "$defs",
        "definitions",
        "allOf",
        "$ref",
    }
    if top.keys() & {"column", "feature"} or not (is_declared or is_likely):
        return None
    defined = [
        p for key in ("$defs", "definitions") if key in top for p in top[key].fields().values()
    ]
    tables = [([part.name], part) for part in defined]
    if top.keys() & {"properties", "type", "$ref", "allOf"}:
        title = top["title"].text("") if "title" in top else ""
        if not (title or tables):  # Like a schema in our own format, it has nothing to choose by.
            table_name = None
        tables = [([title], root)] if table_name in (None, title) else tables
    return _Reader(root).table(chosen_table(tables, table_name, source))


class _Reader:
    def __init__(self, root: Part) -> None:
        self._root, self._source = root, root.source
        self._table = Draft(root.source, 0)
        self._targets: dict[str, Part] = {}
        self._visited = 0

    def table(self, record: Part) -> Schema:
        table, flat = self._table, self._flat(record, ())
        if "object" not in flat.types:
            fault = "this JSON Schema does not describe an object"
            self._source.refuse("schema.not_a_schema", fault, "give that of one record", record.at)
        table.at, titles = record.at, flat.take("title")
        table.state("name", titles[0].text("") if titles else record.name, record.at)
        self._annotate(table, flat)
        self._members(table, flat)
        self._leave_the_rest(table, flat, "object")
        return table.schema("json-schema")

    def _flat(self, part: Part, inside: tuple[str, ...], depth: int = 0) -> _Flat:
        if isinstance(part.value, Unquoted):
            never = Part(part.source, part.value, "", part.at)  # It has no keyword.
            return _Flat(_ALL, [] if part.flag() else [never], inside)
        fields, types, keywords = part.fields(), _ALL, []
        self._visited += 1 + len(fields)
        if self._visited > MAX_ALIASED_VALUES:
            fault = f"a JSON Schema may expand to at most {MAX_ALIASED_VALUES:,} keywords"
            self._source.refuse("schema.limit", fault, at=part.at)
        if depth > MAX_NESTING:
            self._source.refuse_nesting(part.at)
        around, parts = inside, list[_Flat]()
        for name, field in fields.items():
            if name == "type":
                types &= _types(field)
            elif name == "$ref" and field.text().partition("/")[0] == "#":
                target = self._target(field, around)
                parts.append(self._flat(target, (*around, field.text()), depth + 1))
            elif name == "allOf":
                parts += [self._flat(item, around, depth + 1) for item in field.items()]
            elif name in ("anyOf", "oneOf"):
                choices = [self._flat(item, around, depth + 1) for item in field.items()]
                parts.append(_choice(field, choices, around))
            elif name == "not" and field.plain() == {"type": "null"}:
                types -= {"null"}
            else:
                keywords.append(field)
                if name in ("enum", "const"):
                    values = field.items() if name == "enum" else [field]
                    found = {kind for value in values for kind in _types_of(value)}
                    if "type" not in fields and not any(
                        isinstance(v.plain(), float) for v in values
                    ):
                        found.discard("number")
                    types &= found or _ALL - {"null"}
        for inner in parts:
            types, keywords = types & inner.types, keywords + inner.keywords
            inside = tuple(dict.fromkeys(inside + inner.inside))
        if "nullable" in fields and fields["nullable"].flag():  # OpenAPI 3.0.
            types |= {"null"}
        return _Flat(types, keywords, inside)

    def _target(self, reference: Part, inside: tuple[str, ...]) -> Part:
        pointer = reference.text()
        if pointer in inside:
            fault = f"{quoted(pointer)} contains itself, and a column cannot be recursive"
            self._source.refuse("schema.limit", fault, "limit its depth", reference.at)
        if pointer not in self._targets:
            part = self._root
            for step in unquote(pointer).split("/")[1:]:
                is_list = isinstance(part.value, Items)
                inner = (
                    {str(i): p for i, p in enumerate(part.items())} if is_list else part.fields()
                )
                if (key := step.replace("~1", "/").replace("~0", "~")) not in inner:
                    fault = f"{quoted(pointer)} is not in the file"
                    advice = did_you_mean(key, inner)
                    self._source.refuse("schema.invalid_value", fault, advice, reference.at)
                part = inner[key]
            self._targets[pointer] = part
        return self._targets[pointer]

    def _members(self, owner: Draft, flat: _Flat) -> None:
        required = {p.text(): p for part in flat.take("required") for p in part.items()}
        listed = flat.take("properties")
        # Within `allOf`, it would close only its own part, and patterns declare more columns.
        is_whole = len(listed) <= 1 and all(p.name != "patternProperties" for p in flat.keywords)
        closing = [p for p in flat.keywords if p.value == "false" and is_whole]
        closing = [
            p for p in closing if p.name in ("additionalProperties", "unevaluatedProperties")
        ]
        if closing and not owner.path:
            owner.state("allow_undeclared", False, closing[0].at)
        is_closed = "allow_undeclared" in self._table.facts  # Structs follow the table.
        if is_closed and (listed or not owner.path):
            flat.take(*(part.name for part in closing))
            if not closing:
                advice = "a table that refuses undeclared columns also refuses undeclared fields"
                owner.lose("additionalProperties: true", owner.at, advice)
        schemas: dict[str, list[Part]] = {}
        for name, part in (pair for each in listed for pair in each.fields().items()):
            schemas.setdefault(name, []).append(part)
        for name in [*schemas, *(name for name in required if name not in schemas)]:
            flats = [self._flat(part, flat.inside) for part in schemas.get(name, ())]
            column = owner.member(name, (schemas.get(name) or [required[name]])[0].at)
            column.state("optional", name not in required, column.at)
            self._column(column, _all_of(flats, flat.inside))

    def _column(self, column: Draft, flat: _Flat) -> None:
        self._annotate(column, flat)
        if "null" not in flat.types:
            column.state("min_non_null_fraction", 1.0, column.at)
        nulls = set()
        while (kind := _kind(flat.types)) == "array":
            low = max((part.count() for part in flat.take("minItems")), default=0)
            high = min((part.count() for part in flat.take("maxItems")), default=None)
            column.add_level(low, high, column.at)
            is_tuple = any(
                part.name == "prefixItems"
                or (part.name == "items" and isinstance(part.value, Items))
                for part in flat.keywords
            )
            items = [
                self._flat(part, flat.inside) for part in flat.take(*["items"] * (not is_tuple))
            ]
            self._leave_the_rest(column, flat, kind)
            flat = _all_of(items, flat.inside)
            nulls.add("null" in flat.types)
            flat.take("title")
            self._annotate(column, flat)
        if nulls == {False}:
            column.state("allow_null_elements", False, column.at)
        elif False in nulls:
            column.leave_unevaluated("nulls at only some levels of lists", column.at)
        if kind == "object":
            column.dtype = dtypes.struct
            self._members(column, flat)
        elif kind:
            self._scalar(column, flat, kind)
        else:
            column.lengths = column.lengths or None
            is_listed = any(part.name in ("enum", "const") for part in flat.keywords)
            if flat.types | {"null"} != _ALL and not is_listed:  # The list is reported below.
                column.leave_unevaluated(f"type: {json.dumps(sorted(flat.types))}", column.at)
        self._leave_the_rest(column, flat, kind)

    def _scalar(self, column: Draft, flat: _Flat, kind: str) -> None:
        column.dtype = TYPES[kind, ""]
        for part in flat.take("format", "contentEncoding"):
            if (kind, part.text()) in TYPES:
                column.dtype = TYPES[kind, part.text()]
            elif kind == "string" and part.text().startswith("uuid"):
                column.match(UUID, str(part), part.at)
            else:
                flat.keywords.append(part)
        is_opaque = column.dtype == dtypes.binary  # The keywords speak of its encoded text.
        for part in flat.take(*["enum", "const"] * (not is_opaque)):
            values = part.items() if part.name == "enum" else [part]
            try:
                column.allow([column.value_of(v) for v in values if kind in _types_of(v)], part.at)
            except (TypeError, ValueError) as error:
                column.leave_unevaluated(str(part), part.at, str(error))
        if column.dtype.is_numeric:
            self._numbers(column, flat)
        elif column.dtype == dtypes.string:
            for part in flat.take("minLength", "maxLength"):
                column.state(f"{part.name[:3]}_string_length", part.count(), part.at)
            originals = [str(p.value).removeprefix(ORIGINAL) for p in flat.take("$comment")]
            for part in flat.take("pattern"):
                same = [p for p in originals if to_search(p, STRICT_END) == part.text()]
                if same and "pattern" not in column.facts:
                    column.state("pattern", same[0], part.at)
                else:
                    column.match(part.text(), str(part), part.at)

    def _numbers(self, column: Draft, flat: _Flat) -> None:
        column.bound_by(flat.take(*BOUNDS))
        if not column.dtype.is_integer:
            return
        for end, limit in zip(("min", "max"), integer_limits(column.dtype), strict=True):
            if column.facts.get(end) == limit:
                del column.facts[end]
        for part in flat.take(*["multipleOf"] * column.is_single):
            test = f"{sql.quoted(column.name)} % {Decimal(part.number()):f} = 0"
            self._table.add_rule(f"{column.name}_multiple", str(part), part.at, each_row=test)

    def _annotate(self, draft: Draft, flat: _Flat) -> None:
        for part in flat.take("description"):
            draft.facts.setdefault("description", part.text(""))
        extensions = [part.name for part in flat.keywords if part.name.startswith("x-")]
        made_up = draft.path and draft.path[-1].title().replace("_", " ").strip()  # By pydantic.
        kept: dict[str, Any] = {}
        for part in flat.take(*ANNOTATIONS, *extensions):
            kept.setdefault(part.name, part.plain())
        if kept.get("title") in [made_up, *(pointer.split("/")[-1] for pointer in flat.inside)]:
            kept.pop("title", None)
        if kept:
            before = draft.facts.get("properties", {}).get(KEPT, {})
            draft.state("properties", {KEPT: kept | before}, draft.at)

    def _leave_the_rest(self, draft: Draft, flat: _Flat, kind: str) -> None:
        flat.take("$schema", "$id", "$defs", "definitions", "$comment", "$anchor", "nullable")
        kind = "number" if kind == "integer" else kind
        for part in flat.keywords:
            if part.name not in _ASSERTIONS:
                advice = did_you_mean(part.name, _ASSERTIONS) or "it is no keyword of JSON Schema"
                draft.lose(str(part), part.at, advice)
            elif kind and _TYPED.get(part.name, kind) != kind:
                draft.lose(str(part), part.at, f"it has no effect on the type {kind}")
            elif str(part) not in _NO_EFFECT:
                why = "only `#/...` in the same file is followed" if part.name == "$ref" else ""
                draft.leave_unevaluated(str(part), part.at, why)


def _types(part: Part) -> set[str]:
    for name in part.each():
        if name.text() not in _ALL:
            name.refuse("a type of JSON Schema", did_you_mean(name.text(), _ALL))
    names = {name.text() for name in part.each()}
    return names | {"integer"} if "number" in names else names


def _types_of(part: Part) -> Iterator[str]:
    """Yield the types that a value has."""
    if not isinstance(part.value, Unquoted):
        kinds: dict[type, str] = {Fields: "object", Items: "array", str: "string"}
        yield kinds.get(type(part.value), "null")
    elif part.value in ("true", "false"):
        yield "boolean"
    else:
        yield from ["number"] if part.number() != int(part.number()) else ["integer", "number"]


def _kind(types: frozenset[str]) -> str:
    """Return the one type beside null, or nothing if there are more or fewer."""
    others = types - {"null", "integer" if "number" in types else ""}
    return next(iter(others)) if len(others) == 1 else ""


def _all_of(flats: list[_Flat], inside: tuple[str, ...]) -> _Flat:
    types = _ALL.intersection(*(flat.types for flat in flats))
    inside = tuple(dict.fromkeys(inside + tuple(p for flat in flats for p in flat.inside)))
    return _Flat(types, [part for flat in flats for part in flat.keywords], inside)


def _choice(part: Part, choices: list[_Flat], inside: tuple[str, ...]) -> _Flat:
    """Resolve `Optional[X]` and a choice of bare types. Any other choice stays a keyword."""
    types = frozenset[str]().union(*(choice.types for choice in choices))
    others = [choice for choice in choices if choice.types != {"null"}]
    overlaps = part.name == "oneOf" and sum(len(c.types) for c in choices) > len(types)
    if len(others) == 1 and not overlaps:
        return others[0]._replace(types=types)
    is_bare = not overlaps and not any(choice.keywords for choice in others)
    if not is_bare and not _kind(types):  # One finding is enough.
        types = _ALL if "null" in types else _ALL - {"null"}
    return _Flat(types, [] if is_bare else [part], inside)
