"""Unique keys: columns that are the digits of one counter, so that together they never repeat.

Every row gets a rank of its own. A column with 3 values shows the rank modulo 3, and one with 4
shows it modulo 4, so the two tell 12 ranks apart. Where the sizes share a factor, the later
column shifts by one each time the pair would start over.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.sampling.prng import permuted
from merlin_schema.sampling.values import ValueGenerator
from merlin_schema.text import counted, printable

Key = Sequence[str]


@dataclass(frozen=True)
class _Digit:
    """Counts to `size`, beside columns that tell `period` ranks apart."""

    size: int
    period: int
    rows: int
    key: int

    def __call__(self, at: Array) -> Array:
        ranks = permuted(self.rows, at, self.key)
        if (cycle := math.lcm(self.size, self.period)) < self.rows:
            ranks += ranks // np.uint64(cycle) % np.uint64(math.gcd(self.size, self.period))
        return ranks % np.uint64(self.size)


def make_keys_unique(
    keys: Sequence[Key], columns: Mapping[str, ValueGenerator], rows: int, stream: int
) -> None:
    """Set `key_digit` on as many columns of these keys as it takes. Those must hold no nulls."""
    if lists := [name for key in keys for name in key if name not in columns]:
        raise ValueError(
            f"cannot sample: `{printable(lists[0])}` is in a unique key, which takes single "
            "values, and in a group of equal lengths, which takes lists"
        )
    # A unique column settles its keys, and so does one that is always null.
    keys = [
        key for key in keys if all(columns[n].choices and not columns[n].column.unique for n in key)
    ]
    for key in keys:
        for name in sorted(key, key=lambda name: -columns[name].choices):
            if _combinations(key, columns) < rows:
                columns[name].resize(rows)
        if (count := _combinations(key, columns)) < rows:
            raise ValueError(
                f"cannot sample {counted(rows, 'row')}: the unique key {_title(key, columns)} "
                f"has only {counted(count, 'combination')} of values"
            )
    sizes = {name: _size(columns[name]) for key in keys for name in key}
    digits, failed = _digits(keys, sizes, rows, stream)
    if failed:  # Sizes without a common factor never shift, so they serve any keys that overlap.
        digits, failed = _digits(keys, _coprime(sizes, columns), rows, stream)
    if failed:
        raise ValueError(
            f"cannot sample {counted(rows, 'row')}: the unique key {_title(failed, columns)} "
            "shares columns with other keys, and has too few values to spare; ask for fewer rows"
        )
    for name, digit in digits.items():
        columns[name].key_digit = digit


def _digits(
    keys: Sequence[Key], sizes: Mapping[str, int], rows: int, stream: int
) -> tuple[dict[str, _Digit], Key | None]:
    """Return the digits by column, and the first key that they cannot make unique, if any."""
    uses = Counter(name for key in keys for name in key)
    digits: dict[str, _Digit] = {}
    periods: list[tuple[set[str], int]] = []  # These columns tell so many ranks apart.
    for key in sorted(keys, key=len):
        period = math.lcm(*(ranks for names, ranks in periods if names <= set(key)))
        for name in sorted(key, key=lambda name: (-uses[name], -sizes[name])):
            if period < rows and name not in digits and sizes[name] > 1:
                size = sizes[name]
                digits[name] = _Digit(size, period, rows, stream)
                if math.gcd(size, period) == 1 or math.lcm(size, period) >= rows:
                    periods.append(({name}, size))
                period *= size
                periods.append((digits.keys() & key, period))
        if period < rows:
            return digits, key
    return digits, None


def _coprime(sizes: Mapping[str, int], columns: Mapping[str, ValueGenerator]) -> dict[str, int]:
    chosen, product = {}, 1
    for name, size in sorted(sizes.items(), key=lambda item: item[1]):
        while math.gcd(size, product) > 1 and size > columns[name].capacity.least:
            size -= 1
        chosen[name], product = size, product * size
    return chosen


def _combinations(key: Key, columns: Mapping[str, ValueGenerator]) -> int:
    return math.prod(_size(columns[name]) for name in key)


def _size(values: ValueGenerator) -> int:
    return 1 if values.needs_unlisted else values.choices  # Unlisted values have their own ranks.


def _title(key: Key, columns: Mapping[str, ValueGenerator]) -> str:
    return f"({', '.join(columns[name].title for name in key)})"
