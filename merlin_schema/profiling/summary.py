"""The sketches that a profile keeps of a column's finite values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.model.dtype import DType, is_text
from merlin_schema.profiling.physical import cast_keys, hashes_of, key_step, value_of
from merlin_schema.profiling.sketches import (
    BottomK,
    FrequentItems,
    KllSketch,
    Moments,
    hll_registers,
)

LONGEST_TEXT = 256  # In bytes. One more is kept of a longer string, which shows that it was cut.


@dataclass(frozen=True, eq=False)
class Summary:
    """One finite value or more. While `counts` has them all, there is no need for sketches.

    Attributes:
        dtype: What the keys stand for.
        total: The number of values.
        counts: The frequent keys.
        moments: None for strings.
        registers: The sketch of the distinct count, once `counts` has dropped a key.
        sample: The sketch of the quantiles, likewise. None for strings.
        texts: The bytes of each string in `counts`, by its key.
        bottom_k: The sample of distinct values, beside `registers`. Early profiles lack it.
    """

    dtype: DType
    total: int
    counts: FrequentItems
    moments: Moments | None = None
    registers: Array | None = None
    sample: KllSketch | None = None
    texts: Mapping[int, bytes] = field(default_factory=dict)
    bottom_k: BottomK | None = None

    @classmethod
    def of(cls, dtype: DType, keys: Array, counts: Array) -> "Summary":
        """Return the summary of ascending keys with their counts."""
        total = int(counts.sum())
        moments = None if is_text(dtype) else Moments.of(keys, counts, total)
        return cls(dtype, total, FrequentItems(keys, counts, counts), moments)._trimmed()

    def value(self, key: Any) -> Any:
        """Return the Python value of a key, with a long string cut short."""
        if not is_text(self.dtype):
            return value_of(key, self.dtype)
        text = self.texts[key]
        text = text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + b"..."
        return text if self.dtype.name == "binary" else text.decode(errors="replace")

    def weighted(self) -> tuple[Array, Array]:
        """Return ascending keys, and the share of the values that each stands for."""
        keys, weights = (
            self.sample.weighted() if self.sample else (self.counts.keys, self.counts.seen)
        )
        return keys, weights / weights.sum(dtype=float)

    def cdf(self, points: Any, side: Literal["left", "right"] = "right") -> Array:
        """Return the share of the values up to each point: with it, or on the `left` without."""
        keys, shares = self.weighted()
        return np.cumsum([0, *shares])[np.searchsorted(keys, np.array(points, keys.dtype), side)]

    def distinct_sample(self) -> BottomK | None:
        """Return the values with the least hashes; None if an early profile has lost them."""
        if self.counts.slack:
            return self.bottom_k
        return BottomK.of(hashes_of(self.counts.keys, self.dtype), self.counts.seen)

    def as_dtype(self, dtype: DType) -> "Summary":
        """Return the summary of the same values in a wider dtype, or rounded to a float."""
        if dtype == self.dtype:
            return self
        if self.moments is None:
            return replace(self, dtype=dtype)
        old, moments = self.dtype, self.moments
        factor = float(key_step(old) / key_step(dtype))
        low, high = cast_keys(np.array([moments.low, moments.high], object), old, dtype).tolist()
        offset = moments.offset + (moments.origin if dtype.is_float else 0)
        counts = replace(self.counts, keys=cast_keys(self.counts.keys, old, dtype))
        return replace(
            self,
            dtype=dtype,
            # Adding nothing joins the keys that have become equal.
            counts=counts + FrequentItems(counts.keys[:0], counts.seen[:0], counts.credit[:0]),
            moments=Moments(low, high, offset * factor, moments.deviation * factor),
            sample=self.sample
            and KllSketch(tuple(cast_keys(level, old, dtype) for level in self.sample.levels)),
        )

    def __add__(self, other: "Summary") -> "Summary":
        """Return the summary of both, which have one dtype."""
        total, moments, registers, sample = self.total + other.total, None, None, None
        bottom_k = None
        if self.moments and other.moments:
            moments = self.moments.merged(other.moments, other.total / total)
        if self.counts.slack or other.counts.slack:
            mine, theirs = self._sketched(), other._sketched()
            registers = np.maximum(mine.registers, theirs.registers)  # type: ignore[arg-type]
            sample = mine.sample and theirs.sample and mine.sample.merged(theirs.sample, total)
            bottom_k = mine.bottom_k and theirs.bottom_k and mine.bottom_k + theirs.bottom_k
        counts, texts = self.counts + other.counts, {**self.texts, **other.texts}
        both = Summary(self.dtype, total, counts, moments, registers, sample, texts, bottom_k)
        return both._trimmed()

    def _sketched(self) -> "Summary":
        if self.counts.slack:
            return self
        keys = self.counts.keys
        sample = None if is_text(self.dtype) else KllSketch.of(keys, self.counts.seen)
        hashes = hashes_of(keys, self.dtype)
        bottom_k = BottomK.of(hashes, self.counts.seen)
        return replace(self, registers=hll_registers(hashes), sample=sample, bottom_k=bottom_k)

    def _trimmed(self) -> "Summary":
        counts = self.counts.trimmed()
        if counts is self.counts:
            return self
        texts = {key: self.texts[key] for key in counts.keys.tolist()} if self.texts else {}
        return replace(self._sketched(), counts=counts, texts=texts)
