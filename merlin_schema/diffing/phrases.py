"""The facts of a column or a table by name, and the words for how one changed."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.environments import environments_of
from merlin_schema.model.facts import defaults_of
from merlin_schema.model.properties import canonical
from merlin_schema.model.rules import ForeignKey
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import tag_name
from merlin_schema.model.value_text import bound_text, values_text
from merlin_schema.model.values import DriftLimits, format_value, kind_of
from merlin_schema.text import shortened

Owner = ColumnSchema | Schema

_SHAPE_FACTS = ("levels", "lengths")


def changed_facts(old: Owner, new: Owner) -> dict[str, str]:
    """Return a phrase for each fact that differs. Columns and fields are not among the facts."""
    was, now = _facts(old), _facts(new)
    names = [name for name in was if _key(name, was[name]) != _key(name, now[name])]
    if "levels" in names and "lengths" in names:
        names.remove("lengths")
    phrases = {name: _phrase(name, was[name], now[name], old, new) for name in names}
    was_named, is_named = (
        environments_of(s) if isinstance(s, Schema) else set() for s in (old, new)
    )
    if gone := sorted(was_named - is_named):
        phrases["environments"] = f"nothing names the environment {values_text(gone)} any more"
    return phrases


def _facts(owner: Owner) -> dict[str, Any]:
    cls: type = type(owner)
    facts = {name: getattr(owner, name) for name in defaults_of(cls)}
    del facts["origin"]
    if isinstance(owner, Schema):
        del facts["policies"], facts["rules"]  # Each has a finding of its own.
        return facts
    del facts["fields"]
    properties, dims = dict(owner.free_properties), owner.shape.dims or ()
    return {
        "dtype": owner.dtype,
        "levels": len(dims),
        "lengths": dims[1:],
        "batch_size": dims[0] if dims else Dimension(),
        "tags": tuple(map(tag_name, owner.tags)),
        "embedding_sizes": {k: properties.pop(k) for k in ["embedding_sizes"] if k in properties},
        "properties": properties,
        **facts,
    }


def _key(name: str, value: Any) -> Any:
    """Return what `==` on columns compares, in which 1 is neither `True` nor the property 1.0."""
    if isinstance(value, Mapping):
        return canonical(value)
    return (kind_of(value[0]), value) if name == "allowed_values" and value else value


def _phrase(name: str, was: Any, now: Any, old: Any, new: Any) -> str:
    if name in _SHAPE_FACTS:
        name, was, now = "shape", old.shape, new.shape
    if isinstance(was, DriftLimits):
        was, now = (
            {f"{name}.{key}": limit for key, limit in asdict(side).items() if limit is not None}
            for side in (was, now)
        )
    if isinstance(was, Mapping):
        return "; ".join(_entry_phrases(was, now))
    if isinstance(was, bytes):
        return "the kept TensorFlow Metadata fields changed"
    if isinstance(was, tuple) and isinstance(now, tuple):
        return _list_phrase(name, was, now)
    if name == "min_non_null_fraction" and {was, now} == {0, 1}:
        name, was, now = "nullable", old.nullable, new.nullable
    if name in ("min", "max"):
        ends = ((old, was), (new, now))
        return _from_to(name, *(end if end is None else bound_text(c, end) for c, end in ends))
    return _from_to(name, _text(was), _text(now))


def _from_to(name: str, was: str | None, now: str | None) -> str:
    if was is None:
        return f"{name} is now {now}"
    return f"{name} was {was} and is gone" if now is None else f"{name} went from {was} to {now}"


def _entry_phrases(was: Mapping[str, Any], now: Mapping[str, Any]) -> Iterable[str]:
    for key in {**was, **now}:
        before, after = (canonical(side[key]) if key in side else None for side in (was, now))
        if before != after:
            yield _from_to(key, before and shortened(before), after and shortened(after))


def _list_phrase(name: str, was: tuple[Any, ...], now: tuple[Any, ...]) -> str:
    def beyond(values: tuple[Any, ...], others: tuple[Any, ...]) -> list[Any]:
        known = {(type(other) is bool, other) for other in others}
        return [value for value in values if (type(value) is bool, value) not in known]

    moves = {"gained": beyond(now, was), "lost": beyond(was, now)}
    words = [f"{verb} {_text(tuple(values))}" for verb, values in moves.items() if values]
    return f"{name} {', and '.join(words) or 'changed order'}"


def _text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, tuple):
        if value and isinstance(value[0], ForeignKey):
            keys = ((", ".join(k.columns), k.table, ", ".join(k.references)) for k in value)
            return shortened(", ".join("({}) to {} ({})".format(*key) for key in keys))
        if value and isinstance(value[0], tuple):
            return shortened(", ".join(f"({', '.join(group)})" for group in value))
        return shortened(values_text(value)) or "empty"
    return shortened(repr(value)) if isinstance(value, str) else format_value(value)
