"""Unique keys: columns that count through their values so that, together, they never repeat.

Every row gets a turn of its own. A column with 3 values shows the turn modulo 3, and one with 4
shows it modulo 4, so the two tell 12 turns apart. Where the sizes share a factor, the later
column slips by one each time the pair would start over.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.sampling.chance import shuffled
from merlin_schema.sampling.values import Values
from merlin_schema.text import counted

Key = Sequence[str]


@dataclass(frozen=True)
class _Wheel:
    """Counts to `size`, beside columns that tell `period` turns apart."""

    size: int
    period: int
    rows: int
    key: int

    def __call__(self, at: Array) -> Array:
        turns = shuffled(self.rows, at, self.key)
        if (lap := math.lcm(self.size, self.period)) < self.rows:
            turns += turns // np.uint64(lap) % np.uint64(math.gcd(self.size, self.period))
        return turns % np.uint64(self.size)


def keep_apart(keys: Sequence[Key], columns: Mapping[str, Values], rows: int, chance: int) -> None:
    """Give pickers to as many columns of these keys as it takes. Those must hold no nulls."""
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
    wheels, failed = _wheels(keys, sizes, rows, chance)
    if failed:  # Sizes without a common factor never slip, so they serve any keys that overlap.
        wheels, failed = _wheels(keys, _coprime(sizes, columns), rows, chance)
    if failed:
        raise ValueError(
            f"cannot sample {counted(rows, 'row')}: the unique key {_title(failed, columns)} "
            "shares columns with other keys, and has too few values to spare; ask for fewer rows"
        )
    for name, wheel in wheels.items():
        columns[name].picker = wheel


def _wheels(
    keys: Sequence[Key], sizes: Mapping[str, int], rows: int, chance: int
) -> tuple[dict[str, _Wheel], Key | None]:
    """Return the wheels, or the first key for which there are none."""
    uses = Counter(name for key in keys for name in key)
    wheels: dict[str, _Wheel] = {}
    periods: list[tuple[set[str], int]] = []  # These columns tell so many turns apart.
    for key in sorted(keys, key=len):
        period = math.lcm(*(turns for names, turns in periods if names <= set(key)))
        for name in sorted(key, key=lambda name: (-uses[name], -sizes[name])):
            if period < rows and name not in wheels and sizes[name] > 1:
                size = sizes[name]
                wheels[name] = _Wheel(size, period, rows, chance)
                if math.gcd(size, period) == 1 or math.lcm(size, period) >= rows:
                    periods.append(({name}, size))
                period *= size
                periods.append((wheels.keys() & key, period))
        if period < rows:
            return wheels, key
    return wheels, None


def _coprime(sizes: Mapping[str, int], columns: Mapping[str, Values]) -> dict[str, int]:
    chosen, product = {}, 1
    for name, size in sorted(sizes.items(), key=lambda item: item[1]):
        while math.gcd(size, product) > 1 and size > columns[name].room.least:
            size -= 1
        chosen[name], product = size, product * size
    return chosen


def _combinations(key: Key, columns: Mapping[str, Values]) -> int:
    return math.prod(_size(columns[name]) for name in key)


def _size(values: Values) -> int:
    return 1 if values.has_strays else values.choices  # Strays take their own turns.


def _title(key: Key, columns: Mapping[str, Values]) -> str:
    return f"({', '.join(columns[name].title for name in key)})"
