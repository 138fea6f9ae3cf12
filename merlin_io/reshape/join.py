"""Planning a merge: its keys, the unmatched rows that it keeps, and the result's columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from merlin_io.reshape.key_columns import as_keys
from merlin_io.tables.common_types import common_schema
from merlin_schema import dtype
from merlin_schema.model.logical_types import extension_name, logical_field

Keys: TypeAlias = str | Iterable[str] | None
_HOWS = ("inner", "left", "right", "outer", "cross")


class JoinSide(NamedTuple):
    """One table in a join.

    Attributes:
        keys: The columns to match, in step with the other side's.
        names: Each column's name in the result.
        keeps_unmatched: Whether rows without a match stay, with nulls for the other side.
    """

    keys: Sequence[str]
    names: Mapping[str, str]
    keeps_unmatched: bool


class Join(NamedTuple):
    """A join of two tables. Keys with one name on both are `shared`: they become one column."""

    how: str
    left: JoinSide
    right: JoinSide
    shared: Sequence[str]
    arrow_schema: pa.Schema

    @classmethod
    def of(
        cls,
        left: pa.Schema,
        right: pa.Schema,
        how: str,
        on: Keys,
        left_on: Keys,
        right_on: Keys,
        suffixes: Sequence[str | None],
    ) -> "Join":
        """Return the join of tables with these columns, for the arguments of `pandas.merge`."""
        if how not in _HOWS:
            raise ValueError(f"how must be one of {', '.join(_HOWS)}, not {how!r}")
        if isinstance(suffixes, str) or len(suffixes) != 2:
            raise ValueError(f"suffixes is a pair such as ('_x', '_y'), not {suffixes!r}")
        left_keys, right_keys = _keys(left, right, how, on, left_on, right_on)
        shared = [one for one, other in zip(left_keys, right_keys, strict=True) if one == other]
        clashing = set(left.names).intersection(right.names).difference(shared)
        left_names, right_names = (
            {name: name + (suffix or "") * (name in clashing) for name in types.names}
            for types, suffix in zip((left, right), suffixes, strict=True)
        )
        fields = [
            _shared_key(f, right, how) if f.name in shared else f.with_name(left_names[f.name])
            for f in left
        ] + [f.with_name(right_names[f.name]) for f in right if f.name not in shared]
        for name, count in Counter(field.name for field in fields).items():
            if count > 1:
                raise ValueError(f"the merge would have two columns {name!r}; give other suffixes")
        return cls(
            how,
            JoinSide(left_keys, left_names, how in ("left", "outer")),
            JoinSide(right_keys, right_names, how in ("right", "outer")),
            shared,
            pa.schema(fields),
        )


def _keys(
    left: pa.Schema, right: pa.Schema, how: str, on: Keys, left_on: Keys, right_on: Keys
) -> tuple[list[str], list[str]]:
    given = [keys is not None for keys in (on, left_on, right_on)]
    if how == "cross":
        if any(given):
            raise ValueError("a cross merge takes no keys")
        return [], []
    if not any(given) and not (on := [name for name in left.names if name in right.names]):
        raise ValueError("the two sides have no column in common; give left_on and right_on")
    if given[1] != given[2] or all(given):
        raise ValueError("give either on, or both left_on and right_on")
    if on is not None:
        left_on = right_on = _side_keys(on, left, "left")
    ours, theirs = _side_keys(left_on, left, "left"), _side_keys(right_on, right, "right")
    if len(ours) != len(theirs):
        raise ValueError(f"left_on and right_on differ in length: {ours} and {theirs}")
    for one, other in zip(map(left.field, ours), map(right.field, theirs), strict=True):
        if len({_family(f.type) for f in (one, other) if not pa.types.is_null(f.type)}) > 1:
            raise ValueError(
                f"cannot match the {one.type} values of {one.name!r} on the left "
                f"with the {other.type} values of {other.name!r} on the right"
            )
        if all(extension_name(logical_field(f) or f) for f in (one, other)):
            _common(one, other.with_name(one.name))  # It refuses days beside months, say.
    return ours, theirs


def _side_keys(keys: Keys, types: pa.Schema, side: str) -> list[str]:
    try:
        return as_keys(keys, types, "the keys")
    except KeyError as error:
        raise KeyError(f"on the {side}, {error.args[0]}") from None


def _family(kind: pa.DataType) -> Any:
    held = dtype(kind)
    return "number" if held.is_numeric else (held.element_type, bool(held.zone))


def _shared_key(ours: pa.Field, right: pa.Schema, how: str) -> pa.Field:
    """Return the field of the side that a shared key's values come from, or one for both."""
    theirs = right.field(ours.name)
    if how != "outer":
        return theirs if how == "right" else ours
    return _common(ours, theirs)


def _common(ours: pa.Field, theirs: pa.Field) -> pa.Field:
    if pa.types.is_timestamp(ours.type) and pa.types.is_timestamp(theirs.type):
        theirs = theirs.with_type(pa.timestamp(theirs.type.unit, ours.type.tz))
    sides = (("the left", pa.schema([ours])), ("the right", pa.schema([theirs])))
    return common_schema(sides).field(0)
