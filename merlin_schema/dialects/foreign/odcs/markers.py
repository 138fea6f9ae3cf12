"""The custom property that holds what the standard has no field for. It is `tfmd`'s marker."""

import json
from dataclasses import replace
from typing import Any

from merlin_schema.dialects.foreign.documents import Part
from merlin_schema.dialects.source import quoted
from merlin_schema.dialects.tfmd import marker
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.rules import CLAUSE_TYPES
from merlin_schema.model.schema import Schema
from merlin_schema.v1.tfmd_pb2 import Tfmd

MARKER = "merlin_schema"
Markers = dict[tuple[str, ...], Part]


def _facts(owner: Schema | ColumnSchema) -> dict[str, Any]:
    facts = owner.stated_facts() if isinstance(owner, Schema) else marker.exact_facts(owner)
    return facts | {"properties": dict(facts.get("properties", {}))}


def marker_text(exact: Schema | ColumnSchema, standard: Schema | ColumnSchema) -> str | None:
    """Return the marker that turns the standard fields' reading into the exact one, if needed."""
    sides = [marker.encoded(_facts(owner)) for owner in (exact, standard)]
    if not marker.differing(*sides):
        return None
    entries = marker.marker_for(*sides)
    for end in sides[0].keys() & sides[1].keys() & {"min", "max"}:
        if entries.keys() & {"min", "max"}:  # Or the other end would look edited.
            entries[end] = {"exact": sides[0][end], "standard": sides[1][end]}
    return json.dumps(entries, sort_keys=True, ensure_ascii=False)


def with_markers(schema: Schema, markers: Markers) -> Schema:
    """Return a schema made exact by the markers of its table and its columns, by path."""
    if not markers:
        return schema

    def exact(owner: Any, path: tuple[str, ...], members: Any) -> Any:
        inner = [exact(column, (*path, column.name), column.fields) for column in members]
        if path not in markers:
            return owner.with_facts(fields=inner) if path else Schema(inner, **owner.stated_facts())
        try:
            facts = _refined(owner, markers[path], ".".join(path))
            if path:
                return ColumnSchema(**facts, fields=inner, origin=owner.origin)
            for fact in facts.keys() & CLAUSE_TYPES:
                kind = CLAUSE_TYPES[fact]
                facts[fact] = [kind(**c) if isinstance(c, dict) else c for c in facts[fact]]
            return Schema(inner, **facts)
        except marker.NewerMarkerError as error:
            source.refuse("schema.version", str(error), "upgrade merlin-schema", markers[path].at)
        except (TypeError, ValueError, RecursionError):
            fault = f"the custom property `{MARKER}` is damaged, or no longer suits the fields"
            source.refuse("schema.invalid_value", fault, "restore or remove it", markers[path].at)

    source = next(iter(markers.values())).source
    refined: Schema = exact(schema, (), schema)
    return refined.with_facts(origin=replace(schema.origin, findings=tuple(source.warnings)))


def _refined(owner: Schema | ColumnSchema, part: Part, name: str) -> dict[str, Any]:
    entries, facts = json.loads(part.text()), _facts(owner)
    standard = marker.encoded(facts)
    exact = marker.refined(
        facts, entries, Tfmd.Schema if isinstance(owner, Schema) else Tfmd.Feature
    )
    for fact, entry in entries.items():
        if isinstance(entry, dict) and "exact" in entry:
            was, now = entry.get("standard"), standard.get(fact)
            if entry["exact"] != was != now != entry["exact"]:
                fault = f"{quoted(fact)} was edited, so its value in `{MARKER}` no longer counts"
                advice = "convert the contract again, to renew that property"
                part.source.note("convert.lost", fault, advice, part.at, name)
    return exact
