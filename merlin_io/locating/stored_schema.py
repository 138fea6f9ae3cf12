"""The schema that is stored with a table's files."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from merlin_io.locating.find import PathLike
from merlin_io.locating.location import locate
from merlin_io.locating.patterns import split_glob
from merlin_schema import Schema, load
from merlin_schema.files import find_schema_file


class StoredSchema(NamedTuple):
    """A schema, and whether it belongs to the very folder that was named.

    One that only lies beside a named file or glob may describe other files.
    """

    schema: Schema
    is_own: bool


def find_stored_schema(
    path: PathLike, storage_options: Mapping[str, Any] | None
) -> StoredSchema | None:
    """Return the schema in a folder, or in the folder that holds a file or starts a glob."""
    if found := find_schema_file(path, storage_options):
        return StoredSchema(load(found, storage_options), is_own=True)
    location = locate(path, storage_options or {})
    root = split_glob(location)[0]
    if root == location:
        is_folder = location.filesystem.isdir if location.filesystem else os.path.isdir
        if is_folder(location.path):
            return None
        root = location.parent
    found = find_schema_file(root.name, storage_options)
    return StoredSchema(load(found, storage_options), is_own=False) if found else None
