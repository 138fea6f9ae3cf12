"""The schema that is stored with a table's files."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from merlin_io.discovery.data_file import SchemaFile
from merlin_io.discovery.find import PathLike
from merlin_io.discovery.location import locate
from merlin_io.discovery.lost_types import with_lost_types
from merlin_io.discovery.patterns import Pattern
from merlin_io.discovery.snapshot import take_snapshot
from merlin_schema import Schema
from merlin_schema.dialects import loads


class StoredSchema(NamedTuple):
    """A schema, the name of its file, and whether it belongs to the very folders that were named.

    One that only lies beside, above or below what was named may describe other files.
    """

    schema: Schema
    name: str
    is_own: bool


def shared_schema(files: Collection[SchemaFile | None]) -> StoredSchema | None:
    """Return the one schema that these files hold. None stands for data that has no such file."""
    found = [(file, parsed(file)) for file in files if file]
    if not found:
        return None
    first, schema = found[0]
    for file, other in found[1:]:
        if other != schema:
            warnings.warn(
                f"{first.name} and {file.name} differ, so neither is used; pass schema= to choose",
                stacklevel=2,
            )
            return None
    return StoredSchema(schema, first.name, all(file and file.is_own for file in files))


def parsed(file: SchemaFile) -> Schema:
    """Return the schema in a file, less the columns that the data at hand does not show."""
    if file.problem:
        raise OSError(file.problem)
    schema = with_lost_types(loads(file.content, file.name), file)
    return schema.excluding_by_name(file.unseen_columns) if file.unseen_columns else schema


def committed_schema_file(
    folder: PathLike, storage_options: Mapping[str, Any] | None = None
) -> SchemaFile | None:
    """Return the schema that goes with a folder's data, even after a write was killed."""
    # This pattern keeps the listing to the folder's top.
    snapshot = take_snapshot(locate(folder, storage_options or {}), Pattern(("*.parquet",)))
    file = snapshot.commits[()].schema_file if () in snapshot.commits else None
    if file and file.problem:
        raise OSError(file.problem)
    return file
