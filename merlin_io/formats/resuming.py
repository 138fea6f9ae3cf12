"""Reading from the middle of content that cannot seek, such as that of a gzip file.

A read leaves its stream behind, and a later one in the same process goes on from there. So reading
a file's splits in order decompresses it once, and not once for each split.
"""

import io
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile

_MOST_STREAMS = 32
_BUFFER_BYTES, _REQUEST_BYTES = 2**16, 4 * 2**20
# By key and offset: the pieces from there on that were read already, and the rest.
# It has no lock, since the garbage collector may end a read on any thread.
_streams: dict[tuple[str, int], tuple[deque[bytes], Iterator[bytes]]] = {}


def resumed(
    file: DataFile, decode: Callable[[DataFile], Iterator[bytes]], key: str, start: int, stop: int
) -> Generator[bytes, None, None]:
    """Yield what `decode` gives from `start` on. The next read with this `key` starts at `stop`."""
    at, held, rest = 0, deque[bytes](), decode(_ReopenedFile(**vars(file)))
    for place in sorted((p for p in list(_streams) if p[0] == key and p[1] <= start), reverse=True):
        if found := _streams.pop(place, None):
            at, (held, rest) = place[1], found
            break
    kept: deque[bytes] = deque()
    try:
        while (piece := held.popleft() if held else next(rest, None)) is not None:
            at += len(piece)
            if at > stop:
                kept.append(piece)
            if at > start:
                yield piece[max(start - at + len(piece), 0) :]
    except GeneratorExit:
        _streams[key, at - sum(map(len, kept))] = kept + held, rest
        for place in list(_streams)[:-_MOST_STREAMS]:
            _streams.pop(place, None)


class _ReopenedFile(DataFile):
    """A stream that waits must hold no file open, nor share a position with a forked process."""

    def open(self) -> pa.NativeFile:
        size = _REQUEST_BYTES if self.filesystem else _BUFFER_BYTES
        return pa.PythonFile(io.BufferedReader(_Ranges(self), size), mode="r")


class _Ranges(io.RawIOBase):
    def __init__(self, file: DataFile) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, stop = self._position, min(self._position + len(buffer), self._file.size)
        data = self._file.read_ranges([(start, stop)])[0] if start < stop else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
