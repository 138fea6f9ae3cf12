"""Profiles as files."""

import os
import zlib

from google.protobuf.message import DecodeError

from merlin_schema.profiling.columns import ColumnProfile
from merlin_schema.profiling.messages import columns_from
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options, PathOrUrl
from merlin_schema.text import without_credentials
from merlin_schema.v1 import profile_pb2

_FORMAT_VERSION = 1
_SIGNATURE = "merlin-schema profile"
_MAX_BYTES = 2**30
_CHECKSUM_BYTES = 6


def write_profile(message: profile_pb2.Profile, path: PathOrUrl, options: Options) -> None:
    """Mark a message as a file, and write it in one step."""
    message.signature, message.format_version = _SIGNATURE, _FORMAT_VERSION
    if message.ByteSize() + _CHECKSUM_BYTES > _MAX_BYTES:
        raise ValueError("a stored profile may have at most 1 GiB; profile fewer columns at once")
    body = message.SerializeToString(deterministic=True)
    small_files.write(path, body + _checksum(body), options)


def read_profile(path: PathOrUrl, options: Options) -> tuple[int, dict[str, ColumnProfile]]:
    """Return the rows and the columns of a saved profile."""
    location = os.fsdecode(path)
    name = without_credentials(location)
    if not is_profile(location, options):
        raise ValueError(
            f"{name} is not a profile; `Profile.save` and `merlin-schema profile -o` write one"
        )
    content = small_files.content_of(location, options, _MAX_BYTES) or b""
    try:
        message = profile_pb2.Profile.FromString(content)
    except DecodeError:
        message = profile_pb2.Profile()
    if message.format_version > _FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {message.format_version}, but the newest known is "
            f"{_FORMAT_VERSION}; upgrade merlin-schema"
        )
    body, ending = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    try:
        if not message.format_version or ending != _checksum(body):
            raise ValueError("it was cut short or changed after it was saved")
        return message.rows, columns_from(message.column)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the profile {name} is damaged: {error}") from None


def is_profile(location: str, options: Options) -> bool:
    """Return whether a path or URL is a file that starts as a profile does."""
    start = profile_pb2.Profile(signature=_SIGNATURE).SerializeToString()
    return (small_files.content_of(location, options, len(start)) or b"").startswith(start)


def _checksum(body: bytes) -> bytes:
    return profile_pb2.Profile(checksum=zlib.crc32(body)).SerializeToString()
