"""Temporary files: removing them, and the error for a disk that they have filled."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class NoTemporarySpaceError(OSError):
    """The disk for temporary files is full. That is no fault of the data."""

    def __str__(self) -> str:
        return str(self.strerror)


@contextmanager
def reporting_full_disk(folder: str | None = None, setting: str = "") -> Iterator[None]:
    """Name the folder and the remedy, if a block that writes only temporary files fills the disk.

    They go to `TMPDIR`, unless the `setting` of that name has chosen another `folder`.
    """
    try:
        yield
    except OSError as error:
        # A shuffle on a full disk deletes its folder, and another thread may report that first.
        is_full = error.errno in _DISK_FULL or f".partd{os.sep}" in str(error.filename)
        if not is_full or error.errno is None or isinstance(error, NoTemporarySpaceError):
            raise
        place = os.path.abspath(folder or tempfile.gettempdir())
        remedy = f"{setting}, which overrides TMPDIR," if folder else "TMPDIR"
        raise NoTemporarySpaceError(
            error.errno,
            f"cannot write temporary files in {place}: {os.strerror(error.errno)}; "
            f"set {remedy} to a folder with more room",
        ) from error


def remove_own_folder(folder: os.PathLike[str], owner: int) -> None:
    """Remove a temporary folder, unless this is a fork of its owner, such as a loader's worker."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)
