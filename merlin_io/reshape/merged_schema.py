"""The schema of a merge: both sides' constraints, less those that the join may break."""

from collections.abc import Iterator, Sequence
from typing import Any

from merlin_io.reshape.join import Join, JoinSide
from merlin_schema import ColumnSchema, Schema, dtype
from merlin_schema.constraints.descriptions import RowEffect
from merlin_schema.constraints.guarantees import guaranteed_once_read
from merlin_schema.constraints.surviving import (
    carried_facts,
    column_after,
    combined_facts,
    without_rules_on_absent,
)
from merlin_schema.linting.no_effect import without_ineffective_facts

# Facts that say what a column is for, and so hold wherever its values come from.
_ANNOTATIONS = ("description", "domain_name", "drift", "skew", "unevaluated", "tfmd_fields")
_LOOSER = {"min": min, "max": max, "min_string_length": min, "max_string_length": max}


def merged_schema(join: Join, left: Schema, right: Schema) -> Schema:
    """Return a schema that the join meets whenever both sides meet theirs."""
    left, right = (without_rules_on_absent(guaranteed_once_read(s)) for s in (left, right))
    effects = (
        _row_effect(join.left, left, join.right, right),
        _row_effect(join.right, right, join.left, left),
    )
    sides = list(zip((join.left, join.right), (left, right), effects, strict=True))
    columns = {
        side.names[column.name]: _weakened(column, effect).with_name(side.names[column.name])
        for side, schema, effect in sides
        for column in schema
    }
    for name in join.shared:
        columns[name] = _shared_key(join, left[name], right[name], effects)
    carried, keys, lengths = [], [], []
    for side, schema, effect in sides:
        # In the other side's own rows, a shared key is neither this side's value nor null.
        names = {k: v for k, v in side.names.items() if not (effect.padded and k in join.shared)}
        carried.append(carried_facts(schema, names, columns, effect))
        keys += [[side.names[n] for n in key] for key in _still_unique(join, side, schema, effect)]
        whole = (group for group in schema.equal_lengths if side.names.keys() >= set(group))
        lengths += [[side.names[name] for name in group] for group in whole]
    facts = right.stated_facts() | left.stated_facts() | combined_facts(carried)
    facts |= _row_counts(join, left, right, effects) | {
        "unique_keys": keys,
        "equal_lengths": lengths,
        "min_row_ratio": None,
        "max_row_ratio": None,
    }
    facts["default_environments"] = left.default_environments + right.default_environments
    return Schema([columns[name] for name in join.arrow_schema.names], **facts)


def _row_effect(side: JoinSide, schema: Schema, other: JoinSide, other_schema: Schema) -> RowEffect:
    # Uniqueness says nothing of nulls, and those match each other.
    never_null = {
        theirs
        for ours, theirs in zip(side.keys, other.keys, strict=True)
        if not (schema[ours].nullable and other_schema[theirs].nullable)
    }
    unique = [*other_schema.unique_keys, *([c.name] for c in other_schema if c.unique)]
    return RowEffect(
        dropped=not side.keeps_unmatched,
        repeated=not any(map(never_null.issuperset, unique)),
        padded=other.keeps_unmatched,
    )


def _weakened(column: ColumnSchema, effect: RowEffect) -> ColumnSchema:
    return _in_any_batch(column_after(column, effect, vocabulary=True)) if any(effect) else column


def _in_any_batch(column: ColumnSchema) -> ColumnSchema:
    dims = None if column.shape.is_unknown else (None, *column.shape.list_dims)
    return column.with_facts(dims=dims, fields=[*map(_in_any_batch, column.fields)])


def _shared_key(
    join: Join, left: ColumnSchema, right: ColumnSchema, effects: Sequence[RowEffect]
) -> ColumnSchema:
    alone = len(join.left.keys) == 1
    ours, theirs = map(_weakened, (left, right), (e._replace(padded=False) for e in effects))
    if join.how == "left":
        column = _combined(_annotations_of(theirs), ours)
    elif join.how == "right":
        column = _combined(_annotations_of(ours), theirs)
    elif join.how == "inner":
        column = _combined(theirs, ours)
    else:
        column = _union(ours, theirs, dtype(join.arrow_schema.field(left.name).type))
    # Nulls may multiply, but a single key's values do not if each side has them once.
    unique = (alone and left.unique and right.unique) or (column.unique and join.how != "outer")
    return without_ineffective_facts(
        column.with_facts(unique=unique, tags=right.tags.override(left.tags))
    )


def _annotations_of(column: ColumnSchema) -> ColumnSchema:
    annotations = {fact: getattr(column, fact) for fact in _ANNOTATIONS}
    return ColumnSchema(column.name, column.tags, column.free_properties, **annotations)


def _combined(weaker: ColumnSchema, stronger: ColumnSchema) -> ColumnSchema:
    return (Schema([weaker]) + Schema([stronger])).first


def _union(left: ColumnSchema, right: ColumnSchema, held: Any) -> ColumnSchema:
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
    return _combined(_combined(_annotations_of(right), _annotations_of(left)), both)


def _still_unique(
    join: Join, side: JoinSide, schema: Schema, effect: RowEffect
) -> Iterator[Sequence[str]]:
    for key in schema.unique_keys if not effect.repeated else ():
        # The other side's own rows bring values to the shared keys, which only all keys tell apart.
        gains_rows = effect.padded and set(key) <= set(join.shared)
        if side.names.keys() >= set(key) and not (gains_rows and set(key) != set(side.keys)):
            yield key


def _row_counts(
    join: Join, left: Schema, right: Schema, effects: Sequence[RowEffect]
) -> dict[str, Any]:
    if join.how == "cross":
        return {
            "min_rows": _product(left.min_rows, right.min_rows),
            "max_rows": _product(left.max_rows, right.max_rows),
        }
    sides = list(zip((left, right), effects, strict=True))
    least = [schema.min_rows for schema, effect in sides if not effect.dropped]
    most = [schema.max_rows for schema, effect in sides if not (effect.repeated or effect.padded)]
    return {
        "min_rows": max((rows for rows in least if rows is not None), default=None),
        "max_rows": min((rows for rows in most if rows is not None), default=None),
    }


def _sum(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None or one + other >= 2**63 else one + other


def _product(one: int | None, other: int | None) -> int | None:
    return None if one is None or other is None or one * other >= 2**63 else one * other
