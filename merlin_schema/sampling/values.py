"""The generator of a column's single values, which picks each from the column's domain."""

import bisect
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow, from_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.constraints.allowed import AllowedValues
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import is_text
from merlin_schema.sampling.bounds import allowed_numbers
from merlin_schema.sampling.capacity import UNBOUNDED, Capacity, greatest_whole, least_part
from merlin_schema.sampling.domains import MAX_ENUMERATED, MAX_SIZE, Domain, Enumerated, array_of
from merlin_schema.sampling.numbers import number_domain
from merlin_schema.sampling.prng import permuted, positions, random_below, stream_key
from merlin_schema.sampling.strings import allowed_strings, string_domain
from merlin_schema.text import counted

_FACTS = {
    "range": ("min", "max"),
    "allowed values": ("allowed_values",),
    "pattern": ("pattern",),
    "`parses_as`": ("parses_as",),
    "string length": ("min_string_length", "max_string_length"),
}
_KEPT_STRINGS = 2**16


class ValueGenerator:
    """The values of one column or field, none of them null.

    Args:
        column: With a definite dtype.
        title: What messages call it.
        key: The key of its random stream.
        expected: About how many values the table will have.

    Attributes:
        key_digit: Gives each position a number under `choices`, if it counts for a unique key.
    """

    def __init__(self, column: ColumnSchema, title: str, key: int, expected: int) -> None:
        self.column, self.title, self._key = column, title, key
        self._distinct = column.min_distinct or 0
        self._cap = UNBOUNDED if column.max_distinct is None else column.max_distinct
        self.key_digit: Callable[[Array], Array] | None = None
        # Lists may have to be longer than expected, so unique values get some to spare.
        need = 4 * max(expected, self._distinct) if column.unique else self._distinct
        self._domain, self._free = self._domain_for(need)
        self.capacity = self._capacity()

    @property
    def choices(self) -> int:
        """How many different values may be used freely."""
        return min(self._free, self._cap)

    @property
    def needs_unlisted(self) -> bool:
        """Whether its distinct count takes values that are not among the allowed ones."""
        return self._distinct > self._free

    def resize(self, need: int) -> None:
        """Choose the most natural domain with `need` values, or as many as can be found."""
        domain, free = self._domain_for(max(need, self._distinct))
        if domain.size >= min(need, self._domain.size):
            self._domain, self._free = domain, free

    def plan(self, count: int) -> int:
        """Plan for so many values in the whole table. Return about how many bytes they take."""
        self._count = count
        if self.column.unique:
            self.resize(count)
            self._distinct = count
        if not count:
            return 0
        size = self._domain.size
        if is_text(self.column.dtype):
            probe = self._domain.take(np.array([0, size // 2, size - 1], np.uint64))
            each = probe.nbytes // 3 + 8
            if size <= min(count, _KEPT_STRINGS) and size * each < 2**24:
                self._domain = Enumerated(self._domain.take(positions(0, size)))
            return int(count * each)
        return count * max(int(self.column.dtype.to_arrow.bit_width) // 8, 8)

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of the values."""
        if start == stop:
            return array_of(self.column.dtype, [])
        at = positions(start, stop)
        numbers = self.key_digit(at) if self.key_digit else self._picks(at)
        if not self.needs_unlisted and (self.key_digit or self._distinct or self._cap < UNBOUNDED):
            numbers = permuted(self._free, numbers, stream_key(self._key, "space"))
        return self._domain.take(numbers)

    def _domain_for(self, need: int) -> tuple[Domain, int]:
        try:
            return _domain(self.column, max(min(need, self._cap, MAX_SIZE), 1))
        except (UnsuitableError, ValueError) as error:
            raise ValueError(f"cannot sample {self.title}: {error}") from None

    def _picks(self, at: Array) -> Array:
        if not self._distinct:
            return random_below(self.choices, at, self._key)
        # The first positions of one permutation each get a value of their own.
        ranks = permuted(self._count, at, stream_key(self._key, "turns"))
        if self._distinct == self._count:
            return ranks
        others = random_below(self.choices, at, self._key)
        return np.where(ranks < np.uint64(self._distinct), ranks, others)

    def _capacity(self) -> Capacity:
        column, size = self.column, min(self._domain.size, self._cap)
        stated = (
            n for n, facts in _FACTS.items() if any(getattr(column, f) is not None for f in facts)
        )
        source = " and ".join(stated) or "dtype"
        source = "greatest distinct count" if self._cap <= self._domain.size else source
        few = f"only {counted(size, 'value')}" if size else "no value"
        scarce = f"{few} can be found for {self.title} ({column.dtype}) within its {source}"
        needy = f"{self.title} needs {counted(self._distinct, 'distinct value')}"
        share = column.min_allowed_fraction
        most = UNBOUNDED if self._distinct <= size and self.choices else 0
        if most and column.unique:
            most, scarce = size, f"{self.title} is unique, and {scarce}"
            if self._free < size:
                most = min(size, greatest_whole(self._free, share))
        least, unlisted = self._distinct, self._distinct - self._free
        if most and unlisted > 0:
            least = bisect.bisect_left(
                range(2**62), unlisted, least, key=lambda count: count - least_part(count, share)
            )
            needy += f" and a share of {share} among its allowed values"
        return Capacity(least, most, most, needy, scarce)


def _free_domain(column: ColumnSchema, need: int) -> Domain:
    """Return values that meet every rule of a column but its allowed values."""
    if is_text(column.dtype):
        return string_domain(column, need)
    return number_domain(column, column.dtype, need)


def _domain(column: ColumnSchema, need: int) -> tuple[Domain, int]:
    """Return a domain, and how many of its first values may be used any number of times."""
    if column.allowed_values is not None:
        if is_text(column.dtype):
            allowed = allowed_strings(column)
        else:
            allowed = array_of(column.dtype, allowed_numbers(column))
        if len(allowed) >= need or column.min_allowed_fraction == 1:
            return Enumerated(allowed), len(allowed)
        if column.min_allowed_fraction:
            both = pa.concat_arrays([allowed, _unlisted(column, min(need, MAX_ENUMERATED))])
            return Enumerated(both), len(allowed)
    domain = _free_domain(column, need)
    return domain, domain.size


def _unlisted(column: ColumnSchema, count: int) -> pa.Array:
    """Return those of `count` values that are not among the allowed ones."""
    domain = _free_domain(column, count)
    values = domain.take(permuted(domain.size, positions(0, min(count, domain.size)), 0))
    if not len(values):
        return values
    test = AllowedValues(column).value_test("allowed_values", column.dtype)
    failing = test.failing(from_arrow(values))
    return values[:0] if failing is None else values.filter(from_numpy(failing))
