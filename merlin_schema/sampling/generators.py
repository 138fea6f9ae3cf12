"""Generators of the levels around a column's values: nulls, lists and structs."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, offsets_of
from merlin_schema.model.shapes import Dimension
from merlin_schema.sampling.capacity import (
    UNBOUNDED,
    Capacity,
    greatest_whole,
    intersection,
    least_part,
)
from merlin_schema.sampling.domains import with_nulls
from merlin_schema.sampling.prng import Allocation
from merlin_schema.text import counted


class Generator(Protocol):
    """Generates one level of a column: its nulls, its lists, its fields or its single values."""

    capacity: Capacity

    def plan(self, count: int) -> int:
        """Plan for so many values in the whole table. Return about how many bytes they take."""

    def take(self, start: int, stop: int) -> pa.Array:
        """Return the planned values from `start` up to `stop`."""


class NullGenerator:
    """Values of which at least a `share` and a `count` are not null.

    A stated share is half used. Otherwise there are nulls only where the values run out.

    Attributes:
        forced: How many more nulls there are for that reason.
    """

    def __init__(self, inner: Generator, share: float, count: int, title: str, key: int) -> None:
        self._inner, self._share, self._key = inner, share, key
        self.title, self.forced = title, 0
        needs = f"{title} needs {counted(count, 'row')} that {'is' if count == 1 else 'are'}"
        self._kept = kept = intersection(
            [inner.capacity, Capacity(count, why_least=f"{needs} not null")]
        )
        most = greatest_whole(kept.most, share)
        self.capacity = Capacity(
            kept.least, most, kept.without_nulls, kept.why_least, kept.why_most
        )

    def plan(self, count: int) -> int:
        """Plan for so many values in the whole table. Return about how many bytes they take."""
        least = least_part(count, self._share)
        wanted = count - (count - least) // 2 if self._share else count
        kept = self._kept.nearest(wanted, least, count)
        self.forced = wanted - kept if kept < wanted else 0
        self._allocation = Allocation(count, kept, 0, 1, self._key)
        return self._inner.plan(kept) + 8 * (count - kept)

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the values."""
        if self._allocation.total == self._allocation.slots:
            return self._inner.take(start, stop)
        first, counts = self._allocation.between(start, stop)
        present = counts.astype(bool)
        return with_nulls(self._inner.take(first, first + int(present.sum())), present)


class ListGenerator:
    """Lists of the lengths that `dim` allows: the `preferred` ones, if the items suffice."""

    def __init__(
        self, items: Generator, dim: Dimension, preferred: tuple[int, int], title: str, key: int
    ) -> None:
        self._items, self._dim, self._preferred, self._key = items, dim, preferred, key
        inner = items.capacity
        if dim.max == 0:
            intersection([inner, Capacity(most=0, why_most=f"the lists of {title} are empty")])
        least = -(-inner.least // (dim.max or UNBOUNDED))
        most, without_nulls = (
            n // dim.min if dim.min else UNBOUNDED for n in (inner.most, inner.without_nulls)
        )
        why_most = f"{inner.why_most}, with lists of at least {dim.min:,}"
        self.capacity = Capacity(least, most, without_nulls, inner.why_least, why_most)

    def plan(self, count: int) -> int:
        """Plan for so many lists in the whole table. Return about how many bytes they take."""
        dim, (low, high) = self._dim, self._preferred
        most = count * (UNBOUNDED if dim.max is None else dim.max)
        total = self._items.capacity.nearest(count * (low + high) // 2, count * dim.min, most)
        if count:
            low, high = (low if total >= low * count else dim.min), max(high, -(-total // count))
        self._allocation = Allocation(count, total, low, high, self._key)
        return self._items.plan(total) + 8 * count

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the lists."""
        first, lengths = self._allocation.between(start, stop)
        offsets = offsets_of(lengths)
        items = self._items.take(first, first + int(offsets[-1]))
        return pa.ListArray.from_arrays(from_numpy(offsets.astype(np.int32)), items)


class StructGenerator:
    """Named fields of one length."""

    def __init__(self, fields: Mapping[str, Generator]) -> None:
        self._fields = fields
        self.capacity = intersection(field.capacity for field in fields.values())

    def plan(self, count: int) -> int:
        """Plan for so many structs in the whole table. Return about how many bytes they take."""
        return count + sum(field.plan(count) for field in self._fields.values())

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the structs."""
        fields = {name: field.take(start, stop) for name, field in self._fields.items()}
        return struct_array(fields, stop - start)


def struct_array(fields: Mapping[str, pa.Array], length: int) -> pa.Array:
    """Return structs with these fields, of which there may be none."""
    kind = pa.struct([(name, field.type) for name, field in fields.items()])
    return pa.Array.from_buffers(kind, length, [None], children=list(fields.values()))


def field_lists(lists: pa.ListArray, name: str) -> pa.Array:
    """Return lists of structs as lists of one of their fields."""
    items = lists.values.field(name)
    buffers = lists.buffers()[:2]
    return pa.Array.from_buffers(pa.list_(items.type), len(lists), buffers, children=[items])
