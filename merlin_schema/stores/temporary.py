"""The error for a disk that temporary files have filled."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NoTemporarySpaceError(OSError):
    """There is no room for temporary files. That is no fault of the data."""

    def __str__(self) -> str:
        return str(self.strerror)


@contextmanager
def reporting_full_disk(folder: str | None = None, setting: str = "") -> Iterator[None]:
    """Name the folder and the way out, if a block that writes only temporary files has no room.

    They go to `TMPDIR`, unless the `setting` of that name has chosen another `folder`.
    """
    try:
        yield
    except OSError as error:
        # A shuffle that has no room deletes its folder, and another thread may report that first.
        is_full = error.errno in _NO_ROOM or f".partd{os.sep}" in str(error.filename)
        if not is_full or error.errno is None or isinstance(error, NoTemporarySpaceError):
            raise
        place = os.path.abspath(folder or tempfile.gettempdir())
        way_out = f"{setting}, which overrides TMPDIR," if folder else "TMPDIR"
        raise NoTemporarySpaceError(
            error.errno,
            f"cannot write temporary files in {place}: {os.strerror(error.errno)}; "
            f"set {way_out} to a folder with more room",
        ) from error
