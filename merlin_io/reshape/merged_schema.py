"""The schema of a merge: all that both sides state, but for what the join may break."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from merlin_io.reshape.join import Join, Side
from merlin_schema import ColumnSchema, Schema, dtype
from merlin_schema.linting.no_effect import without_ineffective_facts

# Facts that say what a column is for, and so hold wherever its values come from.
_NOTES = ("description", "domain_name", "drift", "skew", "tfmd_fields")
_LOOSER = {"min": min, "max": max, "min_string_length": min, "max_string_length": max}


class _Fate(NamedTuple):
    """What may happen to one side's rows: to be left out, to be repeated, or to gain null rows."""

    dropped: bool
    repeated: bool
    padded: bool


def merged_schema(join: Join, left: Schema, right: Schema) -> Schema:
    """Return a schema that the join meets whenever both sides meet theirs."""
    fates = _fate(join.left, left, join.right, right), _fate(join.right, right, join.left, left)
    sides = list(zip((join.left, join.right), (left, right), fates, strict=True))
    columns = {
        side.names[column.name]: _weakened(column, fate).with_name(side.names[column.name])
        for side, schema, fate in sides
        for column in schema
    }
    for name in join.shared:
        columns[name] = _shared_key(join, left[name], right[name], fates)
    facts = right.stated_facts() | left.stated_facts() | _row_counts(join, left, right, fates)
    facts |= {"min_row_ratio": None, "max_row_ratio": None}
    facts["default_environments"] = left.default_environments + right.default_environments
    facts["unique_keys"] = [
        [side.names[name] for name in key]
        for side, schema, fate in sides
        for key in _still_unique(join, side, schema, fate)
    ]
    facts["equal_lengths"] = [
        [side.names[name] for name in group]
        for side, schema, _ in sides
        for group in schema.equal_lengths
        if side.names.keys() >= set(group)
    ]
    return Schema([columns[name] for name in join.arrow_schema.names], **facts)


def _fate(side: Side, schema: Schema, other: Side, other_schema: Schema) -> _Fate:
    # Uniqueness says nothing of nulls, and those match each other.
    never_null = {
        theirs
        for ours, theirs in zip(side.keys, other.keys, strict=True)
        if not (schema[ours].nullable and other_schema[theirs].nullable)
    }
    unique = [*other_schema.unique_keys, *([c.name] for c in other_schema if c.unique)]
    return _Fate(
        dropped=not side.keeps_unmatched,
        repeated=not any(map(never_null.issuperset, unique)),
        padded=other.keeps_unmatched,
    )


def _weakened(column: ColumnSchema, fate: _Fate) -> ColumnSchema:
    if not any(fate):
        return column
    inside = fate._replace(padded=False)  # A null struct's fields are not counted.
    lost: dict[str, Any] = {"fields": [_weakened(field, inside) for field in column.fields]}
    if not column.shape.is_unknown:
        lost["dims"] = (None, *column.shape.list_dims)
    if fate.dropped:
        lost |= {"min_non_null_count": None, "min_distinct": None}
    if fate.repeated:
        lost["unique"] = None
    if fate.padded or column.nullable:
        lost["min_non_null_fraction"] = None
    if (fate.dropped or fate.repeated) and column.min_allowed_fraction < 1:
        lost["min_allowed_fraction"] = 0.0  # The list stays, as it is also the vocabulary.
    return column.with_facts(**lost)


def _shared_key(
    join: Join, left: ColumnSchema, right: ColumnSchema, fates: Sequence[_Fate]
) -> ColumnSchema:
    alone = len(join.left.keys) == 1
    ours, theirs = (
        _weakened(c, fate._replace(padded=False))
        for c, fate in zip((left, right), fates, strict=True)
    )
    if join.how == "left":
        column = _combined(_notes_of(theirs), ours)
    elif join.how == "right":
        column = _combined(_notes_of(ours), theirs)
    elif join.how == "inner":
        column = _combined(theirs, ours)
    else:
        column = _either(ours, theirs, dtype(join.arrow_schema.field(left.name).type))
    # Nulls may multiply, but a single key's values do not if each side has them once.
    unique = (alone and left.unique and right.unique) or (column.unique and join.how != "outer")
    return without_ineffective_facts(
        column.with_facts(unique=unique, tags=right.tags.override(left.tags))
    )


def _notes_of(column: ColumnSchema) -> ColumnSchema:
    notes = {fact: getattr(column, fact) for fact in _NOTES}
    return ColumnSchema(column.name, column.tags, column.free_properties, **notes)


def _combined(weaker: ColumnSchema, stronger: ColumnSchema) -> ColumnSchema:
    return (Schema([weaker]) + Schema([stronger])).first


def _either(left: ColumnSchema, right: ColumnSchema, held: Any) -> ColumnSchema:
    """Return a column for the values of both."""
    ours, theirs = left.stated_facts(), right.stated_facts()
    facts = {fact: value for fact, value in ours.items() if theirs.get(fact) == value}
    facts |= {
        f: looser(ours[f], theirs[f]) for f, looser in _LOOSER.items() if f in ours and f in theirs
    }
    if (left.float32_bounds, left.parses_as) != (right.float32_bounds, right.parses_as):
        facts |= {"min": None, "max": None}
    if left.allowed_values is not None and right.allowed_values is not None:
        facts["allowed_values"] = left.allowed_values + right.allowed_values
        facts["min_allowed_fraction"] = float(
            left.min_allowed_fraction == right.min_allowed_fraction == 1
        )
    facts |= {
        "min_non_null_count": max(left.min_non_null_count, right.min_non_null_count),
        "min_distinct": max(left.min_distinct or 0, right.min_distinct or 0) or None,
        "max_distinct": _sum(left.max_distinct, right.max_distinct),
        "min_non_null_fraction": float(not (left.nullable or right.nullable)),
    }
    same = (left.dtype, left.open_width) == (right.dtype, right.open_width)
    facts |= {} if same else {"open_width": None}
    dims = None if left.shape.is_unknown and right.shape.is_unknown else (None,)
    both = ColumnSchema(left.name, dtype=left.dtype if same else held, dims=dims, **facts)
    return _combined(_combined(_notes_of(right), _notes_of(left)), both)


def _still_unique(join: Join, side: Side, schema: Schema, fate: _Fate) -> Iterator[Sequence[str]]:
    for key in schema.unique_keys if not fate.repeated else ():
        # The other side's own rows bring values to the shared keys, which only all keys tell apart.
        gains_rows = fate.padded and set(key) <= set(join.shared)
        if side.names.keys() >= set(key) and not (gains_rows and set(key) != set(side.keys)):
            yield key


def _row_counts(join: Join, left: Schema, right: Schema, fates: Sequence[_Fate]) -> dict[str, Any]:
    if join.how == "cross":
        return {
            "min_rows": _product(left.min_rows, right.min_rows),
            "max_rows": _product(left.max_rows, right.max_rows),
        }
    sides = list(zip((left, right), fates, strict=True))
    least = [schema.min_rows for schema, fate in sides if not fate.dropped]
    most = [schema.max_rows for schema, fate in sides if not (fate.repeated or fate.padded)]
    return {
        "min_rows": max((rows for rows in least if rows is not None), default=None),
        "max_rows": min((rows for rows in most if rows is not None), default=None),
    }


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None or one + other >= 2**63 else one + other


def _product(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None or one * other >= 2**63 else one * other
