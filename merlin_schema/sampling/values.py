"""A column's single values: which of its space each position gets."""

import bisect
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow, from_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings
from merlin_schema.checking.number_tests import number_tests
from merlin_schema.checking.string_tests import string_tests
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import is_text
from merlin_schema.sampling.chance import below, key_for, positions, shuffled
from merlin_schema.sampling.limits import allowed_numbers
from merlin_schema.sampling.numbers import number_space
from merlin_schema.sampling.room import ENDLESS, Room, greatest_whole, least_part
from merlin_schema.sampling.spaces import LARGEST, MOST_LISTED, Listed, Space, array_of
from merlin_schema.sampling.strings import allowed_strings, string_space
from merlin_schema.text import counted

_FACTS = {
    "range": ("min", "max"),
    "allowed values": ("allowed_values",),
    "pattern": ("pattern",),
    "`parses_as`": ("parses_as",),
    "string length": ("min_string_length", "max_string_length"),
}
_KEPT_STRINGS = 2**16


class Values:
    """The values of one column or field, none of them null.

    Args:
        column: With a definite dtype.
        title: What messages call it.
        key: The key of its chance.
        expected: About how many values the table will have.

    Attributes:
        picker: Gives each position a number under `choices`, in place of chance. A key sets it.
    """

    def __init__(self, column: ColumnSchema, title: str, key: int, expected: int) -> None:
        self._column, self.title, self._key = column, title, key
        self._distinct = column.min_distinct or 0
        self._cap = ENDLESS if column.max_distinct is None else column.max_distinct
        self.picker: Callable[[Array], Array] | None = None
        # Lists may have to be longer than expected, so unique values get some to spare.
        need = 4 * max(expected, self._distinct) if column.unique else self._distinct
        self._space, self._free = self._space_for(need)
        self.room = self._room()

    @property
    def choices(self) -> int:
        """How many different values may be used freely."""
        return min(self._free, self._cap)

    @property
    def has_strays(self) -> bool:
        """Whether its distinct count takes values that are not among the allowed ones."""
        return self._distinct > self._free

    def resize(self, need: int) -> None:
        """Choose the most usual space with `need` values, or as many as can be found."""
        space, free = self._space_for(max(need, self._distinct))
        if space.size >= min(need, self._space.size):
            self._space, self._free = space, free

    def fill(self, count: int) -> int:
        """Plan for so many values in the whole table. Return about how many bytes they take."""
        self._count = count
        if self._column.unique:
            self.resize(count)
            self._distinct = count
        if not count:
            return 0
        size = self._space.size
        if is_text(self._column.dtype):
            probe = self._space.take(np.array([0, size // 2, size - 1], np.uint64))
            each = probe.nbytes // 3 + 8
            if size <= min(count, _KEPT_STRINGS) and size * each < 2**24:
                self._space = Listed(self._space.take(positions(0, size)))
            return int(count * each)
        return count * max(int(self._column.dtype.to_arrow.bit_width) // 8, 8)

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the values."""
        if start == stop:
            return array_of(self._column.dtype, [])
        at = positions(start, stop)
        numbers = self.picker(at) if self.picker else self._picks(at)
        if not self.has_strays and (self.picker or self._distinct or self._cap < ENDLESS):
            numbers = shuffled(self._free, numbers, key_for(self._key, "space"))
        return self._space.take(numbers)

    def _space_for(self, need: int) -> tuple[Space, int]:
        try:
            return _space(self._column, max(min(need, self._cap, LARGEST), 1))
        except (UnsuitableError, ValueError) as error:
            raise ValueError(f"cannot sample {self.title}: {error}") from None

    def _picks(self, at: Array) -> Array:
        if not self._distinct:
            return below(self.choices, at, self._key)
        # The first so many of one order of all positions each bring in a value of their own.
        turns = shuffled(self._count, at, key_for(self._key, "turns"))
        if self._distinct == self._count:
            return turns
        others = below(self.choices, at, self._key)
        return np.where(turns < np.uint64(self._distinct), turns, others)

    def _room(self) -> Room:
        column, size = self._column, min(self._space.size, self._cap)
        stated = (
            n for n, facts in _FACTS.items() if any(getattr(column, f) is not None for f in facts)
        )
        source = " and ".join(stated) or "dtype"
        source = "greatest distinct count" if self._cap <= self._space.size else source
        few = f"only {counted(size, 'value')}" if size else "no value"
        scarce = f"{few} can be found for {self.title} ({column.dtype}) within its {source}"
        needy = f"{self.title} needs {counted(self._distinct, 'distinct value')}"
        share = column.min_allowed_fraction
        most = ENDLESS if self._distinct <= size and self.choices else 0
        if most and column.unique:
            most, scarce = size, f"{self.title} is unique, and {scarce}"
            if self._free < size:
                most = min(size, greatest_whole(self._free, share))
        least, strays = self._distinct, self._distinct - self._free
        if most and strays > 0:
            least = bisect.bisect_left(
                range(2**62), strays, least, key=lambda count: count - least_part(count, share)
            )
            needy += f" and a share of {share} among its allowed values"
        return Room(least, most, most, needy, scarce)


def _free_space(column: ColumnSchema, need: int) -> Space:
    """Return values that meet every rule of a column but its allowed values."""
    if is_text(column.dtype):
        return string_space(column, need)
    return number_space(column, column.dtype, need)


def _space(column: ColumnSchema, need: int) -> tuple[Space, int]:
    """Return a space, and how many of its first values may be used any number of times."""
    if column.allowed_values is not None:
        if is_text(column.dtype):
            allowed = allowed_strings(column)
        else:
            allowed = array_of(column.dtype, allowed_numbers(column))
        if len(allowed) >= need or column.min_allowed_fraction == 1:
            return Listed(allowed), len(allowed)
        if column.min_allowed_fraction:
            both = pa.concat_arrays([allowed, _strays(column, min(need, MOST_LISTED))])
            return Listed(both), len(allowed)
    space = _free_space(column, need)
    return space, space.size


def _strays(column: ColumnSchema, count: int) -> pa.Array:
    """Return those of `count` values that are not among the allowed ones."""
    space = _free_space(column, count)
    values = space.take(shuffled(space.size, positions(0, min(count, space.size)), 0))
    if not len(values):
        return values
    tests = string_tests if is_text(column.dtype) else number_tests
    data = from_arrow(values)
    assert isinstance(data, Numbers | Strings)
    failing = dict(tests(column, column.dtype))["allowed_values"]().failing(data)
    return values[:0] if failing is None else values.filter(from_numpy(failing))
