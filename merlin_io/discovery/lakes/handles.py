"""Tables that are given as a library's object, or by their name in a catalog."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlparse

from merlin_io.discovery.lakes.delta import read_delta
from merlin_io.discovery.lakes.iceberg import live_files
from merlin_io.discovery.lakes.live_files import LiveFiles, SnapshotChoice
from merlin_io.discovery.location import StorePath, locate
from merlin_io.discovery.log_errors import DELTA_NAME, ICEBERG_NAME, reading_log
from merlin_schema.arrays.frames import is_from
from merlin_schema.text import without_credentials


def from_handle(
    table: Any, snapshot: SnapshotChoice | None, options: Mapping[str, Any]
) -> LiveFiles:
    """Return the live files of a `DeltaTable`, a pyiceberg `Table` or an `iceberg://` URL.

    Without `options`, Iceberg's files are reached as pyiceberg reaches them.
    """
    if is_from(table, "deltalake", "DeltaTable"):
        uri = unquote(table.table_uri)
        if not options and not uri.startswith("file:"):
            raise ValueError(
                f"a DeltaTable does not tell its endpoint and keys, so {without_credentials(uri)} "
                "needs storage_options; to use those of the environment, give its URL instead"
            )
        with reading_log(DELTA_NAME, folder := locate(uri, options)):
            return read_delta(folder, snapshot, options, table)
    if isinstance(table, str):
        with reading_log(ICEBERG_NAME, StorePath(table, table)):
            table = _from_catalog(table)
    location = re.sub("^file:(?=/[^/])", "", table.location())
    if not options and (url := urlparse(location)).netloc and url.scheme != "file":
        from pyiceberg.io.fsspec import FsspecFileIO

        with reading_log(ICEBERG_NAME, StorePath(location, location)):
            options = (
                FsspecFileIO(table.io.properties).get_fs(url.scheme, url.hostname).storage_options
            )
    folder = locate(location, options)
    with reading_log(ICEBERG_NAME, folder):
        return live_files(table.metadata, folder, snapshot, options)


def _from_catalog(url: str) -> Any:
    from pyiceberg.catalog import load_catalog

    catalog, _, name = url.removeprefix("iceberg://").partition("/")
    if not catalog or "." not in name:
        raise ValueError("a table in a catalog is named as iceberg://CATALOG/NAMESPACE.TABLE")
    return load_catalog(catalog).load_table(name)
