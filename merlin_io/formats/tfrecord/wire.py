"""Protobuf's wire format, decoded for many messages at once.

Only the encoding that protobuf's own writers give is understood: known fields, in order, with
numbers packed. Any other raises `UnusualEncodingError`, and is never misread.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, offsets_of, string_buffers
from merlin_schema.arrays.column import Array

# The tags of the fields 1, 2 and 3, when they hold a length and then that many bytes.
FIELD_1, FIELD_2, FIELD_3 = 0x0A, 0x12, 0x1A

_MORE = 0x80  # In a varint, this bit says that another byte follows.
_LONGEST_LENGTH, _LONGEST_VARINT = 5, 10
_FEW_MESSAGES = 24  # For fewer, Python's own loop is faster than a round of NumPy calls.


class UnusualEncodingError(ValueError):
    """A message is damaged, or is not encoded as protobuf's own writers would."""


class Spans(NamedTuple):
    """Byte ranges of one buffer, in ascending order. Each holds a message or a field's content."""

    data: Array
    starts: Array
    stops: Array

    @classmethod
    def of(cls, messages: Sequence[bytes]) -> "Spans":
        """Return a span for each message."""
        offsets = offsets_of(np.fromiter(map(len, messages), np.int64, len(messages)))
        return cls(np.frombuffer(b"".join([*messages, b"\0"]), np.uint8), offsets[:-1], offsets[1:])

    def take(self, positions: Array) -> "Spans":
        """Return some of the spans."""
        return Spans(self.data, self.starts[positions], self.stops[positions])

    def first_tags(self) -> Array:
        """Return the tag of each message's first field, or 0 if it is empty."""
        return self.data.take(self.starts, mode="clip") * (self.starts < self.stops)

    def fields(self, *tags: int | Array) -> list["Spans"]:
        """Return the contents of these fields, which must be all there are. Absent is empty."""
        contents, at = [], self.starts
        for tag in tags:
            is_present = (self.data.take(at, mode="clip") == tag) & (at < self.stops)
            contents.append(_contents(self.data, at, is_present))
            at = contents[-1].stops
        _require((at == self.stops).all())
        return contents

    def repeated(self) -> tuple[Array, "Spans"]:
        """Return how often each message has field 1, which must be its only one, and the contents.

        Only a field's length tells where the next starts. So each round goes one field further in
        all the messages.
        """
        found, at, stops = [], self.starts, self.stops
        while True:
            if not (is_open := at < stops).all():
                _require((at <= stops).all())
                at, stops = at[is_open], stops[is_open]
            if len(at) < _FEW_MESSAGES:
                break
            found.append(at)
            at = _contents(self.data, at).stops
        found.append(np.array(_field_starts(self.data.data, at.tolist(), stops.tolist()), np.int64))
        heads = np.sort(np.concatenate(found))
        _require((self.data[heads] == FIELD_1).all())
        counts = np.searchsorted(heads, self.stops) - np.searchsorted(heads, self.starts)
        return counts, _contents(self.data, heads)

    def to_arrow(self) -> pa.Array:
        """Return a copy of the spans, as a binary array."""
        offsets = np.zeros(2 * len(self.starts) + 1, np.int64)
        offsets[1::2], offsets[2::2] = self.starts, self.stops
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        with_gaps = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
        return with_gaps.take(from_numpy(np.arange(1, len(with_gaps), 2)))

    def floats(self) -> tuple[Array, Array]:
        """Return how many packed floats each span has, and all of them."""
        sizes = self.stops - self.starts
        _require(not (sizes & 3).any())
        return sizes >> 2, string_buffers(self.to_arrow())[1].view("<f4")

    def varints(self) -> tuple[Array, Array]:
        """Return how many packed integers each span has, and all of them."""
        offsets, data = string_buffers(self.to_arrow())
        ends = np.flatnonzero(data < _MORE)
        if len(ends) == len(data):
            return self.stops - self.starts, data.astype(np.int64)
        _require((data[offsets[offsets > 0] - 1] < _MORE).all())
        sizes = np.diff(ends, prepend=-1)
        _require((longest := int(sizes.max())) <= _LONGEST_VARINT)
        # From each one's last and highest byte backwards, 7 bits at a time.
        values = data[ends].astype(np.int64)
        for back in range(1, longest):
            longer = np.flatnonzero(sizes > back) if back >= sizes.min() else slice(None)
            values[longer] = values[longer] << 7 | data[ends[longer] - back] & 0x7F
        return np.diff(np.searchsorted(ends, offsets)), values


def _contents(data: Array, heads: Array, is_present: Array | bool = True) -> Spans:
    """Return the contents of the fields whose tags are at `heads`."""
    lengths = (data.take(heads + 1, mode="clip") * is_present).astype(np.int64)
    starts = heads + 2 * is_present
    longer = np.flatnonzero(lengths >= _MORE)
    for shift in range(7, 7 * _LONGEST_LENGTH, 7):
        if not len(longer):
            break
        digits = data.take(starts[longer], mode="clip").astype(np.int64)
        lengths[longer] += (digits - 1) << shift  # The 1 cancels the previous byte's top bit.
        starts[longer] += 1
        longer = longer[digits >= _MORE]
    _require(not len(longer))
    return Spans(data, starts, starts + lengths)


def _field_starts(data: memoryview, starts: list[int], stops: list[int]) -> list[int]:
    heads = []
    for at, stop in zip(starts, stops, strict=True):
        while at < stop:
            heads.append(at)
            at, length = at + 2, data[at + 1]
            shift = 7
            while data[at - 1] >= _MORE:
                _require(shift < 7 * _LONGEST_LENGTH)
                at, length, shift = at + 1, length + ((data[at] - 1) << shift), shift + 7
            at += length
        _require(at == stop)
    return heads


def _require(condition: object) -> None:
    if not condition:
        raise UnusualEncodingError
