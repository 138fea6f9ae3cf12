"""Reading and replacing small files. Only a URL loads fsspec, which is slow to import."""

import contextlib
import errno
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from merlin_schema.limits import MAX_SCHEMA_BYTES
from merlin_schema.stores.remote import RemoteFiles, resolve, split_chain
from merlin_schema.text import masked, without_credentials, without_secrets

PathOrUrl: TypeAlias = str | os.PathLike[str]
Options: TypeAlias = Mapping[str, Any] | None

_STORED_NAMES = (".merlin/schema.json", "schema.pbtxt")


def find_schema_file(folder: PathOrUrl, storage_options: Options = None) -> str | None:
    """Return the path or URL of the schema that is stored with a dataset, if there is one.

    That is `.merlin/schema.json`, else `schema.pbtxt`, in the folder itself and never above it.
    """
    location = os.fsdecode(folder)
    candidates = (joined(location, name) for name in _STORED_NAMES)
    return next((path for path in candidates if is_file(path, storage_options)), None)


def read(path: PathOrUrl, options: Options) -> tuple[bytes, str]:
    """Return the content and the name of a schema file, or of the one in a folder.

    Of a file that is too large, little more than the limit is read.
    """
    location = os.fsdecode(path)
    if (data := content_of(location, options)) is not None:
        return data, location
    if stored := find_schema_file(location, options):
        return read(stored, options)
    raise without_schema(location)


def without_schema(folder: str) -> FileNotFoundError:
    """Return the error for a folder that has no stored schema."""
    reason = f"No {' or '.join(_STORED_NAMES)} in the folder"
    return FileNotFoundError(errno.ENOENT, reason, without_credentials(folder))


def write(path: PathOrUrl, data: bytes, options: Options) -> None:
    """Replace a file in one step, so that a failure leaves the old one whole."""
    location = os.fsdecode(path)
    if not _is_url(location):
        return _write_local(os.path.expanduser(location), data)
    with opened(location, options) as (remote, inner):
        return _write_local(inner, data) if remote.is_local else remote.write(inner, data)


def _is_url(location: str) -> bool:
    return "://" in location


def joined(folder: str, name: str) -> str:
    """Return the path or URL of a file in a folder."""
    if not _is_url(folder):
        return os.path.join(folder, *name.split("/"))
    # A chained URL and a signed one both go on after their path.
    head, tail = split_chain(folder)
    if signed := re.fullmatch(r"((?:\w+::)*https?://[^?]*)(\?.*)", folder):
        head, tail = signed.groups()
    return f"{head if head.endswith('/') else f'{head}/'}{name}{tail}"


def is_file(location: str, options: Options) -> bool:
    """Return whether there is a file at a path or URL."""
    if not _is_url(location):
        return os.path.isfile(os.path.expanduser(location))
    with opened(location, options) as (remote, inner):
        info = remote.info(inner)
        return info is not None and not remote.is_folder(inner, info)


def content_of(location: str, options: Options, limit: int = MAX_SCHEMA_BYTES) -> bytes | None:
    """Return a file's bytes, up to one more than `limit`, or None for a folder."""
    if not _is_url(location):
        if os.path.isdir(local := os.path.expanduser(location)):
            return None
        with open(local, "rb") as file:
            return file.read(limit + 1)
    with opened(location, options) as (remote, inner):
        if remote.is_folder(inner, remote.fresh().info(inner)):
            return None
        return remote.read(inner, limit + 1)


def _write_local(path: str, data: bytes) -> None:
    target = os.path.realpath(path)  # A link stays a link.
    os.makedirs(os.path.dirname(target), exist_ok=True)
    staged = os.path.join(os.path.dirname(target), f".schema.{os.urandom(4).hex()}.tmp")
    try:
        with open(staged, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(target, staged)
        os.replace(staged, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), path) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(staged)


@contextlib.contextmanager
def opened(url: str, options: Options) -> Iterator[tuple[RemoteFiles, str]]:
    """Give a URL's file system and its path there. Errors name the URL, without credentials."""
    try:
        filesystem, path = resolve(url, options or {})
        yield RemoteFiles(filesystem), path
    except Exception as error:  # Each file system has its own exceptions.
        raise _redacted(error, url, options) from None


def _redacted(error: Exception, url: str, options: Options) -> Exception:
    shown = without_credentials(url)
    if isinstance(error, FileNotFoundError):
        # The HTTP file system says so for every failure, and keeps the real one as the cause.
        status = getattr(error.__cause__, "status", 404)
        if status != 404:
            return OSError(f"{shown}: the server answered with status {status}")
        return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), shown)
    in_url = re.findall(r"://[^/:@]*:([^/@]+)@", url)
    reason = masked(without_secrets(str(error), options or {}), in_url) or type(error).__name__
    kinds = (
        PermissionError,
        IsADirectoryError,
        NotADirectoryError,
        OSError,
        ImportError,
        ValueError,
    )
    return next((kind for kind in kinds if isinstance(error, kind)), OSError)(f"{shown}: {reason}")
