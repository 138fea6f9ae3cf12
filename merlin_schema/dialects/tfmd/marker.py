"""Our entry among Merlin's keys, with the facts that the standard fields do not hold exactly.

For each such fact it has the `exact` value and the one that the `standard` fields gave when the
file was written. The exact value counts only while they still give that, so a hand edit wins.
"""

import datetime
import json
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from typing import Any

from google.protobuf.message import DecodeError

from merlin_schema import dtypes
from merlin_schema.constraints import STRING_FACTS, unsuited_facts
from merlin_schema.dialects.tfmd.to_facts import Facts
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.facts import defaults_of
from merlin_schema.model.messages import FORMAT_VERSION, shortest_float32
from merlin_schema.model.properties import canonical
from merlin_schema.model.rules import CLAUSE_TYPES, arguments_of
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import TagSet, tag_name
from merlin_schema.model.values import (
    DriftLimits,
    format_value,
    kind_of,
    parse_decimal,
    parse_temporal,
    stated_limits,
)
from merlin_schema.v1.tfmd_pb2 import Tfmd

_DAMAGED = "the `merlin_schema` entry of its extra_metadata is damaged"
_PROPERTY = "properties."
_TABLE_FACTS = defaults_of(Schema).keys() - {"origin"}
_COLUMN_FACTS = {"dtype", "dims", "tags", "properties", *defaults_of(ColumnSchema)} - {
    "origin",
    "fields",
}
_TYPED_FACTS = ("min", "max", "allowed_values", *STRING_FACTS)
# Each of these depends on other facts, so the marker has to notice when those are edited.
_DEPENDS_ON = {
    **dict.fromkeys(("open_width", *_TYPED_FACTS), ("dtype",)),
    "float32_bounds": ("min", "max", "dtype"),
}
_DECODERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "decimal": parse_decimal,
    "time": parse_temporal,
    "hex": bytes.fromhex,
    "json": json.loads,
}


class NewerMarkerError(ValueError):
    """A marker is of a version that we do not know."""


def exact_facts(column: ColumnSchema) -> Facts:
    """Return a column's facts in the form that `to_facts` gives them."""
    facts = column.stated_facts()
    facts.pop("fields", None)
    facts |= {"name": column.name, "tags": column.tags, "properties": column.free_properties}
    if column.dtype != dtypes.unknown:
        facts["dtype"] = column.dtype.name
    if not column.shape.is_unknown:
        facts["dims"] = [(dim.min, dim.max) for dim in column.shape]
    return facts


def encoded(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Return facts as JSON values that keep their types, with an entry for each property.

    Two readings state the same fact exactly when these are equal.
    """
    flat: dict[str, Any] = {}
    for name, value in facts.items():
        if name == "properties":
            flat |= {_PROPERTY + key: {"json": canonical(item)} for key, item in value.items()}
        elif name in CLAUSE_TYPES:
            flat[name] = [{"json": canonical(arguments_of(clause))} for clause in value]
        elif name in ("drift", "skew"):
            flat |= {f"{name}.{key}": _encode(item) for key, item in stated_limits(value).items()}
        else:
            flat[name] = _encode([*map(tag_name, TagSet(value))] if name == "tags" else value)
    return flat


def differing(one: Mapping[str, Any], other: Mapping[str, Any]) -> set[str]:
    """Return the names of the encoded facts that are not the same on both sides."""
    return {name for name in one.keys() | other.keys() if one.get(name) != other.get(name)}


def marker_for(exact: Mapping[str, Any], standard: Mapping[str, Any]) -> dict[str, Any]:
    """Return the marker that turns the standard reading into the exact one. Both are encoded."""
    names = differing(exact, standard)
    names |= {fact for name in names for fact in _DEPENDS_ON.get(name, ())}
    names |= exact.keys() & {"parses_as"}  # Without this member, no domain states it.
    sides = {"exact": exact, "standard": standard}
    entries = {name: {k: side[name] for k, side in sides.items() if name in side} for name in names}
    return {"format_version": FORMAT_VERSION, **entries}


def refined(facts: Facts, marker: Any, kind: type[Tfmd.Feature | Tfmd.Schema]) -> Facts:
    """Return the facts of the standard fields, made exact where the marker still applies."""
    if marker is None:
        return facts
    entries = _entries(marker)
    # Tags are left out so that a conflict among them is reported as one.
    standard = encoded({k: v for k, v in facts.items() if k != "tags" or k in entries})
    held = {name for name in entries if entries[name].get("standard") == standard.get(name)}
    if "dtype" not in held:
        held.discard("open_width")
    facts = dict(facts)
    for name in sorted(held):
        _set(facts, name, entries[name], _COLUMN_FACTS if kind is Tfmd.Feature else _TABLE_FACTS)
    for name in _incompatible_facts(facts, held, retyped="dtype" in entries.keys() - held):
        del facts[name]
    if "tfmd_fields" in held:
        try:
            kind.FromString(facts.get("tfmd_fields") or b"")
        except DecodeError:
            raise ValueError(_DAMAGED) from None
    if "float32_bounds" in held and not facts.get("float32_bounds"):
        # An edited float32 bound now stands beside an exact one. It has to admit both the
        # number that was typed and the float32 nearest to it.
        for end, outer in (("min", min), ("max", max)):
            if end not in held and end in facts:
                facts[end] = outer(facts[end], shortest_float32(facts[end]))
    return facts


def _incompatible_facts(facts: Facts, held: Collection[str], *, retyped: bool) -> set[str]:
    """Return the facts from the marker that cannot stand beside an edited type or bound."""
    ours = {name for name in _TYPED_FACTS if name in held and name in facts}
    incompatible = set()
    if any(end in facts and end not in held for end in ("min", "max")):
        # The standard fields hold only numbers, and both bounds are of one kind.
        incompatible = {end for end in ours & {"min", "max"} if kind_of(facts[end]) != "number"}
    if retyped:
        typed: Facts = {name: facts[name] for name in ("dtype", "open_width") if name in facts}
        incompatible |= {name for name in ours if not _suits(typed, name, facts[name])}
    return incompatible


def _suits(typed: Facts, name: str, value: Any) -> bool:
    return not any(unsuited_facts(ColumnSchema("", **typed, **{name: value})))


def _entries(marker: Any) -> dict[str, dict[str, Any]]:
    entries = dict(marker) if isinstance(marker, dict) else {}
    version = entries.pop("format_version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerMarkerError(
            f"the file has format version {version}, but the newest known is {FORMAT_VERSION}"
        )
    if version is None or not all(isinstance(entry, dict) for entry in entries.values()):
        raise ValueError(_DAMAGED)
    return entries


def _set(facts: Facts, name: str, entry: Mapping[str, Any], known: Collection[str]) -> None:
    fact, dotted, key = name.partition(".")
    value = _decode(entry.get("exact"))
    if fact not in known:
        raise ValueError(_DAMAGED)
    if dotted and fact in ("drift", "skew"):
        limits = stated_limits(facts.get(fact, DriftLimits())) | {key: value}
        facts[fact] = DriftLimits(**{k: item for k, item in limits.items() if item is not None})
        return
    target, key = (facts.setdefault(fact, {}), key) if name.startswith(_PROPERTY) else (facts, name)
    if "exact" in entry:
        target[key] = value
    else:
        target.pop(key, None)


def _encode(value: Any) -> Any:
    match value:
        case None | bool() | str():
            return value
        case int():  # A double holds the small ones, and `True == 1` must not hide a difference.
            return value if 1 < abs(value) <= 2**53 else {"int": str(value)}
        case float():
            return {"float": repr(value)}
        case Decimal():
            return {"decimal": str(value)}
        case bytes():
            return {"hex": value.hex()}
        case datetime.date() | datetime.time() | datetime.timedelta():
            return {"time": format_value(value)}
    return [_encode(item) for item in value]


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    kind, text = next(iter(value.items()), ("", None))
    if kind not in _DECODERS or not isinstance(text, str):
        raise ValueError(_DAMAGED)
    return _DECODERS[kind](text)
