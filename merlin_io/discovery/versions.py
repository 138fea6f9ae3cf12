"""Telling a file from a later one of the same name, as an overwrite reuses names."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from merlin_schema.stores.remote import VERSION_KEYS


def disk_version(status: os.stat_result) -> str:
    """Return the version of a file on a disk. Machines that share the disk agree on it."""
    return f"{status.st_size} {status.st_mtime_ns}"


def remote_version(info: Mapping[str, Any]) -> str:
    """Return the version of a file that fsspec describes, which may be no more than its size."""
    return f"{info.get('size')} {version_mark(info)}"


def version_mark(info: Mapping[str, Any]) -> str:
    """Return a file's ETag or time of change, or "" if its store gives neither."""
    mark = next((info[key] for key in VERSION_KEYS if info.get(key)), "")
    return str(mark.timestamp() if isinstance(mark, datetime) else mark).replace('"', "")
