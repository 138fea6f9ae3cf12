"""The levels around a column's values: nulls, lists and structs."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, offsets_of
from merlin_schema.model.shapes import Dimension
from merlin_schema.sampling.chance import Spread
from merlin_schema.sampling.room import ENDLESS, Maker, Room, greatest_whole, least_part, shared
from merlin_schema.sampling.spaces import with_nulls
from merlin_schema.text import counted


class Nulls:
    """Values of which at least a `share` and a `count` are not null.

    A stated share is half used. Otherwise there are nulls only where the values run out.

    Attributes:
        forced: How many more nulls there are for that reason.
    """

    def __init__(self, inner: Maker, share: float, count: int, title: str, key: int) -> None:
        self._inner, self._share, self._key = inner, share, key
        self.title, self.forced = title, 0
        needs = (
            f"{title} needs {counted(count, 'row')} that {'is' if count == 1 else 'are'} not null"
        )
        self._kept = kept = shared([inner.room, Room(count, why_least=needs)])
        most = greatest_whole(kept.most, share)
        self.room = Room(kept.least, most, kept.roomy, kept.why_least, kept.why_most)

    def fill(self, count: int) -> int:
        """Plan for so many values in the whole table. Return about how many bytes they take."""
        least = least_part(count, self._share)
        wanted = count - (count - least) // 2 if self._share else count
        kept = self._kept.nearest(wanted, least, count)
        self.forced = wanted - kept if kept < wanted else 0
        self._spread = Spread(count, kept, 0, 1, self._key)
        return self._inner.fill(kept) + 8 * (count - kept)

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the values."""
        if self._spread.total == self._spread.slots:
            return self._inner.take(start, stop)
        first, counts = self._spread.between(start, stop)
        present = counts.astype(bool)
        return with_nulls(self._inner.take(first, first + int(present.sum())), present)


class Lists:
    """Lists of the lengths that `dim` allows: the `usual` ones, if their items will do."""

    def __init__(
        self, items: Maker, dim: Dimension, usual: tuple[int, int], title: str, key: int
    ) -> None:
        self._items, self._dim, self._usual, self._key = items, dim, usual, key
        inner = items.room
        if dim.max == 0:
            shared([inner, Room(most=0, why_most=f"the lists of {title} are empty")])
        least = -(-inner.least // (dim.max or ENDLESS))
        most, roomy = (n // dim.min if dim.min else ENDLESS for n in (inner.most, inner.roomy))
        why_most = f"{inner.why_most}, with lists of at least {dim.min:,}"
        self.room = Room(least, most, roomy, inner.why_least, why_most)

    def fill(self, count: int) -> int:
        """Plan for so many lists in the whole table. Return about how many bytes they take."""
        dim, (low, high) = self._dim, self._usual
        most = count * (ENDLESS if dim.max is None else dim.max)
        total = self._items.room.nearest(count * (low + high) // 2, count * dim.min, most)
        if count:
            low, high = (low if total >= low * count else dim.min), max(high, -(-total // count))
        self._spread = Spread(count, total, low, high, self._key)
        return self._items.fill(total) + 8 * count

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the lists."""
        first, lengths = self._spread.between(start, stop)
        offsets = offsets_of(lengths)
        items = self._items.take(first, first + int(offsets[-1]))
        return pa.ListArray.from_arrays(from_numpy(offsets.astype(np.int32)), items)


class Structs:
    """Named fields of one length."""

    def __init__(self, fields: Mapping[str, Maker]) -> None:
        self._fields = fields
        self.room = shared(field.room for field in fields.values())

    def fill(self, count: int) -> int:
        """Plan for so many structs in the whole table. Return about how many bytes they take."""
        return count + sum(field.fill(count) for field in self._fields.values())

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
