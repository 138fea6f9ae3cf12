"""Dealing rows into parts. A rule gives each row one part, so they are disjoint and complete."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.reshaping.keys import as_keys, as_seed, key_hashes, matches, row_hashes
from merlin_io.tables.casting import cast_table
from merlin_io.tables.filters import as_literal
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, Partition, also_reading, kept_rows
from merlin_schema import dtype
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.frames import to_arrow
from merlin_schema.checking.thresholds import UnsuitableError, stored, threshold
from merlin_schema.model.values import as_bound


class _Rule(NamedTuple):
    """`part_of` takes some rows and the first one's number, which counts only without `columns`."""

    parts: int
    columns: Sequence[str]
    part_of: Callable[[pa.Table, int], Array]


def split(
    table: LazyTable,
    fractions: float | Iterable[float] | None,
    seed: int,
    key: str | Iterable[str] | None,
    by: str | None,
    values: Iterable[Any] | None,
    at: Any,
) -> list[LazyTable]:
    """Return the parts of a table, for the arguments of `Dataset.split`."""
    types = table.arrow_schema
    if fractions is not None and by is None and values is None and at is None:
        keys = [] if key is None else as_keys(key, types, "key")
        rule = _by_hash(_as_shares(fractions), keys, as_seed(seed))
    elif fractions is None and key is None and by is not None and (values is None) != (at is None):
        name, *others = as_keys(by, types, "by")
        if others:
            raise ValueError(f"by names one column, not {by!r}")
        field = types.field(name)
        rule = _at_points(field, at) if values is None else _on_values(field, values)
    else:
        raise ValueError("give fractions, perhaps with key=; or by= with either values= or at=")
    return [LazyTable(types, partial(_partitions, table, rule, i)) for i in range(rule.parts)]


def _partitions(table: LazyTable, rule: _Rule, part: int) -> list[Partition]:
    firsts = [0] * len(table.partitions) if rule.columns else table.first_rows()
    inputs = partial(also_reading, rule.columns)
    return [
        Mapped(partition, partial(_rows_of, rule, part, first), inputs, keeps_rows=False)
        for partition, first in zip(table.partitions, firsts, strict=True)
    ]


def _rows_of(
    rule: _Rule, part: int, first: int, table: pa.Table, start: int, columns: Sequence[str]
) -> pa.Table:
    return kept_rows(table.select(columns), rule.part_of(table, first + start) == part)


def _as_shares(fractions: Any) -> list[Fraction]:
    listed = list(fractions) if _is_list(fractions) else [fractions]
    if not all(isinstance(share, Real) and 0 <= float(share) <= 1 for share in listed):
        raise ValueError(f"fractions must be numbers from 0 to 1, not {fractions!r}")
    # By their digits, so that 0.7 and 0.1 end exactly where 0.8 does.
    shares = [Fraction(repr(float(share))) for share in listed]
    if not _is_list(fractions):
        return [shares[0], 1 - shares[0]]
    if not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError(f"fractions must sum to 1, but {listed} sum to {float(sum(shares))}")
    return shares


def _by_hash(shares: list[Fraction], keys: list[str], seed: int) -> _Rule:
    ends = [int(share * 2**64) for share in accumulate(shares[:-1]) if share < 1]
    return _Rule(len(shares), keys, partial(_drawn, np.array(ends, np.uint64), keys, seed))


def _drawn(ends: Array, keys: list[str], seed: int, table: pa.Table, first: int) -> Array:
    hashes = key_hashes(table, keys, seed) if keys else row_hashes(first, len(table), seed)
    return np.searchsorted(ends, hashes, side="right")


def _on_values(field: pa.Field, values: Any) -> _Rule:
    groups = [list(v) if _is_list(v) else [v] for v in (values if _is_list(values) else [values])]
    listed = [value for group in groups for value in group]
    if not listed:
        raise ValueError("values must hold at least one value")
    try:
        given = pa.table({field.name: to_arrow([as_literal(v, field.type) for v in listed])})
        if not pa.types.is_null(field.type):
            given = cast_table(given, {field.name: field.type}, [field.name])
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"{listed} are not all values of {field.name!r}, a {field.type}") from None
    parts = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    for one, other in zip(*matches(given.columns, given.columns), strict=True):
        if parts[one] != parts[other]:
            raise ValueError(f"the value {listed[one]!r} is given for two parts")
    return _Rule(len(groups) + 1, [field.name], partial(_looked_up, given, parts, len(groups)))


def _looked_up(given: pa.Table, parts: Array, rest: int, table: pa.Table, _: int) -> Array:
    rows, entries = matches(table.select(given.column_names).columns, given.columns)
    found = np.full(len(table), rest)
    found[rows] = parts[entries]
    return found


def _at_points(field: pa.Field, at: Any) -> _Rule:
    held, listed = dtype(field.type), list(at) if _is_list(at) else [at]
    if not (held.is_temporal or held.is_numeric):
        raise ValueError(f"at= needs a column of times or numbers, but {field.name!r} is {held}")
    try:
        points: list[Any] = [as_bound(point, held, False) for point in listed]
        exact = [stored(point, held) for point in points]
    except (UnsuitableError, TypeError, ValueError) as error:
        raise ValueError(f"cannot split {field.name!r} at {at!r}: {error}") from None
    if not exact or any(one >= later for one, later in pairwise(exact)):
        raise ValueError(f"at must be one point, or several in rising order, not {at!r}")
    starts = [threshold(point, held, -1, False, None) for point in points]
    return _Rule(len(starts) + 1, [field.name], partial(_passed, field.name, starts))


def _passed(name: str, starts: list[Any], table: pa.Table, _: int) -> Array:
    column = from_arrow(table[name])
    assert isinstance(column, Numbers)
    parts = np.full(len(table), len(starts))
    for start in starts:
        before = column.values < start
        parts -= before if column.validity is None else before & column.validity
    return parts


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
