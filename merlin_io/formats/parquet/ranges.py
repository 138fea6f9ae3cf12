"""A remote file, fetched in as few requests as its reader's plans allow."""

import bisect
import io
from collections.abc import Iterable
from typing import Any

from merlin_io.discovery.data_file import DataFile

# Bytes that are cheaper to fetch and drop than to step over with one more request.
_GAP_BYTES = 128 * 2**10
_REQUEST_BYTES = 16 * 2**20


def merged(ranges: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """Return byte ranges in order, with those that are near each other joined."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if joined and start - joined[-1][1] <= _GAP_BYTES and end - joined[-1][0] <= _REQUEST_BYTES:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


class RangeFile(io.RawIOBase):
    """Reads come from the ranges last fetched, and else cost one request for just their bytes."""

    def __init__(self, file: DataFile) -> None:
        self._file, self._position = file, 0
        self._starts: list[int] = []
        self._fetched: list[bytes] = []
        self._is_verified = True

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close()
        if kind is None or issubclass(kind, Exception):  # Another file's bytes look like damage.
            self.verify()

    def verify(self) -> None:
        """Raise unless all bytes so far are of the listed file. Any request may meet a new one."""
        if not self._is_verified:
            self._file.refuse_if_replaced()
            self._is_verified = True

    def fetch(self, ranges: Iterable[tuple[int, int]]) -> None:
        """Fetch these ranges together, in place of the earlier ones."""
        self._starts, self._fetched = [], []
        wanted = merged((start, min(end, self._file.size)) for start, end in ranges)
        if wanted:
            self._fetched, self._starts = self._request(wanted), [start for start, _ in wanted]

    def read(self, size: int | None = -1) -> Any:
        """Return the next `size` bytes, or all that are left."""
        start, stop = self._position, self._file.size
        end = stop if size is None or size < 0 else min(start + size, stop)
        if end <= start:
            return b""
        self._position = end
        at = bisect.bisect_right(self._starts, start) - 1
        if at >= 0 and end <= self._starts[at] + len(self._fetched[at]):
            return memoryview(self._fetched[at])[start - self._starts[at] : end - self._starts[at]]
        return self._request([(start, end)])[0]

    def _request(self, ranges: list[tuple[int, int]]) -> list[bytes]:
        self._is_verified = False
        try:
            return self._file.read_ranges(ranges)
        except Exception as error:
            raise self._file.refusal(error) from None

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move to another position, and return it."""
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def tell(self) -> int:
        """Return the position."""
        return self._position

    def readable(self) -> bool:
        """Return True."""
        return True

    def seekable(self) -> bool:
        """Return True."""
        return True
