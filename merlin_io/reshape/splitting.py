"""Splitting a table, as into train and test. Each row is assigned to exactly one part."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.reshape.key_columns import as_keys, key_hashes, row_hashes
from merlin_io.tables.conditions import Condition
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, Partition, also_reading, kept_rows
from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.model.arguments import as_seed


class _Splitter(NamedTuple):
    """`part_of` assigns rows to parts: by `columns`, or else from the first row's number."""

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
        splitter = _by_hash(_as_fractions(fractions), keys, as_seed(seed))
    elif fractions is None and key is None and by is not None and (values is None) != (at is None):
        name, *others = as_keys(by, types, "by")
        if others:
            raise ValueError(f"by names one column, not {by!r}")
        field = types.field(name)
        splitter = _at_points(field, at) if values is None else _on_values(field, values)
    else:
        raise ValueError("give fractions, perhaps with key=; or by= with either values= or at=")
    return [
        LazyTable(types, partial(_partitions, table, splitter, i)) for i in range(splitter.parts)
    ]


def _partitions(table: LazyTable, splitter: _Splitter, part: int) -> list[Partition]:
    firsts = [0] * len(table.partitions) if splitter.columns else table.first_rows()
    inputs = partial(also_reading, splitter.columns)
    return [
        Mapped(
            partition,
            partial(_rows_of, splitter, part, first),
            inputs,
            False,
            keeps_fresh=True,
            uses_position=not splitter.columns,
        )
        for partition, first in zip(table.partitions, firsts, strict=True)
    ]


def _rows_of(
    splitter: _Splitter, part: int, first: int, table: pa.Table, start: int, columns: Sequence[str]
) -> pa.Table:
    return kept_rows(table.select(columns), splitter.part_of(table, first + start) == part)


def _as_fractions(fractions: Any) -> list[Fraction]:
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


def _by_hash(shares: list[Fraction], keys: list[str], seed: int) -> _Splitter:
    ends = [int(share * 2**64) for share in accumulate(shares[:-1]) if share < 1]
    return _Splitter(
        len(shares), keys, partial(_hashed_part, np.array(ends, np.uint64), keys, seed)
    )


def _hashed_part(ends: Array, keys: list[str], seed: int, table: pa.Table, first: int) -> Array:
    hashes = key_hashes(table, keys, seed) if keys else row_hashes(first, len(table), seed)
    return np.searchsorted(ends, hashes, side="right")


def _on_values(field: pa.Field, values: Any) -> _Splitter:
    groups = [list(v) if _is_list(v) else [v] for v in (values if _is_list(values) else [values])]
    if not any(groups):
        raise ValueError("values must hold at least one value")
    conditions = [Condition(field, "in", group) for group in groups]
    with_null = [part for part, group in enumerate(groups) if any(v is None for v in group)]
    points = [point for condition in conditions for point in set(condition.points)]
    if len(set(points)) < len(points) or len(with_null) > 1:
        raise ValueError(f"a value is given for two parts in {groups}")
    null_part = with_null[0] if with_null else len(groups)
    return _Splitter(len(groups) + 1, [field.name], partial(_first_match, conditions, null_part))


def _at_points(field: pa.Field, at: Any) -> _Splitter:
    conditions = [Condition(field, "<", [point]) for point in (at if _is_list(at) else [at])]
    points = [point for condition in conditions for point in condition.points if point == point]
    if not 0 < len(points) == len(conditions) or any(a >= b for a, b in pairwise(points)):
        raise ValueError(f"at must be one point, or several in rising order, not {at!r}")
    return _Splitter(len(points) + 1, [field.name], partial(_first_match, conditions, len(points)))


def _first_match(conditions: list[Condition], null_part: int, table: pa.Table, _: int) -> Array:
    values = table[conditions[0].column]
    parts = np.where(to_numpy(values.is_null()), null_part, len(conditions))
    for part, condition in reversed(list(enumerate(conditions))):
        parts[condition.holds(values)] = part
    return parts


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)
