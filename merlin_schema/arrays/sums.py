"""Mean and deviation from exact sums, so that the order of adding does not change them.

A block of values is cut into limbs: whole numbers of 19 bits, each with a power of two. Products
of two limbs, summed over a block, stay within the 53 bits that float64 counts exactly. A device
sums them as int64, which allows the larger blocks that it needs to be quick.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from merlin_schema.arrays.column import Array, is_on_device, namespace_of, to_host

_BLOCK = 2**15
_DEVICE_BLOCK = 2**24
_LIMB_BITS = 19
_LARGEST = int(sys.float_info.max)
_SPAN_BITS = 26  # Floats this close to the largest fit four limbs.
# Saved workflows hold sums in these two units, so a change must convert those as they load.
_POINT = 1200  # Sums count steps of 2^-1200, which is finer than any limb.
DIGIT_BITS = 28  # An int64 takes the sum of 2^35 such digits, so they need no carry.

_Limbs = list[tuple[Array, int]]


@dataclass(frozen=True)
class ExactSums:
    """The count, sum and sum of squares of some numbers. They merge with `+`.

    `total` counts steps of 2^-`point`, and `squares` their squares. No result depends on `point`.
    """

    count: int = 0
    total: int = 0
    squares: int = 0
    point: int = _POINT

    def __add__(self, other: "ExactSums") -> "ExactSums":
        total, squares = self.total + other.total, self.squares + other.squares
        return ExactSums(self.count + other.count, total, squares, self.point)

    @property
    def mean(self) -> Fraction:
        """The exact mean; 0 without values."""
        return Fraction(self.total, max(self.count, 1) << self.point)

    @property
    def whole_total(self) -> int:
        """The sum, if the numbers are integers."""
        return self.total >> self.point

    def total_over(self, divisor: int) -> float:
        """Return the float that is nearest to the sum divided by a positive integer."""
        try:
            return self.total / (divisor << self.point)
        except OverflowError:
            return math.inf if self.total > 0 else -math.inf

    @property
    def deviation(self) -> float:
        """The sample standard deviation; 0 for fewer than two values."""
        spread = self.count * self.squares - self.total**2
        divisor = max(self.count * (self.count - 1), 1) << 2 * self.point
        shift = max((divisor.bit_length() - spread.bit_length()) // 2 + 57, 0)
        square, rest = divmod(spread << 2 * shift, divisor)
        root = math.isqrt(square)
        root |= bool(rest or root * root != square)  # An odd last bit keeps it from rounding twice.
        return min(root, _LARGEST << shift) / (1 << shift)


def exact_sums(values: Array) -> ExactSums:
    """Return the sums of an array of finite numbers."""
    sums = {1: 0, 2: 0}
    for degree, power, (part,) in _partial_sums(values, None, 1, with_squares=True):
        sums[degree] += int(part) << power + degree * _POINT
    return ExactSums(len(values), sums[1], sums[2])


def digits_by_group(
    values: Array, groups: Array | None, count: int, with_squares: bool
) -> dict[tuple[int, int], Array]:
    """Return the sums of `count` groups, as digits by degree and place. `groups` has each value's.

    The degree is 1 for the values and 2 for their squares. A digit at a place counts
    2^(`DIGIT_BITS` * place), and may be negative.
    """
    digits: dict[tuple[int, int], Array] = {}
    for degree, power, sums in _partial_sums(values, groups, count, with_squares):
        first, shift = divmod(power, DIGIT_BITS)
        upper, mask = sums >> DIGIT_BITS - shift, 2**DIGIT_BITS - 1
        parts = (sums & mask >> shift) << shift, upper & mask, upper >> DIGIT_BITS
        for place, part in enumerate(parts, first):
            digits[degree, place] = part + digits.get((degree, place), 0)
    return digits


def _partial_sums(
    values: Array, groups: Array | None, count: int, with_squares: bool
) -> Iterator[tuple[int, int, Array]]:
    """Yield a degree, a power of two, and how often each group's sum holds that."""
    # Products need the small blocks wherever they are summed as floats.
    in_floats = (groups is not None) == is_on_device(values)
    size = (
        _BLOCK if with_squares and in_floats else _DEVICE_BLOCK if is_on_device(values) else 2**18
    )
    cuts = (slice(start, start + size) for start in range(0, len(values), size))
    blocks = [(values[cut], None if groups is None else groups[cut]) for cut in cuts]
    while blocks:
        block, ids = blocks.pop()
        if block.dtype.kind == "f":
            limbs, small = _float_limbs(block)
            blocks += [] if small is None else [(block[small], None if ids is None else ids[small])]
        else:
            limbs = _integer_limbs(block)
        for place, (limb, power) in enumerate(limbs):
            yield 1, power, _group_sums(limb, None, ids, count)
            for other, other_power in limbs[: place + 1] if with_squares else ():
                twice = other is not limb
                yield 2, power + other_power + twice, _group_sums(limb, other, ids, count)


def _group_sums(limb: Array, factor: Array | None, groups: Array | None, count: int) -> Array:
    """Return each group's sum of a limb, or of its products."""
    if groups is None:
        return np.array([_sum(limb, factor)], np.int64)
    terms = limb if factor is None else limb * factor
    if is_on_device(terms):
        return to_host(namespace_of(terms).bincount(groups, terms, count)).astype(np.int64)
    np.add.at(sums := np.zeros(count, np.int64), groups, terms.astype(np.int64))
    return sums


def _sum(limb: Array, factor: Array | None) -> int:
    if is_on_device(limb):
        return int((limb if factor is None else limb * factor).astype(np.int64).sum())
    # Unlike `dot`, `einsum` starts no threads to compete with the partitions'.
    return int(np.einsum("i->", limb) if factor is None else np.einsum("i,i->", limb, factor))


def _integer_limbs(block: Array) -> _Limbs:
    bits = max(int(block.max()), -int(block.min()), 1).bit_length()
    *lower, top = range(0, bits, _LIMB_BITS)
    limbs = [((block >> power) & (2**_LIMB_BITS - 1), power) for power in lower]
    limbs.append((block >> top if top else block, top))
    return [(limb.astype(np.float64), power) for limb, power in limbs]


def _float_limbs(block: Array) -> tuple[_Limbs, Array | None]:
    """Return the limbs of the larger values, and where any much smaller ones are left over."""
    xp = namespace_of(block)
    sizes = xp.abs(block)
    top = math.frexp(float(sizes.max()))[1]
    small = (sizes < math.ldexp(1, top - _SPAN_BITS)) & (sizes > 0)
    rest, smaller = block.astype(np.float64), None
    if small.any():
        rest[small], smaller = 0, small
    power = top - _LIMB_BITS
    if power < -1000:  # No float is large enough to scale these in one go.
        rest *= 2.0**500
    rest *= 2.0 ** (-power - 500 * (power < -1000))
    limbs = []
    while True:
        limb = xp.rint(rest)
        limbs.append((limb, power))
        if (rest == limb).all():
            return limbs, smaller
        rest -= limb  # At most a half, so the next limb gains a bit.
        rest *= 2.0 ** (_LIMB_BITS + 1)
        power -= _LIMB_BITS + 1
