"""From a contract to the schema of one of its tables."""

import re
from typing import Any

from merlin_schema.dialects.encodings import json_text, yaml_text
from merlin_schema.dialects.encodings.nodes import Fields, Items
from merlin_schema.dialects.foreign.documents import Part
from merlin_schema.dialects.foreign.drafts import Draft, chosen_table
from merlin_schema.dialects.foreign.odcs import vocabulary
from merlin_schema.dialects.foreign.odcs.columns import ColumnReader
from merlin_schema.dialects.foreign.odcs.markers import with_markers
from merlin_schema.dialects.foreign.odcs.vocabulary import CONTRACT_REMARKS, KEPT, TABLE_REMARKS
from merlin_schema.dialects.source import SourceFile, quoted
from merlin_schema.model.schema import Schema

_CONTRACT = ("apiVersion", "kind", "version", "schema", *CONTRACT_REMARKS)
_TABLE = ("name", "logicalType", "description", "properties", "relationships", "quality")
_ON_DATA = ("latency", "ly", "freshness", "retention", "re")  # Service levels that data can miss.


def read(source: SourceFile, table_name: str | None = None, **_: str | None) -> Schema | None:
    """Return the schema, or None if the file is another document."""
    is_json = re.match(r'\s*+\{\s*+"', source.text)
    root = Part(source, json_text.parse(source) if is_json else yaml_text.parse(source))
    if not isinstance(root.value, Fields) or root.fields().keys().isdisjoint(_CONTRACT[:2]):
        return None
    contract = root.fields()
    if "kind" in contract and contract["kind"].text() != "DataContract":
        contract["kind"].refuse("`DataContract`")
    version = contract["apiVersion"].text() if "apiVersion" in contract else vocabulary.VERSION
    if not version.removeprefix("v").startswith("3."):
        fault = f"this contract is in ODCS {quoted(version)}, and only version 3 is read"
        source.refuse("schema.version", fault, "", contract["apiVersion"].at)
    table = Draft(source, 0)
    reader = ColumnReader(table, is_newer=not re.match(r"v?3\.[01]\b", version))
    reader.known_fields(root, _CONTRACT, table)
    tables = contract["schema"].items() if "schema" in contract else []
    if "version" in contract:
        table.state("version", contract["version"].text(""), contract["version"].at)
    kept = reader.remarks(contract, CONTRACT_REMARKS)
    _owner(contract, table, kept)
    if tables or table_name is not None:
        chosen = chosen_table([(reader.names_of(t), t) for t in tables], table_name, source)
        kept |= _table(chosen, tables, table, reader)
        _service_levels(contract, table, _elements(reader.names_of(chosen), len(tables)))
    else:
        _service_levels(contract, table, re.compile(""))
        fault = "the contract has no table, so any data meets it"
        source.note(
            "schema.no_effect", fault, "list one under `schema`", contract.get("schema", root).at
        )
    name = table.facts.get("name")
    usual = {"id": name, "name": name, "status": "active"}  # What the writer makes up.
    if kept := {key: value for key, value in kept.items() if usual.get(key) != value}:
        table.state("properties", table.facts.get("properties", {}) | {KEPT: kept}, 0)
    return with_markers(table.schema("odcs"), reader.markers)


def _owner(contract: dict[str, Part], table: Draft, kept: dict[str, Any]) -> None:
    """The owner is the team's name, or else its member with that role."""
    if (team := contract.get("team")) is None:
        return
    fields = {"members": team} if isinstance(team.value, Items) else team.fields()
    members = [m.fields() for m in fields["members"].items()] if "members" in fields else []
    owners = (
        m.get("username") for m in members if "role" in m and m["role"].text("").lower() == "owner"
    )
    if owner := fields.get("name") or next(owners, None):
        table.state("owner", owner.text(""), owner.at)
    if fields.keys() == {"name"}:
        del kept["team"]


def _elements(names: list[str], tables: int) -> re.Pattern[str]:
    """Return the pattern of the service levels' elements that belong to a table."""
    return re.compile(rf"^$|(^|, *)({'|'.join(map(re.escape, names))})\b" if tables > 1 else "")


def _service_levels(contract: dict[str, Part], table: Draft, ours: re.Pattern[str]) -> None:
    for part in contract["slaProperties"].items() if "slaProperties" in contract else ():
        fields = part.fields()
        element = fields.get("element", contract.get("slaDefaultElement"))
        is_on_data = "property" in fields and fields["property"].text().lower() in _ON_DATA
        if is_on_data and ours.search(element.text("") if element else ""):
            table.leave_unevaluated(f"slaProperties: {part}", part.at)


def _table(part: Part, tables: list[Part], table: Draft, reader: ColumnReader) -> dict[str, Any]:
    fields = reader.known_fields(part, (*_TABLE, *TABLE_REMARKS, "customProperties"), table)
    table.at = part.at
    table.state("name", reader.names_of(part)[0], part.at)
    kept = reader.remarks(fields, TABLE_REMARKS)
    if kept.get("physicalType") == "table":
        del kept["physicalType"]
    reader.describe(fields, table, kept)
    reader.members(fields, table)
    reader.finish(fields, kept)
    listed = fields["relationships"].items() if "relationships" in fields else []
    for relationship, column in [*reader.relationships, *((part, None) for part in listed)]:
        _foreign_key(relationship, column, part, tables, table)
    return {"schema": kept} if kept else {}


def _foreign_key(
    part: Part, column: Draft | None, own: Part, tables: list[Part], table: Draft
) -> None:
    fields = part.fields()
    ends = {
        end: [_resolved(item.text(), tables) for item in fields[end].each()]
        if end in fields
        else []
        for end in ("from", "to")
    }
    name = ColumnReader.names_of(own)[0]
    sources = [(name, column.name)] if column and len(column.path) == 1 else ends["from"]
    declared = {(name, member.name) for member in table.members}
    others = {target and target[0] for target in ends["to"]}
    is_key = len(sources) == len(ends["to"]) and len(others) == 1 and None not in others
    if not (is_key and declared.issuperset(sources)) or fields.keys() - {
        *ends,
        "type",
        "customProperties",
    }:
        why = "a key must lead from declared columns to those of one table"
        return (column or table).leave_unevaluated(f"relationships: {part}", part.at, why)
    if "customProperties" in fields:
        table.lose(str(fields["customProperties"]), part.at)
    names = [[found[1] for found in side if found] for side in (sources, ends["to"])]
    key = {"columns": names[0], "table": others.pop(), "references": names[1]}
    return table.add("foreign_keys", key, part.at)


def _resolved(reference: str, tables: list[Part]) -> tuple[str, str] | None:
    """Return the table and the column, as the data names it, of `orders.id` or a path of IDs."""
    found = re.fullmatch(r"([^./#]+)\.([^./#]+)|/?schema/([^/]+)/properties/([^/]+)", reference)
    if not found:
        return None
    table_name, column_name = filter(None, found.groups())

    def named(parts: list[Part], name: str) -> Part | None:
        keys = ("id", "name", "physicalName")
        return next(
            (p for p in parts if name in (f.value for k, f in p.fields().items() if k in keys)),
            None,
        )

    if table := named(tables, table_name):
        listed = table.fields().get("properties")
        column = named(listed.items() if listed else [], column_name)
        table_name = ColumnReader.names_of(table)[0]
        column_name = ColumnReader.names_of(column)[-1] if column else column_name
    return table_name, column_name
