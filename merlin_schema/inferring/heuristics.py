"""Heuristics that turn profiles into the columns that a person would declare."""

import re
from collections.abc import Mapping
from typing import Any

from merlin_schema import dtypes
from merlin_schema.checking.column_plan import UNNAMED_INDEX
from merlin_schema.inferring import headroom
from merlin_schema.inferring.inputs import Parts, by_name, merged_or_none
from merlin_schema.inferring.names import (
    Hint,
    cycle_of,
    entity_of,
    hint_of,
    keeps_growing,
    lists_ids,
    words_of,
)
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import ElementType, integer_limits, is_text
from merlin_schema.model.embeddings import embedding_sizes
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.columns import as_integers, is_untyped

Facts = dict[str, Any]

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE = re.compile(
    rf"{_YEAR}[-/]({_MONTH}|W\d\d|Q[1-4])([-/]{_DAY}([T /-]\d\d.*)?)?"
    rf"|{_YEAR}{_MONTH}{_DAY}(T?\d\d\d*Z?)?"
    rf"|\d\d?[-/.]\d\d?[-/.]{_YEAR}( \d\d?:.*)?"
)
_EARLIEST_EPOCH = 10**8  # 1973 in seconds. A smaller number under a name like `time` is a span.
_FEW = 20
_PROSE = 50  # Characters.
_ANY_TABLE = 10**6  # So many rows are cheap, however few of the ids were seen.


def with_inferred_columns(schema: Schema, seen: Mapping[str, Parts], **facts: Any) -> Schema:
    """Return a copy that ends with the profiled columns that it lacks, each with `facts` too."""
    grown = schema.copy()
    new = [name for name in seen if name not in schema and not UNNAMED_INDEX.fullmatch(name)]
    # Models expect one item id, and of several candidates a single value is the likeliest.
    columns = {name: inferred_column(seen[name]).with_facts(**facts) for name in new}
    ids = [column for column in columns.values() if Tags.ITEM_ID in column.tags]
    chosen = [*schema.select_by_tag(Tags.ITEM_ID), *sorted(ids, key=lambda c: c.is_list)][:1]
    for name, column in columns.items():
        is_spare = Tags.ITEM_ID in column.tags and name != chosen[0].name
        grown[name] = column.without_tags(Tags.ID) if is_spare else column
    return grown


def inferred_column(parts: Parts) -> ColumnSchema:
    """Return the column to declare for these profiles of it."""
    name, nullable = parts[0].name, any(p.nulls for p in parts) or not any(p.rows for p in parts)
    seen = merged_or_none(parts)
    # Profiles add up uint64 and int64 as decimals, but integers do not meet a decimal column.
    if seen is None or (seen.dtype.precision and any(part.dtype.is_integer for part in parts)):
        return _of_mixed_types(parts).with_facts(nullable=nullable)
    facts = _of_values(seen)
    tags = facts.pop("tags", [])
    if words_of(name) in (["label"], ["target"]):
        tags.append(Tags.TARGET)
    if seen.list_lengths:
        tags.append(Tags.LIST)
        facts["allow_null_elements"] = bool(seen.null_elements or not seen.list_lengths[0].max)
    if seen.dtype.is_float and seen.count:
        facts["allow_nan"] = bool(seen.nans)
        facts["allow_infinity"] = bool(seen.negative_infinities or seen.positive_infinities)
    if seen.fields:
        facts["fields"] = _fields(parts)
    shaped = seen.list_lengths or not is_untyped(seen)
    dims = (None, *map(headroom.lengths, seen.list_lengths)) if shaped else None
    return ColumnSchema(name, tags, dtype=seen.dtype, dims=dims, nullable=nullable, **facts)


def _of_mixed_types(parts: Parts) -> ColumnSchema:
    """Return a first try, which updating widens. Text may look like numbers in some files."""
    typed = [part for part in parts if not is_untyped(part)] or parts
    depths = {len(part.list_lengths) for part in typed}
    dims = (None,) * (1 + depths.pop()) if len(depths) == 1 else None
    dtype = dtypes.string if any(p.dtype == dtypes.string for p in typed) else typed[0].dtype
    fields = _fields(parts) if dtype == dtypes.struct else None
    return ColumnSchema(parts[0].name, dtype=dtype, dims=dims, fields=fields)


def _fields(parts: Parts) -> list[ColumnSchema]:
    return [inferred_column(inner) for inner in by_name(part.fields for part in parts).values()]


def _of_values(seen: ColumnProfile) -> Facts:
    seen = as_integers(seen)
    hint, dtype = hint_of(seen.name), seen.dtype
    if holds_dates(seen):
        return {"tags": [Tags.TIME]}
    if dtype.is_integer:
        hint = hint or (Hint.CATEGORY if seen.list_lengths and lists_ids(seen.name) else None)
        return _of_integers(seen, hint) if seen.count else {}
    if is_text(dtype):
        return _of_strings(seen, hint) if seen.count else {}
    if dtype == dtypes.boolean:
        return {"tags": [Tags.CATEGORICAL]}
    if dtype.is_temporal and dtype.element_type is not ElementType.Duration:
        return {"tags": [Tags.TIME]}
    if dtype.scale == 0 and hint in (Hint.ID, Hint.CATEGORY) and seen.count:  # Beyond 64 bits.
        return _of_strings(seen, hint) if hint is Hint.ID else {"tags": [Tags.CATEGORICAL]}
    if dtype in (dtypes.struct, dtypes.unknown) or hint is Hint.ID:
        return {}
    if _is_epoch(seen, hint):
        return {"tags": [Tags.TIME]}
    is_embedding = hint is Hint.EMBEDDING and seen.list_lengths
    return {"tags": [Tags.EMBEDDING if is_embedding else Tags.CONTINUOUS]}


def holds_dates(seen: ColumnProfile) -> bool:
    """Return whether strings or integers are dates, such as `2024-03-01` or 20240301."""
    if not (seen.dtype.is_integer or seen.dtype == dtypes.string):
        return False
    values = [value for value, _ in seen.frequent()]
    if seen.dtype.is_integer:
        values += [seen.min, seen.max]
    return bool(values) and all(_DATE.fullmatch(str(value)) for value in values)


def _is_epoch(seen: ColumnProfile, hint: Hint | None) -> bool:
    numbers = seen.count and seen.dtype.is_numeric
    return bool(hint is Hint.TIME and numbers and seen.quantile(0.9) >= _EARLIEST_EPOCH)


def _id_tags(name: str) -> list[Any]:
    return [Tags.ID, *filter(None, [entity_of(name)])] if hint_of(name) is Hint.ID else []


def _of_integers(seen: ColumnProfile, hint: Hint | None) -> Facts:
    distinct, tags = seen.distinct or 0, _id_tags(seen.name)
    if _is_epoch(seen, hint):
        return {"tags": [Tags.TIME]}
    indexable = seen.min >= 0 and seen.max < min(max(100 * distinct, _ANY_TABLE), 2**31)
    # A number for each row goes on counting tomorrow, and tells a model nothing.
    serial = distinct >= 0.97 * seen.count > 1 and (headroom.coverage(seen) > 0.9 or not indexable)
    if serial and hint is Hint.ID and not (indexable and {"user", "item"} & set(tags)):
        return {"tags": tags}
    listed = headroom.vocabulary(seen) if distinct <= _FEW else None
    values = listed[0] if listed and listed[1] == 1 else None
    codes = indexable and seen.min <= 3 and headroom.coverage(seen) >= 0.5
    if hint not in (Hint.ID, Hint.CATEGORY):
        repeating = seen.count >= 2 * distinct and not headroom.has_long_tail(seen)
        if hint in (Hint.AMOUNT, Hint.TIME) or not (repeating and (codes or values)):
            counts = seen.min == 0 and not serial and headroom.is_hard_bound(seen, 0)
            return {"tags": [Tags.CONTINUOUS], "min": 0 if counts else None}
    tags.append(Tags.CATEGORICAL)
    if last := cycle_of(seen.name) if hint is not Hint.ID else None:
        last = 6 if last == 7 and seen.min == 0 and seen.max < 7 else last  # Weekdays from 0.
        return _indices(tags, last, seen) if 0 <= seen.min <= seen.max <= last else {"tags": tags}
    if keeps_growing(seen.name):
        return {"tags": tags}
    if values and not codes and hint is not Hint.ID and not headroom.has_long_tail(seen):
        return {"tags": tags, "allowed_values": values}
    return _indices(tags, headroom.greatest_id(seen), seen) if indexable else {"tags": tags}


def _indices(tags: list[Any], greatest: int, seen: ColumnProfile) -> Facts:
    high = min(max(greatest, 1), integer_limits(seen.dtype)[1])
    sizes = {"embedding_sizes": embedding_sizes(high + 1)}
    return {"tags": tags, "min": 0, "max": high, "properties": sizes}


def _of_strings(seen: ColumnProfile, hint: Hint | None) -> Facts:
    tags, repeating = _id_tags(seen.name), seen.count >= 2 * (seen.distinct or 0)
    if tags:  # There will be new ids tomorrow, however few there are today.
        return {"tags": [*tags, Tags.CATEGORICAL] if repeating or len(tags) > 1 else tags}
    long = seen.string_lengths and seen.string_lengths.quantile(0.5) >= _PROSE
    growing = keeps_growing(seen.name) or (seen.distinct or 0) < (cycle_of(seen.name) or 0)
    listed = None if long or growing or hint is Hint.TEXT else headroom.vocabulary(seen)
    if listed:
        values, share = listed
        return {
            "tags": [Tags.CATEGORICAL],
            "allowed_values": values,
            "min_allowed_fraction": share,
            # One more row, for a value that is missing or not listed.
            "properties": {"embedding_sizes": embedding_sizes(len(values) + 1)},
        }
    if seen.dtype == dtypes.string and (long or hint is Hint.TEXT):
        return {"tags": [Tags.TEXT]}
    return {"tags": [Tags.CATEGORICAL]} if repeating or hint is Hint.CATEGORY else {}
