"""Protobuf's wire format, decoded for many messages at once.

Only the encoding that protobuf's own writers give is understood: known fields, in order, with
numbers packed. Any other raises `UnusualEncodingError`, and is never misread.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, offsets_of, string_buffers
from merlin_schema.arrays.column import Array

# The tags of the fields 1, 2 and 3, when they hold a length and then that many bytes.
FIELD_1, FIELD_2, FIELD_3 = 0x0A, 0x12, 0x1A

_MORE = 0x80  # In a varint, this bit says that another byte follows.
_LONGEST_LENGTH, _LONGEST_VARINT = 5, 10
# For each size of message, the outer length, the inner tag and the inner length, as one number.
_SHORT_HEADERS = np.array([n - 2 | FIELD_1 << 8 | n - 4 << 16 for n in range(_MORE + 2)], np.int32)
_FEW_MESSAGES = 24  # For fewer, Python's own loop is faster than a round of NumPy calls.


class UnusualEncodingError(ValueError):
    """A message is damaged, or is not encoded as protobuf's own writers would."""


class Spans(NamedTuple):
    """Byte ranges that hold messages or fields, in ascending order. 4 bytes follow the last."""

    data: Array
    starts: Array
    stops: Array

    @classmethod
    def of(cls, messages: Sequence[bytes]) -> "Spans":
        """Return a span for each message."""
        offsets = offsets_of(np.fromiter(map(len, messages), np.int64, len(messages)))
        return cls(
            np.frombuffer(b"".join([*messages, bytes(4)]), np.uint8), offsets[:-1], offsets[1:]
        )

    def take(self, positions: Array | slice) -> "Spans":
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

    def short_inner(self) -> "Spans | None":
        """Return what is in field 1 of each message's only field, if all are that plain and short.

        Then the two lengths take a byte each, so one comparison vets both headers. Empty is empty.
        """
        sizes = self.stops - self.starts
        if sizes.max(initial=0) - 2 >= _MORE:
            return None
        headers = gathered(self.data, self.starts, "<u4") >> 8  # Without the outer tag.
        is_set = sizes > 0
        if (is_set & (headers != _SHORT_HEADERS.take(sizes))).any():
            return None
        return Spans(self.data, self.starts + 4 * is_set, self.stops)

    def rounds(self) -> Iterator[tuple[Array, "Spans"]]:
        """Yield the contents of the repeated field 1, which must be the only one, with their rows.

        Only a field's length tells where the next starts. So each round goes one field further in
        all the messages. Once few are left, the last round has all their remaining fields.
        """
        rows, heads, stops = np.arange(len(self.starts)), self.starts, self.stops
        while True:
            if not (is_open := heads < stops).all():
                rows, heads, stops = rows[is_open], heads[is_open], stops[is_open]
            if not len(rows):
                return
            if is_last := len(rows) < _FEW_MESSAGES:
                each = list(map(partial(_heads, self.data.data), heads.tolist(), stops.tolist()))
                rows, heads = np.repeat(rows, list(map(len, each))), np.concatenate(each)
            _require((self.data.take(heads) == FIELD_1).all())
            contents = _contents(self.data, heads)
            _require(is_last or (contents.stops <= stops).all())
            yield rows, contents
            if is_last:
                return
            heads = contents.stops

    def repeated(self) -> tuple[Array, "Spans"]:
        """Return how often each message has field 1, and all its contents in order."""
        rows, contents = self.joined(list(self.rounds()))
        return np.bincount(rows, minlength=len(self.starts)), contents

    def joined(self, rounds: Sequence[tuple[Array, "Spans"]]) -> tuple[Array, "Spans"]:
        """Return some of `rounds` as one."""
        if len(rounds) < 2:
            return rounds[0] if rounds else (self.starts[:0], self.take(slice(0)))
        rows, starts, stops = map(
            np.concatenate, zip(*((r, s.starts, s.stops) for r, s in rounds), strict=True)
        )
        order = stable_order(rows, len(self.starts))
        return rows[order], Spans(self.data, starts[order], stops[order])

    def after_same_key(self) -> tuple[bytes, "Spans"] | None:
        """Return the key and the values of map entries, if they all have the same short key."""
        start = self.starts[0] + 2
        if (length := int(self.data[start - 1])) >= _MORE:
            return None
        key = self.data[start : start + length].tobytes()
        prefix = bytes([FIELD_1, length, *key, FIELD_2])
        heads = self.starts + (len(prefix) - 1)
        if not (heads < self.stops).all():
            return None
        if gathered(self.data, self.starts, f"V{len(prefix)}").tobytes() != prefix * len(heads):
            return None
        values = _contents(self.data, heads)
        _require((values.stops == self.stops).all())
        return key, values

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


def gathered(data: Array, positions: Array, dtype: str) -> Array:
    """Return the values of a type that start at these bytes."""
    count = max(len(data) - np.dtype(dtype).itemsize + 1, 0)
    return np.ndarray((count,), dtype, data, strides=(1,))[positions]


def stable_order(numbers: Array, limit: int) -> Array:
    """Return the order that sorts numbers below a limit. NumPy sorts narrow ones much faster."""
    return np.argsort(numbers.astype(np.min_scalar_type(limit)), kind="stable")


def _contents(data: Array, heads: Array, is_present: Array | None = None) -> Spans:
    """Return the contents of the fields whose tags are at `heads`."""
    digits, starts = data[1:].take(heads, mode="clip"), heads + 2
    if is_present is not None and not is_present.all():
        digits, starts = digits * is_present, heads + 2 * is_present
    if digits.max(initial=0) < _MORE:
        return Spans(data, starts, starts + digits)
    lengths = digits.astype(np.int64)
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


def _heads(data: memoryview, at: int, stop: int) -> list[int]:
    """Return where the fields of one message start."""
    heads = []
    while at < stop:
        heads.append(at)
        at, length, shift = at + 2, data[at + 1], 7
        while data[at - 1] >= _MORE:
            _require(shift < 7 * _LONGEST_LENGTH and at < stop)
            at, length, shift = at + 1, length + ((data[at] - 1) << shift), shift + 7
        at += length
    _require(at == stop)
    return heads


def _require(condition: object) -> None:
    if not condition:
        raise UnusualEncodingError
