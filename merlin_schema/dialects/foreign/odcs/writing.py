"""From a schema to a contract with one table."""

import re
from collections.abc import Iterable, Mapping
from operator import ge, le
from typing import Any

from merlin_schema import dtypes
from merlin_schema.dialects.encodings import yaml_text
from merlin_schema.dialects.foreign.drafts import mistake_in
from merlin_schema.dialects.foreign.keywords import bounds_of, json_values, lengths_of, stated
from merlin_schema.dialects.foreign.losses import enforced
from merlin_schema.dialects.foreign.odcs import reading, vocabulary
from merlin_schema.dialects.foreign.odcs.markers import MARKER, marker_text
from merlin_schema.dialects.foreign.odcs.quality import still_stated
from merlin_schema.dialects.foreign.odcs.vocabulary import FORMATS, KEPT
from merlin_schema.dialects.foreign.patterns import to_search
from merlin_schema.dialects.source import SourceFile
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.rules import Policy, Rule, arguments_of
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import tag_name
from merlin_schema.sql import one_line

_SHORTHAND = re.compile(r"[A-Za-z_]\w*\.[A-Za-z_]\w*", re.ASCII)
_IS_WITHIN: dict[str, Any] = {"min": ge, "allowed_values": lambda a, b: set(a) <= set(b)}
Entry = dict[str, Any]


def write(schema: Schema, **_: str | None) -> tuple[bytes, tuple[()]]:
    """Return the file's content. The standard fields are read back, to see what they miss."""
    writer, source = _Writer(schema), SourceFile("")
    source.text = yaml_text.write(writer.contract).decode()
    standard = reading.read(source)
    assert standard is not None
    ours: dict[tuple[str, ...], Any] = {(): schema, **columns_by_path(schema)}
    theirs: dict[tuple[str, ...], Any] = {(): standard, **columns_by_path(standard)}
    for path, read in theirs.items():
        if text := marker_text(ours[path], read):
            entry = {"property": MARKER, "value": text}
            writer.entries[path].setdefault("customProperties", []).append(entry)
    return yaml_text.write(writer.contract), ()


def _mapping(value: Any) -> Entry:
    return dict(value) if isinstance(value, Mapping) else {}


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else []


def _among(kept: Entry, names: Iterable[str]) -> Entry:
    return {name: kept[name] for name in names if name in kept}


def _filled(**fields: Any) -> Entry:
    return {name: value for name, value in fields.items() if value}


def _custom(properties: Mapping[str, Any], kept: Entry) -> list[Entry]:
    own = [{"property": k, "value": v} for k, v in properties.items() if k not in (KEPT, MARKER)]
    return [*own, *_list(kept.get("customProperties"))]


class _Writer:
    """Builds the document, `contract`. `entries` are its table and its columns, by path."""

    def __init__(self, schema: Schema) -> None:
        self._schema, self._strict = schema, enforced(schema)
        self._name = schema.name or "data"
        self.entries: dict[tuple[str, ...], Entry] = {}
        kept = _mapping(schema.properties.get(KEPT))
        self.contract = {
            "apiVersion": vocabulary.VERSION,
            "kind": "DataContract",
            "id": self._name,
            "name": self._name,
            "version": schema.version or "0.0.0",
            "status": "active",
            **_among(kept, vocabulary.CONTRACT_REMARKS),
        }
        if schema.owner and not isinstance(kept.get("team"), list):
            self.contract["team"] = _mapping(kept.get("team")) | {"name": schema.owner}
        self.contract["schema"] = [self._table(_mapping(kept.get("schema")))]

    def _table(self, kept: Entry) -> Entry:
        schema, properties = self._strict, self._properties(self._strict, ())
        keys, key = list(schema.unique_keys), tuple(map(str, _list(kept.get("primaryKey"))))
        is_required = all(name in schema and not schema[name].nullable for name in key)
        if key and is_required and (key in keys or (len(key) == 1 and schema[key[0]].unique)):
            keys = [other for other in keys if other != key]
            for position, name in enumerate(key, 1):
                self.entries[name,] |= {"primaryKey": True, "primaryKeyPosition": position}
        quality: list[Entry] = [
            {"metric": "duplicateValues", "arguments": {"properties": list(key)}, "mustBe": 0}
            for key in keys
        ]
        for operator, rows in (("Greater", schema.min_rows), ("Less", schema.max_rows)):
            if rows is not None:
                quality.append({"metric": "rowCount", f"mustBe{operator}OrEqualTo": rows})
        quality += map(self._rule, self._schema.rules)
        quality += still_stated(_list(kept.get("quality")), self._schema.unevaluated)
        self.entries[()] = {
            "name": self._name,
            "logicalType": "object",
            "physicalType": "table",
            **_filled(description=schema.description),
            **_among(kept, vocabulary.TABLE_REMARKS),
            "properties": properties,
            **_filled(relationships=self._relationships(), quality=quality),
            **_filled(customProperties=_custom(schema.properties, kept)),
        }
        return self.entries[()]

    def _relationships(self) -> list[Entry]:
        """Put each key of one column on that column, and return the others."""
        composite = []
        for key in self._strict.foreign_keys:
            if not set(key.columns) <= self._strict.keys():
                continue
            sources = [f"{self._name}.{self.entries[name,]['name']}" for name in key.columns]
            targets = [f"{key.table}.{name}" for name in key.references]
            if len(targets) == 1 and _SHORTHAND.fullmatch(targets[0]):
                listed = self.entries[key.columns].setdefault("relationships", [])
                listed.append({"type": "foreignKey", "to": targets[0]})
            elif all(map(_SHORTHAND.fullmatch, sources + targets)):
                composite.append({"type": "foreignKey", "from": sources, "to": targets})
        return composite

    def _rule(self, rule: Rule) -> Entry:
        """A plain rule on rows is a query, which other tools can run too."""
        warns = Policy(f"custom.{rule.name}", severity="warning") in self._schema.policies
        entry = _filled(name=rule.name, description=rule.description, severity="warning" * warns)
        text = rule.each_row or ""
        is_plain = text and rule.where is None and text == one_line(text) and "{" not in text
        if (
            is_plain
            and (warns or rule in self._strict.rules)
            and not mistake_in(rule, self._schema)
        ):
            query = f"SELECT COUNT(*) FROM {{object}} WHERE NOT ({text})"
            return {"type": "sql", **entry, "query": query, "mustBe": 0}
        arguments = {k: list(v) if k == "group_by" else v for k, v in arguments_of(rule).items()}
        return {"type": "custom", **entry, "engine": vocabulary.ENGINE, "implementation": arguments}

    def _properties(self, columns: Iterable[ColumnSchema], parent: tuple[str, ...]) -> list[Entry]:
        return [self._property(column, (*parent, column.name)) for column in columns]

    def _property(self, column: ColumnSchema, path: tuple[str, ...]) -> Entry:
        kept, free = _mapping(column.properties.get(KEPT)), dict(column.free_properties)
        entry = self._values(column, path, kept)
        if column.dtype.precision and (column.dtype.scale or 0) >= 0:  # As datacontract-cli has it.
            free |= {"precision": column.dtype.precision, "scale": column.dtype.scale}
        for dim in reversed(column.shape.list_dims):
            lengths = stated(minItems=dim.min or None, maxItems=dim.max)
            items = entry | _filled(required=not column.allow_null_elements)
            entry = {"logicalType": "array", "physicalType": "array"}
            entry |= _filled(logicalTypeOptions=lengths, items=items)
        if _still_fits(kept.get("physicalType"), column, entry):
            entry["physicalType"] = kept["physicalType"]
            if "(" in entry["physicalType"]:
                free = dict(column.free_properties)
        quality = entry.pop("quality", [])
        quality += still_stated(_list(kept.get("quality")), column.unevaluated)
        self.entries[path] = {
            "name": kept.get("name", column.name),
            **({"physicalName": column.name} if "name" in kept else {}),
            **_filled(description=column.description),
            **entry,
            "required": not column.nullable,  # datacontract-cli's Avro needs it even if false.
            **_filled(tags=[tag_name(tag) for tag in column.tags]),
            **_among(kept, vocabulary.COLUMN_REMARKS),
            **_filled(quality=quality, customProperties=_custom(free, kept)),
        }
        return self.entries[path]

    def _values(self, column: ColumnSchema, path: tuple[str, ...], kept: Entry) -> Entry:
        """Return the fields that describe single values, on a column or on its items."""
        dtype, options = column.dtype, dict[str, Any]()
        logical, physical = vocabulary.spelling_of(dtype)
        if logical in ("integer", "number"):
            form = next((form for form, found in FORMATS.items() if found == dtype), None)
            options = stated(format=form) | bounds_of(column)
        elif logical in ("date", "time", "timestamp"):
            options = _among(kept, ["format"]) | bounds_of(column)
        if logical == "timestamp":
            zone = dtype.zone if dtype.zone != "UTC" else None
            options |= stated(timezone=bool(dtype.zone), defaultTimezone=zone)
        if dtype == dtypes.string:
            search = None if column.pattern is None else to_search(column.pattern)
            options = lengths_of(column) | stated(pattern=search or None)
        values = json_values(column) if logical else None
        check = {"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}
        return _filled(
            logicalType=logical,
            physicalType=physical,
            logicalTypeOptions=options,
            unique=column.unique,
            properties=self._properties(column.fields, path),
            quality=values is not None and [check],
        )


def _still_fits(physical: Any, column: ColumnSchema, entry: Entry) -> bool:
    """Return whether the physical type that a contract had is true of the column as it is now."""
    if not isinstance(physical, str):
        return False
    if column.is_list:
        return vocabulary.split_physical(physical)[0] in ("array", "list") or "[" in physical
    for fact, limit in vocabulary.facts_of(physical, column.dtype).items():
        value = getattr(column, fact)
        if value is None or not _IS_WITHIN.get(fact, le)(value, limit):
            return False
    return vocabulary.type_of(entry.get("logicalType", ""), physical)[1] == column.dtype
