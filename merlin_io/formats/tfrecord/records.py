"""The records of a TFRecord file.

Each is its length in 8 bytes, a checksum of those, its message, and a checksum of the message.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from google_crc32c import value as crc32c

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.progress import reached
from merlin_io.formats.compression import open_decompressed
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.tfrecord.wire import Spans, gathered
from merlin_schema.arrays.column import Array
from merlin_schema.limits import MAX_RECORD_BYTES

_LENGTH = struct.Struct("<Q")
_HEADER_BYTES, _FRAME_BYTES = 12, 16
_FIRST_READ_BYTES, _READ_BYTES = 2**18, 2**23  # The first records often settle the types.
_ENOUGH_RECORDS = 4096


class Records(NamedTuple):
    """The messages of some consecutive records, and the number of the first, from 0."""

    first: int
    messages: Spans


def records_of(file: DataFile) -> Iterator[Records]:
    """Yield a file's records, a few megabytes at a time. Raise if one is cut or damaged."""
    first, data, wanted = 0, b"", min(_FIRST_READ_BYTES, _READ_BYTES)
    with open_decompressed(file) as content:
        while more := content.read(wanted):
            messages, used, missing = _whole_records(data := data + more, first)
            if content.seekable():
                reached(content.tell())
            if count := len(messages.starts):
                yield Records(first, messages)
            # Each feature costs some calls for each read, so wide records are read more at a time.
            enough = min(used * _ENOUGH_RECORDS // max(count, 1), 4 * _READ_BYTES)
            first, data, wanted = first + count, data[used:], max(missing, enough, _READ_BYTES)
    if data:
        raise EOFError(f"it ends in the middle of record {first:,}")


def _whole_records(data: bytes, first: int) -> tuple[Spans, int, int]:
    """Return the messages, the bytes that their records take, and those that the next one lacks."""
    found, end, last_header, unpack = [], 0, len(data) - _HEADER_BYTES, _LENGTH.unpack_from
    while end <= last_header:
        found.append(end)
        end += _FRAME_BYTES + unpack(data, end)[0]
    buffer, heads = np.frombuffer(data, np.uint8), np.array(found, np.int64)
    _vet_lengths(gathered(buffer, heads, "<u8"), gathered(buffer, heads + 8, "<u4"), first)
    bounds = np.append(heads, end) if end <= len(data) else heads
    messages = Spans(buffer, bounds[:-1] + _HEADER_BYTES, bounds[1:] + _HEADER_BYTES - _FRAME_BYTES)
    ranges = zip(messages.starts.tolist(), messages.stops.tolist(), strict=True)
    checksums = _masked([crc32c(data[start:stop]) for start, stop in ranges])
    for wrong in np.flatnonzero(checksums != gathered(buffer, messages.stops, "<u4")):
        raise ValueError(f"record {first + wrong:,} fails its checksum")
    return messages, int(bounds[-1]), end - len(data)


def _vet_lengths(lengths: Array, checksums: Array, first: int) -> None:
    distinct, positions = np.unique(lengths, return_inverse=True)
    expected = _masked([crc32c(_LENGTH.pack(length)) for length in distinct.tolist()])
    for wrong in np.flatnonzero(expected[positions] != checksums):
        raise ValueError(f"the length of record {first + wrong:,} fails its checksum")
    for at in np.flatnonzero(lengths > MAX_RECORD_BYTES):
        raise UnreadableFileError(
            f"record {first + at:,} has {lengths[at]:,} bytes; the limit is {MAX_RECORD_BYTES:,}",
            "write smaller records",
        )


def _masked(checksums: list[int]) -> Array:
    """Return checksums as TFRecord stores them."""
    crc = np.array(checksums, np.uint32)
    return (crc >> 15 | crc << 17) + np.uint32(0xA282EAD8)
