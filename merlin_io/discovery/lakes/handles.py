"""Tables that are given as a library's object, or by their name in a catalog."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlparse

from merlin_io.discovery.lakes.delta import read_delta
from merlin_io.discovery.lakes.delta_options import fsspec_options
from merlin_io.discovery.lakes.iceberg import live_files
from merlin_io.discovery.lakes.live_files import LiveFiles, SnapshotChoice
from merlin_io.discovery.lakes.refusals import DELTA, ICEBERG, reading_log
from merlin_io.discovery.location import StorePath, locate
from merlin_schema.arrays.frames import is_from


def from_handle(
    table: Any, snapshot: SnapshotChoice | None, options: Mapping[str, Any]
) -> LiveFiles:
    """Return the live files of a `DeltaTable`, a pyiceberg `Table` or an `iceberg://` URL.

    Without `options`, the files are reached as the library reaches them.
    """
    if is_from(table, "deltalake", "DeltaTable"):
        # deltalake has no public way to ask a table for its options.
        own = None if options else table._storage_options or {}
        url = table.table_uri
        options = options or fsspec_options(url, own or {})
        folder = locate(unquote(url), options)
        with reading_log(DELTA, folder):  # It is opened anew, as the caller's object may move on.
            return read_delta(
                folder, table.version() if snapshot is None else snapshot, options, own
            )
    if isinstance(table, str):
        with reading_log(ICEBERG, StorePath(table, table)):
            table = _from_catalog(table)
    location = re.sub("^file:(?=/[^/])", "", table.location())
    if not options and (url := urlparse(location)).netloc and url.scheme != "file":
        from pyiceberg.io.fsspec import FsspecFileIO

        with reading_log(ICEBERG, StorePath(location, location)):
            options = (
                FsspecFileIO(table.io.properties).get_fs(url.scheme, url.hostname).storage_options
            )
    folder = locate(location, options)
    with reading_log(ICEBERG, folder):
        return live_files(table.metadata, folder, snapshot, options)


def _from_catalog(url: str) -> Any:
    from pyiceberg.catalog import load_catalog

    catalog, _, name = url.removeprefix("iceberg://").partition("/")
    if not catalog or "." not in name:
        raise ValueError("a table in a catalog is named as iceberg://CATALOG/NAMESPACE.TABLE")
    return load_catalog(catalog).load_table(name)
