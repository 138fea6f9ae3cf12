"""Reading a table's properties, which are our columns."""

from collections.abc import Collection
from typing import Any

from merlin_schema import dtypes, sql
from merlin_schema.dialects.foreign.documents import Part, did_you_mean
from merlin_schema.dialects.foreign.drafts import Draft
from merlin_schema.dialects.foreign.keywords import BOUNDS
from merlin_schema.dialects.foreign.odcs import vocabulary
from merlin_schema.dialects.foreign.odcs.markers import MARKER, Markers
from merlin_schema.dialects.foreign.odcs.quality import QualityCheck
from merlin_schema.dialects.foreign.odcs.vocabulary import COLUMN_REMARKS, FORMATS, KEPT
from merlin_schema.dialects.foreign.patterns import UUID
from merlin_schema.dialects.source import quoted
from merlin_schema.limits import MAX_COLUMNS

_OF_VALUES = (
    *("logicalType", "physicalType", "logicalTypeOptions", "properties", "items"),
    *("required", "unique", "quality", "relationships", "primaryKey"),
)
_OF_COLUMNS = ("name", "physicalName", "description", "tags", "customProperties")
_FIELDS = (*_OF_VALUES, *_OF_COLUMNS, "primaryKeyPosition", *COLUMN_REMARKS)
_NOT_TEXT = ("partitioned", "partitionKeyPosition", "criticalDataElement", "examples")
_OPTIONS = (
    *(*BOUNDS, "minLength", "maxLength", "pattern", "format", "multipleOf", "required"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
    *("timezone", "defaultTimezone"),
)


class ColumnReader:
    """Fills a table's draft.

    Attributes:
        markers: Our own custom property, by the path of its column.
        relationships: Those that stand on columns.
    """

    def __init__(self, table: Draft, is_newer: bool) -> None:
        self._table, self._source, self._is_newer = table, table.source, is_newer
        self.markers: Markers = {}
        self.relationships: list[tuple[Part, Draft | None]] = []
        self._by_name: dict[str, Draft] = {}
        self._key: list[tuple[Any, Draft, int]] = []

    @staticmethod
    def names_of(part: Part) -> list[str]:
        """Return an element's name, and then its physical name if it has one."""
        fields = part.fields()
        if "name" not in fields:
            advice = "add one, or check the indentation"
            part.source.refuse("schema.invalid_value", "this entry has no `name`", advice, part.at)
        return [fields[key].text() for key in ("name", "physicalName") if key in fields]

    def known_fields(self, part: Part, known: Collection[str], owner: Draft) -> dict[str, Part]:
        """Return a mapping's fields. Any other may be a misspelt constraint, so is an error."""
        fields = part.fields()
        for name, field in fields.items():
            if name not in known and self._is_newer:
                owner.leave_unevaluated(str(field), field.at, "it is not in ODCS 3.1")
            elif name not in known:
                advice = (
                    did_you_mean(name, known) or "check the indentation, or use customProperties"
                )
                fault = f"ODCS has no field {quoted(name)} here"
                self._source.note("schema.unknown_field", fault, advice, field.at, error=True)
        return {name: field for name, field in fields.items() if name in known}

    def remarks(self, fields: dict[str, Part], names: Collection[str]) -> dict[str, Any]:
        """Return the fields that only describe. Most are text, however they look."""
        kept: dict[str, Any] = {}
        for name, part in fields.items():
            if name in ("partitioned", "criticalDataElement") and name in names:
                kept[name] = part.flag()
            elif name == "tags" and name in names:
                kept[name] = [tag.text() for tag in part.each()]
            elif name in names and part.value is not None:
                is_text = isinstance(part.value, str) and name not in _NOT_TEXT
                kept[name] = part.text() if is_text else part.plain()
        return kept

    def describe(self, fields: dict[str, Part], draft: Draft, kept: dict[str, Any]) -> None:
        """Read the description and the custom properties of the table or of a column."""
        if part := fields.get("description"):
            draft.state("description", part.text(""), part.at)
        properties: dict[str, Any] = {}
        for part in fields["customProperties"].items() if "customProperties" in fields else ():
            entry = self.known_fields(part, ("property", "value", "id", "description"), draft)
            if not entry.keys() >= {"property", "value"}:
                part.refuse("a `property` with a `value`")
            name = entry["property"].text()
            if name == MARKER:
                self.markers[draft.path] = entry["value"]
            elif name in (KEPT, "domain", "value_count", *properties) or len(entry) > 2:
                kept.setdefault("customProperties", []).append(part.plain())
            else:
                properties[name] = entry["value"].plain()
        draft.facts["properties"] = properties

    def members(self, fields: dict[str, Part], owner: Draft) -> None:
        """Read the properties of the table or of an object."""
        for part in fields["properties"].items() if "properties" in fields else ():
            names = self.names_of(part)
            column, kept = owner.member(names[-1], part.at), dict[str, Any]()
            if not owner.path:
                self._by_name.update(dict.fromkeys(names, column))
            own = self.known_fields(part, _FIELDS, column)
            kept |= self.remarks(own, COLUMN_REMARKS)
            if names[0] != names[-1]:
                kept["name"] = names[0]
            if tags := own.get("tags"):
                column.state("tags", [tag.text() for tag in tags.each()], tags.at)
            self.describe(own, column, kept)
            self._values(own, column, kept, on_items=False)
            if column.dtype == dtypes.string and isinstance(kept.get("examples"), list):
                listed = own["examples"].items()
                kept["examples"] = [
                    e.text() if isinstance(e.value, str) else e.plain() for e in listed
                ]
            if kept:
                column.facts["properties"][KEPT] = kept

    def finish(self, fields: dict[str, Part], kept: dict[str, Any]) -> None:
        """Read the primary key, and the quality checks of the table itself."""
        if key := sorted(self._key, key=lambda entry: entry[0]):
            self._table.add_key([column for _, column, _ in key], key[0][2])
            kept["primaryKey"] = [column.name for _, column, _ in key]
        self._quality(fields, self._table, kept, on_items=False)

    def _quality(
        self, fields: dict[str, Part], owner: Draft, kept: dict[str, Any], on_items: bool
    ) -> None:
        for part in fields["quality"].items() if "quality" in fields else ():
            if not QualityCheck(part, owner, self._table, self._by_name, on_items).read():
                kept.setdefault("quality", []).append(part.plain())

    def _values(
        self, fields: dict[str, Part], column: Draft, kept: dict[str, Any], on_items: bool
    ) -> bool:
        """Read a column's type and constraints, or its items'. Return whether they are required."""
        given = fields.get("logicalTypeOptions", Part(self._source, None))
        options = self.known_fields(given, _OPTIONS, column)
        logical = self._type(fields, options, column, kept)
        flags = {
            n: fields[n]
            for n in ("required", "unique", "primaryKey")
            if n in fields and fields[n].flag()
        }
        if logical == "array":
            self._array(fields, options, column)
        elif logical == "object":
            self.members(fields, column)
        for name, owner in (("items", "array"), ("properties", "object")):
            if name in fields and logical != owner and fields[name].value:
                fault = f"only an {owner} has `{name}`"
                self._source.refuse(
                    "schema.syntax", fault, "check the indentation", fields[name].at
                )
        column.bound_by([options.pop(name) for name in BOUNDS if name in options])
        for option in options.values():
            self._option(option, column)
        if not on_items and (part := flags.get("required") or flags.get("primaryKey")):
            column.state("min_non_null_fraction", 1.0, part.at)
        if (part := flags.get("unique")) and logical in ("array", "object"):
            column.leave_unevaluated(str(part), part.at, "whole lists and structs are not compared")
        elif part:
            column.state("unique", True, part.at)
        if (part := flags.get("primaryKey")) and (on_items or len(column.path) > 1):
            column.leave_unevaluated(str(part), part.at, "only a table has a key")
        elif part:
            position = (
                fields["primaryKeyPosition"].number() if "primaryKeyPosition" in fields else -1
            )
            self._key.append((position if position >= 0 else MAX_COLUMNS, column, part.at))
        self._quality(fields, column, kept, on_items and logical != "array")
        listed = fields["relationships"].items() if "relationships" in fields else []
        self.relationships += [(part, column) for part in listed]
        return "required" in flags

    def _type(
        self, fields: dict[str, Part], options: dict[str, Part], column: Draft, kept: dict[str, Any]
    ) -> str:
        """Set the dtype, with the options that belong to it, and return the logical type."""
        logical, physical = (fields[n].text("") if n in fields else "" for n in _OF_VALUES[:2])
        if logical and logical not in vocabulary.LOGICAL_TYPES:
            known = ", ".join(vocabulary.LOGICAL_TYPES)
            advice = did_you_mean(logical, vocabulary.LOGICAL_TYPES) or f"they are {known}"
            fault = f"{quoted(logical)} is not a logical type"
            self._source.refuse("schema.dtype", fault, advice, fields["logicalType"].at)
        logical = logical or "array" * ("items" in fields) or "object" * ("properties" in fields)
        spelt, free = physical, column.facts["properties"]
        if physical.lower() == "decimal" and free.keys() >= {"precision", "scale"}:
            spelt = f"decimal({free.pop('precision')}, {free.pop('scale')})"
        try:
            logical, dtype = vocabulary.type_of(logical, spelt)
            form = options["format"].text() if "format" in options else ""
            if form in FORMATS and logical in ("integer", "number"):
                dtype, _ = FORMATS[form], options.pop("format")
            elif form and dtype.is_temporal:  # It describes the text of a file.
                kept["format"] = options.pop("format").text()
            if dtype.name.startswith("timestamp"):
                zone = options.pop("defaultTimezone").text() if "defaultTimezone" in options else ""
                is_zoned = (
                    options.pop("timezone").flag() if "timezone" in options else zone or dtype.zone
                )
                dtype = dtypes.timestamp(
                    "ns" if "[ns" in dtype.name else "us", (zone or "UTC") if is_zoned else None
                )
        except ValueError as error:
            self._source.refuse("schema.dtype", str(error), at=fields["physicalType"].at)
        column.dtype = dtype
        column.places["dtype"] = next(
            (fields[n].at for n in _OF_VALUES[:2] if n in fields), column.at
        )
        column.lengths = column.lengths if logical else column.lengths or None
        if physical and physical != (
            "array" if logical == "array" else vocabulary.spelling_of(dtype)[1]
        ):
            kept["physicalType"] = physical
        for fact, value in vocabulary.facts_of(physical, dtype).items():
            column.state(fact, value, fields["physicalType"].at)
        return logical

    def _array(self, fields: dict[str, Part], options: dict[str, Part], column: Draft) -> None:
        low, high = (
            options.pop(n).count() if n in options else None for n in ("minItems", "maxItems")
        )
        column.add_level(low or 0, high, fields.get("logicalTypeOptions", column).at)
        part, kept = fields.get("items", Part(self._source, None)), dict[str, Any]()
        items, depth = self.known_fields(part, _FIELDS, column), len(column.lengths or ())
        is_required = self._values(items, column, kept, on_items=True)
        if dropped := [name for name in items if name in kept or name not in _OF_VALUES]:
            column.lose(f"items: {', '.join(dropped)}", part.at)
        if depth == len(column.lengths or ()):
            column.state("allow_null_elements", not is_required, part.at)
        elif is_required == column.facts["allow_null_elements"]:
            column.facts["allow_null_elements"] = True
            column.leave_unevaluated("nulls at only some levels of lists", part.at)

    def _option(self, part: Part, column: Draft) -> None:
        is_text = column.dtype in (dtypes.string, dtypes.unknown)
        if part.name in ("minLength", "maxLength") and (is_text or column.dtype == dtypes.binary):
            column.state(f"{part.name[:3]}_string_length", part.count(), part.at)
        elif part.name == "pattern" and is_text:
            column.match(part.text(), str(part), part.at)
        elif part.name == "format" and part.text() == "uuid":
            column.match(UUID, str(part), part.at)
        elif part.name == "required" and column.dtype == dtypes.struct:
            members = {member.path[-1]: member for member in column.members}
            for item in part.items():
                if (member := members.get(item.text())) is None:
                    member = column.member(item.text(), item.at)
                    member.lengths = None
                member.state("min_non_null_fraction", 1.0, item.at)
        elif part.name == "multipleOf" and column.is_single and column.dtype.is_integer:
            test = f"{sql.quoted(column.name)} % {part.number()} = 0"
            self._table.add_rule(f"{column.name}_multiple", str(part), part.at, each_row=test)
        elif not (part.name in ("uniqueItems", "timezone") and not part.flag()):
            column.leave_unevaluated(str(part), part.at)
