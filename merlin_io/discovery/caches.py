"""Local copies of data files, for URLs that start with `simplecache::` or `filecache::`.

fsspec names a copy by its path alone, and so serves old rows after an overwrite. It also lets one
thread read a copy that another is still writing. So we keep our own copies in its folder.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from merlin_io.discovery.versions import remote_version, version_mark
from merlin_schema.stores.remote import RemoteFiles
from merlin_schema.stores.temporary import reporting_full_disk


def cached_copy(filesystem: Any, path: str) -> str | None:
    """Return a local copy of a file's present version, or None if it has to be read in place."""
    from fsspec.implementations.cached import WholeFileCacheFileSystem

    if not isinstance(filesystem, WholeFileCacheFileSystem):
        return None
    remote = RemoteFiles(filesystem)
    info = remote.fresh().info(path)
    if not version_mark(info) and "http" not in remote.protocols:  # HTTP may have no ranges.
        return None
    version = remote_version(info)
    folder = Path(filesystem.storage[-1], f"merlin-{_digest(path)}")
    copy = folder / _digest(version)
    if not copy.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{os.urandom(8).hex()}.tmp"
        try:
            with reporting_full_disk(str(folder.parent), "cache_storage"):
                remote.filesystem.get_file(path, str(partial))
            if remote_version(remote.fresh().info(path)) != version:
                return None
            os.replace(partial, copy)
        finally:
            partial.unlink(missing_ok=True)
        for other in folder.iterdir():
            if other != copy and not other.suffix:
                with suppress(OSError):
                    other.unlink()
    return str(copy)


def _digest(text: str) -> str:
    import hashlib  # It loads OpenSSL, which a check of local files does not need.

    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
