"""Reading a folder's `.merlin`: its last commit, the files still staged, and its schema."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from merlin_io.discovery.data_file import SchemaFile
from merlin_io.discovery.listing import Entry, list_tree
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.manifest import (
    METADATA_FOLDER,
    SCHEMA_FILES,
    Manifest,
    manifest_number,
    manifest_path,
)
from merlin_schema.limits import MAX_SCHEMA_BYTES


class Commit(NamedTuple):
    """A folder's committed state.

    Attributes:
        folder: The dataset's folder.
        manifest: Its newest manifest. Folders from other tools have none.
        staged: The files that are committed but still staged, by the path that each is to get.
        schema_file: The schema that goes with this state.
    """

    folder: StorePath
    manifest: Manifest | None = None
    staged: Mapping[str, Entry] = {}
    schema_file: SchemaFile | None = None

    @property
    def number(self) -> int:
        """The number of writes so far."""
        return self.manifest.number if self.manifest else 0

    @property
    def pending_removals(self) -> Iterable[str]:
        """The files that may still need deleting. All are gone before the last one is moved."""
        return self.manifest.removals if self.manifest and self.staged else ()


def list_metadata(folder: StorePath) -> list[Entry]:
    """Return what is in a folder's `.merlin` now."""
    try:
        return [e for e in list_tree(folder.child(METADATA_FOLDER), lambda _: True) if e.parts]
    except (FileNotFoundError, NotADirectoryError):
        return []


def newest_number(metadata: Iterable[Entry]) -> int:
    """Return the highest manifest number in a listing of `.merlin`, or 0."""
    return max((manifest_number(e.parts[0]) for e in metadata if len(e.parts) == 1), default=0)


def read_manifest(folder: StorePath, metadata: list[Entry]) -> Manifest | None:
    """Return the newest manifest in a listing of `.merlin`."""
    if not (number := newest_number(metadata)):
        return None
    file = folder.child(manifest_path(number))
    return Manifest.parse(file.read(), number, file.name)


def staged_files(manifest: Manifest, metadata: list[Entry]) -> dict[str, Entry]:
    """Return a write's staged files by the path that each is to get. A link is not one of them."""
    listed = {"/".join((METADATA_FOLDER, *e.parts)): e for e in metadata if not e.linked}
    sources = {path: f"{manifest.staging}/{name}" for path, name in manifest.moves.items()}
    return {path: listed[source] for path, source in sources.items() if source in listed}


def read_commit(folder: StorePath, metadata: list[Entry], may_have_pbtxt: bool) -> Commit:
    """Return a folder's state, given a listing of its `.merlin`."""
    manifest = read_manifest(folder, metadata)
    staged = staged_files(manifest, metadata) if manifest else {}
    removed = set(Commit(folder, manifest, staged).pending_removals)
    in_place = (any(e.parts == ("schema.json",) for e in metadata), may_have_pbtxt)
    schema_file = None
    for path, is_in_place in zip(SCHEMA_FILES, in_place, strict=True):
        if not schema_file and (path in staged or (is_in_place and path not in removed)):
            source = "/".join((METADATA_FOLDER, *staged[path].parts)) if path in staged else path
            schema_file = _schema_file(folder, path, source)
    return Commit(folder, manifest, staged, schema_file)


def _schema_file(folder: StorePath, path: str, source: str) -> SchemaFile | None:
    name = folder.child(path).name
    try:
        return SchemaFile(name, folder.child(source).read(MAX_SCHEMA_BYTES + 1), folder=folder)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:  # It matters only to those who ask for the schema.
        return SchemaFile(name, problem=str(error))
