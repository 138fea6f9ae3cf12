"""The store behind a URL, for the files that only Merlin's formats have."""

import os
from collections.abc import Mapping
from typing import Any

import fsspec
from fsspec.implementations.cached import CachingFileSystem


def uncached(path: str | os.PathLike[str], storage_options: Mapping[str, Any]) -> tuple[Any, str]:
    """Return a URL's filesystem, with no cached file or listing, and its path there."""
    store, inner = fsspec.core.url_to_fs(os.fspath(path), **storage_options)
    while isinstance(store, CachingFileSystem):
        store = store.fs
    store.invalidate_cache()
    return store, inner
