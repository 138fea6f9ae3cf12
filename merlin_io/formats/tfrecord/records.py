"""The records of a TFRecord file.

Each is its length in 8 bytes, a checksum of those, its message, and a checksum of the message.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from google_crc32c import value as crc32c

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.progress import reached
from merlin_io.formats.compression import open_decompressed
from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.limits import MAX_RECORD_BYTES

_HEADER, _CHECKSUM_BYTES = struct.Struct("<QI"), 4
_READ_BYTES = 4 * 2**20


class Records(NamedTuple):
    """The messages of some consecutive records, and the number of the first, from 0."""

    first: int
    messages: list[bytes]


def records_of(file: DataFile) -> Iterator[Records]:
    """Yield a file's records, a few megabytes at a time. Raise if one is cut or damaged."""
    first, data, missing = 0, b"", 0
    with open_decompressed(file) as content:
        while more := content.read(max(missing, _READ_BYTES)):
            messages, used, missing = _whole_records(data := data + more, first)
            if content.seekable():
                reached(content.tell())
            if messages:
                yield Records(first, messages)
            first, data = first + len(messages), data[used:]
    if data:
        raise EOFError(f"it ends in the middle of record {first:,}")


def _whole_records(data: bytes, first: int) -> tuple[list[bytes], int, int]:
    """Return the messages, the bytes that their records take, and those that the next one lacks."""
    messages, checksums, vetted = [], [], set()
    start = stop = 0
    last_header, unpack = len(data) - _HEADER.size, _HEADER.unpack_from
    while start <= last_header:
        if (header := unpack(data, start)) not in vetted:
            _vet_length(*header, first + len(messages))
            vetted.add(header)
        end = start + _HEADER.size + header[0]
        if (stop := end + _CHECKSUM_BYTES) > len(data):
            break
        messages.append(data[start + _HEADER.size : end])
        checksums.append(data[end:stop])
        start = stop
    found = _masked(np.fromiter(map(crc32c, messages), np.uint32, len(messages)))
    for wrong in np.flatnonzero(found != np.frombuffer(b"".join(checksums), "<u4")):
        raise ValueError(f"record {first + wrong:,} fails its checksum")
    return messages, start, stop - len(data)


def _vet_length(length: int, checksum: int, number: int) -> None:
    if _masked(crc32c(length.to_bytes(8, "little"))) != checksum:
        raise ValueError(f"the length of record {number:,} fails its checksum")
    if length > MAX_RECORD_BYTES:
        raise UnreadableFileError(
            f"record {number:,} has {length:,} bytes, and the limit is {MAX_RECORD_BYTES:,}",
            "write smaller records",
        )


def _masked(crc: Any) -> Any:
    """Return a checksum, or an array of them, as TFRecord stores it."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
